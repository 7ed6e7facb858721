use async_trait::async_trait;
use depute_log::Objection;

use crate::{Agent, Extension, Finish, HookVerdict, Stop};

const MAX_BLOCKS: usize = 8;

/// Lets the user's `Stop` and `SubagentStop` hooks send an agent back to work.
pub struct StopHook;

#[async_trait]
impl Extension for StopHook {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let active = agent.round(|round| round.times_sent_back(Objection::Hook)) > 0;
        let HookVerdict::Block(reason) = agent.scope.on_stop(active, agent.answer()).await? else {
            return Ok(Finish::Accept);
        };
        let finish = agent.send_back(
            Objection::Hook,
            MAX_BLOCKS,
            &format!("A hook says that you are not done: {reason}"),
        )?;
        if finish == Finish::Accept {
            agent.scope.notice(format!(
                "A stop hook has blocked {MAX_BLOCKS} times and is now overruled: {reason}"
            ))?;
        }
        Ok(finish)
    }
}
