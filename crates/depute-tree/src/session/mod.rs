//! A session as a front end drives it.

mod history;
mod root;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use depute_agent::{Place, Scope, Services};
use depute_hooks::HookEvent;
use depute_log::{AgentId, AgentState, Answer, Event, Log, RunResult, Status};
use depute_model::Model;

use crate::mailbox::{has_mail, is_expecting};
use crate::setup::build;
use crate::tree::Tree;
use crate::{Options, SessionError, UserMessage};

const MAIN: AgentId = AgentId::MAIN;

pub struct Session {
    pub(crate) tree: Arc<Tree>,
    has_resumed: AtomicBool,
    /// A check or a review was asked for now, and has not judged the stored work yet.
    is_acceptance_due: AtomicBool,
}

impl Session {
    /// Opens a new session, or a stored one. No agent runs before [`Self::say`] or [`Self::go_on`].
    pub async fn open(options: &Options) -> Result<Self, SessionError> {
        let session = Self {
            tree: build(options, None).await?,
            has_resumed: AtomicBool::new(false),
            is_acceptance_due: AtomicBool::new(
                options.resume.is_some() && (options.check.is_some() || options.review),
            ),
        };
        if let Some(on_open) = options.on_open {
            on_open(session.log(), options);
        }
        session.define_root().await?;
        session.settle_what_was_cut_off()?;
        session.fire(HookEvent::SessionStart { resumed: options.resume.is_some() }).await?;
        if options.interactive {
            session.wake_root_on_mail();
        }
        Ok(session)
    }

    pub fn log(&self) -> &Arc<Log> {
        &self.tree.services.log
    }

    pub fn services(&self) -> &Services {
        &self.tree.services
    }

    pub fn place(&self) -> &Arc<Place> {
        &self.tree.place
    }

    pub fn model(&self) -> Model {
        self.tree.model.lock().clone()
    }

    /// Gives the root a message from the user. If it is at work, it reads it at its next tool boundary.
    pub async fn say(&self, message: UserMessage) -> Result<(), SessionError> {
        let prompt = &self.log().redactor().redact(&message.content.text);
        self.fire(HookEvent::UserPromptSubmit { prompt }).await?;
        self.wake_root(Some(message))
    }

    /// Finishes what was interrupted, or what a limit or a failure cut short. A completed turn is restarted
    /// only for a new check or review.
    pub fn go_on(&self) -> Result<(), SessionError> {
        let is_finished = {
            let state = self.log().state();
            let has_answered = state
                .agent(MAIN)
                .is_none_or(|root| root.status == Status::Completed || root.round.since == 0);
            has_answered && !has_mail(&state, MAIN) && !is_expecting(&state, MAIN)
        };
        if !self.is_acceptance_due.swap(false, Ordering::SeqCst) && is_finished {
            self.resume_the_living(None);
            return Ok(());
        }
        self.wake_root(None)
    }

    /// Waits until the root has ended its turn, or the session is interrupted.
    pub async fn settled(&self) {
        let ended = self
            .log()
            .until(MAIN, |state| state.agent(MAIN).is_none_or(is_unassigned).then_some(()));
        // A failed log is reported by the result.
        let _ = self.services().shutdown.run_until_cancelled(ended).await;
    }

    /// Stops every agent where it is, so that a resume goes on from there.
    pub fn interrupt(&self) {
        self.services().shutdown.cancel();
    }

    /// Ends whatever still runs, processes included.
    pub async fn close(&self) -> RunResult {
        let services = self.services();
        // What a failure or a limit cut short is left as it stands, for a resume to go on with.
        if self.log().about(MAIN, |root| root.status != Status::Completed) {
            self.interrupt();
        }
        self.tree.lifetime.cancel();
        services.tasks.close();
        services.tasks.wait().await;
        services.recorder.close();
        self.log().result()
    }

    /// Cancels a child and its subtree. For the root, cancels its foreground work and leaves the rest running.
    pub fn cancel(&self, id: AgentId) {
        self.tree.cancel(id);
    }

    /// Cancels every agent and background command.
    pub fn cancel_all(&self) {
        let children = self.log().about(MAIN, |root| root.children.clone());
        children.into_iter().chain([MAIN]).for_each(|id| self.tree.cancel(id));
        self.services().jobs.lock().values().for_each(|job| job.cancel());
    }

    /// Gives a child that is alive a message from the user.
    pub fn say_to(&self, id: AgentId, message: UserMessage) -> Result<(), SessionError> {
        self.log().transact(|state, events| match state.agent(id) {
            Some(agent) if agent.status.is_alive() => {
                events.push((id, message.into_event(self.log().redactor())));
                Ok(())
            }
            _ => Err(SessionError::usage(format!(
                "{id} has ended. Ask the main agent to continue it"
            ))),
        })
    }

    /// Tells the root something at its next request, without waking it.
    pub fn note(&self, text: String) -> Result<(), SessionError> {
        self.log().append(MAIN, Event::Noted { text })?;
        Ok(())
    }

    /// The user's answer to the question in entry `question`. Nothing else can approve anything.
    pub fn answer(&self, question: u64, answer: Answer) -> Result<(), SessionError> {
        self.log().transact(|state, events| {
            events.extend(
                state
                    .questions
                    .get(&question)
                    .map(|asked| (asked.agent, Event::Answered { question, answer })),
            );
            Ok(())
        })
    }

    pub(crate) async fn root_scope(&self) -> Result<Arc<Scope>, SessionError> {
        Ok(self.tree.scope(MAIN, &self.tree.new_handle(MAIN)).await?)
    }

    async fn fire(&self, event: HookEvent<'_>) -> Result<(), SessionError> {
        let outcome = self.root_scope().await?.fire(event).await?;
        if let Some(reason) = outcome.block {
            return Err(SessionError::failed(format!("a hook blocked this: {reason}")));
        }
        outcome.context.map_or(Ok(()), |context| self.note(context))
    }
}

/// It has ended, or has never had work.
fn is_unassigned(agent: &AgentState) -> bool {
    !agent.status.is_alive() || agent.round.since == 0
}
