//! Imports a worker's entries into the parent's log. A worker is untrusted: only what its child could cause gets in.

use std::collections::{HashMap, HashSet};
use std::path::Component;

use depute_agent::Stop;
use depute_log::{AgentId, AgentState, Answer, Event, JobId, State, StoredRule};
use depute_policy::Effect;

use crate::wire::{FROM_WORKER, WireEntry, path_in, renumber};

pub(super) struct Importer {
    child: AgentId,
    interactive: bool,
    /// The sequence number in the parent's log of each entry that the worker has, by its number on the wire.
    places: HashMap<u64, u64>,
    known: HashSet<u64>,
    /// The worker's background commands that still run, and their ids here.
    jobs: HashMap<JobId, JobId>,
    questions: Vec<Question>,
}

struct Question {
    number: u64,
    seq: u64,
    always: Vec<StoredRule>,
}

impl Importer {
    pub fn new(child: AgentId, interactive: bool) -> Self {
        let (places, known, jobs, questions) = Default::default();
        Self { child, interactive, places, known, jobs, questions }
    }

    pub fn note_sent(&mut self, seq: u64) {
        self.place(seq, seq);
    }

    fn place(&mut self, number: u64, seq: u64) {
        self.places.insert(number, seq);
        self.known.insert(seq);
    }

    /// Returns whether the worker has this entry of the parent's log.
    pub fn is_known(&self, seq: u64) -> bool {
        self.known.contains(&seq)
    }

    pub fn is_answered(&self, state: &State) -> bool {
        self.questions.iter().any(|question| state.answers.contains_key(&question.seq))
    }

    /// Returns each new answer, with its question's number on the wire and the rules that "always" stands for.
    pub fn take_answers(&mut self, state: &State) -> Vec<(u64, Answer, Vec<StoredRule>)> {
        let answer = |question: &Question| state.answers.get(&question.seq).copied();
        let answered = self.questions.extract_if(.., |question| answer(question).is_some());
        answered.filter_map(|asked| Some((asked.number, answer(&asked)?, asked.always))).collect()
    }

    /// Turns `entries` into the `events` that follow `state`.
    pub fn import(
        &mut self,
        state: &State,
        entries: Vec<WireEntry>,
        events: &mut Vec<(AgentId, Event)>,
    ) -> Result<(), Stop> {
        let refusal = || Stop::failed("it sent an entry that this child could not have caused");
        let mut next_job = state.next_job();
        for (WireEntry { number, event, .. }, seq) in entries.into_iter().zip(state.seq + 1..) {
            let is_new = number > FROM_WORKER && !self.places.contains_key(&number);
            let mut event = renumber(event, |number| self.places.get(&number).copied())
                .filter(|event| {
                    state.agent(self.child).is_some_and(|by| self.could_cause(by, event))
                })
                .filter(|_| is_new)
                .ok_or_else(refusal)?;
            let is_name = |step: Component<'_>| matches!(step, Component::Normal(_));
            if path_in(&mut event).is_some_and(|path| !path.components().all(is_name)) {
                return Err(refusal());
            }
            match &mut event {
                Event::JobStarted { job, .. } => {
                    self.jobs.insert(*job, next_job);
                    (*job, next_job) = (next_job, next_job.plus(1));
                }
                Event::JobEnded { job, .. } => *job = self.jobs.remove(job).ok_or_else(refusal)?,
                Event::Asked { question } => {
                    self.questions.push(Question { number, seq, always: question.always.clone() });
                }
                _ => {}
            }
            self.place(number, seq);
            events.push((self.child, event));
        }
        Ok(())
    }

    fn could_cause(&self, child: &AgentState, event: &Event) -> bool {
        match event {
            Event::Opened { fork, .. } => fork.is_none(),
            // A negative cost would refill the budget.
            Event::Replied { usage, .. } | Event::Billed { usage } => {
                usage.cost_usd.is_none_or(|cost| cost >= 0.0)
            }
            Event::Asked { question } => {
                self.interactive && question.always.iter().all(|rule| rule.effect == Effect::Allow)
            }
            Event::Checked { check, .. } => {
                child.assignment.check.as_ref() == Some(&check.command)
                    && check.passed == (check.exit == Some(0))
            }
            Event::Notice { .. }
            | Event::Running
            | Event::Waiting
            | Event::Input { .. }
            | Event::Retried { .. }
            | Event::CaughtUp { .. }
            | Event::Tightened { .. }
            | Event::Trimmed { .. }
            | Event::Compacted { .. }
            | Event::CallStarted { .. }
            | Event::CallFinished { .. }
            | Event::Denied { .. }
            | Event::Read { .. }
            | Event::Shown { .. }
            | Event::Searched { .. }
            | Event::Changed { .. }
            | Event::Ran { .. }
            | Event::Todo { .. }
            | Event::Instructed { .. }
            | Event::JobStarted { .. }
            | Event::JobEnded { .. } => true,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use depute_log::Entry;
    use serde_json::{Value, json};

    use super::*;

    /// Offers `events` to a log of 100 entries, of which the worker was sent the seventh.
    fn admitted(events: &[Value]) -> Result<Vec<Value>, Stop> {
        let defined = json!({"type": "defined", "spec": {
            "agent_type": "code", "role": "", "tools": [], "rights": depute_log::StoredRights::default(), "context": "brief",
            "instructions": false, "decisions": [], "worktree": true, "remote": true, "require_plan": false,
        }});
        let started = json!({"type": "job_started", "job": 4, "command": "another agent's"});
        let parse = |event: &Value| serde_json::from_value::<Event>(event.clone()).unwrap();
        let entry = |event| Arc::new(Entry { seq: 100, at: 0, agent: AgentId::MAIN, event });
        let state = State::fold(&[entry(parse(&defined)), entry(parse(&started))]);
        let mut intake = Importer::new(AgentId::MAIN, false);
        intake.note_sent(7);
        let numbered = (events.iter().zip(FROM_WORKER + 1..)).map(|(event, number)| WireEntry {
            number,
            overheard: false,
            event: parse(event),
        });
        let mut appended = Vec::new();
        intake.import(&state, numbered.collect(), &mut appended)?;
        Ok(appended.iter().map(|(_, event)| json!(event)).collect())
    }

    fn call_of(reply: u64) -> Value {
        json!({"type": "call_started", "call": {"reply": reply, "index": 0}, "tool": "bash", "summary": ""})
    }

    #[test]
    fn numbers_are_put_in_the_parents_terms() {
        let job = json!({"type": "job_started", "job": 1, "command": "make"});
        let events = admitted(&[job, call_of(FROM_WORKER + 1), call_of(7)]).unwrap();
        assert_eq!(events[0]["job"], 5);
        assert_eq!(events[1..], [call_of(101), call_of(7)]);
    }

    #[test]
    fn what_a_child_cannot_cause_is_refused() {
        let usage =
            json!({"input": 0, "cache_read": 0, "cache_write": 0, "output": 0, "cost_usd": -9.0});
        let question =
            json!({"tool": "bash", "summary": "", "detail": "", "reason": "", "always": []});
        for event in [
            json!({"type": "configured", "options": {"mode": "full"}}),
            json!({"type": "assigned", "assignment": {}}),
            json!({"type": "answered", "question": 7, "answer": "always"}),
            json!({"type": "asked", "question": question}),
            json!({"type": "clarified", "asker": "a1", "index": 0, "question": "", "response": {"typed": "yes"}}),
            json!({"type": "reviewed", "review": {"reviewer": "a1", "passed": true}}),
            json!({"type": "checked", "check": {"command": "true", "exit": 0, "passed": true}}),
            json!({"type": "billed", "usage": usage}),
            json!({"type": "job_ended", "job": 4, "output": "", "stopped": false}),
            json!({"type": "ran", "command": "", "tail": "", "cwd": "../elsewhere"}),
            json!({"type": "opened", "model": "", "window": 1, "system": "", "tools": [], "fork": {"agent": "main", "seq": 7}}),
            call_of(8),
        ] {
            assert!(admitted(std::slice::from_ref(&event)).is_err(), "{event}");
        }
    }
}
