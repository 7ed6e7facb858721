//! The limit on children that work at once.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// One agent's share of the limit. The agent releases it only while all of its calls wait for other agents.
#[derive(Default)]
pub struct Slot {
    /// The semaphore is `None` for the root and for remote children, which are not limited here.
    limit: Option<Arc<Semaphore>>,
    /// The calls of one agent take turns to acquire, so that the agent never waits for a second permit.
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
pub(crate) struct CountGuard<'a> {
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

    pub(crate) fn count_call(&self) -> CountGuard<'_> {
        self.count(|usage| &mut usage.calls)
    }

    pub(crate) fn count_wait(&self) -> CountGuard<'_> {
        self.count(|usage| &mut usage.waits)
    }

    fn count(&self, counter: fn(&mut Usage) -> &mut usize) -> CountGuard<'_> {
        self.update(|usage| *counter(usage) += 1);
        CountGuard { slot: self, counter }
    }

    fn update(&self, change: impl FnOnce(&mut Usage)) {
        let mut usage = self.usage.lock();
        change(&mut usage);
        if usage.waits > 0 && usage.waits >= usage.calls {
            usage.permit = None;
        }
    }
}

impl Drop for CountGuard<'_> {
    fn drop(&mut self) {
        self.slot.update(|usage| *(self.counter)(usage) -= 1);
    }
}
