//! Whole screens.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use depute_log::{AgentId, Update};
use insta::assert_snapshot;
use ratatui::style::Color;
use serde_json::json;

use super::stage::{DIFF, Stage, draw, text_of};
use crate::first_start::{draw_dialog, provider_dialog, trust_dialog};
use crate::theme::Theme;

fn delegating() -> Stage {
    let mut stage = Stage::working();
    stage.call("main", "task", "three things");
    stage.child("a1", "explore", "Find the callers").child("a2", "code", "修复发票的日期 🎉");
    stage.child("a3", "code", "Run the tests").call("a2", "bash", "pytest -q");
    let task = json!({"text": "<task>\nFind every caller of total.\n</task>"});
    stage.log("a1", json!({"type": "input", "origin": "task", "content": task}));
    stage.call("a1", "read_file", "app.py").finish("a1", "a\nb\nc", false);
    let receipt = json!({
        "read": ["app.py"],
        "citations": [{"path": "app.py", "line": 90, "verdict": "missing"}],
        "warnings": [{"code": "bad_citation", "message": "app.py:90 does not exist"}],
    });
    stage.reply("a1", json!({"text": "It is called at app.py:90."}), 150_000);
    stage.report("a1", "It is called at app.py:90.", receipt);
    for _ in 0..4 {
        stage.finish("a3", "", false).call("a3", "read_file", "a.py");
    }
    stage
}

#[test]
fn a_conversation_folded_and_unfolded() {
    let mut stage = Stage::working();
    let items = json!([{"content": "Read", "status": "completed"}, {"content": "Fix it", "status": "in_progress"}, {"content": "Test"}]);
    stage.reply("main", json!({"text": "I will **look** first.", "thinking": "One.\nTwo."}), 10);
    stage.log("main", json!({"type": "todo", "items": items}));
    stage.call("main", "bash", "pytest").finish("main", "1\n2\n3\n4\n5\n6\n7\n8", true);
    stage.call("main", "edit_file", "app.py");
    stage.log(
        "main",
        json!({"type": "changed", "changes": [{"path": "app.py"}], "uncertain": false}),
    );
    stage.finish("main", "edited", false);
    stage.log("main", json!({"type": "said", "content": {"text": "and the docs"}}));
    stage.view.update(&Update::Text { agent: AgentId::MAIN, text: "Now:\n```py\nx = 1".into() });
    assert_snapshot!("conversation", stage.screen(80, 46));
    stage.press(KeyEvent::new(KeyCode::Char('o'), KeyModifiers::CONTROL));
    let unfolded = stage.screen(80, 60);
    assert!(
        unfolded.contains("∴ One.\n  Two.") && unfolded.contains("    7\n    8\n"),
        "{unfolded}"
    );
}

#[test]
fn the_tree_at_two_widths_and_one_child() {
    let mut stage = delegating();
    assert_snapshot!("tree", stage.screen(110, 24));
    assert_snapshot!("tree_60_columns", stage.screen(60, 24));
    stage.press(KeyCode::Tab);
    stage.press(KeyCode::Down);
    assert_snapshot!("child", stage.screen(90, 26));
}

#[test]
fn a_team_shows_its_board() {
    let mut stage = Stage::working();
    stage.define("a1", "code", Some("backend")).start("a1", json!({"description": "The API"}));
    for (subject, after) in [("Schema", vec![]), ("Routes", vec![1]), ("Docs", vec![2])] {
        let call = json!({"reply": 0, "index": 0});
        stage.log(
            "main",
            json!({"type": "task_added", "subject": subject, "blocked_by": after, "call": call}),
        );
    }
    stage.log("a1", json!({"type": "task_done", "task": 1}));
    stage.log("a1", json!({"type": "task_claimed", "task": 2, "announce": false}));
    assert_snapshot!("board", stage.screen(80, 24));
}

#[test]
fn of_five_hundred_children_the_running_and_the_doubtful_show() {
    let mut stage = Stage::working();
    for number in 1..=500 {
        let id = format!("a{number}");
        stage.define(&id, "explore", None).start(&id, json!({"item": format!("file{number}.py")}));
        let warning = json!([{"code": "no_tool_calls", "message": "it used no tool"}]);
        match number {
            317 => _ = stage.report(&id, "Fine.", json!({ "warnings": warning })),
            ..498 => _ = stage.report(&id, "Fine.", json!({})),
            _ => {}
        }
    }
    assert_snapshot!("five_hundred", stage.screen(100, 24));
    stage.press(KeyCode::Tab);
    stage.type_text("w");
    assert!(stage.screen(100, 24).contains("❯ ├ ▲ a317"));
}

#[test]
fn approvals_name_who_asks_and_show_the_command_or_diff() {
    let mut stage = delegating();
    let first = stage.ask("a2", "bash", "make deploy \\\n  ENV=live");
    assert!(stage.view.should_ring);
    assert_snapshot!("approve_command", stage.screen(80, 24));
    stage.log("a2", json!({"type": "answered", "question": first, "answer": "no"}));
    stage.ask("main", "edit_file", DIFF);
    assert_snapshot!("approve_diff", stage.screen(60, 24));
}

#[test]
fn the_first_start() {
    let mut trust = trust_dialog(&[".mcp.json: start `npx docs-server`".into()]);
    assert_snapshot!("trust", text_of(&draw(60, 14, |frame| draw_dialog(frame, &mut trust))));
    let mut provider = provider_dialog("Nothing is set up.".into());
    let screen = text_of(&draw(70, 24, |frame| draw_dialog(frame, &mut provider)));
    assert!(screen.contains("❯ anthropic") && screen.contains("A server of my own"), "{screen}");
}

#[test]
fn a_retry_voids_what_streamed_and_a_reply_replaces_it() {
    let mut stage = Stage::working();
    let stream = |text: &str| Update::Text { agent: AgentId::MAIN, text: text.into() };
    stage.view.update(&stream("VOID"));
    stage.log("main", json!({"type": "retried", "attempt": 1, "wait_ms": 500, "reason": "cut"}));
    stage.view.update(&stream("WHO"));
    let screen = stage.reply("main", json!({"text": "WHOLE"}), 1).screen(80, 24);
    assert_eq!((screen.matches("VOID").count(), screen.matches("WHO").count()), (0, 1));
}

#[test]
fn no_size_of_screen_panics_and_no_escape_is_drawn() {
    let evil = "\x1b]0;x\x07中\x1b[2J\u{9b}\u{202e}";
    let mut stage = delegating();
    stage.say(evil).child("a4", evil, evil).call("a4", evil, evil).report("a4", evil, json!({}));
    stage.reply(
        "main",
        json!({"text": format!("&#27; `{evil}`\n```sh\n{evil}\n```\n|{evil}|\n|-|")}),
        1,
    );
    stage.view.handle(crossterm::event::Event::Paste(format!("{evil}\n{evil}")));
    for step in 0..3 {
        for (width, height) in [0, 1, 2, 3, 4, 5, 7, 12, 100]
            .into_iter()
            .flat_map(|w| [0, 1, 2, 3, 6, 60].map(|h| (w, h)))
        {
            let buffer = draw(width, height, |frame| stage.view.draw(frame));
            let drawn = String::from_iter(buffer.content.iter().map(|cell| cell.symbol()));
            assert!(!drawn.contains(|c: char| c.is_control() || c == '\u{202e}'), "{drawn:?}");
        }
        assert!(!stage.view.plain_text().contains('\x1b'));
        match step {
            0 => stage.view.shown = "a4".parse().unwrap(),
            _ => _ = stage.ask("a2", "bash", evil),
        }
    }
}

#[test]
fn themes_follow_the_setting_and_the_environment() {
    let colours = |setting, name: &str, value: &str| {
        let mut buffer = draw(100, 24, |frame| delegating().view.draw(frame));
        Theme::choose(setting, &[(name.to_owned(), value.to_owned())].into()).apply(&mut buffer);
        buffer.content.iter().flat_map(|cell| [cell.fg, cell.bg]).collect::<Vec<_>>()
    };
    assert!(colours(None, "NO_COLOR", "").contains(&Color::Yellow));
    assert!(!colours(None, "COLORFGBG", "0;15").contains(&Color::Yellow));
    assert!(!colours(Some("light"), "COLORFGBG", "15;0").contains(&Color::Yellow));
    assert!(colours(Some("dark"), "NO_COLOR", "1").iter().all(|colour| *colour == Color::Reset));
}
