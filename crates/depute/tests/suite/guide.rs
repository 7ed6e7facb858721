//! The manual against the product: the commands of the guide and the README print what those pages
//! show, and every link leads somewhere.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use depute_testkit::{Mock, Project, Reply, Request, Running};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde_json::json;

use crate::script::{bash, project, read, say, step, task};

const TESTS: &str = "python3 -m unittest";

#[test]
fn the_guide_shows_what_its_commands_print() {
    assert_replays(&console_blocks("docs/guide.md").concat());
}

#[test]
fn the_readme_shows_a_real_receipt() {
    let copy_the_example = &console_blocks("docs/guide.md")[0];
    let shown = console_blocks("README.md").concat();
    assert!(shown.contains("--- receipt\nWARNING"), "the README shows no receipt");
    assert_replays(&format!("{copy_the_example}{shown}"));
}

#[test]
fn every_link_and_anchor_resolves() {
    let top = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(|name| repository().join(name));
    let mut broken = Vec::new();
    for page in top.into_iter().chain(manual()) {
        for link in links(&page).iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !has_anchor(&target, anchor) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let linked = links(&repository().join("README.md"));
    let is_linked = |page: &PathBuf| linked.iter().any(|link| repository().join(link) == *page);
    let unlisted: Vec<_> = manual().into_iter().filter(|page| !is_linked(page)).collect();
    assert!(unlisted.is_empty(), "the README does not link to {unlisted:?}");
}

/// The model's side of every example.
fn model(request: &Request) -> Reply {
    if request.is_child() { child(request) } else { root(request) }
}

fn root(request: &Request) -> Reply {
    let asked = |words: &str| request.user_text().contains(words);
    let replies = if asked("Why does") {
        vec![
            bash(TESTS),
            read("shipping.py"),
            say(
                "An order of exactly $50 is charged shipping: shipping.py:6 has > where it needs >=.",
            ),
        ]
    } else if asked("every call") {
        vec![
            task(json!({
                "agent_type": "explore",
                "description": "find the callers",
                "prompt": "List every call of shipping(), with its path and line.",
            })),
            say("shipping() has one caller, total() at cart.py:7."),
        ]
    } else if asked("as its check") {
        vec![
            task(json!({"description": "fix the test", "prompt": "Fix it.", "check": TESTS})),
            say("An order of exactly $50 now ships free, and the tests pass."),
        ]
    } else if asked("fix the failing test") {
        vec![
            task(json!({"description": "fix the test", "prompt": "Fix the failing test."})),
            say(
                "The sub-agent's receipt shows no change and no test run, so the test still fails.",
            ),
        ]
    } else if asked("in parallel") {
        let look_at = |file: &str| {
            let prompt = format!("Say which inputs {file} mishandles.");
            let description = format!("look at {file}");
            ("task", json!({"agent_type": "explore", "description": description, "prompt": prompt}))
        };
        vec![
            Reply::calls(["prices.py", "shipping.py"].map(look_at)),
            say("A discount above 100% gives a negative price, and an empty cart pays shipping."),
        ]
    } else {
        vec![say("The test has no replies for this prompt.")]
    };
    step(request, replies)
}

fn child(request: &Request) -> Reply {
    let job = request.task();
    let file = job.split([' ', ',']).find(|word| word.ends_with(".py")).unwrap_or_default();
    let replies = if job.contains("every call") {
        vec![
            Reply::call("refs", json!({"symbol": "shipping"})),
            say("The only call is at cart.py:7."),
        ]
    } else if job == "Fix the failing test." {
        vec![read("shipping.py"), say("I fixed shipping.py, and all tests pass.")]
    } else if job == "Fix it." {
        vec![
            read("shipping.py"),
            edit("shipping.py", "cents > FREE_FROM", "cents > 50"),
            say("Shipping is now free from $50."),
            edit("shipping.py", "cents > 50", "cents >= FREE_FROM"),
            say("I changed the comparison at shipping.py:6."),
        ]
    } else if job.contains("docstring") {
        let summary = match file {
            "cart.py" => "Return the amount to pay, in cents.",
            "prices.py" => "Return the price after the discount, in cents.",
            _ => "Return the cost of shipping, in cents.",
        };
        let documented = format!("-> int:\n    \"\"\"{summary}\"\"\"\n");
        vec![read(file), edit(file, "-> int:\n", &documented), say("I added the docstring.")]
    } else if file == "prices.py" {
        vec![read(file), say("A discount above 100% gives a negative price.")]
    } else {
        vec![read(file), say("An empty cart pays shipping.")]
    };
    step(request, replies)
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

/// Types the commands of a transcript into one shell, and compares all that they print with it.
#[track_caller]
fn assert_replays(shown: &str) {
    let (project, mock) = (project(), Mock::start(model));
    symlink(repository().join("docs"), project.path("docs")).unwrap();
    let bin = project.home().join("bin");
    fs::create_dir(&bin).unwrap();
    symlink(env!("CARGO_BIN_EXE_depute"), bin.join("depute")).unwrap();

    let mut shell = Command::new("bash");
    shell.args(["-c", &script(shown)]).current_dir(project.workspace()).stdin(Stdio::null());
    shell
        .env_clear()
        .env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", bin.display()))
        .env("HOME", project.home())
        .env("DEPUTE_HOME", project.depute_home())
        .env("DEPUTE_API_KEY", Project::KEY)
        .env("DEPUTE_BASE_URL", mock.url())
        .env("DEPUTE_MODEL", "scripted")
        .env("DEPUTE_CONTEXT_WINDOW", "200000");
    let printed = Running::start(&mut shell).wait().stdout;

    let (expected, actual) = (comparable(shown), comparable(&printed));
    let same = expected.iter().zip(&actual).take_while(|(left, right)| left == right).count();
    assert!(
        expected == actual,
        "the page shows {:?} where depute prints {:?}. The whole output:\n{printed}",
        expected.get(same),
        actual.get(same),
    );
}

/// A script that prints each `$ ` command as the page has it, and then runs it.
fn script(transcript: &str) -> String {
    let commands = Regex::new(r"(?m)^\$ ((?:.*\\\n)*.*)").unwrap();
    let steps: Vec<_> = commands
        .captures_iter(transcript)
        .map(|found| {
            let quoted = found[0].replace('\'', r"'\''");
            // The subshell restores `$?` for a command that prints it.
            format!("code=$?; printf '%s\\n' '{quoted}'; (exit $code)\n{}\n", &found[1])
        })
        .collect();
    assert!(!steps.is_empty(), "there is no command in:\n{transcript}");
    format!("exec 2>&1\n{}", steps.concat())
}

/// The lines of a transcript, without what differs from run to run.
fn comparable(transcript: &str) -> Vec<String> {
    let masks = [
        (r"\b[0-9a-f]{10}\b", "ID"),
        (r"(tools?), [\d.ms ]+,", "$1, TIME,"),
        (r"[\d.]+k? tokens", "N tokens"),
        (r"(?m) +$", ""),
    ];
    let masked = masks.iter().fold(transcript.to_owned(), |text, (pattern, mask)| {
        Regex::new(pattern).unwrap().replace_all(&text, *mask).into_owned()
    });
    // Agents work at the same time, so only the order of each one's own progress lines is fixed.
    let agent = |line: &str| Some(line.strip_prefix('[')?.split_once(']')?.0.to_owned());
    let mut lines: Vec<_> = masked.lines().map(str::to_owned).collect();
    for progress in lines.split_mut(|line| agent(line).is_none()) {
        progress.sort_by_key(|line| agent(line));
    }
    lines
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn manual() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join("docs")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn console_blocks(page: &str) -> Vec<String> {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    let blocks = text.split("```console\n").skip(1);
    blocks.map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

fn links(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let destination = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.to_string())
        }
        _ => None,
    };
    Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(destination).collect()
}

/// Whether a heading of `page` has this anchor, by GitHub's rule.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut heading = String::new();
    Parser::new(&text).any(|event| {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(words) | Event::Code(words) => heading += &words,
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                return heading.to_lowercase().replace(' ', "-") == anchor;
            }
            _ => {}
        }
        false
    })
}
