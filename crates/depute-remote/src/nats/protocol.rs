//! The subjects, and how a worker claims a job. These never change, so that two versions can tell that they differ.

use serde::{Deserialize, Serialize};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The queue that every worker takes from.
pub const UNLABELLED: &str = "any";
const MAX_NAME_BYTES: usize = 100;

/// A worker's request to take a job, sent to the job's parent.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub version: String,
    pub worker: String,
    /// A random number that names the link of this attempt.
    pub attempt: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimReply {
    #[serde(rename = "hired")]
    Accepted {
        deadline_ms: u64,
    },
    WrongVersion {
        parent: String,
    },
}

/// Returns the subject of a job's ticket. The ticket itself is an empty message.
pub fn ticket(label: &str, job: &str) -> String {
    format!("depute.jobs.{label}.{job}")
}

pub fn job_of(ticket: &str) -> &str {
    ticket.rsplit('.').next().unwrap_or_default()
}

pub fn claims(job: &str) -> String {
    format!("depute.parent.{job}")
}

/// Returns the subjects on which the parent and the worker listen during one attempt.
pub fn link(job: &str, attempt: u64) -> (String, String) {
    (format!("depute.parent.{job}.{attempt}"), format!("depute.worker.{job}.{attempt}"))
}

/// Returns the prefix of the keys that live workers of this version with `label` keep refreshing.
pub fn presence(label: &str) -> String {
    format!("{}.{label}.", as_name(VERSION))
}

/// Makes `text` safe for a subject or a terminal.
pub fn as_name(text: &str) -> String {
    let fit = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    text.chars().take(MAX_NAME_BYTES).map(fit).collect()
}

/// Checks a label as a user typed it.
pub fn parse_label(label: &str) -> Result<String, String> {
    if label.is_empty() || as_name(label) != label {
        return Err(format!("a label is 1 to {MAX_NAME_BYTES} ASCII letters, digits, _ and -"));
    }
    Ok(label.to_owned())
}
