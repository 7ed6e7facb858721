//! Finds what a program changed in the workspace, and logs it as the agent's work.

use depute_log::Event;
use depute_snapshot::Snapshot;

use crate::services::Writing;
use crate::{Scope, Stop};

/// The workspace as it was before a program ran.
pub struct Recording<'a> {
    scope: &'a Scope,
    writing: Writing<'a>,
    before: Option<Snapshot>,
}

impl Scope {
    pub async fn start_recording(&self) -> Result<Recording<'_>, Stop> {
        let writing = self.place.begin_writing(self.id);
        Ok(Recording { scope: self, writing, before: self.snapshot().await? })
    }

    async fn snapshot(&self) -> Result<Option<Snapshot>, Stop> {
        let place = self.place.clone();
        match tokio::task::spawn_blocking(move || place.tracker.snapshot()).await {
            Ok(Ok(snapshot)) => Ok(Some(snapshot)),
            Ok(Err(error)) => self.note_unrecorded(error).map(|()| None),
            Err(error) => self.note_unrecorded(error).map(|()| None),
        }
    }

    /// A workspace that cannot be recorded costs the receipt and undo their knowledge, not the user their command.
    fn note_unrecorded(&self, error: impl std::fmt::Display) -> Result<(), Stop> {
        self.notice(format!("This command's changes are not recorded for undo: {error}"))
    }
}

impl Recording<'_> {
    /// `in_background`: the agent or the user may have made some of the changes meanwhile.
    pub async fn finish(self, in_background: bool) -> Result<(), Stop> {
        let Self { scope, writing, before } = self;
        let Some(before) = before else { return Ok(()) };
        let uncertain = in_background || writing.overlapped();
        let Some(after) = scope.snapshot().await? else { return Ok(()) };
        match scope.place.tracker.changes(&before, &after) {
            Ok(changes) if changes.is_empty() => Ok(()),
            Ok(changes) => {
                let changed =
                    Event::Changed { changes, uncertain, fingerprint: None, merged: None };
                Ok(scope.append(changed).map(drop)?)
            }
            Err(error) => scope.note_unrecorded(error),
        }
    }
}
