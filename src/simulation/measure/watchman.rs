//! Gathers the alarms of a run into incidents, window by window.

use super::alarms::Count;
use super::blame::Symptom;
use super::incident::{Excess, Incident, join};
use super::record::Record;
use super::requests::Requests;
use crate::engine::Time;
use crate::scenario::{Holds, Limit, Metric};
use crate::simulation::plan::Plan;
use std::ops::Range;

pub struct Watchman {
    /// Each with the highest count of any stretch so far.
    counts: Vec<(Count, Excess)>,
    pub incidents: Vec<Incident>,
    /// The time over which a count holds.
    stretch: Time,
    /// From the arrival to the end of the first request that has failed in this window.
    pub first_failure: Option<Range<Time>>,
    /// How many requests had got an outdated value when the last window closed.
    outdated: f64,
    /// When the run was called off. What was in flight then is given up, which is no fault of the system's.
    pub stopped_at: Option<Time>,
}

impl Watchman {
    pub fn new(plan: &Plan<'_>, limits: &[Limit]) -> Watchman {
        let counts = Count::all(limits, plan.requests.len(), plan.scenario.counted_over()).into_iter();
        let counts = counts.map(|count| (count.bound.excess(0.0, Time::ZERO), count));
        Watchman {
            counts: counts.map(|(highest, count)| (count, highest)).collect(),
            incidents: Vec::new(),
            stretch: plan.scenario.counted_over(),
            first_failure: None,
            outdated: 0.0,
            stopped_at: None,
        }
    }

    /// Whether a limit is on a count that only the model's parts keep.
    pub fn needs_totals(&self) -> bool {
        self.counts.iter().any(|(count, _)| count.bound.metric != Metric::Failed)
    }

    /// Takes what went wrong in this window.
    pub fn look(&mut self, window: &Range<Time>, requests: &mut Requests<'_>, record: &Record<'_>) {
        if self.stopped_at.is_some() {
            return;
        }
        let outdated = requests.all.figures[Metric::Outdated];
        let has_outdated = outdated > std::mem::replace(&mut self.outdated, outdated);
        let failure = self.first_failure.take();
        let origin = |new: &Incident| {
            let is_failure =
                |it: &&Excess| matches!(it.metric, Metric::Failed | Metric::FailedShare | Metric::Unfinished);
            let breaches =
                new.excesses.iter().filter(|it| it.metric.holds() != Holds::OnAverage || !new.is_breach());
            record.origin_of(&match breaches.filter(|it| !is_failure(it)).min_by_key(|it| it.at) {
                Some(excess) => Symptom::of(excess, self.stretch, has_outdated),
                None => Symptom::failure(failure.clone().unwrap_or(window.clone())),
            })
        };
        let failed = requests.all.take_failures(window) as u64;
        if failed > 0 {
            join(
                &mut self.incidents,
                Incident { span: window.clone(), failed, ..Incident::default() },
                origin,
            );
        }
        for (count, highest) in &mut self.counts {
            let total = requests.sum(count.bound.metric, &count.classes);
            let Some(value) = count.note(window, total) else { continue };
            let excess = count.bound.excess(value, window.start);
            if value > count.bound.most {
                join(&mut self.incidents, Incident::of(window.clone(), excess), origin);
            }
            if value > highest.value {
                *highest = excess;
            }
        }
        for tally in requests.tallies() {
            if failed > 0 {
                tally.take_failures(window);
            }
            for alarm in tally.figures.alarms.drain(..) {
                join(&mut self.incidents, alarm, origin);
            }
        }
    }

    /// The highest value of each peak and count that is limited.
    pub fn highest(&self, requests: &mut Requests<'_>) -> Vec<Excess> {
        let mut highest: Vec<Excess> = self.counts.iter().map(|(_, highest)| *highest).collect();
        for figures in requests.tallies().map(|tally| &tally.figures) {
            let peaks = figures.bounds.iter().filter(|bound| bound.metric.holds() == Holds::Always);
            highest.extend(
                peaks.map(|it| it.excess(figures[it.metric], figures.moment(it.metric).unwrap_or_default())),
            );
        }
        highest
    }
}
