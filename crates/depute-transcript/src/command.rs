//! Works out what a command's script, exit code and output show.

use depute_display::{clip, truncate_line};
use depute_log::{Event, RunOutcome, Stage};

use crate::Keys;
use crate::pages::Page;
use crate::step::Printed;

const STAGE_BYTES: usize = 1_000;
const MAX_SCRIPT_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Command {
    pub event: Event,
    pub job: Option<String>,
    pub only_looks: bool,
    /// Whether the missing part of the output may have shown other runs or counts.
    pub is_cut: bool,
    /// Whether the command's end is unknown, so that it may have done anything.
    pub is_open: bool,
}

impl Command {
    pub fn new(script: &str, job: Option<&str>, printed: Printed<'_>, keys: &Keys) -> Self {
        let Printed { output, exit, is_cut } = printed;
        let found = depute_shell::stages_of_script(script, exit);
        let stage = |stage: &depute_shell::Stage| Stage {
            command: truncate_line(&keys.hide(&stage.words.join(" ")), STAGE_BYTES),
            exit: stage.exit,
        };
        let stages: Vec<_> = found.iter().map(stage).collect();
        let runs = depute_audit::runs(&stages, |at| found[at].may_be_cut_off, output);
        let only_looks = depute_audit::only_looks(&stages);
        // A subject is cut short, so its keys must be hidden first.
        let commits = match script.contains("git") && !only_looks {
            true => depute_audit::commits(&stages, &keys.hide(output)),
            false => Vec::new(),
        };
        let has_failed = job.is_none() && runs.iter().any(|run| run.outcome == RunOutcome::Failed);
        let is_open = !only_looks && (exit.is_none() && !has_failed || stages.is_empty());
        let command = clip(&keys.hide(script), MAX_SCRIPT_BYTES).into_owned();
        Self {
            event: Event::Ran {
                command,
                exit,
                cwd: None,
                stages,
                runs,
                commits,
                tail: String::new(),
            },
            job: job.map(str::to_owned),
            only_looks,
            is_cut: is_cut && !only_looks,
            is_open,
        }
    }
}

/// Returns the lines that a script such as `nl -ba FILE | sed -n 1,80p` has shown, which is how Codex reads a file.
pub(crate) fn page_of(script: &str, output: &str) -> Option<Page> {
    let numbering = crate::pattern!(
        r#"^(nl -ba|cat -n) (?<path>[^\s'"$*;&|<>]+)( \| (sed -n|head|tail) [^;&|\n]+)?$"#
    );
    Page::of_numbered(numbering.captures(script.trim())?.name("path")?.as_str(), output, None)
}
