//! Takes a set of files from one version to another. Either all change or none, and nothing is destroyed.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use crate::backup::Backups;
use crate::change::{Change, Version};
use crate::contents::ContentStore;
use crate::error::{Error, Result, WithPath};
use crate::quote;
use crate::target::{Source, Target};

pub struct Step {
    pub target: Target,
    pub from: Option<Version>,
    pub to: Option<Version>,
}

/// The kinds of action, in the order in which they run: removals and moves make room for writes.
enum Action<'a> {
    Remove(&'a Step),
    Move { from: &'a Target, to: &'a Target },
    Write(&'a Step),
}

/// Applies steps. Replaced files go to `backups`, and new content comes from there or from `contents`.
pub struct Applier<'a> {
    pub backups: Backups,
    pub contents: &'a ContentStore,
}

pub fn steps(root: &Path, changes: &[Change]) -> Result<Vec<Step>> {
    let step = |change: &Change| {
        let target = Target::new(root, &quote::to_path(&change.path))?;
        Ok(Step { target, from: change.before, to: change.after })
    };
    changes.iter().map(step).collect()
}

/// The files that cannot be written, because a link, file or folder is in their way.
pub fn blocked(steps: &[Step]) -> Vec<String> {
    let removed =
        steps.iter().filter(|step| step.to.is_none()).map(|step| step.target.path()).collect();
    let blocked = steps.iter().filter(|step| step.to.is_some() && step.target.is_blocked(&removed));
    blocked.map(|step| step.target.label()).collect()
}

fn actions(steps: &[Step]) -> Vec<Action<'_>> {
    // Equal files are paired in the order of their paths, which a move of their folder keeps.
    let mut leaving = HashMap::<Version, VecDeque<&Step>>::new();
    for step in steps.iter().filter(|step| step.to.is_none()) {
        step.from.into_iter().for_each(|from| leaving.entry(from).or_default().push_back(step));
    }
    let (mut moves, mut writes) = (Vec::new(), Vec::new());
    for (step, version) in steps.iter().filter_map(|step| Some((step, step.to?))) {
        match leaving
            .get_mut(&version)
            .filter(|_| step.target.is_free())
            .and_then(VecDeque::pop_front)
        {
            Some(source) => moves.push(Action::Move { from: &source.target, to: &step.target }),
            None => writes.push(Action::Write(step)),
        }
    }
    let removals = leaving.into_values().flatten().map(Action::Remove);
    removals.chain(moves).chain(writes).collect()
}

impl Applier<'_> {
    /// Applies every step. If one fails, the earlier ones are rolled back.
    pub fn apply(&self, steps: &[Step]) -> Result<()> {
        let actions = actions(steps);
        for action in &actions {
            if let Action::Remove(step) | Action::Write(step) = action {
                step.from.map_or(Ok(()), |from| self.backups.put(&step.target, from))?;
            }
        }
        for (done, action) in actions.iter().enumerate() {
            if let Err(cause) = self.act(action, false) {
                let stuck =
                    actions[..done].iter().rev().filter_map(|done| self.act(done, true).err());
                let files: Vec<_> = stuck.map(|error| error.to_string()).collect();
                return Err(match files.is_empty() {
                    true => cause,
                    false => Error::HalfApplied { cause: cause.into(), files },
                });
            }
        }
        for step in steps {
            step.to.into_iter().for_each(|to| self.backups.forget(&step.target, to));
        }
        Ok(())
    }

    fn act(&self, action: &Action<'_>, backwards: bool) -> Result<()> {
        match *action {
            Action::Move { from, to } if backwards => to.move_to(from).at(&to.path()),
            Action::Move { from, to } => from.move_to(to).at(&from.path()),
            Action::Remove(step) | Action::Write(step) => {
                self.set(&step.target, if backwards { step.from } else { step.to })
            }
        }
    }

    fn set(&self, target: &Target, version: Option<Version>) -> Result<()> {
        let Some(version) = version else { return target.remove().at(&target.path()) };
        let found = self.backups.find(target, version);
        let source = match &found {
            Some(path) if !version.kept || self.backups.is_own(path, target, version) => {
                Source::Original(path)
            }
            Some(path) => Source::CopyOf(path),
            None => Source::Kept(self.contents),
        };
        target.write(version, &source).at(&target.path())
    }

    /// Returns the files whose new content is unavailable, after fetching what only `git_dir` has.
    pub fn missing(&self, steps: &[Step], git_dir: Option<&Path>) -> Result<Vec<String>> {
        let actions = actions(steps);
        let rewritten = || {
            actions.iter().filter_map(|action| match action {
                Action::Remove(step) | Action::Write(step) => Some(step),
                Action::Move { .. } => None,
            })
        };
        let leaving: HashSet<_> = rewritten().filter_map(|step| Some(step.from?.id)).collect();
        let mut wanted: Vec<_> =
            rewritten().filter_map(|step| Some((&step.target, step.to?))).collect();
        wanted.retain(|(target, to)| {
            !leaving.contains(&to.id) && self.backups.find(target, *to).is_none()
        });
        if let Some(git_dir) = git_dir {
            self.contents.fetch(git_dir, wanted.iter().map(|(_, to)| *to))?;
        }
        wanted.retain(|(_, to)| !self.contents.has(*to));
        Ok(wanted.iter().map(|(target, _)| target.label()).collect())
    }
}
