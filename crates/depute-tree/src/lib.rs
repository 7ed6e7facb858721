//! Delegation: briefs, receipts, acceptance, supervision and teams.
//!
//! Internal to depute: no stable API.
