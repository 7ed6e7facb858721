//! Words a failure for the user: what happened, the server's reason and the way out.

use crate::cause::Cause;
use crate::failure::Failure;
use crate::{ErrorKind, Model, ModelError, Usage};

const MAX_REASON_CHARS: usize = 600;

impl Model {
    /// The server's words on one short line, safe for a terminal.
    pub(crate) fn reason(&self, failure: &Failure) -> String {
        let message = self.profile().endpoint.redact(&failure.message);
        let line: String = message.chars().take(MAX_REASON_CHARS).collect();
        let line = line.replace(char::is_control, " ");
        let line = line.trim_end_matches(['.', ' ']);
        failure.status.map_or_else(|| line.to_owned(), |status| format!("{line} (HTTP {status})"))
    }

    pub(crate) fn error(
        &self,
        failure: &Failure,
        attempts: u32,
        billed: Option<Usage>,
    ) -> ModelError {
        let endpoint = &self.profile().endpoint;
        let kind = match failure.cause {
            Cause::Final(kind) => kind,
            Cause::Policy => ErrorKind::Rejected,
            Cause::Stalled => ErrorKind::Stalled,
            Cause::RateLimit | Cause::Transient | Cause::Unreachable => ErrorKind::Unavailable,
        };
        let (what, advice) = match (kind, failure.cause) {
            (ErrorKind::Auth, _) => ("refused the API key", "Check the key"),
            (ErrorKind::Quota, _) => (
                "has no quota left",
                "Add credit or raise the limit with the provider, or choose another --model",
            ),
            (ErrorKind::Allowance, _) => (
                "has reached a limit that lasts for hours or longer",
                "Resume when it has lifted, choose another --model, or set fallback_models",
            ),
            (ErrorKind::NoSuchModel, _) => {
                ("is not a model that the server offers", "Check --model and the base URL")
            }
            (ErrorKind::TooLarge, _) => (
                "takes no request of this many bytes",
                "Send less, or raise the limit of the server or its proxy",
            ),
            (ErrorKind::Overflow, _) => (
                "takes no request of this many tokens",
                "Send less, or set --context-window to the real size",
            ),
            (ErrorKind::Stalled, _) => {
                ("stalled", "If the model is only slow, raise --stall-timeout")
            }
            (ErrorKind::Rejected, _) => {
                ("rejected the request", "Check --model, --api and the base URL")
            }
            (ErrorKind::BadCall, _) => (
                "keeps writing tool calls that its server rejects",
                "Check that the server's chat template and tool parser suit the model, or choose another --model",
            ),
            (_, Cause::RateLimit) => {
                ("is rate limited", "Try again later, or lower --max-parallel")
            }
            (_, Cause::Unreachable) => {
                ("is unreachable", "Check the address, the network and that the server runs")
            }
            _ => ("failed", "Try again later, or choose another --model"),
        };
        let tries =
            if attempts > 1 { format!(" after {attempts} attempts") } else { String::new() };
        let asked =
            failure.retry_after.filter(|wait| wait.as_secs() > 0 && kind == ErrorKind::Unavailable);
        let asked = asked
            .map(|wait| format!(" It asks for a wait of {} s.", wait.as_secs()))
            .unwrap_or_default();
        ModelError {
            kind,
            summary: format!("{self:?} {what}{tries}: {}.{asked}", self.reason(failure)),
            advice: endpoint.advice(kind).unwrap_or_else(|| advice.to_owned()),
            reason: self.reason(failure),
            billed,
            limit: failure.stated_limit().filter(|_| kind == ErrorKind::Overflow),
        }
    }
}
