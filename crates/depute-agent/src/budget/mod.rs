//! One budget for the whole tree, with shares for subtrees.
//!
//! What has been spent is in the log. The budget adds what is promised: each request in flight, and for each agent the
//! cost of the last report that it will owe if the budget runs out.

mod holds;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use async_trait::async_trait;
use depute_log::AgentId;
use depute_model::Usage;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use self::holds::Holds;
use crate::{Scope, Stop};

#[derive(Default)]
pub struct Budget {
    holds: Mutex<Holds>,
    settled: Notify,
    remote: OnceLock<Box<dyn RemoteBudget>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Work,
    LastReport,
}

/// What one request may cost.
#[derive(Debug, Serialize, Deserialize)]
pub struct CostEstimate {
    purpose: Purpose,
    input: u64,
    output: u64,
    model: String,
    /// Dollars for a token of input and for one of output.
    rates: Option<(f64, f64)>,
}

/// A budget that is kept on another machine, and that must agree to each request too.
#[async_trait]
pub trait RemoteBudget: Send + Sync {
    /// Returns the most tokens of output that the request may ask for.
    async fn reserve(&self, estimate: CostEstimate) -> Result<u64, Stop>;
}

/// The funds for one request. Drop it once the request's usage is in the log.
pub struct Reservation<'a> {
    budget: &'a Budget,
    agent: AgentId,
    pub output: u64,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.budget.update(|holds| holds.settle(self.agent));
    }
}

impl Budget {
    /// Puts every later request to `remote` as well. A session has only one.
    pub fn draw_on(&self, remote: impl RemoteBudget + 'static) {
        self.remote.get_or_init(|| Box::new(remote));
    }

    /// Reserves a request of about `input` tokens, and up to `output` more.
    pub(crate) async fn reserve(
        &self,
        scope: &Scope,
        purpose: Purpose,
        input: u64,
        output: u64,
    ) -> Result<Reservation<'_>, Stop> {
        let rates = scope.model.price().map(|price| {
            let (none, each) = (Usage::default(), |usage: Usage| price.cost(&usage));
            let input =
                each(Usage { input: 1, ..none }).max(each(Usage { cache_write: 1, ..none }));
            (input, each(Usage { output: 1, ..none }))
        });
        let (input, model) = (input.saturating_add(input / 20), scope.model.name().to_owned());
        let estimate = CostEstimate { purpose, input, output, model, rates };
        let mut reservation = self.reserve_estimate(scope, &estimate).await?;
        if let Some(remote) = self.remote.get() {
            let allowed = remote.reserve(CostEstimate { output: reservation.output, ..estimate });
            reservation.output = reservation.output.min(scope.unless_cancelled(allowed).await??);
        }
        Ok(reservation)
    }

    /// Reserves a request, which may be made on another machine. This waits while other agents may yet leave room.
    pub async fn reserve_estimate(
        &self,
        scope: &Scope,
        estimate: &CostEstimate,
    ) -> Result<Reservation<'_>, Stop> {
        if estimate.rates.is_some_and(|(input, output)| input < 0.0 || output < 0.0) {
            return Err(Stop::failed(format!("the price of {} is negative", estimate.model)));
        }
        loop {
            let settled = self.settled.notified();
            let reserved =
                scope.read(|state| self.holds.lock().try_reserve(state, scope.id, estimate));
            if let Some(output) = reserved? {
                return Ok(Reservation { budget: self, agent: scope.id, output });
            }
            scope.unless_cancelled(settled).await?;
        }
    }

    /// Whether any limit applies to the agent's latest request.
    pub(crate) fn binds(&self, agent: AgentId) -> bool {
        self.holds.lock().has(agent)
    }

    /// The agent is about to wait for others, who must therefore not wait for it.
    pub(crate) fn park(&self, agent: AgentId) {
        self.update(|holds| holds.park(agent));
    }

    /// The agent has ended and owes no report.
    pub fn release(&self, agent: AgentId) {
        self.update(|holds| holds.release(agent));
    }

    fn update(&self, change: impl FnOnce(&mut Holds) -> bool) {
        if change(&mut self.holds.lock()) {
            self.settled.notify_waiters();
        }
    }

    /// Why a budget in dollars cannot be kept on `model`.
    pub fn unknown_price(model: &str) -> String {
        format!(
            "the price of {model} is unknown, so --budget-usd cannot be kept. \
             Give its prices under [models.\"{model}\"] in config.toml, or use --budget-tokens"
        )
    }
}
