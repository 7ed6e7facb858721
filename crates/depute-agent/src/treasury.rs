//! The two ends of a budget that is kept on another machine than the one that spends it.

use async_trait::async_trait;
use depute_model::{Model, Usage};
use serde::{Deserialize, Serialize};

use crate::budget::Purpose;
use crate::{Grant, Scope, Services, Stop};

/// What one request may cost.
#[derive(Debug, Serialize, Deserialize)]
pub struct Bid {
    pub(crate) purpose: Purpose,
    pub(crate) input: u64,
    pub(crate) output: u64,
    pub(crate) model: String,
    /// Dollars for a token of input and for one of output.
    pub(crate) rates: Option<(f64, f64)>,
}

impl Bid {
    pub(crate) fn new(model: &Model, purpose: Purpose, input: u64, output: u64) -> Self {
        let rates = model.price().map(|price| {
            let none = Usage::default();
            let each = |usage: Usage| price.cost(&usage);
            (
                each(Usage { input: 1, ..none }).max(each(Usage { cache_write: 1, ..none })),
                each(Usage { output: 1, ..none }),
            )
        });
        Self { purpose, input, output, model: model.name().to_owned(), rates }
    }
}

/// Whoever must agree to each request, besides the session's own budget.
#[async_trait]
pub trait Treasury: Send + Sync {
    /// The most tokens of output that the request may ask for.
    async fn grant(&self, bid: Bid) -> Result<u64, Stop>;
}

impl Services {
    /// Puts every later request to `treasury`. A session has only one.
    pub fn draw_on(&self, treasury: impl Treasury + 'static) {
        self.budget.treasury.get_or_init(|| Box::new(treasury));
    }
}

impl Scope {
    /// Pays for a request that this agent makes elsewhere.
    pub async fn grant(&self, bid: &Bid) -> Result<Grant<'_>, Stop> {
        let is_a_credit = bid.rates.is_some_and(|(input, output)| input < 0.0 || output < 0.0);
        if is_a_credit {
            return Err(Stop::failed(format!("the price of {} is negative", bid.model)));
        }
        self.services.budget.grant(self, bid).await
    }

    /// The agent that ran elsewhere has ended, and owes no last report.
    pub fn release_budget(&self) {
        self.services.budget.release(self.id);
    }
}
