//! A worker's side of a job: a checkout, and a separate session in which the child runs.

use std::path::{Component, Path};
use std::sync::Arc;

use depute_agent::{Stop, blocking};
use depute_config::{Config, Dirs};
use depute_log::Redactor;
use depute_model::{Model, Providers};
use depute_policy::Rule;
use depute_tree::{HostedSession, Options, RemoteEnding, SessionError};

use super::bases::Bases;
use super::relay::Relay;
use crate::nats::{Link, LinkError};
use crate::wire::{Job, ToParent, ToWorker, Wire};

/// Runs the children that other machines send.
pub struct Host {
    /// The worker's own options, with the model and the mode fixed so that no job's files can change them.
    options: Options,
    rules: Vec<Rule>,
    model: Model,
    redactor: Redactor,
    bases: Bases,
}

impl Host {
    /// Fails if no job could run with these options.
    pub async fn new(mut options: Options, config: &Config) -> Result<Self, SessionError> {
        let providers = Providers::new(config.providers.clone(), config.env.clone());
        let selection = options.selection(None, &config.settings);
        let model = providers.select(&selection).await.map_err(SessionError::usage)?;
        for rule in options.allow.iter().chain(&options.deny) {
            Rule::parse(depute_policy::Effect::Deny, rule, &options.workspace)
                .map_err(SessionError::usage)?;
        }
        let secrets = options.remote_runner(config)?.map(|remote| remote.secrets());
        let redactor = Redactor::new([providers.secrets(), secrets.unwrap_or_default()].concat());
        let (flags, chosen) = (&mut options.flags, model.selection().clone());
        (flags.model, flags.api, flags.base_url) = (chosen.model, chosen.api, chosen.base_url);
        flags.context_window = selection.context_window;
        flags.mode = Some(flags.mode.or(config.settings.mode).unwrap_or_default());
        flags.nats = flags.nats.take().or(config.settings.nats.clone());
        (options.env, options.trust) = (config.env.clone(), false);
        let home =
            Dirs::new(&options.env).map_err(SessionError::usage)?.worktrees().join("workers");
        let bases = Bases::new(&home)
            .map_err(|error| SessionError::failed(format!("{}: {error}", home.display())))?;
        Ok(Self { options, rules: config.rules.clone(), model, redactor, bases })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Runs the job at the other end of `link`, and leaves nothing of it behind.
    pub(crate) async fn serve(&self, link: &Link) -> Result<(), LinkError> {
        let wire = Wire { link, redactor: &self.redactor };
        let outcome = match self.check_out_and_run(wire).await {
            Err(LinkError::Fatal(cause)) => Stop::failed(format!("on its worker: {cause}")).into(),
            other => other?,
        };
        wire.send(ToParent::Ended(outcome)).await
    }

    async fn check_out_and_run(&self, wire: Wire<'_>) -> Result<RemoteEnding, LinkError> {
        let (ToWorker::Base(commit), _) = wire.receive().await? else {
            return Err(wire.unexpected_message());
        };
        let base = self.bases.get(commit, wire).await?;
        wire.send(ToParent::Ready).await?;
        let (included, next) = match wire.receive().await? {
            (ToWorker::Included, included) => (included, wire.receive().await?),
            other => (Vec::new(), other),
        };
        let (ToWorker::Job(job), change) = next else {
            return Err(wire.unexpected_message());
        };
        let scratch = self.bases.scratch()?;
        let earlier = (!change.is_empty()).then(|| scratch.path().join("earlier"));
        if let Some(earlier) = &earlier {
            tokio::fs::write(earlier, change).await.map_err(LinkError::fatal)?;
        }
        let name = scratch.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (cache, commit) = (base.cache(), base.commit.clone());
        let checkout =
            blocking(move || cache.checkout(&name, &commit, earlier.as_deref(), &included)).await;
        let checkout = Arc::new(checkout.map_err(LinkError::fatal)?);
        let outcome = self.run(*job, &checkout, scratch.path(), wire).await;
        // A checkout that cannot be removed now is deleted with its base.
        let _ = blocking(move || {
            let _removed_last = (scratch, base);
            Arc::into_inner(checkout).map_or(Ok(()), depute_snapshot::Job::remove)
        })
        .await;
        outcome
    }

    async fn run(
        &self,
        job: Job,
        checkout: &Arc<depute_snapshot::Job>,
        scratch: &Path,
        wire: Wire<'_>,
    ) -> Result<RemoteEnding, LinkError> {
        let workspace = checkout.path().join(&job.subfolder);
        let is_plain = job.subfolder.components().all(|step| matches!(step, Component::Normal(_)));
        let mut folders = workspace.ancestors().take(job.subfolder.iter().count());
        if !is_plain || folders.any(Path::is_symlink) {
            return Err(LinkError::fatal("the job's folder is not in its repository"));
        }
        tokio::fs::create_dir_all(&workspace).await.map_err(LinkError::fatal)?;
        let mut options =
            Options { workspace, interactive: job.interactive, ..self.options.clone() };
        options.experiment.unchecked = !job.checks_reports;
        let session =
            HostedSession::open(&options, scratch.join("state")).await.map_err(LinkError::fatal)?;
        let policy = &session.services().policy;
        self.rules.iter().for_each(|rule| policy.grant(rule.clone()));
        job.permissions.apply_to(policy);
        let relay = Relay::new(&session, checkout, scratch.join("change"), wire);
        let outcome = relay.run(job, self.options.flags.max_turns).await;
        session.close().await;
        outcome
    }
}
