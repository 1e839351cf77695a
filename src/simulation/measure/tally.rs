//! Outcomes and latencies, of all requests or of one class.

use super::alarms::{Bound, Gauges};
use super::figures::Spending;
use super::served::{CacheReads, Ending, PlainHits, Staleness};
use crate::engine::{Time, micros, secs};
use crate::scenario::{Holds, Metric};
use hdrhistogram::Histogram;
use std::collections::VecDeque;
use std::ops::Range;

/// Requests that arrived in one second, some of which have not ended.
struct Second {
    start: Time,
    end: Option<Time>,
    pending: u64,
    reads: CacheReads,
    /// How many took the usual time, as nearly all do.
    usual: u64,
    /// Plain hits that took another time, by that time.
    bulk: Vec<(Time, u64)>,
    others: Vec<Time>,
}

/// A span of arrivals that have all ended.
pub struct Window {
    pub span: Range<Time>,
    pub requests: u64,
    pub reads: CacheReads,
    pub p99: Time,
}

pub struct Tally {
    pub figures: Gauges,
    pub retries: u64,
    reads: CacheReads,
    /// Each limit on a percentile, with the number of requests that were slower than it.
    slow: Vec<(Bound, u64)>,
    /// The failures that alarms have told of.
    failures_told: f64,
    /// The time of a plain hit.
    usual_latency: Time,
    open: VecDeque<Second>,
    spare: Vec<Time>,
    usual: u64,
    microseconds: Histogram<u64>,
    /// The requests that got an outdated value, and do not count as stale.
    only_outdated: u64,
    total_ns: i128,
    slowest: (Time, Time),
}

#[inline]
fn nearest_micros(latency: Time) -> u64 {
    ((latency.as_nanos() + 500) / 1000) as u64
}

/// Counted from 0, among latencies that come in `bulk`, each with its count, and `others`.
fn nth_slowest(mut n: u64, bulk: &mut [(Time, u64)], others: &mut [Time]) -> Time {
    bulk.sort_unstable_by(|a, b| b.cmp(a));
    for (latency, count) in bulk.iter() {
        match others.iter().filter(|other| *other > latency).count() as u64 {
            slower if n < slower => break,
            slower if n < slower + count => return *latency,
            _ => n -= count,
        }
    }
    *others.select_nth_unstable_by(n as usize, |a, b| b.cmp(a)).1
}

impl Tally {
    pub fn new(usual_latency: Time, bounds: Vec<Bound>) -> Self {
        Tally {
            slow: bounds.iter().filter(|it| it.metric.quantile().is_some()).map(|it| (*it, 0)).collect(),
            figures: Gauges::new(bounds),
            retries: 0,
            reads: CacheReads::default(),
            failures_told: 0.0,
            usual_latency,
            open: VecDeque::new(),
            spare: Vec::new(),
            usual: 0,
            microseconds: Histogram::new(3).expect("three digits are allowed"),
            only_outdated: 0,
            total_ns: 0,
            slowest: (Time::ZERO, Time::ZERO),
        }
    }

    /// The second that takes arrivals now. If there is none, one begins at `start`.
    #[inline(always)]
    fn newest(&mut self, start: impl FnOnce() -> Time) -> &mut Second {
        if self.open.back().is_none_or(|second| second.end.is_some()) {
            let (start, others) = (start(), std::mem::take(&mut self.spare));
            self.open.push_back(Second {
                start,
                end: None,
                pending: 0,
                reads: CacheReads::default(),
                usual: 0,
                bulk: Vec::new(),
                others,
            });
        }
        self.open.back_mut().expect("there is one now")
    }

    #[inline(always)]
    pub fn arrive(&mut self, now: Time) {
        self.figures[Metric::Requests] += 1.0;
        self.newest(|| now.floor_to(secs(1))).pending += 1;
    }

    #[inline(always)]
    fn place_of(&self, arrived: Time) -> usize {
        if self.open.len() == 1 { 0 } else { self.open.partition_point(|second| second.start <= arrived) - 1 }
    }

    /// A request that was counted when it `arrived` turns out to be none.
    pub fn withdraw(&mut self, arrived: Time) {
        let index = self.place_of(arrived);
        self.figures[Metric::Requests] -= 1.0;
        self.open[index].pending -= 1;
        self.complete(index);
    }

    /// If this completes the second in which the request `arrived`, returns that.
    #[inline(always)]
    pub fn end(&mut self, arrived: Time, ending: Ending, latency: Time, reads: CacheReads) -> Option<Window> {
        let (metric, at) = (ending.metric(), arrived + latency);
        match ending {
            Ending::Served(served) => {
                self.figures[metric] += 1.0;
                self.note_staleness(served.staleness, at);
                if served.is_outdated {
                    self.figures.count(Metric::Outdated, 1, at);
                    self.only_outdated += u64::from(metric != Metric::Stale);
                }
            }
            Ending::Failed => self.figures.count(metric, 1, at),
            Ending::Unfinished => self.figures.count(metric, 1, arrived),
        }
        let index = self.place_of(arrived);
        let second = &mut self.open[index];
        second.pending -= 1;
        second.reads += reads;
        if latency == self.usual_latency {
            second.usual += 1;
        } else {
            second.others.push(latency);
            self.figures.raise(Metric::MaxMs, latency.as_ms(), arrived);
            if latency > self.slowest.0 {
                self.slowest = (latency, arrived);
            }
        }
        if second.pending > 0 { None } else { self.complete(index) }
    }

    #[inline(always)]
    pub fn note_staleness(&mut self, Staleness { since_expiry, since_write }: Staleness, at: Time) {
        if since_expiry.max(since_write) > Time::ZERO {
            self.figures.raise(Metric::MaxStaleS, since_expiry.max(since_write).as_secs(), at);
            self.figures.raise(Metric::MaxOutdatedS, since_write.as_secs(), at);
        }
    }

    /// Counts hits that each took `latency`, in the window that began `since` then.
    pub fn add_plain_hits(
        &mut self,
        PlainHits { all, expired, outdated, only_outdated, delay }: PlainHits,
        latency: Time,
        since: Time,
    ) {
        if all == 0 {
            return;
        }
        self.figures[Metric::Requests] += all as f64;
        self.figures[Metric::Hits] += (all - expired) as f64;
        self.figures[Metric::Stale] += expired as f64;
        if outdated > 0 {
            self.figures.count(Metric::Outdated, outdated, since);
            self.only_outdated += only_outdated;
        }
        let latency = latency + delay;
        let is_usual = latency == self.usual_latency;
        let second = self.newest(|| since);
        if is_usual { second.usual += all } else { second.bulk.push((latency, all)) }
    }

    /// The reads that plain hits have made, in the window that began `since` then.
    pub fn add_reads(&mut self, reads: CacheReads, since: Time) {
        if reads.all > 0 {
            self.newest(|| since).reads += reads;
        }
    }

    /// No more requests arrive in `span`.
    pub fn close(&mut self, span: Range<Time>) -> Option<Window> {
        self.open.back_mut().filter(|second| second.end.is_none())?.end = Some(span.end);
        self.complete(self.open.len() - 1)
    }

    #[inline(never)]
    fn complete(&mut self, index: usize) -> Option<Window> {
        let end = self.open[index].end.filter(|_| self.open[index].pending == 0)?;
        let Second { start, reads, usual, mut bulk, mut others, .. } = self.open.remove(index)?;
        let requests = usual + bulk.iter().map(|(_, count)| count).sum::<u64>() + others.len() as u64;
        if requests == 0 {
            return None;
        }
        self.usual += usual;
        self.reads += reads;
        for equal in others.chunk_by(|a, b| a == b) {
            self.record(equal[0], equal.len() as u64);
        }
        for (latency, count) in &bulk {
            self.record(*latency, *count);
            self.slowest.0 = self.slowest.0.max(*latency);
        }
        let usual = (self.usual_latency, usual);
        for (bound, total) in &mut self.slow {
            let each = others.iter().map(|latency| (*latency, 1)).chain(bulk.iter().copied()).chain([usual]);
            let slow: u64 =
                each.filter(|(latency, _)| latency.as_ms() > bound.most).map(|(_, count)| count).sum();
            *total += slow;
            if slow as f64 > bound.allowance * requests as f64 {
                self.figures.alarm(start..end, bound.excess(slow as f64, start));
            }
        }
        let p99 = if bulk.is_empty() {
            nth_slowest(requests / 100, &mut [usual], &mut others)
        } else {
            bulk.push(usual);
            nth_slowest(requests / 100, &mut bulk, &mut others)
        };
        self.figures.raise(Metric::WorstP99Ms, p99.as_ms(), start);
        if others.capacity() > self.spare.capacity() {
            others.clear();
            self.spare = others;
        }
        Some(Window { span: start..end, requests, reads, p99 })
    }

    #[inline]
    fn record(&mut self, latency: Time, count: u64) {
        self.total_ns += i128::from(latency.as_nanos()) * i128::from(count);
        self.microseconds.record_n(nearest_micros(latency), count).expect("the histogram grows to fit");
    }

    /// For each of these rising shares of requests, the latency in milliseconds that so many do not exceed,
    /// to three digits.
    pub fn quantiles(&self, shares: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
        let (histogram, usual) = (&self.microseconds, nearest_micros(self.usual_latency));
        let (mut counts, mut counted, mut found) = (histogram.iter_recorded(), 0, 0);
        shares.map(move |share| {
            let rank = ((share * histogram.len() as f64).ceil() as u64).max(1);
            while counted < rank
                && let Some(next) = counts.next()
            {
                (counted, found) = (counted + next.count_at_value(), next.value_iterated_to());
            }
            let latency =
                if histogram.equivalent(found, usual) { self.usual_latency } else { micros(found as i64) };
            latency.min(self.slowest.0).as_ms()
        })
    }

    /// Tells a limit on the share of failures of those in this window. Returns how many there were.
    pub fn take_failures(&mut self, window: &Range<Time>) -> f64 {
        let failed = self.figures[Metric::Failed];
        let new = failed - std::mem::replace(&mut self.failures_told, failed);
        let bound = self.figures.bounds.iter().find(|bound| new > 0.0 && bound.metric == Metric::FailedShare);
        if let Some(excess) = bound.map(|bound| bound.excess(new, window.start)) {
            self.figures.alarm(window.clone(), excess);
        }
        new
    }

    /// Of each limit that holds on average, once the run is finished.
    pub fn spending(&self) -> impl Iterator<Item = Spending> {
        let requests = self.figures[Metric::Requests];
        let averages = self.figures.bounds.iter().filter(|bound| bound.metric.holds() == Holds::OnAverage);
        averages.map(move |&Bound { limit, metric, class, .. }| {
            let slow = self.slow.iter().find(|(bound, _)| bound.limit == limit);
            let counts = slow.iter().flat_map(|_| self.microseconds.iter_recorded());
            let latencies = counts.map(|each| (each.value_iterated_to(), each.count_at_value())).collect();
            let spent = slow.map_or(self.figures[metric] * requests, |(_, slow)| *slow as f64);
            Spending { limit, class, spent, requests, latencies }
        })
    }

    /// Works out the figures that need the whole run.
    pub fn finish(&mut self) {
        if self.usual > 0 {
            self.record(self.usual_latency, self.usual);
            self.slowest = self.slowest.max((self.usual_latency, Time::ZERO));
        }
        let quantiles: Vec<f64> = self.quantiles([0.5, 0.95, 0.99, 0.999].into_iter()).collect();
        let figures = &mut self.figures;
        for (metric, latency) in
            [Metric::P50Ms, Metric::P95Ms, Metric::P99Ms, Metric::P999Ms].into_iter().zip(quantiles)
        {
            figures[metric] = latency;
        }
        let requests = figures[Metric::Requests].max(1.0);
        figures.raise(Metric::MaxMs, self.slowest.0.as_ms(), self.slowest.1);
        figures[Metric::MeanMs] = self.total_ns as f64 / 1e6 / requests;
        figures[Metric::StaleShare] = (figures[Metric::Stale] + self.only_outdated as f64) / requests;
        figures[Metric::HitRatio] = self.reads.hit_ratio().unwrap_or(0.0);
        figures[Metric::FailedShare] = (figures[Metric::Failed] + figures[Metric::Unfinished]) / requests;
        figures.share_moment(Metric::Failed, Metric::FailedShare);
        figures.share_moment(Metric::Unfinished, Metric::FailedShare);
    }
}
