//! The fold of how an agent's model has behaved: what went wrong, and how it is asked as a result.

use depute_log::{Event, Objection, Origin};
use depute_model::StopReason;

/// One trouble is made up for by this many good replies.
const TROUBLE_WEIGHT: u32 = 3;
/// Four troubles in a row reach this, and so do more that come with little work between them.
const MAX_STRAIN: u32 = 4 * TROUBLE_WEIGHT;

#[derive(Default)]
pub(crate) struct Conduct {
    /// Once this is set, the agent is asked more tightly.
    pub has_strayed: bool,
    /// A call that the model wrote as text has run.
    pub writes_calls: bool,
    /// The tools that the model is not shown, once it is asked for one call at a time.
    pub unlisted: Option<Vec<String>>,
    /// The latest reply was cut short, and the model has not been told.
    pub ran_away: bool,
    /// The user has spoken, and no call and no nudge has followed.
    pub is_idle: bool,
    /// The model has been nudged, and no call has followed.
    pub owes_work: bool,
    strain: u32,
}

impl Conduct {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Tightened { unlisted } => self.unlisted = Some(unlisted.clone()),
            Event::Replied { reply, stop, .. } => {
                self.ran_away = *stop == StopReason::Runaway;
                self.is_idle &= reply.calls.is_empty();
                self.owes_work &= reply.calls.is_empty();
                self.has_strayed |= reply.calls_were_text;
                self.writes_calls |= reply.calls_were_text;
                if !self.ran_away && !reply.calls.is_empty() {
                    self.strain = self.strain.saturating_sub(1);
                }
            }
            Event::Assigned { .. } => self.strain = 0,
            Event::Input { origin, .. } => match origin {
                Origin::User | Origin::Task => {
                    (self.strain, self.ran_away) = (0, false);
                    (self.is_idle, self.owes_work) = (true, false);
                }
                Origin::SentBack(Objection::Runaway) => self.ran_away = false,
                Origin::SentBack(Objection::NoWork) => {
                    (self.is_idle, self.owes_work) = (false, true)
                }
                _ => {}
            },
            _ => {}
        }
        if is_trouble(event) {
            self.has_strayed = true;
            self.strain += TROUBLE_WEIGHT;
        }
    }

    /// Another model starts with a clean record.
    pub(super) fn forgive(&mut self) {
        (self.has_strayed, self.unlisted, self.strain) = (false, None, 0);
        self.writes_calls = false;
    }

    pub fn is_tight(&self) -> bool {
        self.unlisted.is_some()
    }

    pub fn is_hopeless(&self) -> bool {
        self.strain >= MAX_STRAIN
    }
}

fn is_trouble(event: &Event) -> bool {
    matches!(
        event,
        Event::Replied { stop: StopReason::Runaway, .. }
            | Event::Input {
                origin: Origin::SentBack(Objection::CallAsText | Objection::BadCall),
                ..
            }
    )
}
