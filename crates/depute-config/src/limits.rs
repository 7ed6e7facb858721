//! Slips in a settings file that would drop a limit. These stop the run, where other unknown keys only warn.

use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::ConfigError;
use crate::config::Loader;
use crate::document::Node;
use crate::error::nearest;
use crate::front_matter::snake_case;

/// What holds where nothing is set. An untrusted project may lower these, and not raise them.
pub const DEFAULT_MAX_TURNS: u32 = 200;
pub const DEFAULT_CHILD_MAX_TURNS: u32 = 100;
pub const DEFAULT_MAX_DEPTH: u32 = 1;
pub const DEFAULT_MAX_PARALLEL: usize = 16;

const LIMITS: [&str; 11] = [
    "permissions",
    "deny",
    "ask",
    "hooks",
    "mode",
    "default_mode",
    "max_turns",
    "max_depth",
    "max_parallel",
    "budget_tokens",
    "budget_usd",
];

impl Loader<'_> {
    /// Deals with a key that is not among the `known` ones of its table.
    pub fn unknown_key(&mut self, node: &Node, known: &[&str]) -> Result<(), ConfigError> {
        let meant = nearest(&node.name(), known);
        if !is_limit(meant.unwrap_or(node.key())) && !holds_limit(node.value) {
            self.warn(node.unknown(known));
            return Ok(());
        }
        let advice = match meant {
            Some(name) => format!("did you mean `{name}`?"),
            None => "correct its name, or move it: in TOML a key belongs to the [table] above it"
                .to_owned(),
        };
        Err(node.error(format_args!(
            "this key means nothing here, so a limit would be dropped; {advice}"
        )))
    }

    /// For a table whose keys are free. A limit that was written at the end of the file lands in such a table.
    pub fn refuse_limits_in(&mut self, table: &Node) -> Result<(), ConfigError> {
        let misplaced =
            table.entries()?.into_iter().find(|node| LIMITS.contains(&node.name().as_str()));
        misplaced.map_or(Ok(()), |node| self.unknown_key(&node, &[]))
    }
}

fn is_limit(key: &str) -> bool {
    let name = snake_case(key);
    nearest(&name, &LIMITS).is_some_and(|limit| limit != "mode" || name != "model")
        || name.split('_').any(|word| {
            [
                "budget",
                "cost",
                "turns",
                "deny",
                "denied",
                "disallow",
                "disallowed",
                "block",
                "blocked",
            ]
            .contains(&word)
        })
}

fn holds_limit(value: &Value) -> bool {
    value
        .as_object()
        .is_some_and(|table| table.iter().any(|(key, value)| is_limit(key) || holds_limit(value)))
}

/// Reads any document, and fails if a table has a limit twice, in whatever spelling. The later would hide the earlier.
pub(crate) struct NoRepeatedLimit;

impl<'de> Deserialize<'de> for NoRepeatedLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($kind:ty)),*) => {
        $(fn $method<E>(self, _: $kind) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for NoRepeatedLimit {
    type Value = Self;

    accept!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = table.next_key::<String>()? {
            if !seen.insert(snake_case(&key)) && is_limit(&key) {
                return Err(Error::custom(format_args!(
                    "`{key}` is given twice, so one would be dropped"
                )));
            }
            table.next_value::<Self>()?;
        }
        Ok(self)
    }
}
