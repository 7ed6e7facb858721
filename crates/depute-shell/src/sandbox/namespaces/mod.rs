//! The back end that uses Linux namespaces.
//!
//! A session's commands share process and network namespaces, so that one can reach and stop a
//! server that another started. Within those, each set of rights has a view: mount and user
//! namespaces of its own, so that no command can write through another's `/proc/PID/root`.
//! Commands enter a view for as long as it fits.

mod advice;
mod enter;
mod fork;
mod forward;
mod layout;
mod mount;
mod network;
mod overlay;
mod processes;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustix::thread::UnshareFlags;
use tokio::process::Command;

pub use self::advice::advice;
use self::enter::Chain;
use self::fork::in_child;
use self::forward::Forwarder;
use self::layout::{Identity, Layout};
pub use self::network::Network;
use self::processes::Processes;
use super::{Localhost, Plan};
use crate::{Overlays, ShellConfig, ShellError};

const MAX_VIEWS: usize = 32;

pub struct Namespaces {
    /// The session's network, or `None` if commands share the user's.
    network: Option<Network>,
    /// The namespaces that all commands enter. The user namespace is first, as it gives the right to the others.
    shared: Chain,
    bash: PathBuf,
    state: Mutex<State>,
    forwarder: Mutex<Forwarder>,
}

struct State {
    processes: Processes,
    /// The overlay mounts. An upper layer must not be mounted twice, so the views of a checkout share them.
    overlaid: Vec<Overlaid>,
    views: HashMap<Layout, View>,
}

struct Overlaid {
    overlays: Weak<Overlays>,
    mounts: Chain,
    views: HashMap<Layout, View>,
}

struct View {
    chain: Chain,
    /// The file beneath each mount of the view's layout.
    covered: Vec<Option<Identity>>,
}

impl View {
    fn remount_replaced(&mut self, layout: &Layout) -> io::Result<()> {
        let before = std::mem::replace(&mut self.covered, layout.identities());
        let changes =
            before.iter().zip(&self.covered).map(|(before, now)| now.is_some() && before != now);
        let replaced = layout.mounts().zip(changes.skip(1)).filter(|(_, is_replaced)| *is_replaced);
        let mut files = replaced.map(|(mount, _)| mount).filter(|(path, _)| path.is_file());
        files.try_for_each(|(path, mount)| {
            let cover =
                || self.chain.without_last().enter().and_then(|_| mount::cover(path, mount));
            in_child(|| cover().map(|()| [])).map(drop)
        })
    }
}

impl Namespaces {
    /// Creates the namespaces that all commands share. The error says which step the system refused.
    pub fn start(config: &ShellConfig) -> io::Result<Self> {
        let bash = config.find_program("bash").ok_or(io::Error::other(ShellError::NoBash))?;
        let [user, ipc] = in_child(|| {
            let process = Chain::default().enter()?;
            process.unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWIPC)?;
            Ok([process.namespace("user")?, process.namespace("ipc")?])
        })?;
        let shared = Chain::default().followed_by([user, ipc]);
        let network = (!config.network).then(|| Network::create(&shared)).transpose()?;
        let shared = network.as_ref().map_or(shared, |network| network.chain().clone());
        let state = Mutex::new(State::start(&shared, &bash)?);
        Ok(Self { network, shared, bash, state, forwarder: Mutex::default() })
    }

    pub fn wrap(&self, program: &Path, plan: &Plan, config: &ShellConfig) -> io::Result<Command> {
        let mut view = self.view(plan, config)?;
        // A view is in the session's network already.
        if let Some(own) = &plan.localhost
            && let Some(network) = self.network(Some(own))?
        {
            view = view.via(network.chain());
        }
        // Only children enter a process namespace, so a shell forks once more.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#""$@"; exit"#, "sh"]).arg(program);
        view.confine(&mut command, &plan.seen_from_inside(&plan.cwd))?;
        Ok(command)
    }

    /// Returns the network of the worktree whose localhost is `own`, or else the session's.
    pub fn network(&self, own: Option<&Localhost>) -> io::Result<Option<Network>> {
        let Some(own) = own.filter(|_| self.network.is_some()) else {
            return Ok(self.network.clone());
        };
        let mut network = own.namespace.lock();
        if network.is_none() {
            *network = Some(Network::create(&self.shared)?);
        }
        Ok(network.clone())
    }

    /// Editors save a file by replacing it, which removes the mount that hid or protected it. This restores the mount
    /// for the processes that are running.
    pub fn remount_replaced(&self) -> Vec<String> {
        let state = &mut *self.state.lock();
        let views = state.views.iter_mut().filter(|(layout, _)| layout.remapping.is_none());
        let covered = views.map(|(layout, view)| view.remount_replaced(layout));
        let failures = covered.filter_map(Result::err);
        failures
            .map(|error| {
                format!("A replaced file is open to the commands that are running: {error}.")
            })
            .collect()
    }

    /// Mounts the overlays ahead of the first command, to find out whether the file system supports them.
    pub fn mount(&self, overlays: &Arc<Overlays>) -> io::Result<()> {
        self.state()?.overlaid(overlays).map(drop)
    }

    pub fn has_processes(&self) -> bool {
        self.state.lock().processes.has_commands()
    }

    /// Opens the ports of confined servers to the user. Returns a sentence for each port that got another number.
    pub fn forward_ports(&self) -> Vec<String> {
        let Some(network) = &self.network else { return Vec::new() };
        let state = self.state.lock();
        // Reading the kernel's table takes about a millisecond, so it is skipped when no command runs.
        let listeners =
            if state.processes.has_commands() { state.processes.listeners() } else { Vec::new() };
        self.forwarder.lock().follow(network, listeners)
    }

    fn state(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        if state.processes.have_ended() {
            *state = State::start(&self.shared, &self.bash)?;
        }
        state.overlaid.retain(|known| known.overlays.strong_count() > 0);
        Ok(state)
    }

    fn view(&self, plan: &Plan, config: &ShellConfig) -> io::Result<Chain> {
        let layout = Layout::new(plan, config)?;
        let state = &mut *self.state()?;
        let inside = state.processes.chain().clone();
        let (base, views) = match plan.remapped.as_ref().and_then(|it| it.overlays.as_ref()) {
            Some(overlays) => state.overlaid(overlays).map(|it| (&it.mounts, &mut it.views))?,
            None => (&inside, &mut state.views),
        };
        if let Some(view) = views.get(&layout) {
            return Ok(view.chain.clone());
        }
        // The user namespace is last, as entering it gives up the right to enter the others.
        let view = inside.followed_by(in_child(|| {
            let process = base.enter()?;
            process.unshare(UnshareFlags::NEWNS)?;
            mount::build(&layout)?;
            process.unshare(UnshareFlags::NEWUSER)?;
            Ok([process.namespace("mnt")?, process.namespace("user")?])
        })?);
        if views.len() == MAX_VIEWS {
            views.clear();
        }
        let covered = layout.mount_points.clone();
        views.insert(layout, View { chain: view.clone(), covered });
        Ok(view)
    }
}

impl State {
    fn start(shared: &Chain, bash: &Path) -> io::Result<Self> {
        let processes = Processes::start(shared, bash)?;
        Ok(Self { processes, overlaid: Vec::new(), views: HashMap::new() })
    }

    fn overlaid(&mut self, overlays: &Arc<Overlays>) -> io::Result<&mut Overlaid> {
        let weak = Arc::downgrade(overlays);
        let known = self.overlaid.iter().position(|known| known.overlays.ptr_eq(&weak));
        let index = known.unwrap_or(self.overlaid.len());
        if known.is_none() {
            let inside = self.processes.chain();
            let mounts = inside.followed_by(in_child(|| {
                let process = inside.enter()?;
                process.unshare(UnshareFlags::NEWNS)?;
                overlay::mount_all(overlays, &process)?;
                Ok([process.namespace("mnt")?])
            })?);
            self.overlaid.push(Overlaid { overlays: weak, mounts, views: HashMap::new() });
        }
        Ok(&mut self.overlaid[index])
    }
}
