//! A strategy's cache commands.

use super::read::Read;
use crate::engine::{Id, Time, exponential, ms};
use crate::redis::{InvalidExpireTime, Redis};
use crate::scenario::OutageMode;
use crate::simulation::agenda::Event;
use crate::simulation::cache::Order;
use crate::simulation::plan::{Home, Item};
use crate::simulation::store;
use crate::simulation::system::System;
use crate::strategy::{Command, Failure, Found, Key, Reply, Sent, TtlFrom, Value};

/// Sends a command, or starts the pause before it. Either way the read is resumed when that is over.
#[inline(always)]
pub fn send(
    system: &mut System<'_>,
    id: Id,
    read: &mut Read,
    key: Key,
    command: &Command<'_>,
    has_lagged: bool,
) -> Sent {
    let (class, home, lag) =
        (system.plan.class(read.item), read.home(system.plan), system.plan.scenario.app.lag);
    read.awaited += 1;
    if lag > Time::ZERO && !has_lagged && !std::mem::take(&mut read.is.done_lagging) {
        let due = system.now() + lag.scaled(exponential(&mut system.draws.lag));
        system.agenda.queue.at(due, Event::Resume(id));
        return Sent { reply: None, due };
    }
    let item = if key == Key::Lock { class.lock_of(read.item) } else { read.item };
    let weight = match command {
        Command::Get | Command::GetEx(_) => store::weight_of_get(system, home, (item, key)),
        Command::Set { .. } | Command::Extend { .. } => class.weight,
        _ => 1.0,
    };
    let is_write = !matches!(command, Command::Get | Command::Pttl);
    let delivery = store::send(system, home, Order { instance: read.site.instance, item, weight, is_write });
    system.agenda.at(delivery.reply_at, class.round_trip, Event::Resume(id));

    let needs_room = matches!(command, Command::Set { .. } | Command::Extend { .. } | Command::SetNx(_));
    let (mut reply, mut error) = (Reply::Done(false), delivery.error);
    match delivery.runs_at {
        Some(at) if needs_room && system.keys(home, item.class).refuses_stores(at) => {
            error = Some(system.redis.on_error(item));
        }
        Some(at) => match execute(system, id, read, (home, item, key), command, at) {
            Ok(own) => reply = own,
            Err(InvalidExpireTime) => {
                system.agenda.fail("it sets a lifetime of less than 1 ms, which Redis refuses")
            }
        },
        None => {}
    }
    let reply = match error {
        None => Ok(reply),
        Some(OutageMode::Closed) => Err(Failure::CacheDown),
        Some(OutageMode::Open) => {
            keep_if_unstored(system, read, key, command);
            Ok(Reply::Done(matches!(command, Command::SetNx(_))))
        }
    };
    Sent { reply: Some(reply), due: delivery.reply_at }
}

/// An instance keeps its own copy of a value, even if Redis does not take it.
#[cold]
fn keep_if_unstored(system: &mut System<'_>, read: &Read, key: Key, command: &Command<'_>) {
    if let (Key::Value, &Command::Set { value, ttl, .. }) = (key, command) {
        let now = system.now();
        let value = store::stored(system, read.item, system.writes.stamp(read.item, *value), now, now, ttl);
        store::copy_locally(system, read.item, read.site.release, read.site.instance, &value);
    }
}

#[inline(always)]
fn execute(
    system: &mut System<'_>,
    id: Id,
    read: &mut Read,
    (home, item, key): (Home, Item, Key),
    command: &Command<'_>,
    now: Time,
) -> Result<Reply, InvalidExpireTime> {
    let (name, token) = ((item, key), Value::token(id));
    macro_rules! redis {
        () => {
            Redis::at(now, &mut system.edit(home, item.class, now))
        };
    }
    Ok(match *command {
        Command::Get => Reply::Found(Found::at(now, redis!().get(name))),
        Command::GetEx(lifetime) => Reply::Found(Found::at(now, redis!().getex(name, lifetime)?)),
        Command::Pttl => Reply::Left(redis!().pttl(name)),
        Command::Set { ttl, .. } if ttl < ms(1) => return Err(InvalidExpireTime),
        Command::Set { value, fenced: true, .. } if is_overtaken(system, read.item, value) => {
            Reply::Done(false)
        }
        Command::Set { value, ttl, .. } => {
            set(system, read, (home, item, key), value, ttl, now);
            Reply::Done(true)
        }
        Command::Extend { value, by } => {
            let extension_s = (now + by - value.expires_at).as_secs() as f32;
            let extended = Value { extension_s, ..system.writes.stamp(item, *value) };
            let keep_for = by + system.plan.class(item).rules.stale_for;
            redis!().set(name, extended, keep_for)?;
            Reply::Done(true)
        }
        Command::SetNx(lease) => {
            let won = redis!().set_nx(name, token, lease)?;
            read.is.holding_fleet_lock |= won;
            Reply::Done(won)
        }
        Command::Del => Reply::Done(redis!().del(name)),
        Command::DelIfOwner => Reply::Done(redis!().get(name) == Some(token) && redis!().del(name)),
        Command::Expire(lifetime) => Reply::Done(redis!().expire(name, lifetime)),
    })
}

/// Whether a fence sees that the value's row has been written since. It cannot see what a replica's lag hid.
fn is_overtaken(system: &System<'_>, item: Item, value: &Value) -> bool {
    let hidden = value.written_at - system.plan.scenario.db.replica_lag < value.outdated_at
        && value.outdated_at <= value.written_at;
    (value.outdated_at != Time::NEVER && !hidden)
        || system.writes.first_after(item, value.written_at) != Time::NEVER
}

#[inline(always)]
fn set(
    system: &mut System<'_>,
    read: &Read,
    (home, item, key): (Home, Item, Key),
    value: &Value,
    ttl: Time,
    now: Time,
) {
    let since = if system.plan.class(item).rules.parts.ttl_from == TtlFrom::LoadStart {
        read.load_began
    } else {
        now
    };
    let value = store::stored(system, item, system.writes.stamp(item, *value), now, since, ttl);
    let old = store::put(system, home, (item, key), value, ttl - (now - since));
    if key == Key::Value {
        store::copy_locally(system, item, read.site.release, read.site.instance, &value);
        // A load that began before the value that it replaces was written is a duplicate.
        if old.is_none_or(|old| old.written_at <= read.began) {
            system.recorder.note_reload(item, read.began, old);
        }
    }
}
