//! What a search could not follow, and where.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use depute_files::Workspace;

use crate::project::Skipped;

const MAX_PLACES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Stopped,
    Skipped(Skipped),
    TooSlow,
    NoGrammar,
    SyntaxErrors,
    LongChain,
    UnknownType,
    PassedOn,
    Quoted,
    ByName,
}

impl Limit {
    fn words(self) -> &'static str {
        match self {
            Self::Stopped => "incomplete: stopped after 30 s or 128 MiB of source; use grep",
            Self::Skipped(Skipped::TooLarge) => "not searched, over 4 MiB",
            Self::Skipped(Skipped::Unreadable) => "not searched, unreadable or binary",
            Self::TooSlow => "holds the name but took too long to parse; use grep",
            Self::NoGrammar => "holds the name in a language without a grammar; use grep",
            Self::SyntaxErrors => "parsed with errors, so a kind may be wrong",
            Self::LongChain => "a chain of aliases is too long to follow",
            Self::UnknownType => "called on an object of unknown type, so it may be a namesake",
            Self::PassedOn => "if it is passed on as a value here, later calls are not followed",
            Self::Quoted => "if it is looked up by a string here, later calls are not followed",
            Self::ByName => "Java, C, C++ and C# match by name, without aliases or macro bodies",
        }
    }
}

#[derive(Default)]
pub struct Limits<'p>(BTreeMap<Limit, BTreeSet<(&'p Path, Option<u32>)>>);

impl<'p> Limits<'p> {
    pub fn add(&mut self, limit: Limit, path: &'p Path, line: Option<u32>) {
        self.0.entry(limit).or_default().insert((path, line));
    }

    pub fn sentences(&self, workspace: &Workspace) -> Vec<String> {
        let place = |(path, line): &(&Path, Option<u32>)| {
            let path = workspace.display(path).replace(char::is_control, " ");
            line.map_or_else(|| path.clone(), |line| format!("{path}:{line}"))
        };
        let sentence = |(limit, places): (&Limit, &BTreeSet<_>)| {
            if *limit == Limit::Stopped {
                return limit.words().to_owned();
            }
            let listed: Vec<_> = places.iter().take(MAX_PLACES).map(place).collect();
            let rest = match places.len() - listed.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            format!("{}{rest}: {}", listed.join(", "), limit.words())
        };
        self.0.iter().map(sentence).collect()
    }
}
