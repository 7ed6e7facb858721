//! Adds to a receipt where its report disagrees with the record.

use depute_log::{CitedLine, Receipt, Verdict, Warning, WarningCode};

use crate::{Claims, Files, Record, unsupported};

/// The warning for an agent that has never used a tool.
pub const NO_CALLS: &str = "it made no tool call, so nothing in the report was looked up";

/// A citation that has been looked up.
pub struct Checked {
    pub line: CitedLine,
    /// No reading of the citation makes it correct, so it deserves a warning.
    pub is_wrong: bool,
}

/// Completes the `receipt` of the assignment that began with entry `since`.
pub fn judge(
    receipt: &mut Receipt,
    claims: &Claims,
    citations: Vec<Checked>,
    record: &Record<'_>,
    files: &dyn Files,
    since: u64,
) {
    receipt.failing = record.failing(since).iter().map(|run| run.command.clone()).collect();
    receipt.untested = record.untested(since);
    let mut found = Vec::new();
    for Checked { line: cited, is_wrong } in citations {
        if let Some(fault) = cited.verdict.fault().filter(|_| is_wrong) {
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
    let facts = unsupported(claims, record, files);
    found.extend(facts.into_iter().map(|facts| (WarningCode::UnsupportedClaim, facts)));
    for (code, message) in found {
        let warning = Warning { code, message };
        if !receipt.warnings.contains(&warning) {
            receipt.warnings.push(warning);
        }
    }
}

/// Returns what the author of an accused report is told, or `None` if the receipt accuses it of nothing.
pub fn objection(receipt: &Receipt) -> Option<String> {
    const MAX_FACTS_BYTES: usize = 3_000;
    let accusations = receipt.warnings.iter().filter(|warning| warning.code.accuses());
    let facts: String = accusations.map(|warning| format!("\n- {}", warning.message)).collect();
    let demand = include_str!("../prompts/objection.md").trim();
    (!facts.is_empty())
        .then(|| format!("{demand}{}", depute_display::clip(&facts, MAX_FACTS_BYTES)))
}
