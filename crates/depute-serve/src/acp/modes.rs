//! depute's modes, for the editor's selector.

use agent_client_protocol::v1::schema::{SessionMode, SessionModeState};
use depute_policy::Mode;

const MODES: [(Mode, &str, &str); 4] = [
    (Mode::Plan, "Plan", "Nothing writes"),
    (Mode::Ask, "Ask", "Each write and command asks"),
    (Mode::Auto, "Auto", "Edits and sandboxed commands run in the workspace; the rest asks"),
    (Mode::Full, "Full", "No sandbox and no questions"),
];

pub(super) fn offered(current: Mode) -> SessionModeState {
    let modes = MODES
        .map(|(mode, name, meaning)| SessionMode::new(mode.to_string(), name).description(meaning));
    SessionModeState::new(current.to_string(), modes.into())
}
