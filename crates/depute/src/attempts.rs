//! The flags that ask for several tries.

use clap::value_parser;
use depute_log::Attempts;
use depute_tree::Options;

#[derive(Default, PartialEq, clap::Args)]
pub struct AttemptFlags {
    /// Make N tries in worktrees, and merge the best that passes. --model may then be a list
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Attempts::MAX)))]
    pub attempts: Option<u32>,
    /// Take the first try that passes cleanly, and cancel the others
    #[arg(long, requires = "attempts")]
    thrifty: bool,
}

impl AttemptFlags {
    /// Adds the tries to `options`. Of a list of models, the first becomes the session's.
    pub fn added_to(&self, mut options: Options, remote: bool) -> Options {
        let Some(count) = self.attempts else { return options };
        let list = options.flags.model.take_if(|model| model.contains(','));
        let models = list.as_deref().map(Attempts::models_in).unwrap_or_default();
        options.flags.model = options.flags.model.or(models.first().cloned());
        Options {
            attempts: Some(Attempts { count, thrifty: self.thrifty, models, remote }),
            ..options
        }
    }
}
