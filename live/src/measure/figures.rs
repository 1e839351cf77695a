//! Works out the columns of `runs.csv` and `timeline.csv` from a log, by their definitions.

use super::quantile;
use crate::log::{Gauge, Log, Outcome};
use stampede_sim::simulation::{Bucket, Figures, Timeline};
use stampede_sim::{Metric, Scenario, Time, ms, secs};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use tokio::time::Instant;

const RECOVERY_WINDOW: Time = ms(100);

pub struct Clock {
    /// Before `zero` if warming came first.
    pub start: Instant,
    pub zero: Instant,
    pub end: Instant,
    pub drained: bool,
}

impl Clock {
    fn time(&self, instant: Instant) -> Time {
        let instant = instant.min(self.end);
        Time::from(instant - self.zero) - Time::from(self.zero - instant)
    }

    /// Each level of a gauge with the span for which it held.
    fn levels(&self, gauge: &Gauge) -> Vec<(Range<Time>, u32)> {
        let changes: Vec<_> = gauge.changes().into_iter().take_while(|(at, _)| *at <= self.end).collect();
        let ends = changes.iter().skip(1).map(|(at, _)| *at).chain([self.end]);
        changes
            .iter()
            .zip(ends)
            .map(|((from, level), to)| (self.time(*from)..self.time(to), *level))
            .collect()
    }
}

/// The figures and the timeline of one run, as they are filled in.
struct Sheet<'a> {
    clock: &'a Clock,
    figures: Figures,
    timeline: Timeline,
    /// The windows in which anything failed or waited.
    troubled: BTreeSet<i64>,
}

/// A figure that is not measured is NaN.
pub fn of(log: &Log, clock: &Clock, scenario: &Scenario) -> (Figures, Timeline) {
    let (start, end) = (clock.time(clock.start), clock.time(clock.end));
    let step = Timeline::step_for(scenario.duration - start);
    let buckets = vec![Bucket::default(); (end - start.floor_to(step)).steps_of(step) as usize + 1];
    let mut timeline = Timeline::default();
    (timeline.start, timeline.step, timeline.buckets) = (start.floor_to(step), step, buckets);
    let mut sheet = Sheet { clock, figures: Figures::default(), timeline, troubled: BTreeSet::new() };
    Metric::ALL.iter().for_each(|metric| sheet.figures[*metric] = f64::NAN);

    sheet.count_outcomes(log);
    sheet.rank_latencies(log, scenario.duration);
    sheet.follow_database(log);
    sheet.follow_queues(log, scenario);
    sheet.figures[Metric::CacheCommands] = log.cache_commands.get() as f64;
    sheet.figures[Metric::ReadyS] = (Time::ZERO - start).as_secs();
    (sheet.figures, sheet.timeline.coarsened(2000))
}

impl Sheet<'_> {
    /// Changes each bucket that overlaps `span`. An empty span is an instant.
    fn paint(&mut self, span: &Range<Time>, change: impl FnMut(&mut Bucket)) {
        let Timeline { start, step, buckets, .. } = &mut self.timeline;
        let [first, last] = [span.start, span.start.max(span.end - Time::TICK)]
            .map(|at| (at - *start).steps_of(*step) as usize);
        buckets.iter_mut().take(last + 1).skip(first).for_each(change);
    }

    fn count_outcomes(&mut self, log: &Log) {
        use Metric::*;
        for metric in [Hits, Stale, Loaded, Waited, Failed, Unfinished, MaxStaleS] {
            self.figures[metric] = 0.0;
        }
        let requests = log.requests.borrow();
        for request in requests.iter() {
            let metric = match request.end.filter(|(at, _)| *at <= self.clock.end) {
                Some((_, Some(Outcome::Hit))) => Hits,
                Some((_, Some(Outcome::Loaded))) => Loaded,
                Some((_, Some(Outcome::Waited))) => Waited,
                Some((_, Some(Outcome::Stale(by)))) => {
                    self.figures[MaxStaleS] = self.figures[MaxStaleS].max(by.as_secs_f64());
                    Stale
                }
                Some((at, None)) => {
                    let at = self.clock.time(at);
                    self.paint(&(at..at), |bucket| bucket.failed += 1);
                    self.troubled.insert(at.steps_of(RECOVERY_WINDOW));
                    Failed
                }
                None => Unfinished,
            };
            self.figures[metric] += 1.0;
        }
        let (figures, count) = (&mut self.figures, requests.len() as f64);
        (figures[Requests], figures[Attempts]) = (count, log.attempts.get() as f64);
        figures[FailedShare] = (figures[Failed] + figures[Unfinished]) / count.max(1.0);
    }

    fn rank_latencies(&mut self, log: &Log, duration: Time) {
        use Metric::*;
        let (mut by_second, mut hits) = (BTreeMap::<Time, Vec<Time>>::new(), BTreeMap::<Time, f64>::new());
        for request in log.requests.borrow().iter() {
            let (due, end) = (self.clock.time(request.due), request.end.map_or(self.clock.end, |(at, _)| at));
            by_second.entry(due.floor_to(secs(1))).or_default().push(self.clock.time(end) - due);
            *hits.entry(due.floor_to(secs(1))).or_default() +=
                f64::from(matches!(request.end, Some((_, Some(Outcome::Hit)))));
        }
        self.figures[WorstP99Ms] = 0.0;
        for (second, latencies) in &mut by_second {
            latencies.sort();
            let (span, p99_ms) =
                (*second..duration.min(*second + secs(1)), quantile(latencies, 0.99).as_ms());
            let rps = latencies.len() as f64 / (span.end - span.start).as_secs();
            let hit_ratio = hits[second] / latencies.len() as f64;
            self.figures[WorstP99Ms] = self.figures[WorstP99Ms].max(p99_ms);
            self.paint(&span, |bucket| {
                bucket.hit_ratio = Some(hit_ratio.min(bucket.hit_ratio.unwrap_or(1.0)));
                (bucket.p99_ms, bucket.rps) = (bucket.p99_ms.max(p99_ms), bucket.rps.max(rps))
            });
        }
        let mut all: Vec<Time> = by_second.into_values().flatten().collect();
        all.sort();
        self.figures[MeanMs] =
            all.iter().map(|latency| latency.as_ms()).sum::<f64>() / all.len().max(1) as f64;
        for (metric, share) in [(P50Ms, 0.5), (P99Ms, 0.99), (P999Ms, 0.999), (MaxMs, 1.0)] {
            self.figures[metric] = quantile(&all, share).as_ms();
        }
    }

    fn follow_database(&mut self, log: &Log) {
        let (mut before, mut peak, mut queries) = (0, 0, 0);
        for (span, level) in self.clock.levels(&log.running) {
            let started = u32::from(level > before);
            self.paint(&span, |bucket| bucket.db_running = bucket.db_running.max(level));
            self.paint(&(span.start..span.start), |bucket| bucket.db_queries += u64::from(started));
            (before, peak, queries) = (level, peak.max(level), queries + started);
        }
        (self.figures[Metric::PeakDbRunning], self.figures[Metric::DbQueries]) =
            (peak.into(), queries.into());
        for (second, share) in (0..).zip(log.db_cpu.borrow().iter()) {
            self.figures[Metric::PeakDbCpu] = share.max(self.figures[Metric::PeakDbCpu]);
            self.paint(&(secs(second)..secs(second + 1)), |bucket| bucket.db_cpu = share.max(bucket.db_cpu));
        }
    }

    fn follow_queues(&mut self, log: &Log, scenario: &Scenario) {
        let [connection, worker, app] = [&log.awaiting_connection, &log.awaiting_worker, &log.awaiting_app]
            .map(|gauge| self.clock.levels(gauge));
        for (span, level) in &connection {
            self.paint(span, |bucket| bucket.pool_waiting = bucket.pool_waiting.max(*level));
        }
        for (span, level) in &app {
            self.paint(span, |bucket| bucket.app_waiting = bucket.app_waiting.max(*level));
        }
        for (metric, levels) in [(Metric::PeakPoolWaiting, &connection), (Metric::PeakWorkerWaiting, &worker)]
        {
            self.figures[metric] = levels.iter().map(|(_, level)| *level).max().unwrap_or(0).into();
        }

        for (span, _) in [&connection, &app].into_iter().flatten().filter(|(_, level)| *level > 0) {
            self.troubled.extend(span.start.steps_of(RECOVERY_WINDOW)..=span.end.steps_of(RECOVERY_WINDOW));
        }
        let windows = Vec::from_iter(self.troubled.iter().copied());
        let longest = windows.chunk_by(|a, b| a + 1 == *b).map(<[_]>::len).max().unwrap_or(0);
        self.figures[Metric::RecoveryS] = (RECOVERY_WINDOW * longest as i64).as_secs();

        let patience = scenario.duration.scaled(0.25).max(scenario.db.pool_timeout.unwrap_or_default() * 2);
        let is_stuck = [connection, worker].iter().any(|levels| {
            let by_closing = levels.iter().rev().skip_while(|(span, _)| span.start > scenario.duration);
            let began = by_closing.take_while(|(_, level)| *level > 0).last();
            began.is_some_and(|(span, _)| scenario.duration - span.start >= patience)
        });
        self.figures[Metric::Collapsed] = u8::from(is_stuck || !self.clock.drained).into();
    }
}
