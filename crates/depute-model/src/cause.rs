//! Tells failures apart by what would cure them: waiting, a smaller request, another model, or nothing.
//!
//! Providers agree on neither statuses nor codes, so the wording of the whole body counts too.

use crate::ErrorKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Sending the same request again cannot help.
    Final(ErrorKind),
    /// A safety system stopped the request.
    Policy,
    RateLimit,
    Transient,
    Unreachable,
    Stalled,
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
    "maximum allowed input length",
    "prompt exceeds max length",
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
/// What chat templates raise. Servers pass it on under any status.
const TEMPLATE: &[&str] = &[
    "jinja exception",
    "must alternate",
    "after role 'tool'",
    "only user and assistant roles",
    "system role not supported",
    "single tool-call",
    "but not both",
    "with length 9",
    "with a length of 9",
];
/// How a server says that it cannot pass on a call that the model wrote.
const BAD_CALL: &[&str] = &[
    // Groq, also through a router.
    "tool_use_failed",
    "output_parse_failed",
    "failed_generation",
    "tool call validation failed",
    "but model called a tool",
    // llama.cpp and LM Studio.
    "output that does not match the expected",
    "failed to parse input at pos",
    "failed to parse tool call",
    "invalid diff: ",
    "unexpected empty grammar stack",
    // Ollama, which may pass on the bare error of its XML or JSON parser.
    "error parsing tool call",
    "tool call parsing failed",
    "invalid tool call arguments",
    "xml syntax error",
    "expected element type",
    "' after object key",
    "' in string literal",
    "' in string escape code",
    // vLLM and SGLang.
    "harmonyerror",
    "unexpected tokens remaining in message header",
    "while expecting start token",
    "while waiting for message header",
    "list[functiondefinition]",
    "error in extracting tool call",
];
/// Throttles that OpenRouter and DashScope word like an empty account.
const THROTTLE: &[&str] =
    &["in_flight_budget", "in-flight request", "#token-limit", "throttling.allocationquota"];
/// Limits that lift after hours or days.
const ALLOWANCE: &[&str] = &[
    "perday",
    "per day",
    "per-day",
    "daily limit",
    "daily quota",
    "weekly limit",
    "monthly limit",
    "usage limit",
    "usage_limit",
    "usagelimit",
    "free allocated quota",
    "hour allocated quota",
    "week allocated quota",
    "month allocated quota",
    "limit: 0",
];
/// Z.ai's codes for a plan that is spent, has ended or lacks the model.
const ALLOWANCE_CODES: &[&str] = &["1304", "1308", "1309", "1310", "1311", "1313", "1316", "1317"];
const TOO_LARGE: &[&str] = &[
    "request_too_large",
    "payload size exceeds",
    "body exceeds",
    "too many images",
    "too much media",
    "image(s) may be provided",
    "images exceeds",
    "maximum number of images",
];
const NO_SUCH_MODEL: &[&str] = &[
    "model_not_found",
    "model not found",
    "deploymentnotfound",
    "invalid model",
    "invalid_model",
    "unknown model",
    "no such model",
    "model not exist",
    "not a valid model",
    "model identifier is invalid",
    "supported api model names",
    "model_access_denied",
    "not allowed to access model",
];
/// The endings of the codes with which OpenAI, Azure and DashScope block a request.
const POLICY_CODES: &[&str] =
    &["_policy", "policy_violation", "content_filter", "data_inspection_failed"];
const ZAI_POLICY_CODE: &str = "1301";

/// An error inside a stream may have no `status`. `code` is the error's own, in lower case.
pub(crate) fn of(status: Option<u16>, body: &str, code: &str) -> Cause {
    let body = body.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    let is_policy =
        code == ZAI_POLICY_CODE || POLICY_CODES.iter().any(|ending| code.ends_with(ending));
    Cause::Final(match status {
        // This comes first, because the body may quote whatever the model wrote.
        None | Some(400 | 422 | 500 | 502) if says(BAD_CALL) => ErrorKind::BadCall,
        // The request can succeed without the picture, even if a policy refused it.
        None | Some(400) if code.contains("image") => ErrorKind::Rejected,
        _ if is_policy => return Cause::Policy,
        Some(403) if says(&["was flagged"]) => return Cause::Policy,
        // One request is above the whole allowance for a minute, which then acts as the window.
        Some(413 | 429) | None if says(&["request too large"]) && says(&["tokens per min"]) => {
            ErrorKind::Overflow
        }
        Some(403 | 429) | None if says(ALLOWANCE) || ALLOWANCE_CODES.contains(&code) => {
            ErrorKind::Allowance
        }
        Some(402 | 429) | None if says(THROTTLE) => return Cause::RateLimit,
        Some(402) => ErrorKind::Quota,
        _ if says(QUOTA) => ErrorKind::Quota,
        Some(400..=404 | 422) | None if says(NO_SUCH_MODEL) => ErrorKind::NoSuchModel,
        Some(401 | 403) => ErrorKind::Auth,
        // The status comes before the wording: a rate limit may also speak of too many tokens.
        Some(429) => return Cause::RateLimit,
        None if says(&["rate_limit", "rate limit"]) => return Cause::RateLimit,
        _ if says(OVERFLOW) => ErrorKind::Overflow,
        Some(413) => ErrorKind::TooLarge,
        Some(400 | 422) | None if says(TOO_LARGE) => ErrorKind::TooLarge,
        Some(404) if says(&["model", "no endpoints found for"]) => ErrorKind::NoSuchModel,
        Some(400) if says(&["model"]) && says(&["' not found", "does not exist"]) => {
            ErrorKind::NoSuchModel
        }
        Some(400) | None if says(BAD_KEY) => ErrorKind::Auth,
        Some(500) if says(MISCONFIGURED) => ErrorKind::Rejected,
        Some(500) | None if says(TEMPLATE) => ErrorKind::Rejected,
        None if says(&["invalid_request", "invalid_prompt", "not_found", "data_residency"]) => {
            ErrorKind::Rejected
        }
        Some(408 | 409 | 500..) | None => return Cause::Transient,
        Some(_) => ErrorKind::Rejected,
    })
}
