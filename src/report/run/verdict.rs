//! What a comparison comes to, in sentences.

use crate::analysis::{Comparison, Estimate, Replications, Verdict};
use crate::report::figure;
use crate::report::numbers::count;
use crate::scenario::Metric::*;
use crate::scenario::{ClassKind, Scenario, has_limits};
use crate::simulation::Run;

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

/// The limits that its runs break, by name.
fn broken(scenario: &Scenario, each: &Replications) -> Vec<String> {
    let verdict = Verdict::of(scenario, &each.runs);
    let breaches = verdict.breaches().filter(|finding| finding.metric != Collapsed);
    let named =
        breaches.filter(|_| has_limits(scenario) && !verdict.passed()).map(|finding| match &finding.class {
            Some(class) if !finding.is_total() => format!("{} of {class}", finding.metric),
            _ => finding.metric.to_string(),
        });
    named.collect()
}

pub(super) fn is_troubled(scenario: &Scenario, each: &Replications) -> bool {
    collapses(each) || fails(each) || floods(each) || !broken(scenario, each).is_empty()
}

/// Whether its strategy had nothing to do. A load that fails counts; a query of an uncached class does not.
fn is_idle(scenario: &Scenario, run: &Run) -> bool {
    let further = scenario.classes.iter().zip(run.classes.iter().skip(1));
    let further = further.filter(|(class, _)| class.kind == ClassKind::Cached).map(|(_, figures)| figures);
    let mut cached = further.chain([run.classes.first().unwrap_or(&run.figures)]);
    run[Reloads] == 0.0 && cached.all(|figures| figures[DbQueries] == 0.0)
}

/// Among the strategies that fail no request, flood no database and break no limit: those that are fastest in every
/// class, and those that the runs cannot tell from them.
pub(in crate::report) fn best(comparison: &Comparison) -> (Vec<&Replications>, Vec<&Replications>) {
    let scenario = &comparison.scenario;
    let mut sound: Vec<_> =
        comparison.strategies.iter().filter(|each| !is_troubled(scenario, each)).collect();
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

fn lead(comparison: &Comparison) -> Option<String> {
    let (best, ties) = best(comparison);
    let means = || best.iter().map(|each| each.mean(WorstP99Ms));
    let [low, high] =
        [means().reduce(f64::min)?, means().reduce(f64::max)?].map(|mean| figure(WorstP99Ms, mean));
    let p99 = if low == high { low } else { format!("{} to {high}", low.trim_end_matches(" ms")) };
    let runs = count(best[0].runs.len() as f64, "run");
    let ties = names(ties)
        .map_or(String::new(), |ties| format!(" A tie, since {runs} cannot tell them from that: {ties}."));
    Some(format!(
        "No failures, no flood at the database, and the lowest p99 in the worst second ({p99}): {}.{ties}",
        names(best)?
    ))
}

pub(super) fn sentences(comparison: &Comparison) -> Vec<String> {
    let (scenario, all) = (&comparison.scenario, || comparison.strategies.iter());
    let named = |which: &dyn Fn(&Replications) -> bool| names(all().filter(|each| which(each)));
    let did_nothing =
        |each: &Replications| !fails(each) && each.runs.iter().all(|run| is_idle(scenario, run));
    let is_stuck =
        |each: &Replications| !collapses(each) && each.estimate(Unrecovered).max > 0.0 && fails(each);
    let breaking = all().map(|each| (each, broken(scenario, each))).filter(|(_, limits)| !limits.is_empty());
    let breaking: Vec<String> =
        breaking.map(|(each, limits)| format!("{} ({})", each.strategy.name, limits.join(", "))).collect();
    let troubled = all().filter(|each| is_troubled(scenario, each));
    let worst = troubled.max_by(|a, b| a.worst.figures.compare_severity(&b.worst.figures));
    let sentences = [
        named(&did_nothing).map(|names| {
            format!(
                "No key was reloaded, so these figures show nothing of a stampede: {names}. \
                 The run needs requests after an expiry; try a longer `duration`."
            )
        }),
        named(&collapses)
            .map(|names| format!("COLLAPSED, so it may be worse than the figures show: {names}.")),
        named(&is_stuck).map(|names| format!("Not recovered when the run ended: {names}.")),
        lead(comparison),
        named(&|each| !collapses(each) && fails(each))
            .map(|names| format!("Requests failed under: {names}.")),
        named(&|each| !collapses(each) && floods(each))
            .map(|names| format!("The database's queue stood for over {FLOOD_S} s under: {names}.")),
        named(&|each| each.estimate(Outdated).max > 0.0)
            .map(|names| format!("{names} served outdated values.")),
        (!breaking.is_empty()).then(|| format!("These break the [limits]: {}.", breaking.join("; "))),
        worst.filter(|_| !scenario.has_one_key()).and_then(|each| {
            Some(format!(
                "Under {}, the trouble began when {}.",
                each.strategy.name,
                each.worst.worst_incident()?.origin.in_words(scenario)
            ))
        }),
    ];
    sentences.into_iter().flatten().collect()
}
