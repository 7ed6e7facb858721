//! Guesses from a command's output whether the sandbox stopped it. The kernel does not say.

use std::path::Path;

use super::{Backend, Plan};
use crate::End;

const NETWORK_SIGNS: [&str; 13] = [
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "temporary failure resolving",
    "name or service not known",
    "nodename nor servname",
    "failed to lookup address",
    "eai_again",
    "enetunreach",
    "dial tcp",
    "dial udp",
    "failed to establish a new connection",
];
const CONNECTION_SIGNS: [&str; 7] = [
    "fetch failed",
    "connection refused",
    "econnrefused",
    "failed to connect",
    "couldn't connect",
    "could not connect",
    "cannot connect",
];
const FILE_SIGNS: [&str; 5] =
    ["read-only file system", "erofs:", "permission denied", "eacces:", "device or resource busy"];
const REFUSAL_SIGNS: [&str; 2] = ["operation not permitted", "eperm:"];
const SOCKET_SIGNS: [&str; 6] =
    ["bind(", "bind:", ".connect(", "connect:", "listen eperm", "connect eperm"];
const SIGNAL_SIGNS: [&str; 3] = ["kill:", "kill(", "kill eperm"];

const SIGNING_SIGNS: [&str; 3] =
    ["failed to sign the data", "couldn't load public key", "failed to write commit object"];

const PNPM_SIGNS: [&str; 2] =
    ["err_pnpm_unexpected_store", "will be removed and reinstalled from scratch"];

const NO_NETWORK: &str = "the sandbox reaches other hosts only through the proxy in $HTTPS_PROXY, which this program did not use";
const OWN_LOOPBACK: &str = "the sandbox's localhost reaches only servers started inside it, from the same working tree. The \
                            user can allow a web server of theirs with Network(domain:localhost:PORT)";
const NO_SOCKETS: &str = "the sandbox allows no network, not even on localhost";
const OLD_BASH: &str = "the bash of macOS writes a here-document to the current folder, which is not writable here. Pipe the \
                        text from printf, or cd to $TMPDIR first";
const NOT_PERMITTED: &str = "the sandbox refuses UDP, other programs' sockets, writes outside its folders and signals \
                             to other commands' processes";
const READ_ONLY: &str = "this shell is read-only: it can write only to $TMPDIR, and cannot read key files or denied files";
const OUTSIDE: &str = "the sandbox allows writes only to the workspace and $TMPDIR, not to git's hooks and configuration \
                       or to agent settings. Denied files and files with a key can be neither changed nor read in full";
const PARENTS_FILES: &str = "something leads to the parent's files, which are closed so that only this worktree's code \
                             runs. An editable install outside the project can do that: set PYTHONPATH, or install it here";
const NO_STORE: &str =
    "pnpm cannot write to the user's store, from which these packages were installed";
const NO_SIGNING: &str = "the sandbox hides the keys and agents that sign a commit";
const PRIVATE_TEMP: &str = "the sandbox has a /tmp of its own, without the files in the system's";

pub fn explain(backend: Backend, plan: &Plan, end: End, output: &str) -> Option<&'static str> {
    if end == End::Cancelled {
        return None;
    }
    // In `npm install | tail`, the exit code is that of `tail`. But a command that succeeded may
    // just be printing a file that speaks of errors, so only its last lines count.
    let count = if end == End::Exited(0) { 5 } else { usize::MAX };
    let lines: Vec<_> = output.lines().rev().take(count).collect();
    let lower = lines.join("\n").to_ascii_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    let is_closed = !plan.network;
    // Seatbelt refuses files and sockets with the same error.
    let is_refused = backend == Backend::Seatbelt && shows(&REFUSAL_SIGNS);
    let is_about_files = is_refused || shows(&FILE_SIGNS);
    match backend {
        _ if is_refused && shows(&["temp file for here"]) => Some(OLD_BASH),
        _ if is_refused && is_closed && shows(&SOCKET_SIGNS) => Some(NO_SOCKETS),
        _ if is_refused && (shows(&SOCKET_SIGNS) || shows(&SIGNAL_SIGNS)) => Some(NOT_PERMITTED),
        _ if shows(&SIGNING_SIGNS) => Some(NO_SIGNING),
        _ if shows(&PNPM_SIGNS) => Some(NO_STORE),
        Backend::Seatbelt if is_closed && (shows(&NETWORK_SIGNS) || shows(&CONNECTION_SIGNS)) => {
            Some(NO_SOCKETS)
        }
        _ if is_closed && shows(&CONNECTION_SIGNS) => Some(OWN_LOOPBACK),
        _ if is_closed && shows(&NETWORK_SIGNS) => Some(NO_NETWORK),
        _ if is_about_files && lines.iter().any(|line| names_parent(plan, line)) => {
            Some(PARENTS_FILES)
        }
        _ if is_about_files => Some(if plan.read_only { READ_ONLY } else { OUTSIDE }),
        Backend::Namespaces => lines.iter().any(|line| misses_tmp(line)).then_some(PRIVATE_TEMP),
        _ => shows(&REFUSAL_SIGNS).then_some(NOT_PERMITTED),
    }
}

fn names_parent(plan: &Plan, line: &str) -> bool {
    plan.hidden_original
        .as_ref()
        .is_some_and(|parent| paths(line).any(|path| path.starts_with(parent)))
}

/// Whether the line reports a missing file that does exist in the system's `/tmp`.
fn misses_tmp(line: &str) -> bool {
    line.contains("No such file")
        && paths(line).any(|path| path.starts_with("/tmp") && path.exists())
}

fn paths(line: &str) -> impl Iterator<Item = &Path> {
    line.split([' ', '\'', '"', ':', '`']).map(Path::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_one_error_of_seatbelt_is_told_apart_by_its_context() {
        let plan = Plan { read_only: true, hidden_original: Some("/p".into()), ..Plan::default() };
        for (output, cause) in [
            ("touch: x: Operation not permitted", READ_ONLY),
            ("cat: /p/a.py: Operation not permitted", PARENTS_FILES),
            ("Error: listen EPERM: operation not permitted 127.0.0.1:80", NO_SOCKETS),
            ("bash: kill: (123) - Operation not permitted", NOT_PERMITTED),
            ("dial unix /var/run/a.sock: connect: operation not permitted", NO_SOCKETS),
            ("gaierror: [Errno 8] nodename nor servname provided, or not known", NO_SOCKETS),
            ("bash: cannot create temp file for here document: Operation not permitted", OLD_BASH),
        ] {
            assert_eq!(explain(Backend::Seatbelt, &plan, End::Exited(1), output), Some(cause));
        }
    }
}
