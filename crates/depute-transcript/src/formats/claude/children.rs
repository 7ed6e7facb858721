//! Reads the transcripts of an agent's sub-agents alongside its own, so that their work counts from when it was done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Claude;
use crate::formats::Reader;
use crate::pattern;
use crate::session::Session;
use crate::step::Step;
use crate::timeline::Timeline;
use crate::tools::{Call, joined_text};

const MAX_DEPTH: usize = 8;
const MAX_OPEN: usize = 64;

pub(super) struct Children {
    /// The agent's own transcript.
    path: PathBuf,
    /// The ids of the sub-agents whose transcripts were found.
    found: HashSet<String>,
    /// The transcripts that have more to read, and whether each agent works in its parent's files.
    open: Vec<(Session, bool)>,
    inline: Vec<Sidechain>,
    inline_count: usize,
}

/// A sub-agent whose entries are among its parent's, as older releases wrote them.
struct Sidechain {
    prompt: String,
    reader: Claude,
    timeline: Timeline,
}

impl Children {
    pub fn of(path: &Path) -> Self {
        let path = path.to_owned();
        Self { path, found: HashSet::new(), open: Vec::new(), inline: Vec::new(), inline_count: 0 }
    }

    pub fn has(&self, id: &str) -> bool {
        self.found.contains(id)
    }

    /// Follows the sub-agent that a call has started or continued.
    pub fn start(&mut self, call: &Call, output: &str, details: &Value, parent: &mut Timeline) {
        let prompt = call.argument(&["prompt"]);
        if let Some(at) = self.inline.iter().position(|chain| Some(chain.prompt.as_str()) == prompt)
        {
            return self.inline.remove(at).finish(parent);
        }
        let named = pattern!("agentId: ([A-Za-z0-9_-]+)").captures_iter(output).last();
        let id = details["agentId"].as_str().or(named.as_ref().map(|found| &found[1]));
        if id.is_some_and(|id| self.has(id)) {
            return;
        }
        match id.and_then(|id| self.open_file(id, parent)) {
            Some(mut session) => {
                if call.input["subagent_type"] == "fork" {
                    session.timeline.add(Step::Unseen);
                }
                self.open.push((session, call.input["isolation"].is_null()));
            }
            None => parent.add(Step::Unseen),
        }
    }

    /// Reads what the sub-agents did up to a time. The times are in UTC, so their texts can be compared.
    pub fn catch_up(&mut self, until: Option<&str>, parent: &mut Timeline) {
        self.open.retain_mut(|(session, shares_files)| {
            while session.next_time().is_some_and(|time| until.is_none_or(|until| time <= until)) {
                if session.advance().is_err() || session.is_cut() {
                    parent.add(Step::Unseen);
                }
                parent.adopt(&mut session.timeline, *shares_files);
            }
            session.next_time().is_some()
        });
    }

    pub fn read_inline(&mut self, entry: &Value, parent: &mut Timeline) {
        let known = self.inline.iter().position(|chain| chain.reader.knows(&entry["parentUuid"]));
        let at = known.unwrap_or_else(|| {
            if self.inline.len() >= MAX_OPEN {
                self.inline.remove(0).finish(parent);
            }
            self.inline_count += 1;
            self.inline.push(Sidechain {
                prompt: joined_text(&entry["message"]["content"]),
                reader: Claude::new(Path::new("")),
                timeline: parent.for_child(&format!("sidechain-{}", self.inline_count)),
            });
            self.inline.len() - 1
        });
        let Sidechain { reader, timeline, .. } = &mut self.inline[at];
        timeline.line = parent.line;
        reader.read(entry, timeline);
        parent.adopt(timeline, true);
    }

    /// Reads the rest, and then the sub-agents that no result names, such as teammates and those that were stopped.
    pub fn finish(&mut self, parent: &mut Timeline) {
        self.catch_up(None, parent);
        self.inline.drain(..).for_each(|chain| chain.finish(parent));
        if !parent.judges_all() {
            return;
        }
        let listing = self.own_folder().read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> =
            listing.filter_map(|file| file.file_name().into_string().ok()).collect();
        names.sort();
        let ids =
            names.iter().filter_map(|name| name.strip_prefix("agent-")?.strip_suffix(".jsonl"));
        // Claude Code's own chores are logged as sub-agents.
        for id in
            ids.filter(|id| !pattern!("^a(compact|prompt_suggestion|side_question)-").is_match(id))
        {
            if parent.has_read(id) {
                continue;
            }
            let Some(mut session) = self.open_file(id, parent) else { continue };
            while session.next_time().is_some() && session.advance().is_ok() {
                parent.adopt_reports(&mut session.timeline);
            }
        }
    }

    fn own_folder(&self) -> PathBuf {
        self.path.with_extension("").join("subagents")
    }

    fn open_file(&mut self, id: &str, parent: &mut Timeline) -> Option<Session> {
        let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "_-@".contains(c));
        if !is_plain
            || parent.depth() >= MAX_DEPTH
            || self.open.len() >= MAX_OPEN
            || parent.has_read(id)
        {
            return None;
        }
        let name = format!("agent-{id}");
        let file = format!("{name}.jsonl");
        // A sub-agent's own sub-agents lie beside it, as all did in older releases.
        let places = [self.own_folder().join(&file), self.path.with_file_name(&file)];
        let path = places.iter().find(|path| path.is_file())?;
        let session = Session::open(path, parent.for_child(&name)).ok()?;
        parent.mark_read(id);
        self.found.insert(id.to_owned());
        Some(session)
    }
}

impl Sidechain {
    fn finish(mut self, parent: &mut Timeline) {
        self.timeline.add(Step::Answered);
        self.timeline.judge_held();
        parent.adopt(&mut self.timeline, true);
    }
}
