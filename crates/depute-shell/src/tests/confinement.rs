//! What the sandbox refuses.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;

use super::site::Site;
use crate::{Command, Confinement, End};

const NOBODY: u32 = 65534;

#[test]
fn everything_holds_for_an_ordinary_user_too() {
    if !rustix::process::geteuid().is_root() {
        // Nothing is skipped: the other tests already run as an ordinary user.
        return;
    }
    let mut tests = std::process::Command::new("/proc/self/exe");
    tests.args([
        "tests::confinement",
        "tests::lifetime",
        "tests::servers",
        "tests::settings",
        "tests::work",
    ]);
    tests.env_clear().envs(std::env::var_os("CI").map(|value| ("CI", value)));
    // The toolchain often lies in root's home, where no other user can run it.
    if std::process::Command::new(env!("CARGO")).arg("-V").uid(NOBODY).gid(NOBODY).output().is_err()
    {
        tests.args(["--skip", "cargo_test_passes"]);
    }
    // Skips are reported on stderr.
    tests.stderr(std::process::Stdio::inherit());
    let output = tests.current_dir("/").uid(NOBODY).gid(NOBODY).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[tokio::test]
async fn writes_stay_in_the_workspace() {
    for site in Site::each() {
        site.unconfined("echo old > ../outside/file; ln -s ../outside link").await;
        site.ok(
            site.writing(),
            "mkdir d; echo a > d/a; mv d/a b; echo x > /dev/null; echo t > $(mktemp)",
        )
        .await;
        assert_eq!(fs::read_to_string(site.workspace.join("b")).unwrap(), "a\n");
        for script in [
            "echo new > ../outside/file",
            "echo new > link/file",
            "touch ~/new",
            "python3 -c 'open(\"../outside/new\", \"w\")'",
            "python3 -c 'import os; os.truncate(\"link/file\", 0)'",
            "rm link/file",
            "mv ../outside/file .",
        ] {
            site.blocked(site.writing(), script).await;
        }
        site.run(site.writing(), "ln ../outside/file hard && echo new > hard").await;
        assert_eq!(site.unconfined("ls ../outside; cat ../outside/file").await, "file\nold\n");
    }
}

#[tokio::test]
async fn a_read_only_command_changes_nothing_but_its_scratch_folder() {
    for site in Site::each_with(|config, root| config.writable = vec![root.join("outside")]) {
        site.unconfined("echo old > file").await;
        let stamp = || {
            site.workspace
                .join("file")
                .metadata()
                .map(|file| (file.ctime(), file.ctime_nsec()))
                .unwrap()
        };
        let before = stamp();
        for script in [
            "echo new > file",
            "python3 -c 'open(\"new\", \"w\")'",
            "ln -s \"$PWD/file\" $TMPDIR/link; echo new > $TMPDIR/link",
            "echo new > ../*space/file",
            "echo new > ../outside/file",
            "chmod +x file",
            "chmod +x $TMPDIR/link",
            "python3 -c 'import os; os.fchmod(os.open(\"file\", 0), 0)'",
            "rm -f file",
        ] {
            site.blocked(site.reading(), script).await;
        }
        let quiet = "touch -d 2001-01-01 file; chown $UID file; python3 -c 'import os; os.setxattr(\"file\", \"user.a\", b\"\")'";
        site.run(site.reading(), quiet).await;
        assert_eq!(stamp(), before);
        let build = "cat file; cd $TMPDIR; touch tool; echo echo ran > tool; chmod +x tool; cp -p tool copy; ./copy";
        assert_eq!(site.ok(site.reading(), build).await, "old\nran\n");
        let times = "cd $TMPDIR; python3 -c 'import pathlib; pathlib.Path(\"new\").touch()'; touch -d @86400 tool; stat -c %Y tool; ls new";
        assert_eq!(site.ok(site.reading(), times).await, "86400\nnew\n");
        site.ok(site.writing(), "echo new > ../outside/file").await;
    }
}

#[tokio::test]
async fn key_files_and_deputes_home_are_out_of_reach() {
    for site in Site::each_with(|config, root| {
        config.cache_dir = root.join("home/depute/cache");
        config.protected = vec![root.join("home/depute")];
        config.writable = vec![root.join("home/depute/hooks")];
        config.hidden = vec![root.join("home/depute/keys")];
    }) {
        site.unconfined("cd; mkdir -p .ssh depute/hooks; echo SECRET | tee .ssh/id .netrc depute/keys; echo open > note").await;
        for confinement in [site.writing(), site.reading()] {
            let script =
                "cat ~/.ssh/id ~/.netrc ~/depute/keys ~/note 2>/dev/null; mkdir -p $GOCACHE";
            assert_eq!(site.ok(confinement.clone(), script).await, "open\n");
            site.blocked(confinement, "echo x > ~/depute/hooks/new").await;
        }
    }
}

#[tokio::test]
async fn namespaces_leave_no_capabilities() {
    if let Some(site) = Site::namespaces() {
        let status = site.ok(site.writing(), "grep -E 'CapPrm|NoNewPrivs' /proc/self/status").await;
        assert_eq!(status, "CapPrm:\t0000000000000000\nNoNewPrivs:\t1\n");
    }
}

#[tokio::test]
async fn a_signal_gives_its_code_in_the_sandbox_too() {
    for site in Site::each() {
        assert_eq!(site.run(site.writing(), "kill -9 $$").await.end, End::Exited(137));
    }
}

#[tokio::test]
async fn a_git_file_grants_nothing_in_a_repository_that_does_not_own_it() {
    for site in Site::each() {
        site.unconfined("git init -q ../outside; echo 'gitdir: ../outside/.git' > .git").await;
        site.blocked(site.writing(), "echo x > ../outside/.git/new").await;
    }
}

#[tokio::test]
async fn servers_outside_are_reached_only_with_the_network_on() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("echo hi > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for site in Site::each() {
        let _socket = UnixListener::bind(site.root.join("outside/socket")).unwrap();
        let connect_unix = "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"../outside/socket\")'";
        site.unconfined(connect_unix).await;
        site.blocked(site.writing(), connect_unix).await;
        site.blocked(site.writing(), &connect).await;
    }
    for site in Site::each_with(|config, _| config.network = true) {
        site.ok(site.writing(), &connect).await;
    }
}

#[tokio::test]
async fn commands_cannot_look_into_one_another() {
    for site in Site::each() {
        let writer = site.ok(site.writing(), "sleep 100 & echo -n $!").await;
        site.blocked(site.reading(), &format!("echo x > /proc/{writer}/cwd/new")).await;
    }
}

#[tokio::test]
async fn an_ordinary_failure_is_not_blamed_on_the_sandbox() {
    for site in Site::each() {
        let outcome = site.run(site.writing(), "ls missing").await;
        assert_eq!((outcome.end, outcome.blocked), (End::Exited(2), None));
    }
}

#[tokio::test]
async fn the_private_tmp_can_be_worked_in() {
    if let Some(site) = Site::namespaces() {
        let name = format!("/tmp/depute-test-{}", std::process::id());
        let outcome =
            site.run(site.writing(), &format!("mkdir {name}; cd {name}; echo kept > file")).await;
        assert!(!fs::exists(name).unwrap());
        for confinement in [site.writing(), Confinement::Unconfined] {
            let next = Command { cwd: &outcome.cwd, confinement, ..site.command("cat file") };
            assert_eq!(site.shell.run(next).await.unwrap().output, "kept\n");
        }
    }
}
