use std::os::unix::fs::PermissionsExt;

use depute_policy::{Effect, Mode, Rule};

use super::*;
use crate::{McpTransport, save_key, save_model, save_rule};

#[test]
fn the_environment_beats_the_project_which_beats_the_user() {
    let mut machine = Machine::new();
    machine.write(
        "home/depute/config.toml",
        "model = 'a'\neffort = 'low'\ntheme = 'dark'\nadd_dirs = ['~/lib']",
    );
    machine.write("project/.depute/config.toml", "model = 'b'\neffort = 'high'\nmax-turns = '7'");
    machine.env.extend([
        ("DEPUTE_MODEL".into(), "c".into()),
        ("DEPUTE_SANDBOX".into(), "Landlock".into()),
    ]);
    let settings = machine.load().settings;
    assert_eq!(
        [settings.model, settings.effort, settings.theme].map(Option::unwrap),
        ["c", "high", "dark"]
    );
    assert_eq!(settings.max_turns, Some(7));
    assert_eq!(settings.add_dirs, [machine.path("home/lib")]);
    assert_eq!(settings.sandbox.backend, depute_shell::Preference::Landlock);
}

#[test]
fn errors_name_their_place() {
    for (file, text, expected) in [
        (
            ".depute/config.toml",
            "# mode = 'x'\n\nmode = 'safe'",
            "config.toml:3: `mode`: unknown value `safe`",
        ),
        (
            ".depute/config.toml",
            "```toml\nmodel = 'a'\n```",
            "config.toml:1: this is a Markdown code fence",
        ),
        (".claude/settings.json", "\n{\"a\": \"C:\\dir\"}", "settings.json:2: not valid JSON"),
        (".claude/settings.json", "{\"hooks\": {},\n\"Hooks\": {}}", ":2: `Hooks` is given twice"),
        (".depute/config.toml", "\nmodel = gpt", "config.toml:2: not valid TOML"),
        (
            ".depute/config.toml",
            "budget_usd = nan",
            "config.toml:1: `budget_usd`: expected a plain number",
        ),
        (
            ".depute/config.toml",
            "budget_usd = 'inf'",
            "config.toml:1: `budget_usd`: expected a plain number",
        ),
        (
            ".depute/config.toml",
            "[permissions]\ndeny = [\n'Read',\n\"Bash(rm\"]",
            "config.toml:4: `permissions.deny`",
        ),
        (
            ".claude/settings.json",
            "{\"permissions\":\n{\"deny\": [7]}}",
            "settings.json:2: `permissions.deny`",
        ),
        (".claude/settings.json", "{\n\"permissions\" 1}", "settings.json:2: not valid JSON"),
    ] {
        assert_has(&Machine::new().write(&format!("project/{file}"), text).error(), expected);
    }
    let mut machine = Machine::new();
    machine.env.insert("DEPUTE_MAX_DEPTH".into(), "-1".into());
    assert_has(&machine.error(), "DEPUTE_MAX_DEPTH");
}

#[test]
fn unknown_keys_warn_with_the_nearest_name() {
    let config = Machine::new()
        .write("home/depute/config.toml", "modle = 'a'\n[providers.x]\nbase_ur = 'b'")
        .load();
    assert_has(
        &config.warnings[0],
        "config.toml:1: unknown key `modle` is ignored; did you mean `model`?",
    );
    assert_has(
        &config.warnings[1],
        "config.toml:3: unknown key `base_ur` is ignored; did you mean `base_url`?",
    );
}

#[test]
fn json_may_have_a_bom_comments_and_trailing_commas() {
    let text = "\u{feff}{ // 注释\r\n\"permissions\": { /* , */ \"deny\": [\"Read(//etc/*)\",], \"defaultMode\": \"plan\",}}";
    let config = Machine::new().write("project/.claude/settings.json", text).load();
    assert_eq!(texts(&config.rules), ["Deny Read(//etc/*)"]);
    assert_eq!(config.settings.mode, Some(Mode::Plan));
}

#[test]
fn mcp_servers_expand_variables_and_a_bad_one_costs_only_itself() {
    let mut machine = Machine::new();
    machine.env.insert("TOKEN".into(), "t".into());
    let servers = r#"{"mcpServers": {
        "old": {"type": "sse", "url": "http://localhost/sse"},
        "files": {"command": "serve", "args": ["${TOKEN}", "${PORT:-80}", "${UNSET}"]}}}"#;
    let config = machine.write("project/.mcp.json", servers).trust();
    let args = ["t", "80", "${UNSET}"].map(String::from).to_vec();
    assert_eq!(config.mcp_servers.len(), 1);
    assert_eq!(
        config.mcp_servers["files"].transport,
        McpTransport::Stdio { command: "serve".into(), args, env: BTreeMap::new() }
    );
    assert_has(
        &config.warnings[0],
        ".mcp.json:2: `mcpServers.old`: the sse transport is not supported",
    );
    assert_has(&config.warnings[1], "UNSET is not set");
}

#[test]
fn saving_keeps_the_rest_of_the_file() {
    let machine = Machine::new();
    machine.write(
        "home/depute/config.toml",
        "# mine\nmodel = 'a' # why\n[providers.x]\nmodel = 'b'\n",
    );
    machine.write("home/depute/.env", "# keys\nexport OPENAI_API_KEY=old\nOTHER=1");
    save_model(&machine.dirs(), "x/c").unwrap();
    save_key(&machine.dirs(), "OPENAI_API_KEY", " new#1\n").unwrap();
    assert!(save_key(&machine.dirs(), "OPENAI_API_KEY", "a\nB=c").is_err());
    let read = |name: &str| fs::read_to_string(machine.dirs().config.join(name)).unwrap();
    assert_eq!(read("config.toml"), "# mine\nmodel = \"x/c\" # why\n[providers.x]\nmodel = 'b'\n");
    assert_eq!(read(".env"), "# keys\nOTHER=1\nOPENAI_API_KEY='new#1'\n");
    assert_eq!(
        machine.path("home/depute/.env").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(machine.load().env["OPENAI_API_KEY"], "new#1");
}

#[test]
fn an_always_answer_is_kept_once_and_for_its_project_alone() {
    let machine = Machine::new();
    let rule = Rule::parse(Effect::Allow, "Bash(git *)", &machine.path("project")).unwrap();
    for root in ["project", "project/."] {
        save_rule(&machine.dirs(), &machine.path(root), &rule).unwrap();
    }
    assert_eq!(machine.load().rules, [rule]);
    assert!(
        Config::load(&machine.dirs(), &machine.path("other"), BTreeMap::new(), false)
            .unwrap()
            .rules
            .is_empty()
    );
}

#[test]
fn no_break_spaces_and_old_line_endings_read_like_clean_ones() {
    let text = "model = ''\rdeny\u{a0}= ['Bash(rm\u{a0}*)']\r";
    let config = Machine::new().write("project/.depute/config.toml", text).load();
    assert_eq!(texts(&config.rules), ["Deny Bash(rm *)"]);
    assert_eq!(config.settings.model, None);
}

#[test]
fn a_key_that_would_drop_a_limit_stops_the_run() {
    let (toml, json) = ("project/.depute/config.toml", "project/.claude/settings.json");
    for (file, text) in [
        (toml, "[permission]\ndeny = ['Bash']"),
        (toml, "[permissions]\ndenny = ['Bash']"),
        (toml, "[permissions]\nbudget_usd = 1"),
        (toml, "[sandbox]\nmode = 'plan'"),
        (toml, "[mcp_servers.a]\ncommand = 'a'\ndeny = ['Bash']"),
        (toml, "[limits]\nmax_turns = 3"),
        (toml, "budget = 5"),
        (toml, "max_turns = 3\nmax-turns = 30"),
        (json, r#"{"permissions": {"deny": ["Bash"], "deny": []}}"#),
        (json, r#"{"permisions": {"deny": ["Bash"]}}"#),
        (json, r#"{"hooks": {"preToolUse": []}}"#),
    ] {
        assert!(Machine::new().write(file, text).try_load(false).is_err(), "{text}");
    }
    let harmless = Machine::new()
        .write(toml, "modle = 'm'\ncolour = 1")
        .write(json, r#"{"hooks": {"PostToolUse": []}}"#)
        .load();
    assert_eq!(harmless.warnings.len(), 2);
}

#[test]
fn an_untrusted_project_raises_no_limit_above_its_default() {
    let machine = Machine::new();
    machine
        .write("project/.depute/config.toml", "max_depth = 9\nmax_parallel = 4\nmax_turns = 9999");
    machine.write("project/.depute/agents/a.md", "---\ndescription: d\nmax_turns: 9999\n---\nGo.");
    let limits = |config: crate::Config| {
        let settings = config.settings;
        (
            settings.max_depth,
            settings.max_parallel,
            settings.max_turns,
            config.agent_types.get("a").unwrap().max_turns,
        )
    };
    assert_eq!(limits(machine.load()), (None, Some(4), None, None));
    assert_eq!(limits(machine.trust()), (Some(9), Some(4), Some(9999), Some(9999)));
}

#[test]
fn an_empty_git_folder_above_does_not_widen_the_project() {
    let machine = Machine::new();
    fs::remove_dir_all(machine.path("project/.git")).unwrap();
    fs::create_dir(machine.path(".git")).unwrap();
    machine.write(".depute/config.toml", "[permissions]\ndeny = [\"Bash\"]\n");
    assert!(machine.load().rules.is_empty());
    machine.write(".git/HEAD", "ref: refs/heads/main\n");
    assert_eq!(texts(&machine.load().rules), ["Deny Bash"]);
}
