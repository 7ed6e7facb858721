//! Slash commands.

use depute_config::{InvocationError, Settings};
use depute_display::{count, duration, list, truncate_line};
use depute_files::write_atomic;
use depute_log::{AimKind, Store, now};
use depute_policy::Mode;
use depute_report::session_page;
use depute_tree::{Options, Session, UserMessage};

use super::app::{App, Next};
use super::pages;
use crate::action::Action;
use crate::dialog::Dialog;
use crate::launch::TuiError;
use crate::theme::FAINT;
use crate::transcript::Block;

pub const BUILT_IN: &[(&str, &str)] = &[
    ("help", "Commands and keys"),
    ("init", "Write or improve AGENTS.md"),
    ("review", "[REF] Review uncommitted work, a branch or commits"),
    ("btw", "QUESTION Ask aside, outside the history"),
    ("agents", "[ID] Select an agent to read, message or cancel"),
    ("model", "[NAME] Change the model"),
    ("mode", "[MODE] Change what runs without a question"),
    ("effort", "[LEVEL] Change the reasoning effort"),
    ("permissions", "List, add or remove rules"),
    ("add-dir", "PATH Add a folder to the workspace"),
    ("mcp", "List or reconnect MCP servers"),
    ("diff", "Each agent's changes, beside its receipt"),
    ("undo", "Revert the last turn's changes"),
    ("redo", "Take back the last undo"),
    ("take", "ID Take another try in place of the merged one"),
    ("rewind", "Take the files, the conversation or both back"),
    ("goal", "[CONDITION|clear] Work until a reviewer finds it met"),
    ("check", "[COMMAND|clear] Require a command to pass"),
    ("stop", "[ID] Cancel one agent, or all agents and commands"),
    ("continue", "Go on with work that was stopped"),
    ("compact", "Summarise the history to free the window"),
    ("status", "The session, model, sandbox and settings"),
    ("context", "What fills the window"),
    ("cost", "Tokens and money spent"),
    ("memory", "[edit N|delete N] What is remembered about this project"),
    ("report", "[FILE] Write this session as an HTML page"),
    ("copy", "Copy the last answer"),
    ("resume", "[ID] Open a stored session"),
    ("clear", "Start a new session"),
    ("quit", "Leave. The session can be resumed"),
];

const MODES: [(Mode, &str); 4] = [
    (Mode::Plan, "nothing writes"),
    (Mode::Ask, "each write and command asks"),
    (Mode::Auto, "edits and sandboxed commands run; the rest asks"),
    (Mode::Full, "no sandbox and no questions"),
];

impl App<'_> {
    pub async fn command(
        &mut self,
        name: &str,
        argument: &str,
        typed: &str,
    ) -> Result<(), TuiError> {
        let (session, view) = (self.session, &mut self.view);
        let agent = view.state.find(argument).map(|agent| agent.id);
        let agent = agent.ok_or_else(|| {
            TuiError::refused(format!("There is no agent {argument}. /agents lists them."))
        });
        match (name, argument) {
            ("help", _) => view.print(Block::Page(pages::help(view.composer.commands()))),
            ("btw", question) => self.ask_aside(question)?,
            ("permissions", _) => self.permissions(argument)?,
            ("add-dir", path) => self.add_folder(path)?,
            ("mcp", _) => self.mcp(argument)?,
            ("status", _) => self.status(),
            ("agents", "") if view.enter_tree() => {}
            ("agents", "") => view.note(FAINT, "No work has been delegated yet."),
            ("agents", _) => view.shown = agent?,
            ("model", "") => self.offer_models(),
            ("model", name) => self.set_model(name.to_owned()),
            ("mode", "") => {
                let modes =
                    MODES.map(|(mode, about)| (format!("{mode:<6}{about}"), Action::SetMode(mode)));
                view.menu = Some(Dialog::new("Mode", []).list(modes));
            }
            ("mode", mode) => session.set_mode(mode.parse().map_err(TuiError::refused)?)?,
            ("effort", "") => {
                let levels = ["default", "low", "medium", "high"];
                let levels =
                    levels.map(|level| (level.into(), Action::Submit(format!("/effort {level}"))));
                view.menu = Some(Dialog::new("Reasoning effort", []).list(levels));
            }
            ("effort", level) => {
                session.set_effort((level != "default").then(|| level.into())).await?
            }
            ("diff", _) => self.diff()?,
            ("undo", flag) => self.undo(flag)?,
            ("redo", flag) => self.redo(flag)?,
            ("take", "") => return Err(TuiError::refused("Name a try, as in /take a3.")),
            ("take", _) => {
                let files = session.take(agent?)?;
                view.note(
                    FAINT,
                    format!("Took {argument}: {}. /undo takes this back.", list(&files, 300)),
                );
            }
            ("rewind", flag) => self.offer_rewind(flag)?,
            ("goal", _) => self.aim(AimKind::Goal, argument)?,
            ("check", _) => self.aim(AimKind::Check, argument)?,
            ("stop", "" | "all") => {
                self.background.cancel();
                session.cancel_all();
            }
            ("stop", _) => session.cancel(agent?),
            ("continue", _) => session.resume()?,
            ("compact", _) => self.compact(),
            ("context", _) => {
                let page = pages::context(session.log(), &view.state, view.shown, view.window)?;
                view.print(Block::Page(page));
            }
            ("cost", _) => view.print(Block::Page(pages::spending(&view.state))),
            ("memory", _) => self.memory(argument)?,
            ("report", file) => self.report(file)?,
            ("copy", _) => {
                let answer = view.transcript().last_answer();
                let missing = || TuiError::refused("There is no answer to copy yet.");
                self.terminal.copy(answer.ok_or_else(missing)?)?;
                let text = "Sent to the clipboard. If your terminal refuses that, use ctrl+t.";
                view.note(FAINT, text);
            }
            ("resume", "") => self.offer_sessions()?,
            ("resume", id) => {
                // The resumed session keeps its own model, whatever flags this process was started with.
                let mut options =
                    Options { resume: Some(id.into()), attempts: None, ..self.options.clone() };
                let flags = &mut options.flags;
                (flags.model, flags.api, flags.base_url, flags.effort) = (None, None, None, None);
                self.switch(options).await?
            }
            ("clear" | "new", _) => self.switch(self.fresh_options()).await?,
            ("quit" | "exit", _) => self.next = Some(Next::Quit),
            _ if Session::is_prompt(name) => self.run_prompt(name, argument),
            _ => self.run_skill(typed)?,
        }
        Ok(())
    }

    /// Sends the text of a skill, or of a command that is a prompt.
    pub fn run_skill(&mut self, typed: &str) -> Result<(), TuiError> {
        let text = self.session.config().skills.expand(typed).map_err(|error| match error {
            InvocationError::Unknown { .. } => {
                TuiError::refused(format!("{error} /help lists them."))
            }
            InvocationError::Unreadable(error) => TuiError::refused(error),
        })?;
        if self.session.config().skills.is_built_in(typed) {
            self.say(UserMessage::from(text).typed_as(typed), typed);
            return Ok(());
        }
        self.send(&text, typed)
    }

    fn report(&mut self, file: &str) -> Result<(), TuiError> {
        let log = self.session.log();
        let path = match file {
            "" => log.dir().join("report.html"),
            file if !file.ends_with(".html") => {
                return Err(TuiError::refused("Give a name that ends in .html."));
            }
            file => self.session.dirs().expand(file, log.workspace()),
        };
        let page = session_page(log.id(), &log.entries(None)?);
        write_atomic(&path, page.as_bytes()).map_err(TuiError::refused)?;
        self.view.note(FAINT, format!("Wrote {}", path.display()));
        Ok(())
    }

    fn offer_sessions(&mut self) -> Result<(), TuiError> {
        let log = self.session.log();
        let mut stored = Store::open(&self.session.dirs().state)?.list()?;
        stored.retain(|info| info.workspace == log.workspace() && info.id != log.id());
        if stored.is_empty() {
            return Err(TuiError::refused("There is no other session in this folder."));
        }
        let choices = stored.into_iter().map(|info| {
            let age = duration(now().saturating_sub(info.updated));
            let (title, agents) = (truncate_line(&info.title, 36), count(info.agents, "agent"));
            let label = format!("{age:>7} ago  {title} · {}, {agents}", info.status);
            (label, Action::Submit(format!("/resume {}", info.id)))
        });
        self.view.menu = Some(Dialog::new("Resume", []).list(choices));
        Ok(())
    }

    /// Returns the options for a new session with the model, mode, effort and folders that are in force.
    fn fresh_options(&self) -> Options {
        let present = self.view.state.options.clone();
        let flags = Settings {
            model: Some(present.model),
            api: present.api,
            base_url: present.base_url,
            effort: present.effort,
            mode: Some(present.mode),
            add_dirs: present.add_dirs.into_iter().filter(|folder| folder.is_dir()).collect(),
            ..self.options.flags.clone()
        };
        let workspace = self.session.log().workspace().to_owned();
        Options { resume: None, flags, workspace, attempts: None, ..self.options.clone() }
    }

    /// Opens another session. The present session ends only once that has succeeded.
    async fn switch(&mut self, options: Options) -> Result<(), TuiError> {
        self.next = Some(Next::Switch(Box::new(Session::open(&options).await?)));
        Ok(())
    }
}
