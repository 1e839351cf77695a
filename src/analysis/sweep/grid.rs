//! What a sweep is to run: its points, each checked, and a numbered slot for every run.

use super::digest::Digester;
use super::{Setting, Vary, in_order};
use crate::error::{Error, Result};
use crate::scenario::{Override, Scenario};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// How many points a thread checks at a time.
const PIECE: usize = 8;

/// Every combination of the values of some axes, over one scenario.
#[derive(Clone, Debug)]
pub struct Grid {
    scenario: Scenario,
    axes: Vec<Vary>,
    /// A new stretch begins only where the shape changes, so most grids have one.
    stretches: Vec<Stretch>,
    /// Of the scenarios of all points.
    digest: u64,
}

/// Which runs a point has. An axis may change even that.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    pub seed: u64,
    pub strategies: Vec<String>,
    pub first_run: u32,
    pub runs: u32,
}

#[derive(Clone, Debug)]
struct Stretch {
    first_point: usize,
    first_slot: u64,
    shape: Shape,
}

impl Shape {
    fn of(scenario: &Scenario) -> Shape {
        let strategies = scenario.strategies.iter().map(|strategy| strategy.name.clone()).collect();
        Shape { seed: scenario.seed, strategies, first_run: 1, runs: scenario.runs }
    }

    fn slots(&self) -> u64 {
        self.strategies.len() as u64 * u64::from(self.runs)
    }

    /// The strategy and the run's number in the point's `nth` slot.
    pub fn task(&self, nth: u64) -> (usize, u32) {
        let runs = u64::from(self.runs);
        ((nth / runs) as usize, self.first_run + (nth % runs) as u32)
    }
}

impl Grid {
    /// The most points that a sweep may have.
    pub const MOST_POINTS: usize = super::vary::MOST_POINTS;
    /// The most runs that a sweep may have, over all its points and strategies.
    pub const MOST_RUNS: u64 = 10_000_000;

    /// Checks the scenario at every point, so that a bad value is refused before anything runs.
    pub fn new(scenario: &Scenario, axes: impl IntoIterator<Item = Vary>) -> Result<Grid> {
        scenario.validate()?;
        let axes = axes.into_iter().map(|axis| axis.rounded(scenario)).collect::<Result<Vec<_>>>()?;
        let points: f64 = axes.iter().map(|axis| axis.settings().len() as f64).product();
        if axes.is_empty() || points > Grid::MOST_POINTS as f64 {
            let most = Grid::MOST_POINTS;
            return Err(Error::new(match axes.len() {
                0 => "a sweep needs a key to vary".into(),
                _ => format!("a sweep may have {most} points at most, and this one has {points}"),
            }));
        }
        let mut grid = Grid { scenario: scenario.clone(), axes, stretches: Vec::new(), digest: 0 };
        grid.refuse_idle_axes()?;
        grid.survey()?;
        Ok(grid)
    }

    /// With only this replication at each point, counted from 1.
    pub fn replaying(mut self, run: u32) -> Grid {
        for Stretch { first_point, first_slot, shape } in &mut self.stretches {
            (shape.first_run, shape.runs) = (run, 1);
            *first_slot = *first_point as u64 * shape.slots();
        }
        self
    }

    fn refuse_idle_axes(&self) -> Result<()> {
        let first = self.scenario_at(0)?;
        let mut stride = 1;
        for (nth, axis) in self.axes.iter().enumerate().rev() {
            if self.axes[..nth].iter().any(|other| other.plain_path() == axis.plain_path()) {
                return Err(Error::about(axis.path(), "is varied twice; put all its values in one list"));
            }
            if let [one, other, ..] = axis.settings()
                && self.scenario_at(stride)? == first
            {
                let (one, other) = (&one.text, &other.text);
                let cause = "they mean the same, or a later axis overrides this one";
                return Err(Error::about(
                    axis.path(),
                    format!("`{one}` and `{other}` change nothing: {cause}"),
                ));
            }
            stride *= axis.settings().len();
        }
        Ok(())
    }

    fn survey(&mut self) -> Result<()> {
        let points = self.point_count();
        if !self.axes.iter().any(|axis| axis.plain_path() == "runs") {
            refuse_too_many(points as u64 * Shape::of(&self.scenario_at(0)?).slots())?;
        }
        let digester = Digester::new(&self.scenario);
        let look = |point| {
            let scenario = self.scenario_at(point)?;
            if !scenario.request_names().eq(self.scenario.request_names()) {
                return Err(Error::new("a sweep cannot add, remove or rename classes of keys"));
            }
            Ok((point, Shape::of(&scenario), digester.digest(scenario)))
        };
        let (mut hasher, mut stretches, mut first_slot) = (DefaultHasher::new(), Vec::<Stretch>::new(), 0);
        for looked in in_order(points, PIECE, |piece| piece.map(look).collect::<Vec<_>>()).flatten() {
            let (first_point, shape, digest) = looked?;
            digest.hash(&mut hasher);
            let (last, slots) = (stretches.last().map(|last| &last.shape), shape.slots());
            if last.is_some_and(|last| last.strategies.len() != shape.strategies.len()) {
                return Err(Error::new("every point of a sweep must have the same number of strategies"));
            }
            if last != Some(&shape) {
                stretches.push(Stretch { first_point, first_slot, shape });
            }
            first_slot += slots;
            refuse_too_many(first_slot)?;
        }
        (self.stretches, self.digest) = (stretches, hasher.finish());
        Ok(())
    }

    /// The scenario before any axis has changed it.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// The axes.
    pub fn axes(&self) -> &[Vary] {
        &self.axes
    }

    /// How many points it has.
    pub fn point_count(&self) -> usize {
        self.axes.iter().map(|axis| axis.settings().len()).product()
    }

    /// How many runs it has in all.
    pub fn run_count(&self) -> u64 {
        self.slots_at(self.point_count() - 1).1.end
    }

    /// The one replication that it [replays](Grid::replaying), if it does not run them all.
    pub fn replayed(&self) -> Option<u32> {
        let Shape { first_run, runs, .. } = self.stretches[0].shape;
        let usual = self.scenario_at(0).map_or(runs, |scenario| scenario.runs);
        (first_run > 1 || runs != usual).then_some(first_run)
    }

    /// The strategies' names. One whose name an axis changes goes by its place, as `strategy 1`.
    pub fn strategy_names(&self) -> Vec<String> {
        let name = |(nth, name): (usize, &String)| {
            let stays = self.stretches.iter().all(|stretch| stretch.shape.strategies[nth] == *name);
            if stays { name.clone() } else { format!("strategy {}", nth + 1) }
        };
        self.stretches[0].shape.strategies.iter().enumerate().map(name).collect()
    }

    /// Which value of each axis a point has, counted from 0.
    pub(crate) fn position(&self, mut point: usize) -> Vec<usize> {
        let mut position = vec![0; self.axes.len()];
        for (nth, axis) in position.iter_mut().zip(&self.axes).rev() {
            (point, *nth) = (point / axis.settings().len(), point % axis.settings().len());
        }
        position
    }

    /// The value of each axis at a point.
    pub fn settings_at(&self, point: usize) -> Vec<&Setting> {
        self.axes.iter().zip(self.position(point)).map(|(axis, nth)| &axis.settings()[nth]).collect()
    }

    /// A point as people name it: `traffic.rps=1000, db.pool=5`.
    pub fn label(&self, point: usize) -> String {
        self.overrides(point).iter().map(Override::to_string).collect::<Vec<_>>().join(", ")
    }

    fn overrides(&self, point: usize) -> Vec<Override> {
        let settings = self.axes.iter().zip(self.settings_at(point));
        settings.map(|(axis, setting)| Override::new(axis.path(), &setting.text)).collect()
    }

    /// The scenario of a point. Running it gives the same runs, with their timelines.
    pub fn scenario_at(&self, point: usize) -> Result<Scenario> {
        self.scenario.changed(&self.overrides(point)).map_err(|error| error.at(self.label(point)))
    }

    pub(super) fn slots_at(&self, point: usize) -> (&Shape, Range<u64>) {
        let Stretch { first_point, first_slot, shape } =
            &self.stretches[self.stretches.partition_point(|stretch| stretch.first_point <= point) - 1];
        let start = first_slot + (point - first_point) as u64 * shape.slots();
        (shape, start..start + shape.slots())
    }

    pub(super) fn point_of(&self, slot: u64) -> usize {
        let Stretch { first_point, first_slot, shape } =
            &self.stretches[self.stretches.partition_point(|stretch| stretch.first_slot <= slot) - 1];
        first_point + ((slot - first_slot) / shape.slots()) as usize
    }

    /// All the data that decides what is in which slot.
    pub(super) fn identity(&self) -> impl Hash {
        (self.digest, self.stretches[0].shape.first_run, self.run_count())
    }
}

fn refuse_too_many(runs: u64) -> Result<()> {
    if runs <= Grid::MOST_RUNS {
        return Ok(());
    }
    Err(Error::new(format!(
        "a sweep may have {} runs at most, and points × strategies × runs come to {runs} here",
        Grid::MOST_RUNS
    )))
}
