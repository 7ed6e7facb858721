//! Modes, permission rules and rights.
//!
//! Internal to depute: no stable API.
