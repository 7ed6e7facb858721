//! Puts a reply into the form that its model meant, before it is stored.
//!
//! The log then holds ordinary calls under the tools' own names, so the gate, hooks, receipts and a resume see what
//! really runs, and the model's history shows it the right form.

use depute_model::{Message, Reply, Request, StopReason, ToolCall};
use depute_reply::{Call, Context, Reading, Separated, opens_as_requested};

use crate::Agent;
use crate::arguments::{unwrapped, write_out_json};
use crate::frame::unescape;

/// Moves reasoning that came between tags out of the text.
pub(crate) fn separate_reasoning(reply: &mut Reply, request: &Request<'_>) {
    let is_requested = request.messages.iter().any(|message| {
        matches!(&**message, Message::User(content) if opens_as_requested(&reply.text, &content.text))
    });
    let separated = depute_reply::separate(&reply.text, reply.thinking.is_empty());
    let Some(Separated { reasoning, answer }) = separated.filter(|_| !is_requested) else { return };
    if !reply.thinking.contains(&reasoning) {
        reply.thinking.push_str(&reasoning);
    }
    reply.replace_text(answer);
}

impl Agent {
    pub(crate) fn read_calls_as_meant(&self, reply: &mut Reply, stop: StopReason) {
        // Only a whole text shows whether a call in it is complete, and whether it is an example.
        let is_whole = stop == StopReason::Done && !self.history.is_mid_text();
        if is_whole
            && reply.calls.is_empty()
            && let Reading::Calls { before, calls } = self.read_text(&reply.text)
        {
            let before = before.to_owned();
            reply.replace_text(before);
            reply.calls = calls.into_iter().map(with_new_id).collect();
            reply.calls_were_text = true;
        }
        for call in &mut reply.calls {
            let Some(tool) = self.scope.tools.meant_by(&call.name) else { continue };
            let schema = tool.argument_schema();
            call.name.clone_from(&tool.spec().name);
            if let Some(arguments) = unwrapped(&call.arguments, &call.name, schema) {
                call.arguments = arguments;
            }
            if call.name == "write_file" {
                write_out_json(&mut call.arguments, schema);
            }
        }
    }

    /// Whether the text holds a call that the model may have meant to run.
    pub(crate) fn holds_written_call(&self, text: &str) -> bool {
        self.read_text(text) != Reading::Answer
    }

    fn read_text<'t>(&self, text: &'t str) -> Reading<'t> {
        let tool = |name: &str| {
            let tool = self.scope.tools.meant_by(name)?;
            Some(depute_reply::Tool { name: &tool.spec().name, parameters: tool.argument_schema() })
        };
        let sources = || {
            let texts = self.history.messages.iter().map(|message| match &**message {
                Message::User(content) => unescape(&content.text),
                Message::Tool(result) => unescape(&result.content.text),
                // What the model has put into a file is that file's text.
                Message::Assistant(reply) => {
                    reply.calls.iter().map(|call| call.arguments.to_string()).collect()
                }
            });
            texts.chain(self.head().map(|head| head.system.clone())).collect()
        };
        let schema = self.scope.about(|agent| agent.to_accept()?.schema.clone());
        let context = Context {
            tool: &tool,
            sources: &sources,
            request: self.history.pinned.last().map_or("", String::as_str),
            schema: schema.as_ref(),
            writes_calls: self.history.conduct.writes_calls,
            owes_work: self.history.conduct.owes_work,
        };
        depute_reply::read(text, &context)
    }
}

fn with_new_id(Call { tool, arguments }: Call) -> ToolCall {
    let id = format!("call_{:016x}", fastrand::u64(..));
    ToolCall { id, name: tool, arguments: arguments.into(), fault: None }
}
