//! The least HTTP client, and valid requests for the tests to spoil.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::{Api, DEADLINE, Mock, Reply};

pub fn send(mock: &Mock, api: Api, key: &str, body: &str) -> TcpStream {
    let mut connection = TcpStream::connect(mock.url().trim_start_matches("http://")).unwrap();
    connection.set_read_timeout(Some(DEADLINE)).unwrap();
    let head = format!(
        "anthropic-version: 2023-06-01\r\nx-api-key: {key}\r\ncontent-length: {}",
        body.len()
    );
    connection
        .write_all(format!("POST {} HTTP/1.0\r\n{head}\r\n\r\n{body}", api.path()).as_bytes())
        .unwrap();
    connection
}

pub fn receive(mut connection: TcpStream) -> String {
    let mut response = String::new();
    connection.read_to_string(&mut response).unwrap();
    response
}

pub fn post(mock: &Mock, api: Api, body: &Value) -> String {
    receive(send(mock, api, "key", &body.to_string()))
}

/// The last value of `field` in a response that begins with `prefix`.
fn issued(response: &str, field: &str, prefix: &str) -> String {
    let (_, rest) = response.rsplit_once(&format!("\"{field}\":\"{prefix}")).unwrap();
    format!("{prefix}{}", rest.split('"').next().unwrap())
}

pub fn thinks_and_reads() -> Mock {
    Mock::start(|_| Reply::call("read", json!({"path": r"dir\a"})).thinking("hm"))
}

pub fn first_request(api: Api, prompt: &str) -> Value {
    let (user, schema) = (json!({"role": "user", "content": prompt}), json!({"type": "object"}));
    match api {
        Api::Anthropic => json!({
            "model": "m", "stream": true, "max_tokens": 9, "system": "Be brief.",
            "tools": [{"name": "read", "input_schema": schema}], "messages": [user],
        }),
        Api::Chat => json!({
            "model": "m", "stream": true, "max_tokens": 9, "stream_options": {"include_usage": true},
            "tools": [{"type": "function", "function": {"name": "read", "parameters": schema}}],
            "messages": [{"role": "system", "content": "Be brief."}, user],
        }),
        Api::Responses => json!({
            "model": "m", "stream": true, "max_output_tokens": 9, "instructions": "Be brief.",
            "tools": [{"type": "function", "name": "read", "parameters": schema, "strict": false}], "input": [user],
        }),
    }
}

/// Posts `body` to [`thinks_and_reads`], then appends the reply, the call's result and more text.
pub fn take_turn(mock: &Mock, api: Api, body: &mut Value) {
    let response = post(mock, api, body);
    let arguments = r#"{"path":"dir\\a"}"#;
    let more = json!({"role": "user", "content": "go on"});
    let items = match api {
        Api::Anthropic => {
            let id = issued(&response, "id", "toolu_");
            vec![
                json!({"role": "assistant", "content": [
                    {"type": "thinking", "thinking": "hm", "signature": issued(&response, "signature", "sig_")},
                    {"type": "tool_use", "id": id, "name": "read", "input": {"path": r"dir\a"}},
                ]}),
                json!({"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": id, "content": "text of a"},
                    {"type": "text", "text": "go on"},
                ]}),
            ]
        }
        Api::Chat => {
            let id = issued(&response, "id", "call_");
            let call = json!({"id": id, "type": "function", "function": {"name": "read", "arguments": arguments}});
            vec![
                json!({"role": "assistant", "reasoning_content": "hm", "tool_calls": [call]}),
                json!({"role": "tool", "tool_call_id": id, "content": "text of a"}),
                more,
            ]
        }
        Api::Responses => {
            let (item, id) = (issued(&response, "id", "fc_"), issued(&response, "call_id", ""));
            vec![
                json!({"type": "reasoning", "summary": [], "encrypted_content": issued(&response, "encrypted_content", "")}),
                json!({"type": "function_call", "id": item, "call_id": id, "name": "read", "arguments": arguments}),
                json!({"type": "function_call_output", "call_id": id, "output": "text of a"}),
                more,
            ]
        }
    };
    body[if api == Api::Responses { "input" } else { "messages" }]
        .as_array_mut()
        .unwrap()
        .extend(items);
}
