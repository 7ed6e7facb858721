//! Reading, editing and searching files.
//!
//! Internal to depute: no stable API.
