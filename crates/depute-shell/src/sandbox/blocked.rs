//! Guesses from a command's output whether the sandbox stopped it. The kernel does not say.

use super::{Backend, Plan};
use crate::End;

const NETWORK_SIGNS: [&str; 12] = [
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "temporary failure resolving",
    "name or service not known",
    "failed to lookup address",
    "eai_again",
    "enetunreach",
    "dial tcp",
    "dial udp",
    "failed to establish a new connection",
];
const CONNECTION_SIGNS: [&str; 6] = [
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

const NO_NETWORK: &str = "the sandbox has no network";
const OWN_LOOPBACK: &str =
    "the sandbox has no network, and its localhost reaches only servers started inside it";
const NO_SOCKETS: &str = "the sandbox allows no network, not even on localhost";
const NOT_PERMITTED: &str = "the sandbox refuses network sockets, writes outside its folders and signals to other commands' processes";
const READ_ONLY: &str =
    "this shell is read-only: it can write only to $TMPDIR, and cannot read key files";
const OUTSIDE: &str = "the sandbox allows writes only to the workspace and $TMPDIR, not to git's hooks and configuration \
                       or to agent settings, and key files cannot be read";
pub const REDIRECTED_GIT: &str =
    "a `commondir` file would lead git to other hooks and configuration, so it was removed";

pub fn explain(backend: Backend, plan: &Plan, end: End, output: &str) -> Option<&'static str> {
    if end == End::Cancelled {
        return None;
    }
    // In `npm install | tail`, the exit code is that of `tail`. But a command that succeeded may
    // just be printing a file that speaks of errors, so only its last lines count.
    let lines = if end == End::Exited(0) { 5 } else { usize::MAX };
    let output =
        output.lines().rev().take(lines).collect::<Vec<_>>().join("\n").to_ascii_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    let own_namespaces = backend == Backend::Bubblewrap;
    if !plan.network && shows(&NETWORK_SIGNS) {
        Some(NO_NETWORK)
    } else if !plan.network && shows(&CONNECTION_SIGNS) {
        Some(if own_namespaces { OWN_LOOPBACK } else { NO_SOCKETS })
    } else if shows(&FILE_SIGNS) {
        Some(if plan.read_only { READ_ONLY } else { OUTSIDE })
    } else {
        (!own_namespaces && shows(&REFUSAL_SIGNS)).then_some(NOT_PERMITTED)
    }
}
