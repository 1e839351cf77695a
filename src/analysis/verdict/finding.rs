//! How one strategy stands against one limit.

use super::Interval;
use crate::engine::Time;
use crate::scenario::{Holds, Limit, Metric, Scenario};
use crate::simulation::{Excess, Incident, Run};
use std::sync::Arc;

/// How one strategy stands against one limit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The figure that is limited.
    pub metric: Metric,
    /// The most that it may be.
    pub limit: f64,
    /// How often it was more: the breaches of the long run, and the runs of a story.
    pub broken: u32,
    /// How many of those were runs of a story. If any were, the fields below are about the worst of them.
    pub broken_runs: u32,
    /// Its highest value. For a share or a percentile, its value over the long run.
    pub worst: f64,
    /// For a share or a percentile: how much of its error budget the long run spent, where 1 is all.
    pub budget_share: Option<Interval>,
    /// The scenario of the run that had the highest value, or the worst incident. It has one strategy.
    pub scenario: Option<Arc<Scenario>>,
    /// The number of that run. [`simulate`](crate::simulate) replays it from these two.
    pub run: u32,
    /// When in that run. The totals and means of a story have no moment.
    pub moment: Option<Time>,
    /// The class or page that had that value, or most of it, if the scenario has several.
    pub class: Option<String>,
    /// What set off the incident at that moment, as in [`Incident::cause`](crate::simulation::Incident::cause).
    pub cause: Option<String>,
    /// Whether that run was stopped once it had failed, to save time. Its replay may then show worse.
    pub is_cut_short: bool,
    pub(crate) bound: Limit,
    pub(crate) incident: Option<Incident>,
}

impl Finding {
    pub(super) fn new(bound: Limit) -> Finding {
        Finding {
            metric: bound.metric,
            limit: bound.most,
            broken: 0,
            broken_runs: 0,
            worst: 0.0,
            budget_share: None,
            scenario: None,
            run: 0,
            moment: None,
            class: None,
            cause: None,
            is_cut_short: false,
            bound,
            incident: None,
        }
    }

    /// The worst value as a multiple of the limit, or the share of the error budget that is spent. Anything over a
    /// limit of zero is infinite.
    pub fn excess(&self) -> f64 {
        match self.budget_share.filter(|_| self.broken_runs == 0) {
            Some(share) => share.estimate,
            None if self.worst == 0.0 => 0.0,
            None => self.worst / self.limit,
        }
    }

    /// Whether the figure is a sum over classes.
    pub(crate) fn is_total(&self) -> bool {
        self.metric.holds() == Holds::InEachStretch && self.bound.owner.is_none()
    }

    /// The limited figure of a whole run, with the class that has most of it, and its moment.
    pub(super) fn read(&self, run: &Run) -> (f64, Option<usize>, Option<Time>) {
        let (metric, limited) = (self.metric, &self.bound.classes);
        let classes = || {
            run.classes.iter().enumerate().filter(|(class, _)| limited.is_empty() || limited.contains(class))
        };
        let highest =
            classes().reduce(|best, next| if next.1[metric] > best.1[metric] { next } else { best });
        let (value, class, figures) = match highest.filter(|_| Metric::PER_CLASS.contains(&metric)) {
            None => (run[metric], None, &run.figures),
            Some((class, _)) if limited.is_empty() => (run[metric], Some(class), &run.figures),
            Some((class, figures)) if metric.holds() == Holds::InEachStretch => {
                (classes().map(|(_, figures)| figures[metric]).sum(), Some(class), figures)
            }
            Some((class, figures)) => (figures[metric], Some(class), figures),
        };
        (value, class, figures.moment(metric))
    }

    /// The same, for a run in which a count holds over shorter stretches than the whole.
    pub(super) fn read_highest(&self, place: usize, run: &Run) -> (f64, Option<usize>, Option<Time>) {
        let own = run.highest.iter().filter(|excess| excess.limit == place);
        match own.max_by(|a, b| a.value.total_cmp(&b.value)).filter(|_| self.metric != Metric::Collapsed) {
            Some(&Excess { value, class, at, .. }) => (value, class.or(self.read(run).1), Some(at)),
            None => self.read(run),
        }
    }

    /// Makes this moment of a run the one that it tells of.
    pub(super) fn point_at(
        &mut self,
        scenario: &Arc<Scenario>,
        run: &Run,
        (value, class, moment): (f64, Option<usize>, Option<Time>),
    ) {
        (self.worst, self.moment, self.run) = (value, moment, run.number);
        (self.scenario, self.is_cut_short) = (Some(scenario.clone()), run.stopped_at.is_some());
        self.class = class.and_then(|class| scenario.request_names().nth(class)).map(String::from);
        let has_it = |excess: &Excess| excess.metric == self.metric;
        let incidents = run
            .incidents
            .iter()
            .filter(|it| self.metric == Metric::Collapsed || it.excesses.iter().any(has_it));
        // The moment of a count or a share of a whole run is that of its first request, which may be of a small incident.
        let is_of_all = self.metric.holds() != Holds::Always && scenario.piece.is_none();
        let incident = match moment.filter(|_| !is_of_all) {
            Some(at) => {
                incidents.min_by_key(|it| (at.clamp(it.span.start, it.span.end) - at).as_nanos().abs())
            }
            None => incidents.rev().max_by_key(|it| it.harm()),
        };
        let incident = incident.or(run.worst_incident().filter(|_| value > self.limit));
        self.incident = incident.map(|it| it.part_behind(self.metric, class).clone());
        self.cause = self.incident.as_ref().map(|incident| incident.cause.clone());
    }

    /// The scenario that replays its run. A piece of a long run shows only the minutes around the moment, and so
    /// does a run that was stopped, which may be too costly to finish.
    pub fn replay(&self) -> Option<Scenario> {
        let mut scenario = Scenario::clone(self.scenario.as_ref()?);
        if let Some(piece) =
            scenario.piece.as_mut().filter(|piece| piece.from > Time::ZERO || self.is_cut_short)
        {
            piece.around = self.moment;
        }
        Some(scenario)
    }
}
