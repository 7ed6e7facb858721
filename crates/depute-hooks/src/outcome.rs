//! What hooks answered, read from their exit codes and output.

use depute_policy::Effect;
use serde_json::Value;

use crate::{HookEvent, dialect};

const BLOCKING_EXIT: i32 = 2;
const MAX_TEXT_CHARS: usize = 10_000;

/// The combined answer of all hooks of one event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HookOutcome {
    /// Why the prompt, call, compaction or stop must not go ahead. After a call, this is feedback for the model.
    pub block: Option<String>,
    /// Why the agent must stop altogether.
    pub halt: Option<String>,
    /// The strongest decision about a pending call. A denial also sets `block`.
    pub permission: Option<Effect>,
    /// The replacement for the call's whole input, with depute's argument names.
    pub updated_input: Option<Value>,
    /// Text to add to the model's context.
    pub context: Option<String>,
    /// Messages to show the user.
    pub notices: Vec<String>,
}

/// The exit code and output of a hook that ran to its end.
pub(crate) struct Answer<'a> {
    /// The words that name the hook in messages.
    pub label: &'a str,
    pub code: i32,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

impl HookOutcome {
    pub(crate) fn add(&mut self, event: HookEvent<'_>, answer: &Answer<'_>) {
        let Answer { label, code, stderr, .. } = *answer;
        let stdout = answer.stdout.trim_start_matches('\u{feff}').trim();
        let json = stdout.starts_with('{').then(|| serde_json::from_str::<Value>(stdout));
        match &json {
            Some(Ok(json)) => self.add_json(event, label, json),
            Some(Err(error)) => self.notices.push(format!("{label} printed invalid JSON: {error}")),
            None => {
                let is_context = matches!(
                    event,
                    HookEvent::SessionStart { .. } | HookEvent::UserPromptSubmit { .. }
                );
                if code == 0 && is_context {
                    append(&mut self.context, stdout);
                }
            }
        }
        if code == BLOCKING_EXIT {
            self.add_block(event, label, Some(stderr));
        } else if code != 0 && !matches!(json, Some(Ok(_))) {
            let notice = format!("{label} failed with exit code {code}. {}", capped(stderr));
            self.notices.push(notice.trim_end().to_owned());
        }
    }

    fn add_json(&mut self, event: HookEvent<'_>, label: &str, json: &Value) {
        let specific = &json["hookSpecificOutput"];
        if json["continue"] == false {
            self.add_halt(label, json["stopReason"].as_str());
        }
        self.notices.extend(json["systemMessage"].as_str().map(capped));
        append(&mut self.context, specific["additionalContext"].as_str().unwrap_or_default());
        if json["decision"] == "block" {
            self.add_block(event, label, json["reason"].as_str());
        }
        let Some(tool) = event.pending_tool() else { return };
        let request = &specific["decision"];
        let text = |keys: [&Value; 2]| keys.into_iter().find_map(Value::as_str).map(str::to_owned);
        let reason = text([&specific["permissionDecisionReason"], &request["message"]]);
        let decision = text([&specific["permissionDecision"], &request["behavior"]]);
        match decision.as_deref() {
            Some("deny") => self.add_block(event, label, reason.as_deref()),
            Some("allow") => self.decide(Effect::Allow),
            Some("ask" | "defer") => {
                self.decide(Effect::Ask);
                self.notices.extend(reason.as_deref().map(capped));
            }
            Some(other) => {
                self.decide(Effect::Ask);
                self.notices.push(format!("{label} gave the unknown decision `{}`", capped(other)));
            }
            None if json["decision"] == "approve" => self.decide(Effect::Allow),
            None => {}
        }
        if request["interrupt"] == true {
            self.add_halt(label, reason.as_deref());
        }
        let inputs = [&specific["updatedInput"], &request["updatedInput"]];
        if let Some(input) = inputs.into_iter().find_map(Value::as_object) {
            self.updated_input = Some(dialect::import_input(tool.name, input.clone()));
        }
    }

    fn decide(&mut self, effect: Effect) {
        self.permission = self.permission.max(Some(effect));
    }

    fn add_halt(&mut self, label: &str, reason: Option<&str>) {
        append(&mut self.halt, &reason_or(reason, || format!("{label} stopped the agent.")));
    }

    pub(crate) fn add_block(&mut self, event: HookEvent<'_>, label: &str, reason: Option<&str>) {
        let reason = reason_or(reason, || format!("{label} objected, and gave no reason."));
        if !event.can_block() {
            return self.notices.push(reason);
        }
        append(&mut self.block, &reason);
        if event.pending_tool().is_some() {
            self.decide(Effect::Deny);
        }
    }
}

fn reason_or(reason: Option<&str>, default: impl FnOnce() -> String) -> String {
    reason.map(capped).filter(|reason| !reason.is_empty()).unwrap_or_else(default)
}

fn append(all: &mut Option<String>, text: &str) {
    let text = capped(text);
    if !text.is_empty() {
        *all = Some(all.take().map(|earlier| earlier + "\n").unwrap_or_default() + &text);
    }
}

fn capped(text: &str) -> String {
    shortened(text.trim(), MAX_TEXT_CHARS)
}

pub(crate) fn shortened(text: &str, max_chars: usize) -> String {
    let head = format!("{text:.max_chars$}");
    if head.len() < text.len() { head + "…" } else { head }
}
