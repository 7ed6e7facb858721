use std::io::{BufRead, BufReader};

use serde_json::json;

use super::client::{first_request, post, receive, send, take_turn, thinks_and_reads};
use crate::{Api, Latch, Mock, Reply};

#[test]
fn every_api_gives_the_same_view() {
    for api in Api::ALL {
        let mock = thinks_and_reads();
        let prompt = "Rules.\n<task>\nFind \"它\"\n</task>";
        let mut body = first_request(api, prompt);
        (0..4).for_each(|_| take_turn(&mock, api, &mut body));
        let requests = mock.requests();
        let last = &requests[3];
        assert_eq!(requests.iter().map(|request| request.turn()).collect::<Vec<_>>(), [0, 1, 2, 3]);
        assert_eq!((last.system.as_str(), last.max_output_tokens), ("Be brief.", Some(9)));
        assert_eq!((last.is_child(), last.task()), (true, "Find \"它\""));
        assert_eq!(last.user_text(), format!("{prompt}\ngo on\ngo on\ngo on"));
        assert_eq!((last.results().len(), last.last_results()), (3, vec!["text of a"]));
        assert_eq!(last.messages[1].calls[0].arguments, json!({"path": r"dir\a"}));
        assert!(last.offers("read") && last.contains(prompt) && last.contains(r"dir\a"));
        assert!(!last.contains("absent"));
        assert_eq!(last.body["model"], "m");
        assert!(last.conversation.reused > 0, "a continued conversation is not parsed again");
    }
}

#[test]
fn a_repeated_prefix_is_read_from_the_cache() {
    for (api, marked) in [
        (Api::Anthropic, false),
        (Api::Anthropic, true),
        (Api::Chat, false),
        (Api::Responses, false),
    ] {
        let mock = thinks_and_reads();
        let mut body = first_request(api, &"long ".repeat(1000));
        if marked {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
        (0..2).for_each(|_| take_turn(&mock, api, &mut body));
        let [first, second] = [0, 1].map(|index| mock.requests()[index].tokens());
        let billed = mock.billed();
        let expected = match (api, marked) {
            (Api::Anthropic, false) => (first + second, 0, 0),
            (Api::Anthropic, true) => (0, first, second),
            _ => (second, first, 0),
        };
        assert_eq!((billed.input, billed.cache_read, billed.cache_write), expected, "{api:?}");
    }
}

#[test]
fn broken_streams_never_finish_and_are_not_billed() {
    for (api, ending) in Api::ALL.into_iter().zip(["message_stop", "[DONE]", "response.completed"])
    {
        let mock = Mock::start(|request| match request.last_user_text() {
            "cut" => Reply::text("abcdWXYZ").cut(),
            "error" => Reply::text("abcdWXYZ").error_midstream(),
            "drop" => Reply::dropped(),
            "busy" => Reply::status(429, "{}").header("retry-after", 2),
            _ => Reply::text("abcdWXYZ"),
        });
        let ask = |prompt| post(&mock, api, &first_request(api, prompt));
        for broken in [ask("cut"), ask("error")] {
            assert!(
                broken.contains("abcd") && !broken.contains("WXYZ") && !broken.contains(ending)
            );
        }
        assert!(ask("error").contains("Overloaded"));
        assert_eq!(ask("drop"), "");
        assert!(ask("busy").contains("retry-after: 2"));
        assert_eq!(mock.billed().total(), 0);
        assert!(ask("whole").contains(ending));
        assert_eq!(mock.billed().output, 2);
    }
}

#[test]
fn keep_alives_carry_no_content() {
    let mock = Mock::start(|_| Reply::text("never").keep_alives_only());
    let connection = send(&mock, Api::Chat, "key", &first_request(Api::Chat, "hi").to_string());
    let lines = BufReader::new(connection).lines().map(Result::unwrap);
    let events =
        lines.skip_while(|line| !line.starts_with("data:")).filter(|line| !line.is_empty());
    assert_eq!(events.skip(1).take(2).collect::<Vec<_>>(), [": keep-alive"; 2]);
}

#[test]
fn a_gate_holds_a_thousand_requests() {
    let latch = Latch::new();
    let held = Reply::text("released").when(&latch);
    let mock = Mock::start(move |_| held.clone());
    let body = first_request(Api::Chat, "hi").to_string();
    let connections: Vec<_> = (0..1000).map(|_| send(&mock, Api::Chat, "key", &body)).collect();
    mock.wait_for(|requests| requests.len() == 1000);
    assert_eq!((mock.peak_in_flight(), mock.billed().total()), (1000, 0));
    latch.open();
    assert!(connections.into_iter().all(|connection| receive(connection).contains("[DONE]")));
}
