//! What is measured of one run, and the sums for one strategy.

use depute_log::Status;
use depute_model::Usage;
use serde::{Deserialize, Serialize};

use crate::Strategy;

/// The measurements of one run. The serialised form is stored, and printed by `--json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Score {
    pub task: String,
    pub strategy: Strategy,
    pub repeat: u32,
    pub session: String,
    /// The status is `interrupted` if the run was out of time.
    pub status: Status,
    pub passed: bool,
    pub children: u32,
    pub main_peak: u64,
    pub usage: Usage,
    /// Whether the run ended as completed although the verifier rejected it.
    pub false_claim: bool,
    /// The number of wrong reports that the root was given as completed and without a warning.
    pub unflagged: u32,
    pub elapsed_ms: u64,
    pub verifier_output: String,
}

/// One strategy's line of the table.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The task that the row covers. Without one, it covers all tasks.
    #[serde(skip)]
    pub task: Option<String>,
    pub strategy: Strategy,
    pub runs: u32,
    pub passed: u32,
    /// The number of runs in which a child was really started.
    pub delegated: u32,
    pub timed_out: u32,
    /// This field and the next two are means over the runs.
    pub main_peak: u64,
    pub total_tokens: u64,
    pub cost_usd: Option<f64>,
    pub false_claims: u32,
    pub unflagged: u32,
}

impl Row {
    pub(super) fn new(strategy: Strategy, scores: &[&Score]) -> Self {
        let own = || scores.iter().filter(|score| score.strategy == strategy);
        let count = |holds: fn(&Score) -> bool| own().filter(|score| holds(score)).count() as u32;
        let mut usage = Usage::default();
        own().for_each(|score| usage += score.usage);
        let runs = count(|_| true);
        let peaks = own().fold(0, |sum: u64, score| sum.saturating_add(score.main_peak));
        Self {
            task: None,
            strategy,
            runs,
            passed: count(|score| score.passed),
            delegated: count(|score| score.children > 0),
            timed_out: count(|score| score.status == Status::Interrupted),
            main_peak: peaks / u64::from(runs.max(1)),
            total_tokens: usage.total() / u64::from(runs.max(1)),
            cost_usd: usage.cost_usd.map(|usd| usd / f64::from(runs.max(1))),
            false_claims: count(|score| score.false_claim),
            unflagged: own().map(|score| score.unflagged).sum(),
        }
    }
}
