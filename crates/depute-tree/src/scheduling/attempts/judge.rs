//! Has a fresh, read-only agent compare two changes. It is never shown what the tries said of them.

use std::sync::Arc;

use depute_agent::{Scope, Stop, ToolError};
use depute_display::{clip, list, receipt_facts};
use depute_log::{CallKey, Part, Receipt, Run, Status};
use depute_receipt::shown;

use super::entrant::Entrant;
use super::selection::Ruling;
use crate::Task;
use crate::accept::prefers_first;
use crate::scheduling::{Tree, spawn};

const MAX_DIFF_BYTES: u64 = 40_000;
const FACT_BYTES: usize = 600;

/// Returns `None` if the judge gives no clear verdict. The same `bout` gets the same judge again after a crash.
pub(super) async fn compare(
    tree: &Arc<Tree>,
    chooser: &Scope,
    task: &str,
    pair: [&Entrant; 2],
    bout: usize,
) -> Result<Option<Ruling>, Stop> {
    let max_bytes = (chooser.model.context_window() / 2).min(MAX_DIFF_BYTES) as usize;
    let instruction = include_str!("../../../prompts/judge.md").trim();
    let (mut prompt, mut shows) = (format!("{instruction}\n\n# The task\n{task}"), Vec::new());
    for (letter, entrant) in ["A", "B"].into_iter().zip(pair) {
        let diff = clip(&entrant.diff, max_bytes);
        shows.extend(shown::in_diff(&diff));
        let diff = if diff.is_empty() { "(No file was changed.)" } else { &diff };
        prompt +=
            &format!("\n\n# Change {letter}\n{diff}{}", facts(letter, &entrant.report.receipt));
    }
    let task = Task {
        prompt,
        shows,
        description: Some(format!("judge {} against {}", pair[0].id, pair[1].id)),
        agent_type: Some("review".to_owned()),
        reviews: Some(CallKey { reply: chooser.about(|it| it.round.since), index: bout }),
        part: Some(Part::Judge),
        ..Task::default()
    };
    let judges = match spawn(tree, chooser, task, None).await {
        Ok(judges) => judges,
        Err(ToolError::Stop(stop)) => return Err(stop),
        Err(ToolError::Failed(cause)) => {
            return chooser.notice(format!("No judge could start: {cause}")).map(|()| None);
        }
    };
    tree.await_reports(&judges).await?;
    if chooser.cancel.is_cancelled() {
        return Err(chooser.cancelled());
    }
    Ok(judges.first().and_then(|&judge| {
        let report = tree.log().about(judge, |judge| judge.report.clone());
        let report = report.filter(|report| report.status == Status::Completed)?;
        Some(Ruling { judge, prefers_first: prefers_first(&report.text)? })
    }))
}

/// Lists the results of a try's runs. Its other commands and its commits are words of its own choosing.
fn facts(letter: &str, receipt: &Receipt) -> String {
    let without_comment = |command: &str| command.split(" #").next().unwrap_or_default().to_owned();
    let run = |run: &Run| Run { command: without_comment(&run.command), ..run.clone() };
    let measured = Receipt {
        runs: receipt.runs.iter().map(run).collect(),
        failing: receipt.failing.iter().map(|command| without_comment(command)).collect(),
        untested: receipt.untested.clone(),
        ..Receipt::default()
    };
    let rows = receipt_facts(&measured).into_iter();
    rows.map(|(title, items)| {
        format!("\nReceipt of {letter}, {title}: {}", list(&items, FACT_BYTES))
    })
    .collect()
}
