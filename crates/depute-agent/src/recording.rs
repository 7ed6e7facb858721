//! Finds what a program changed in the workspace, and logs it as the agent's work.

use std::sync::Arc;

use depute_log::{AgentId, During, Event, State, now};
use depute_snapshot::{Change, Snapshot};
use depute_undo::{Pending, Program};

use crate::overlooked::Ran;
use crate::workdir::Writing;
use crate::{Scope, Services, Stop, Workdir, blocking};

/// The workspace as it was before a program ran.
pub struct Recording<'a> {
    scope: &'a Scope,
    writing: Writing<'a>,
    program: Program,
    before: Option<(Snapshot, Pending)>,
}

impl Scope {
    pub async fn start_recording(&self, program: Program) -> Result<Recording<'_>, Stop> {
        let writing = self.workdir.begin_writing(self.id);
        let (id, is_undoable, copy) = (self.id, self.is_undoable(), program.clone());
        let before = self.try_to_record(move |workdir, services| {
            let snapshot = workdir.tracker.snapshot()?;
            let pending = match is_undoable {
                true => services.recorder.begin_run(id, &copy, &snapshot)?,
                false => Pending::default(),
            };
            services.recorder.trim_store(&services.log, &workdir.tracker)?;
            Ok((snapshot, pending))
        });
        Ok(Recording { scope: self, writing, program, before: before.await? })
    }

    /// Records changes until the root's turn ends, for a program that is not waited for, such as one started with `&`.
    pub async fn record_until_turn_ends(self: &Arc<Self>, program: Program) {
        let (scope, (has_begun, begun)) = (self.clone(), tokio::sync::oneshot::channel::<()>());
        self.services.tasks.spawn(async move {
            // Only a failed log causes an error here, and the agent finds that out at its own next use of the log.
            let recording = scope.start_recording(program).await?;
            drop(has_begun);
            let has_ended = |state: &State| {
                state.agent(AgentId::MAIN).filter(|root| !root.status.is_alive()).map(drop)
            };
            scope.lifetime.run_until_cancelled(scope.log().until(AgentId::MAIN, has_ended)).await;
            recording.finish().await
        });
        let _ = begun.await;
    }

    /// Call this before a file tool or a merge writes its first file.
    pub fn begin_write(
        &self,
        changes: &[Change],
        merged: Option<AgentId>,
    ) -> std::io::Result<Pending> {
        // After this write, an earlier change to these files could no longer be told from it.
        let files: Vec<_> = changes.iter().map(|it| self.workdir.tracker.file_of(it)).collect();
        // A snapshot that fails must not stop the write, and the final walk reports it.
        let _ = self.workdir.record_overlooked(self.log(), &files);
        match self.is_undoable() {
            true => self.services.recorder.begin_write(self.id, changes, merged),
            false => Ok(Pending::default()),
        }
    }

    /// Logs the `Changed` event of a write that has been made.
    pub fn finish_write(&self, pending: Pending, changed: Event) -> Result<(), Stop> {
        Ok(pending.finish(self.log(), self.id, changed)?)
    }

    /// Changes in a worktree are not recorded for undo, because they reach the user's files only by a merge.
    fn is_undoable(&self) -> bool {
        self.read(|state| state.worktree_of(self.id).is_none())
    }

    /// Turns a failure to record into a notice. The receipt and undo then miss the changes, but the command still runs.
    pub(crate) async fn try_to_record<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workdir, &Arc<Services>) -> depute_undo::Result<T> + Send + 'static,
    ) -> Result<Option<T>, Stop> {
        let (workdir, services) = (self.workdir.clone(), self.services.clone());
        match blocking(move || work(&workdir, &services)).await {
            Ok(value) => Ok(Some(value)),
            Err(error) => {
                self.notice(format!("This command's changes are not recorded for undo: {error}"))?;
                Ok(None)
            }
        }
    }
}

impl Recording<'_> {
    pub async fn finish(self) -> Result<(), Stop> {
        let Self { scope, writing, program, before } = self;
        let Some((before, pending)) = before else { return Ok(()) };
        let uncertain = program.in_background || writing.overlapped();
        let ran = Ran { agent: scope.id, program: program.clone(), ended: now(), uncertain };
        let found = scope.try_to_record(move |workdir, _| {
            if workdir.tracker.is_watching() {
                workdir.unverified.lock().push(ran);
            }
            let after = workdir.tracker.snapshot()?;
            let changes = workdir.tracker.changes(&before, &after)?;
            Ok((workdir.tracker.ignored_losses(&before, &after, &changes), changes))
        });
        let Some((losses, changes)) = found.await? else { return Ok(()) };
        let during = program.during(now(), &changes, losses);
        if changes.is_empty() && during.lost.is_empty() {
            return Ok(());
        }
        scope.finish_write(pending, changed(changes, uncertain, during))
    }
}

pub(crate) fn changed(changes: Vec<Change>, uncertain: bool, during: During) -> Event {
    let during = Some(Box::new(during));
    Event::Changed { changes, uncertain, fingerprint: None, merged: None, during }
}
