//! Summarises a receipt in a few lines, with the problems first.

use depute_log::{CitedLine, CommandRun, Receipt, WarningCode};
use indexmap::IndexMap;

use crate::{
    clip, command_ending, describe_choice, files_read, list, receipt_facts, truncate_line,
};

const COMMAND_BYTES: usize = 60;
const WARNING_BYTES: usize = 400;
const LINE_BYTES: usize = 80;

pub fn describe_receipt(receipt: &Receipt, max_bytes: usize) -> String {
    let warnings = receipt.warnings.iter().map(|warning| match warning.code {
        WarningCode::TestsChanged => {
            format!("WARNING {}", clip(&warning.message, (max_bytes / 2).max(WARNING_BYTES)))
        }
        _ => format!("WARNING {}", truncate_line(&warning.message, WARNING_BYTES)),
    });
    let mut rows = fit(warnings.collect(), max_bytes / 2, "more WARNINGS");
    rows.extend(receipt.attempts.iter().flat_map(|choice| describe_choice(choice, max_bytes / 2)));
    let verdict = |passed| if passed { "passed" } else { "FAILED" };
    rows.extend(receipt.check.iter().map(|check| {
        let obstacle = check.obstacle.as_ref().map(|note| format!(". {note}")).unwrap_or_default();
        let is_flagged = receipt.warns_of(WarningCode::TestsChanged);
        let caveat = if check.passed && is_flagged { ", but with tests changed" } else { "" };
        let rewritten = check.rewritten.as_ref().map(|command| {
            format!(" (a hook ran `{}` instead)", truncate_line(command, COMMAND_BYTES))
        });
        let rewritten = rewritten.unwrap_or_default();
        format!(
            "check: `{}` {}{rewritten}{caveat}{obstacle}",
            truncate_line(&check.command, COMMAND_BYTES),
            verdict(check.passed)
        )
    }));
    rows.extend(receipt.review.iter().map(|review| {
        // A model wrote these lines, so they are quoted and cannot be mistaken for rows of the receipt.
        let findings = clip(&review.findings, max_bytes / 2);
        let findings: String = findings.lines().map(|line| format!("\n> {line}")).collect();
        format!("review by {}: {}{findings}", review.reviewer, verdict(review.passed))
    }));
    let facts = receipt_facts(receipt).into_iter();
    rows.extend(facts.map(|(title, items)| format!("{title}: {}", list(&items, max_bytes / 8))));
    let changed = receipt.changed.iter().map(|path| {
        if receipt.uncertain.contains(path) { format!("{path} (uncertain)") } else { path.clone() }
    });
    // The latest commands say the most about the state that the agent left.
    let commands = receipt.commands.iter().rev().map(command);
    let lists: [(&str, Vec<String>); 3] = [
        ("changed", changed.collect()),
        ("ran, latest first", commands.collect()),
        ("read", files_read(receipt)),
    ];
    let row = |(title, items): &(&str, Vec<String>)| match items.as_slice() {
        [] => format!("{}: none", title.split(',').next().unwrap_or(title)),
        [only] => format!("{}: {only}", title.split(',').next().unwrap_or(title)),
        _ => format!("{title}: {}", list(items, max_bytes / 10)),
    };
    rows.push(lists.iter().map(row).collect::<Vec<_>>().join("; "));
    let found: Vec<_> = receipt.citations.iter().filter(|cited| cited.text.is_some()).collect();
    if found.len() > 2 {
        rows.push(kinds(&found));
    }
    let used: usize = rows.iter().map(String::len).sum();
    rows.extend(fit(
        found.into_iter().map(citation).collect(),
        max_bytes.saturating_sub(used),
        "more cited lines",
    ));
    rows.join("\n")
}

/// Returns the first row, as many more rows as fit, and a count of the rest.
fn fit(mut rows: Vec<String>, max_bytes: usize, rest: &str) -> Vec<String> {
    let mut used = 0;
    let fitting = rows.iter().take_while(|row| {
        used += row.len() + 1;
        used <= max_bytes
    });
    let count = fitting.count().max(1);
    if let Some(left_out) = rows.len().checked_sub(count).filter(|left_out| *left_out > 0) {
        rows.truncate(count);
        rows.push(format!("({left_out} {rest})"));
    }
    rows
}

fn command(run: &CommandRun) -> String {
    format!("`{}` {}", truncate_line(&run.command, COMMAND_BYTES), command_ending(run))
}

fn kinds(cited: &[&CitedLine]) -> String {
    let mut counts: IndexMap<String, usize> = IndexMap::new();
    for line in cited {
        let kind = line.kind.map_or_else(|| "text".to_owned(), |kind| kind.to_string());
        *counts.entry(kind).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    format!("cited: {}", counts.join(", "))
}

fn citation(cited: &CitedLine) -> String {
    let kind = cited.kind.map(|kind| format!(" [{kind}]")).unwrap_or_default();
    let text = truncate_line(cited.text.as_deref().unwrap_or_default(), LINE_BYTES);
    format!("{}:{}{kind} {text}", cited.path, cited.line)
}
