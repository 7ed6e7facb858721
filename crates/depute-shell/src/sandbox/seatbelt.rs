//! The Seatbelt back end, for macOS. It has not been run on a Mac.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use super::plan::{Access, Plan};

const BASE: &str = concat!(
    "(version 1)\n(deny default)\n",
    "(allow process-exec process-fork file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)\n",
    // Either `sysctl-read` or `process-info-pidinfo` shows another process's environment, and depute's holds keys.
    "(allow sysctl-read)\n",
    "(deny sysctl-read (sysctl-name-regex #\"procargs\"))\n",
    "(deny process-info-pidinfo)\n",
    "(allow signal process-info* process-info-pidinfo (target same-sandbox))\n",
    // `deny default` misses these. F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file that is open only for reading.
    "(deny system-fcntl (fcntl-command 80 110))\n",
    "(deny mach-lookup (xpc-service-name-prefix \"\"))\n",
    // Java reads the processor's type with a call that counts as a write.
    "(allow sysctl-write (sysctl-name \"kern.grade_cputype\"))\n",
    "(allow iokit-open (iokit-registry-entry-class \"RootDomainUserClient\"))\n",
    r#"(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-write* file-ioctl (literal "/dev/ptmx"))
"#,
    // The system grants this extension for a terminal that the command opened, so it cannot write to the user's.
    r#"(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow user-preference-read)
(allow mach-lookup (local-name "com.apple.cfprefsd.agent") (global-name
  "com.apple.cfprefsd.agent" "com.apple.cfprefsd.daemon" "com.apple.bsd.dirhelper" "com.apple.logd"
  "com.apple.PowerManagement.control" "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"))
"#,
);

/// `com.apple.SecurityServer` stays closed, because it opens the keychain.
const NETWORK: &str = r#"(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name
  "com.apple.networkd" "com.apple.ocspd" "com.apple.trustd.agent" "com.apple.TrustEvaluationAgent"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// The arguments of `sandbox-exec`. Paths go in as parameters, so they need no quoting.
pub fn arguments(plan: &Plan) -> Vec<OsString> {
    let mut profile = [BASE, if plan.network { NETWORK } else { "" }].concat();
    let mut arguments = Vec::new();
    let mut parameter = |path: &Path| {
        let name = format!("P{}", arguments.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        arguments.push(definition);
        format!("(param \"{name}\")")
    };
    // The plan lists each path after those above it. A later rule wins only if it names the same operation:
    // `file-read*` would not reopen what `file-read-data` has closed.
    for (path, access) in &plan.rules {
        let filter = format!("(subpath {})", parameter(path));
        let (read, write) = match access {
            Access::Write => ("allow", "allow"),
            Access::Read => ("allow", "deny"),
            Access::Hidden => ("deny", "deny"),
        };
        profile += &format!("({read} file-read-data {filter})\n({write} file-write* {filter})\n");
    }
    for path in fixed_paths(plan) {
        profile += &format!("(deny file-write-unlink (literal {}))\n", parameter(path));
    }
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

/// The writable paths that must be neither renamed nor removed. Rules go by path, so renaming a folder would move a file
/// out from under its rule. And a link in place of a writable folder would make its target writable for the next command.
fn fixed_paths(plan: &Plan) -> BTreeSet<&Path> {
    let paths = plan.rules.keys().flat_map(|path| path.ancestors());
    paths.filter(|path| plan.access(path) == Access::Write).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan<const N: usize>(rules: [(&str, Access); N]) -> Plan {
        Plan { rules: rules.map(|(path, access)| (path.into(), access)).into(), ..Plan::default() }
    }

    #[test]
    fn paths_stay_out_of_the_profile_and_deeper_rules_come_later() {
        let arguments = arguments(&plan([
            ("/a \"b\"/objects", Access::Read),
            ("/a \"b\"", Access::Hidden),
            ("/c", Access::Write),
        ]));
        assert_eq!(
            arguments[..5],
            ["-DP0=/a \"b\"", "-DP1=/a \"b\"/objects", "-DP2=/c", "-DP3=/c", "-p"]
        );
        assert_eq!(
            arguments[5].to_str().unwrap().strip_prefix(BASE).unwrap(),
            "(deny file-read-data (subpath (param \"P0\")))\n\
             (deny file-write* (subpath (param \"P0\")))\n\
             (allow file-read-data (subpath (param \"P1\")))\n\
             (deny file-write* (subpath (param \"P1\")))\n\
             (allow file-read-data (subpath (param \"P2\")))\n\
             (allow file-write* (subpath (param \"P2\")))\n\
             (deny file-write-unlink (literal (param \"P3\")))\n"
        );
    }

    #[test]
    fn writable_folders_and_those_above_a_protected_file_stay_in_place() {
        let plan = plan([
            ("/home/a", Access::Write),
            ("/home/a/.git/config", Access::Read),
            ("/home/a/.git/hooks", Access::Read),
            ("/home/b", Access::Write),
            ("/home/c/key", Access::Hidden),
        ]);
        assert_eq!(
            fixed_paths(&plan),
            ["/home/a", "/home/a/.git", "/home/b"].map(Path::new).into()
        );
    }
}
