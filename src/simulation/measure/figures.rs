//! What a run comes to.

use super::incident::{Excess, Incident};
use super::timeline::Timeline;
use crate::engine::Time;
use crate::scenario::Metric;
use std::cmp::Ordering;
use std::fmt;
use std::ops::{Index, IndexMut};

/// A value for each [`Metric`]: `figures[Metric::Failed]`. `Collapsed` and `Unrecovered` are 0 or 1.
#[derive(Clone, PartialEq)]
pub struct Figures {
    values: [f64; Metric::ALL.len()],
    moments: [Time; Metric::ALL.len()],
}

impl Default for Figures {
    fn default() -> Self {
        Figures { values: [0.0; _], moments: [Time::NEVER; _] }
    }
}

impl Figures {
    /// The figures that each class of keys has for itself.
    pub const PER_CLASS: [Metric; Metric::PER_CLASS.len()] = Metric::PER_CLASS;

    /// When a peak was reached, or the first failure came. Totals and means have no moment.
    pub fn moment(&self, metric: Metric) -> Option<Time> {
        Some(self.moments[metric as usize]).filter(|moment| *moment != Time::NEVER)
    }

    /// Whether the system failed to work off its backlog. The other figures may then be cut short.
    pub fn collapsed(&self) -> bool {
        self[Metric::Collapsed] > 0.0
    }

    /// Orders runs from better to worse: by collapse, failures, worst p99, and then database load.
    pub fn compare_severity(&self, other: &Figures) -> Ordering {
        use Metric::*;
        let order = [Collapsed, FailedShare, WorstP99Ms, PeakPoolWaiting, PeakDbRunning, DbQueries];
        order
            .into_iter()
            .fold(Ordering::Equal, |so_far, metric| so_far.then(self[metric].total_cmp(&other[metric])))
    }

    /// When users fared worst or, if they noticed nothing, when the database did.
    pub fn worst_moment(&self) -> Time {
        use Metric::*;
        let is_noticed = self[MaxMs] > 2.0 * self[P50Ms];
        let order = [
            (PeakPoolWaiting, true),
            (PeakWorkerWaiting, true),
            (Failed, true),
            (MaxMs, is_noticed),
            (PeakDbRunning, true),
        ];
        order
            .into_iter()
            .find_map(|(metric, counts)| self.moment(metric).filter(|_| counts))
            .unwrap_or_default()
    }

    #[inline]
    pub(super) fn raise(&mut self, metric: Metric, value: f64, at: Time) {
        if value > self[metric] {
            (self[metric], self.moments[metric as usize]) = (value, at);
        }
    }

    #[inline]
    pub(super) fn count(&mut self, metric: Metric, count: u64, at: Time) {
        self[metric] += count as f64;
        self.moments[metric as usize] = self.moments[metric as usize].min(at);
    }

    pub(super) fn share_moment(&mut self, from: Metric, to: Metric) {
        self.moments[to as usize] = self.moments[to as usize].min(self.moments[from as usize]);
    }
}

impl Index<Metric> for Figures {
    type Output = f64;
    #[inline]
    fn index(&self, metric: Metric) -> &f64 {
        &self.values[metric as usize]
    }
}

impl IndexMut<Metric> for Figures {
    #[inline]
    fn index_mut(&mut self, metric: Metric) -> &mut f64 {
        &mut self.values[metric as usize]
    }
}

impl fmt::Debug for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(Metric::ALL.iter().map(|metric| (metric.name(), self[*metric]))).finish()
    }
}

/// What one class, or the whole system, has spent of the error budget of a limit that holds on average.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spending {
    pub limit: usize,
    pub class: Option<usize>,
    /// The bad requests or, for a mean, the sum.
    pub spent: f64,
    pub requests: f64,
    /// For a percentile: each latency in microseconds, with its number of requests.
    pub latencies: Vec<(u64, u64)>,
}

/// One replication of one strategy.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// The strategy's name.
    pub strategy: String,
    /// The scenario's seed.
    pub seed: u64,
    /// Which replication, from 1. With the seed, it replays this run.
    pub number: u32,
    /// The figures of the whole system.
    pub figures: Figures,
    /// If there are several kinds of request, [the figures](Figures::PER_CLASS) of each class and then each page.
    /// A class counts the reads that pages make of it too.
    pub classes: Vec<Figures>,
    /// The load over time. Empty where it was not kept.
    pub timeline: Timeline,
    /// Pairs of a share of requests and the latency in milliseconds that so many exceed, for ever smaller
    /// shares. Kept with the timeline.
    pub latency_tail: Vec<(f64, f64)>,
    /// If work was queueing for a connection, a worker, a core or Redis when requests stopped: since when, without a break.
    pub queued_since: Option<Time>,
    /// If the run left a lock that nobody holds: when that lapses, which may be [`Time::NEVER`].
    pub dead_lock_until: Option<Time>,
    /// Each stretch in which requests failed or a limit's threshold was passed, in order.
    pub incidents: Vec<Incident>,
    /// For each limit in force that is a peak or a count: its figure's highest value.
    pub(crate) highest: Vec<Excess>,
    pub(crate) spending: Vec<Spending>,
    /// In a piece of a long run, for each class: the loads that a request waited for, and the others. Each count
    /// is of the ranks that have so many binary digits.
    pub(crate) loads_by_rank: Vec<[[u32; 2]; 33]>,
    /// What it cost to simulate, in steps. That does not depend on the machine.
    pub(crate) work: f64,
    /// If its caller stopped it: when. Only its incidents and its peaks can then be trusted.
    pub(crate) stopped_at: Option<Time>,
}

impl Run {
    /// The first of the incidents that did most harm.
    pub(crate) fn worst_incident(&self) -> Option<&Incident> {
        self.incidents.iter().rev().max_by_key(|it| it.harm())
    }
}

impl Index<Metric> for Run {
    type Output = f64;
    fn index(&self, metric: Metric) -> &f64 {
        &self.figures[metric]
    }
}
