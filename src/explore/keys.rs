//! The keys that the page may set.

use crate::error::{Error, Result};
use crate::scenario::{KeyPath, Scenario, key_paths};
use crate::schema::Kind;
use serde::Serialize;
use toml::Value;

pub(super) struct Key {
    pub path: String,
    pub value: String,
    pub meaning: String,
    pub choices: Vec<&'static str>,
}

pub(super) fn of(scenario: &Scenario) -> Result<Vec<Key>> {
    let listed = |KeyPath { path, key, value }| {
        let choices = match &key.kind {
            Kind::Word(words) | Kind::WordOrTime(words) => words.clone(),
            Kind::Flag => vec!["false", "true"],
            _ => Vec::new(),
        };
        Ok(Key {
            path,
            value: value.map(spelled).transpose()?.unwrap_or_default(),
            meaning: key.meaning(),
            choices,
        })
    };
    key_paths(scenario).into_iter().filter(|it| !matches!(it.key.kind, Kind::File)).map(listed).collect()
}

/// Only listed keys are let through, so no request can make the server open a file.
pub(super) fn ensure_settable(known: &[Key], path: &str) -> Result<()> {
    if known.iter().any(|key| key.path == path) {
        return Ok(());
    }
    Err(Error::about(path, "this page cannot set that key"))
}

/// A value as `--set` takes it.
pub(super) fn spelled(value: impl Serialize) -> Result<String> {
    Ok(match Value::try_from(value).map_err(Error::new)? {
        Value::String(text) => text,
        Value::Float(number) => number.to_string(),
        other => other.to_string(),
    })
}
