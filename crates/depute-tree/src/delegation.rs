//! A session whose root is a program rather than a model: `depute map`, or another agent over MCP.

use std::sync::Arc;

use depute_agent::Need;
use depute_hooks::ToolUse;
use depute_log::{AgentId, Assignment, Checkout, Event, LogError, Receipt, Report, Status};
use depute_policy::Access;
use serde_json::json;

use crate::handback::{self, Room};
use crate::worktree::UNCHANGED;
use crate::{Session, SessionError, Task};

impl Session {
    /// Takes the root's place, and resumes the children that an earlier process left unfinished.
    pub fn begin_delegating(&self, title: &str) -> Result<(), SessionError> {
        let assignment =
            Arc::new(Assignment { description: title.to_owned(), ..Assignment::default() });
        self.log().append(AgentId::MAIN, Event::Assigned { assignment })?;
        self.log().append(AgentId::MAIN, Event::Running)?;
        let alive: Vec<_> = self
            .log()
            .state()
            .agents()
            .iter()
            .skip(1)
            .filter(|agent| agent.status.is_alive())
            .map(|agent| agent.id)
            .collect();
        alive.into_iter().for_each(|id| self.tree.launch(id));
        Ok(())
    }

    /// Finds a wrong type, schema or isolation without starting anything.
    pub fn validate(&self, task: &Task) -> Result<(), SessionError> {
        crate::spawn::find_type(&self.services().config, task.type_name())?;
        task.validate(AgentId::MAIN).map_err(SessionError::Usage)
    }

    /// Starts or continues children of the root, under the user's rules and hooks.
    pub async fn delegate(&self, task: Task) -> Result<Vec<AgentId>, SessionError> {
        let root = self.root_scope().await?;
        let input = json!({ "prompt": task.prompt, "agent_type": task.type_name() });
        let tool = ToolUse { name: "task", input: &input, id: "delegate" };
        let hook = root.before_tool_use(tool).await?.permission;
        let need = Need {
            call: None,
            tool,
            summary: &task.label(),
            detail: &|| task.prompt.clone(),
            hook,
        };
        root.authorize(Some(&Access::Delegate { agent_type: task.type_name().to_owned() }), &need)
            .await?;
        Ok(self.tree.spawn(&root, task, None).await?)
    }

    /// Waits for a child to end. Fails if the session is interrupted first.
    pub async fn report_of(&self, child: AgentId) -> Result<Arc<Report>, SessionError> {
        self.tree.await_reports(AgentId::MAIN, &[child]).await?;
        self.log()
            .about(child, |child| child.report.clone())
            .ok_or_else(|| SessionError::failed(format!("there is no agent {child}")))
    }

    /// The name and the checkout of the worktree that a child left its work in.
    pub fn kept_worktree(&self, child: AgentId) -> Option<(String, Checkout)> {
        let checkout = self.log().about(child, |child| {
            child.report.as_ref()?.worktree.as_ref().filter(|note| *note != UNCHANGED)?;
            child.checkout.clone()
        });
        Some((self.tree.worktree_name(child), checkout?))
    }

    /// What a parent is given for children that have ended: statuses, capped reports and receipts.
    pub async fn hand_back(&self, children: &[AgentId]) -> Result<String, SessionError> {
        // The caller has no `agents` tool, so the rest of a long report goes to a file.
        let root = depute_agent::Scope {
            tools: depute_agent::Toolbox::default(),
            ..(*self.root_scope().await?).clone()
        };
        Ok(handback::result(&root, &self.log().state(), children, Room::new(u64::MAX, 1)))
    }

    /// Ends the root's assignment. Call [`Self::close`] next.
    pub fn end_delegating(&self, status: Status, text: String) -> Result<(), LogError> {
        let report = Arc::new(Report {
            status,
            text,
            reason: None,
            worktree: None,
            receipt: Receipt::default(),
        });
        self.log().append(AgentId::MAIN, Event::Reported { report, announce: false }).map(drop)
    }
}
