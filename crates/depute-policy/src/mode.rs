//! How much runs without a question.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The user's choice for the whole tree of agents, ordered from the least to the most permissive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Nothing writes.
    Plan,
    /// Each write and command asks.
    Ask,
    /// Edits and confined commands run inside the workspace; the rest asks.
    #[default]
    Auto,
    /// No sandbox and no questions. Deny rules and read-only agents still hold.
    Full,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a mode; use plan, ask, auto or full")]
pub struct UnknownMode(String);

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(text: &str) -> Result<Self, UnknownMode> {
        match text {
            "plan" => Ok(Self::Plan),
            "ask" => Ok(Self::Ask),
            "auto" => Ok(Self::Auto),
            "full" => Ok(Self::Full),
            _ => Err(UnknownMode(text.to_owned())),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Plan => "plan",
            Self::Ask => "ask",
            Self::Auto => "auto",
            Self::Full => "full",
        })
    }
}
