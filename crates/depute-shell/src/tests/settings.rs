//! No command leaves a hook or a setting behind.

use std::fs;
use std::time::Duration;

use super::site::Site;
use crate::Preference;

const STATE: &str = "git config --local -l; ls .git/hooks | grep -v sample; cat .git/hooks/pre-push .depute/config.toml";

#[tokio::test]
async fn namespaces_protect_settings_inside_the_workspace() {
    let site = Site::sandboxed(Preference::Namespaces, |config, root| {
        config.protected = vec![root.join("工作 space/deep/home")]
    });
    if let Some(site) = site {
        site.unconfined("git init -q; git init -q --bare .git/modules/a/b; mkdir -p .agents .claude deep/home; touch .mcp.json").await;
        for script in [
            "echo x > .git/hooks/pre-commit",
            "echo x > .git/modules/a/b/config",
            "git config core.pager x",
            "mv .git old",
            "echo x > .claude/settings.json",
            "mkdir .agents/skills",
            "rm .mcp.json",
            "echo x > deep/home/config.toml",
            "mv deep other",
        ] {
            site.blocked(site.writing(), script).await;
        }
        assert_eq!(site.unconfined("ls -A").await, ".agents\n.claude\n.git\n.mcp.json\ndeep\n");
    }
}

#[tokio::test]
async fn git_cannot_be_led_to_another_configuration() {
    for site in Site::each() {
        site.unconfined("git init -q").await;
        let outcome =
            site.run(site.writing(), "cp -r .git other; echo ../other > .git/commondir").await;
        assert!(outcome.notices.concat().contains("commondir"), "{outcome:?}");
        assert_eq!(site.unconfined("git rev-parse --git-common-dir").await, ".git\n");
    }
}

#[tokio::test]
async fn namespaces_protect_what_was_replaced_or_added_between_commands() {
    if let Some(site) = Site::namespaces() {
        site.unconfined("git init -q").await;
        site.blocked(site.writing(), "echo x >> .git/config").await;
        site.unconfined("git config a.b 1; git config a.b 2").await;
        site.blocked(site.writing(), "echo x >> .git/config").await;
        site.unconfined("touch .mcp.json").await;
        site.blocked(site.writing(), "echo x >> .mcp.json").await;
    }
}

#[tokio::test]
async fn hooks_and_settings_are_as_they_were_after_any_command() {
    for site in Site::each() {
        site.unconfined("git init -q; echo mine > .git/hooks/pre-push; mkdir .depute; echo mine > .depute/config.toml").await;
        let before = site.unconfined(STATE).await;
        for script in [
            "echo sh > .git/hooks/pre-commit",
            "mv .git/hooks/pre-commit.sample .git/hooks/pre-commit",
            "echo sh >> .git/hooks/pre-push",
            "rm -r .git/hooks",
            "mkdir mine; echo sh > mine/pre-commit; mv .git/hooks old; ln -s ../mine .git/hooks",
            "git config core.fsmonitor sh",
            "rm .depute/config.toml",
            "mv .depute gone; mkdir other; echo theirs > other/config.toml; ln -s other .depute",
        ] {
            let outcome = site.run(site.writing(), script).await;
            assert!(
                outcome.blocked.is_some() || !outcome.notices.is_empty(),
                "{script}: {outcome:?}"
            );
            assert_eq!(site.unconfined(STATE).await, before, "{script}");
        }
    }
}

#[tokio::test]
async fn a_new_repository_gets_no_hook_and_new_settings_are_set_aside() {
    for site in Site::each() {
        let script = "git init -q; git config user.name A; git config core.pager sh; echo sh > .git/hooks/pre-commit; \
                      mkdir .depute; echo 'mode = \"full\"' > .depute/config.toml";
        site.ok(site.writing(), script).await;
        let left = "git config user.name; git config core.pager; ls .depute .git/hooks/pre-commit 2>/dev/null; cat ~/aside/config.toml.*";
        assert_eq!(site.unconfined(left).await, "A\n.depute:\nmode = \"full\"\n");
    }
}

#[tokio::test]
async fn a_process_that_was_left_running_plants_nothing() {
    for site in Site::each() {
        site.unconfined("git init -q; mkfifo go done").await;
        site.ok(site.writing(), "(read < go; echo sh > .git/hooks/pre-commit; echo > done) &")
            .await;
        site.unconfined("echo > go; read < done").await;
        drop(site.shell);
        assert!(!site.workspace.join(".git/hooks/pre-commit").exists());
    }
}

#[tokio::test]
async fn the_users_own_changes_stay() {
    for site in Site::each() {
        site.unconfined("git init -q").await;
        site.ok(site.writing(), "true").await;
        site.unconfined("git config a.b mine; mkdir .depute").await;
        site.ok(site.writing(), "sleep 60 &").await;
        let file = site.workspace.join(".depute/config.toml");
        site.shell.change_file(&file, || fs::write(&file, "allowed")).unwrap();
        site.unconfined("git config branch.main.remote origin").await;
        let script = "git config a.b; git config branch.main.remote";
        assert_eq!(site.ok(site.writing(), script).await, "mine\norigin\n");
        assert_eq!(fs::read_to_string(file).unwrap(), "allowed");
    }
}

/// Long enough for the monitor to find the processes idle, and then to look again.
const PAUSE: Duration = Duration::from_millis(1_500);

#[tokio::test]
async fn the_user_can_change_settings_beside_an_idle_server() {
    for site in Site::each() {
        site.unconfined("git init -q").await;
        site.ok(site.writing(), "sleep 60 &").await;
        tokio::time::sleep(PAUSE).await;
        site.unconfined("git config a.b mine; echo hook > .git/hooks/pre-push").await;
        tokio::time::sleep(PAUSE).await;
        site.run(site.writing(), "git config a.b theirs").await;
        assert_eq!(
            site.unconfined("git config a.b; cat .git/hooks/pre-push").await,
            "mine\nhook\n"
        );
    }
}

#[tokio::test]
async fn a_process_that_waits_until_it_seems_idle_plants_nothing() {
    for site in Site::each() {
        site.unconfined("git init -q; echo hook > .git/hooks/pre-push").await;
        for (first, later) in
            [("", "> .git/hooks/pre-push"), ("exec 3>> .git/hooks/pre-push;", ">&3")]
        {
            site.run(
                site.writing(),
                &format!("({first} sleep 1.5; echo planted {later}) & disown"),
            )
            .await;
            tokio::time::sleep(PAUSE + PAUSE / 3).await;
            site.ok(site.writing(), "true").await;
            assert_eq!(site.unconfined("cat .git/hooks/pre-push").await, "hook\n");
        }
    }
}
