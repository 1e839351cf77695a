//! How a value gets into a cache.

use super::agenda::Event;
use super::cache::{Delivery, Order};
use super::plan::{Home, Item};
use super::system::System;
use crate::engine::Time;
use crate::redis::{Slot, gone_at};
use crate::strategy::{Key, Tiers, Value};

/// Sends a command. An instance's own cache answers at once.
#[inline(always)]
pub fn send(system: &mut System<'_>, home: Home, order: Order) -> Delivery {
    match home.instance() {
        None => {
            let (now, delivery) = (system.now(), system.redis.send(&mut system.agenda, order));
            if delivery.reply_at > now + system.plan.scenario.cache.round_trip + Delivery::NOTICEABLE_WAIT {
                system.recorder.note_trouble(now);
            }
            delivery
        }
        Some(_) => Delivery::at_once(system.now()),
    }
}

/// What a `GET` of this key counts as. Only a value that is there is heavy.
#[inline(always)]
pub fn weight_of_get(system: &mut System<'_>, home: Home, (item, key): (Item, Key)) -> f64 {
    let (now, weight) = (system.now(), system.plan.class(item).weight);
    let is_heavy = weight != 1.0
        && matches!(key, Key::Value | Key::Copy)
        && system.keys(home, item.class).peek(now, (item, key)).is_some_and(|slot| now < slot.gone_at);
    if is_heavy { weight } else { 1.0 }
}

/// The value as it is stored `at` this time, to be fresh for `ttl` from `since`.
#[inline(always)]
pub fn stored(system: &System<'_>, item: Item, value: Value, at: Time, since: Time, ttl: Time) -> Value {
    let rules = &system.plan.class(item).rules;
    let expiry = match rules.parts.expiry_step {
        Some(step) if ttl != Time::NEVER => {
            rules.round_expiry(since + ttl, step, system.past.clock_tick(item.class))
        }
        _ => gone_at(since, ttl),
    };
    Value { written_at: at, expires_at: expiry.min(Time::NEVER - Time::TICK), extension_s: 0.0, ..value }
}

/// `SET PX` of a [`stored`] value that had `left` to live before any rounding. Returns the last one, even if the cache has dropped it.
#[inline(always)]
pub fn put(
    system: &mut System<'_>,
    home: Home,
    (item, key): (Item, Key),
    value: Value,
    left: Time,
) -> Option<Value> {
    let lasts = value.expires_at != Time::NEVER - Time::TICK;
    let rules = &system.plan.class(item).rules;
    let gone_at = match lasts {
        true => (value.expires_at + rules.grace(key)).min(value.written_at + rules.kept_for(key, left)),
        false => Time::NEVER,
    };
    let old =
        system.edit(home, item.class, value.written_at).replace((item, key), Some(Slot { value, gone_at }));
    if item.rank == 0 && key == Key::Value && home.instance().is_none_or(|instance| instance == 0) {
        note_hottest(system, item, old.map(|old| old.value), value);
    }
    old.map(|old| old.value)
}

#[inline]
fn note_hottest(system: &mut System<'_>, item: Item, old: Option<Value>, new: Value) {
    system.recorder.note_new_value(item.class, old, new);
    if item == Item::HOTTEST {
        schedule_first_expiry(system, new);
    }
}

/// Events `at = "expiry"` wait for the first value of the hottest key.
#[inline]
pub fn schedule_first_expiry(system: &mut System<'_>, first: Value) {
    if std::mem::take(&mut system.agenda.awaits_first_expiry)
        && first.expires_at < system.plan.scenario.duration
    {
        system.agenda.foretell(first.expires_at.max(system.now()).max(Time::ZERO), Event::FirstExpiry);
    }
}

/// Gives an instance its own copy of a fresh value from Redis, if the strategy keeps one.
#[inline(always)]
pub fn copy_locally(system: &mut System<'_>, item: Item, release: u16, instance: u32, value: &Value) {
    if system.plan.class(item).rules.tiers == Tiers::Both {
        put_copy(system, Home::local(release, instance), item, value);
    }
}

#[inline(never)]
fn put_copy(system: &mut System<'_>, home: Home, item: Item, value: &Value) {
    let (now, class, name) = (system.now(), system.plan.class(item), (item, Key::Value));
    let has_it =
        |copy: Slot<Value>| copy.value.written_at == value.written_at && now < class.hits_until(&copy);
    if value.is_stored()
        && now < value.expires_at
        && !system.keys(home, item.class).peek(now, name).is_some_and(has_it)
    {
        // The copy stays through the stale window, for when Redis has nothing.
        let gone_at = class.rules.copy_expiry(value, now) + class.rules.stale_for;
        let value = system.writes.stamp(item, *value);
        system.edit(home, item.class, now).replace(name, Some(Slot { value, gone_at }));
    }
}
