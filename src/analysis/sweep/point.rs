//! What the runs at one point come to.

use super::record::decode;
use super::{Journal, Setting};
use crate::analysis::Estimate;
use crate::analysis::estimate::Sample;
use crate::error::{Error, Result, unknown};
use crate::scenario::Metric;

/// One combination of the axes' values, and how each strategy did there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Point<'a> {
    /// Its place among the points, from 0.
    pub index: usize,
    /// The value of each axis.
    pub settings: Vec<&'a Setting>,
    /// In the scenario's order.
    pub outcomes: Vec<Outcome<'a>>,
}

/// One strategy at one point, over all its runs.
#[derive(Clone, Debug)]
pub struct Outcome<'a> {
    /// The strategy's name.
    pub strategy: &'a str,
    samples: [Sample; Metric::ALL.len()],
}

/// How a strategy compares with the others at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// Lower than all others, beyond chance.
    Best,
    /// The lowest, or no more than chance above it, and not alone in that.
    Tie,
    /// Higher than the lowest, or with more failures than the fewest.
    Worse,
    /// It collapsed in some run. Its figures are cut short, so it is not ranked.
    Collapsed,
}

/// A figure's value, turned so that less is better. Only of hits is more better.
pub(crate) fn badness(metric: Metric, value: f64) -> f64 {
    if matches!(metric, Metric::Hits | Metric::HitRatio) { -value } else { value }
}

impl Standing {
    /// Its name in tables and files.
    pub fn name(self) -> &'static str {
        match self {
            Standing::Best => "best",
            Standing::Tie => "tie",
            Standing::Worse => "worse",
            Standing::Collapsed => "collapsed",
        }
    }
}

impl Outcome<'_> {
    /// A figure's mean, interval and spread. The mean of [`Metric::Collapsed`] is the chance of collapse.
    pub fn estimate(&self, metric: Metric) -> Estimate {
        self.samples[metric as usize].estimate()
    }

    /// How many runs there were.
    pub fn runs(&self) -> usize {
        self.samples[0].runs
    }

    /// How many of them collapsed.
    pub fn collapses(&self) -> usize {
        self.estimate(Metric::Collapsed).count()
    }
}

impl<'a> Point<'a> {
    pub(super) fn gather(journal: &'a Journal<'_>, index: usize) -> Result<Point<'a>> {
        let grid = &*journal.grid;
        let (shape, slots) = grid.slots_at(index);
        let empty = |strategy: &'a String| Outcome { strategy, samples: [Sample::EMPTY; _] };
        let mut outcomes: Vec<Outcome<'_>> = shape.strategies.iter().map(empty).collect();
        for (nth, record) in (0..).zip(journal.read(slots, decode)) {
            let (figures, samples) = (&record?[0], &mut outcomes[shape.task(nth).0].samples);
            samples.iter_mut().zip(Metric::ALL).for_each(|(sample, metric)| sample.add(figures[*metric]));
        }
        Ok(Point { index, settings: grid.settings_at(index), outcomes })
    }

    /// The outcome of the strategy with this name.
    pub fn strategy(&self, name: &str) -> Result<&Outcome<'a>> {
        let found = self.outcomes.iter().find(|outcome| outcome.strategy == name);
        let known = self.outcomes.iter().map(|outcome| outcome.strategy);
        found.ok_or_else(|| Error::new(unknown("strategy", name, known)))
    }

    /// Each strategy's standing on a figure. Less is better, except of hits.
    ///
    /// Failing makes most figures look good, so only those that fail least, or tie for that, can lead.
    pub fn standings(&self, metric: Metric) -> Vec<Standing> {
        let mut leaders: Vec<usize> = (0..self.outcomes.len()).collect();
        leaders.retain(|nth| self.outcomes[*nth].collapses() == 0);
        for metric in [Metric::FailedShare, metric] {
            let estimates: Vec<_> = leaders.iter().map(|nth| self.outcomes[*nth].estimate(metric)).collect();
            let cost = |estimate: &Estimate| badness(metric, estimate.mean);
            if let Some(best) = estimates.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))) {
                let mut estimates = estimates.iter();
                leaders.retain(|_| estimates.next().is_some_and(|own| own.ties_with(best)));
            }
        }
        let standing = |(nth, outcome): (usize, &Outcome<'_>)| match leaders.contains(&nth) {
            true if leaders.len() == 1 => Standing::Best,
            true => Standing::Tie,
            false if outcome.collapses() > 0 => Standing::Collapsed,
            false => Standing::Worse,
        };
        self.outcomes.iter().enumerate().map(standing).collect()
    }
}
