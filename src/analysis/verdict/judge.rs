//! Puts a strategy through its story and its long run.

use super::causes::settle_verdict;
use super::long_run::LongRunner;
use super::story::{Telling, needed_of, tell, tellings};
use super::{Decision, Effort, Trial, Verdict};
use crate::analysis::Runner;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::simulation::{Run, Watch};
use std::sync::Arc;

impl Verdict {
    /// Judges these runs, and nothing else, by the limits of `scenario`. [`check`](crate::check) also says what
    /// becomes of the system in the long run.
    pub fn of<'a>(scenario: &Scenario, runs: impl IntoIterator<Item = &'a Run>) -> Verdict {
        let (mut trial, shared) = (Trial::new(scenario), Arc::new(scenario.clone()));
        runs.into_iter().for_each(|run| _ = trial.add_story(&[(&shared, run)]));
        let Trial { mut verdict, .. } = trial;
        let needed = needed_of(&Scenario { runs: verdict.runs, ..scenario.clone() }).max(1);
        verdict.story = Some(if verdict.kept >= needed && verdict.collapses() == 0 {
            Decision::Pass
        } else {
            Decision::Fail
        });
        verdict
    }
}

impl Runner<'_> {
    /// Judges a scenario's one strategy: its story, if it has one, and its long run. The trial is of use even if
    /// the job is cancelled.
    pub(in crate::analysis) fn judge_so_far(&self, own: &Scenario, effort: Effort) -> (Trial, Result<()>) {
        let (mut trial, tellings) = (Trial::new(own), tellings(own));
        let mut outcome = Ok(());
        if !tellings.is_empty() {
            outcome = tell(self, own, &tellings, effort, &Watch::Nothing, &mut trial);
        }
        // After a failed story, the long run only adds to the picture.
        let work = if trial.verdict.failed() { effort.after_failure } else { effort.work };
        if outcome.is_ok() && work > 0.0 {
            outcome = LongRunner::new(self, own, Effort { work, ..effort }).judge(&mut trial);
        }
        if outcome.is_ok() && effort.after_failure > 0.0 {
            outcome = settle_verdict(self, &mut trial.verdict);
        }
        (trial, outcome)
    }

    pub(in crate::analysis) fn judge(&self, own: &Scenario, effort: Effort) -> Result<Trial> {
        let (trial, outcome) = self.judge_so_far(own, effort);
        outcome.map(|()| trial)
    }

    /// Judges a story alone, by the limits of its first telling.
    pub(in crate::analysis) fn judge_story(
        &self,
        tellings: &[Telling],
        effort: Effort,
        watch: &Watch,
    ) -> Result<Trial> {
        let own = &tellings[0].scenario;
        let mut trial = Trial::new(own);
        tell(self, own, tellings, effort, watch, &mut trial)?;
        if effort.after_failure > 0.0 {
            settle_verdict(self, &mut trial.verdict)?;
        }
        Ok(trial)
    }
}
