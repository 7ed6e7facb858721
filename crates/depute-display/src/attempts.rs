//! The choice among tries, in the words that every front end uses.

use depute_log::{Choice, Standing};

use crate::{count, list, tokens, truncate_line};

/// Returns the line on the winner, a line on how the others fared, and a line for each that answered differently.
pub fn describe_choice(choice: &Choice, max_bytes: usize) -> Vec<String> {
    let outcomes = Vec::from_iter(choice.losers().map(|it| format!("{} {}", it.agent, it.outcome)));
    let kept = Vec::from_iter(
        choice.losers().filter(|it| it.worktree.is_some()).map(|it| it.agent.to_string()),
    );
    let mut rows = vec![format!("attempts: {}", choice.why)];
    let title = if choice.winner.is_some() { "other tries" } else { "tries" };
    rows.extend(
        (!outcomes.is_empty()).then(|| format!("{title}: {}", list(&outcomes, max_bytes / 2))),
    );
    rows.extend(
        (!kept.is_empty())
            .then(|| format!("kept in worktrees, not merged: {}", list(&kept, max_bytes / 4))),
    );
    let dissents =
        Vec::from_iter(choice.losers().filter_map(|it| Some((it.agent, it.dissent.as_ref()?))));
    let each = (max_bytes / dissents.len().max(1)).max(40);
    rows.extend(dissents.into_iter().map(|(agent, text)| {
        // A model wrote this, so it is quoted and cannot be mistaken for a row of the receipt.
        format!("{agent} answered differently, and may disagree: {:?}", truncate_line(text, each))
    }));
    rows
}

/// Returns a try's model and figures.
pub fn try_figures(standing: &Standing) -> String {
    let files = count(standing.changed.len() as u64, "file");
    format!("{} · {} tokens · {files}", standing.model, tokens(standing.tokens))
}
