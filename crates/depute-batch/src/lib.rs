//! Starts many runs from one command.
//!
//! A [`Map`] gives each of a file's [`Items`] to a child. An [`Eval`] runs tasks with hidden verifiers under each
//! [`Strategy`] of delegation. Both go on where an earlier process stopped.
//!
//! Internal to depute: no stable API.

mod digest;
mod error;
mod eval;
mod items;
mod map;

pub use error::BatchError;
pub use eval::{Eval, EvalRequest, Row, Score, Strategy};
pub use items::{ItemFormat, Items};
pub use map::{ItemResult, Map, MapRequest};
