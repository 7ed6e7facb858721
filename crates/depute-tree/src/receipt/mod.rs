//! Holds a report against the log.

mod citations;
mod claims;
mod describe;
mod shown;

use std::sync::Arc;

use depute_agent::Scope;
use depute_log::{LogError, Receipt, Warning, WarningCode};
pub use describe::describe_receipt;

/// The receipt for `report`: what the agent did, and what in the report that does not bear out.
pub(crate) async fn write(
    scope: &Arc<Scope>,
    report: &str,
    truncated: bool,
) -> Result<Receipt, LogError> {
    let (mut receipt, tool_calls) = scope.about(|agent| (agent.ledger.receipt(), agent.tool_calls));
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
    if tool_calls == 0 && !report.is_empty() {
        warn(
            WarningCode::NoToolCalls,
            "it made no tool call, so nothing in the report was looked up".to_owned(),
        );
    }
    Ok(Receipt { citations, ..receipt })
}
