//! Mail between agents, the board, and teammates that wait for either.

mod board;
mod mailbox;
mod send;
mod waking;

pub(crate) use board::board_tool;
pub(crate) use mailbox::{Mailbox, render};
pub(crate) use send::send_tool;
pub(crate) use waking::{expects_report, has_mail, is_busy, newest_mail, wait_for_work};
