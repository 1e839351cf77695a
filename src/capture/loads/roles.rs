//! Tells cached data from the locks and companions that serve it.

use super::history::{History, IN_A_ROW, LONGEST_LOAD};
use crate::capture::action::Action;
use crate::capture::patterns::{Filter, Pattern, Usage};
use crate::engine::Time;
use crate::traffic::Role;

/// `histories` are a sample of each pattern's keys. `is_in_all` says whether it has every key with some id.
pub(super) fn assign(
    patterns: &[(Pattern, Usage)],
    histories: &[Vec<History<'_>>],
    is_in_all: impl Fn(u32) -> bool,
    filter: &Filter,
) -> Vec<Role> {
    let alone = |((pattern, usage), histories): (&(Pattern, Usage), &Vec<History<'_>>)| match usage.reads {
        1.. if filter.names(&pattern.text) && pattern.is_wanted => Role::Data,
        _ if is_lock(pattern, usage, histories) => Role::Lock,
        0 => Role::NeverRead,
        _ if pattern.is_wanted => Role::Data,
        _ => Role::Excluded,
    };
    let mut roles: Vec<Role> = patterns.iter().zip(histories).map(alone).collect();
    let data: Vec<usize> = (0..roles.len()).filter(|place| roles[*place] == Role::Data).collect();
    if data.len() > 1 {
        let (stores, together) = stored_together(&data, histories, is_in_all);
        let weight =
            |place: usize| (patterns[place].1.reads, std::cmp::Reverse(patterns[place].0.text.len()), place);
        let follows = |one: usize, other: usize| {
            weight(one) < weight(other)
                && together[one][other] >= 2
                && 5 * together[one][other] >= 4 * stores[one]
                && 2 * together[other][one] >= stores[other]
        };
        for &one in &data {
            if !filter.names(&patterns[one].0.text) && data.iter().any(|other| follows(one, *other)) {
                roles[one] = Role::Companion;
            }
        }
    }
    roles
}

/// A lock is added where it is absent, with no read before, and is deleted soon or never read at all.
fn is_lock(pattern: &Pattern, usage: &Usage, histories: &[History<'_>]) -> bool {
    let (mut stores, mut adds, mut takings, mut unasked, mut releases) = (0, 0, 0, 0, 0);
    for history in histories {
        let (mut free_since, mut taken_at) = (Time::ZERO, None);
        for change in history.changes {
            stores += u64::from(change.is_store());
            adds += u64::from(matches!(change.action(), Action::Add(_)));
            if change.action() == Action::Delete {
                releases += u64::from(taken_at.take().is_some_and(|at| change.at - at < LONGEST_LOAD));
                free_since = change.at;
            } else if change.is_store() && taken_at.is_none() {
                takings += 1;
                unasked += u64::from(history.reads_in(free_since, change.at).is_empty());
                taken_at = Some(change.at);
            }
        }
    }
    let lower = pattern.text.to_lowercase();
    let is_called_so = lower.replace("block", "").contains("lock") || lower.contains("mutex");
    2 * adds > stores
        && (usage.reads == 0 || (2 * releases > takings && (2 * unasked > takings || is_called_so)))
}

/// How many stores each pattern has, and how many of them come in a row with one of each other pattern for the same
/// id. A read between the two would show a load of its own.
fn stored_together(
    data: &[usize],
    histories: &[Vec<History<'_>>],
    is_in_all: impl Fn(u32) -> bool,
) -> (Vec<u64>, Vec<Vec<u64>>) {
    let mut all = Vec::new();
    for &place in data {
        for history in histories[place].iter().filter(|history| is_in_all(history.id)) {
            all.extend(history.stores().map(|store| (history.id, store.at, place, history)));
        }
    }
    all.sort_by_key(|(id, at, place, _)| (*id, *at, *place));
    let (mut stores, mut together) =
        (vec![0; histories.len()], vec![vec![0; histories.len()]; histories.len()]);
    for (index, (id, at, place, history)) in all.iter().enumerate() {
        stores[*place] += 1;
        let mut partners: Vec<usize> = Vec::new();
        for (other_id, then, other, its_history) in &all[index.saturating_sub(3)..all.len().min(index + 4)] {
            let (first, second, later) =
                if then < at { (*then, *at, history) } else { (*at, *then, its_history) };
            let is_partner = other_id == id && other != place && second - first <= IN_A_ROW;
            if is_partner
                && !partners.contains(other)
                && later.reads_in(first, second).len() <= usual_reads(later, second - first)
            {
                partners.push(*other);
                together[*place][*other] += 1;
            }
        }
    }
    (stores, together)
}

/// How many reads of a key would fall into so short a time by chance.
fn usual_reads(history: &History<'_>, time: Time) -> usize {
    let span = history.reads.last().zip(history.reads.first()).map(|(last, first)| *last - *first);
    span.filter(|span| *span > LONGEST_LOAD.scaled(0.01))
        .map_or(0, |span| (3.0 * history.reads.len() as f64 * time.as_secs() / span.as_secs()) as usize)
}

/// Every attempt to take a lock, and every release, in order of id and time.
pub(super) struct Locks {
    attempts: Vec<(u32, Time)>,
    releases: Vec<(u32, Time)>,
}

impl Locks {
    pub fn of<'a>(histories: impl Iterator<Item = History<'a>>) -> Locks {
        let (mut attempts, mut releases) = (Vec::new(), Vec::new());
        for history in histories {
            attempts.extend(history.stores().map(|store| (history.id, store.at)));
            let deletes = history.changes.iter().filter(|change| change.action() == Action::Delete);
            releases.extend(deletes.map(|delete| (history.id, delete.at)));
        }
        attempts.sort_unstable();
        releases.sort_unstable();
        Locks { attempts, releases }
    }

    /// When a reader of this key took its lock, if that was after one time and it was still held at another.
    pub fn taken(&self, key: &History<'_>, after: Time, held_at: Time) -> Option<Time> {
        let end = (key.id, held_at);
        let released = self.releases[..self.releases.partition_point(|release| *release < end)].last();
        let start = released.copied().unwrap_or_default().max((key.id, after));
        let first = self.attempts.get(self.attempts.partition_point(|attempt| *attempt <= start))?;
        // A key of another class may have the same id.
        let follows_read = !key.reads_in(first.1 - IN_A_ROW * 10, first.1).is_empty();
        (*first <= end && follows_read).then_some(first.1)
    }
}
