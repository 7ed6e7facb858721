//! An agent's lane: its rows, with its children's lanes where it started them and long stretches folded.

use std::collections::BTreeMap;

use askama::Template;
use askama::filters::HtmlSafe;
use depute_display::{count, elapsed, tokens};
use depute_log::{AgentId, AgentState, State};

use crate::row::{Bar, Kind, Row, went_well};
use crate::trace::Trace;

/// In a larger tree, children's lanes start closed.
const MAX_OPEN_LANES: usize = 12;
/// A longer stretch of rows or of lanes is folded.
const MAX_UNFOLDED: usize = 30;
const FOLD_SIZE: usize = 50;

#[derive(Template)]
#[template(path = "lane.html")]
pub(crate) struct Lane<'a> {
    agent: &'a AgentState,
    is_open: bool,
    /// The first hand-off and the last report, which are drawn between this lane and its parent's.
    hand_off: Option<Row<'a>>,
    report: Option<Row<'a>>,
    stretches: Vec<Stretch<'a>>,
}

impl HtmlSafe for Lane<'_> {}

/// Consecutive steps. If `fold` is set, they are hidden behind a line with that title.
struct Stretch<'a> {
    fold: Option<String>,
    steps: Vec<Step<'a>>,
}

enum Step<'a> {
    Row(Row<'a>),
    Child(Box<Lane<'a>>),
}

impl<'a> Lane<'a> {
    /// Builds the root's lane, which holds all the other lanes.
    pub fn root(state: &'a State, mut traces: BTreeMap<AgentId, Trace<'a>>) -> Option<Self> {
        let mut lanes = BTreeMap::new();
        // A child is defined after its parent, so in reverse order each agent finds its children's lanes ready.
        for agent in state.agents().iter().rev() {
            let Trace { mut rows, children, .. } = traces.remove(&agent.id)?;
            let is_child = !agent.id.is_main();
            let report = rows.pop_if(|row| is_child && row.kind == Kind::Report);
            let starts_with_hand_off = rows.first().is_some_and(|row| row.kind == Kind::HandOff);
            let hand_off = starts_with_hand_off.then(|| rows.remove(0));
            let mut steps: Vec<_> = rows.into_iter().map(|row| (row.seq, Step::Row(row))).collect();
            steps.extend(children.iter().filter_map(|(seq, child)| {
                Some((*seq, Step::Child(Box::new(lanes.remove(child)?))))
            }));
            steps.sort_by_key(|(seq, _)| *seq);
            let stretches = stretches(steps.into_iter().map(|(_, step)| step));
            let is_open = !is_child || state.agents().len() <= MAX_OPEN_LANES;
            lanes.insert(agent.id, Self { agent, is_open, hand_off, report, stretches });
        }
        lanes.remove(&AgentId::MAIN)
    }

    fn largest(&self) -> Bar {
        let steps = self.stretches.iter().flat_map(|stretch| &stretch.steps);
        largest(steps.filter(|step| step.child().is_none()))
    }
}

impl Stretch<'_> {
    fn largest(&self) -> Bar {
        largest(self.steps.iter())
    }
}

impl Step<'_> {
    fn child(&self) -> Option<AgentId> {
        match self {
            Self::Row(_) => None,
            Self::Child(lane) => Some(lane.agent.id),
        }
    }

    fn request_number(&self) -> Option<u64> {
        match self {
            Self::Row(row) => row.tag.parse().ok(),
            Self::Child(_) => None,
        }
    }
}

fn largest<'a>(steps: impl Iterator<Item = &'a Step<'a>>) -> Bar {
    let bars = steps.filter_map(|step| match step {
        Step::Row(row) => (row.kind == Kind::Request).then_some(row.bar),
        Step::Child(lane) => Some(lane.largest()),
    });
    bars.max_by_key(|bar| bar.total).unwrap_or_default()
}

fn stretches<'a>(steps: impl Iterator<Item = Step<'a>>) -> Vec<Stretch<'a>> {
    let foldable = |step: &Step| match step {
        Step::Row(row) => matches!(row.kind, Kind::Request | Kind::Note).then_some("rows"),
        Step::Child(_) => Some("lanes"),
    };
    let (mut steps, mut stretches) = (steps.peekable(), Vec::new());
    while let Some(first) = steps.next() {
        let sort = foldable(&first);
        let alike = std::iter::from_fn(|| steps.next_if(|step| foldable(step) == sort));
        let mut run: Vec<_> = std::iter::once(first).chain(alike).collect();
        while sort.is_some() && run.len() > MAX_UNFOLDED {
            let steps: Vec<_> = run.drain(..run.len().min(FOLD_SIZE)).collect();
            stretches.push(Stretch { fold: Some(fold_title(&steps)), steps });
        }
        stretches.push(Stretch { fold: None, steps: run });
    }
    stretches
}

fn fold_title(steps: &[Step]) -> String {
    let (mut children, mut requests) =
        (steps.iter().filter_map(Step::child), steps.iter().filter_map(Step::request_number));
    match (children.next().zip(children.next_back()), requests.next().zip(requests.next_back())) {
        (Some((first, last)), _) => format!("Sub-agents {first} to {last}"),
        (_, Some((first, last))) => format!("Requests {first} to {last}"),
        _ => count(steps.len() as u64, "step"),
    }
}
