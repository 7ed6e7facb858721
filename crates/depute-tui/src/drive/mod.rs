//! Carries the user's actions out on a session.

mod app;
mod chores;
mod commands;
mod outside;
mod pages;

pub use app::{Next, drive};
