//! The CSV files and the JSON of a comparison.

use crate::analysis::{Comparison, Estimate, Replications, Verdict};
use crate::error::Result;
use crate::report::{Csv, Datum, Field, Folder, Row, incidents};
use crate::scenario::{Metric, Scenario};
use crate::simulation::{Figures, Run};
use serde_json::{Value, json};
use std::io;

const RUN_COLUMNS: [&str; 3] = ["strategy", "seed", "run"];

fn run_fields(run: &Run) -> [Field<'_>; 3] {
    [Field::Text(&run.strategy), Field::Count(run.seed), Field::Count(run.number.into())]
}

pub(in crate::report) fn run_columns() -> impl Iterator<Item = &'static str> {
    RUN_COLUMNS.into_iter().chain(Metric::ALL.iter().map(|metric| metric.name()))
}

pub(in crate::report) fn run_row(run: &Run) -> impl Iterator<Item = Field<'_>> {
    run_fields(run).into_iter().chain(Metric::ALL.iter().map(|metric| Field::of(&run.figures, *metric)))
}

/// The files that hold the figures of its runs.
pub(in crate::report) fn write_figures(comparison: &Comparison, folder: &Folder) -> Result<()> {
    let runs = || comparison.strategies.iter().flat_map(|strategy| &strategy.runs);
    folder.write_csv("runs.csv", |csv| write_runs(csv, runs()))?;
    folder.write_csv("summary.csv", |csv| write_summary(csv, &comparison.strategies))?;
    folder.write_csv("timeline.csv", |csv| {
        write_timelines(csv, comparison.strategies.iter().map(|each| &each.worst))
    })?;
    if comparison.scenario.request_names().count() > 1 {
        folder.write_csv("classes.csv", |csv| write_classes(csv, &comparison.scenario, runs()))?;
    }
    Ok(())
}

/// `runs.csv`: a row for each run.
pub fn write_runs<'a>(csv: &mut Csv<'_>, runs: impl IntoIterator<Item = &'a Run>) -> io::Result<()> {
    csv.row(run_columns())?;
    runs.into_iter().try_for_each(|run| csv.row(run_row(run)))
}

pub(in crate::report) fn class_columns() -> impl Iterator<Item = &'static str> {
    RUN_COLUMNS.into_iter().chain(["class"]).chain(Figures::PER_CLASS.map(Metric::name))
}

pub(in crate::report) fn class_rows<'a>(
    scenario: &'a Scenario,
    run: &'a Run,
) -> impl Iterator<Item = impl Iterator<Item = Field<'a>>> {
    scenario.request_names().zip(&run.classes).map(|(class, figures)| {
        let figures = Figures::PER_CLASS.map(|metric| Field::of(figures, metric));
        run_fields(run).into_iter().chain([class.into()]).chain(figures)
    })
}

fn write_classes<'a>(
    csv: &mut Csv<'_>,
    scenario: &'a Scenario,
    runs: impl Iterator<Item = &'a Run>,
) -> io::Result<()> {
    csv.row(class_columns())?;
    runs.flat_map(|run| class_rows(scenario, run)).try_for_each(|row| csv.row(row))
}

/// `summary.csv`: a row for each strategy and figure.
fn write_summary(csv: &mut Csv<'_>, strategies: &[Replications]) -> io::Result<()> {
    csv.rows(strategies.iter().flat_map(|each| {
        let strategy = Row::default().with("strategy", each.strategy.name.as_str());
        Metric::ALL
            .iter()
            .map(move |metric| strategy.clone().and([Datum::mean(*metric, each.estimate(*metric))]))
    }))
}

/// `timeline.csv`: a row for each bucket of these runs.
fn write_timelines<'a>(csv: &mut Csv<'_>, runs: impl IntoIterator<Item = &'a Run>) -> io::Result<()> {
    let columns = [
        "time_s",
        "db_running",
        "pool_waiting",
        "app_waiting",
        "db_queries",
        "db_cpu",
        "p99_ms",
        "failed",
        "rps",
        "hit_ratio",
        "cache_load",
    ];
    csv.row(RUN_COLUMNS.into_iter().chain(columns))?;
    for run in runs {
        for (start, bucket) in run.timeline.iter() {
            let peaks = [bucket.db_running, bucket.pool_waiting, bucket.app_waiting].map(u64::from);
            let load = peaks.into_iter().chain([bucket.db_queries]).map(Field::Count);
            let effect = [
                bucket.db_cpu.into(),
                bucket.p99_ms.into(),
                Field::Count(bucket.failed),
                bucket.rps.into(),
                bucket.hit_ratio.into(),
                bucket.cache_load.into(),
            ];
            csv.row(run_fields(run).into_iter().chain([start.as_secs().into()]).chain(load).chain(effect))?;
        }
    }
    Ok(())
}

/// One run's figures as a JSON object, named as the columns of `runs.csv`.
pub(in crate::report) fn figures_json(figures: &Figures) -> Value {
    let value = |metric| {
        if metric == Metric::Collapsed { json!(figures.collapsed()) } else { json!(figures[metric]) }
    };
    Metric::ALL.iter().map(|metric| (metric.name(), value(*metric))).collect()
}

fn estimates_json(metrics: &[Metric], estimate: impl Fn(Metric) -> Estimate) -> Value {
    Row::default().and(metrics.iter().map(|metric| Datum::mean(*metric, estimate(*metric)))).json()
}

pub(super) fn json(comparison: &Comparison) -> Value {
    let strategy = |each: &Replications| {
        let class = |(index, name)| {
            let figures = estimates_json(&Figures::PER_CLASS, |metric| each.class_estimate(index, metric));
            json!({ "name": name, "figures": figures })
        };
        let mut strategy = json!({
            "name": each.strategy.name,
            "runs": each.runs.len(),
            "figures": estimates_json(Metric::ALL, |metric| each.estimate(metric)),
            "incidents": incidents::json(&Verdict::of(&comparison.scenario, &each.runs)),
            "worst_run": { "run": each.worst.number, "figures": figures_json(&each.worst.figures) },
        });
        if comparison.scenario.request_names().count() > 1 {
            strategy["classes"] = comparison.scenario.request_names().enumerate().map(class).collect();
        }
        strategy
    };
    json!({ "seed": comparison.scenario.seed, "strategies": comparison.strategies.iter().map(strategy).collect::<Value>() })
}
