//! A patch or a notebook's text changes only what it names, and remembered lines are found only where they stand.
//!
//! The input is the change, `|` and the file.
#![no_main]

#[path = "../../crates/depute-memory/src/anchor.rs"]
#[allow(dead_code)]
mod anchor;

use depute_files::{DocumentError, Editable, FilePatch, Hunk, apply_hunks, parse_patch};
use depute_types::ToolCall;
use serde_json::json;

use self::anchor::{Anchor, Lines};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (change, file) = input.split_once('|').unwrap_or((input, ""));
    // With these, a file's bytes are not simply its text.
    let is_plain = !input.contains(['\r', '\0', '\u{feff}']);
    for patch in parse_patch(change).into_iter().flatten() {
        if let FilePatch::Update { hunks, .. } = patch
            && let Ok(patched) = apply_hunks(file.as_bytes(), &hunks)
            && is_plain
        {
            check_hunks(file, &hunks, str::from_utf8(&patched).unwrap());
        }
    }
    if is_plain {
        assert_eq!(parse_patch(change), parse_patch(&change.replace('\n', "\r\n")));
        check_whole_patch(file, change);
    }
    check_shell_patch(change);
    check_notebook(file, change);
    check_anchor(file, change);
});

/// Hunks add and remove as many lines as they say.
fn check_hunks(before: &str, hunks: &[Hunk], after: &str) {
    let has_words = |line: &&str| line.contains(char::is_alphanumeric);
    let count = |text: &str| text.lines().filter(has_words).count();
    let removed: usize = hunks.iter().map(|hunk| count(&hunk.old.join("\n"))).sum();
    let added: usize = hunks.iter().map(|hunk| count(&hunk.new.join("\n"))).sum();
    assert_eq!(count(before) + added, count(after) + removed, "{after:?}");
}

/// A patch that removes every line and adds others gives exactly those.
fn check_whole_patch(before: &str, after: &str) {
    let marked = |mark: &str, text: &str| -> String {
        text.split('\n').map(|line| format!("{mark}{line}\n")).collect()
    };
    let lines = marked("-", before) + &marked("+", after);
    let patch = format!("*** Begin Patch\n*** Update File: a\n{lines}*** End Patch");
    let [FilePatch::Update { hunks, .. }] = &parse_patch(&patch).unwrap()[..] else { panic!() };
    let patched = apply_hunks(marked("", before).as_bytes(), hunks).unwrap();
    assert_eq!(String::from_utf8(patched).unwrap(), marked("", after));
}

/// A command counts as a patch only if the patch is all that lies between its first line and its last.
fn check_shell_patch(command: &str) {
    let arguments = json!({"command": command});
    let call = ToolCall { id: "1".into(), name: "bash".into(), arguments, fault: None };
    if let Some(patch) = call.direct().arguments["input"].as_str() {
        let (first, rest) = command.trim().split_once('\n').unwrap();
        let last = rest.strip_prefix(patch).unwrap().strip_prefix('\n').unwrap();
        assert!(first.contains(last) && !first.contains([';', '$', '`', '(', '>']));
    }
}

/// A notebook's own text changes nothing, and any other text is what the notebook shows afterwards.
fn check_notebook(file: &str, text: &str) {
    let Some(view) = view_of(file.as_bytes()) else { return };
    let notebook = Editable::new("a.ipynb".as_ref(), Some(file.as_bytes()));
    assert_eq!(notebook.stored(view.into()), Err(DocumentError::Unchanged));
    let Ok(stored) = notebook.stored(text.into()) else { return };
    let shown = view_of(&stored).expect("it is still a notebook");
    if text.starts_with("# %%") && !text.contains("base64") {
        assert_eq!(sources(&shown), sources(text));
    }
}

fn view_of(file: &[u8]) -> Option<String> {
    let notebook = Editable::new("a.ipynb".as_ref(), Some(file));
    let view = notebook.bytes().filter(|view| *view != file)?;
    Some(String::from_utf8(view.to_vec()).unwrap())
}

fn sources(view: &str) -> Vec<&str> {
    let lines = view.lines().map(|line| line.trim_end_matches('\r'));
    lines
        .filter(|line| !line.is_empty() && !line.starts_with("#>") && !line.starts_with("# %%"))
        .collect()
}

fn check_anchor(before: &str, after: &str) {
    let first = 1 + after.len() % 8;
    let cited = (first, first + before.len() % 3);
    let Some(anchor) = Anchor::new(&Lines::of(before), cited.0, cited.1) else { return };
    let (start, end) = anchor.find(&Lines::of(before)).expect("nothing has changed");
    assert!(cited.0 <= start && end <= cited.1);
    if let Some(found) = anchor.find(&Lines::of(after)) {
        assert_eq!(lines_at(after, found), lines_at(before, cited));
    }
}

fn lines_at(text: &str, (first, last): (usize, usize)) -> Vec<&str> {
    text.lines().take(last).skip(first - 1).map(str::trim).filter(|line| !line.is_empty()).collect()
}
