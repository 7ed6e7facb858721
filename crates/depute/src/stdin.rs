//! Piped input, which is added to the prompt.

use std::io::{self, IsTerminal, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::error::Failure;
use crate::output::note;

const MAX_BYTES: u64 = 16 << 20;
const PATIENCE_WITH_PROMPT_SECONDS: i64 = 1;
const PATIENCE_WITHOUT_PROMPT_SECONDS: i64 = 10;

/// The prompt and what was piped in. Scripts often leave stdin open and unused, so a silent pipe is given up on,
/// unless the prompt is `-` or ends with it.
pub fn prompt_with_input(
    prompt: Option<String>,
    is_needed: bool,
) -> Result<Option<String>, Failure> {
    let prompt = prompt.unwrap_or_default();
    let (prompt, patience) =
        match prompt.strip_suffix('-').filter(|rest| rest.is_empty() || rest.ends_with(' ')) {
            Some(rest) => (rest, None),
            None if prompt.is_empty() && is_needed => ("", Some(PATIENCE_WITHOUT_PROMPT_SECONDS)),
            None => (prompt.as_str(), Some(PATIENCE_WITH_PROMPT_SECONDS)),
        };
    let input = read(patience)?;
    let parts: Vec<_> =
        [prompt, input.trim_end()].into_iter().filter(|part| !part.trim().is_empty()).collect();
    Ok((!parts.is_empty()).then(|| parts.join("\n\n")))
}

fn read(patience: Option<i64>) -> Result<String, Failure> {
    let stdin = io::stdin();
    if let Some(tv_sec) = patience {
        if stdin.is_terminal() {
            return Ok(String::new());
        }
        if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec { tv_sec, tv_nsec: 0 }))
            == Ok(0)
        {
            note(
                "Nothing came on stdin, so it is left out. To wait for it, end the prompt with \" -\".",
            );
            return Ok(String::new());
        }
    }
    let mut bytes = Vec::new();
    stdin.lock().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Failure::usage(
            "stdin holds over 16 MiB. Save it to a file, and name the file in the prompt",
        ));
    }
    let text = depute_files::decode(&bytes)
        .ok_or_else(|| Failure::usage("stdin is binary. Name the file in the prompt instead"))?;
    Ok(text.into_string())
}
