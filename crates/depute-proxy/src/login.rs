//! Tells the proxy whose command a request comes from.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::header::HeaderValue;
use parking_lot::Mutex;

use crate::HostPolicy;

const MAX_REFUSALS: usize = 16;
/// Yarn stops at a `YARN_*` variable that it does not know, so there is no `YARN_PROXY`.
const PROXY_VARIABLES: [&str; 11] = [
    "HTTP_PROXY",
    "http_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "CARGO_HTTP_PROXY",
];
const EXCEPTION_VARIABLES: [&str; 3] = ["NO_PROXY", "no_proxy", "npm_config_noproxy"];
/// Node's own clients ignore a proxy unless told, and git would first try without the password.
const SWITCHES: [(&str, &str); 2] =
    [("NODE_USE_ENV_PROXY", "1"), ("GIT_HTTP_PROXY_AUTHMETHOD", "basic")];
const OWN_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"];

/// One agent's password and policy at the proxy.
#[derive(Clone)]
pub struct Login(Arc<LoginState>);

struct LoginState {
    proxy: SocketAddr,
    password: String,
    policy: Mutex<Arc<dyn HostPolicy>>,
    /// Each refused host, with a sentence that says why.
    refusals: Mutex<Vec<(String, String)>>,
}

impl Login {
    /// The variables to put in a command's environment, in place of the user's own proxy settings.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let url = format!("http://depute:{}@{}", self.0.password, self.0.proxy);
        let policy = self.policy();
        // A host that the user named means the user's server, which only the proxy can reach.
        let direct = OWN_HOSTS.iter().filter(|host| !policy.is_named(host, None));
        let direct: Vec<_> = direct.map(|host| host.trim_matches(['[', ']'])).collect();
        (PROXY_VARIABLES.map(|name| (name, url.clone())).into_iter())
            .chain(EXCEPTION_VARIABLES.map(|name| (name, direct.join(","))))
            .chain(SWITCHES.map(|(name, value)| (name, value.to_owned())))
            .collect()
    }

    /// Returns a sentence for each host that was refused or unreachable since the last call.
    pub fn take_refusals(&self) -> Vec<String> {
        let refusals = std::mem::take(&mut *self.0.refusals.lock());
        refusals.into_iter().map(|(_, sentence)| sentence).collect()
    }

    pub(crate) fn policy(&self) -> Arc<dyn HostPolicy> {
        self.0.policy.lock().clone()
    }

    pub(crate) fn note_refusal(&self, host: String, sentence: String) {
        let mut refusals = self.0.refusals.lock();
        if refusals.len() < MAX_REFUSALS && refusals.iter().all(|(known, _)| *known != host) {
            refusals.push((host, sentence));
        }
    }
}

#[derive(Default)]
pub(crate) struct Logins {
    by_key: HashMap<String, Login>,
    by_password: HashMap<String, Login>,
}

impl Logins {
    pub fn issue(
        &mut self,
        key: &str,
        policy: Arc<dyn HostPolicy>,
        proxy: SocketAddr,
    ) -> io::Result<Login> {
        if let Some(login) = self.by_key.get(key) {
            *login.0.policy.lock() = policy;
            return Ok(login.clone());
        }
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let (password, policy) = (hex::encode(random), Mutex::new(policy));
        let login =
            Login(Arc::new(LoginState { proxy, password, policy, refusals: Mutex::default() }));
        self.by_key.insert(key.to_owned(), login.clone());
        self.by_password.insert(login.0.password.clone(), login.clone());
        Ok(login)
    }

    /// Finds the login whose password is in a `Proxy-Authorization` header.
    pub fn find(&self, header: &HeaderValue) -> Option<Login> {
        let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
        let credentials = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
        let (_, password) = credentials.split_once(':')?;
        self.by_password.get(password).filter(|_| scheme.eq_ignore_ascii_case("basic")).cloned()
    }
}
