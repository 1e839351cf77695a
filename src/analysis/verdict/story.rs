//! Judges what happens only once, such as a cold start or a drill, by running it hundreds of times.

use super::lighter::full_pace;
use super::long_run::NEVER_RECOVERS;
use super::{Decision, Effort, Trial};
use crate::analysis::{Profile, Runner};
use crate::engine::{Time, secs};
use crate::error::Result;
use crate::scenario::{At, EventKind, Holds, Metric, Piece, Scenario, Start, limits_in_force};
use crate::schema::LONGEST_RUN;
use crate::simulation::{Pulse, Run, Watch};
use rayon::prelude::*;
use std::sync::Arc;

/// No failure in so many runs puts the chance of one below 1%, with 95% confidence.
pub(in crate::analysis) const MOST_RUNS: u32 = 300;
/// A failure is told from so many runs, if they are cheap.
const RUNS_FOR_A_RATE: u32 = 30;
/// The share of a verdict's work that the runs of a story may take, beyond those that it must have.
const FOR_A_STORY: f64 = 0.02;
/// A queue that has stood for less than this when requests stop is the usual come and go.
const STANDING_QUEUE: Time = secs(1);

/// One version of a story.
pub(in crate::analysis) struct Telling {
    pub scenario: Arc<Scenario>,
    /// The runs that it gets, however slow they are.
    pub least_runs: u32,
    /// Those that it gets if they are cheap.
    pub most_runs: u32,
    /// Whether it is so short that a queue at its end says nothing of a collapse.
    pub is_brief: bool,
}

/// The tellings of a scenario, if anything in it happens only once: as written, and with the keys at random phases.
pub(super) fn tellings(own: &Scenario) -> Vec<Telling> {
    let once = own.events.iter().any(|event| event.every.is_none() || event.at == At::Expiry);
    let is_about_one_run = limits_in_force(own).iter().any(|limit| limit.metric.holds() == Holds::AsWritten);
    let is_story = once || own.start != Start::Steady || own.traffic.recording.is_some() || is_about_one_run;
    if !is_story && own.traffic.curve.is_none() {
        return Vec::new();
    }
    let as_written = |least_runs, most_runs| Telling {
        scenario: own.clone().into(),
        least_runs,
        most_runs,
        is_brief: false,
    };
    if !is_story {
        // The long run repeats a curve and allows a rare breach in it, which hundreds of runs would take back.
        return vec![as_written(
            0,
            own.horizon.steps_of(own.duration * 10).clamp(1, MOST_RUNS.into()) as u32,
        )];
    }
    let times_a_key = own.events.iter().any(|event| matches!(event.kind, EventKind::Expire { .. }));
    let untimed = (own.start == Start::Steady && !times_a_key && own.piece.is_none()).then(|| {
        let piece = Some(Piece { of: own.duration, ..Piece::default() });
        Telling { scenario: Scenario { piece, ..own.clone() }.into(), ..as_written(0, MOST_RUNS) }
    });
    [as_written(own.runs, MOST_RUNS)].into_iter().chain(untimed).collect()
}

/// The same, followed until the system has recovered and its slow effects have shown.
fn with_aftermath(story: &Scenario) -> Arc<Scenario> {
    let mut longer = story.clone();
    longer.duration =
        (story.duration + Profile::memory(&Profile::all(story)).max(NEVER_RECOVERS)).min(LONGEST_RUN);
    longer.traffic.looped |= longer.traffic.recording.is_some();
    longer.observed = None;
    // In a piece a curve would start over.
    longer.piece = longer.piece.filter(|_| story.traffic.curve.is_none());
    longer.into()
}

/// Adds the runs of a story to `trial`. `own` says how many of them may break a limit.
pub(super) fn tell(
    runner: &Runner<'_>,
    own: &Scenario,
    tellings: &[Telling],
    effort: Effort,
    watch: &Watch,
    trial: &mut Trial,
) -> Result<()> {
    let allowed = own.runs - needed_of(own);
    let share = (FOR_A_STORY * effort.scale).min(effort.work / 4.0) / tellings.len() as f64;
    trial.verdict.story = Some(Decision::Undecided);
    let mut has_failed = false;
    for telling in tellings {
        let (longer, started) = (with_aftermath(&telling.scenario), trial.work);
        let least = if effort.is_screening { telling.least_runs.min(1) } else { telling.least_runs };
        let most = if allowed > 0 { own.runs } else { telling.least_runs.max(telling.most_runs) };
        let is_affordable = || full_pace(&telling.scenario) * telling.scenario.duration.as_secs() < share;
        let (most, mut runs, mut broken) = (if least > 0 || is_affordable() { most } else { 0 }, 0, 0);
        // Once a failure has shown only in the aftermath, each run is followed, so that the count of failures is fair.
        let mut fails_late = false;
        loop {
            let is_wanted = match has_failed {
                true => {
                    runs > 0
                        && runs < RUNS_FOR_A_RATE.min(most)
                        && trial.work < effort.after_failure.min(share)
                }
                false => runs < least || (runs < most && trial.work - started < share),
            };
            if !is_wanted {
                break;
            }
            let (size, is_needed) = ((runs / 4).clamp(1, 8).min(most - runs), runs < least);
            let left = if is_needed {
                (effort.work - trial.work).max(effort.work / 2.0).max(FOR_A_STORY * effort.scale)
            } else {
                share
            };
            let run = |scenario: &Scenario, number, watch: Watch, left: f64| {
                let goes_on = |pulse: &Pulse<'_>| {
                    let has_failed = allowed == 0 && pulse.incidents.iter().any(|it| it.is_breach());
                    pulse.work < left && !(has_failed && pulse.work > effort.after_failure.max(share / 50.0))
                };
                runner.run_while(scenario, &scenario.strategies[0], number, watch, &goes_on)
            };
            let one = |number| {
                let first = run(&telling.scenario, number, watch.clone(), left)?;
                let end = telling.scenario.duration;
                let is_open = first.dead_lock_until.is_some()
                    || first.queued_since.is_some_and(|at| end - at >= STANDING_QUEUE);
                let is_settled = first.stopped_at.is_some()
                    || (allowed == 0 && first.incidents.iter().any(|it| it.is_breach()));
                let is_followed = !is_settled && (is_open || fails_late || (number == 1 && least > 0));
                let left = if effort.is_screening { share } else { left };
                Ok((first, is_followed.then(|| run(&longer, number, Watch::Nothing, left)).transpose()?))
            };
            let batch: Vec<(Run, Option<Run>)> =
                (runs + 1..=runs + size).into_par_iter().map(one).collect::<Result<_>>()?;
            for (mut first, followed) in batch {
                if telling.is_brief && first[Metric::Unfinished] == 0.0 {
                    first.figures[Metric::Collapsed] = 0.0;
                }
                let told = [(&telling.scenario, Some(&first)), (&longer, followed.as_ref())];
                let told: Vec<_> =
                    told.into_iter().filter_map(|(scenario, run)| Some((scenario, run?))).collect();
                let is_cut_short = told.iter().any(|(_, run)| run.stopped_at.is_some());
                let is_kept = trial.add_story(&told);
                fails_late |= !is_kept && followed.is_some();
                (runs, broken) = (runs + 1, broken + u32::from(!is_kept));
                has_failed |= broken > allowed || trial.verdict.collapses() > 0;
                if is_needed && is_cut_short && !has_failed && !effort.is_screening {
                    return Ok(());
                }
            }
            if has_failed {
                trial.verdict.story = Some(Decision::Fail);
            } else if runs < least && trial.work >= effort.work {
                return Ok(());
            }
        }
    }
    trial.verdict.story = Some(if has_failed { Decision::Fail } else { Decision::Pass });
    Ok(())
}

/// How many of a scenario's `runs` must keep every limit.
pub(super) fn needed_of(own: &Scenario) -> u32 {
    // 0.55 × 100 is a little over 55.
    (own.pass_share * f64::from(own.runs) - 1e-7).ceil() as u32
}
