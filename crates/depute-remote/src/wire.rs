//! What a parent and a worker say to each other: one line of JSON, and after it perhaps a git bundle.

use std::path::PathBuf;

use depute_agent::{CostEstimate, Stop};
use depute_log::{Event, Redactor, Spec, StoredRule};
use depute_policy::{Mode, Policy, Rule};
use depute_tree::RemoteEnding;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::nats::{Link, Lost};

/// On the wire an entry has its number in the parent's log or, if the worker wrote it, its number there plus this.
pub(crate) const FROM_WORKER: u64 = 1 << 48;

#[derive(Serialize, Deserialize)]
pub(crate) enum ToWorker {
    /// The commit to work on. The worker answers `Ready` or `LacksBase`.
    Base(String),
    BaseShared,
    /// Comes with the files that `.worktreeinclude` names, ahead of a job that has some.
    Included,
    /// Comes with the child's change so far.
    Job(Box<Job>),
    News(Vec<Numbered>),
    Terms(Terms),
    Reserved(Result<u64, Stop>),
    Cancel,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ToParent {
    LacksBase,
    Ready,
    /// Comes with the child's whole change, if that has moved.
    Entries(Vec<Numbered>),
    Reserve(CostEstimate),
    Ended(RemoteEnding),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    /// The workspace's place in the repository.
    pub subfolder: PathBuf,
    /// The command that prepares its checkout.
    pub setup: Option<String>,
    pub terms: Terms,
    /// Someone is there to answer questions.
    pub interactive: bool,
    /// Reports are held against the log, as they are outside an experiment.
    pub checks_reports: bool,
    /// The parent needs the files, even if none has changed.
    pub reviewed: bool,
    /// The parent, whose rights the child's check runs with.
    pub parent: Spec,
    pub spec: Spec,
    pub user_words: Vec<String>,
    pub history: Vec<Numbered>,
}

/// What the user allows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub mode: Mode,
    pub rules: Vec<StoredRule>,
    /// The user's workspace, which rules may name.
    pub project: PathBuf,
}

impl Terms {
    /// Has a worker's policy follow these terms, as far as its own allow.
    pub fn impose_on(&self, policy: &Policy) {
        let rules: Vec<_> = self.rules.iter().map(Rule::from).collect();
        policy.serve(self.mode, &rules, &self.project);
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Numbered {
    pub number: u64,
    /// The user said it to the root, and the child overhears it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overheard: bool,
    pub event: Event,
}

/// A link, with the sender's keys kept off it.
#[derive(Clone, Copy)]
pub(crate) struct Wire<'a> {
    pub link: &'a Link,
    pub redactor: &'a Redactor,
}

impl Wire<'_> {
    pub async fn send(self, message: impl Serialize) -> Result<(), Lost> {
        self.send_with(message, &[]).await
    }

    pub async fn send_with(self, message: impl Serialize, bundle: &[u8]) -> Result<(), Lost> {
        let line = self.redactor.redact(serde_json::to_string(&message).map_err(Lost::fatal)?);
        self.link.send([line.as_bytes(), b"\n", bundle].concat()).await
    }

    /// A message, and its bundle or else no bytes.
    pub async fn receive<T: DeserializeOwned>(self) -> Result<(T, Vec<u8>), Lost> {
        let mut line = self.link.receive().await?;
        let end = line.iter().position(|byte| *byte == b'\n').map_or(line.len(), |at| at + 1);
        let bundle = line.split_off(end);
        let message = serde_json::from_slice(&line).map_err(|error| {
            Lost::Fatal(format!("a message from {} cannot be read: {error}", self.link.peer()))
        })?;
        Ok((message, bundle))
    }

    pub fn out_of_turn(self) -> Lost {
        Lost::Fatal(format!("{} sent a message out of turn", self.link.peer()))
    }
}

/// Puts the entry numbers inside `event` in another log's terms. `None` if it needs one that is not known there.
/// A letter that is not known there is in no inbox either, so its delivery is left out.
pub(crate) fn renumber(mut event: Event, number: impl Fn(u64) -> Option<u64>) -> Option<Event> {
    match &mut event {
        Event::Input { delivers, .. } => *delivers = delivers.and_then(&number),
        Event::CallStarted { call, .. } => call.reply = number(call.reply)?,
        Event::CallFinished { call, delivers, .. } => {
            call.reply = number(call.reply)?;
            *delivers = delivers.iter().copied().filter_map(&number).collect();
        }
        Event::Asked { question } => {
            if let Some(call) = &mut question.call {
                call.reply = number(call.reply)?;
            }
        }
        Event::Answered { question, .. } => *question = number(*question)?,
        _ => {}
    }
    Some(event)
}

/// The path in an event that lies in a checkout. It travels relative, since each attempt has its own.
pub(crate) fn path_in(event: &mut Event) -> Option<&mut PathBuf> {
    match event {
        Event::Ran { cwd, .. } => cwd.as_mut(),
        Event::Instructed { path } => Some(path),
        _ => None,
    }
}
