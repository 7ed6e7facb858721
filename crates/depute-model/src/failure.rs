//! Why one attempt failed, read from whatever a server sends.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ErrorKind;
use crate::cause::{self, Cause};

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub status: Option<u16>,
    pub message: String,
    pub retry_after: Option<Duration>,
}

/// The phrases that come just before the size of the window in an overflow error.
const BEFORE_LIMIT: &[&str] = &[
    "context size (",
    "context length is ",
    "context length of ",
    "context length of only ",
    "n_ctx: ",
    "context length (",
    "prompt length is ",
    "model length of ",
    "tokens allowed (",
    "token limit: ",
    "limit of ",
    "): limit ",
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
        let json = serde_json::from_str::<Value>(&body).ok();
        let mut failure = Self::classify(Some(status), &body, json.as_ref());
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let seconds = |text: &str, scale: f64| {
            Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok()
        };
        let in_header = || {
            let text = header("retry-after")?;
            seconds(text, 1.0).or_else(|| {
                httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok()
            })
        };
        let in_body = || {
            let details = error_in(json.as_ref()?)["details"].as_array()?;
            let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
            seconds(delay.strip_suffix('s')?, 1.0)
        };
        failure.retry_after = (header("retry-after-ms").and_then(|text| seconds(text, 1e-3)))
            .or_else(in_header)
            .or_else(in_body);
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
        let error = error_in(event);
        let code = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| (400..600).contains(code));
        Self::classify(code, &error.to_string(), Some(error))
    }

    fn classify(status: Option<u16>, body: &str, json: Option<&Value>) -> Self {
        let cause = cause::of(status, body, &json.map(code_in).unwrap_or_default());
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

/// The object that describes the error. Gemini wraps it in a list.
fn error_in(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").filter(|error| error.is_object()).unwrap_or(body)
}

fn code_in(body: &Value) -> String {
    match &error_in(body)["code"] {
        Value::String(code) => code.to_lowercase(),
        code => code.to_string(),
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
