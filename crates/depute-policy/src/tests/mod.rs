//! Decisions as a user would meet them, in a temporary project.

mod commands;
mod denied;
mod files;
mod inheritance;
mod network;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use depute_files::Workspace;

use crate::{
    Access, Confine, Decision, Effect, Mode, Policy, PolicyConfig, Restriction, Rights, Rule,
};

struct Fixture {
    _folder: tempfile::TempDir,
    home: PathBuf,
    workspace: Workspace,
    rights: Rights,
    policy: Policy,
}

/// Rules are written `+allow`, `?ask` and `-deny`.
fn rules(texts: &[&str], base: &Path) -> Vec<Rule> {
    let effect = |text: &str| match &text[..1] {
        "+" => Effect::Allow,
        "?" => Effect::Ask,
        _ => Effect::Deny,
    };
    texts.iter().map(|text| Rule::parse(effect(text), &text[1..], base).unwrap()).collect()
}

fn restriction(texts: &[&str]) -> Restriction {
    Restriction(rules(texts, Path::new("/")))
}

fn verdict(decision: &Decision) -> &'static str {
    match decision {
        Decision::Allow(Confine::No) => "allow",
        Decision::Allow(Confine::Workspace) => "confined",
        Decision::Allow(Confine::ReadOnly) => "read-only",
        Decision::Ask { .. } => "ask",
        Decision::Deny { .. } => "deny",
    }
}

impl Fixture {
    fn new(mode: Mode, texts: &[&str]) -> Self {
        Self::with_sandbox(mode, texts, true)
    }

    fn with_sandbox(mode: Mode, texts: &[&str], sandbox: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        fs::create_dir_all(home.join("project/src")).unwrap();
        fs::create_dir_all(home.join(".depute/worktrees/a1")).unwrap();
        let workspace = Workspace::new(&home.join("project"), &[]).unwrap();
        let policy = Policy::new(PolicyConfig {
            mode,
            rules: rules(texts, workspace.root()),
            home: home.clone(),
            readable: vec![home.join(".depute/skills")],
            protected: vec![home.join(".depute")],
            can_confine: Arc::new(move || sandbox),
        })
        .in_project(&workspace);
        Self { _folder: folder, home, workspace, rights: Rights::root(), policy }
    }

    fn child(mut self, read_only: bool, texts: &[&str]) -> Self {
        self.rights = self.rights.child(read_only, &restriction(texts));
        self
    }

    fn in_worktree(mut self) -> Self {
        self.workspace = Workspace::new(&self.home.join(".depute/worktrees/a1"), &[]).unwrap();
        self.rights = self.rights.child(false, &Restriction::default()).isolated();
        self
    }

    fn decide(&self, access: &Access) -> Decision {
        self.policy.decide(&self.rights, &self.workspace, access)
    }

    fn command(&self, script: &str, unsandboxed: bool) -> Access {
        Access::Command { script: script.into(), cwd: self.workspace.root().into(), unsandboxed }
    }

    #[track_caller]
    fn expect(&self, expected: &str, inputs: &[&str], access: impl Fn(&str) -> Access) {
        let decisions = inputs.iter().map(|input| (input, self.decide(&access(input))));
        let wrong: Vec<_> = decisions.filter(|(_, got)| verdict(got) != expected).collect();
        assert!(wrong.is_empty(), "expected {expected}: {wrong:?}");
    }

    #[track_caller]
    fn runs(&self, expected: &str, scripts: &[&str]) {
        self.expect(expected, scripts, |script| self.command(script, false));
    }

    #[track_caller]
    fn reads(&self, expected: &str, paths: &[&str]) {
        self.expect(expected, paths, |path| Access::Read(self.workspace.locate(path)));
    }

    #[track_caller]
    fn writes(&self, expected: &str, paths: &[&str]) {
        self.expect(expected, paths, |path| Access::Write(self.workspace.locate(path)));
    }

    /// Answers a question with "always", and returns the rules that were saved.
    #[track_caller]
    fn answer_always(&self, access: &Access) -> Vec<String> {
        let Decision::Ask { always, .. } = self.decide(access) else { panic!("no question") };
        always.iter().for_each(|rule| self.policy.grant(rule.clone()));
        always.iter().map(Rule::to_string).collect()
    }
}
