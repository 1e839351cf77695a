//! Skips polls that cannot succeed.
//!
//! While a lock is held and there is nothing to read, a waiter's rounds all end alike. So it is parked,
//! and when something changes it goes on from just where it would have been.

use super::fluid::Fluid;
use super::hot_set::least_turnover;
use crate::engine::{Id, Slab, Time, exponential, uniform};
use crate::scenario::{Eviction, OnTimeout};
use crate::simulation::agenda::Event;
use crate::simulation::model::Model;
use crate::simulation::plan::{Home, Item, Plan};
use crate::simulation::reads::Owner;
use crate::simulation::system::System;
use crate::strategy::{Key, PollFor};
use rustc_hash::FxHashMap;

type Lock = (Home, Item);

#[derive(Clone, Copy)]
struct Parked {
    sleep: Id,
    lock: Lock,
    /// When it would first have woken.
    wake: Time,
}

/// A waiter's round is a sleep, its reads, and a try for the lock.
struct Round {
    commands: i64,
    round_trip: Time,
    /// The sleep, before its jitter.
    poll: Time,
    /// Without lag or jitter.
    length: Time,
    mean_length: Time,
    /// Whether lag or jitter makes rounds differ, so that each must be drawn.
    varies: bool,
}

impl Round {
    fn of(plan: &Plan<'_>, item: Item) -> Round {
        let (rules, round_trip, lag) =
            (&plan.class(item).rules, plan.class(item).round_trip, plan.scenario.app.lag);
        let (commands, poll) = (rules.keys().len() as i64 + 1, rules.longest_poll);
        Round {
            commands,
            round_trip,
            poll,
            length: poll + round_trip * commands,
            mean_length: rules.jittered_poll(poll, || 0.5) + (round_trip + lag) * commands,
            varies: lag > Time::ZERO || rules.parts.poll_jitter > 0.0,
        }
    }

    fn commands_per_s(&self) -> f64 {
        self.commands as f64 / self.mean_length.as_secs()
    }
}

pub struct Polls {
    parked: Slab<Parked>,
    /// Some may have left since.
    by_lock: FxHashMap<Lock, Vec<Id>>,
    /// The locks that timers have been set for.
    watched: Slab<Lock>,
}

impl Polls {
    pub fn new() -> Self {
        Polls { parked: Slab::new(), by_lock: FxHashMap::default(), watched: Slab::new() }
    }

    /// Parks a read that is about to sleep between two tries, if those would be futile. Returns its sleep.
    pub fn park(
        &mut self,
        model: &mut Model<'_>,
        fluid: &mut Option<Fluid<'_>>,
        id: Id,
        first_sleep: Time,
        deadline: Time,
    ) -> Option<Id> {
        let (read, system) = (*model.reads.get(id)?, &mut model.system);
        let (plan, now, item, home) = (system.plan, system.now(), read.item, read.home(system.plan));
        let (rules, round, is_redis) = (&plan.class(item).rules, Round::of(plan, item), home.is_redis());
        // A shared lock has waiters for other keys, and a Redis that refuses stores can refuse a try for the lock.
        if plan.scenario.every_request
            || rules.parts.polls_for() != PollFor::Either
            || rules.parts.poll_limit.is_some()
            || rules.parts.lock_stripes.is_some()
            || (is_redis && plan.max_keys.is_some() && plan.scenario.cache.eviction == Eviction::Refuse)
            || round.mean_length >= least_turnover(plan, plan.class(item), home.is_redis())
            || (is_redis && !system.redis.is_prompt())
        {
            return None;
        }
        let mut gone_at =
            |key| system.keys(home, item.class).peek(now, (item, key)).map_or(now, |slot| slot.gone_at);
        let (lapses, wake) = (gone_at(Key::Lock), now + first_sleep);
        let is_futile = lapses > wake && rules.keys().iter().all(|key| gone_at(*key) <= now);
        let cancelled_at = match (read.owner, plan.scenario.app.on_timeout) {
            (Owner::Attempt(attempt, _), OnTimeout::Cancel | OnTimeout::Orphan) => {
                model.attempts.deadline(system, attempt)
            }
            _ => None,
        };
        // A waiter's last sleep is cut short, so it has to be back before that begins.
        let back_by = match deadline.min(cancelled_at.unwrap_or(Time::NEVER)) {
            Time::NEVER => Time::NEVER,
            end => end - round.poll - round.round_trip,
        };
        if !is_futile || back_by <= wake || read.is_cancelled() {
            return None;
        }
        if let (true, Some(fluid), Some(shards)) = (is_redis, fluid, system.redis.shards())
            && !fluid.add_poller(shards, now, item, round.commands_per_s())
        {
            return None;
        }

        let sleep = model.reads.begin_open_sleep(system, id);
        let parked = self.parked.insert(Parked { sleep, lock: (home, item), wake });
        if back_by != Time::NEVER {
            system.agenda.queue.at(back_by, Event::Unpark(parked));
        }
        system.keys(home, item.class).keep_in_use((item, Key::Lock));
        if !self.by_lock.contains_key(&(home, item)) {
            self.watch(system, (home, item), lapses);
        }
        let others = self.by_lock.entry((home, item)).or_default();
        if others.len() > 2 * self.parked.len() {
            others.retain(|other| self.parked.get(*other).is_some());
        }
        others.push(parked);
        Some(sleep)
    }

    fn watch(&mut self, system: &mut System<'_>, lock: Lock, at: Time) {
        if at != Time::NEVER {
            system.agenda.queue.at(at.max(system.now()), Event::LockMayBeFree(self.watched.insert(lock)));
        }
    }

    #[inline(always)]
    pub fn note_change(
        &mut self,
        model: &mut Model<'_>,
        fluid: &mut Option<Fluid<'_>>,
        lock: Lock,
        key: Key,
    ) {
        if !self.by_lock.is_empty() && self.by_lock.contains_key(&lock) {
            let (now, (home, item)) = (model.system.now(), lock);
            match (key, model.system.keys(home, item.class).peek(now, (item, key))) {
                (Key::Lock, Some(held)) => {
                    if self.by_lock[&lock].iter().any(|waiter| self.parked.get(*waiter).is_some()) {
                        model.system.keys(home, item.class).keep_in_use((item, key));
                    }
                    self.watch(&mut model.system, lock, held.gone_at)
                }
                (Key::Lock, None) => self.offer_lock(model, fluid, lock),
                (Key::Value | Key::Copy, Some(slot)) if now < slot.gone_at => {
                    self.unpark_lock(model, fluid, lock)
                }
                _ => {}
            }
        }
    }

    pub fn check_lock(&mut self, model: &mut Model<'_>, fluid: &mut Option<Fluid<'_>>, timer: Id) {
        if let Some(lock) = self.watched.remove(timer) {
            self.offer_lock(model, fluid, lock);
        }
    }

    /// If the lock is free, wakes only those who will try for it first. The others' polls are still futile.
    fn offer_lock(
        &mut self,
        model: &mut Model<'_>,
        fluid: &mut Option<Fluid<'_>>,
        lock @ (home, item): Lock,
    ) {
        let (now, round) = (model.system.now(), Round::of(model.system.plan, item));
        if model
            .system
            .keys(home, item.class)
            .peek(now, (item, Key::Lock))
            .is_some_and(|held| now < held.gone_at)
        {
            return;
        }
        if round.varies {
            return self.unpark_lock(model, fluid, lock);
        }
        let Some(mut waiters) = self.by_lock.remove(&lock) else { return };
        waiters.retain(|id| self.parked.get(*id).is_some());
        let next_try = |id: &Id| {
            let first = self.parked[*id].wake + round.round_trip * (round.commands - 1);
            first + round.length * ((now - first - Time::TICK).steps_of(round.length) + 1).max(0)
        };
        let Some(soonest) = waiters.iter().map(next_try).min() else { return };
        let first: Vec<Id> = waiters.extract_if(.., |id| next_try(id) == soonest).collect();
        first.into_iter().for_each(|id| self.unpark(model, fluid, id));
        self.by_lock.insert(lock, waiters);
        // They may give up before they try.
        self.watch(&mut model.system, lock, soonest);
    }

    fn unpark_lock(&mut self, model: &mut Model<'_>, fluid: &mut Option<Fluid<'_>>, lock: Lock) {
        self.by_lock.remove(&lock).into_iter().flatten().for_each(|id| self.unpark(model, fluid, id));
    }

    pub fn unpark_all(&mut self, model: &mut Model<'_>, fluid: &mut Option<Fluid<'_>>) {
        let mut locks: Vec<Lock> = self.by_lock.keys().copied().collect();
        locks.sort();
        locks.into_iter().for_each(|lock| self.unpark_lock(model, fluid, lock));
    }

    /// Counts the commands that a waiter has sent meanwhile, and has it resume at its next.
    pub fn unpark(&mut self, model: &mut Model<'_>, fluid: &mut Option<Fluid<'_>>, id: Id) {
        let Some(Parked { sleep, lock: (home, item), wake }) = self.parked.remove(id) else { return };
        let system = &mut model.system;
        let (now, round, lag) = (system.now(), Round::of(system.plan, item), system.plan.scenario.app.lag);
        let (mut sent, mut next, mut is_lagging) = (0, wake, false);
        let rules = &system.plan.class(item).rules;
        if !round.varies {
            let rounds = (now - next).steps_of(round.length).max(0);
            (sent, next) = (rounds * round.commands, next + round.length * rounds);
        }
        while next < now {
            if lag > Time::ZERO {
                next = next + lag.scaled(exponential(&mut system.draws.lag));
                is_lagging = next >= now;
            }
            if !is_lagging {
                sent += 1;
                next = next + round.round_trip;
                if sent % round.commands == 0 {
                    next = next + rules.jittered_poll(round.poll, || uniform(&mut system.draws.strategy));
                }
            }
        }
        if home.is_redis() {
            system.redis.count(sent as u64);
            if let (Some(fluid), Some(shards)) = (fluid, system.redis.shards()) {
                fluid.change_pollers(shards, now, item, -round.commands_per_s());
            }
        }
        model.reads.end_sleep_at(system, sleep, next, (sent % round.commands) as u8, is_lagging);
    }
}
