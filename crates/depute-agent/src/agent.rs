//! The loop that every agent runs.

use std::sync::Arc;

use depute_log::{Entry, Event, Objection, Origin, Round, Status};
use depute_model::{Content, Message, Model};

use crate::budget::Purpose;
use crate::history::{Head, History};
use crate::window::Window;
use crate::{Extension, Finish, Scope, Services, Stop, frame};

pub struct Agent {
    pub scope: Arc<Scope>,
    pub(crate) history: History,
    /// The model that gets the requests. It is the scope's until another takes over.
    pub(crate) model: Model,
    pub(crate) fallbacks_tried: usize,
    pub(crate) window: Window,
    /// The user has sent a message since an interruption left calls open, and may no longer want those calls.
    pub(crate) has_new_message: bool,
}

/// How a run of the loop ended.
#[derive(Clone, Debug)]
pub struct Ending {
    pub status: Status,
    pub text: String,
    pub reason: Option<String>,
    /// The text was cut off at the model's output limit.
    pub truncated: bool,
}

impl From<Stop> for Ending {
    fn from(stop: Stop) -> Self {
        Self {
            status: stop.status,
            text: String::new(),
            reason: Some(stop.reason),
            truncated: false,
        }
    }
}

impl Agent {
    /// Rebuilds the agent from the log. A new agent is loaded in the same way, and has no history yet.
    pub async fn load(scope: Arc<Scope>) -> Result<Self, Stop> {
        scope.services.clone().with_history(|| Self::read(scope)).await
    }

    /// Reloads the history, to include events that were not appended through [`Self::record`]. This blocks.
    pub fn reload(self) -> Result<Self, Stop> {
        Self::read(self.scope)
    }

    fn read(scope: Arc<Scope>) -> Result<Self, Stop> {
        let history = History::load(scope.log(), scope.id)?;
        let has_new_message = scope.about(|agent| {
            agent.inbox.iter().any(|entry| matches!(entry.event, Event::Said { .. }))
        });
        let (window, model) = (Window::new(&scope.model), scope.model.clone());
        Ok(Self { scope, history, model, fallbacks_tried: 0, window, has_new_message })
    }

    /// Works until an answer is accepted or the agent is stopped. Each step starts from what the history lacks, so the
    /// same loop resumes an agent at whatever point its process died.
    pub async fn run(&mut self, extensions: &[Arc<dyn Extension>]) -> Ending {
        let outcome = match self.round(|round| round.last_turn) {
            Some(status) => Err(Stop::limit(status)),
            None => self.work(extensions).await,
        };
        let stop = match outcome {
            Ok(()) => None,
            Err(stop) => Some(self.finish_after_stop(stop).await),
        };
        Ending {
            status: stop.as_ref().map_or(Status::Completed, |stop| stop.status),
            text: self.answer().to_owned(),
            reason: stop.map(|stop| stop.reason),
            truncated: self.history.truncated(),
        }
    }

    async fn work(&mut self, extensions: &[Arc<dyn Extension>]) -> Result<(), Stop> {
        loop {
            self.run_open_calls().await?;
            if self.has_answered() && self.check_answer(extensions).await? == Finish::Accept {
                return Ok(());
            }
            for extension in extensions {
                extension.before_request(self).await?;
            }
            self.take_turn(Purpose::Work).await?;
        }
    }

    async fn check_answer(&mut self, extensions: &[Arc<dyn Extension>]) -> Result<Finish, Stop> {
        for extension in extensions {
            if extension.at_finish(self).await? == Finish::Continue {
                return Ok(Finish::Continue);
            }
        }
        Ok(Finish::Accept)
    }

    /// Brings the history into a state that can be continued. An interrupted history is left unchanged for the resume.
    async fn finish_after_stop(&mut self, mut stop: Stop) -> Stop {
        if stop.last_turn
            && let Err(failure) = self.last_report(&stop).await
            && matches!(failure.status, Status::Interrupted | Status::Cancelled)
        {
            stop = failure;
        }
        if stop.status == Status::Interrupted {
            return stop;
        }
        self.abandon_open_calls(&stop).err().unwrap_or(stop)
    }

    async fn last_report(&mut self, stop: &Stop) -> Result<(), Stop> {
        if self.round(|round| round.last_turn).is_none() {
            let demand = format!(
                "Stop: {}. {}",
                stop.reason,
                include_str!("../prompts/last-turn.md").trim()
            );
            self.tell(Origin::LastTurn(stop.status), frame::harness(&demand))?;
        }
        if self.history.ends_with_reply() {
            return Ok(());
        }
        self.fit_window().await?;
        match self.take_turn(Purpose::LastReport).await {
            // The history outgrew the budget reserved for the last report. A report from stubs is better than none.
            Err(stop)
                if stop.status == Status::BudgetLimit
                    && self.history.stub_savings(usize::MAX) > 0 =>
            {
                self.record(Event::Trimmed { keep: 0 })?;
                self.take_turn(Purpose::LastReport).await
            }
            outcome => outcome,
        }
    }

    /// Extensions are part of the harness, so they see more of the session than a tool does.
    pub fn services(&self) -> &Arc<Services> {
        &self.scope.services
    }

    /// Appends an event to the log, and only then to the history.
    pub fn record(&mut self, event: Event) -> Result<Arc<Entry>, Stop> {
        let entry = self.scope.append(event)?;
        self.history.apply(&entry);
        Ok(entry)
    }

    pub fn tell(&mut self, origin: Origin, content: impl Into<Content>) -> Result<(), Stop> {
        self.record(Event::Input { origin, content: content.into(), delivers: None }).map(drop)
    }

    /// Rejects the answer and tells the agent `why`, unless this objection has been raised `at_most` times already.
    pub fn send_back(
        &mut self,
        objection: Objection,
        at_most: usize,
        why: &str,
    ) -> Result<Finish, Stop> {
        if self.round(|round| round.times_sent_back(objection)) >= at_most {
            return Ok(Finish::Accept);
        }
        self.tell(Origin::SentBack(objection), frame::harness(why))?;
        Ok(Finish::Continue)
    }

    /// Whether the history ends with a reply that calls no tool.
    pub fn has_answered(&self) -> bool {
        self.history.has_answered()
    }

    /// Whether the user's latest message has been followed by no call, and by no demand for one.
    pub fn is_idle(&self) -> bool {
        self.history.conduct.is_idle
    }

    /// Whether the history ends with something that the model has not replied to.
    pub fn awaits_reply(&self) -> bool {
        !self.history.messages.is_empty() && !self.history.ends_with_reply()
    }

    /// The texts in the history that are neither replies nor results, oldest first.
    pub fn inputs(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.history.messages.iter().filter_map(|message| match &**message {
            Message::User(content) => Some(content.text.as_str()),
            _ => None,
        })
    }

    /// Returns the final text or, if that has no content of its own, the longest text of this assignment.
    pub fn answer(&self) -> &str {
        self.history.answer()
    }

    /// Returns the number of the entry that holds the latest reply.
    pub fn last_reply(&self) -> u64 {
        self.history.last_reply
    }

    pub fn head(&self) -> Option<&Arc<Head>> {
        self.history.head.as_ref()
    }

    pub fn round<T: Default>(&self, read: impl FnOnce(&Round) -> T) -> T {
        self.scope.about(|agent| read(&agent.round))
    }
}
