//! The limit on children that work at once.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};

/// One agent's share of the limit. The agent releases it only while all of its calls wait for other agents.
#[derive(Default)]
pub struct Slot {
    /// The semaphore is `None` for the root and for remote children, which are not limited here.
    limit: Option<Arc<Semaphore>>,
    /// The calls of one agent take turns to acquire, so that the agent never waits for a second permit. This holds any
    /// place in the queue that was taken ahead of time.
    acquiring: tokio::sync::Mutex<Option<Place>>,
    usage: Mutex<Usage>,
}

type Place = BoxFuture<'static, Result<OwnedSemaphorePermit, AcquireError>>;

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

    /// Joins the queue now, so that agents start in the order in which they were lined up, however tasks are scheduled.
    pub fn lined_up(limit: Arc<Semaphore>) -> Self {
        let mut place = tokio::task::unconstrained(limit.clone().acquire_owned()).boxed();
        if let Some(permit) = (&mut place).now_or_never() {
            place = std::future::ready(permit).boxed();
        }
        Self { acquiring: Some(place).into(), ..Self::within(limit) }
    }

    pub async fn acquire(&self) {
        let mut place = self.acquiring.lock().await;
        if let Some(limit) = self.limit.clone().filter(|_| self.usage.lock().permit.is_none()) {
            let permit = place.take().unwrap_or_else(|| limit.acquire_owned().boxed()).await.ok();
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
