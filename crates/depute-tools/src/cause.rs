//! Finds the root cause of a network error, whose outer message only says "error sending request".

use std::error::Error;

pub(crate) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
