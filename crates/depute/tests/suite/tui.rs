//! The terminal UI, through the real binary in a pseudo-terminal.

mod aims;
mod asking;
mod commands;
mod history;
mod running;

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use depute_testkit::{Latch, Mock, Project, Signal};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use serde_json::json;

use crate::script::*;

const PATIENCE: Duration = Duration::from_secs(20);
const ESCAPE: &str = "\x1b[27u";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";

struct Tui {
    child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    terminal: vt100::Parser,
    raw: Vec<u8>,
}

impl Tui {
    fn open(project: &Project, mock: &Mock, args: &[&str]) -> Self {
        let mut command = project.command(project.model_args(mock));
        command.args(args);
        Self::start(command)
    }

    fn start(mut command: Command) -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let flags =
            rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, []).unwrap(), flags, 0.into()).unwrap();
        tcsetwinsize(&theirs, Winsize { ws_row: 50, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        command
            .stdin(theirs.try_clone().unwrap())
            .stdout(theirs.try_clone().unwrap())
            .stderr(theirs);
        // SAFETY: between fork and exec, this makes two system calls and allocates nothing.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(std::os::fd::BorrowedFd::borrow_raw(0))?)
            });
        }
        let (keyboard, (sender, output)) = (File::from(ours), channel());
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 8192];
            while let Ok(length @ 1..) = screen.read(&mut bytes) {
                let _ = sender.send(bytes[..length].to_vec());
            }
        });
        let (child, terminal) = (command.spawn().unwrap(), vt100::Parser::new(50, 100, 0));
        Self { child, keyboard, output, terminal, raw: Vec::new() }
    }

    fn keys(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn until(&mut self, holds: impl Fn(&str) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(&self.terminal.screen().contents()) {
            let left = deadline.saturating_duration_since(Instant::now());
            let Some(bytes) = self.output.recv_timeout(left).ok().filter(|_| !left.is_zero())
            else {
                panic!("the screen stayed at:\n{}", self.terminal.screen().contents());
            };
            self.terminal.process(&bytes);
            self.raw.extend(bytes);
        }
        self
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        self.until(|screen| screen.contains(text))
    }

    #[track_caller]
    fn idle(&mut self) -> &mut Self {
        self.sees("What should be done?")
    }

    /// Waits for the end, and checks that the terminal is as it was.
    #[track_caller]
    fn exit_code(&mut self) -> i32 {
        self.sees("Go on with: depute --resume");
        let screen = self.terminal.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert!(tcgetattr(&self.keyboard).unwrap().local_modes.contains(LocalModes::ICANON));
        self.child.wait().unwrap().code().unwrap()
    }
}

impl Drop for Tui {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn without_a_terminal_it_points_to_run() {
    let run = project().depute(["hello"]);
    run.assert_code(2);
    assert_contains(&run.stderr, "depute run PROMPT");
}

#[test]
fn memory_is_shown_edited_and_deleted() {
    let project = project();
    project.write("a.txt", "one\ntwo\n");
    crate::memory::teach(&project, "FIRST", "a.txt:1");
    crate::memory::teach(&project, "SECOND", "a.txt:2");
    let mock = Mock::start(|_| say("ANSWERED"));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().keys("/memory\r").sees("1 FIRST (a.txt:1)");
    tui.keys("/memory edit 1\r")
        .sees("/memory edit 1 FIRST")
        .keys(" AMENDED\r")
        .sees("Changed fact 1.");
    tui.keys("/memory delete 2\r").sees("Deleted: SECOND");
    tui.keys("/memory delete 2\r").sees("no fact 2");
    tui.keys("/clear\r").until(|screen| !screen.contains("SECOND")).idle();
    tui.keys("hello\r").sees("ANSWERED");
    let request = &mock.requests()[0];
    assert!(request.contains("FIRST AMENDED (a.txt:1)") && !request.contains("SECOND"));
    tui.keys("/memory delete all\r").sees("Deleted 1 fact.");
    tui.keys("/memory\r").sees("Nothing is remembered");
}

#[test]
fn it_names_what_is_passed_over_and_runs_a_command() {
    let project = project();
    project.write("opencode.json", r#"{"share": "auto"}"#);
    project.write(".claude/commands/triage.md", "Sort ticket $ARGUMENTS.");
    let mock = Mock::start(|_| say("SORTED"));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().sees("Passed over: opencode.json (share).");
    tui.keys("/triage 31\r").sees("SORTED");
    assert!(mock.requests()[0].contains("Sort ticket 31."));
}

#[test]
fn an_mcp_servers_prompt_is_suggested_and_sent_without_the_files_that_it_names() {
    let project = crate::mcp_client::with_stub("stub", "rich", json!({}));
    project.write("notes.txt", "ATTACHED_TEXT");
    let mock = Mock::start(|_| say("REVIEWED"));
    let mut tui = Tui::open(&project, &mock, &[]);
    tui.idle().keys("/mcp__stub__rev").sees("NUMBER [FOCUS] Review a change");
    tui.keys("iew 7\r").sees("REVIEWED");
    assert!(
        mock.requests()[0].contains("See @notes.txt")
            && !mock.requests()[0].contains("ATTACHED_TEXT")
    );
}

#[test]
fn a_childs_edit_is_approved_shown_undone_and_the_session_resumed() {
    let project = project();
    project
        .write("notes.txt", "ATTACHED_TEXT")
        .write(".claude/commands/greet.md", "Greet $ARGUMENTS");
    let mock = delegating(json!({"prompt": "write it", "description": "Write 文件"}), |request| {
        step(request, [write("out.txt", "fresh line\n"), say("Written \x1b]0;owned\x07.")])
    });
    let mut tui = Tui::open(&project, &mock, &["--mode", "ask", "use @notes.txt"]);
    tui.sees("a1 asks to use write_file").sees("+ fresh line").keys("y").sees("ROOT_DONE").idle();
    assert_eq!(project.read("out.txt"), "fresh line\n");
    let requests = mock.requests();
    assert!(requests[0].contains("ATTACHED_TEXT"));
    assert!(requests[1].contains("use @notes.txt") && !requests[1].contains("ATTACHED_TEXT"));
    assert!(tui.raw.contains(&7) && !tui.raw.windows(3).any(|bytes| bytes == b"\x1b]0"));

    tui.keys("/diff\r").sees("1 + fresh line").keys("/undo\r").sees("removed   out.txt");
    assert!(!project.path("out.txt").exists());
    tui.keys("/redo\r").sees("put back  out.txt");
    assert!(project.path("out.txt").exists());
    tui.keys("/report page.html\r").sees("Wrote ").keys("!echo $((6 * 7))-ran\r").sees("42-ran");
    assert_contains(&project.read("page.html"), "Write 文件");
    tui.keys("/greet Ada\r").until(|screen| screen.matches("ROOT_DONE").count() == 2).idle();
    let last = mock.requests().pop().unwrap();
    assert!(["Greet Ada", "42-ran"].iter().all(|told| last.contains(told)));
    assert!(!last.contains("undid"), "the redo left nothing to tell");

    // The new session stays unused, so `last` is still the first.
    tui.keys("/clear\r").until(|screen| !screen.contains("ROOT_DONE")).idle().keys("\x04");
    assert!(tui.child.wait().unwrap().success());
    let mut tui = Tui::open(&project, &mock, &["--resume", "last"]);
    tui.sees("Greet Ada").keys("/rewind\r").sees("Go back to before").keys("\r");
    tui.until(|screen| screen.matches("ROOT_DONE").count() == 1 && screen.contains("❯ Greet Ada"));
    assert_eq!(tui.keys("\x03\x04").exit_code(), 0);
}

#[test]
fn escape_spares_a_background_child_which_can_be_corrected_and_a_signal_restores_the_terminal() {
    let (project, latch, never) = (project(), Latch::new(), Latch::new());
    project.write("a.txt", "a");
    let held = latch.clone();
    let mock = Mock::start(move |request| match request.task() {
        "behind" => step(request, [read("a.txt").when(&held), say("BEHIND_DONE")]),
        "ahead" => say("never").when(&never),
        _ => step(
            request,
            [
                task(json!({"prompt": "behind", "background": true})),
                task(json!({"prompt": "ahead"})),
                say("ROOT_DONE"),
            ],
        ),
    });
    let mut tui = Tui::open(&project, &mock, &["go"]);
    tui.sees("2 running").keys(ESCAPE).sees("1 running · 1 stopped");
    tui.keys(&format!("\t{DOWN}\rleave b alone\r")).sees("queued: leave b alone");
    latch.open();
    tui.sees("BEHIND_DONE").keys(ESCAPE).sees("ROOT_DONE");
    let told =
        |request: &&std::sync::Arc<depute_testkit::Request>| request.contains("leave b alone");
    assert_eq!(mock.requests().iter().find(told).unwrap().task(), "behind");

    let pid = rustix::process::Pid::from_child(&tui.child);
    rustix::process::kill_process(pid, Signal::TERM).unwrap();
    assert_eq!(tui.exit_code(), 130);
}

#[test]
fn approving_a_plan_leaves_plan_mode_with_the_history() {
    let project = project();
    let mock =
        Mock::start(|request| step(request, [say("THE_PLAN"), write("a.txt", "a"), say("BUILT")]));
    let mut command = project.command(project.model_args(&mock));
    command.args(["--mode", "plan"]).env("EDITOR", "echo FROM_EDITOR >");
    let mut tui = Tui::start(command);
    tui.idle().keys("\x07").sees("❯ FROM_EDITOR").keys("\r");
    tui.sees("Carry out this plan?").keys("y").sees("BUILT").sees("auto · mock-model");
    assert_eq!(project.read("a.txt"), "a");
    assert!(mock.requests()[1].contains("THE_PLAN") && mock.requests()[1].contains("FROM_EDITOR"));
}

#[test]
fn keys_that_arrive_at_once_are_all_read_without_another_key() {
    let (project, mock) = (project(), Mock::start(|_| say("HELLO")));
    let mut tui = Tui::open(&project, &mock, &[]);
    // This is more than one read of the terminal takes, as when tmux or dictation types it.
    tui.idle().keys(&format!("{}LAST_WORD", "word ".repeat(600))).sees("LAST_WORD");
}

#[test]
fn the_first_start_asks_for_trust_and_a_key_once() {
    let project = project();
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}});
    project.write(".claude/settings.json", hooks.to_string());
    let mock = Mock::builder().key(Project::KEY).start(|_| say("HELLO"));
    // A named provider without a key asks as no provider does, but probes no port.
    let mut tui = Tui::start(project.command(["--model", "anthropic/claude-test"]));
    tui.sees("Trust this project?").sees("touch hooked");
    assert!(!project.path("hooked").exists());
    tui.keys("y")
        .sees("Choose a model provider")
        .keys(UP)
        .keys(UP)
        .keys("\r")
        .sees("The server's address");
    tui.keys(&format!("{}\rmock-model\r{}\r", mock.url(), Project::KEY)).sees("mock-model").idle();
    assert!(
        project.path("hooked").exists() && !String::from_utf8_lossy(&tui.raw).contains("made-up")
    );
    assert_contains(&project.read(project.depute_home().join(".env")), &mock.url());
    Tui::start(project.command(["hi"])).sees("HELLO");
}
