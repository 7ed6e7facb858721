//! Why one attempt failed, read from whatever a server sends.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ErrorKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Trying again cannot help.
    Final(ErrorKind),
    RateLimit,
    Transient,
    Unreachable,
    Stalled,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub status: Option<u16>,
    pub message: String,
    pub retry_after: Option<Duration>,
}

const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "context_window_exceeded",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "reduce the length of the messages",
    "exceeded model token limit",
    "token limit exceeded",
    "too many tokens",
    "range of input length",
    "prompt token count",
    "maximum model length",
    "prompt exceeds max length",
    "request_too_large",
];
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "enforced_spend_limit_reached",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "billing_error",
    "billing_hard_limit",
    "exceeded_current_quota",
    "api usage limits",
    "usage_limit_reached",
    "arrearage",
];
const BAD_KEY: &[&str] = &[
    "authentication_error",
    "permission_error",
    "invalid_api_key",
    "incorrect api key",
    "invalid api key",
    "api key not valid",
    "valid api key",
];
/// The phrases of set-up faults that local servers report as a 500.
const MISCONFIGURED: &[&str] =
    &["--jinja", "is not supported", "does not support", "cannot use both"];
/// The phrases that come just before the size of the window in an overflow error.
const BEFORE_LIMIT: &[&str] = &[
    "context size (",
    "context length is ",
    "context length of ",
    "context length (",
    "prompt length is ",
    "model length of ",
    "tokens allowed (",
    "token limit: ",
    "limit of ",
    "should be [1, ",
    "> ",
];

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, status: None, message: message.into(), retry_after: None }
    }

    pub fn from_transport(error: reqwest::Error) -> Self {
        let mut root: &dyn Error = &error;
        while let Some(source) = root.source() {
            root = source;
        }
        let detail = root.to_string();
        if error.is_builder() {
            Self::new(
                Cause::Final(ErrorKind::Unavailable),
                format!("no request can be made ({detail})"),
            )
        } else if error.is_connect() {
            Self::new(Cause::Unreachable, format!("cannot connect ({detail})"))
        } else {
            Self::new(Cause::Transient, format!("the connection broke ({detail})"))
        }
    }

    pub fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body);
        let mut failure =
            Self::classify(Some(status), &body, serde_json::from_str(&body).ok().as_ref());
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let seconds = |text: &str, scale: f64| {
            Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok()
        };
        failure.retry_after =
            header("retry-after-ms").and_then(|text| seconds(text, 1e-3)).or_else(|| {
                let text = header("retry-after")?;
                seconds(text, 1.0).or_else(|| {
                    httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok()
                })
            });
        match (header("x-should-retry"), failure.cause) {
            (Some("true"), Cause::Final(ErrorKind::Rejected)) => failure.cause = Cause::Transient,
            (Some("false"), Cause::Transient | Cause::RateLimit) => {
                failure.cause = Cause::Final(ErrorKind::Unavailable)
            }
            _ => {}
        }
        if let (300..400, Some(target)) = (status, header("location")) {
            failure.message = format!("it redirects to {target}, and redirects are not followed");
        }
        failure
    }

    /// Reads an error that came as an event under HTTP 200.
    pub fn from_event(event: &Value) -> Self {
        let error = event.get("error").filter(|error| error.is_object()).unwrap_or(event);
        let code = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| (400..600).contains(code));
        Self::classify(code, &error.to_string(), Some(error))
    }

    fn classify(status: Option<u16>, body: &str, json: Option<&Value>) -> Self {
        let lower = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        // The status comes before the wording: a rate limit may also speak of too many tokens.
        let cause = match status {
            Some(402) => Cause::Final(ErrorKind::Quota),
            _ if says(QUOTA) => Cause::Final(ErrorKind::Quota),
            Some(401 | 403) => Cause::Final(ErrorKind::Auth),
            Some(429) => Cause::RateLimit,
            None if says(&["rate_limit", "rate limit"]) => Cause::RateLimit,
            Some(413) => Cause::Final(ErrorKind::Overflow),
            _ if says(OVERFLOW) => Cause::Final(ErrorKind::Overflow),
            Some(400) | None if says(BAD_KEY) => Cause::Final(ErrorKind::Auth),
            Some(500) if says(MISCONFIGURED) => Cause::Final(ErrorKind::Rejected),
            None if says(&["invalid_request", "invalid_prompt", "not_found"]) => {
                Cause::Final(ErrorKind::Rejected)
            }
            Some(408 | 409 | 500..) | None => Cause::Transient,
            Some(_) => Cause::Final(ErrorKind::Rejected),
        };
        let message = json.and_then(message_in).unwrap_or_else(|| body.trim().to_owned());
        Self {
            status,
            ..Self::new(cause, if message.is_empty() { "no reason given".into() } else { message })
        }
    }

    /// The context window that an overflow error states.
    pub fn stated_limit(&self) -> Option<u64> {
        let message = self.message.to_lowercase();
        BEFORE_LIMIT.iter().find_map(|phrase| {
            let (_, rest) = message.split_once(phrase)?;
            let number = rest.split(|c: char| !c.is_ascii_digit() && c != ',').next()?;
            number.replace(',', "").parse().ok().filter(|limit| *limit > 0)
        })
    }
}

fn message_in(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Array(items) => message_in(items.first()?),
        Value::Object(fields) => {
            let message = ["message", "error", "detail", "msg"]
                .iter()
                .find_map(|key| message_in(fields.get(*key)?))?;
            // A router puts its upstream's message in a separate field.
            Some(match value["metadata"]["raw"].as_str() {
                Some(upstream) => format!("{message}: {upstream}"),
                None => message,
            })
        }
        _ => None,
    }
}
