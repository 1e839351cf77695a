//! A request's first look for a key: in its instance's own cache, and then in Redis.

use super::read::{Site, Work};
use crate::engine::{Rng, Time, ms};
use crate::scenario::{ClassKind, OutageMode};
use crate::simulation::cache::Order;
use crate::simulation::measure::{Reason, Room};
use crate::simulation::plan::{Home, Item};
use crate::simulation::store;
use crate::simulation::system::System;
use crate::strategy::{Key, ReadKind, Tiers, Value};

/// A hit that waits longer than this for Redis is followed as a read, since things may happen to it meanwhile.
const SHORT_WAIT: Time = ms(1);

/// What the first look comes to, and `at` what time.
pub enum First {
    /// A plain hit that is sure of its answer. The cache showed the value at `seen_at`.
    Hit { value: Value, seen_at: Time, at: Time },
    /// With the value that was found, if any.
    Needs { work: Work, reason: Reason, value: Option<Value>, at: Time },
}

/// A fresh value is a plain hit unless `coin`, from 0 up to 1, is below the strategy's chance.
#[inline(always)]
pub fn first_read(
    system: &mut System<'_>,
    item: Item,
    site: Site,
    coin: impl FnOnce(&mut Rng) -> f64,
) -> First {
    let (now, class, name) = (system.now(), system.plan.class(item), (item, Key::Value));
    if class.kind == ClassKind::Uncached {
        return First::Needs { work: Work::Load, reason: Reason::Usual, value: None, at: now };
    }
    let is_picked = |system: &mut System<'_>, chance: f64| coin(&mut system.draws.coin) < chance;
    let mut old_copy = None;
    if class.rules.tiers == Tiers::Both
        && let Some(copy) =
            system.keys(class.first_home(site.release, site.instance), item.class).get(now, name)
    {
        if now >= class.hits_until(&copy) {
            old_copy = Some(copy.value);
        } else if is_picked(system, class.hit_chance(&copy.value, now)) {
            let work = Work::Read(ReadKind::Early);
            return First::Needs { work, reason: Reason::Refresh, value: Some(copy.value), at: now };
        } else {
            return First::Hit { value: copy.value, seen_at: now, at: now };
        }
    }

    let home = class.home(site.release, site.instance);
    let weight = store::weight_of_get(system, home, name);
    let delivery =
        store::send(system, home, Order { instance: site.instance, item, weight, is_write: false });
    let (seen_at, at) = (delivery.runs_at.unwrap_or(now), delivery.reply_at);
    if at > now + class.round_trip || delivery.error.is_some() {
        let wait = (at - now - class.round_trip).min(system.plan.scenario.duration);
        system.recorder.record.note_redis_wait(now, item.class, weight, wait, delivery.error.is_some());
    }
    let reason = |system: &mut System<'_>| match delivery.error {
        Some(_) => Reason::Redis,
        None => why_no_hit(system, home, item),
    };
    let slot = match delivery.error {
        Some(OutageMode::Closed) => {
            return First::Needs { work: Work::Fail, reason: Reason::Redis, value: None, at };
        }
        Some(OutageMode::Open) => None,
        None => system.keys(home, item.class).get(seen_at, name),
    };
    let Some(value) = slot.map(|slot| slot.value).or(old_copy) else {
        return First::Needs { work: Work::Read(ReadKind::Missing), reason: reason(system), value: None, at };
    };
    let work = if slot.is_none() || value.expires_at <= seen_at {
        Work::Read(ReadKind::Stale)
    } else if is_picked(system, class.chance(&value, seen_at)) {
        Work::Read(ReadKind::Early)
    } else if class.rules.tiers == Tiers::Both || at - now > class.round_trip + SHORT_WAIT {
        // The instance makes its copy when the value comes.
        Work::Hit
    } else {
        return First::Hit { value, seen_at, at };
    };
    let reason = if work == Work::Read(ReadKind::Stale) { reason(system) } else { Reason::Refresh };
    First::Needs { work, reason, value: Some(value), at }
}

#[inline(always)]
fn why_no_hit(system: &mut System<'_>, home: Home, item: Item) -> Reason {
    let has_evicted = system.keys(home, item.class).evictions() > 0;
    let plain = system.recorder.record.losses(item.class).plain_reason(item, has_evicted);
    plain.unwrap_or_else(|| look_for_reason(system, home, item))
}

#[inline(never)]
fn look_for_reason(system: &mut System<'_>, home: Home, item: Item) -> Reason {
    let now = system.now();
    let keys = system.keys(home, item.class);
    let old = keys.peek(now, (item, Key::Value)).map(|slot| slot.value);
    let room = match keys.evictions() {
        0 => Room::Ample,
        _ if keys.free_room(now) > 0 => Room::Tight,
        _ => Room::Full,
    };
    system.recorder.record.losses(item.class).reason(item, now, old, room)
}
