//! Takes the keys out of an event's texts. Its numbers and its shape stay as they are.

use depute_files::Redactor;
use serde_json::Value;

use crate::Event;

/// These fields hold hashes, in which a short key of digits may turn up by chance.
const HASHES: [&str; 3] = ["before", "after", "fingerprint"];

/// The event's stored form, and the event as that reads if it held a key.
pub(crate) fn stored_form(
    event: &Event,
    redactor: &Redactor,
) -> serde_json::Result<(String, Option<Event>)> {
    let body = serde_json::to_string(event)?;
    let is_in_body =
        |key: &String| body.contains(Value::from(key.as_str()).to_string().trim_matches('"'));
    if !redactor.secrets().iter().any(is_in_body) {
        return Ok((body, None));
    }
    let mut value = serde_json::to_value(event)?;
    // In a reply, a model has chosen the names of the fields.
    redact(
        &mut value,
        redactor,
        if matches!(event, Event::Replied { .. }) { &[] } else { &HASHES },
    );
    let body = value.to_string();
    let clean = serde_json::from_str(&body)?;
    Ok((body, Some(clean)))
}

fn redact(value: &mut Value, redactor: &Redactor, spared: &[&str]) {
    match value {
        Value::String(text) => *text = redactor.redact(std::mem::take(text)).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, redactor, spared)),
        Value::Object(fields) => {
            let texts = fields.iter_mut().filter(|(name, _)| !spared.contains(&name.as_str()));
            texts.for_each(|(_, field)| redact(field, redactor, spared));
        }
        _ => {}
    }
}
