use async_trait::async_trait;
use depute_display::list;
use depute_log::{Origin, TodoStatus};

use crate::{Agent, Extension, Stop, frame};

const FIRST_AFTER_TURNS: u32 = 3;
const AGAIN_AFTER_TURNS: u32 = 10;

/// Reminds an agent of open todo items when it has not updated the list for some turns.
pub struct TodoReminder;

#[async_trait]
impl Extension for TodoReminder {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        let open: Vec<String> = agent.scope.about(|state| {
            let due = state.round.turns_since_todo % AGAIN_AFTER_TURNS == FIRST_AFTER_TURNS;
            state
                .todo
                .iter()
                .filter(|item| due && item.status != TodoStatus::Completed)
                .map(ToString::to_string)
                .collect()
        });
        if open.is_empty() {
            return Ok(());
        }
        let reminder = format!(
            "Reminder: your todo list has open items. Update it if they have moved on: {}",
            list(&open, 600)
        );
        agent.tell(Origin::Harness, frame::harness(&reminder))
    }
}
