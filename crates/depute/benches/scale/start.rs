//! Starting up amid much that the user has stored.

use depute_testkit::{Project, Reply};
use serde_json::json;

use crate::drive::{drive, drive_alone};
use crate::table::{median, row, time, timed};
use crate::{project, scaled};

const STARTS: usize = 7;

/// From starting the process to the arrival of its first request.
pub fn time_to_start(project: &Project) -> String {
    time(median((0..STARTS).map(|_| drive_alone(project, &[], Vec::new()).steps[0].took)))
}

pub fn many_sessions() {
    let (project, count) = (project(), scaled(5_000));
    row("Start, in an empty folder", time_to_start(&project), "");

    let state = project.depute_home().join("state");
    let mut store = rusqlite::Connection::open(state.join("store.db")).unwrap();
    let copying = store.transaction().unwrap();
    for number in STARTS..count {
        let id = format!("{number:010x}");
        let session = "INSERT INTO sessions (id, workspace, created, updated, title, status, agents, tokens)
            SELECT ?1, workspace, created, updated, title, status, agents, tokens FROM sessions WHERE key = 1";
        let events =
            "INSERT INTO events SELECT ?1, seq, agent, at, body FROM events WHERE session = 1";
        copying.execute(session, [&id]).unwrap();
        copying.execute(events, [copying.last_insert_rowid()]).unwrap();
        project.write(state.join("sessions").join(id).join("lock"), "");
    }
    copying.commit().unwrap();
    drop(store);

    let listing = timed(|| {
        let lines = project.depute(["sessions"]).assert_code(0).stdout.matches("completed").count();
        assert_eq!(lines, count);
    });
    row(format!("Start, with {count} stored sessions"), time_to_start(&project), "");
    row(format!("`sessions`, with {count}"), time(listing), "");
}

pub fn many_types() {
    let (project, count) = (project(), scaled(400));
    for number in 1..=count {
        let about = "Use it when a change needs the eye of a specialist in this field. ".repeat(3);
        let body = "Study the code, weigh the options and report what you find.\n".repeat(100);
        let fields = format!("name: expert-{number}\ndescription: {about}\ntools: Read, Grep");
        let file = format!("---\n{fields}\n---\nYou are expert {number}.\n{body}");
        project.write(format!(".claude/agents/expert-{number}.md"), file);
    }
    let call =
        Reply::call("task", json!({"prompt": "Look.", "agent_type": format!("expert-{count}")}));
    let record = drive(&project, &[], vec![call], move |request| {
        Reply::text(format!("Has its role: {}", request.contains(&format!("are expert {count}."))))
    });
    record.steps[1].expect_result("Has its role: true");
    let kilobytes = record.steps[0].bytes as f64 / 1e3;
    let result = format!("{}; a first request of {kilobytes:.1} kB", time_to_start(&project));
    row(format!("Start, with {count} agent types"), result, "under 30 kB");
}
