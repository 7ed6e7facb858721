//! Windows and list prices of well-known models, as of December 2026.

use crate::price::{Price, Surcharge};
use crate::{ModelConfig, SelectError};

/// What is known of a model.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facts {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub images: Option<bool>,
    pub price: Option<Price>,
}

/// Name, window, most output, takes images, prices (input, output, cache read, cache write), surcharge.
type Row = (&'static str, u64, u64, bool, [f64; 4], Option<Surcharge>);

const LONG_GPT: Option<Surcharge> = Some(Surcharge { above: 272_000, input: 2.0, output: 1.5 });
const LONG_GEMINI: Option<Surcharge> = Some(Surcharge { above: 200_000, input: 2.0, output: 1.5 });
const LONG_HAIKU: Option<Surcharge> = Some(Surcharge { above: 100_000, input: 5.0, output: 5.0 });

const MODELS: &[Row] = &[
    ("claude-fable-5-2", 1_000_000, 128_000, true, [8.0, 40.0, 0.2, 10.0], None),
    ("claude-fable-5-1", 1_000_000, 128_000, true, [10.0, 50.0, 0.25, 12.5], None),
    ("claude-fable-5", 1_000_000, 128_000, true, [10.0, 50.0, 1.0, 12.5], None),
    ("claude-opus-5-5", 1_000_000, 128_000, true, [4.0, 20.0, 0.2, 5.0], None),
    ("claude-opus-5", 1_000_000, 128_000, true, [5.0, 25.0, 0.5, 6.25], None),
    ("claude-opus-4-8", 1_000_000, 128_000, true, [5.0, 25.0, 0.5, 6.25], None),
    ("claude-opus-4-7", 1_000_000, 128_000, true, [5.0, 25.0, 0.5, 6.25], None),
    ("claude-opus-4-6", 1_000_000, 128_000, true, [5.0, 25.0, 0.5, 6.25], None),
    ("claude-opus-4-5", 200_000, 64_000, true, [5.0, 25.0, 0.5, 6.25], None),
    ("claude-sonnet-5-5", 1_000_000, 128_000, true, [2.0, 10.0, 0.1, 2.5], None),
    ("claude-sonnet-5", 1_000_000, 128_000, true, [2.0, 10.0, 0.2, 2.5], None),
    ("claude-sonnet-4-6", 1_000_000, 128_000, true, [3.0, 15.0, 0.3, 3.75], None),
    ("claude-sonnet-4-5", 200_000, 64_000, true, [3.0, 15.0, 0.3, 3.75], None),
    ("claude-haiku-5-5", 1_000_000, 128_000, true, [0.1, 0.5, 0.01, 0.125], LONG_HAIKU),
    ("claude-haiku-4-5", 200_000, 64_000, true, [1.0, 5.0, 0.1, 1.25], None),
    ("gpt-6.2-astra", 922_000, 128_000, true, [8.0, 40.0, 0.4, 10.0], LONG_GPT),
    ("gpt-6.2-sol", 922_000, 128_000, true, [2.0, 10.0, 0.1, 2.5], LONG_GPT),
    ("gpt-6.1-sol", 922_000, 128_000, true, [2.0, 10.0, 0.1, 2.5], LONG_GPT),
    ("gpt-6.1-terra", 922_000, 128_000, true, [1.0, 5.0, 0.05, 1.25], LONG_GPT),
    ("gpt-6-astra", 922_000, 128_000, true, [10.0, 50.0, 1.0, 12.5], LONG_GPT),
    ("gpt-6-sol", 922_000, 128_000, true, [2.0, 10.0, 0.2, 2.5], LONG_GPT),
    ("gpt-6-luna", 922_000, 128_000, true, [0.1, 0.5, 0.01, 0.125], LONG_GPT),
    ("gpt-5.6", 922_000, 128_000, true, [5.0, 30.0, 0.5, 6.25], LONG_GPT),
    ("gpt-5.6-sol", 922_000, 128_000, true, [5.0, 30.0, 0.5, 6.25], LONG_GPT),
    ("gpt-5.6-terra", 922_000, 128_000, true, [2.0, 12.0, 0.2, 2.5], LONG_GPT),
    ("gpt-5.6-luna", 922_000, 128_000, true, [0.2, 1.2, 0.02, 0.25], LONG_GPT),
    ("gpt-5.5", 922_000, 128_000, true, [5.0, 30.0, 0.5, 5.0], LONG_GPT),
    ("gpt-5.4", 922_000, 128_000, true, [2.5, 15.0, 0.25, 2.5], LONG_GPT),
    ("gpt-5.4-mini", 272_000, 128_000, true, [0.75, 4.5, 0.075, 0.75], None),
    ("gpt-5.2", 272_000, 128_000, true, [1.75, 14.0, 0.175, 1.75], None),
    ("gpt-5.1", 272_000, 128_000, true, [1.25, 10.0, 0.125, 1.25], None),
    ("gpt-5", 272_000, 128_000, true, [1.25, 10.0, 0.125, 1.25], None),
    ("gpt-4.1", 1_047_576, 32_768, true, [2.0, 8.0, 0.5, 2.0], None),
    ("gpt-4.1-mini", 1_047_576, 32_768, true, [0.4, 1.6, 0.1, 0.4], None),
    ("gpt-4o", 128_000, 16_384, true, [2.5, 10.0, 1.25, 2.5], None),
    ("gpt-4o-mini", 128_000, 16_384, true, [0.15, 0.6, 0.075, 0.15], None),
    ("deepseek-v4-pro", 1_000_000, 393_216, false, [1.32, 3.96, 0.044, 1.32], None),
    ("deepseek-v4-flash", 1_000_000, 393_216, true, [0.3, 1.2, 0.006, 0.3], None),
    ("deepseek-flash", 1_000_000, 393_216, true, [0.3, 1.2, 0.006, 0.3], None),
    ("qwen3.8-max", 991_808, 131_072, true, [2.0, 6.0, 0.25, 2.0], None),
    ("qwen3.8-flash", 991_808, 131_072, true, [0.15, 0.47, 0.016, 0.2], None),
    ("kimi-k3.1-pro", 1_048_576, 1_048_576, true, [2.0, 10.0, 0.2, 2.0], None),
    ("kimi-k3", 1_048_576, 1_048_576, true, [3.0, 15.0, 0.3, 3.0], None),
    ("kimi-k2.7-code", 262_144, 262_144, true, [0.95, 4.0, 0.19, 0.95], None),
    ("glm-5.3", 1_000_000, 128_000, false, [1.4, 4.4, 0.26, 1.4], None),
    ("glm-5.3-flash", 1_048_576, 128_000, true, [0.15, 0.5, 0.03, 0.15], None),
    ("glm-5.2", 1_000_000, 128_000, false, [1.4, 4.4, 0.26, 1.4], None),
    ("gemini-3.8-flash", 1_048_576, 65_536, true, [0.75, 3.75, 0.075, 0.75], None),
    ("gemini-3.5-flash-lite", 1_048_576, 65_536, true, [0.3, 2.5, 0.03, 0.3], None),
    ("gemini-3.1-pro-preview", 1_048_576, 65_536, true, [2.0, 12.0, 0.2, 2.0], LONG_GEMINI),
];

impl Facts {
    /// Finds a model whatever its vendor prefix or date suffix, and with dots for dashes.
    pub fn look_up(name: &str) -> Self {
        let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase().replace('.', "-");
        let is_date = |rest: &str| {
            rest.starts_with("-20") && rest.bytes().all(|b| b == b'-' || b.is_ascii_digit())
        };
        let row = MODELS.iter().find(|row| {
            name.strip_prefix(&row.0.replace('.', "-"))
                .is_some_and(|rest| rest.is_empty() || is_date(rest))
        });
        let Some(&(
            _,
            window,
            max_output,
            images,
            [input, output, cache_read, cache_write],
            surcharge,
        )) = row
        else {
            return Self::default();
        };
        let price = Price { input, output, cache_read, cache_write, surcharge };
        Self {
            window: Some(window),
            max_output: Some(max_output),
            images: Some(images),
            price: Some(price),
        }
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
