//! Ordinary work goes on inside the sandbox.

use depute_testkit::skip_without;

use super::site::Site;
use crate::{Backend, Command, Confinement, End};

async fn has(site: &Site, program: &str) -> bool {
    let found = site.run(Confinement::Unconfined, &format!("{program} --version")).await.end
        == End::Exited(0);
    if !found {
        skip_without(program);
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
        if site.shell.backend() == Backend::Namespaces {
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
async fn git_commits_from_one_package_of_a_repository() {
    for site in Site::each() {
        // Git looks past an empty `.git`.
        site.unconfined("git init -q; mkdir -p apps/web apps/.git").await;
        let cwd = &site.workspace.join("apps/web");
        let script =
            "touch a; git add a; git commit -qm one; git log --format=%s; touch ../b 2>/dev/null";
        let confinement = Confinement::Workspace { folders: vec![cwd.clone()] };
        let outcome =
            site.shell.run(Command { cwd, confinement, ..site.command(script) }).await.unwrap();
        assert_eq!((outcome.output.as_str(), outcome.end), ("one\n", End::Exited(1)));
    }
}

#[tokio::test]
async fn npmrc_keeps_its_registry_and_loses_its_token() {
    for site in Site::each() {
        site.unconfined(
            "printf 'registry=https://example.com\n//example.com/:_authToken=SECRET\n' > ~/.npmrc",
        )
        .await;
        assert_eq!(site.ok(site.writing(), "cat ~/.npmrc").await, "registry=https://example.com\n");
    }
}
