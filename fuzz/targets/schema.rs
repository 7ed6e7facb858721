//! The schema of an MCP tool's arguments.
#![no_main]

#[path = "../../crates/depute-tools/src/mcp/names.rs"]
mod names;
#[path = "../../crates/depute-tools/src/mcp/schema/mod.rs"]
mod schema;

use serde_json::Value;

use self::schema::{Portable, portable};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(given @ Value::Object(_)) = serde_json::from_slice(bytes) else { return };
    let Portable { schema, renamed } = portable(&given);
    assert_eq!(depute_testkit::check_tool_schema(&schema), Ok(()), "{schema}");
    assert!(renamed.keys().all(|name| schema["properties"].get(name).is_some()), "{renamed:?}");
    assert!(schema.to_string().len() < (64 << 10) + 8 * bytes.len());
});
