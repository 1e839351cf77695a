//! Splits the stores of a class into episodes: one new value, with the duplicates that a stampede adds.

use super::history::{AT_THE_START, Change, History, IN_A_ROW, LONGEST_LOAD, median};
use super::roles::Locks;
use crate::capture::action::Action;
use crate::engine::{Time, secs};
use rustc_hash::FxHashMap;

/// The duplicate loads of one stampede end within this of each other.
const BETWEEN_DUPLICATES: Time = secs(2);
/// So many misses may be unanswered just because the capture ends.
const FEW_MISSES: u64 = 20;

pub(super) struct Episode<'a> {
    pub history: &'a History<'a>,
    /// From its first store to its last.
    pub changes: &'a [Change],
    pub stores: u32,
    /// When the value before it was stored, unless that is unknown or it was deleted.
    pub previous: Option<Time>,
    /// Whether nothing was known of the key.
    pub is_first: bool,
    /// The reads that surely missed, since the value before had passed its TTL in Redis or was deleted.
    pub misses: &'a [Time],
    /// When its lock was taken.
    pub locked: Option<Time>,
    /// When the old value's life was extended, to keep others from loading.
    pub extended: Option<Time>,
}

impl<'a> Episode<'a> {
    pub fn first(&self) -> &Change {
        &self.changes[0]
    }

    /// The reads since the value before, in the time `before` its first store.
    pub fn reads_within(&self, before: Time) -> &'a [Time] {
        let at = self.first().at;
        self.history.reads_in(self.previous.unwrap_or(Time::ZERO - Time::TICK).max(at - before), at)
    }
}

#[derive(Default)]
pub(super) struct Episodes<'a> {
    pub all: Vec<Episode<'a>>,
    /// Deletes, and changes in place.
    pub others: Vec<&'a Change>,
    /// Times that a key was read after it had surely gone, and how many of those a store followed.
    missed: u64,
    answered: u64,
}

impl<'a> Episodes<'a> {
    /// `extension` is the class's [`extension_ttl`].
    pub fn of(
        histories: &'a [History<'a>],
        extension: Option<Time>,
        locks: &Locks,
        span: (Time, Time),
    ) -> Episodes<'a> {
        let mut episodes = Episodes::default();
        histories.iter().for_each(|history| episodes.follow(history, extension, locks, span));
        episodes
    }

    /// Where most misses lead to no store, the few that do are chance, and the application loads nothing.
    pub fn are_look_aside(&self) -> bool {
        2 * self.answered + FEW_MISSES >= self.missed
    }

    fn follow(
        &mut self,
        history: &'a History<'a>,
        extension: Option<Time>,
        locks: &Locks,
        span: (Time, Time),
    ) {
        // Of the key's value: when it was stored, when Redis drops it, and when its life was extended.
        let (mut stored, mut gone, mut extended) = (None::<Time>, Time::NEVER, None);
        // Of the latest episode: where it starts, how many more stores it could have, and the longest gap among them.
        let (mut start, mut room, mut gap, mut last_store) = (0, 0, Time::ZERO, Time::ZERO);
        let unsure_gap = duplicate_gap(history, span);
        for (index, change) in history.changes.iter().enumerate() {
            let at = change.at;
            match change.action() {
                Action::Expire(ttl) if at < gone => gone = at + ttl,
                Action::Store(ttl) if ttl.is_some() && ttl == extension => {
                    extended.get_or_insert(at);
                }
                Action::Store(ttl) | Action::Add(ttl) => {
                    let since_gone = history.reads_in(gone - Time::TICK, at);
                    if let Some(open) = self
                        .all
                        .last_mut()
                        .filter(|_| room > 0 && at - last_store <= gap && since_gone.is_empty())
                    {
                        (open.changes, open.stores) = (&history.changes[start..=index], open.stores + 1);
                        (room, last_store) = (room - 1, at);
                        if matches!(change.action(), Action::Add(_)) && at < gone {
                            continue;
                        }
                    } else {
                        let misses = if since_gone.first().is_some_and(|first| at - *first <= LONGEST_LOAD) {
                            since_gone
                        } else {
                            &[]
                        };
                        self.missed += u64::from(!since_gone.is_empty());
                        self.answered += u64::from(!misses.is_empty());
                        let episode = Episode {
                            history,
                            changes: &history.changes[index..=index],
                            stores: 1,
                            previous: stored,
                            is_first: stored.is_none() && gone == Time::NEVER,
                            misses,
                            locked: locks.taken(history, last_store.max(at - LONGEST_LOAD), at),
                            extended: extended.take(),
                        };
                        gap = if misses.is_empty() { unsure_gap } else { BETWEEN_DUPLICATES };
                        // Some of them may have found the value expired by its own clock, or refreshed it early.
                        let asking = misses.first().map_or(gap, |first| at - *first) * 2;
                        let askers = episode.reads_within(asking).len().max(misses.len());
                        room = if at - span.0 < AT_THE_START { usize::MAX } else { askers.saturating_sub(1) };
                        (start, last_store) = (index, at);
                        self.all.push(episode);
                    }
                    (stored, gone) = (Some(at), ttl.map_or(Time::NEVER, |ttl| at + ttl));
                }
                // A reader that finds a value just past its own expiry may delete it, as Rails does.
                Action::Delete
                    if change.since_own_read().is_some_and(|since| since <= IN_A_ROW)
                        && stored.is_some_and(|stored| {
                            ((at - stored).as_secs() / (gone - stored).as_secs() - 1.0).abs() < 0.02
                        }) => {}
                Action::Delete => {
                    (stored, gone) = (None, gone.min(at));
                    self.others.push(change);
                }
                Action::Write => self.others.push(change),
                Action::Expire(_) | Action::Read | Action::ReadAbsent => {}
            }
        }
        self.missed += u64::from(history.reads.last().is_some_and(|last| *last >= gone));
    }
}

/// Where no TTL tells the expiries, stores are duplicates if they are far closer than the key's longest rest.
fn duplicate_gap(history: &History<'_>, (first, last): (Time, Time)) -> Time {
    let times = || history.stores().map(|store| store.at);
    let rests = [first].into_iter().chain(times()).zip(times().chain([last])).map(|(from, to)| to - from);
    rests.max().unwrap_or_default().scaled(0.1).min(BETWEEN_DUPLICATES)
}

/// Rails writes the old value back with a TTL of its own before it loads the new one. So a class has two TTLs that
/// take turns, and one of them is soon replaced.
pub(super) fn extension_ttl(histories: &[History<'_>]) -> Option<Time> {
    let mut counts = FxHashMap::<Option<Time>, usize>::default();
    histories.iter().flat_map(History::stores).for_each(|store| *counts.entry(store.ttl()).or_default() += 1);
    let mut common: Vec<_> = counts.iter().map(|(ttl, count)| (*count, *ttl)).collect();
    common.sort_unstable_by(|one, other| other.cmp(one));
    let [(many, one), (fewer, other), ..] = common[..] else { return None };
    let until_other = |from, to| {
        let pairs = histories.iter().flat_map(|history| history.stores().zip(history.stores().skip(1)));
        let turns: Vec<Time> =
            pairs.filter(|(a, b)| (a.ttl(), b.ttl()) == (from, to)).map(|(a, b)| b.at - a.at).collect();
        median(turns.iter().copied()).filter(|_| 4 * turns.len() >= fewer)
    };
    let (there, back) = (until_other(one, other)?, until_other(other, one)?);
    let are_all = 10 * (many + fewer) >= 9 * counts.values().sum::<usize>();
    let (ttl, soon, late) = if there < back { (one, there, back) } else { (other, back, there) };
    ttl.filter(|_| are_all && soon * 3 < late && soon < LONGEST_LOAD)
}
