//! The limit on children that work at once.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// One agent's share of the limit. The agent gives it up only while all that it is doing is waiting for other agents.
#[derive(Default)]
pub struct Slot {
    /// The root and remote children have no limit here.
    limit: Option<Arc<Semaphore>>,
    /// Calls of one agent queue here, so that none waits for a second permit.
    acquiring: tokio::sync::Mutex<()>,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    permit: Option<OwnedSemaphorePermit>,
    calls: usize,
    waits: usize,
}

/// Counts a call or a wait until it is dropped.
pub(crate) struct Counted<'a> {
    pub slot: &'a Slot,
    counter: fn(&mut Usage) -> &mut usize,
}

impl Slot {
    pub fn within(limit: Arc<Semaphore>) -> Self {
        Self { limit: Some(limit), ..Self::default() }
    }

    pub async fn acquire(&self) {
        let _turn = self.acquiring.lock().await;
        if let Some(limit) = self.limit.clone().filter(|_| self.usage.lock().permit.is_none()) {
            let permit = limit.acquire_owned().await.ok();
            self.usage.lock().permit = permit;
        }
    }

    pub fn release(&self) {
        self.usage.lock().permit = None;
    }

    pub(crate) fn count_call(&self) -> Counted<'_> {
        self.count(|usage| &mut usage.calls)
    }

    pub(crate) fn count_wait(&self) -> Counted<'_> {
        self.count(|usage| &mut usage.waits)
    }

    fn count(&self, counter: fn(&mut Usage) -> &mut usize) -> Counted<'_> {
        self.update(|usage| *counter(usage) += 1);
        Counted { slot: self, counter }
    }

    fn update(&self, change: impl FnOnce(&mut Usage)) {
        let mut usage = self.usage.lock();
        change(&mut usage);
        if usage.waits > 0 && usage.waits >= usage.calls {
            usage.permit = None;
        }
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.slot.update(|usage| *(self.counter)(usage) -= 1);
    }
}
