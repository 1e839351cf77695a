//! The keys that a capture changes. Their histories would be larger than the trace, so only some are in memory at a time.

use super::history::{Change, History};
use crate::capture::patterns::Grouping;
use crate::engine::Time;
use crate::traffic::Collector;
use rustc_hash::FxHashSet;

/// The rules of a pattern are learnt from about so many of its commands, and from its hottest keys.
const SAMPLED_COMMANDS: f64 = 200_000.0;
const HOTTEST_SAMPLED: usize = 2;
/// Each part takes a pass over the trace, so more of them would save memory and cost time.
const PARTS: usize = 16;
/// A change, with its episode, takes as much memory as so many reads.
const READS_PER_CHANGE: usize = 20;

pub(super) struct ChangedKeys<'a> {
    /// In order of key and time.
    changes: &'a [Change],
    /// For each of those keys: how often it was read, and the fingerprint of its id.
    details: Vec<(u32, u32)>,
    pub grouping: &'a Grouping,
}

#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    changes: &'a [Change],
    reads: u32,
    id: u32,
}

impl<'a> Key<'a> {
    fn number(&self) -> u32 {
        self.changes[0].key
    }

    /// A history without its reads.
    pub fn history(&self) -> History<'a> {
        History { id: self.id, reads: &[], changes: self.changes }
    }
}

/// Keys that are chosen by their ids, so that a value comes with its lock and its companions.
pub(super) struct Sample {
    /// For each pattern, the highest fingerprint of an id that is taken.
    highest: Vec<u32>,
    hot_ids: FxHashSet<u32>,
}

impl Sample {
    /// Whether every pattern's key with this id is in the sample.
    pub fn is_in_all(&self, id: u32) -> bool {
        self.hot_ids.contains(&id) || self.highest.iter().all(|highest| id <= *highest)
    }
}

impl<'a> ChangedKeys<'a> {
    /// `reads` are by the number of any key, and `ids` come each with the number of its key.
    pub fn new(
        changes: &'a [Change],
        reads: Vec<u32>,
        mut ids: Vec<(u32, u32)>,
        grouping: &'a Grouping,
    ) -> Self {
        ids.sort_unstable();
        let mut ids = ids.into_iter().peekable();
        let details = by_key(changes).map(|changes| changes[0].key).map(|key| {
            while ids.next_if(|(other, _)| *other < key).is_some() {}
            (reads[key as usize], ids.next_if(|(other, _)| *other == key).map_or(0, |(_, id)| id))
        });
        ChangedKeys { changes, details: details.collect(), grouping }
    }

    pub fn all(&self) -> impl Iterator<Item = Key<'a>> {
        by_key(self.changes).zip(&self.details).map(|(changes, &(reads, id))| Key { changes, reads, id })
    }

    pub fn pattern_of(&self, key: &Key<'_>) -> usize {
        self.grouping.pattern_of_key[key.number() as usize].into()
    }

    /// A sample and its keys. Of a small capture, those are all.
    pub fn sample(&self, collector: &Collector) -> (Sample, Vec<Key<'a>>) {
        let patterns = self.grouping.patterns.len();
        let (mut commands, mut hottest) = (vec![0; patterns], vec![[(0, 0); HOTTEST_SAMPLED]; patterns]);
        // A name with no id has none in common with others, so it is chosen by itself.
        let lot = |key: &Key<'_>| if key.id == 0 { collector.name(key.number()) } else { key.id };
        for key in self.all() {
            let (pattern, own) = (self.pattern_of(&key), key.reads as usize + key.changes.len());
            commands[pattern] += own;
            hottest[pattern][0] = hottest[pattern][0].max((own, lot(&key)));
            hottest[pattern].sort_unstable();
        }
        let highest = |commands: &usize| (f64::from(u32::MAX) * SAMPLED_COMMANDS / *commands as f64) as u32;
        let sample = Sample {
            highest: commands.iter().map(highest).collect(),
            hot_ids: hottest.into_iter().flatten().map(|(_, id)| id).collect(),
        };
        let is_taken = |key: &Key<'_>| {
            lot(key) <= sample.highest[self.pattern_of(key)] || sample.hot_ids.contains(&lot(key))
        };
        let keys = self.all().filter(is_taken).collect();
        (sample, keys)
    }

    /// All keys, in parts of about equal size.
    pub fn parts(&self) -> impl Iterator<Item = Vec<Key<'a>>> {
        let size = |key: Key<'_>| key.reads as usize + READS_PER_CHANGE * key.changes.len();
        let (most, mut keys) = (self.all().map(size).sum::<usize>() / PARTS, self.all().peekable());
        std::iter::from_fn(move || {
            let mut part = vec![keys.next()?];
            let mut so_far = size(part[0]);
            while let Some(key) = keys.next_if(|key| so_far + size(*key) <= most) {
                so_far += size(key);
                part.push(key);
            }
            Some(part)
        })
    }

    /// The histories of some keys, by pattern. The keys are in order, and `times` gets the times of their reads.
    pub fn histories<'t>(
        &self,
        keys: &[Key<'a>],
        collector: &Collector,
        times: &'t mut Vec<Time>,
    ) -> Vec<Vec<History<'t>>>
    where
        'a: 't,
    {
        self.fill_in_reads(keys, collector, times);
        let mut histories: Vec<Vec<History<'t>>> =
            self.grouping.patterns.iter().map(|_| Vec::new()).collect();
        let mut rest = &mut times[..];
        for key in keys {
            let reads;
            (reads, rest) = rest.split_at_mut(key.reads as usize);
            reads.sort_unstable();
            histories[self.pattern_of(key)].push(History { reads, ..key.history() });
        }
        histories
    }

    fn fill_in_reads(&self, keys: &[Key<'_>], collector: &Collector, times: &mut Vec<Time>) {
        const NOT_WANTED: u32 = u32::MAX;
        let Some((first, last)) =
            keys.first().zip(keys.last()).map(|(first, last)| (first.number(), last.number()))
        else {
            return;
        };
        let (mut places, mut count) = (vec![NOT_WANTED; (last - first) as usize + 1], 0);
        for key in keys {
            places[(key.number() - first) as usize] = count as u32;
            count += key.reads as usize;
        }
        times.resize(count, Time::ZERO);
        collector.records(first..=last).for_each(|record| {
            let place = &mut places[(record.key - first) as usize];
            if *place != NOT_WANTED && !record.is_write {
                times[*place as usize] = record.at;
                *place += 1;
            }
        });
    }
}

pub(super) fn by_key(changes: &[Change]) -> impl Iterator<Item = &[Change]> + Clone {
    changes.chunk_by(|one, next| one.key == next.key)
}
