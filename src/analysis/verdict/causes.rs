//! The rows of causes: those of a story, and what a rerun changes in any.

use super::{Cause, Verdict};
use crate::analysis::Runner;
use crate::analysis::incidents::settle;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::simulation::Run;

impl Cause {
    /// Counts the incidents of one run among `causes`, and keeps the most harmful first.
    pub(super) fn add_run(causes: &mut Vec<Cause>, scenario: &Scenario, run: &Run) {
        for incident in &run.incidents {
            let cause = Cause {
                cause: incident.cause.clone(),
                class: class_name(scenario, incident.class),
                count: 1.0,
                breaches: u8::from(incident.is_breach()).into(),
                longest: incident.span.end - incident.span.start,
                failed: incident.failed as f64,
                per_horizon: 0.0,
                breaches_per_horizon: 0.0,
                share_of_time: 0.0,
                budget_share: None,
            };
            cause.add_to(causes);
        }
        causes.sort_by(|a, b| b.failed.total_cmp(&a.failed).then(b.count.total_cmp(&a.count)));
    }

    fn add_to(self, causes: &mut Vec<Cause>) {
        let Some(row) = causes.iter_mut().find(|it| (&it.cause, &it.class) == (&self.cause, &self.class))
        else {
            return causes.push(self);
        };
        row.count += self.count;
        row.breaches += self.breaches;
        row.longest = row.longest.max(self.longest);
        row.failed += self.failed;
        row.per_horizon += self.per_horizon;
        row.breaches_per_horizon += self.breaches_per_horizon;
        row.share_of_time += self.share_of_time;
        row.budget_share = row.budget_share.into_iter().chain(self.budget_share).reduce(|a, b| a + b);
    }
}

fn class_name(scenario: &Scenario, class: Option<usize>) -> Option<String> {
    scenario.class_names().nth(class?).map(String::from)
}

/// Reruns the incident that a failed verdict tells of. If it did not need an event, the others of its cause follow it.
pub(super) fn settle_verdict(runner: &Runner<'_>, verdict: &mut Verdict) -> Result<()> {
    let Some(told) = verdict.told().filter(|_| verdict.failed()).cloned() else { return Ok(()) };
    let (Some(scenario), Some(before)) = (&told.scenario, &told.incident) else { return Ok(()) };
    let mut after = before.clone();
    after.put_down_to(settle(runner, scenario, &scenario.strategies[0], told.run, before)?);
    if after.origin == before.origin {
        return Ok(());
    }
    let is_alike = |cause: &str, class| (cause, class) == (&before.cause, before.class);
    for finding in &mut verdict.findings {
        if let Some(incident) = finding.incident.as_mut().filter(|it| is_alike(&it.cause, it.class)) {
            incident.put_down_to(after.origin.clone());
            finding.cause = Some(after.cause.clone());
        }
    }
    let causes = match &mut verdict.long_run {
        Some(long_run) if told.broken_runs == 0 => {
            for it in verdict.sightings.kept.iter_mut().filter(|it| is_alike(&it.cause, it.class)) {
                (it.cause, it.class) = (after.cause.clone(), after.class);
            }
            &mut long_run.causes
        }
        _ => &mut verdict.story_causes,
    };
    for mut row in std::mem::take(causes) {
        if row.cause == before.cause && row.class == class_name(scenario, before.class) {
            (row.cause, row.class) = (after.cause.clone(), class_name(scenario, after.class));
        }
        row.add_to(causes);
    }
    Ok(())
}
