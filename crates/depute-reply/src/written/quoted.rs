//! Recognises a call that the model has read somewhere, and so may only be repeating.

use super::Context;
use super::syntax::{self, Found};
use crate::{Pattern, compile};

/// What `read_file`, `grep`, `cat -n` and a diff put before a line.
static MARGIN: Pattern =
    Pattern::new(|| compile(r"(?m)^(?:[^ \n]*?[:-])?[ ]*[0-9]+[|:\t-]|^[+>] ?"));

/// A source holds a call if it has the same text, or the same tool and arguments in any spelling.
pub(super) fn is_quoted(found: &Found<'_>, context: &Context<'_>) -> bool {
    let squeezed: Vec<_> = found.calls.iter().map(|(_, text)| squeeze(text)).collect();
    let is_ours = |other: Found<'_>| {
        other.calls.iter().any(|(theirs, _)| found.calls.iter().any(|(ours, _)| ours == theirs))
    };
    let holds_it = |source: &String| {
        let source = MARGIN.replace_all(source, "");
        let whole = squeeze(&source);
        squeezed.iter().any(|call| whole.contains(call))
            || syntax::find_all(&source, context).any(is_ours)
    };
    !found.calls.is_empty() && (context.sources)().iter().any(holds_it)
}

/// Drops what differs between a text and its copy in a string or with another layout.
fn squeeze(text: &str) -> String {
    text.replace("\\n", "")
        .chars()
        .filter(|c| !c.is_whitespace() && !"\\\"'".contains(*c))
        .collect()
}
