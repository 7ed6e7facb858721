//! Takes jobs from the queues, as many at once as there are slots.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use async_nats::{Error, Request, RequestErrorKind};
use depute_tree::SessionError;
use futures::StreamExt;
use futures::future::join_all;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Host;
use crate::nats::protocol::{self, Claim, ClaimReply, UNLABELLED, VERSION};
use crate::nats::{Address, Link, Server};

const LEAVE_WITHIN: Duration = Duration::from_secs(1);

pub struct Worker {
    name: String,
    labels: Vec<String>,
    server: Server,
    host: Host,
    slots: Arc<Semaphore>,
    jobs: TaskTracker,
    /// This function gets each status line for the person who runs the worker.
    notify: fn(String),
}

impl Worker {
    /// Connects, and registers the worker with the server. `name` is for people, and need not be unique.
    pub async fn connect(
        address: &Address,
        host: Host,
        name: &str,
        mut labels: Vec<String>,
        slots: usize,
        notify: fn(String),
    ) -> Result<Arc<Self>, SessionError> {
        let client =
            address.connect().await.map_err(|refusal| SessionError::Failed(refusal.message))?;
        labels.push(UNLABELLED.to_owned());
        labels.sort();
        labels.dedup();
        let worker = Self {
            name: protocol::as_name(name),
            labels,
            server: Server::open(client, address).await?,
            host,
            slots: Arc::new(Semaphore::new(slots)),
            jobs: TaskTracker::new(),
            notify,
        };
        worker.announce().await.map_err(|error| {
            SessionError::failed(format!("NATS at {address} refused this worker: {error}"))
        })?;
        Ok(Arc::new(worker))
    }

    /// Takes jobs until `drain` is cancelled, and then finishes the running jobs.
    pub async fn work(self: Arc<Self>, drain: &CancellationToken) {
        let queues = join_all(self.labels.iter().map(|label| self.take_from(label)));
        drain.run_until_cancelled(async { tokio::join!(queues, self.keep_registered()) }).await;
        self.jobs.close();
        (self.notify)(format!("Draining. Jobs still to finish: {}", self.jobs.len()));
        // If these messages are lost, the server's own deadlines have the same effect.
        let _ = timeout(LEAVE_WITHIN, self.withdraw()).await;
        self.jobs.wait().await;
        let _ = timeout(LEAVE_WITHIN, self.server.client.flush()).await;
    }

    fn keys(&self) -> impl Iterator<Item = String> {
        self.labels.iter().map(|label| protocol::presence(label) + &self.name)
    }

    async fn announce(&self) -> Result<(), Error> {
        let workers = self.server.workers().await?;
        for key in self.keys() {
            workers.put(key, VERSION.into()).await?;
        }
        Ok(())
    }

    async fn withdraw(&self) -> Result<(), Error> {
        let workers = self.server.workers().await?;
        for key in self.keys() {
            workers.delete(key).await?;
        }
        Ok(())
    }

    async fn keep_registered(&self) {
        let mut was_connected = true;
        loop {
            sleep(self.server.deadline / 2).await;
            match (self.announce().await, was_connected) {
                (Err(error), true) => {
                    (self.notify)(format!("NATS does not answer: {error}. Trying again."))
                }
                (Ok(()), false) => (self.notify)("NATS answers again.".to_owned()),
                _ => continue,
            }
            was_connected = !was_connected;
        }
    }

    async fn take_from(self: &Arc<Self>, label: &str) {
        let mut queue = None;
        loop {
            // No slot is held during the wait, since another label's queue may have work first.
            drop(self.slots.acquire().await);
            // A server that has restarted never answers the pull, and may have lost the queue.
            let ticket =
                match timeout(self.server.deadline * 3 / 4, self.pull(label, &mut queue)).await {
                    Ok(Ok(Some(ticket))) => ticket,
                    Ok(Ok(None)) => continue,
                    Ok(Err(_)) | Err(_) => {
                        queue = None;
                        sleep(self.server.heartbeat()).await;
                        continue;
                    }
                };
            let Ok(slot) = self.slots.clone().try_acquire_owned() else {
                self.acknowledge(&ticket, AckKind::Nak(None)).await;
                continue;
            };
            let worker = self.clone();
            self.jobs.spawn(async move {
                let ack = tokio::select! {
                    ack = worker.run_job(protocol::job_of(&ticket.subject)) => ack,
                    () = worker.keep_in_progress(&ticket) => None,
                };
                drop(slot);
                if let Some(ack) = ack {
                    worker.acknowledge(&ticket, ack).await;
                }
            });
        }
    }

    async fn pull(
        &self,
        label: &str,
        known: &mut Option<PullConsumer>,
    ) -> Result<Option<Message>, Error> {
        let queue = match known {
            Some(queue) => queue,
            None => known.insert(self.server.queue(label).await?),
        };
        let batch = queue.batch().max_messages(1).expires(self.server.deadline / 2);
        batch.messages().await?.next().await.transpose()
    }

    /// Ignores failure: an unacknowledged ticket is delivered again, and then dropped if its job is over.
    async fn acknowledge(&self, ticket: &Message, ack: AckKind) {
        let _ = timeout(self.server.heartbeat(), ticket.ack_with(ack)).await;
    }

    async fn keep_in_progress(&self, ticket: &Message) {
        loop {
            sleep(self.server.heartbeat()).await;
            self.acknowledge(ticket, AckKind::Progress).await;
        }
    }

    /// Returns the ticket's acknowledgement. `None` lets it expire, by when the parent is ready for another worker.
    async fn run_job(&self, job: &str) -> Option<AckKind> {
        let link = match self.claim(job).await {
            Ok(link) => link,
            Err(ack) => return Some(ack),
        };
        (self.notify)(format!("{job}: started"));
        let served = self.host.serve(&link).await;
        match served {
            Err(error) if !link.was_closed() => {
                (self.notify)(format!("{job}: given up, because {error}"));
                None
            }
            _ => {
                (self.notify)(format!("{job}: ended"));
                Some(AckKind::Ack)
            }
        }
    }

    /// Returns a link to the job's parent, or else the acknowledgement to give the ticket.
    async fn claim(&self, job: &str) -> Result<Link, AckKind> {
        let (client, later) = (&self.server.client, AckKind::Nak(Some(self.server.deadline)));
        let attempt = fastrand::u64(..);
        let (peers, own) = protocol::link(job, attempt);
        let own = client.subscribe(own).await.map_err(|_| later)?;
        let claim = Claim { version: VERSION.to_owned(), worker: self.name.clone(), attempt };
        let claim = serde_json::to_vec(&claim).map_err(|_| later)?;
        let request = Request::new().payload(claim.into()).timeout(Some(self.server.deadline));
        let reply = match client.send_request(protocol::claims(job), request).await {
            Ok(reply) => reply,
            // The job is over or taken, or its parent is gone. A parent that still wants the job done posts it again.
            Err(error) if error.kind() == RequestErrorKind::NoResponders => {
                return Err(AckKind::Ack);
            }
            Err(_) => return Err(later),
        };
        match serde_json::from_slice(&reply.payload).map_err(|_| later)? {
            ClaimReply::Accepted { deadline_ms } => {
                let mut server = self.server.clone();
                server.deadline = Duration::from_millis(deadline_ms.clamp(1_000, 3_600_000));
                Ok(Link::new(server, own, peers, "the parent".to_owned()))
            }
            ClaimReply::WrongVersion { parent } => {
                (self.notify)(format!(
                    "{job}: refused, because its parent runs depute {parent:.40} and this is {VERSION}"
                ));
                Err(AckKind::Nak(Some(self.server.heartbeat())))
            }
        }
    }
}
