//! A home, a workspace and a folder outside it, with a shell.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use depute_testkit::skip_without;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::{Command, Confinement, Context, End, Outcome, Preference, Shell, ShellConfig};

pub static NEVER: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

pub struct Site {
    pub shell: Shell,
    pub root: PathBuf,
    pub workspace: PathBuf,
    _folder: TempDir,
}

impl Site {
    pub fn new(backend: Preference) -> Self {
        Self::with(backend, |_, _| {})
    }

    pub fn with(backend: Preference, adjust: impl Fn(&mut ShellConfig, &Path)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home", "outside", "工作 space"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(
            root.join("home/.gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n",
        )
        .unwrap();
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
        let env = [
            ("PATH", format!("/usr/bin:/bin:{toolchain}")),
            ("HOME", format!("{}/home", root.display())),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let mut config = ShellConfig {
            env,
            backend,
            cache_dir: root.join("home/cache"),
            backup_dir: Some(root.join("home/aside")),
            ..ShellConfig::default()
        };
        adjust(&mut config, &root);
        Self {
            shell: Shell::new(config),
            workspace: root.join("工作 space"),
            root,
            _folder: folder,
        }
    }

    /// Returns a site for each back end of this system, and skips those that do not work here.
    pub fn each() -> impl Iterator<Item = Self> {
        Self::each_with(|_, _| {})
    }

    pub fn each_with(adjust: impl Fn(&mut ShellConfig, &Path)) -> impl Iterator<Item = Self> {
        let backends: &[_] = match cfg!(target_os = "linux") {
            true => &[Preference::Namespaces, Preference::Landlock],
            false => &[Preference::Auto],
        };
        backends.iter().filter_map(move |&backend| Self::sandboxed(backend, &adjust))
    }

    /// Returns a site under the namespaces back end, or skips the test.
    #[cfg(target_os = "linux")]
    pub fn namespaces() -> Option<Self> {
        Self::sandboxed(Preference::Namespaces, |_, _| {})
    }

    /// Returns a site under `backend`, or skips the test if that back end does not work here.
    pub fn sandboxed(
        backend: Preference,
        adjust: impl Fn(&mut ShellConfig, &Path),
    ) -> Option<Self> {
        let site = Self::with(backend, adjust);
        if !site.shell.backend().confines() {
            let cause = site.shell.fallback_reason().unwrap_or_default();
            skip_without(&format!("the {backend:?} sandbox. {cause}"));
            return None;
        }
        println!("under {backend:?}");
        Some(site)
    }

    pub fn writing(&self) -> Confinement {
        Confinement::Workspace { folders: vec![self.workspace.clone()] }
    }

    pub fn reading(&self) -> Confinement {
        Confinement::ReadOnly { folders: vec![self.workspace.clone()] }
    }

    pub fn command<'a>(&'a self, script: &'a str) -> Command<'a> {
        Command {
            script,
            cwd: &self.workspace,
            confinement: Confinement::Unconfined,
            context: Context::default(),
            timeout: Some(Duration::from_secs(40)),
            max_chars: 10_000,
            spill: None,
            live: false,
            cancel: &NEVER,
        }
    }

    pub async fn run(&self, confinement: Confinement, script: &str) -> Outcome {
        self.shell.run(Command { confinement, ..self.command(script) }).await.unwrap()
    }

    /// The output of a script that must succeed.
    pub async fn ok(&self, confinement: Confinement, script: &str) -> String {
        let outcome = self.run(confinement, script).await;
        assert_eq!(outcome.end, End::Exited(0), "{script}: {}", outcome.output);
        outcome.output
    }

    pub async fn unconfined(&self, script: &str) -> String {
        self.ok(Confinement::Unconfined, script).await
    }

    /// Asserts that the script fails, and that the sandbox is named as the cause.
    pub async fn blocked(&self, confinement: Confinement, script: &str) {
        let outcome = self.run(confinement, script).await;
        assert!(
            matches!(outcome.end, End::Exited(1..)) && outcome.blocked.is_some(),
            "{script}: {outcome:?}"
        );
    }
}
