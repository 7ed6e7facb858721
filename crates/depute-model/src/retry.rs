//! How often, and after how long, a failed attempt is repeated.

use std::time::Duration;

use crate::failure::{Cause, Failure};
use crate::limiter::GIVE_UP_AFTER;

const FIRST_WAIT: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 250 });
const MAX_DOUBLINGS: u32 = 5;
const MAX_FAILURES: u32 = 9;
const MAX_STALLS: u32 = 3;
/// If a server has never answered, a wrong address is more likely than a passing fault.
const MAX_FAILURES_IF_NEVER_REACHED: u32 = 4;

/// The failures of one call so far.
#[derive(Default)]
pub(crate) struct Retries {
    failures: u32,
    stalls: u32,
    rate_limits: u32,
}

impl Retries {
    /// The wait before the next attempt, or `None` to give up. The limiter decides when rate limits have lasted too long.
    pub fn after(&mut self, failure: &Failure, ever_reached: bool) -> Option<Duration> {
        let (count, most) = match failure.cause {
            Cause::Final(_) => return None,
            Cause::RateLimit => (&mut self.rate_limits, u32::MAX),
            Cause::Stalled => (&mut self.stalls, MAX_STALLS),
            Cause::Unreachable if !ever_reached => {
                (&mut self.failures, MAX_FAILURES_IF_NEVER_REACHED)
            }
            Cause::Unreachable | Cause::Transient => (&mut self.failures, MAX_FAILURES),
        };
        let backoff =
            (FIRST_WAIT * (1 << (*count).min(MAX_DOUBLINGS))).mul_f64(1.0 - fastrand::f64() / 4.0);
        *count += 1;
        let wait = failure.retry_after.filter(|wait| !wait.is_zero()).unwrap_or(backoff);
        (*count < most && wait <= GIVE_UP_AFTER).then_some(wait)
    }
}
