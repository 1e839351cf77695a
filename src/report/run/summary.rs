//! What a comparison comes to, in tables.

use super::judged::{self, Judged};
use crate::analysis::{Comparison, Replications};
use crate::report::{Cell, Summary, Table, Tone, number, title};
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
    let mut tables = vec![marked_headline_table(comparison, &all)];
    let (classes, kinds) = (scenario.class_names().count(), scenario.request_names().count());
    tables.extend((classes > 1).then(|| table_by("By class of keys", "class", 0..classes, comparison, &all)));
    tables.extend((kinds > classes).then(|| table_by("By page", "page", classes..kinds, comparison, &all)));
    let options = match &comparison.strategies[0].runs[..] {
        [only] if comparison.scenario.runs > 1 || only.number > 1 => {
            vec!["--run".into(), only.number.to_string()]
        }
        _ => Vec::new(),
    };
    Summary { verb: "run", options, passed: None, verdict: super::verdict::sentences(&all), tables }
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

/// Whether some run broke a limit on this figure: that of one class or page, or any.
fn is_broken(it: &Judged<'_>, metric: Metric, kind: Option<usize>) -> bool {
    let mut breaches =
        it.verdict.breaches().filter(|finding| finding.metric == metric && metric != Collapsed);
    has_limits(it.scenario)
        && breaches.any(|finding| {
            kind.is_none_or(|kind| {
                finding.bound.classes.contains(&kind)
                    && it.each.class_estimate(kind, metric).max > finding.limit
            })
        })
}

/// These columns, and those of the `allowed` figures that broke a limit.
fn with_broken(mut metrics: Vec<Metric>, allowed: &[Metric], all: &[Judged<'_>]) -> Vec<Metric> {
    for metric in allowed {
        if !metrics.contains(metric) && all.iter().any(|it| is_broken(it, *metric, None)) {
            metrics.push(*metric);
        }
    }
    metrics
}

fn mark(cell: &mut Cell) {
    *cell = Cell::toned(format!("{}*", cell.text), Tone::Bad);
}

fn marked_headline_table(comparison: &Comparison, all: &[Judged<'_>]) -> Table {
    let metrics = with_broken(headline_columns(&comparison.strategies), Metric::ALL, all);
    let mut table = table_of_means(&comparison.strategies, &metrics);
    for (row, it) in table.rows.iter_mut().zip(all) {
        row[1..]
            .iter_mut()
            .zip(&metrics)
            .filter(|(_, metric)| is_broken(it, **metric, None))
            .for_each(|(cell, _)| mark(cell));
    }
    if all.iter().any(|it| metrics.iter().any(|metric| is_broken(it, *metric, None))) {
        table.title += if all[0].verdict.runs > 1 {
            "; * broke its limit in at least one"
        } else {
            "; * broke its limit"
        };
    }
    table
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
    let mut metrics = with_broken(
        columns(&comparison.strategies, &usual, &[Unfinished, Outdated]),
        &Metric::PER_CLASS,
        all,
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
                if is_broken(it, *metric, Some(kind)) {
                    mark(&mut cell);
                }
                cell
            };
            table.push([it.name().into(), name.into()].into_iter().chain(metrics.iter().map(cell)));
        }
    }
    table
}
