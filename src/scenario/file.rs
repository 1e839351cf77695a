//! From the text of a file to a scenario.

use super::place::{point_at, point_at_key};
use super::{Contender, Override, Scenario};
use crate::error::{Error, Result};
use crate::schema::{self, FileValue, Kind};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use toml::{Table, Value};

/// Room for a rate curve of a few hundred thousand points.
const MOST_BYTES: u64 = 16 << 20;

pub(super) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let mut fill = |source: &mut dyn Read| source.take(MOST_BYTES + 1).read_to_end(&mut bytes);
    let read = if path == Path::new("-") {
        fill(&mut std::io::stdin())
    } else {
        File::open(path).and_then(|mut file| fill(&mut file))
    };
    if read.map_err(|cause| Error::in_file(path, cause))? as u64 > MOST_BYTES {
        return Err(Error::in_file(path, "a scenario file may have 16 MiB at most"));
    }
    Ok(decoded(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// A file is UTF-8, unless it begins with the mark of UTF-16, as one does that PowerShell has written.
fn decoded(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    }
}

pub(super) fn parse(text: &str, path: &Path, overrides: &[Override]) -> Result<Scenario> {
    let file = path.display().to_string();
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        point_at(Error::new(likely_cause(text, offset).unwrap_or(error.message())), &file, text, offset)
    })?;
    interpret(table, path.parent().unwrap_or(path), overrides).map_err(|error| {
        match overrides.iter().rfind(|change| error.key().is_some_and(|key| change.touches(key))) {
            Some(change) => error.at(change),
            None => point_at_key(error, &file, text),
        }
    })
}

/// For the slips of typing and pasting that TOML's own message does not name.
fn likely_cause(text: &str, offset: usize) -> Option<&'static str> {
    let (before, after) = text.split_at_checked(offset)?;
    let (before, after) = (before.rsplit('\n').next()?, after.lines().next()?);
    let line = format!("{before}{after}");
    let code = line.split('#').next()?;
    if before.ends_with(|c: char| c.is_ascii_digit()) && after.starts_with(',') {
        Some("a number takes a decimal point, and no comma")
    } else if code.contains(['\u{a0}', '“', '”', '‘', '’']) {
        Some("this line has a no-break space or a curly quote, as pasted text may; type a plain one")
    } else {
        code.contains('\\')
            .then_some("in double quotes a backslash is an escape; put a Windows path in single quotes")
    }
}

fn interpret(mut table: Table, folder: &Path, overrides: &[Override]) -> Result<Scenario> {
    complete(&mut table, &Scenario::kind(), folder);
    let mut scenario = from_table(table, overrides)?;
    scenario.read_inputs()?;
    scenario.validate()?;
    Ok(scenario)
}

/// Fills in what only the file as written can tell: where its paths lead, and what its strategies are called.
fn complete(table: &mut Table, kind: &Kind, folder: &Path) {
    if kind.key("preset").is_some() {
        Contender::name_after_parts(table);
    }
    for (key, value) in table.iter_mut().filter_map(|(name, value)| Some((kind.key(name)?, value))) {
        let values = match value {
            Value::Array(items) => items.as_mut_slice(),
            only => std::slice::from_mut(only),
        };
        for value in values {
            match (value, &key.kind) {
                (Value::String(path), Kind::File) if path != "-" => {
                    *path = folder.join(&path).display().to_string()
                }
                (Value::Table(inner), kind) => complete(inner, kind, folder),
                _ => {}
            }
        }
    }
}

/// The scenario that a table and its overrides describe, not yet validated.
pub(super) fn from_table(mut table: Table, overrides: &[Override]) -> Result<Scenario> {
    overrides.iter().try_for_each(|change| change.apply(&mut table))?;
    let mut table = schema::plain_table(table.into(), Scenario::kind().keys())?;
    let traffic = table.get("traffic").and_then(Value::as_table);
    let states_keys =
        traffic.is_some_and(|traffic| traffic.keys().any(|key| schema::plain_key(key) == "keys"));
    let mut scenario = schema::take_keys(Scenario::default(), &mut table)?;
    if !states_keys {
        scenario.traffic.infer_keys();
    }
    if scenario.strategies.is_empty() {
        scenario.strategies = Scenario::default().strategies;
    }
    scenario.guessed.retain(|key| !overrides.iter().any(|change| change.states(key)));
    Ok(scenario)
}
