//! No rule and no command gets past a deny rule or plan mode. Commands are only judged, never run.
//!
//! The input is a rule, a line break and a command.
#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use depute_files::Workspace;
use depute_policy::{Access, Confine, Decision, Effect, Mode, Policy, PolicyConfig, Rights, Rule};

static WORKSPACE: LazyLock<Workspace> =
    LazyLock::new(|| Workspace::new(Path::new(env!("CARGO_MANIFEST_DIR")), &[]).unwrap());

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, script) = input.split_once('\n').unwrap_or((input, ""));
    let rule = |effect, text| Rule::parse(effect, text, WORKSPACE.root()).ok();
    let [allow, deny] = [Effect::Allow, Effect::Deny].map(|effect| rule(effect, text));
    if let Some(rule) = &allow {
        assert_eq!(&Rule::from(&depute_log::StoredRule::from(rule)), rule);
    }

    let after_rm = format!("rm x\n{script}");
    let decision = decide(Mode::Full, [allow.clone(), rule(Effect::Deny, "Bash(rm *)")], &after_rm);
    assert!(matches!(decision, Decision::Deny { .. }), "{decision:?}");

    if let Decision::Allow(confine) | Decision::Ask { confine, .. } =
        decide(Mode::Plan, [allow, None], script)
    {
        assert_eq!(confine, Confine::ReadOnly);
    }

    // After the answer "always", the same rule is not offered again.
    if let Decision::Ask { always, .. } = decide(Mode::Ask, [deny.clone()], script) {
        let decision = decide(Mode::Ask, always.iter().cloned().map(Some).chain([deny]), script);
        if let Decision::Ask { always: again, .. } = &decision {
            assert!(!again.iter().any(|rule| always.contains(rule)), "asks again: {again:?}");
        }
        assert!(!matches!(decision, Decision::Deny { .. }), "{decision:?}");
    }
});

fn decide(mode: Mode, rules: impl IntoIterator<Item = Option<Rule>>, script: &str) -> Decision {
    let policy = Policy::new(PolicyConfig {
        mode,
        rules: rules.into_iter().flatten().collect(),
        home: WORKSPACE.root().join("home"),
        readable: Vec::new(),
        protected: Vec::new(),
        can_confine: Arc::new(|| true),
    });
    let cwd = WORKSPACE.root().to_owned();
    let command = Access::Command { script: script.to_owned(), cwd, unsandboxed: false };
    policy.decide(&Rights::root(), &WORKSPACE, &command)
}
