//! What a report opens with: which limit broke, what began it, and what the best cure changes.

use super::judged::{self, Judged};
use super::verdict::best;
use crate::analysis::{Comparison, Finding, words};
use crate::engine::ms;
use crate::report::numbers::count;
use crate::report::{Cell, Tone, figure, number, title};
use crate::scenario::Metric::{self, *};
use crate::scenario::{Holds, has_limits};

/// A run that is further than this from `[observed]` is of some other incident.
const LARGEST_MATCH: f64 = 0.4;

type Card = (&'static str, Cell);

pub(super) fn of(comparison: &Comparison) -> Vec<Card> {
    let all = judged::all(comparison);
    let mut cards = Vec::from_iter(mismatch(&all));
    let Some(troubled) = all.iter().find(|it| !it.keeps_limits()) else {
        cards.push(calm(&all[0], cards.is_empty()));
        return cards;
    };
    cards.push(("What broke", Cell::toned(damage(troubled), Tone::Bad)));
    cards.extend(beginning(troubled).map(|text| ("What began it", text.into())));
    let cure = best(&all).0.first().and_then(|best| all.iter().find(|it| it.name() == best.strategy.name));
    cards.push(match cure {
        Some(cure) => ("What the best cure changes", Cell::toned(gain(troubled, cure), Tone::Good)),
        None => {
            let advice =
                "No strategy in this run keeps the limits. `stampede tune` searches for one that does.";
            ("No cure here", Cell::toned(advice, Tone::Bad))
        }
    });
    cards
}

fn mismatch(all: &[Judged<'_>]) -> Option<Card> {
    let error = |it: &Judged<'_>| it.each.mean(ObservedError);
    let nearest =
        all.iter().min_by(|a, b| error(a).total_cmp(&error(b))).filter(|it| error(it) > LARGEST_MATCH)?;
    let text = format!(
        "Under {}, the simulation misses what you observed by {}. Fit the scenario before you trust the rest.",
        nearest.name(),
        figure(ObservedError, error(nearest))
    );
    Some(("Not your incident", Cell::toned(text, Tone::Bad)))
}

fn calm(today: &Judged<'_>, is_trusted: bool) -> Card {
    if today.is_idle() {
        let text = "No key was reloaded, so these runs show nothing of a stampede. Try a longer `duration`.";
        return ("Nothing was tested", text.into());
    }
    let highest = |metric| today.each.estimate(metric).max;
    let failures = match highest(Failed) {
        0.0 => "No request failed".into(),
        failed => format!("At most {} failed in a run", count(failed, "request")),
    };
    let kept = format!("{} kept the limits {}. ", today.name(), today.in_runs(today.verdict.kept));
    let text = format!(
        "{}{failures} under {}, and the p99 of the worst second was {}.",
        if has_limits(today.scenario) { &kept } else { "" },
        today.name(),
        figure(WorstP99Ms, highest(WorstP99Ms))
    );
    ("Nothing broke", Cell::toned(text, if is_trusted { Tone::Good } else { Tone::Plain }))
}

/// The limits that it broke, the decisive one first.
fn broken<'a>(it: &'a Judged<'_>) -> impl Iterator<Item = &'a Finding> {
    let decisive = it.verdict.decisive();
    let others = it.verdict.breaches().filter(move |finding| !std::ptr::eq(*finding, decisive));
    [decisive].into_iter().chain(others).filter(|finding| finding.metric != Collapsed)
}

/// `worst_p99_ms of `nav``.
fn subject(finding: &Finding) -> String {
    match finding.class.as_ref().filter(|_| !finding.is_total()) {
        Some(class) => format!("`{}` of `{class}`", finding.metric),
        None => format!("`{}`", finding.metric),
    }
}

fn damage(it: &Judged<'_>) -> String {
    let collapses = it.verdict.collapses();
    let collapse = (collapses > 0).then(|| format!("the system collapsed {}.", it.in_runs(collapses)));
    let limits = broken(it).map(|finding| {
        let is_stated = finding.bound.owner.is_some() || it.scenario.limits.contains_key(&finding.metric);
        let in_runs =
            if it.verdict.runs > 1 { format!(" {}", it.in_runs(finding.broken_runs)) } else { String::new() };
        // A piece of a long run is longer than the stretch in which a count holds, and the table counts all of it.
        let stretch = Some(it.scenario.counted_over()).filter(|stretch| {
            finding.metric.holds() == Holds::InEachStretch && *stretch < it.scenario.duration
        });
        format!(
            "{} broke its {}limit of {}{in_runs}, and reached {}{}.",
            subject(finding),
            if is_stated { "" } else { "default " },
            figure(finding.metric, finding.limit),
            finding.worst_in_words(),
            stretch.map(|it| format!(" within {}", words::length(it))).unwrap_or_default()
        )
    });
    let mut sentences: Vec<String> = collapse.into_iter().chain(limits).collect();

    let run = it.run_of(it.verdict.decisive());
    let fact = |metric: Metric, least: f64, before: &str, after: &str| {
        let is_told = broken(it).any(|finding| finding.metric == metric);
        (run[metric] >= least && !is_told).then(|| format!("{before}{}{after}", figure(metric, run[metric])))
    };
    let facts = [
        fact(Failed, 1.0, "", " of the requests failed"),
        fact(PeakPoolWaiting, 2.0, "", " loads queued for the database at once"),
        fact(PeakCacheLoad, 1.0, "Redis was sent ", " of what it can serve"),
        fact(RecoveryS, 1.0, "recovery took ", "").filter(|_| run[Unrecovered] + run[Collapsed] == 0.0),
        (run[Unrecovered] > 0.0 && collapses == 0).then(|| "the system had not recovered by the end".into()),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    sentences.extend(
        (!facts.is_empty()).then(|| format!("In {}, {}.", which(it, run.number), facts.join(", and "))),
    );
    format!("Under {}, {}", it.name(), sentences.join(" "))
}

/// The charts show the worst run, which need not be the worst by each limit.
fn which(it: &Judged<'_>, number: u32) -> String {
    if number == it.each.worst.number { "the worst run".into() } else { format!("run {number}") }
}

fn beginning(it: &Judged<'_>) -> Option<String> {
    let finding = it.verdict.told()?;
    let origin = &finding.incident.as_ref()?.origin;
    let when = match it.scenario.started() {
        Some(started) => {
            (started + jiff::SignedDuration::from_nanos(origin.at.as_nanos())).strftime("%T").to_string()
        }
        None => format!("{} s", number(origin.at.floor_to(ms(100)).as_secs())),
    };
    Some(format!("At {when} in {}, {}.", which(it, finding.run), origin.in_words(it.scenario)))
}

/// The figures that the cure mends, and its price. Each is the highest of any run.
fn gain(before: &Judged<'_>, after: &Judged<'_>) -> String {
    let mended = broken(before).filter_map(|old| {
        let new = after.verdict.findings.iter().find(|new| new.bound == old.bound)?;
        Some(format!("{} from {} to {}", subject(old), old.worst_in_words(), new.worst_in_words()))
    });
    let mut text = format!("{} keeps the limits {}.", after.name(), after.in_runs(after.verdict.kept));
    let mended: Vec<String> = mended.collect();
    if !mended.is_empty() {
        text += &format!(" At worst, it takes {}.", mended.join(", and "));
    }
    let price = |metric: Metric| {
        let [from, to] = [before, after].map(|it| it.each.estimate(metric).max);
        // A collapse cuts the counts short.
        let is_higher = to > 1.1 * from && (metric != DbQueries || before.verdict.collapses() == 0);
        is_higher
            .then(|| format!("{} from {} to {}", title(metric), figure(metric, from), figure(metric, to)))
    };
    let prices: Vec<String> = [Failed, MaxStaleS, DbQueries, ReadyS].into_iter().filter_map(price).collect();
    if !prices.is_empty() {
        text += &format!(" The price: {}.", prices.join(", and "));
    }
    text
}
