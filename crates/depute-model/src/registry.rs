//! Builds endpoints from the presets, the configuration and the environment.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use url::Url;

use crate::endpoint::{CUSTOM, Endpoint, parse_base};
use crate::http::Pools;
use crate::{Api, PRESETS, Preset, ProvidersConfig, SelectError, probe};

const CUSTOM_KEY: &str = "DEPUTE_API_KEY";

pub(crate) struct Registry {
    pub config: ProvidersConfig,
    env: BTreeMap<String, String>,
    pools: Arc<Pools>,
}

impl Registry {
    pub fn new(config: ProvidersConfig, env: BTreeMap<String, String>) -> Self {
        Self { pools: Arc::new(Pools::new(&env)), config, env }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let presets = PRESETS.iter().flat_map(|preset| preset.key_variables).copied();
        let configured =
            self.config.providers.values().filter_map(|provider| provider.key_env.as_deref());
        configured.chain(presets.map(|name| name as &str)).chain([CUSTOM_KEY])
    }

    /// Every provider: the user's own, then the presets.
    fn names(&self) -> impl Iterator<Item = &str> {
        let configured = self.config.providers.keys().map(String::as_str);
        let own = configured.filter(|name| Preset::named(name).is_none());
        own.chain(PRESETS.iter().map(|preset| preset.name))
    }

    pub fn knows(&self, provider: &str) -> bool {
        self.names().any(|name| name == provider)
    }

    /// The variable that holds, or should hold, a provider's key.
    fn key_variable(&self, provider: &str) -> Option<&str> {
        let configured =
            self.config.providers.get(provider).and_then(|config| config.key_env.as_deref());
        configured.or_else(|| {
            let usual = Preset::named(provider)?.key_variables;
            usual.iter().find(|name| self.variable(name).is_some()).or(usual.first()).copied()
        })
    }

    pub fn has_key(&self, provider: &str) -> bool {
        self.key_variable(provider).and_then(|name| self.variable(name)).is_some()
    }

    fn key(&self, variable: Option<&str>) -> Result<Option<String>, SelectError> {
        let Some(variable) = variable else { return Ok(None) };
        match self.variable(variable) {
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(SelectError::MalformedKey { variable: variable.to_owned() })
            }
            key => Ok(key.map(str::to_owned)),
        }
    }

    fn chosen_url(&self, provider: &str) -> Option<&str> {
        let from_env = Preset::named(provider)
            .and_then(|preset| preset.url_variables.iter().find_map(|name| self.variable(name)));
        from_env.or_else(|| self.config.providers.get(provider)?.base_url.as_deref())
    }

    pub fn endpoint(&self, provider: &str) -> Result<Endpoint, SelectError> {
        let preset = Preset::named(provider);
        let config = self.config.providers.get(provider).cloned().unwrap_or_default();
        let chosen_url = self.chosen_url(provider);
        let url = chosen_url.or(preset.map(|preset| preset.base_url));
        let base = parse_base(
            provider,
            url.ok_or_else(|| SelectError::MissingUrl { provider: provider.to_owned() })?,
        )?;
        let key_variable = self.key_variable(provider);
        let usual = preset.and_then(|preset| Url::parse(preset.base_url).ok());
        let usual_origin = usual.is_some_and(|usual| usual.origin() == base.origin());
        Ok(Endpoint {
            provider: provider.to_owned(),
            preset,
            api: config.api.or(preset.map(|preset| preset.api)).unwrap_or(Api::OpenaiChat),
            base,
            has_custom_url: chosen_url.is_some() && !usual_origin,
            key: self.key(key_variable)?,
            key_variable: key_variable.map(str::to_owned),
            default_model: config.model.or_else(|| preset?.default_model.map(str::to_owned)),
            max_concurrent: config.max_concurrent,
            pools: self.pools.clone(),
        })
    }

    /// The endpoint of `--base-url`. It gets a provider's key only if it has exactly that provider's address.
    pub fn custom(&self, url: &str) -> Result<Endpoint, SelectError> {
        let base = parse_base("--base-url", url)?;
        let mut endpoint = Endpoint {
            provider: CUSTOM.to_owned(),
            preset: None,
            api: if base.path().trim_end_matches("/v1").ends_with("/anthropic") {
                Api::Anthropic
            } else {
                Api::OpenaiChat
            },
            base,
            has_custom_url: true,
            key: self.key(Some(CUSTOM_KEY))?,
            key_variable: Some(CUSTOM_KEY.to_owned()),
            default_model: None,
            max_concurrent: None,
            pools: self.pools.clone(),
        };
        let root = endpoint.side_route("");
        let twins = self
            .names()
            .filter_map(|name| self.endpoint(name).ok())
            .filter(|known| known.side_route("") == root);
        if let Some(twin) = twins.min_by_key(|twin| twin.key.is_none()) {
            (endpoint.api, endpoint.max_concurrent) = (twin.api, twin.max_concurrent);
            if endpoint.key.is_none() && twin.key.is_some() {
                (endpoint.key, endpoint.key_variable) = (twin.key, twin.key_variable);
            }
        }
        Ok(endpoint)
    }

    /// Picks the first provider with a key, else a configured one that needs none, else a local server that answers.
    pub async fn discover(&self) -> Result<Endpoint, SelectError> {
        let is_local = |name: &str| Preset::named(name).is_some_and(|preset| preset.local);
        let keyless = |name: &&str| self.key_variable(name).is_none();
        let ready = self
            .names()
            .find(|name| !is_local(name) && self.has_key(name))
            .or_else(|| self.names().find(keyless));
        if let Some(name) = ready {
            return self.endpoint(name);
        }
        // If the user named a server, the usual local ports are not probed.
        let mut candidates: Vec<&str> =
            self.names().filter(|name| self.chosen_url(name).is_some()).collect();
        if candidates.is_empty() {
            candidates.extend(self.names().filter(|name| is_local(name)));
        }
        let mut endpoints = candidates
            .into_iter()
            .map(|name| self.endpoint(name))
            .collect::<Result<Vec<_>, _>>()?;
        let found = join_all(endpoints.iter().map(probe::first_model)).await;
        if let Some((index, model)) =
            found.into_iter().enumerate().find_map(|(index, model)| Some((index, model?)))
        {
            let mut endpoint = endpoints.swap_remove(index);
            let config = self.config.providers.get(&endpoint.provider);
            endpoint.default_model = config.and_then(|it| it.model.clone()).or(Some(model));
            return Ok(endpoint);
        }
        let hosted = self.names().filter(|name| !is_local(name));
        let keys: Vec<&str> = hosted.filter_map(|name| self.key_variable(name)).collect();
        let probed: Vec<String> = endpoints.iter().map(Endpoint::address).collect();
        Err(SelectError::NothingSetUp { keys: keys.join(", "), probed: probed.join(", ") })
    }
}
