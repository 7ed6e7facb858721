//! Each command of a script gets its own exit code, and runs as it would unobserved.

use super::site::Site;
use crate::{Confinement, End, Preference};

#[tokio::test]
async fn each_stage_has_its_own_code() {
    for site in Site::each().chain([Site::new(Preference::None)]) {
        let confinement =
            if site.shell.backend().confines() { site.writing() } else { Confinement::Unconfined };
        for (script, code, stages) in [
            ("false | tail -1", 0, "false=1 tail=0"),
            ("cd . && grep a nothing 2>&1 | cat 2>&1 | tail # why", 0, "cd=0 grep=2 cat=0 tail=0"),
            ("false >/dev/null 2>&1; echo done", 0, "false=1 echo=0"),
            ("false || true", 0, "false=1 true=0"),
            ("false && true | cat", 1, "false=1"),
            ("test -e a; touch a; test -e a; rm a", 0, "test=1 touch=0 test=0 rm=0"),
            ("time -p A=1 false | cat", 0, "false=1 cat=0"),
            ("set -e; true; false; echo no", 1, "set=0 true=0 false=1"),
            ("! false", 0, "false=1"),
            ("if false; then true; fi", 0, "false=1"),
            ("(cd . && false)", 1, "cd=? false=1"),
            ("sh -c 'true && false' | cat", 0, "true=? false=? cat=0"),
            ("false; (true)", 0, "false=? true=0"),
            ("for n in 1 2; do test $n = 2; done", 0, "test=?"),
            ("false | cat; cat <<END\na | b\nEND", 0, "false=1 cat=0 cat=0"),
            ("false | cat <<END\ntext\nEND", 0, "false=? cat=0"),
            ("false |", 2, "false=?"),
        ] {
            // Bash 3.2 leaves no mark for the exit of `set -e`, and has another code for a syntax error.
            let needs_new_bash = script.starts_with("set -e") || script.ends_with('|');
            if needs_new_bash && !depute_testkit::linux_or_skip() {
                continue;
            }
            let outcome = site.run(confinement.clone(), script).await;
            let found = outcome.stages.iter().map(|stage| {
                let exit = stage.exit.map_or("?".to_owned(), |code| code.to_string());
                format!("{}={exit}", stage.words[0])
            });
            let found = found.collect::<Vec<_>>().join(" ");
            assert_eq!((outcome.end, found.as_str()), (End::Exited(code), stages), "{script}");
        }
    }
}

#[tokio::test]
async fn a_script_cannot_tell_that_it_is_observed() {
    let site = Site::new(Preference::None);
    for script in [
        "false | true; echo $? ${PIPESTATUS[@]}",
        "mkdir -p made && echo $_ | cat",
        "set -euo pipefail; IFS=:; false | cat; echo no",
        "for n in $(seq 600); do : $n; test $_ = $n || echo lost $n; done; echo end | cat",
        "cat <<END | cat\ntext\nEND",
        "echo a | cat; echo b \\",
        "set -- a b; [[ ab =~ a(b) ]]; echo $@ ${BASH_REMATCH[1]} | cat",
        "nowhere 2>&1 | cut -d: -f2",
    ] {
        // After a final backslash, bash 3.2 fails to parse a trap once.
        if script.ends_with('\\') && !depute_testkit::linux_or_skip() {
            continue;
        }
        let mut bash = std::process::Command::new("/bin/bash");
        let plain = bash.args(["-c", script]).current_dir(&site.workspace).output().unwrap();
        let outcome = site.run(Confinement::Unconfined, script).await;
        assert_eq!(outcome.end, End::Exited(plain.status.code().unwrap()), "{script}");
        assert_eq!(outcome.output.as_bytes(), plain.stdout, "{script}: {}", outcome.output);
    }
}
