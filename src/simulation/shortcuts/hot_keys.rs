//! Hit skipping: of a hot key's reads, only those that might not be plain hits are drawn.
//!
//! Each hot key offers a bounded share of its reads as candidates, on each instance if it is cached there. What is
//! not offered is sure to be plain hits, and is only counted.

use super::fluid::{Fluid, FurtherLoad};
use super::hit_counts::{EXPIRED, Flaws, HitCounts, OUTDATED};
use super::pauses::Pauses;
use super::stream::{Flawed, HotKey, Stream};
use super::thinning::Stretch;
use crate::engine::{Calendar, Rng, Time, exponential};
use crate::redis::Slot;
use crate::scenario::Metric;
use crate::simulation::agenda::Effect;
use crate::simulation::measure::Staleness;
use crate::simulation::model::Model;
use crate::simulation::plan::{Home, Item, Plan};
use crate::simulation::system::System;
use crate::strategy::{Key, Value};
use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

/// While a key serves a stale or outdated value, the choice between simulating its reads and counting them is made
/// again after so many reads. A read that belongs to a page counts as all the reads of that page.
pub(super) const READS_BETWEEN_LOOKS: f64 = 6.0;

/// A hot key in one stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Unit {
    pub stream: u16,
    pub index: u32,
}

/// A read that may not be a plain hit: its coin is below `bound`.
pub struct Candidate {
    pub stream: u16,
    pub rank: u32,
    /// If the key is cached in each instance.
    pub instance: Option<u32>,
    pub bound: f64,
}

pub struct HotKeys<'a> {
    pub(super) plan: &'a Plan<'a>,
    /// Those of one kind of request follow each other.
    pub(super) streams: Vec<Stream<'a>>,
    streams_of_class: Vec<Vec<u16>>,
    /// For each kind of request.
    pub(super) counts: Vec<HitCounts<'a>>,
    /// A key's entry counts only while it matches the key's `wake`.
    wakes: Calendar<Unit>,
    /// The keys whose skipped hits get an expired or outdated value.
    flawed: FxHashMap<Unit, Flawed>,
    /// Those of them whose reads are losers, with what that adds to the fluid.
    pub(super) losing: FxHashMap<Unit, Option<FurtherLoad>>,
    /// Additions to the fluid, and removals from it, that it has yet to be told of.
    pub load_changes: Vec<FurtherLoad>,
    /// The keys that are about to be written, and when the last of those writes comes.
    coming_writes: FxHashMap<Item, Time>,
    /// While hits matter, they are generated elsewhere. Candidates go on being drawn, but are dropped.
    pub(super) pauses: Pauses,
    candidates: Rng,
    hit_counts: Rng,
}

impl<'a> HotKeys<'a> {
    /// Offers nothing until the first [`redraw_all`](HotKeys::redraw_all).
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let skipped = (0..).zip(&plan.requests).filter(|(_, request)| request.is_skipped);
        let streams: Vec<Stream> = skipped
            .flat_map(|(kind, request)| {
                (0..request.reads.len()).map(move |place| Stream::new(plan, kind, place))
            })
            .collect();
        let mut streams_of_class = vec![Vec::new(); plan.classes.len()];
        for (number, stream) in (0..).zip(&streams) {
            streams_of_class[usize::from(stream.class)].push(number);
        }
        HotKeys {
            plan,
            wakes: Calendar::new(
                plan.scenario.duration,
                streams.iter().map(|stream| stream.keys.len()).sum(),
            ),
            streams,
            streams_of_class,
            counts: plan.requests.iter().map(|request| HitCounts::new(plan, request)).collect(),
            losing: FxHashMap::default(),
            load_changes: Vec::new(),
            coming_writes: FxHashMap::default(),
            flawed: FxHashMap::default(),
            pauses: Pauses::default(),
            candidates: plan.streams.stream("candidates", 0),
            hit_counts: plan.streams.stream("hit counts", 0),
        }
    }

    #[inline]
    pub fn streams(&self) -> &[Stream<'a>] {
        &self.streams
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        self.wakes.next_time()
    }

    /// Attends to the hot key that is due first. Returns the request that arrives for it now, if one does.
    #[inline]
    pub fn wake(&mut self, model: &mut Model<'_>, fluid: Option<&Fluid<'_>>) -> Option<Candidate> {
        let (now, unit) = self.wakes.first()?;
        let HotKey { stretch, wake, .. } = *self.key(unit);
        let mut next = None;
        if wake == now {
            if now == stretch.end {
                self.look_again(&mut model.system, unit);
                if self.streams[usize::from(unit.stream)].may_have_losers(unit.index) {
                    self.count_losers(model, fluid, unit);
                }
            }
            next = self.draw(unit, now);
        }
        let redis = model.system.redis.keys(model.system.releases.oldest());
        self.wakes.postpone_first(next, |page| {
            // Fetching a whole page of keys in one go lets their memory misses overlap.
            let stream = |unit: &Unit| &self.streams[usize::from(unit.stream)];
            page.iter().for_each(|(_, unit)| prefetch_index(&stream(unit).keys, unit.index as usize));
            page.retain(|(at, unit)| stream(unit).keys[unit.index as usize].wake == *at);
            redis.prefetch(page.iter().map(|(_, unit)| Item { class: stream(unit).class, rank: unit.index }));
        });
        let (rank, instance) = self.streams[usize::from(unit.stream)].locate(unit.index);
        (wake == now && now < stretch.end && !self.pauses.is_paused()).then_some(Candidate {
            stream: unit.stream,
            rank,
            instance,
            bound: stretch.bound,
        })
    }

    /// What the cache at `home` holds for `item` has changed.
    #[inline(always)]
    pub fn note_change(&mut self, system: &mut System<'_>, home: Home, item: Item, effect: Effect) {
        let (now, class) = (system.now(), self.plan.class(item));
        let instance = home.instance().unwrap_or(0);
        if item.rank >= class.hot_keys || home != class.first_home(system.releases.oldest(), instance) {
            return;
        }
        // A stampede rewrites its key thousands of times.
        let keeps_hits = effect == Effect::Renews && class.picks_no_fresh_read() && !class.is_local();
        for nth in 0..self.streams_of_class[usize::from(item.class)].len() {
            let number = self.streams_of_class[usize::from(item.class)][nth];
            let stream = &self.streams[usize::from(number)];
            let unit = Unit { stream: number, index: stream.index(item.rank, instance) };
            let Stretch { bound, end } = stream.keys[unit.index as usize].stretch;
            if keeps_hits && bound == 0.0 && now < end {
                continue;
            }
            let slot = system.keys(home, item.class).peek(now, (item, Key::Value));
            if !stream.still_holds(unit.index, now, slot) || self.is_flawed(unit) {
                self.redraw_if_changed(system, unit, slot);
            }
        }
    }

    #[inline(never)]
    fn redraw_if_changed(&mut self, system: &mut System<'_>, unit: Unit, slot: Option<Slot<Value>>) {
        let (stretch, flawed) = self.outlook(system, unit, slot);
        let (now, stream) = (system.now(), &self.streams[usize::from(unit.stream)]);
        let has_changed = stretch != self.key(unit).stretch || flawed.is_some() || self.is_flawed(unit);
        if has_changed && stream.is_read(unit.index) {
            self.offer(system, unit, stretch, flawed);
            if let Some(wake) = self.draw(unit, now) {
                self.wakes.add(wake, unit);
            }
        }
    }

    /// For the start, and for when a rate or much of a cache has changed.
    pub fn redraw_all(&mut self, system: &mut System<'_>) {
        self.settle_flawed(system);
        self.set_paused(system, self.pauses.is_paused());
        let (now, mut wakes) = (system.now(), Vec::new());
        for number in 0..self.streams.len() {
            let stream = &mut self.streams[number];
            stream.set_traffic(system.feeds.scales()[usize::from(stream.kind)], system.releases.instances());
            for unit in (0..stream.keys.len() as u32).map(|index| Unit { stream: number as u16, index }) {
                if self.streams[number].is_read(unit.index) {
                    self.look_again(system, unit);
                    wakes.extend(self.draw(unit, now).map(|wake| (wake, unit)));
                } else {
                    self.offer(system, unit, Stretch::CERTAIN, None);
                }
            }
        }
        self.wakes.reset(wakes);
    }

    pub fn set_paused(&mut self, system: &mut System<'_>, is_paused: bool) {
        let now = system.now().clamp(Time::ZERO, self.plan.scenario.duration);
        self.pauses.set(now, is_paused);
        for ((counts, scale), request) in
            self.counts.iter_mut().zip(system.feeds.scales()).zip(&self.plan.requests)
        {
            counts.set_scale(
                now,
                if request.is_skipped && !is_paused { *scale } else { 0.0 },
                system.releases.instances(),
            );
        }
        if is_paused {
            self.stop_counting_losers(system);
        }
    }

    /// The counts of one kind of request, and the random numbers to draw them with.
    pub fn counts(&mut self, kind: usize) -> (&mut HitCounts<'a>, &mut Rng) {
        (&mut self.counts[kind], &mut self.hit_counts)
    }

    /// Tells how stale the skipped hits have been so far.
    pub fn settle_flawed(&mut self, system: &mut System<'_>) {
        let mut units: Vec<Unit> = self.flawed.keys().copied().collect();
        units.sort();
        units.into_iter().for_each(|unit| self.offer(system, unit, Stretch::CERTAIN, None));
    }

    #[inline]
    pub(super) fn key(&self, unit: Unit) -> &HotKey {
        &self.streams[usize::from(unit.stream)].keys[unit.index as usize]
    }

    #[inline]
    fn is_flawed(&self, unit: Unit) -> bool {
        !self.flawed.is_empty() && self.flawed.contains_key(&unit)
    }

    #[inline]
    fn look_again(&mut self, system: &mut System<'_>, unit: Unit) {
        let slot = self.streams[usize::from(unit.stream)].peek(system, unit.index);
        let (stretch, flawed) = self.outlook(system, unit, slot);
        self.offer(system, unit, stretch, flawed);
    }

    pub(super) fn redraw(&mut self, system: &mut System<'_>, unit: Unit) {
        let slot = self.streams[usize::from(unit.stream)].peek(system, unit.index);
        self.redraw_if_changed(system, unit, slot);
    }

    /// The stretch that a key offers from now on, if its cache holds `slot`.
    #[inline]
    fn outlook(
        &self,
        system: &mut System<'_>,
        unit: Unit,
        slot: Option<Slot<Value>>,
    ) -> (Stretch, Option<Flawed>) {
        let (now, stream) = (system.now(), &self.streams[usize::from(unit.stream)]);
        if let Some(end) = self.generated_until(system, unit) {
            return (Stretch { bound: 1.0, end }, None);
        }
        let (stretch, flawed) = stream.outlook(unit.index, now, slot);
        let is_too_soon = match flawed {
            Some(flawed) => !self.has_generated(system, unit, flawed.flaws),
            None => stretch == Stretch::CERTAIN && stream.may_have_losers(unit.index),
        };
        if is_too_soon { (self.next_reads(unit, now, READS_BETWEEN_LOOKS), None) } else { (stretch, flawed) }
    }

    /// If all reads of a key have to be generated whatever its cache holds: until when.
    #[inline]
    pub(super) fn generated_until(&self, system: &mut System<'_>, unit: Unit) -> Option<Time> {
        let (now, item) = (system.now(), || self.streams[usize::from(unit.stream)].item(unit.index));
        let shards =
            system.redis.shards().filter(|it| it.is_any_busy() && !self.plan.class(item()).is_local());
        if shards.is_some_and(|shards| shards.is_busy(shards.shard_of(item()))) {
            return Some(Time::NEVER);
        }
        (!self.coming_writes.is_empty())
            .then(|| self.coming_writes.get(&item()).copied().filter(|at| now < *at))?
    }

    /// Whether a request like these has really been served a value with these flaws. The number of counted hits and
    /// the age of their values come from separate draws, so by themselves they could give an age but no hit.
    #[inline(never)]
    pub(super) fn has_generated(&self, system: &System<'_>, unit: Unit, flaws: Flaws) -> bool {
        let stream = &self.streams[usize::from(unit.stream)];
        [(EXPIRED, Metric::Stale), (OUTDATED, Metric::Outdated)].into_iter().all(|(flaw, count)| {
            flaws & flaw == 0 || system.recorder.has_any(stream.kind, stream.class, count)
        })
    }

    /// A stretch in which so many `reads` are expected, and all are generated.
    #[inline(never)]
    pub(super) fn next_reads(&self, unit: Unit, now: Time, reads: f64) -> Stretch {
        let stream = &self.streams[usize::from(unit.stream)];
        let reads = (reads / self.plan.request(stream.kind).classes().count() as f64).max(1.0);
        let end =
            self.plan.request(stream.kind).rate.time_of(now, reads / (self.key(unit).share * stream.scale()));
        Stretch { bound: 1.0, end: end.max(now + Time::TICK) }
    }

    #[inline]
    pub(super) fn offer(
        &mut self,
        system: &mut System<'_>,
        unit: Unit,
        stretch: Stretch,
        flawed: Option<Flawed>,
    ) {
        let now = system.now().min(self.plan.scenario.duration);
        let old_flaws = if self.flawed.is_empty() { 0 } else { self.end_flaws(system, unit, now) };
        self.flawed.extend(flawed.map(|flawed| (unit, flawed)));
        let stream = &mut self.streams[usize::from(unit.stream)];
        let (_, instance) = stream.locate(unit.index);
        let key = &mut stream.keys[unit.index as usize];
        let from = (key.sure_share(), old_flaws);
        key.stretch = stretch;
        let to = (key.sure_share(), flawed.map_or(0, |flawed| flawed.flaws));
        self.counts[usize::from(stream.kind)].shift(
            now,
            stream.place,
            instance.unwrap_or(0) as usize,
            from,
            to,
        );
    }

    /// Of the skipped hits on a wrong value, the last is the stalest. So that one is drawn.
    #[inline(never)]
    fn end_flaws(&mut self, system: &mut System<'_>, unit: Unit, now: Time) -> Flaws {
        let Some(Flawed { flaws, since, wrong_since }) = self.flawed.remove(&unit) else { return 0 };
        if let Some(load) = self.losing.remove(&unit) {
            let stream = &self.streams[usize::from(unit.stream)];
            self.counts[usize::from(stream.kind)].remove_losing_key(now, stream.place, unit.index);
            self.change_load(system, load.map(|load| load.times(-1.0)));
        }
        let (stream, key) = (&self.streams[usize::from(unit.stream)], self.key(unit));
        let (rate, share) = (&self.plan.request(stream.kind).rate, key.sure_share() * stream.scale());
        let requests = exponential(&mut self.hit_counts) / share;
        if let Some(last) = self.pauses.time_before_end(rate, since.min(now)..now, requests) {
            let staleness = Staleness::of(wrong_since[0], wrong_since[1], last);
            system.recorder.note_staleness(stream.kind, stream.class, staleness, last);
        }
        flaws
    }

    #[inline(always)]
    fn draw(&mut self, unit: Unit, now: Time) -> Option<Time> {
        let stream = &mut self.streams[usize::from(unit.stream)];
        let (rate, scale) = (&self.plan.request(stream.kind).rate, stream.scale());
        let key = &mut stream.keys[unit.index as usize];
        key.wake = key.stretch.end;
        if key.stretch.bound > 0.0 {
            let requests = exponential(&mut self.candidates) / (key.share * key.stretch.bound * scale);
            key.wake = key.wake.min(rate.time_of(now, requests));
        }
        (key.wake < self.plan.scenario.duration).then_some(key.wake)
    }
}

/// Requests that take a while, and so have to know of a change before it comes.
impl HotKeys<'_> {
    /// How long before a write to `item` that is.
    pub fn notice_of(&self, item: Item) -> Time {
        let streams = self.streams_of_class[usize::from(item.class)].iter();
        streams.map(|number| self.streams[usize::from(*number)].notice(item.rank)).fold(Time::ZERO, Time::max)
    }

    /// The same for a change to any key.
    pub fn longest_notice(&self) -> Time {
        self.streams.iter().map(|stream| stream.notice(0)).fold(Time::ZERO, Time::max)
    }

    /// A hot key will be written `at` this time. Its reads are generated until then.
    pub fn expect_write(&mut self, system: &mut System<'_>, item: Item, at: Time) {
        self.coming_writes.insert(item, at);
        for stream in self.streams_of_class[usize::from(item.class)].clone() {
            for index in self.streams[usize::from(stream)].indices(item.rank) {
                self.redraw(system, Unit { stream, index });
            }
        }
    }

    pub fn note_write(&mut self, item: Item, now: Time) {
        if self.coming_writes.get(&item) == Some(&now) {
            self.coming_writes.remove(&item);
        }
    }
}
