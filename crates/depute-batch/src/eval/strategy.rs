//! The ways of delegating that are compared.

use std::fmt;
use std::str::FromStr;

use depute_log::{Attempts, ContextMode};
use depute_tree::Options;
use serde::{Deserialize, Serialize};

/// Every strategy that delegates adds this same sentence, so that they differ only in what the harness does.
const DELEGATE: &str =
    "Main agent: give this work to a sub-agent with the task tool, then answer from its report.";
const USUAL_TRIES: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// The main agent works alone.
    None,
    /// Children get their prompt alone.
    Bare,
    /// Children get the user's words and the project's instructions too.
    Brief,
    /// Children start as under `Brief`, and the audit, receipts, checks and reviews apply.
    Checked,
    /// Several tries do the task in the main agent's place, and the best is merged.
    Attempts,
}

impl Strategy {
    /// The strategies that make one attempt.
    pub const USUAL: [Self; 4] = [Self::None, Self::Bare, Self::Brief, Self::Checked];

    pub(super) fn prompt(self, task: &str) -> String {
        if matches!(self, Self::None | Self::Attempts) {
            task.to_owned()
        } else {
            format!("{task}\n\n{DELEGATE}")
        }
    }

    pub(super) fn checks_reports(self) -> bool {
        matches!(self, Self::Checked | Self::Attempts)
    }

    pub(super) fn configure(self, options: &mut Options) {
        let context = if self == Self::Bare { ContextMode::Bare } else { ContextMode::Brief };
        options.experiment.context = Some(context);
        let usual = Attempts {
            count: USUAL_TRIES,
            remote: options.experiment.remote,
            ..Attempts::default()
        };
        options.attempts =
            (self == Self::Attempts).then(|| options.attempts.take().unwrap_or(usual));
        if !self.checks_reports() {
            (options.experiment.unchecked, options.check, options.review) = (true, None, false);
        }
        let depth = options.flags.max_depth.unwrap_or(1).max(1);
        options.flags.max_depth = Some(if self == Self::None { 0 } else { depth });
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Strategy {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(name.trim().into())
            .map_err(|_| "the strategies are none, bare, brief, checked and attempts")
    }
}
