//! Skipped hits and polls load the shards and the workers as a fluid.
//!
//! That holds while no request would wait longer than a round trip because of them. The test of a shard is
//! Kingman's bound on the tail of its wait, and that of an instance is the tail of a Poisson count of busy workers.
//! A shard or an instance that fails its test has its own requests generated, and the others go on as a fluid.

use super::footprint::{Footprint, Load};
use crate::engine::{Time, micros};
use crate::scenario::Metric;
use crate::simulation::agenda::Change;
use crate::simulation::cache::Shards;
use crate::simulation::plan::{Item, Plan, RequestPlan};
use crate::simulation::system::System;
use crate::traffic::Arrival;

/// The tolerance for a cache that has next to no round trip.
const LEAST_TOLERANCE: Time = micros(100);
/// Hardly any wait is longer than so many times the scale of its tail.
const TAIL_SCALES: f64 = 10.0;
/// A count of busy workers is hardly ever so many standard deviations above its mean.
const WORKER_DEVIATIONS: f64 = 4.3;
/// A run with fewer requests costs next to nothing, so there no skipped hit may wait for a worker at all.
const REQUESTS_WORTH_A_SHORT_WAIT: f64 = 5000.0;

/// What the counted reads of one key take beyond plain hits.
#[derive(Clone, Copy)]
pub struct FurtherLoad {
    pub item: Item,
    /// Each second.
    pub commands: f64,
    /// That are busy with it on average, in the whole fleet.
    pub workers: f64,
}

impl FurtherLoad {
    pub fn times(self, factor: f64) -> FurtherLoad {
        FurtherLoad { commands: self.commands * factor, workers: self.workers * factor, ..self }
    }
}

#[derive(Clone, Copy, Default)]
struct Pollers {
    count: u32,
    commands_per_s: f64,
    counted_to: Time,
}

pub struct Fluid<'a> {
    plan: &'a Plan<'a>,
    tolerance_s: f64,
    /// For each kind of request whose hits may go ungenerated.
    footprints: Vec<Option<Footprint>>,
    /// For each shard.
    hits: Vec<Load>,
    pollers: Vec<Pollers>,
    /// The workers of the whole fleet that are busy with plain hits and with losers, on average.
    on_hits: f64,
    on_losers: f64,
    /// The tolerance as a share of the longest time for which a hit holds its worker.
    tolerated_holds: f64,
    /// The highest rate in the part of a trace that is being replayed.
    trace_rps: f64,
    holds: bool,
    /// Whether hits are being skipped now.
    is_flowing: bool,
}

impl<'a> Fluid<'a> {
    /// `None` if a plain hit uses nothing that can run short.
    pub fn new(system: &mut System<'a>, is_counted: impl Fn(u8) -> bool) -> Option<Self> {
        let (plan, scenario) = (system.plan, system.plan.scenario);
        let timeouts = [scenario.cache.timeout, scenario.app.timeout].into_iter().flatten();
        let slack = timeouts.map(|timeout| timeout - scenario.cache.round_trip);
        let tolerance = slack.fold(scenario.cache.round_trip.max(LEAST_TOLERANCE), Time::min);
        let mut shards = system.redis.shards();
        // A request may send several commands, and its waits add up.
        shards.iter_mut().for_each(|shards| shards.watch(tolerance.scaled(0.25)));
        let shards = shards.filter(|_| scenario.cache.capacity.is_some()).map(|shards| &*shards);
        let count = shards.map_or(0, Shards::len);
        let footprints = (0..).zip(&plan.requests).map(|(kind, request)| {
            (request.is_skipped || is_counted(kind)).then(|| Footprint::of(plan, request, shards))
        });
        let footprints: Vec<_> = footprints.collect();
        let longest_hold = footprints.iter().flatten().map(|it| it.on_worker).fold(0.0, f64::max);
        let requests: f64 =
            plan.requests.iter().map(|request| request.mean_rps * scenario.duration.as_secs()).sum();
        let may_wait = requests >= REQUESTS_WORTH_A_SHORT_WAIT
            && !scenario.limits.contains_key(&Metric::PeakWorkerWaiting);
        (count > 0 || scenario.app.workers.is_some()).then(|| Fluid {
            on_hits: 0.0,
            on_losers: 0.0,
            tolerated_holds: if may_wait { tolerance.as_secs() / longest_hold } else { 0.0 },
            plan,
            tolerance_s: tolerance.as_secs(),
            footprints,
            hits: vec![Load::default(); count],
            pollers: vec![Pollers::default(); count],
            trace_rps: 0.0,
            holds: false,
            is_flowing: false,
        })
    }

    #[inline]
    pub fn holds(&self) -> bool {
        self.holds
    }

    /// Works the load out anew. Returns when that has to be done again, unless a rate is changed first.
    pub fn review(&mut self, system: &mut System<'_>) -> Time {
        if self.plan.scenario.every_request {
            return Time::NEVER;
        }
        // A load that is light even at its peak need not be followed.
        self.take_rates(system, |_, footprint| footprint.peak_rps);
        let is_light = self.hits.iter().all(|load| load.busy <= 0.5 && self.is_bearable(*load))
            && self.plan.scenario.app.workers.is_none_or(|all| self.reserve(system, 0.0) <= all.div_ceil(2));
        let (now, mut until) = (system.now(), Time::NEVER);
        if !is_light {
            self.take_rates(system, |request, _| {
                let (rps, end) = request.rate.ceiling(now);
                until = until.min(end);
                rps
            });
        }
        self.watch_workers(system);
        self.find_busy_shards(system);
        until
    }

    /// Generating the reads of single keys costs more than generating all reads, unless they are the smaller part.
    fn find_busy_shards(&mut self, system: &mut System<'_>) {
        let reads = |are_bearable| {
            let loads = self.hits.iter().filter(|load| self.is_bearable(**load) == are_bearable);
            loads.map(|load| load.reads).sum::<f64>()
        };
        // The key that stands for a tail is on the busy shards too.
        let has_tail = self.plan.classes.iter().any(|class| class.tail.is_some());
        self.holds =
            self.hits.iter().all(|load| self.is_bearable(*load)) || (reads(false) < reads(true) && !has_tail);
        let Some(shards) = system.redis.shards() else { return };
        let mut has_changed = false;
        for (shard, load) in self.hits.iter().enumerate() {
            has_changed |= shards.set_busy(&mut system.agenda, shard, self.holds && !self.is_bearable(*load));
        }
        if has_changed {
            system.agenda.announce(Change::Keys);
        }
    }

    /// A trace has no rate to plan by, so each batch of it is judged by its densest part.
    pub fn note_trace_batch(&mut self, batch: &[Arrival]) {
        let scenario = self.plan.scenario;
        let by_redis = scenario.cache.capacity.map_or(f64::INFINITY, |capacity| capacity * self.tolerance_s);
        let absorbed = by_redis.min(scenario.app.workers.map_or(f64::INFINITY, f64::from));
        let step = (absorbed / 2.0).clamp(1.0, 63.0) as usize;
        let spans = batch.windows(step + 1).step_by(step.div_ceil(2)).map(|part| part[step].at - part[0].at);
        let shortest =
            spans.zip(batch.iter().step_by(step.div_ceil(2))).filter(|(_, first)| first.at != Time::NEVER);
        self.trace_rps = step as f64
            / shortest.map(|(span, _)| span).min().unwrap_or(Time::NEVER).max(Time::TICK).as_secs();
    }

    fn take_rates(
        &mut self,
        system: &mut System<'_>,
        mut planned: impl FnMut(&RequestPlan, &Footprint) -> f64,
    ) {
        self.on_hits = 0.0;
        self.hits.fill(Load::default());
        for (kind, footprint) in self.footprints.iter().enumerate() {
            let Some(footprint) = footprint else { continue };
            let rps = match self.plan.scenario.traffic.recording {
                Some(_) if kind == 0 => self.trace_rps,
                _ => planned(&self.plan.requests[kind], footprint) * system.feeds.scales()[kind],
            };
            self.hits.iter_mut().zip(&footprint.loads).for_each(|(load, one)| *load = load.plus(*one, rps));
            self.on_hits += rps * footprint.on_worker;
        }
    }

    fn watch_workers(&self, system: &mut System<'_>) {
        if let Some(all) = self.plan.scenario.app.workers {
            let reserve = self.reserve(system, 0.0);
            system.workers.watch(reserve.min(all + 1));
        }
    }

    /// How many free workers an instance needs for the counted requests, if they keep `more` busy in the fleet.
    fn reserve(&self, system: &System<'_>, more: f64) -> u32 {
        let busy = (self.on_hits + self.on_losers + more) / f64::from(system.releases.instances());
        let at_most = |mean: f64| if mean > 0.0 { mean + WORKER_DEVIATIONS * mean.sqrt() + 2.0 } else { 1.0 };
        let half = self.plan.scenario.app.workers.map_or(0, |all| all.div_ceil(2));
        let with_no_wait = at_most(busy).ceil() as u32;
        if with_no_wait <= half || self.tolerated_holds == 0.0 {
            return with_no_wait;
        }
        // A hit waits too long only if, for some number of holds, more came than the free workers could serve in them.
        let needed = |holds: f64| at_most(busy * (holds - self.tolerated_holds)) / holds;
        let with_short_waits = [1.0, 2.0, 3.0, 4.0, 8.0, 16.0].map(needed).into_iter().fold(busy, f64::max);
        (with_short_waits.ceil() as u32).max(half)
    }

    fn is_bearable(&self, load: Load) -> bool {
        load.largest <= self.tolerance_s
            && load.busy < 1.0
            && TAIL_SCALES * load.squares <= 2.0 * (1.0 - load.busy) * self.tolerance_s
    }

    /// Tells the shards what takes their time, now that hits are skipped or not.
    pub fn set_flowing(&mut self, shards: &mut Shards, is_flowing: bool) {
        self.is_flowing = is_flowing;
        (0..self.hits.len()).for_each(|shard| self.set_background(shards, shard));
    }

    fn set_background(&self, shards: &mut Shards, shard: usize) {
        let of_hits = if self.is_flowing && !shards.is_busy(shard) { self.hits[shard].busy } else { 0.0 };
        shards.set_background(shard, of_hits + shards.load_of(self.pollers[shard].commands_per_s));
    }

    fn bears_polls(&self, shards: &Shards, shard: usize, more_per_s: f64) -> bool {
        let one = Load { busy: shards.load_of(1.0), squares: shards.load_of(1.0).powi(2), ..Load::default() };
        self.is_bearable(self.hits[shard].plus(one, self.pollers[shard].commands_per_s + more_per_s))
    }

    pub fn bears_its_pollers(&self, shards: &Shards) -> bool {
        (0..self.hits.len())
            .all(|shard| self.pollers[shard].count == 0 || self.bears_polls(shards, shard, 0.0))
    }

    /// Whether Redis and the workers can take this too.
    pub fn bears(&self, system: &mut System<'_>, load: FurtherLoad) -> bool {
        let workers = self.plan.scenario.app.workers;
        let shards = system.redis.shards().filter(|_| !self.hits.is_empty() && load.commands > 0.0);
        shards.is_none_or(|shards| self.bears_polls(shards, shards.shard_of(load.item), load.commands))
            && workers.is_none_or(|all| load.workers == 0.0 || self.reserve(system, load.workers) < all)
    }

    /// Adds this load or, if it is negative, takes it away.
    pub fn change_load(&mut self, system: &mut System<'_>, load: FurtherLoad) {
        let now = system.now();
        if let Some(shards) = system.redis.shards().filter(|_| load.commands != 0.0) {
            self.change_pollers(shards, now, load.item, load.commands);
        }
        self.on_losers = (self.on_losers + load.workers).max(0.0);
        self.watch_workers(system);
    }

    /// Takes on the polls of one waiter, if its shard can bear them.
    pub fn add_poller(&mut self, shards: &mut Shards, now: Time, item: Item, commands_per_s: f64) -> bool {
        let fits = self.hits.is_empty() || self.bears_polls(shards, shards.shard_of(item), commands_per_s);
        if fits {
            self.change_pollers(shards, now, item, commands_per_s);
        }
        fits
    }

    /// One more waiter polls at this rate or, if it is negative, one fewer.
    pub fn change_pollers(&mut self, shards: &mut Shards, now: Time, item: Item, commands_per_s: f64) {
        let shard = shards.shard_of(item);
        if shard < self.pollers.len() {
            self.count_polls(shards, shard, now);
            let pollers = &mut self.pollers[shard];
            pollers.count = if commands_per_s > 0.0 { pollers.count + 1 } else { pollers.count - 1 };
            pollers.commands_per_s =
                if pollers.count > 0 { pollers.commands_per_s + commands_per_s } else { 0.0 };
            self.set_background(shards, shard);
        }
    }

    fn count_polls(&mut self, shards: &mut Shards, shard: usize, now: Time) {
        let pollers = &mut self.pollers[shard];
        shards.count(
            shard,
            pollers.commands_per_s * (now - std::mem::replace(&mut pollers.counted_to, now)).as_secs(),
        );
    }

    /// Counts so many skipped requests in the shards' load, and the polls up to `now`.
    pub fn count(&mut self, shards: &mut Shards, now: Time, kind: usize, requests: u64) {
        (0..self.pollers.len()).for_each(|shard| self.count_polls(shards, shard, now));
        let Some(Footprint { commands, loads, .. }) = self.footprints[kind].as_ref().filter(|_| requests > 0)
        else {
            return;
        };
        // None of their reads went to a busy shard.
        let (all, calm) = loads.iter().enumerate().fold((0.0, 0.0), |(all, calm), (shard, load)| {
            (all + load.reads, if shards.is_busy(shard) { calm } else { calm + load.reads })
        });
        for (shard, commands) in commands.iter().enumerate().filter(|_| calm > 0.0) {
            if !shards.is_busy(shard) {
                shards.count(shard, commands * requests as f64 * (all / calm));
            }
        }
    }
}
