//! Makes a trace from requests that come in any order.

use super::numbers::Numbers;
use super::origin::Origin;
use super::trace::{Packed, Record, Trace};
use crate::engine::{Time, hours, secs};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

const NO_RANK: u32 = u32::MAX;
/// Added to the rank of an absent key. No trace has so many keys.
const ABSENT: u32 = 1 << 30;

/// What becomes of a key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placed {
    InClass(u8),
    Absent,
    LeftOut,
}

#[derive(Default)]
pub(crate) struct Collector {
    numbers: Numbers,
    /// Takes the place of `numbers` once all keys are known.
    names: Vec<u32>,
    /// The hour of the latest request, which the next one is likely to be in.
    current: (Time, Vec<Packed>),
    other_hours: BTreeMap<Time, Vec<Packed>>,
    has_fractions: bool,
}

impl Collector {
    pub fn keys(&self) -> usize {
        self.numbers.count() + self.names.len()
    }

    /// Has the CPU fetch what [`number`](Collector::number) will need, so that memory misses overlap.
    #[inline]
    pub fn prefetch(&self, fingerprint: u64) {
        self.numbers.prefetch(fingerprint);
    }

    /// Keys are numbered from 0 as they come.
    #[inline]
    pub fn number(&mut self, fingerprint: u64) -> u32 {
        self.numbers.of(fingerprint)
    }

    /// Frees the memory that numbering takes. No new key may come afterwards.
    pub fn close(&mut self) {
        if self.names.is_empty() {
            self.names = std::mem::take(&mut self.numbers).into_names();
        }
    }

    /// A hash of a key's name. The collector must be closed.
    pub fn name(&self, key: u32) -> u32 {
        self.names[key as usize]
    }

    #[inline]
    pub fn add(&mut self, at: Time, key: u32, is_write: bool) {
        if !(self.current.0..self.current.0 + hours(1)).contains(&at) {
            self.turn_to(at.floor_to(hours(1)));
        }
        self.has_fractions |= at != at.floor_to(secs(1));
        self.current.1.push(Packed::new(Record { at: at - self.current.0, key, is_write }));
    }

    fn turn_to(&mut self, hour: Time) {
        let records = self.other_hours.remove(&hour).unwrap_or_default();
        let (left, records) = std::mem::replace(&mut self.current, (hour, records));
        if !records.is_empty() {
            self.other_hours.insert(left, records);
        }
    }

    /// The requests so far for the keys with these numbers, in no order.
    pub fn records(&self, keys: RangeInclusive<u32>) -> impl Iterator<Item = Record> {
        let (first, further) = (*keys.start(), keys.end() - keys.start());
        let hours = self.other_hours.iter().chain([(&self.current.0, &self.current.1)]);
        hours.flat_map(move |(hour, records)| {
            let wanted = records.iter().filter(move |record| record.key().wrapping_sub(first) <= further);
            wanted.map(|record| record.unpack(*hour))
        })
    }

    pub fn len(&self) -> u64 {
        self.other_hours.values().chain([&self.current.1]).map(|records| records.len() as u64).sum()
    }

    /// Forgets the requests that fail the test. Their times are cut to the microsecond.
    pub fn retain(&mut self, mut test: impl FnMut(Record) -> bool) {
        self.turn_to(Time::NEVER);
        for (hour, records) in &mut self.other_hours {
            records.retain(|record| test(record.unpack(*hour)));
        }
        self.other_hours.retain(|_, records| !records.is_empty());
    }

    /// How often each key was read.
    pub fn reads(&self) -> Vec<u32> {
        let mut reads = vec![0; self.keys()];
        self.records(0..=u32::MAX)
            .for_each(|record| reads[record.key as usize] += u32::from(!record.is_write));
        reads
    }

    /// `None` if no key in a class is read. The order of the requests leaves no mark on the result.
    pub fn finish(
        mut self,
        (first, last): (Time, Time),
        place: impl Fn(u32) -> Placed,
        origin: Origin,
    ) -> Option<Trace> {
        self.close();
        self.turn_to(Time::NEVER);
        let (mut present, mut absent, mut ranks) = (Vec::new(), Vec::new(), self.reads());
        for ((number, reads), name) in (0..).zip(&mut ranks).zip(self.names) {
            match (place(number), std::mem::replace(reads, NO_RANK)) {
                (Placed::LeftOut, _) | (_, 0) => {}
                (Placed::Absent, reads) => absent.push(Ranked { reads, name, number }),
                (Placed::InClass(_), reads) => present.push(Ranked { reads, name, number }),
            }
        }
        present.first()?;
        let zero = first.floor_to(secs(1));
        let mut without_records = |mut keys: Vec<Ranked>, first_rank: u32, origin: Origin| {
            keys.sort_unstable_by_key(|key| u64::from(!key.reads) << 32 | u64::from(key.name));
            (first_rank..).zip(&keys).for_each(|(rank, key)| ranks[key.number as usize] = rank);
            let class = |key: &Ranked| if let Placed::InClass(class) = place(key.number) { class } else { 0 };
            Trace {
                hours: Vec::new(),
                reads_by_rank: keys.iter().map(|key| key.reads).collect(),
                class_by_rank: keys.iter().filter(|_| origin.classes.len() > 1).map(class).collect(),
                all_writes: 0,
                writes: 0,
                whole_seconds: !self.has_fractions,
                span: (first - zero, last - zero),
                origin,
                absent: None,
                zipf: OnceLock::new(),
                plain_zipf: OnceLock::new(),
            }
        };
        let (mut trace, mut absent) =
            (without_records(present, 0, origin), without_records(absent, ABSENT, Origin::default()));
        for (hour, mut records) in self.other_hours {
            let mut of_absent = Vec::new();
            records.retain_mut(|packed| {
                let record = packed.unpack(Time::ZERO);
                let rank = ranks[record.key as usize];
                trace.writes += u64::from(record.is_write && rank < ABSENT);
                trace.all_writes += u64::from(record.is_write && place(record.key) != Placed::LeftOut);
                *packed = Packed::new(Record { key: rank % ABSENT, ..record });
                if (ABSENT..NO_RANK).contains(&rank) {
                    of_absent.push(*packed);
                }
                rank < ABSENT
            });
            for (trace, mut records) in [(&mut trace, records), (&mut absent, of_absent)] {
                records.shrink_to_fit();
                sort_nearly_sorted(&mut records);
                trace.hours.push((hour - zero, records));
            }
        }
        trace.absent = (absent.reads() > 0).then(|| absent.into());
        Some(trace)
    }
}

/// A key that is read. Keys with as many reads are ranked by the hash of their name.
struct Ranked {
    reads: u32,
    name: u32,
    number: u32,
}

impl Trace {
    /// Takes records in any order, with any numbers for keys. `None` if there is no read among them.
    pub fn new(records: impl IntoIterator<Item = Record>) -> Option<Trace> {
        let (mut collector, mut span) = (Collector::default(), (Time::NEVER, Time::ZERO - Time::NEVER));
        for Record { at, key, is_write } in records {
            span = (span.0.min(at), span.1.max(at));
            let key = collector.number(xxhash_rust::xxh3::xxh3_64(&key.to_le_bytes()));
            collector.add(at, key, is_write);
        }
        collector.finish(
            span,
            |_| Placed::InClass(0),
            Origin { format: "a trace".into(), ..Origin::default() },
        )
    }

    /// The requests for the keys of one class of its origin.
    pub(crate) fn of_class(&self, class: usize) -> Option<Trace> {
        let is_in_class = |record: &Record| usize::from(self.class_by_rank[record.key as usize]) == class;
        let part = Trace::new(self.records().filter(is_in_class))?;
        // It began its count of time at its own first second.
        let late = self.records().find(is_in_class)?.at.floor_to(secs(1));
        let hours = part.hours.into_iter().map(|(hour, records)| (hour + late, records)).collect();
        let seen = &self.origin.classes[class];
        Some(Trace { hours, span: self.span, all_writes: seen.updates + seen.deletes, ..part })
    }
}

/// Most files are in order of time, and only the requests of one instant are not in order of key.
fn sort_nearly_sorted(records: &mut [Packed]) {
    let at = |record: &Packed| record.unpack(Time::ZERO).at;
    records.chunk_by_mut(|one, next| at(one) == at(next)).for_each(<[Packed]>::sort_unstable);
    let in_order =
        records.array_windows().position(|[one, next]| one > next).map_or(records.len(), |at| at + 1);
    if in_order < records.len() / 2 {
        return records.sort();
    }
    // The rest is mostly the writes of a cache, which are added last. `sort` would borrow half the trace's size for them.
    let (mut rest, mut end) = (records[in_order..].to_vec(), in_order);
    rest.sort_unstable();
    for (still_to_come, record) in rest.into_iter().enumerate().rev() {
        let place = end - records[..end].iter().rev().take_while(|other| **other > record).count();
        records.copy_within(place..end, place + still_to_come + 1);
        (records[place + still_to_come], end) = (record, place);
    }
}
