//! The OTLP/HTTP endpoint that the standard `OTEL_*` variables describe.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use reqwest::{Client, Url, redirect};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::span::{Span, attribute};

const DEFAULT_TIMEOUT_MS: u64 = 10_000;

pub struct Collector {
    url: Url,
    headers: HeaderMap,
    timeout: Duration,
    resource: Value,
    client: OnceCell<Client>,
}

impl Collector {
    /// Reads the `OTEL_*` variables. An error quotes no value, since a value may be a secret.
    pub fn from_env(env: &BTreeMap<String, String>) -> Result<Option<Self>, &'static str> {
        let variable =
            |name: &str| env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        let is = |name, wanted| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(wanted));
        let setting = |name: &str| {
            variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
                .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some(endpoint) = setting("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
        if setting("PROTOCOL") == Some("grpc") {
            return Err("gRPC is not supported; set OTEL_EXPORTER_OTLP_PROTOCOL to http/json");
        }
        let url = match variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
            Some(whole) => Url::parse(whole),
            None => Url::parse(&format!("{}/v1/traces", endpoint.trim_end_matches('/'))),
        };
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let headers = pairs(setting("HEADERS"))
            .map(|(name, value)| name.parse().ok().zip(value.parse().ok()))
            .collect::<Option<HeaderMap>>();
        let timeout_ms = setting("TIMEOUT").and_then(|ms| ms.parse().ok()).filter(|ms| *ms > 0);

        let mut resource = BTreeMap::from([
            ("service.name", "depute".to_owned()),
            ("service.version", env!("CARGO_PKG_VERSION").to_owned()),
        ]);
        resource.extend(pairs(variable("OTEL_RESOURCE_ATTRIBUTES")));
        resource.extend(variable("OTEL_SERVICE_NAME").map(|name| ("service.name", name.into())));
        Ok(Some(Self {
            url: url.ok_or("the OTLP endpoint must be a URL such as http://localhost:4318")?,
            headers: headers.ok_or("the OTLP headers must be written name=value,name=value")?,
            timeout: Duration::from_millis(timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS)),
            resource: resource
                .into_iter()
                .map(|(key, text)| attribute(key, &text.into()))
                .collect(),
            client: OnceCell::new(),
        }))
    }

    pub async fn post(&self, spans: &[Span]) -> reqwest::Result<()> {
        // A redirect would carry the headers to a host that the user did not name.
        let build = async || depute_model::http_client().redirect(redirect::Policy::none()).build();
        let body = json!({"resourceSpans": [{
            "resource": {"attributes": self.resource},
            "scopeSpans": [{
                "scope": {"name": "depute", "version": env!("CARGO_PKG_VERSION")},
                "spans": spans.iter().map(Span::to_json).collect::<Value>(),
            }],
        }]});
        let request = self.client.get_or_try_init(build).await?.post(self.url.clone());
        let request = request.headers(self.headers.clone()).timeout(self.timeout).json(&body);
        request.send().await?.error_for_status().map(drop)
    }
}

/// Reads `name=value,name=value`, with percent-encoded values.
fn pairs(list: Option<&str>) -> impl Iterator<Item = (&str, String)> {
    let pairs = list.unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| {
        (name.trim(), percent_decode_str(value.trim()).decode_utf8_lossy().into_owned())
    })
}
