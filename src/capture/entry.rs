//! What a line of a trace says, whatever its format.

use super::action::Action;
use super::text::Fault;
use crate::engine::Time;
use crate::traffic::Unused;

/// Stands for a name, which is not kept. Among ten million, two share one with a chance of 3 in a million.
#[inline]
pub(super) fn fingerprint(name: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name)
}

/// What one line does to one key.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub at: Time,
    pub client: u64,
    /// The fingerprint of the key.
    pub key: u64,
    pub action: Action,
    /// How many such requests the line stands for.
    pub count: u32,
    /// Where the key's name ends in [`Entries::names`]. It starts where the one before ends.
    pub name_end: usize,
}

/// The entries of some lines. A line has none if it is about something else, as a `PING` is.
#[derive(Default)]
pub(super) struct Entries {
    pub list: Vec<Entry>,
    pub names: Vec<u8>,
    /// What the lines with no entry were about. It outlasts [`clear`](Entries::clear).
    pub unused: Unused,
}

impl Entries {
    /// Adds one request for the key whose name is these parts together. Keys in different `space`s differ.
    #[inline]
    pub fn push(&mut self, at: Time, name: &[&[u8]], space: u64, action: Action) -> &mut Entry {
        let start = self.names.len();
        name.iter().for_each(|part| self.names.extend_from_slice(part));
        let whole = if let [only] = name { only } else { &self.names[start..] };
        let key =
            fingerprint(whole) ^ space ^ if matches!(action, Action::ReadAbsent) { u64::MAX } else { 0 };
        self.list.push_mut(Entry { at, client: 0, key, action, count: 1, name_end: self.names.len() })
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.names.clear();
    }
}

pub(super) trait Format: Clone {
    /// What it is called in a sentence, with its article and any columns that it is read by.
    fn name(&self) -> String;

    /// Whether it shows what an application sends to its cache, refills included.
    fn shows_refills(&self) -> bool {
        false
    }

    /// Whether a line may stand for many requests.
    fn has_counts(&self) -> bool {
        false
    }

    /// Whether it has no operations, so that every request counts as a read.
    fn hides_writes(&self) -> bool {
        false
    }

    /// The option that may help if many lines are skipped for this cause, and what it says.
    fn option_for(&self, _cause: &'static str) -> Option<(&'static str, &'static str)> {
        None
    }

    /// What is wrong with so many lines in this span of time, if the user must confirm it.
    fn doubt(&self, _lines: u64, _span: Time) -> Option<String> {
        None
    }

    /// What is known to be unused before any line is read, such as the other columns.
    fn unused(&self) -> Unused {
        Unused::default()
    }

    /// Adds the entries of a line, unless it has a fault, and gives its time.
    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault>;
}

/// The text up to the first quote that no backslash escapes, and what follows that quote.
#[inline]
pub(super) fn until_quote(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut from = 0;
    loop {
        let at = from + memchr::memchr2(b'"', b'\\', text.get(from..)?)?;
        if text[at] == b'"' {
            return Some((&text[..at], &text[at + 1..]));
        }
        from = at + 2;
    }
}
