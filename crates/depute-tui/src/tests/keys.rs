//! What keys do.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use depute_log::{AgentId, Answer};
use depute_policy::Mode;
use serde_json::json;

use super::stage::Stage;
use crate::action::Action;

fn control(letter: char) -> KeyEvent {
    KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)
}

fn submit(text: &str) -> Vec<Action> {
    vec![Action::Submit(text.into())]
}

#[test]
fn a_question_that_arrives_in_mid_word_is_not_answered_by_that_word() {
    let mut stage = Stage::working();
    stage.type_text("do it ");
    let question = stage.ask("main", "bash", "make");
    assert_eq!(stage.type_text("anyway"), []);
    stage.view.now += 1_000;
    assert_eq!(stage.type_text(", yes"), []);
    assert!(stage.screen(80, 24).contains("do it anyway, yes"));
    stage.press(KeyCode::Tab);
    assert_eq!(stage.type_text("a"), []);
    assert_eq!(stage.type_text("\n"), [Action::Answer(question, Answer::Always)]);
    stage.press(KeyCode::Tab);
    assert_eq!(stage.press(KeyCode::Esc), Some(Action::Answer(question, Answer::No)));
    assert_eq!(stage.view.composer.text(), "do it anyway, yes");
}

#[test]
fn a_reply_to_a_plan_is_a_message_and_pasted_lines_are_no_command() {
    let mut stage = Stage::working();
    stage.configure("plan").report("main", "The plan.", json!({}));
    assert_eq!(stage.type_text("why not a map?\n"), submit("why not a map?"));
    stage.view.handle(Event::Paste("!important\ntouch x".into()));
    assert_eq!(stage.type_text("\n"), submit(" !important\ntouch x"));
}

#[test]
fn escape_leaves_a_child_before_it_stops_the_root() {
    let mut stage = Stage::working();
    stage.child("a1", "code", "work");
    stage.press(KeyCode::Tab);
    assert_eq!(stage.type_text("jx\n"), [Action::Cancel(AgentId::MAIN.plus(1))]);
    assert_eq!(stage.type_text("leave x alone\n"), submit("leave x alone"));
    assert_eq!(stage.view.shown, AgentId::MAIN.plus(1));
    assert_eq!([stage.press(KeyCode::Esc), stage.press(KeyCode::Esc)], [None, Some(Action::Stop)]);
}

#[test]
fn control_c_clears_then_stops_then_quits() {
    let mut stage = Stage::working();
    stage.type_text("draft");
    assert_eq!(
        [(); 3].map(|()| stage.press(control('c'))),
        [None, Some(Action::Stop), Some(Action::Quit)]
    );
    stage.press(KeyCode::Up);
    assert_eq!(stage.view.composer.text(), "draft");
}

#[test]
fn a_finished_plan_is_offered_and_then_nothing_is_animated() {
    let mut stage = Stage::working();
    assert!(stage.view.is_animated() && !Stage::new().view.is_animated());
    stage.configure("plan").report("main", "The plan.", json!({}));
    assert_eq!(stage.type_text("y"), [Action::ApprovePlan(Mode::Auto)]);
    assert!(!stage.view.is_animated());
}

#[test]
fn lines_pastes_and_history() {
    let mut stage = Stage::new();
    stage.type_text("one\\\ntwo");
    stage.press(control('j'));
    assert_eq!(stage.view.handle(Event::Paste("三\r\n".repeat(40))), None);
    assert!(stage.screen(60, 20).contains("❯ one\n  two\n  [paste 1: 40 lines]\n"));
    let whole = format!("one\ntwo{}", "\n三".repeat(40));
    assert_eq!(stage.type_text("\n"), submit(&whole));
    stage.type_text("draft");
    stage.press(KeyCode::Up);
    assert_eq!(stage.view.composer.text(), whole);
    stage.press(KeyCode::Down);
    assert_eq!(stage.view.composer.text(), "draft");
}

#[test]
fn commands_and_files_are_completed() {
    let mut stage = Stage::new();
    assert_eq!(stage.type_text("/mode\n"), submit("/mode"));
    assert_eq!(stage.type_text("/he\n"), submit("/help"));
    assert_eq!(stage.type_text("看@"), [Action::ListFiles]);
    stage.view.composer.set_files(["build/list.py", "src/账单 bill.py"].map(Into::into).into());
    assert_eq!(stage.type_text("bil\n\n"), submit("看@\"src/账单 bill.py\""));
}

#[test]
fn a_scrolled_transcript_stays_put_while_more_arrives() {
    let mut stage = Stage::new();
    (0..50).for_each(|number| _ = stage.say(&format!("message {number}")));
    stage.screen(60, 20);
    stage.press(KeyCode::PageUp);
    let before = stage.screen(60, 20);
    assert!(before.contains("message 40") && !before.contains("message 49"), "{before}");
    assert_eq!(stage.say("newest").screen(60, 20), before);
    (0..2).for_each(|_| _ = stage.press(KeyCode::PageDown));
    assert!(stage.screen(60, 20).contains("newest"));
}
