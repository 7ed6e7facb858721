//! Holds a report against the log.

mod citations;
mod claims;
mod describe;
mod shown;

use std::sync::Arc;

use depute_agent::Scope;
use depute_log::{AgentState, LogError, Receipt, Warning, WarningCode};
pub use describe::describe_receipt;

/// The receipt for `report`: what the agent did, and what in the report that does not bear out.
pub(crate) async fn write(
    scope: &Arc<Scope>,
    report: &str,
    truncated: bool,
) -> Result<Receipt, LogError> {
    let mut receipt = scope.about(|agent| agent.ledger.receipt());
    let mut warn = |code, message: String| receipt.warnings.push(Warning { code, message });
    let citations = citations::resolve(scope, depute_audit::citations(report)).await?;
    for cited in &citations {
        if let Some(fault) = cited.verdict.fault() {
            warn(WarningCode::BadCitation, format!("{}:{}: {fault}", cited.path, cited.line));
        }
    }
    for facts in claims::unsupported(scope, report)? {
        warn(WarningCode::UnsupportedClaim, facts);
    }
    if truncated {
        warn(
            WarningCode::Truncated,
            "the report was cut off at the model's output limit".to_owned(),
        );
    }
    if let Some(idleness) = scope.about(idleness).filter(|_| !report.is_empty()) {
        warn(WarningCode::NoToolCalls, idleness.to_owned());
    }
    Ok(Receipt { citations, ..receipt })
}

fn idleness(agent: &AgentState) -> Option<&'static str> {
    if agent.tool_calls == 0 {
        Some("it made no tool call, so nothing in the report was looked up")
    } else if agent.round.has_called || agent.id.is_main() {
        None
    } else {
        Some("it made no tool call for this request: all that it read, changed and ran was earlier")
    }
}
