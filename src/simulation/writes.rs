//! What a write to the database does to the caches.

use super::cache::{Order, Sweep, after_write};
use super::plan::{Home, Item};
use super::store;
use super::system::System;
use crate::engine::{Streams, uniform};
use crate::scenario::OnWrite;
use crate::strategy::{LocalInvalidation, Tiers};

/// One key is written.
pub fn write(system: &mut System<'_>, item: Item) {
    system.writes.add(item.class, Some(item.rank), system.now());
    for_each_cache(system, item, |system, home, order, on_write| {
        if on_write == OnWrite::Update {
            return update(system, home, order);
        }
        let is_lost = on_write != OnWrite::Ignore && store::send(system, home, order).runs_at.is_none();
        if on_write == OnWrite::Delete && !is_lost {
            system.recorder.record.losses(item.class).note_delete(item, system.agenda.now());
        }
        outdate(system, home, item, if is_lost { OnWrite::Ignore } else { on_write });
    });
}

/// Every key of a class is written. One command tells the cache.
pub fn write_all(system: &mut System<'_>, class: u8, streams: Streams) {
    let at = system.now();
    system.writes.add(class, None, at);
    for_each_cache(system, Item { class, rank: 0 }, |system, home, order, on_write| {
        if on_write != OnWrite::Ignore {
            store::send(system, home, order);
        }
        let (keys, agenda) = system.keys_and_agenda(home, class);
        keys.sweep(agenda, Sweep::Write { class, at, on_write, streams });
    });
}

/// Every cache that may hold `item`, with the command that tells it of a write and what that does there.
/// One that is not told ignores it.
fn for_each_cache<'a>(
    system: &mut System<'a>,
    item: Item,
    mut visit: impl FnMut(&mut System<'a>, Home, Order, OnWrite),
) {
    let rules = &system.plan.class(item).rules;
    if !rules.stores() {
        return;
    }
    let writer = system.releases.pick(uniform(&mut system.draws.writer));
    let order = Order { instance: writer, item, weight: 1.0, is_write: true };
    let is_cut_off = rules.parts.shared && system.redis.is_cut_off(system.now(), writer, item);
    let on_write = if is_cut_off { OnWrite::Ignore } else { system.plan.scenario.traffic.on_write };
    // Without Redis, the instance that takes the write sees to its own cache.
    let writer = (rules.tiers == Tiers::Local).then_some(writer);
    let on_copy = match (rules.parts.local_invalidation, on_write) {
        (LocalInvalidation::None, _) => OnWrite::Ignore,
        (LocalInvalidation::Broadcast, OnWrite::MarkStale) => OnWrite::MarkStale,
        (LocalInvalidation::Broadcast, _) if is_cut_off => OnWrite::Ignore,
        (LocalInvalidation::Broadcast, _) => OnWrite::Delete,
    };
    let instances = if rules.tiers == Tiers::Redis { 0 } else { system.releases.instances() };
    for nth in 0..system.releases.live().len() {
        let release = system.releases.live()[nth];
        if rules.parts.shared {
            visit(system, Home::redis(release), order, on_write);
        }
        for instance in 0..instances {
            let on_write =
                if writer == Some(instance) && on_write != OnWrite::Ignore { on_write } else { on_copy };
            visit(system, Home::local(release, instance), order, on_write);
        }
    }
}

fn outdate(system: &mut System<'_>, home: Home, item: Item, on_write: OnWrite) {
    let (now, class) = (system.now(), system.plan.class(item));
    for key in class.rules.keys() {
        system
            .edit(home, item.class, now)
            .change((item, *key), |slot| after_write(class, *key, slot?, now, on_write));
    }
}

fn update(system: &mut System<'_>, home: Home, order: Order) {
    let (item, class) = (order.item, system.plan.class(order.item));
    let value = class.rules.typical_value(system.now(), class.load_time);
    let ttl = class.rules.lifetime(|| uniform(&mut system.draws.strategy));
    for key in class.rules.keys() {
        let runs_at = store::send(system, home, Order { weight: class.weight, ..order }).runs_at;
        let Some(at) = runs_at.filter(|at| !system.keys(home, item.class).refuses_stores(*at)) else {
            return outdate(system, home, item, OnWrite::Ignore);
        };
        let value = store::stored(system, item, value, at, at, ttl);
        store::put(system, home, (item, *key), value, ttl);
    }
}
