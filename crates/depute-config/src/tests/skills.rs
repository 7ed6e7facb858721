use super::*;
use crate::substitution::substitute;

#[test]
fn skills_list_their_descriptions_and_load_on_demand() {
    let machine = Machine::new();
    machine.write(
        "home/.agents/skills/pdf/SKILL.md",
        "---\ndescription: Hidden by the project's\n---\n",
    );
    machine
        .write("project/.claude/skills/pdf/SKILL.md", "---\ndescription: Use for: PDFs\n---\nOld.");
    machine.write("project/.claude/skills/pdf/samples/SKILL.md", "A part of the skill above.");
    machine.write(
        "project/.depute/skills/ship/SKILL.md",
        "---\ndisable-model-invocation: true\n---\nShip.",
    );
    let skills = machine
        .write("project/.claude/commands/git/fix.md", "Fix $ARGUMENTS. !`date`")
        .load()
        .skills;
    assert_eq!(skills.listing(1000), "pdf: Use for: PDFs");
    assert_eq!(
        skills.for_user().map(|skill| &skill.name).collect::<Vec<_>>(),
        ["ship", "pdf", "git:fix"]
    );
    assert!(skills.get("ship").is_none() && skills.get("git:fix").is_none());
    assert_eq!(skills.get_for_user("/git:fix").unwrap().body("it").unwrap(), "Fix it. !`date`");

    let folder = machine.path("project/.claude/skills/pdf");
    machine.write("project/.claude/skills/pdf/SKILL.md", "Run ${CLAUDE_SKILL_DIR}/x");
    assert_eq!(
        skills.get("PDF").unwrap().body("").unwrap(),
        format!("This skill's files are in {0}\n\nRun {0}/x", folder.display())
    );
    assert_eq!(skills.folders(), [machine.path("project/.depute/skills/ship"), folder]);
}

#[test]
fn arguments_are_filled_in_once() {
    for (body, arguments, expected) in [
        ("$0|$ARGUMENTS[1]|$file|$ARGUMENTS[9]", "'a b' $0", "a b|$0|a b|"),
        ("$0|$1|$2", r#"#12 \d+ "a #b""#, r"#12|\d+|a #b"),
        ("$1", "don't stop", "stop"),
        ("Costs $5 in $HOME$", "", "Costs $5 in $HOME$"),
        ("Go.", "don't stop", "Go.\n\nArguments: don't stop"),
    ] {
        assert_eq!(substitute(body, arguments, &["file".into()], &[]), expected);
    }
}

#[test]
fn a_loop_of_links_ends() {
    let machine = Machine::new();
    machine
        .write("project/.claude/skills/a/SKILL.md", "A.")
        .link("project/.claude/skills/loop", "project/.claude/skills");
    assert_eq!(machine.load().skills.listing(100), "a: A.");
}
