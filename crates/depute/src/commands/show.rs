use std::fs;
use std::path::{Path, PathBuf};

use depute_display::{describe_receipt, tokens};
use depute_log::{AgentId, AgentState, Event, Origin, StoredSession};
use depute_report::{Trajectory, trajectory};
use serde_json::json;

use crate::context::Context;
use crate::error::Failure;
use crate::output::{note, print, print_json, print_table};
use crate::progress::totals;

const RECEIPT_BYTES: usize = 100_000;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "ID|last", default_value = "last")]
    session: String,
    /// Print exactly what this agent received, its transcript and its receipt
    #[arg(long, value_name = "ID|NAME")]
    agent: Option<String>,
    /// Print the result object; with --agent, that agent's part of it and its events
    #[arg(long)]
    json: bool,
    /// Print the session as an ATIF trajectory; with --agent, that agent and those below it
    #[arg(long, conflicts_with = "json")]
    atif: bool,
    /// Write the trajectory to this file, and its pictures to `images` beside it
    #[arg(short, long, value_name = "FILE", requires = "atif", conflicts_with = "json")]
    output: Option<PathBuf>,
}

pub fn run(context: &Context, args: &Args) -> Result<(), Failure> {
    let (store, info) = context.session(&args.session)?;
    let session = store.read(info)?;
    let agent = args.agent.as_deref().map(|handle| find(&session, handle)).transpose()?;
    if args.atif {
        let top = agent.map_or(AgentId::MAIN, |agent| agent.id);
        let export = trajectory(&session, top, args.output.is_some());
        return match &args.output {
            Some(path) => save(&export, path),
            None => Ok(print_json(&export.document)?),
        };
    }
    let Some(agent) = agent else {
        return if args.json { Ok(print_json(&session.result())?) } else { tree(&session) };
    };
    let result = agent.result(session.info.status.is_alive());
    let entries: Vec<_> = session.entries.iter().filter(|entry| entry.agent == agent.id).collect();
    if args.json {
        let mut object = json!(result);
        object["events"] = json!(entries);
        return Ok(print_json(&object)?);
    }
    print(format!("{} · {} · {} · {}", result.id, result.agent_type, result.model, result.status))?;
    for (title, body) in entries.iter().filter_map(|entry| section(&entry.event)) {
        print(format!("\n--- {title}\n{body}"))?;
    }
    if let Some(reason) = &result.error {
        print(format!("\n--- {}\n{reason}", result.status))?;
    }
    Ok(print(format!("\n--- receipt\n{}", describe_receipt(&result.receipt, RECEIPT_BYTES)))?)
}

fn find<'a>(session: &'a StoredSession, handle: &str) -> Result<&'a AgentState, Failure> {
    session.state.find(handle).ok_or_else(|| {
        Failure::usage(format!(
            "this session has no agent `{handle}`. `depute show {}` lists them",
            session.info.id
        ))
    })
}

fn save(export: &Trajectory, path: &Path) -> Result<(), Failure> {
    let failure = |path: &Path, error| {
        let path = path.display();
        Failure::failed(format!(
            "cannot write {path}: {error}. Give -o a file in a writable folder."
        ))
    };
    fs::write(path, format!("{}\n", export.document)).map_err(|error| failure(path, error))?;
    for (name, bytes) in &export.pictures {
        let picture = path.with_file_name(name);
        let folder = picture.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| fs::write(&picture, bytes))
            .map_err(|error| failure(&picture, error))?;
    }
    note(format!("Wrote {}", path.display()));
    Ok(())
}

fn tree(session: &StoredSession) -> Result<(), Failure> {
    let result = session.result();
    let row = |agent: &AgentState| {
        let outcome = agent.result(session.info.status.is_alive());
        [
            format!("{}{}", "  ".repeat(agent.depth as usize), agent.id),
            agent.spec.name.as_ref().map_or_else(
                || outcome.agent_type.clone(),
                |name| format!("{} \"{name}\"", outcome.agent_type),
            ),
            outcome.status.to_string(),
            outcome.turns.to_string(),
            outcome.tool_calls.to_string(),
            tokens(outcome.peak_context),
            tokens(outcome.usage.total()),
            outcome.receipt.warnings.len().to_string(),
            if agent.id.is_main() {
                session.info.title.clone()
            } else {
                agent.assignment.description.clone()
            },
        ]
    };
    print_table(
        ["AGENT", "TYPE", "STATUS", "TURNS", "TOOLS", "PEAK", "TOKENS", "WARNINGS", "TASK"],
        session.state.depth_first().into_iter().map(row),
    )?;
    for agent in &result.agents {
        agent.receipt.warnings.iter().try_for_each(|warning| {
            print(format!("[{}] warning: {}", agent.id, warning.message))
        })?;
    }
    let text = result.error.as_ref().filter(|_| result.text.is_empty()).unwrap_or(&result.text);
    Ok(print(format!("\n{text}\n\n{}", totals(&result)))?)
}

fn section(event: &Event) -> Option<(String, String)> {
    Some(match event {
        Event::Opened { system, tools, fork, .. } => {
            let names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
            let fork = fork
                .map(|fork| format!("; then the history of {}", fork.agent))
                .unwrap_or_default();
            (format!("system prompt (tools: {}){fork}", names.join(", ")), system.clone())
        }
        Event::Input { origin, content, .. } => {
            let title = match origin {
                Origin::User => "user",
                Origin::Brief => "brief",
                Origin::Task => "task",
                Origin::Parent | Origin::Agent => "message",
                Origin::Harness | Origin::SentBack(_) | Origin::LastTurn(_) => "harness",
            };
            (title.to_owned(), content.text.clone())
        }
        Event::Replied { reply, usage, .. } => {
            let calls = reply.calls.iter().map(|call| call.direct());
            let calls = calls.map(|call| format!("-> {} {}", call.name, call.arguments));
            let text = (!reply.text.is_empty()).then(|| reply.text.clone());
            let body: Vec<_> = text.into_iter().chain(calls).collect();
            let title = format!("reply ({} tokens in, {} out)", usage.context(), usage.output);
            (title, body.join("\n"))
        }
        Event::CallFinished { tool, result, .. } => {
            (format!("result of {tool}"), result.content.text.clone())
        }
        Event::Trimmed { .. } => {
            ("harness".to_owned(), "Old results were replaced by stubs here.".to_owned())
        }
        Event::Compacted { opening, .. } => {
            ("summary that replaced the history".to_owned(), opening.clone())
        }
        Event::Rewound { .. } => {
            ("harness".to_owned(), "The user rewound the history here.".to_owned())
        }
        _ => return None,
    })
}
