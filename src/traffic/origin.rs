//! What a file shows besides its requests.

use super::{LeftOut, SeenClass};

/// Where a trace came from.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    /// As a sentence has it, with any columns that it was read by.
    pub format: String,
    pub skipped: Skipped,
    pub unused: Unused,
    /// Whether the file has no operations, so that all its requests count as reads.
    pub hides_writes: bool,
    /// What a capture of the cache itself shows. The main class is the first.
    pub classes: Vec<SeenClass>,
    pub left_out: Vec<LeftOut>,
}

/// The lines of a file that could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Skipped {
    /// How many there were.
    pub lines: u64,
    /// The number of the first, and what was wrong with it.
    pub first: Option<(u64, &'static str)>,
}

impl Skipped {
    pub(crate) fn add(&mut self, lines: u64, first: u64, cause: &'static str) {
        self.lines += lines;
        self.first = self.first.into_iter().chain([(first, cause)]).min();
    }
}

/// What a file holds that is well formed and is not used, counted by kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Unused(pub Vec<UnusedKind>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct UnusedKind {
    /// As it follows a count, with `(s)` where the plural has an s: `other command(s)`.
    pub what: &'static str,
    pub count: u64,
    /// Such as the names of those commands. Past `MOST_NAMES`, one more is kept to show that there are others.
    pub names: Vec<String>,
}

impl Unused {
    pub const MOST_NAMES: usize = 8;
    const LONGEST_NAME: usize = 32;

    pub fn add(&mut self, count: u64, what: &'static str) {
        if count > 0 {
            self.kind(what).count += count;
        }
    }

    /// Adds one. Its name is kept only if it is a plain word, which cannot be a URL or upset a terminal.
    pub fn add_named(&mut self, what: &'static str, name: &[u8]) {
        let UnusedKind { count, names, .. } = self.kind(what);
        *count += 1;
        if names.len() <= Unused::MOST_NAMES
            && !names.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name))
            && name.len() <= Unused::LONGEST_NAME
            && name.first().is_some_and(u8::is_ascii_alphabetic)
            && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
        {
            names.push(String::from_utf8_lossy(name).into());
        }
    }

    /// Adds kinds that it does not have yet.
    pub fn and(mut self, other: Unused) -> Unused {
        self.0.extend(other.0);
        self
    }

    fn kind(&mut self, what: &'static str) -> &mut UnusedKind {
        match self.0.iter().position(|kind| kind.what == what) {
            Some(place) => &mut self.0[place],
            None => self.0.push_mut(UnusedKind { what, count: 0, names: Vec::new() }),
        }
    }
}
