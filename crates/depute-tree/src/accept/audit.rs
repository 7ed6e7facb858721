use async_trait::async_trait;
use depute_agent::{Agent, Extension, Finish, Stop};
use depute_log::Objection;

/// Sends a report with a bad citation or an unsupported claim back, once. Faults that remain become warnings.
pub(crate) struct Audit;

#[async_trait]
impl Extension for Audit {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let was_returned = agent.round(|round| round.times_sent_back(Objection::Audit)) > 0;
        if was_returned || !agent.scope.checks_reports() {
            return Ok(Finish::Accept);
        }
        agent.scope.record_overlooked().await?;
        let receipt =
            depute_receipt::write(&agent.services().log, &agent.scope, agent.answer(), false)
                .await?;
        match depute_audit::objection(&receipt) {
            Some(objection) => agent.send_back(Objection::Audit, 1, &objection),
            None => Ok(Finish::Accept),
        }
    }
}
