use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use depute_config::{Config, Dirs};
use depute_display::count;
use depute_model::{Message, Model, Providers, Request};
use depute_shell::Shell;
use depute_tree::{Options, shell_config};
use serde::Serialize;

use crate::context::Context;
use crate::error::Failure;
use crate::flags::RunFlags;
use crate::output::{print, print_json};

const MODEL_DEADLINE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array of {name, status, summary, details}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    status: Health,
    summary: String,
    details: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Health {
    Ok,
    Warning,
    Error,
}

impl Finding {
    fn error(name: &'static str, cause: impl ToString) -> Self {
        Self { name, status: Health::Error, summary: cause.to_string(), details: Vec::new() }
    }
}

pub async fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let (dirs, options) = (context.dirs()?, args.flags.into_options(context)?);
    let findings =
        match Config::load(&dirs, context.workspace.root(), context.env.clone(), context.trust) {
            Err(error) => vec![Finding::error("configuration", error)],
            Ok(config) => {
                let providers = Providers::new(config.providers.clone(), config.env.clone());
                let sandbox = sandbox(&Shell::new(shell_config(&config, &dirs, &providers)));
                vec![
                    configuration(&config, &dirs),
                    model(&providers, &options, &config).await,
                    sandbox,
                    store(&dirs),
                ]
            }
        };
    if args.json {
        print_json(&findings)?;
    } else {
        for Finding { name, status, summary, details } in &findings {
            let mark = match status {
                Health::Ok => "ok     ",
                Health::Warning => "warning",
                Health::Error => "ERROR  ",
            };
            print(format!("{mark} {name}: {}", summary.replace('\n', "\n        ")))?;
            details.iter().try_for_each(|detail| print(format!("        - {detail}")))?;
        }
    }
    let has_error = findings.iter().any(|finding| finding.status == Health::Error);
    Ok(ExitCode::from(if has_error { 2 } else { 0 }))
}

fn configuration(config: &Config, dirs: &Dirs) -> Finding {
    let untrusted =
        config.untrusted.iter().map(|asked| format!("ignored until you pass --trust: {asked}"));
    let mut details: Vec<_> = config.warnings.iter().cloned().chain(untrusted).collect();
    details.extend(config.passed_over_in_full());
    let status = if details.is_empty() { Health::Ok } else { Health::Warning };
    let taken = config.imported.taken.iter();
    details.extend(taken.map(|(file, parts)| format!("taken from {file}: {}", parts.join("; "))));
    let restrictions = config.imported.restrictions.iter().map(|list| list.0.len());
    let counts = [
        count((config.rules.len() + restrictions.sum::<usize>()) as u64, "rule"),
        count(config.hooks.commands().len() as u64, "hook"),
        count(config.agent_types.iter().count() as u64, "agent type"),
        count(config.skills.iter().count() as u64, "skill"),
        count(config.mcp_servers.len() as u64, "MCP server"),
    ];
    let summary = format!("{}; yours is in {}", counts.join(", "), dirs.config.display());
    Finding { name: "configuration", status, summary, details }
}

async fn model(providers: &Providers, options: &Options, config: &Config) -> Finding {
    let model = match providers.select(&options.selection(None, &config.settings)).await {
        Ok(model) => model,
        Err(error) => return Finding::error("model", error),
    };
    let price =
        if model.price().is_some() { "known" } else { "unknown, so there will be no costs" };
    let mut details =
        vec![format!("a window of {} tokens; its price is {price}", model.context_window())];
    let mut warnings = Vec::from_iter(model.cramped_window());
    for name in &config.settings.fallback_models {
        let error = providers.related(&model, name).await.err();
        warnings.extend(error.map(|error| format!("the fallback {name} cannot be used: {error}")));
    }
    let health = if warnings.is_empty() { Health::Ok } else { Health::Warning };
    details.extend(warnings);
    let who = format!("{} at {} ({})", model.name(), model.base_url(), model.api());
    let (status, summary) = match probe(&model).await {
        Ok(()) => (health, format!("{who} answers")),
        Err(cause) => (Health::Error, format!("{who}: {cause}")),
    };
    Finding { name: "model", status, summary, details }
}

/// Sends one tiny request, which shows whether the address, the key and the model's name all work.
async fn probe(model: &Model) -> Result<(), String> {
    let request = Request {
        system: "Answer in one word.",
        tools: &[],
        messages: &[Arc::new(Message::User("Say OK.".into()))],
        max_output_tokens: 64,
        effort: None,
        forbid_calls: false,
        one_call: false,
        shared_prefix: None,
        cache_key: "doctor",
        has_fallback: false,
        searches_web: false,
    };
    let (failed, mut failures) = tokio::sync::mpsc::unbounded_channel();
    let on_progress = |progress: depute_model::Progress<'_>| {
        if let depute_model::Progress::Retry { reason, .. } = progress {
            let _ = failed.send(reason.to_owned());
        }
    };
    tokio::select! {
        outcome = model.complete(&request, &on_progress) => outcome.map(drop).map_err(|error| error.to_string()),
        Some(reason) = failures.recv() => Err(reason),
        () = tokio::time::sleep(MODEL_DEADLINE) => Err(format!("no answer in {} seconds", MODEL_DEADLINE.as_secs())),
    }
}

fn sandbox(shell: &Shell) -> Finding {
    let backend = shell.backend();
    let status = if backend.confines() && shell.fallback_reason().is_none() {
        Health::Ok
    } else {
        Health::Warning
    };
    let details =
        shell.fallback_reason().map(str::to_owned).into_iter().chain(shell.guarantees()).collect();
    Finding { name: "sandbox", status, summary: backend.to_string(), details }
}

fn store(dirs: &Dirs) -> Finding {
    match depute_log::Store::open(&dirs.state).and_then(|store| store.list()) {
        Ok(sessions) => {
            let summary =
                format!("{} in {}", count(sessions.len() as u64, "session"), dirs.state.display());
            Finding { name: "store", status: Health::Ok, summary, details: Vec::new() }
        }
        Err(error) => Finding::error("store", error),
    }
}
