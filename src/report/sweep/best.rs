//! The values at which each strategy of a sweep does best.

use crate::analysis::Estimate;
use crate::analysis::sweep::{Outcome, Sweep, badness};
use crate::error::Result;
use crate::scenario::Metric::{self, Collapsed, FailedShare};

/// One strategy's best point.
#[derive(Clone, Copy)]
pub(super) struct Best {
    pub point: usize,
    pub estimate: Estimate,
    rank: (f64, f64),
    /// How many points are as good, this one included: they fail no more, and lie within its 95% interval.
    pub peers: usize,
}

/// Less is better. Failing makes most figures look good, so failures count first. A collapse has no rank.
pub(super) fn rank(metric: Metric, estimate: impl Fn(Metric) -> Estimate) -> Option<(f64, f64)> {
    (estimate(Collapsed).max == 0.0)
        .then(|| (estimate(FailedShare).mean, badness(metric, estimate(metric).mean)))
}

/// For each strategy, unless it collapses at every point.
pub(super) fn of(sweep: &Sweep) -> Result<Vec<Option<Best>>> {
    let metric = sweep.shown()[0];
    let rank_of = |outcome: &Outcome<'_>| rank(metric, |metric| outcome.estimate(metric));
    let mut all: Vec<Option<Best>> = vec![None; sweep.grid().strategy_names().len()];
    for point in sweep.points() {
        let point = point?;
        for (best, outcome) in all.iter_mut().zip(&point.outcomes) {
            if let Some(rank) = rank_of(outcome).filter(|own| best.is_none_or(|best| *own < best.rank)) {
                *best = Some(Best { point: point.index, estimate: outcome.estimate(metric), rank, peers: 0 });
            }
        }
    }
    for point in sweep.points() {
        for (best, outcome) in all.iter_mut().zip(&point?.outcomes) {
            if let Some((best, own)) = best.as_mut().zip(rank_of(outcome)) {
                let reach = (best.rank.0, best.rank.1 + best.estimate.margin.unwrap_or(0.0));
                best.peers += usize::from(own <= reach);
            }
        }
    }
    Ok(all)
}
