//! What a report opens with: what broke, what began it, and what the best cure changes.

use super::verdict::{best, is_troubled};
use crate::analysis::{Comparison, Replications};
use crate::report::{Cell, Tone, figure, number};
use crate::scenario::Metric::{self, *};
use crate::scenario::Scenario;
use crate::simulation::Run;

pub(super) fn of(comparison: &Comparison) -> Vec<(&'static str, Cell)> {
    let scenario = &comparison.scenario;
    // People list first what they run today.
    let troubled = comparison.strategies.iter().find(|each| is_troubled(scenario, each));
    let today = troubled.unwrap_or(&comparison.strategies[0]);
    let mut cards = match troubled {
        Some(_) => vec![("What broke", Cell::toned(damage(scenario, today), Tone::Bad))],
        None => vec![("Nothing broke", Cell::toned(calm(today), Tone::Good))],
    };
    let beginning = troubled.and_then(|each| beginning(scenario, &each.worst));
    cards.extend(beginning.map(|text| ("What began it", text.into())));
    match best(comparison).0.first() {
        Some(cure) if cure.strategy.name != today.strategy.name => {
            cards.push(("What the best cure changes", Cell::toned(gain(today, cure), Tone::Good)));
        }
        None if troubled.is_some() => {
            let advice =
                "Every strategy compared has trouble. Run stampede tune to search for one that has none.";
            cards.push(("No cure here", Cell::toned(advice, Tone::Bad)));
        }
        _ => {}
    }
    cards
}

fn beginning(scenario: &Scenario, run: &Run) -> Option<String> {
    let origin = &run.worst_incident()?.origin;
    let when = match scenario.started() {
        Some(started) => {
            (started + jiff::SignedDuration::from_nanos(origin.at.as_nanos())).strftime("%T").to_string()
        }
        None => format!("{} s", number(origin.at.as_secs())),
    };
    Some(format!("At {when} in the worst run, {}.", origin.in_words(scenario)))
}

fn mean(each: &Replications, metric: Metric) -> String {
    figure(metric, each.mean(metric))
}

fn calm(each: &Replications) -> String {
    let (name, p99) = (&each.strategy.name, mean(each, WorstP99Ms));
    format!("No request failed in these runs. Under {name}, the p99 of the worst second was {p99}.")
}

fn damage(scenario: &Scenario, each: &Replications) -> String {
    let p99 = mean(each, WorstP99Ms);
    let mut text = match each.mean(Failed) {
        0.0 => format!("Under {}, the p99 reached {p99}.", each.strategy.name),
        failed => format!(
            "Under {}, {} requests failed, and the p99 reached {p99}.",
            each.strategy.name,
            number(failed)
        ),
    };
    if each.mean(PeakPoolWaiting) >= 1.0 {
        text += &format!(" Up to {} loads queued for the database.", mean(each, PeakPoolWaiting));
    }
    if each.mean(PeakCacheLoad) >= 1.0 {
        text += &format!(" Redis was sent {} of what it can serve.", mean(each, PeakCacheLoad));
    }
    if each.mean(MaxStaleS) >= 1.0 {
        text += &format!(" Values were up to {} stale.", mean(each, MaxStaleS));
    }
    if each.estimate(Collapsed).max > 0.0 {
        text += " The system collapsed.";
    } else if each.estimate(Unrecovered).max > 0.0 {
        text += " It had not recovered when the run ended.";
    } else if each.mean(RecoveryS) >= 1.0 {
        text += &format!(" It took {} to recover.", mean(each, RecoveryS));
    }
    let harm = |kind: &usize| [FailedShare, WorstP99Ms].map(|metric| each.class_estimate(*kind, metric).mean);
    let names: Vec<&str> = scenario.request_names().collect();
    if let Some(worst) =
        (0..names.len()).filter(|_| names.len() > 1).reduce(|a, b| if harm(&b) > harm(&a) { b } else { a })
    {
        text += &format!(" Requests for {} fared worst.", names[worst]);
    }
    text
}

/// The cost is told too, such as staleness.
fn gain(before: &Replications, after: &Replications) -> String {
    let figures = [
        (Failed, "failures"),
        (WorstP99Ms, "the worst p99"),
        (DbQueries, "queries"),
        (MaxStaleS, "staleness"),
    ];
    let change = |(metric, name): (Metric, &str)| {
        let [from, to] = [before, after].map(|each| mean(each, metric));
        (from != to).then(|| format!("{name} from {from} to {to}"))
    };
    match &figures.into_iter().filter_map(change).collect::<Vec<_>>()[..] {
        [] => format!("{} changes little.", after.strategy.name),
        [only] => format!("{} takes {only}.", after.strategy.name),
        [others @ .., last] => format!("{} takes {}, and {last}.", after.strategy.name, others.join(", ")),
    }
}
