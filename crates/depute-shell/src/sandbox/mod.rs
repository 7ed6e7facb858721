//! The kernel sandbox: a [`Plan`] says what a command may touch, and a back end enforces it.

mod blocked;
#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod chmod;
mod git;
mod guarantees;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespaces;
mod plan;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;

use std::fmt;
use std::path::Path;

use tokio::process::{Child, Command};

pub use self::blocked::{REDIRECTED_GIT, explain};
pub use self::guarantees::guarantees;
pub use self::plan::{Plan, key_files};
use crate::{Preference, ShellConfig, ShellError};

/// What confines commands on this system.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}

impl Backend {
    pub fn confines(self) -> bool {
        self != Self::None
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::None => "none",
        })
    }
}

pub enum Sandbox {
    #[cfg(target_os = "linux")]
    Bubblewrap(Box<bubblewrap::Bubblewrap>),
    #[cfg(target_os = "linux")]
    Landlock,
    #[cfg(target_os = "macos")]
    Seatbelt,
    None,
}

impl Sandbox {
    #[cfg(target_os = "linux")]
    pub fn choose(config: &ShellConfig) -> Self {
        let bubblewrap =
            || bubblewrap::Bubblewrap::find(config).map(|found| Self::Bubblewrap(Box::new(found)));
        let landlock = || landlock::is_usable().then_some(Self::Landlock);
        let chosen = match config.backend {
            Preference::Auto => bubblewrap().or_else(landlock),
            Preference::Bubblewrap => bubblewrap(),
            Preference::Landlock => landlock(),
            Preference::None => None,
        };
        chosen.unwrap_or(Self::None)
    }

    #[cfg(target_os = "macos")]
    pub fn choose(config: &ShellConfig) -> Self {
        if config.backend == Preference::Auto && Path::new(SANDBOX_EXEC).exists() {
            Self::Seatbelt
        } else {
            Self::None
        }
    }

    pub fn backend(&self) -> Backend {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => Backend::Bubblewrap,
            #[cfg(target_os = "linux")]
            Self::Landlock => Backend::Landlock,
            #[cfg(target_os = "macos")]
            Self::Seatbelt => Backend::Seatbelt,
            Self::None => Backend::None,
        }
    }

    /// A command line that ends in `program`. It is confined once started by [`Self::spawn`].
    #[cfg_attr(target_os = "macos", expect(unused_variables))]
    pub async fn wrap(
        &self,
        program: &Path,
        plan: &Plan,
        config: &ShellConfig,
    ) -> Result<Command, ShellError> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(bubblewrap) => bubblewrap.wrap(program, plan, config).await,
            #[cfg(target_os = "linux")]
            Self::Landlock => Ok(Command::new(program)),
            #[cfg(target_os = "macos")]
            Self::Seatbelt => {
                let mut command = Command::new(SANDBOX_EXEC);
                command.args(seatbelt::arguments(plan)).arg(program);
                Ok(command)
            }
            Self::None => Err(ShellError::NoSandbox),
        }
    }

    pub fn spawn(&self, command: &mut Command, plan: &Plan) -> Result<Child, ShellError> {
        command.envs(plan.env.iter().map(|(name, value)| (name, value)));
        let child = match self {
            #[cfg(target_os = "linux")]
            Self::Landlock => landlock::spawn(command, plan),
            _ => command.spawn(),
        };
        child.map_err(|error| ShellError::Sandbox(error.to_string()))
    }
}

#[cfg(target_os = "macos")]
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
