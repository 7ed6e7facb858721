//! Why a template cannot be filled in for an item.

#[derive(Debug, thiserror::Error)]
pub(super) enum TemplateError {
    #[error("there is no column `{name}`. {known}. To keep the braces, write {{{{{name}}}}}")]
    UnknownColumn { name: String, known: String },
    #[error(
        "a placeholder after {0} cannot be quoted safely. Put that part in a script, and pass it the value"
    )]
    Unquotable(&'static str),
    #[error("a value with a NUL character cannot go into a command")]
    Nul,
}
