//! The running part of a tree of agents. All that lasts is in the log.

use std::collections::HashMap;
use std::sync::Arc;

use depute_agent::{Place, Scope, Services, Stop, Tool};
use depute_log::{AgentId, Assignment, Log, Spec};
use depute_model::{Model, Providers};
use depute_tools::mcp::Server;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::remote::Remote;
use crate::slot::Slot;
use crate::worktree_setup::Setup;
use crate::{Experiment, toolset};

pub(crate) struct Tree {
    pub services: Arc<Services>,
    pub providers: Providers,
    /// The root's model, which the user can change between turns.
    pub model: Mutex<Model>,
    pub place: Arc<Place>,
    /// What the root is given for each message of the user's.
    pub root_assignment: Arc<Assignment>,
    pub experiment: Experiment,
    pub catalogue: Vec<Arc<dyn Tool>>,
    pub servers: Vec<Arc<Server>>,
    /// Ends all that the root has started.
    pub lifetime: CancellationToken,
    /// Taken in turn, so that children's ids follow the order of the calls.
    pub spawn_queue: tokio::sync::Mutex<()>,
    pub remote: Option<Remote>,
    /// What must run in each agent's new checkout before it starts.
    pub setups: Mutex<HashMap<AgentId, Setup>>,
    slots: Arc<Semaphore>,
    handles: Mutex<HashMap<AgentId, Arc<Handle>>>,
}

/// The hold on an agent whose task is running.
pub(crate) struct Handle {
    pub cancel: CancellationToken,
    pub lifetime: CancellationToken,
    pub slot: Slot,
    /// Where it works, once it does. Its children work there too.
    pub place: Mutex<Option<Arc<Place>>>,
}

/// Where children can run.
pub(crate) struct Capacity {
    /// How many at once on this machine.
    pub max_parallel: usize,
    pub remote: Option<Remote>,
}

impl Tree {
    pub fn new(
        services: Services,
        providers: Providers,
        model: Model,
        place: Place,
        root_assignment: Assignment,
        Capacity { max_parallel, remote }: Capacity,
        experiment: Experiment,
    ) -> Arc<Self> {
        let (lifetime, services) = (services.shutdown.child_token(), Arc::new(services));
        Arc::new_cyclic(|tree| Self {
            catalogue: toolset::catalogue(tree, &services.config, &model),
            servers: Server::configured(&services, &lifetime),
            lifetime,
            services,
            providers,
            model: Mutex::new(model),
            place: Arc::new(place),
            root_assignment: Arc::new(root_assignment),
            experiment,
            spawn_queue: tokio::sync::Mutex::default(),
            remote,
            setups: Mutex::default(),
            slots: Arc::new(Semaphore::new(max_parallel.clamp(1, Semaphore::MAX_PERMITS))),
            handles: Mutex::default(),
        })
    }

    pub fn log(&self) -> &Log {
        &self.services.log
    }

    pub fn handle(&self, id: AgentId) -> Option<Arc<Handle>> {
        self.handles.lock().get(&id).cloned()
    }

    /// A foreground child is cancelled with its parent's work; a background one lasts as long as its parent.
    pub fn new_handle(&self, id: AgentId) -> Handle {
        let (parent, background) =
            self.log().about(id, |agent| (agent.spec.parent, agent.assignment.background));
        let lifetime = match parent.and_then(|parent| self.handle(parent)) {
            Some(parent) if background => parent.lifetime.child_token(),
            Some(parent) => parent.cancel.child_token(),
            None if id.is_main() => self.lifetime.clone(),
            None => self.lifetime.child_token(),
        };
        let cancel = if id.is_main() { lifetime.child_token() } else { lifetime.clone() };
        // A remote child uses a worker's slot, not one of this machine's.
        let needs_slot = self.log().about(id, |agent| !id.is_main() && !agent.spec.remote);
        let slot = Slot::new(needs_slot.then(|| self.slots.clone()));
        Handle { cancel, lifetime, slot, place: Mutex::default() }
    }

    pub fn register(&self, id: AgentId) -> Arc<Handle> {
        let handle = Arc::new(self.new_handle(id));
        self.handles.lock().insert(id, handle.clone());
        handle
    }

    /// The agent may have been continued already, under a new handle.
    pub fn unregister(&self, id: AgentId, handle: &Arc<Handle>) {
        let mut handles = self.handles.lock();
        if handles.get(&id).is_some_and(|present| Arc::ptr_eq(present, handle)) {
            handles.remove(&id);
        }
    }

    /// Ends an agent's work, and with a child its whole subtree.
    pub fn cancel(&self, id: AgentId) {
        if let Some(handle) = self.handle(id) {
            handle.cancel.cancel();
        }
    }

    /// An agent that waits for others holds no slot and holds nobody up, so the wait cannot be a deadlock.
    pub fn step_aside(&self, id: AgentId) {
        self.services.budget.park(id);
        if let Some(handle) = self.handle(id) {
            handle.slot.release();
        }
    }

    pub fn spec(&self, id: AgentId) -> Result<Arc<Spec>, Stop> {
        self.log()
            .state()
            .agent(id)
            .map(|agent| agent.spec.clone())
            .ok_or_else(|| Stop::failed(format!("there is no agent {id}")))
    }

    pub async fn scope(&self, id: AgentId, handle: &Handle) -> Result<Arc<Scope>, Stop> {
        let place = self.place_of(id).await?;
        *handle.place.lock() = Some(place.clone());
        self.scope_at(id, handle, place).await
    }

    pub async fn scope_at(
        &self,
        id: AgentId,
        handle: &Handle,
        place: Arc<Place>,
    ) -> Result<Arc<Scope>, Stop> {
        let spec = self.spec(id)?;
        let config = &self.services.config;
        let mut hooks = config.hooks.clone();
        if let Some(kind) = config.agent_types.get(&spec.agent_type) {
            hooks.extend(kind.hooks.clone());
        }
        Ok(Arc::new(Scope {
            services: self.services.clone(),
            id,
            place,
            model: self.model_of(id).await?,
            tools: self.toolbox(&spec).await,
            spec,
            hooks,
            acting_with: None,
            cancel: handle.cancel.clone(),
            lifetime: handle.lifetime.clone(),
        }))
    }

    /// The model that the agent was given, or else the nearest above it that was, or else the session's.
    async fn model_of(&self, id: AgentId) -> Result<Model, Stop> {
        let named = self.log().state().lineage(id).find_map(|agent| agent.spec.model.clone());
        let session = self.model.lock().clone();
        match named {
            Some(name) => self.providers.related(&session, &name).await.map_err(Stop::failed),
            None => Ok(session),
        }
    }
}
