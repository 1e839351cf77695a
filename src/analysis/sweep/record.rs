//! A run as a record of fixed size, which is how a journal keeps it.

use super::Grid;
use super::causes::{self, Incidents};
use super::digest::hash;
use crate::scenario::Metric;
use crate::simulation::{Figures, Run};

const WORD: usize = size_of::<u64>();

/// A record is little-endian words: its slot, its causes, the run's figures, each class's figures, and a checksum.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// Part of every checksum, so that a record of another sweep counts as damaged.
    pub fingerprint: u64,
    /// Bytes in a record.
    pub size: usize,
}

impl Format {
    pub fn new(grid: &Grid, fingerprint: u64) -> Format {
        let classes = grid.scenario().request_names().count();
        let sets = if classes > 1 { 1 + classes } else { 1 };
        Format { fingerprint, size: (sets * Metric::ALL.len() + causes::WORDS + 2) * WORD }
    }

    fn checksum(&self, body: &[u8]) -> [u8; WORD] {
        hash((self.fingerprint, body)).to_le_bytes()
    }

    pub fn encode(&self, slot: u64, run: &Run) -> Vec<u8> {
        let mut record = Vec::with_capacity(self.size);
        record.extend(slot.to_le_bytes());
        record.extend(causes::encode(&run.incidents).into_iter().flat_map(u64::to_le_bytes));
        for figures in [&run.figures].into_iter().chain(&run.classes) {
            record.extend(Metric::ALL.iter().flat_map(|metric| figures[*metric].to_le_bytes()));
        }
        record.extend(self.checksum(&record));
        record
    }

    /// The slot of a record that is whole.
    pub fn slot_of(&self, record: &[u8]) -> Option<u64> {
        let (body, checksum) = record.split_last_chunk()?;
        body.first_chunk().filter(|_| self.checksum(body) == *checksum).copied().map(u64::from_le_bytes)
    }
}

/// The run's figures, and then those of its classes.
pub(super) fn decode(record: &[u8]) -> Vec<Figures> {
    let figures = |words: &[[u8; WORD]]| {
        let mut figures = Figures::default();
        Metric::ALL.iter().zip(words).for_each(|(metric, word)| figures[*metric] = f64::from_le_bytes(*word));
        figures
    };
    record[(1 + causes::WORDS) * WORD..record.len() - WORD]
        .as_chunks()
        .0
        .chunks(Metric::ALL.len())
        .map(figures)
        .collect()
}

pub(super) fn decode_causes(record: &[u8]) -> Vec<Incidents> {
    let words = record[WORD..].as_chunks().0;
    causes::decode(std::array::from_fn(|nth| u64::from_le_bytes(words[nth])))
}
