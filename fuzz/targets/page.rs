//! A fetched page on its way to Markdown.
//!
//! The input is the content type, a line break and the body.
#![no_main]

#[path = "../../crates/depute-tools/src/web_fetch/complexity.rs"]
mod complexity;
#[path = "../../crates/depute-tools/src/web_fetch/markdown.rs"]
mod markdown;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let (Some(Ok(kind)), Some(body)) = (parts.next().map(str::from_utf8), parts.next()) else {
        return;
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let read = |body: &[u8]| {
        let url = "https://example.test/a/b".parse().unwrap();
        runtime.block_on(markdown::of_body(url, kind.to_owned(), body.to_vec()))
    };
    let Ok(text) = read(body) else { return };
    // Whatever follows the first paragraph, that paragraph is read.
    if kind == "text/html" && body.is_ascii() {
        let longer = read(&[b"<p>Opening words</p>", body].concat());
        assert!(longer.is_err() || longer.is_ok_and(|it| it.contains("Opening words")), "{text}");
    }
});
