//! Hides keys and denied files from a command, in such a way that its tools still work.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::plan::{Access, Placeholder, Plan, name_for};
use crate::{Hidden, ShellConfig, ShellError};

/// The files and folders under `HOME` that hold credentials.
const KEY_FILES: [&str; 22] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".password-store",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker/config.json",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    "Library/Keychains",
];

/// A line of `.npmrc` with one of these words may hold a credential.
const NPM_CREDENTIALS: [&str; 5] = ["auth", "password", "token", "key", "otp"];

/// Where well-known programs keep keys and passwords.
pub fn key_files(home: &Path) -> impl Iterator<Item = PathBuf> {
    KEY_FILES.iter().map(|name| home.join(name))
}

pub fn hide(
    plan: &mut Plan,
    config: &ShellConfig,
    hidden: &Hidden,
    session: &Path,
) -> Result<(), ShellError> {
    config.hidden.iter().chain(&hidden.paths).for_each(|path| plan.add(path, Access::Hidden));
    for file in &hidden.dotenvs {
        show_in_part(plan, file, |line| without_key(line, config));
    }
    if let Some(home) = config.path_in("HOME") {
        // Package managers need the registry that `.npmrc` names, and yarn stops if it cannot read the file.
        let npmrc = home.join(".npmrc");
        show_in_part(plan, &npmrc, without_credential);
        let others = key_files(home).filter(|path| *path != npmrc);
        for path in others.filter_map(|path| path.canonicalize().ok()) {
            plan.add(&path, Access::Hidden);
            plan.key_files.push(path);
        }
    }
    plan.placeholders.extend(
        hidden.tracked.iter().filter_map(|file| Some((file.clone(), placeholder_for(file)?))),
    );
    if !hidden.tracked.is_empty() {
        // Git then takes a file for unchanged if its size and time are, and does not try to read it.
        plan.set_for_git(config, "core.checkStat", "minimal");
        plan.set_for_git(config, "core.trustctime", "false");
    }
    if let Some(rules) = &hidden.git_excludes {
        let file = session.join(name_for("git-excludes", rules));
        if !file.exists() {
            fs::write(&file, rules).map_err(ShellError::creating(&file))?;
        }
        plan.set_for_git(config, "core.excludesFile", &file.to_string_lossy());
    }
    Ok(())
}

/// Shows a file with each line passed through `clean`, unless it is hidden already or nothing would change.
fn show_in_part(plan: &mut Plan, file: &Path, clean: impl Fn(&str) -> String) {
    let Ok(file) = file.canonicalize() else { return };
    if plan.access(&file) == Access::Hidden || !file.is_file() {
        return;
    }
    // A file that is not plain UTF-8 cannot be checked for keys, so none of it is shown.
    let text = fs::read_to_string(&file).ok().filter(|text| !text.contains('\0'));
    let cleaned: String = text.iter().flat_map(|it| it.split_inclusive('\n')).map(clean).collect();
    if text.as_ref() != Some(&cleaned) {
        plan.add(&file, Access::Hidden);
        plan.placeholders.insert(file, Placeholder::Text(cleaned.into_bytes()));
    }
}

/// Removes any key from a line. The variable stays, because a program may refuse to start without it.
pub fn without_key(line: &str, config: &ShellConfig) -> String {
    let names_key = |start: &str| {
        let name = start.trim_end().rsplit([' ', '\t', '#', '\u{feff}']).next();
        config.key_variables.iter().any(|variable| Some(variable.as_str()) == name)
    };
    match line.split_once('=') {
        Some((start, _)) if names_key(start) => format!("{start}=hidden\n"),
        _ => config.redactor.redact(line).into_owned(),
    }
}

fn without_credential(line: &str) -> String {
    let has_user = line.split_once("://").is_some_and(|(_, rest)| rest.contains('@'));
    let lower = line.to_lowercase();
    let is_secret = has_user || NPM_CREDENTIALS.iter().any(|word| lower.contains(word));
    if is_secret { String::new() } else { line.to_owned() }
}

/// Returns a placeholder that git cannot tell from the tracked file. If git reads it, git fails and commits nothing.
fn placeholder_for(file: &Path) -> Option<Placeholder> {
    let status = file.symlink_metadata().ok().filter(|status| !status.is_dir())?;
    Some(match fs::read_link(file) {
        Ok(target) => Placeholder::Link(target),
        Err(_) => Placeholder::Unreadable {
            size: status.len(),
            modified: status.modified().ok()?,
            executable: status.permissions().mode() & 0o100 != 0,
        },
    })
}
