use std::io;
use std::process::ExitCode;
use std::time::Duration;

use depute_config::{Invocation, InvocationError};
use depute_log::{RunResult, Status, Update};
use depute_tree::{Options, Session, UserMessage};
use serde_json::{Value, json};
use tokio::time::MissedTickBehavior;

use crate::attempts::AttemptFlags;
use crate::context::Context;
use crate::error::{Failure, exit_code};
use crate::flags::{Format, RunFlags};
use crate::output::{note, print, print_json, reader_has_gone};
use crate::progress::{Progress, note_unmerged_worktrees, note_warnings, totals};
use crate::resume::ResumeFlags;
use crate::{signals, stdin};

const REDRAW_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// What to do, or `/NAME ARGUMENTS` to run a skill or command. Piped stdin is added to it
    prompt: Option<String>,
    #[command(flatten)]
    resume: ResumeFlags,
    #[command(flatten)]
    attempts: AttemptFlags,
    /// Run the tries on workers
    #[arg(long, requires = "attempts")]
    remote: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let (resume, typed) = (args.resume.session(), args.prompt.clone().unwrap_or_default());
    let prompt =
        stdin::prompt_with_input(args.prompt, resume.is_none(), |typed| expand(context, typed))?;
    if prompt.is_none() && resume.is_none() {
        return Err(Failure::usage(
            "there is no prompt. Give one as an argument or on stdin: depute run \"fix the failing test\"",
        ));
    }
    let format = args.flags.output;
    let options = Options { resume, ..args.flags.into_options(context)? };
    if args.remote {
        context.require_workers(&options)?;
    }
    let session = Session::open(&args.attempts.added_to(options, args.remote)).await?;
    note_warnings(session.config());
    let shutdown = session.interruption();
    signals::on_interrupt(move || shutdown.cancel())?;
    let prompt = match prompt {
        Some(prompt) if session.config().skills.is_built_in(&typed) => {
            Some(prompt.typed_as(&typed))
        }
        Some(prompt) => Some(with_server_prompt(&session, prompt).await?),
        None => None,
    };

    let mut progress = Progress::new(session.log().clone(), format == Format::Text);
    let result = watch(&session, prompt, &mut progress, format).await;
    progress.finish();
    match format {
        Format::Text if result.text.is_empty() || progress.has_shown(&result.text) => {}
        Format::Text => print(&result.text)?,
        Format::Json => print_json(&result)?,
        Format::StreamJson => print_json(&result_event(&result)?)?,
    }
    note_unmerged_worktrees(&session);
    if result.status != Status::Completed {
        let reason =
            result.error.iter().map(|reason| format!(": {}", reason.trim_end_matches('.')));
        let (status, reason) = (result.status, String::from_iter(reason));
        note(format!("{status}{reason}.\nGo on with: depute run --resume {}", result.session));
    }
    note(totals(&result));
    Ok(exit_code(result.status))
}

/// Replaces `/name` with the skill's text. This comes before the session, so a misspelling leaves no empty one.
fn expand(context: &Context, typed: &str) -> Result<String, Failure> {
    // An MCP server's prompt has to wait for the session, which starts the server.
    if Invocation::parse(typed).is_none_or(|it| Session::is_prompt(it.name)) {
        return Ok(typed.to_owned());
    }
    context.config()?.skills.expand(typed).map_err(|error| match error {
        InvocationError::Unknown { .. } => Failure::usage(format!(
            "{error} Outside the terminal UI there are /init, /review and those that `depute skills` lists. To send \
             these words as they are, put a space before them."
        )),
        InvocationError::Unreadable(error) => Failure::usage(error),
    })
}

async fn drive(session: &Session, prompt: Option<UserMessage>) -> RunResult {
    let started = match prompt {
        Some(prompt) => session.say(prompt).await,
        None => session.resume(),
    };
    match started {
        Ok(()) => {
            session.settled().await;
            session.close().await
        }
        Err(error) => {
            session.interrupt();
            RunResult {
                status: Status::Failed,
                text: String::new(),
                error: Some(error.to_string()),
                ..session.close().await
            }
        }
    }
}

/// Fills in an MCP server's prompt. The session is closed if that fails, so that its servers end.
async fn with_server_prompt(session: &Session, typed: UserMessage) -> Result<UserMessage, Failure> {
    let filled = session.with_prompt(typed).await;
    if filled.is_err() {
        session.close().await;
    }
    Ok(filled?)
}

async fn watch(
    session: &Session,
    prompt: Option<UserMessage>,
    progress: &mut Progress,
    format: Format,
) -> RunResult {
    let mut updates = session.log().subscribe();
    let show = |update: &Update, progress: &mut Progress| {
        progress.update(update);
        if format == Format::StreamJson && (print_event(update).is_err() || reader_has_gone()) {
            session.interrupt();
        }
    };
    let mut clock = tokio::time::interval(REDRAW_EVERY);
    clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut driven = std::pin::pin!(drive(session, prompt));
    let result = loop {
        tokio::select! {
            result = &mut driven => break result,
            Some(update) = updates.recv() => show(&update, progress),
            _ = clock.tick(), if progress.is_ticking() => progress.redraw(),
        }
    };
    while let Ok(update) = updates.try_recv() {
        show(&update, progress);
    }
    result
}

fn print_event(update: &Update) -> io::Result<()> {
    match update {
        Update::Entry(entry) => print_json(entry),
        Update::Text { agent, text } => {
            print_json(&json!({"type": "text_delta", "agent": agent, "text": text}))
        }
        Update::Thinking { agent, text } => {
            print_json(&json!({"type": "thinking_delta", "agent": agent, "text": text}))
        }
    }
}

fn result_event(result: &RunResult) -> io::Result<Value> {
    let mut event = json!({"type": "result", "agent": "main"});
    if let (Some(event), Value::Object(fields)) =
        (event.as_object_mut(), serde_json::to_value(result)?)
    {
        event.extend(fields);
    }
    Ok(event)
}
