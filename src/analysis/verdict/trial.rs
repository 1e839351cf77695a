//! Gathers the evidence for one verdict.

use super::{Cause, Finding, Verdict};
use crate::scenario::{Holds, Metric, Scenario, limits_in_force};
use crate::simulation::{Figures, Run};
use std::sync::Arc;

/// The runs of one strategy, and their verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// How they stand against the limits.
    pub verdict: Verdict,
    /// The highest value of each figure in any of them.
    pub highest: Figures,
    /// The [worst](Figures::compare_severity) run of its story. It is empty if there is no story.
    pub worst: Run,
    /// The runs of its story, with nothing but their figures.
    pub story_runs: Vec<Run>,
    /// What they cost, and about what one second of the whole system costs.
    pub(in crate::analysis) work: f64,
    pub(in crate::analysis) pace: f64,
    /// Whether a pass would cost far more work than a verdict may do.
    pub(in crate::analysis) is_out_of_reach: bool,
    /// For each limit that holds on average, the most bad requests in one incident.
    worst_incidents: Vec<f64>,
}

impl Trial {
    /// With no run yet.
    pub(super) fn new(own: &Scenario) -> Trial {
        let findings: Vec<_> = limits_in_force(own).into_iter().map(Finding::new).collect();
        let worst_incidents = vec![0.0; findings.len()];
        let verdict = Verdict {
            long_run: None,
            story: None,
            runs: 0,
            kept: 0,
            findings,
            story_causes: Vec::new(),
            sightings: Default::default(),
        };
        Trial {
            verdict,
            highest: Figures::default(),
            worst: Run::default(),
            story_runs: Vec::new(),
            work: 0.0,
            pace: 0.0,
            is_out_of_reach: false,
            worst_incidents,
        }
    }

    /// A run that was stopped has given up what was in flight, which only its peaks and its counts survive.
    fn is_known(metric: Metric, run: &Run) -> bool {
        let survives = matches!(metric.holds(), Holds::Always | Holds::InEachStretch);
        run.stopped_at.is_none() || (survives && !matches!(metric, Metric::Unfinished | Metric::Collapsed))
    }

    fn raise_highest(&mut self, run: &Run) {
        for metric in Metric::ALL.iter().copied().filter(|metric| Trial::is_known(*metric, run)) {
            self.highest[metric] = self.highest[metric].max(run[metric]);
        }
    }

    /// Counts one run of a story, with the longer one that followed it if there is one. Says whether they kept the limits.
    pub(super) fn add_story(&mut self, told: &[(&Arc<Scenario>, &Run)]) -> bool {
        let mut is_kept = true;
        for (place, finding) in self.verdict.findings.iter_mut().enumerate() {
            let (metric, mut is_broken) = (finding.metric, false);
            for (nth, (scenario, run)) in
                told.iter().enumerate().filter(|(_, (_, run))| Trial::is_known(metric, run))
            {
                let reading = match finding.metric.holds() {
                    Holds::InEachStretch if scenario.piece.is_some() => finding.read_highest(place, run),
                    // An average or a count of the longer run is not of the span that the limit is for.
                    holds if nth > 0 && holds != Holds::Always && finding.limit > 0.0 => continue,
                    Holds::AsWritten if nth > 0 => continue,
                    _ => finding.read(run),
                };
                is_broken |= reading.0 > finding.limit;
                if finding.run == 0 || reading.0 > finding.worst {
                    finding.point_at(scenario, run, reading);
                }
            }
            (finding.broken, finding.broken_runs) =
                (finding.broken + u32::from(is_broken), finding.broken_runs + u32::from(is_broken));
            is_kept &= !is_broken;
        }
        (self.verdict.runs, self.verdict.kept) =
            (self.verdict.runs + 1, self.verdict.kept + u32::from(is_kept));
        let (scenario, first) = told[0];
        self.raise_highest(first);
        let Run { seed, number, stopped_at, .. } = *first;
        let (strategy, figures) = (first.strategy.clone(), first.figures.clone());
        self.story_runs.push(Run { strategy, seed, number, figures, stopped_at, ..Run::default() });
        // The longer run begins as the first did.
        Cause::add_run(&mut self.verdict.story_causes, scenario, told[told.len() - 1].1);
        self.work += told.iter().map(|(_, run)| run.work).sum::<f64>();
        self.pace = first.work / first.stopped_at.unwrap_or(scenario.duration).as_secs().max(1e-3);
        if self.worst.number == 0 || first.figures.compare_severity(&self.worst.figures).is_gt() {
            self.worst = first.clone();
        }
        is_kept
    }

    /// Counts one piece of a long run.
    pub(super) fn add_piece(&mut self, scenario: &Arc<Scenario>, run: &Run) {
        for (place, finding) in self.verdict.findings.iter_mut().enumerate() {
            let excesses = || {
                run.incidents.iter().filter_map(|it| it.excesses.iter().find(|excess| excess.limit == place))
            };
            let reading = match finding.metric.holds() {
                Holds::AsWritten => continue,
                Holds::OnAverage => {
                    let worst = excesses().max_by(|a, b| a.value.total_cmp(&b.value));
                    let Some(worst) = worst.filter(|it| it.value > self.worst_incidents[place]) else {
                        continue;
                    };
                    self.worst_incidents[place] = worst.value;
                    (f64::INFINITY, worst.class, Some(worst.at))
                }
                _ if finding.metric == Metric::Collapsed => {
                    finding.broken += run[Metric::Collapsed] as u32;
                    (run[Metric::Collapsed], None, run.incidents.last().map(|last| last.span.start))
                }
                _ => {
                    finding.broken += excesses().count() as u32;
                    finding.read_highest(place, run)
                }
            };
            if finding.broken_runs == 0
                && (finding.run == 0 || reading.0 > finding.worst || reading.0.is_infinite())
            {
                finding.point_at(scenario, run, reading);
            }
        }
        self.raise_highest(run);
        self.verdict.sightings.add(run, run.stopped_at.unwrap_or(scenario.duration).min(scenario.duration));
    }
}
