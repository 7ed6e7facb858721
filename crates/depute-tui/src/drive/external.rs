//! The actions that use the ordinary screen while the UI has released the terminal.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rustix::process::{Signal, kill_current_process_group};

use crate::terminal::send;

const MAX_DRAFT_BYTES: u64 = 16 << 20;

/// Opens `draft` in the user's editor, and returns what they saved.
pub async fn edit(draft: &str, env: &BTreeMap<String, String>, cwd: &Path) -> io::Result<String> {
    let named = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env.get(name));
    let editor = named.map(String::as_str).find(|editor| !editor.is_empty()).unwrap_or("vi");
    let file = tempfile::Builder::new().prefix("depute-").suffix(".md").tempfile()?;
    std::fs::write(file.path(), draft)?;
    // The variable may hold arguments, as in `code --wait`.
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path()).current_dir(cwd);
    let status = shell.status().await?;
    if !status.success() {
        let advice = "The draft is unchanged. Set EDITOR to choose another.";
        return Err(io::Error::other(format!("The editor `{editor}` failed ({status}). {advice}")));
    }
    depute_files::read_text(file.path(), MAX_DRAFT_BYTES).map_err(io::Error::other)
}

/// Prints `text` where the terminal can scroll, search and select it, and waits for Enter.
pub async fn show(text: String) -> io::Result<()> {
    send(&format!("{text}\nScroll and copy as usual. Enter goes back to depute. "))?;
    tokio::task::spawn_blocking(|| io::stdin().read_line(&mut String::new())).await??;
    Ok(())
}

/// Suspends the process as Ctrl-Z would, until the shell resumes it.
pub fn suspend() -> io::Result<()> {
    Ok(kill_current_process_group(Signal::TSTP)?)
}
