//! One agent file. The dialects' keys do not clash, so one reader takes them all, from any folder.

use std::fmt::Display;
use std::path::Path;

use serde_json::Value;

use super::{AgentType, permission, tools};
use crate::ConfigError;
use crate::config::Loader;
use crate::document::{line_at, toml_error, truth, unpasted};
use crate::error::{nearest, printable, unknown_key};
use crate::front_matter::{self, Field, KEYS, RESTRICTIONS, snake_case};
use crate::listing::shorten;
use crate::trust::Owner;

pub(super) const BUILT_IN: &str = "built-in";

impl Loader<'_> {
    /// `None` for a file that is turned off or is no agent. Without a `name` field, the type is
    /// called `file_name`.
    pub(super) fn read_agent(
        &mut self,
        owner: Owner,
        path: &Path,
        text: &str,
        file_name: &str,
    ) -> Result<Option<AgentType>, ConfigError> {
        let Some((mut fields, body)) = fields_and_body(path, text)? else { return Ok(None) };
        if fields.iter().any(|field| {
            matches!(field.key.as_str(), "disable" | "disabled")
                && truth(&field.value) == Some(true)
        }) {
            return Ok(None);
        }
        // A denial must come after the rules that it overrides.
        fields.sort_by_key(|field| {
            (field.key == "disallowed_tools", field.key.starts_with("permission"))
        });
        let agent = AgentType {
            name: file_name.to_owned(),
            source: printable(&path.to_string_lossy()),
            prompt: body.to_owned(),
            instructions: true,
            ..AgentType::default()
        };
        let mut draft = Draft { agent, path, root: self.root, permissions: Vec::new() };
        for (index, field) in fields.iter().enumerate() {
            let is_repeated = || fields[..index].iter().any(|earlier| earlier.key == field.key);
            if RESTRICTIONS.contains(&field.key.as_str()) && is_repeated() {
                return Err(draft.error(field, "is given twice; keep one"));
            }
            if field.key == "disallowed_tools" {
                draft.apply_permissions()?;
            }
            draft.read(field).map_err(|message| draft.error(field, message))?;
        }
        draft.finish()?;
        if !self.config.agent_types.is_taken(&draft.agent.name) {
            self.read_trusted_fields(owner, &mut draft, &fields);
        }
        Ok(Some(draft.agent))
    }

    fn read_trusted_fields(&mut self, owner: Owner, draft: &mut Draft, fields: &[Field]) {
        draft.agent.model.take_if(|model| !self.trust.permits_model(owner, draft.path, model));
        draft.agent.check.take_if(|check| {
            !self.trust.permits(owner, draft.path, &format!("run the check `{check}`"))
        });
        let built_in =
            self.config.agent_types.get(&draft.agent.name).and_then(|kind| kind.max_turns);
        draft.agent.max_turns.take_if(|turns| {
            *turns > built_in.unwrap_or(crate::DEFAULT_CHILD_MAX_TURNS)
                && !self.trust.permits(owner, draft.path, &format!("take {turns} turns"))
        });
        for field in fields {
            let mut warnings = Vec::new();
            match (field.key.as_str(), &field.value) {
                ("hooks", value) => {
                    (draft.agent.hooks, warnings) = self.permitted_hooks(owner, draft.path, value)
                }
                ("mcp_servers", Value::String(_)) => {
                    draft.agent.mcp_servers.extend(field.words().unwrap_or_default())
                }
                ("mcp_servers", value) => {
                    for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
                    {
                        draft.agent.mcp_servers.extend(item.as_str().map(str::to_owned));
                        for (name, definition) in item.as_object().into_iter().flatten() {
                            if let Err(message) = self.add_inline_server(
                                owner,
                                draft,
                                name,
                                definition,
                                &mut warnings,
                            ) {
                                warnings.push(format!("{name}: {message}"));
                            }
                        }
                    }
                }
                _ => {}
            }
            warnings.into_iter().for_each(|warning| draft.warn(field, warning));
        }
    }

    fn add_inline_server(
        &mut self,
        owner: Owner,
        draft: &mut Draft,
        name: &str,
        definition: &Value,
        warnings: &mut Vec<String>,
    ) -> Result<(), String> {
        let Some(mut server) =
            self.permitted_server(owner, draft.path, name, definition, warnings)?
        else {
            return Ok(());
        };
        server.only_for = vec![draft.agent.name.clone()];
        match self.config.mcp_servers.get_mut(name) {
            Some(other) if other.transport != server.transport => {
                return Err("another server has this name; rename one".into());
            }
            Some(same) if same.only_for.is_empty() => {}
            Some(same) => same.only_for.append(&mut server.only_for),
            None => drop(self.config.mcp_servers.insert(name.to_owned(), server)),
        }
        draft.agent.mcp_servers.push(name.to_owned());
        Ok(())
    }
}

fn fields_and_body<'a>(
    path: &Path,
    text: &'a str,
) -> Result<Option<(Vec<Field>, &'a str)>, ConfigError> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        let text = &unpasted(text);
        let table: indexmap::IndexMap<toml::Spanned<String>, Value> =
            toml::from_str(text).map_err(|error| toml_error(path, text, &error))?;
        if table.is_empty() {
            return Err(ConfigError::at(
                path,
                1,
                "empty; give it a name and developer_instructions",
            ));
        }
        let field = |(key, value): (toml::Spanned<String>, Value)| Field {
            line: line_at(text, key.span().start),
            key: snake_case(key.get_ref()),
            value,
            repaired: false,
        };
        return Ok(Some((table.into_iter().map(field).collect(), "")));
    }
    let parsed = front_matter::parse(text)
        .map_err(|(line, message)| ConfigError::at(path, line, message))?;
    match parsed.fields {
        Some(fields) => Ok(Some((fields, parsed.body))),
        None if path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme")) => {
            Ok(None)
        }
        None => Err(ConfigError::at(
            path,
            1,
            "no front matter; begin the file with `---`, its fields and another `---`",
        )),
    }
}

struct Draft<'a> {
    agent: AgentType,
    path: &'a Path,
    root: &'a Path,
    /// OpenCode's entries, which may come from several fields, and the line of each field.
    permissions: Vec<(usize, Vec<permission::Entry>)>,
}

impl Draft<'_> {
    /// An error refuses the file: it is returned only where going on would lose a limit.
    fn read(&mut self, field: &Field) -> Result<(), String> {
        let agent = &mut self.agent;
        let word = || field.text().unwrap_or_default().to_lowercase();
        let switch = || truth(&field.value).ok_or("must be true or false");
        let list = || field.words().ok_or("must be a list of names, such as `Read, Grep`");
        let mut unknown_tools = Vec::new();
        match field.key.as_str() {
            "tools" | "permission" | "permissions" | "disallowed_tools"
                if field.repaired && !is_plain_list(field) =>
            {
                return Err("is not valid YAML; check its indentation, and put a pattern with `*` in quotes".into());
            }
            "tools" if field.value.is_object() => {
                self.permissions.push((field.line, permission::entries(&field.value)?))
            }
            "permission" | "permissions" => {
                self.permissions.push((field.line, permission::entries(&field.value)?))
            }
            "tools" | "allowed_tools" if agent.tools.is_some() => {
                return Err("is a second list of tools; keep one".into());
            }
            "tools" | "allowed_tools" => {
                unknown_tools = tools::allow_only(agent, &list()?, self.root)?
            }
            "disallowed_tools" => unknown_tools = tools::deny(agent, &list()?, self.root)?,
            "read_only" | "readonly" => agent.read_only |= switch()?,
            "permission_mode" | "sandbox_mode" => match word().replace(['-', '_'], "").as_str() {
                "plan" | "readonly" => agent.read_only = true,
                "" | "default" | "manual" | "workspacewrite" | "auto" | "dontask" => {}
                "acceptedits" | "bypasspermissions" | "dangerfullaccess" => {
                    self.warn(field, "is ignored: an agent never has more rights than its parent")
                }
                _ => {
                    return Err(
                        "has an unknown value; write `plan` or `read-only`, or remove it".into()
                    );
                }
            },
            "isolation" => match word().as_str() {
                "worktree" => agent.worktree = true,
                "" | "none" => {}
                _ => return Err("must be `worktree` or `none`".into()),
            },
            "max_turns" | "steps" | "max_steps" if field.value.is_null() => {}
            "max_turns" | "steps" | "max_steps" => {
                let turns = word().trim_end_matches(".0").parse().ok().filter(|&turns| turns > 0);
                agent.max_turns = Some(turns.ok_or("must be a whole number, 1 or more")?);
            }
            "name" => agent.name = field.text().unwrap_or_else(|| agent.name.clone()),
            "description" => agent.description = shorten(&field.text().unwrap_or_default(), 8192),
            "prompt" if word().starts_with("{file:") => self.warn(
                field,
                "names a file, which is not read; put the prompt below the front matter",
            ),
            "prompt" | "system" | "developer_instructions" if agent.prompt.is_empty() => {
                agent.prompt = field.text().unwrap_or_default()
            }
            "model" => {
                let text = shorten(&field.text().unwrap_or_default(), 256);
                let mut parts = text.split('#').map(str::to_owned);
                agent.model = parts.next().filter(|model| !model.is_empty() && word() != "inherit");
                agent.effort = agent.effort.take().or(parts.next());
            }
            "effort" | "model_reasoning_effort" | "variant" => {
                agent.effort = Some(word()).filter(|effort| !effort.is_empty())
            }
            "check" if field.value.is_array() || field.value.is_object() => {
                return Err("must be one command; put it in quotes".into());
            }
            "check" => agent.check = field.text(),
            "background" => agent.background = switch()?,
            "instructions" => agent.instructions = switch()?,
            "omit_claude_md" => agent.instructions = !switch()?,
            "hidden" => agent.hidden |= switch()?,
            "mode" => agent.hidden |= word() == "primary",
            // Codex turns skills off one by one, which only the loss of the tool can match.
            "skills" if field.value.is_object() => {
                let mut entries = field.value["config"].as_array().into_iter().flatten();
                if entries.any(|entry| entry["enabled"] == false) {
                    agent.denied_tools.push("skill".to_owned());
                    self.warn(field, "turns a skill off, so this type gets no skills");
                }
            }
            "skills" => agent.skills = list()?,
            "features" if field.value["shell_tool"] == false => {
                agent.denied_tools.push("bash".to_owned())
            }
            key if KEYS.contains(&key) => {}
            key => match nearest(key, RESTRICTIONS).or_else(|| meant_tool_list(key)) {
                Some(meant) => return Err(format!("is no field; did you mean `{meant}`?")),
                None => agent.warnings.push(
                    ConfigError::at(self.path, field.line, unknown_key(key, KEYS)).to_string(),
                ),
            },
        }
        if !unknown_tools.is_empty() {
            self.warn(
                field,
                format_args!(
                    "names tools that depute does not have, which are dropped: {}",
                    unknown_tools.join(", ")
                ),
            );
        }
        if field.repaired {
            self.warn(
                field,
                "is not valid YAML and was read as plain text; put the value in quotes",
            );
        }
        Ok(())
    }

    fn apply_permissions(&mut self) -> Result<(), ConfigError> {
        let Some(&(line, _)) = self.permissions.last() else { return Ok(()) };
        let entries: Vec<_> = self.permissions.drain(..).flat_map(|(_, entries)| entries).collect();
        let error = |message: String| ConfigError::at(self.path, line, message);
        let unknown = permission::apply(&mut self.agent, &entries, self.root)
            .map_err(|message| error(format!("a permission {message}")))?;
        self.agent.warnings.extend(
            unknown.iter().map(|name| {
                error(format!("depute has no tool `{name}`; it is dropped")).to_string()
            }),
        );
        Ok(())
    }

    fn finish(&mut self) -> Result<(), ConfigError> {
        self.apply_permissions()?;
        let agent = &mut self.agent;
        agent.name = shorten(&agent.name, 128);
        if let Some(listed) = &mut agent.tools {
            listed.retain(|tool| {
                !agent.denied_tools.iter().any(|denied| tools::matches(denied, tool))
            });
        }
        Ok(())
    }

    fn error(&self, field: &Field, message: impl Display) -> ConfigError {
        ConfigError::at(self.path, field.line, format_args!("`{}` {message}", field.key))
    }

    fn warn(&mut self, field: &Field, message: impl Display) {
        self.agent.warnings.push(self.error(field, message).to_string());
    }
}

/// Whether a broken value is still clearly a list of names, and not a broken map whose `false`
/// would be lost.
fn is_plain_list(field: &Field) -> bool {
    field.key.ends_with("tools")
        && field.words().is_some_and(|words| {
            words.iter().all(|word| word.contains('(') || !word.contains([':', '=']))
        })
}

/// The field that a key such as `blocked_tools` or `tools_allowed` was meant to be.
fn meant_tool_list(key: &str) -> Option<&'static str> {
    let mentions =
        |words: &[&str]| key.contains("tool") && words.iter().any(|word| key.contains(word));
    let denies =
        mentions(&["dis", "den", "block", "exclud", "forbid"]).then_some("disallowed_tools");
    denies.or(mentions(&["allow", "only", "enabl"]).then_some("tools"))
}
