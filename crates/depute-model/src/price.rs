//! What tokens cost.

use serde::Deserialize;

use crate::Usage;

/// A model's prices, in US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub(crate) surcharge: Option<Surcharge>,
}

/// Factors on the prices of a request whose context is above a size.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) struct Surcharge {
    pub above: u64,
    pub input: f64,
    pub output: f64,
}

impl Price {
    /// The cost of one request in US dollars. Long requests may cost more a token, so add up costs, not usages.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let surcharge = self.surcharge.filter(|surcharge| usage.context() > surcharge.above);
        let (input_factor, output_factor) =
            surcharge.map_or((1.0, 1.0), |by| (by.input, by.output));
        let input = usage.input as f64 * self.input
            + usage.cache_read as f64 * self.cache_read
            + usage.cache_write as f64 * self.cache_write;
        (input * input_factor + usage.output as f64 * self.output * output_factor) / 1e6
    }
}
