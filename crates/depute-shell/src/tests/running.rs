//! Commands come back, with the right output.

use std::fs;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::site::{NEVER, Site};
use crate::{Captured, Command, Confinement, End, Preference, Program, ShellError};

#[tokio::test]
async fn output_is_in_order_and_the_end_is_reported() {
    let site = Site::new(Preference::None);
    for (script, code, output) in [
        ("echo a; echo b >&2; echo c; exit 3", 3, "a\nb\nc\n"),
        ("kill -9 $$", 137, ""),
        ("cat", 0, ""),
        ("", 0, ""),
        ("set -eu; false; echo no", 1, ""),
        ("set -x; true", 0, "++ true\n"),
        ("trap 'echo bye' EXIT; (exit 4)", 4, "bye\n"),
        ("cat <<E\n\\$x\nE", 0, "$x\n"),
        ("{ : </dev/tty; } 2>/dev/null || echo $GIT_PAGER", 0, "cat\n"),
        ("sleep 100 & echo hi", 0, "hi\n"),
    ] {
        let outcome = site.run(Confinement::Unconfined, script).await;
        assert_eq!((outcome.end, outcome.output.as_str()), (End::Exited(code), output), "{script}");
    }
}

#[tokio::test]
async fn a_background_flood_does_not_hold_the_call_open() {
    let site = Site::new(Preference::None);
    assert_eq!(site.run(Confinement::Unconfined, "yes & exit 7").await.end, End::Exited(7));
}

#[tokio::test]
async fn the_final_folder_is_reported() {
    let site = Site::new(Preference::None);
    for (script, folder) in [
        ("mkdir a; cd a", "a"),
        ("cd a; exit 1", "a"),
        ("trap : EXIT; cd a", "a"),
        ("(cd a)", ""),
        ("mkdir a/b; cd a/b; rmdir ../b", "a"),
    ] {
        assert_eq!(
            site.run(Confinement::Unconfined, script).await.cwd,
            site.workspace.join(folder),
            "{script}"
        );
    }
}

#[tokio::test]
async fn a_timeout_asks_first_and_then_kills() {
    let site = Site::new(Preference::None);
    let script = "trap 'echo asked' TERM; while :; do sleep 100 & wait; done";
    let command = Command { timeout: Some(Duration::from_millis(500)), ..site.command(script) };
    let outcome = site.shell.run(command).await.unwrap();
    assert_eq!((outcome.end, outcome.output.as_str()), (End::TimedOut, "asked\n"));
}

#[tokio::test]
async fn live_output_can_be_read_before_the_command_is_cancelled() {
    let site = Site::new(Preference::None);
    let (spill, cancel) = (site.root.join("new/log"), CancellationToken::new());
    let command = Command {
        spill: Some(&spill),
        live: true,
        cancel: &cancel,
        ..site.command("echo up; sleep 100")
    };
    let watch = async {
        while fs::read(&spill).unwrap_or_default() != b"up\n" {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        cancel.cancel();
    };
    let (outcome, _) =
        tokio::join!(site.shell.run(command), tokio::time::timeout(Duration::from_secs(10), watch));
    let outcome = outcome.unwrap();
    assert_eq!((outcome.end, outcome.output.as_str()), (End::Cancelled, "up\n"));
}

#[tokio::test]
async fn a_huge_script_runs_and_bad_commands_are_refused() {
    let site = Site::new(Preference::None);
    assert_eq!(
        site.unconfined(&format!("x={}; echo ${{#x}}", "a".repeat(3_000_000))).await,
        "3000000\n"
    );
    let run = |command| site.shell.run(command);
    assert!(matches!(run(site.command("echo \0")).await, Err(ShellError::Nul)));
    let gone = site.root.join("gone");
    assert!(matches!(
        run(Command { cwd: &gone, ..site.command("ls") }).await,
        Err(ShellError::MissingFolder(_))
    ));
    let confined = Command { confinement: site.reading(), ..site.command("touch x") };
    assert!(matches!(run(confined).await, Err(ShellError::NoSandbox)));
    assert!(!site.workspace.join("x").exists());
}

#[tokio::test]
async fn a_program_gets_input_and_variables_and_may_ignore_them() {
    fn sendable<T: Send>(future: T) -> T {
        future
    }
    let site = Site::new(Preference::None);
    let input = "x".repeat(300_000);
    let run = |script| {
        let (cwd, stdin, timeout) = (&*site.workspace, input.as_bytes(), Duration::from_secs(20));
        sendable(site.shell.run_program(Program {
            script,
            cwd,
            stdin,
            env: &[("WHO", "me")],
            timeout,
            cancel: &NEVER,
        }))
    };
    let expected = Captured { end: End::Exited(2), stdout: input.clone(), stderr: "me\n".into() };
    assert_eq!(run("cat; echo $WHO >&2; exit 2").await.unwrap(), expected);
    assert_eq!(run("true").await.unwrap().end, End::Exited(0));
    assert_eq!(
        sendable(site.shell.run(site.command("echo ${WHO-unset}"))).await.unwrap().output,
        "unset\n"
    );
}
