use super::*;

const SPELLINGS_OF_TOUCH: &[&str] = &[
    "git status && touch x",
    "git status; touch x",
    "git status | touch x",
    "git status & touch x",
    "git status\ntouch x",
    "git log $(touch x)",
    "git log \"`touch x`\"",
    "git diff <(touch x)",
    "git log > >(touch x)",
    "(touch x)",
    "if true; then touch x; fi",
    "for f in a b; do touch $f; done",
    "f() { touch x; }; f",
    "a=$(touch x)",
    "timeout -s KILL 5 touch x",
    "nice -n 5 nohup time touch x",
    "A=1 touch x",
    "env -u B A=1 touch x",
    "sudo -Eu me touch x",
    "/usr/bin/touch x",
    "$HOME/bin/touch x",
    "'touch' x",
    "t\"ou\"ch x",
    "\\touch x",
    "tou\\\nch x",
    "$'touch' x",
    "> /dev/null touch x",
    "bash -lc 'git status; touch x'",
    "bash -euo pipefail -c \"sh -c 'touch x'\"",
    "eval 'touch x'",
    "trap 'touch x' EXIT",
    "git ls-files | xargs -n 1 touch",
    "find . -exec touch {} \\;",
    "git apply <<EOF\n$(touch x)\nEOF",
    "git apply <<EOF && touch x\na\nEOF",
];

const UNCLEAR: &[&str] = &[
    "$CMD x",
    "$(echo touch) x",
    "/usr/bin/tou?h x",
    "$'\\x74ouch' x",
    "echo touch x | sh",
    "bash <<EOF\ntouch x\nEOF",
    "bash -c \"$X\"",
    "source <(echo touch x)",
    "env -S 'touch x'",
    "git apply <<EOF\n`touch x`\nEOF",
    "git log 'unclosed",
];

#[test]
fn a_denial_wins_however_the_command_is_spelled() {
    for mode in [Mode::Plan, Mode::Ask, Mode::Auto, Mode::Full] {
        Fixture::new(mode, &["+Bash(git *)", "-Bash(touch *)"]).runs("deny", SPELLINGS_OF_TOUCH);
    }
}

#[test]
fn an_allow_rule_covers_only_its_own_parts() {
    let fixture = Fixture::new(Mode::Ask, &["+Bash(git:*)", "+Bash(ls *)"]);
    fixture.runs("ask", SPELLINGS_OF_TOUCH);
    fixture.runs("ask", UNCLEAR);
    fixture
        .runs("ask", &["lsof", "./git log", "PATH=. git log", "PATH=.; git log", "sudo git log"]);
    fixture.runs("ask", &["git log > x", "git log &>> x", "git log >& x", "> x", "[ a > x ]"]);
    fixture.runs(
        "confined",
        &[
            "git",
            "cd src && git status && ls -l",
            "git log 2>&1 >/dev/null # touch x",
            "CI=1 timeout 5 git log",
            "bash -c 'git log'",
            "git log \\\n  --oneline",
            "git commit -m 'a; touch x && $(b)' -m \"it costs \\$5, 中文\"",
            "git commit -F - <<'EOF'\n`touch x` $(b)\nEOF",
        ],
    );
}

#[test]
fn what_is_not_understood_asks_only_where_a_rule_is_at_stake() {
    Fixture::new(Mode::Auto, &[]).runs("confined", UNCLEAR);
    Fixture::new(Mode::Auto, &[]).runs("confined", SPELLINGS_OF_TOUCH);
    Fixture::new(Mode::Auto, &["-Bash(touch *)"]).runs("ask", UNCLEAR);
    Fixture::new(Mode::Full, &["-Bash(touch *)"]).runs("deny", UNCLEAR);
    Fixture::new(Mode::Full, &["?Bash(touch *)"]).runs("allow", UNCLEAR);
}

#[test]
fn where_the_grammar_and_bash_disagree_nothing_slips_through() {
    let fixture = Fixture::new(Mode::Auto, &["-Bash(touch *)"]);
    for script in [
        "git status\n\\touch x",
        "git status\n\\\ntouch x",
        "git log \\ #$(touch x)",
        "git log\r#$(touch x)",
        "git log ${a:-`touch x`}",
        "git log ${a#$(touch x)}",
        "git log `echo \\`touch x\\``",
        "cat <<EOF\n  $(touch x)\nEOF",
        "cat <<-EOF\n\t$(touch x)\nEOF",
        "{touch,x}",
        "time { touch x; }",
        "coproc { touch x; }",
        "time if true; then touch x; fi",
    ] {
        assert_ne!(
            verdict(&fixture.decide(&fixture.command(script, false))),
            "confined",
            "{script}"
        );
    }
}

#[test]
fn everyday_commands_run_beside_deny_rules() {
    let fixture = Fixture::new(Mode::Auto, &["-Bash(git push *)", "-Read(.env)", "-Edit(*.lock)"]);
    fixture.runs(
        "confined",
        &[
            "for f in src/*.py; do python -m py_compile \"$f\" || echo \"bad $f\"; done",
            "source .venv/bin/activate && pytest -q 2>&1 | tail -20 > $TMPDIR/log",
            "git commit -m \"$(cat <<'EOF'\nDon't git push `yet`\nEOF\n)\"",
            "cat > a.py <<EOF\nprint('$HOME')\nEOF",
            "[ -f a ] && [[ $a > b ]] && echo $((1 + 2)) ${a:-b}",
            "grep -rn 'git push' . | awk '{print $1, $2}'; grep \"a$\" b",
            "echo .env >> .gitignore; export A=1; command -v git; git log $rev",
        ],
    );
    fixture.runs("deny", &["git -C . push", "git > /dev/null push", "true && git 2>&1 push"]);
    fixture.runs("deny", &["cat .env", "wc < .env", "cd src; echo > a.lock", "echo | tee a.lock"]);
    fixture
        .runs("ask", &["git $verb", "git {push,}", "echo > $out", "echo > .git/hooks/pre-commit"]);
}

#[test]
fn a_variable_may_be_a_programs_folder_but_not_its_name() {
    let fixture = Fixture::new(Mode::Auto, &["-Bash(git push *)", "-Bash(./bin/deploy *)"]);
    fixture.runs(
        "confined",
        &[
            "$HOME/bin/lint $file",
            "timeout 5 ${VIRTUAL_ENV}/bin/python -V",
            "\"$GOPATH/bin/lint\" && \"$X\"/git status",
            "HOME=$TMPDIR/h make; export HOME=\"$(mktemp -d)\"; echo HOME",
        ],
    );
    fixture.runs("deny", &["$HOME/bin/git push", "\"$X\"/git push"]);
    fixture.runs(
        "ask",
        &[
            "$X",
            "$X/lint",
            "$HOME/$X push",
            "$HOME/bin/git $verb",
            "$HOME$X/lint",
            "${HOME:+git push }/lint",
            "\"$@/lint\"",
            "$PWD/bin/deploy",
            "export HOME='git push '",
            "HOME=$X",
            "read HOME < f",
            "for HOME in 'git push '; do true; done",
            "IFS=_; $HOME/lint",
        ],
    );
}

#[test]
fn a_rule_can_span_a_pipeline() {
    let fixture = Fixture::new(Mode::Auto, &["-Bash(make * | tee *)"]);
    fixture.runs("deny", &["make all | tee log"]);
    fixture.runs("confined", &["make all"]);
}

#[test]
fn modes_and_rights_choose_the_sandbox() {
    Fixture::new(Mode::Plan, &["+Unsandboxed"]).runs("read-only", &["echo a > b"]);
    Fixture::new(Mode::Full, &[]).runs("allow", &["echo a > .git/config"]);
    Fixture::new(Mode::Full, &["+Unsandboxed"]).child(true, &[]).runs("read-only", &["ls"]);
    Fixture::new(Mode::Full, &["+Unsandboxed"]).in_worktree().runs("confined", &["ls"]);
    let reader = Fixture::new(Mode::Full, &[]).child(true, &[]);
    reader.expect("deny", &["ls"], |script| reader.command(script, true));
}

#[test]
fn without_a_sandbox_commands_ask_and_readers_lose_the_shell() {
    let fixture = Fixture::with_sandbox(Mode::Auto, &["+Bash(git *)"], false);
    fixture.runs("ask", &["ls", "git log > ../x", "cd .. && git log > x"]);
    fixture.runs("allow", &["git log > x"]);
    assert!(!fixture.policy.hides(&fixture.rights, "bash"));
    let reader = fixture.child(true, &[]);
    reader.runs("deny", &["git log"]);
    assert!(reader.policy.hides(&reader.rights, "bash"));
}

#[test]
fn one_always_ends_the_questions_about_an_install() {
    let fixture = Fixture::new(Mode::Auto, &["+Bash(npm *)"]);
    fixture.runs("confined", &["npm install"]);
    let install = fixture.command("cd src && npm install a 2>&1 | tail -5", true);
    assert_eq!(fixture.answer_always(&install), ["Unsandboxed(npm install *)"]);
    assert_eq!(fixture.decide(&install), Decision::Allow(Confine::No));
    fixture.runs("allow", &["npm install", "npm install b > log && echo done"]);
    fixture.runs(
        "confined",
        &[
            "echo a",
            "npm install && npm test",
            "npm install $(id)",
            "npm install > ~/.profile",
            "npm install | tail ../secret",
            "cd .. && npm install",
            "NODE_OPTIONS=x npm install",
        ],
    );
}

#[test]
fn always_saves_a_narrow_prefix() {
    for (script, saved) in [
        ("pytest -q a && cargo test b", &["Bash(pytest *)", "Bash(cargo test *)"][..]),
        ("python3 -m pip list", &["Bash(python3 -m pip *)"]),
        ("rm -r build", &["Bash(rm -r build)"]),
        ("ls > out", &["Bash(ls *)", "Edit(**)"]),
        ("rm -r *", &[]),
    ] {
        let fixture = Fixture::new(Mode::Ask, &[]);
        assert_eq!(fixture.answer_always(&fixture.command(script, false)), saved);
        fixture.runs(if saved.is_empty() { "ask" } else { "confined" }, &[script]);
    }
}

#[test]
fn children_cannot_sweep_away_work() {
    let stash = ["git stash", "git -C . stash pop", "bash -c '/usr/bin/git stash -u'"];
    let sweeping = [
        "git reset --hard",
        "git clean -fd",
        "git checkout -- .",
        "git restore :/",
        "git switch -f a",
    ];
    let narrow =
        ["git stash list", "git clean -n", "git restore a", "git restore --staged .", "git reset"];
    let child = Fixture::new(Mode::Full, &["+Bash"]).child(false, &[]);
    child.runs("deny", &stash);
    child.runs("deny", &sweeping);
    child.runs("allow", &narrow);
    let isolated = Fixture::new(Mode::Auto, &[]).in_worktree();
    isolated.runs("deny", &stash);
    isolated.runs("confined", &sweeping);
    Fixture::new(Mode::Auto, &[]).runs("confined", &stash);
    Fixture::new(Mode::Auto, &["+Bash(git stash *)"]).child(false, &[]).runs("confined", &stash);
}

#[test]
fn a_hook_answers_the_modes_questions_only() {
    let fixture = Fixture::new(Mode::Ask, &["?Bash(make *)", "-Bash(rm *)"]);
    for (script, unsandboxed, expected) in [
        ("ls", false, "confined"),
        ("ls", true, "ask"),
        ("make", false, "ask"),
        ("rm a", false, "deny"),
    ] {
        let access = fixture.command(script, unsandboxed);
        let decision = fixture.policy.decide_approved(&fixture.rights, &fixture.workspace, &access);
        assert_eq!(verdict(&decision), expected, "{script}");
    }
}

#[test]
fn huge_and_deep_scripts_ask() {
    let deep = format!("{}a{}", "echo $(".repeat(2000), ")".repeat(2000));
    let scripts =
        [deep, "nice ".repeat(2000) + "a", "eval ".repeat(200) + "a", "a ".repeat(200_000)];
    Fixture::new(Mode::Auto, &["-Bash(touch *)"])
        .runs("ask", &scripts.each_ref().map(String::as_str));
}
