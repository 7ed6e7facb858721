//! Sessions and evals as HTML pages that hold no script and load nothing, and sessions as ATIF trajectories.
//!
//! All markup is in `templates/`, where every value is escaped. Folding is done by `<details>`.
//!
//! Internal to depute: no stable API.

mod atif;
mod attempts;
mod composition;
mod eval;
mod lane;
mod row;
mod session;
mod trace;

pub use atif::{Trajectory, trajectory};
pub use eval::{EvalRow, eval_page};
pub use session::session_page;

/// Renders the page, and makes visible any character that would hide or reorder text.
fn render(page: &impl std::fmt::Display) -> String {
    depute_display::printable(&page.to_string()).into_owned()
}
