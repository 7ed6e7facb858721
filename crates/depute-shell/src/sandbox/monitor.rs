//! While any confined process lives, restores changed settings and opens the processes' servers to the user.
//!
//! The kernel announces neither a new listener nor the end of a namespace's last process, so this polls.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::settings::Watcher;
use super::{Plan, Sandbox};
use crate::ShellConfig;

const PERIOD: Duration = Duration::from_millis(200);
/// A system call that the supervisor has let through is over after this long.
const SETTLING_TIME: Duration = Duration::from_millis(500);
const MAX_NOTICES: usize = 10;

pub struct Monitor {
    sandbox: Arc<Sandbox>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    watcher: Watcher,
    commands: usize,
    has_task: bool,
    /// Since this time, confined processes could change a watched file only by a call that is observed.
    idle_since: Option<Instant>,
    notices: Vec<String>,
}

/// Counts a command as running until this guard is dropped.
pub struct CommandGuard(Arc<Monitor>);

impl Monitor {
    pub fn new(sandbox: Arc<Sandbox>, config: &ShellConfig) -> Arc<Self> {
        let state = State { watcher: Watcher::new(config.backup_dir.clone()), ..State::default() };
        Arc::new(Self { sandbox, state: Mutex::new(state) })
    }

    /// Starts watching the files of `plan`. Call this before the command starts.
    pub fn begin(self: &Arc<Self>, plan: &Plan) -> CommandGuard {
        let mut state = self.state.lock();
        if state.watcher.add(plan.watched.iter().cloned()) {
            state.idle_since = None;
        }
        state.commands += 1;
        if !std::mem::replace(&mut state.has_task, true) {
            tokio::spawn(Self::poll_loop(Arc::downgrade(self)));
        }
        CommandGuard(self.clone())
    }

    /// Runs `change`, by which depute itself writes `path`, and accepts the result if the file is watched.
    pub fn permit<T>(&self, path: &Path, change: impl FnOnce() -> T) -> T {
        let mut state = self.state.lock();
        let result = change();
        state.watcher.accept(path);
        result
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().notices)
    }

    async fn poll_loop(this: Weak<Self>) {
        loop {
            tokio::time::sleep(PERIOD).await;
            let Some(this) = this.upgrade() else { return };
            let mut state = this.state.lock();
            state.has_task = this.check(&mut state);
            if !state.has_task {
                return;
            }
        }
    }

    /// Checks the watched files and the ports once. Returns whether monitoring must go on.
    fn check(&self, state: &mut State) -> bool {
        // Processes are counted first, so that none can act between the last check of the files and its exit.
        let has_processes = self.sandbox.has_processes();
        let is_idle = |since: &Instant| self.sandbox.is_idle_since(*since);
        let (earlier, lately) =
            (state.idle_since.filter(is_idle), Instant::now().checked_sub(SETTLING_TIME));
        state.idle_since = earlier
            .or_else(|| lately.filter(|time| is_idle(time) && !state.watcher.is_held_open()));
        let mut notices = state.watcher.restore(|| earlier.as_ref().is_some_and(is_idle));
        notices.extend(self.sandbox.refresh());
        notices.retain(|notice| !state.notices.contains(notice));
        state.notices.extend(notices);
        state.notices.truncate(MAX_NOTICES);
        let goes_on = has_processes || state.commands > 0;
        if !goes_on {
            state.watcher.clear();
        }
        goes_on
    }
}

impl Drop for CommandGuard {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.commands -= 1;
        self.0.check(&mut state);
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        let State { watcher, idle_since, .. } = self.state.get_mut();
        watcher.restore(|| idle_since.is_some_and(|since| self.sandbox.is_idle_since(since)));
    }
}
