use std::os::unix::fs::symlink;

use super::*;

#[test]
fn modes_decide_what_no_rule_does() {
    for (mode, write_inside, read_outside, write_outside) in [
        (Mode::Plan, "deny", "ask", "deny"),
        (Mode::Ask, "ask", "ask", "ask"),
        (Mode::Auto, "allow", "ask", "ask"),
        (Mode::Full, "allow", "allow", "allow"),
    ] {
        let fixture = Fixture::new(mode, &[]);
        symlink(&fixture.home, fixture.home.join("project/out")).unwrap();
        fixture.reads("allow", &["src/a", ".", ".git/HEAD", "../.depute/skills/a/SKILL.md"]);
        fixture.reads(read_outside, &["../a", "out/a", "../.depute/config.toml"]);
        fixture.writes(write_inside, &["src/中文.rs", ".gitignore", ".github/ci.yml"]);
        fixture.writes(write_outside, &["src/../../a", "out/a", ".git/config", "a/.Claude/b"]);
        assert_eq!(verdict(&fixture.decide(&Access::Merge)), write_inside);
    }
}

#[test]
fn path_patterns_follow_gitignore() {
    let denied =
        ["-Read(.env)", "-Read(/top)", "-Read(/keys/**)", "-Read(~/.ssh)", "-Read(//opt/*.pem)"];
    let fixture = Fixture::new(Mode::Full, &denied);
    symlink(".env", fixture.home.join("project/link")).unwrap();
    let paths =
        [".env", "a/.env", "../.env", "link", "top", "keys", "keys/a/b", "../.ssh/k", "/opt/a.pem"];
    fixture.reads("deny", &paths);
    fixture.writes("deny", &paths);
    fixture.reads("allow", &[".env.example", "a/top", "a/keys/b", "/opt/a/b.pem"]);
}

#[test]
fn one_relative_name_is_denied_at_any_depth_but_allowed_only_at_the_top() {
    let texts = [
        "-Read(a/**)",
        "-Read(./b/**)",
        "-Read(./.c)",
        "-Read(d/*)",
        "-Read(e/f/**)",
        "?Edit(m/**)",
        "+Edit(src/**)",
    ];
    let fixture = Fixture::new(Mode::Ask, &texts);
    fixture.reads("deny", &["a/k", "s/a/k", "s/A/k", "s/b/k", "s/.c", "d/k", "e/f/k"]);
    fixture.reads("allow", &["s/d/k", "s/e/f/k", "s/aa/k"]);
    fixture.reads("ask", &["../a/k"]);
    fixture.writes("allow", &["src/k"]);
    fixture.writes("ask", &["src/m/k", "s/src/k"]);
}

#[test]
fn a_wildcard_in_an_allowed_host_stays_within_its_label() {
    let fixture =
        Fixture::new(Mode::Auto, &["+WebFetch(domain:a.*)", "+WebFetch(domain:*.b.test)"]);
    let fetch = |host: &str| Access::Fetch { host: host.into() };
    fixture.expect("allow", &["a.test", "x.y.b.test"], fetch);
    fixture.expect("ask", &["a.other.test", "b.test"], fetch);
}

#[test]
fn an_allow_rule_needs_both_a_link_and_its_target() {
    let fixture = Fixture::new(Mode::Ask, &["+Edit(src/**)", "+Edit(*.md)", "?Edit(src/gen/**)"]);
    symlink("../other", fixture.home.join("project/src/link")).unwrap();
    fixture.writes("allow", &["src/a/b", "docs/a.md"]);
    fixture.writes("ask", &["src/link", "other", "../a.md", "src/gen/a"]);
}

#[test]
fn settings_open_only_to_a_rule_that_names_them() {
    let fixture = Fixture::new(Mode::Auto, &["+Edit", "+Edit(**)", "+Edit(.claude/agents/*.md)"]);
    fixture.writes("ask", &[".claude/settings.json", ".mcp.json", "../.depute/config.toml"]);
    fixture.writes("allow", &[".claude/agents/a.md"]);
}

#[test]
fn search_hides_what_is_denied() {
    let fixture =
        Fixture::new(Mode::Auto, &["-Read(.env)", "?Read(*.key)", "-Read(*.pem)", "-Grep"]);
    let root = fixture.workspace.root();
    let visible = fixture.policy.visible(&fixture.rights, &fixture.workspace);
    let shown = ["a/.env", "a.key", "a.pem", "a.rs"].map(|name| visible(&root.join(name)));
    assert_eq!(shown, [false, false, false, true]);
}

#[test]
fn a_worktree_is_writable_and_keeps_the_projects_rules() {
    let fixture =
        Fixture::new(Mode::Auto, &["+Edit", "-Read(/a)", "-Read(~/project/b)"]).in_worktree();
    fixture.writes("allow", &["src/a"]);
    fixture.reads("deny", &["a", "b"]);
    fixture.writes("ask", &[".git"]);
    fixture.policy.set_mode(Mode::Full);
    fixture.writes("deny", &["../a2/x", "../../../project/x"]);
}

#[test]
fn always_opens_one_folder_but_never_the_home() {
    let fixture = Fixture::new(Mode::Auto, &[]);
    fixture.answer_always(&Access::Read(fixture.workspace.locate("../lib [1]/a")));
    fixture.answer_always(&Access::Read(fixture.workspace.locate("../notes")));
    fixture.reads("allow", &["../lib [1]/b", "../notes"]);
    fixture.reads("ask", &["../other"]);
}

#[test]
fn always_opens_the_very_folder_whose_name_has_a_backslash_or_ends_in_a_space() {
    for folder in [r"../li\b", "../lib "] {
        let (fixture, file) = (Fixture::new(Mode::Auto, &[]), format!("{folder}/a"));
        fixture.answer_always(&Access::Read(fixture.workspace.locate(&file)));
        fixture.reads("allow", &[&file]);
        fixture.reads("ask", &["../lib/a"]);
    }
}

#[test]
fn hosts_servers_and_agent_types() {
    let texts =
        ["+WebFetch(domain:*.a.test)", "-WebFetch(domain:x.a.test)", "+mcp__db", "-Task(Explore)"];
    let fixture = Fixture::new(Mode::Plan, &texts);
    let fetch = |host: &str| Access::Fetch { host: host.into() };
    fixture.expect("allow", &["b.a.test"], fetch);
    fixture.expect("deny", &["X.a.test."], fetch);
    fixture.expect("ask", &["b.a.test.other", "ba.test"], fetch);
    let mcp = |server: &str, read_only| Access::Mcp {
        server: server.into(),
        tool: "t".into(),
        read_only,
    };
    fixture.expect("allow", &["db"], |server| mcp(server, true));
    fixture.expect("ask", &["db2"], |server| mcp(server, true));
    fixture.expect("deny", &["db"], |server| mcp(server, false));
    fixture.expect("deny", &["explore"], |name| Access::Delegate { agent_type: name.into() });
    fixture.expect("allow", &["code"], |name| Access::Delegate { agent_type: name.into() });
}

#[test]
fn a_bare_denial_hides_the_tool() {
    let fixture = Fixture::new(Mode::Auto, &["-Write", "-WebFetch", "-mcp__db", "-Bash(rm *)"]);
    let tools =
        ["write_file", "edit_file", "web_fetch", "mcp__db__query", "mcp__db2__query", "bash"];
    let hidden = tools.map(|tool| fixture.policy.hides(&fixture.rights, tool));
    assert_eq!(hidden, [true, false, true, true, false, false]);
}

#[test]
fn a_bad_rule_says_what_is_wrong() {
    for (text, cause) in
        [("Bsh(rm *)", "no tool `Bsh`"), ("Bash(rm", "`)`"), ("Read([a)", "class"), ("", "no tool")]
    {
        let error = Rule::parse(Effect::Deny, text, Path::new("/")).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn only_the_administrators_allow_rules_count_once_they_are_locked() {
    let mut fixture = Fixture::new(Mode::Ask, &["+Edit"]);
    fixture.policy =
        fixture.policy.locked(crate::Locks { managed_rules_only: true, ..Default::default() });
    fixture
        .policy
        .grant(rules(&["+Edit(a)"], Path::new("/")).remove(0).by(crate::Author::Administrator));
    fixture.writes("allow", &["a"]);
    fixture.writes("ask", &["b"]);
    assert_eq!(fixture.answer_always(&Access::Write(fixture.workspace.locate("b"))), [""; 0]);
}
