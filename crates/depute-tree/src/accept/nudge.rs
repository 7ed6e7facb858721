use async_trait::async_trait;
use depute_agent::{Agent, Extension, Finish, Stop};
use depute_log::Objection;
use depute_policy::Mode;

use super::wish::Wish;

const NO_WORK: &str = include_str!("../../prompts/no-work.md");

/// Sends the root back once, if it was asked to change or find something and has called no tool.
pub(crate) struct Nudge;

#[async_trait]
impl Extension for Nudge {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let scope = agent.scope.clone();
        let was_told = |objection| agent.round(|round| round.times_sent_back(objection)) > 0;
        let asks_back = scope.is_interactive_root() && agent.answer().ends_with(['?', '？']);
        if !scope.id.is_main()
            || !agent.is_idle()
            || asks_back
            || [Objection::Audit, Objection::Check].into_iter().any(was_told)
        {
            return Ok(Finish::Accept);
        }
        let wish = scope.read(|state| Wish::of(&state.user_words.last()?.1));
        let needs_tools = match wish {
            Some(Wish::Change) => {
                scope.mode() != Mode::Plan
                    && ["write_file", "edit_file", "task"].iter().any(|tool| scope.has_tool(tool))
            }
            // Earlier work or an attached file may hold the answer.
            Some(Wish::Find) => {
                scope.about(|root| root.tool_calls == 0)
                    && scope.tool_specs().next().is_some()
                    && !agent.inputs().any(|text| text.contains("<attached_file"))
            }
            None => false,
        };
        match needs_tools {
            true => agent.send_back(Objection::NoWork, 1, NO_WORK.trim()),
            false => Ok(Finish::Accept),
        }
    }
}
