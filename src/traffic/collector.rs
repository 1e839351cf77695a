//! Makes a trace from requests that come in any order.

use super::numbers::{Numbers, Slot};
use super::origin::Origin;
use super::trace::{Packed, Record, Trace};
use crate::engine::{Time, hours, secs};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::OnceLock;

const NO_RANK: u32 = u32::MAX;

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
    /// The hour of the latest request, which the next one is likely to be in.
    current: (Time, Vec<Packed>),
    other_hours: BTreeMap<Time, Vec<Packed>>,
    has_fractions: bool,
}

impl Collector {
    pub fn keys(&self) -> usize {
        self.numbers.count()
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

    /// The requests so far, in no order.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        let hours = self.other_hours.iter().chain([(&self.current.0, &self.current.1)]);
        hours.flat_map(|(hour, records)| records.iter().map(|record| record.unpack(*hour)))
    }

    /// Forgets the requests that are not between these times.
    pub fn keep_within(&mut self, (first, last): (Time, Time)) {
        self.turn_to(Time::NEVER);
        // Records are cut to the microsecond.
        let span = first.floor_to(crate::engine::micros(1))..=last;
        for (hour, records) in &mut self.other_hours {
            records.retain(|record| span.contains(&record.unpack(*hour).at));
        }
        self.other_hours.retain(|_, records| !records.is_empty());
    }

    /// How often each key was read.
    pub fn reads(&self) -> Vec<u32> {
        let mut reads = vec![0; self.keys()];
        self.records().for_each(|record| reads[record.key as usize] += u32::from(!record.is_write));
        reads
    }

    /// `None` if no key in a class is read. The order of the requests leaves no mark on the result.
    pub fn finish(
        mut self,
        (first, last): (Time, Time),
        place: impl Fn(u32) -> Placed,
        mut origin: Origin,
    ) -> Option<Trace> {
        let reads = self.reads();
        self.turn_to(Time::NEVER);
        let mut by_rank = Vec::new();
        for Slot { name: [name, _], number } in self.numbers.into_slots() {
            match (place(number), reads[number as usize]) {
                (Placed::LeftOut, _) | (_, 0) => {}
                (Placed::Absent, reads) => origin.absent.push(reads),
                (Placed::InClass(_), reads) => {
                    by_rank.push((u64::from(!reads) << 32 | u64::from(name), number))
                }
            }
        }
        by_rank.first()?;
        by_rank.sort_unstable();
        origin.absent.sort_unstable_by_key(|reads| Reverse(*reads));
        let mut ranks = reads;
        ranks.fill(NO_RANK);
        (0..).zip(&by_rank).for_each(|(rank, (_, number))| ranks[*number as usize] = rank);

        let (zero, mut writes, mut all_writes) = (first.floor_to(secs(1)), 0, 0);
        let ranked = |(hour, mut records): (Time, Vec<Packed>)| {
            records.retain_mut(|packed| {
                let record = packed.unpack(Time::ZERO);
                let rank = ranks[record.key as usize];
                *packed = Packed::new(Record { key: rank, ..record });
                writes += u64::from(record.is_write && rank != NO_RANK);
                all_writes += u64::from(record.is_write && place(record.key) != Placed::LeftOut);
                rank != NO_RANK
            });
            records.shrink_to_fit();
            sort_nearly_sorted(&mut records);
            (hour - zero, records)
        };
        let class =
            |(_, number): &(u64, u32)| if let Placed::InClass(class) = place(*number) { class } else { 0 };
        Some(Trace {
            hours: self.other_hours.into_iter().map(ranked).collect(),
            reads_by_rank: by_rank.iter().map(|(order, _)| !(order >> 32) as u32).collect(),
            class_by_rank: if origin.classes.len() > 1 {
                by_rank.iter().map(class).collect()
            } else {
                Vec::new()
            },
            all_writes,
            writes,
            whole_seconds: !self.has_fractions,
            span: (first - zero, last - zero),
            origin,
            zipf: OnceLock::new(),
            absent_zipf: OnceLock::new(),
        })
    }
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
    if !records.is_sorted() {
        // This merges runs, such as the reads and the writes that were added after them.
        records.sort();
    }
}
