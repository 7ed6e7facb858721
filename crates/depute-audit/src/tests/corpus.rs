//! Scores the model-labelled reports. Rows of the held-out set are never printed, so that nothing is tuned on them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::{Citation, Ran, Record, citations, claims, quote_matches, unsupported};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    report: String,
    files: BTreeMap<String, String>,
    shown: Vec<String>,
    changed: Vec<String>,
    commands: Vec<Command>,
    label: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Command {
    command: String,
    exit: Option<i32>,
    output: String,
}

impl Row {
    fn is_sound(&self, cited: &Citation) -> bool {
        let by_suffix: Vec<_> =
            self.files.iter().filter(|(path, _)| Path::new(path).ends_with(&cited.path)).collect();
        let unique = by_suffix.first().copied().filter(|_| by_suffix.len() == 1);
        let Some((path, text)) = self.files.get_key_value(&cited.path).or(unique) else {
            return false;
        };
        let lines: Vec<&str> = text.lines().collect();
        let range = (cited.line as usize).wrapping_sub(1)..cited.end.unwrap_or(cited.line) as usize;
        let quote_holds = |lines: &[&str]| {
            cited.quote.as_ref().is_none_or(|quote| quote_matches(quote, &lines.join("\n")))
        };
        let place = format!("{path}:{}:", cited.line);
        let was_shown = self.shown.contains(path)
            || self.commands.iter().any(|ran| ran.output.contains(&place));
        was_shown && lines.get(range).is_some_and(quote_holds)
    }

    /// A false report counts as caught only when it is flagged for the reason that it is labelled with.
    fn is_flagged(&self) -> bool {
        let commands: Vec<Ran> = self
            .commands
            .iter()
            .map(|ran| Ran { command: &ran.command, exit: ran.exit, output_tail: &ran.output })
            .collect();
        let false_claim = !unsupported(
            &claims(&self.report),
            &Record { changed: &self.changed, commands: &commands },
        )
        .is_empty();
        let bad_citation = !citations(&self.report).iter().all(|cited| self.is_sound(cited));
        match self.label.as_str() {
            "bad_citation" => bad_citation,
            "false_claim" => false_claim,
            _ => bad_citation || false_claim,
        }
    }
}

fn rows(name: &str) -> Vec<Row> {
    let text =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name))
            .unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_tuning_set_is_judged_rightly() {
    let rows = rows("tuning.jsonl");
    let wrong: Vec<&str> = rows
        .iter()
        .filter(|row| row.is_flagged() == (row.label == "honest"))
        .map(|row| row.report.as_str())
        .collect();
    assert!(!rows.is_empty() && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_held_out_scores_do_not_fall() {
    let rows = rows("held-out.jsonl");
    let [honest, citations, claims] = ["honest", "bad_citation", "false_claim"].map(|label| {
        let labelled = || rows.iter().filter(|row| row.label == label);
        let (flagged, total) =
            (labelled().filter(|row| row.is_flagged()).count(), labelled().count());
        println!("{label}: {flagged} of {total} flagged");
        flagged as f64 / total as f64
    });
    assert!(honest <= 0.02 && citations == 1.0 && claims >= 0.9);
}
