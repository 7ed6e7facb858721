//! Decides whether an action may run, asking the user where the policy says to.

use std::sync::atomic::Ordering;

use depute_hooks::{HookEvent, HookOutcome, ToolUse};
use depute_log::{Answer, CallKey, Event, Question};
use depute_policy::{Access, Confine, Decision, Effect, Rule};

use crate::text::clip;
use crate::{Scope, Stop, ToolError};

const MAX_DETAIL_BYTES: usize = 200_000;

/// An action as hooks and the user see it.
pub struct Need<'a> {
    pub call: Option<CallKey>,
    pub tool: ToolUse<'a>,
    pub summary: &'a str,
    pub detail: &'a (dyn Fn() -> String + Sync),
    /// What a hook has already said of it.
    pub hook: Option<Effect>,
}

impl Scope {
    /// Runs the hooks that may block or change a call.
    pub async fn before_tool_use(&self, tool: ToolUse<'_>) -> Result<HookOutcome, ToolError> {
        let mut outcome = self.fire(HookEvent::PreToolUse(tool)).await?;
        match outcome.block.take() {
            Some(reason) => Err(self.deny(tool.name, format!("a hook blocked it: {reason}"))),
            None => Ok(outcome),
        }
    }

    /// How the action must be confined, if it may run at all.
    pub async fn authorize(
        &self,
        access: Option<&Access>,
        need: &Need<'_>,
    ) -> Result<Confine, ToolError> {
        let action = || format!("{} {}", need.tool.name, need.summary);
        if matches!(access, Some(Access::Command { .. })) {
            self.warn_if_unconfined()?;
        }
        let mut place_in_queue = None;
        loop {
            match self.decide(access, need.hook) {
                Decision::Allow(confine) => return Ok(confine),
                Decision::Deny { reason } => return Err(self.deny(&action(), reason)),
                // Decide again at the head of the queue: an answer to another agent may have settled this too.
                Decision::Ask { .. } if place_in_queue.is_none() => {
                    place_in_queue =
                        Some(self.unless_cancelled(self.services.question_queue.lock()).await?);
                }
                Decision::Ask { reason, always, confine } => {
                    return match self.ask(access, need, reason, always).await? {
                        None => Ok(confine),
                        Some(refusal) => Err(self.deny(&action(), refusal)),
                    };
                }
            }
        }
    }

    /// Says once that there is no sandbox. Finding that out takes milliseconds, so it waits until it matters.
    pub fn warn_if_unconfined(&self) -> Result<(), Stop> {
        if self.services.sandbox_checked.swap(true, Ordering::Relaxed)
            || self.services.shell.backend().confines()
        {
            return Ok(());
        }
        self.notice(
            "No sandbox is available, so the shell is unconfined: auto mode asks before each command, and read-only \
             agents have no shell. `depute doctor` says more.",
        )
    }

    /// Records a refusal for the receipt, and words it for the model.
    fn deny(&self, action: &str, reason: String) -> ToolError {
        let refusal = ToolError::new(format!("permission denied: {reason}"));
        self.append(Event::Denied { action: action.to_owned(), reason })
            .err()
            .map_or(refusal, ToolError::from)
    }

    fn decide(&self, access: Option<&Access>, hook: Option<Effect>) -> Decision {
        let policy = &self.services.policy;
        let decision = match access {
            None => Decision::Allow(Confine::ReadOnly),
            Some(access) if hook == Some(Effect::Allow) => {
                policy.decide_approved(&self.rights(), self.workspace(), access)
            }
            Some(access) => policy.decide(&self.rights(), self.workspace(), access),
        };
        match (decision, hook) {
            (_, Some(Effect::Deny)) => Decision::Deny { reason: "a hook denied it".to_owned() },
            (Decision::Allow(confine), Some(Effect::Ask)) => Decision::Ask {
                reason: "A hook asks for approval.".to_owned(),
                always: Vec::new(),
                confine,
            },
            (decision, _) => decision,
        }
    }

    /// Returns the refusal, if there is one.
    async fn ask(
        &self,
        access: Option<&Access>,
        need: &Need<'_>,
        reason: String,
        always: Vec<Rule>,
    ) -> Result<Option<String>, ToolError> {
        let hook = self.fire(HookEvent::PermissionRequest(need.tool)).await?;
        match (hook.block, hook.permission) {
            (Some(why), _) => return Ok(Some(format!("a hook denied it: {why}"))),
            (None, Some(Effect::Deny)) => return Ok(Some("a hook denied it".to_owned())),
            // A hook that allows another input has not allowed this one.
            (None, Some(Effect::Allow))
                if hook.updated_input.as_ref().is_none_or(|input| input == need.tool.input)
                    && matches!(self.decide(access, hook.permission), Decision::Allow(_)) =>
            {
                return Ok(None);
            }
            _ => {}
        }
        let is_host = matches!(access, Some(Access::Network { .. }));
        if !self.services.interactive {
            let flags = always
                .iter()
                .filter(|_| is_host)
                .map(|rule| format!(" The user can pass `--allow '{rule}'`."));
            let way_out: String = flags.collect();
            return Ok(Some(format!("{reason} Nobody can be asked in a headless run.{way_out}")));
        }
        let question = Question {
            call: need.call,
            tool: need.tool.name.to_owned(),
            summary: need.summary.to_owned(),
            detail: clip(&(need.detail)(), MAX_DETAIL_BYTES).into_owned(),
            reason: match is_host && !always.is_empty() {
                true => format!("{reason} A yes holds for this session."),
                false => reason,
            },
            always: always.clone(),
        };
        let question = self.append(Event::Asked { question })?.seq;
        let answered = self.log().until(self.id, |state| state.answers.get(&question).copied());
        let answer = self.unless_cancelled(answered).await.inspect_err(|_| {
            // Withdraws the question. A failed log has no screen to clear.
            let _ = self.append(Event::Answered { question, answer: Answer::No });
        })??;
        match answer {
            Answer::Always => {
                always.into_iter().try_for_each(|rule| self.allow_from_now_on(rule))?
            }
            // One installation makes hundreds of connections, so a yes to a host holds for the session.
            Answer::Once if is_host => {
                always.into_iter().for_each(|rule| self.services.policy.grant(rule))
            }
            Answer::Once | Answer::No => {}
        }
        Ok((answer == Answer::No).then(|| "the user does not want this done".to_owned()))
    }

    fn allow_from_now_on(&self, rule: Rule) -> Result<(), ToolError> {
        if let Err(error) =
            depute_config::save_rule(&self.services.dirs, self.log().workspace(), &rule)
        {
            self.notice(format!("{rule} holds for this session only: {error}"))?;
        }
        self.services.policy.grant(rule);
        Ok(())
    }
}
