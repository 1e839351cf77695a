//! What a file shows besides its requests.

use super::{LeftOut, SeenClass};

/// Where a trace came from.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    /// As a sentence has it, with any columns that it was read by.
    pub format: String,
    pub skipped: Skipped,
    /// How often each key was read that does not exist, most first. Those reads are not among the records.
    pub absent: Vec<u32>,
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
