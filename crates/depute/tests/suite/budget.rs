//! One budget for the whole tree.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use depute_testkit::{Mock, Reply, Request};
use serde_json::{Value, json};

use crate::script::*;

fn total(usage: &Value) -> u64 {
    ["input", "cache_read", "cache_write", "output"]
        .iter()
        .map(|kind| usage[kind].as_u64().unwrap())
        .sum()
}

fn spawn_three(request: &Request) -> Reply {
    match request.calls_forbidden {
        true => say("LAST_REPORT"),
        false => Reply::calls(
            (0..3).map(|n| ("task", json!({"prompt": format!("{n} {}", request.turn())}))),
        ),
    }
}

fn endless(request: &Request) -> Reply {
    if request.calls_forbidden { say("LAST_REPORT") } else { read(&request.turn().to_string()) }
}

#[test]
fn a_model_that_always_delegates_three_times_ends_within_its_budget_and_uses_most_of_it() {
    for (depth, budget) in [("1", 60_000), ("3", 150_000), ("8", 300_000)] {
        let mock = Mock::start(spawn_three);
        let run = project()
            .run(&mock, ["--max-depth", depth, "--budget-tokens", &budget.to_string(), "go"]);
        let result = run.assert_code(3).json();
        let spent = total(&result["usage"]);
        assert!((budget * 7 / 10..=budget).contains(&spent), "depth {depth}: {spent} of {budget}");
        assert_eq!(
            (&result["status"], &result["text"]),
            (&json!("budget_limit"), &json!("LAST_REPORT")),
            "depth {depth}"
        );
    }
}

#[test]
fn a_share_bounds_a_subtree_and_leaves_the_parent_to_go_on() {
    let mock = delegating(json!({"prompt": "p", "budget_tokens": 10_000}), endless);
    let child = project().run(&mock, ["go"]).assert_code(0).agent("a1");
    assert_eq!((&child["status"], &child["text"]), (&json!("budget_limit"), &json!("LAST_REPORT")));
    assert!((7_000..=10_000).contains(&total(&child["usage"])), "{child}");
}

#[test]
fn parallel_children_wait_for_each_other_rather_than_give_up() {
    let items: Vec<_> = (0..16).map(|n| n.to_string()).collect();
    let mock = delegating(json!({"prompt": "{item}", "items": items}), |_| {
        say("report").after(Duration::from_millis(30))
    });
    project().run(&mock, ["--budget-tokens", "32000", "go"]).assert_code(0);
    assert!(root_results(&mock)[0].starts_with("16 sub-agents: 16 completed"));
}

#[test]
fn a_server_that_reports_no_usage_is_charged_the_estimate() {
    let mock = Mock::start(|request| endless(request).without_usage());
    project().run(&mock, ["--budget-tokens", "30000", "go"]).assert_code(3);
    let sent: u64 = mock.requests().iter().map(|request| request.tokens()).sum();
    assert!((15_000..=30_000).contains(&sent), "{sent}");
}

#[test]
fn a_money_budget_holds_across_a_resume() {
    let project = project();
    project.write(
        project.depute_home().join("config.toml"),
        "[models.mock-model]\ninput_price = 10.0\noutput_price = 30.0\n",
    );
    let mock = Mock::start(endless);
    project.run(&mock, ["--budget-usd", "0.25", "go"]).assert_code(3);
    let cost = project.run(&mock, ["--resume", "last"]).assert_code(3).json()["usage"]["cost_usd"]
        .as_f64()
        .unwrap();
    assert!((0.17..=0.25).contains(&cost), "{cost}");
}

#[test]
fn a_rate_limit_slows_all_children_and_kills_none() {
    let asked = AtomicUsize::new(0);
    let mock =
        delegating(json!({"prompt": "{item}", "items": [1, 2, 3, 4, 5, 6, 7, 8]}), move |_| {
            match asked.fetch_add(1, Ordering::SeqCst) {
                2..14 => Reply::status(429, "slow down").header("retry-after-ms", 100),
                _ => say("report"),
            }
        });
    project().run(&mock, ["go"]).assert_code(0);
    assert!(root_results(&mock)[0].starts_with("8 sub-agents: 8 completed"));
}

#[test]
fn the_root_can_still_report_after_its_children_spent_the_rest_and_reported_at_length() {
    let mock = Mock::start(|request| match (request.is_child(), request.calls_forbidden) {
        (true, true) => say(&"word ".repeat(400)),
        (false, false) if request.turn() == 0 => {
            task(json!({"prompt": "{item}", "items": [1, 2, 3, 4, 5, 6]}))
        }
        _ => endless(request),
    });
    for budget in ["30000", "60000"] {
        assert_eq!(
            project().run(&mock, ["--budget-tokens", budget, "go"]).json()["text"],
            "LAST_REPORT"
        );
    }
}

#[test]
fn a_money_budget_holds_after_requests_of_unknown_price() {
    let (project, mock) = (project(), Mock::start(endless));
    project.run(&mock, ["--max-turns", "1", "go"]).assert_code(3);
    project.write(
        project.depute_home().join("config.toml"),
        "[models.mock-model]\ninput_price = 10.0\noutput_price = 30.0\n",
    );
    let flags = ["--resume", "last", "--budget-usd", "0.25", "--max-turns", "100", "again"];
    assert_eq!(project.run(&mock, flags).json()["status"], "budget_limit");
}

#[test]
fn a_budget_too_small_for_a_fan_out_finishes_some_items_rather_than_none() {
    let items: Vec<_> = (0..30).collect();
    let mock = delegating(json!({"prompt": "{item}", "items": items}), |request| {
        if request.turn() < 7 { endless(request) } else { say("done") }
    });
    let result = project().run(&mock, ["--budget-tokens", "80000", "go"]).json();
    let children = &result["agents"].as_array().unwrap()[1..];
    let done: Vec<_> = children.iter().filter(|child| child["status"] == "completed").collect();
    let on_done: u64 = done.iter().map(|child| total(&child["usage"])).sum();
    assert!(done.len() < 30 && on_done > 40_000, "{} items took {on_done}", done.len());
}
