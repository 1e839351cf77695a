//! A scenario over a grid of values: points × strategies × runs.
//!
//! ```
//! use stampede_sim::analysis::sweep::{Grid, Vary};
//! use stampede_sim::{Metric, Preset, Scenario};
//!
//! let scenario = Scenario::flash_sale().with_strategies([Preset::Xfetch]);
//! let sweep = Grid::new(&scenario, [Vary::log("strategy.beta", 0.5, 4, 4)?])?.run()?;
//! for point in sweep.points() {
//!     let point = point?;
//!     let queries = point.strategy("xfetch")?.estimate(Metric::DbQueries);
//!     println!("beta {}: {} queries, 95% in {:?}", point.settings[0].text, queries.mean, queries.interval());
//! }
//! # Ok::<(), stampede_sim::Error>(())
//! ```

mod batches;
mod causes;
mod digest;
mod files;
mod grid;
mod journal;
mod point;
mod range;
mod record;
mod schedule;
mod setting;
mod shard;
mod vary;

pub(crate) use batches::in_order;
pub(crate) use causes::Incidents;
pub use grid::Grid;
pub use journal::Journal;
pub(crate) use point::badness;
pub use point::{Outcome, Point, Standing};
pub use setting::Setting;
#[doc(hidden)]
pub use setting::Unit;
pub use shard::Shard;
pub use vary::Vary;

use crate::analysis::Control;
use crate::error::Result;
use crate::scenario::Metric;
use crate::simulation::Run;
use std::ops::Range;

impl Journal<'_> {
    /// Does all runs that are missing. The result is the same however the work was split or interrupted.
    pub fn finish(self, control: &Control) -> Result<Sweep> {
        Ok(Sweep { journal: self.completed(control)?, shown: Sweep::USUAL.into() })
    }
}

impl Grid {
    /// Runs it all on rayon's threads, whose number does not change the result. It touches no file, and
    /// keeps half a kilobyte for each run. A [`Journal`] keeps them on disk.
    pub fn run(&self) -> Result<Sweep> {
        self.run_with(&Control::new())
    }

    /// As [`run`](Grid::run), under a [`Control`].
    pub fn run_with(&self, control: &Control) -> Result<Sweep> {
        Journal::in_memory(self).finish(control)
    }
}

/// The runs of a whole [`Grid`]. Those of a [`Journal`] stay on disk, which is why reading them can fail.
pub struct Sweep {
    journal: Journal<'static>,
    shown: Vec<Metric>,
}

impl Sweep {
    /// The figures that a report shows, unless it is [told otherwise](Sweep::showing).
    pub const USUAL: [Metric; 4] =
        [Metric::WorstP99Ms, Metric::Failed, Metric::PeakDbRunning, Metric::DbQueries];

    /// What was run.
    pub fn grid(&self) -> &Grid {
        &self.journal.grid
    }

    /// Chooses the figures of the report's tables and charts. The first one ranks the strategies.
    pub fn showing(mut self, metrics: impl IntoIterator<Item = Metric>) -> Sweep {
        let mut shown = Vec::new();
        for metric in metrics {
            if !shown.contains(&metric) {
                shown.push(metric);
            }
        }
        if !shown.is_empty() {
            self.shown = shown;
        }
        self
    }

    /// The figures of the report's tables and charts.
    pub fn shown(&self) -> &[Metric] {
        &self.shown
    }

    /// Every point with its estimates. The last axis changes fastest.
    pub fn points(&self) -> impl Iterator<Item = Result<Point<'_>>> {
        (0..self.grid().point_count()).map(|index| self.point(index))
    }

    /// The point of this [index](Point::index), which must be below [`Grid::point_count`].
    pub fn point(&self, index: usize) -> Result<Point<'_>> {
        Point::gather(&self.journal, index)
    }

    /// The runs at a point, strategy by strategy. They have figures, but no timeline and no moments.
    pub fn runs_at(&self, point: usize) -> impl Iterator<Item = Result<Run>> {
        self.runs_in(self.grid().slots_at(point).1).map(|each| Ok(each?.1))
    }

    /// For each strategy at a point: its name, its number of runs, and their incidents by cause.
    pub(crate) fn incidents_at(&self, point: usize) -> Result<Vec<(&str, u32, Vec<Incidents>)>> {
        let (shape, slots) = self.grid().slots_at(point);
        let mut sums =
            Vec::from_iter(shape.strategies.iter().map(|name| (name.as_str(), shape.runs, Vec::new())));
        for (nth, causes) in (0..).zip(self.journal.read(slots, record::decode_causes)) {
            let sum = &mut sums[shape.task(nth).0].2;
            *sum = Incidents::added_up(std::mem::take(sum).into_iter().chain(causes?));
        }
        Ok(sums)
    }

    /// Some of all the runs, each with its point.
    pub(crate) fn runs_in(&self, slots: Range<u64>) -> impl Iterator<Item = Result<(usize, Run)>> {
        slots.clone().zip(self.journal.read(slots, record::decode)).map(|(slot, record)| {
            let point = self.grid().point_of(slot);
            let (shape, own) = self.grid().slots_at(point);
            let ((strategy, number), mut classes) = (shape.task(slot - own.start), record?);
            let (strategy, figures) = (shape.strategies[strategy].clone(), classes.remove(0));
            Ok((point, Run { strategy, seed: shape.seed, number, figures, classes, ..Run::default() }))
        })
    }
}

impl std::fmt::Debug for Sweep {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sweep").field(self.grid()).finish()
    }
}
