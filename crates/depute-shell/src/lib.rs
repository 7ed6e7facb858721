//! Shell commands and the kernel sandbox around them.
//!
//! Internal to depute: no stable API.
