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
    /// The 95% confidence interval of the pass rate, from 0 to 1.
    pub pass_interval: [f64; 2],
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
        let (runs, passed) = (count(|_| true), count(|score| score.passed));
        let peaks = own().fold(0, |sum: u64, score| sum.saturating_add(score.main_peak));
        Self {
            task: None,
            strategy,
            runs,
            passed,
            pass_interval: wilson_interval(passed, runs),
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

/// Unlike the normal approximation, Wilson's interval stays honest with few runs, and when none or all of them pass.
fn wilson_interval(passed: u32, runs: u32) -> [f64; 2] {
    const Z: f64 = 1.959_964;
    let (passed, failed, runs) = (f64::from(passed), f64::from(runs - passed), f64::from(runs));
    let spread = Z * (passed * failed / runs.max(1.0) + Z * Z / 4.0).sqrt();
    [-spread, spread].map(|side| ((passed + Z * Z / 2.0 + side) / (runs + Z * Z)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::wilson_interval;

    #[test]
    fn intervals_match_published_values() {
        let rounded =
            |passed, runs| wilson_interval(passed, runs).map(|end| (end * 1e4).round() as u32);
        // These three are among the examples in Newcombe's comparison of seven methods (1998).
        assert_eq!(rounded(81, 263), [2553, 3662]);
        assert_eq!(rounded(0, 20), [0, 1611]);
        assert_eq!(rounded(1, 29), [61, 1718]);
        assert_eq!(rounded(0, 0), [0, 10_000]);
    }
}
