//! Events, their store, and the state folded from them.
//!
//! Internal to depute: no stable API.
