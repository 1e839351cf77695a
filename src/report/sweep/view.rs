//! A sweep reduced to what a chart has room for.

use crate::analysis::Estimate;
use crate::analysis::sweep::{Setting, Sweep, Unit, Vary, badness};
use crate::error::Result;
use crate::report::chart::MOST_STRATEGIES;
use crate::scenario::Metric;

const MOST_ON_A_LINE: usize = 200;
const MOST_ON_A_SIDE: usize = 30;
const MOST_FACETS: usize = 9;

/// Some of the grid's axes, laid along one direction of a chart. Neighbours share a place if they must.
pub(super) struct Direction<'a> {
    /// Each with its place in the grid, and the places of its values in rising order.
    axes: Vec<(usize, &'a Vary, Vec<usize>)>,
    /// How many combinations of values share a place.
    group: usize,
    pub places: usize,
}

impl<'a> Direction<'a> {
    fn new(axes: &[(usize, &'a Vary)], most: usize) -> Self {
        let sorted = |(nth, axis): &(usize, &'a Vary)| {
            let mut order: Vec<usize> = (0..axis.settings().len()).collect();
            if axis.unit() != Unit::Word {
                order.sort_by(|a, b| axis.settings()[*a].number.total_cmp(&axis.settings()[*b].number));
            }
            (*nth, *axis, order)
        };
        let count: usize = axes.iter().map(|(_, axis)| axis.settings().len()).product();
        let group = count.div_ceil(most);
        Direction { axes: axes.iter().map(sorted).collect(), group, places: count.div_ceil(group) }
    }

    /// Gives a point's place from its position in the grid.
    fn locator(&self) -> impl Fn(&[usize]) -> usize {
        let ranks = |(nth, _, order): &(usize, &Vary, Vec<usize>)| {
            let mut ranks = vec![0; order.len()];
            order.iter().enumerate().for_each(|(rank, value)| ranks[*value] = rank);
            (*nth, ranks)
        };
        let ranks: Vec<_> = self.axes.iter().map(ranks).collect();
        move |position| {
            ranks.iter().fold(0, |sum, (nth, ranks)| sum * ranks.len() + ranks[position[*nth]]) / self.group
        }
    }

    /// The first of its axes.
    pub fn axis(&self) -> &'a Vary {
        self.axes[0].1
    }

    /// The values with which a place begins.
    pub fn settings(&self, place: usize) -> Vec<(&'a str, &'a Setting)> {
        let (mut rest, mut settings) = (place * self.group, Vec::new());
        for (_, axis, order) in self.axes.iter().rev() {
            settings.insert(0, (axis.path(), &axis.settings()[order[rest % order.len()]]));
            rest /= order.len();
        }
        settings
    }

    /// The value of its first axis at each place.
    pub fn values(&self) -> impl Iterator<Item = &'a Setting> {
        (0..self.places).map(|place| self.settings(place)[0].1)
    }
}

/// The first axis runs across, the second up, and the others from one panel to the next.
pub(super) struct View<'a> {
    pub across: Direction<'a>,
    pub up: Direction<'a>,
    pub facets: Direction<'a>,
    pub strategies: Vec<String>,
    /// Those that the sweep shows, and those that a rank needs.
    metrics: Vec<Metric>,
    estimates: Vec<Option<Estimate>>,
}

/// A place in a chart, for one strategy.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    pub strategy: usize,
    pub facet: usize,
    pub up: usize,
    pub across: usize,
}

impl<'a> View<'a> {
    pub fn of(sweep: &'a Sweep) -> Result<View<'a>> {
        let grid = sweep.grid();
        let mut axes: Vec<_> = grid.axes().iter().enumerate().collect();
        // An axis of one value needs no direction.
        axes.sort_by_key(|(_, axis)| axis.settings().len() == 1);
        axes.truncate(axes.iter().filter(|(_, axis)| axis.settings().len() > 1).count().max(1));
        let (plane, others) = axes.split_at(axes.len().min(2));
        let mut view = View {
            across: Direction::new(
                &plane[..1],
                if plane.len() == 1 { MOST_ON_A_LINE } else { MOST_ON_A_SIDE },
            ),
            up: Direction::new(&plane[1..], MOST_ON_A_SIDE),
            facets: Direction::new(others, MOST_FACETS),
            strategies: grid.strategy_names().into_iter().take(MOST_STRATEGIES).collect(),
            metrics: [sweep.shown(), &[Metric::Collapsed, Metric::FailedShare]].concat(),
            estimates: Vec::new(),
        };
        view.estimates = view.worst_estimates(sweep)?;
        Ok(view)
    }

    fn worst_estimates(&self, sweep: &Sweep) -> Result<Vec<Option<Estimate>>> {
        let mut estimates =
            vec![None::<Estimate>; self.index(Spot { strategy: self.strategies.len(), ..Spot::default() })];
        let locators = [&self.facets, &self.up, &self.across].map(Direction::locator);
        for point in sweep.points() {
            let point = point?;
            let position = sweep.grid().position(point.index);
            let [facet, up, across] = locators.each_ref().map(|locate| locate(&position));
            for (strategy, outcome) in point.outcomes.iter().take(self.strategies.len()).enumerate() {
                let kept = &mut estimates[self.index(Spot { strategy, facet, up, across })..];
                for (kept, &metric) in kept.iter_mut().zip(&self.metrics) {
                    let own = outcome.estimate(metric);
                    *kept = kept
                        .filter(|kept| badness(metric, kept.mean) >= badness(metric, own.mean))
                        .or(Some(own));
                }
            }
        }
        Ok(estimates)
    }

    fn index(&self, Spot { strategy, facet, up, across }: Spot) -> usize {
        let row = (strategy * self.facets.places + facet) * self.up.places + up;
        (row * self.across.places + across) * self.metrics.len()
    }

    /// Of the points that share a spot, the estimate with the worst mean.
    pub fn at(&self, spot: Spot, metric: Metric) -> Estimate {
        let nth = self.metrics.iter().position(|own| *own == metric);
        nth.and_then(|nth| self.estimates[self.index(spot) + nth]).expect("every spot has a point")
    }

    /// A figure's estimates at all spots.
    pub fn all(&self, metric: Metric) -> impl Iterator<Item = &Estimate> {
        let estimates = self.metrics.iter().cycle().zip(&self.estimates);
        estimates.filter(move |(own, _)| **own == metric).filter_map(|(_, estimate)| estimate.as_ref())
    }

    /// Whether any spot stands for several points.
    pub fn is_coarse(&self) -> bool {
        [&self.across, &self.up, &self.facets].iter().any(|direction| direction.group > 1)
    }
}
