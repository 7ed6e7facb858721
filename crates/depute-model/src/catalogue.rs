//! Windows and list prices of well-known models. `data/README.md` says where they come from.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::price::Price;
use crate::{ModelConfig, SelectError};

/// A test checks that the bundled file parses.
static MODELS: LazyLock<HashMap<String, Facts>> = LazyLock::new(|| {
    let models: HashMap<&str, Facts> =
        serde_json::from_str(include_str!("../data/models.json")).unwrap_or_default();
    models.into_iter().map(|(name, facts)| (name.replace('.', "-"), facts)).collect()
});

/// What is known of a model.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub(crate) struct Facts {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub images: Option<bool>,
    pub price: Option<Price>,
}

impl Facts {
    /// Finds a model whatever its vendor prefix or date suffix, and with dots for dashes.
    pub fn look_up(name: &str) -> Self {
        let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase().replace('.', "-");
        let is_date = |rest: &str| rest.bytes().all(|b| b == b'-' || b.is_ascii_digit());
        let undated = name.split_once("-20").filter(|(_, rest)| is_date(rest));
        MODELS.get(&name).or_else(|| MODELS.get(undated?.0)).copied().unwrap_or_default()
    }

    /// Lays the user's `[models.KEY]` table over these facts.
    pub fn apply(&mut self, key: &str, config: &ModelConfig) -> Result<(), SelectError> {
        self.window = config.context_window.or(self.window);
        self.images = config.images.or(self.images);
        let given = [
            config.input_price,
            config.output_price,
            config.cache_read_price,
            config.cache_write_price,
        ];
        if given.iter().all(Option::is_none) {
            return Ok(());
        }
        let bad_price = || SelectError::BadPrice { model: key.to_owned() };
        if given.iter().flatten().any(|price| !price.is_finite() || *price < 0.0) {
            return Err(bad_price());
        }
        let input =
            config.input_price.or(self.price.map(|price| price.input)).ok_or_else(bad_price)?;
        let output =
            config.output_price.or(self.price.map(|price| price.output)).ok_or_else(bad_price)?;
        // The catalogue's cache prices belong to its own input price.
        let listed = self.price.filter(|_| config.input_price.is_none());
        self.price = Some(Price {
            input,
            output,
            cache_read: config
                .cache_read_price
                .or(listed.map(|price| price.cache_read))
                .unwrap_or(input),
            cache_write: config
                .cache_write_price
                .or(listed.map(|price| price.cache_write))
                .unwrap_or(input),
            surcharge: listed.and_then(|price| price.surcharge),
        });
        Ok(())
    }
}
