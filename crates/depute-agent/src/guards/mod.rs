//! The extensions that every agent has.

mod answer;
mod limits;
mod on_track;
mod stop_hook;
mod todo_reminder;

pub use answer::RealAnswer;
pub use limits::Limits;
pub use on_track::OnTrack;
pub use stop_hook::StopHook;
pub use todo_reminder::TodoReminder;
