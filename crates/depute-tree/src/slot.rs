//! The limit on children that run at once.

use std::sync::Arc;

use async_trait::async_trait;
use depute_agent::{Agent, Extension, Stop};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::tree::Handle;

/// One agent's place among those that run. The root needs none.
pub(crate) struct Slot {
    slots: Option<Arc<Semaphore>>,
    held: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Slot {
    pub fn new(slots: Option<Arc<Semaphore>>) -> Self {
        Self { slots, held: Mutex::default() }
    }

    pub async fn acquire(&self) {
        let Some(slots) = self.slots.clone().filter(|_| self.held.lock().is_none()) else { return };
        let permit = slots.acquire_owned().await.ok();
        *self.held.lock() = permit;
    }

    pub fn release(&self) {
        self.held.lock().take();
    }
}

/// Takes back the slot that an agent gave up while it waited.
#[async_trait]
impl Extension for Handle {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        agent.scope.unless_cancelled(self.slot.acquire()).await
    }
}
