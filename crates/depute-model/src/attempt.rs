//! One request and its stream, under deadlines.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, Response};
use tokio::time::{Instant, timeout, timeout_at};

use crate::Progress;
use crate::cache_warmup::LeaderGuard;
use crate::cause::Cause;
use crate::failure::Failure;
use crate::http::read_up_to;
use crate::wire::{Assembler, OnProgress};

const MAX_ERROR_BODY: usize = 64 << 10;
/// How long to wait for what only trails an answer: an error's body, the usage, the end of the stream.
const GRACE: Duration = Duration::from_secs(3);
/// Keeps deadlines within what an `Instant` can hold.
const LONGEST_STALL: Duration = Duration::from_secs(365 * 86_400);

/// What is left to a reply that seems to run away, to end by itself after all. Servers and gateways deliver in bursts,
/// so the end may already be on its way.
struct LastChance {
    wait: Duration,
    bytes: usize,
}

const LAST_CHANCE: LastChance = LastChance { wait: Duration::from_secs(1), bytes: 2 << 20 };

/// Sends `request` and feeds `assembler` until the stream ends or runs away. `leader` is dropped when the response begins.
pub(crate) async fn exchange(
    request: RequestBuilder,
    stall_timeout: Duration,
    mut leader: Option<LeaderGuard>,
    assembler: &mut Assembler,
    on_progress: OnProgress<'_>,
) -> Result<(), Failure> {
    let stall_timeout = stall_timeout.min(LONGEST_STALL);
    let stalled = |what: &str| {
        Failure::new(Cause::Stalled, format!("{what} for {} s", stall_timeout.as_secs_f32()))
    };
    let sent = request
        .header(CONTENT_TYPE, "application/json")
        .header(ACCEPT, "text/event-stream, application/json")
        .send();
    let mut response = timeout(stall_timeout, sent)
        .await
        .map_err(|_| stalled("no response"))?
        .map_err(Failure::from_transport)?;
    if !response.status().is_success() {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = timeout(GRACE, read_up_to(response, MAX_ERROR_BODY)).await.unwrap_or_default();
        return Err(Failure::from_response(status, &headers, &body));
    }

    on_progress(Progress::Spent(Default::default()));
    let (mut deadline, mut chance) = (Instant::now() + stall_timeout, LAST_CHANCE);
    while !assembler.has_ended() {
        let (asked, is_running_away) = (Instant::now(), assembler.is_running_away());
        let until = if is_running_away { deadline.min(asked + chance.wait) } else { deadline };
        // A flood of keep-alives would never let the timeout fire by itself.
        let next = timeout_at(until, response.chunk())
            .await
            .ok()
            .filter(|_| Instant::now() < deadline + GRACE);
        let waited = asked.elapsed();
        let chunk = match next {
            Some(Ok(Some(chunk))) => chunk,
            Some(Ok(None)) => return Ok(()),
            _ if assembler.is_whole() || is_running_away => return Ok(()),
            Some(Err(error)) => return Err(Failure::from_transport(error)),
            None => return Err(stalled("the stream made no progress")),
        };
        if assembler.feed(&chunk, on_progress)? {
            drop(leader.take());
            on_progress(Progress::Spent(assembler.usage().unwrap_or_default()));
            deadline = Instant::now()
                + if assembler.is_whole() { GRACE.min(stall_timeout) } else { stall_timeout };
        }
        if !is_running_away {
            chance = LAST_CHANCE;
            continue;
        }
        chance.wait = chance.wait.saturating_sub(waited);
        chance.bytes = chance.bytes.saturating_sub(chunk.len());
        if assembler.is_running_away() && (chance.wait.is_zero() || chance.bytes == 0) {
            // Dropping the response closes the connection, which makes the server stop.
            return Ok(());
        }
    }
    recycle(response).await;
    Ok(())
}

/// Drains the body in the background, because only a fully read connection goes back to the pool.
async fn recycle(response: Response) {
    tokio::spawn(timeout(GRACE, read_up_to(response, MAX_ERROR_BODY)));
    tokio::task::yield_now().await;
}
