//! Sessions and evals as HTML pages that hold no script and load nothing.
//!
//! All markup is in `templates/`, where every value is escaped. Folding is done by `<details>`.
//!
//! Internal to depute: no stable API.

mod eval;
mod lane;
mod makeup;
mod row;
mod session;
mod trace;

pub use eval::{EvalRow, eval_page};
pub use session::session_page;

/// The page, with any character that would hide or reorder text made visible.
fn render(page: &impl std::fmt::Display) -> String {
    depute_display::printable(&page.to_string()).into_owned()
}
