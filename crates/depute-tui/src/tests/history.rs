//! The screens of `/goal`, `/check`, `/rewind` and `/diff`.

use depute_undo::{Conflicts, Contribution, Edit, Means};
use insta::assert_snapshot;
use serde_json::json;

use super::stage::{DIFF, Stage};
use crate::action::RewindTo;
use crate::drive::history::rewind_dialog;
use crate::transcript::{Block, Changes};

#[test]
fn a_goal_and_a_check_in_the_status_line() {
    let mut stage = Stage::working();
    for (kind, text) in [("goal", "every total is right, even for no rows"), ("check", "pytest -q")]
    {
        stage.log("main", json!({"type": "aimed", "kind": kind, "stage": "set", "text": text}));
    }
    let line = |width| stage.screen(width, 12).lines().last().unwrap().to_owned();
    assert_snapshot!("aims", [60, 80, 120].map(line).join("\n"));
}

#[test]
fn the_choice_of_what_to_rewind() {
    let mut stage = Stage::new();
    let to = RewindTo { seq: 1, conflicts: Conflicts::Refuse, what: None };
    stage.view.menu = Some(rewind_dialog(to, "Fix the totals", &["app.py".into(), "b.py".into()]));
    assert_snapshot!("rewind", stage.screen(80, 14));
}

#[test]
fn changes_beside_their_receipts() {
    let mut stage = Stage::working();
    stage.child("a1", "code", "Guard the sum").child("a2", "code", "Format the code");
    let check = json!({"command": "pytest -q", "exit": 0, "passed": true});
    let warning = json!({"code": "unsupported_claim", "message": "it says that the tests pass, but ran none"});
    stage.report("a1", "", json!({ "check": check })).report(
        "a2",
        "",
        json!({"warnings": [warning]}),
    );
    let version = format!("644:3:{}", "a".repeat(40));
    let part = |agent: &str, path: &str, means, others: &[&str]| {
        let agent = agent.parse().unwrap();
        let change = json!({"path": path, "before": version, "after": version});
        let edit = Edit {
            change: serde_json::from_value(change).unwrap(),
            means: [means].into(),
            shared_with: others.iter().map(|other| other.parse().unwrap()).collect(),
            is_doubtful: false,
        };
        let reports = Vec::from_iter(stage.view.state.agent(agent).unwrap().report.clone());
        Contribution { agent, edits: vec![edit], is_unreported: reports.is_empty(), reports }
    };
    let parts = vec![
        part("main", "report.py", Means::FileTool, &[]),
        part("a1", "app.py", Means::Merge, &["a2"]),
        part("a2", "app.py", Means::Command, &["a1"]),
    ];
    let changes = Changes::new(parts, std::iter::repeat(DIFF.to_owned()), &stage.view.state);
    let mut stage = Stage::new();
    stage.view.print(Block::Changes(changes));
    assert_snapshot!("changes", stage.screen(80, 40));
}

#[test]
fn tries_side_by_side() {
    let mut stage = Stage::new();
    let standing = |agent, outcome, worktree: Option<&str>| {
        json!({"agent": agent, "model": "sonnet", "status": "completed", "outcome": outcome,
               "changed": ["app.py"], "tokens": 18_400, "worktree": worktree})
    };
    let tries = [
        standing("a1", "failed the check", Some("s-a1")),
        standing("a2", "won", None),
        standing("a3", "made the same change as a2", None),
    ];
    let choice = json!({"winner": "a2", "why": "a2 won, since 2 of 3 tries made the same change.", "tries": tries});
    stage.log("main", json!({"type": "chose", "choice": choice, "diffs": [DIFF, DIFF, DIFF]}));
    assert_snapshot!("tries", [stage.screen(110, 28), stage.screen(60, 40)].join("\n"));
}
