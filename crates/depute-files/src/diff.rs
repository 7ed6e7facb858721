//! Differences between texts, in bounded time.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, TextDiff};

/// After this long a correct but longer difference is accepted.
const PATIENCE: Duration = Duration::from_millis(200);

/// A unified diff, empty when the texts are equal.
pub fn diff(path: &str, before: &str, after: &str) -> String {
    let path = path.trim_start_matches('/');
    TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(before, after)
        .unified_diff()
        .header(&format!("a/{path}"), &format!("b/{path}"))
        .to_string()
}

pub(crate) fn align(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        before,
        after,
        Some(Instant::now() + PATIENCE),
    )
}
