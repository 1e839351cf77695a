//! Turns what happens into figures and a timeline.

use super::cpu::CpuMeter;
use super::dashboard::Dashboard;
use super::figures::{Figures, Run};
use super::incident::Incident;
use super::log::{Answer, Query, RequestLog};
use super::record::{Record, Resource};
use super::recovery::Recovery;
use super::requests::Requests;
use super::served::{CacheReads, Ending, PageRead, PlainHits};
use super::tally::Window;
use super::timeline::{Bucket, Canvas, Timeline};
use super::watchman::Watchman;
use crate::db::Load;
use crate::engine::{Time, secs};
use crate::scenario::{Metric, limits_in_force};
use crate::simulation::clients::Client;
use crate::simulation::plan::{Item, Plan};
use crate::strategy::Value;
use std::ops::Range;

/// Which part of a run its timeline shows. The figures do not depend on this.
#[derive(Clone)]
pub(crate) enum Watch {
    Nothing,
    Everything,
    /// The run stops soon after this span, so its figures are incomplete.
    Only(Range<Time>),
    /// No buckets, but a log of each request. For small runs of one key.
    EachRequest,
}

/// What the parts have counted so far.
pub struct Totals<'a> {
    pub queries_by_class: &'a [u64],
    pub cache_commands: u64,
    pub cache_timeouts: u64,
    pub evictions: u64,
}

pub struct Recorder<'a> {
    plan: &'a Plan<'a>,
    requests: Requests<'a>,
    /// The span whose plain hits are being counted: one second, or more in which nothing else happens.
    window: Range<Time>,
    longest_window: Time,
    duration: Time,

    canvas: Canvas,
    /// The bucket that is being filled, and a time in it, and its end.
    bucket: Bucket,
    bucket_span: Range<Time>,
    db: Load,
    awaiting_worker: u32,
    awaiting_lock: u32,
    cpu: CpuMeter,
    recovery: Recovery,
    total_lead_s: f64,
    queued_since: Option<Time>,
    is_stuck: bool,
    pub record: Record<'a>,
    dashboard: Option<Box<Dashboard<'a>>>,
    log: Option<Box<RequestLog>>,
    watchman: Watchman,
    loads_by_rank: Vec<[[u32; 2]; 33]>,
}

impl<'a> Recorder<'a> {
    pub fn new(plan: &'a Plan<'a>, now: Time, watch: Watch) -> Self {
        let duration = plan.scenario.duration;
        let log = matches!(watch, Watch::EachRequest).then(Box::default);
        let canvas = match watch {
            Watch::Nothing | Watch::EachRequest => Canvas::new(now..now, secs(1)),
            Watch::Everything => Canvas::new(now..Time::NEVER, Timeline::step_for(duration - now)),
            Watch::Only(span) => Canvas::new(span.clone(), Timeline::step_for(span.end - span.start)),
        };
        let limits = limits_in_force(plan.scenario);
        Recorder {
            plan,
            requests: Requests::new(plan, &limits),
            watchman: Watchman::new(plan, &limits),
            loads_by_rank: vec![[[0; _]; _]; plan.scenario.piece.as_ref().map_or(0, |_| plan.classes.len())],
            window: Time::ZERO..secs(1).min(duration),
            longest_window: Timeline::step_for(duration).max(secs(1)),
            duration,
            bucket: Bucket::default(),
            bucket_span: now..canvas.bucket_end(now),
            canvas,
            db: Load::default(),
            awaiting_worker: 0,
            awaiting_lock: 0,
            cpu: CpuMeter::new(plan.scenario.db.cores, now),
            recovery: Recovery::default(),
            total_lead_s: 0.0,
            queued_since: None,
            is_stuck: false,
            record: Record::new(plan),
            dashboard: plan.scenario.incident().map(|incident| Box::new(Dashboard::new(incident, duration))),
            log,
        }
    }

    #[inline]
    pub fn window_end(&self) -> Time {
        self.window.end
    }

    pub fn add_plain_hits(&mut self, kind: usize, hits: PlainHits) {
        self.requests.add_plain_hits(kind, hits, self.window.start);
        if let Some(dashboard) = self.dashboard.as_mut().filter(|_| hits.all > 0) {
            dashboard.add_requests(
                self.window.clone(),
                hits.all,
                self.requests.plain_reads(kind, hits),
                self.requests.hit_latency(kind) + hits.delay,
            );
        }
    }

    /// The reads of one class that pages of plain hits have made.
    pub fn add_plain_reads(&mut self, page: u8, class: u8, reads: PlainHits) {
        self.requests.add_plain_reads(page, class, reads, self.window.start);
    }

    /// Whether a count is above zero both for this kind of request and for this class.
    pub fn has_any(&self, kind: u8, class: u8, metric: Metric) -> bool {
        self.requests.has_any(kind, class, metric)
    }

    /// A plain hit of this kind of request got a value of this class that was so stale.
    pub fn note_staleness(&mut self, kind: u8, class: u8, staleness: super::Staleness, at: Time) {
        self.requests.note_staleness(kind, class, staleness, at);
    }

    /// Closes the window at `end`, and opens one that suits a world in which nothing happens before `next`.
    pub fn close_window(&mut self, end: Time, next: Time, work_of_busiest_shard: Time) {
        let span = self.window.start..end;
        if work_of_busiest_shard > Time::ZERO {
            let cache_load = work_of_busiest_shard.as_secs()
                / (end - span.start).max(secs(1).min(self.duration)).as_secs();
            self.requests.all.figures.raise(Metric::PeakCacheLoad, cache_load, span.start);
            self.canvas.paint(span.clone(), &Bucket { cache_load, ..Bucket::default() });
        }
        let window = self.requests.close(span.clone());
        self.paint_window(window);
        let (troubled_for, since) = self.recovery.take_latest(end);
        self.requests.all.figures.raise(Metric::RecoveryS, troubled_for.as_secs(), since);
        self.look(span);
        let quiet_until = next.floor_to(secs(1)).min(end.floor_to(self.longest_window) + self.longest_window);
        let next_end = quiet_until.max(end + secs(1)).min(self.duration);
        self.window = end..if end < self.duration { next_end } else { Time::NEVER };
    }

    fn look(&mut self, window: Range<Time>) {
        self.record.close_window(window.end);
        self.watchman.look(&window, &mut self.requests, &self.record);
    }

    #[inline]
    fn paint_window(&mut self, window: Option<Window>) {
        if let Some(Window { span, requests, reads, p99 }) = window {
            let (rps, hit_ratio) = (requests as f64 / (span.end - span.start).as_secs(), reads.hit_ratio());
            self.canvas.paint(span, &Bucket { p99_ms: p99.as_ms(), rps, hit_ratio, ..Bucket::default() });
        }
    }

    #[inline(always)]
    pub fn note_arrival(&mut self, client: &Client) {
        self.requests.arrive(client);
    }

    pub fn note_page_arrival(&mut self, page: &Client) {
        self.requests.arrive_in_classes(page);
    }

    pub fn note_retry(&mut self, client: &Client) {
        self.requests.retry(client);
    }

    /// A request for one key ends.
    #[inline(always)]
    pub fn note_end(&mut self, client: &Client, ending: Ending, at: Time) {
        self.end(client, ending, self.requests.one_read(client.kind, ending), at);
    }

    pub fn note_page_end(
        &mut self,
        page: &Client,
        reads: impl Iterator<Item = PageRead>,
        ending: Ending,
        at: Time,
    ) {
        let reads = self.requests.end_in_classes(page, reads, ending, at);
        self.end(page, ending, reads, at);
    }

    #[inline(always)]
    fn end(&mut self, client: &Client, ending: Ending, reads: CacheReads, at: Time) {
        let window = self.requests.end(client, ending, reads, at);
        self.paint_window(window);
        if let Ending::Failed = ending {
            self.note_trouble(at);
            self.canvas.note_failure(at);
            self.watchman.first_failure.get_or_insert(client.arrived..at);
        }
        if self.dashboard.is_some() || self.log.is_some() {
            self.note_end_in_detail(client.arrived, ending, reads, at);
        }
    }

    #[inline(never)]
    fn note_end_in_detail(&mut self, arrived: Time, ending: Ending, reads: CacheReads, at: Time) {
        if let Some(dashboard) = &mut self.dashboard {
            dashboard.add_requests(arrived..arrived + Time::TICK, 1, reads, at - arrived);
            if let Ending::Failed = ending {
                dashboard.add_failure(at);
            }
        }
        if let Some(log) = &mut self.log {
            let outcome = if let Ending::Served(served) = ending { Some(served.outcome) } else { None };
            log.answers.push(Answer { arrived, at, outcome });
        }
    }

    /// The request that `arrived` then has its query's answer.
    #[inline(always)]
    pub fn note_query(&mut self, arrived: Time, asked: Time, started: Time, ended: Time) {
        if let Some(log) = &mut self.log {
            log.queries.push(Query { arrived, asked, started, ended });
        }
    }

    /// A query for `item` begins, which a request may be waiting for.
    #[inline]
    pub fn note_load(&mut self, item: Item, is_awaited: bool) {
        if let Some(loads) = self.loads_by_rank.get_mut(usize::from(item.class)) {
            loads[(u32::BITS - item.rank.leading_zeros()) as usize][usize::from(!is_awaited)] += 1;
        }
    }

    /// How many have come so far.
    pub fn requests(&self) -> f64 {
        self.requests.all.figures[Metric::Requests]
    }

    /// Those of the windows that have closed.
    pub fn incidents(&self) -> &[Incident] {
        &self.watchman.incidents
    }

    /// The run's caller stops it.
    pub fn call_off(&mut self, now: Time) {
        self.look(self.window.start.min(now)..now);
        self.watchman.stopped_at.get_or_insert(now);
    }

    /// Whether it must be told the [`Totals`] before each window closes.
    pub fn needs_totals(&self) -> bool {
        self.watchman.needs_totals()
    }

    pub fn note_totals(&mut self, totals: &Totals<'_>) {
        self.requests.settle(totals.queries_by_class);
        let figures = &mut self.requests.all.figures;
        figures[Metric::DbQueries] = self.db.started as f64;
        figures[Metric::CacheCommands] = totals.cache_commands as f64;
        figures[Metric::CacheTimeouts] = totals.cache_timeouts as f64;
        figures[Metric::Evictions] = totals.evictions as f64;
    }

    pub fn note_trouble(&mut self, at: Time) {
        self.recovery.note(at);
    }

    pub fn note_readiness(&mut self, wait: Time, since: Time) {
        self.requests.all.figures.raise(Metric::ReadyS, wait.as_secs(), since);
    }

    #[inline]
    pub fn note_reload(&mut self, item: Item, began: Time, old: Option<Value>) {
        self.requests.all.figures[Metric::Reloads] += 1.0;
        let lead = old.map_or(Time::ZERO, |old| old.expires_at - began);
        if lead > Time::ZERO {
            if item.rank == 0 {
                self.mark_key(item.class, began, "early refresh");
            }
            self.requests.all.figures[Metric::EarlyReloads] += 1.0;
            self.total_lead_s += lead.as_secs();
        }
    }

    /// Requests stop. `oldest_line` is when the longest-standing line of any kind was last empty.
    pub fn note_last_arrival(&mut self, now: Time, oldest_line: Option<Time>) {
        let pool_timeout = self.plan.scenario.db.pool_timeout.unwrap_or(Time::ZERO);
        self.is_stuck =
            oldest_line.is_some_and(|since| now - since >= self.duration.scaled(0.25).max(pool_timeout * 2));
        self.queued_since = oldest_line.into_iter().chain(self.cpu.saturated_since()).min();
    }

    /// A pool's line has not been empty `since` then.
    pub fn note_backlog(&mut self, length: Time, since: Time) {
        self.requests.all.figures.raise(Metric::DbBacklogS, length.as_secs(), since);
    }

    pub fn mark(&mut self, at: Time, what: impl FnOnce() -> String) {
        self.canvas.mark(at, what);
    }

    #[inline]
    pub fn mark_expiry(&mut self, class: u8, at: Time) {
        self.mark_key(class, at, "expiry");
    }

    #[inline]
    fn mark_key(&mut self, class: u8, at: Time, what: &str) {
        self.canvas.mark_key(at, what, class.into(), || self.plan.scenario.class_names().nth(class.into()));
    }

    /// The hottest key of a class gets a new value.
    #[inline]
    pub fn note_new_value(&mut self, class: u8, old: Option<Value>, new: Value) {
        if let Some(old) = old.filter(|old| old.expires_at <= new.written_at) {
            self.mark_expiry(class, old.expires_at);
        }
        if let Some(log) = &mut self.log {
            log.values.extend(old.into_iter().chain([new]));
        }
    }

    pub fn note_worker_waiters(&mut self, now: Time, waiters: u32) {
        self.requests.all.figures.raise(Metric::PeakWorkerWaiting, waiters.into(), now);
        self.record.note_queue(now, Resource::Workers, waiters > 0);
        self.note_waiters(now, waiters, self.awaiting_lock);
    }

    #[inline]
    pub fn note_lock_waiters(&mut self, now: Time, waiters: u32) {
        self.note_waiters(now, self.awaiting_worker, waiters);
    }

    #[inline]
    fn note_waiters(&mut self, now: Time, awaiting_worker: u32, awaiting_lock: u32) {
        self.advance_to(now);
        (self.awaiting_worker, self.awaiting_lock) = (awaiting_worker, awaiting_lock);
        self.bucket.app_waiting = self.bucket.app_waiting.max(self.app_waiters());
        self.recovery.set_waiting(now, self.app_waiters() + self.db.waiting > 0);
    }

    #[inline]
    fn app_waiters(&self) -> u32 {
        self.awaiting_worker + self.awaiting_lock
    }

    #[inline(always)]
    pub fn note_db(&mut self, now: Time, load: Load) {
        self.advance_to(now);
        self.bucket.db_running = self.bucket.db_running.max(load.running);
        self.requests.all.figures.raise(Metric::PeakDbRunning, load.running.into(), now);
        if load.waiting > 0 {
            self.bucket.pool_waiting = self.bucket.pool_waiting.max(load.waiting);
            self.requests.all.figures.raise(Metric::PeakPoolWaiting, load.waiting.into(), now);
        }
        let cores = self.plan.scenario.db.cores;
        let is_queued = load.waiting > 0 || (load.running > cores && load.busy_cores >= cores);
        self.record.note_queue(now, Resource::Database, is_queued);
        self.bucket.db_queries += load.started - self.db.started;
        self.recovery.set_waiting(now, self.app_waiters() + load.waiting > 0);
        if load.busy_cores != self.cpu.busy() {
            self.note_cpu(now, load.busy_cores);
        }
        self.db = load;
    }

    /// Brings the timeline up to `now`, before the length of a queue changes.
    #[inline(always)]
    fn advance_to(&mut self, now: Time) {
        self.canvas.note_queues(now, [self.db.running, self.db.waiting, self.app_waiters()]);
        if now >= self.bucket_span.end {
            self.leave_bucket(now);
        }
    }

    #[cold]
    fn leave_bucket(&mut self, now: Time) {
        let Range { start, end } = self.bucket_span;
        self.canvas.paint(start..start + Time::TICK, &std::mem::take(&mut self.bucket));
        let (db_running, pool_waiting, app_waiting) = (self.db.running, self.db.waiting, self.app_waiters());
        if db_running > 0 || app_waiting > 0 {
            self.canvas
                .paint(end..now, &Bucket { db_running, pool_waiting, app_waiting, ..Bucket::default() });
        }
        self.bucket_span = now..self.canvas.bucket_end(now);
    }

    fn note_cpu(&mut self, now: Time, busy: u32) {
        self.cpu.set_busy(now, busy, |seconds, db_cpu| {
            self.requests.all.figures.raise(Metric::PeakDbCpu, db_cpu, seconds.start);
            if db_cpu > 0.0 {
                self.dashboard.iter_mut().for_each(|dashboard| dashboard.add_cpu(seconds.clone(), db_cpu));
                self.canvas.paint(seconds, &Bucket { db_cpu, ..Bucket::default() });
            }
        });
    }

    pub fn finish(&mut self, now: Time, is_drained: bool) -> Run {
        let (plan, collapsed) = (self.plan, self.is_stuck || !is_drained);
        self.advance_to(now);
        self.leave_bucket(now);
        self.note_cpu(now, 0);
        self.note_cpu(now + secs(1), 0);
        if collapsed && self.db.running + self.app_waiters() > 0 {
            self.canvas.cut_short(now);
        }
        // A run that was cut short never recovered.
        self.recovery.set_waiting(now.max(self.duration), false);
        let classes = self.requests.finish();
        self.note_backlog(self.db.backlog.0, self.db.backlog.1);

        let (recovery, since) = self.recovery.longest();
        self.requests.all.figures.raise(Metric::RecoveryS, recovery.as_secs(), since);
        self.look(self.window.start.min(now)..now);
        let highest = self.watchman.highest(&mut self.requests);
        let spending = self.requests.tallies().flat_map(|tally| tally.spending()).collect();

        let figures: &mut Figures = &mut self.requests.all.figures;
        figures.raise(Metric::Collapsed, u8::from(collapsed).into(), since);
        figures.raise(Metric::Unrecovered, u8::from(self.recovery.outlasts(self.duration)).into(), since);
        figures[Metric::MeanLeadS] = self.total_lead_s / figures[Metric::EarlyReloads].max(1.0);
        let is_watched = self.canvas.is_watched();
        let mut timeline = Timeline { log: *self.log.take().unwrap_or_default(), ..self.canvas.finish(now) };
        if let Some(dashboard) = &self.dashboard {
            let means = dashboard.means(if collapsed { now } else { self.duration });
            figures[Metric::ObservedError] = dashboard.error(&means);
            timeline.means = if is_watched { means } else { Vec::new() };
        }

        let requests = if is_watched { figures[Metric::Requests] } else { 0.0 };
        let shares = (0..)
            .map(|step| libm::pow(0.1, f64::from(step) / 12.0))
            .take_while(|share| share * requests >= 1.0);
        Run {
            strategy: plan.strategy.name.clone(),
            seed: plan.scenario.seed,
            number: plan.run,
            figures: figures.clone(),
            classes,
            latency_tail: shares
                .clone()
                .zip(self.requests.all.quantiles(shares.map(|share| 1.0 - share)))
                .collect(),
            timeline,
            queued_since: self.queued_since,
            dead_lock_until: None,
            incidents: std::mem::take(&mut self.watchman.incidents),
            highest,
            spending,
            loads_by_rank: std::mem::take(&mut self.loads_by_rank),
            work: 0.0,
            stopped_at: self.watchman.stopped_at,
        }
    }
}
