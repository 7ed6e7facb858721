//! A span, and its form in OTLP's JSON.

use serde_json::{Value, json};

const STATUS_ERROR: u8 = 2;

#[derive(Clone, Copy)]
pub enum Kind {
    Internal = 1,
    Client = 3,
}

#[derive(Clone, Copy)]
pub struct SpanId {
    trace: u128,
    span: u64,
}

pub struct Span {
    pub id: SpanId,
    parent: Option<SpanId>,
    name: String,
    kind: Kind,
    /// The start and the end are in milliseconds since 1970.
    start: u64,
    end: u64,
    failed: bool,
    attributes: Vec<(&'static str, Value)>,
}

impl Span {
    /// Starts a span. A span without a parent begins a trace.
    pub fn start(
        operation: &str,
        subject: &str,
        kind: Kind,
        parent: Option<SpanId>,
        at: u64,
    ) -> Self {
        let trace = parent.map_or_else(|| fastrand::u128(1..), |parent| parent.trace);
        Self {
            id: SpanId { trace, span: fastrand::u64(1..) },
            parent,
            name: format!("{operation} {subject}"),
            kind,
            start: at,
            end: at,
            failed: false,
            attributes: vec![("gen_ai.operation.name", operation.into())],
        }
    }

    /// Adds an attribute, unless its value is null.
    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.attributes.extend(Some((key, value.into())).filter(|(_, value)| !value.is_null()));
        self
    }

    pub fn end(self, at: u64, error: Option<&str>) -> Self {
        Self { end: at, failed: error.is_some(), ..self }.with("error.type", error)
    }

    pub fn to_json(&self) -> Value {
        let hex = |id: SpanId| format!("{:016x}", id.span);
        let nanoseconds = |ms: u64| (u128::from(ms) * 1_000_000).to_string();
        let attributes = self.attributes.iter().map(|(key, value)| attribute(key, value));
        json!({
            "traceId": format!("{:032x}", self.id.trace),
            "spanId": hex(self.id),
            "parentSpanId": self.parent.map(hex).unwrap_or_default(),
            "name": self.name,
            "kind": self.kind as u8,
            "startTimeUnixNano": nanoseconds(self.start),
            "endTimeUnixNano": nanoseconds(self.end),
            "attributes": attributes.collect::<Value>(),
            "status": if self.failed { json!({"code": STATUS_ERROR}) } else { json!({}) },
        })
    }
}

pub fn attribute(key: &str, value: &Value) -> Value {
    json!({"key": key, "value": tagged(value)})
}

fn tagged(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => json!({"doubleValue": number}),
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::Array(items) => {
            json!({"arrayValue": {"values": items.iter().map(tagged).collect::<Value>()}})
        }
        text => json!({"stringValue": text}),
    }
}
