//! What a comparison comes to, in sentences.

use super::judged::Judged;
use crate::analysis::{Estimate, Replications};
use crate::report::figure;
use crate::report::numbers::count;
use crate::scenario::Metric::*;
use crate::scenario::has_limits;

/// A queue for the database that stands for so many seconds is a flood, whatever else is on offer.
const FLOOD_S: f64 = 10.0;
/// One that stands for so many is, beside a strategy that makes none.
const NEEDLESS_FLOOD_S: f64 = 1.0;
/// However few the runs, a p99 that is so many times another is no tie with it.
const WIDEST_TIE: f64 = 2.0;

fn collapses(each: &Replications) -> bool {
    each.estimate(Collapsed).max > 0.0
}

fn fails(each: &Replications) -> bool {
    each.estimate(FailedShare).max > 0.0
}

fn floods(each: &Replications) -> bool {
    each.estimate(DbBacklogS).max > FLOOD_S
}

/// Among the strategies that keep the limits: those that are fastest in every class, and those that the runs cannot
/// tell from them.
pub(super) fn best<'a>(all: &[Judged<'a>]) -> (Vec<&'a Replications>, Vec<&'a Replications>) {
    let scenario = all[0].scenario;
    let mut sound: Vec<_> = all.iter().filter(|it| it.keeps_limits()).map(|it| it.each).collect();
    let is_gentle = |each: &&Replications| each.mean(DbBacklogS) <= NEEDLESS_FLOOD_S;
    if sound.iter().any(is_gentle) {
        sound.retain(is_gentle);
    }
    let p99s = |each: &Replications| -> Vec<Estimate> {
        (0..scenario.request_names().count()).map(|class| each.class_estimate(class, WorstP99Ms)).collect()
    };
    let lower = |a: Vec<Estimate>, b: Vec<Estimate>| -> Vec<Estimate> {
        a.into_iter().zip(b).map(|(a, b)| if b.mean < a.mean { b } else { a }).collect()
    };
    let Some(lowest) = sound.iter().map(|each| p99s(each)).reduce(lower) else { return Default::default() };
    // A read more or less is no reason to choose a strategy.
    let slack = 1.5 * scenario.cache.round_trip.as_ms();
    let lag = |own: &Estimate, lowest: &Estimate| ((own.mean - slack) / lowest.mean.max(1e-3)).max(1.0);
    let worst_lag =
        |each: &Replications| p99s(each).iter().zip(&lowest).map(|(a, b)| lag(a, b)).fold(1.0, f64::max);
    let least = sound.iter().map(|each| worst_lag(each)).fold(f64::INFINITY, f64::min);
    let (best, mut others): (Vec<_>, Vec<_>) =
        sound.into_iter().partition(|each| worst_lag(each) <= least * 1.005);
    let ties = |(own, best): (&Estimate, &Estimate)| {
        lag(own, best) == 1.0 || (own.ties_with(best) && lag(own, best) < WIDEST_TIE)
    };
    others.retain(|each| p99s(each).iter().zip(&p99s(best[0])).all(ties));
    (best, others)
}

fn names<'a>(strategies: impl IntoIterator<Item = &'a Replications>) -> Option<String> {
    let names: Vec<&str> = strategies.into_iter().map(|each| each.strategy.name.as_str()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

fn lead(all: &[Judged<'_>], among: &str) -> Option<String> {
    let (best, ties) = best(all);
    let means = || best.iter().map(|each| each.mean(WorstP99Ms));
    let [low, high] =
        [means().reduce(f64::min)?, means().reduce(f64::max)?].map(|mean| figure(WorstP99Ms, mean));
    let p99 = if low == high { low } else { format!("{} to {high}", low.trim_end_matches(" ms")) };
    let runs = count(best[0].runs.len() as f64, "run");
    let ties = names(ties)
        .map_or(String::new(), |ties| format!(" A tie, since {runs} cannot tell them from that: {ties}."));
    Some(format!("{among} the lowest p99 in the worst second ({p99}): {}.{ties}", names(best)?))
}

/// Who kept the `[limits]`, and who is fastest among them.
fn standing(all: &[Judged<'_>]) -> Vec<String> {
    if !has_limits(all[0].scenario) {
        return lead(all, "No failures, no flood at the database, and").into_iter().collect();
    }
    let named = |it: &Judged<'_>| match it.verdict.kept {
        kept if kept < it.verdict.runs => format!("{} ({})", it.name(), it.in_runs(kept)),
        _ => it.name().into(),
    };
    let kept: Vec<String> = all.iter().filter(|it| it.keeps_limits()).map(named).collect();
    let runs = count(all[0].verdict.runs, "run");
    match kept.len() {
        0 => vec![format!("No strategy kept the limits in {runs}.")],
        some => {
            let kept = format!(
                "Within the limits in {runs}: {}. `stampede check` says whether that lasts.",
                kept.join(", ")
            );
            [kept].into_iter().chain(lead(all, "Of those,").filter(|_| some > 1)).collect()
        }
    }
}

/// What began the trouble of the first strategy that has any. With one key, its expiry goes without saying.
fn cause(all: &[Judged<'_>]) -> Option<String> {
    let troubled = all.iter().find(|it| !it.keeps_limits())?;
    let incident = troubled.verdict.told()?.incident.as_ref()?;
    let is_obvious = troubled.scenario.has_one_key() && incident.cause == "expiry";
    let cause = incident.origin.in_words(troubled.scenario);
    (!is_obvious).then(|| format!("The cause under {}: {cause}.", troubled.name()))
}

pub(super) fn sentences(all: &[Judged<'_>]) -> Vec<String> {
    let named = |which: &dyn Fn(&Replications) -> bool| {
        names(all.iter().map(|it| it.each).filter(|each| which(each)))
    };
    let idle = all.iter().filter(|it| it.keeps_limits() && it.is_idle()).map(|it| it.each);
    let is_stuck =
        |each: &Replications| !collapses(each) && each.estimate(Unrecovered).max > 0.0 && fails(each);
    let warnings = [
        names(idle).map(|names| {
            format!(
                "No key was reloaded, so these figures show nothing of a stampede: {names}. \
                 The run needs requests after an expiry; try a longer `duration`."
            )
        }),
        named(&collapses)
            .map(|names| format!("COLLAPSED, so it may be worse than the figures show: {names}.")),
        named(&is_stuck).map(|names| format!("Not recovered when the run ended: {names}.")),
    ];
    let details = [
        named(&|each| !collapses(each) && fails(each))
            .map(|names| format!("Requests failed under: {names}.")),
        named(&|each| !collapses(each) && floods(each))
            .map(|names| format!("The database's queue stood for over {FLOOD_S} s under: {names}.")),
        named(&|each| each.estimate(Outdated).max > 0.0)
            .map(|names| format!("{names} served outdated values.")),
        cause(all),
    ];
    warnings.into_iter().flatten().chain(standing(all)).chain(details.into_iter().flatten()).collect()
}
