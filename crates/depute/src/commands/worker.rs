use depute_remote::{Address, Host, Worker, parse_label};

use crate::context::Context;
use crate::error::Failure;
use crate::flags::RunFlags;
use crate::output::note;
use crate::progress::note_warnings;
use crate::signals;

#[derive(clap::Args)]
pub struct Args {
    /// Jobs that run at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    slots: Option<u16>,
    /// Also take the jobs that ask for this label (repeatable)
    #[arg(long, value_name = "NAME", value_parser = parse_label)]
    label: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(context: &Context, Args { slots, label, flags }: Args) -> Result<(), Failure> {
    let is_for_a_parent = flags.agent.is_some()
        || flags.check.is_some()
        || flags.review
        || flags.worker_label.is_some();
    if is_for_a_parent {
        return Err(Failure::usage(
            "--agent, --check, --review and --worker-label belong to the command that sends the jobs, not to a worker",
        ));
    }
    let config = context.config()?;
    note_warnings(&config);
    let url = flags.nats.as_ref().or(config.settings.nats.as_ref());
    let url = url.ok_or_else(|| Failure::usage("a worker needs a server: give --nats URL"))?;
    let address = Address::new(url, &config.env)?;
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let slots = slots.map_or_else(cores, usize::from);
    let mode = flags.mode.or(config.settings.mode).unwrap_or_default();
    let host = Host::new(flags.into_options(context)?, &config).await?;
    let model = host.model().name().to_owned();

    let drain = signals::interruption()?;
    let system = rustix::system::uname();
    let name = format!("{}-{}", system.nodename().to_string_lossy(), std::process::id());
    let worker = Worker::connect(&address, host, &name, label, slots, note).await?;
    note(format!(
        "Worker {name} is ready at {address}. Slots: {slots}, model: {model}, mode: {mode}"
    ));
    worker.work(&drain).await;
    Ok(())
}
