//! What one agent may do, within what the user allows the whole tree.

use serde::{Deserialize, Serialize};

use crate::Rule;

/// An agent type's own rules. The last match wins, and an allow only means "no objection".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restriction(pub Vec<Rule>);

/// The limits that an agent and its ancestors have taken on. Every method only adds to them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rights {
    read_only: bool,
    pub(crate) is_child: bool,
    pub(crate) is_isolated: bool,
    pub(crate) restrictions: Vec<Restriction>,
}

impl Rights {
    /// No limits but the user's mode and rules.
    pub fn root() -> Self {
        Self { read_only: false, is_child: false, is_isolated: false, restrictions: Vec::new() }
    }

    /// The same agent, run as a type with these limits.
    #[must_use]
    pub fn narrow(&self, read_only: bool, restriction: &Restriction) -> Self {
        let mut rights = self.clone();
        rights.read_only |= read_only;
        if !restriction.0.is_empty() && !rights.restrictions.contains(restriction) {
            rights.restrictions.push(restriction.clone());
        }
        rights
    }

    /// The rights of a child whose type has these limits.
    #[must_use]
    pub fn child(&self, read_only: bool, restriction: &Restriction) -> Self {
        Self { is_child: true, ..self.narrow(read_only, restriction) }
    }

    /// For an agent in a worktree: it cannot write elsewhere, and its shell stays confined.
    #[must_use]
    pub fn isolated(self) -> Self {
        Self { is_isolated: true, ..self }
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }
}
