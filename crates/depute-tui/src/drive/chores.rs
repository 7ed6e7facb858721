//! Work that takes time, done while the screen stays live.

use std::rc::Rc;

use depute_log::AgentId;
use depute_shell::{Command, Confinement, End};
use depute_tree::UserMessage;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::app::App;
use crate::input::{attach, list_files};
use crate::launch::TuiError;
use crate::theme::FAINT;
use crate::transcript::Block;

const MAX_OUTPUT_CHARS: usize = 30_000;

#[derive(Default)]
pub struct Chores<'a> {
    /// Each ends with its label, if it has one on the screen.
    pub running: FuturesUnordered<LocalBoxFuture<'a, (Option<String>, Done)>>,
    /// Keeps messages in order, and behind a summary or a change of model.
    root: Rc<Mutex<()>>,
    cancel: CancellationToken,
}

pub enum Done {
    Nothing,
    Print(Block),
    Files(Vec<String>),
    Refused { error: String, typed: String },
}

impl Chores<'_> {
    pub fn cancel(&mut self) {
        std::mem::take(&mut self.cancel).cancel();
    }
}

impl Drop for Chores<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl<'a> App<'a> {
    fn start(&mut self, label: Option<String>, work: impl Future<Output = Done> + 'a) {
        self.view.chores.extend(label.clone());
        self.chores.running.push(Box::pin(async { (label, work.await) }));
    }

    /// Starts work that has the root to itself, and that Esc stops.
    fn start_in_turn(&mut self, label: String, work: impl Future<Output = Done> + 'a) {
        let (root, cancel) = (self.chores.root.clone(), self.chores.cancel.clone());
        self.start(Some(label), async move {
            let _turn = root.lock().await;
            cancel.run_until_cancelled(work).await.unwrap_or(Done::Nothing)
        });
    }

    pub fn finish(&mut self, (label, done): (Option<String>, Done)) {
        if let Some(at) = self.view.chores.iter().position(|shown| Some(shown) == label.as_ref()) {
            self.view.chores.remove(at);
        }
        self.view.window = self.session.model().context_window();
        match done {
            Done::Nothing => {}
            Done::Print(block) => self.view.print(block),
            Done::Files(files) => self.view.composer.set_files(files),
            Done::Refused { error, typed } => self.refuse(error, &typed),
        }
    }

    /// Sends `text`, with the files that it names, to the agent on show.
    pub fn send(&mut self, text: &str, typed: &str) -> Result<(), TuiError> {
        let (session, to) = (self.session, self.view.shown);
        let message = attach(text, session.workspace(), session.model().takes_images())
            .map_err(TuiError::Refused)?;
        match to {
            AgentId::MAIN => self.say(message, typed),
            _ if message.content.images.is_empty() => session.say_to(to, message)?,
            _ => return Err(TuiError::Refused("Only the main agent can be sent an image.".into())),
        }
        Ok(())
    }

    pub fn say(&mut self, message: UserMessage, typed: &str) {
        let (session, root, typed) = (self.session, self.chores.root.clone(), typed.to_owned());
        self.start(None, async move {
            let _turn = root.lock().await;
            match session.say(message).await {
                Ok(()) => Done::Nothing,
                Err(error) => Done::Refused { error: error.to_string(), typed },
            }
        });
    }

    pub fn compact(&mut self) {
        let session = self.session;
        self.start_in_turn("Summarising the history".to_owned(), async move {
            session.compact().await.map_or_else(failed, |()| Done::Nothing)
        });
    }

    pub fn set_model(&mut self, name: String) {
        let session = self.session;
        self.start_in_turn(format!("Looking for {name}"), async move {
            session.set_model(&name).await.map_or_else(failed, |model| {
                Done::Print(Block::Note(FAINT, format!("The model is now {}.", model.name())))
            })
        });
    }

    pub fn list_files(&mut self) {
        let root = self.session.log().workspace().to_owned();
        let listing = tokio::task::spawn_blocking(move || list_files(&root));
        self.start(None, async { listing.await.map_or_else(failed, Done::Files) });
    }

    /// Runs the user's own command outside the sandbox, and tells the model what came of it.
    pub fn run_shell(&mut self, script: String) {
        let (session, cancel) = (self.session, self.chores.cancel.clone());
        self.start(Some(format!("! {script}")), async move {
            let command = Command {
                script: &script,
                cwd: session.log().workspace(),
                confinement: Confinement::Unconfined,
                context: depute_shell::Context::default(),
                timeout: None,
                max_chars: MAX_OUTPUT_CHARS,
                spill: None,
                live: false,
                cancel: &cancel,
            };
            let outcome = match session.shell().run(command).await {
                Ok(outcome) => outcome,
                Err(error) => return failed(error),
            };
            let end = match outcome.end {
                End::Exited(0) => String::new(),
                End::Exited(code) => format!("(exit code {code})\n"),
                End::TimedOut | End::Cancelled => "(stopped)\n".to_owned(),
            };
            let output = format!("{end}{}", session.log().redactor().redact(outcome.output));
            session
                .note(format!("The user ran this command:\n$ {script}\n{output}"))
                .map_or_else(failed, |()| {
                    Done::Print(Block::shell(&script, output, !end.is_empty()))
                })
        });
    }
}

fn failed(error: impl ToString) -> Done {
    Done::Refused { error: error.to_string(), typed: String::new() }
}
