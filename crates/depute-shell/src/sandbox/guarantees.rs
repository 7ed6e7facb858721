//! What each back end does and does not enforce, in words for the user.

use super::Backend;
use crate::{Preference, ShellConfig};

const WRITES: &str = "Commands write only to the workspace, a private temporary folder, depute's build caches and \
                      the paths that you configure; read-only agents, only to scratch folders.";
const PROTECTED: &str = "Git's hooks and configuration and agent settings cannot be changed, and key files and denied \
                         files cannot be read.";
const NOT_YET_THERE: &str = "Not enforced: another agent's settings file that does not exist yet (.mcp.json, for one) \
                             can be created. depute will not use it without your trust.";
const PROXIED: &str = "Commands reach other hosts only through depute's proxy, as you allow. On localhost they reach \
                       only one another's servers.";

pub fn guarantees(backend: Backend, config: &ShellConfig) -> Vec<String> {
    let network = |otherwise| {
        if config.network { "The network is open, as you configured." } else { otherwise }
    };
    let mut sentences = match backend {
        Backend::Namespaces => vec![
            WRITES,
            PROTECTED,
            network(PROXIED),
            "Other programs' processes, and the Unix sockets that they have when a command starts, are out of reach.",
            "Everything that confined commands start ends with depute, even if it is killed.",
            NOT_YET_THERE,
            "Not enforced: when you replace a hidden or protected file, as editors do, a command that is running can \
             use it for a fifth of a second.",
            "Not enforced: a Unix socket outside /tmp and /run stays reachable if it was bound later, by a relative \
             path or in another container; so does a virtual machine's vsock.",
        ],
        Backend::Landlock => vec![
            WRITES,
            "Key files and denied files cannot be read, though their names can be listed.",
            network(PROXIED),
            "Changes to git's hooks and configuration and to the settings that depute reads are taken back at once.",
            "Read-only agents cannot change the mode, owner, times or attributes of your files.",
            "Not enforced: a program written for the purpose can read a denied file inside a writable folder.",
            "Not enforced: /dev/shm and System V IPC are shared, and agents that are not read-only can change the \
             mode, times and attributes of any file of yours.",
        ],
        Backend::Seatbelt => vec![
            "This back end is untested. It is meant to enforce the following.",
            WRITES,
            PROTECTED,
            network("There is no network, not even localhost."),
            NOT_YET_THERE,
        ],
        Backend::None => vec![
            match config.backend {
                Preference::None => "The sandbox is turned off.",
                Preference::Auto => {
                    "No sandbox works here: it takes user namespaces, or Linux 6.2 with Landlock."
                }
                Preference::Namespaces => "You chose namespaces, and no other sandbox is tried.",
                Preference::Landlock => {
                    "You chose Landlock, but it takes Linux 6.2 or later with Landlock enabled."
                }
            },
            "Not enforced: anything. Commands run with all your rights.",
        ],
    };
    if backend == Backend::Namespaces && rustix::process::geteuid().is_root() {
        sentences.push("Root has no special rights inside, so the workspace must belong to root.");
    }
    #[cfg(target_os = "linux")]
    if backend == Backend::Landlock {
        sentences.push(if super::landlock::scopes_sockets() {
            "Unix sockets can be reached only inside the writable folders."
        } else {
            "Unix sockets cannot be opened at all on this kernel, except as connected pairs."
        });
        sentences.push(if super::landlock::scopes_signals() {
            "A command can signal only its own processes."
        } else {
            "Not enforced: on this kernel a command can signal any process of yours."
        });
    }
    sentences.sort_by_key(|sentence| sentence.starts_with("Not enforced"));
    sentences.into_iter().map(str::to_owned).collect()
}
