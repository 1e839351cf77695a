//! What an instance's own cache has made of a value in Redis, before the run.

use crate::engine::{Rng, Time, exponential, uniform};
use crate::redis::Slot;
use crate::scenario::OnWrite;
use crate::simulation::plan::{ClassPlan, Item, Plan};
use crate::strategy::{LocalExpiry, LocalInvalidation, Tiers, Value};

/// After so many copies, the time of the next says next to nothing about the first.
const COPIES_REMEMBERED: i64 = 12;

/// The copies that one instance makes of one key.
pub struct Copies<'a> {
    class: &'a ClassPlan<'a>,
    instances: f64,
    /// Per second: its own reads, and all writes.
    reads: f64,
    writes: f64,
    writes_end_values: bool,
    /// How long the system has been running, and a draw from 0 to 1 that all instances share.
    uptime: Time,
    shared_draw: f64,
    rng: Rng,
}

impl<'a> Copies<'a> {
    pub fn of(plan: &'a Plan<'a>, item: Item, instance: u32) -> Self {
        let (class, instances) = (plan.class(item), f64::from(plan.scenario.app.instance_count()));
        let share = class.popularity.past_share(item.rank);
        let rng = plan.copy_streams.branch(item.number()).branch(instance.into()).rng();
        Copies {
            class,
            instances,
            reads: class.past_rps * share / instances,
            writes: class.past_writes(item.rank, share),
            writes_end_values: plan.scenario.traffic.on_write != OnWrite::Ignore,
            uptime: plan.scenario.piece.as_ref().map_or(Time::ZERO, |piece| piece.from),
            shared_draw: uniform(&mut plan.copy_streams.branch(item.number()).rng()),
            rng,
        }
    }

    pub fn made_at(&self, at: Time, value: Value) -> (Slot<Value>, Time) {
        (Slot { value, gone_at: self.class.rules.copy_expiry(&value, at) + self.class.rules.stale_for }, at)
    }

    /// Its last copy, and when that was made, given the value in Redis. One that `is_timed` expires with that value.
    pub fn last(mut self, in_redis: Option<Value>, is_timed: bool) -> Option<(Slot<Value>, Time)> {
        let (value, gone_at) = in_redis.map_or_else(|| self.lost_value(), |value| (value, value.expires_at));
        let life = self.class.rules.local_ttl;
        if is_timed && self.class.rules.parts.local_expiry == LocalExpiry::Own {
            let left =
                Time::from_nanos((value.expires_at - Time::TICK).as_nanos().rem_euclid(life.as_nanos()));
            return Some(self.made_at(left + Time::TICK - life, value));
        }
        // Its chain of copies begins when it stores the value, or when it first asks for it.
        let is_loader = uniform(&mut self.rng) * self.instances < 1.0;
        let is_in_step = self.is_in_step();
        let mut last = self.older_copy(value.written_at).filter(|_| !is_in_step);
        let mut next = match last {
            Some((older, _)) => self.class.hits_until(&older) + self.gap(),
            None if is_loader => value.written_at,
            None => value.written_at + self.gap(),
        };
        let end = gone_at.min(Time::TICK);
        let cycle = life + Time::from_secs(1.0 / self.reads);
        if end - next > cycle * COPIES_REMEMBERED {
            let into_cycle = if is_in_step { self.shared_draw } else { uniform(&mut self.rng) };
            next = end - cycle.scaled(2.0 + into_cycle);
        }
        while next < end {
            last = Some(self.made_at(next, value));
            next = next + life + self.gap();
        }
        last.filter(|(slot, _)| slot.gone_at > Time::ZERO && !self.is_dropped(&slot.value))
    }

    /// Whether the instances' copies have come to expire together. The first instance to miss a value is held up by
    /// its load, so it drifts towards the next one. That can take weeks, which is longer than a piece of a long run.
    fn is_in_step(&self) -> bool {
        let (rules, life) = (&self.class.rules, self.class.rules.local_ttl.as_secs());
        let loads = 1.0 / rules.ttl.as_secs() + if self.writes_end_values { self.writes } else { 0.0 };
        let drift = loads * self.class.load_time.as_secs();
        // The random wait for each next read pulls them apart again, over about this long.
        let scatter = 1.0 / (self.reads * self.reads * drift * life);
        rules.parts.local_expiry == LocalExpiry::Own
            && scatter < life / 10.0
            && self.shared_draw * life < drift * self.uptime.as_secs()
    }

    /// The value that Redis has lost since the key was last read, and when.
    fn lost_value(&mut self) -> (Value, Time) {
        let gone_at = Time::ZERO - self.gap().scaled(1.0 / self.instances);
        let (ttl, until_write) = (self.class.rules.ttl, self.until_write());
        let stored = gone_at - if self.writes_end_values { ttl.min(until_write) } else { ttl };
        (self.value(stored + ttl, stored + until_write), gone_at)
    }

    /// A copy of an earlier value, if the instance still served one when this one was `stored`.
    fn older_copy(&mut self, stored: Time) -> Option<(Slot<Value>, Time)> {
        let rules = &self.class.rules;
        let made_at = stored - rules.local_ttl.scaled(uniform(&mut self.rng));
        let (written, left) = (made_at + self.until_write(), rules.ttl.scaled(uniform(&mut self.rng)));
        let value = match self.until_write() < rules.ttl && self.writes_end_values {
            true => {
                let age = self.until_write().min(rules.ttl - left);
                self.value(made_at + rules.ttl - age, written.min(stored))
            }
            false => self.value(if stored - made_at < rules.ttl { stored } else { made_at + left }, written),
        };
        let had_one =
            uniform(&mut self.rng) < held_share(self.reads, rules.local_ttl) && !self.is_dropped(&value);
        Some(self.made_at(made_at, value)).filter(|(slot, _)| had_one && self.class.hits_until(slot) > stored)
    }

    fn value(&self, expires_at: Time, written: Time) -> Value {
        let typical = self.class.rules.typical_value(expires_at - self.class.rules.ttl, self.class.load_time);
        Value { expires_at, outdated_at: if written < Time::ZERO { written } else { Time::NEVER }, ..typical }
    }

    fn is_dropped(&self, value: &Value) -> bool {
        let is_told = self.class.rules.parts.local_invalidation == LocalInvalidation::Broadcast;
        is_told && self.writes_end_values && value.outdated_at != Time::NEVER
    }

    fn until_write(&mut self) -> Time {
        Time::from_secs(exponential(&mut self.rng) / self.writes)
    }

    fn gap(&mut self) -> Time {
        Time::from_secs(exponential(&mut self.rng) / self.reads)
    }
}

/// The share of the time in which a cache holds a key that is read so often and lives so long.
fn held_share(reads: f64, life: Time) -> f64 {
    reads * life.as_secs() / (1.0 + reads * life.as_secs())
}

/// Copies that outlive a value delay its reload. Draws whether Redis holds a key that it would hold without them.
pub fn survives_in_redis(plan: &Plan<'_>, item: Item) -> bool {
    let mut copies = Copies::of(plan, item, u32::MAX);
    let rules = &copies.class.rules;
    let delay = held_share(copies.reads, rules.local_ttl) * rules.local_ttl.as_secs() / copies.instances;
    // Redis keeps an expired value through its stale window.
    let delay = (delay - rules.stale_for.as_secs()).max(0.0);
    let cycle = rules.ttl.as_secs() + 1.0 / (copies.reads * copies.instances);
    let is_on_a_timer = rules.parts.refresh_every.and(plan.round.done_with(item)).is_some();
    is_on_a_timer
        || rules.parts.local_expiry == LocalExpiry::Remaining
        || uniform(&mut copies.rng) * (cycle + delay) < cycle
}

/// How long a key that nobody reads stays in an instance's cache, by Che's approximation.
pub fn turnover(plan: &Plan<'_>, class: &ClassPlan<'_>) -> Time {
    let Some(room) = class.rules.parts.local_keys.filter(|_| class.is_local()) else { return Time::NEVER };
    let life = if class.rules.tiers == Tiers::Both { class.rules.local_ttl } else { class.rules.ttl }
        + class.rules.stale_for;
    let rps = class.past_rps / f64::from(plan.scenario.app.instance_count());
    let room = f64::from(room)
        / if class.rules.tiers == Tiers::Both { 1.0 } else { class.rules.keys().len() as f64 };
    let held = |seconds: f64| {
        class
            .popularity
            .sum(|share| (-libm::expm1(-share * rps * seconds)).min(held_share(share * rps, life)))
    };
    let (mut short, mut long) = (room / rps, life.as_secs());
    if short >= long || held(long) <= room {
        return Time::NEVER;
    }
    while long > short * 1.01 {
        let middle = (short * long).sqrt();
        if held(middle) > room { long = middle } else { short = middle }
    }
    Time::from_secs(short)
}
