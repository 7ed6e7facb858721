use async_trait::async_trait;
use depute_audit::is_pointer;
use depute_log::{Objection, Status};
use depute_reply::announces_action;

use crate::{Agent, Extension, Finish, Stop};

const MAX_CONTINUATIONS: usize = 3;
const MAX_CORRECTIONS: usize = 2;
const CUT_OFF: &str = include_str!("../../prompts/cut-off.md");
const CALL_AS_TEXT: &str = include_str!("../../prompts/call-as-text.md");
const NO_REPORT: &str = include_str!("../../prompts/no-report.md");

/// Rejects an answer that is a refusal, is cut off, is a tool call written as text, or only says "see above".
pub struct RealAnswer;

#[async_trait]
impl Extension for RealAnswer {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        if agent.history.refused() {
            return Err(Stop::new(Status::Refused, "the model declined the request"));
        }
        let (text, thinking) = (agent.history.last_text(), agent.history.last_thinking());
        let has_only_reasoned = text.is_empty() && !thinking.is_empty();
        // A reply that says nothing leaves an earlier one as the answer.
        if agent.holds_written_call(agent.answer()) {
            return correct_written_call(agent);
        }
        if agent.history.truncated() {
            return match agent.send_back(Objection::CutOff, MAX_CONTINUATIONS, CUT_OFF.trim())? {
                Finish::Continue => Ok(Finish::Continue),
                Finish::Accept => Err(Stop::failed(
                    "its answer keeps being cut off at the output limit. Raise --max-output-tokens, or ask for less",
                )),
            };
        }
        if (text.is_empty() || announces_action(text)) && agent.holds_written_call(thinking) {
            return correct_written_call(agent);
        }
        if !is_pointer(text) {
            return Ok(Finish::Accept);
        }
        match agent.send_back(Objection::NoReport, 1, NO_REPORT.trim())? {
            Finish::Accept if has_only_reasoned || agent.answer().is_empty() => {
                Err(Stop::failed("the model twice ended without an answer"))
            }
            finish => Ok(finish),
        }
    }
}

fn correct_written_call(agent: &mut Agent) -> Result<Finish, Stop> {
    match agent.send_back(Objection::CallAsText, MAX_CORRECTIONS, CALL_AS_TEXT.trim())? {
        Finish::Continue => Ok(Finish::Continue),
        Finish::Accept => Err(Stop::failed(
            "the model keeps writing tool calls as text, so they did not run and any results that it shows are \
             invented. Check that the model and its server support tool calling",
        )),
    }
}
