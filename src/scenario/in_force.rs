//! The limits in force: those that a scenario states, those of its classes, and those that silence implies.

use super::Metric::{self, *};
use super::{Limits, Scenario, why_unbreakable};
use crate::error::{Error, Result};

/// In force where nothing limits the database.
const LONGEST_BACKLOG_S: f64 = 10.0;

/// `recovery_s` is among both, since it says for how long requests may fail or queue.
const ON_FAILURES: [Metric; 3] = [Failed, FailedShare, RecoveryS];
const ON_THE_DATABASE: [Metric; 6] =
    [DbBacklogS, PeakDbRunning, PeakPoolWaiting, PeakDbCpu, DbQueries, RecoveryS];

/// Over what time a limit on a figure holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Holds {
    /// A peak holds at every moment.
    Always,
    /// A mean, share or percentile holds over the horizon, as an SLO does.
    OnAverage,
    /// A count holds in any stretch of `duration`.
    InEachStretch,
    /// These figures describe one run from its start to its end, and mean nothing in a longer one.
    AsWritten,
}

impl Metric {
    pub(crate) fn holds(self) -> Holds {
        match self {
            Unrecovered | ObservedError | MeanLeadS => Holds::AsWritten,
            MeanMs => Holds::OnAverage,
            _ if self.quantile().is_some() => Holds::OnAverage,
            _ if self == Collapsed || self.name().starts_with("peak_") => Holds::Always,
            _ if self.unit() == "%" => Holds::OnAverage,
            _ if self.unit().is_empty() => Holds::InEachStretch,
            _ => Holds::Always,
        }
    }

    /// Whether it says how old a value was when it was served.
    pub(crate) fn is_an_age(self) -> bool {
        self.unit() == "s" && self.name().starts_with("max_")
    }

    /// For a percentile over the whole run, the share of requests that are at most that slow.
    pub(crate) fn quantile(self) -> Option<f64> {
        [(P50Ms, 0.5), (P95Ms, 0.95), (P99Ms, 0.99), (P999Ms, 0.999)]
            .into_iter()
            .find_map(|(metric, share)| (metric == self).then_some(share))
    }
}

/// The most that one figure may be, and for whom.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub metric: Metric,
    pub most: f64,
    /// The classes and pages that it holds for. Empty for a figure of the whole system.
    pub classes: Vec<usize>,
    /// The class or page whose own it is.
    pub owner: Option<usize>,
}

impl Limit {
    /// For a limit that holds on average, its error budget: how much each request may add to the figure. For a
    /// percentile, that is the share of requests that may be slower.
    pub fn allowance(&self) -> f64 {
        self.metric.quantile().map_or(self.most, |share| 1.0 - share)
    }
}

/// The own limits of each class and page.
fn own_limits(scenario: &Scenario) -> impl Iterator<Item = &Limits> {
    let of_classes = scenario.classes.iter().map(|class| &class.limits);
    [&scenario.traffic.limits]
        .into_iter()
        .chain(of_classes)
        .chain(scenario.pages.iter().map(|page| &page.limits))
}

pub(crate) fn has_limits(scenario: &Scenario) -> bool {
    own_limits(scenario).chain([&scenario.limits]).any(|limits| !limits.is_empty())
}

/// `[limits]`, with what its silence implies.
pub(crate) fn shared_limits(scenario: &Scenario) -> Limits {
    let mut limits = scenario.limits.clone();
    let guards = |metric: &Metric| {
        scenario
            .limits
            .get(metric)
            .is_some_and(|most| most.is_finite() && why_unbreakable(scenario, *metric, *most).is_none())
    };
    if !ON_FAILURES.iter().any(guards) && !limits.contains_key(&FailedShare) {
        limits.entry(Failed).or_insert(0.0);
    }
    if !ON_THE_DATABASE.iter().any(guards) {
        limits.entry(DbBacklogS).or_insert(LONGEST_BACKLOG_S);
    }
    limits
}

/// Whether any limit holds on average, and so has an error budget.
pub(crate) fn has_error_budget(scenario: &Scenario) -> bool {
    limits_in_force(scenario).iter().any(|limit| limit.metric.holds() == Holds::OnAverage)
}

/// Those of the whole scenario, then each class's own, and last that on collapse, which nothing lifts.
pub(crate) fn limits_in_force(scenario: &Scenario) -> Vec<Limit> {
    let own: Vec<&Limits> = own_limits(scenario).collect();
    let replaces = |limits: &Limits, metric: Metric| match metric {
        Failed | FailedShare => limits.contains_key(&Failed) || limits.contains_key(&FailedShare),
        _ => limits.contains_key(&metric),
    };
    let shared = shared_limits(scenario).into_iter().filter_map(|(metric, most)| {
        let classes: Vec<usize> = (0..own.len()).filter(|class| !replaces(own[*class], metric)).collect();
        let is_for_the_whole = !Metric::PER_CLASS.contains(&metric)
            || (metric.holds() == Holds::InEachStretch && classes.len() == own.len());
        let limit = |classes| Limit { metric, most, classes, owner: None };
        (!classes.is_empty()).then(|| limit(if is_for_the_whole { Vec::new() } else { classes }))
    });
    let of_classes = own.iter().enumerate().flat_map(|(class, limits)| {
        limits.iter().map(move |(&metric, &most)| Limit {
            metric,
            most,
            classes: vec![class],
            owner: Some(class),
        })
    });
    let stated = shared.chain(of_classes).filter(|limit| limit.most.is_finite() && limit.metric != Collapsed);
    stated.chain([Limit { metric: Collapsed, most: 0.0, classes: Vec::new(), owner: None }]).collect()
}

/// The tightest limit on a figure that holds for one class.
pub(crate) fn limit_of_class(scenario: &Scenario, class: usize, metric: Metric) -> Option<f64> {
    let own = own_limits(scenario).nth(class).and_then(|limits| limits.get(&metric));
    own.or(scenario.limits.get(&metric)).copied().filter(|most| most.is_finite())
}

/// Validates a scenario that is to be judged: it needs limits, and may rest on no guess.
pub(crate) fn ensure_judgeable(scenario: &Scenario) -> Result<()> {
    scenario.validate()?;
    if !has_limits(scenario) {
        let advice =
            "there are none, so there is nothing to pass; add a [limits] table, such as worst_p99_ms = 100";
        return Err(Error::about("limits", advice));
    }
    let guesses = scenario.guesses();
    let Some((&key, others)) = guesses.split_first() else { return Ok(()) };
    let advice = match key {
        _ if scenario.guessed.iter().any(|listed| listed == key) => {
            "is a guess, and no verdict may rest on one; put in the real value, and take the key out of `guessed`"
        }
        "app.instances" => {
            "must be stated, even if it is 1: with one instance, a per-process lock looks as good as a fleet lock"
        }
        _ => {
            "must be stated beside `hottest_share`: each key costs a query per TTL, so their number decides the load"
        }
    };
    let more =
        if others.is_empty() { String::new() } else { format!(". Also guessed: {}", others.join(", ")) };
    Err(Error::about(key, format!("{advice}{more}")))
}
