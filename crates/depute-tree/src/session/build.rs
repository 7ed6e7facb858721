//! Builds a tree from options, the user's files and, for a resume, the log.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use depute_agent::{Budget, Models, Services, Workdir};
use depute_config::{Config, DEFAULT_MAX_PARALLEL, DEFAULT_MAX_TURNS, Dirs};
use depute_files::Workspace;
use depute_log::{AgentId, Assignment, Event, Log, Redactor, RunOptions, Store};
use depute_memory::Memory;
use depute_model::{Model, Providers};
use depute_policy::{Effect, Mode, Policy, PolicyConfig, Rule};
use depute_shell::{Shell, ShellConfig, key_files};
use depute_undo::{Recorder, recover_pending};

use super::options::with_model;
use crate::context::surroundings::LatestStatus;
use crate::scheduling::{Tree, find_type};
use crate::{Options, SessionError};

/// Nothing is stored for a new session until every option has proved usable. `state` is a folder for the store and
/// the snapshots, in place of the user's.
pub(crate) async fn build(
    options: &Options,
    state: Option<PathBuf>,
) -> Result<Arc<Tree>, SessionError> {
    let dirs = Dirs::new(&options.env).map_err(SessionError::usage)?;
    let is_hosted = state.is_some();
    let session_dirs = &Dirs { state: state.unwrap_or_else(|| dirs.state.clone()), ..dirs.clone() };
    let asked_for = Workspace::new(&options.workspace, &[])
        .map_err(|error| SessionError::usage(format!("the workspace {error}")))?;
    let starts_at_once = !options.interactive && options.resume.is_none();
    let git_status = starts_at_once.then(|| LatestStatus::early(asked_for.root()));
    let store = Store::open(&session_dirs.state)?;
    let resumed =
        options.resume.as_ref().map(|wanted| store.find(wanted, asked_for.root())).transpose()?;
    let root = resumed.as_ref().map_or(asked_for.root(), |info| &info.workspace).to_owned();
    let mut config = Config::load(&dirs, &root, options.env.clone(), options.trust)
        .map_err(SessionError::usage)?;
    for (name, server) in &options.mcp_servers {
        config.mcp_servers.entry(name.clone()).or_insert_with(|| server.clone());
    }
    config.drop_forbidden_servers();
    let providers = Providers::new(config.providers.clone(), config.env.clone());
    let remote = options.remote_runner(&config)?;
    let secrets =
        providers.secrets().into_iter().chain(remote.iter().flat_map(|remote| remote.secrets()));
    let redactor = Redactor::new(secrets.chain(config.other_keys.clone()).collect());
    let shared = redactor.clone();
    providers.on_new_key(move |key| shared.learn([key.to_owned()]));
    let (allow, deny) = (
        parse_rules(Effect::Allow, &options.allow, &root)?,
        parse_rules(Effect::Deny, &options.deny, &root)?,
    );

    let stored = resumed.as_ref().map(|info| store.options(info)).transpose()?;
    let model = providers
        .select(&options.selection(stored.as_ref(), &config.settings))
        .await
        .map_err(SessionError::usage)?;
    // A type that is asked for now beats the configuration and a stored session, but not a flag.
    let kind = options.agent_type.as_ref().and_then(|name| config.agent_types.get(name));
    let model = match kind.and_then(|kind| kind.model.as_ref()) {
        Some(name) if options.flags.model.is_none() => {
            providers.related(&model, name).await.map_err(SessionError::usage)?
        }
        _ => model,
    };
    let mut run =
        with_model(options.resolve(stored.as_ref(), &config.settings, &deny), model.selection());
    if options.flags.effort.is_none() {
        run.effort = kind.and_then(|kind| kind.effort.clone()).or(run.effort);
    }
    run.agent_type = run.agent_type.or(config.guards.root_type.clone());
    check_options(&run, &model, &config)?;
    let folders = [run.add_dirs.as_slice(), &config.settings.add_dirs].concat();
    let workspace = Workspace::new(&root, &folders).map_err(SessionError::usage)?;
    let log = match resumed {
        Some(info) => store.resume(info, redactor)?,
        None => store.create(&root, redactor)?,
    };

    // A session that is resumed without the address keeps its remote children for a process that has it.
    let waiting =
        log.read(|state| state.ids_where(|agent| agent.spec.remote && agent.status.is_alive()));
    if let Some(child) = waiting.first().filter(|_| remote.is_none()) {
        return Err(SessionError::usage(format!(
            "{child} is remote and has not ended. Resume with --nats URL"
        )));
    }

    let rules = [allow, run.deny.iter().map(Rule::from).collect(), config.rules.clone()].concat();
    let sandbox = Arc::new(OnceLock::<Arc<Shell>>::new());
    let policy =
        policy(&config, &dirs, Some(&log), run.mode, rules, sandbox.clone()).in_project(&workspace);
    let mut shell = shell_config(&config, &dirs, &providers);
    shell.hidden.extend(remote.iter().flat_map(|remote| remote.secret_files()));
    shell.env_files.push(Services::env_file_of(&log));
    shell.backup_dir = Some(log.dir().join("set-aside"));
    shell.redactor = log.redactor().clone();
    shell.exit_marker = Some(Recorder::exit_marker(&log));
    let shell = sandbox.get_or_init(|| Arc::new(Shell::new(shell))).clone();
    let max_parallel =
        options.flags.max_parallel.or(config.settings.max_parallel).unwrap_or(DEFAULT_MAX_PARALLEL);
    let workdir = Workdir::new(workspace, session_dirs, log.redactor());
    recover_pending(&log, &workdir.tracker)?;
    log.append(AgentId::MAIN, Event::Configured { options: Box::new(run) })?;
    config.warnings.extend(kind.filter(|kind| kind.worktree).map(|kind| {
        format!("the type {} has a worktree only as a child; here it works in place", kind.name)
    }));
    config.warnings.extend(model.cramped_window());
    let has_memory = !is_hosted && !policy.hides(&config.root_rights(), "remember");
    let memory = has_memory.then(|| Memory::of(&dirs, &root).recall()).transpose();
    let memory = memory.inspect_err(|error| config.warnings.push(error.to_string()));
    let models = Models::new(providers, model);
    let mut services = Services::new(log, dirs, config, models, policy, shell, options.interactive);
    services.memory = memory.ok().flatten().unwrap_or_default();
    services.takes_questions =
        options.interactive && !options.approvals_only && !services.config.guards.never_asks;
    services.checks_reports = !options.experiment.unchecked;
    // A hook may change the files before the first request.
    let git_status = git_status.filter(|_| services.config.hooks.is_empty()).unwrap_or_default();
    Ok(Tree::new(services, workdir, max_parallel, remote, options.experiment, git_status))
}

/// Returns the policy and the workspace that decide on reads when there is no session.
pub fn reading_policy(
    options: &Options,
    config: &Config,
) -> Result<(Policy, Workspace), SessionError> {
    let dirs = Dirs::new(&options.env).map_err(SessionError::usage)?;
    let root = &options.workspace;
    let deny = parse_rules(Effect::Deny, &options.deny, root)?;
    let run = options.resolve(None, &config.settings, &deny);
    let folders = [run.add_dirs.as_slice(), &config.settings.add_dirs].concat();
    let workspace = Workspace::new(root, &folders).map_err(SessionError::usage)?;
    let rules =
        [parse_rules(Effect::Allow, &options.allow, root)?, deny, config.rules.clone()].concat();
    let policy =
        policy(config, &dirs, None, run.mode, rules, Arc::default()).in_project(&workspace);
    Ok((policy, workspace))
}

fn parse_rules(effect: Effect, texts: &[String], root: &Path) -> Result<Vec<Rule>, SessionError> {
    texts.iter().map(|text| Rule::parse(effect, text, root).map_err(SessionError::usage)).collect()
}

pub(crate) fn check_options(
    run: &RunOptions,
    model: &Model,
    config: &Config,
) -> Result<(), SessionError> {
    config.guards.check_mode(run.mode).map_err(SessionError::usage)?;
    config.guards.check_model(model.name()).map_err(SessionError::usage)?;
    if run.budget_usd.is_some() && model.price().is_none() {
        return Err(SessionError::Usage(Budget::unknown_price(model.name())));
    }
    if let Some(name) = &run.agent_type {
        find_type(config, name)?;
    }
    Ok(())
}

/// Returns the settings of the shell that commands run in. That shell never sees a provider's key.
pub fn shell_config(config: &Config, dirs: &Dirs, providers: &Providers) -> ShellConfig {
    let (variables, redactor) = (providers.key_variables(), Redactor::new(providers.secrets()));
    let mut env = config.env.clone();
    env.extend(config.command_env.clone());
    env.retain(|name, value| {
        !variables.contains(name)
            && !config.guards.hidden_variables.contains(name)
            && !name.starts_with("DEPUTE_NATS")
            && redactor.redact(value.as_str()) == *value
    });
    let sandbox = &config.settings.sandbox;
    ShellConfig {
        env,
        withheld: config.imported.withheld_variables.iter().cloned().collect(),
        backend: sandbox.backend,
        cache_dir: dirs.cache.join("build"),
        writable: sandbox.writable.clone(),
        network: sandbox.network,
        protected: vec![dirs.config.clone(), dirs.state.clone(), dirs.worktrees()],
        read_only: [&config.guards.read_only[..], &config.imported.protected].concat(),
        hidden: [
            &[dirs.config.join(".env"), dirs.claude_key(), dirs.logins()],
            &config.guards.hidden[..],
        ]
        .concat(),
        key_variables: variables,
        env_files: config.env.get("CLAUDE_ENV_FILE").map(Into::into).into_iter().collect(),
        redactor,
        ..ShellConfig::default()
    }
}

/// Builds the policy. `shell` must be set before the policy first asks what the sandbox can enforce.
fn policy(
    config: &Config,
    dirs: &Dirs,
    log: Option<&Log>,
    mode: Mode,
    rules: Vec<Rule>,
    shell: Arc<OnceLock<Arc<Shell>>>,
) -> Policy {
    let session_dir = log.map(|log| log.dir().to_owned());
    Policy::new(PolicyConfig {
        mode,
        rules,
        home: dirs.home.clone(),
        readable: config
            .skills
            .folders()
            .into_iter()
            .chain(session_dir)
            .chain(config.imported.readable.clone())
            .collect(),
        protected: key_files(&dirs.home)
            .chain([dirs.config.clone(), dirs.state.clone(), dirs.worktrees(), dirs.claude_key()])
            .chain(config.imported.protected.clone())
            .collect(),
        can_confine: Arc::new(move || shell.get().is_some_and(|shell| shell.confines())),
    })
    .locked(config.guards.locks.clone())
}

pub(super) fn root_assignment(
    options: &Options,
    Services { config, log, .. }: &Services,
) -> Assignment {
    let kind = log.read(|state| config.agent_types.get(state.options.agent_type.as_ref()?));
    Assignment {
        max_turns: (options.flags.max_turns.or(kind.and_then(|kind| kind.max_turns)))
            .or(config.settings.max_turns)
            .or((!options.interactive).then_some(DEFAULT_MAX_TURNS)),
        check: options.check.clone().or(kind.and_then(|kind| kind.check.clone())),
        review: options.review,
        ..Assignment::default()
    }
}
