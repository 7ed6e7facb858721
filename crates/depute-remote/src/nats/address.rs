//! The NATS server's address and credentials. Only [`Address::secrets`] shows a credential.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, ConnectOptions};
use depute_tree::SessionError;
use percent_encoding::percent_decode_str;
use url::Url;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(12);
const RECONNECT_WITHIN_MS: u64 = 1_000;

#[derive(Clone)]
pub struct Address {
    /// The URL without its credentials.
    url: Url,
    /// The user and the password, still percent-encoded. A user without a password is a token.
    user: String,
    password: Option<String>,
    credentials: Option<PathBuf>,
    authority: Option<PathBuf>,
    /// A client certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
    /// How long the other end may be silent.
    pub(crate) deadline: Duration,
}

pub(crate) struct ConnectError {
    pub message: String,
    pub is_transient: bool,
}

impl Address {
    /// Reads `url` and the `DEPUTE_NATS_*` variables.
    pub fn new(url: &str, env: &BTreeMap<String, String>) -> Result<Self, SessionError> {
        let malformed = "the NATS address must look like nats://HOST:PORT or tls://USER:PASSWORD@HOST:PORT, \
                         with any of / ? # @ in a password percent-encoded";
        let url = if url.contains("://") { url.to_owned() } else { format!("nats://{url}") };
        let mut url = Url::parse(url.trim()).map_err(|_| SessionError::usage(malformed))?;
        let (user, password) = (url.username().to_owned(), url.password().map(str::to_owned));
        let is_valid = matches!(url.scheme(), "nats" | "tls")
            && matches!(url.path(), "" | "/")
            && url.query().or(url.fragment()).is_none()
            && url.set_username("").and(url.set_password(None)).is_ok();
        if !is_valid {
            return Err(SessionError::usage(malformed));
        }
        let variable =
            |name| env.get(&format!("DEPUTE_NATS_{name}")).filter(|value| !value.is_empty());
        let file = |name| {
            let found = variable(name).map(|path| {
                std::fs::canonicalize(path).map_err(|error| {
                    SessionError::usage(format!("DEPUTE_NATS_{name}: {path}: {error}"))
                })
            });
            found.transpose()
        };
        let identity = match (file("CERT")?, file("KEY")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => {
                return Err(SessionError::usage(
                    "set both DEPUTE_NATS_CERT and DEPUTE_NATS_KEY, or neither",
                ));
            }
        };
        let deadline = match variable("DEADLINE").map(|seconds| seconds.parse()) {
            None => DEFAULT_DEADLINE,
            Some(Ok(seconds @ 1..=3_600)) => Duration::from_secs(seconds),
            Some(_) => {
                return Err(SessionError::usage("DEPUTE_NATS_DEADLINE must be 1 to 3600 seconds"));
            }
        };
        let (credentials, authority) = (file("CREDS")?, file("CA")?);
        Ok(Self { url, user, password, credentials, authority, identity, deadline })
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        let secret = self.password.as_ref().unwrap_or(&self.user);
        vec![secret.clone(), decoded(secret)]
    }

    pub(crate) fn secret_files(&self) -> Vec<PathBuf> {
        self.credentials.iter().chain(self.identity.iter().map(|(_, key)| key)).cloned().collect()
    }

    /// Connects once. From then on the client reconnects by itself, for ever.
    pub(crate) async fn connect(&self) -> Result<Client, ConnectError> {
        let mut options = ConnectOptions::new()
            .name("depute")
            .ping_interval(self.deadline)
            .reconnect_delay_callback(|attempt| {
                let wait_ms = if attempt > 1 { fastrand::u64(50..RECONNECT_WITHIN_MS) } else { 0 };
                Duration::from_millis(wait_ms)
            });
        options = match &self.password {
            Some(password) => options.user_and_password(decoded(&self.user), decoded(password)),
            None if self.user.is_empty() => options,
            None => options.token(decoded(&self.user)),
        };
        if let Some(file) = &self.credentials {
            options = options.credentials_file(file).await.map_err(|error| ConnectError {
                message: format!("DEPUTE_NATS_CREDS: {}: {error}", file.display()),
                is_transient: false,
            })?;
        }
        if let Some(authority) = self.authority.clone() {
            options = options.add_root_certificates(authority).require_tls(true);
        }
        if let Some((certificate, key)) = self.identity.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        options.connect(self.url.as_str()).await.map_err(|error| {
            use ConnectErrorKind::{Authentication, AuthorizationViolation, Io, TimedOut};
            let is_tls_error = error.to_string().to_lowercase().contains("certificate");
            let way_out = match error.kind() {
                Authentication | AuthorizationViolation => "Check the credentials",
                _ if is_tls_error => "Name its certificate authority in DEPUTE_NATS_CA, and any certificate that it wants from you in DEPUTE_NATS_CERT and DEPUTE_NATS_KEY",
                _ => "Check the address, and that nats-server runs there",
            };
            ConnectError {
                message: format!("no connection to NATS at {self}: {error}. {way_out}"),
                is_transient: matches!(error.kind(), Io | TimedOut) && !is_tls_error,
            }
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_taken_out_of_the_address() {
        let address = |url| Address::new(url, &BTreeMap::new());
        let with_password = address("tls://me:p%40ss@queue.test:4443").unwrap();
        assert_eq!(with_password.to_string(), "tls://queue.test:4443");
        assert_eq!(with_password.secrets(), ["p%40ss", "p@ss"]);
        assert_eq!(address("s3cret@queue.test").unwrap().to_string(), "nats://queue.test");
        for malformed in
            ["http://me:s3cret@queue.test", "nats://me:12/s3cret@queue.test", "nats://"]
        {
            assert!(
                address(malformed).is_err_and(|error| !error.to_string().contains("s3cret")),
                "{malformed}"
            );
        }
    }
}
