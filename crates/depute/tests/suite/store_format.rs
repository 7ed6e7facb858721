//! What a released depute stored must open, whole, in every later one. The files in `fixtures` never change.

use std::path::{Path, PathBuf};

use depute_testkit::Mock;
use serde_json::Value;

use crate::script::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Whether `now` has all that `then` had. Fields may be added.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_store_of_format_1_opens_whole_and_its_session_goes_on() {
    let project = project();
    let store = project.depute_home().join("state/store.db");
    project.write(&store, std::fs::read(fixture("format-1.db")).unwrap());
    let expected: Value =
        serde_json::from_slice(&std::fs::read(fixture("format-1.json")).unwrap()).unwrap();
    let shown = project.depute(["show", "last", "--json"]).assert_code(0).json();
    assert!(keeps(&shown, &expected), "{shown}");

    let workspace = project.workspace().into_os_string().into_encoded_bytes();
    rusqlite::Connection::open(&store)
        .unwrap()
        .execute("UPDATE sessions SET workspace = ?1", [workspace])
        .unwrap();
    let mock = Mock::start(|_| say("Still here."));
    project.run(&mock, ["--resume", "last", "And now?"]).assert_code(0);
    let request = &mock.requests()[0];
    assert!(request.contains("Use every feature") && request.contains("Everything was used."));
}
