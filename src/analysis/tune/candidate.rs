//! One strategy that a search tries, and how it has fared.

use super::Part;
use crate::analysis::{Finding, Trial, Trouble};
use crate::engine::Time;
use crate::error::Result;
use crate::scenario::{Contender, Metric, OnWrite, Override, Scenario};
use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

/// Where a candidate must keep the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Situation {
    /// The scenario itself, as [`check`](crate::check) judges it.
    AsWritten,
    /// A standard trouble.
    Drill(Trouble),
}

impl Situation {
    /// What `own` comes to in this situation.
    pub fn scenario(self, own: &Scenario) -> Result<Scenario> {
        match self {
            Situation::AsWritten => Ok(own.clone()),
            Situation::Drill(trouble) => trouble.scenario(own),
        }
    }
}

impl fmt::Display for Situation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Situation::AsWritten => f.write_str("the scenario"),
            Situation::Drill(trouble) => write!(f, "the {trouble} drill"),
        }
    }
}

/// A setting for each knob, or none for a knob of a part that is absent.
pub(super) type Choice = Vec<Option<usize>>;

/// Less is simpler, field by field.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Simplicity {
    pub part_count: usize,
    pub added_age: Time,
    pub parts: Vec<Part>,
    pub choice: Choice,
}

/// One strategy that a search has tried.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// What it is made of, in any class.
    pub parts: Vec<Part>,
    /// The keys in which it departs from look-aside caching in the scenario. A class may do without some.
    pub changes: Vec<Override>,
    /// The strategy of the classes that have none of their own in its [`scenario`](Candidate::scenario).
    pub strategy: Contender,
    /// The TTL in force under that.
    pub ttl: Time,
    /// A short look at each situation, the scenario itself first. They may stop at the first that fails.
    pub trials: Vec<(Situation, Trial)>,
    /// Its full trials, on random numbers that the search has not seen. Only the best candidates have any.
    pub confirmation: Vec<(Situation, Trial)>,
    /// Whether it is one of the scenario's own strategies.
    pub is_own: bool,
    pub(crate) scenario: Arc<Scenario>,
    pub(super) simplicity: Simplicity,
}

impl Candidate {
    /// Not yet run.
    pub(super) fn new(
        scenario: Scenario,
        parts: Vec<Part>,
        changes: Vec<Override>,
        simplicity: Simplicity,
    ) -> Self {
        let strategy = scenario.strategies[0].clone();
        let (ttl, scenario) = (strategy.parts.ttl.of(scenario.cache.ttl), Arc::new(scenario));
        let (trials, confirmation) = Default::default();
        Candidate { parts, changes, strategy, ttl, trials, confirmation, is_own: false, scenario, simplicity }
    }

    /// The same in another scenario, not yet run.
    pub(super) fn moved_to(&self, scenario: Scenario) -> Candidate {
        let moved =
            Candidate::new(scenario, self.parts.clone(), self.changes.clone(), self.simplicity.clone());
        Candidate { is_own: self.is_own, ..moved }
    }

    /// The scenario that was searched, with this candidate as its one strategy, and pinned to the classes that
    /// have other parts.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// Its fullest trial in the scenario itself.
    pub fn as_written(&self) -> &Trial {
        &self.confirmation.first().unwrap_or(&self.trials[0]).1
    }

    /// Its fullest trial in each situation that it has been in.
    pub fn fullest(&self) -> impl Iterator<Item = &(Situation, Trial)> + Clone {
        self.confirmation.iter().chain(self.trials.iter().skip(self.confirmation.len()))
    }

    /// The highest value of a figure in any of its runs, in any situation.
    pub fn highest(&self, metric: Metric) -> f64 {
        self.fullest().map(|(_, trial)| trial.highest[metric]).fold(0.0, f64::max)
    }

    /// Whether it has kept the limits so far.
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// The trials that it failed, or that could not confirm it.
    pub fn failures(&self) -> impl Iterator<Item = &(Situation, Trial)> {
        let screened =
            self.trials.iter().skip(self.confirmation.len()).filter(|(_, trial)| trial.verdict.failed());
        self.confirmation.iter().filter(|(_, trial)| !trial.verdict.passed()).chain(screened)
    }

    /// Whether it failed by serving an outdated value, although it keeps none on purpose.
    pub(super) fn has_stored_late(&self) -> bool {
        let keeps_old_values =
            [Part::StaleWindow, Part::LocalCache, Part::Fence].iter().any(|it| self.parts.contains(it));
        let is_late = |(_, trial): &(Situation, Trial)| {
            let metric = trial.verdict.decisive().metric;
            metric.is_about_staleness() && trial.highest[Metric::Outdated] > 0.0
        };
        !keeps_old_values && self.scenario.traffic.on_write != OnWrite::Ignore && self.failures().any(is_late)
    }

    pub(super) fn work(&self) -> f64 {
        self.trials.iter().chain(&self.confirmation).map(|(_, trial)| trial.work).sum()
    }

    /// Orders candidates from best to worst: by how far they got, how narrowly they failed, and simplicity.
    pub(super) fn standing(&self) -> impl Ord + use<> {
        (self.progress(), self.simplicity.clone())
    }

    /// Less for one that got further before it failed, or failed more narrowly.
    pub(super) fn progress(&self) -> (bool, Reverse<usize>, u64) {
        let verdicts = self.fullest().map(|(_, trial)| &trial.verdict);
        // A long run is made only after the story has passed.
        let cleared = verdicts
            .map(|it| if it.failed() { usize::from(it.story.is_some() && it.long_run.is_some()) } else { 2 });
        (!self.passed(), Reverse(if self.passed() { 0 } else { cleared.sum() }), self.miss())
    }

    /// How far it is over the limits and how often, in steps of 5%.
    pub(super) fn miss(&self) -> u64 {
        let size = |finding: &Finding| match finding.metric {
            Metric::Collapsed => 1e3,
            _ if finding.limit == 0.0 => libm::log1p(finding.worst),
            _ => libm::log(finding.excess()),
        };
        let breaches = self.failures().flat_map(|(_, trial)| trial.verdict.breaches());
        let rates = self
            .failures()
            .filter_map(|(_, trial)| Some(trial.verdict.long_run.as_ref()?.per_horizon.estimate));
        ((breaches.map(size).sum::<f64>() + rates.map(libm::log1p).sum::<f64>() / 2.0) / 0.05) as u64
    }
}
