//! What the parts have to report when requests stop, and when the run ends.

use super::cache::Delivery;
use super::measure::{Run, Totals};
use super::model::Model;
use super::plan::Item;
use super::system::System;
use crate::engine::{Time, WaitingLine};
use crate::strategy::Key;

/// Tells the recorder when the longest-standing line for a connection, a worker or a shard was last empty.
pub fn note_last_arrival(system: &mut System<'_>) {
    let now = system.now();
    let in_redis =
        system.redis.shards().and_then(|shards| shards.overloaded_since(now, Delivery::NOTICEABLE_WAIT));
    let lines = system.db.lines().chain(system.workers.lines()).filter_map(WaitingLine::occupied_since);
    system.recorder.note_last_arrival(now, lines.chain(in_redis).min());
}

/// Tells the recorder what its limits need and it does not follow by itself.
pub fn note_window_end(system: &mut System<'_>, end: Time) {
    if system.db.load().waiting > 0 {
        note_backlogs(system, end);
    }
    if system.recorder.needs_totals() {
        note_totals(system);
    }
}

fn note_backlogs(system: &mut System<'_>, now: Time) {
    for since in system.db.lines().filter_map(WaitingLine::occupied_since) {
        system.recorder.note_backlog(now - since, since);
    }
}

fn note_totals(system: &mut System<'_>) {
    system.recorder.note_totals(&Totals {
        queries_by_class: system.db.started_by_kind(),
        cache_commands: system.redis.commands(),
        cache_timeouts: system.redis.timeouts(),
        evictions: system.redis.evictions(),
    });
}

pub fn conclude(model: &mut Model<'_>) -> Run {
    let is_idle = model.is_idle();
    let system = &mut model.system;
    let (now, plan) = (system.now(), system.plan);
    model.attempts.give_up(system);
    for (number, class) in (0..).zip(&plan.classes) {
        let (home, hottest) = (class.home(system.releases.oldest(), 0), Item { class: number, rank: 0 });
        let last = system.keys(home, number).peek(now, (hottest, Key::Value));
        if let Some(last) = last.filter(|last| last.value.expires_at <= now) {
            system.recorder.mark_expiry(number, last.value.expires_at);
        }
    }
    let (wait, since) = system.releases.longest_wait(now);
    system.recorder.note_readiness(wait, since);
    note_backlogs(system, now);
    let newest = system.releases.newest();
    let in_redis = system.redis.keys(newest).last_lock_lapses();
    let last_lock =
        system.local.of_release(newest).map(|keys| keys.last_lock_lapses()).fold(in_redis, Option::max);
    note_totals(system);
    // With nothing in flight, nobody holds a lock.
    let dead_lock_until = last_lock.filter(|lapses| *lapses > now && is_idle);
    Run { dead_lock_until, ..system.recorder.finish(now, is_idle) }
}
