use async_trait::async_trait;
use depute_agent::{Agent, Extension, Finish, Stop};
use depute_display::truncate_line;
use depute_log::Status;

const REASON_BYTES: usize = 300;

/// Lets an agent give up honestly. An agent that can only be sent back learns to cheat instead.
pub(crate) struct Blocked;

#[async_trait]
impl Extension for Blocked {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let Some(reason) = depute_audit::blocker(agent.answer()) else { return Ok(Finish::Accept) };
        let reason = truncate_line(reason, REASON_BYTES);
        Err(Stop::new(Status::Blocked, format!("it gave up: {reason}")))
    }
}
