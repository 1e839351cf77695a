//! What a comparison comes to, in tables.

use super::judged::{self, Judged};
use crate::analysis::{Comparison, Finding, Replications};
use crate::report::{Cell, Summary, Table, Tone, figure, number, title};
use crate::scenario::Metric::{self, *};
use crate::scenario::has_limits;
use std::ops::Range;

/// The figures to lead with. Whole-run p99 is not among them: it hides a stampede that hits 0.3% of requests.
const HEADLINE: [Metric; 8] =
    [WorstP99Ms, Failed, PeakDbRunning, PeakPoolWaiting, PeakDbCpu, DbQueries, MaxStaleS, RecoveryS];

/// These get a column only if some run has them.
const OCCASIONAL: [Metric; 5] = [ObservedError, Unfinished, PeakWorkerWaiting, Outdated, ReadyS];

pub(super) fn of(comparison: &Comparison) -> Summary {
    let (scenario, all) = (&comparison.scenario, judged::all(comparison));
    let limited = has_limits(scenario);
    let broken =
        Vec::from_iter(all.iter().map(|it| Vec::from_iter(it.verdict.breaches().filter(|_| limited))));
    let legend = if all[0].verdict.runs > 1 { "broke its limit in at least one" } else { "broke its limit" };
    let (mut headline, is_marked) = marked_table(comparison, &broken);
    if is_marked {
        headline.title += &format!("; * {legend}");
    }
    let mut tables = vec![headline];
    let (classes, kinds) = (scenario.class_names().count(), scenario.request_names().count());
    tables.extend((classes > 1).then(|| table_by("By class of keys", "class", 0..classes, comparison, &all)));
    tables.extend((kinds > classes).then(|| table_by("By page", "page", classes..kinds, comparison, &all)));
    let options = match &comparison.strategies[0].runs[..] {
        [only] if comparison.scenario.runs > 1 || only.number > 1 => {
            vec!["--run".into(), only.number.to_string()]
        }
        _ => Vec::new(),
    };
    Summary { verb: "run", options, verdict: super::verdict::sentences(&all), tables, ..Summary::default() }
}

fn means_of(runs: usize) -> String {
    if runs == 1 { "One run".into() } else { format!("Means of {} runs", number(runs as f64)) }
}

/// The `usual` columns, then those `occasional` ones that some run has, then attempts if any client tried again.
fn columns(strategies: &[Replications], usual: &[Metric], occasional: &[Metric]) -> Vec<Metric> {
    let runs = || strategies.iter().flat_map(|each| &each.runs);
    let occurring = occasional.iter().filter(|metric| runs().any(|run| run[**metric] > 0.0));
    let has_retries = runs().any(|run| run[Attempts] > run[Requests]);
    let retries = [Requests, Attempts].into_iter().filter(|metric| has_retries && !usual.contains(metric));
    usual.iter().chain(occurring).copied().chain(retries).collect()
}

fn headline_columns(strategies: &[Replications]) -> Vec<Metric> {
    // It comes first, since it cuts the other figures short.
    let collapse = columns(strategies, &[], &[Collapsed]).into_iter().filter(|metric| *metric == Collapsed);
    collapse.chain(columns(strategies, &HEADLINE, &OCCASIONAL)).collect()
}

/// A row for each strategy, with the means of the headline figures.
pub fn headline_table(strategies: &[Replications]) -> Table {
    table_of_means(strategies, &headline_columns(strategies))
}

/// Whether some run broke a limit on this figure of one class or page.
fn is_broken(it: &Judged<'_>, metric: Metric, kind: usize) -> bool {
    let is_own = |finding: &Finding| {
        finding.metric == metric
            && finding.bound.classes.contains(&kind)
            && it.each.class_estimate(kind, metric).max > finding.limit
    };
    has_limits(it.scenario) && it.verdict.breaches().any(is_own)
}

/// These columns, and then the `further` ones that are not among them.
fn with_further(mut metrics: Vec<Metric>, further: impl IntoIterator<Item = Metric>) -> Vec<Metric> {
    for metric in further {
        if !metrics.contains(&metric) {
            metrics.push(metric);
        }
    }
    metrics
}

fn mark(cell: &mut Cell) {
    *cell = Cell::toned(format!("{}*", cell.text), Tone::Bad);
}

/// The headline table with a mark on the figure of each limit that a strategy has `broken`, and whether it has any mark.
pub(in crate::report) fn marked_table(comparison: &Comparison, broken: &[Vec<&Finding>]) -> (Table, bool) {
    let is_limited =
        |metric: &Metric| *metric != Collapsed && broken.iter().flatten().any(|it| it.metric == *metric);
    let metrics = with_further(
        headline_columns(&comparison.strategies),
        Metric::ALL.iter().copied().filter(is_limited),
    );
    let mut table = table_of_means(&comparison.strategies, &metrics);
    for ((row, each), broken) in table.rows.iter_mut().zip(&comparison.strategies).zip(broken) {
        for (cell, metric) in row[1..].iter_mut().zip(&metrics).filter(|(_, metric)| is_limited(metric)) {
            // One class may break a limit while the figure of all requests is far inside it. Its own figure is marked then.
            let of_class = |finding: &&Finding| {
                let name = finding.class.as_deref().filter(|_| !finding.is_total())?;
                let kind = comparison.scenario.request_names().position(|it| it == name)?;
                let own = figure(*metric, each.class_estimate(kind, *metric).mean);
                (each.mean(*metric) <= finding.limit || finding.bound.owner.is_some())
                    .then(|| format!("{name} {own}*"))
            };
            let marks = Vec::from_iter(broken.iter().filter(|it| it.metric == *metric).map(of_class));
            if marks.contains(&None) {
                mark(cell);
            }
            let of_classes = Vec::from_iter(marks.into_iter().flatten());
            if !of_classes.is_empty() {
                *cell = Cell::toned(format!("{} ({})", cell.text, of_classes.join(", ")), Tone::Bad);
            }
        }
    }
    (table, metrics.iter().any(is_limited))
}

/// A row for each strategy, with the means of these figures.
pub fn table_of_means(strategies: &[Replications], metrics: &[Metric]) -> Table {
    let runs = strategies.first().map_or(0, |each| each.runs.len());
    let mut table =
        Table::new(means_of(runs), ["strategy".into()].into_iter().chain(metrics.iter().copied().map(title)));
    for each in strategies {
        let cell = |metric: &Metric| match metric {
            RecoveryS if each.estimate(Unrecovered).max + each.estimate(Collapsed).max > 0.0 => {
                Cell::toned("not recovered", Tone::Bad)
            }
            _ => Cell::of_mean(*metric, each.estimate(*metric)),
        };
        table.push([each.strategy.name.as_str().into()].into_iter().chain(metrics.iter().map(cell)));
    }
    table
}

/// A row for each strategy and each of these classes or pages.
fn table_by(
    name: &str,
    noun: &str,
    kinds: Range<usize>,
    comparison: &Comparison,
    all: &[Judged<'_>],
) -> Table {
    let usual = [Requests, WorstP99Ms, Failed, DbQueries, MaxStaleS];
    let is_limited =
        |metric: &Metric| all.iter().any(|it| kinds.clone().any(|kind| is_broken(it, *metric, kind)));
    let mut metrics = with_further(
        columns(&comparison.strategies, &usual, &[Unfinished, Outdated]),
        Metric::PER_CLASS.into_iter().filter(is_limited),
    );
    // Queries are counted for the classes that a page reads.
    metrics.retain(|metric| kinds.start == 0 || *metric != DbQueries);
    let headings = ["strategy".into(), noun.into()].into_iter().chain(metrics.iter().copied().map(title));
    let mut table = Table::new(name, headings);
    for it in all {
        for (kind, name) in
            comparison.scenario.request_names().enumerate().filter(|(kind, _)| kinds.contains(kind))
        {
            let cell = |metric: &Metric| {
                let mut cell = Cell::of_mean(*metric, it.each.class_estimate(kind, *metric));
                if is_broken(it, *metric, kind) {
                    mark(&mut cell);
                }
                cell
            };
            table.push([it.name().into(), name.into()].into_iter().chain(metrics.iter().map(cell)));
        }
    }
    table
}
