//! No transcript makes its reader panic, and only a warning that accuses marks a report as accused.
#![no_main]

use std::io::Cursor;

use depute_transcript::{Keys, audit_stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let stream = Box::new(Cursor::new(bytes.to_vec()));
    for audited in
        audit_stream(stream, "".as_ref(), Keys::default()).into_iter().flatten().flatten()
    {
        let warnings = &audited.receipt.warnings;
        assert_eq!(audited.accused, warnings.iter().any(|warning| warning.code.accuses()));
    }
});
