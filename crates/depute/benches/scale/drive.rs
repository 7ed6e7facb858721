//! Runs depute against a script, and records each of the root's requests from outside.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use depute_testkit::{Mock, Project, Reply, Request, Usage};
use serde_json::{Value, json};

use crate::process::Holdings;

pub const PROMPT: &str = "Never touch the vendor folder.";
const ANSWER: &str = "That is all.";
/// A run that takes longer has hung.
const DEADLINE: Duration = Duration::from_secs(300);

/// One request of the root.
pub struct Step {
    pub at: Instant,
    /// Since the reply before it was handed to the server, or since the process was started.
    pub took: Duration,
    /// The result of the call before it.
    pub result: String,
    pub bytes: usize,
    pub tokens: u64,
    pub has_prompt: bool,
    pub holds: Holdings,
}

pub struct Record {
    /// Step `n` follows the root's reply number `n`, counted from 1.
    pub steps: Vec<Step>,
    /// The result object.
    pub output: Value,
    pub billed: Usage,
    pub peak_in_flight: usize,
}

/// The root makes `calls`, one a turn, and then answers. `others` answers for children and the summariser.
pub fn drive(
    project: &Project,
    flags: &[&str],
    calls: Vec<Reply>,
    others: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Record {
    let (pid, steps) = (Arc::new(OnceLock::new()), Arc::new(Mutex::new(Vec::new())));
    let (replied, turns) = (Arc::new(Mutex::new(Instant::now())), calls.len() + 1);
    let mock = Mock::builder().keep_requests(false).start({
        let (pid, steps, replied) = (pid.clone(), steps.clone(), replied.clone());
        move |request| {
            if request.is_child() || request.tools.is_empty() {
                return others(request);
            }
            let (mut steps, mut replied) = (steps.lock().unwrap(), replied.lock().unwrap());
            let reply = calls.get(steps.len()).cloned().unwrap_or_else(|| Reply::text(ANSWER));
            steps.push(Step {
                at: request.at,
                took: request.at - *replied,
                result: request.last_results().concat(),
                bytes: request.raw.len(),
                tokens: request.tokens(),
                has_prompt: request.contains(PROMPT),
                holds: Holdings::of(*pid.wait()),
            });
            *replied = Instant::now();
            reply
        }
    });
    let max_turns = turns.saturating_mul(2).to_string();
    *replied.lock().unwrap() = Instant::now();
    let running = project.spawn(&mock, [flags, &["--max-turns", &max_turns, PROMPT]].concat());
    pid.set(running.pid()).unwrap();
    let output = running.wait_up_to(DEADLINE).assert_code(0).json();

    let steps = std::mem::take(&mut *steps.lock().unwrap());
    assert_eq!((output["text"].as_str(), steps.len()), (Some(ANSWER), turns));
    Record { steps, output, billed: mock.billed(), peak_in_flight: mock.peak_in_flight() }
}

/// A run in which only the root may ask anything.
pub fn drive_alone(project: &Project, flags: &[&str], calls: Vec<Reply>) -> Record {
    drive(project, flags, calls, |_| Reply::status(400, "only the root was expected"))
}

pub fn read(path: &str, first_line: usize, lines: usize) -> Reply {
    Reply::call("read_file", json!({"path": path, "offset": first_line, "limit": lines}))
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

impl Step {
    #[track_caller]
    pub fn expect_result(&self, wanted: &str) -> &Self {
        assert!(self.result.contains(wanted), "expected {wanted:?} in:\n{}", self.result);
        self
    }
}
