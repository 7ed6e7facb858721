//! The table on stdout, and the figures in it.

use std::fmt::Display;
use std::time::{Duration, Instant};

pub fn header() {
    println!("| Measure | Result | Target |\n|---|---|---|");
}

pub fn row(measure: impl Display, result: impl Display, target: &str) {
    println!("| {measure} | {result} | {target} |");
}

pub fn time(duration: Duration) -> String {
    match duration.as_secs_f64() * 1e3 {
        ms @ 1000.0.. => format!("{:.2} s", ms / 1e3),
        ms @ 100.0.. => format!("{ms:.0} ms"),
        ms => format!("{ms:.2} ms"),
    }
}

pub fn mebibytes(bytes: usize) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

pub fn median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort_unstable();
    times[times.len() / 2]
}

/// The median time of five runs.
pub fn timed(mut work: impl FnMut()) -> Duration {
    median((0..5).map(|_| {
        let started = Instant::now();
        work();
        started.elapsed()
    }))
}
