mod conflicts;
mod crashes;
mod fixture;
mod remote;
mod snapshots;
mod undo;
mod worktrees;
