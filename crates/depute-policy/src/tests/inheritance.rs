use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn in_a_restriction_the_last_match_wins() {
    let texts = ["-*", "+read", "+bash(git *)", "-bash(git push *)"];
    let fixture = Fixture::new(Mode::Auto, &[]).child(false, &texts);
    fixture.runs("confined", &["cd src && timeout 5 git log $rev"]);
    fixture.runs("deny", &["ls", "git push", "git log > x"]);
    fixture.reads("allow", &["a"]);
    let hidden =
        ["bash", "grep", "edit_file"].map(|tool| fixture.policy.hides(&fixture.rights, tool));
    assert_eq!(hidden, [false, false, true]);
}

#[test]
fn rights_survive_the_log() {
    let rights = Rights::root().child(true, &restriction(&["-Read(/a)", "+Grep"])).isolated();
    let mut stored = depute_types::StoredRights::from(&rights);
    assert_eq!(Rights::from(&stored), rights);

    // A denial that a later release cannot read must not turn into a permission.
    stored.restrictions[0][0].text = "Unknown(".to_owned();
    let policy = Fixture::new(Mode::Full, &[]).policy;
    assert!(!policy.hides(&rights, "todo") && policy.hides(&Rights::from(&stored), "todo"));
}

fn rule_texts() -> impl Strategy<Value = Vec<String>> {
    let targets = "*|Bash|Bash(git *)|Bash(touch *)|Unsandboxed|Unsandboxed(git *)|Read|Read(.env)|\
        Read(~/**)|Edit|Edit(src/**)|Edit(.git/**)|Write|Grep|WebFetch|mcp__db|Agent(code)";
    let rule = (select(vec!["+", "?", "-"]), select(targets.split('|').collect::<Vec<_>>()));
    prop::collection::vec(rule.prop_map(|(effect, target)| format!("{effect}{target}")), 0..4)
}

fn accesses(fixture: &Fixture) -> Vec<Access> {
    let mut all = vec![
        Access::Merge,
        Access::Fetch { host: "a.test".into() },
        Access::Delegate { agent_type: "code".into() },
        Access::Mcp { server: "db".into(), tool: "t".into(), read_only: false },
    ];
    for file in ["src/a", ".env", ".git/config", "../a"].map(|path| fixture.workspace.locate(path))
    {
        all.extend([Access::Read(file.clone()), Access::Write(file)]);
    }
    for script in ["git log", "git stash", "touch a", "git log > ../a", "$x"] {
        all.extend([fixture.command(script, false), fixture.command(script, true)]);
    }
    all
}

/// How far an access reaches without a question, and how far with a yes.
fn reach(decision: &Decision) -> (u8, u8) {
    let level = |confine: &Confine| match confine {
        Confine::ReadOnly => 1,
        Confine::Workspace => 2,
        Confine::No => 3,
    };
    match decision {
        Decision::Deny { .. } => (0, 0),
        Decision::Ask { confine, .. } => (0, level(confine)),
        Decision::Allow(confine) => (level(confine), level(confine)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_chain_of_children_gains_a_right(
        mode in select(vec![Mode::Plan, Mode::Ask, Mode::Auto, Mode::Full]),
        sandbox: bool,
        users in rule_texts(),
        chain in prop::collection::vec((any::<bool>(), any::<bool>(), rule_texts()), 1..4),
    ) {
        let mut fixture = Fixture::with_sandbox(mode, &as_strs(&users), sandbox);
        let accesses = accesses(&fixture);
        for (read_only, isolated, texts) in &chain {
            let parents: Vec<_> = accesses.iter().map(|access| fixture.decide(access)).collect();
            fixture = fixture.child(*read_only, &as_strs(texts));
            if *isolated {
                fixture.rights = fixture.rights.isolated();
            }
            for (access, parent) in accesses.iter().zip(&parents) {
                let child = fixture.decide(access);
                let (below, above) = (reach(&child), reach(parent));
                prop_assert!(below.0 <= above.0 && below.1 <= above.1, "{access:?}: {child:?} under {parent:?}");
            }
        }
    }

    #[test]
    fn any_text_gets_a_decision(script in "(git|cd|env|bash -c|xargs|su|中|EOF|[ \n$`'\"\\\\(){}<>|&;=~/*,-]){0,24}") {
        let fixture = Fixture::new(Mode::Plan, &["-Bash(rm *)", "-Edit(a)"]).child(false, &[]);
        let decision = fixture.decide(&fixture.command(&script, false));
        prop_assert!(reach(&decision).1 <= 1, "{decision:?}");
    }
}

fn as_strs(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
