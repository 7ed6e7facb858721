//! Prints a session's notices, for commands that show none of its other events.

use depute_log::{Event, Log, Update};

/// Passes each notice from now on to `show`, as a line.
pub fn follow(log: &Log, show: impl Fn(String) + Send + 'static) {
    let mut updates = log.subscribe();
    tokio::spawn(async move {
        while let Some(update) = updates.recv().await {
            if let Update::Entry(entry) = update
                && let Event::Notice { text } = &entry.event
            {
                show(format!("[{}] {}", entry.agent, depute_display::one_line(text)));
            }
        }
    });
}
