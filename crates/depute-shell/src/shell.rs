//! A session's shell.

use std::path::Path;
use std::process::Stdio;
use std::sync::OnceLock;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command as Launch;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::outline::Outline;
use crate::output::Output;
use crate::process::{Process, Stream, detach};
use crate::sandbox::{Plan, REDIRECTED_GIT, Sandbox, explain, guarantees};
use crate::script::{BASH_ARGUMENTS, Script};
use crate::stages::stages;
use crate::warden::Warden;
use crate::{Backend, Captured, Command, Daemon, End, Outcome, Program, ShellConfig, ShellError};

const PROGRAM_CHARS: usize = 1_000_000;

/// Nobody is there to page, edit or type a password.
const UNATTENDED: [(&str, &str); 10] = [
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

/// Runs the commands of all agents in a session.
///
/// Dropping it ends whatever they left running, and removes their temporary folder.
pub struct Shell {
    config: ShellConfig,
    sandbox: OnceLock<Sandbox>,
    warden: OnceCell<Warden>,
}

impl Shell {
    /// Does no work until it is used.
    pub fn new(config: ShellConfig) -> Self {
        Self { config, sandbox: OnceLock::new(), warden: OnceCell::new() }
    }

    pub fn backend(&self) -> Backend {
        self.sandbox().backend()
    }

    /// What is and is not enforced on this system, a sentence each.
    pub fn guarantees(&self) -> Vec<String> {
        guarantees(self.backend(), &self.config)
    }

    /// Runs an agent's command. Dropping the future kills it.
    pub async fn run(&self, command: Command<'_>) -> Result<Outcome, ShellError> {
        let Command { script, cwd, confinement, timeout, max_chars, spill, live, cancel } = command;
        check(script, cwd)?;
        if cancel.is_cancelled() {
            let (output, cwd) = (String::new(), cwd.to_owned());
            return Ok(Outcome {
                end: End::Cancelled,
                stages: Vec::new(),
                output,
                truncated: false,
                cwd,
                blocked: None,
            });
        }
        let bash = self.config.find_program("bash").ok_or(ShellError::NoBash)?;
        let warden = self.warden().await?;
        let plan = Plan::new(&self.config, &confinement, cwd, warden.folder())?;
        let outline = Outline::of(script);
        let script = Script::store(script, outline.takes_last_mark(), warden.folder())?;
        let mut output = Output::new(max_chars, spill).redacting(&self.config.redactor);
        if let (true, Some(path)) = (live, spill) {
            output.spill_live().map_err(ShellError::creating(path))?;
        }

        let mut launch = match &plan {
            Some(plan) => self.sandbox().wrap(&bash, plan, &self.config).await?,
            None => Launch::new(bash),
        };
        self.prepare(&mut launch, cwd, warden);
        let (mut stream, writer) = Stream::new(output)?;
        launch
            .args(BASH_ARGUMENTS)
            .envs(UNATTENDED)
            .stdin(script.as_stdin()?)
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let child = match &plan {
            Some(plan) => self.sandbox().spawn(&mut launch, plan)?,
            None => launch.spawn()?,
        };
        // It holds the pipe's writing end.
        drop(launch);

        let end = Process::watch(child, warden)?.finish(stream.read(), timeout, cancel).await?;
        let (output, truncated) = stream.finish();
        let trace = script.trace().unwrap_or_default();
        let stages = stages(&outline, &trace.marks, end);
        let mut cwd = trace.final_folder.unwrap_or_else(|| cwd.to_owned());
        let mut blocked = None;
        if let Some(plan) = &plan {
            let redirected = plan.remove_forbidden().then_some(REDIRECTED_GIT);
            if matches!(end, End::Exited(_)) && !script.was_read() {
                return Err(ShellError::Sandbox(output.trim().to_owned()));
            }
            cwd = plan.seen_from_outside(cwd);
            blocked = redirected.or_else(|| explain(self.backend(), plan, end, &output));
        }
        while !cwd.is_dir() && cwd.pop() {}
        Ok(Outcome { end, stages, output, truncated, cwd, blocked })
    }

    /// A new folder that no confined command can write to unless it is given the right. It goes away with the
    /// session, after a crash too.
    pub async fn new_folder(&self) -> Result<TempDir, ShellError> {
        Ok(tempfile::tempdir_in(self.warden().await?.folder())?)
    }

    /// Runs a script of the user's own, unconfined. Dropping the future kills it.
    pub async fn run_program(&self, program: Program<'_>) -> Result<Captured, ShellError> {
        let Program { script, cwd, stdin, env, timeout, cancel } = program;
        check(script, cwd)?;
        if cancel.is_cancelled() {
            return Ok(Captured {
                end: End::Cancelled,
                stdout: String::new(),
                stderr: String::new(),
            });
        }
        let warden = self.warden().await?;
        let mut launch = Launch::new(self.config.find_program("bash").ok_or(ShellError::NoBash)?);
        self.prepare(&mut launch, cwd, warden);
        let (mut stdout, stdout_writer) = Stream::new(Output::new(PROGRAM_CHARS, None))?;
        let (mut stderr, stderr_writer) = Stream::new(Output::new(PROGRAM_CHARS, None))?;
        launch.args(["-c", "--", script, "bash"]).envs(env.iter().copied());
        let mut child =
            launch.stdin(Stdio::piped()).stdout(stdout_writer).stderr(stderr_writer).spawn()?;
        drop(launch);

        let input = child.stdin.take();
        let feed = async move {
            if let Some(mut input) = input {
                // A script is free to ignore its input.
                let _ = input.write_all(stdin).await;
            }
        };
        let exchange = async {
            tokio::join!(feed, stdout.read(), stderr.read());
        };
        let end = Process::watch(child, warden)?.finish(exchange, Some(timeout), cancel).await?;
        Ok(Captured { end, stdout: stdout.finish().0, stderr: stderr.finish().0 })
    }

    /// Runs a server of the user's own, unconfined, until it exits or `cancel` fires.
    pub async fn run_daemon(
        &self,
        daemon: Daemon,
        cancel: &CancellationToken,
    ) -> Result<End, ShellError> {
        let Daemon { program, args, env, cwd, stdin, stdout, stderr } = daemon;
        let warden = self.warden().await?;
        let mut launch = Launch::new(program);
        self.prepare(&mut launch, &cwd, warden);
        let child =
            launch.args(args).envs(env).stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
        drop(launch);
        Ok(Process::watch(child, warden)?.finish(async {}, None, cancel).await?)
    }

    fn prepare(&self, launch: &mut Launch, cwd: &Path, warden: &Warden) {
        launch
            .env_clear()
            .envs(&self.config.env)
            .env(warden.mark(), "1")
            .env("PWD", cwd)
            .current_dir(cwd);
        detach(launch);
    }

    fn sandbox(&self) -> &Sandbox {
        self.sandbox.get_or_init(|| Sandbox::choose(&self.config))
    }

    async fn warden(&self) -> Result<&Warden, ShellError> {
        self.warden.get_or_try_init(|| async { Warden::start(&self.config) }).await
    }
}

fn check(script: &str, cwd: &Path) -> Result<(), ShellError> {
    if script.contains('\0') {
        Err(ShellError::Nul)
    } else if !cwd.is_dir() {
        Err(ShellError::MissingFolder(cwd.to_owned()))
    } else {
        Ok(())
    }
}
