//! Mail between agents, the board, and teammates that wait for either.

mod board;
mod mailbox;
mod send;
mod waking;

pub(crate) use board::BoardTool;
pub(crate) use mailbox::{Mailbox, render};
pub(crate) use send::SendTool;
pub(crate) use waking::{has_mail, is_busy, is_expecting, newest_mail, wait_for_work};
