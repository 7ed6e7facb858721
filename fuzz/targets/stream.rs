//! A response body gives the same reply however it is split, and that reply can be stored and replayed.
#![no_main]

use depute_model::{Api, Completion, Reply, assemble_stream};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for api in [Api::Anthropic, Api::OpenaiChat, Api::OpenaiResponses] {
        let whole = assemble_stream(api, [body]).ok();
        let split = assemble_stream(api, body.chunks(1 + body.len() % 7)).ok();
        assert_eq!(whole.as_ref().map(essence), split.as_ref().map(essence));

        let Some(Completion { reply, .. }) = whole else { continue };
        for call in &reply.calls {
            assert!(!call.id.is_empty() && !call.name.is_empty() && call.arguments.is_object());
        }
        // The log wraps a reply in further levels, and must be able to read it back.
        let stored = serde_json::to_string(&[[&reply]]).unwrap();
        let [[read]]: [[Reply; 1]; 1] = serde_json::from_str(&stored).unwrap();
        assert_eq!((read.text, read.calls.len()), (reply.text, reply.calls.len()));
    }
});

/// All but the calls' ids, which are made up where the server gave none.
fn essence(Completion { reply, stop, usage }: &Completion) -> impl PartialEq + std::fmt::Debug {
    let calls: Vec<_> =
        reply.calls.iter().map(|call| (&call.name, &call.arguments, &call.fault)).collect();
    (&reply.text, &reply.thinking, calls, stop, usage)
}
