use async_trait::async_trait;
use depute_agent::{Agent, Extension, Finish, Stop};
use depute_display::clip;
use depute_log::Objection;

const MAX_FACTS_BYTES: usize = 3_000;

/// Sends a report with a bad citation or an unsupported claim back, once. Faults that remain become warnings.
pub(crate) struct Audit;

#[async_trait]
impl Extension for Audit {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let was_returned = agent.round(|round| round.times_sent_back(Objection::Audit)) > 0;
        if was_returned || !agent.scope.checks_reports() {
            return Ok(Finish::Accept);
        }
        let receipt =
            depute_receipt::write(&agent.services().log, &agent.scope, agent.answer(), false)
                .await?;
        let accusations = receipt.warnings.iter().filter(|warning| warning.code.accuses());
        let facts: String = accusations.map(|warning| format!("\n- {}", warning.message)).collect();
        if facts.is_empty() {
            return Ok(Finish::Accept);
        }
        let demand = include_str!("../../prompts/audit.md").trim();
        agent.send_back(Objection::Audit, 1, &format!("{demand}{}", clip(&facts, MAX_FACTS_BYTES)))
    }
}
