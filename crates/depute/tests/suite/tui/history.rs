//! `/rewind` and `/diff`

use depute_testkit::{Reply, Request};

use super::*;

/// The root does what its latest message says: `#N put FILE TEXT`, `#N call TOOL JSON` or nothing.
fn obey(request: &Request) -> Reply {
    let text = request.user_text();
    let order = text.rsplit('#').next().unwrap().lines().next().unwrap();
    let words: Vec<_> = order.splitn(4, ' ').collect();
    match words[1..] {
        _ if !request.last_results().is_empty() => say(&format!("DONE_{}", words[0])),
        ["put", file, text] => write(file, &format!("{text}\n")),
        ["call", tool, arguments] => Reply::call(tool, serde_json::from_str(arguments).unwrap()),
        _ => say(&format!("DONE_{}", words[0])),
    }
}

impl Tui {
    /// Sends an order for `obey`, and waits for the end of its turn.
    #[track_caller]
    fn turn(&mut self, number: u32, order: &str) -> &mut Self {
        self.keys(&format!("#{number} {order}\r")).sees(&format!("DONE_{number}")).idle()
    }

    /// Goes back `messages` messages, and empties the input box if the message returns to it.
    #[track_caller]
    fn rewind(&mut self, messages: usize, choice: &str) -> &mut Self {
        self.keys("/rewind\r")
            .sees("Go back to before")
            .keys(&DOWN.repeat(messages - 1))
            .keys("\r");
        if !choice.is_empty() {
            self.sees("What goes back?").keys(choice);
        }
        match choice {
            "f" => self,
            _ => self.sees("taken back to here").keys("\x03").idle(),
        }
    }
}

fn last_told(mock: &Mock) -> String {
    mock.requests().last().unwrap().user_text()
}

#[test]
fn rewinding_both_leaves_nothing_to_tell_and_no_read_stale() {
    let (project, mock) = (project(), Mock::start(obey));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, "put a.txt one").turn(2, "put a.txt two").rewind(1, "b");
    tui.sees("put back  a.txt");
    assert_eq!(project.read("a.txt"), "one\n");
    tui.turn(3, "put a.txt three");
    assert_eq!(project.read("a.txt"), "three\n");
    assert!(!last_told(&mock).contains("#2") && !last_told(&mock).contains("history shows"));
}

#[test]
fn an_export_keeps_the_part_that_was_cut_but_not_as_context() {
    let (project, mock) = (project(), Mock::start(obey));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, "put a.txt one").turn(2, "put a.txt two").rewind(1, "b");
    tui.turn(3, "put b.txt three");
    assert_eq!(tui.keys("\x04").exit_code(), 0);
    let steps = crate::atif::oracle::export(&project, &mock)["steps"].to_string();
    let (before, after) = steps.split_once("The user rewound").unwrap();
    assert!(before.contains("#2") && after.contains("#1") && !after.contains("#2"), "{steps}");
}

#[test]
fn rewinding_the_conversation_keeps_the_files_and_guards_them() {
    let (project, mock) = (project(), Mock::start(obey));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, "put a.txt one").turn(2, "put a.txt two").rewind(1, "c");
    tui.turn(3, "put a.txt three").sees("after you read it");
    assert_eq!(project.read("a.txt"), "two\n");
    assert_contains(&last_told(&mock), "-one\n+two");
    assert!(!last_told(&mock).contains("#2"));
}

#[test]
fn rewinding_the_files_keeps_the_conversation_and_a_summary_keeps_the_fact() {
    let (project, mock) = (
        project(),
        Mock::start(|request| match request.tools.is_empty() {
            true => say("A summary."),
            false => obey(request),
        }),
    );
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, "put a.txt one").turn(2, "put b.txt two").rewind(1, "f");
    tui.sees("removed   b.txt").turn(3, "rest");
    assert!(last_told(&mock).contains("#2") && last_told(&mock).contains("Gone: b.txt"));
    tui.keys("/compact\r").sees("was summarised").idle().turn(4, "rest");
    let state = "Files changed: a.txt\nFiles whose latest change the user undid: b.txt";
    assert_contains(&last_told(&mock), state);
}

#[test]
fn a_rewind_that_drops_the_note_of_an_undo_tells_it_again_and_restores_the_todo_list() {
    let (project, mock) = (project(), Mock::start(obey));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, r#"call todo {"items":[{"content":"Write it","status":"completed"}]}"#);
    tui.turn(2, "put a.txt one").keys("/undo\r").sees("removed   a.txt");
    tui.turn(3, r#"call todo {"items":[{"content":"Write it","status":"pending"}]}"#);
    tui.rewind(1, "").turn(4, "rest");
    let told = last_told(&mock);
    assert!(!told.contains("#3") && told.contains("Your todo list may"), "{told}");
    assert_eq!(told.matches("Gone: a.txt").count(), 1);
}

#[test]
fn a_conflict_in_an_earlier_turn_stops_the_whole_rewind() {
    let (project, mock) = (project(), Mock::start(obey));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, "put a.txt one").turn(2, "put b.txt two");
    project.write("a.txt", "mine");
    tui.keys("/rewind\r").sees("2 files changed since").keys(DOWN).keys("\r");
    tui.sees("What goes back?").keys("b").sees("no file was touched").turn(3, "rest");
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["mine", "two\n"]);
    assert!(last_told(&mock).contains("#2") && !last_told(&mock).contains("history shows"));
}

#[test]
fn a_continued_child_is_rid_of_the_words_that_were_rewound() {
    let project = project();
    let mock = Mock::start(|request| if request.is_child() { say("ok") } else { obey(request) });
    let again = r#"call task {"prompt":"again","task_id":"a1"}"#;
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, r#"call task {"prompt":"first"}"#).turn(2, again).turn(3, "UNREAD");
    tui.rewind(2, "").turn(4, again);
    let requests = mock.requests();
    let told = requests.iter().rfind(|request| request.is_child()).unwrap().user_text();
    assert_contains(told.split("are withdrawn").nth(1).unwrap(), "\"#2 call task");
    assert!(!told.contains("UNREAD"), "{told}");
}

#[test]
fn the_diff_names_each_author_through_an_undo_and_a_redo() {
    let project = project();
    project.write("a.txt", "start\n").git_init();
    let mock = Mock::start(|request| match request.task() {
        "apart" => step(request, [write("b.txt", "merged line\n"), say("ok")]),
        "here" => step(request, [bash("echo second >> a.txt"), say("ok")]),
        _ => obey(request),
    });
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().turn(1, "put a.txt first");
    tui.turn(2, r#"call task {"prompt":"apart","isolation":"worktree","check":"test -f b.txt"}"#);
    tui.turn(3, r#"call agents {"action":"merge","id":"a1"}"#);
    tui.turn(4, r#"call task {"prompt":"here"}"#).keys("/undo\r").sees("Undid");
    tui.keys("/diff\r").sees("2 files changed by 2 agents").keys("/redo\r").sees("Redid");
    tui.keys("/diff\r").sees("2 files changed by 3 agents");
    tui.sees("a.txt +1 -1 · also changed by a2")
        .sees("a.txt +1 · by a command · also changed by main");
    tui.sees("apart · completed · merged from its worktree")
        .sees("The check `test -f b.txt` passed");
}

#[test]
fn an_edit_during_another_agents_command_belongs_to_the_editor() {
    let project = project();
    let latch = Latch::new();
    let held = latch.clone();
    let mock = Mock::start(move |request| match request.task() {
        "wait" => step(
            request,
            [bash("touch started; until [ -f a.txt ]; do sleep 0.05; done; rm started"), say("ok")],
        ),
        _ if request.turn() == 1 => write("a.txt", "one\n").when(&held),
        _ if request.turn() == 0 => task(json!({"prompt": "wait", "background": true})),
        _ => say("ROOT_DONE"),
    });
    let mut tui = Tui::open(&project, &mock, &["go"]);
    wait_until(|| project.path("started").exists());
    latch.open();
    tui.sees("ROOT_DONE")
        .idle()
        .keys("/diff\r")
        .sees("1 file changed by 1 agent")
        .sees("✓ main · completed");
}

#[test]
fn a_refusal_is_no_warning_and_outlasts_a_rewind_of_the_words_that_came_with_it() {
    let (project, mock) = (project(), Mock::start(obey));
    let mut tui = Tui::open(&project, &mock, &["--mode", "ask", "#1 put a.txt A"]);
    tui.sees("asks to use write_file").keys("i").sees("do instead?").keys("#2 nothing\r");
    tui.sees("DONE_2").idle().until(|screen| !screen.contains("Warning"));
    tui.rewind(1, "").turn(3, "nothing");
    let last = mock.requests().pop().unwrap();
    assert_contains(last.results()[0], "the user does not want this done");
    assert!(!last.contains("#2"));
}

#[test]
fn a_summary_keeps_no_reminder_of_a_plan_mode_that_has_ended() {
    let project = project();
    let mock = Mock::start(|it| if it.tools.is_empty() { say("SUMMARY") } else { obey(it) });
    let mut tui = Tui::open(&project, &mock, &["--mode", "plan"]);
    tui.idle().turn(1, "why?").keys("/mode auto\r").sees("auto · ").idle().turn(2, "nothing");
    assert_contains(&last_told(&mock), "Plan mode:");
    tui.keys("/compact\r").sees("was summarised").idle().turn(3, "nothing");
    assert!(last_told(&mock).contains("#1 why?") && !last_told(&mock).contains("Plan mode:"));
}

#[test]
fn the_first_message_is_tried_and_the_user_takes_another_try() {
    let project = crate::attempts::repository();
    let mock = Mock::start(|request| match request.is_child() {
        true if request.contains("# Change A") => say("WINNER: A"),
        true => {
            let text = if request.user_text().contains("-a1/") { "one" } else { "other" };
            step(request, [write("a.txt", text), say("TRIED")])
        }
        false => say("BY_THE_ROOT"),
    });
    let mut tui = Tui::open(&project, &mock, &["--attempts", "2"]);
    tui.idle().keys("go\r").sees("use /take ID").idle().keys("/take a2\r").sees("Took a2");
    assert_eq!(project.read("a.txt"), "other");
    tui.keys("and now?\r").sees("BY_THE_ROOT");
    assert_contains(&last_told(&mock), "The user took the work of a2");
}
