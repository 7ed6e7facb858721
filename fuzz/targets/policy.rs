//! No rule and no command gets past a deny rule or plan mode. Commands are only judged, never run.
//!
//! The input is a rule, a line break and a command, which also serves as a path and as a proxy's destination.
#![no_main]

#[path = "../../crates/depute-proxy/src/destination.rs"]
#[allow(dead_code)]
mod destination;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use depute_files::Workspace;
use depute_policy::{Access, Confine, Decision, Effect, Mode, Policy, PolicyConfig, Rights, Rule};
use hyper::{Method, Request};

use self::destination::Destination;

static WORKSPACE: LazyLock<Workspace> =
    LazyLock::new(|| Workspace::new(Path::new(env!("CARGO_MANIFEST_DIR")), &[]).unwrap());

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, script) = input.split_once('\n').unwrap_or((input, ""));
    let rule = |effect, text| Rule::parse(effect, text, WORKSPACE.root()).ok();
    let [allow, deny] = [Effect::Allow, Effect::Deny].map(|effect| rule(effect, text));
    if let Some(rule) = &allow {
        assert_eq!(&Rule::from(&depute_log::StoredRule::from(rule)), rule);
    }

    // What a rule allows, the same rule denies. A denial of `Write` takes that one tool away instead.
    let denies =
        deny.is_some() && !policy(Mode::Full, [deny.clone()]).hides(&Rights::root(), "write_file");
    let destination = destination(script);
    let network = destination.map(|to| Access::Network { host: to.host(), port: to.port });
    let path = WORKSPACE.locate(script);
    for access in [Access::Read(path.clone()), Access::Write(path)].into_iter().chain(network) {
        let is_allowed = |mode, rule: &Option<Rule>| {
            matches!(decide_on(mode, [rule.clone()], &access), Decision::Allow(_))
        };
        if is_allowed(Mode::Ask, &allow) && !is_allowed(Mode::Ask, &None) && denies {
            assert!(!is_allowed(Mode::Full, &deny), "{access:?}");
        }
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

/// Parses a destination as the proxy does, and checks that a rule can deny it by its name. Nothing is dialled.
fn destination(target: &str) -> Option<Destination> {
    let method = if target.contains('/') { Method::GET } else { Method::CONNECT };
    let to = Destination::of(&Request::builder().method(method).uri(target).body(()).ok()?)?;
    let rule = Rule::parse(Effect::Deny, &format!("Network(domain:{to})"), WORKSPACE.root());
    let access = Access::Network { host: to.host(), port: to.port };
    let decision = decide_on(Mode::Full, [Some(rule.unwrap())], &access);
    assert!(matches!(decision, Decision::Deny { .. }), "{to}: {decision:?}");
    Some(to)
}

fn decide(mode: Mode, rules: impl IntoIterator<Item = Option<Rule>>, script: &str) -> Decision {
    let cwd = WORKSPACE.root().to_owned();
    decide_on(mode, rules, &Access::Command { script: script.to_owned(), cwd, unsandboxed: false })
}

fn decide_on(
    mode: Mode,
    rules: impl IntoIterator<Item = Option<Rule>>,
    access: &Access,
) -> Decision {
    policy(mode, rules).decide(&Rights::root(), &WORKSPACE, access)
}

fn policy(mode: Mode, rules: impl IntoIterator<Item = Option<Rule>>) -> Policy {
    Policy::new(PolicyConfig {
        mode,
        rules: rules.into_iter().flatten().collect(),
        home: WORKSPACE.root().join("home"),
        readable: Vec::new(),
        protected: Vec::new(),
        can_confine: Arc::new(|| true),
    })
}
