mod conflicts;
mod crashes;
mod fixture;
mod provided;
mod remote;
mod snapshots;
mod undo;
mod worktrees;
