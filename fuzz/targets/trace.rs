//! What bash writes down while it runs a script. The script can write there too.
//!
//! The input is the script, a NUL and the record.
#![no_main]
#![allow(dead_code)]

#[path = "../../crates/depute-shell/src/outline.rs"]
mod outline;
#[path = "../../crates/depute-shell/src/script.rs"]
mod script;
#[path = "../../crates/depute-shell/src/stages.rs"]
mod stages;

use std::io::{Seek, SeekFrom, Write};

use depute_shell::End;

use self::outline::Outline;
use self::script::Script;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == 0);
    let (Some(Ok(text)), Some(record)) = (parts.next().map(str::from_utf8), parts.next()) else {
        return;
    };
    let outline = Outline::of(text);
    let script =
        Script::store("", text, outline.needs_final_mark(), &std::env::temp_dir()).unwrap();
    let mut file = script.as_stdin().unwrap();
    file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(record)).unwrap();
    let trace = script.trace().unwrap();
    assert!(trace.final_folder.is_none_or(|folder| folder.is_absolute()));
    // A command that was cut short implies no exit code, so each must have been written down.
    for stage in stages::stages(&outline, &trace.marks, End::Cancelled) {
        let is_noted = |code| trace.marks.iter().any(|mark| mark.codes_before.contains(&code));
        assert!(stage.exit.is_none_or(is_noted), "{stage:?}");
    }
});
