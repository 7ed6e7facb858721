//! Exports each session's tree as OpenTelemetry spans. No agent ever waits for the collector.

mod collector;
mod span;
mod tree;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use depute_log::{Log, Update, now};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use self::collector::Collector;
use self::span::Span;
use self::tree::SpanTree;

const MAX_QUEUED_SPANS: usize = 16_384;
const MAX_BATCH_SPANS: usize = 512;
const BATCH_PAUSE: Duration = Duration::from_secs(1);
const MAX_EXIT_DELAY: Duration = Duration::from_secs(2);

/// This is set when the process is exiting. An exporter holds a receiver until it has sent all its spans.
static LEAVING: LazyLock<watch::Sender<bool>> = LazyLock::new(watch::Sender::default);

/// Follows a session from here on, if the environment names a collector.
pub fn export(log: &Log, env: &BTreeMap<String, String>) {
    let collector = match Collector::from_env(env) {
        Ok(Some(collector)) => collector,
        Ok(None) => return,
        Err(problem) => return tracing::warn!("no spans are exported: {problem}"),
    };
    let (queue, queued) = mpsc::channel(MAX_QUEUED_SPANS);
    let updates = log.subscribe();
    tokio::spawn(fold(SpanTree::new(log), updates, queue, LEAVING.subscribe()));
    tokio::spawn(send(collector, queued, LEAVING.subscribe()));
}

/// Gives the remaining spans a moment to be sent.
pub async fn finish() {
    LEAVING.send_replace(true);
    if timeout(MAX_EXIT_DELAY, LEAVING.closed()).await.is_err() {
        tracing::warn!("spans were dropped: the collector did not answer before depute ended");
    }
}

async fn fold(
    mut tree: SpanTree,
    mut updates: mpsc::UnboundedReceiver<Update>,
    queue: mpsc::Sender<Span>,
    mut leaving: watch::Receiver<bool>,
) {
    let mut dropped = 0_u64;
    let mut enqueue = |span| dropped += u64::from(queue.try_send(span).is_err());
    loop {
        // The receive is unconstrained, so that a yield to the scheduler is not taken for the end of the updates.
        let update = tokio::select! {
            biased;
            update = tokio::task::unconstrained(updates.recv()) => update,
            _ = leaving.changed() => None,
        };
        match update {
            Some(Update::Entry(entry)) => tree.apply(&entry).into_iter().for_each(&mut enqueue),
            Some(_) => {}
            None => break,
        }
    }
    tree.interrupt(now()).for_each(enqueue);
    if dropped > 0 {
        tracing::warn!(dropped, "spans were dropped: the collector is too slow");
    }
}

async fn send(
    collector: Collector,
    mut queued: mpsc::Receiver<Span>,
    mut leaving: watch::Receiver<bool>,
) {
    let mut batch = Vec::new();
    while queued.recv_many(&mut batch, MAX_BATCH_SPANS).await > 0 {
        if let Err(error) = collector.post(&batch).await {
            // The URL may hold a password.
            tracing::warn!(dropped = batch.len(), error = ?error.without_url(), "spans were dropped");
        }
        batch.clear();
        if queued.len() < MAX_BATCH_SPANS {
            let _ = timeout(BATCH_PAUSE, leaving.wait_for(|leaving| *leaving)).await;
        }
    }
}
