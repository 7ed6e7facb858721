//! Logs the changes of which the kernel gave no notice, such as a write through a hard link in an ignored folder.

use std::path::PathBuf;

use depute_log::{AgentId, Log, now};
use depute_undo::Program;

use crate::recording::changed;
use crate::{Scope, Stop, Workdir};

/// The clock that stamps files lags by up to this many milliseconds.
const FILE_CLOCK_LAG: u64 = 10;

/// A program that has ended.
#[derive(Clone)]
pub(crate) struct Ran {
    pub agent: AgentId,
    pub program: Program,
    pub ended: u64,
    pub uncertain: bool,
}

impl Scope {
    /// Looks through the whole workspace. Call this before the agent's work is judged or left.
    pub async fn record_overlooked(&self) -> Result<(), Stop> {
        if !self.workdir.unverified.lock().iter().any(|ran| ran.agent == self.id) {
            return Ok(());
        }
        let walk = self.try_to_record(|workdir, services| {
            let begun = now();
            workdir.record_overlooked(&services.log, &[workdir.workspace.root().to_owned()])?;
            workdir.unverified.lock().retain(|ran| ran.ended > begun);
            Ok(())
        });
        walk.await.map(drop)
    }
}

impl Workdir {
    /// Looks at and below `paths`, and gives each change to the program that was running at its time. This blocks.
    pub(crate) fn record_overlooked(
        &self,
        log: &Log,
        paths: &[PathBuf],
    ) -> depute_undo::Result<()> {
        if self.unverified.lock().is_empty() {
            return Ok(());
        }
        let mut found = self.tracker.overlooked(paths)?;
        let programs = self.unverified.lock().clone();
        for Ran { agent, program, ended, uncertain } in programs {
            let period = program.began.saturating_sub(FILE_CLOCK_LAG)..=ended;
            let own = found.extract_if(.., |(_, time)| period.contains(time));
            let changes: Vec<_> = own.map(|(change, _)| change).collect();
            if !changes.is_empty() {
                let during = program.during(ended, &changes, Vec::new());
                log.append(agent, changed(changes, uncertain, during))?;
            }
        }
        Ok(())
    }
}
