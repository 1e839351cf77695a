//! How the runs of each strategy stand against the limits. That is no verdict, which takes a long run.

use crate::analysis::{Comparison, Finding, Replications, Verdict};
use crate::report::number;
use crate::report::numbers::count;
use crate::scenario::Metric::*;
use crate::scenario::{ClassKind, Scenario};
use crate::simulation::Run;

pub(super) struct Judged<'a> {
    pub scenario: &'a Scenario,
    pub each: &'a Replications,
    pub verdict: Verdict,
}

/// In the scenario's order. People list first what they run today.
pub(super) fn all(comparison: &Comparison) -> Vec<Judged<'_>> {
    let scenario = &comparison.scenario;
    let judged = comparison.strategies.iter().map(|each| Judged {
        scenario,
        each,
        verdict: Verdict::of(scenario, &each.runs),
    });
    judged.collect()
}

impl<'a> Judged<'a> {
    pub fn name(&self) -> &'a str {
        &self.each.strategy.name
    }

    /// Where the scenario states no limit, the default ones count.
    pub fn keeps_limits(&self) -> bool {
        self.verdict.passed()
    }

    /// `in 1 of 10 runs`, for so many of its runs.
    pub fn in_runs(&self, some: u32) -> String {
        match self.verdict.runs {
            1 => "in the one run".into(),
            all if some == all => format!("in all {}", count(all, "run")),
            all => format!("in {} of {}", number(some.into()), count(all, "run")),
        }
    }

    /// The run in which a limit's figure was highest.
    pub fn run_of(&self, finding: &Finding) -> &'a Run {
        self.each.runs.iter().find(|run| run.number == finding.run).unwrap_or(&self.each.worst)
    }

    /// Whether its strategy had nothing to do. A load that fails counts; a query of an uncached class does not.
    pub fn is_idle(&self) -> bool {
        let is_idle = |run: &Run| {
            let further = self.scenario.classes.iter().zip(run.classes.iter().skip(1));
            let further =
                further.filter(|(class, _)| class.kind == ClassKind::Cached).map(|(_, figures)| figures);
            let mut cached = further.chain([run.classes.first().unwrap_or(&run.figures)]);
            run[Reloads] == 0.0 && cached.all(|figures| figures[DbQueries] == 0.0)
        };
        self.each.runs.iter().all(is_idle)
    }
}
