//! Puts one candidate through the situations in which it must keep the limits.

use super::{Candidate, Search, Situation};
use crate::analysis::verdict::Effort;
use crate::analysis::{Runner, Trial, Trouble};
use crate::error::Result;
use crate::scenario::Scenario;
use crate::simulation::Watch;

/// Shares of a verdict's work: to drop most of what a search tries, and to look twice at what is left.
pub(super) const GLANCE: f64 = 0.001;
pub(super) const SECOND_LOOK: f64 = 0.008;
/// Screening changes the seed by this, so that confirming draws numbers that the search has not been fitted to.
const OTHER_SEED: u64 = 0x5eed_0000;

pub(super) struct Evaluator<'a> {
    pub search: &'a Search,
    pub runner: &'a Runner<'a>,
}

impl Evaluator<'_> {
    /// With this `share` of a verdict's work in each situation, up to the first that fails.
    pub fn screened(&self, mut candidate: Candidate, share: f64) -> Result<Candidate> {
        self.runner.phase(format_args!("trying {}", named(&candidate)));
        let scenario =
            Scenario { seed: candidate.scenario.seed ^ OTHER_SEED, ..candidate.scenario().clone() };
        candidate.trials = self.trials(&scenario, Effort::screening(&scenario, share), true)?;
        Ok(candidate)
    }

    /// Follows one that has failed through every situation, so that it can be compared with others.
    pub fn completed(&self, mut candidate: Candidate) -> Result<Candidate> {
        self.runner.phase(format_args!("comparing {}", named(&candidate)));
        let effort = Effort::screening(&candidate.scenario, SECOND_LOOK);
        candidate.trials =
            self.trials(&candidate.scenario, Effort { after_failure: effort.work / 2.0, ..effort }, false)?;
        Ok(candidate)
    }

    /// Judges it as `check` and `drill` would, but excuses no run.
    pub fn confirm(&self, candidate: &mut Candidate) -> Result<()> {
        self.runner.phase(format_args!("confirming {}", named(candidate)));
        let runs = self.search.confirmations.unwrap_or(0).max(candidate.scenario.runs);
        let scenario = Scenario { runs, pass_share: 1.0, ..candidate.scenario().clone() };
        candidate.confirmation = self.trials(&scenario, Effort::deciding(&scenario), true)?;
        Ok(())
    }

    /// Looks at a candidate anew, in a changed scenario, unless that is too large to be valid.
    pub fn stressed(&self, candidate: &Candidate, change: fn(&mut Scenario)) -> Result<Option<Candidate>> {
        let mut scenario = candidate.scenario().clone();
        change(&mut scenario);
        scenario
            .validate()
            .is_ok()
            .then(|| self.screened(candidate.moved_to(scenario), SECOND_LOOK))
            .transpose()
    }

    /// A look at each trouble, whether that was asked for or not.
    pub fn drilled(&self, candidate: &Candidate) -> Result<Vec<(Trouble, Trial)>> {
        let drill = |trouble: Trouble| {
            self.runner.phase(format_args!("trying the choice in the {trouble} drill"));
            let done = candidate.fullest().find(|(situation, _)| *situation == Situation::Drill(trouble));
            let effort = Effort::screening(&candidate.scenario, SECOND_LOOK / 2.0);
            let trial = match done {
                Some((_, trial)) => trial.clone(),
                None => self.runner.drill(&candidate.scenario, trouble, effort, &Watch::Nothing)?,
            };
            Ok((trouble, trial))
        };
        Trouble::ALL.into_iter().filter(|trouble| trouble.concerns(&candidate.scenario)).map(drill).collect()
    }

    fn trials(
        &self,
        scenario: &Scenario,
        effort: Effort,
        stops_at_a_failure: bool,
    ) -> Result<Vec<(Situation, Trial)>> {
        let mut trials = vec![(Situation::AsWritten, self.runner.judge(scenario, effort)?)];
        for trouble in Trouble::ALL.into_iter().filter(|trouble| self.search.drills.contains(trouble)) {
            if stops_at_a_failure && trials.iter().any(|(_, trial)| trial.verdict.failed()) {
                break;
            }
            trials.push((
                Situation::Drill(trouble),
                self.runner.drill(scenario, trouble, effort, &Watch::Nothing)?,
            ));
        }
        Ok(trials)
    }
}

fn named(candidate: &Candidate) -> String {
    match candidate.strategy.departures_from(crate::strategy::Preset::Naive) {
        _ if candidate.is_own => candidate.strategy.name.clone(),
        settings if settings.is_empty() => "no protection".into(),
        settings => settings.join(", ").replace(" = ", "=").replace('"', ""),
    }
}
