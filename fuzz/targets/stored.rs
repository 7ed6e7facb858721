//! Files that depute finds on disk: settings, `map`'s items, git's index and baselines.
//!
//! The input is the file's name, a line break and its bytes.
#![no_main]
#![allow(dead_code)]

#[path = "../../crates/depute-snapshot/src/change.rs"]
mod change;
#[path = "../../crates/depute-snapshot/src/disk.rs"]
mod disk;
#[path = "../../crates/depute-snapshot/src/error.rs"]
mod error;
#[path = "../../crates/depute-snapshot/src/git/index.rs"]
mod index;
#[path = "../../crates/depute-batch/src/items/mod.rs"]
mod items;
#[path = "../../crates/depute-snapshot/src/quote.rs"]
mod quote;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use depute_config::{Config, ConfigError, Dirs};
use depute_policy::{Effect, Mode};
use depute_snapshot::{Baseline, Conflict};
use serde_json::Value;

use self::index::Index;
use self::items::{Items, numbers};

const SETTINGS: [&str; 13] = [
    ".env",
    ".mcp.json",
    ".depute/config.toml",
    ".claude/settings.json",
    ".claude/agents/a.md",
    ".claude/commands/a.md",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/agents/a.toml",
    ".codex/rules/a.rules",
    ".opencode/agents/a.md",
    "opencode.json",
    "AGENTS.md",
];

const USERS_SETTINGS: [&str; 4] = [
    "~/.config/depute/config.toml",
    "~/.claude/settings.json",
    "~/.codex/config.toml",
    "~/.config/opencode/opencode.json",
];

/// An empty home, which holds the project.
static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = tempfile::Builder::new().prefix("depute-fuzz-").tempdir().unwrap().keep();
    home.canonicalize().unwrap()
});

/// This stands in for the error of `depute-batch`, which is slow to build.
#[derive(Debug)]
enum BatchError {
    Input(String),
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let (Some(name), Some(bytes)) = (parts.next(), parts.next()) else { return };
    match str::from_utf8(name).unwrap_or_default() {
        name if SETTINGS.contains(&name) => check_settings(name, bytes),
        name if USERS_SETTINGS.contains(&name) => check_users_settings(&name[2..], bytes),
        name @ ("items" | "items.csv" | "items.json") => check_items(name, bytes),
        "index" => check_index(bytes),
        "baseline" => check_baseline(bytes),
        _ => {}
    }
});

/// Loads the settings with one file in place, which is named from the home folder.
fn load_with(name: &Path, bytes: &[u8]) -> Result<Config, ConfigError> {
    let env = BTreeMap::from([("HOME".to_owned(), HOME.display().to_string())]);
    let dirs = Dirs { claude_managed: HOME.join("managed"), ..Dirs::new(&env).unwrap() };
    let (root, file) = (HOME.join("project"), HOME.join(name));
    fs::create_dir_all(&root).unwrap();
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, bytes).unwrap();
    let loaded = Config::load(&dirs, &root, env, false);
    fs::remove_file(file).unwrap();
    loaded
}

/// What is said about the user's own files is safe to print.
fn check_users_settings(name: &str, bytes: &[u8]) {
    let loaded = load_with(name.as_ref(), bytes);
    let lines = loaded.map_or_else(|error| vec![error.to_string()], |config| config.warnings);
    assert!(!lines.iter().any(|line| line.contains(char::is_control)), "{lines:?}");
}

/// A project that is not trusted gains no right, and what is said about its files is safe to print.
fn check_settings(name: &str, bytes: &[u8]) {
    let lines = match load_with(&Path::new("project").join(name), bytes) {
        Ok(config) => {
            let Config { settings, rules, hooks, mcp_servers, skills, .. } = &config;
            assert!(rules.iter().all(|rule| rule.effect() != Effect::Allow), "{rules:?}");
            assert!(hooks.commands().is_empty() && mcp_servers.is_empty());
            assert!(settings.mode < Some(Mode::Full) && settings.base_url.is_none());
            assert!(settings.add_dirs.is_empty() && settings.worktree.setup.is_none());
            assert!(settings.sandbox.writable.is_empty() && !settings.sandbox.network);
            // An argument is never lost, and is not itself filled in.
            if let Ok(prompt) = skills.expand("/a '$0$ARGUMENTS'")
                && !bytes.contains(&b'$')
            {
                assert!(prompt.contains("$0$ARGUMENTS"), "{prompt}");
            }
            [config.untrusted, config.warnings].concat()
        }
        Err(error) => vec![error.to_string()],
    };
    assert!(!lines.iter().any(|line| line.contains(char::is_control)), "{lines:?}");
}

/// Items are the same in a file from Windows, each can be written as JSON, and a JSON list keeps its values.
fn check_items(name: &str, bytes: &[u8]) {
    let wanted: &[&str] = if bytes.len() % 2 == 0 { &[] } else { &["name"] };
    let read =
        |bytes: &[u8]| Items::read(bytes, name.as_ref(), None, wanted).ok().map(|it| it.values);
    let values = read(bytes);
    let written = values.iter().flatten().map(|value| {
        let mut json = Vec::new();
        numbers::serialize(value, &mut serde_json::Serializer::new(&mut json)).unwrap();
        json
    });
    let written: Vec<_> = written.collect();
    let Ok(text) = str::from_utf8(bytes) else { return };
    if text.contains(['\r', '\0', '\u{feff}']) {
        return;
    }
    assert_eq!(values, read(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()));
    if let Ok(Value::Array(list)) = serde_json::from_str(text)
        && name != "items.csv"
    {
        let back = written.iter().map(|json| serde_json::from_slice::<Value>(json).unwrap());
        assert_eq!(back.collect::<Vec<_>>(), list);
    }
}

/// An index that is cut short gives all of its entries or none.
fn check_index(bytes: &[u8]) {
    let read = |bytes: &[u8]| {
        let file = HOME.join("index");
        fs::write(&file, bytes).unwrap();
        Index::read(&file).entries.into_iter().map(|it| (it.path, it.id)).collect::<Vec<_>>()
    };
    let (whole, cut) = (read(bytes), read(&bytes[..bytes.len() * 7 / 8]));
    assert!(cut.is_empty() || cut == whole);
}

/// A line that a crash has cut short changes nothing, and any file name survives being stored as text.
fn check_baseline(bytes: &[u8]) {
    let versions = |bytes: &[u8]| Baseline::read(bytes).versions().collect::<Vec<_>>();
    assert_eq!(versions(bytes), versions(&[bytes, b"\n[\"a\",\"abs"].concat()));
    let path = Path::new(OsStr::from_bytes(bytes));
    assert_eq!(quote::to_path(&quote::to_text(path)).as_os_str(), path.as_os_str());
    quote::to_path(&path.to_string_lossy());
}
