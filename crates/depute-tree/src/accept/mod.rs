//! The extensions that an answer must pass, so that no agent judges its own work.

mod aims;
mod audit;
mod blocked;
mod board;
mod check;
mod nudge;
mod original_tests;
mod schema;
mod verdict;
mod wish;

pub(crate) use aims::MetAims;
pub(crate) use audit::Audit;
pub(crate) use blocked::Blocked;
pub(crate) use board::FinishedBoard;
pub(crate) use check::Check;
use depute_agent::{Agent, Finish, Stop};
use depute_log::{Objection, Status};
pub(crate) use nudge::Nudge;
pub(crate) use schema::{Schema, json_in};
pub(crate) use verdict::{ClearVerdict, prefers_first, verdict};

const MAX_SEND_BACKS: usize = 3;

/// Sends the agent back with `feedback`, or fails it with `failure` once its retries are used up.
pub(crate) fn retry_or_fail(
    agent: &mut Agent,
    objection: Objection,
    feedback: &str,
    failure: String,
) -> Result<Finish, Stop> {
    let feedback = match objection {
        Objection::Schema => feedback.to_owned(),
        _ => format!("{feedback}\n{}", include_str!("../../prompts/way-out.md").trim()),
    };
    match agent.send_back(objection, MAX_SEND_BACKS, &feedback)? {
        Finish::Continue => Ok(Finish::Continue),
        Finish::Accept => Err(Stop::new(Status::CheckFailed, failure)),
    }
}
