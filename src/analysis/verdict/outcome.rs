//! What a verdict says.

use super::{Finding, Interval};
use crate::analysis::Sightings;
use crate::engine::Time;
use crate::scenario::Metric;
use crate::simulation::Figures;

/// What a verdict comes to, from good to bad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    /// The limits are shown to hold.
    Pass,
    /// The work that was allowed ran out first, or the job was cancelled.
    Undecided,
    /// They do not hold, or it stayed too close to call.
    Fail,
}

/// How one strategy stands against all the limits.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// What the system does when it is left running. A drill has none.
    pub long_run: Option<LongRun>,
    /// The decision on what happens only once, if anything does.
    pub story: Option<Decision>,
    /// How often that story was run.
    pub runs: u32,
    /// How many of those runs kept every limit.
    pub kept: u32,
    /// One for each limit in force, and last one for collapse, which no scenario can allow.
    pub findings: Vec<Finding>,
    /// What the incidents of the story came from, added up over its runs. They have no rate.
    pub story_causes: Vec<Cause>,
    /// When those of the long run came.
    pub(crate) sightings: Sightings,
}

/// What was seen of a system that was left running.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LongRun {
    /// The decision on this evidence alone.
    pub decision: Decision,
    /// The time in which there must be less than one breach.
    pub horizon: Time,
    /// How long the system was simulated.
    pub looked: Time,
    /// How long it was simulated with every key and event.
    pub in_full: Time,
    /// If long tails were left out for the rest of the time: how many keys were not.
    pub keys_throughout: Option<u32>,
    /// If some keys reload too often to be simulated for all that time: for how long the hottest of each class was.
    pub with_busy_keys: Option<Time>,
    /// If events were sampled: how many stretches with events were simulated in full, and how many there were.
    pub events_in_full: Option<(u32, u32)>,
    /// How many breaches were seen. One lasts from when a limit is broken until the system has recovered.
    pub breaches: u32,
    /// How many come in a horizon.
    pub per_horizon: Interval,
    /// What the incidents came from, the most harmful first.
    pub causes: Vec<Cause>,
    /// The figures that are counts, such as [`Metric::DbQueries`], for an average second.
    pub per_second: Figures,
    /// The work of three clean horizons, as a multiple of what the scenario's `effort` allows.
    pub(crate) cost_of_a_pass: f64,
}

/// The incidents that had one cause. Where events were sampled, the numbers are scaled up to all of them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cause {
    /// As in [`Incident::cause`](crate::simulation::Incident::cause).
    pub cause: String,
    /// The class whose keys began them.
    pub class: Option<String>,
    /// How many there were.
    pub count: f64,
    /// How many of them broke a limit by themselves.
    pub breaches: f64,
    /// The length of the longest.
    pub longest: Time,
    /// The requests that failed in them.
    pub failed: f64,
    /// How many come in a horizon.
    pub per_horizon: f64,
    /// How many of those break a limit by themselves.
    pub breaches_per_horizon: f64,
    /// The share of the long run's time that those breaches last.
    pub share_of_time: f64,
    /// The largest share that they spend of any limit on a share or a percentile, if there is such a limit.
    pub budget_share: Option<f64>,
}

impl LongRun {
    /// The longest horizon in which it has shown less than one breach.
    pub fn shown(&self) -> Time {
        self.horizon.scaled(1.0 / self.per_horizon.high)
    }
}

impl Verdict {
    /// The worse of the decisions on the long run and on the story.
    pub fn decision(&self) -> Decision {
        self.long_run.as_ref().map(|it| it.decision).max(self.story).unwrap_or(Decision::Undecided)
    }

    /// Whether the limits are shown to hold. An undecided verdict is no pass.
    pub fn passed(&self) -> bool {
        self.decision() == Decision::Pass
    }

    /// Whether they are known not to.
    pub fn failed(&self) -> bool {
        self.decision() == Decision::Fail
    }

    /// How many runs or pieces collapsed.
    pub fn collapses(&self) -> u32 {
        self.findings.last().map_or(0, |collapse| collapse.broken)
    }

    /// The findings whose limit was broken at least once.
    pub fn breaches(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.broken > 0)
    }

    /// Whether a broken limit has spent more than its whole error budget.
    pub(crate) fn is_overspent(&self) -> bool {
        self.breaches().any(|it| it.budget_share.is_some_and(|share| share.estimate > 1.0))
    }

    /// The broken limit whose incident it tells of.
    pub(crate) fn told(&self) -> Option<&Finding> {
        [self.decisive()].into_iter().chain(self.breaches()).find(|it| it.broken > 0 && it.incident.is_some())
    }

    /// What decides it: a collapse, or else the limit that is broken most often, or else the one that is nearest.
    pub fn decisive(&self) -> &Finding {
        let weight = |it: &Finding| {
            let is_over_budget = it.budget_share.is_some_and(|share| share.low > 1.0);
            (
                it.metric == Metric::Collapsed && it.broken > 0,
                it.broken_runs,
                is_over_budget,
                it.broken,
                it.excess(),
            )
        };
        let heaviest =
            self.findings.iter().reduce(|best, next| if weight(next) > weight(best) { next } else { best });
        heaviest.expect("there is always a finding for collapse")
    }
}
