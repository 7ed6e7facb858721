//! The in-memory part of a tree of agents. Everything that must last is in the log.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use depute_agent::{Controls, Scope, Services, Slot, Stop, ToolError, Toolbox, Workdir};
use depute_log::{AgentId, AgentState, Log};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::toolset::Toolset;
use super::{Experiment, RemoteRunner};
use crate::context::surroundings::LatestStatus;
use crate::workspace::Checkouts;

/// After this many agents have run together, enough memory is free to be worth giving back.
const MANY_AGENTS: usize = 200;

pub(crate) struct Tree {
    pub services: Arc<Services>,
    pub checkouts: Checkouts,
    pub toolset: Toolset,
    /// This token ends everything that the root has started.
    pub lifetime: CancellationToken,
    pub(super) git_status: Arc<LatestStatus>,
    pub(super) experiment: Experiment,
    /// Calls take this lock in turn, so that children's ids follow the order of the calls.
    pub(super) spawn_queue: tokio::sync::Mutex<()>,
    pub(super) remote: Option<Arc<dyn RemoteRunner>>,
    /// Whether the user has been told that their hooks do not run for remote children.
    pub(super) warned_of_hooks: AtomicBool,
    slots: Arc<Semaphore>,
    /// The agents whose tasks are running.
    running: Mutex<HashMap<AgentId, Arc<Controls>>>,
}

impl Tree {
    pub fn new(
        services: Services,
        workdir: Workdir,
        max_parallel: usize,
        remote: Option<Arc<dyn RemoteRunner>>,
        experiment: Experiment,
        git_status: LatestStatus,
    ) -> Arc<Self> {
        let (lifetime, services) = (services.shutdown.child_token(), Arc::new(services));
        Arc::new_cyclic(|tree| Self {
            toolset: Toolset::new(tree, &services, &services.models.session(), &lifetime),
            checkouts: Checkouts::new(services.clone(), workdir),
            lifetime,
            services,
            git_status: git_status.into(),
            experiment,
            spawn_queue: tokio::sync::Mutex::default(),
            remote,
            warned_of_hooks: AtomicBool::new(false),
            slots: Arc::new(Semaphore::new(max_parallel.clamp(1, Semaphore::MAX_PERMITS))),
            running: Mutex::default(),
        })
    }

    /// The tree owns its tools, so they hold it weakly.
    pub(super) fn upgrade(tree: &Weak<Self>) -> Result<Arc<Self>, ToolError> {
        tree.upgrade().ok_or_else(|| ToolError::new("the session has ended"))
    }

    pub fn log(&self) -> &Arc<Log> {
        &self.services.log
    }

    /// A foreground child is cancelled with its parent's work. A background child lasts as long as its parent.
    fn new_controls(&self, id: AgentId) -> Controls {
        let (parent, background, needs_no_slot) = self.log().about(id, |agent| {
            // A remote child uses a worker's slot, and a chooser only waits.
            let needs_no_slot = agent.spec.remote || agent.assignment.attempts.is_some();
            (agent.spec.parent, agent.assignment.background, needs_no_slot)
        });
        let lifetime = match parent.and_then(|parent| self.running.lock().get(&parent).cloned()) {
            Some(parent) if background => parent.lifetime.child_token(),
            Some(parent) => parent.cancel.child_token(),
            None if id.is_main() => self.lifetime.clone(),
            None => self.lifetime.child_token(),
        };
        let cancel = if id.is_main() { lifetime.child_token() } else { lifetime.clone() };
        let slot = if id.is_main() || needs_no_slot {
            Slot::default()
        } else if self.log().about(id, AgentState::is_try) {
            // A thrifty list of models names the cheapest first.
            Slot::lined_up(self.slots.clone())
        } else {
            Slot::within(self.slots.clone())
        };
        Controls { cancel, lifetime, slot: Arc::new(slot), is_cancelled_by_user: false.into() }
    }

    pub(super) fn register(&self, id: AgentId) -> Arc<Controls> {
        let controls = Arc::new(self.new_controls(id));
        self.running.lock().insert(id, controls.clone());
        controls
    }

    /// Removes the agent's controls, unless the agent has been continued already under new ones.
    pub(super) fn unregister(&self, id: AgentId, controls: &Arc<Controls>) {
        let mut running = self.running.lock();
        if running.get(&id).is_some_and(|present| Arc::ptr_eq(present, controls)) {
            running.remove(&id);
        }
        if running.len() <= 1 && running.capacity() >= MANY_AGENTS {
            running.shrink_to_fit();
            drop(running);
            release_free_memory();
        }
    }

    /// Ends an agent's work. For a child, this ends its whole subtree.
    pub fn cancel(&self, id: AgentId) {
        self.running.lock().get(&id).inspect(|controls| controls.cancel.cancel());
    }

    pub fn cancel_for_user(&self, id: AgentId) {
        if let Some(controls) = self.running.lock().get(&id) {
            controls.is_cancelled_by_user.store(true, Ordering::SeqCst);
            controls.cancel.cancel();
        }
    }

    /// Returns what a cancelled child's parent is told, if the user cancelled that child or an agent above it.
    pub(super) fn users_cancellation(&self, id: AgentId) -> Option<String> {
        let lineage: Vec<_> = self.log().read(|state| state.lineage(id).map(|it| it.id).collect());
        let running = self.running.lock();
        let cancelled = lineage.into_iter().find(|above| {
            running.get(above).is_some_and(|it| it.is_cancelled_by_user.load(Ordering::SeqCst))
        })?;
        Some(match cancelled == id {
            true => "the user cancelled it. Do not start it again unless they ask".to_owned(),
            false => format!("the user stopped {cancelled}, and this agent with it"),
        })
    }

    /// Waits for foreground children. They are cancelled with their parent, and then still report what they have.
    pub async fn await_reports(&self, children: &[AgentId]) -> Result<(), Stop> {
        for id in children {
            let reported = self.log().until(*id, |state| {
                state.agent(*id).is_none_or(|child| !child.status.is_alive()).then_some(())
            });
            self.services.unless_cancelled(&self.services.shutdown, reported).await??;
        }
        Ok(())
    }

    /// Returns a scope without tools, for what the user or a program does in the root's name.
    pub fn root_scope(&self) -> Result<Arc<Scope>, Stop> {
        let (controls, model) = (self.new_controls(AgentId::MAIN), self.services.models.session());
        let workdir = self.checkouts.root.clone();
        self.services.scope(AgentId::MAIN, &controls, workdir, model, Toolbox::default())
    }

    pub(super) async fn scope(
        &self,
        id: AgentId,
        controls: &Controls,
        workdir: Arc<Workdir>,
    ) -> Result<Arc<Scope>, Stop> {
        // Both the tools and the model may wait for a server.
        let ready = async {
            let model = self.services.models.of(self.log(), id).await.map_err(Stop::failed)?;
            let tools = self.toolset.toolbox(&*self.services.spec_of(id)?, &model).await;
            self.services.scope(id, controls, workdir, model, tools)
        };
        self.services.unless_cancelled(&controls.cancel, ready).await?
    }
}

/// The C library of most Linux systems keeps freed memory that lies between allocations, unless it is asked not to.
#[cfg_attr(target_env = "gnu", expect(unsafe_code))]
fn release_free_memory() {
    // SAFETY: the call takes no pointer, and only returns unused pages to the kernel.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
