//! What an application did with its cache, worked out from the commands that it sent.
//!
//! A capture has no replies. So this groups keys into classes, sets locks and companions apart, and tells the stores
//! that end a load from those that change data. Replaying a load as a write would count it twice, since the
//! simulated application makes its own.

mod class;
mod episodes;
mod freshness;
mod history;
mod query_time;
mod roles;

use super::entry::Action;
use super::patterns::{Filter, Shapes, Usage};
use crate::engine::{Time, ms, secs};
use crate::traffic::Collector;
use crate::traffic::{LeftOut, Role, SeenClass};
use history::{Change, History, IN_A_ROW, LONGEST_LOAD};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

pub(super) struct Study {
    /// The main class is the first.
    pub classes: Vec<SeenClass>,
    pub left_out: Vec<LeftOut>,
    /// The time and key of each change of data.
    pub writes: Vec<(Time, u32)>,
    pattern_of_key: Vec<u8>,
    class_of_pattern: Vec<Option<u8>>,
}

impl Study {
    pub fn class_of(&self, key: u32) -> Option<u8> {
        self.class_of_pattern[usize::from(self.pattern_of_key[key as usize])]
    }
}

/// Gathers the changes while a file is read.
#[derive(Default)]
pub(super) struct Changes {
    all: Vec<Change>,
    /// Each client's latest read.
    reads: FxHashMap<u64, (u32, Time)>,
    /// The latest key that was added where it was absent: when, and by which client.
    added: Option<(u32, Time, u64)>,
}

impl Changes {
    /// Says whether this is a request's read. Django reads a value back after adding it, which is none.
    #[inline]
    pub fn follow(&mut self, at: Time, client: u64, key: u32, action: Action) -> bool {
        if matches!(action, Action::Read | Action::ReadAbsent) {
            self.reads.insert(client, (key, at));
            let is_read_back = |added: &mut (u32, Time, u64)| {
                (added.0, added.2) == (key, client) && (Time::TICK..IN_A_ROW).contains(&(at - added.1))
            };
            return self.added.take_if(is_read_back).is_none();
        }
        if matches!(action, Action::Add(_)) {
            self.added = Some((key, at, client));
        }
        let own_read =
            self.reads.get(&client).filter(|(read, then)| *read == key && at - *then <= LONGEST_LOAD);
        let own_read_us =
            own_read.and_then(|(_, then)| (((at - *then).as_nanos() / 1000).max(1) as u32).try_into().ok());
        self.all.push(Change { at, action, key, own_read_us });
        false
    }

    /// `collector` has the reads.
    pub fn study(self, collector: &Collector, shapes: Shapes, filter: &Filter, span: (Time, Time)) -> Study {
        let (changes, reads) = (tidied(self.all, span), collector.reads());
        let mut change_counts = vec![0u32; reads.len()];
        changes.iter().for_each(|change| change_counts[change.key as usize] += 1);
        let usage =
            |key: usize| Usage { keys: 1, reads: reads[key].into(), changes: change_counts[key].into() };
        let (patterns, pattern_of_key) = shapes.group(usage);

        let read_times = read_times(collector, &reads, change_counts);
        let (mut histories, mut rest): (Vec<Vec<_>>, _) =
            (patterns.iter().map(|_| Vec::new()).collect(), &read_times[..]);
        for changes in changes.chunk_by(|one, next| one.key == next.key) {
            let (key, own);
            key = changes[0].key;
            (own, rest) = rest.split_at(reads[key as usize] as usize);
            histories[usize::from(pattern_of_key[key as usize])].push(History {
                id: shapes.id(key),
                reads: own,
                changes,
            });
        }

        let roles = roles::assign(&patterns, &histories, filter);
        let of_role = |wanted: Role| histories.iter().zip(&roles).filter(move |(_, role)| **role == wanted);
        let locks = roles::Locks::of(of_role(Role::Lock).flat_map(|(histories, _)| histories));
        let (mut classes, mut left_out, mut writes) = (Vec::new(), Vec::new(), Vec::new());
        for (place, ((pattern, usage), role)) in patterns.iter().zip(&roles).enumerate() {
            if *role == Role::Data {
                classes.push((
                    place,
                    class::study(&pattern.text, *usage, &histories[place], &locks, span, &mut writes),
                ));
            } else {
                left_out.push(LeftOut { pattern: pattern.text.clone(), role: *role, keys: usage.keys });
            }
        }
        writes.sort_unstable();
        classes.sort_by_key(|(_, class)| Reverse((class.loads > 0, class.reads)));
        let class_of =
            |pattern| classes.iter().position(|(place, _)| *place == pattern).map(|class| class as u8);
        let class_of_pattern = (0..patterns.len()).map(class_of).collect();
        let classes = classes.into_iter().map(|(_, class)| class).collect();
        Study { classes, left_out, writes, pattern_of_key, class_of_pattern }
    }
}

/// In order of key and time, with the commands that make up one store joined: a `DEL` before it, an `EXPIRE` after it.
fn tidied(mut changes: Vec<Change>, (first, last): (Time, Time)) -> Vec<Change> {
    changes.retain(|change| (first..=last).contains(&change.at));
    changes.sort_by_key(|change| (change.key, change.at));
    changes.dedup_by(|next, one| match (one.action, next.action) {
        _ if one.key != next.key => false,
        (Action::Store(None) | Action::Add(None), Action::Expire(ttl)) if next.at - one.at < secs(1) => {
            one.action = one.action.with_ttl(Some(ttl));
            true
        }
        // On a clock of whole seconds, these could as well be a write and the load that it causes.
        (Action::Delete, Action::Store(_)) if (Time::TICK..ms(1)).contains(&(next.at - one.at)) => {
            *one = *next;
            true
        }
        _ => false,
    });
    changes
}

/// The times at which the keys that were changed were read, in order of key and time.
fn read_times(collector: &Collector, reads: &[u32], change_counts: Vec<u32>) -> Vec<Time> {
    const UNCHANGED: u32 = u32::MAX;
    let (mut places, mut count) = (change_counts, 0);
    for (place, reads) in places.iter_mut().zip(reads) {
        (*place, count) = if *place > 0 { (count, count + reads) } else { (UNCHANGED, count) };
    }
    let (mut times, mut is_in_order, mut latest) = (vec![Time::ZERO; count as usize], true, Time::ZERO);
    collector.records().for_each(|record| {
        let place = &mut places[record.key as usize];
        (is_in_order, latest) = (is_in_order && record.at >= latest, record.at);
        if *place != UNCHANGED {
            times[*place as usize] = record.at;
            *place += 1;
        }
    });
    if !is_in_order {
        let ends = places.iter().zip(reads).filter(|(end, _)| **end != UNCHANGED);
        ends.for_each(|(end, reads)| times[(end - reads) as usize..*end as usize].sort_unstable());
    }
    times
}
