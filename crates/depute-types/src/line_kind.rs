//! The kinds of line that a receipt and `refs` tell apart.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The syntactic role of a line, or of a name on it. Listings show the kinds in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    Call,
    Definition,
    Import,
    /// Any other code: a value passed on, a type, an assignment.
    Other,
    String,
    Comment,
}

impl fmt::Display for LineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
