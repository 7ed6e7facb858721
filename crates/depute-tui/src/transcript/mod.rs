//! One agent's transcript: its events as blocks, the blocks as rows, and the place that the user has scrolled to.

mod attempts;
mod block;
mod changes;
mod fold;
mod receipt;
mod render;
mod scroll;

pub use block::Block;
pub use changes::Changes;
pub use fold::Transcript;
pub use receipt::status_mark;
pub use render::{Differ, RenderOptions};
