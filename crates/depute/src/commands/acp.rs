use crate::context::Context;
use crate::error::Failure;
use crate::flags::RunFlags;
use crate::signals;

pub async fn run(context: &Context, flags: RunFlags) -> Result<(), Failure> {
    let stop = signals::interruption()?;
    depute_serve::serve_acp(flags.into_options(context)?, stop).await.map_err(Failure::failed)
}
