//! Which steps are in an agent's context at a given point. This follows `History` of `depute-agent`.

use std::collections::BTreeMap;
use std::sync::Arc;

use depute_log::{AgentId, Entry, Event, ForkPoint, without_rewound};

use super::step::{Step, Steps};

/// The entries of each agent.
pub(super) struct Contexts<'a>(BTreeMap<AgentId, Vec<&'a Entry>>);

impl<'a> Contexts<'a> {
    pub fn new(entries: &'a [Arc<Entry>]) -> Self {
        let mut own = BTreeMap::<_, Vec<_>>::new();
        entries.iter().for_each(|entry| own.entry(entry.agent).or_default().push(&**entry));
        Self(own)
    }

    /// Returns copies of the steps that the agent's model would be sent after this entry, the system prompt first.
    pub fn after(&self, entry: &Entry) -> impl Iterator<Item = Step<'a>> + use<'a> {
        let mut steps = self.at(ForkPoint { agent: entry.agent, seq: entry.seq });
        let messages = std::mem::take(&mut steps.list);
        if let Some(head) = steps.head {
            steps.push(head);
        }
        steps.list.into_iter().chain(messages).map(|step| Step { is_copy: true, ..step })
    }

    fn at(&self, point: ForkPoint) -> Steps<'a> {
        let mut steps = Steps::default();
        let own = self.0.get(&point.agent).into_iter().flatten().copied();
        for entry in without_rewound(own, point.seq) {
            match entry.event {
                Event::Opened { fork: Some(fork), .. } if fork.agent < point.agent => {
                    steps = self.at(fork);
                    steps.close_parents_calls();
                }
                Event::Compacted { keep, .. } => {
                    let kept = steps.list.split_off(first_kept(&steps.list, keep));
                    steps.list.clear();
                    steps.push(entry);
                    steps.list.extend(kept);
                }
                _ => {}
            }
            steps.apply(entry);
        }
        steps
    }
}

/// Returns the first of the steps that hold the last `messages` messages. Each result is a message of its own.
fn first_kept(steps: &[Step], messages: usize) -> usize {
    let mut counted = 0;
    let is_cut = |step: &Step| {
        counted += 1 + step.outcomes.len();
        counted > messages
    };
    steps.iter().rposition(is_cut).map_or(0, |last_cut| last_cut + 1)
}
