//! Settings, trust, agent types, skills and instruction files.
//!
//! Internal to depute: no stable API.
