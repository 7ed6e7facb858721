//! The arithmetic of the budget. It uses no clock and no async task, so it can be tested alone.

use std::collections::HashMap;

use depute_log::{AgentId, AgentState, State, Status};

use super::{Budget, CostEstimate, Purpose};
use crate::Stop;
use crate::window::MIN_OUTPUT_TOKENS;

/// A request that can afford less output than this first waits for the requests in flight to finish.
const COMFORTABLE_OUTPUT: u64 = 2_048;
/// The tokens that a history is expected to gain up to and including its last report.
const LAST_REPORT_TOKENS: u64 = 600;
const MAX_FOR_REPORTS: u64 = 10_000;
/// Until a sibling has completed, a child's whole task is estimated at this many times its first request.
const REQUESTS_IN_A_TASK: u64 = 30;
const SIBLINGS_SAMPLED: usize = 64;

/// The amounts that are reserved for each agent and are not yet in the log as spent.
#[derive(Default)]
pub(super) struct Holds(HashMap<AgentId, Hold>);

#[derive(Clone, Copy, PartialEq)]
enum Account {
    Tokens,
    Usd,
    Share(AgentId),
}

/// The amounts that are reserved for one agent, in each account that applies to it.
#[derive(Default)]
struct Hold {
    request: Vec<(Account, f64)>,
    last_report: Vec<(Account, f64)>,
    pause: Option<Pause>,
}

/// What an agent is waiting for. To avoid a deadlock, no agent with a hold waits for a paused agent.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Funds,
    /// The agent waits for other agents, and then for a slot.
    Others,
}

/// The balance of an account and the prices of one request, in tokens or in dollars.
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

impl Holds {
    pub fn has(&self, id: AgentId) -> bool {
        self.0.contains_key(&id)
    }

    /// Ends the hold for a request whose cost is logged. Like `park` and `release`, returns whether there was a hold.
    pub fn settle(&mut self, id: AgentId) -> bool {
        self.0.get_mut(&id).map(|hold| hold.request.clear()).is_some()
    }

    pub fn park(&mut self, id: AgentId) -> bool {
        self.0.get_mut(&id).map(|hold| hold.pause = Some(Pause::Others)).is_some()
    }

    pub fn release(&mut self, id: AgentId) -> bool {
        self.0.remove(&id).is_some()
    }

    /// Returns the output tokens that the request may ask for, or `None` if it must retry after another has settled.
    pub fn try_reserve(
        &mut self,
        state: &State,
        id: AgentId,
        estimate: &CostEstimate,
    ) -> Result<Option<u64>, Stop> {
        let CostEstimate { purpose, input, output: wanted, .. } = *estimate;
        let (holds, mut funds) = (&mut self.0, accounts(state, id, estimate)?);
        if funds.is_empty() {
            return Ok(Some(wanted));
        }
        if must_wait_for_siblings(state, id, input, holds, &funds) {
            return Ok(None);
        }
        let (mut in_flight, mut others_will_settle) = (false, false);
        for (_, hold) in holds.iter().filter(|(other, _)| **other != id) {
            for (account, amount) in hold.request.iter().chain(&hold.last_report) {
                if let Some(funds) = funds.iter_mut().find(|funds| funds.account == *account) {
                    funds.free -= amount;
                    in_flight |= !hold.request.is_empty();
                    others_will_settle |= hold.pause.is_none();
                }
            }
        }
        if !holds.contains_key(&id) && cannot_see_try_through(state, id, input, &funds) {
            let reason = "what is left of the budget would not see another try through";
            return if others_will_settle {
                Ok(None)
            } else {
                Err(Stop::new(Status::BudgetLimit, reason))
            };
        }
        let affordable = |input: u64| {
            let output = |funds: &Funds| match funds.free - funds.cost(input, 0) {
                left if left < 0.0 => 0,
                left => (left / funds.per_output.max(f64::MIN_POSITIVE)) as u64,
            };
            funds.iter().map(output).min().unwrap_or(wanted)
        };
        let least = wanted.min(MIN_OUTPUT_TOKENS);
        // The user gets the root's last report, and the root must have room to read its children's reports first.
        let for_reports =
            if id.is_main() { (affordable(input) / 8).min(MAX_FOR_REPORTS) } else { 0 };
        let mut held_back = if purpose == Purpose::Work {
            input.saturating_add(LAST_REPORT_TOKENS + for_reports)
        } else {
            0
        };
        let mut room = affordable(input.saturating_add(held_back));
        let hold = holds.entry(id).or_default();
        let must_wait = (in_flight && room < wanted.min(COMFORTABLE_OUTPUT))
            || (others_will_settle && room < least);
        hold.pause = must_wait.then_some(Pause::Funds);
        if must_wait {
            return Ok(None);
        }
        let has_worked = state.agent(id).is_some_and(|agent| agent.round.turns > 0);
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

/// Whether a child that has not started should let its siblings finish first. If all of them start on a budget that is
/// too small for all, the budget runs out before any of them is done.
fn must_wait_for_siblings(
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
    // The cost is doubled, because tasks differ and because funds are held back for last reports.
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
            .filter(|other| state.delegator(other.id) == state.delegator(id));
        let to_come = siblings
            .map(|sibling| each.saturating_sub(sibling.round.spent))
            .reduce(u64::saturating_add);
        to_come.is_some_and(|to_come| funds.free < funds.cost(to_come.saturating_add(each), 0))
    })
}

/// Whether a try that has not started would run out of funds, to judge by the costliest of its rivals.
fn cannot_see_try_through(state: &State, id: AgentId, input: u64, funds: &[Funds]) -> bool {
    let new_try = state.agent(id).filter(|agent| agent.is_try() && agent.round.turns == 0);
    let rivals =
        new_try.and_then(|agent| agent.spec.parent).into_iter().flat_map(|it| state.tries_of(it));
    rivals.filter(|rival| rival.round.turns > 0).map(|rival| rival.round.spent).max().is_some_and(
        |spent| {
            // Tries differ, and each request holds funds back for a last report.
            let needed = [spent, spent / 4, input, LAST_REPORT_TOKENS]
                .into_iter()
                .fold(0, u64::saturating_add);
            funds.iter().any(|funds| funds.free < funds.cost(needed, 0))
        },
    )
}

/// Returns the remaining balance of each limited account that applies to the agent.
fn accounts(state: &State, id: AgentId, estimate: &CostEstimate) -> Result<Vec<Funds>, Stop> {
    let tokens = |account, limit: u64, spent: u64| Funds {
        account,
        free: limit as f64 - spent as f64,
        per_input: 1.0,
        per_output: 1.0,
    };
    let shares = state.lineage(id).filter_map(|agent| {
        Some(tokens(Account::Share(agent.id), agent.assignment.budget_tokens?, agent.round.spent))
    });
    let mut funds: Vec<_> = shares.collect();
    if let Some(limit) = state.options.budget_tokens {
        funds.push(tokens(Account::Tokens, limit, state.usage.total()));
    }
    if let Some(limit) = state.options.budget_usd {
        let (per_input, per_output) =
            estimate.rates.ok_or_else(|| Stop::failed(Budget::unknown_price(&estimate.model)))?;
        funds.push(Funds {
            account: Account::Usd,
            free: limit - state.priced_usd,
            per_input,
            per_output,
        });
    }
    Ok(funds)
}
