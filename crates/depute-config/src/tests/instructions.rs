use super::*;

#[test]
fn files_come_once_each_with_the_nearest_last() {
    let machine = Machine::new();
    assert_eq!(machine.load().instructions.text(), "");
    machine
        .write("home/depute/AGENTS.md", "Mine.")
        .write("project/AGENTS.md", b"\xff\xfeO\0u\0r\0s\0.\0\r\0\n\0");
    machine.write("project/CLAUDE.md", "@AGENTS.md\n").write("project/CLAUDE.local.md", "Ours.");
    let mine = machine.path("home/depute/AGENTS.md");
    let expected = format!(
        "Instructions from {}:\nMine.\n\nInstructions from AGENTS.md:\nOurs.",
        mine.display()
    );
    assert_eq!(machine.load().instructions.text(), expected);
}

#[test]
fn imports_go_four_hops_and_skip_code_comments_and_keys() {
    let machine = Machine::new();
    machine.write("project/CLAUDE.md", "See @docs/1.md, @.env\n\n<!-- hidden @x.md -->\n\n`a @x.md b`\n```\n@x.md\n<!-- kept -->\n```");
    machine.write("project/x.md", "Unwanted.").write("project/.env", "Unwanted=1");
    for hop in 1..=5 {
        machine.write(
            &format!("project/docs/{hop}.md"),
            format!("Hop{hop} @{}.md @../CLAUDE.md", hop + 1),
        );
    }
    let instructions = machine.load().instructions;
    let found = ["Hop4", "kept", "Hop5", "hidden", "Unwanted"]
        .map(|word| instructions.text().contains(word));
    assert_eq!(found, [true, true, false, false, false]);
}

#[test]
fn files_below_and_scoped_rules_wait_for_a_read() {
    let machine = Machine::new();
    machine
        .write("project/a/AGENTS.md", "A.")
        .write("project/a/b/CLAUDE.md", "B. @~/x.md")
        .write("home/x.md", "Private.");
    machine.write(
        "project/.claude/rules/rust.md",
        "---\npaths:\n  - \"a/**/*.{rs,toml}\"\n---\nRust.",
    );
    let instructions = machine.write("project/.claude/rules/all.md", "All.").trust().instructions;
    let below = |file| {
        instructions
            .below(&machine.path(file))
            .into_iter()
            .map(|(_, text)| text)
            .collect::<Vec<_>>()
    };
    assert_eq!(instructions.text(), "Instructions from .claude/rules/all.md:\nAll.");
    assert_eq!(below("project/a/b/x.rs"), ["A.", "B. @~/x.md", "Rust."]);
    assert_eq!(below("project/a/x.py"), ["A."]);
    assert_eq!([below("project/x.rs"), below("home/x.md")].concat(), [""; 0]);
}

#[test]
fn a_long_file_does_not_push_out_a_short_one() {
    let config = Machine::new()
        .write("home/.claude/CLAUDE.md", "规".repeat(50_000))
        .write("project/AGENTS.md", "Short.")
        .load();
    assert!(
        config.instructions.text().len() < 66_000 && config.instructions.text().ends_with("Short.")
    );
    assert_has(&config.warnings[0], "CLAUDE.md: cut short");
}
