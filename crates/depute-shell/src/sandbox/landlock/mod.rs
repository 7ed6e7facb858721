//! The Landlock back end, for systems that refuse namespaces.
//!
//! Landlock confines files. Seccomp refuses what it leaves open, and hands the calls that need judgement to a
//! supervisor in depute.

mod caller;
mod hiding;
mod loopback;
mod metadata;
mod orphans;
mod rules;
mod seccomp;
mod supervisor;

use std::sync::{Arc, Weak};
use std::{io, thread};

use landlock::RulesetStatus;
use parking_lot::Mutex;
use rustix::thread::{CapabilitySet, CapabilitySets};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use self::hiding::Hiding;
pub use self::loopback::Loopback;
pub use self::rules::{is_usable, scopes_signals, scopes_sockets};
use self::supervisor::{Calls, Supervisor};
use super::plan::{Access, Plan};

#[derive(Default)]
pub struct Landlock {
    pub loopback: Arc<Loopback>,
    commands: Mutex<Vec<Weak<Calls>>>,
    reaper: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Landlock {
    /// Restrictions belong to a thread and pass to its children. So a short-lived thread restricts
    /// itself and starts the command, and none of this has to be safe between fork and exec.
    pub fn spawn(&self, command: &mut Command, plan: &Plan) -> io::Result<Child> {
        let ruleset = rules::ruleset(plan).map_err(io::Error::other)?;
        let supervisor = Supervisor {
            loopback: (!plan.network).then(|| self.loopback.clone()),
            scratch: plan.read_only.then(|| plan.paths(Access::Write).map(Into::into).collect()),
            hiding: Hiding::new(plan),
        };
        if let reaper @ None = &mut *self.reaper.lock() {
            *reaper = Some(orphans::adopt()?);
        }
        let diverted = supervisor.diverted()?;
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
            let calls = Arc::new(Calls::new(seccomp::divert(diverted)?));
            self.commands.lock().push(Arc::downgrade(&calls));
            supervisor.send(calls).map_err(io::Error::other)?;
            let _context = runtime.enter();
            command.spawn()
        };
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, restrict_and_spawn)?;
            thread.join().map_err(|_| io::Error::other("the command's thread failed"))?
        })
    }

    pub fn has_processes(&self) -> bool {
        let mut commands = self.commands.lock();
        commands.retain(|calls| calls.upgrade().is_some_and(|calls| calls.have_callers()));
        !commands.is_empty()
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
