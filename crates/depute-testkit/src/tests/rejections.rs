use serde_json::{Value, json};

use super::client::{first_request, post, receive, send, take_turn, thinks_and_reads};
use crate::{Api, Mock, Reply};

/// One change to a valid request, at a JSON pointer.
enum Edit {
    Set(&'static str, Value),
    Remove(&'static str),
}
use Edit::{Remove, Set};

impl Edit {
    fn apply(&self, body: &mut Value) {
        let (Set(pointer, _) | Remove(pointer)) = self;
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match (self, body.pointer_mut(parent).unwrap()) {
            (Set(_, value), Value::Array(items)) => {
                items.insert(key.parse().unwrap(), value.clone())
            }
            (Set(_, value), object) => object[key] = value.clone(),
            (Remove(_), Value::Array(items)) => drop(items.remove(key.parse().unwrap())),
            (Remove(_), object) => drop(object.as_object_mut().unwrap().shift_remove(key)),
        }
    }
}

/// Each edit spoils a conversation of two turns that the server has just accepted.
fn assert_rejected(api: Api, cases: &[(Edit, &str)]) {
    let mock = thinks_and_reads();
    let mut valid = first_request(api, "hi");
    take_turn(&mock, api, &mut valid);
    take_turn(&mock, api, &mut valid);
    assert!(post(&mock, api, &valid).contains("200 OK"));
    for (edit, reason) in cases {
        let mut body = valid.clone();
        edit.apply(&mut body);
        let response = post(&mock, api, &body);
        assert!(
            response.contains("400 Bad Request") && response.contains(reason),
            "{reason}: {response}"
        );
    }
    assert_eq!(mock.rejections().len(), cases.len());
}

#[test]
fn anthropic_rules() {
    let marked = json!({"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}});
    let unbound = "bound to a different conversation";
    assert_rejected(
        Api::Anthropic,
        &[
            (Remove("/messages/4/content/0"), "has no result"),
            (Remove("/messages/3/content/1"), "answers no call"),
            (Set("/messages/4/content/0", json!({"type": "text", "text": "x"})), "must come first"),
            (Set("/messages/4/content/1/text", json!(" ")), "must be non-empty"),
            (Set("/messages/4/content", json!([])), "non-empty content"),
            (Set("/messages/3/content/1/id", json!("functions.read:0")), "does not match"),
            (Set("/messages/3/content/1/input", json!("{")), "not a JSON object"),
            (Set("/system", Value::Array(vec![marked; 5])), "found 5"),
            (Set("/messages/5", json!({"role": "assistant", "content": "Sure"})), "prefill"),
            (Set("/system", json!("Be long.")), unbound),
            (Set("/tools/0/description", json!("new")), unbound),
            (Set("/messages/2/content/0/content", json!("trimmed")), unbound),
            (Set("/messages/3/content/0/thinking", json!("edited")), unbound),
            (Remove("/messages/1/content/0"), unbound),
            (Remove("/messages/3/content/0"), "was dropped"),
            (Set("/temperature", json!(0)), "temperature"),
            (Remove("/max_tokens"), "max_tokens is required"),
        ],
    );
}

#[test]
fn chat_rules() {
    assert_rejected(
        Api::Chat,
        &[
            (Remove("/messages/6"), "has no result"),
            (Set("/messages/6/tool_call_id", json!("other")), "answers no call"),
            (Set("/messages/6", json!({"role": "user", "content": "x"})), "must come first"),
            (Set("/messages/8", json!({"role": "system", "content": "x"})), "system message"),
            (Set("/messages/8", json!({"role": "assistant", "content": ""})), "needs content"),
            (Remove("/messages/2/reasoning_content"), "must be passed back"),
            (
                Set("/messages/5/tool_calls/0/function/arguments", json!("{\"pa")),
                "not a JSON object",
            ),
            (Set("/messages/5/tool_calls/0/id", json!("x".repeat(41))), "over 40"),
            (Set("/tools", json!([])), "empty list"),
            (Set("/tools/0/function/name", json!("a.b")), "does not match"),
            (Set("/max_completion_tokens", json!(9)), "both"),
        ],
    );
}

#[test]
fn responses_rules() {
    assert_rejected(
        Api::Responses,
        &[
            (Remove("/input/7"), "has no result"),
            (Remove("/input/5/encrypted_content"), "encrypted_content"),
            (Remove("/input/5/summary"), "summary"),
            (Remove("/input/5"), "needs its reasoning item"),
            (Remove("/input/6"), "the item that followed"),
            (Set("/input/6/arguments", json!("")), "not a JSON object"),
            (Remove("/tools/0/strict"), "strict: false"),
        ],
    );
}

#[test]
fn a_cache_mark_does_not_unbind_thinking() {
    let mock = thinks_and_reads();
    let mut body = first_request(Api::Anthropic, "hi");
    take_turn(&mock, Api::Anthropic, &mut body);
    body["messages"][0]["content"] =
        json!([{"text": "hi", "type": "text", "cache_control": {"type": "ephemeral"}}]);
    assert!(post(&mock, Api::Anthropic, &body).contains("200 OK"));
}

#[test]
fn keys_are_checked() {
    let body = first_request(Api::Chat, "hi").to_string();
    for (builder, key, status) in [
        (Mock::builder(), "", "401 Unauthorized"),
        (Mock::builder().key("right"), "wrong", "401 Unauthorized"),
        (Mock::builder().key("right"), "right", "200 OK"),
        (Mock::builder().keyless(), "", "200 OK"),
    ] {
        let mock = builder.start(|_| Reply::text("ok"));
        assert!(receive(send(&mock, Api::Chat, key, &body)).contains(status));
        assert_eq!(mock.rejections().is_empty(), status == "200 OK");
    }
}

#[test]
fn overflows_use_the_wording_of_their_api_and_are_counted_apart() {
    let mock = Mock::builder().window(100).start(|_| Reply::text("ok"));
    let wordings =
        ["tokens > 100 maximum", "maximum context length is 100", "exceeds the context window"];
    for (api, wording) in Api::ALL.into_iter().zip(wordings) {
        assert!(post(&mock, api, &first_request(api, &"x".repeat(400))).contains(wording));
    }
    assert_eq!((mock.overflows(), mock.rejections().len()), (3, 0));
}

#[test]
#[should_panic(expected = "the body ends early")]
fn an_unexamined_rejection_fails_the_test() {
    let mock = thinks_and_reads();
    receive(send(&mock, Api::Chat, "key", "{"));
}

#[test]
#[should_panic(expected = "the script panicked: no such turn")]
fn a_panic_in_the_script_fails_the_test() {
    let mock = Mock::start(|_| panic!("no such turn"));
    post(&mock, Api::Chat, &first_request(Api::Chat, "hi"));
}
