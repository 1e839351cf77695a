//! The open-loop streams of arrivals, merged by time.

use crate::engine::Time;
use crate::scenario::Arrivals;
use crate::simulation::agenda::{Agenda, Change};
use crate::simulation::plan::Plan;
use crate::traffic::{Arrival, Even, Poisson, Popularity, Replay, Source};

const BATCH: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Requests that are always drawn one by one.
    Reads,
    /// Those that are skipped, and drawn only while this feed is switched on.
    Standby,
    Trace,
    /// These two keep their size when traffic changes.
    Writes,
    Spike,
}

pub struct Feed<'a> {
    source: Box<dyn Source + 'a>,
    /// The class or page.
    pub kind: u8,
    role: Role,
    batch: [Arrival; BATCH],
    taken: usize,
    /// How many of the last that were taken are hits that may lie in the future.
    ahead: usize,
    is_on: bool,
    is_batch_new: bool,
}

impl Feed<'_> {
    pub fn is_spike(&self) -> bool {
        self.role == Role::Spike
    }

    /// Whether it replays a trace, and nobody has [seen](Feed::note_seen) its batch.
    #[inline]
    pub fn is_new_part_of_trace(&self) -> bool {
        self.is_batch_new && self.role == Role::Trace
    }

    pub fn note_seen(&mut self) {
        self.is_batch_new = false;
    }

    /// What is left of the batch.
    #[inline]
    pub fn pending(&self) -> &[Arrival] {
        &self.batch[self.taken..]
    }

    #[inline]
    pub fn batch(&self) -> &[Arrival] {
        &self.batch
    }

    /// Moves past `count` arrivals, and says whether that began a new batch.
    #[inline]
    pub fn take(&mut self, count: usize) -> bool {
        (self.taken, self.ahead) = (self.taken + count, 0);
        if self.taken < BATCH {
            return false;
        }
        self.source.fill(&mut self.batch);
        (self.taken, self.is_batch_new) = (0, true);
        true
    }

    /// Moves past hits that are counted before their time. The batch's last cannot be among them.
    #[inline]
    pub fn take_ahead(&mut self, count: usize) {
        (self.taken, self.ahead) = (self.taken + count, count);
    }

    #[inline]
    fn next_time(&self) -> Time {
        if self.is_on { self.batch[self.taken].at } else { Time::NEVER }
    }

    fn restart(&mut self, now: Time, scale: f64) {
        self.source.restart(now, scale);
        self.take(BATCH);
    }
}

pub struct Feeds<'a> {
    plan: &'a Plan<'a>,
    feeds: Vec<Feed<'a>>,
    /// For each kind of request: the multiple of its planned rate, and its plain hits that nobody has collected.
    scales: Vec<f64>,
    hits: Vec<u64>,
    is_ahead: bool,
    /// Whether the standby feeds are on. That may be settled before there are any.
    is_standing_by: bool,
    /// The requests that the stated rates had promised when those last changed, and the time of that.
    promised: (f64, Time),
    /// The most requests that may come on top of those.
    unplanned: f64,
    first: (Time, usize),
    second: Time,
}

/// Whether the scenario states the rate of this kind of request. Traces and closed loops have their own.
fn has_rate(plan: &Plan<'_>, kind: usize) -> bool {
    match kind {
        0 => plan.scenario.traffic.recording.is_none() && plan.scenario.traffic.clients.is_none(),
        _ => !plan.requests[kind].is_absent_trace,
    }
}

impl<'a> Feeds<'a> {
    /// Nothing arrives until [`start`](Feeds::start).
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let (scales, hits) = (vec![0.0; plan.requests.len()], vec![0; plan.requests.len()]);
        Feeds {
            plan,
            feeds: Vec::new(),
            scales,
            hits,
            is_ahead: false,
            is_standing_by: false,
            promised: (0.0, Time::ZERO),
            unplanned: if has_rate(plan, 0) { 0.0 } else { f64::INFINITY },
            first: (Time::NEVER, 0),
            second: Time::NEVER,
        }
    }

    pub fn start(&mut self, agenda: &mut Agenda) {
        let (plan, traffic, one_key) = (self.plan, &self.plan.scenario.traffic, Popularity::zipf(1, 0.0));
        for (kind, request) in plan.requests.iter().enumerate() {
            let class = plan.classes.get(kind);
            let (keys, stream) =
                (class.map_or(&one_key, |it| &it.popularity), |name| plan.streams.stream(name, kind));
            let poisson = |rate, ranks, are_writes, name| -> Option<Box<dyn Source>> {
                Some(Box::new(Poisson::new(rate, keys.picker(ranks)?, are_writes, stream(name))))
            };
            let skipped = if request.is_skipped { class.map_or(1, |class| class.hot_keys) } else { 0 };
            let reads: Option<Box<dyn Source>> = match plan.scenario.recording_of(kind) {
                _ if request.mean_rps == 0.0 => None,
                None if kind > 0 || traffic.is_poisson() => {
                    poisson(&request.rate, skipped..u32::MAX, false, "reads")
                }
                Some(trace) => {
                    let (duration, streams) = (
                        plan.scenario.duration,
                        plan.streams.named(if kind == 0 { "trace" } else { "absent" }),
                    );
                    Some(Box::new(Replay::new(trace, traffic.speed, traffic.looped, duration, streams)))
                }
                None if traffic.arrivals == Arrivals::Even => keys
                    .picker(0..u32::MAX)
                    .map(|keys| Box::new(Even::new(&request.rate, keys, stream("reads"))) as _),
                None => None,
            };
            let standby = poisson(&request.rate, 0..skipped, false, "hot reads");
            let written = class.filter(|class| class.writes.rps_at(Time::ZERO) > 0.0);
            let writes =
                written.and_then(|class| poisson(&class.writes, 0..class.simulated_keys(), true, "writes"));
            let role = if kind == 0 && traffic.recording.is_some() { Role::Trace } else { Role::Reads };
            for (source, role) in [(reads, role), (standby, Role::Standby), (writes, Role::Writes)] {
                if let Some(source) = source {
                    self.add(source, kind as u8, role);
                }
            }
        }
        self.set_scales(agenda, &vec![traffic.scale; plan.requests.len()]);
    }

    pub fn add_spike(&mut self, source: Box<dyn Source + 'a>, kind: u8, requests: u64) {
        self.expect_more(requests);
        let end = self.plan.scenario.duration;
        self.feeds.retain(|feed| !feed.is_spike() || feed.next_time() < end || feed.ahead > 0);
        self.add(source, kind, Role::Spike);
    }

    fn add(&mut self, source: Box<dyn Source + 'a>, kind: u8, role: Role) {
        let batch = [Arrival { at: Time::NEVER, rank: 0, is_write: false }; BATCH];
        let mut feed = Feed {
            source,
            kind,
            role,
            batch,
            taken: 0,
            ahead: 0,
            is_on: role != Role::Standby || self.is_standing_by,
            is_batch_new: true,
        };
        feed.take(BATCH);
        self.feeds.push(feed);
        self.find_first();
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        self.first.0
    }

    #[inline]
    pub fn first(&self) -> &Feed<'a> {
        &self.feeds[self.first.1]
    }

    /// Lets `take` take from the first feed, given when another has an arrival. It returns how many were plain hits.
    #[inline(always)]
    pub fn take_from_first<T>(&mut self, take: impl FnOnce(&mut Feed<'a>, Time) -> (usize, T)) -> T {
        let feed = &mut self.feeds[self.first.1];
        let (hits, result) = take(feed, self.second);
        self.hits[usize::from(feed.kind)] += hits as u64;
        self.is_ahead |= feed.ahead > 0;
        self.find_first();
        result
    }

    /// The plain hits of one kind since the last call.
    pub fn collect_hits(&mut self, kind: usize) -> u64 {
        std::mem::take(&mut self.hits[kind])
    }

    #[inline]
    fn find_first(&mut self) {
        let (mut first, mut second) = ((Time::NEVER, 0), Time::NEVER);
        for (index, feed) in self.feeds.iter().enumerate() {
            let at = feed.next_time();
            second = second.min(at.max(first.0));
            first = if at < first.0 { (at, index) } else { first };
        }
        self.first = if first.0 < self.plan.scenario.duration { first } else { (Time::NEVER, 0) };
        self.second = second;
    }

    /// Puts back the hits that were counted ahead of their time.
    #[inline]
    pub fn rewind(&mut self, now: Time) {
        if !std::mem::take(&mut self.is_ahead) {
            return;
        }
        for feed in &mut self.feeds {
            let ahead = &feed.batch[feed.taken - std::mem::take(&mut feed.ahead)..feed.taken];
            let undone = ahead.iter().rev().take_while(|arrival| arrival.at >= now).count();
            feed.taken -= undone;
            self.hits[usize::from(feed.kind)] -= undone as u64;
        }
        self.find_first();
    }

    /// For each kind of request, the multiple of its planned rate at which it arrives.
    #[inline]
    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    pub fn set_scales(&mut self, agenda: &mut Agenda, scales: &[f64]) {
        if self.scales == scales {
            return;
        }
        self.rewind(agenda.now());
        self.promised = (self.promised_until(agenda.now()), agenda.now());
        for feed in self.feeds.iter_mut().filter(|feed| !matches!(feed.role, Role::Writes | Role::Spike)) {
            let kind = usize::from(feed.kind);
            if self.scales[kind] != scales[kind] {
                feed.restart(agenda.now(), scales[kind]);
            }
        }
        self.scales = scales.to_vec();
        self.find_first();
        agenda.announce(Change::Rate);
    }

    /// So many requests come on top of the stated rates.
    pub fn expect_more(&mut self, requests: u64) {
        self.unplanned += requests as f64;
    }

    fn promised_until(&self, time: Time) -> f64 {
        let (before, since) = self.promised;
        let until = time.min(self.plan.scenario.duration).max(since);
        let kinds = (0..self.scales.len()).filter(|kind| has_rate(self.plan, *kind));
        kinds.fold(before, |sum, kind| {
            sum + self.plan.requests[kind].rate.expected(since, until) * self.scales[kind]
        })
    }

    /// Panics unless so many `requests`, generated or only counted, are what the stated rates give.
    pub fn audit(&self, agenda: &Agenda, requests: f64) {
        // Hits may have been counted up to the time at which the run was stopped.
        let (least, most) =
            (self.promised_until(agenda.now()), self.promised_until(agenda.now().max(agenda.stop_at)));
        let by_chance = 7.0 * most.sqrt() + 20.0;
        let expected = least - by_chance..=most + self.unplanned + by_chance;
        assert!(expected.contains(&requests), "{requests} requests came, and not {expected:?}");
    }

    /// Poisson arrivals have no memory, so those drawn for a time when a feed was off are simply dropped.
    pub fn set_standby(&mut self, now: Time, on: bool) {
        self.is_standing_by = on;
        for feed in self.feeds.iter_mut().filter(|feed| feed.role == Role::Standby) {
            feed.is_on = on;
            match feed.pending().iter().position(|arrival| arrival.at > now) {
                _ if !on => {}
                Some(passed) => _ = feed.take(passed),
                None => feed.restart(now, self.scales[usize::from(feed.kind)]),
            }
        }
        self.find_first();
    }
}
