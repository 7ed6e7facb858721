//! Writes the receipt for a report: what the agent did, and where the report disagrees with that.
//!
//! `depute-audit` reads the claims and citations in the report. This crate gathers the evidence for them from the log
//! and from the files where the agent worked.
//!
//! Internal to depute: no stable API.

mod citations;
mod diff;
mod evidence;
mod files;
mod findings;
pub mod shown;
pub mod tests_changed;

use std::sync::Arc;

use depute_agent::{Scope, blocking};
use depute_audit::{Citation, Claims};
use depute_log::{
    AgentState, CitedLine, Log, LogError, Receipt, Warning, WarningCode, report_links,
};
pub use evidence::Evidence;
pub use findings::Findings;

use self::files::Files;
use self::shown::Shown;

/// Writes the receipt for `report`. `truncated` says that the report was cut off at the model's output limit.
pub async fn write(
    log: &Arc<Log>,
    scope: &Arc<Scope>,
    report: &str,
    truncated: bool,
) -> Result<Receipt, LogError> {
    let (log, author, text) = (log.clone(), scope.clone(), report.to_owned());
    let mut receipt = blocking(move || audit(&log, &author, &text)).await?;
    let mut warn =
        |code, message: &str| receipt.warnings.push(Warning { code, message: message.to_owned() });
    if truncated {
        warn(WarningCode::Truncated, "the report was cut off at the model's output limit");
    }
    if let Some(no_calls_warning) = scope.about(no_calls_warning).filter(|_| !report.is_empty()) {
        warn(WarningCode::NoToolCalls, no_calls_warning);
    }
    Ok(receipt)
}

/// Judges citations as a receipt would. This reads the agent's history, so it blocks.
pub fn look_up(log: &Log, scope: &Scope, cited: &[Citation]) -> Result<Vec<CitedLine>, LogError> {
    let evidence = Evidence::load(log, scope.id)?;
    let record = evidence.record();
    let files = Files::new(scope, &record, Shown::new(&evidence));
    Ok(citations::check("", cited, &files, &evidence).into_iter().map(|it| it.line).collect())
}

fn audit(log: &Log, scope: &Scope, report: &str) -> Result<Receipt, LogError> {
    let mut receipt = scope.about(|agent| agent.ledger.receipt());
    let (claims, citations) = (Claims::of(report), depute_audit::citations(report));
    if claims.is_empty() && citations.is_empty() && receipt.runs.is_empty() {
        return Ok(receipt);
    }
    let evidence = Evidence::load(log, scope.id)?;
    let record = evidence.record();
    let files = Files::new(scope, &record, Shown::new(&evidence));
    // A check that passed was also run against the original tests, which is better evidence.
    if !receipt.check.as_ref().is_some_and(|check| check.passed) {
        let tampering = tests_changed::in_own_runs(scope, &record, evidence.since);
        let warning = |message| Warning { code: WarningCode::TestsChanged, message };
        receipt.warnings.extend(tampering.map(warning));
    }
    let citations = citations::check(report, &citations, &files, &evidence);
    depute_audit::judge(&mut receipt, &claims, citations, &record, &files, evidence.since);
    Ok(receipt)
}

fn no_calls_warning(agent: &AgentState) -> Option<&'static str> {
    // A reviewer, or an agent whose task includes another report, was given the material that it reports on.
    let was_handed_work = agent.assignment.reviews.is_some()
        || report_links(&agent.assignment.prompt).next().is_some();
    if agent.round.has_called || was_handed_work {
        None
    } else if agent.tool_calls == 0 {
        Some(depute_audit::NO_CALLS)
    } else {
        (!agent.id.is_main()).then_some(
            "it made no tool call for this request, so the report rests on its earlier work",
        )
    }
}
