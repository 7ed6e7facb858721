//! The fold into messages, on random turns.

use depute_log::{AgentId, Redactor, Store};
use depute_model::Message;
use fastrand::Rng;
use serde_json::{Value, json};

use super::History;

/// Servers refuse a history unless each reply's calls are followed by their results, in order.
fn assert_calls_have_results(history: &History, seed: u64) {
    let mut due = Vec::new();
    for message in &history.messages {
        match &**message {
            Message::Tool(result) => assert_eq!(due.pop(), Some(&result.call_id), "seed {seed}"),
            _ if !due.is_empty() => unreachable!("seed {seed}: {due:?} have no result"),
            Message::Assistant(reply) => {
                due = reply.calls.iter().rev().map(|call| &call.id).collect()
            }
            Message::User(_) => {}
        }
    }
    assert!(due.is_empty(), "seed {seed}");
}

#[test]
fn a_history_is_valid_after_every_turn_and_the_same_after_a_resume_or_a_rewind() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let log =
            Store::open(folder.path()).unwrap().create(folder.path(), Redactor::default()).unwrap();
        let append = |history: &mut History, event: Value| {
            let entry = log.append(AgentId::MAIN, serde_json::from_value(event).unwrap()).unwrap();
            history.apply(&entry);
            entry.seq
        };
        let (mut live, mut earlier) = (History::default(), Vec::new());
        for turn in 0..random.usize(1..12) {
            let before = live.messages.clone();
            let said = append(
                &mut live,
                json!({"type": "input", "origin": "user", "content": {"text": "go"}}),
            );
            earlier.push((said, before));
            let mut ids: Vec<_> =
                (0..random.usize(..5)).map(|index| (index, format!("{turn}-{index}"))).collect();
            let calls: Vec<_> =
                ids.iter().map(|(_, id)| json!({"id": id, "name": "t", "arguments": {}})).collect();
            let usage = json!({"input": 1, "cache_read": 0, "cache_write": 0, "output": 1});
            let reply = json!({"text": "", "calls": calls});
            let reply = append(
                &mut live,
                json!({"type": "replied", "reply": reply, "stop": "done", "usage": usage, "elapsed_ms": 0}),
            );
            random.shuffle(&mut ids);
            for (index, id) in ids {
                let result = json!({"call_id": id, "text": "x".repeat(random.usize(..500)), "is_error": false});
                let call = json!({"reply": reply, "index": index});
                append(
                    &mut live,
                    json!({"type": "call_finished", "call": call, "tool": "t", "result": result}),
                );
            }
            match random.u8(..6) {
                0 => append(&mut live, json!({"type": "trimmed", "keep": random.usize(..9)})),
                1 => append(
                    &mut live,
                    json!({"type": "compacted", "opening": "so far", "keep": calls.len() + 1}),
                ),
                _ => 0,
            };
            assert_calls_have_results(&live, seed);
            let size: u64 = live.messages.iter().map(|message| message.estimated_tokens()).sum();
            assert_eq!(live.estimated, size, "seed {seed}");
        }
        assert_eq!(
            History::load(&log, AgentId::MAIN).unwrap().messages,
            live.messages,
            "seed {seed}"
        );
        let (to, before) = random.choice(earlier).unwrap();
        append(&mut live, json!({"type": "rewound", "to": to}));
        assert_eq!(History::load(&log, AgentId::MAIN).unwrap().messages, before, "seed {seed}");
    }
}
