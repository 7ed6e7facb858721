//! The errors that callers see.

use crate::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request does not fit the context window.
    Overflow,
    /// The request has more bytes than the server takes, even without its pictures.
    TooLarge,
    Auth,
    /// The account has no credit.
    Quota,
    /// A daily or longer limit is reached.
    Allowance,
    NoSuchModel,
    /// The server went silent on every attempt.
    Stalled,
    /// The server will never take this request as it is.
    Rejected,
    /// The server could not read a call that the model wrote, or found it invalid.
    BadCall,
    /// The server was unreachable, failing or busy on every attempt.
    Unavailable,
}

/// A call that failed for good. Its text names the cause and the way out, and holds no key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{summary} {advice}.")]
pub struct ModelError {
    pub kind: ErrorKind,
    /// What happened, in whole sentences.
    pub summary: String,
    pub advice: String,
    /// The server's own words, on one line.
    pub reason: String,
    /// What the last attempt cost. The input is 0 if the server did not state it.
    pub billed: Option<Usage>,
    /// The context window in tokens, if an overflow error states it.
    pub limit: Option<u64>,
}

impl ModelError {
    /// Whether a shorter request could succeed.
    pub fn is_about_size(&self) -> bool {
        matches!(self.kind, ErrorKind::Overflow | ErrorKind::TooLarge)
    }
}

/// Why no model could be chosen. The cause is always in the user's set-up.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectError {
    #[error(
        "no model is set up. Do one of these:\n  - set one of {keys}, in the environment or in .env\n  \
         - start Ollama, llama.cpp, vLLM or LM Studio with a model (none answered at {probed})\n  \
         - pass --base-url URL --model NAME, with the key, if any, in DEPUTE_API_KEY"
    )]
    NothingSetUp { keys: String, probed: String },
    #[error("{provider} needs a key: set {variable}, in the environment or in .env")]
    MissingKey { provider: String, variable: String },
    #[error("{variable} holds characters that no key has: copy the key again")]
    MalformedKey { variable: String },
    #[error(
        "the base URL of {provider} is not valid ({reason}): write it like https://example.com/v1"
    )]
    BadUrl { provider: String, reason: String },
    #[error(
        "provider {provider} has no address: set {}base_url under [providers.{provider}]",
        .variable.map(|name| format!("{name}, or ")).unwrap_or_default()
    )]
    MissingUrl { provider: String, variable: Option<&'static str> },
    #[error("vertex needs a Google Cloud project: set ANTHROPIC_VERTEX_PROJECT_ID")]
    MissingProject,
    #[error("azure needs the name of a deployment: pass --model azure/DEPLOYMENT")]
    MissingDeployment,
    #[error("{variable} is not a region: it may hold only letters, digits and dashes")]
    BadRegion { variable: &'static str },
    #[error(
        "header {number} of {origin} is not valid: give it a name without spaces and a value on one line, as in \
         `X-Team: green`"
    )]
    BadHeader { origin: String, number: usize },
    #[error(
        "the key_command of {provider} {fault}. Make it work in a shell, or change it under [providers.{provider}]"
    )]
    KeyCommand { provider: String, fault: String },
    #[error(
        "{url} lists no model: check that the server runs and has one, or name it with --model"
    )]
    NoModel { url: String },
    #[error(
        "the prices under [models.\"{model}\"] need both input_price and output_price, and none below zero"
    )]
    BadPrice { model: String },
}
