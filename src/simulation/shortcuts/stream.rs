//! The reads that one kind of request makes of one class's hot keys, and what each key promises them.

use super::hit_counts::{EXPIRED, Flaws, OUTDATED};
use super::hot_set::lead;
use super::losers::{MOST_COMMANDS, keys_with_losers};
use super::thinning::Stretch;
use crate::engine::Time;
use crate::redis::Slot;
use crate::simulation::plan::{ClassPlan, Item, Plan};
use crate::simulation::system::System;
use crate::strategy::{Key, Value};

/// With fewer reads to come, a wrong value's hits are generated.
const WRONG_HITS_WORTH_SKIPPING: f64 = 30.0;

#[repr(align(32))]
pub struct HotKey {
    pub share: f64,
    pub stretch: Stretch,
    /// The next candidate, or else the end of the stretch.
    pub wake: Time,
}

impl HotKey {
    /// Of its class's reads, the share that go to this key and are sure to be plain hits.
    #[inline]
    pub fn sure_share(&self) -> f64 {
        self.share - self.share * self.stretch.bound
    }
}

/// A stretch in which plain hits get an expired or outdated value.
#[derive(Clone, Copy)]
pub struct Flawed {
    pub flaws: Flaws,
    pub since: Time,
    /// A request that arrives at some time gets a value that has been expired, or outdated, since these times.
    pub wrong_since: [Time; 2],
}

impl Flawed {
    /// For requests from `now` on, which see `value` so long `after` they arrive.
    pub fn of(value: &Value, is_expired: bool, now: Time, after: Time) -> Option<Flawed> {
        let flaws =
            Flaws::from(is_expired) * EXPIRED + Flaws::from(value.outdated_at != Time::NEVER) * OUTDATED;
        (flaws != 0).then(|| Flawed {
            flaws,
            since: now,
            wrong_since: [value.expires_at, value.outdated_at].map(|at| at - after),
        })
    }
}

pub struct Stream<'a> {
    pub kind: u8,
    pub class: u8,
    /// Of its class among the request's, and how many keys of it a request reads.
    pub place: usize,
    pub count: u32,
    /// By rank and then by instance. For a page, one more rank stands for all keys that are not hot.
    pub keys: Vec<HotKey>,
    plan: &'a ClassPlan<'a>,
    /// How many caches hold each key, at the most and now.
    copies: u32,
    running: u32,
    /// A key must stay a hit for so long after the request arrives.
    pub lead: Time,
    /// The losers of the keys below this rank are counted.
    losing_keys: u32,
    /// The reads of one copy, as a multiple of the request's planned rate, and on average in a second.
    scale: f64,
    mean_rps: f64,
}

impl<'a> Stream<'a> {
    pub fn new(plan: &'a Plan<'a>, kind: u8, place: usize) -> Self {
        let request = plan.request(kind);
        let (number, count) = request.reads[place];
        let class = &plan.classes[usize::from(number)];
        let copies = if class.is_local() { plan.most_instances } else { 1 };
        let rest = request.is_page.then(|| class.popularity.share_of(class.hot_keys..u32::MAX));
        let mut keys = Vec::with_capacity(((class.hot_keys + 1) * copies) as usize);
        for share in class.popularity.shares().take(class.hot_keys as usize).chain(rest) {
            keys.extend((0..copies).map(|_| HotKey { share, stretch: Stretch::CERTAIN, wake: Time::NEVER }));
        }
        let (lead, mean_rps) = (lead(plan, request), request.mean_rps * f64::from(count) / f64::from(copies));
        let slowest = request.hit_latency(&plan.classes) + lead + class.round_trip * MOST_COMMANDS;
        let is_in_time = plan.scenario.app.timeout.is_none_or(|timeout| slowest < timeout);
        Stream {
            losing_keys: if is_in_time { keys_with_losers(plan, number).min(class.hot_keys) } else { 0 },
            kind,
            class: number,
            place,
            count,
            keys,
            plan: class,
            copies,
            running: 0,
            lead,
            scale: 0.0,
            mean_rps,
        }
    }

    pub fn set_traffic(&mut self, scale: f64, instances: u32) {
        self.running = instances.min(self.copies);
        self.scale = scale * f64::from(self.count) / f64::from(self.running);
    }

    #[inline]
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// Where a key of any rank is among `keys`.
    #[inline]
    pub fn index(&self, rank: u32, instance: u32) -> u32 {
        rank.min(self.plan.hot_keys) * self.copies + if self.plan.is_local() { instance } else { 0 }
    }

    /// The rank of one of `keys`, and its instance if it has one.
    #[inline]
    pub fn locate(&self, index: u32) -> (u32, Option<u32>) {
        if self.plan.is_local() { (index / self.copies, Some(index % self.copies)) } else { (index, None) }
    }

    pub fn item(&self, index: u32) -> Item {
        Item { class: self.class, rank: self.locate(index).0 }
    }

    /// The places among `keys` of one hot key, which has one on each instance if it is cached there.
    pub fn indices(&self, rank: u32) -> std::ops::Range<u32> {
        rank * self.copies..(rank + 1) * self.copies
    }

    #[inline]
    pub fn may_have_losers(&self, index: u32) -> bool {
        index < self.losing_keys * self.copies
    }

    /// How long before a change to the key of this rank it has to be known, since requests are under way.
    pub fn notice(&self, rank: u32) -> Time {
        let of_losers = (self.plan.round_trip * MOST_COMMANDS).max(Time::TICK);
        match rank < self.losing_keys {
            true => self.lead + of_losers,
            false => self.lead * i64::from(rank < self.plan.hot_keys),
        }
    }

    #[inline]
    pub fn is_read(&self, index: u32) -> bool {
        self.scale > 0.0 && self.locate(index).1.is_none_or(|instance| instance < self.running)
    }

    /// What a request's first look would find for one of `keys`.
    #[inline]
    pub fn peek(&self, system: &mut System<'_>, index: u32) -> Option<Slot<Value>> {
        let (now, (rank, instance)) = (system.now(), self.locate(index));
        let home = self.plan.first_home(system.releases.oldest(), instance.unwrap_or(0));
        (rank < self.plan.hot_keys).then(|| {
            system.keys(home, self.class).peek(now, (Item { class: self.class, rank }, Key::Value))
        })?
    }

    /// The stretch that a key offers from `now` on, if its cache holds `slot`.
    #[inline]
    pub fn outlook(&self, index: u32, now: Time, slot: Option<Slot<Value>>) -> (Stretch, Option<Flawed>) {
        let Some(slot @ Slot { value, .. }) = slot else { return (Stretch::CERTAIN, None) };
        let (rps, is_expired) = (self.keys[index as usize].share * self.mean_rps, now >= value.expires_at);
        let until = self.plan.hits_until(&slot).min(if is_expired { Time::NEVER } else { value.expires_at })
            - self.lead;
        // A page's later reads see the value later, but none sees it after the stretch has ended.
        let flawed = Flawed::of(&value, is_expired, now, Time::ZERO);
        if now >= until || (flawed.is_some() && rps * (until - now).as_secs() < WRONG_HITS_WORTH_SKIPPING) {
            return (Stretch::CERTAIN, None);
        }
        (Stretch::towards(until, now, rps, |at| self.plan.hit_chance(&value, at + self.lead)), flawed)
    }

    /// Whether a key's stretch holds for a new `slot` too. A stampede rewrites a key thousands of times, and it
    /// nearly always does.
    #[inline(always)]
    pub fn still_holds(&self, index: u32, now: Time, slot: Option<Slot<Value>>) -> bool {
        let HotKey { share, stretch, .. } = self.keys[index as usize];
        let last = stretch.end - Time::TICK + self.lead;
        now < stretch.end
            && stretch.is_cheap(now, share * self.mean_rps)
            && matches!(self.plan.sound_until(slot, now), Some((value, until))
                if last < until && self.plan.hit_chance(&value, last) <= stretch.bound)
    }
}
