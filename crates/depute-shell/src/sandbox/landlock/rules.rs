//! Landlock's rules for a command. They can only add rights, so nothing inside a writable folder can be
//! protected, and a file is hidden by allowing all that lies beside it.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::seccomp;
use crate::sandbox::plan::{Access, Plan};

const NEWEST: ABI = ABI::V9;
const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty"];
/// POSIX semaphores, and so Python's multiprocessing, live here.
const SHARED_MEMORY: &str = "/dev/shm";

/// Before Linux 6.2, Landlock let any file be truncated.
pub fn is_usable() -> bool {
    seccomp::architecture().is_ok() && strict().handle_access(AccessFs::Truncate).is_ok()
}

pub fn scopes_signals() -> bool {
    strict().scope(Scope::Signal).is_ok()
}

/// Whether the kernel can tell a command's own Unix sockets from those of other programs.
pub fn scopes_sockets() -> bool {
    strict().handle_access(AccessFs::ResolveUnix).is_ok()
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

pub fn ruleset(plan: &Plan) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(NEWEST);
    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::from_all(NEWEST))?;
    if !plan.network {
        // The supervisor connects for the command. This rule stops a TCP connect that it mistook for a Unix one.
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut ruleset = ruleset.create()?;

    allow(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    let hidden: Vec<&Path> = plan.paths(Access::Hidden).collect();
    let is_in_hidden = |path: &&Path| hidden.iter().any(|above| path.starts_with(above));
    for path in plan.paths(Access::Read).filter(is_in_hidden).chain([Path::new("/")]) {
        allow_reading(&mut ruleset, path, &hidden)?;
    }
    for path in plan.paths(Access::Write).chain(HARMLESS_DEVICES.map(Path::new)) {
        // In the home folder only the rules above allow reading, so a new file there is readable from the next command.
        let holds_keys = plan.key_files.iter().any(|file| file.starts_with(path));
        let reading = AccessFs::ReadFile | AccessFs::Execute;
        allow(&mut ruleset, path, if holds_keys { write & !reading } else { write })?;
    }
    if !plan.rules.keys().any(|path| path.starts_with(SHARED_MEMORY)) {
        allow(&mut ruleset, Path::new(SHARED_MEMORY), write & !AccessFs::ResolveUnix)?;
    }
    Ok(ruleset)
}

/// Allows reading `path` except for `hidden`, by allowing the siblings of each folder on the way there.
fn allow_reading(
    ruleset: &mut RulesetCreated,
    path: &Path,
    hidden: &[&Path],
) -> Result<(), RulesetError> {
    let below: Vec<&Path> =
        hidden.iter().copied().filter(|secret| secret.starts_with(path)).collect();
    if below.is_empty() {
        allow(ruleset, path, AccessFs::ReadFile | AccessFs::Execute)?;
    } else if !below.contains(&path) {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            allow_reading(ruleset, &entry.path(), &below)?;
        }
    }
    Ok(())
}

/// Adds a rule. A link is not followed, since its target has its own rules. A missing path is skipped.
fn allow(
    ruleset: &mut RulesetCreated,
    path: &Path,
    access: BitFlags<AccessFs>,
) -> Result<(), RulesetError> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    if let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) {
        ruleset.add_rule(PathBeneath::<OwnedFd>::new(file, access))?;
    }
    Ok(())
}
