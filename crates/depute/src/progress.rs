//! What a headless run shows while it works: live lines on a terminal, plain lines in a pipe.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use depute_config::Config;
use depute_display::{
    activity, cost, count, describe_choice, elapsed, one_line, printable, tokens, truncate_line,
};
use depute_log::{
    AgentId, AgentState, Entry, Event, Log, Report, RunResult, Status, Update, WarningCode,
};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use unicode_width::UnicodeWidthChar;

use crate::output::note;

const MAX_LIVE_LINES: usize = 12;
const CHOICE_BYTES: usize = 1_200;

pub struct Progress {
    log: Arc<Log>,
    /// The children's lines, where stderr is a terminal.
    live: Option<ProgressBar>,
    shows_children: bool,
    /// Whether the root's text goes to stdout as it streams.
    streams: bool,
    /// Streamed text that waits for the end of its line.
    held: String,
    mid_line: bool,
    /// The root's latest reply, if the user has seen it.
    streamed: Option<String>,
}

impl Progress {
    pub fn new(log: Arc<Log>, streams: bool) -> Self {
        let target = ProgressDrawTarget::stderr();
        let style = ProgressStyle::with_template("{msg}").ok().filter(|_| !target.is_hidden());
        let live = style.map(|style| ProgressBar::with_draw_target(None, target).with_style(style));
        let streams = streams && io::stdout().is_terminal();
        Self {
            log,
            live,
            shows_children: false,
            streams,
            held: String::new(),
            mid_line: false,
            streamed: None,
        }
    }

    /// Returns whether clocks are showing, which need [`Self::redraw`] now and then.
    pub fn is_ticking(&self) -> bool {
        self.shows_children
    }

    pub fn has_shown(&self, answer: &str) -> bool {
        self.streamed.as_deref() == Some(answer)
    }

    pub fn update(&mut self, update: &Update) {
        match update {
            Update::Text { agent, text } if agent.is_main() && self.streams => self.stream(text),
            Update::Text { .. } | Update::Thinking { .. } => {}
            Update::Entry(entry) => {
                if let (true, Event::Replied { reply, .. }) =
                    (entry.agent.is_main() && self.streams, &entry.event)
                {
                    self.end_line();
                    self.streamed = Some(reply.text.trim().to_owned());
                }
                for line in self.lines_for(entry) {
                    self.end_line();
                    self.above_live_lines(|| note(line));
                }
                if !self.shows_children && !entry.agent.is_main() {
                    self.redraw();
                }
            }
        }
    }

    pub fn redraw(&mut self) {
        let Some(live) = self.live.clone() else { return };
        let (mut lines, more) = self.log.read(|state| {
            let alive = || state.agents().iter().skip(1).filter(|agent| agent.status.is_alive());
            let started = alive().filter(|agent| agent.status != Status::Queued);
            let lines: Vec<_> = started.take(MAX_LIVE_LINES).map(live_line).collect();
            let more = alive().count() - lines.len();
            (lines, more)
        });
        lines.extend((more > 0).then(|| format!("  and {more} more")));
        self.shows_children = !lines.is_empty();
        if self.shows_children {
            self.end_line();
        }
        live.set_message(
            lines.iter().map(|line| fit_terminal(line)).collect::<Vec<_>>().join("\n"),
        );
    }

    pub fn finish(&mut self) {
        self.end_line();
        self.live.take().inspect(|live| live.finish_and_clear());
    }

    fn stream(&mut self, text: &str) {
        self.held += text;
        // The live lines are redrawn from the start of a line, and would erase an unfinished line.
        let ready = if self.shows_children {
            self.held.rfind('\n').map_or(0, |at| at + 1)
        } else {
            self.held.len()
        };
        let ready: String = self.held.drain(..ready).collect();
        self.write(&ready);
    }

    fn end_line(&mut self) {
        if self.mid_line || !self.held.is_empty() {
            let rest = std::mem::take(&mut self.held) + "\n";
            self.write(&rest);
        }
    }

    fn write(&mut self, text: &str) {
        if !text.is_empty() {
            self.mid_line = !text.ends_with('\n');
            self.above_live_lines(|| {
                let mut stdout = io::stdout().lock();
                let _ = stdout.write_all(printable(text).as_bytes()).and_then(|()| stdout.flush());
            });
        }
    }

    fn above_live_lines(&self, print: impl FnOnce()) {
        match self.live.as_ref().filter(|_| self.shows_children) {
            Some(live) => live.suspend(print),
            None => print(),
        }
    }

    fn lines_for(&self, entry: &Entry) -> Vec<String> {
        let id = entry.agent;
        let has_live_line = self.live.is_some() && !id.is_main();
        let line = match &entry.event {
            Event::Reported { report, .. } => return self.report_lines(id, report),
            Event::Chose { choice, .. } => {
                let mut lines = describe_choice(choice, CHOICE_BYTES);
                if choice.tries.iter().any(|it| it.worktree.is_some()) {
                    lines.push("to take a kept try: depute worktrees take ID".to_owned());
                }
                return lines.iter().map(|line| format!("[{id}] {}", one_line(line))).collect();
            }
            Event::Assigned { .. } | Event::CallStarted { .. } | Event::CallFinished { .. }
                if has_live_line =>
            {
                None
            }
            Event::Assigned { .. } if id.is_main() => None,
            Event::Assigned { assignment } => {
                Some(format!("{} started: {}", self.log.about(id, title), assignment.description))
            }
            Event::CallFinished { result, tool, .. } if result.is_error && tool != "task" => {
                Some(format!(
                    "{tool}: {}",
                    truncate_line(result.content.text.lines().next().unwrap_or_default(), 160)
                ))
            }
            // The failed call's own line already reports the denial.
            Event::Denied { .. } if !has_live_line => None,
            event => activity::line(event),
        };
        Vec::from_iter(line.map(|line| format!("[{id}] {}", one_line(&line))))
    }

    fn report_lines(&self, id: AgentId, report: &Report) -> Vec<String> {
        // A root that answers from what it knows has done nothing wrong.
        let is_shown = |code| !id.is_main() || code != WarningCode::NoToolCalls;
        let warnings = report.receipt.warnings.iter().filter(|warning| is_shown(warning.code));
        let warnings = warnings.flat_map(|warning| warning.message.lines().enumerate());
        let warnings = warnings.map(|(at, line)| match at {
            0 => format!("warning: {line}"),
            _ => format!("| {line}"),
        });
        let outcome = (!id.is_main()).then(|| {
            let reason =
                report.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            self.log.about(id, |agent| {
                format!("{} {} ({}){reason}", title(agent), report.status, figures(agent))
            })
        });
        let lines = outcome.into_iter().chain(warnings);
        lines.map(|line| format!("[{id}] {}", one_line(&line))).collect()
    }
}

fn title(agent: &AgentState) -> String {
    agent.spec.name.as_ref().map_or_else(
        || agent.spec.agent_type.clone(),
        |name| format!("{name} ({})", agent.spec.agent_type),
    )
}

fn figures(agent: &AgentState) -> String {
    format!(
        "{}, {}, {} tokens",
        count(agent.tool_calls, "tool"),
        elapsed(agent),
        tokens(agent.usage.total())
    )
}

fn live_line(agent: &AgentState) -> String {
    let default = if agent.status == Status::Idle { "idle" } else { "thinking" };
    let doing = agent.activity.as_deref().unwrap_or(default);
    let label = truncate_line(&agent.assignment.description, 32);
    let line = format!("{} {} · {label} · {} · {doing}", agent.id, title(agent), figures(agent));
    format!("  {}", one_line(&line))
}

fn fit_terminal(line: &str) -> String {
    let columns =
        rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
    let mut room = if columns == 0 { 79 } else { columns - 1 };
    let fits =
        |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
    line.chars().take_while(fits).collect()
}

/// Prints the configuration's warnings, what it passed over, and the settings that are ignored without trust.
pub fn note_warnings(config: &Config) {
    config.warnings.iter().for_each(|warning| note(format!("warning: {warning}")));
    config.setup_notice().into_iter().for_each(|notice| note(format!("note: {notice}")));
    if !config.untrusted.is_empty() {
        note(format!(
            "warning: this project is not trusted, so these are ignored. Pass --trust to allow them:\n  {}",
            config.untrusted_in_short().join("\n  ")
        ));
    }
}

/// Returns the last line of a run: the main window's peak beside what the whole tree spent.
pub fn totals(result: &RunResult) -> String {
    format!(
        "main window peak {} tokens · tree total {} tokens in {} · {} · session {}",
        tokens(result.agents.first().map_or(0, |root| root.peak_context)),
        tokens(result.usage.total()),
        count(result.agents.len() as u64, "agent"),
        cost(result.usage.cost_usd),
        result.session,
    )
}

/// Names the work that a finished run has not merged, which its answer may not mention.
pub fn note_unmerged_worktrees(session: &depute_tree::Session) {
    let unmerged = session.unmerged_worktrees();
    if !unmerged.is_empty() {
        let names = depute_display::list(&unmerged, 200);
        note(format!("warning: work in {names} is not merged. See `depute worktrees`"));
    }
}
