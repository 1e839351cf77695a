//! Every strategy against the standard troubles.

use super::verdict::Effort;
use super::{Control, Decision, Runner, Trial, Trouble};
use crate::error::{Error, Result};
use crate::scenario::{Contender, Scenario, ensure_judgeable};
use crate::simulation::Watch;
use rayon::prelude::*;

/// How every strategy fares in one trouble.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exercise {
    /// What happens.
    pub trouble: Trouble,
    /// Its scenario, or the first if it has one for each class. A [`Finding`](super::Finding) has the one that replays its run.
    pub scenario: Scenario,
    /// One for each strategy, in the scenario's order.
    pub trials: Vec<Trial>,
}

/// How every strategy fares in each trouble.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Drill {
    /// The scenario that the troubles were derived from.
    pub scenario: Scenario,
    /// One for each trouble.
    pub exercises: Vec<Exercise>,
}

impl Drill {
    /// Whether every strategy meets the limits in every trouble.
    pub fn passed(&self) -> bool {
        self.decision() == Decision::Pass
    }

    /// The worst decision of any strategy in any trouble.
    pub fn decision(&self) -> Decision {
        let trials = self.exercises.iter().flat_map(|exercise| &exercise.trials);
        trials.map(|trial| trial.verdict.decision()).max().unwrap_or(Decision::Undecided)
    }

    /// Fails a test unless every strategy meets the limits in every trouble.
    ///
    /// # Panics
    ///
    /// With each broken limit, and what set that off.
    #[track_caller]
    pub fn assert_passed(&self) {
        let told = |(exercise, name, Trial { verdict, .. }): (&Exercise, &str, &Trial)| {
            let subject = format!("{name} in {}", exercise.trouble);
            let cause = verdict.cause().map(|cause| format!("{subject}: {cause}"));
            let sentences = verdict.sentences(&subject, &self.scenario);
            sentences.into_iter().chain(cause).map(|sentence| sentence + "\n").collect::<String>()
        };
        let failures: String = self.cells().filter(|(.., trial)| !trial.verdict.passed()).map(told).collect();
        assert!(self.passed(), "{failures}`Finding::replay` gives the scenario that replays a run.");
    }

    /// Each trouble with each strategy's name and trial.
    pub(crate) fn cells(&self) -> impl Iterator<Item = (&Exercise, &str, &Trial)> {
        let names = || self.scenario.strategies.iter().map(|strategy| strategy.name.as_str());
        self.exercises
            .iter()
            .flat_map(move |each| names().zip(&each.trials).map(move |(name, trial)| (each, name, trial)))
    }

    /// How the strategy with this name fares in one trouble.
    pub fn trial(&self, name: &str, trouble: Trouble) -> Option<&Trial> {
        let index = self.scenario.strategies.iter().position(|strategy| strategy.name == name)?;
        self.exercises.iter().find(|exercise| exercise.trouble == trouble)?.trials.get(index)
    }
}

/// Judges every strategy by the scenario's limits, in each [`Trouble`]. `app-restart` is left out unless there is a local cache.
pub fn drill(scenario: &Scenario) -> Result<Drill> {
    drill_with(scenario, &Trouble::ALL, &Control::new())
}

/// As [`drill`], in these troubles only.
pub fn drill_with(scenario: &Scenario, troubles: &[Trouble], control: &Control) -> Result<Drill> {
    ensure_judgeable(scenario)?;
    let is_all = Trouble::ALL.iter().all(|trouble| troubles.contains(trouble));
    let is_chosen = |trouble: &Trouble| troubles.contains(trouble) && (!is_all || trouble.concerns(scenario));
    let chosen: Vec<Trouble> = Trouble::ALL.into_iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        return Err(Error::new("a drill needs at least one trouble"));
    }
    let (runner, effort) = (Runner::new(control).open_ended(), Effort::full(scenario));
    let exercise = |trouble: Trouble| {
        let judge = |strategy: &Contender| {
            runner.phase(trouble);
            runner.drill(&scenario.with_strategies([strategy.clone()]), trouble, effort, &Watch::Everything)
        };
        let trials = scenario.strategies.par_iter().map(judge).collect::<Result<_>>()?;
        Ok(Exercise { trouble, scenario: trouble.scenario(scenario)?, trials })
    };
    let exercises = chosen.into_par_iter().map(exercise).collect::<Result<_>>()?;
    Ok(Drill { scenario: scenario.clone(), exercises })
}
