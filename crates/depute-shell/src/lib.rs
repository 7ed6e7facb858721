//! Shell commands and the kernel sandbox around them.
//!
//! A [`Shell`] runs commands that always come back, keeps their output in bounded memory, confines
//! them with whatever [`Backend`] the system offers, and ends all that they leave behind.

mod checkout;
mod command;
mod config;
mod environment;
mod error;
mod outline;
mod output;
mod process;
mod reaper;
mod sandbox;
mod screen;
mod script;
mod shell;
mod stages;
mod tail;
#[cfg(test)]
mod tests;
mod variables;

pub use checkout::{Checkout, Overlay, Overlays};
pub use command::{Captured, Command, Confinement, Context, Daemon, End, Hidden, Outcome, Program};
pub use config::{Preference, ShellConfig};
pub use error::ShellError;
pub use outline::may_leave_running;
pub use sandbox::{Backend, Localhost, key_files};
pub use shell::Shell;
pub use stages::{Stage, stages_of_script};
pub use tail::Tail;
pub use variables::Variables;
