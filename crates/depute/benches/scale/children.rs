//! Many children: at once, queued, and against a server that keeps failing.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use depute_testkit::{Latch, Project, Reply, Request};
use serde_json::json;

use crate::drive::{Record, Step, bash, drive, read};
use crate::process::leaving_no_process;
use crate::table::{mebibytes, row, time};
use crate::{project, scaled};

const NOTE: &str = "the contents of the note";
const SOAK_PARALLEL: usize = 128;

pub fn at_once() {
    let (count, latch, arrived) = (scaled(1_000), Latch::new(), AtomicUsize::new(0));
    let flags = ["--max-parallel", &count.to_string()];
    let record = drive(&with_note(), &flags, vec![fan_out(count)], move |request| {
        if arrived.fetch_add(1, Ordering::Relaxed) + 1 == count {
            latch.open();
        }
        child(request).when(&latch)
    });
    let end = all_reported(&record, count);
    assert!(record.peak_in_flight >= count);
    let result = format!("{} at the peak, in {}", mebibytes(end.holds.peak_memory), time(end.took));
    row(format!("{count} children at once"), result, "under 250 MiB");
}

pub fn items() {
    for (count, target) in [(scaled(1_000), ""), (scaled(10_000), "no more time than above")] {
        let record = drive(&with_note(), &[], vec![fan_out(count)], child);
        let end = all_reported(&record, count);
        let (each, peak) = (time(end.took / count as u32), mebibytes(end.holds.peak_memory));
        row(format!("`items`, {count}"), format!("{each} for each; {peak} at the peak"), target);
    }
}

pub fn soak() {
    let (count, faults) = (scaled(10_000), Arc::new(Mutex::new(Faults::default())));
    let flags = ["--max-parallel", &SOAK_PARALLEL.to_string(), "--stall-timeout", "2"];
    let script = {
        let faults = faults.clone();
        move |request: &Request| {
            let uses_shell = request.turn() == 0 && request.task().ends_with("09");
            let reply = if uses_shell { bash("cat note.txt") } else { child(request) };
            faults.lock().unwrap().spoil(request.task(), reply)
        }
    };
    // The first command starts the sandbox, which stays for the session.
    let (project, calls) = (with_note(), vec![bash("true"), fan_out(count)]);
    let record = leaving_no_process(|| drive(&project, &flags, calls, script));
    let end = all_reported(&record, count);
    let (before, after) = (record.steps[1].holds, end.holds);
    assert!(after.files <= before.files, "{} open files became {}", before.files, after.files);
    // Idle connections stay in the pool, with some that lost the race against one that came free.
    assert!(after.sockets <= before.sockets + 2 * SOAK_PARALLEL, "{} sockets", after.sockets);

    let Faults { requests, injected, .. } = *faults.lock().unwrap();
    let measure = format!("Soak: {count} children, {injected} of {requests} requests failed");
    row(measure, format!("all reported in {}; no process left", time(end.took)), "");
    let descriptors = format!(
        "{} → {} files, {} → {} sockets",
        before.files, after.files, before.sockets, after.sockets
    );
    row("Soak: descriptors, before and after", descriptors, "only idle connections more");
    let memory = format!("{} → {}", mebibytes(before.memory), mebibytes(after.memory));
    row("Soak: memory, before and after", memory, "near its start");
}

#[derive(Default)]
struct Faults {
    requests: usize,
    injected: usize,
    by_task: HashMap<String, u8>,
}

impl Faults {
    /// Fails one request in five, but no child's more than twice: so no child has a reason to give up.
    fn spoil(&mut self, task: &str, reply: Reply) -> Reply {
        self.requests += 1;
        let suffered = self.by_task.entry(task.to_owned()).or_default();
        if self.injected >= self.requests / 5 || *suffered == 2 {
            return reply;
        }
        *suffered += 1;
        self.injected += 1;
        match self.injected % 8 {
            0 => Reply::status(429, "slow down").header("retry-after-ms", 10),
            1 => Reply::status(500, "internal error"),
            2 => Reply::status(529, "overloaded"),
            3 => Reply::dropped(),
            4 => reply.cut(),
            5 => reply.error_midstream(),
            6 => reply.silent(),
            _ => reply.keep_alives_only(),
        }
    }
}

fn with_note() -> Project {
    let project = project();
    project.write("note.txt", NOTE);
    project
}

fn item(number: usize) -> String {
    format!("item {number:05}")
}

fn fan_out(count: usize) -> Reply {
    let items: Vec<_> = (0..count).map(item).collect();
    Reply::call("task", json!({"prompt": "{item}", "items": items}))
}

/// Reads the note, then reports on its own item.
fn child(request: &Request) -> Reply {
    match request.results().first() {
        None => read("note.txt", 1, 1),
        Some(result) if result.contains(NOTE) => Reply::text(format!("Saw {}", request.task())),
        Some(result) => Reply::text(*result),
    }
}

/// Checks every child's report, and returns the step that brought them to the root.
fn all_reported(record: &Record, count: usize) -> &Step {
    let children = &record.output["agents"].as_array().unwrap()[1..];
    assert_eq!(children.len(), count);
    for (number, child) in children.iter().enumerate() {
        let is_right = child["text"] == format!("Saw {}", item(number));
        assert!(is_right && child["status"] == "completed", "{child}");
    }
    record.steps.last().unwrap().expect_result(&format!("{count} completed"))
}
