//! What goes into a command and what comes out of it: scripts, `map`'s templates, output and a hook's answer.
//!
//! Each parser gets the whole input. Nothing is run.
#![no_main]
#![allow(dead_code)]

#[path = "../../crates/depute-hooks/src/dialect.rs"]
mod dialect;
#[path = "../../crates/depute-batch/src/map/error.rs"]
mod error;
#[path = "../../crates/depute-hooks/src/event.rs"]
mod event;
#[path = "../../crates/depute-batch/src/items/mod.rs"]
mod items;
#[path = "../../crates/depute-hooks/src/outcome.rs"]
mod outcome;
#[path = "../../crates/depute-batch/src/map/quoting.rs"]
mod quoting;
#[path = "../../crates/depute-hooks/src/response.rs"]
mod response;
#[path = "../../crates/depute-shell/src/screen.rs"]
mod screen;
#[path = "../../crates/depute-batch/src/map/template.rs"]
mod template;

use depute_files::Redactor;
use depute_policy::Effect;
use depute_shell::{may_leave_running, stages_of_script};
use serde_json::{Value, json};

use self::event::{HookEvent, ToolUse};
use self::outcome::{Answer, BLOCKING_EXIT, HookOutcome};
use self::screen::Screen;
use self::template::Template;

/// One key starts with another, one holds another, and one ends as it starts.
const KEYS: [&str; 4] = ["sk-12345", "sk-12345678", "ann:sk-12345@db", "a1b2c3a1"];

/// This stands in for the error of `depute-batch`, which is slow to build.
#[derive(Debug)]
enum BatchError {
    Input(String),
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_output(bytes);
    if let Ok(text) = str::from_utf8(bytes) {
        check_script(text);
        check_template(text);
        check_hook(text);
    }
});

/// Output is the same however it is split, and keeps no colour and no key.
fn check_output(bytes: &[u8]) {
    let sizes = [usize::MAX, 1 + bytes.len() % 7];
    let [shown, split] = sizes.map(|size| {
        let mut screen = Screen::default();
        let settled: Vec<_> = bytes.chunks(size).flat_map(|piece| screen.push(piece)).collect();
        [&settled, screen.rest()].concat()
    });
    assert_eq!(shown, split);
    let is_utf16 = matches!(bytes, [0xfe | 0xff, ..]);
    if is_utf16 || !bytes.iter().any(|byte| b"\r\x08\x1b".contains(byte)) {
        assert_eq!(shown, bytes);
    } else {
        assert!(!shown.contains(&0x1b));
    }

    let redactor = Redactor::new(KEYS.map(String::from).into());
    let [clean, split] = sizes.map(|size| {
        let mut stream = redactor.stream();
        let passed: Vec<_> = bytes.chunks(size).flat_map(|piece| stream.push(piece)).collect();
        String::from_utf8_lossy(&[passed, stream.finish()].concat()).into_owned()
    });
    assert_eq!(clean, split);
    let at_once = redactor.redact(String::from_utf8_lossy(bytes));
    assert!(!KEYS.iter().any(|key| clean.contains(key) || at_once.contains(key)));
}

/// A script's failure is blamed on one command at most, and only on one that its success would vouch for.
fn check_script(script: &str) {
    let [passed, failed] = [0, 7].map(|exit| stages_of_script(script, Some(exit)));
    assert!(failed.iter().filter(|stage| stage.exit.is_some()).count() <= 1, "{failed:?}");
    assert!(passed.iter().zip(&failed).all(|(a, b)| a.exit.is_some() || b.exit.is_none()));
    assert!(!may_leave_running(script) || script.contains('&'));
}

/// A value gives a command the same words that a plain word would.
fn check_template(template: &str) {
    const PLAIN: &str = "\u{e000}";
    const AWKWARD: &str = "a 'b' \"c\" \\ #d\n;e";
    let fill = |value: &str| Template::command(template).fill(&value.into()).ok();
    let [plain, awkward] = [PLAIN, AWKWARD].map(fill);
    // `shlex` knows nothing of substitutions, or of the quotes within them.
    if let Some(words) = plain.as_deref().and_then(shlex::split)
        && !template.contains('$')
        && !template.contains(PLAIN)
    {
        let expected = words.iter().map(|word| word.replace(PLAIN, AWKWARD)).collect();
        assert_eq!(shlex::split(&awkward.unwrap()), Some(expected));
    }
}

/// Nothing that a hook prints lifts its own refusal, and a result that it hands back unchanged stays unchanged.
fn check_hook(stdout: &str) {
    let input = json!({"path": "a.txt"});
    let tool = ToolUse { name: "read_file", input: &input, id: "1" };
    let outcome = |event, code| {
        let mut outcome = HookOutcome::default();
        outcome.add(event, &Answer { label: "it", fails_closed: true, code, stdout, stderr: "" });
        outcome
    };
    for code in [0, 1, BLOCKING_EXIT] {
        let HookOutcome { block, permission, .. } = outcome(HookEvent::PreToolUse(tool), code);
        assert_eq!(block.is_some(), permission == Some(Effect::Deny));
        assert!(code == 0 || block.is_some());
    }
    assert_eq!(outcome(HookEvent::PostToolUse(tool, "1|a\n2|b\n[more]"), 0).permission, None);
    for tool in ["bash", "read_file", "edit_file", "grep"] {
        let exported = response::export(tool, &Value::Null, stdout);
        assert_eq!(response::import(tool, stdout, &exported), None);
    }
}
