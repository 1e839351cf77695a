//! Recorded requests, in eight bytes each.

use super::origin::{Origin, Skipped};
use super::{Popularity, Zipf};
use crate::engine::{Time, hours, micros, secs};
use std::fmt;
use std::sync::OnceLock;

/// A key with more reads than this shows its own rate well enough.
const FEW_READS: f64 = 8.0;

/// One recorded request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// When it came, to the microsecond.
    pub at: Time,
    /// The number of its key. In a [`Trace`] that is the key's rank, and 0 is the most read.
    pub key: u32,
    /// Whether it changed or deleted the key.
    pub is_write: bool,
}

/// From the highest bits down, so that it sorts by time: microseconds into its hour, key, and whether it writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Packed(u64);

impl Packed {
    #[inline]
    pub fn new(Record { at, key, is_write }: Record) -> Self {
        Packed((at.steps_of(micros(1)) as u64) << 32 | u64::from(key) << 1 | u64::from(is_write))
    }

    #[inline]
    pub fn key(self) -> u32 {
        self.0 as u32 >> 1
    }

    #[inline]
    pub fn unpack(self, hour: Time) -> Record {
        Record { at: hour + micros((self.0 >> 32) as i64), key: self.key(), is_write: self.0 & 1 == 1 }
    }
}

/// Recorded requests in order of time, from the start of the first one's second.
///
/// It holds no key names, and no writes to keys that are never read.
pub struct Trace {
    /// Each with its start, which for the first may be before zero.
    pub(super) hours: Vec<(Time, Vec<Packed>)>,
    pub(super) reads_by_rank: Vec<u32>,
    /// Each key's place among the classes of `origin`.
    pub(super) class_by_rank: Vec<u8>,
    pub(super) writes: u64,
    pub(super) whole_seconds: bool,
    /// The times of the first line and the last.
    pub(crate) span: (Time, Time),
    /// Those to keys that are never read too.
    pub(crate) all_writes: u64,
    pub(crate) origin: Origin,
    /// The reads that were answered with "no such key", on the same clock and with ranks of their own.
    pub(crate) absent: Option<Box<Trace>>,
    pub(super) zipf: OnceLock<Zipf>,
    pub(super) plain_zipf: OnceLock<Zipf>,
}

impl Trace {
    /// The requests, in order of time.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.records_from(Time::ZERO)
    }

    pub(super) fn records_from(&self, from: Time) -> impl Iterator<Item = Record> {
        let later = &self.hours[self.hours.partition_point(|(hour, _)| *hour + hours(1) <= from)..];
        later.iter().flat_map(move |(hour, records)| {
            let first = records.partition_point(|record| record.unpack(*hour).at < from);
            records[first..].iter().map(|record| record.unpack(*hour))
        })
    }

    /// How often each key was read, most first.
    pub fn reads_by_rank(&self) -> &[u32] {
        &self.reads_by_rank
    }

    /// How many reads it has.
    pub fn reads(&self) -> u64 {
        self.hours.iter().map(|(_, records)| records.len() as u64).sum::<u64>() - self.writes
    }

    /// How many writes and deletes it has.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// Whether the stamps say only in which second a request came.
    pub fn has_whole_seconds(&self) -> bool {
        self.whole_seconds
    }

    /// The lines of its file that could not be read.
    pub fn skipped(&self) -> Skipped {
        self.origin.skipped
    }

    /// Its length, through the end of its last second.
    pub fn length(&self) -> Time {
        self.span.1.floor_to(secs(1)) + secs(1)
    }

    /// Reads per second over its length.
    pub fn mean_rps(&self) -> f64 {
        self.reads() as f64 / self.length().as_secs()
    }

    /// The law that its reads are most like a sample of.
    pub(crate) fn zipf(&self) -> &Zipf {
        self.zipf.get_or_init(|| Zipf::fit(&self.reads_by_rank))
    }

    /// The same without tiers, as a `[[class]]` needs it.
    pub(crate) fn plain_zipf(&self) -> &Zipf {
        self.plain_zipf.get_or_init(|| Zipf::fit_plain(&self.reads_by_rank))
    }

    /// Unless it is looped, the traffic before it had many keys that it lacks. Its rare keys are a few of
    /// those that happened to be read, so their counts overstate their chance of being in the cache.
    pub(crate) fn popularity(&self, looped: bool) -> Popularity {
        let seen = Popularity::weighted(self.reads_by_rank.len() as u32, |ranks| {
            // Bands are narrow, and summing them would take longer than a short run.
            f64::from(self.reads_by_rank[(ranks.start + ranks.end - 1) as usize / 2])
        });
        let reads = self.reads() as f64;
        if looped {
            return seen;
        }
        let mean_reads = self.zipf().mean_reads_of_seen(reads);
        seen.with_past(|rank, share| if share * reads > FEW_READS { share } else { mean_reads(rank) / reads })
    }
}

impl PartialEq for Trace {
    fn eq(&self, other: &Trace) -> bool {
        std::ptr::eq(self, other)
            || (self.length() == other.length()
                && self.records().eq(other.records())
                && self.absent == other.absent)
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trace({} reads and {} writes over {})", self.reads(), self.writes, self.length())
    }
}
