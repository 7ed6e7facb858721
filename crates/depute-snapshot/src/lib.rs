//! Workspace snapshots, undo and worktrees.
//!
//! Internal to depute: no stable API.
