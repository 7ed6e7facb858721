//! Recognises a call that the model has read somewhere, and so may only be repeating.

use super::Context;
use super::syntax::{self, Found};
use crate::{Pattern, compile};

/// A call that cannot be read has no known end, so only this much of it is compared.
const BROKEN_CALL_BYTES: usize = 48;

/// What `read_file`, `grep`, `cat -n` and a diff put before a line.
static MARGIN: Pattern =
    Pattern::new(|| compile(r"(?m)^(?:[^ \n]*?[:-])?[ ]*[0-9]+[|:\t-]|^[+>] ?"));

/// A source holds a call if it has the same text, or the same tool and arguments in any spelling.
pub(super) fn is_quoted(found: &Found<'_>, context: &Context<'_>) -> bool {
    let mut squeezed: Vec<_> = found.calls.iter().map(|(_, text)| squeeze(text)).collect();
    if squeezed.is_empty() {
        let start = &found.onward[..found.onward.floor_char_boundary(BROKEN_CALL_BYTES)];
        squeezed.push(squeeze(start.split("\n`").next().unwrap_or(start)));
    }
    let is_ours = |other: Found<'_>| {
        other.calls.iter().any(|(theirs, _)| found.calls.iter().any(|(ours, _)| ours == theirs))
    };
    let holds_it = |source: &str| {
        let whole = squeeze(source);
        squeezed.iter().any(|call| whole.contains(call))
            || syntax::find_all(source, context).any(is_ours)
    };
    (context.sources)().iter().any(|source| {
        // What looks like a margin may also be the start of one of the call's own lines.
        let bare = MARGIN.replace_all(source, "");
        holds_it(&bare) || (bare.len() < source.len() && holds_it(source))
    })
}

/// Drops what differs between a text and its copy in a string or with another layout.
fn squeeze(text: &str) -> String {
    text.replace("\\n", "")
        .chars()
        .filter(|c| !c.is_whitespace() && !"\\\"'".contains(*c))
        .collect()
}
