//! Runs each task under each strategy, and keeps every score as it comes.

mod score;
mod strategy;
mod task;
mod trial;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use depute_config::{Config, Dirs};
use depute_model::Providers;
use depute_policy::Mode;
use depute_shell::Shell;
use depute_tree::Options;
pub use score::{Row, Score};
use serde_json::json;
pub use strategy::Strategy;
use task::EvalTask;
use tokio_util::sync::CancellationToken;
use trial::Trial;

use crate::BatchError;
use crate::digest::digest;

pub struct EvalRequest {
    /// A folder of tasks, or one task.
    pub dir: PathBuf,
    /// The names of the tasks to run. An empty list means all of them.
    pub tasks: Vec<String>,
    pub strategies: Vec<Strategy>,
    pub repeats: u32,
    pub run_time_limit: Duration,
    /// Whether to forget the stored scores of these runs.
    pub fresh: bool,
}

pub struct Eval {
    request: EvalRequest,
    options: Options,
    tasks: Vec<EvalTask>,
    model: String,
    /// The folder with a score for each run that was made with this model and these options.
    folder: PathBuf,
    hides_verifiers: bool,
}

impl Eval {
    /// The model is chosen once, by the configuration of the user's own workspace, and holds for every run.
    pub async fn open(
        mut options: Options,
        config: &Config,
        mut request: EvalRequest,
    ) -> Result<Self, BatchError> {
        let tasks = task::load(&request.dir, &request.tasks)?;
        request.strategies.sort();
        request.strategies.dedup();
        let dirs = Dirs::new(&options.env).map_err(BatchError::input)?;
        let providers = Providers::new(config.providers.clone(), config.env.clone());
        let selection = options.selection(None, &config.settings);
        let model = providers.select(&selection).await.map_err(BatchError::input)?;
        let (flags, chosen) = (&mut options.flags, model.selection().clone());
        (flags.model, flags.api, flags.base_url) = (chosen.model, chosen.api, chosen.base_url);
        flags.context_window = Some(model.context_window());
        options.env = config.env.clone();

        let setup = setup_digest(&options, model.reference(), request.run_time_limit);
        let folder = dirs.state.join("evals").join(setup);
        fs::create_dir_all(&folder).map_err(BatchError::at(&folder))?;
        let folder = folder.canonicalize().map_err(BatchError::at(&folder))?;
        let shell = Shell::new(depute_tree::shell_config(config, &dirs, &providers));
        let is_full = options.flags.mode.or(config.settings.mode) == Some(Mode::Full);
        let hides_verifiers = !is_full && shell.backend().confines();
        let model = model.reference().to_owned();
        let eval = Self { request, options, tasks, model, folder, hides_verifiers };
        for path in eval.trials().filter(|_| eval.request.fresh).map(|trial| eval.path_of(&trial)) {
            if path.exists() {
                fs::remove_file(&path).map_err(BatchError::at(&path))?;
            }
        }
        Ok(eval)
    }

    pub fn model(&self) -> &str {
        &self.model
    }

    /// Whether a sandbox keeps commands from reading the verifiers.
    pub fn hides_verifiers(&self) -> bool {
        self.hides_verifiers
    }

    pub fn run_count(&self) -> usize {
        self.trials().count()
    }

    /// Makes the runs that have no score yet, one at a time, until all have one or `stop` fires.
    pub async fn run(
        &self,
        stop: &CancellationToken,
        mut scored: impl FnMut(&Score),
    ) -> Result<(), BatchError> {
        for trial in self.trials().filter(|trial| self.stored(trial).is_none()) {
            let mut options = self.options.clone();
            options
                .deny
                .extend(trial.task.deny_rules(self.folder.parent().unwrap_or(&self.folder))?);
            if stop.is_cancelled() {
                break;
            }
            if let Some(score) = trial.run(options, self.request.run_time_limit, stop).await? {
                let json = serde_json::to_vec(&score).map_err(BatchError::failed)?;
                depute_files::write_atomic(&self.path_of(&trial), &json)
                    .map_err(BatchError::failed)?;
                scored(&score);
            }
        }
        Ok(())
    }

    /// The scores so far, those of earlier processes included, in the order of the runs.
    pub fn scores(&self) -> Vec<Score> {
        self.trials().filter_map(|trial| self.stored(&trial)).collect()
    }

    /// A task counts only once every strategy has had it, so that the rows can be compared.
    pub fn rows(&self, scores: &[Score]) -> Vec<Row> {
        let strategies = &self.request.strategies;
        let rounds =
            scores.chunk_by(|one, next| one.task == next.task && one.repeat == next.repeat);
        let whole: Vec<_> =
            rounds.filter(|round| round.len() == strategies.len()).flatten().collect();
        strategies.iter().map(|strategy| Row::new(*strategy, &whole)).collect()
    }

    /// Returns separate rows for each task that has scores.
    pub fn rows_by_task(&self, scores: &[Score]) -> Vec<Row> {
        let rows = self.tasks.iter().flat_map(|task| {
            let own: Vec<_> =
                scores.iter().filter(|score| score.task == task.name).cloned().collect();
            self.rows(&own).into_iter().map(|row| Row { task: Some(task.name.clone()), ..row })
        });
        rows.filter(|row| row.runs > 0).collect()
    }

    /// Lists the runs in order: every strategy on one task, then the next task, and then the repeats.
    fn trials(&self) -> impl Iterator<Item = Trial<'_>> {
        (1..=self.request.repeats).flat_map(move |repeat| {
            self.tasks.iter().flat_map(move |task| {
                self.request.strategies.iter().map(move |&strategy| Trial {
                    task,
                    strategy,
                    repeat,
                })
            })
        })
    }

    fn path_of(&self, Trial { task, strategy, repeat }: &Trial<'_>) -> PathBuf {
        self.folder.join(format!("{}-{strategy}-{repeat}.json", task.digest))
    }

    /// A score that cannot be read is measured again.
    fn stored(&self, trial: &Trial<'_>) -> Option<Score> {
        let score = serde_json::from_slice(&fs::read(self.path_of(trial)).ok()?).ok()?;
        Some(Score { task: trial.task.name.clone(), ..score })
    }
}

/// Hashes everything but the task that could change a score. The server's address is left out,
/// because local ports change between runs.
fn setup_digest(options: &Options, model: &str, run_time_limit: Duration) -> String {
    let flags = &options.flags;
    let setup = json!([
        env!("CARGO_PKG_VERSION"),
        model,
        (&flags.effort, flags.context_window, flags.max_output_tokens, flags.mode),
        (flags.max_turns, flags.max_depth, flags.budget_tokens, flags.budget_usd),
        (&options.agent_type, &options.check, options.review, &options.allow, &options.deny),
        (options.experiment.remote, run_time_limit.as_secs(), &options.attempts),
    ]);
    digest(setup.to_string())
}
