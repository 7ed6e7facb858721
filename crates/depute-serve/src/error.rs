#[derive(Debug, thiserror::Error)]
#[error("the {protocol} connection failed: {cause}")]
pub struct ServeError {
    protocol: &'static str,
    cause: String,
}

impl ServeError {
    pub(crate) fn new(protocol: &'static str, cause: impl ToString) -> Self {
        Self { protocol, cause: cause.to_string() }
    }
}
