use std::collections::HashSet;

use async_trait::async_trait;
use depute_log::{Event, Objection, Origin, Status};
use depute_model::{Message, ModelError};

use crate::{Agent, Extension, Stop, frame};

const RUNAWAY: &str = include_str!("../../prompts/runaway.md");
const BAD_CALL: &str = include_str!("../../prompts/bad-call.md");

const OF_THE_WEB: &[&str] = &["http", "web", "online", "internet", "url"];
const OF_DELEGATING: &[&str] =
    &["task", "subtask", "delegat", "agent", "subagent", "child", "parallel", "team"];
/// The tools that most work can do without, each with the beginnings of the words by which a request asks for it.
const DISPENSABLE: [(&str, &[&str]); 12] = [
    ("todo", &["todo"]),
    ("refs", &["refs"]),
    ("glob", &["glob"]),
    ("ask", &["ask"]),
    ("skill", &["skill"]),
    ("remember", &["remember"]),
    ("web_fetch", OF_THE_WEB),
    ("web_search", OF_THE_WEB),
    ("task", OF_DELEGATING),
    ("agents", &["team"]),
    ("send", &["team"]),
    ("board", &["team", "board"]),
];

/// Asks more tightly once a model has had trouble with its calls, and stops it if the trouble goes on.
pub struct OnTrack;

#[async_trait]
impl Extension for OnTrack {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        if agent.history.conduct.is_hopeless() {
            return Err(Stop::new(
                Status::Stalled,
                "the model keeps repeating itself or sending calls that cannot run. Try a stronger --model",
            ));
        }
        if agent.history.conduct.ran_away {
            agent.tell(Origin::SentBack(Objection::Runaway), frame::harness(RUNAWAY.trim()))?;
        }
        if agent.history.conduct.has_strayed {
            agent.tighten()?;
        }
        Ok(())
    }
}

impl Agent {
    /// Asks for one call at a time from now on, and lists only the tools that the work needs. The others still run.
    fn tighten(&mut self) -> Result<(), Stop> {
        let mut unlisted = self.needless_tools();
        if let Some(earlier) = &self.history.conduct.unlisted {
            // Each change voids the provider's cache, so a tool that has come back stays.
            unlisted.retain(|name| earlier.contains(name));
            if unlisted.len() == earlier.len() {
                return Ok(());
            }
        }
        self.record(Event::Tightened { unlisted }).map(drop)
    }

    /// Tells the model that the server would not pass its call on, so that its next try differs.
    pub(crate) fn note_bad_call(&mut self, error: ModelError) -> Result<(), Stop> {
        // Front ends discard the text of the failed reply at this event.
        self.record(Event::Retried { attempt: 1, wait_ms: 0, reason: error.reason.clone() })?;
        let why = format!("{} {}", BAD_CALL.trim(), error.reason);
        self.tell(Origin::SentBack(Objection::BadCall), frame::harness(&why))?;
        if self.history.conduct.is_hopeless() { Err(error.into()) } else { Ok(()) }
    }

    fn needless_tools(&self) -> Vec<String> {
        let scope = &self.scope;
        let called: HashSet<_> = (self.history.messages.iter())
            .flat_map(|message| match &**message {
                Message::Assistant(reply) => reply.calls.as_slice(),
                _ => &[],
            })
            .map(|call| call.name.as_str())
            .collect();
        let asked = self.own_request().to_lowercase();
        let words: Vec<_> = asked.split(|c: char| !c.is_alphanumeric()).collect();
        let (is_teammate, has_children) =
            scope.about(|agent| (agent.is_teammate(), !agent.children.is_empty()));
        let is_needed = |tool: &str, cues: &[&str]| {
            let for_its_role = match tool {
                "agents" | "send" | "board" => is_teammate || has_children,
                "task" => has_children || !scope.has_tool("write_file"),
                "glob" => !scope.has_tool("bash"),
                "web_fetch" | "web_search" => !scope.has_tool("bash") || !scope.has_tool("grep"),
                _ => false,
            };
            let is_asked_for = cues.iter().any(|cue| words.iter().any(|it| it.starts_with(cue)));
            for_its_role || is_asked_for || called.contains(tool)
        };
        let needless = DISPENSABLE
            .iter()
            .filter(|(tool, cues)| scope.has_tool(tool) && !is_needed(tool, cues));
        needless.map(|(tool, _)| (*tool).to_owned()).collect()
    }

    /// What this agent has been asked to do, without the harness's own words.
    fn own_request(&self) -> String {
        let scope = &self.scope;
        let mut texts = match scope.id.is_main() {
            true => scope.read(|state| state.user_texts()),
            false => vec![scope.about(|agent| agent.assignment.prompt.clone())],
        };
        // The role of an agent type may name the tools that it depends on.
        if scope.config().agent_types.get(&scope.spec.agent_type).is_some() {
            texts.push(scope.spec.role.clone());
        }
        texts.join("\n")
    }
}
