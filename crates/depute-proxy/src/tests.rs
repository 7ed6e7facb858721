//! Real clients, against servers that the tests start. Every name resolves to loopback or not at all.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::{Connector, Denial, HostPolicy, Login, Proxy};

type Record = Arc<Mutex<Vec<String>>>;

/// Admits all but `denied.test`, and records what it was asked.
struct Listed {
    named: &'static [&'static str],
    asked: Record,
}

#[async_trait]
impl HostPolicy for Listed {
    async fn admit(&self, host: &str, _: u16) -> Result<(), Denial> {
        self.asked.lock().push(host.to_owned());
        if host == "denied.test" {
            Err(Denial::Refused("Not that one.".to_owned()))
        } else {
            Ok(())
        }
    }

    fn is_named(&self, host: &str, _: Option<u16>) -> bool {
        self.named.contains(&host)
    }
}

struct Rig {
    proxy: Proxy,
    address: SocketAddr,
    login: Login,
    asked: Record,
    looked_up: Record,
}

impl Rig {
    fn new(named: &'static [&'static str]) -> Self {
        Self::with(named, &[], None)
    }

    fn with(
        named: &'static [&'static str],
        env: &[(&str, &str)],
        inside: Option<Connector>,
    ) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (asked, looked_up) = (Record::default(), Record::default());
        let names = looked_up.clone();
        let resolver = Box::new(move |name: String| {
            names.lock().push(name.clone());
            let found = match name.as_str() {
                "far.test" => Err(io::Error::other("no such name")),
                "mapped.test" => Ok(vec![IpAddr::from(Ipv4Addr::LOCALHOST.to_ipv6_mapped())]),
                _ => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
            };
            Box::pin(async { found }) as _
        });
        let env: BTreeMap<_, _> =
            env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let proxy = Proxy::resolving_with(resolver, listener, &env, inside).unwrap();
        let login = proxy.login("main", Arc::new(Listed { named, asked: asked.clone() })).unwrap();
        Self { proxy, address, login, asked, looked_up }
    }

    /// Both streams of a script that has the login and nothing else.
    async fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {script}")]).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).envs(self.login.variables());
        String::from_utf8(shell.output().await.unwrap().stdout).unwrap()
    }
}

/// Serves the files in `folder`, and otherwise echoes the request. It also agrees to `CONNECT`, as a proxy does.
async fn server(folder: Option<PathBuf>) -> (u16, Record) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, seen) = (listener.local_addr().unwrap().port(), Record::default());
    let requests = seen.clone();
    tokio::spawn(async move {
        loop {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut request = read_request(&mut stream).await;
            requests.lock().push(request.clone());
            if request.starts_with("CONNECT") {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
                request = read_request(&mut stream).await;
            }
            let body = match &folder {
                Some(folder) => {
                    std::fs::read(folder.join(&request.split([' ', '?']).nth(1).unwrap()[1..])).ok()
                }
                None => Some(request.into_bytes()),
            };
            let head = format!("HTTP/1.0 {} X\r\n\r\n", if body.is_some() { 200 } else { 404 });
            stream
                .write_all(&[head.into_bytes(), body.unwrap_or_default()].concat())
                .await
                .unwrap();
        }
    });
    (port, seen)
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await.unwrap() > 0 {}
    let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    stream.take(length.unwrap_or(0)).read_to_string(&mut head).await.unwrap();
    head
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[tokio::test]
async fn plain_requests_and_tunnels_reach_an_admitted_host_without_the_password() {
    let (rig, (port, _)) = (Rig::new(&["127.0.0.1"]), server(None).await);
    let plain =
        rig.run(&format!("curl -sS -d sent -H 'Host: b.test' 'http://A.test.:{port}/x?y'")).await;
    assert!(
        plain.starts_with("POST /x?y HTTP/1.1\r\n") && plain.ends_with("\r\n\r\nsent"),
        "{plain}"
    );
    assert!(!plain.to_lowercase().contains("proxy-") && !plain.contains("b.test"), "{plain}");
    assert_has(&rig.run(&format!("curl -sSp http://a.test:{port}/in")).await, "GET /in HTTP");
    assert_eq!(*rig.asked.lock(), ["a.test"; 2]);
    assert_eq!(*rig.looked_up.lock(), ["a.test"; 2]);
    assert_eq!(rig.login.take_refusals(), [""; 0]);
}

#[tokio::test]
async fn each_request_of_a_connection_is_judged_and_a_refused_name_is_not_looked_up() {
    let (rig, (port, seen)) = (Rig::new(&["127.0.0.1"]), server(None).await);
    let urls =
        ["a", "denied", "denied"].map(|name| format!("http://{name}.test:{port}/")).join(" ");
    let output = rig.run(&format!("curl -sS -w '[%{{http_code}} %{{num_connects}}]' {urls}")).await;
    assert_has(&output, "[200 1]");
    assert_has(&output, "Not that one.\n[403 0]");
    assert_eq!((seen.lock().len(), rig.looked_up.lock().len()), (1, 1));
    let refusal = format!("The sandbox refused a connection to denied.test:{port}. Not that one.");
    assert_eq!(rig.login.take_refusals(), [refusal]);
    assert_eq!(rig.login.take_refusals(), [""; 0]);
}

#[tokio::test]
async fn nothing_leads_to_loopback_unless_the_user_named_it() {
    let (rig, (port, seen)) = (Rig::new(&[]), server(None).await);
    for host in [
        "a.test",
        "mapped.test",
        "localhost",
        "x.localhost",
        "0x7f.1",
        "[::ffff:7f00:1]",
        "0.0.0.0",
    ] {
        let output = rig.run(&format!("curl -sS --noproxy '' 'http://{host}:{port}/'")).await;
        assert_has(&output, "on the user's own machine");
    }
    assert!(seen.lock().is_empty());
    assert_eq!(*rig.asked.lock(), ["a.test", "mapped.test"]);

    let rig = Rig::new(&["localhost"]);
    assert_has(&rig.run(&format!("curl -sS http://localhost:{port}/")).await, "GET / HTTP");
    assert_eq!(*rig.asked.lock(), ["localhost"]);
    assert_has(
        &rig.run(&format!("curl -sS http://a.test:{port}/")).await,
        "Network(domain:127.0.0.1:",
    );
    assert_eq!(rig.run("echo $NO_PROXY").await, "127.0.0.1,::1,0.0.0.0\n");
}

#[tokio::test]
async fn a_server_inside_the_sandbox_comes_first_and_needs_no_permission() {
    let ((inner, inner_seen), (outer, outer_seen)) = (server(None).await, server(None).await);
    let inside: Connector = Arc::new(move |_| Box::pin(TcpStream::connect(("127.0.0.1", inner))));
    let rig = Rig::with(&["localhost"], &[], Some(inside));
    assert_has(&rig.run(&format!("curl -sS http://localhost:{outer}/")).await, "GET / HTTP");
    assert_eq!(
        (inner_seen.lock().len(), outer_seen.lock().len(), rig.asked.lock().len()),
        (1, 0, 0)
    );
}

#[tokio::test]
async fn a_key_keeps_its_password_and_no_other_password_works() {
    let (rig, (port, _)) = (Rig::new(&["127.0.0.1"]), server(None).await);
    for user in ["", "depute:wrong@"] {
        let script = format!("curl -sSi -x http://{user}{} http://a.test:{port}/", rig.address);
        assert_has(&rig.run(&script).await, "HTTP/1.1 407");
    }
    let asked = Record::default();
    let policy = Arc::new(Listed { named: &["127.0.0.1"], asked: asked.clone() });
    assert_eq!(rig.proxy.login("main", policy.clone()).unwrap().variables(), rig.login.variables());
    assert_ne!(rig.proxy.login("a1", policy).unwrap().variables(), rig.login.variables());
    rig.run(&format!("curl -sS http://a.test:{port}/")).await;
    assert_eq!((rig.asked.lock().len(), asked.lock().len()), (0, 1));
}

#[tokio::test]
async fn the_users_proxy_gets_its_credentials_and_no_name_that_leads_here() {
    let (port, seen) = server(None).await;
    let url = format!("http://me:secret@127.0.0.1:{port}");
    let rig = Rig::with(&[], &[("all_proxy", &url)], None);
    rig.run(
        "curl -sS http://far.test/x; curl -sSp http://far.test:443/; curl -sS http://a.test:1/",
    )
    .await;
    let requests = seen.lock().clone();
    assert_eq!(requests.len(), 2, "{requests:?}");
    assert_has(&requests[0], "GET http://far.test/x HTTP");
    assert_has(&requests[1], "CONNECT far.test:443 HTTP");
    requests.iter().for_each(|request| assert_has(request, "Basic bWU6c2VjcmV0\r\n"));

    let rig = Rig::with(&[], &[("all_proxy", &url), ("NO_PROXY", ".test")], None);
    assert_has(&rig.run("curl -sS http://far.test/").await, "could not be reached: no such name");
}

#[tokio::test]
async fn a_socks_proxy_gets_the_credentials_and_the_name() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("socks5://me:pw@{}", listener.local_addr().unwrap());
    let rig = Rig::with(&[], &[("HTTP_PROXY", &url)], None);
    tokio::spawn(async move {
        let mut stream = BufReader::new(listener.accept().await.unwrap().0);
        let exchanges: [(&[u8], &[u8]); 3] = [
            (b"\x05\x01\x02", b"\x05\x02"),
            (b"\x01\x02me\x02pw", b"\x01\0"),
            (b"\x05\x01\0\x03\x08far.test\0\x50", b"\x05\0\0\x01\0\0\0\0\0\0"),
        ];
        for (expected, reply) in exchanges {
            let mut sent = vec![0; expected.len()];
            stream.read_exact(&mut sent).await.unwrap();
            assert_eq!(sent, expected);
            stream.write_all(reply).await.unwrap();
        }
        let request = read_request(&mut stream).await;
        stream.write_all(format!("HTTP/1.0 200 OK\r\n\r\n{request}").as_bytes()).await.unwrap();
    });
    assert_has(&rig.run("curl -sS -m 20 http://far.test/x").await, "GET /x HTTP");
}

#[tokio::test]
async fn git_clones() {
    let folder = tempfile::tempdir().unwrap();
    let (rig, (port, _)) =
        (Rig::new(&["127.0.0.1"]), server(Some(folder.path().join("a/.git"))).await);
    let script = format!(
        "cd {} && git init -q a && cd a && echo cloned > f && git add f && \
         git -c user.name=n -c user.email=n@example.com commit -qm one && git update-server-info && \
         git clone -q http://a.test:{port}/ ../b && cat ../b/f",
        folder.path().display()
    );
    assert_eq!(rig.run(&script).await, "cloned\n");
}

#[tokio::test]
async fn malformed_and_oversized_requests_are_turned_away() {
    let rig = Rig::new(&[]);
    for target in
        ["/", "https://a.test/", "http://*.test/", "http://a.test:99999/", "http://a..test/"]
    {
        let script = format!("curl -sSi --request-target '{target}' http://a.test/");
        assert_has(&rig.run(&script).await, "HTTP/1.1 400");
    }
    let long = "curl -sS -H A:$(printf %070000d 0) http://a.test:1/";
    rig.run(long).await;
    assert_eq!(*rig.asked.lock(), [""; 0]);
}

#[tokio::test]
async fn dropping_the_proxy_closes_its_connections_and_its_port() {
    let Rig { proxy, address, .. } = Rig::new(&[]);
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    stream.read_u8().await.unwrap();
    drop(proxy);
    let mut rest = Vec::new();
    let closed =
        tokio::time::timeout(std::time::Duration::from_secs(10), stream.read_to_end(&mut rest));
    closed.await.unwrap().unwrap();
    assert!(std::net::TcpListener::bind(address).is_ok());
}
