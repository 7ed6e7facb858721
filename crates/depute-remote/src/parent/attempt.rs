//! The parent's side of one worker's attempt at a job.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use depute_agent::{Reservation, Scope, Services};
use depute_log::{
    AgentId, AgentState, Answer, Assignment, ContextMode, Entry, Event, Spec, State, Status,
};
use depute_policy::Mode;
use depute_tree::RemoteEnding;

use super::Parent;
use super::files::{Files, count_changes};
use super::intake::Importer;
use crate::nats::{Link, LinkError};
use crate::wire::{Job, Permissions, ToParent, ToWorker, Wire, WireEntry};

pub(super) struct Attempt<'a> {
    parent: &'a Parent,
    services: &'a Services,
    scope: &'a Scope,
    files: &'a Files,
    wire: Wire<'a>,
    importer: Importer,
    /// The sequence number of the parent's latest entry when the worker was given the job, or zero until then.
    sent_at: u64,
    /// The mode, and the number of rules, that the worker was last told of. Rules are only ever added.
    told: (Mode, usize),
    /// The budget that is reserved for the request in flight.
    reservation: Option<Reservation<'a>>,
}

impl<'a> Attempt<'a> {
    pub fn new(
        parent: &'a Parent,
        services: &'a Services,
        scope: &'a Scope,
        files: &'a Files,
        link: &'a Link,
    ) -> Self {
        Self {
            parent,
            services,
            scope,
            files,
            wire: Wire { link, redactor: scope.redactor() },
            importer: Importer::new(scope.id, services.interactive),
            sent_at: 0,
            told: (Mode::default(), 0),
            reservation: None,
        }
    }

    /// Returns whether the worker has been sent the job itself.
    pub fn has_begun(&self) -> bool {
        self.sent_at > 0
    }

    pub async fn run(&mut self, prompt: &str) -> Result<RemoteEnding, LinkError> {
        self.wire.send(ToWorker::Base(self.files.base.clone())).await?;
        let (scope, mut cancelling) = (self.scope, false);
        loop {
            let news =
                self.services.log.until(scope.id, |state| self.has_news(state).then_some(()));
            let (message, bundle) = tokio::select! {
                biased;
                () = scope.cancel.cancelled(), if !cancelling => {
                    if !self.has_begun() {
                        return Ok(scope.cancelled().into());
                    }
                    cancelling = true;
                    self.wire.send(ToWorker::Cancel).await?;
                    continue;
                }
                woken = news, if self.has_begun() => {
                    woken.map_err(LinkError::fatal)?;
                    self.send_news().await?;
                    continue;
                }
                received = self.wire.receive() => received?,
            };
            match (message, self.has_begun()) {
                (ToParent::LacksBase, false) => {
                    self.files.share_base(self.wire.link, &self.parent.base_commits).await?;
                    self.wire.send(ToWorker::BaseShared).await?;
                }
                (ToParent::Ready, false) => {
                    let included = self.files.included().await.map_err(LinkError::fatal)?;
                    if !included.is_empty() {
                        self.wire.send_with(ToWorker::Included, &included).await?;
                    }
                    let change = self.files.change().await.map_err(LinkError::fatal)?;
                    let job = ToWorker::Job(Box::new(self.job(prompt).await?));
                    self.wire.send_with(job, &change).await?;
                }
                (ToParent::Entries(entries), true) => self.import_entries(entries, &bundle).await?,
                (ToParent::Reserve(estimate), true) => {
                    self.reservation = None;
                    let granted = self.services.budget.reserve_estimate(scope, &estimate).await;
                    let granted =
                        granted.map(|reservation| self.reservation.insert(reservation).output);
                    self.send_news().await?;
                    self.wire.send(ToWorker::Reserved(granted)).await?;
                }
                (ToParent::Ended(outcome), _) => return self.accept(outcome),
                _ => return Err(self.wire.unexpected_message()),
            }
        }
    }

    async fn job(&mut self, prompt: &str) -> Result<Job, LinkError> {
        let permissions = self.permissions();
        let entries = self.services.entries(self.scope.id).await.map_err(LinkError::fatal)?;
        self.scope.read(|state| self.job_from(state, &entries, prompt, permissions))
    }

    fn job_from(
        &mut self,
        state: &State,
        entries: &[Arc<Entry>],
        prompt: &str,
        permissions: Permissions,
    ) -> Result<Job, LinkError> {
        let scope = self.scope;
        let child =
            state.agent(scope.id).ok_or_else(|| LinkError::fatal("there is no such agent"))?;
        let parent = state.delegator(scope.id).and_then(|id| state.agent(id)).unwrap_or(child);
        let history = history(child, entries, prompt);
        history.iter().for_each(|entry| self.importer.note_sent(entry.number));
        self.sent_at = state.seq;
        Ok(Job {
            subfolder: self.files.subfolder.clone(),
            setup: scope.config().settings.worktree.setup.clone(),
            permissions,
            interactive: self.services.interactive,
            checks_reports: scope.checks_reports(),
            reviewed: child.assignment.review,
            parent: Spec { rights: parent.rights(), ..(*parent.spec).clone() },
            spec: (*child.spec).clone(),
            user_words: match child.spec.context {
                ContextMode::Brief => state.user_texts(),
                ContextMode::Bare | ContextMode::Fork => Vec::new(),
            },
            clarifications: (state.clarifications().map(|(_, it)| it.clone()))
                .filter(|_| child.spec.context == ContextMode::Brief)
                .collect(),
            history,
        })
    }

    fn permissions(&mut self) -> Permissions {
        let policy = &self.services.policy;
        let rules =
            [policy.rules().iter().map(Into::into).collect(), self.parent.granted.lock().clone()]
                .concat();
        self.told = (policy.mode(), rules.len());
        Permissions { mode: self.told.0, rules, project: self.scope.project_root().to_owned() }
    }

    fn has_news(&self, state: &State) -> bool {
        self.scope.mode() != self.told.0
            || self.importer.is_answered(state)
            || !self.unsent_mail(state).is_empty()
    }

    /// Returns the child's mail that has not been forwarded to its worker yet.
    fn unsent_mail(&self, state: &State) -> BTreeMap<u64, WireEntry> {
        let Some(child) = state.agent(self.scope.id) else { return BTreeMap::new() };
        // Until the child's first entries arrive, what the user says to the root does not reach its inbox here.
        let words = state.user_words.iter().rev().take_while(|(seq, _)| *seq > self.sent_at);
        let words =
            words.filter(|_| child.spec.context == ContextMode::Brief).map(|(seq, text)| {
                WireEntry {
                    number: *seq,
                    overheard: true,
                    event: Event::Said { content: text.into(), attached: None },
                }
            });
        let answers = state.clarifications().rev().take_while(|(at, _)| at.seq > self.sent_at);
        let answers = answers
            .filter(|(at, _)| at.agent == child.id || child.spec.context == ContextMode::Brief);
        let words = words.chain(answers.map(|(entry, _)| numbered(child.id, entry)));
        let inbox = child.inbox.iter().map(|entry| numbered(child.id, entry));
        let unsent = words.chain(inbox).filter(|entry| !self.importer.is_known(entry.number));
        unsent.map(|entry| (entry.number, entry)).collect()
    }

    async fn send_news(&mut self) -> Result<(), LinkError> {
        let (unsent_mail, answers) =
            self.scope.read(|state| (self.unsent_mail(state), self.importer.take_answers(state)));
        unsent_mail.keys().for_each(|seq| self.importer.note_sent(*seq));
        let mut news: Vec<_> = unsent_mail.into_values().collect();
        for (question, answer, always) in answers {
            if answer == Answer::Always {
                self.parent.granted.lock().extend(always);
            }
            // "Always" would have the worker save a rule among its own.
            let answer = if answer == Answer::Always { Answer::Once } else { answer };
            let event = Event::Answered { question, answer };
            news.push(WireEntry { number: 0, overheard: false, event });
        }
        let (told, permissions) = (self.told, self.permissions());
        if told != self.told {
            self.wire.send(ToWorker::Permissions(permissions)).await?;
        }
        if news.is_empty() { Ok(()) } else { self.wire.send(ToWorker::News(news)).await }
    }

    async fn import_entries(
        &mut self,
        entries: Vec<WireEntry>,
        bundle: &[u8],
    ) -> Result<(), LinkError> {
        let events = || entries.iter().map(|entry| &entry.event);
        let changes = count_changes(events());
        let is_paid =
            events().any(|event| matches!(event, Event::Replied { .. } | Event::Compacted { .. }));
        let (log, importer) = (&self.services.log, &mut self.importer);
        let append = || {
            log.transact(|state, events| importer.import(state, entries, events))
                .map_err(|stop| LinkError::Fatal(stop.reason))
        };
        self.files.advance(changes, bundle, append).await?;
        if is_paid {
            self.reservation = None;
        }
        Ok(())
    }

    /// Checks the ending that the worker reports against the log.
    fn accept(&self, outcome: RemoteEnding) -> Result<RemoteEnding, LinkError> {
        let is_unchecked =
            self.scope.about(|agent| agent.assignment.check.is_some() && !agent.round.checked);
        match outcome.status {
            Status::Completed if is_unchecked || !self.has_begun() => {
                Err(LinkError::fatal("it reported success for work that the log does not bear out"))
            }
            status if status.is_alive() || status == Status::Interrupted => {
                Err(LinkError::Fatal(format!("it reported that the child ended as {status}")))
            }
            _ => Ok(outcome),
        }
    }
}

fn numbered(child: AgentId, entry: &Entry) -> WireEntry {
    WireEntry { number: entry.seq, overheard: entry.agent != child, event: entry.event.clone() }
}

/// Returns the entries that a worker needs to continue the child. An unfinished call is left out, since the files that
/// go with this history do not hold its work.
fn history(child: &AgentState, entries: &[Arc<Entry>], prompt: &str) -> Vec<WireEntry> {
    let finished: HashSet<_> = entries
        .iter()
        .filter_map(|entry| match entry.event {
            Event::CallFinished { call, .. } => Some(call),
            _ => None,
        })
        .collect();
    let overheard = child.inbox.iter().filter(|entry| entry.agent != child.id);
    let overheard = overheard
        .filter(|entry| matches!(entry.event, Event::Said { .. } | Event::Clarified { .. }));
    let mut history: Vec<_> =
        entries.iter().chain(overheard).map(|entry| numbered(child.id, entry)).collect();
    history.sort_by_key(|entry| entry.number);
    history.retain_mut(|entry| match &mut entry.event {
        Event::Assigned { assignment } => {
            // The budget and the review stay with the parent.
            *assignment = Arc::new(Assignment {
                prompt: prompt.to_owned(),
                max_turns: assignment.max_turns,
                check: assignment.check.clone(),
                schema: assignment.schema.clone(),
                ..Assignment::default()
            });
            true
        }
        Event::CallStarted { call, .. } => finished.contains(call),
        Event::Defined { .. }
        | Event::Isolated { .. }
        | Event::Notice { .. }
        | Event::Asked { .. }
        | Event::Answered { .. }
        | Event::Reviewed { .. }
        | Event::Reported { .. } => false,
        _ => true,
    });
    history
}
