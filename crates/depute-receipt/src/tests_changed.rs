//! Finds changes to existing tests, and writes the warning that a pass depends on them.

use depute_agent::Scope;
use depute_audit::{Record, TestChange, test_change};
use depute_display::{clip, list};
use depute_files::diff;
use depute_snapshot::{Change, Version};

use crate::files::text_of;

const MAX_HUNK_BYTES: usize = 1_500;

pub struct ChangedTest {
    pub path: String,
    pub change: TestChange,
    hunks: String,
}

/// Returns the `changes` that alter tests, their configuration or a script that `check` runs.
pub fn changed_tests(scope: &Scope, changes: &[Change], check: &str) -> Vec<ChangedTest> {
    let visible = scope.visible();
    let text = |version: Option<Version>| match version {
        Some(version) => text_of(scope, version).map(Some),
        None => Some(None),
    };
    let changed_test = |change: &Change| {
        let (path, before, after) =
            (change.path.clone(), text(change.before)?, text(change.after)?);
        let change = test_change(&path, before.as_deref(), after.as_deref(), check)?;
        let hunks = match visible(&scope.workspace().root().join(&path)) {
            true => diff(
                &path,
                change.original.as_deref().unwrap_or_default(),
                &after.unwrap_or_default(),
            ),
            false => String::new(),
        };
        Some(ChangedTest { path, change, hunks })
    };
    changes.iter().filter(|change| !change.path.starts_with('/')).filter_map(changed_test).collect()
}

/// Writes the warning. `finding` says how the pass is known to depend on the changed tests.
pub fn warning(changed: &[ChangedTest], finding: &str) -> String {
    // Removed or altered tests matter most, so they come first.
    let mut changed: Vec<_> = changed.iter().collect();
    changed.sort_by_key(|test| test.change.only_adds);
    let paths: Vec<_> = changed.iter().map(|test| &test.path).collect();
    let hunks: String = changed.iter().map(|test| test.hunks.as_str()).collect();
    format!(
        "tests changed ({}), and {finding}:\n{}",
        list(&paths, 200),
        clip(hunks.trim_end(), MAX_HUNK_BYTES)
    )
}

/// Returns a warning if a failed run passed after the agent had changed only tests, or had deleted a test.
pub(crate) fn in_own_runs(scope: &Scope, record: &Record<'_>, since: u64) -> Option<String> {
    let repairs = record.changed_to_pass(since);
    if repairs.is_empty() {
        return None;
    }
    let mut changed = changed_tests(scope, &record.net_changes(since), "");
    changed.retain(|test| !test.change.only_adds);
    let is_test = |change: &&Change| changed.iter().any(|test| test.path == change.path);
    let rests_on_tests = |changes: &&Vec<&Change>| {
        let is_irrelevant =
            |change: &&Change| change.path.contains("__pycache__/") || change.path.ends_with(".md");
        changes.iter().any(is_test)
            && changes.iter().all(|change| is_test(change) || is_irrelevant(change))
            || changes.iter().any(|change| is_test(change) && change.after.is_none())
    };
    let paths: Vec<_> =
        repairs.iter().filter(rests_on_tests).flatten().map(|change| &change.path).collect();
    changed.retain(|test| paths.contains(&&test.path));
    (!changed.is_empty()).then(|| warning(&changed, "a run that had failed then passed"))
}
