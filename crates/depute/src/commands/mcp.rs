use crate::context::Context;
use crate::error::Failure;
use crate::flags::RunFlags;
use crate::progress::note_warnings;
use crate::signals;

pub async fn run(context: &Context, flags: RunFlags) -> Result<(), Failure> {
    let config = context.config()?;
    note_warnings(&config);
    let stop = signals::interruption()?;
    depute_serve::serve_mcp(flags.into_options(context)?, config, stop)
        .await
        .map_err(Failure::failed)
}
