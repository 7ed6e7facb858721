//! Network errors say "error sending request" on the outside, and what happened at the core.

use std::error::Error;

pub(crate) fn innermost(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
