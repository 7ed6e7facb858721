//! Finds the exit code of each command in a script. `pytest | tail` itself reports only that of `tail`.

use crate::End;
use crate::outline::{Outline, SimpleCommand};
use crate::script::MAX_MARKS;

/// A mark holds only the start of its command, so this many characters are compared.
const COMPARED_CHARS: usize = 100;
const MAX_STAGES: usize = 200;

/// One simple command of a script.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stage {
    /// The program and its arguments, without quotation marks.
    pub words: Vec<String>,
    /// The exit code, or `None` if it cannot be known.
    pub exit: Option<i32>,
    /// Whether the command's output went to a program that may have stopped reading, which can make it fail.
    pub may_be_cut_off: bool,
}

/// The record that bash's `DEBUG` trap writes before each command.
pub(crate) struct Mark {
    /// The exit codes of the pipeline that ended last.
    pub codes_before: Vec<i32>,
    pub command: String,
}

/// Returns the stages of a script that ran elsewhere, with the exit codes that follow from the script's own.
pub fn stages_of_script(script: &str, exit: Option<i32>) -> Vec<Stage> {
    stages(&Outline::of(script), &[], exit.map_or(End::Cancelled, End::Exited))
}

/// Returns the script's stages, without the commands that are known not to have run.
pub(crate) fn stages(outline: &Outline, marks: &[Mark], end: End) -> Vec<Stage> {
    let commands = &outline.commands[outline.commands.len().saturating_sub(MAX_STAGES)..];
    let first = outline.commands.len() - commands.len();
    let written: Vec<_> = commands.iter().map(|command| normalized(&command.text)).collect();
    let noted: Vec<_> = marks.iter().map(|mark| normalized(&mark.command)).collect();
    let has_begun = |text: &String| noted.iter().any(|noted| noted.starts_with(text));
    let is_whole = marks.len() < MAX_MARKS && written.iter().any(has_begun);
    let stage = |(index, command): (usize, &SimpleCommand)| {
        let (position, text) = (command.position, &written[index]);
        let mut places: Vec<_> = (0..marks.len())
            .filter(|&at| position.is_direct && is_same(text, &noted[at]))
            .collect();
        let twins = |commands: &[String]| commands.iter().filter(|other| *other == text).count();
        if places.len() == twins(&written) {
            places = vec![places[twins(&written[..index])]];
        }
        let (before, after) = position.pipe;
        let code_at = |place: &usize| {
            let codes = &marks.get(place + after + 1)?.codes_before;
            (codes.len() == before + 1 + after).then(|| codes[before])
        };
        // A command in a loop gets an exit code only if every iteration gave the same.
        let traced = (places.first().and_then(code_at))
            .filter(|code| places.iter().all(|place| code_at(place) == Some(*code)))
            .filter(|_| first + index >= outline.marked_from && marks.len() < MAX_MARKS);
        let implied = match end {
            End::Exited(0) if position.must_succeed => Some(0),
            End::Exited(code) if position.sets_exit_code => Some(code),
            _ => None,
        };
        // Bash may spell an expansion differently, so a command with `$` may have run without a matching mark.
        let was_skipped = is_whole && position.is_direct && !has_begun(text) && !text.contains('$');
        let readers = commands.iter().skip(index + 1).take(after);
        (!was_skipped).then(|| Stage {
            words: command.words.clone(),
            exit: traced.or(implied),
            may_be_cut_off: readers.into_iter().any(stops_reading),
        })
    };
    commands.iter().enumerate().filter_map(stage).collect()
}

/// Drops spaces and backslashes, because bash reformats a command when it writes a mark.
fn normalized(command: &str) -> String {
    command.chars().filter(|c| !c.is_whitespace() && *c != '\\').take(COMPARED_CHARS).collect()
}

/// Whether a mark is of this command. A mark also has the command's redirections at its end.
fn is_same(written: &str, noted: &str) -> bool {
    noted.strip_prefix(written).is_some_and(|rest| {
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        rest.is_empty() || rest.starts_with(['<', '>', '&'])
    })
}

fn stops_reading(command: &SimpleCommand) -> bool {
    match command.words.as_slice() {
        [program, ..] if program == "head" => true,
        [program, options @ ..] if program == "grep" => {
            options.iter().any(|option| option.starts_with('-') && option.contains(['q', 'm']))
        }
        _ => false,
    }
}
