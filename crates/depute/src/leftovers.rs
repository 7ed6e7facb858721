//! Work that a finished run has not brought home, which its answer may not mention.

use depute_agent::text::list;
use depute_tree::Session;

use crate::output::note;

pub fn note_leftovers(session: &Session) {
    let log = session.log();
    if log.state().agents().iter().all(|agent| agent.checkout.is_none()) {
        return;
    }
    let shelf = depute_tree::worktrees(&session.services().dirs, log.workspace(), log.redactor());
    let names = shelf.list().unwrap_or_default().into_iter().map(|worktree| worktree.name);
    let unmerged: Vec<_> = names.filter(|name| name.starts_with(log.id())).collect();
    if !unmerged.is_empty() {
        note(format!(
            "warning: work in {} is not merged. See `depute worktrees`",
            list(&unmerged, 200)
        ));
    }
}
