//! The load over time, in buckets that keep their peaks.

use super::level::Level;
use super::log::RequestLog;
use crate::engine::{Time, ms, secs};
use std::collections::BTreeMap;
use std::ops::Range;

const MOST_BUCKETS: usize = 2000;
const MOST_MARKS: usize = 1000;
/// Buckets of this width or more also keep their means. In narrower ones, a mean is much the same as the peak.
const WIDE: Time = secs(2);
/// Failures are noted in about the order of time, so only the latest seconds can still get more.
const OPEN_SECONDS: usize = 1000;

/// One step of a [`Timeline`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Bucket {
    /// The most queries running at once.
    pub db_running: u32,
    /// The most loads waiting for a connection at once.
    pub pool_waiting: u32,
    /// The most requests waiting at once for a worker, a lock or another's load.
    pub app_waiting: u32,
    /// Queries that got a connection.
    pub db_queries: u64,
    /// Requests that failed.
    pub failed: u64,
    /// The most requests that failed in one whole second that overlaps the bucket.
    pub failed_in_a_second: u64,
    /// The share of the cores in use, in the busiest second that overlaps the bucket.
    pub db_cpu: f64,
    /// The highest p99 of any second of arrivals that overlaps it. Zero if no request came.
    pub p99_ms: f64,
    /// The highest request rate of any such second. Quiet stretches are averaged.
    pub rps: f64,
    /// The lowest share of hits in any such second, if a request came.
    pub hit_ratio: Option<f64>,
    /// The work sent to Redis's busiest shard as a share of its capacity, in the busiest such second.
    pub cache_load: f64,
}

impl Bucket {
    /// Adds those of its figures that are measured by the second, as they held for so many `seconds`.
    fn add_rates_to(&self, level: &mut Level, seconds: f64) {
        let requests = self.rps * seconds;
        level.db_cpu += self.db_cpu * seconds;
        level.cache_load += self.cache_load * seconds;
        level.p99_ms += self.p99_ms * seconds;
        level.requests += requests;
        level.hits += self.hit_ratio.map_or(0.0, |share| share * requests);
        level.lookups += self.hit_ratio.map_or(0.0, |_| requests);
        level.busy_s += if requests > 0.0 { seconds } else { 0.0 };
    }

    #[inline]
    pub(super) fn absorb(&mut self, other: &Bucket) {
        self.db_running = self.db_running.max(other.db_running);
        self.pool_waiting = self.pool_waiting.max(other.pool_waiting);
        self.app_waiting = self.app_waiting.max(other.app_waiting);
        self.db_queries += other.db_queries;
        self.failed += other.failed;
        self.failed_in_a_second = self.failed_in_a_second.max(other.failed_in_a_second);
        self.db_cpu = self.db_cpu.max(other.db_cpu);
        self.p99_ms = self.p99_ms.max(other.p99_ms);
        self.rps = self.rps.max(other.rps);
        self.hit_ratio = self.hit_ratio.into_iter().chain(other.hit_ratio).reduce(f64::min);
        self.cache_load = self.cache_load.max(other.cache_load);
    }
}

/// An expiry or early refresh of a class's hottest key, or an event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mark {
    /// When.
    pub at: Time,
    /// `expiry`, `early refresh`, the event's `kind`, or `cut short` where a collapsed run was stopped.
    pub what: String,
    /// The name of the class, unless it is an event.
    pub class: Option<String>,
}

/// At most 2,000 buckets of one width.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timeline {
    /// The start of the first bucket. It is negative if warming came before readiness.
    pub start: Time,
    /// The width of each.
    pub step: Time,
    /// The buckets.
    pub buckets: Vec<Bucket>,
    /// The means in each bucket. Only a long run has them.
    pub(crate) levels: Vec<Level>,
    /// What happened, in order of time. Those of a class past its first thousand are left out.
    pub marks: Vec<Mark>,
    /// For each series of `[observed]`, the run's mean in each of the file's buckets.
    #[doc(hidden)]
    pub means: Vec<Vec<Option<f64>>>,
    #[doc(hidden)]
    pub log: RequestLog,
}

impl Timeline {
    /// Each bucket with the time at which it starts.
    pub fn iter(&self) -> impl Iterator<Item = (Time, &Bucket)> {
        (0..).map(|index| self.start + self.step * index).zip(&self.buckets)
    }

    /// The end of the last bucket.
    pub fn end(&self) -> Time {
        self.start + self.step * self.buckets.len() as i64
    }

    /// A round width that covers `span` and leaves some buckets for the drain.
    pub fn step_for(span: Time) -> Time {
        let widths = (0..12).flat_map(|power| [1, 2, 5].map(|digit| ms(digit * 10i64.pow(power))));
        widths.into_iter().find(|step| *step * 1900 >= span).unwrap_or(span)
    }

    /// The same timeline in at most `most` buckets.
    pub fn coarsened(mut self, most: usize) -> Timeline {
        let factor = self.buckets.len().div_ceil(most.max(1));
        if factor > 1 {
            let merge = |buckets: &[Bucket]| {
                let mut merged = Bucket::default();
                buckets.iter().for_each(|bucket| merged.absorb(bucket));
                merged
            };
            self.levels = self.levels.chunks(factor).map(|levels| levels.iter().sum()).collect();
            (self.buckets, self.step) =
                (self.buckets.chunks(factor).map(merge).collect(), self.step * factor as i64);
        }
        self
    }
}

/// A timeline that is being drawn. What falls outside its span is ignored.
pub(super) struct Canvas {
    timeline: Timeline,
    end: Time,
    marks_by_class: Vec<usize>,
    /// How many requests failed, by the start of the second.
    failures: BTreeMap<Time, u64>,
    /// Until when the means have the queues' lengths.
    queues_until: Time,
    /// The queues' lengths times the nanoseconds that they lasted, as far as the levels lack them. They all
    /// belong to the bucket that ends at `queue_sums_end`.
    queue_sums: [f64; 3],
    queue_sums_end: Time,
}

impl Canvas {
    pub fn new(span: Range<Time>, step: Time) -> Canvas {
        let end = if span.is_empty() { span.start.floor_to(step) } else { span.end };
        Canvas {
            timeline: Timeline { start: span.start.floor_to(step), step, ..Timeline::default() },
            end,
            marks_by_class: Vec::new(),
            failures: BTreeMap::new(),
            queues_until: span.start,
            queue_sums: [0.0; 3],
            queue_sums_end: span.start,
        }
    }

    pub fn is_watched(&self) -> bool {
        self.end > self.timeline.start
    }

    /// When the bucket that holds `time` ends.
    pub fn bucket_end(&self, time: Time) -> Time {
        if time < self.end { time.floor_to(self.timeline.step) + self.timeline.step } else { Time::NEVER }
    }

    /// The part of `span` that is watched, and the buckets that it overlaps.
    #[inline]
    fn overlap(&self, span: &Range<Time>) -> Option<(Range<Time>, Range<usize>)> {
        let Timeline { start, step, .. } = self.timeline;
        let (from, to) = (span.start.max(start), span.end.min(self.end));
        let index = |at: Time| (at - start).steps_of(step) as usize;
        (from < to).then(|| (from..to, index(from)..index(to - Time::TICK) + 1))
    }

    /// Adds `bucket` to each one that overlaps `span`.
    pub fn paint(&mut self, span: Range<Time>, bucket: &Bucket) {
        if let Some((_, overlapped)) = self.overlap(&span) {
            let buckets = &mut self.timeline.buckets;
            buckets.resize(buckets.len().max(overlapped.end), Bucket::default());
            buckets[overlapped].iter_mut().for_each(|each| each.absorb(bucket));
            self.add_to_means(span, |level, seconds| bucket.add_rates_to(level, seconds));
        }
    }

    /// Calls `add` with each bucket's sums, and the seconds of `span` that fall into that bucket.
    fn add_to_means(&mut self, span: Range<Time>, add: impl Fn(&mut Level, f64)) {
        let Some((span, overlapped)) = self.overlap(&span).filter(|_| self.timeline.step >= WIDE) else {
            return;
        };
        let Timeline { start, step, levels, .. } = &mut self.timeline;
        levels.resize(levels.len().max(overlapped.end), Level::default());
        for index in overlapped {
            let from = *start + *step * index as i64;
            add(&mut levels[index], (span.end.min(from + *step) - span.start.max(from)).as_secs());
        }
    }

    /// From the last call until `now`, so many queries ran, loads waited for a connection, and requests waited in the app.
    #[inline]
    pub fn note_queues(&mut self, now: Time, lengths: [u32; 3]) {
        if self.timeline.step < WIDE {
            return;
        }
        let since = std::mem::replace(&mut self.queues_until, now);
        if now < self.queue_sums_end {
            let nanos = (now - since).as_nanos() as f64;
            (0..3).for_each(|queue| self.queue_sums[queue] += f64::from(lengths[queue]) * nanos);
        } else {
            self.settle_queues(since..now, lengths);
        }
    }

    /// Adds to the levels the sums so far, and queues of these `lengths` for the `span` that follows them.
    #[cold]
    fn settle_queues(&mut self, span: Range<Time>, lengths: [u32; 3]) {
        let earlier = (span.start..span.start + Time::TICK, std::mem::take(&mut self.queue_sums));
        self.queue_sums_end = self.bucket_end(span.end).min(self.end.max(span.end));
        for (span, [running, in_pools, in_app]) in [earlier, (span, lengths.map(f64::from))] {
            self.add_to_means(span, |level, seconds| {
                level.db_running += running * seconds;
                level.pool_waiting += in_pools * seconds;
                level.app_waiting += in_app * seconds;
            });
        }
    }

    pub fn note_failure(&mut self, at: Time) {
        if self.is_watched() {
            self.paint(at..at + Time::TICK, &Bucket { failed: 1, ..Bucket::default() });
            *self.failures.entry(at.floor_to(secs(1))).or_default() += 1;
            self.close_seconds(OPEN_SECONDS, Time::NEVER);
        }
    }

    /// Paints the failures of all but the `kept` latest seconds, as far as `end`.
    fn close_seconds(&mut self, kept: usize, end: Time) {
        while self.failures.len() > kept
            && let Some((second, failed_in_a_second)) = self.failures.pop_first()
        {
            self.paint(
                second..end.min(second + secs(1)),
                &Bucket { failed_in_a_second, ..Bucket::default() },
            );
        }
    }

    pub fn mark(&mut self, at: Time, what: impl FnOnce() -> String) {
        if (self.timeline.start..self.end).contains(&at) {
            self.timeline.marks.push(Mark { at, what: what(), class: None });
        }
    }

    #[inline]
    pub fn mark_key<'a>(
        &mut self,
        at: Time,
        what: &str,
        class: usize,
        name: impl FnOnce() -> Option<&'a str>,
    ) {
        if (self.timeline.start..self.end).contains(&at) {
            self.marks_by_class.resize(self.marks_by_class.len().max(class + 1), 0);
            self.marks_by_class[class] += 1;
            if self.marks_by_class[class] <= MOST_MARKS {
                self.timeline.marks.push(Mark { at, what: what.into(), class: name().map(String::from) });
            }
        }
    }

    /// Figures by the second reach past the end of a run, where empty queues would look like a recovery.
    pub fn cut_short(&mut self, at: Time) {
        self.mark(at, || "cut short".into());
        let Timeline { start, step, buckets, .. } = &mut self.timeline;
        buckets.truncate(((at - *start).steps_of(*step) + 1).max(0) as usize);
    }

    pub fn finish(&mut self, end: Time) -> Timeline {
        self.settle_queues(self.queues_until..self.queues_until, [0; 3]);
        self.paint(self.timeline.start..end, &Bucket::default());
        self.close_seconds(0, self.timeline.end());
        if self.timeline.step >= WIDE {
            self.timeline.levels.resize(self.timeline.buckets.len(), Level::default());
        }
        self.timeline.marks.sort_by_key(|mark| mark.at);
        self.timeline.marks.dedup();
        std::mem::take(&mut self.timeline).coarsened(MOST_BUCKETS)
    }
}
