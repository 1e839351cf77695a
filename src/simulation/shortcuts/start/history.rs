//! What reads, writes and time have done to one key before the run.
//!
//! A key's history is a chain of cycles: fresh, perhaps waiting for a read, then loading. A write that deletes or
//! updates the key starts the chain anew. Loads are taken to meet no queue.

use crate::engine::{Rng, Time, exponential, ms, uniform};
use crate::redis::gone_at;
use crate::scenario::{OnWrite, Start};
use crate::simulation::plan::{ClassPlan, Item, Plan};
use crate::simulation::shortcuts::thinning::first_picked;
use crate::strategy::{Early, Key, LocalInvalidation, Lock, TtlFrom, Value};

/// A value is as good as certain to be refreshed, or written, once so many refreshes or writes are expected.
const CERTAIN_REFRESHES: f64 = 20.0;
const CERTAIN_WRITES: f64 = 10.0;
/// After so many cycles, a key's phase says next to nothing about how its chain began.
const CYCLES_REMEMBERED: i64 = 12;
/// Hardly any wait for a read is so many times as long as the mean.
const LONGEST_GAPS: f64 = 8.0;

/// Where a key's last value stands at time zero.
#[derive(Clone, Copy)]
pub struct Phase {
    pub age: Time,
    lifetime: Time,
    outdated_at: Time,
    /// How long it took to load, if not the mean time.
    load: Option<Time>,
    /// A write has deleted it, which leaves only its stale copy.
    pub is_deleted: bool,
}

impl Phase {
    fn new(age: Time, lifetime: Time) -> Phase {
        Phase { age, lifetime, outdated_at: Time::NEVER, load: None, is_deleted: false }
    }

    /// Its load is under way. Without that load in flight, an absent key would start a second stampede.
    fn loading(left: Time, lifetime: Time) -> Phase {
        Phase::new(Time::ZERO, if lifetime > Time::ZERO { lifetime + left } else { lifetime })
    }
}

pub struct History<'a> {
    plan: &'a Plan<'a>,
    item: Item,
    class: &'a ClassPlan<'a>,
    query: Time,
    /// Per second.
    reads: f64,
    /// Those that reach its cache, and those that do not.
    writes: f64,
    ignored_writes: f64,
    on_write: OnWrite,
    /// A time at which the wall clock steps.
    clock_tick: Time,
    rng: Rng,
}

impl<'a> History<'a> {
    pub fn of(plan: &'a Plan<'a>, item: Item) -> Self {
        History::on_instance(plan, item, 0)
    }

    /// Without Redis, a key has a history of its own on each instance.
    pub fn on_instance(plan: &'a Plan<'a>, item: Item, instance: u32) -> Self {
        let class = plan.class(item);
        let rng = plan.start_streams.branch(item.number() ^ u64::from(instance) << 40).rng();
        let caches = if class.rules.parts.shared { 1 } else { plan.scenario.app.instance_count() };
        let share = class.popularity.past_share(item.rank);
        let (reads, writes) =
            (class.past_rps * share / f64::from(caches), class.past_writes(item.rank, share));
        let is_broadcast =
            !class.rules.parts.shared && class.rules.parts.local_invalidation == LocalInvalidation::Broadcast;
        let (on_write, heard) = match plan.scenario.traffic.on_write {
            OnWrite::Ignore if is_broadcast => (OnWrite::Delete, 1.0),
            OnWrite::Ignore => (OnWrite::Ignore, 0.0),
            OnWrite::Update if is_broadcast && caches > 1 => (OnWrite::Delete, 1.0),
            on_write => (on_write, if is_broadcast { 1.0 } else { 1.0 / f64::from(caches) }),
        };
        let (writes, ignored_writes) = (writes * heard, writes * (1.0 - heard));
        History {
            plan,
            item,
            class,
            query: class.load_time,
            reads,
            writes,
            ignored_writes,
            on_write,
            clock_tick: Time::ZERO,
            rng,
        }
    }

    pub fn with_clock(self, clock_tick: Time) -> Self {
        History { clock_tick, ..self }
    }

    pub fn value(&self, phase: Phase) -> Value {
        let written_at = Time::ZERO - phase.age;
        Value {
            expires_at: gone_at(written_at, phase.lifetime),
            outdated_at: phase.outdated_at,
            ..self.class.rules.typical_value(written_at, phase.load.unwrap_or(self.query))
        }
    }

    /// False if a write nearly always replaces a value first.
    pub fn may_expire(&self) -> bool {
        self.writes * self.class.rules.ttl.as_secs() < CERTAIN_WRITES
    }

    pub fn just_stored(&mut self) -> Phase {
        Phase::new(Time::ZERO, self.lifetime())
    }

    /// Half a TTL or half a run before its reload.
    pub fn about_to_expire(&mut self) -> Phase {
        let (lifetime, duration) = (self.lifetime(), self.plan.scenario.duration);
        let age = lifetime - self.class.rules.ttl.min(duration).scaled(0.5);
        let sooner = self.refresh(lifetime).filter(|refresh| *refresh <= age);
        let age = sooner.map_or(age, |refresh| refresh - refresh.min(duration).scaled(0.5));
        self.after_ignored_writes(Phase::new(age, lifetime))
    }

    /// So that it expires, or is refreshed early, at this time. If that is more than a TTL away, it lives longer.
    pub fn due_at(&mut self, at: Time) -> Phase {
        // XFetch goes by the last load, and is late after one that happened to be quick.
        self.query = self.query - self.class.query.mean() + self.class.query.draw(&mut self.rng);
        let lifetime = self.lifetime();
        let due = self.refresh(lifetime).map_or(lifetime, |refresh| refresh.min(lifetime));
        let phase = Phase::new((due - at).max(Time::ZERO), lifetime + (at - due).max(Time::ZERO));
        self.after_ignored_writes(Phase { load: Some(self.query), ..phase })
    }

    /// How long after a warm or cold start it is first stored.
    pub fn first_stored(&mut self) -> Time {
        if self.plan.scenario.start == Start::Warm {
            return Time::ZERO;
        }
        let (round, waits) = (&self.plan.round, self.plan.round.delays_readiness);
        let read =
            self.wait_for(self.reads) + self.loading() + if waits { round.length() } else { Time::ZERO };
        round.done_with(self.item).map_or(read, |warmed| warmed.min(read))
    }

    /// Its phase after long traffic, or after the traffic since a warm or cold `start`.
    pub fn phase(&mut self, start: Option<Time>, last_round: Time) -> Option<Phase> {
        let by_timer = self.reloaded_by_timer(last_round);
        let remembered = by_timer.map(|phase| phase.age).or(start.map(|start| Time::ZERO - start));
        if self.writes > 0.0 {
            let since = self.wait_for(self.writes);
            let cycle = self.class.rules.ttl + self.class.rules.jitter + Time::from_secs(1.0 / self.reads);
            if since < remembered.unwrap_or(cycle * CYCLES_REMEMBERED) {
                return self.after_write(Time::ZERO - since).map(|phase| self.after_ignored_writes(phase));
            }
        }
        let phase = match (by_timer, start) {
            (Some(phase), _) => phase,
            (None, Some(start)) => {
                let stored = start + self.first_stored();
                (stored <= Time::ZERO).then(|| self.after_store(stored, Time::NEVER))??
            }
            (None, None) => match self.class.rules.parts.expiry_step {
                Some(step)
                    if self.reads > 0.0
                        && self.rounded(self.class.rules.ttl, Time::ZERO) + self.loading()
                            >= step - ms(1) =>
                {
                    self.between_steps(step)?
                }
                _ => self.at_a_random_moment()?,
            },
        };
        Some(self.after_ignored_writes(phase))
    }

    /// From a value's store to its expiry. A load that expiry sets off begins just as the wall clock steps.
    fn lifetime(&mut self) -> Time {
        self.lifetime_from(self.clock_tick + self.query)
    }

    fn lifetime_from(&mut self, stored: Time) -> Time {
        let drawn = self.class.rules.lifetime(|| uniform(&mut self.rng));
        self.rounded(drawn, self.clock_tick + self.query - stored)
    }

    /// For a load that begins so long before a `tick` of the wall clock.
    fn rounded(&self, lifetime: Time, tick: Time) -> Time {
        let rules = &self.class.rules;
        let counted_from = if rules.parts.ttl_from == TtlFrom::Store { self.query } else { Time::ZERO };
        let round = |step| rules.round_expiry(counted_from + lifetime + Time::TICK, step, tick) - ms(1);
        (rules.parts.expiry_step.map_or(counted_from + lifetime, round) - self.query).max(Time::ZERO)
    }

    /// The age at which `ttl_step` drops `key` at the latest.
    pub fn dropped_at(&self, key: Key) -> Time {
        let rules = &self.class.rules;
        let spent = if rules.parts.ttl_from == TtlFrom::Store { Time::ZERO } else { self.query };
        rules.kept_for(key, rules.ttl + rules.jitter - spent)
    }

    /// An `expiry` from this history, moved to where the wall clock puts it.
    pub fn on_the_clock(&self, expiry: Time) -> Time {
        let (step, tick) = (self.class.rules.parts.expiry_step, self.clock_tick);
        let into_step = |step| self.query - self.query.floor_to(step);
        step.map_or(expiry, |step| (expiry + into_step(step) + ms(1) - tick).floor_to(step) + tick)
    }

    fn wait_for(&mut self, rate: f64) -> Time {
        Time::from_secs(exponential(&mut self.rng) / rate)
    }

    /// The age at which a read refreshes a value, if one does before it expires.
    #[inline]
    fn early_refresh(&mut self, lifetime: Time) -> Option<Time> {
        if self.lives_to_expiry() { None } else { self.draw_early_refresh(lifetime) }
    }

    /// Whether nothing but a write can end a value early.
    fn lives_to_expiry(&self) -> bool {
        self.class.picks_no_fresh_read() && self.class.rules.parts.ttl_step.is_none()
    }

    fn draw_early_refresh(&mut self, lifetime: Time) -> Option<Time> {
        let value = self.value(Phase::new(Time::ZERO, lifetime));
        let chance = |age| self.class.chance(&value, age);
        let kept = lifetime.min(self.dropped_at(Key::Value));
        // A strategy that asks to see every read has said nothing about refreshing.
        let picked =
            (chance(Time::ZERO) < 1.0).then(|| first_picked(kept, self.reads, chance, &mut self.rng));
        let missed =
            || (kept < lifetime).then(|| kept + self.wait_for(self.reads)).filter(|age| *age < lifetime);
        picked.flatten().or_else(missed)
    }

    /// The age at which a read or the timer does.
    fn refresh(&mut self, lifetime: Time) -> Option<Time> {
        let round = &self.plan.round;
        let timer = self.class.rules.parts.refresh_every.and(round.done_with(self.item)).and(round.cycle());
        [self.early_refresh(lifetime), timer].into_iter().flatten().min()
    }

    fn reloaded_by_timer(&mut self, last_round: Time) -> Option<Phase> {
        self.class.rules.parts.refresh_every?;
        let round = &self.plan.round;
        let written_at = round.done_with(self.item)? + last_round;
        let age = Time::from_nanos((-written_at.as_nanos()).rem_euclid(round.cycle()?.as_nanos()));
        Some(Phase::new(age, self.lifetime())).filter(|phase| phase.age < phase.lifetime)
    }

    /// The first write that the cache was not told of has made the value wrong.
    fn after_ignored_writes(&mut self, phase: Phase) -> Phase {
        if self.ignored_writes == 0.0 || phase.outdated_at != Time::NEVER {
            return phase;
        }
        let first =
            self.wait_for(self.ignored_writes) - phase.age - self.query - self.plan.scenario.db.replica_lag;
        Phase { outdated_at: if first < Time::ZERO { first } else { Time::NEVER }, ..phase }
    }

    /// Given when the last write deleted or updated it.
    fn after_write(&mut self, written: Time) -> Option<Phase> {
        if let Some(late) = self.late_store() {
            return self.after_store(written + late, written);
        } else if self.on_write == OnWrite::Update {
            return self.after_store(written, Time::NEVER);
        }
        let read = written + self.wait_for(self.reads);
        if read <= Time::ZERO {
            let stored = read + self.loading();
            let is_lagging = stored - self.query < written + self.plan.scenario.db.replica_lag;
            return self.after_store(stored, if is_lagging { written } else { Time::NEVER });
        }
        // What is left to serve stale is the value that the last read before that write found or loaded.
        let (last_read, lifetime) = (written - self.wait_for(self.reads), self.lifetime());
        let chain = self.wait_for(self.writes).min(lifetime.scaled(uniform(&mut self.rng)));
        let stored = last_read - (chain - self.wait_for(self.reads)).max(Time::ZERO);
        let outdated_at = written.min(last_read + self.wait_for(self.writes));
        let is_deleted = self.on_write == OnWrite::Delete;
        let lifetime = if is_deleted { lifetime } else { lifetime.min(outdated_at - stored) };
        let phase = Phase { age: Time::ZERO - stored, lifetime, outdated_at, load: None, is_deleted };
        (phase.age < lifetime + self.class.rules.stale_for).then_some(phase)
    }

    /// If a write finds a load under way: how much later that load stores the old row, with no later load to mend it.
    fn late_store(&mut self) -> Option<Time> {
        let (parts, ttl) = (&self.class.rules.parts, self.class.rules.ttl.as_secs());
        let outlives = libm::exp(-self.writes * ttl);
        let fresh = (1.0 - outlives) / self.writes;
        // By renewal theory: the loads in a cycle, and its length.
        let (loads, idle) = match self.on_write {
            OnWrite::Update => {
                let either = self.reads + self.writes;
                (outlives * self.reads / either, fresh + outlives / either)
            }
            _ => (1.0, fresh + 1.0 / self.reads),
        };
        let busy = loads * self.query.as_secs();
        let left = self.query.scaled(uniform(&mut self.rng));
        let is_alone = match parts.lock {
            Lock::None => false,
            Lock::Instance => !parts.shared || self.plan.scenario.app.instance_count() == 1,
            Lock::Fleet | Lock::Both => true,
        };
        let is_mended = !is_alone && self.on_write != OnWrite::Update && self.wait_for(self.reads) < left;
        (uniform(&mut self.rng) * (idle + busy) < busy && !parts.fenced && !is_mended).then_some(left)
    }

    /// Follows the cycles from a value that was `stored` then, with no write since.
    fn after_store(&mut self, mut stored: Time, mut outdated_at: Time) -> Option<Phase> {
        for _ in 0..CYCLES_REMEMBERED {
            let lifetime = self.lifetime_from(stored);
            if stored > Time::ZERO {
                return Some(Phase { outdated_at, ..Phase::loading(stored, lifetime) });
            }
            let reload = self.early_refresh(lifetime).unwrap_or_else(|| lifetime + self.wait_for(self.reads));
            if stored + reload > Time::ZERO {
                let phase = Phase { outdated_at, ..Phase::new(Time::ZERO - stored, lifetime) };
                return (phase.age < lifetime + self.class.rules.stale_for).then_some(phase);
            }
            (stored, outdated_at) = (stored + reload + self.loading(), Time::NEVER);
        }
        self.at_a_random_moment()
    }

    /// A random moment falls into a cycle in proportion to its length, which this draws by rejection.
    fn at_a_random_moment(&mut self) -> Option<Phase> {
        let (gap, loading) = (Time::from_secs(1.0 / self.reads), self.loading());
        let longest = self.longest_fresh() + loading + gap;
        if gap == Time::NEVER {
            return None;
        }
        loop {
            let (moment, lifetime) = (longest.scaled(uniform(&mut self.rng)), self.lifetime());
            let refresh = self.early_refresh(lifetime);
            let fresh = refresh.unwrap_or(lifetime);
            if moment < fresh {
                return Some(Phase::new(moment, lifetime));
            } else if moment < fresh + loading {
                return Some(Phase::loading(moment - fresh, lifetime));
            } else if refresh.is_none() && moment < fresh + loading + gap {
                let expired_for = gap.scaled(exponential(&mut self.rng));
                return (expired_for < self.class.rules.stale_for)
                    .then_some(Phase::new(lifetime + expired_for, lifetime));
            }
        }
    }

    /// The same, for a key whose cycles run from one `step` of the wall clock to another.
    fn between_steps(&mut self, step: Time) -> Option<Phase> {
        let (rules, tick) = (&self.class.rules, self.clock_tick);
        let last_step = (Time::ZERO - tick).floor_to(step) + tick;
        let fresh = self.rounded(rules.ttl + rules.jitter, Time::ZERO);
        let longest =
            (fresh + self.loading() + Time::from_secs(LONGEST_GAPS / self.reads)).floor_to(step) + step;
        loop {
            let expired = last_step - longest.scaled(uniform(&mut self.rng)).floor_to(step);
            let read = expired + self.wait_for(self.reads);
            if read > Time::ZERO {
                return (Time::ZERO - expired < rules.stale_for).then(|| Phase::new(fresh - expired, fresh));
            }
            let stored = read + self.loading();
            if stored + self.lifetime_from(stored) + ms(1) > Time::ZERO {
                return self.after_store(stored, Time::NEVER);
            }
        }
    }

    /// From the first load of a cycle to its last write. Unlocked duplicates push that back.
    fn loading(&self) -> Time {
        let (parts, herd) = (&self.class.rules.parts, self.reads * self.query.as_secs());
        let has_duplicates = parts.lock == Lock::None && parts.early == Early::None && herd > 0.01;
        self.query.scaled(if has_duplicates { 2.0 + libm::expm1(-herd) / herd } else { 1.0 })
    }

    /// An age that hardly any value reaches. Without this, a key that is refreshed constantly would be rejected for ever.
    fn longest_fresh(&self) -> Time {
        let expired_by = self.rounded(self.class.rules.ttl + self.class.rules.jitter, Time::ZERO);
        if self.lives_to_expiry() {
            return expired_by;
        }
        let reloaded_by = self.dropped_at(Key::Value) + Time::from_secs(CERTAIN_REFRESHES / self.reads);
        let mut longest = expired_by.min(reloaded_by);
        let value = self.value(Phase::new(Time::ZERO, longest));
        let chance = |age| self.class.chance(&value, age);
        let is_past_all =
            |age: Time| self.reads * chance(age.scaled(0.25)) * age.as_secs() / 4.0 > CERTAIN_REFRESHES;
        while is_past_all(longest) && chance(Time::ZERO) < 1.0 {
            longest = longest.scaled(0.5);
        }
        longest
    }
}
