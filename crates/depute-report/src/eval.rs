//! The page that compares delegation strategies.

use std::collections::BTreeMap;

use askama::Template;
use depute_display::{cost, percent_range, tokens};

/// How one strategy did on one task, or on all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EvalRow {
    /// The task's name, or `None` for all tasks together.
    pub task: Option<String>,
    pub strategy: String,
    pub runs: u32,
    pub passed: u32,
    /// The 95% confidence interval of the pass rate.
    pub pass_interval: [f64; 2],
    /// The main window's peak, as a mean over the runs.
    pub main_peak: u64,
    /// The tokens that the tree spent, as a mean over the runs.
    pub total_tokens: u64,
    /// The mean cost of a run, or `None` if a price is unknown.
    pub cost_usd: Option<f64>,
    pub false_claims: u32,
    pub unflagged_wrong_reports: u32,
}

#[derive(Template)]
#[template(path = "eval.html")]
struct EvalPage<'a> {
    model: &'a str,
    tables: BTreeMap<Option<&'a str>, Vec<&'a EvalRow>>,
    /// The largest value of each column, so that its bars have one scale in every table.
    max_peak: u64,
    max_total: u64,
}

/// Returns an HTML document with one table for all tasks together, and then a table for each task.
pub fn eval_page(model: &str, rows: &[EvalRow]) -> String {
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        tables.entry(row.task.as_deref()).or_default().push(row);
    }
    let max = |column: fn(&EvalRow) -> u64| rows.iter().map(column).max().unwrap_or_default();
    crate::render(&EvalPage {
        model,
        tables,
        max_peak: max(|row| row.main_peak),
        max_total: max(|row| row.total_tokens),
    })
}
