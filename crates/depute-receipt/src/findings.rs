//! The part of a receipt that a worker sends to the parent.

use depute_log::{CitedLine, Receipt, Warning};
use serde::{Deserialize, Serialize};

/// The findings that need access to the files. The parent derives the rest of the receipt from its own log.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    failing: Vec<String>,
    untested: Vec<String>,
    citations: Vec<CitedLine>,
    warnings: Vec<Warning>,
}

impl Findings {
    pub fn of(receipt: &Receipt) -> Self {
        let Receipt { failing, untested, citations, warnings, .. } = receipt.clone();
        Self { failing, untested, citations, warnings }
    }

    pub fn added_to(&self, mut receipt: Receipt) -> Receipt {
        let Self { failing, untested, citations, mut warnings } = self.clone();
        warnings.retain(|warning| !receipt.warnings.contains(warning));
        receipt.warnings.extend(warnings);
        Receipt { failing, untested, citations, ..receipt }
    }
}
