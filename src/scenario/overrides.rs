//! Changing any key of a scenario by its path, as `--set` and sweeps do.

use super::Scenario;
use crate::error::{Error, Result, unknown};
use crate::schema::{Detail, FileValue, Kind, plain_key, plain_word};
use std::fmt;
use std::str::FromStr;
use toml::{Table, Value};

/// Keys that say the same thing in different ways. Setting one clears the others.
const ALTERNATIVES: [&[&str]; 2] = [&["rps", "curve", "clients", "trace"], &["zipf", "hottest_share"]];

/// A new value for one key: `traffic.rps=5000`.
///
/// In a list, `strategy.beta` means every strategy, `strategy.xfetch.beta` the one of that name, and
/// `event.2.at` the second event. Events go by their kind too.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    /// The key, with dots between its levels.
    pub path: String,
    /// The value as in a file. Quotes may be left out.
    pub value: String,
}

impl Override {
    /// Sets `path` to `value`, which may be a number, a [`Time`](crate::Time) or text.
    pub fn new(path: impl Into<String>, value: impl fmt::Display) -> Override {
        Override { path: path.into(), value: value.to_string() }
    }

    /// The one spelling of a path, by which two can be compared. The name of a class or a strategy keeps its own.
    pub(crate) fn plain_path(path: &str) -> String {
        let mut steps: Vec<String> = path.split('.').map(String::from).collect();
        let (last, is_in_list) =
            (steps.len() - 1, Scenario::kind_at(&steps[0]).is_some_and(|kind| kind.is_list_of_tables()));
        for (nth, step) in steps.iter_mut().enumerate() {
            if !is_in_list || nth == 0 || nth == last {
                *step = plain_key(step);
            }
        }
        steps.join(".")
    }

    /// The value as TOML, or else as text.
    pub(super) fn parsed(&self) -> Value {
        let is_text = matches!(Scenario::kind_at(&self.path), Some(Kind::Text));
        let value = self.value.parse().ok().filter(|value: &Value| !is_text || value.is_str());
        value.unwrap_or_else(|| self.value.as_str().into())
    }

    pub(super) fn apply(&self, table: &mut Table) -> Result<()> {
        let steps: Vec<&str> = self.path.split('.').collect();
        set(table, &Scenario::kind(), &steps, &self.parsed())
            .map_err(|message| Error::about(&self.path, message))
    }

    /// Whether it gives a value to the key at `path`, or to a part of it.
    pub(super) fn states(&self, path: &str) -> bool {
        let [own, other] = [&self.path, path].map(|path| Override::plain_path(path) + ".");
        own.starts_with(&other)
    }

    /// Whether an error about `key` may be this override's doing.
    pub(super) fn touches(&self, key: &str) -> bool {
        let ends = |path: &str| {
            let mut steps = path.split('.').map(plain_key);
            (steps.next(), steps.next_back())
        };
        ends(&self.path) == ends(key) || plain_key(&self.path).starts_with(&format!("{key}."))
    }
}

/// The entry for `name`, however the file spells it.
fn entry<'a>(table: &'a mut Table, name: &str, or_else: impl FnOnce() -> Value) -> &'a mut Value {
    let is_alike = |other: &&String| plain_key(other) == plain_key(name);
    let spelling = table.keys().find(|other| *other == name).or_else(|| table.keys().find(is_alike));
    table.entry(spelling.cloned().unwrap_or(name.into())).or_insert_with(or_else)
}

/// `kind` is that of `table`. A key that it lacks is set all the same, and reading then refuses it.
fn set(table: &mut Table, kind: &Kind, steps: &[&str], value: &Value) -> Result<(), String> {
    let (name, rest) = (plain_key(steps[0]), &steps[1..]);
    if rest.is_empty() {
        for keys in ALTERNATIVES.iter().filter(|keys| keys.contains(&name.as_str())) {
            table.retain(|other, _| plain_key(other) == name || !keys.contains(&plain_key(other).as_str()));
        }
        *entry(table, steps[0], || value.clone()) = value.clone();
        return Ok(());
    }
    match kind.key(&name).map_or(&Kind::Text, |key| &key.kind) {
        Kind::List(item) if matches!(**item, Kind::Table(_)) => {
            let defaults =
                || Scenario::default().strategies.write(Detail::Stated).filter(|_| name == "strategy");
            let list = entry(table, &name, || defaults().unwrap_or(Value::Array(Vec::new())));
            if !list.is_array() {
                *list = vec![list.clone()].into();
            }
            list.as_array_mut().map_or(Ok(()), |items| set_in_list(&name, items, item, rest, value))
        }
        inner => set(as_table(entry(table, &name, || Table::new().into()), inner), inner, rest, value),
    }
}

/// Any other value gives way to a table, but a strategy keeps the preset that it was named by.
fn as_table<'a>(value: &'a mut Value, kind: &Kind) -> &'a mut Table {
    if !value.is_table() {
        let preset =
            kind.key("preset").filter(|_| value.is_str()).map(|key| (key.name.into(), value.clone()));
        *value = Table::from_iter(preset).into();
    }
    value.as_table_mut().expect("it was made a table")
}

/// What chooses an item of a list: its name, or else its preset or kind.
pub(super) fn label(item: &Table) -> String {
    let text = |name: &str| item.iter().find(|(key, _)| plain_key(key) == name)?.1.as_str();
    let word = || text("preset").or(text("kind")).map_or("naive".into(), plain_word);
    text("name").map_or_else(word, String::from)
}

fn set_in_list(
    list: &str,
    items: &mut Vec<Value>,
    kind: &Kind,
    steps: &[&str],
    value: &Value,
) -> Result<(), String> {
    if items.is_empty() {
        return Err(format!("the scenario has no {list}"));
    }
    let labels: Vec<String> = items.iter_mut().map(|item| label(as_table(item, kind))).collect();
    let is_called = |index: usize, name: &str| labels[index] == name || (index + 1).to_string() == name;
    // A name may have dots of its own, as `beta 0.5` has, or be that of a key, as `query` is.
    let is_a_name = |length: &usize| {
        (0..items.len()).any(|index| is_called(index, &steps[..*length].join(".")))
            && (kind.at(&steps[*length..]).is_some() || kind.at(steps).is_none())
    };
    let (name, steps) = steps.split_at((1..steps.len()).rfind(is_a_name).unwrap_or(0));
    if name.is_empty() && steps.len() > 1 && kind.key(steps[0]).is_none() {
        return Err(unknown(list, steps[0], labels.iter().map(String::as_str)));
    }
    for (index, item) in items.iter_mut().enumerate() {
        if name.is_empty() || is_called(index, &name.join(".")) {
            set(as_table(item, kind), kind, steps, value)?;
        }
    }
    // Giving every strategy the same preset leaves one.
    if steps == ["preset"] {
        items.dedup();
    }
    Ok(())
}

impl FromStr for Override {
    type Err = Error;

    fn from_str(text: &str) -> Result<Override> {
        let (path, value) =
            text.split_once('=').ok_or(Error::new("expected PATH=VALUE, such as traffic.rps=5000"))?;
        Ok(Override::new(path.trim(), value.trim()))
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.path, self.value)
    }
}
