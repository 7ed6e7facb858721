//! What an agent is told before it starts: its system prompt and, for a child, its brief and task.

use std::sync::Arc;

use depute_agent::text::first_and_newest;
use depute_agent::{Agent, Head, Scope, Stop, frame};
use depute_display::clip;
use depute_log::{Assignment, ContextMode, Event, ForkPoint, Log, Origin, Span, State};
use depute_model::ToolSpec;
use depute_receipt::shown;
use depute_tools::mcp::SEARCH_TOOL;

use super::lean::{advertised, is_lean, listed};
use super::surroundings::Surroundings;

const MAX_USER_WORDS_BYTES: u64 = 24_000;
const OVERVIEW_BYTES: usize = 400;

/// Loads the agent, first logging whatever it has yet to be told. `prompt` is a child's task.
pub(crate) async fn open(
    scope: &Arc<Scope>,
    prompt: &str,
    surroundings: &Surroundings,
) -> Result<Agent, Stop> {
    let agent = Agent::load(scope.clone()).await?;
    let lacks_task = !scope.id.is_main() && !agent.round(|round| round.has_task);
    // Hooks see a chooser's tries start and stop, and not the chooser.
    let starts_work = lacks_task && scope.about(|agent| agent.assignment.attempts.is_none());
    let from_hooks = if starts_work { scope.on_child_start().await?.0 } else { None };
    // A fork has no history yet, and may inherit a note that is still true.
    let needs_note = lacks_task && scope.spec.context != ContextMode::Fork;
    let place = if needs_note { surroundings.note(&agent).await? } else { None };
    let (log, head) = (agent.services().log.clone(), agent.head().cloned());
    let (scope, prompt) = (scope.clone(), prompt.to_owned());
    agent
        .services()
        .clone()
        .with_history(move || {
            let mut events = Vec::from_iter(opening(&log, &scope, head.as_deref())?);
            if lacks_task {
                events.extend(brief(&scope, &prompt, place, from_hooks, head.is_none()));
            }
            if events.is_empty() {
                return Ok(agent);
            }
            scope.append_all(events)?;
            agent.reload()
        })
        .await
}

fn brief(
    scope: &Scope,
    prompt: &str,
    place: Option<String>,
    from_hooks: Option<String>,
    is_new: bool,
) -> Vec<Event> {
    let hooks = from_hooks.map(|context| (Origin::Harness, frame::harness(&context)));
    let constraints = constraints(scope).filter(|_| is_new).map(|text| (Origin::Brief, text));
    // The child's own task comes last, so that siblings share all that precedes it.
    let place = place.map(|note| (Origin::Harness, note));
    let texts = [constraints, place, hooks, Some((Origin::Task, task(scope, prompt, is_new)))];
    let input =
        |(origin, text): (_, String)| Event::Input { origin, content: text.into(), delivers: None };
    texts.into_iter().flatten().map(input).chain(Event::shown(named_in_brief(scope))).collect()
}

/// Returns the lines that the parent and the user have cited. Quoted reports supply their own lines.
fn named_in_brief(scope: &Scope) -> Vec<Span> {
    let mut texts = vec![scope.about(|agent| agent.assignment.prompt.clone())];
    texts.extend_from_slice(&scope.spec.decisions);
    if scope.spec.context == ContextMode::Brief {
        texts.extend(scope.read(State::user_texts));
    }
    let is_reviewer = scope.about(|agent| agent.assignment.reviews.is_some());
    let texts = texts.iter().skip(usize::from(is_reviewer));
    texts.flat_map(|text| shown::named_in(scope, text)).collect()
}

/// Returns a new system prompt and tool list, unless the present ones still fit: a change voids the provider's cache.
fn opening(log: &Log, scope: &Scope, head: Option<&Head>) -> Result<Option<Event>, Stop> {
    let (model, window) = (scope.model.name().to_owned(), scope.model.context_window());
    let is_fork = scope.spec.context == ContextMode::Fork;
    let still_serves = |head: &Head| {
        let same_tools = head.tools.iter().map(identity).eq(listed(scope).map(identity));
        is_fork || (same_tools && head.system.starts_with(&scope.spec.role))
    };
    let (system, tools) = match head {
        None if is_fork => return forked(log, scope, model, window).map(Some),
        Some(head) if still_serves(head) => {
            if head.model == model && scope.about(|agent| agent.window) == window {
                return Ok(None);
            }
            (head.system.clone(), head.tools.clone())
        }
        _ => (system_prompt(scope), advertised(scope)),
    };
    Ok(Some(Event::Opened { model, window, system, tools, fork: None }))
}

/// A tool is known by its name, except that the description of the search lists the servers, which may have changed.
fn identity(tool: &ToolSpec) -> &str {
    if tool.name == SEARCH_TOOL { &tool.description } else { &tool.name }
}

fn forked(log: &Log, scope: &Scope, model: String, window: u64) -> Result<Event, Stop> {
    let missing = || Stop::failed("there is no history to fork");
    let call =
        log.read(|state| state.delegator(scope.id).zip(state.assignee(scope.id)?.assignment.call));
    let (agent, call) = call.ok_or_else(missing)?;
    let entries = log.entries(Some(agent))?;
    let mut earlier = entries.iter().rev().filter(|entry| entry.seq < call.reply);
    let head = earlier.find_map(|entry| match &entry.event {
        Event::Opened { system, tools, .. } => Some((system.clone(), tools.clone())),
        _ => None,
    });
    let (system, tools) = head.ok_or_else(missing)?;
    let fork = Some(ForkPoint { agent, seq: call.reply });
    Ok(Event::Opened { model, window, system, tools, fork })
}

pub(super) fn system_prompt(scope: &Scope) -> String {
    let lean = is_lean(&scope.model);
    let mut parts = vec![scope.spec.role.clone()];
    if scope.has_tool("task") && !lean {
        parts.push(include_str!("../../prompts/delegating.md").trim().to_owned());
    }
    // A checkout's path would keep siblings from sharing a cached prefix, so it follows the task instead.
    let place = match scope.spec.worktree {
        true => "your checkout".into(),
        false => scope.workspace().root().to_string_lossy(),
    };
    parts.push(format!("Workspace: {place} ({}). Paths are relative to it.", std::env::consts::OS));
    for folder in scope.workspace().folders().iter().skip(1) {
        parts.push(format!("Also part of it: {}", folder.display()));
    }
    if lean {
        // Small models invent paths unless they are shown some.
        parts.push(format!("Files:\n{}", scope.workspace().overview(OVERVIEW_BYTES)));
    }
    parts.extend(scope.server_instructions().cloned());
    let instructions = scope.config().instructions.text();
    if scope.spec.instructions && !instructions.is_empty() {
        let lead_in = if scope.id.is_main() {
            "The project's instructions:"
        } else {
            include_str!("../../prompts/instructions.md").trim()
        };
        let fitted =
            clip(instructions, scope.model.context_window().try_into().unwrap_or(usize::MAX));
        let rest =
            (fitted.len() < instructions.len()).then(|| scope.store("instructions", instructions));
        parts.push(format!("{lead_in}\n{fitted}{}", rest.unwrap_or_default()));
    }
    parts.extend(super::memory::offer(scope));
    parts.join("\n\n")
}

/// Quotes the user's words and the ancestors' decisions, since a parent's paraphrase would lose what it overlooked.
fn constraints(scope: &Scope) -> Option<String> {
    let mut parts = Vec::new();
    if scope.spec.context == ContextMode::Brief {
        let words = scope.read(State::user_texts);
        let max_bytes = (scope.model.context_window() / 3).min(MAX_USER_WORDS_BYTES) as usize;
        let kept = first_and_newest(&words, 1, max_bytes);
        parts.extend(kept.iter().map(|words| frame::wrap("user_words", "", words)));
        if words.iter().map(String::len).sum::<usize>() > max_bytes {
            let name = format_args!("user-words-{}", words.len());
            parts.push(scope.store(name, &words.join("\n\n")).trim().to_owned());
        }
        parts.extend(super::answers::for_brief(scope, max_bytes / 2));
    }
    if scope.spec.context != ContextMode::Bare && !scope.spec.decisions.is_empty() {
        parts.push(format!(
            "Already decided:\n- {}",
            frame::escape(&scope.spec.decisions.join("\n- "))
        ));
    }
    (!parts.is_empty()).then(|| as_constraints(&parts.join("\n")))
}

pub(crate) fn as_constraints(framed: &str) -> String {
    format!(
        "<constraints>\n{}\n{framed}\n</constraints>",
        include_str!("../../prompts/constraints.md").trim()
    )
}

fn task(scope: &Scope, prompt: &str, is_new: bool) -> String {
    let spec = &scope.spec;
    let assignment: Arc<Assignment> = scope.about(|agent| agent.assignment.clone());
    let mut notes = Vec::new();
    if is_new && spec.context == ContextMode::Fork {
        notes.push(format!("{}\n{}", include_str!("../../prompts/fork.md").trim(), spec.role));
    }
    if let Some(name) = spec.name.as_ref().filter(|_| is_new) {
        notes.push(format!(
            "You are the teammate \"{name}\". {}",
            include_str!("../../prompts/teammate.md").trim()
        ));
    }
    if is_new && spec.require_plan {
        notes.push(include_str!("../../prompts/require-plan.md").trim().to_owned());
    }
    if let Some(check) = &assignment.check {
        notes.push(format!("When you finish, `{check}` will be run and must pass."));
    }
    notes.extend(assignment.schema.iter().map(|schema| {
        format!("Your final message must be only JSON that meets this schema: {schema}")
    }));
    let task = if spec.context == ContextMode::Bare {
        frame::escape(prompt).into_owned()
    } else {
        frame::wrap("task", "", prompt)
    };
    let notes = (!notes.is_empty()).then(|| frame::harness(&notes.join("\n")));
    let parts = [notes, Some(task), spec.worktree.then(|| checkout_note(scope))];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn checkout_note(scope: &Scope) -> String {
    let lent = match scope.workdir.lent {
        Some(_) => {
            " Your commands may show it under your parent's path. It has your parent's installed packages."
        }
        None => "",
    };
    frame::harness(&format!(
        "You work in a checkout of your own, {}. Use paths relative to it. It started as your parent's files, uncommitted changes included.{lent}",
        scope.workspace().root().display()
    ))
}
