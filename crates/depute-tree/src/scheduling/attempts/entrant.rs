//! What is known of one try when the choice is made.

use std::collections::HashSet;
use std::sync::Arc;

use depute_agent::{Scope, Stop};
use depute_log::{
    AgentId, Log, Receipt, Report, Run, RunKind, RunOutcome, Status, Verdict, WarningCode,
    WorktreeOutcome,
};
use serde_json::Value;

use crate::workspace::worktree_name;

pub(super) struct Entrant {
    pub id: AgentId,
    pub model: String,
    pub tokens: u64,
    pub report: Arc<Report>,
    pub worktree: String,
    pub changed: Vec<String>,
    /// The change, without the files that the chooser may not read.
    pub diff: String,
    /// The whole change, by which equal work is known.
    pub work: String,
}

impl Entrant {
    /// Reads the try's saved worktree, so this blocks.
    pub fn load(log: &Log, chooser: &Scope, id: AgentId) -> Result<Self, Stop> {
        let known = log.about(id, |it| {
            Some((it.report.clone()?, it.model.clone(), it.round.spent, it.checkout.is_some()))
        });
        let (report, model, tokens, has_checkout) =
            known.ok_or_else(|| Stop::failed(format!("{id} has no report")))?;
        let (store, worktree) = (super::store_of(chooser), worktree_name(log, id));
        // What a reader's check leaves in its checkout is not work.
        let may_hold_work = has_checkout
            && !chooser.rights().is_read_only()
            && matches!(report.worktree, Some(WorktreeOutcome::Unmerged(_)));
        let patches = match may_hold_work && store.exists(&worktree).map_err(Stop::failed)? {
            true => store.patches(&worktree).map_err(Stop::failed)?,
            false => Vec::new(),
        };
        let (root, visible) = (chooser.workspace().root(), chooser.visible());
        let shown = patches.iter().filter(|(path, _)| visible(&root.join(path)));
        let diff = shown.map(|(_, patch)| patch.as_str()).collect();
        let (changed, work) = patches.into_iter().unzip();
        Ok(Self { id, model, tokens, report, worktree, changed, diff, work })
    }

    /// Returns why the try cannot win, even if no other can.
    pub fn bar(&self) -> Option<String> {
        let Report { status, receipt, .. } = &*self.report;
        let check = receipt.check.as_ref().map(|check| check.passed);
        Some(
            match status {
                Status::Completed if receipt.warns_of(WarningCode::TestsChanged) => {
                    "passed only with tests changed"
                }
                Status::Completed
                    if receipt.accuses() && check.is_none() && !self.work.is_empty() =>
                {
                    "misreported work that no check vouches for"
                }
                Status::Completed => return None,
                Status::CheckFailed if check == Some(false) => "failed the check",
                Status::CheckFailed => "was not accepted",
                Status::BudgetLimit if self.tokens == 0 => "was not started for lack of budget",
                Status::Cancelled => "was cancelled",
                Status::Blocked => "said that it was blocked",
                other => return Some(format!("ended as {other}")),
            }
            .to_owned(),
        )
    }

    /// Whether the try ran tests on its finished change, and left nothing failing.
    pub fn is_proven(&self) -> bool {
        let Receipt { runs, failing, untested, .. } = &self.report.receipt;
        let is_pass = |run: &Run| run.kind == RunKind::Test && run.outcome == RunOutcome::Passed;
        !self.work.is_empty()
            && runs.iter().any(is_pass)
            && failing.is_empty()
            && untested.is_empty()
    }

    /// Counts the different lines that the report cites and that the try really saw.
    pub fn support(&self) -> usize {
        let real =
            self.report.receipt.citations.iter().filter(|cited| cited.verdict == Verdict::Ok);
        real.map(|cited| (&cited.path, cited.line)).collect::<HashSet<_>>().len()
    }

    /// Returns the report in a form that is equal for equal answers.
    pub fn answer(&self) -> Value {
        let text = self.report.text.trim().trim_end_matches('.');
        serde_json::from_str(text).unwrap_or_else(|_| {
            text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ").into()
        })
    }
}

/// Whether the try's own tests last failed, and no check overrules them.
pub(super) fn is_refuted(report: &Report) -> bool {
    let Receipt { runs, failing, check, .. } = &report.receipt;
    let is_failing = |run: &Run| run.kind == RunKind::Test && failing.contains(&run.command);
    check.is_none() && runs.iter().any(is_failing)
}

/// Whether the try passed, and nothing speaks against it.
pub(super) fn is_clean(report: &Report) -> bool {
    let doubts = [WarningCode::TestsChanged, WarningCode::NoToolCalls];
    report.status == Status::Completed
        && !report.receipt.accuses()
        && !is_refuted(report)
        && !doubts.into_iter().any(|code| report.receipt.warns_of(code))
}
