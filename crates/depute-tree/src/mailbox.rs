//! Delivers an agent's inbox at each tool boundary, and keeps it from ending while more may come.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use depute_agent::text::clip;
use depute_agent::{Agent, Extension, Finish, Scope, Stop, frame};
use depute_log::{AgentId, AgentState, Entry, Event, Mail, Origin, Span, State, Status, now};
use depute_model::Content;
use depute_policy::Mode;

use crate::brief::as_constraints;
use crate::handback::{self, Room};
use crate::receipt::shown;
use crate::team::has_work;
use crate::tree::Tree;

/// A background command that has run this long when its agent is done is taken for a server, and not waited for.
const JOB_GRACE: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: usize = 16_000;

pub(crate) struct Mailbox(pub Arc<Tree>);

#[async_trait]
impl Extension for Mailbox {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        let scope = agent.scope.clone();
        let letters: Vec<_> = scope.about(|agent| agent.inbox.iter().cloned().collect());
        let reports =
            letters.iter().filter(|letter| matches!(letter.event, Event::Reported { .. })).count();
        let room = Room::new(agent.free_tokens(), reports);
        // What does not fit now waits, in order, for the next boundary.
        let mut bytes_left = room.window_bytes();
        for letter in &letters {
            let (origin, content) = render(&scope, letter, room);
            bytes_left = bytes_left.saturating_sub(content.text.len());
            if let Some(shown) = shown::event(shown_by(&scope, letter)) {
                agent.record(shown)?;
            }
            agent.record(Event::Input { origin, content, delivers: Some(letter.seq) })?;
            if bytes_left == 0 {
                break;
            }
        }
        if agent.has_answered() {
            agent.tell(
                Origin::Harness,
                frame::harness("The session has been resumed. Go on with the work that is left."),
            )?;
        }
        Ok(())
    }

    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let scope = agent.scope.clone();
        let (id, log) = (scope.id, scope.log());
        if agent.last_reply() < agent.round(|round| round.since) || has_mail(&log.state(), id) {
            return Ok(Finish::Continue);
        }
        if !is_expecting(&log.state(), id) && job_grace(&scope).is_none() {
            return Ok(Finish::Accept);
        }
        self.0.step_aside(id);
        scope.append(Event::Waiting)?;
        scope
            .unless_cancelled(
                log.until(id, |state| {
                    (has_mail(state, id) || !is_expecting(state, id)).then_some(())
                }),
            )
            .await??;
        if let Some(grace) = job_grace(&scope) {
            let mail = log.until(id, |state| has_mail(state, id).then_some(()));
            scope.unless_cancelled(tokio::time::timeout(grace, mail)).await?.unwrap_or(Ok(()))?;
        }
        scope.append(Event::Running)?;
        Ok(if has_mail(&log.state(), id) { Finish::Continue } else { Finish::Accept })
    }
}

/// Whether the agent's inbox holds something that is worth a request.
pub(crate) fn has_mail(state: &State, id: AgentId) -> bool {
    newest_mail(state, id).is_some()
}

/// The entry of the latest such letter.
pub(crate) fn newest_mail(state: &State, id: AgentId) -> Option<u64> {
    // While a team works through its board, a lead need not pay a request each time that one of them pauses.
    let team_is_midway = std::cell::LazyCell::new(|| {
        state.board.tasks().iter().any(|task| !task.done) && is_expecting(state, id)
    });
    let wakes = |letter: &&Arc<Entry>| match &letter.event {
        Event::Said { .. } => letter.agent == id,
        Event::Noted { .. } => false,
        Event::JobEnded { stopped, .. } => !stopped,
        Event::Reported { report, .. } if report.status == Status::Idle => !*team_is_midway,
        // The user has stopped both. Waking the parent would undo that.
        Event::Reported { report, .. } if report.status == Status::Cancelled => {
            state.agent(id).is_some_and(|agent| agent.status != Status::Cancelled)
        }
        _ => true,
    };
    state.agent(id)?.inbox.iter().rev().find(wakes).map(|letter| letter.seq)
}

/// Whether the child is at work, or about to be.
pub(crate) fn is_busy(state: &State, child: &AgentState) -> bool {
    child.status.is_alive() && (!child.is_resting() || has_work(state, child))
}

/// Whether a report will come unasked. A reviewer's is taken by the review itself.
pub(crate) fn is_expecting(state: &State, id: AgentId) -> bool {
    state
        .children(id)
        .rev()
        .any(|child| child.assignment.reviews.is_none() && is_busy(state, child))
}

/// How much longer to wait for background commands. Where the agent outlives its answer, there is no need.
fn job_grace(scope: &Scope) -> Option<Duration> {
    if scope.id.is_main() && scope.services.interactive {
        return None;
    }
    let started = scope
        .log()
        .state()
        .jobs
        .iter()
        .rfind(|job| job.running && job.owner == scope.id)?
        .started_at;
    JOB_GRACE.checked_sub(Duration::from_millis(now().saturating_sub(started)))
}

/// The lines that a letter shows or names. A report's were logged with the report.
fn shown_by(scope: &Scope, letter: &Entry) -> Vec<Span> {
    match &letter.event {
        Event::Said { attached: Some(attached), .. } => {
            let files = attached.spans.iter().filter(|_| letter.agent == scope.id).map(|span| {
                let file = scope.workspace().locate(&span.path).real;
                Span { path: scope.place.tracker.path_of(&file), ..span.clone() }
            });
            files.chain(shown::named_in(scope, &attached.typed)).collect()
        }
        Event::Said { content, .. } => shown::named_in(scope, &content.text),
        Event::Mail { mail } => shown::named_in(scope, &mail.message),
        _ => Vec::new(),
    }
}

pub(crate) fn render(scope: &Scope, letter: &Entry, room: Room) -> (Origin, Content) {
    let state = scope.log().state();
    let (origin, text) = match &letter.event {
        Event::Said { content, .. } if letter.agent == scope.id => {
            let mut content = content.clone();
            if scope.services.policy.mode() == Mode::Plan {
                content.text += &format!(
                    "\n\n{}",
                    frame::harness(include_str!("../prompts/plan-mode.md").trim())
                );
            }
            return (Origin::User, content);
        }
        Event::Said { content, attached } => (
            Origin::User,
            as_constraints(&frame::wrap(
                "user_words",
                "new",
                &clip(
                    attached.as_ref().map_or(&content.text, |attached| &attached.typed),
                    MAX_MESSAGE_BYTES,
                ),
            )),
        ),
        Event::Mail { mail } if scope.spec.parent == Some(mail.from) => {
            (Origin::Parent, message(&state, mail))
        }
        Event::Mail { mail } => (Origin::Agent, message(&state, mail)),
        Event::Reported { report, .. } => {
            (Origin::Agent, handback::announcement(scope, &state, letter.agent, report, room))
        }
        Event::JobEnded { job, exit, output, .. } => {
            let ending = exit.map_or_else(
                || "was stopped before it ended".to_owned(),
                |code| format!("ended with exit code {code}"),
            );
            let command = state.job(*job).map(|job| clip(&job.command, 200)).unwrap_or_default();
            let news = frame::harness(&format!(
                "Background command {job} (`{command}`) {ending}. Its output follows."
            ));
            (Origin::Agent, format!("{news}\n{}", frame::escape(output)))
        }
        Event::TaskClaimed { task, .. } => {
            let subject = state.board.get(*task).map_or("", |task| &task.subject);
            let text = format!(
                "You have claimed task {task} from the board: {subject}\nWhen it is finished, call board with action done and id {task}."
            );
            (Origin::Agent, frame::wrap("task", "", &text))
        }
        Event::Noted { text } => (Origin::Harness, frame::harness(text)),
        _ => (Origin::Harness, frame::harness("(An empty message.)")),
    };
    (origin, text.into())
}

fn message(state: &State, mail: &Mail) -> String {
    let from = state.agent(mail.from).map_or_else(|| mail.from.to_string(), AgentState::handle);
    let mut attributes = format!("from=\"{from}\" kind=\"{}\"", mail.kind);
    attributes.extend(mail.request_id.iter().map(|id| format!(" request_id=\"{id}\"")));
    attributes.extend(mail.approve.iter().map(|approve| format!(" approve=\"{approve}\"")));
    frame::wrap("agent_message", &attributes, &mail.message)
}
