//! One class of keys, under its strategy.

use super::item::{Home, Item};
use crate::engine::{Delay, Streams, Time};
use crate::redis::Slot;
use crate::scenario::{CacheSettings, Class, ClassKind, Contender, Scenario, Tail};
use crate::strategy::{Early, Read, Rules, Tiers, Value};
use crate::traffic::{Popularity, Rate};
use rustc_hash::FxHashMap;

pub struct ClassPlan<'a> {
    pub kind: ClassKind,
    pub strategy: &'a Contender,
    pub rules: Rules,
    pub query: Delay,
    pub compute: Option<Delay>,
    /// How long a load takes on average, if it meets no queue.
    pub load_time: Time,
    pub weight: f64,
    pub popularity: Popularity,
    pub writes: Rate,
    /// The time of a command to the cache that its strategy works on.
    pub round_trip: Time,
    /// From the moment at which that cache reads one of its values to the reply.
    pub read_time: Time,
    /// If it has processes of its own: the number of their pool, which comes after the instances' pools.
    pub own_pool: Option<u32>,
    /// Its reads with those of pages and with `traffic.scale`, over the run and in the time before it.
    pub mean_rps: f64,
    pub past_rps: f64,
    /// The keys below this rank have their plain hits skipped.
    pub hot_keys: u32,
    /// If its less popular keys are not simulated one by one.
    pub tail: Option<&'a Tail>,
    /// The writes per second of each key that a trace writes.
    pub(super) recorded_writes: FxHashMap<u32, f64>,
}

impl<'a> ClassPlan<'a> {
    /// With no reads yet.
    pub(super) fn new(
        scenario: &Scenario,
        class: &Class,
        popularity: Popularity,
        strategy: &'a Contender,
    ) -> Self {
        let parts = &strategy.parts;
        let ttl = match class.kind {
            ClassKind::Cached => class.ttl.unwrap_or(parts.ttl.of(scenario.cache.ttl)),
            ClassKind::Absent => parts.negative_ttl.unwrap_or(Time::ZERO),
            ClassKind::Uncached => Time::ZERO,
        };
        let (query, compute) =
            (class.query.unwrap_or(scenario.db.query), class.compute.or(scenario.app.compute));
        ClassPlan {
            kind: class.kind,
            strategy,
            rules: Rules::new(parts, ttl),
            query,
            compute,
            load_time: query.mean() + compute.map_or(Time::ZERO, Delay::mean),
            weight: class.weight,
            popularity,
            writes: Rate::constant(class.write_rps),
            round_trip: if parts.shared { scenario.cache.round_trip } else { Time::ZERO },
            read_time: if parts.shared { reply_time(&scenario.cache, class.weight) } else { Time::ZERO },
            own_pool: None,
            mean_rps: 0.0,
            past_rps: 0.0,
            hot_keys: 0,
            tail: None,
            recorded_writes: FxHashMap::default(),
        }
    }

    /// How many of its keys are simulated one by one.
    pub fn simulated_keys(&self) -> u32 {
        self.tail.map_or(self.popularity.keys(), |tail| tail.after)
    }

    /// The key that decides the shard of a command about `item`. The key that stands for a tail is on all shards, so
    /// each command about it goes by its own `number`.
    #[inline]
    pub fn placed(&self, item: Item, number: u64) -> Item {
        let is_whole_tail = self.tail.is_some_and(|tail| tail.after == item.rank);
        Item { rank: if is_whole_tail { number as u32 } else { item.rank }, ..item }
    }

    /// The writes per second, before the run, of the key with this rank and share of the traffic.
    pub fn past_writes(&self, rank: u32, share: f64) -> f64 {
        self.writes.rps_at(Time::ZERO) * share + self.recorded_writes.get(&rank).unwrap_or(&0.0)
    }

    /// Whether a request looks in its instance's own cache first.
    #[inline]
    pub fn is_local(&self) -> bool {
        self.rules.tiers != Tiers::Redis
    }

    /// The cache that a request reads first.
    #[inline]
    pub fn first_home(&self, release: u16, instance: u32) -> Home {
        if self.is_local() { Home::local(release, instance) } else { Home::redis(release) }
    }

    /// The cache that its strategy works on.
    #[inline]
    pub fn home(&self, release: u16, instance: u32) -> Home {
        if self.rules.parts.shared { Home::redis(release) } else { Home::local(release, instance) }
    }

    /// How long a plain hit takes.
    pub fn hit_latency(&self) -> Time {
        if self.is_local() { Time::ZERO } else { self.round_trip }
    }

    /// Until when a first read that finds `slot` can be a plain hit.
    #[inline]
    pub fn hits_until(&self, slot: &Slot<Value>) -> Time {
        match self.rules.tiers {
            Tiers::Both => slot.gone_at - self.rules.stale_for,
            _ => slot.value.expires_at.min(slot.gone_at),
        }
    }

    /// If such a read at `now` gets a value that is neither expired nor outdated: that value, and until when.
    #[inline]
    pub fn sound_until(&self, slot: Option<Slot<Value>>, now: Time) -> Option<(Value, Time)> {
        let (value, until) = self.sound_in_redis_until(slot, now)?;
        Some((value, until.min(self.hits_until(&slot?)))).filter(|(_, until)| now < *until)
    }

    /// The same, for a class that has no copies in the instances.
    #[inline(always)]
    pub fn sound_in_redis_until(&self, slot: Option<Slot<Value>>, now: Time) -> Option<(Value, Time)> {
        let Slot { value, gone_at } = slot?;
        let until = value.expires_at.min(gone_at);
        (now < until && value.outdated_at == Time::NEVER).then_some((value, until))
    }

    /// The chance that such a read is not a plain hit after all.
    #[inline(always)]
    pub fn hit_chance(&self, value: &Value, now: Time) -> f64 {
        if self.rules.sees_expiry() { self.chance(value, now) } else { 0.0 }
    }

    /// Whether [`chance`](ClassPlan::chance) is always zero.
    #[inline]
    pub fn picks_no_fresh_read(&self) -> bool {
        self.rules.parts.early == Early::None && !self.rules.parts.lock_hits && !self.strategy.is_custom()
    }

    /// The strategy's chance for a read of a value that has not expired.
    #[inline(always)]
    pub fn chance(&self, value: &Value, now: Time) -> f64 {
        self.strategy.chance(&Read { value, now, rules: &self.rules }).clamp(0.0, 1.0)
    }

    /// The key that stands for the lock of `item`.
    #[inline]
    pub fn lock_of(&self, item: Item) -> Item {
        let stripe = |stripes| Streams::new(0, 0).branch(item.number()).index(stripes);
        Item { rank: self.rules.parts.lock_stripes.map_or(item.rank, stripe), ..item }
    }

    /// Follows a typical value through its life, since skipping would hide a chance that falls.
    pub(super) fn check_chance(&self) -> Result<(), String> {
        let rules = &self.rules;
        let value = Value { expires_at: rules.ttl, ..rules.typical_value(Time::ZERO, self.load_time) };
        let evenly = (0..256).map(|step| rules.ttl.scaled(f64::from(step) / 256.0));
        let near_expiry = (33..160)
            .map(|step| rules.ttl - Time::TICK - rules.ttl.scaled(libm::exp2(-f64::from(step) / 4.0)));
        let mut highest = 0.0;
        for age in evenly.chain(near_expiry) {
            let chance = self.chance(&value, age);
            ensure_bounded(highest, chance, age)?;
            highest = chance;
        }
        Ok(())
    }
}

/// From a command's turn to its reply. That is a round trip, unless a heavy value alone takes longer.
#[inline]
pub fn reply_time(cache: &CacheSettings, weight: f64) -> Time {
    match cache.capacity {
        Some(capacity) if weight > 1.0 => cache.round_trip.max(Time::from_secs((weight - 1.0) / capacity)),
        _ => cache.round_trip,
    }
}

/// Checks that the chance of a read is at most the one stated for a later read of the same value.
#[inline]
pub fn ensure_bounded(chance: f64, later_chance: f64, age: Time) -> Result<(), String> {
    if chance <= later_chance + 1e-12 {
        return Ok(());
    }
    Err(format!(
        "its chance must be a number that never falls with time, but goes from {chance} to {later_chance} \
         when a value is about {age} old"
    ))
}
