//! Answers a question from a copy of an agent's history. Only the cost is logged.

use std::sync::Arc;

use depute_log::{Entry, Event};
use depute_model::{Message, Request, StopReason, ToolResult, estimate_tokens};

use crate::history::{Head, OpenCall};
use crate::request::{Billed, send};
use crate::window::Window;
use crate::{Agent, Stop, frame};

const PROMPT: &str = include_str!("../prompts/side-question.md");
const UNFINISHED: &str = "This call has not finished yet.";

impl Agent {
    /// Asks the model `question` after the history so far, while the agent itself may be at work.
    pub async fn answer_side_question(mut self, question: &str) -> Result<String, Stop> {
        let head = self.history.shown.clone().ok_or_else(|| {
            Stop::failed("There is no conversation to ask about yet. Send a message first.")
        })?;
        self.follow_model_of(&head).await;
        let scope = &self.scope;
        let question =
            format!("{}\n{}", frame::harness(PROMPT.trim()), scope.redactor().redact(question));
        let mut size = self.size() + estimate_tokens(&question);
        let mut messages = self.history.messages.clone();
        for result in self.history.open.iter().map(result_so_far) {
            size += result.estimated_tokens();
            messages.push(Arc::new(result));
        }
        messages.push(Arc::new(Message::User(question.into())));

        // Forbidding calls costs Anthropic's cache of the messages, so it is done only if the model ignores the prompt.
        for forbid_calls in [false, true] {
            let wanted = self.window.output_for(size);
            let funds =
                scope.services.budget.reserve_aside(scope, &self.model, size, wanted).await?;
            let request = Request {
                system: &head.system,
                tools: &head.tools,
                messages: &messages,
                max_output_tokens: funds.output,
                effort: scope.config().guards.effort(scope.spec.effort.as_deref()),
                forbid_calls,
                one_call: false,
                shared_prefix: None,
                cache_key: scope.log().id(),
                has_fallback: false,
                searches_web: false,
            };
            let Billed { reply, stop, usage } =
                send(scope, &self.model, &request, size, false).await??;
            scope.append(Event::Billed { usage })?;
            let text = reply.text.trim();
            let is_answer = !text.is_empty() && stop != StopReason::Runaway;
            if is_answer && (forbid_calls || reply.calls.is_empty()) {
                return Ok(scope.redactor().redact(text).into_owned());
            }
        }
        Err(Stop::failed("The model gave no answer without tools. Ask it in a message instead."))
    }

    /// Uses the fallback that wrote the latest reply, if one did. Otherwise a history that another model wrote loses
    /// its signed reasoning, as it would at the next turn.
    async fn follow_model_of(&mut self, head: &Head) {
        if head.model == self.model.name() {
            return;
        }
        let scope = self.scope.clone();
        for name in &scope.config().settings.fallback_models {
            if let Ok(model) = scope.services.models.providers.related(&self.model, name).await
                && model.name() == head.model
            {
                (self.window, self.model) = (Window::new(&model), model);
                return;
            }
        }
        let Head { system, tools, .. } = head.clone();
        let (model, window) = (self.model.name().to_owned(), self.window.tokens);
        let event = Event::Opened { model, window, system, tools, fork: None };
        self.history.apply(&Entry { seq: 0, at: 0, agent: scope.id, event });
    }
}

fn result_so_far(open: &OpenCall) -> Message {
    Message::Tool(open.result.clone().unwrap_or_else(|| ToolResult {
        call_id: open.call.id.clone(),
        content: UNFINISHED.into(),
        is_error: false,
    }))
}
