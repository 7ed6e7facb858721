//! Ordinary work goes on inside the sandbox.

use super::site::Site;
use crate::{Backend, Confinement, End};

async fn has(site: &Site, program: &str) -> bool {
    let found = site.run(Confinement::Unconfined, &format!("{program} --version")).await.end
        == End::Exited(0);
    if !found {
        println!("skipped: {program} is not available");
    }
    found
}

#[tokio::test]
async fn git_commits_in_a_repository() {
    for site in Site::each() {
        site.unconfined("git init -q").await;
        assert_eq!(
            site.ok(site.writing(), "echo a > a; git status -s; git add a; git commit -qm one")
                .await,
            "?? a\n"
        );
        assert_eq!(site.ok(site.reading(), "git status -s; git log --format=%s").await, "one\n");
    }
}

#[tokio::test]
async fn git_commits_in_a_linked_worktree() {
    for site in Site::each() {
        site.unconfined("w=$PWD; cd ../outside; git init -q; git commit -qm one --allow-empty; git worktree add -qb side \"$w\"").await;
        let script = "echo a > a; git add a; git diff --cached --name-only; git commit -qm two; git log --format=%s";
        assert_eq!(site.ok(site.writing(), script).await, "a\ntwo\none\n");
        site.blocked(site.writing(), "echo x > ../outside/file").await;
        if site.shell.backend() == Backend::Bubblewrap {
            for file in [
                ".git",
                "../outside/.git/hooks/new",
                "../outside/.git/config",
                "../outside/.git/worktrees/*/commondir",
            ] {
                site.blocked(site.writing(), &format!("echo x > {file}")).await;
            }
        }
    }
}

#[tokio::test]
async fn pytest_passes() {
    for site in Site::each() {
        if has(&site, "pytest").await {
            site.unconfined("echo 'def test_a(tmp_path): (tmp_path / \"a\").touch()' > test_a.py")
                .await;
            assert!(site.ok(site.reading(), "pytest -q -W error").await.contains("1 passed"));
            assert!(site.ok(site.writing(), "pytest -q -W error").await.contains("1 passed"));
        }
    }
}

#[tokio::test]
async fn cargo_test_passes() {
    for site in Site::each() {
        if has(&site, "cargo").await {
            site.unconfined(
                "cargo init -q --lib --name sample --vcs none && cargo generate-lockfile --offline",
            )
            .await;
            assert!(
                site.ok(site.reading(), "cargo test --lib --offline").await.contains("1 passed")
            );
            assert!(
                site.ok(site.writing(), "cargo test --lib --offline").await.contains("1 passed")
            );
        }
    }
}

#[tokio::test]
async fn later_commands_reach_and_stop_a_server_under_bubblewrap() {
    for site in Site::each().filter(|site| site.shell.backend() == Backend::Bubblewrap) {
        let server = "import socket; s = socket.create_server(('127.0.0.1', 8000)); open('up', 'w').close()\n\
                      while True: c = s.accept()[0]; print('log'); c.send(b'hello'); c.close()";
        let start = format!(
            "python3 -c \"{server}\" & until [ -e up ]; do sleep 0.01; done; echo $! > pid"
        );
        site.ok(site.writing(), &start).await;
        for confinement in [site.writing(), site.reading()] {
            assert_eq!(site.ok(confinement, "cat < /dev/tcp/127.0.0.1/8000").await, "hello");
        }
        site.ok(site.writing(), "kill $(<pid) && while kill -0 $(<pid); do sleep 0.01; done").await;
    }
}
