//! Answers one request: with a tunnel, with the host's own response, or with a refusal.

use std::io;
use std::sync::Arc;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::uri::PathAndQuery;
use hyper::{Request, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;

use crate::destination::Destination;
use crate::route::Failure;
use crate::server::Client;
use crate::upstream::Connection;

/// Headers that concern one connection only. `Transfer-Encoding` stays, since hyper encodes by it.
const HOP_HEADERS: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

pub(crate) async fn answer(request: Request<Incoming>, client: &Arc<Client>) -> Response {
    let shown = request.headers().get(header::PROXY_AUTHORIZATION);
    let Some(login) = shown.and_then(|shown| client.proxy.logins.lock().find(shown)) else {
        let why = "This proxy needs the password that is in the URL in HTTP_PROXY.";
        let mut response = plain(StatusCode::PROXY_AUTHENTICATION_REQUIRED, why);
        let challenge = HeaderValue::from_static("Basic realm=\"depute\"");
        response.headers_mut().insert(header::PROXY_AUTHENTICATE, challenge);
        return response;
    };
    let Some(to) = Destination::of(&request) else {
        let why = "This proxy takes CONNECT to a host and port, or a whole http:// URL.";
        return plain(StatusCode::BAD_REQUEST, why);
    };
    let response = match client.proxy.router.open(&to, &*login.policy()).await {
        Ok(link) if to.is_tunnel => Ok(tunnel(request, link, client)),
        Ok(link) => forward(request, link, client).await.map_err(Failure::from),
        Err(failure) => Err(failure),
    };
    response.unwrap_or_else(|failure| {
        let (status, sentence) = match failure {
            Failure::Refused(why) => {
                (StatusCode::FORBIDDEN, format!("The sandbox refused a connection to {to}. {why}"))
            }
            Failure::Unreachable(error) => (
                StatusCode::BAD_GATEWAY,
                format!("{to} is allowed, but could not be reached: {error}."),
            ),
        };
        let response = plain(status, &sentence);
        // Few clients show a proxy's response, so the refusal is also kept for the command's result.
        login.note_refusal(to.host(), sentence);
        response
    })
}

fn tunnel(request: Request<Incoming>, link: Connection, client: &Arc<Client>) -> Response {
    let (Connection::Host(mut far) | Connection::Proxy(mut far, _)) = link;
    client.spawn(async move {
        let near = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
        tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await
    });
    Response::new(Either::Right(Full::default()))
}

/// Each request has a connection of its own, so none can travel to a host that was opened for another.
async fn forward(
    mut request: Request<Incoming>,
    link: Connection,
    client: &Arc<Client>,
) -> io::Result<Response> {
    let uri = request.uri().clone();
    let host = uri.authority().and_then(|whole| whole.as_str().rsplit('@').next());
    let host = HeaderValue::from_str(host.unwrap_or_default()).map_err(io::Error::other)?;
    remove_hop_headers(request.headers_mut());
    // Another `Host` could pick another site at the same address.
    request.headers_mut().insert(header::HOST, host);
    let stream = match link {
        Connection::Host(stream) => {
            let path = uri.path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
            *request.uri_mut() = Uri::from(path);
            stream
        }
        Connection::Proxy(stream, credentials) => {
            request.headers_mut().extend(credentials.map(|own| (header::PROXY_AUTHORIZATION, own)));
            stream
        }
    };
    let handshake =
        http1::Builder::new().preserve_header_case(true).handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
    client.spawn(connection);
    let mut response = sender.send_request(request).await.map_err(io::Error::other)?;
    remove_hop_headers(response.headers_mut());
    *response.version_mut() = Version::HTTP_11;
    Ok(response.map(Either::Left))
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    let listed: Vec<_> = headers.get_all(header::CONNECTION).iter().cloned().collect();
    let listed =
        listed.iter().filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
    for name in listed.map(str::trim).chain(HOP_HEADERS) {
        headers.remove(name);
    }
}

fn plain(status: StatusCode, sentence: &str) -> Response {
    let mut response = Response::new(Either::Right(Full::from(format!("{sentence}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response
}
