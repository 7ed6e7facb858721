//! A loopback HTTP server that answers as a test tells it to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone)]
pub struct Seen {
    pub head: String,
    pub body: Value,
    pub number: usize,
    /// Requests not yet answered, this one included.
    pub in_flight: usize,
}

pub enum Step {
    Send(String),
    Wait(u64),
    Close,
}

#[derive(Default)]
pub struct Server {
    pub url: String,
    pub seen: Mutex<Vec<Seen>>,
    pub connections: AtomicUsize,
    in_flight: AtomicUsize,
}

pub async fn serve(script: impl Fn(&Seen) -> Vec<Step> + Send + Sync + 'static) -> Arc<Server> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = Arc::new(Server {
        url: format!("http://{}", listener.local_addr().unwrap()),
        ..Server::default()
    });
    let (shared, script) = (server.clone(), Arc::new(script));
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            shared.connections.fetch_add(1, SeqCst);
            let (server, script) = (shared.clone(), script.clone());
            tokio::spawn(async move { converse(socket, &server, &*script).await });
        }
    });
    server
}

async fn converse(
    socket: TcpStream,
    server: &Server,
    script: &impl Fn(&Seen) -> Vec<Step>,
) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut socket = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            socket.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
        }
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        socket.read_exact(&mut body).await.ok()?;
        let (number, in_flight) =
            (server.seen.lock().len(), server.in_flight.fetch_add(1, SeqCst) + 1);
        let seen = Seen {
            head,
            body: serde_json::from_slice(&body).unwrap_or_default(),
            number,
            in_flight,
        };
        server.seen.lock().push(seen.clone());
        for step in script(&seen) {
            match step {
                Step::Send(text) => socket.write_all(text.as_bytes()).await.ok()?,
                Step::Wait(millis) => tokio::time::sleep(Duration::from_millis(millis)).await,
                Step::Close => return None,
            }
        }
        server.in_flight.fetch_sub(1, SeqCst);
    }
}

pub fn respond(status: u16, headers: &str, body: impl ToString) -> Step {
    let body = body.to_string();
    Step::Send(format!(
        "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    ))
}

/// The start of a response whose body goes on until the connection closes.
pub fn open_stream(start: &str) -> Step {
    Step::Send(format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{start}"))
}

pub fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub fn chat_answer() -> String {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 400}});
    events(&[
        json!({"choices": [{"delta": {"content": "hi"}, "finish_reason": "stop"}]}),
        json!({"choices": [], "usage": usage}),
    ]) + "data: [DONE]\n\n"
}
