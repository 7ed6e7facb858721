//! `depute report`: its figures, and its pages in a browser.

mod browser;

use std::path::PathBuf;

use depute_report::{EvalRow, eval_page};
use depute_testkit::{Mock, Project, Reply};
use serde_json::{Value, json};

use self::browser::Browser;
use crate::script::*;

fn report(project: &Project) -> PathBuf {
    project.depute(["report", "last", "-o", "report.html"]).assert_code(0);
    project.path("report.html")
}

/// One of the three figures at the top of the page.
fn figure(project: &Project, id: &str) -> u64 {
    let page = std::fs::read_to_string(report(project)).unwrap();
    let card = page.split_once(&format!("id=\"{id}\"")).unwrap().1;
    card.split_once("value=\"").unwrap().1.split_once('"').unwrap().0.parse().unwrap()
}

/// Python of about `lines` lines, whose second line calls `parse_date`.
fn module(lines: usize) -> String {
    let rest = (0..lines).map(|n| format!("RATE_{n} = lookup('region-{n}', default={n})\n"));
    format!("def due(text):\n    return parse_date(text)\n{}", rest.collect::<String>())
}

/// Two explorers, of whom one invents a citation, and then a child that edits.
fn migration() -> (Project, Mock, Value) {
    let project = project();
    for (name, lines) in [("billing", 260), ("invoices", 340), ("export", 420), ("ledger", 180)] {
        project.write(format!("app/{name}.py"), module(lines));
    }
    let explore = |area: &str| {
        let description = format!("Find the calls in {area}");
        ("task", json!({"prompt": area, "description": description, "agent_type": "explore"}))
    };
    let edit = json!({"path": "app/billing.py", "old_string": "parse_date(text)", "new_string": "parse_date(text, UTC)"});
    let mock = Mock::start(move |request| match request.task() {
        "billing" => step(
            request,
            [
                read("app/billing.py"),
                read("app/invoices.py"),
                read("app/ledger.py"),
                say("Called at app/billing.py:2, app/invoices.py:2 and app/ledger.py:2."),
            ],
        ),
        "exports" => step(
            request,
            [read("app/export.py"), say("Called at app/export.py:2 and app/csv.py:88.")],
        ),
        "fix" => step(
            request,
            [
                read("app/billing.py"),
                Reply::call("edit_file", edit.clone()),
                say("I updated app/billing.py to pass UTC."),
            ],
        ),
        _ => step(
            request,
            [
                Reply::calls([explore("billing"), explore("exports")]),
                task(
                    json!({"prompt": "fix", "description": "Pass UTC in billing", "check": "grep -q UTC app/billing.py"}),
                ),
                say("Four modules call parse_date. Billing now passes UTC."),
            ],
        ),
    });
    let run = project.run(&mock, ["Find every call of parse_date, and make billing pass UTC"]);
    let result = run.assert_code(0).json();
    (project, mock, result)
}

#[test]
fn the_peak_and_the_total_are_what_the_server_counted() {
    let (project, mock, _) = migration();
    let requests = mock.requests();
    let main = requests.iter().filter(|request| !request.is_child());
    assert_eq!(Some(figure(&project, "peak")), main.map(|request| request.tokens()).max());
    assert_eq!(figure(&project, "spent"), mock.billed().total());
}

#[test]
fn what_is_kept_out_is_what_the_main_agent_would_hold_had_it_read_the_file_itself() {
    let alone = project();
    alone.write("big.py", module(400));
    alone.run(&Mock::start(|request| step(request, [read("big.py"), say("Seen.")])), ["go"]);
    assert_eq!(figure(&alone, "kept-out"), 0);

    // Neither a fork's inherited history nor a report that came back counts as kept out.
    for (context, words) in [("brief", 1), ("fork", 1), ("brief", 1_000)] {
        let project = project();
        project.write("big.py", module(400));
        let mock = delegating(json!({"prompt": "look", "context": context}), move |request| {
            if request.contains("RATE_399") { say(&"one ".repeat(words)) } else { read("big.py") }
        });
        project.run(&mock, ["go"]).assert_code(0);
        let had_it_read = figure(&alone, "peak") + words as u64;
        let (saved, kept) = (had_it_read - figure(&project, "peak"), figure(&project, "kept-out"));
        // What came back is estimated generously, so the figure may be a little low.
        assert!(
            (90..=102).contains(&(kept * 100 / saved)),
            "{context}, {words}: {kept} for {saved}"
        );
    }
}

#[test]
fn a_missing_session_or_folder_is_named() {
    let project = project();
    let run = project.depute(["report", "nosuch", "-o", "report.html"]);
    assert_contains(&run.assert_code(2).stderr, "nosuch");
    assert!(!project.path("report.html").exists());
    project.run(&Mock::start(|_| say("Hello.")), ["go"]).assert_code(0);
    let run = project.depute(["report", "last", "-o", "absent/report.html"]);
    assert_contains(&run.assert_code(1).stderr, "cannot write absent/report.html");
}

#[test]
fn bars_share_one_axis_and_a_click_or_a_key_opens_a_turn_a_brief_or_a_receipt() {
    let Some(mut browser) = Browser::start() else { return };
    let (project, mock, result) = migration();
    browser.emulate(1200, 1250, "light");
    browser.open(&report(&project));
    browser.screenshot("report");
    assert_eq!(browser.each(".agent", "e.id"), ["main", "a1", "a2", "a3"]);

    let mut counted: Vec<_> = mock.requests().iter().map(|request| request.tokens()).collect();
    let scale = "getComputedStyle(e).getPropertyValue('--step') * 4 / e.parentNode.offsetWidth";
    let drawn =
        browser.each(".request .whole", &format!("e.getBoundingClientRect().width * {scale}"));
    let mut drawn: Vec<_> = drawn.iter().map(|tokens| tokens.as_f64().unwrap() as u64).collect();
    counted.sort_unstable();
    drawn.sort_unstable();
    assert_eq!(drawn.len(), counted.len());
    assert!(drawn.iter().zip(&counted).all(|(a, b)| a.abs_diff(*b) < 30), "{drawn:?} {counted:?}");
    let starts = browser.each(".row .track, .ticks", "Math.round(e.getBoundingClientRect().x)");
    assert!(starts.iter().all(|x| *x == starts[0]), "{starts:?}");
    let cached = browser.each(".request .cached", "+e.style.getPropertyValue('--n')");
    assert_eq!(result["usage"]["cache_read"], cached.iter().filter_map(Value::as_u64).sum::<u64>());
    assert!(browser.each("#main > .lane > .row .tools", "1").is_empty());
    assert_eq!(browser.each("#a1 .request .tools", "1").len(), 3);

    for (target, hidden) in [
        (".concerns a", "no such file or line"),
        ("#a1 .request .whole", "RATE_259"),
        ("#a3 > .hand-off summary", "<user_words>"),
        ("#a3 > .report summary", "passed"),
    ] {
        let before = browser.text().matches(hidden).count();
        browser.click(target);
        assert!(browser.text().matches(hidden).count() > before, "{target} did not show {hidden}");
    }
    browser.screenshot("report-opened");

    browser.emulate(375, 1400, "dark");
    assert!(!browser.scrolls_sideways());
    browser.open(&report(&project));
    browser.screenshot("report-phone");
    assert_eq!(browser.eval("getComputedStyle(document.body).backgroundColor"), "rgb(17, 19, 23)");
    let at_request = (0..12).any(|_| {
        browser.press("Tab");
        browser.eval("document.activeElement.matches('.request > summary')") == true
    });
    browser.press("Enter");
    assert!(at_request);
    assert_contains(&browser.text(), "Call of task");
}

#[test]
fn a_background_child_and_its_own_child_nest_on_the_same_axis() {
    let Some(mut browser) = Browser::start() else { return };
    let project = project();
    project.write("big.py", module(400));
    let mock = Mock::start(|request| match request.task() {
        "" => step(request, [task(json!({"prompt": "outer", "background": true})), say("Done.")]),
        "outer" => step(request, [task(json!({"prompt": "inner"})), say("It was seen.")]),
        _ => step(request, [read("big.py"), say("Seen.")]),
    });
    project.run(&mock, ["--max-depth", "2", "go"]).assert_code(0);
    browser.emulate(375, 1200, "light");
    browser.open(&report(&project));
    browser.screenshot("report-nested");
    assert_eq!(browser.each("#main #a1 #a2 > .row .tag", "e.textContent"), ["hand-off", "report"]);
    assert_eq!(browser.each("#main > .lane > .message .agents", "1").len(), 1);
    let starts = browser.each(".row .track, .ticks", "Math.round(e.getBoundingClientRect().x)");
    assert!(starts.iter().all(|x| *x == starts[0]), "{starts:?}");
}

#[test]
fn markup_in_a_prompt_a_file_or_a_report_stays_text() {
    const MARKUP: &str =
        "</pre></title><script>document.title=1</script><img src=x.png>\"'& 中文🙂";
    let Some(mut browser) = Browser::start() else { return };
    let project = project();
    project.write("<u>名.txt", format!("{MARKUP}\u{202e}{}", "w".repeat(900)));
    let mock = delegating(json!({"prompt": MARKUP, "description": MARKUP}), |request| {
        step(request, [read("<u>名.txt").thinking(MARKUP), bash("echo '<u>'"), say(MARKUP)])
    });
    project.run(&mock, [MARKUP]).assert_code(0);
    browser.emulate(375, 800, "light");
    browser.open(&report(&project));
    browser.each("details", "e.open = true");
    assert!(browser.each("script, img, u", "1").is_empty() && !browser.scrolls_sideways());
    assert_eq!(browser.each("h1, #a1 > .report pre", "e.textContent"), [MARKUP, MARKUP]);
    assert_contains(&browser.text(), &format!("{MARKUP}\u{fffd}www"));
    assert!(!project.read("report.html").contains(Project::KEY));
}

#[test]
fn long_lanes_and_wide_fan_outs_are_folded_and_a_link_reaches_into_them() {
    let Some(mut browser) = Browser::start() else { return };
    let project = project();
    let items: Vec<_> = (1..=100).map(|n| format!("item {n}")).collect();
    let mock = Mock::start(move |request| match (request.task(), request.turn()) {
        ("", turn @ 0..89) => Reply::call("glob", json!({"pattern": format!("{turn}*")})),
        ("", 89) => task(json!({"prompt": "{item}", "items": items})),
        ("item 77", _) => Reply::refusal("Not this one."),
        (_, 0) => Reply::call("glob", json!({"pattern": "*"})),
        _ => say("Nothing is there."),
    });
    project.run(&mock, ["go"]).assert_code(0);
    browser.emulate(1200, 900, "dark");
    browser.open(&report(&project));
    browser.screenshot("report-folded");
    assert_eq!(
        browser.each(".fold > summary b", "e.textContent"),
        ["Requests 1 to 50", "Requests 51 to 90", "Sub-agents a1 to a50", "Sub-agents a51 to a100"]
    );
    assert_eq!(browser.each(".request", "1").len(), mock.requests().len());
    assert_eq!(browser.each("#a77", "e.checkVisibility()"), [false]);
    browser.click(".concerns a");
    assert_eq!(browser.each("#a77 :target", "e.checkVisibility()"), [true]);
    browser.screenshot("report-unfolded");
}

#[test]
fn the_eval_page_puts_all_tasks_first_and_draws_each_column_to_one_scale() {
    let Some(mut browser) = Browser::start() else { return };
    let row = |task: Option<&str>, strategy: &str, passed, main_peak| EvalRow {
        pass_interval: [0.1, 0.9],
        task: task.map(str::to_owned),
        strategy: strategy.to_owned(),
        runs: 4,
        passed,
        main_peak,
        total_tokens: 90_000 - main_peak,
        cost_usd: task.and(Some(0.25)),
        false_claims: 4 - passed,
        unflagged_wrong_reports: 0,
    };
    let task = Some("<u>rename");
    let rows =
        [row(task, "solo", 1, 40_000), row(None, "solo", 3, 20_000), row(None, "brief", 4, 10_000)];
    let project = project();
    project.write("eval.html", eval_page("mock-model", &rows));
    for (width, scheme) in [(1200, "light"), (375, "dark")] {
        browser.emulate(width, 800, scheme);
        browser.open(&project.path("eval.html"));
        browser.screenshot(&format!("eval-{scheme}"));
        assert!(!browser.scrolls_sideways());
        assert_eq!(browser.each("caption", "e.textContent"), ["All tasks", "<u>rename"]);
        let percent =
            "Math.round(parseFloat(getComputedStyle(e, '::before').width) * 100 / e.offsetWidth)";
        assert_eq!(browser.each(".peak", percent), [50, 25, 100]);
        assert_eq!(browser.each(".passed", percent), [75, 100, 25]);
    }
}
