//! Guards against writing a placeholder to a file, which would destroy the text that the model was not shown.

use depute_agent::{Scope, ToolError};
use depute_files::{CUT_MARK, REDACTED};

/// Refuses `new` if it has more placeholders than the text that it replaces.
pub(crate) fn refuse_new_placeholders(
    scope: &Scope,
    old: &str,
    new: &str,
) -> Result<(), ToolError> {
    let cut_lines =
        |text: &str| text.lines().filter(|line| line.trim_end().ends_with(CUT_MARK)).count();
    let has_keys = !scope.redactor().secrets().is_empty();
    let (mark, meaning) =
        if has_keys && new.matches(REDACTED).count() > old.matches(REDACTED).count() {
            (REDACTED, "a key")
        } else if cut_lines(new) > cut_lines(old) {
            (CUT_MARK.trim_start(), "the rest of a long line")
        } else {
            return Ok(());
        };
    Err(ToolError::new(format!(
        "nothing was written. `{mark}` is not in the file that you read: it stands for {meaning} that you were not shown. \
         Change only the other text, with edit_file, or copy the file with a command"
    )))
}
