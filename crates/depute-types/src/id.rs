//! The ids of agents, background commands and tool calls.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// The root is `main`. Children are `a1`, `a2` and so on, in the order of the calls that started them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AgentId(pub u32);

impl AgentId {
    pub const MAIN: Self = Self(0);

    pub fn is_main(self) -> bool {
        self == Self::MAIN
    }

    /// Returns the id that comes `count` after this id.
    pub fn plus(self, count: usize) -> Self {
        Self(self.0.saturating_add(u32::try_from(count).unwrap_or(u32::MAX)))
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_main() { f.pad("main") } else { f.pad(&format!("a{}", self.0)) }
    }
}

impl FromStr for AgentId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "main" => Ok(Self::MAIN),
            _ => numbered('a', text)
                .map(Self)
                .ok_or_else(|| ParseError::new(text, "an agent id such as main or a1")),
        }
    }
}

impl From<AgentId> for String {
    fn from(id: AgentId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for AgentId {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

/// The id of a background command: `b1`, `b2` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u32);

impl JobId {
    /// Returns the id that comes `count` after this id.
    pub fn plus(self, count: u32) -> Self {
        Self(self.0.saturating_add(count))
    }

    pub fn parse(text: &str) -> Option<Self> {
        numbered('b', text).map(Self)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

fn numbered(prefix: char, text: &str) -> Option<u32> {
    text.strip_prefix(prefix)?.parse().ok().filter(|number| *number > 0)
}

/// Identifies a tool call within a session. A provider's call ids may repeat, so they cannot be used for this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallKey {
    /// The entry that holds the reply.
    pub reply: u64,
    /// The call's position in that reply.
    pub index: usize,
}

impl fmt::Display for CallKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.reply, self.index)
    }
}
