//! The two points at which a capability joins the loop.

use async_trait::async_trait;

use crate::{Agent, Stop};

#[async_trait]
pub trait Extension: Send + Sync {
    /// Runs before each request, and may add to the history, wait, or stop the agent.
    async fn before_request(&self, _agent: &mut Agent) -> Result<(), Stop> {
        Ok(())
    }

    /// Runs when the agent has answered. The first extension that does not accept the answer keeps the agent working.
    async fn at_finish(&self, _agent: &mut Agent) -> Result<Finish, Stop> {
        Ok(Finish::Accept)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Accept,
    Continue,
}
