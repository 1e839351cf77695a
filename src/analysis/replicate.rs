//! Every strategy of a scenario, run several times.

use super::incidents::settle_runs;
use super::{Control, Estimate, Runner};
use crate::engine::Time;
use crate::error::{Result, unknown};
use crate::scenario::{Contender, Metric, Scenario};
use crate::simulation::{Run, Timeline, Watch};
use rayon::prelude::*;
use std::ops::{Index, Range, RangeInclusive};
use std::sync::{Mutex, PoisonError};

/// The runs of one strategy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replications {
    /// The strategy.
    pub strategy: Contender,
    /// Its runs in order, without their timelines.
    pub runs: Vec<Run>,
    /// The [worst](crate::simulation::Figures::compare_severity) of them, with its timeline.
    pub worst: Run,
}

impl Replications {
    /// Of runs that were made elsewhere, such as on real servers. `None` if there are none.
    #[doc(hidden)]
    pub fn of(strategy: &Contender, runs: Vec<Run>) -> Option<Replications> {
        let worst = runs.iter().max_by(|a, b| a.figures.compare_severity(&b.figures))?.clone();
        Some(Replications { strategy: strategy.clone(), runs, worst })
    }

    /// A figure over all the runs.
    pub fn estimate(&self, metric: Metric) -> Estimate {
        Estimate::of(self.runs.iter().map(|run| run[metric]))
    }

    /// The same for one class of keys, by its place in [`Scenario::class_names`]. Only
    /// [some figures](crate::simulation::Figures::PER_CLASS) are kept by class.
    pub fn class_estimate(&self, class: usize, metric: Metric) -> Estimate {
        Estimate::of(self.runs.iter().map(|run| run.classes.get(class).unwrap_or(&run.figures)[metric]))
    }

    /// A figure's mean over the runs.
    pub fn mean(&self, metric: Metric) -> f64 {
        self.estimate(metric).mean
    }
}

/// The runs of every strategy of a scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// What was run.
    pub scenario: Scenario,
    /// In the scenario's order.
    pub strategies: Vec<Replications>,
}

impl Comparison {
    #[doc(hidden)]
    pub fn of(scenario: Scenario, strategies: Vec<Replications>) -> Comparison {
        Comparison { scenario, strategies }
    }

    /// The runs of the strategy with this name.
    pub fn strategy(&self, name: &str) -> Option<&Replications> {
        self.strategies.iter().find(|replications| replications.strategy.name == name)
    }

    /// Replays each strategy's worst run for the timeline of a span of it, in buckets as fine as that allows.
    pub(crate) fn close_ups(
        &self,
        span: impl Fn(&Run) -> Range<Time> + Sync,
        control: &Control,
    ) -> Result<Vec<Timeline>> {
        let runner = Runner::new(control);
        let replay = |each: &Replications| {
            runner.run(&self.scenario, &each.strategy, each.worst.number, Watch::Only(span(&each.worst)))
        };
        self.strategies.par_iter().map(|each| Ok(replay(each)?.timeline)).collect()
    }
}

/// As [`Comparison::strategy`], for a name that must be there: `comparison["naive"].mean(Metric::Failed)`.
impl Index<&str> for Comparison {
    type Output = Replications;

    fn index(&self, name: &str) -> &Replications {
        let known = self.strategies.iter().map(|each| each.strategy.name.as_str());
        self.strategy(name).unwrap_or_else(|| panic!("{}", unknown("strategy", name, known)))
    }
}

/// Runs every strategy `scenario.runs` times, on rayon's threads. Their number does not change the result.
pub fn run(scenario: &Scenario) -> Result<Comparison> {
    run_with(scenario, 1..=scenario.runs, &Control::new())
}

/// As [`run`], for these replications only.
pub fn run_with(scenario: &Scenario, numbers: RangeInclusive<u32>, control: &Control) -> Result<Comparison> {
    scenario.validate()?;
    let runner = Runner::new(control);
    runner.expect((numbers.clone().count() * scenario.strategies.len()) as u64);
    let replicate = |strategy: &Contender| {
        let worst = Mutex::new(None::<Run>);
        let one = |number| {
            let mut run = runner.run(scenario, strategy, number, Watch::Everything)?;
            let (timeline, latency_tail) =
                (std::mem::take(&mut run.timeline), std::mem::take(&mut run.latency_tail));
            let mut worst = worst.lock().unwrap_or_else(PoisonError::into_inner);
            let is_worse = |other: &Run| {
                run.figures.compare_severity(&other.figures).then(other.number.cmp(&number)).is_gt()
            };
            if worst.as_ref().is_none_or(is_worse) {
                *worst = Some(Run { timeline, latency_tail, ..run.clone() });
            }
            Ok(run)
        };
        let mut runs: Vec<Run> = numbers.clone().into_par_iter().map(one).collect::<Result<_>>()?;
        settle_runs(&runner, scenario, strategy, &mut runs)?;
        let mut worst = worst.into_inner().unwrap_or_else(PoisonError::into_inner).unwrap_or_default();
        if let Some(settled) = runs.iter().find(|run| run.number == worst.number) {
            worst.incidents.clone_from(&settled.incidents);
        }
        Ok(Replications { strategy: strategy.clone(), runs, worst })
    };
    let strategies = scenario.strategies.par_iter().map(replicate).collect::<Result<_>>()?;
    Ok(Comparison { scenario: scenario.clone(), strategies })
}
