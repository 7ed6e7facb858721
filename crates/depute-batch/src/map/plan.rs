//! Turns a request and its items into the children's tasks, before anything is started.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;

use depute_display::truncate_line;
use depute_tree::{Options, Task};
use serde_json::{Value, json};

use super::template::Template;
use crate::digest::digest;
use crate::{BatchError, ItemFormat, Items};

const LABEL_BYTES: usize = 60;

pub struct MapRequest {
    /// What each child is given. Its prompt and its check are templates.
    pub task: Task,
    /// The file of the items, or `-`.
    pub source: PathBuf,
    /// Without a format, the file's name and content decide.
    pub format: Option<ItemFormat>,
    /// Whether to start anew even if an earlier run is unfinished.
    pub fresh: bool,
}

/// One item's work.
pub(super) struct Job {
    /// The item's position in the list, counted from 0.
    pub index: usize,
    pub item: Value,
    /// Identifies the item in every run, even if it has moved within its file.
    pub key: String,
    prompt: String,
    check: Option<String>,
}

impl MapRequest {
    pub fn read_items(&self, source: impl Read) -> Result<Items, BatchError> {
        let (prompt, check) = self.templates();
        let wanted: Vec<_> =
            prompt.columns().chain(check.iter().flat_map(Template::columns)).collect();
        Items::read(source, &self.source, self.format, &wanted)
    }

    pub(super) fn jobs(&self, items: Items) -> Result<Vec<Job>, BatchError> {
        let (prompt, check) = self.templates();
        let mut seen = HashMap::<String, usize>::new();
        let job = |(index, item): (usize, Value)| {
            let fill = |template: &Template<'_>, part: &str| {
                template.fill(&item).map_err(|error| {
                    BatchError::Input(format!("{part}, for item {}: {error}", index + 1))
                })
            };
            let prompt = fill(&prompt, "the template")?;
            let check = check.as_ref().map(|check| fill(check, "--check")).transpose()?;
            let content = digest(item.to_string());
            let times = seen.entry(content.clone()).or_default();
            *times += 1;
            Ok(Job { index, item, key: format!("{content}-{times}"), prompt, check })
        };
        items.values.into_iter().enumerate().map(job).collect()
    }

    pub(super) fn task_for(&self, job: &Job) -> Task {
        let label = crate::items::numbers::text_of(&job.item);
        Task {
            prompt: job.prompt.clone(),
            check: job.check.clone(),
            description: Some(truncate_line(&label, LABEL_BYTES)),
            item_key: Some(job.key.clone()),
            ..self.task.clone()
        }
    }

    /// Returns the title prefix by which this map's sessions are found again. It does not depend on
    /// limits, so that they can be raised for a second try.
    pub(super) fn fingerprint(&self, options: &Options) -> String {
        let Task { prompt, agent_type, check, review, schema, isolation, .. } = &self.task;
        let (source, model) = (self.source.to_string_lossy(), &options.flags.model);
        let meaning = json!([prompt, source, model, agent_type, check, review, schema, isolation]);
        let tried = if self.task.attempts.is_some() { " by attempts" } else { "" };
        format!("map {}:", digest(format!("{meaning}{tried}")))
    }

    fn templates(&self) -> (Template<'_>, Option<Template<'_>>) {
        (Template::prompt(&self.task.prompt), self.task.check.as_deref().map(Template::command))
    }
}
