//! English clauses, and whether each states a fact.

use super::masked::{CODE, is_path};
use crate::vocabulary::Words;

const JOINS: Words = Words(", and : ( ) | — – - → so then");
/// A condition or a piece of advice does not reach past these.
const TURNS: Words = Words("; but however although though");
const CONDITIONS: Words = Words("if once unless until assuming provided suppose whether whenever");
const MODALS: Words = Words(
    "should would will could might may must can shall ought need needs i'll i'd we'll you'll you'd they'll please \
     recommend recommended suggest suggested suggestion propose proposed plan planning consider expect expected hope \
     hopefully probably likely presumably assume believe think want wants goal todo says said claims claimed according \
     asked requires require supposed going try",
);
const COMMANDS: Words = Words(
    "run add make ensure verify check confirm fix update apply create change get keep rerun re-run to",
);
/// These hold for the rest of their clause only.
const DOUBTS: Words = Words(
    "not no never neither nor none nothing cannot unable unverified unclear unknown without verify ensure ensures confirm \
     sure make get keep",
);

pub(super) struct Clause<'a> {
    /// The word or mark that it starts after. Empty for the first clause.
    pub join: &'a str,
    pub words: Vec<&'a str>,
    /// How many of the first words are stated as fact.
    pub asserted: usize,
}

pub(super) fn split(text: &str) -> Vec<Clause<'_>> {
    let mut clauses = vec![Clause { join: "", words: Vec::new(), asserted: 0 }];
    let tokens = tokens(text);
    // `unreal` lasts until the sentence turns; `doubted` until the clause ends.
    let (mut unreal, mut doubted, mut has_acted) = (false, false, false);
    for (index, &token) in tokens.iter().enumerate() {
        if JOINS.has(token) || TURNS.has(token) {
            unreal &= !TURNS.has(token);
            doubted = false;
            clauses.push(Clause { join: token, words: Vec::new(), asserted: 0 });
            continue;
        }
        let Some(clause) = clauses.last_mut() else { continue };
        let (previous, next) =
            (clause.words.last().copied().unwrap_or_default(), tokens.get(index + 1).copied());
        let is_noun = Words("a an the as").has(previous);
        let is_affirming =
            token == "can" && next == Some("confirm") || previous == "can" && token == "confirm";
        let is_command = index == 0 && COMMANDS.has(token) && !matches!(next, Some(":" | "test"));
        if clause.words.is_empty() && matches!(token, "i" | "i've") {
            unreal = false;
        }
        if !is_noun && !is_affirming {
            let is_modal = MODALS.has(token) || is_command;
            // In "I fixed it so that it will not crash, and the tests pass", the modal ends with its clause.
            unreal |= CONDITIONS.has(token) || is_modal && !has_acted;
            doubted |= is_modal
                || DOUBTS.has(token)
                || token.ends_with("n't")
                || previous == "to" && token == "check";
        }
        clause.words.push(token);
        if !unreal && !doubted {
            clause.asserted = clause.words.len();
            has_acted |= token.ends_with("ed") || matches!(token, "ran" | "wrote" | "made");
        }
    }
    clauses
}

/// Words, stand-ins and the marks that separate clauses.
fn tokens(text: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '\'' | '_' | '-' | '/' | '%');
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(c) = rest.chars().next() {
        let length = if in_word(c) {
            rest.find(|c| !in_word(c)).unwrap_or(rest.len())
        } else {
            c.len_utf8()
        };
        let (token, after) = rest.split_at(length);
        if in_word(c) || is_path(c) || token == CODE || ",;:()|—–→".contains(c) {
            tokens.push(token);
        }
        rest = after;
    }
    tokens
}
