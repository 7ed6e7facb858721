//! Defines the root, and starts it and the rest of a resumed tree.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use depute_log::{AgentId, Assignment, ContextMode, Event, LogError, Spec, State, Status};

use super::{MAIN, Session, aims, is_unassigned};
use crate::context::lean::is_lean;
use crate::scheduling::{Candidate, launch, role_of};
use crate::team::newest_mail;
use crate::{SessionError, UserMessage};

impl Session {
    pub(super) async fn define_root(&self) -> Result<(), SessionError> {
        let (config, options, model) = (&self.services().config, self.options(), self.model());
        let kind = options.agent_type.as_ref().and_then(|name| config.agent_types.get(name));
        let rights = config.root_rights();
        let rights = kind.map(|it| rights.narrow(it.read_only, &it.restriction)).unwrap_or(rights);
        let own_role = if is_lean(&model) {
            include_str!("../../prompts/root-lean.md")
        } else {
            include_str!("../../prompts/root.md")
        };
        let candidate =
            Candidate { kind, rights: &rights, model: &model, depth: 0, teammate: false };
        let spec = Spec {
            parent: None,
            agent_type: kind.map_or("main", |kind| &kind.name).to_owned(),
            name: None,
            role: kind.map_or_else(|| own_role.trim().to_owned(), |kind| role_of(config, kind)),
            tools: self.tree.toolset.names(&candidate).await,
            rights: (&rights).into(),
            model: None,
            model_from_file: false,
            effort: options.effort.or(kind.and_then(|kind| kind.effort.clone())),
            context: ContextMode::Brief,
            instructions: kind.is_none_or(|kind| kind.instructions),
            decisions: Vec::new(),
            worktree: false,
            remote: false,
            require_plan: false,
        };
        self.log().append(MAIN, Event::Defined { spec: Arc::new(spec) })?;
        Ok(())
    }

    pub(super) fn wake_root(&self, said: Option<UserMessage>) -> Result<(), SessionError> {
        let is_first = !self.has_resumed.load(Ordering::SeqCst);
        let was_unassigned = self.log().transact(|state, events| {
            let has_words = said.is_some();
            let aims = aims::renewed(state, said.as_ref().and_then(|said| said.goal.as_deref()));
            events.extend(said.map(|message| (MAIN, message.into_event())));
            events.extend(aims);
            let Some(root) = state.agent(MAIN) else { return Ok::<_, LogError>(false) };
            let given = &self.root_assignment;
            // Unfinished work stays under the acceptance that it began with, unless new flags say otherwise.
            let earlier =
                Some(&root.assignment).filter(|_| is_first && root.status != Status::Completed);
            let assignment = Arc::new(Assignment {
                check: given.check.clone().or(earlier.and_then(|earlier| earlier.check.clone())),
                review: given.review || earlier.is_some_and(|earlier| earlier.review),
                // Tries that came to nothing are made again, unless the user has something else to say.
                attempts: (self.attempts.lock().take_if(|_| has_words || earlier.is_some()))
                    .or(earlier.filter(|_| !has_words).and_then(|it| it.attempts.clone())),
                ..(**given).clone()
            });
            // Tries that are under way keep their chooser.
            let is_superseded = root.assignment.attempts.is_none()
                && (assignment != root.assignment || (has_words && root.round.last_turn.is_some()));
            if is_unassigned(root) || (is_first && is_superseded) {
                events.push((MAIN, Event::Assigned { assignment }));
            }
            Ok(is_unassigned(root))
        })?;
        self.launch_live_agents(was_unassigned.then_some(MAIN));
        Ok(())
    }

    /// The first call launches every agent that is alive in the log, parents first. Later calls launch only `assigned`.
    pub(super) fn launch_live_agents(&self, assigned: Option<AgentId>) {
        let ids: Vec<_> = if self.has_resumed.swap(true, Ordering::SeqCst) {
            assigned.into_iter().collect()
        } else {
            self.log().read(|state| state.ids_where(|agent| !is_unassigned(agent)))
        };
        ids.into_iter().for_each(|id| launch(&self.tree, id));
    }

    /// Starts a new turn whenever a report arrives after the root has ended its turn.
    pub(super) fn wake_root_on_mail(&self) {
        let (tree, assignment) = (self.tree.clone(), self.root_assignment.clone());
        let opened_at = self.log().read(|state| state.seq);
        let is_due = move |state: &State| {
            let since = state
                .agent(MAIN)
                .filter(|root| is_unassigned(root))
                .map(|root| root.round.since.max(opened_at));
            since.is_some_and(|since| newest_mail(state, MAIN).is_some_and(|seq| seq > since))
        };
        self.services().tasks.spawn(async move {
            let log = tree.log();
            let due = || log.until(MAIN, |state| is_due(state).then_some(()));
            while let Some(Ok(())) = tree.lifetime.run_until_cancelled(due()).await {
                let assigned = log.transact(|state, events| {
                    let assigned = Event::Assigned { assignment: assignment.clone() };
                    events.extend(is_due(state).then_some((MAIN, assigned)));
                    Ok::<_, LogError>(!events.is_empty())
                });
                match assigned {
                    Ok(true) => launch(&tree, MAIN),
                    Ok(false) => {}
                    Err(_) => return,
                }
            }
        });
    }
}
