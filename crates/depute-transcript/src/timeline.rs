//! Turns one agent's steps into facts, and has its reports judged in batches, so that no fact is gone through more
//! than twice.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::rc::Rc;

use depute_display::{clip, head_of, truncate_line};
use depute_log::{Event, Receipt};
use depute_types::{Change, FileKind, Fingerprint, Version};

use crate::command::{self, Command};
use crate::facts::{Fact, Facts, Held};
use crate::replay::replay;
use crate::step::{Printed, Step};
use crate::tools::Call;
use crate::{Audited, Keys};

const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_OPEN: usize = 256;
const ACTION_BYTES: usize = 100;

#[derive(Default)]
pub(crate) struct Timeline {
    pub agent: String,
    /// The line of the entry that is being read.
    pub line: u64,
    pub is_deputes: bool,
    /// The reports that have been judged and not yet taken.
    pub judged: VecDeque<Audited>,
    /// The sub-agents whose transcripts have been opened, anywhere in the tree. Each is read once.
    read: Rc<RefCell<HashSet<String>>>,
    depth: usize,
    keys: Keys,
    judges_all: bool,
    root: Option<String>,
    facts: Facts,
    /// A sub-agent's work that its parent has not yet taken.
    for_parent: Option<Vec<Fact>>,
    answer: String,
    answer_line: u64,
    last_answer: Option<String>,
    has_called: bool,
    calls: HashMap<String, Call>,
    /// The script of each background command, and its output so far.
    jobs: HashMap<String, (String, String)>,
    /// For each edited file, a number that stands for its content.
    contents: HashMap<String, u64>,
}

impl Timeline {
    /// Without `judges_all`, only [`Self::judge_now`] judges.
    pub fn new(keys: Keys, judges_all: bool) -> Self {
        Self { agent: "main".to_owned(), keys, judges_all, ..Self::default() }
    }

    pub fn for_child(&self, name: &str) -> Self {
        Self {
            agent: self.keys.hide(name),
            read: self.read.clone(),
            depth: self.depth + 1,
            for_parent: Some(Vec::new()),
            ..Self::new(self.keys.clone(), self.judges_all)
        }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn has_read(&self, child: &str) -> bool {
        self.read.borrow().contains(child)
    }

    pub fn mark_read(&self, child: &str) {
        self.read.borrow_mut().insert(child.to_owned());
    }

    pub fn judges_all(&self) -> bool {
        self.judges_all
    }

    pub fn add(&mut self, step: Step<'_>) {
        match step {
            Step::Folder(folder) if !folder.is_empty() => {
                self.root.get_or_insert_with(|| folder.replace('\\', "/"));
            }
            Step::Folder(_) => {}
            Step::Prompt(text) => {
                self.add(Step::Answered);
                self.give_up_calls();
                self.last_answer = None;
                self.hold(Fact::Turn);
                self.add(Step::Told(text));
            }
            Step::Told("") | Step::Said("") => {}
            Step::Told(text) => self.hold(Fact::Text(text.to_owned())),
            Step::Said(text) => self.say(text),
            Step::Answered => self.end_answer(),
            Step::Interrupted => self.answer.clear(),
            Step::Read(mut page) => {
                page.path = self.shown_path(&page.path);
                self.hold(Fact::Page(page));
            }
            Step::Searched(pattern) => {
                self.hold_event(Event::Searched { pattern: pattern.to_owned() })
            }
            Step::Edited { path, replaced } => self.edit(path, replaced),
            Step::NotEdited(path) => self.hold(Fact::NotEdited(self.shown_path(path))),
            Step::Denied(action) => {
                let action = truncate_line(&self.keys.hide(action), ACTION_BYTES);
                self.hold_event(Event::Denied { action, reason: "it was refused".to_owned() });
            }
            Step::Ran { script, job, result } => self.run(script, job, result),
            Step::Continued { job, result } => self.continue_job(job, result),
            Step::Unseen => self.hold(Fact::Unseen),
        }
    }

    /// Notes a call whose result comes in a later entry.
    pub fn begin_call(&mut self, id: &str, call: Call) {
        self.note_call();
        if self.calls.len() >= MAX_OPEN {
            self.give_up_calls();
        }
        self.calls.insert(id.to_owned(), call);
    }

    /// Returns the call that a result belongs to. One that is not in the transcript has no name.
    pub fn end_call(&mut self, id: &str) -> Call {
        self.note_call();
        self.calls.remove(id).unwrap_or_default()
    }

    /// Notes that the agent has used a tool, so what it said before was no report.
    pub fn note_call(&mut self) {
        self.answer.clear();
        (self.last_answer, self.has_called) = (None, true);
    }

    pub fn has_called(&self) -> bool {
        self.has_called
    }

    /// The report that the transcript ends with.
    pub fn last_answer(&self) -> Option<&str> {
        self.last_answer.as_deref()
    }

    /// Takes a sub-agent's judged reports, and its work if that was done in the same files.
    pub fn adopt(&mut self, child: &mut Self, shares_files: bool) {
        for fact in child.for_parent.as_mut().map(std::mem::take).unwrap_or_default() {
            self.push(Held { fact: if shares_files { fact } else { Fact::Unseen }, is_own: false });
        }
        self.adopt_reports(child);
    }

    pub fn adopt_reports(&mut self, child: &mut Self) {
        child.for_parent.iter_mut().for_each(Vec::clear);
        for audited in child.judged.drain(..) {
            self.push(Held { fact: Fact::Judged(Box::new(audited)), is_own: false });
        }
    }

    /// Judges the reports that are waiting.
    pub fn judge_held(&mut self) {
        let is_report = |held: &Held| matches!(held.fact, Fact::Report { .. } | Fact::Judged(_));
        if let Some(last) = self.facts.held.iter().rposition(is_report) {
            self.judged.extend(replay(&self.facts.held[..=last], &self.agent, &self.keys));
            self.facts.held.retain(|held| !is_report(held));
        }
    }

    /// Judges a report that follows all that has been read.
    pub fn judge_now(mut self, report: &str) -> Option<Receipt> {
        self.judges_all = true;
        self.say(report);
        self.end_answer();
        self.judge_held();
        self.judged.pop_back().map(|audited| audited.receipt)
    }

    fn say(&mut self, text: &str) {
        if self.answer.is_empty() {
            self.answer_line = self.line;
        } else {
            self.answer.push('\n');
        }
        self.answer.push_str(head_of(text, MAX_TEXT_BYTES.saturating_sub(self.answer.len())));
    }

    fn end_answer(&mut self) {
        let text = std::mem::take(&mut self.answer).trim().to_owned();
        if text.is_empty() {
            return;
        }
        self.give_up_calls();
        self.last_answer = Some(text.clone());
        if self.judges_all {
            let is_groundless = !self.has_called && self.for_parent.is_some();
            self.hold(Fact::Report { line: self.answer_line, text, is_groundless });
        }
    }

    /// A call without a result may still have taken effect.
    pub fn give_up_calls(&mut self) {
        if !std::mem::take(&mut self.calls).is_empty() {
            self.hold(Fact::Unseen);
        }
    }

    fn edit(&mut self, path: &str, replaced: Option<(&str, &str)>) {
        let path = self.shown_path(path);
        let content = self.contents.entry(path.clone()).or_default();
        let before = *content;
        // An edit and its reverse cancel out, as they do in the file.
        let difference = replaced.map_or(1, |(old, new)| hash(new).wrapping_sub(hash(old)));
        *content = before.wrapping_add(difference);
        let [before, after] = [before, *content].map(|content| {
            Some(Version::of(FileKind::File { permissions: 0o644 }, &content.to_le_bytes()))
        });
        self.hold_event(Event::Changed {
            changes: vec![Change { path, before, after }],
            uncertain: false,
            fingerprint: Some(Fingerprint::of_bytes(b"")),
            merged: None,
            during: None,
        });
    }

    fn run(&mut self, script: &str, job: Option<&str>, result: Printed<'_>) {
        self.hold(Fact::Command(Box::new(Command::new(script, job, result, &self.keys))));
        self.add(
            command::page_of(script, result.output).map_or(Step::Told(result.output), Step::Read),
        );
        if let Some(job) = job {
            if self.jobs.len() >= MAX_OPEN {
                self.jobs.clear();
            }
            let [script, output] =
                [script, result.output].map(|text| clip(text, MAX_TEXT_BYTES).into_owned());
            self.jobs.insert(job.to_owned(), (script, output));
        }
    }

    fn continue_job(&mut self, job: &str, result: Printed<'_>) {
        self.add(Step::Told(result.output));
        let Some((script, output)) = self.jobs.get_mut(job) else { return self.hold(Fact::Unseen) };
        output.push_str(result.output);
        if output.len() > MAX_TEXT_BYTES {
            *output = clip(output, MAX_TEXT_BYTES).into_owned();
        }
        if result.exit.is_none() {
            return;
        }
        let is_cut = result.is_cut || output.len() > MAX_TEXT_BYTES / 2;
        let whole = Printed { output, is_cut, ..result };
        let ended = Fact::Command(Box::new(Command::new(script, Some(job), whole, &self.keys)));
        let is_start = |held: &Held| matches!(&held.fact, Fact::Command(it) if held.is_own && it.job.as_deref() == Some(job));
        let Some(start) = self.facts.held.iter().rposition(is_start) else {
            return self.hold(Fact::Unseen);
        };
        let since = || self.facts.held[start + 1..].iter().map(|held| &held.fact);
        let is_outdated = since().any(|fact| matches!(fact, Fact::Event(_) | Fact::Command(_)));
        // The command saw the files as they were at its start, but a report given since could not know its end.
        if !since().any(|fact| matches!(fact, Fact::Report { .. })) {
            if let Some(work) = &mut self.for_parent {
                work.push(if is_outdated { Fact::Unseen } else { ended.clone() });
            }
            self.facts.held[start].fact = ended;
        } else if result.exit == Some(0) || !is_outdated {
            self.hold(ended);
        }
    }

    fn shown_path(&self, path: &str) -> String {
        let path = self.keys.hide(path).replace('\\', "/");
        let below = self.root.as_ref().and_then(|root| Path::new(&path).strip_prefix(root).ok());
        below.and_then(Path::to_str).unwrap_or(path.trim_start_matches("./")).to_owned()
    }

    fn hold_event(&mut self, event: Event) {
        self.hold(Fact::Event(Box::new(event)));
    }

    fn hold(&mut self, fact: Fact) {
        self.push(Held { fact, is_own: true });
    }

    fn push(&mut self, held: Held) {
        let is_work = matches!(
            held.fact,
            Fact::Event(_) | Fact::Command(_) | Fact::NotEdited(_) | Fact::Unseen
        );
        if let Some(work) = self.for_parent.as_mut().filter(|_| is_work) {
            work.push(held.fact.clone());
        }
        self.facts.push(held);
        if self.facts.is_full() {
            self.judge_held();
            self.facts.forget_older_half();
        }
    }
}

pub(crate) fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
