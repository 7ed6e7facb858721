//! Definitions of MCP servers, as Claude Code, Codex and depute write them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::ConfigError;
use crate::config::Loader;
use crate::document::{Document, Node, truth};
use crate::error::unknown_key;
use crate::front_matter::snake_case;
use crate::trust::Owner;

const KEYS: &[&str] = &[
    "type",
    "command",
    "args",
    "env",
    "url",
    "headers",
    "only_for",
    "enabled",
    "startup_timeout_sec",
    "tool_timeout_sec",
];
const STARTUP_TIMEOUT: Duration = Duration::from_secs(10);
const TOOL_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpServer {
    pub transport: McpTransport,
    /// The agent types that get this server's tools; empty for everyone.
    pub only_for: Vec<String>,
    /// How long an agent waits for its tools.
    pub startup_timeout: Duration,
    /// How long one call may take.
    pub tool_timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum McpTransport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String> },
}

impl McpServer {
    /// A server for every agent, with the usual time limits.
    pub fn new(transport: McpTransport) -> Self {
        let (startup_timeout, tool_timeout) = (STARTUP_TIMEOUT, TOOL_TIMEOUT);
        Self { transport, only_for: Vec::new(), startup_timeout, tool_timeout }
    }
}

impl Loader<'_> {
    /// A server that `config.toml` defines too keeps that definition.
    pub fn read_mcp_json(&mut self, disabled: &[String]) -> Result<(), ConfigError> {
        let Some(document) = Document::json(self.root.join(".mcp.json"))? else { return Ok(()) };
        for node in document.root().entries()? {
            if !matches!(node.name().as_str(), "mcp_servers" | "servers") {
                if !node.key().starts_with('$') {
                    self.warn(node.unknown(&["mcpServers"]));
                }
                continue;
            }
            for entry in node.entries()? {
                let skipped = self.config.mcp_servers.contains_key(entry.key())
                    || disabled.iter().any(|name| name == entry.key());
                if !skipped && let Err(error) = self.read_mcp_server(Owner::Project, &entry) {
                    self.warn(error);
                }
            }
        }
        Ok(())
    }

    pub fn read_mcp_server(&mut self, owner: Owner, entry: &Node) -> Result<(), ConfigError> {
        let mut warnings = Vec::new();
        let server = self.permitted_server(
            owner,
            &entry.document.path,
            entry.key(),
            entry.value,
            &mut warnings,
        );
        self.config
            .warnings
            .extend(warnings.iter().map(|warning| entry.error(warning).to_string()));
        let server = server.map_err(|message| entry.error(message))?;
        self.config.mcp_servers.extend(server.map(|server| (entry.key().to_owned(), server)));
        Ok(())
    }

    /// The server that `value` defines, unless it is turned off or not trusted.
    pub fn permitted_server(
        &mut self,
        owner: Owner,
        file: &Path,
        name: &str,
        value: &Value,
        warnings: &mut Vec<String>,
    ) -> Result<Option<McpServer>, String> {
        let Some(server) = parse(value, warnings)? else { return Ok(None) };
        let (target, extras) = match &server.transport {
            McpTransport::Stdio { command, args, env } => {
                (format!("{command} {}", args.join(" ")), env)
            }
            McpTransport::Http { url, headers } => (url.clone(), headers),
        };
        let mut what = format!("start the MCP server {name}: `{}`", target.trim_end());
        // A literal value may be a secret, but a `${NAME}` shows which of the user's secrets would
        // be sent.
        for (key, value) in extras {
            what += &format!(" {key}={}", if value.contains("${") { value } else { "..." });
        }
        Ok(self.trust.permits_exactly(owner, file, &what, &value.to_string()).then_some(server))
    }

    /// Spells each name in `only_for` as its type does, once the types are known.
    pub fn match_servers_to_types(&mut self) {
        let config = &mut self.config;
        for (name, server) in &mut config.mcp_servers {
            for wanted in &mut server.only_for {
                match config.agent_types.get(wanted) {
                    Some(kind) => wanted.clone_from(&kind.name),
                    None => {
                        let message =
                            format!("`only_for` names `{wanted}`, which is no agent type");
                        config.warnings.push(
                            ConfigError::new(format_args!("MCP server {name}"), message)
                                .to_string(),
                        );
                    }
                }
            }
        }
    }

    /// Fills in `${NAME}` and `${NAME:-default}`, once every file has added to the environment.
    pub fn expand_mcp_servers(&mut self) {
        let config = &mut self.config;
        for (name, server) in &mut config.mcp_servers {
            let texts: Vec<&mut String> = match &mut server.transport {
                McpTransport::Stdio { command, args, env } => {
                    args.iter_mut().chain(env.values_mut()).chain([command]).collect()
                }
                McpTransport::Http { url, headers } => headers.values_mut().chain([url]).collect(),
            };
            let mut unset = BTreeSet::new();
            for text in texts {
                *text = expand(text, &config.env, &mut unset);
            }
            for variable in unset {
                let message =
                    format!("{variable} is not set, so `${{{variable}}}` stays as written");
                config
                    .warnings
                    .push(ConfigError::new(format_args!("MCP server {name}"), message).to_string());
            }
        }
    }
}

fn parse(value: &Value, warnings: &mut Vec<String>) -> Result<Option<McpServer>, String> {
    let table = value.as_object().ok_or("expected a table with `command` or `url`")?;
    let (mut kind, mut command, mut url) = (None, None, None);
    let (mut args, mut only_for, mut env, mut headers) =
        (Vec::new(), Vec::new(), BTreeMap::new(), BTreeMap::new());
    let (mut startup_timeout, mut tool_timeout) = (STARTUP_TIMEOUT, TOOL_TIMEOUT);
    for (key, value) in table.iter().filter(|(_, value)| !value.is_null()) {
        let text = |value: &Value| match value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("`{key}` must hold text")),
        };
        let list = || {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
                .iter()
                .map(text)
                .collect::<Result<_, _>>()
        };
        let pairs = || -> Result<Vec<_>, String> {
            let table =
                value.as_object().ok_or(format!("`{key}` must be a table of names and values"))?;
            table.iter().map(|(name, value)| Ok((name.clone(), text(value)?))).collect()
        };
        let switch = || truth(value).ok_or(format!("`{key}` must be true or false"));
        let seconds = || {
            let seconds = text(value).ok().and_then(|text| text.trim().parse().ok());
            seconds
                .filter(|seconds| *seconds > 0.0 && *seconds <= MAX_TIMEOUT_SECONDS)
                .map(Duration::from_secs_f64)
                .ok_or(format!("`{key}` must be a number of seconds, above 0 and up to a day"))
        };
        match snake_case(key).as_str() {
            "type" => kind = Some(text(value)?.trim().to_lowercase()),
            "command" => command = Some(text(value)?.trim().to_owned()),
            "url" => url = Some(text(value)?.trim().to_owned()),
            "args" => args = list()?,
            "only_for" => only_for = list()?,
            "startup_timeout_sec" => startup_timeout = seconds()?,
            "tool_timeout_sec" => tool_timeout = seconds()?,
            "env" => env.extend(pairs()?),
            "headers" | "http_headers" => headers.extend(pairs()?),
            "bearer_token_env_var" => {
                headers.extend([("Authorization".into(), format!("Bearer ${{{}}}", text(value)?))])
            }
            "enabled" if !switch()? => return Ok(None),
            "disabled" if switch()? => return Ok(None),
            "enabled_tools" | "disabled_tools" => {
                return Err(format!(
                    "`{key}` is not supported; remove it and write deny rules such as mcp__SERVER__TOOL"
                ));
            }
            "enabled" | "disabled" | "description" => {}
            _ => warnings.push(unknown_key(key, KEYS)),
        }
    }
    let transport = match (kind.as_deref(), command.filter(|command| !command.is_empty()), url) {
        (None | Some("stdio"), Some(command), None) => McpTransport::Stdio { command, args, env },
        (None | Some("http" | "streamable-http" | "streamable_http"), None, Some(url)) => {
            McpTransport::Http { url, headers }
        }
        (Some(kind @ ("sse" | "ws")), ..) => {
            return Err(format!(
                "the {kind} transport is not supported; use the server's streamable HTTP address, with type \"http\""
            ));
        }
        _ => return Err("give either `command` (type \"stdio\") or `url` (type \"http\")".into()),
    };
    Ok(Some(McpServer { transport, only_for, startup_timeout, tool_timeout }))
}

fn expand(mut text: &str, env: &BTreeMap<String, String>, unset: &mut BTreeSet<String>) -> String {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        expanded += before;
        match env
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty() || default.is_none())
            .or(default)
        {
            Some(value) => expanded += value,
            None => {
                expanded += &format!("${{{name}}}");
                unset.insert(name.to_owned());
            }
        }
        text = after;
    }
    expanded + text
}
