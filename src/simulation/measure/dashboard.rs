//! A run as a dashboard would show it, in the buckets of an observed incident.

use super::served::CacheReads;
use crate::engine::Time;
use crate::scenario::{Observation, Signal};
use std::collections::BTreeMap;
use std::ops::Range;

/// Counts are fractions, since hits that were only counted are spread evenly over their window.
#[derive(Clone, Default)]
struct Sums {
    /// The share of the cores in use, averaged over the bucket.
    cpu: f64,
    requests: f64,
    reads: f64,
    hits: f64,
    failed: f64,
    /// How many requests took each latency, which is rounded to within 0.4%.
    latencies: BTreeMap<u32, f64>,
}

pub(super) struct Dashboard<'a> {
    incident: &'a Observation,
    /// The incident's buckets that lie within the run.
    covered: Range<i64>,
    sums: Vec<Sums>,
}

/// The bits of a float rise with its value, so dropping the low ones rounds it.
fn rounded_bits(latency: Time) -> u32 {
    ((latency.as_ms() as f32).to_bits() + 0x8000) & !0xffff
}

impl<'a> Dashboard<'a> {
    pub fn new(incident: &'a Observation, duration: Time) -> Self {
        let Observation { start, step, .. } = *incident;
        let first = (step - Time::TICK - start).max(Time::ZERO).steps_of(step);
        let covered = first..(duration.min(incident.end()) - start).steps_of(step).max(first);
        Dashboard { incident, sums: vec![Sums::default(); covered.clone().count()], covered }
    }

    fn bucket_of(&self, at: Time) -> i64 {
        (at - self.incident.start).steps_of(self.incident.step)
    }

    /// Calls `add` for each bucket that `span` overlaps, with the length of the overlap.
    fn spread(&mut self, span: Range<Time>, mut add: impl FnMut(&mut Sums, Time)) {
        let Observation { start, step, .. } = *self.incident;
        let first = self.bucket_of(span.start).max(self.covered.start);
        for bucket in first..(self.bucket_of(span.end - Time::TICK) + 1).min(self.covered.end) {
            let from = start + step * bucket;
            let overlap = span.end.min(from + step) - span.start.max(from);
            add(&mut self.sums[(bucket - self.covered.start) as usize], overlap);
        }
    }

    /// So many requests arrived within `span` and took `latency`, with these `reads`.
    pub fn add_requests(&mut self, span: Range<Time>, requests: u64, reads: CacheReads, latency: Time) {
        let length = (span.end - span.start).as_secs();
        self.spread(span, |sums, overlap| {
            let [requests, reads, hits] =
                [requests, reads.all, reads.hits].map(|count| count as f64 * overlap.as_secs() / length);
            (sums.requests, sums.reads, sums.hits) =
                (sums.requests + requests, sums.reads + reads, sums.hits + hits);
            *sums.latencies.entry(rounded_bits(latency)).or_default() += requests;
        });
    }

    pub fn add_failure(&mut self, at: Time) {
        self.spread(at..at + Time::TICK, |sums, _| sums.failed += 1.0);
    }

    pub fn add_cpu(&mut self, span: Range<Time>, share: f64) {
        let step = self.incident.step.as_secs();
        self.spread(span, |sums, overlap| sums.cpu += share * overlap.as_secs() / step);
    }

    /// For each observed series, the run's value in each of its buckets. Those after `until` have none.
    pub fn means(&self, until: Time) -> Vec<Vec<Option<f64>>> {
        let covered = self.covered.start..self.covered.end.min(self.bucket_of(until));
        let mean = |signal: Signal, bucket: i64| {
            let sums = covered.contains(&bucket).then(|| &self.sums[(bucket - covered.start) as usize])?;
            match signal {
                Signal::DbCpu => Some(sums.cpu),
                Signal::FailedRps => Some(sums.failed / self.incident.step.as_secs()),
                Signal::HitRatio => (sums.reads > 0.0).then(|| sums.hits / sums.reads),
                Signal::P99Ms => sums.p99_ms(),
            }
        };
        let series = |(signal, observed): &(Signal, Vec<_>)| {
            (0..observed.len() as i64).map(|bucket| mean(*signal, bucket)).collect()
        };
        self.incident.series.iter().map(series).collect()
    }

    /// The mean over the series of their [`mismatch`].
    pub fn error(&self, means: &[Vec<Option<f64>>]) -> f64 {
        let both = self.incident.series.iter().zip(means);
        both.map(|((signal, observed), own)| mismatch(*signal, observed, own)).sum::<f64>()
            / means.len() as f64
    }
}

impl Sums {
    fn p99_ms(&self) -> Option<f64> {
        let mut slower = 0.0;
        let (bits, _) = self.latencies.iter().rev().find(|(_, count)| {
            slower += **count;
            slower > self.requests / 100.0
        })?;
        Some(f32::from_bits(*bits).into())
    }
}

/// The share of the area under two series that they do not have in common: 0 if they are the same, and 1 if they
/// have nothing in common. It has no unit, so the series weigh alike, and the incident outweighs the calm around it.
pub(crate) fn mismatch(signal: Signal, observed: &[Option<f64>], simulated: &[Option<f64>]) -> f64 {
    // From 99% hits to 90% is ten times the misses.
    let trouble = |value: f64| if signal == Signal::HitRatio { 1.0 - value } else { value }.max(0.0);
    let pairs =
        observed.iter().zip(simulated).filter_map(|(one, other)| Some([(*one)?, (*other)?].map(trouble)));
    let areas = pairs.map(|[one, other]| ((one - other).abs(), one.max(other)));
    match areas.reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1)) {
        Some((apart, whole)) if whole > 0.0 => apart / whole,
        Some(_) => 0.0,
        None => 1.0,
    }
}
