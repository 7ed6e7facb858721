//! Posts a parent's jobs on the queue, and answers the workers that claim them.

use async_nats::Message;
use depute_agent::Stop;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::Address;
use super::link::Link;
use super::protocol::{self, Claim, ClaimReply, UNLABELLED, VERSION};
use super::server::Server;

/// How many of a session's jobs are on the queue at once. The rest wait their turn here, at no cost to the server.
const MAX_POSTED: usize = 1_024;
/// A server that stays connected and fails this many tries in a row is full, or lacks a permission.
const MAX_REFUSALS: u32 = 3;

/// The workers that have one label, or all workers. The connection is made when the first job is sent.
pub(crate) struct Workers {
    pub address: Address,
    label: String,
    /// The latest attempt to connect, and when it ended. All jobs that were waiting then share its result.
    server: Mutex<Option<(Instant, Result<Server, Stop>)>>,
    /// When the server was last asked for a live worker, and what the user was told if there was none.
    last_check: Mutex<Option<(Instant, Option<String>)>>,
    posted: Semaphore,
}

impl Workers {
    pub fn new(address: Address, label: Option<String>) -> Self {
        let label = label.unwrap_or_else(|| UNLABELLED.to_owned());
        let (server, last_check) = Default::default();
        Self { address, label, server, last_check, posted: Semaphore::new(MAX_POSTED) }
    }

    async fn server(&self) -> Result<Server, Stop> {
        let asked = Instant::now();
        let mut latest = self.server.lock().await;
        if let Some((_, server)) =
            latest.as_ref().filter(|(at, tried)| tried.is_ok() || *at >= asked)
        {
            return server.clone();
        }
        let server = self.connect().await;
        *latest = Some((Instant::now(), server.clone()));
        server
    }

    /// Retries until the deadline, in case the server is restarting.
    async fn connect(&self) -> Result<Server, Stop> {
        let begun = Instant::now();
        loop {
            match self.address.connect().await {
                Ok(client) => return Server::open(client, &self.address).await,
                Err(refusal) if refusal.is_transient && begun.elapsed() < self.address.deadline => {
                    sleep(self.address.deadline / 12).await;
                }
                Err(refusal) => return Err(Stop::failed(refusal.message)),
            }
        }
    }

    /// Returns whether a worker of this version could take a job, or `None` if the server does not answer.
    async fn has_workers(&self, server: &Server) -> Option<bool> {
        let keys = async {
            let keys = server.workers().await.ok()?.keys().await.ok()?;
            keys.try_collect::<Vec<_>>().await.ok()
        };
        let (keys, wanted) =
            (timeout(server.deadline, keys).await.ok()??, protocol::presence(&self.label));
        Some(keys.iter().any(|key| key.starts_with(&wanted)))
    }

    /// Tells the user why jobs wait, unless the user has been told the same reason already.
    async fn explain_wait(&self, server: &Server, notify: &(dyn Fn(String) + Sync)) {
        let Ok(mut last_check) = self.last_check.try_lock() else { return };
        if last_check.as_ref().is_some_and(|(at, _)| at.elapsed() < server.deadline / 2) {
            return;
        }
        let (address, label) = (&self.address, &self.label);
        let flag = if label == UNLABELLED { String::new() } else { format!(" --label {label}") };
        let trouble = match self.has_workers(server).await {
            Some(true) => None,
            Some(false) => Some(format!(
                "No worker is alive, so remote children wait for one. Start it, in version {VERSION}, with: depute worker --nats {address}{flag}"
            )),
            None => {
                Some(format!("NATS at {address} does not answer. Remote children wait for it."))
            }
        };
        let told = last_check.replace((Instant::now(), trouble.clone())).and_then(|(_, told)| told);
        trouble.filter(|trouble| Some(trouble) != told.as_ref()).into_iter().for_each(notify);
    }

    /// Answers a worker's claim. Returns `None` if the job must wait for another claim.
    async fn answer_claim(
        &self,
        server: &Server,
        job: &str,
        claim: Message,
    ) -> Result<Option<Link>, Stop> {
        let reply = claim.reply.filter(|reply| reply.starts_with("_INBOX."));
        let (Some(reply), Ok(Claim { version, worker, attempt })) =
            (reply, serde_json::from_slice(&claim.payload))
        else {
            return Ok(None);
        };
        let worker = protocol::as_name(&worker);
        let answer = async |decision: ClaimReply| {
            let decision = serde_json::to_vec(&decision).map_err(Stop::failed)?;
            server.client.publish(reply, decision.into()).await.map_err(Stop::failed)
        };
        if version != VERSION {
            answer(ClaimReply::WrongVersion { parent: VERSION.to_owned() }).await?;
            return match self.has_workers(server).await {
                Some(false) => Err(Stop::failed(format!(
                    "worker {worker} runs depute {version:.40}, and this is {VERSION}. Install the same version on both"
                ))),
                _ => Ok(None),
            };
        }
        let (own, peers) = protocol::link(job, attempt);
        let own = server.client.subscribe(own).await.map_err(Stop::failed)?;
        let deadline_ms = u64::try_from(server.deadline.as_millis()).unwrap_or(u64::MAX);
        answer(ClaimReply::Accepted { deadline_ms }).await?;
        Ok(Some(Link::new(server.clone(), own, peers, worker)))
    }

    /// Waits until a worker takes the job of this name. A second call with the same name waits for the next worker.
    /// `notify` gets the messages that explain the wait to the user.
    pub async fn dispatch(
        &self,
        job: &str,
        notify: &(dyn Fn(String) + Sync),
    ) -> Result<Link, Stop> {
        let server = self.server().await?;
        let _place = self.posted.acquire().await;
        let mut claims =
            server.client.subscribe(protocol::claims(job)).await.map_err(Stop::failed)?;
        // The ticket is posted repeatedly: a server may lose it, and a worker drops it if the parent does not answer.
        let mut keep_posted = std::pin::pin!(async {
            let (mut refusals, mut next) = (0, Instant::now());
            loop {
                sleep_until(next).await;
                let connection = server.connection();
                match server.post(&self.label, job).await {
                    Err(error) if connection.is_some() && connection == server.connection() => {
                        refusals += 1;
                        if refusals == MAX_REFUSALS {
                            return format!("NATS at {} does not take jobs: {error}", self.address);
                        }
                    }
                    _ => refusals = 0,
                }
                next = Instant::now() + server.deadline;
                sleep(server.heartbeat() / 4).await;
                self.explain_wait(&server, notify).await;
            }
        });
        loop {
            let claim = tokio::select! {
                refusal = &mut keep_posted => return Err(Stop::failed(refusal)),
                Some(claim) = claims.next() => claim,
            };
            if let Some(link) = self.answer_claim(&server, job, claim).await? {
                return Ok(link);
            }
        }
    }
}
