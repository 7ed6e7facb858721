//! A session whose root is a program rather than a model: `depute map`, or another agent over MCP.

use std::sync::Arc;

use depute_agent::{Gate, Plan, ToolError, frame, parse_arguments};
use depute_log::{AgentId, Assignment, Checkout, Event, LogError, Report, Status, WorktreeOutcome};
use serde_json::{Value, json};

use super::MAIN;
use crate::context::handback::{self, Allowance};
use crate::scheduling::{delegation_access, find_type, launch, spawn};
use crate::{Session, SessionError, Task, worktree_name};

impl Session {
    /// Takes the root's place, and resumes the children that an earlier process left unfinished.
    pub fn begin_delegating(&self, title: &str) -> Result<(), SessionError> {
        let assignment =
            Arc::new(Assignment { description: title.to_owned(), ..Assignment::default() });
        self.log().append(MAIN, Event::Assigned { assignment })?;
        self.log().append(MAIN, Event::Running)?;
        let alive = self
            .log()
            .read(|state| state.ids_where(|agent| agent.id != MAIN && agent.status.is_alive()));
        alive.into_iter().for_each(|id| launch(&self.tree, id));
        Ok(())
    }

    /// Checks a task's type and schema without starting anything.
    pub fn validate(&self, task: &Task) -> Result<(), SessionError> {
        find_type(self.config(), task.type_name())?;
        task.validate(MAIN).map_err(SessionError::usage)
    }

    /// Starts or continues children of the root, under the user's rules and hooks.
    pub async fn delegate(&self, task: Task) -> Result<Vec<AgentId>, SessionError> {
        let root = self.tree.root_scope()?;
        let input = json!({ "prompt": task.prompt, "agent_type": task.type_name() });
        let plan = |input| {
            let task = with_hook_input(task, input)?;
            let (access, prompt) = (delegation_access(&root, &task), task.prompt.clone());
            Ok(Plan::of(task.label(), task).needs(access).previewed(move || prompt.clone()))
        };
        let admitted =
            Gate { scope: &root, call: None }.admit(("task", "delegate"), input, plan).await?;
        Ok(spawn(&self.tree, &root, admitted.work, None).await?)
    }

    /// Waits for a child to end. Fails if the session is interrupted first.
    pub async fn report_of(&self, child: AgentId) -> Result<Arc<Report>, SessionError> {
        self.tree.await_reports(&[child]).await?;
        self.log()
            .about(child, |child| child.report.clone())
            .ok_or_else(|| SessionError::failed(format!("there is no agent {child}")))
    }

    /// Returns the name and the checkout of the worktree that a child left its work in.
    pub fn kept_worktree(&self, child: AgentId) -> Option<(String, Checkout)> {
        let checkout = self.log().about(child, |child| match child.report.as_ref()?.worktree {
            Some(WorktreeOutcome::Unmerged(_)) => child.checkout.clone(),
            Some(WorktreeOutcome::Unchanged) | None => None,
        });
        Some((worktree_name(self.log(), child), checkout?))
    }

    /// Returns what a parent is given for children that have ended: statuses, capped reports and receipts.
    pub fn hand_back(&self, children: &[AgentId]) -> Result<String, SessionError> {
        let text =
            handback::result(&*self.tree.root_scope()?, children, Allowance::new(u64::MAX, 1));
        // The caller is not our model, so it gets an escape that needs no explanation.
        Ok(text.replace(frame::ESCAPE, "&lt;"))
    }

    /// Ends the root's assignment. Call [`Self::close`] next.
    pub fn end_delegating(&self, status: Status, text: String) -> Result<(), LogError> {
        let report = Arc::new(Report::new(status, text, None));
        self.log().append(MAIN, Event::Reported { report, announce: false }).map(drop)
    }
}

/// Applies the hooks' arguments to the task. Arguments that the hooks do not name stay as the user gave them, so
/// a hook that rewrites a prompt cannot drop a `--check` by accident.
fn with_hook_input(task: Task, input: Value) -> Result<Task, ToolError> {
    let mut arguments = json!(task);
    for (name, value) in input.as_object().into_iter().flatten() {
        arguments[name] = value.clone();
    }
    Ok(Task { item_key: task.item_key, ..parse_arguments(arguments)? })
}
