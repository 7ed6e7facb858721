//! One budget for the whole tree, with shares for subtrees.
//!
//! What has been spent is in the log. This file adds what is promised: each request in flight, and for each agent
//! the cost of the last report that it will owe if the budget runs out.

use std::collections::HashMap;
use std::sync::OnceLock;

use depute_log::{AgentId, AgentState, State, Status};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::window::MIN_OUTPUT_TOKENS;
use crate::{Bid, Scope, Stop, Treasury};

/// With less output than this on offer, a request first waits for others to settle.
const COMFORTABLE_OUTPUT: u64 = 2_048;
/// What a history is expected to gain before its last report, that report included.
const LAST_REPORT_TOKENS: u64 = 600;
const MAX_FOR_REPORTS: u64 = 10_000;
/// Until a sibling has shown better, a child's whole task is expected to cost this many first requests.
const REQUESTS_IN_A_TASK: u64 = 30;
const SIBLINGS_SAMPLED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Purpose {
    Work,
    LastReport,
}

#[derive(Default)]
pub struct Budget {
    holds: Mutex<HashMap<AgentId, Hold>>,
    settled: Notify,
    pub(crate) treasury: OnceLock<Box<dyn Treasury>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Account {
    Tokens,
    Usd,
    Share(AgentId),
}

/// What one agent has been promised, in each account that it draws on.
#[derive(Default)]
struct Hold {
    request: Vec<(Account, f64)>,
    last_report: Vec<(Account, f64)>,
    pause: Option<Pause>,
}

/// What an agent waits for. Nobody who holds a promise may wait for such an agent in turn.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Funds,
    /// Other agents, and then a slot.
    Others,
}

/// An account as one request sees it. Amounts are tokens or dollars.
struct Funds {
    account: Account,
    free: f64,
    per_input: f64,
    per_output: f64,
}

impl Funds {
    fn cost(&self, input: u64, output: u64) -> f64 {
        input as f64 * self.per_input + output as f64 * self.per_output
    }
}

/// Leave to send one request. Drop it once the request's usage is in the log.
pub struct Grant<'a> {
    budget: &'a Budget,
    agent: AgentId,
    pub output: u64,
}

impl Drop for Grant<'_> {
    fn drop(&mut self) {
        if let Some(hold) = self.budget.holds.lock().get_mut(&self.agent) {
            hold.request.clear();
            self.budget.settled.notify_waiters();
        }
    }
}

impl Budget {
    /// Promises a request of about `input` tokens up to `output` more. Waits while others may yet leave room.
    pub(crate) async fn reserve(
        &self,
        scope: &Scope,
        purpose: Purpose,
        input: u64,
        output: u64,
    ) -> Result<Grant<'_>, Stop> {
        let bid = Bid::new(&scope.model, purpose, input.saturating_add(input / 20), output);
        let mut grant = self.grant(scope, &bid).await?;
        if let Some(treasury) = self.treasury.get() {
            let granted = treasury.grant(Bid { output: grant.output, ..bid });
            grant.output = grant.output.min(scope.unless_cancelled(granted).await??);
        }
        Ok(grant)
    }

    pub(crate) async fn grant(&self, scope: &Scope, bid: &Bid) -> Result<Grant<'_>, Stop> {
        loop {
            let settled = self.settled.notified();
            if let Some(output) = self.try_reserve(scope, bid)? {
                return Ok(Grant { budget: self, agent: scope.id, output });
            }
            scope.unless_cancelled(settled).await?;
        }
    }

    /// Whether any limit applies to the agent's latest request.
    pub(crate) fn binds(&self, agent: AgentId) -> bool {
        self.holds.lock().contains_key(&agent)
    }

    /// The agent is about to wait for others, who must therefore not wait for it.
    pub fn park(&self, agent: AgentId) {
        if let Some(hold) = self.holds.lock().get_mut(&agent) {
            hold.pause = Some(Pause::Others);
            self.settled.notify_waiters();
        }
    }

    /// The agent has ended and owes no report.
    pub(crate) fn release(&self, agent: AgentId) {
        if self.holds.lock().remove(&agent).is_some() {
            self.settled.notify_waiters();
        }
    }

    /// `None`: ask again when something has settled.
    fn try_reserve(&self, scope: &Scope, bid: &Bid) -> Result<Option<u64>, Stop> {
        let Bid { purpose, input, output: wanted, .. } = *bid;
        let mut holds = self.holds.lock();
        let state = scope.log().state();
        let mut funds = accounts(&state, scope, bid)?;
        if funds.is_empty() {
            return Ok(Some(wanted));
        }
        if is_crowded(&state, scope.id, input, &holds, &funds) {
            return Ok(None);
        }
        let (mut in_flight, mut others_will_settle) = (false, false);
        for (_, hold) in holds.iter().filter(|(other, _)| **other != scope.id) {
            for (account, amount) in hold.request.iter().chain(&hold.last_report) {
                if let Some(funds) = funds.iter_mut().find(|funds| funds.account == *account) {
                    funds.free -= amount;
                    in_flight |= !hold.request.is_empty();
                    others_will_settle |= hold.pause.is_none();
                }
            }
        }
        let affordable = |input: u64| {
            let output = |funds: &Funds| match funds.free - funds.cost(input, 0) {
                left if left < 0.0 => 0,
                left => (left / funds.per_output.max(f64::MIN_POSITIVE)) as u64,
            };
            funds.iter().map(output).min().unwrap_or(wanted)
        };
        let least = wanted.min(MIN_OUTPUT_TOKENS);
        // The root's last report is the one that the user gets, and it must first read its children's.
        let for_reports =
            if scope.id.is_main() { (affordable(input) / 8).min(MAX_FOR_REPORTS) } else { 0 };
        let mut held_back = if purpose == Purpose::Work {
            input.saturating_add(LAST_REPORT_TOKENS + for_reports)
        } else {
            0
        };
        let mut room = affordable(input.saturating_add(held_back));
        let hold = holds.entry(scope.id).or_default();
        let must_wait = (in_flight && room < wanted.min(COMFORTABLE_OUTPUT))
            || (others_will_settle && room < least);
        hold.pause = must_wait.then_some(Pause::Funds);
        if must_wait {
            return Ok(None);
        }
        let has_worked = state.agent(scope.id).is_some_and(|agent| agent.round.turns > 0);
        if room < least && !has_worked {
            // With nothing to report yet, one real turn is worth more than a last report.
            (held_back, room) = (0, affordable(input));
        }
        if room < least {
            return Err(Stop { last_turn: has_worked, ..Stop::limit(Status::BudgetLimit) });
        }
        let output = wanted.min((room / 4).max(room.min(COMFORTABLE_OUTPUT)));
        hold.request =
            funds.iter().map(|funds| (funds.account, funds.cost(input, output))).collect();
        hold.last_report =
            funds.iter().map(|funds| (funds.account, funds.cost(held_back, 0))).collect();
        Ok(Some(output))
    }
}

/// Whether a child that has yet to start should let its siblings finish first. If all start on a budget that
/// cannot see them all through, it is spent with none of them done.
fn is_crowded(
    state: &State,
    id: AgentId,
    input: u64,
    holds: &HashMap<AgentId, Hold>,
    funds: &[Funds],
) -> bool {
    let is_new = |agent: &&AgentState| agent.round.turns == 0 && !holds.contains_key(&id);
    let Some(parent) = state.agent(id).filter(is_new).and_then(|agent| agent.spec.parent) else {
        return false;
    };
    let done = state
        .children(parent)
        .take(SIBLINGS_SAMPLED)
        .filter(|sibling| sibling.status == Status::Completed);
    let costliest = done.map(|sibling| sibling.round.spent).max();
    // Twice, because tasks differ and because last reports are held back.
    let each = costliest
        .map(|spent| spent.saturating_mul(2))
        .unwrap_or(input.saturating_mul(REQUESTS_IN_A_TASK));
    funds.iter().any(|funds| {
        let at_work = holds.iter().filter(|(_, hold)| {
            hold.pause != Some(Pause::Others)
                && hold.last_report.iter().any(|(account, _)| *account == funds.account)
        });
        let siblings = at_work
            .filter_map(|(other, _)| state.agent(*other))
            .filter(|other| other.spec.parent == Some(parent));
        let to_come = siblings
            .map(|sibling| each.saturating_sub(sibling.round.spent))
            .reduce(u64::saturating_add);
        to_come.is_some_and(|to_come| funds.free < funds.cost(to_come.saturating_add(each), 0))
    })
}

/// The limited accounts that the agent draws on, less what has been spent.
fn accounts(state: &State, scope: &Scope, bid: &Bid) -> Result<Vec<Funds>, Stop> {
    let tokens = |account, limit: u64, spent: u64| Funds {
        account,
        free: limit as f64 - spent as f64,
        per_input: 1.0,
        per_output: 1.0,
    };
    let shares = state.lineage(scope.id).filter_map(|agent| {
        agent
            .assignment
            .budget_tokens
            .map(|limit| tokens(Account::Share(agent.id), limit, agent.round.spent))
    });
    let mut funds: Vec<_> = shares.collect();
    funds.extend(
        state
            .options
            .budget_tokens
            .map(|limit| tokens(Account::Tokens, limit, state.usage.total())),
    );
    if let Some(limit) = state.options.budget_usd {
        let (per_input, per_output) =
            bid.rates.ok_or_else(|| Stop::failed(Budget::unknown_price(&bid.model)))?;
        funds.push(Funds {
            account: Account::Usd,
            free: limit - state.priced_usd,
            per_input,
            per_output,
        });
    }
    Ok(funds)
}

impl Budget {
    /// Why a budget in dollars cannot be kept on `model`.
    pub fn unknown_price(model: &str) -> String {
        format!(
            "the price of {model} is unknown, so --budget-usd cannot be kept. \
             Give its prices under [models.\"{model}\"] in config.toml, or use --budget-tokens"
        )
    }
}
