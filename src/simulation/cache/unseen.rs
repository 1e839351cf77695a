//! The keys that a Redis of limited size held at time zero, and that nothing has touched since.
//!
//! They take room, and they are the first to be evicted. Drawing the state of millions of them would cost more than
//! a short run, so a sample stands for them. It says how many there are, how fast they expire, and how far eviction
//! has come. In a small Redis the sample has every key, and is exact.

use super::table::Name;
use crate::engine::Time;
use crate::redis::Slot;
use crate::simulation::past::Past;
use crate::simulation::plan::{Home, Item, Plan};
use crate::strategy::{Key, Value};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// About so many sampled keys fill the room, which then is right to within 2%.
const SAMPLED_KEYS: u32 = 4096;
/// Unpopular keys are seldom held, so they are sampled more thinly, but never so thinly that fewer fill the room.
const FEWEST_SAMPLED_KEYS: u32 = 512;

/// How long before time zero a key was last used. Among equals, the more popular key counts as the more recent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Idleness(Time, u32, Name);

impl Idleness {
    pub fn of(past: &dyn Past, name @ (item, key): Name, slot: &Slot<Value>) -> Idleness {
        Idleness(past.idle_in_redis(item, key, &slot.value), item.rank, name)
    }
}

struct Sampled {
    idleness: Idleness,
    slot: Slot<Value>,
    /// How many keys it still stands for.
    keys: u32,
}

#[derive(Default)]
pub struct Unseen {
    len: u32,
    /// The most recently used first.
    sample: Vec<Sampled>,
    /// Places in `sample`, by the time at which their keys are gone.
    expiries: BinaryHeap<Reverse<(Time, usize)>>,
    /// Keys that were at least this idle have been evicted.
    evicted_from: Option<Idleness>,
}

impl Unseen {
    /// In a Redis with `room` for so many keys.
    pub fn new(plan: &Plan<'_>, past: &dyn Past, room: u32) -> Self {
        let mut sample = Vec::new();
        for (number, class) in (0..).zip(&plan.classes) {
            let (mut first, end) = (0, class.popularity.keys_with(f64::MIN_POSITIVE));
            while first < end {
                let keys =
                    (room.max(first) / SAMPLED_KEYS).min(room / FEWEST_SAMPLED_KEYS).clamp(1, end - first);
                let item = Item { class: number, rank: first + keys / 2 };
                sample.extend(class.rules.keys().iter().filter_map(|key| {
                    let slot = past.slot(Home::redis(0), item, *key, Time::ZERO)?;
                    let held = || Sampled { idleness: Idleness::of(past, (item, *key), &slot), slot, keys };
                    (slot.gone_at > Time::ZERO).then(held)
                }));
                first += keys;
            }
        }
        sample.sort_unstable_by_key(|sampled| sampled.idleness);
        let mut unseen = Unseen::default();
        for mut sampled in sample {
            if unseen.len == room {
                unseen.evicted_from = Some(sampled.idleness);
                break;
            }
            sampled.keys = sampled.keys.min(room - unseen.len);
            unseen.len += sampled.keys;
            unseen.sample.push(sampled);
        }
        unseen.sweep(|_, slot| Some(slot));
        unseen
    }

    /// How many there are. Expired keys do not count.
    #[inline]
    pub fn len(&mut self, now: Time) -> usize {
        while let Some(&Reverse((_, place))) = self.expiries.peek().filter(|first| first.0.0 <= now) {
            self.expiries.pop();
            let expired = self.sample.get_mut(place).map_or(0, |sampled| std::mem::take(&mut sampled.keys));
            self.len = if self.expiries.is_empty() { 0 } else { self.len.saturating_sub(expired) };
        }
        self.len as usize
    }

    /// A key is touched for the first time, so it is counted by itself from here on. Returns false if it was evicted.
    pub fn take(&mut self, idleness: Idleness, is_live: bool) -> bool {
        if self.evicted_from.is_some_and(|evicted| idleness >= evicted) {
            return false;
        }
        let was_counted = match self.sample.binary_search_by_key(&idleness, |sampled| sampled.idleness) {
            Ok(place) => std::mem::take(&mut self.sample[place].keys) > 0,
            Err(_) => is_live,
        };
        self.len = self.len.saturating_sub(was_counted.into());
        true
    }

    /// Evicts the one that was used longest ago. Returns false if none is left.
    pub fn evict(&mut self) -> bool {
        let mut has_evicted = false;
        while let Some(oldest) = self.sample.last_mut() {
            if !has_evicted && oldest.keys.min(self.len) > 0 {
                (oldest.keys, self.len, has_evicted) = (oldest.keys - 1, self.len - 1, true);
            }
            if oldest.keys.min(self.len) > 0 {
                return true;
            }
            self.evicted_from = self.sample.pop().map(|oldest| oldest.idleness);
        }
        (self.len, self.evicted_from) = (0, Some(Idleness(Time::ZERO, 0, (Item::HOTTEST, Key::Value))));
        has_evicted
    }

    /// `left` says what something that happens to many keys leaves of each.
    pub fn sweep(&mut self, left: impl Fn(Name, Slot<Value>) -> Option<Slot<Value>>) {
        for sampled in &mut self.sample {
            match left(sampled.idleness.2, sampled.slot) {
                Some(slot) => sampled.slot = slot,
                None => self.len = self.len.saturating_sub(std::mem::take(&mut sampled.keys)),
            }
        }
        let expiries =
            self.sample.iter().enumerate().map(|(place, sampled)| Reverse((sampled.slot.gone_at, place)));
        self.expiries = expiries.collect();
    }
}
