//! Tells an agent where it is: the date, the branch, the uncommitted files and what its commands may do.
//!
//! This is a message and not a part of the system prompt, so that a change does not void the provider's cache.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use depute_agent::{Agent, Extension, Scope, Services, Stop, blocking, frame};
use depute_display::{list, one_line};
use depute_log::{ContextMode, Origin};
use depute_policy::{Access, Confine, Decision, Effect, Mode};
use depute_snapshot::Status;
use tokio::sync::{Mutex, OnceCell};
use tokio::task::{JoinHandle, spawn_blocking};

const OPENING: &str = "Today is ";
const LIST_BYTES: usize = 300;

/// Git's latest answer about the user's workspace, and the entry of the log at which it was asked.
#[derive(Default)]
pub(crate) struct LatestStatus(Mutex<Asked>);

#[derive(Default)]
enum Asked {
    #[default]
    Never,
    /// Git was asked while the session was still being built.
    Early(JoinHandle<Option<Status>>),
    At(u64, Option<Status>),
}

impl LatestStatus {
    /// Asks git now, for a session whose first request follows at once.
    pub fn early(root: &Path) -> Self {
        let root = root.to_owned();
        Self(Asked::Early(spawn_blocking(move || depute_snapshot::status(&root))).into())
    }

    /// Children that were started together share one answer, which saves time and gives them the same brief.
    async fn since(&self, seq: u64, scope: &Scope) -> Option<Status> {
        let mut latest = self.0.lock().await;
        let (now, root) = (scope.read(|state| state.seq), scope.project_root().to_owned());
        let status = match &mut *latest {
            Asked::At(asked_at, status) if *asked_at >= seq => return status.clone(),
            Asked::Early(answer) => answer.await.ok().flatten(),
            _ => blocking(move || depute_snapshot::status(&root)).await,
        };
        *latest = Asked::At(now, status.clone());
        status
    }
}

/// One of these serves one run of an agent. It repeats the note when it is out of date, or when a summary removed it.
pub(crate) struct Surroundings {
    latest: Arc<LatestStatus>,
    status: OnceCell<Option<Status>>,
}

#[async_trait]
impl Extension for Surroundings {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        // The note must not be all that there is to answer.
        let has_input = agent.scope.about(|agent| !agent.inbox.is_empty());
        if (has_input || agent.awaits_reply())
            && let Some(note) = self.note(agent).await?
        {
            agent.tell(Origin::Harness, note)?;
        }
        Ok(())
    }
}

impl Surroundings {
    pub fn new(latest: Arc<LatestStatus>) -> Self {
        Self { latest, status: OnceCell::new() }
    }

    /// Returns the note, unless the history holds one that is still true.
    pub async fn note(&self, agent: &Agent) -> Result<Option<String>, Stop> {
        let scope = &agent.scope;
        if scope.spec.context == ContextMode::Bare {
            return Ok(None);
        }
        // These lines come first, since git may still be at work.
        let mut lines = vec![format!("{OPENING}{}.", today())];
        lines.extend(commands(agent.services(), scope));
        let since = scope.about(|it| it.assignment.call.map_or(it.round.since, |call| call.reply));
        let status = self.status.get_or_init(|| self.latest.since(since, scope));
        let status = scope.unless_cancelled(status).await?.as_ref();

        lines.extend(status.map(|status| branch(scope, status)));
        let files = status.and_then(|status| uncommitted(scope, status));
        let note = frame::harness(&(lines.join(" ") + &files.unwrap_or_default()));
        let mut earlier = agent.inputs().rev().filter_map(lasting_part);
        let is_news = earlier.next() != lasting_part(&note);
        Ok(is_news.then_some(note))
    }
}

/// Returns the first line of such a note. The agent knows of its own changes, so a new list of files is no news.
fn lasting_part(message: &str) -> Option<&str> {
    message.strip_prefix("<harness>\n")?.strip_prefix(OPENING)?.lines().next()
}

fn today() -> String {
    let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
    now.strftime("%Y-%m-%d").to_string()
}

fn branch(scope: &Scope, status: &Status) -> String {
    let place = match &status.branch {
        Some(name) => format!("branch {}", one_line(name)),
        None => "a detached HEAD".to_owned(),
    };
    if scope.workspace().root() == scope.project_root() {
        format!("Git is on {place}.")
    } else {
        format!("The user is on {place}; your checkout has a branch of its own.")
    }
}

fn uncommitted(scope: &Scope, status: &Status) -> Option<String> {
    let (root, visible) = (scope.project_root(), scope.visible());
    let name = |path: &Path| {
        let relative = path.strip_prefix(root).ok()?;
        let quoted = format!("{:?}", relative.to_string_lossy());
        visible(&scope.workspace().root().join(relative)).then_some(quoted)
    };
    let names: Vec<_> = status.uncommitted.as_ref()?.iter().filter_map(|path| name(path)).collect();
    let listed = if names.is_empty() { "nothing".to_owned() } else { list(&names, LIST_BYTES) };
    let whose = if scope.workspace().root() == root { "" } else { " in the user's workspace" };
    Some(format!("\nUncommitted{whose}: {listed}"))
}

/// Describes what the policy would do with a harmless command.
fn commands(services: &Services, scope: &Scope) -> Option<String> {
    if !scope.has_tool("bash") {
        return None;
    }
    let cwd = scope.workspace().root().to_owned();
    let decision =
        scope.decide(&Access::Command { script: "make".into(), cwd, unsandboxed: false });
    let can_ask = services.interactive && !scope.config().guards.never_asks;
    let (confine, approval) = match decision {
        Decision::Deny { .. } => return None,
        Decision::Allow(confine) => (confine, ""),
        Decision::Ask { confine, .. } if can_ask => (confine, " Most need the user's approval."),
        Decision::Ask { confine, .. } => (confine, " Only those that a rule allows will run."),
    };
    let writes = match confine {
        Confine::No => return Some(format!("Commands run without a sandbox.{approval}")),
        Confine::Workspace => "write only in the workspace and $TMPDIR",
        Confine::ReadOnly => "write only in $TMPDIR",
    };
    let rules = services.policy.rules();
    let hosts: Vec<_> = (rules.iter())
        .filter(|rule| rule.effect() == Effect::Allow)
        .filter_map(|rule| {
            Some(rule.to_string().strip_prefix("Network(domain:")?.strip_suffix(')')?.to_owned())
        })
        .collect();
    let is_open = scope.config().settings.sandbox.network || scope.mode() == Mode::Full;
    let network = match hosts.as_slice() {
        _ if is_open => "have the network".to_owned(),
        _ if can_ask => "reach other hosts as the user allows".to_owned(),
        [] => "have no network".to_owned(),
        _ => format!("reach only {}", list(&hosts, LIST_BYTES)),
    };
    Some(format!("Commands run in a sandbox: they {writes}, and {network}.{approval}"))
}
