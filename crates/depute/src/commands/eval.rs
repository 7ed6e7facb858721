use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::value_parser;
use depute_batch::{Eval, EvalRequest, Row, Score, Strategy};
use depute_display::{cost, duration, one_line, percent_range, tokens};
use depute_log::Status;
use depute_report::{EvalRow, eval_page};
use serde_json::json;

use crate::attempts::AttemptFlags;
use crate::bar::bar;
use crate::context::Context;
use crate::error::{Failure, exit_code};
use crate::flags::{Format, RunFlags};
use crate::output::{note, print_json, print_table};
use crate::progress::note_warnings;
use crate::signals;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of tasks, or one task: prompt.md, repo/ and verify
    dir: PathBuf,
    /// The tasks to run, in this order [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    tasks: Vec<String>,
    /// The strategies to compare. There is also `attempts`, which --attempts adds
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_values_t = Strategy::USUAL)]
    strategies: Vec<Strategy>,
    /// Runs of each task under each strategy
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1_000))]
    repeats: u32,
    /// Stop one run after this long, and score what it has
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    run_time_limit: u32,
    /// Stop the whole eval after this long. The same command goes on from there
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    time_limit: Option<u32>,
    /// Run the children on workers
    #[arg(long)]
    remote: bool,
    /// Make every run again, whatever scores are stored
    #[arg(long)]
    fresh: bool,
    /// Print the table and every run as JSON
    #[arg(long)]
    json: bool,
    /// Also write the results as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    attempts: AttemptFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let as_json = args.json || args.flags.output != Format::Text;
    let mut options = args.attempts.added_to(args.flags.into_options(context)?, args.remote);
    if args.remote {
        options.flags.nats = Some(context.require_workers(&options)?);
        options.experiment.remote = true;
        // A run that waits for workers must say so.
        options.on_open = Some(|log, _options| {
            crate::notices::follow(log, note);
            #[cfg(feature = "otel")]
            crate::telemetry::export(log, &_options.env);
        });
    }
    let request = EvalRequest {
        dir: args.dir,
        tasks: args.tasks,
        strategies: args
            .strategies
            .into_iter()
            .chain(args.attempts.attempts.map(|_| Strategy::Attempts))
            .collect(),
        repeats: args.repeats,
        run_time_limit: Duration::from_secs(args.run_time_limit.into()),
        fresh: args.fresh,
    };
    let config = context.config()?;
    note_warnings(&config);
    let eval = Eval::open(options, &config, request).await?;
    if !eval.hides_verifiers() {
        note("warning: commands run without a sandbox, so an agent could read a verifier");
    }
    let interrupted = signals::interruption()?;
    let stop = interrupted.child_token();
    if let Some(seconds) = args.time_limit {
        let stop = stop.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(seconds.into())).await;
            stop.cancel();
        });
    }

    let stored = eval.scores().len();
    if stored > 0 {
        note(format!("{stored} of these runs are stored already. --fresh makes them again."));
    }
    let progress = bar(eval.run_count() - stored);
    let outcome = eval
        .run(&stop, |score| {
            progress.suspend(|| note(describe(score)));
            progress.inc(1);
        })
        .await;
    progress.finish_and_clear();
    outcome?;

    let scores = eval.scores();
    let (rows, by_task) = (eval.rows(&scores), eval.rows_by_task(&scores));
    if as_json {
        print_json(&json!({"model": eval.model(), "strategies": rows, "runs": scores}))?;
    } else {
        print_rows(&rows)?;
    }
    if let Some(path) = args.html {
        let rows: Vec<_> = rows.into_iter().chain(by_task).map(page_row).collect();
        std::fs::write(&path, eval_page(eval.model(), &rows))
            .map_err(|error| Failure::failed(format!("--html {}: {error}", path.display())))?;
    }
    if scores.len() == eval.run_count() {
        return Ok(ExitCode::SUCCESS);
    }
    note(format!(
        "Stopped after {} of {} runs. Run the same command again to go on.",
        scores.len(),
        eval.run_count()
    ));
    let status = if interrupted.is_cancelled() { Status::Interrupted } else { Status::BudgetLimit };
    Ok(exit_code(status))
}

fn describe(score: &Score) -> String {
    format!(
        "{} {} · {} · {} in {} · session {}",
        if score.passed { "pass" } else { "FAIL" },
        one_line(&score.task),
        score.strategy,
        score.status,
        duration(score.elapsed_ms),
        score.session
    )
}

fn print_rows(rows: &[Row]) -> io::Result<()> {
    let header = [
        "STRATEGY",
        "PASSED",
        "95% INTERVAL",
        "MAIN PEAK",
        "TOKENS",
        "COST",
        "FALSE CLAIMS",
        "UNFLAGGED",
        "DELEGATED",
        "TIMED OUT",
    ];
    let cells = |row: &Row| {
        let percent = 100.0 * f64::from(row.passed) / f64::from(row.runs.max(1));
        [
            row.strategy.to_string(),
            format!("{}/{} ({percent:.0}%)", row.passed, row.runs),
            percent_range(row.pass_interval),
            tokens(row.main_peak),
            tokens(row.total_tokens),
            row.cost_usd.map_or_else(|| "unknown".to_owned(), |usd| cost(Some(usd))),
            row.false_claims.to_string(),
            row.unflagged.to_string(),
            row.delegated.to_string(),
            row.timed_out.to_string(),
        ]
    };
    print_table(header, rows.iter().map(cells))
}

fn page_row(row: Row) -> EvalRow {
    EvalRow {
        task: row.task,
        strategy: row.strategy.to_string(),
        runs: row.runs,
        passed: row.passed,
        pass_interval: row.pass_interval,
        main_peak: row.main_peak,
        total_tokens: row.total_tokens,
        cost_usd: row.cost_usd,
        false_claims: row.false_claims,
        unflagged_wrong_reports: row.unflagged,
    }
}
