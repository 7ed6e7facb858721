//! The flags of every command that runs agents, as typed.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use depute_config::Settings;
use depute_model::Api;
use depute_policy::Mode;
use depute_tree::Options;

use crate::context::Context;
use crate::error::Failure;

#[derive(Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Options of a run")]
pub struct RunFlags {
    /// The model [default: the first provider with a key, else a local server]
    #[arg(long, value_name = "[PROVIDER/]NAME")]
    pub model: Option<String>,
    /// The protocol [default: the provider's]
    #[arg(long, value_parser = PossibleValuesParser::new(["anthropic", "openai-chat", "openai-responses"]).try_map(|api| api.parse::<Api>()))]
    pub api: Option<Api>,
    /// An endpoint of your own. Its key is DEPUTE_API_KEY
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Reasoning effort, such as low, medium or high
    #[arg(long, value_name = "LEVEL")]
    pub effort: Option<String>,
    /// A further folder that counts as part of the workspace (repeatable)
    #[arg(long, value_name = "DIR")]
    pub add_dir: Vec<PathBuf>,
    /// What runs without a question [default: auto]
    #[arg(long, value_parser = PossibleValuesParser::new(["plan", "ask", "auto", "full"]).try_map(|mode| mode.parse::<Mode>()))]
    pub mode: Option<Mode>,
    /// Allow without asking, such as 'Bash(git *)' (repeatable)
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<String>,
    /// Never allow, such as 'Read(.env)' (repeatable)
    #[arg(long, value_name = "RULE")]
    pub deny: Vec<String>,
    /// Run the root as this agent type
    #[arg(long, value_name = "TYPE")]
    pub agent: Option<String>,
    /// A command that must pass before the work counts as done
    #[arg(long, value_name = "CMD")]
    pub check: Option<String>,
    /// Have a fresh, read-only agent judge the result
    #[arg(long)]
    pub review: bool,
    /// What stdout gets, where the command has a choice
    #[arg(long, value_enum, default_value_t)]
    pub output: Format,
    /// One budget for the whole tree: input, cached and output tokens
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub budget_tokens: Option<u64>,
    /// One budget for the whole tree, in dollars
    #[arg(long, value_name = "X", value_parser = dollars)]
    pub budget_usd: Option<f64>,
    /// The root's turn limit [default: 200 headless]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_turns: Option<u32>,
    /// Levels of children; 0 for none [default: 1]
    #[arg(long, value_name = "N")]
    pub max_depth: Option<u32>,
    /// Children that run at once; the rest queue [default: 16]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_parallel: Option<u32>,
    /// The model's window in tokens [default: from the catalogue or the server]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub context_window: Option<u64>,
    /// The longest reply in tokens
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub max_output_tokens: Option<u64>,
    /// Drop and retry a stream that makes no progress for this long [default: 300, more for a local server]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..))]
    pub stall_timeout: Option<u64>,
    /// The NATS server through which remote children reach workers
    #[arg(long, value_name = "URL")]
    pub nats: Option<String>,
    /// Send remote children only to workers that have this label
    #[arg(long, value_name = "NAME", value_parser = depute_remote::parse_label)]
    pub worker_label: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The answer
    #[default]
    Text,
    /// The result object
    Json,
    /// One event a line, then the result object
    StreamJson,
}

impl RunFlags {
    pub fn into_options(self, context: &Context) -> Result<Options, Failure> {
        let flags = Settings {
            model: self.model,
            api: self.api,
            base_url: self.base_url,
            effort: self.effort,
            mode: self.mode,
            max_turns: self.max_turns,
            max_depth: self.max_depth,
            max_parallel: self.max_parallel.map(|count| count as usize),
            context_window: self.context_window,
            max_output_tokens: self.max_output_tokens,
            stall_timeout: self.stall_timeout,
            budget_tokens: self.budget_tokens,
            budget_usd: self.budget_usd,
            nats: self.nats,
            add_dirs: self.add_dir.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
            ..Settings::default()
        };
        Ok(Options {
            env: context.env.clone(),
            workspace: context.workspace.root().to_owned(),
            resume: None,
            flags,
            allow: self.allow,
            deny: self.deny,
            trust: context.trust,
            agent_type: self.agent,
            check: self.check,
            review: self.review,
            connector: Some(depute_remote::connector(self.worker_label)),
            #[cfg(feature = "otel")]
            on_open: Some(|log, options| crate::telemetry::export(log, &options.env)),
            ..Options::default()
        })
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount
        .filter(|amount: &f64| amount.is_finite() && *amount > 0.0)
        .ok_or("give an amount above zero, such as 2.50")
}
