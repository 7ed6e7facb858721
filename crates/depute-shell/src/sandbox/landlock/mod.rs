//! The Landlock back end, for systems that refuse namespaces.
//!
//! Landlock confines files. Seccomp refuses what it leaves open, and hands the calls that need judgement to a
//! supervisor in depute.

mod activity;
mod caller;
mod hiding;
mod loopback;
mod metadata;
mod orphans;
mod rules;
mod seccomp;
mod supervisor;

use std::sync::{Arc, Weak};
use std::time::Instant;
use std::{io, thread};

use landlock::RulesetStatus;
use parking_lot::Mutex;
use rustix::thread::{CapabilitySet, CapabilitySets};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use self::activity::Activity;
use self::hiding::Hiding;
pub use self::loopback::Loopback;
pub use self::rules::{is_usable, scopes_signals, scopes_sockets};
use self::supervisor::{SeccompListener, Supervisor};
use super::Localhost;
use super::plan::{Access, Plan};

#[derive(Default)]
pub struct Landlock {
    loopback: Arc<Loopback>,
    activity: Arc<Activity>,
    /// Each command's listener, and whether the command may change files unobserved.
    commands: Mutex<Vec<(Weak<SeccompListener>, bool)>>,
    orphan_reaper: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Landlock {
    /// Restrictions belong to a thread and pass to its children. So a short-lived thread restricts itself and starts
    /// the command, and no code has to be safe between fork and exec.
    pub fn spawn(&self, command: &mut Command, plan: &Plan) -> io::Result<Child> {
        let ruleset = rules::ruleset(plan).map_err(io::Error::other)?;
        let supervisor = Supervisor {
            loopback: (!plan.network).then(|| self.loopback(plan.localhost.as_ref())),
            scratch: plan.read_only.then(|| plan.paths(Access::Write).map(Into::into).collect()),
            hiding: Hiding::new(plan),
            // Observing slows a build down, so commands that end soon are not observed.
            activity: (plan.is_long_running && !plan.read_only).then(|| self.activity.clone()),
        };
        if let orphan_reaper @ None = &mut *self.orphan_reaper.lock() {
            *orphan_reaper = Some(orphans::adopt()?);
        }
        let intercepted = supervisor.intercepted()?;
        let (supervisor, runtime) = (supervisor.start()?, Handle::current());
        let restrict_and_spawn = || {
            let status = ruleset.restrict_self().map_err(io::Error::other)?;
            if status.ruleset == RulesetStatus::NotEnforced {
                return Err(io::Error::other("the kernel does not enforce Landlock"));
            }
            drop_capabilities()?;
            seccomp::restrict_sockets(plan.network, scopes_sockets())?;
            if plan.read_only {
                seccomp::freeze_metadata()?;
            }
            let calls = Arc::new(SeccompListener(seccomp::intercept(intercepted)?));
            self.commands
                .lock()
                .push((Arc::downgrade(&calls), !plan.is_long_running && !plan.read_only));
            supervisor.send(calls).map_err(io::Error::other)?;
            let _context = runtime.enter();
            command.spawn()
        };
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, restrict_and_spawn)?;
            thread.join().map_err(|_| io::Error::other("the command's thread failed"))?
        })
    }

    /// Returns the ports of the worktree whose localhost is `own`, or else the session's.
    pub fn loopback(&self, own: Option<&Localhost>) -> Arc<Loopback> {
        own.map_or(&self.loopback, |own| &own.ports).clone()
    }

    pub fn has_processes(&self) -> bool {
        let mut commands = self.commands.lock();
        if commands.iter().any(|(_, is_unobserved)| *is_unobserved) {
            self.activity.note();
        }
        commands.retain(|(calls, _)| calls.upgrade().is_some_and(|calls| calls.have_callers()));
        !commands.is_empty()
    }

    pub fn is_idle_since(&self, time: Instant) -> bool {
        self.has_processes();
        self.activity.is_before(time)
    }
}

/// Root keeps only what it needs to work in a folder that belongs to another user.
fn drop_capabilities() -> io::Result<()> {
    let kept = rustix::thread::capabilities(None)?.permitted
        & (CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER);
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
