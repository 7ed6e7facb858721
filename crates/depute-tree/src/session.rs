//! A session as a front end drives it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use depute_agent::{Agent, Place, Scope, Services};
use depute_hooks::HookEvent;
use depute_log::{
    AgentId, AgentState, Answer, Assignment, ContextMode, Event, Log, LogError, RunOptions,
    RunResult, Spec, State, Status,
};
use depute_model::{Content, Model, Selection};
use depute_policy::{Mode, Rights};

use crate::mailbox::{has_mail, is_expecting, newest_mail};
use crate::options::with_model;
use crate::setup::{build, check_options};
use crate::spawn::role_of;
use crate::toolset::{Candidate, is_lean};
use crate::tree::Tree;
use crate::{Options, SessionError, undo_last_turn};

const MAIN: AgentId = AgentId::MAIN;

pub struct Session {
    pub(crate) tree: Arc<Tree>,
    has_resumed: AtomicBool,
}

impl Session {
    /// Opens a new session, or a stored one. No agent runs before [`Self::say`] or [`Self::go_on`].
    pub async fn open(options: &Options) -> Result<Self, SessionError> {
        let session =
            Self { tree: build(options, None).await?, has_resumed: AtomicBool::new(false) };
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
    pub async fn say(&self, content: Content) -> Result<(), SessionError> {
        self.fire(HookEvent::UserPromptSubmit { prompt: &content.text }).await?;
        self.wake_root(Some(content))
    }

    /// Finishes what was interrupted, or what a limit or a failure cut short. A completed turn is never restarted.
    pub fn go_on(&self) -> Result<(), SessionError> {
        let is_finished = {
            let state = self.log().state();
            let has_answered = state
                .agent(MAIN)
                .is_none_or(|root| root.status == Status::Completed || root.round.since == 0);
            has_answered && !has_mail(&state, MAIN) && !is_expecting(&state, MAIN)
        };
        if is_finished {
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
    pub fn say_to(&self, id: AgentId, text: &str) -> Result<(), SessionError> {
        self.log().transact(|state, events| match state.agent(id) {
            Some(agent) if agent.status.is_alive() => {
                events.push((id, Event::Said { content: text.into() }));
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

    /// Holds for the whole tree from its next tool call.
    pub fn set_mode(&self, mode: Mode) -> Result<(), SessionError> {
        let leaves_plan = self.services().policy.mode() == Mode::Plan && mode != Mode::Plan;
        self.services().policy.set_mode(mode);
        self.configure(RunOptions { mode, ..self.options() })?;
        if leaves_plan {
            self.note("The user has ended plan mode. You may change files now.".to_owned())
        } else {
            Ok(())
        }
    }

    /// Holds from the root's next turn.
    pub async fn set_effort(&self, effort: Option<String>) -> Result<(), SessionError> {
        self.configure(RunOptions { effort, ..self.options() })?;
        self.define_root().await
    }

    /// Holds from the root's next turn. A name without a provider stays on the present endpoint.
    pub async fn set_model(&self, name: &str) -> Result<Model, SessionError> {
        let providers = &self.tree.providers;
        let model = if name.contains('/') && self.options().base_url.is_none() {
            providers
                .select(&Selection { model: Some(name.to_owned()), ..Selection::default() })
                .await
        } else {
            providers.related(&self.model(), name).await
        };
        let model = model.map_err(SessionError::usage)?;
        let options = with_model(self.options(), model.selection());
        check_options(&options, &model, &self.services().config)?;
        self.configure(options)?;
        *self.tree.model.lock() = model.clone();
        self.define_root().await?;
        Ok(model)
    }

    /// Summarises the root's history now.
    pub async fn compact(&self) -> Result<(), SessionError> {
        self.require_quiet()?;
        let mut root = Agent::load(self.root_scope().await?)?;
        if root.last_reply() == 0 {
            return Err(SessionError::usage("there is nothing to compact yet"));
        }
        Ok(root.compact(true).await?)
    }

    /// Reverts the latest turn that changed files. Returns them, or `None` if no turn is left.
    pub fn undo(&self) -> Result<Option<Vec<String>>, SessionError> {
        self.require_quiet()?;
        undo_last_turn(self.log(), &self.place().tracker, 0)
    }

    /// Takes the files and the root's history back to before the user's message in entry `to`.
    pub fn rewind(&self, to: u64) -> Result<Vec<String>, SessionError> {
        self.require_quiet()?;
        let mut restored = Vec::new();
        while let Some(paths) = undo_last_turn(self.log(), &self.place().tracker, to)? {
            restored.extend(paths);
        }
        self.log().append(MAIN, Event::Rewound { to })?;
        Ok(restored)
    }

    pub(crate) async fn root_scope(&self) -> Result<Arc<Scope>, SessionError> {
        Ok(self.tree.scope(MAIN, &self.tree.new_handle(MAIN)).await?)
    }

    fn options(&self) -> RunOptions {
        self.log().state().options.clone()
    }

    fn configure(&self, options: RunOptions) -> Result<(), SessionError> {
        self.log().append(MAIN, Event::Configured { options: Box::new(options) })?;
        Ok(())
    }

    fn require_quiet(&self) -> Result<(), SessionError> {
        let at_work = self
            .log()
            .state()
            .agents()
            .iter()
            .any(|agent| !is_unassigned(agent) && !agent.is_resting());
        if at_work {
            Err(SessionError::usage("agents are at work. Wait for them, or stop them first"))
        } else {
            Ok(())
        }
    }

    async fn fire(&self, event: HookEvent<'_>) -> Result<(), SessionError> {
        let outcome = self.root_scope().await?.fire(event).await?;
        if let Some(reason) = outcome.block {
            return Err(SessionError::failed(format!("a hook blocked this: {reason}")));
        }
        outcome.context.map_or(Ok(()), |context| self.note(context))
    }

    async fn define_root(&self) -> Result<(), SessionError> {
        let (config, options, model) = (&self.services().config, self.options(), self.model());
        let kind = options.agent_type.as_ref().and_then(|name| config.agent_types.get(name));
        let rights = kind.map_or_else(Rights::root, |kind| {
            Rights::root().narrow(kind.read_only, &kind.restriction)
        });
        let own_role = if is_lean(&model) {
            include_str!("../prompts/root-lean.md")
        } else {
            include_str!("../prompts/root.md")
        };
        let candidate =
            Candidate { kind, rights: &rights, model: &model, depth: 0, teammate: false };
        let spec = Spec {
            parent: None,
            agent_type: kind.map_or("main", |kind| &kind.name).to_owned(),
            name: None,
            role: kind.map_or_else(|| own_role.trim().to_owned(), |kind| role_of(config, kind)),
            tools: self.tree.tool_names(&candidate).await,
            rights,
            model: None,
            effort: options.effort.or(kind.and_then(|kind| kind.effort.clone())),
            context: ContextMode::Brief,
            instructions: kind.is_none_or(|kind| kind.instructions),
            decisions: Vec::new(),
            worktree: false,
            remote: false,
            require_plan: false,
        };
        self.log().append(MAIN, Event::Defined { spec: Arc::new(spec) })?;
        Ok(())
    }

    /// The process that asked these questions and ran these commands is gone.
    fn settle_what_was_cut_off(&self) -> Result<(), LogError> {
        self.log().transact(|state, events| {
            let questions = state.questions.values();
            events.extend(questions.map(|asked| {
                (asked.agent, Event::Answered { question: asked.seq, answer: Answer::No })
            }));
            let output =
                "It was interrupted when depute stopped, and may have partly taken effect.";
            let jobs = state.jobs.iter().filter(|job| job.running);
            events.extend(jobs.map(|job| {
                (
                    job.owner,
                    Event::JobEnded {
                        job: job.id,
                        exit: None,
                        output: output.to_owned(),
                        stopped: false,
                    },
                )
            }));
            Ok(())
        })
    }

    fn wake_root(&self, said: Option<Content>) -> Result<(), SessionError> {
        let is_first = !self.has_resumed.load(Ordering::SeqCst);
        let was_unassigned = self.log().transact(|state, events| {
            let has_words = said.is_some();
            events.extend(said.map(|content| (MAIN, Event::Said { content })));
            let Some(root) = state.agent(MAIN) else { return Ok::<_, LogError>(false) };
            let given = &self.tree.root_assignment;
            // Unfinished work stays under the acceptance that it began with, unless new flags say otherwise.
            let earlier =
                Some(&root.assignment).filter(|_| is_first && root.status != Status::Completed);
            let assignment = Arc::new(Assignment {
                check: given.check.clone().or(earlier.and_then(|earlier| earlier.check.clone())),
                review: given.review || earlier.is_some_and(|earlier| earlier.review),
                ..(**given).clone()
            });
            let is_superseded =
                assignment != root.assignment || (has_words && root.round.last_turn.is_some());
            if is_unassigned(root) || (is_first && is_superseded) {
                events.push((MAIN, Event::Assigned { assignment }));
            }
            Ok(is_unassigned(root))
        })?;
        self.resume_the_living(was_unassigned.then_some(MAIN));
        Ok(())
    }

    /// The first time, launches every agent that the log says is alive, parents first. Later, only `assigned`.
    fn resume_the_living(&self, assigned: Option<AgentId>) {
        let ids: Vec<_> = if self.has_resumed.swap(true, Ordering::SeqCst) {
            assigned.into_iter().collect()
        } else {
            self.log()
                .state()
                .agents()
                .iter()
                .filter(|agent| !is_unassigned(agent))
                .map(|agent| agent.id)
                .collect()
        };
        ids.into_iter().for_each(|id| self.tree.launch(id));
    }

    /// A report that arrives after the root has ended its turn starts a new one.
    fn wake_root_on_mail(&self) {
        let tree = self.tree.clone();
        let opened_at = self.log().state().seq;
        let is_due = move |state: &State| {
            let since = state
                .agent(MAIN)
                .filter(|root| is_unassigned(root))
                .map(|root| root.round.since.max(opened_at));
            since.is_some_and(|since| newest_mail(state, MAIN).is_some_and(|letter| letter > since))
        };
        self.services().tasks.spawn(async move {
            let log = tree.log();
            while let Some(Ok(())) = tree
                .lifetime
                .run_until_cancelled(log.until(MAIN, |state| is_due(state).then_some(())))
                .await
            {
                let assigned = log.transact(|state, events| {
                    events.extend(is_due(state).then(|| {
                        (MAIN, Event::Assigned { assignment: tree.root_assignment.clone() })
                    }));
                    Ok::<_, LogError>(!events.is_empty())
                });
                match assigned {
                    Ok(true) => tree.launch(MAIN),
                    Ok(false) => {}
                    Err(_) => return,
                }
            }
        });
    }
}

/// It has ended, or has never had work.
fn is_unassigned(agent: &AgentState) -> bool {
    !agent.status.is_alive() || agent.round.since == 0
}
