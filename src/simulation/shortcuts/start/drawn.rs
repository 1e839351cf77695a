//! The past of a run: what all keys have in common, and from that each key's first state.

use super::copies::{Copies, survives_in_redis, turnover};
use super::history::{History, Phase};
use super::timed::{spread, timed_keys};
use crate::engine::{Time, exponential, secs};
use crate::redis::Slot;
use crate::scenario::Start;
use crate::schema::LONGEST_LIFE;
use crate::simulation::past::Past;
use crate::simulation::plan::{Home, Item, Plan};
use crate::strategy::{Key, Tiers, Value};
use std::cell::Cell;

pub struct DrawnPast<'a> {
    plan: &'a Plan<'a>,
    timed: Vec<(Item, Phase)>,
    /// When the cache was warm or cold, if an `expire` event has moved that back from time zero.
    moved_start: Option<Time>,
    last_round: Time,
    /// For each class: a time at which the wall clock steps, and how long an unread key stays in an instance's cache.
    clock_ticks: Vec<Time>,
    turnovers: Vec<Time>,
    /// The last value in Redis that an instance asked about. The others mostly ask next.
    last_in_redis: Cell<Option<(Item, Option<Value>)>>,
}

impl<'a> DrawnPast<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let timed = timed_keys(plan);
        let moved_start =
            timed.first().filter(|_| plan.scenario.start != Start::Steady).and_then(|(item, phase)| {
                let first_stored = History::of(plan, *item).first_stored();
                Some(Time::ZERO - phase.age - first_stored).filter(|_| first_stored != Time::NEVER)
            });
        // The clock steps just as a class's timed key expires. Without one, a run starts anywhere in a second,
        // and a long run began at midnight.
        let untimed =
            plan.scenario.piece.as_ref().map_or(secs(1).scaled(spread(plan)), |it| Time::ZERO - it.from);
        let clock_tick = |class| {
            let timed = timed.iter().find(|(item, _)| usize::from(item.class) == class);
            timed.map_or(untimed, |(item, phase)| History::of(plan, *item).value(*phase).expires_at)
        };
        let clock_ticks = (0..plan.classes.len()).map(clock_tick).collect();
        let turnovers = plan.classes.iter().map(|class| turnover(plan, class)).collect();
        let mut past = DrawnPast {
            plan,
            timed,
            moved_start,
            last_round: Time::ZERO,
            clock_ticks,
            turnovers,
            last_in_redis: Cell::new(None),
        };
        if let Some(cycle) = plan.round.cycle().filter(|_| past.start() == Start::Steady) {
            let since = |(item, phase): &(Item, Phase)| Some(phase.age + plan.round.done_with(*item)?);
            let at_random = || cycle.scaled(plan.streams.named("timer").fraction());
            past.last_round = Time::ZERO - past.timed.iter().find_map(since).unwrap_or_else(at_random);
        }
        past
    }

    fn timed_phase(&self, item: Item) -> Option<Phase> {
        self.timed.iter().find(|(timed, _)| *timed == item).map(|(_, phase)| *phase)
    }

    /// In the cache that the strategy works on. Of the instances' own, only the first has the timed keys.
    fn stored(&self, item: Item, key: Key, instance: u32) -> Option<Slot<Value>> {
        let rules = &self.plan.class(item).rules;
        let mut history =
            History::on_instance(self.plan, item, instance).with_clock(self.clock_tick(item.class));
        let timed = self.timed_phase(item).filter(|_| instance == 0);
        let phase = match timed {
            Some(phase) => phase,
            None if self.start() == Start::Warm => history.just_stored(),
            None => history.phase(self.moved_start, self.last_round)?,
        };
        let mut value = history.value(phase);
        if timed.is_none() {
            value.expires_at = history.on_the_clock(value.expires_at);
        }
        let gone_at = (value.expires_at + rules.grace(key)).min(value.written_at + history.dropped_at(key));
        (key == Key::Copy || !phase.is_deleted).then_some(Slot { value, gone_at })
    }

    fn in_redis(&self, item: Item) -> Option<Value> {
        let known = self.last_in_redis.get().filter(|(last, _)| *last == item);
        let value = known.map_or_else(|| Some(self.stored(item, Key::Value, 0)?.value), |(_, value)| value);
        self.last_in_redis.set(Some((item, value)));
        value
    }

    /// How long before time zero a key that holds `value` was last used, given its `reads` a second.
    fn idle(&self, item: Item, instance: u32, value: &Value, reads: f64) -> Time {
        let mut rng =
            self.plan.streams.named("last read").branch(item.number()).branch(instance.into()).rng();
        (Time::ZERO - value.written_at).min(Time::from_secs(exponential(&mut rng) / reads))
    }

    fn in_instance(&self, item: Item, key: Key, instance: u32, now: Time) -> Option<Slot<Value>> {
        let (class, is_warm) = (self.plan.class(item), self.start() == Start::Warm);
        let copies = || Copies::of(self.plan, item, instance);
        let (slot, made_at) = match class.rules.tiers {
            Tiers::Both if key != Key::Value || now >= class.rules.local_ttl + class.rules.stale_for => {
                return None;
            }
            Tiers::Both if is_warm => copies().made_at(Time::ZERO, self.in_redis(item)?),
            Tiers::Both => {
                copies().last(self.in_redis(item), instance == 0 && self.timed_phase(item).is_some())?
            }
            _ => self.stored(item, key, instance).map(|slot| (slot, slot.value.written_at))?,
        };
        let Some(room) = class.rules.parts.local_keys else { return Some(slot) };
        let reads = class.past_rps * class.popularity.past_share(item.rank)
            / f64::from(self.plan.scenario.app.instance_count());
        let idle = self.idle(item, instance, &Value { written_at: made_at, ..slot.value }, reads);
        // A hot key is read all the time, though nothing touches it.
        let is_kept = item.rank < class.hot_keys || idle + now < self.turnovers[usize::from(item.class)];
        (is_kept && (!is_warm || item.rank < room)).then_some(slot)
    }
}

impl Past for DrawnPast<'_> {
    /// One that was moved back has left a system that is running.
    fn start(&self) -> Start {
        if self.moved_start.is_some() { Start::Steady } else { self.plan.scenario.start }
    }

    fn last_round(&self) -> Time {
        self.last_round
    }

    fn clock_tick(&self, class: u8) -> Time {
        self.clock_ticks[usize::from(class)]
    }

    fn slot(&self, home: Home, item: Item, key: Key, now: Time) -> Option<Slot<Value>> {
        let rules = &self.plan.class(item).rules;
        if let Some(tail) = self.plan.class(item).tail.filter(|tail| item.rank >= tail.after) {
            let value = Value { expires_at: LONGEST_LIFE, ..rules.typical_value(Time::ZERO, Time::TICK) };
            return (item.rank == tail.after && key == Key::Value)
                .then_some(Slot { value, gone_at: LONGEST_LIFE });
        }
        if self.start() == Start::Cold || !rules.stores() || !rules.keys().contains(&key) {
            return None;
        }
        match home.instance() {
            Some(instance) => self.in_instance(item, key, instance, now),
            None if !rules.parts.shared => None,
            None => {
                let is_sure = rules.tiers == Tiers::Redis
                    || self.start() == Start::Warm
                    || self.timed_phase(item).is_some();
                (is_sure || survives_in_redis(self.plan, item)).then(|| self.stored(item, key, 0))?
            }
        }
    }

    fn idle_in_redis(&self, item: Item, key: Key, value: &Value) -> Time {
        let class = self.plan.class(item);
        // Hits do not read the copy.
        let reads = class.past_rps * class.popularity.past_share(item.rank) * f64::from(key == Key::Value);
        self.idle(item, 0, value, reads)
    }
}
