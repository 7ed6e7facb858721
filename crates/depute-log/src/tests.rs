//! The folds on random sessions, and what the log promises of its lock and of keys.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{AgentId, Event, Log, Redactor, State, Store, StoredRights};

const KEY: &str = "made-up-key-1234567890";

fn new_log(folder: &Path) -> Log {
    Store::open(folder).unwrap().create(folder, Redactor::new(vec![KEY.to_owned()])).unwrap()
}

fn event(json: Value) -> Event {
    serde_json::from_value(json).unwrap()
}

fn defined(parent: Option<AgentId>) -> Event {
    event(json!({"type": "defined", "spec": {
        "parent": parent, "agent_type": "code", "role": "", "tools": [], "rights": StoredRights::default(),
        "context": "bare", "instructions": false, "decisions": [], "worktree": false, "remote": false,
        "require_plan": false,
    }}))
}

/// What a session should come to, kept in the plainest way.
#[derive(Default)]
struct Expected {
    billed: BTreeMap<AgentId, u64>,
    undelivered: BTreeSet<(AgentId, u64)>,
    /// For each agent and file, the size of the version that it left. The first version has size 0.
    files: BTreeMap<(AgentId, String), u8>,
}

fn random_step(log: &Log, random: &mut Rng, expected: &mut Expected) {
    let count = log.read(|state| state.agents().len());
    let [id, other] = [(); 2].map(|()| AgentId::MAIN.plus(random.usize(..count)));
    let append = |id, json| log.append(id, event(json)).unwrap().seq;
    match random.u8(..7) {
        0 => drop(log.append(AgentId::MAIN.plus(count), defined(Some(id))).unwrap()),
        1 => {
            let [input, cached, output] = [(); 3].map(|()| random.u64(..5_000));
            let usage =
                json!({"input": input, "cache_read": cached, "cache_write": 0, "output": output});
            append(id, json!({"type": "billed", "usage": usage}));
            *expected.billed.entry(id).or_default() += input + cached + output;
        }
        2 => {
            let mail = json!({"type": "mail", "from": other, "kind": "message", "message": "m", "call": {"reply": 1, "index": 0}});
            expected.undelivered.insert((id, append(id, mail)));
        }
        3 => {
            let report = json!({"type": "reported", "status": "completed", "text": "", "receipt": {}, "announce": true});
            let seq = append(id, report);
            expected
                .undelivered
                .extend(log.about(id, |agent| agent.spec.parent).map(|parent| (parent, seq)));
        }
        4 => {
            if let Some((to, queued)) = random.choice(expected.undelivered.clone()) {
                append(
                    to,
                    json!({"type": "input", "origin": "agent", "content": {"text": ""}, "delivers": queued}),
                );
                expected.undelivered.remove(&(to, queued));
            }
        }
        _ => {
            let (path, after) = (format!("{}.txt", random.u8(..3)), random.u8(..3));
            let before = expected.files.insert((id, path.clone()), after).unwrap_or(0);
            let [before, after] =
                [before, after].map(|size| format!("644:{size}:{}", "0".repeat(40)));
            let changes = json!([{"path": path, "before": before, "after": after}]);
            append(id, json!({"type": "changed", "changes": changes, "uncertain": false}));
        }
    }
}

fn assert_agrees(state: &State, expected: &Expected, seed: u64) {
    let billed = |id| expected.billed.get(&id).copied().unwrap_or(0);
    assert_eq!(state.usage.total(), expected.billed.values().sum::<u64>(), "seed {seed}");
    assert_eq!(state.depth_first().len(), state.agents().len(), "seed {seed}");
    for agent in state.agents() {
        let below: u64 = state.subtree(agent.id).iter().map(|below| billed(below.id)).sum();
        assert_eq!(
            (agent.usage.total(), agent.round.spent),
            (billed(agent.id), below),
            "seed {seed}"
        );
        let letters =
            expected.undelivered.iter().filter(|(to, _)| *to == agent.id).map(|(_, seq)| *seq);
        assert!(agent.inbox.iter().map(|queued| queued.seq).eq(letters), "seed {seed}");
        let changed =
            expected.files.iter().filter(|((by, _), size)| *by == agent.id && **size != 0);
        let changed: BTreeSet<_> = changed.map(|((_, path), _)| path.clone()).collect();
        assert_eq!(BTreeSet::from_iter(agent.ledger.receipt().changed), changed, "seed {seed}");
    }
}

#[test]
fn accounts_inboxes_and_changes_agree_with_a_plain_count_before_and_after_a_resume() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..30 {
        let (log, mut random, mut expected) =
            (new_log(folder.path()), Rng::with_seed(seed), Expected::default());
        log.append(AgentId::MAIN, defined(None)).unwrap();
        for _ in 0..random.usize(1..150) {
            random_step(&log, &mut random, &mut expected);
            log.read(|state| assert_agrees(state, &expected, seed));
        }
        let (store, result) = (log.store().unwrap(), json!(log.result()));
        let info = store.find(log.id(), folder.path()).unwrap();
        drop(log);
        let resumed = store.resume(info, Redactor::default()).unwrap();
        resumed.read(|state| assert_agrees(state, &expected, seed));
        assert_eq!(json!(resumed.result()), result, "seed {seed}");
    }
}

#[test]
fn a_history_is_read_without_the_logs_lock() {
    let folder = tempfile::tempdir().unwrap();
    let log = &new_log(folder.path());
    log.append(AgentId::MAIN, defined(None)).unwrap();
    let (sender, receiver) = std::sync::mpsc::channel();
    let read = std::thread::scope(|threads| {
        log.read(|_| {
            threads.spawn(move || sender.send(log.entries(None).unwrap().len()));
            receiver.recv_timeout(std::time::Duration::from_secs(30))
        })
    });
    assert_eq!(read, Ok(1));
}

#[test]
fn text_for_a_model_loses_its_keys_even_after_a_cut_and_a_command_keeps_them() {
    let folder = tempfile::tempdir().unwrap();
    let log = new_log(folder.path());
    for text in [KEY.to_owned(), format!("{}…", &KEY[..12]), format!("…{}", &KEY[10..])] {
        let input = event(json!({"type": "input", "origin": "harness", "content": {"text": text}}));
        let entry = json!(log.append(AgentId::MAIN, input).unwrap());
        assert!(entry["content"]["text"].as_str().unwrap().contains("[redacted key]"), "{entry}");
    }
    let job = event(json!({"type": "job_started", "job": 1, "command": KEY}));
    assert_eq!(log.append(AgentId::MAIN, job.clone()).unwrap().event, job);
    let schema = json!({"type": "assigned", "assignment": {"schema": {KEY: 1, "before": KEY}}});
    log.append(AgentId::MAIN, event(schema)).unwrap();
    assert!(!json!(log.entries(None).unwrap()).to_string().contains(KEY));
}

#[test]
fn an_answer_is_part_of_the_plan_until_the_approval_has_been_read() {
    let folder = tempfile::tempdir().unwrap();
    let (log, id) = (new_log(folder.path()), AgentId::MAIN);
    let mut planner = json!(defined(None));
    planner["spec"]["require_plan"] = true.into();
    let append = |json| log.append(id, event(json)).unwrap().seq;
    let is_judged = || log.about(id, |agent| agent.to_accept().is_some());
    let approval = json!({"type": "mail", "from": id, "kind": "plan_approval_response", "approve": true,
        "message": "", "call": {"reply": 1, "index": 0}});
    append(planner);
    let seq = append(approval.clone());
    assert!(!is_judged());
    append(json!({"type": "input", "origin": "agent", "content": {"text": ""}, "delivers": seq}));
    assert!(is_judged());
    append(approval);
    assert!(is_judged());
}
