//! The budget's arithmetic, on random trees of agents whose requests end in random order.

use std::collections::BTreeMap;
use std::sync::Arc;

use depute_log::{AgentId, Entry, Event, State, Status, StoredRights};
use fastrand::Rng;
use serde_json::{Value, json};

use super::holds::Holds;
use super::{CostEstimate, Purpose};

const RATES: (f64, f64) = (3e-6, 15e-6);

fn apply(state: &mut State, agent: AgentId, event: Value) {
    let event: Event = serde_json::from_value(event).unwrap();
    state.apply(&Arc::new(Entry { seq: state.seq + 1, at: 0, agent, event }));
}

/// A tree under a limit in tokens, in dollars or in both. Some of its subtrees have a share.
fn random_tree(random: &mut Rng) -> State {
    let (mut state, kind) = (State::default(), random.u8(..3));
    let options = json!({
        "budget_tokens": (kind != 0).then(|| random.u64(1_000..300_000)),
        "budget_usd": (kind != 1).then(|| 0.01 + random.f64()),
    });
    apply(&mut state, AgentId::MAIN, json!({"type": "configured", "options": options}));
    for index in 0..random.usize(1..10) {
        let parent = (index > 0).then(|| AgentId::MAIN.plus(random.usize(..index)));
        let spec = json!({
            "parent": parent, "agent_type": "code", "role": "", "tools": [], "rights": StoredRights::default(),
            "context": "brief", "instructions": false, "decisions": [], "worktree": false, "remote": false,
            "require_plan": false,
        });
        let share = (index > 0 && random.bool()).then(|| random.u64(1_000..60_000));
        let id = AgentId::MAIN.plus(index);
        apply(&mut state, id, json!({"type": "defined", "spec": spec}));
        apply(&mut state, id, json!({"type": "assigned", "assignment": {"budget_tokens": share}}));
    }
    state
}

#[test]
fn agents_that_never_finish_stay_within_every_limit_and_never_all_wait() {
    let mut requests_made = 0;
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (mut state, mut holds) = (random_tree(&mut random), Holds::default());
        let mut working: BTreeMap<_, _> =
            state.agents().iter().map(|agent| (agent.id, Purpose::Work)).collect();
        let (mut in_flight, mut waits) = (BTreeMap::<AgentId, (u64, u64)>::new(), 0);
        let sizes: Vec<_> = working.keys().map(|_| random.u64(200..6_000)).collect();
        while let Some((id, purpose)) = random.choice(working.clone()) {
            if let Some((input, allowed)) = in_flight.remove(&id) {
                // A request may cost all that it reserved, or less.
                let output = if random.bool() { allowed } else { random.u64(..=allowed) };
                let cost = input as f64 * RATES.0 + output as f64 * RATES.1;
                let usage = json!({"input": input, "cache_read": 0, "cache_write": 0, "output": output, "cost_usd": cost});
                let replied = json!({"type": "replied", "reply": {"text": ""}, "stop": "done", "usage": usage, "elapsed_ms": 0});
                apply(&mut state, id, replied);
                holds.settle(id);
                if purpose == Purpose::LastReport {
                    working.remove(&id);
                    holds.release(id);
                }
                (requests_made, waits) = (requests_made + 1, 0);
                continue;
            }
            let (input, output) = (sizes[id.index()], 8_000);
            let estimate =
                CostEstimate { purpose, input, output, model: String::new(), rates: Some(RATES) };
            match holds.try_reserve(&state, id, &estimate) {
                Ok(Some(allowed)) => {
                    assert!((1..=output).contains(&allowed), "seed {seed}");
                    in_flight.insert(id, (input, allowed));
                }
                Ok(None) => waits += 1,
                Err(stop) if stop.last_turn && purpose == Purpose::Work => {
                    working.insert(id, Purpose::LastReport);
                }
                Err(stop) => {
                    assert_eq!(stop.status, Status::BudgetLimit);
                    working.remove(&id);
                    holds.release(id);
                }
            }
            assert!(waits < 1_000, "seed {seed}: every agent waits for another");
        }
        assert!(
            state.usage.total() <= state.options.budget_tokens.unwrap_or(u64::MAX),
            "seed {seed}"
        );
        assert!(
            state.priced_usd <= state.options.budget_usd.unwrap_or(f64::MAX) + 1e-9,
            "seed {seed}"
        );
        for agent in state.agents() {
            assert!(
                agent.round.spent <= agent.assignment.budget_tokens.unwrap_or(u64::MAX),
                "seed {seed}"
            );
        }
    }
    assert!(requests_made > 3_000, "{requests_made}");
}
