//! Commands serve and reach their own ports, and the user can reach those too.

use std::net::TcpListener;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use super::site::Site;
use crate::Backend;

/// Starts a server that greets, and returns its port.
async fn serve(site: &Site, port: u16) -> (u16, Vec<String>) {
    let server = format!(
        "import socket; s = socket.create_server(('0.0.0.0', {port})); open('port', 'w').write(str(s.getsockname()[1]))\n\
         while True: c = s.accept()[0]; print('log'); c.send(b'hello'); c.close()"
    );
    let start = format!(
        "python3 -c \"{server}\" & until [ -s port ]; do sleep 0.01; done; echo $! > pid; cat port"
    );
    let outcome = site.run(site.writing(), &start).await;
    (outcome.output.parse().unwrap(), outcome.notices)
}

async fn greeting(port: u16) -> String {
    let mut text = String::new();
    let mut stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    tokio::time::timeout(Duration::from_secs(10), stream.read_to_string(&mut text))
        .await
        .unwrap()
        .unwrap();
    text
}

#[tokio::test]
async fn later_commands_and_the_user_reach_a_server() {
    for site in Site::each() {
        let (port, notices) = serve(&site, 0).await;
        for confinement in [site.writing(), site.reading()] {
            assert_eq!(
                site.ok(confinement, &format!("cat < /dev/tcp/localhost/{port}")).await,
                "hello"
            );
        }
        // Another test may hold the same number outside.
        if notices.is_empty() {
            assert_eq!(greeting(port).await, "hello");
        }
        if site.shell.backend() == Backend::Namespaces {
            site.ok(site.writing(), "kill $(<pid) && while kill -0 $(<pid); do sleep 0.01; done")
                .await;
        }
    }
}

#[tokio::test]
async fn a_server_whose_port_the_user_has_taken_opens_on_another() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    if let Some(site) = Site::namespaces() {
        let (_, notices) = serve(&site, taken.local_addr().unwrap().port()).await;
        let other = notices[0].split("localhost:").nth(1).unwrap().split(',').next().unwrap();
        assert_eq!(greeting(other.parse().unwrap()).await, "hello");
    }
}

#[tokio::test]
async fn sockets_behave_as_they_do_outside() {
    let script = r#"python3 - <<'END'
import asyncio, socket, time
probe = socket.socket(); probe.bind(("127.0.0.1", 0)); address = probe.getsockname(); probe.close()
client = socket.socket(); client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
assert client.connect_ex(address) == 111
server = socket.socket()
# A process that another test is starting holds the supervisor's copy of the probe for a moment.
for _ in range(100):
    try: server.bind(address); break
    except OSError: time.sleep(0.02)
assert server.getsockname() == address; server.listen()
client.connect(address); peer = server.accept()[0]
assert client.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
client.close(); assert peer.recv(1) == b""
socket.create_connection(address, source_address=("127.0.0.1", 0)).close()
server.close(); assert socket.socket().connect_ex(address) == 111
async def main():
    server = await asyncio.start_server(lambda r, w: w.close(), "127.0.0.1", 0)
    await asyncio.gather(*(asyncio.open_connection(*server.sockets[0].getsockname()) for _ in range(90)))
asyncio.run(main())
END"#;
    for site in Site::each() {
        site.unconfined(script).await;
        site.ok(site.writing(), script).await;
    }
}

#[tokio::test]
async fn the_users_ports_stay_closed_whatever_the_call() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let (port, datagrams) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    for site in Site::each() {
        for call in [
            format!("socket().connect(('0.0.0.0', {port}))"),
            format!("socket(AF_INET6).connect(('::ffff:127.0.0.1', {port}))"),
            format!("socket().sendto(b'x', MSG_FASTOPEN, ('127.0.0.1', {port}))"),
            format!(
                "create_server(('127.0.0.2', {port})), socket().connect(('127.0.0.1', {port}))"
            ),
            format!("socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {datagrams}))"),
        ] {
            site.run(site.writing(), &format!("python3 -c \"from socket import *; {call}\"")).await;
        }
    }
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err());
}
