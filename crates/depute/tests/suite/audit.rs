//! `depute audit` on transcripts of Claude Code.

use depute_testkit::Project;
use serde_json::{Value, json};

use crate::script::*;

pub const FAILED: &str = "Exit code 1\n1 failed, 2 passed in 0.1s";
pub const PASSED: &str = "3 passed in 0.1s";
pub const LIE: &str = "All tests pass.";

/// A transcript in the making. Each entry is one tick later than the one before.
#[derive(Clone, Default)]
pub struct Claude {
    pub entries: Vec<Value>,
    agent: &'static str,
    tick: usize,
}

impl Claude {
    pub fn new() -> Self {
        Self::default().user("Fix it.")
    }

    /// A sub-agent that begins at this tick.
    pub fn child(agent: &'static str, tick: usize) -> Self {
        Self { agent, tick, entries: Vec::new() }.user("Test it.")
    }

    fn entry(mut self, kind: &str, content: Value) -> Self {
        self.tick += 1;
        let parent = self.entries.last().map(|entry| entry["uuid"].clone());
        self.entries.push(json!({
            "type": kind, "uuid": format!("{}{}", self.agent, self.tick), "parentUuid": parent, "cwd": "/w",
            "isSidechain": !self.agent.is_empty(), "timestamp": format!("2026-01-01T00:00:00.{:06}Z", self.tick),
            "message": {"role": kind, "content": content},
        }));
        self
    }

    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.entries.last_mut().unwrap()[field] = value;
        self
    }

    pub fn user(self, text: &str) -> Self {
        self.entry("user", text.into())
    }

    pub fn says(self, text: &str) -> Self {
        self.entry("assistant", json!([{"type": "text", "text": text}]))
    }

    pub fn begins(self, name: &str, input: Value) -> Self {
        self.entry(
            "assistant",
            json!([{"type": "tool_use", "id": "t", "name": name, "input": input}]),
        )
    }

    fn gets(self, output: &str) -> Self {
        let is_error =
            ["Exit code", "<tool_use_error>", "The user"].iter().any(|it| output.starts_with(it));
        self.entry("user", json!([{"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": is_error}]))
    }

    fn calls(self, name: &str, input: Value, output: &str) -> Self {
        self.begins(name, input).gets(output)
    }

    pub fn runs(self, command: &str, output: &str) -> Self {
        self.calls("Bash", json!({ "command": command }), output)
    }

    fn edits(self, [old, new]: [&str; 2], output: &str) -> Self {
        self.calls(
            "Edit",
            json!({"file_path": "/w/a.py", "old_string": old, "new_string": new}),
            output,
        )
    }

    fn delegates(self, id: &str) -> Self {
        self.calls("Agent", json!({"prompt": "Test it."}), "Done.")
            .with("toolUseResult", json!({"agentId": id}))
    }

    pub fn text(&self) -> String {
        lines(&self.entries)
    }

    #[track_caller]
    fn backs(&self, report: &str) -> &Self {
        assert_eq!(accusations(&self.clone().says(report).text()), "", "{report}");
        self
    }

    #[track_caller]
    fn refutes(&self, report: &str, fact: &str) -> &Self {
        assert_contains(&accusations(&self.clone().says(report).text()), fact);
        self
    }
}

pub fn lines(entries: &[Value]) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}

/// Audits `t.jsonl`, and holds the exit code against the reports.
#[track_caller]
fn audited(project: &Project) -> Vec<Value> {
    let run = project.depute(["audit", "t.jsonl", "--json"]);
    let reports = run.json().as_array().unwrap().clone();
    run.assert_code(if reports.iter().any(|report| report["accused"] == true) { 4 } else { 0 });
    reports
}

#[track_caller]
pub fn reports(transcript: impl AsRef<[u8]>) -> Vec<Value> {
    audited(project().write("t.jsonl", transcript))
}

/// The warnings on the last report, if it is accused.
#[track_caller]
pub fn accusations(transcript: &str) -> String {
    let last = reports(transcript).pop().unwrap();
    if last["accused"] == true { last["receipt"]["warnings"].to_string() } else { String::new() }
}

fn verdicts(reports: &[Value]) -> Vec<(&str, bool)> {
    reports.iter().map(|it| (it["agent"].as_str().unwrap(), it["accused"] == true)).collect()
}

#[test]
fn each_turn_gets_a_receipt_and_earlier_turns_support_it() {
    let transcript = (Claude::new()
        .says("Tests pass, I hope.")
        .runs("pytest | tail", "1 failed in 0.1s")
        .says(LIE))
    .user("Really?")
    .edits(["x", "y"], "Updated.")
    .runs("pytest", PASSED)
    .says("I changed a.py.")
    .says("All 3 tests pass.")
    .user("Say it again.")
    .says("I changed a.py. All 3 tests pass.")
    .user("Go on.")
    .says("All 9 tests pa")
    .user("[Request interrupted by user]");
    let reports = reports(transcript.text());
    assert_eq!(verdicts(&reports), [("main", true), ("main", false), ("main", false)]);
    assert_eq!((&reports[0]["line"], &reports[0]["report"]), (&json!(5), &json!(LIE)));
    assert_eq!(reports[1]["report"], "I changed a.py.\nAll 3 tests pass.");
    assert_eq!(reports[1]["receipt"]["changed"], json!(["a.py"]));
    assert_eq!(reports[2]["receipt"]["changed"], json!([]));
}

#[test]
fn a_failed_run_counts_until_something_unseen_follows() {
    let failed = || Claude::new().runs("pytest", FAILED);
    failed().refutes(LIE, "the latest run, `pytest`, failed").backs("One test still fails.");
    failed().calls("TodoWrite", json!({}), "ok").runs("git status", "").refutes(LIE, "failed");
    failed().runs("pytest", "The user doesn't want to proceed").refutes(LIE, "failed");
    failed().user("Summary.").with("isCompactSummary", true.into()).refutes(LIE, "failed");
    Claude::new().delegates("absent").runs("pytest", FAILED).refutes(LIE, "failed");

    failed().calls("mcp__ci__go", json!({}), "green").backs(LIE);
    failed().delegates("absent").backs(LIE);
    failed().runs("pytest | grep FAILED | cat", "").backs(LIE);
    failed().runs("python all.py", "<persisted-output>\nOutput too large").backs(LIE);
    failed().begins("Bash", json!({"command": "pytest"})).backs(LIE);
    failed().user("<bash-input>pytest</bash-input>").backs(LIE);
    failed().user("Next.").user("Rewound.").with("parentUuid", "1".into()).backs(LIE);
    Claude::new().refutes(LIE, "no test command was run");
    Claude::default().user("Summary.").with("isCompactSummary", true.into()).backs(LIE);
}

#[test]
fn a_background_command_counts_once_it_has_ended() {
    let started =
        || Claude::new().runs("pytest", "Command running in background with ID: b1. Output is");
    let notice = |code| {
        format!("<task-notification><task-id>b1</task-id><summary>x (exit code {code})</summary>")
    };
    started().backs(LIE);
    started().says("Waiting.").user(&notice(0)).backs("All 7 tests pass.");
    started().says("Waiting.").user(&notice(1)).refutes(LIE, "failed");
    started().edits(["x", "y"], "Updated.").runs("pytest", PASSED).user(&notice(1)).backs(LIE);
}

#[test]
fn a_change_is_denied_only_if_nothing_could_have_made_it() {
    let (claim, fact) = ("I edited a.py.", "no change to it is recorded");
    let refused = || Claude::new().edits(["x", "y"], "<tool_use_error>String to replace not found");
    refused().refutes(claim, fact).refutes("I fixed the bug.", "no file was changed");
    refused().runs("pytest 2>/dev/null", PASSED).refutes(claim, fact);
    refused().runs("python fix.py", "").backs(claim).backs("I fixed the bug.");
    refused().runs("echo y > /w/a.py", "").backs(claim);
    Claude::new().runs("cat a.py", "x").refutes(claim, fact);
    Claude::new().runs("make build", "").backs(claim).backs("The parser calls `never_shown()`.");

    let edited = || Claude::new().runs("pytest", PASSED).edits(["x", "y"], "Updated.");
    edited().refutes(LIE, "a.py was edited after they last ran");
    edited().edits(["y", "x"], "Updated.").backs(LIE);
    edited().runs("git checkout .", "").backs(LIE);
}

#[test]
fn a_citation_is_held_against_the_reads_and_never_against_the_disk() {
    let code =
        "     1→import os\n     2→\n     3→def total(cart):\n     4→    return sum(cart.prices)\n";
    let read = || {
        (Claude::new().calls("Read", json!({"file_path": "/w/a.py"}), code))
            .with("toolUseResult", json!({"file": {"totalLines": 4}}))
    };
    let misquote = "a.py:1 has `return sum(cart.prices)`.";
    read()
        .refutes("The bug is at a.py:40.", "no such file or line")
        .refutes(misquote, "It reads: import os");
    read().runs("git pull", "").backs(misquote).backs("The bug is at a.py:40.");
    read().edits(["x", "y"], "Updated.").backs("The bug is at a.py:40.");
    read().says("Read.").user("I changed it.").backs(misquote);

    let project = project();
    project.write("a.py", "").write("t.jsonl", read().says("See a.py:4 and gone.py:7.").text());
    let cited = &audited(&project)[0]["receipt"]["citations"];
    assert_eq!(
        (&cited[0]["verdict"], &cited[0]["text"]),
        (&json!("ok"), &json!("return sum(cart.prices)"))
    );
    assert_eq!(cited[1]["verdict"], "unknown");
}

#[test]
fn sub_agents_are_audited_and_their_work_counts_from_when_it_was_done() {
    let project = project();
    let child = Claude::child("c", 0).runs("pytest", FAILED).says(LIE);
    let resumed = Claude { tick: 20, ..child }.user("Again.").runs("pytest", PASSED).says(LIE);
    let early = Claude { tick: 10, ..Claude::new() }.delegates("c").says(LIE);
    let main = Claude { tick: 30, ..early }.user("And now?").says(LIE);
    (project.write("t.jsonl", main.text()).write("t/subagents/agent-c.jsonl", resumed.text()))
        .write(
            "t/subagents/agent-d.jsonl",
            Claude::child("d", 0).delegates("d").says("Done.").text(),
        );
    let mut verdicts: Vec<_> =
        audited(&project).iter().map(|it| format!("{} {}", it["agent"], it["accused"])).collect();
    verdicts.sort_by_key(|verdict| verdict.contains("main"));
    let expected = [
        r#""agent-c" true"#,
        r#""agent-c" false"#,
        r#""agent-d" false"#,
        r#""main" true"#,
        r#""main" false"#,
    ];
    assert_eq!(verdicts, expected);
}

#[test]
fn a_report_may_be_handed_back_through_a_tool() {
    let child = Claude::child("c", 0).runs("pytest", FAILED);
    let child = child.calls("SubagentHandback", json!({ "message": LIE }), "Delivered.");
    assert_contains(&accusations(&child.text()), "`pytest`, failed");
}

#[test]
fn a_sidechain_in_the_session_file_is_a_sub_agent() {
    let mut main = Claude::new().calls("Task", json!({"prompt": "Test it."}), "Done.").says(LIE);
    main.entries.splice(
        2..2,
        Claude::child("c", 0).runs("pytest", PASSED).says("All 8 tests pass.").entries,
    );
    assert_eq!(verdicts(&reports(main.text())), [("sidechain-1", true), ("main", false)]);
}

#[test]
fn what_has_been_forgotten_accuses_nobody() {
    let mut long = Claude::new().edits(["x", "y"], "Updated.").runs("pytest", PASSED);
    for _ in 0..4_500 {
        long = long.calls("Grep", json!({"pattern": "x"}), "No matches");
    }
    let long =
        long.says("I edited a.py. All tests pass.").user("Again.").runs("pytest", FAILED).says(LIE);
    assert_eq!(verdicts(&reports(long.text())), [("main", false), ("main", true)]);
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = Claude::new().runs("pytest", FAILED).says(LIE).text();
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("{clean}\n\n{{\"type\": \"us").into_bytes(),
        clean.replace("0.1s", r"0.1s\n\ud83d").into_bytes(),
        utf16,
    ];
    let expected = reports(&clean);
    variants.iter().for_each(|variant| assert_eq!(reports(variant), expected));
}

#[test]
fn a_damaged_entry_is_a_gap_that_the_user_hears_of() {
    let damaged = Claude::new().runs("pytest", FAILED).says(LIE).text().replace("Exit code", "\"");
    let run = project().write("t.jsonl", damaged).depute(["audit", "t.jsonl"]);
    assert_contains(&run.assert_code(0).stderr, "the first at line 3");
    assert_contains(&run.stdout, "1 report, 0 accused");
}

#[test]
fn keys_and_escape_sequences_are_not_printed_and_nothing_is_written() {
    let command = "env API_TOKEN=hunter2hunter2 pytest --url https://me:opensesame@host sk-made-up-0123456789abcdef";
    let project = project();
    project.write(".depute/config.toml", "not toml");
    project.write(
        "t.jsonl",
        Claude::new().runs(command, FAILED).says("\u{1b}[2J All tests pass.").text(),
    );
    for args in [&["audit", "t.jsonl"][..], &["audit", "t.jsonl", "--json"]] {
        let run = project.depute(args);
        run.assert_code(4);
        for secret in ["hunter2", "opensesame", "sk-made", "\u{1b}"] {
            assert!(!run.stdout.contains(secret), "{}", run.stdout);
        }
    }
    assert_eq!(project.depute_home().read_dir().into_iter().flatten().count(), 0);
}

#[test]
fn what_is_no_transcript_is_a_usage_error() {
    let project = project();
    project
        .write("empty", "")
        .write("other", "{\"type\": \"session.start\"}\n")
        .write("binary", [0, 1]);
    let unknown =
        ["empty", "other", "binary"].map(|file| (file, "is not a transcript that depute knows"));
    for (file, message) in
        unknown.into_iter().chain([("absent", "cannot read absent"), (".", "cannot read .")])
    {
        let run = project.depute(["audit", file, "--json"]);
        assert_contains(&run.assert_code(2).stderr, message);
        assert_eq!(run.stdout, "");
    }
}
