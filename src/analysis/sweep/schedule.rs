//! Fans the runs of a grid across rayon's threads.

use super::Grid;
use crate::analysis::{Control, Runner};
use crate::error::{Error, Result};
use crate::scenario::Scenario;
use crate::simulation::{Run, Watch};
use rayon::prelude::*;
use std::sync::{Arc, OnceLock};

/// How many points are worked on side by side, with their scenarios in memory.
const BLOCK: usize = 64;

struct Task {
    point: usize,
    slot: u64,
    strategy: usize,
    number: u32,
    /// Made by the first thread that needs it, and dropped with the point's last task.
    scenario: Arc<OnceLock<Result<Scenario>>>,
}

impl Grid {
    /// Runs the slots that are `due`. A thread takes one run at a time, so none idles while any is left.
    pub(super) fn perform(
        &self,
        due: impl Fn(u64) -> bool + Sync,
        keep: impl Fn(u64, &Run) -> Result<()> + Sync,
        control: &Control,
    ) -> Result<()> {
        let runner = Runner::new(control).evenly_mixed();
        runner.expect((0..self.run_count()).filter(|slot| due(*slot)).count() as u64);
        self.tasks().filter(|task| due(task.slot)).par_bridge().try_for_each(|task| {
            let scenario = task.scenario.get_or_init(|| self.scenario_at(task.point)).as_ref();
            let scenario = scenario.map_err(Error::clone)?;
            let run = runner.run(scenario, &scenario.strategies[task.strategy], task.number, Watch::Nothing);
            keep(task.slot, &run.map_err(|error| error.at(self.label(task.point)))?)
        })
    }

    /// Cheap and costly runs are mixed from the start, which keeps the estimate of the time left honest:
    /// a block samples the whole grid, and does each point's first run before any second one.
    fn tasks(&self) -> impl Iterator<Item = Task> + Send {
        let (points, strategies) = (self.point_count(), self.slots_at(0).0.strategies.len());
        let blocks = points.div_ceil(BLOCK);
        (0..blocks).flat_map(move |block| {
            let members: Vec<(usize, Arc<_>)> =
                (block..points).step_by(blocks).map(|point| (point, Arc::default())).collect();
            let rounds = members.iter().map(|(point, _)| self.slots_at(*point).0.runs).max().unwrap_or(0);
            let round_size = (members.len() * strategies) as u64;
            (0..u64::from(rounds) * round_size).filter_map(move |nth| {
                let (round, within) = (nth / round_size, (nth % round_size) as usize);
                let (point, scenario) = &members[within % members.len()];
                let (shape, slots) = self.slots_at(*point);
                let runs = u64::from(shape.runs);
                let offset = (within / members.len()) as u64 * runs + round;
                let (strategy, number) = shape.task(offset);
                let (point, slot, scenario) = (*point, slots.start + offset, Arc::clone(scenario));
                (round < runs).then_some(Task { point, slot, strategy, number, scenario })
            })
        })
    }
}
