use async_trait::async_trait;
use depute_log::Status;

use crate::{Agent, Extension, Stop};

const STALL_REPEATS: u32 = 5;

/// Stops an agent that is out of turns, or that keeps making the same call with the same result.
pub struct Limits;

#[async_trait]
impl Extension for Limits {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        if agent.history.repeats >= STALL_REPEATS {
            return Err(Stop::limit(Status::Stalled));
        }
        if agent
            .scope
            .about(|state| state.assignment.max_turns.is_some_and(|max| state.round.turns >= max))
        {
            return Err(Stop::limit(Status::TurnLimit));
        }
        Ok(())
    }
}
