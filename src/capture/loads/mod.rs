//! What an application did with its cache, worked out from the commands that it sent.
//!
//! A capture has no replies. So this groups keys into classes, sets locks and companions apart, and tells the stores
//! that end a load from those that change data. Replaying a load as a write would count it twice, since the
//! simulated application makes its own.

mod class;
mod episodes;
mod freshness;
mod history;
mod keys;
mod query_time;
mod repeats;
mod roles;

use super::action::Action;
use super::patterns::{Filter, Grouping, Shapes, Usage};
use crate::engine::{Time, ms, secs};
use crate::traffic::{Collector, LeftOut, Origin, Role, SeenClass, Unused};
use class::{Class, Corrections};
use history::{Change, IN_A_ROW, LONGEST_LOAD};
use keys::{ChangedKeys, by_key};
use roles::Locks;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const REPEATS: &str = "poll(s) or second read(s) of a request";

/// Gathers the changes while a file is read.
#[derive(Default)]
pub(super) struct Changes {
    all: Vec<Change>,
    /// Each client's latest read.
    reads: FxHashMap<u64, (u32, Time)>,
    /// The latest key that was added where it was absent: when, and by which client.
    added: Option<(u32, Time, u64)>,
    /// How many reads were of a value that their client had just added.
    read_back: u64,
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
            let is_new = self.added.take_if(is_read_back).is_none();
            self.read_back += u64::from(!is_new);
            return is_new;
        }
        if matches!(action, Action::Add(_)) {
            self.added = Some((key, at, client));
        }
        let own_read =
            self.reads.get(&client).filter(|(read, then)| *read == key && at - *then <= LONGEST_LOAD);
        self.all.push(Change::new(at, key, action, own_read.map(|(_, then)| at - *then)));
        false
    }

    /// Adds the changes of data to `collector`, which has the reads, and takes out the repeated reads. Tells `origin`
    /// what it found, and gives the class of each key that is cached data.
    pub fn study(
        self,
        collector: &mut Collector,
        shapes: Shapes,
        filter: &Filter,
        span: (Time, Time),
        origin: &mut Origin,
    ) -> impl Fn(u32) -> Option<u8> + use<> {
        let (changes, reads) = (tidied(self.all, span), collector.reads());
        let mut changed = by_key(&changes).peekable();
        let (grouping, ids) = shapes.group((0..).zip(&reads).map(|(key, reads)| {
            let changes = changed.next_if(|changes| changes[0].key == key).map_or(0, <[Change]>::len);
            Usage { keys: 1, reads: (*reads).into(), changes: changes as u64 }
        }));
        let keys = ChangedKeys::new(&changes, reads, ids, &grouping);
        let (roles, locks, mut classes) = learn(&keys, collector, filter, span);

        let (mut corrections, mut times) = (Corrections::default(), Vec::new());
        for part in keys.parts() {
            let histories = keys.histories(&part, collector, &mut times);
            classes
                .iter_mut()
                .for_each(|(place, class)| class.count(&histories[*place], &locks, &mut corrections));
            corrections.writes.sort_unstable();
            corrections.writes.drain(..).for_each(|(at, key)| collector.add(at, key, true));
        }
        origin.unused.add(self.read_back + corrections.repeats.len() as u64, REPEATS);
        forget_reads(collector, corrections.repeats);

        let Grouping { patterns, pattern_of_key, .. } = grouping;
        let mut classes: Vec<(usize, SeenClass)> =
            classes.into_iter().map(|(place, class)| (place, class.finish(patterns[place].1))).collect();
        classes.sort_by_key(|(_, class)| Reverse((class.loads > 0, class.reads)));
        let class_of_pattern: Vec<Option<u8>> = (0..patterns.len())
            .map(|pattern| Some(classes.iter().position(|(place, _)| *place == pattern)? as u8))
            .collect();
        for (((pattern, usage), role), class) in patterns.into_iter().zip(roles).zip(&class_of_pattern) {
            count_unused(role, usage, class.map(|class| &classes[usize::from(class)].1), &mut origin.unused);
            origin.left_out.extend(class.is_none().then_some(LeftOut {
                pattern: pattern.text,
                role,
                keys: usage.keys,
            }));
        }
        origin.classes = classes.into_iter().map(|(_, class)| class).collect();
        move |key| class_of_pattern[usize::from(pattern_of_key[key as usize])]
    }
}

/// From a sample of the keys: the role of each pattern, the locks, and the classes with the places of their patterns.
fn learn(
    keys: &ChangedKeys<'_>,
    collector: &Collector,
    filter: &Filter,
    span: (Time, Time),
) -> (Vec<Role>, Locks, Vec<(usize, Class)>) {
    let ((sample, sampled), mut times, patterns) =
        (keys.sample(collector), Vec::new(), &keys.grouping.patterns);
    let histories = keys.histories(&sampled, collector, &mut times);
    let roles = roles::assign(patterns, &histories, |id| sample.is_in_all(id), filter);
    let locks = Locks::of(
        keys.all().filter(|key| roles[keys.pattern_of(key)] == Role::Lock).map(|key| key.history()),
    );
    let data = patterns.iter().enumerate().filter(|(place, _)| roles[*place] == Role::Data);
    let classes = data
        .map(|(place, (pattern, usage))| {
            (place, Class::learn(&pattern.text, *usage, &histories[place], &locks, span))
        })
        .collect();
    (roles, locks, classes)
}

/// Counts the commands of one pattern that a replay does not send. `class` is what it shows, if it is cached data.
fn count_unused(role: Role, usage: Usage, class: Option<&SeenClass>, unused: &mut Unused) {
    let [loads, writes] = class.map_or([0, 0], |class| [class.loads, class.updates + class.deletes]);
    unused.add(loads, "refill(s) after a miss");
    let (count, what) = match role {
        Role::Data => (usage.changes - loads - writes, "command(s) about an expiry alone"),
        Role::Lock => (usage.commands(), "command(s) on locks"),
        Role::Companion => (usage.commands(), "command(s) on keys stored beside other values"),
        Role::NeverRead => (usage.commands(), "write(s) to keys that nobody reads"),
        Role::Excluded => (usage.commands(), "command(s) on keys that you excluded"),
    };
    unused.add(count, what);
}

fn forget_reads(collector: &mut Collector, reads: Vec<(Time, u32)>) {
    let mut counts = FxHashMap::<(Time, u32), u32>::default();
    reads.into_iter().for_each(|read| *counts.entry(read).or_default() += 1);
    if !counts.is_empty() {
        collector.retain(|record| {
            let left = counts.get_mut(&(record.at, record.key)).filter(|left| **left > 0 && !record.is_write);
            left.map(|left| *left -= 1).is_none()
        });
    }
}

/// In order of key and time, with the commands that make up one store joined: a `DEL` before it, an `EXPIRE` after it.
fn tidied(mut changes: Vec<Change>, (first, last): (Time, Time)) -> Vec<Change> {
    changes.retain(|change| (first..=last).contains(&change.at));
    changes.sort_by_key(|change| (change.key, change.at));
    changes.dedup_by(|next, one| match (one.action(), next.action()) {
        _ if one.key != next.key => false,
        (Action::Store(None) | Action::Add(None), Action::Expire(ttl)) if next.at - one.at < secs(1) => {
            *one = one.with_ttl(ttl);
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
