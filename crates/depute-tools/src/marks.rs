//! The marks that stand for text which a model was not shown. Written to a file, they would destroy that text.

use depute_agent::{Scope, ToolError};
use depute_files::{CUT_MARK, REDACTED};

/// Refuses a text that has more marks than the one that it replaces.
pub(crate) fn refuse_new_marks(scope: &Scope, old: &str, new: &str) -> Result<(), ToolError> {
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
