use async_trait::async_trait;
use depute_agent::{Agent, Extension, Finish, Stop};
use depute_display::{list, truncate_line};
use depute_log::Objection;

/// A headless run is not complete while its board has open tasks. In the UI the user is there to say what comes next.
pub(crate) struct FinishedBoard;

#[async_trait]
impl Extension for FinishedBoard {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let scope = agent.scope.clone();
        if !scope.id.is_main() || scope.is_interactive_root() {
            return Ok(Finish::Accept);
        }
        let open: Vec<_> = scope.read(|state| {
            let open = state.board.tasks().iter().filter(|task| !task.done);
            open.map(|task| format!("{} ({})", task.id, truncate_line(&task.subject, 60))).collect()
        });
        if open.is_empty() {
            return Ok(Finish::Accept);
        }
        let fault = format!("the board has tasks that are not done: {}", list(&open, 500));
        let demand =
            format!("You are not done: {fault}. Finish them, or mark those done that are.");
        match agent.send_back(Objection::Board, 1, &demand)? {
            Finish::Continue => Ok(Finish::Continue),
            Finish::Accept => Err(Stop::failed(fault)),
        }
    }
}
