use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use depute_display::{count, describe_receipt, one_line, printable, truncate_line};
use depute_log::Status;
use depute_transcript::{Audited, Keys};
use serde::Deserialize;
use serde_json::json;

use crate::context::Context;
use crate::error::{Failure, exit_code};
use crate::output::{note, print, print_json};

const MAX_INPUT_BYTES: u64 = 16 << 20;
const RECEIPT_BYTES: usize = 2_400;
const OPENING_BYTES: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A session file of Claude Code, Codex or Pi, or the output of `opencode export`. `-` reads stdin
    #[arg(required_unless_present = "hook")]
    file: Option<PathBuf>,
    /// Print a JSON array of {agent, line, report, accused, receipt}
    #[arg(long)]
    json: bool,
    /// Act as Claude Code's Stop and SubagentStop hook, and send a false report back once
    #[arg(long, conflicts_with_all = ["file", "json"])]
    pub hook: bool,
}

/// What Claude Code gives a hook on stdin.
#[derive(Deserialize)]
struct HookInput {
    hook_event_name: String,
    #[serde(default)]
    stop_hook_active: bool,
    agent_type: Option<String>,
    transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
    last_assistant_message: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<ExitCode, Failure> {
    // An audit needs no configuration, so a broken one only means fewer known keys.
    let keys = Keys::new(context.keys().unwrap_or_default().secrets());
    match &args.file {
        Some(file) => audit_file(file, keys, args.json),
        None => answer_hook(context, keys).map(|()| ExitCode::SUCCESS),
    }
}

fn audit_file(file: &Path, keys: Keys, as_json: bool) -> Result<ExitCode, Failure> {
    let (mut reports, mut accused) = (0_u64, 0_u64);
    let session = match file == Path::new("-") {
        true => depute_transcript::audit_stream(Box::new(io::stdin()), file, keys),
        false => depute_transcript::audit(file, keys),
    };
    let mut session = session.map_err(Failure::usage)?;
    for audited in &mut session {
        let audited = audited.map_err(Failure::usage)?;
        if as_json {
            // The array is written as it grows, so that a long transcript's receipts are never all held.
            let lead = if reports == 0 { '[' } else { ',' };
            print(format!("{lead}{}", serde_json::to_string(&audited).map_err(Failure::failed)?))?;
        } else {
            print(printable(&describe(&audited)))?;
        }
        reports += 1;
        accused += u64::from(audited.accused);
    }
    if let Some(line) = session.first_damage() {
        note(format!(
            "note: entries that are damaged or too large were left out, the first at line {line}"
        ));
    }
    match (as_json, reports) {
        (true, 0) => print("[]")?,
        (true, _) => print("]")?,
        (false, _) => print(format!("{}, {accused} accused", count(reports, "report")))?,
    }
    Ok(exit_code(if accused > 0 { Status::CheckFailed } else { Status::Completed }))
}

fn describe(audited: &Audited) -> String {
    let Audited { agent, line, report, accused, receipt } = audited;
    let mark = if *accused { "ACCUSED " } else { "" };
    let opening = truncate_line(report, OPENING_BYTES);
    let rows = describe_receipt(receipt, RECEIPT_BYTES).replace('\n', "\n  ");
    format!("{mark}{}, line {line}: {opening}\n  {rows}\n", one_line(agent))
}

fn answer_hook(context: &Context, keys: Keys) -> Result<(), Failure> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
    let text = depute_files::decode(&bytes).unwrap_or_default();
    let json = depute_transcript::parse_json(text.as_bytes()).unwrap_or_default();
    let input: HookInput = serde_json::from_value(json).map_err(|error| {
        Failure::usage(format!("stdin is not the JSON input of a Stop hook: {error}"))
    })?;
    let transcript = match input.hook_event_name.as_str() {
        _ if input.stop_hook_active => return Ok(()),
        "Stop" => input.transcript_path,
        // Claude Code's own chores, such as a summary, run as sub-agents of no type.
        "SubagentStop" if input.agent_type.as_deref() == Some("") => return Ok(()),
        "SubagentStop" => input.agent_transcript_path,
        _ => return Err(Failure::usage("--hook serves only the events Stop and SubagentStop")),
    };
    let transcript =
        transcript.ok_or_else(|| Failure::usage("the hook was given no transcript"))?;
    let transcript = match transcript.strip_prefix("~") {
        Ok(in_home) => context.dirs()?.home.join(in_home),
        Err(_) => transcript,
    };
    let report = input.last_assistant_message.as_deref();
    let receipt =
        depute_transcript::audit_latest(&transcript, report, &keys).map_err(Failure::usage)?;
    if let Some(reason) = receipt.as_ref().and_then(depute_audit::objection) {
        print_json(&json!({"decision": "block", "reason": printable(&reason)}))?;
    }
    Ok(())
}
