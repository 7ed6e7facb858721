//! The built-in tools.
//!
//! Internal to depute: no stable API.
