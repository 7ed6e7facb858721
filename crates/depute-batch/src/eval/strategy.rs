//! The ways of delegating that are compared.

use std::fmt;
use std::str::FromStr;

use depute_log::ContextMode;
use depute_tree::Options;
use serde::{Deserialize, Serialize};

/// Every strategy that delegates adds this same sentence, so that they differ only in what the harness does.
const DELEGATE: &str =
    "Main agent: give this work to a sub-agent with the task tool, then answer from its report.";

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
}

impl Strategy {
    pub const ALL: [Self; 4] = [Self::None, Self::Bare, Self::Brief, Self::Checked];

    pub(super) fn prompt(self, task: &str) -> String {
        if self == Self::None { task.to_owned() } else { format!("{task}\n\n{DELEGATE}") }
    }

    pub(super) fn configure(self, options: &mut Options) {
        let context = if self == Self::Bare { ContextMode::Bare } else { ContextMode::Brief };
        options.experiment.context = Some(context);
        if self != Self::Checked {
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
        let named = Self::ALL.into_iter().find(|strategy| strategy.to_string() == name.trim());
        named.ok_or("the strategies are none, bare, truncate_line and checked")
    }
}
