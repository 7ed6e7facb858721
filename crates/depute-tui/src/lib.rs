//! The terminal UI.
//!
//! `view` folds a session's log into a screen and turns keys into actions; it does no I/O. `drive` carries those
//! actions out on the session.
//!
//! Internal to depute: no stable API.

mod action;
mod dialog;
mod drive;
mod first_start;
mod input;
mod launch;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod transcript;
mod view;

pub use launch::{Exit, TuiError, run};
