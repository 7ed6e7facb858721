//! The test's handle on a running server.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use axum::serve::ListenerExt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpSocket;
use tokio::runtime::{self, Runtime};

use crate::server::{Server, router};
use crate::{DEADLINE, Reply, Request, Template, Usage};

const MAX_CONNECTIONS: u32 = 4096;

/// A model server on a loopback port, which stops when dropped.
///
/// Dropping it fails the test if it rejected a request that [`Mock::rejections`] has not returned.
pub struct Mock {
    address: SocketAddr,
    server: Arc<Server>,
    runtime: Option<Runtime>,
}

/// The options of a [`Mock`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    pub(crate) window: Option<u64>,
    pub(crate) template: Option<Template>,
    pub(crate) key: KeyRule,
    pub(crate) forgets_requests: bool,
}

#[derive(Default)]
pub(crate) enum KeyRule {
    #[default]
    Any,
    Exactly(String),
    Optional,
}

impl KeyRule {
    pub fn admits(&self, key: &str) -> bool {
        match self {
            Self::Any => !key.is_empty(),
            Self::Exactly(expected) => key == expected,
            Self::Optional => true,
        }
    }
}

impl Builder {
    /// Refuses requests of more tokens than this. By default there is no limit.
    pub fn window(self, tokens: u64) -> Self {
        Self { window: Some(tokens), ..self }
    }

    /// Refuses the conversations that this template raises an error for. That does not fail the test.
    pub fn template(self, template: Template) -> Self {
        Self { template: Some(template), ..self }
    }

    /// Accepts only this key. By default any key will do, but there must be one.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: KeyRule::Exactly(key.into()), ..self }
    }

    /// Asks for no key, like a local server.
    pub fn keyless(self) -> Self {
        Self { key: KeyRule::Optional, ..self }
    }

    /// Passing `false` leaves [`Mock::requests`] empty, which saves a long run much memory.
    pub fn keep_requests(self, keep: bool) -> Self {
        Self { forgets_requests: !keep, ..self }
    }

    /// The script runs on the server's only thread: delay a reply with [`Reply::after`], never by blocking.
    pub fn start(self, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Mock {
        allow_many_connections();
        let (record, arrival) = Default::default();
        let server = Arc::new(Server { options: self, script: Box::new(script), record, arrival });
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = {
            let _context = runtime.enter();
            let socket = TcpSocket::new_v4().unwrap();
            socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
            socket.listen(MAX_CONNECTIONS).unwrap()
        };
        let address = listener.local_addr().unwrap();
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        runtime.spawn(axum::serve(listener, router(Arc::clone(&server))).into_future());
        Mock { address, server, runtime: Some(runtime) }
    }
}

/// The usual soft limits on open files, 256 and 1,024, are too low for a wide fan-out.
fn allow_many_connections() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(MAX_CONNECTIONS.into());
    if current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).unwrap();
    }
}

impl Mock {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::builder().start(script)
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The base URL, without `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests that reached the script, in order of arrival.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.server.record.lock().requests.clone()
    }

    /// Returns why each request was rejected, except for overflows.
    pub fn rejections(&self) -> Vec<String> {
        let mut record = self.server.record.lock();
        record.examined = record.rejections.len();
        record.rejections.clone()
    }

    /// How many requests were over the window.
    pub fn overflows(&self) -> usize {
        self.server.record.lock().overflows
    }

    /// The sum over all replies that were delivered whole.
    pub fn billed(&self) -> Usage {
        self.server.record.lock().billed
    }

    /// The most requests that were waiting for their replies at one time.
    pub fn peak_in_flight(&self) -> usize {
        self.server.record.lock().peak_in_flight
    }

    /// Blocks until `condition` holds for the requests so far, or fails the test after five minutes.
    #[track_caller]
    pub fn wait_for(&self, condition: impl Fn(&[Arc<Request>]) -> bool) {
        assert!(!self.server.options.forgets_requests, "wait_for needs keep_requests(true)");
        let deadline = Instant::now() + DEADLINE;
        loop {
            // The lock is not held while the condition runs, so the condition may query this server.
            let requests = self.requests();
            if condition(&requests) {
                return;
            }
            let mut record = self.server.record.lock();
            let wait = self.server.arrival.wait_while_until(
                &mut record,
                |record| record.requests.len() == requests.len(),
                deadline,
            );
            assert!(!wait.timed_out(), "still waiting after {} requests", requests.len());
        }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        let record = self.server.record.lock();
        let unexamined = record.rejections[record.examined..].join("\n");
        if unexamined.is_empty() {
            return;
        }
        assert!(thread::panicking(), "the model server rejected requests:\n{unexamined}");
        eprintln!("the model server also rejected requests:\n{unexamined}");
    }
}
