//! The agent loop, its context and the gate for tool calls.
//!
//! Internal to depute: no stable API.
