//! Writes the receipt for a report: what its agent did, and what in the report that does not bear out.
//!
//! `depute-audit` reads the claims and citations in the report. This crate gathers what they are held against, from the
//! log and from the files where the agent worked.
//!
//! Internal to depute: no stable API.

mod citations;
mod evidence;
mod files;
mod findings;
pub mod shown;
pub mod tests_changed;

use std::sync::Arc;

use depute_agent::{Scope, blocking};
use depute_audit::Claims;
use depute_log::{AgentState, Log, LogError, Receipt, Verdict, Warning, WarningCode, report_links};
pub use evidence::Evidence;
pub use findings::Findings;

use self::files::Files;
use self::shown::Shown;

/// `truncated` says that the report ran into the model's output limit.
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
    if let Some(idleness) = scope.about(idleness).filter(|_| !report.is_empty()) {
        warn(WarningCode::NoToolCalls, idleness);
    }
    Ok(receipt)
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
    receipt.failing =
        record.failing(evidence.since).iter().map(|run| run.command.clone()).collect();
    receipt.untested = record.untested(evidence.since);
    let mut found = Vec::new();
    // A check that passed has been tried on the original tests, which says more.
    if !receipt.check.as_ref().is_some_and(|check| check.passed) {
        let tampering = tests_changed::in_own_runs(scope, &record, evidence.since);
        found.extend(tampering.map(|message| (WarningCode::TestsChanged, message)));
    }
    for checked in citations::check(report, &citations, &files, &evidence) {
        let cited = checked.line;
        if let Some(fault) = cited.verdict.fault().filter(|_| checked.is_wrong) {
            let actual = cited.text.as_ref().filter(|_| cited.verdict == Verdict::Misquoted);
            let actual = actual.map(|text| format!(". It reads: {text}")).unwrap_or_default();
            found.push((
                WarningCode::BadCitation,
                format!("{}:{}: {fault}{actual}", cited.path, cited.line),
            ));
        }
        if !receipt.citations.contains(&cited) {
            receipt.citations.push(cited);
        }
    }
    let unsupported = depute_audit::unsupported(&claims, &record, &files);
    found.extend(unsupported.into_iter().map(|facts| (WarningCode::UnsupportedClaim, facts)));
    for (code, message) in found {
        let warning = Warning { code, message };
        if !receipt.warnings.contains(&warning) {
            receipt.warnings.push(warning);
        }
    }
    Ok(receipt)
}

fn idleness(agent: &AgentState) -> Option<&'static str> {
    // These were handed what they report on.
    let was_handed_work = agent.assignment.reviews.is_some()
        || report_links(&agent.assignment.prompt).next().is_some();
    if agent.round.has_called || was_handed_work {
        None
    } else if agent.tool_calls == 0 {
        Some("it made no tool call, so nothing in the report was looked up")
    } else {
        (!agent.id.is_main()).then_some(
            "it made no tool call for this request, so the report rests on its earlier work",
        )
    }
}
