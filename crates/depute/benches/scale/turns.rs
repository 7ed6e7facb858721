//! One agent over many turns.

use std::time::Duration;

use depute_testkit::{Api, Project, Reply};

use crate::drive::{Step, drive, drive_alone, read};
use crate::table::{mebibytes, median, row, time};
use crate::{project, scaled};

const WINDOW: u64 = 16_000;
const PAGE_LINES: usize = 20;

pub fn small_window() {
    let count = scaled(2_000);
    let (project, calls) = paging(count);
    let flags = ["--context-window", &WINDOW.to_string()];
    let steps = drive(&project, &flags, calls, |_| Reply::text("Pages were read.")).steps;
    assert!(steps.iter().all(|step| step.has_prompt && step.tokens <= WINDOW));
    assert_each_page_was_read(&steps);

    // Means, so that trims and summaries count; the second tenth, so that the window has filled.
    let [early, late] = [1, 9].map(|tenth| {
        let part = &steps[1 + count * tenth / 10..=count * (tenth + 1) / 10];
        let mean = part.iter().map(|step| step.took).sum::<Duration>() / part.len() as u32;
        format!("{}, {}", time(mean), mebibytes(part[part.len() - 1].holds.memory))
    });
    let measure = format!("{count} turns in a {WINDOW}-token window: a turn, early and late");
    row(measure, format!("{early} → {late}"), "flat");
}

pub fn long_history() {
    const SAMPLES: usize = 21;
    let bytes = scaled(1_000_000);
    let (project, mut calls) = paging(2 * SAMPLES + 1);
    let filler = "A long line of thought, set down in full.\n";
    calls[SAMPLES] = calls[SAMPLES].clone().and_text(filler.repeat(bytes.div_ceil(filler.len())));
    let steps = drive_alone(&project, &["--context-window", "2000000"], calls).steps;
    assert_each_page_was_read(&steps);

    let (short, long) = (&steps[1..=SAMPLES], &steps[SAMPLES + 2..]);
    assert!(long.iter().all(|step| step.bytes >= bytes));
    for part in [short, long] {
        let measure = format!("A turn with a history of {} kB", part[SAMPLES / 2].bytes / 1000);
        row(measure, time(median(part.iter().map(|step| step.took))), "");
    }
}

pub fn cache_share() {
    for api in Api::ALL {
        let (project, calls) = paging(49);
        let record = drive_alone(&project, &["--api", api.flag()], calls);
        assert_each_page_was_read(&record.steps);
        let billed = record.billed;
        assert_eq!(record.output["usage"]["cache_read"], billed.cache_read);
        let share = 100.0 * billed.cache_read as f64 / (billed.total() - billed.output) as f64;
        let measure = format!("Input read from the cache in 50 turns, `{}`", api.flag());
        row(measure, format!("{share:.1}%"), "at least 90%");
    }
}

/// A file of `count` pages, and the calls that read one each.
fn paging(count: usize) -> (Project, Vec<Reply>) {
    let project = project();
    let page = |number| format!("This line is on page {number} of the book.\n").repeat(PAGE_LINES);
    project.write("book.txt", (0..count).map(page).collect::<String>());
    (project, (0..count).map(|page| read("book.txt", page * PAGE_LINES + 1, PAGE_LINES)).collect())
}

fn assert_each_page_was_read(steps: &[Step]) {
    for (page, step) in steps[1..].iter().enumerate() {
        step.expect_result(&format!("page {page} "));
    }
}
