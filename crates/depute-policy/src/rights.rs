//! What one agent may do, within what the user allows the whole tree.

use depute_types::StoredRights;

use crate::Rule;

/// An agent type's own rules. The last match wins, and an allow only means "no objection".
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restriction(pub Vec<Rule>);

/// The limits on an agent, including those of its ancestors. Methods can only add limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Rights {
    read_only: bool,
    pub(crate) is_child: bool,
    pub(crate) is_isolated: bool,
    pub(crate) restrictions: Vec<Restriction>,
}

impl Rights {
    /// Returns rights that only the user's mode and rules limit.
    pub fn root() -> Self {
        Self { read_only: false, is_child: false, is_isolated: false, restrictions: Vec::new() }
    }

    /// Returns the same agent's rights with the limits of an agent type added.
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

    /// Limits an agent to its worktree: it cannot write elsewhere, and its shell stays confined.
    #[must_use]
    pub fn isolated(self) -> Self {
        Self { is_isolated: true, ..self }
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }
}

impl From<&StoredRights> for Rights {
    fn from(stored: &StoredRights) -> Self {
        let StoredRights { read_only, is_child, is_isolated, .. } = *stored;
        let parsed = stored.restrictions.iter().map(|rules| rules.iter().map(Rule::from).collect());
        Self { read_only, is_child, is_isolated, restrictions: parsed.map(Restriction).collect() }
    }
}

impl From<&Rights> for StoredRights {
    fn from(rights: &Rights) -> Self {
        let Rights { read_only, is_child, is_isolated, .. } = *rights;
        let stored = rights.restrictions.iter().map(|own| own.0.iter().map(Into::into).collect());
        Self { read_only, is_child, is_isolated, restrictions: stored.collect() }
    }
}
