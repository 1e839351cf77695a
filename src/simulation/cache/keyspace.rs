//! The keys of one cache. They change only through an [`Editor`] or a sweep, and both announce it.

use super::journal::Journal;
use super::room::Room;
use super::sweep::Sweep;
use super::table::{Name, Table, Untouched};
use super::unseen::{Idleness, Unseen};
use crate::engine::Time;
use crate::redis::{Slot, Store};
use crate::scenario::Eviction;
use crate::simulation::agenda::{Agenda, Change, Effect};
use crate::simulation::past::Past;
use crate::simulation::plan::{Home, Item, Plan};
use crate::strategy::{Key, Value};

/// A key that expects fewer reads in a run costs less in a hash map than in a row.
const READS_WORTH_A_ROW: f64 = 0.2;
const FIRST_PRUNING: usize = 64;

pub struct Keyspace<'a> {
    plan: &'a Plan<'a>,
    home: Home,
    table: Table,
    /// Unless the cache began empty: where untouched keys come from, and the sweeps that they have been through.
    past: Option<(&'a dyn Past, Vec<Sweep>)>,
    room: Option<Box<Room<Name>>>,
    /// In a Redis of limited size, the untouched keys take room too.
    unseen: Option<Box<Unseen>>,
    /// Only Redis has one, and only if a failover may undo its changes.
    pub(super) journal: Option<Box<Journal>>,
    evictions: u64,
    /// An instance's cache drops its expired keys when it has grown to this size.
    prune_at: usize,
}

impl<'a> Keyspace<'a> {
    /// Without a `past` it is empty.
    pub fn redis(plan: &'a Plan<'a>, release: u16, past: Option<&'a dyn Past>) -> Self {
        let sizes = plan.classes.iter().enumerate().map(|(number, class)| {
            let reads = class.mean_rps * plan.scenario.duration.as_secs();
            let rows = class.popularity.keys_with(READS_WORTH_A_ROW / reads).max(plan.round.keys_of(number));
            let is_kept = |key| class.rules.parts.shared && class.rules.keys().contains(&key);
            [Key::Value, Key::Copy].map(|key| if is_kept(key) { rows as usize } else { 0 })
        });
        let mut keys = Keyspace::new(plan, Home::redis(release), plan.max_keys, past);
        (keys.table, keys.prune_at) = (Table::new(sizes), usize::MAX);
        keys.unseen = past.zip(plan.max_keys).map(|(past, room)| Box::new(Unseen::new(plan, past, room)));
        keys.journal = (plan.redis_lag > Time::ZERO).then(|| Box::new(Journal::new(plan.redis_lag)));
        keys
    }

    /// One with room for `size` keys, which takes memory only for those that it holds.
    pub fn new(plan: &'a Plan<'a>, home: Home, size: Option<u32>, past: Option<&'a dyn Past>) -> Self {
        let (past, room) = (past.map(|past| (past, Vec::new())), size.map(|size| Box::new(Room::new(size))));
        Keyspace {
            plan,
            home,
            table: Table::default(),
            past,
            room,
            unseen: None,
            journal: None,
            evictions: 0,
            prune_at: FIRST_PRUNING,
        }
    }

    /// Hands its keys to the cache of a new release, and leaves an empty one.
    pub fn hand_over(&mut self, home: Home) -> Self {
        Keyspace { home, ..std::mem::replace(self, Keyspace::new(self.plan, self.home, None, None)) }
    }

    /// Gives back the memory of a cache that is out of use.
    pub fn free(&mut self) {
        (self.table, self.past, self.room, self.unseen) = (Table::default(), None, None, None);
    }

    /// What is under a key, expired or not. This does not count as a use.
    #[inline(always)]
    pub fn peek(&mut self, now: Time, name: Name) -> Option<Slot<Value>> {
        // Passing the slow path's result field by field keeps that of the fast path in registers.
        self.table.get_packed(name).unwrap_or_else(|| {
            let Slot { value, gone_at } = self.peek_unpacked(now, name)?;
            let Value { written_at, expires_at, outdated_at, delta_s, extension_s } = value;
            Some(Slot { value: Value { written_at, expires_at, outdated_at, delta_s, extension_s }, gone_at })
        })
    }

    #[inline(never)]
    fn peek_unpacked(&mut self, now: Time, name: Name) -> Option<Slot<Value>> {
        self.table.get_unpacked(name).unwrap_or_else(|Untouched| self.recall(now, name))
    }

    /// A quicker look at a class's values, by rank. It finds none that is outdated or dropped before it expires, and
    /// may miss others.
    #[inline(always)]
    pub fn plain_values(&self, class: u8) -> impl Fn(u32) -> Option<Value> {
        self.table.packed_values(class)
    }

    /// What `GET` finds, with its lifetime.
    #[inline(always)]
    pub fn get(&mut self, now: Time, name: Name) -> Option<Slot<Value>> {
        let slot = self.peek(now, name).filter(|slot| now < slot.gone_at)?;
        if let Some(room) = &mut self.room {
            room.touch(name);
        }
        Some(slot)
    }

    /// Commands that are not sent one by one keep using this key, so it is not evicted before it next changes.
    pub fn keep_in_use(&mut self, name: Name) {
        self.room.iter_mut().for_each(|room| room.pin(name));
    }

    /// For changes that take effect `at` this time.
    #[inline(always)]
    pub fn edit<'k>(&'k mut self, at: Time, agenda: &'k mut Agenda) -> Editor<'k, 'a> {
        Editor { keys: self, now: at, agenda }
    }

    pub fn sweep(&mut self, agenda: &mut Agenda, sweep: Sweep) {
        let swept = self.table.held().filter_map(|(name, slot)| {
            Some((name, sweep.apply(self.plan, name, slot))).filter(|(_, left)| *left != Some(slot))
        });
        if let Some(unseen) = &mut self.unseen {
            unseen.sweep(|name, slot| sweep.apply(self.plan, name, slot));
        }
        match (sweep, &mut self.past) {
            (Sweep::Flush { share: 1.0.., .. }, past) => (*past, self.unseen) = (None, None),
            (_, Some((_, sweeps))) => sweeps.push(sweep),
            (_, None) => {}
        }
        for (name, left) in swept.collect::<Vec<_>>() {
            self.put(name, left);
        }
        agenda.announce(Change::Keys);
    }

    /// Whether it is full, and evicts nothing.
    #[inline]
    pub fn refuses_stores(&mut self, now: Time) -> bool {
        self.room.is_some()
            && self.home.is_redis()
            && self.plan.scenario.cache.eviction == Eviction::Refuse
            && self.free_room(now) <= 0
    }

    /// How many more keys fit. It is negative while there are too many.
    pub fn free_room(&mut self, now: Time) -> isize {
        let unseen = self.unseen.as_mut().map_or(0, |unseen| unseen.len(now));
        self.room.as_mut().map_or(isize::MAX, |room| room.free(now) - unseen as isize)
    }

    pub fn evictions(&self) -> u64 {
        self.evictions
    }

    pub fn last_lock_lapses(&self) -> Option<Time> {
        self.table.unpacked().filter(|((_, key), _)| *key == Key::Lock).map(|(_, slot)| slot.gone_at).max()
    }

    #[inline]
    pub fn prefetch(&self, items: impl Iterator<Item = Item>) {
        self.table.prefetch(items);
    }

    /// Gives a key its first state.
    fn recall(&mut self, now: Time, name: Name) -> Option<Slot<Value>> {
        if !self.may_have_past(name) {
            return None;
        }
        let (past, sweeps) = self.past.as_ref()?;
        let first = past.slot(self.home, name.0, name.1, now);
        let mut slot = after_sweeps(self.plan, sweeps, name, first);
        if let (Some(unseen), Some(first)) =
            (&mut self.unseen, first.filter(|first| first.gone_at > Time::ZERO))
            && !unseen.take(Idleness::of(*past, name, &first), slot.is_some_and(|slot| now < slot.gone_at))
        {
            slot = None;
        }
        self.prune(now);
        self.put(name, slot);
        slot
    }

    #[inline]
    fn may_have_past(&self, (_, key): Name) -> bool {
        self.past.is_some() && matches!(key, Key::Value | Key::Copy)
    }

    #[inline(always)]
    fn put(&mut self, name: Name, slot: Option<Slot<Value>>) {
        self.table.set(name, slot, self.may_have_past(name));
        if let Some(room) = &mut self.room {
            room.set(name, slot.map(|slot| slot.gone_at));
        }
    }

    /// Drops expired keys once the table has doubled, so that a write costs O(1).
    #[inline]
    fn prune(&mut self, now: Time) {
        if self.table.unpacked_len() >= self.prune_at {
            let is_gone = |slot: Option<Slot<Value>>| slot.is_none_or(|slot| slot.gone_at <= now);
            let would_return = |name: Name| {
                self.past.as_ref().is_some_and(|(past, sweeps)| {
                    !is_gone(after_sweeps(self.plan, sweeps, name, past.slot(self.home, name.0, name.1, now)))
                })
            };
            self.table.forget(|name, slot| is_gone(slot) && !would_return(name));
            self.prune_at = FIRST_PRUNING.max(2 * self.table.unpacked_len());
        }
    }

    #[inline(never)]
    fn evict(&mut self, now: Time, agenda: &mut Agenda) {
        let (plan, home) = (self.plan, self.home);
        // The hits of these are skipped, so they leave no trace in the order of use.
        let is_hot = |(item, key): Name| {
            let class = plan.class(item);
            let is_read_here = class.is_local() != home.is_redis();
            key == Key::Value && item.rank < class.hot_keys && is_read_here
        };
        // Nobody has looked at an unseen key, so its eviction is no change to announce.
        while self.free_room(now) < 0 && self.unseen.as_mut().is_some_and(|unseen| unseen.evict()) {
            self.evictions += 1;
        }
        while let Some((item, key)) = self.room.as_mut().and_then(|room| room.evict(now, is_hot)) {
            self.table.set((item, key), None, self.may_have_past((item, key)));
            self.evictions += 1;
            agenda.announce(Change::Key { home: self.home, item, key, effect: Effect::Spoils });
        }
    }
}

#[inline]
fn after_sweeps(
    plan: &Plan<'_>,
    sweeps: &[Sweep],
    name: Name,
    first: Option<Slot<Value>>,
) -> Option<Slot<Value>> {
    sweeps.iter().try_fold(first?, |slot, sweep| sweep.apply(plan, name, slot))
}

#[inline(always)]
fn effect(now: Time, old: Option<Slot<Value>>, new: Option<Slot<Value>>) -> Effect {
    let Some(old) = old.filter(|old| now < old.value.expires_at) else { return Effect::Fills };
    let renews = |new: Slot<Value>| {
        now < old.gone_at
            && old.gone_at <= new.gone_at
            && old.value.expires_at <= new.value.expires_at
            && old.value.outdated_at.min(new.value.outdated_at) == Time::NEVER
    };
    if new.is_some_and(renews) { Effect::Renews } else { Effect::Spoils }
}

/// A cache's keys at one instant, for Redis's commands to work on.
pub struct Editor<'k, 'a> {
    keys: &'k mut Keyspace<'a>,
    now: Time,
    agenda: &'k mut Agenda,
}

impl Editor<'_, '_> {
    /// Changes a key without using it. Returns what was there, even if it had expired.
    #[inline(always)]
    pub fn change(
        &mut self,
        name: Name,
        change: impl FnOnce(Option<Slot<Value>>) -> Option<Slot<Value>>,
    ) -> Option<Slot<Value>> {
        let old = self.keys.peek(self.now, name);
        let new = change(old);
        if old.is_some() || new.is_some() {
            self.keys.put(name, new);
            if let Some(journal) = &mut self.keys.journal {
                journal.note(self.agenda.now(), (name, old));
            }
            let effect = effect(self.agenda.now(), old, new);
            self.agenda.announce(Change::Key { home: self.keys.home, item: name.0, key: name.1, effect });
        }
        old
    }

    /// As `change`, for a key that is used, and may push out another.
    #[inline(always)]
    pub fn replace(&mut self, name: Name, slot: Option<Slot<Value>>) -> Option<Slot<Value>> {
        let old = self.change(name, |_| slot);
        if let Some(room) = &mut self.keys.room {
            room.touch(name);
            self.keys.evict(self.now, self.agenda);
        }
        self.keys.prune(self.now);
        old
    }
}

impl Store for Editor<'_, '_> {
    type Key = Name;
    type Value = Value;

    #[inline(always)]
    fn load(&mut self, name: Name) -> Option<Slot<Value>> {
        self.keys.get(self.now, name)
    }

    #[inline]
    fn save(&mut self, name: Name, slot: Option<Slot<Value>>) {
        self.replace(name, slot);
    }
}
