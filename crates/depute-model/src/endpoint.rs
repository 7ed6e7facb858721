//! A server's address, bound to the one key that may go there.

use std::sync::Arc;

use reqwest::{Method, RequestBuilder};
use url::Url;

use crate::http::Pools;
use crate::{Api, Preset, SelectError};

/// The provider name of an endpoint given with `--base-url`.
pub(crate) const CUSTOM: &str = "custom";

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub provider: String,
    pub preset: Option<&'static Preset>,
    pub api: Api,
    pub base: Url,
    /// Whether the user chose the address.
    pub has_custom_url: bool,
    pub key: Option<String>,
    /// The variable that the key came from, or should come from.
    pub key_variable: Option<String>,
    pub default_model: Option<String>,
    pub max_concurrent: Option<usize>,
    pub pools: Arc<Pools>,
}

/// Reads a base URL as people write it: perhaps without a scheme, or with the route left on.
pub(crate) fn parse_base(provider: &str, text: &str) -> Result<Url, SelectError> {
    let bad_url = |reason: String| SelectError::BadUrl { provider: provider.to_owned(), reason };
    let parse = |text: &str| Url::parse(text).map_err(|error| bad_url(error.to_string()));
    let text = text.trim();
    let mut url = if text.contains("://") {
        parse(text)?
    } else {
        let mut url = parse(&format!("http://{text}"))?;
        if url.port().is_none() && provider == "ollama" {
            let _ = url.set_port(Some(11434));
        }
        if url.port().is_none() {
            return Err(bad_url("it does not begin with http:// or https://".into()));
        }
        url
    };
    if !matches!(url.scheme(), "http" | "https") {
        return Err(bad_url(format!("its scheme is {}", url.scheme())));
    }
    let path = url.path().trim_end_matches('/');
    let routeless = ["/chat/completions", "/responses", "/messages"]
        .iter()
        .find_map(|route| path.strip_suffix(route));
    let path = routeless.unwrap_or(path).to_owned();
    url.set_path(&path);
    Ok(url)
}

impl Endpoint {
    pub fn is_local_preset(&self) -> bool {
        self.preset.is_some_and(|preset| preset.local)
    }

    pub fn needs_key(&self) -> bool {
        self.key.is_none() && !self.has_custom_url && !self.is_local_preset()
    }

    /// The address of a route of the API, such as `models`.
    pub fn route(&self, route: &str) -> Url {
        let is_version = |part: &str| {
            part.strip_prefix('v')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let path = self.base.path().trim_end_matches('/');
        let versioned = match self.api {
            Api::Anthropic => path.ends_with("/v1"),
            _ => path.split('/').any(is_version) || path.contains("/deployments/"),
        };
        self.with_path(&format!("{path}{}/{route}", if versioned { "" } else { "/v1" }))
    }

    /// The address of a route that a server has beside the API, such as `props`.
    pub fn side_route(&self, route: &str) -> Url {
        self.with_path(&format!(
            "{}/{route}",
            self.base.path().trim_end_matches('/').trim_end_matches("/v1")
        ))
    }

    fn with_path(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(path);
        url
    }

    /// The base URL without credentials or query, fit for messages and logs.
    pub fn address(&self) -> String {
        format!(
            "{}{}",
            self.base.origin().ascii_serialization(),
            self.base.path().trim_end_matches('/')
        )
    }

    pub fn request(&self, method: Method, url: Url) -> reqwest::Result<RequestBuilder> {
        let mut request = self.pools.client_for(&url)?.request(method, url);
        if self.api == Api::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        let Some(key) = &self.key else { return Ok(request) };
        let is_token = self.key_variable.as_deref() == Some("ANTHROPIC_AUTH_TOKEN");
        Ok(if self.api == Api::Anthropic && !is_token {
            request.header("x-api-key", key)
        } else {
            request.bearer_auth(key)
        })
    }

    /// Removes the key from text that a server wrote.
    pub fn redact(&self, text: &str) -> String {
        match &self.key {
            // A placeholder such as `x` is no secret, and would shred the text.
            Some(key) if key.len() >= 6 => text.replace(key, "[key]"),
            _ => text.to_owned(),
        }
    }
}
