//! One session's log, as the process that drives the session holds it.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::{Notify, mpsc};

use crate::redact::stored_form;
use crate::store::now;
use crate::trace::trace;
use crate::{
    AgentId, AgentState, Entry, Event, LogError, Redactor, RunResult, SessionInfo, State, Status,
    Store,
};

/// What a subscriber hears. Streamed text is not stored: the reply that follows holds all of it.
#[derive(Clone, Debug)]
pub enum Update {
    Entry(Arc<Entry>),
    Text { agent: AgentId, text: String },
    Thinking { agent: AgentId, text: String },
}

pub struct Log {
    info: SessionInfo,
    dir: PathBuf,
    redactor: Redactor,
    inner: Mutex<Inner>,
    _lock: File,
}

struct Inner {
    store: Store,
    state: State,
    /// After one failed write nothing more is written, so the log never has a gap.
    failure: Option<LogError>,
    subscribers: Vec<mpsc::UnboundedSender<Update>>,
    watchers: HashMap<AgentId, Arc<Notify>>,
}

impl Log {
    pub(crate) fn new(
        store: Store,
        info: SessionInfo,
        state: State,
        redactor: Redactor,
        lock: File,
    ) -> Self {
        let dir = store.session_dir(&info.id);
        let inner = Inner {
            store,
            state,
            failure: None,
            subscribers: Vec::new(),
            watchers: HashMap::new(),
        };
        Self { info, dir, redactor, inner: Mutex::new(inner), _lock: lock }
    }

    pub fn id(&self) -> &str {
        &self.info.id
    }

    pub fn workspace(&self) -> &Path {
        &self.info.workspace
    }

    /// The session's folder, for results too large for a context.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Another connection to the store that holds it.
    pub fn store(&self) -> Result<Store, LogError> {
        self.inner.lock().store.reopen()
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The present state. Nothing can be appended while the guard lives.
    pub fn state(&self) -> MappedMutexGuard<'_, State> {
        MutexGuard::map(self.inner.lock(), |inner| &mut inner.state)
    }

    /// Something about one agent; the default for an agent that does not exist.
    pub fn about<T: Default>(&self, id: AgentId, read: impl FnOnce(&AgentState) -> T) -> T {
        self.state().agent(id).map(read).unwrap_or_default()
    }

    pub fn append(&self, agent: AgentId, event: Event) -> Result<Arc<Entry>, LogError> {
        let mut inner = self.inner.lock();
        let entry = Arc::new(Entry { seq: inner.state.seq + 1, at: now(), agent, event });
        inner.commit(self, std::slice::from_ref(&entry))?;
        Ok(entry)
    }

    /// Decides on events from the present state and appends them, all or none, with nothing in between.
    pub fn transact<T, E: From<LogError>>(
        &self,
        decide: impl FnOnce(&State, &mut Vec<(AgentId, Event)>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut inner = self.inner.lock();
        let mut events = Vec::new();
        let value = decide(&inner.state, &mut events)?;
        let at = now();
        let numbered = events.into_iter().zip(inner.state.seq + 1..);
        let entries: Vec<_> = numbered
            .map(|((agent, event), seq)| Arc::new(Entry { seq, at, agent, event }))
            .collect();
        if !entries.is_empty() {
            inner.commit(self, &entries)?;
        }
        Ok(value)
    }

    /// Waits until `ready` gives a value. It is asked again whenever `agent` gets mail or an answer, it or one of
    /// its children reports, the board or the options change, or the user speaks to the root.
    pub async fn until<T>(
        &self,
        agent: AgentId,
        mut ready: impl FnMut(&State) -> Option<T>,
    ) -> Result<T, LogError> {
        loop {
            let changed = {
                let mut inner = self.inner.lock();
                if let Some(value) = ready(&inner.state) {
                    return Ok(value);
                }
                if let Some(failure) = &inner.failure {
                    return Err(failure.clone());
                }
                inner.watchers.entry(agent).or_default().clone().notified_owned()
            };
            changed.await;
        }
    }

    /// The stored entries of one agent, or of all.
    pub fn entries(&self, agent: Option<AgentId>) -> Result<Vec<Arc<Entry>>, LogError> {
        self.inner.lock().store.entries(self.info.key, agent)
    }

    /// The stored entries of several agents, in the order of the log.
    pub fn entries_of(&self, agents: &[AgentId]) -> Result<Vec<Arc<Entry>>, LogError> {
        let mut entries = Vec::new();
        for agent in agents {
            entries.extend(self.entries(Some(*agent))?);
        }
        entries.sort_by_key(|entry| entry.seq);
        Ok(entries)
    }

    /// Every update from now on.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Update> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.inner.lock().subscribers.push(sender);
        receiver
    }

    /// Passes on streamed text without storing it.
    pub fn stream(&self, update: &Update) {
        self.inner.lock().publish(update);
    }

    /// The result of a run that is over: whoever has not ended was interrupted.
    pub fn result(&self) -> RunResult {
        let inner = self.inner.lock();
        let mut result = RunResult::new(self.id(), &inner.state, false);
        if let Some(failure) = &inner.failure {
            (result.status, result.error) = (Status::Failed, Some(failure.to_string()));
        }
        result
    }
}

impl Inner {
    fn commit(&mut self, log: &Log, entries: &[Arc<Entry>]) -> Result<(), LogError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let stored = |entry: &Arc<Entry>| {
            let (body, clean) = stored_form(&entry.event, &log.redactor)?;
            Ok((
                clean.map_or_else(|| entry.clone(), |event| Arc::new(Entry { event, ..**entry })),
                body,
            ))
        };
        let stored = entries.iter().map(stored).collect::<Result<Vec<_>, LogError>>()?;
        if let Err(error) = self.store.insert(log.info.key, &stored) {
            tracing::error!(session = %log.id(), %error, "the store refused an entry");
            self.failure = Some(error.clone());
            self.wake_all();
            return Err(error);
        }
        for (entry, (clean, _)) in entries.iter().zip(stored) {
            trace(log.id(), &clean, &log.redactor);
            // A command that is still to run needs its real text. A report is only ever shown.
            self.state.apply(if matches!(entry.event, Event::Reported { .. }) {
                &clean
            } else {
                entry
            });
            self.wake(entry);
            self.publish(&Update::Entry(clean));
        }
        let moves_root = |entry: &Arc<Entry>| {
            entry.agent.is_main()
                && matches!(
                    entry.event,
                    Event::Assigned { .. } | Event::Replied { .. } | Event::Reported { .. }
                )
        };
        if entries.iter().any(moves_root) {
            self.store.summarise(log.info.key, &self.state, &log.redactor)?;
        }
        Ok(())
    }

    fn publish(&mut self, update: &Update) {
        self.subscribers.retain(|subscriber| subscriber.send(update.clone()).is_ok());
    }

    fn wake(&mut self, entry: &Entry) {
        let agent = self.state.agent(entry.agent);
        let parent = agent.and_then(|agent| agent.spec.parent);
        let woken = match entry.event {
            Event::TaskAdded { .. } | Event::TaskDone { .. } => return self.wake_all(),
            // These bind every agent, and one on another machine has to be told.
            Event::Configured { .. } | Event::Said { .. } if entry.agent.is_main() => {
                return self.wake_all();
            }
            // A teammate that ends may have put its task back on the board.
            Event::Reported { .. } if agent.is_some_and(AgentState::is_teammate) => {
                return self.wake_all();
            }
            Event::Reported { .. } => [Some(entry.agent), parent],
            Event::Said { .. }
            | Event::Mail { .. }
            | Event::Answered { .. }
            | Event::JobEnded { .. } => [Some(entry.agent), None],
            _ => return,
        };
        for watcher in woken.iter().flatten().filter_map(|id| self.watchers.remove(id)) {
            watcher.notify_waiters();
        }
    }

    fn wake_all(&mut self) {
        self.watchers.drain().for_each(|(_, watcher)| watcher.notify_waiters());
    }
}
