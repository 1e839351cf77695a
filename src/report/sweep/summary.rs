//! What a sweep comes to, in sentences and tables.

use super::best::{self, Best};
use super::{calibration, rows};
use crate::analysis::sweep::{Grid, Outcome, Point, Standing, Sweep, Unit};
use crate::error::Result;
use crate::report::inputs::about_file;
use crate::report::numbers::{bare, count};
use crate::report::{Row, Summary, Table, figure, number, title};
use crate::scenario::{Metric, Override};

/// A sweep with more rows than this gets a row for each strategy instead.
const MOST_ROWS: usize = 120;

/// A count of the grid's points that meet some condition, such as a collapse, and the first such point.
#[derive(Clone, Copy, Default)]
struct Points {
    count: usize,
    first: usize,
}

impl Points {
    fn add(&mut self, point: usize, holds: bool) {
        if holds && self.count == 0 {
            self.first = point;
        }
        self.count += usize::from(holds);
    }
}

/// One strategy over all points.
#[derive(Default)]
struct Record {
    name: String,
    best: Option<Best>,
    leading: Points,
    alone: Points,
    failing: Points,
    collapsing: Points,
    /// The mean of the first figure and its point, where it is lowest and highest without a collapse.
    extremes: Option<[(f64, usize); 2]>,
}

impl Record {
    fn add(&mut self, point: usize, outcome: &Outcome<'_>, standing: Standing, metric: Metric) {
        self.leading.add(point, matches!(standing, Standing::Best | Standing::Tie));
        self.alone.add(point, standing == Standing::Best);
        self.failing.add(point, outcome.estimate(Metric::FailedShare).max > 0.0);
        self.collapsing.add(point, standing == Standing::Collapsed);
        if standing != Standing::Collapsed {
            let own = (outcome.estimate(metric).mean, point);
            let [low, high] = self.extremes.unwrap_or([own; 2]);
            self.extremes =
                Some([if own.0 < low.0 { own } else { low }, if own.0 > high.0 { own } else { high }]);
        }
    }
}

pub(super) fn of(sweep: &Sweep) -> Result<Summary> {
    let (grid, metric) = (sweep.grid(), sweep.shown()[0]);
    let record = |(name, best)| Record { name, best, ..Record::default() };
    let mut records: Vec<Record> =
        grid.strategy_names().into_iter().zip(best::of(sweep)?).map(record).collect();
    let is_small = grid.point_count() * records.len() <= MOST_ROWS;
    let mut listed = Vec::new();
    for point in sweep.points() {
        let point = point?;
        for ((record, outcome), standing) in
            records.iter_mut().zip(&point.outcomes).zip(point.standings(metric))
        {
            record.add(point.index, outcome, standing, metric);
        }
        listed.extend(is_small.then_some(point));
    }
    let table = if is_small { point_table(sweep, &listed) } else { strategy_table(sweep, &records) };
    let lead = if is_calibration(sweep) { calibration::verdict(sweep)? } else { verdict(sweep, &records) };
    let (options, verdict) = (options(sweep), [lead, about_file_in_files(grid)].concat());
    Ok(Summary { verb: "sweep", options, verdict, tables: vec![table], ..Summary::default() })
}

fn is_calibration(sweep: &Sweep) -> bool {
    sweep.shown()[0] == Metric::ObservedError
}

fn options(sweep: &Sweep) -> Vec<String> {
    let axes = sweep.grid().axes().iter().map(|axis| ("--vary", axis.to_string()));
    let names: Vec<&str> = sweep.shown().iter().map(|metric| metric.name()).collect();
    let metrics = (sweep.shown() != Sweep::USUAL).then(|| ("--metric", names.join(",")));
    let run = sweep.grid().replayed().map(|run| ("--run", run.to_string()));
    axes.chain(metrics).chain(run).flat_map(|(option, value)| [option.into(), value]).collect()
}

fn verdict(sweep: &Sweep, records: &[Record]) -> Vec<String> {
    let (grid, metric) = (sweep.grid(), sweep.shown()[0]);
    let (points, name) = (grid.point_count(), title(metric));
    let share = |count: usize| match count {
        _ if count == points => "every point".to_string(),
        _ => format!("{} of {} points", number(count as f64), number(points as f64)),
    };
    let most = records.iter().map(|record| record.leading.count).max().unwrap_or(0);
    let leaders: Vec<&Record> = records.iter().filter(|record| record.leading.count == most).collect();
    let names = leaders.iter().map(|record| &*record.name).collect::<Vec<_>>().join(", ");
    let lead = match (records, &leaders[..]) {
        _ if most == 0 => "Every strategy collapses at every point.".into(),
        ([Record { extremes: Some([(low, _), (high, _)]), .. }], _) if low == high => {
            format!("{names}: {name} stays at {}.", figure(metric, *low))
        }
        ([Record { extremes: Some(extremes), .. }], _) => {
            let [low, high] =
                extremes.map(|(mean, at)| format!("{} ({})", figure(metric, mean), grid.label(at)));
            format!("{names}: {name} goes from {low} to {high}.")
        }
        (_, [only]) if only.alone.count == most => {
            format!("By {name}, the best at {}: {names}.", share(most))
        }
        _ if leaders.iter().all(|record| record.alone.count == 0) => {
            format!("By {name}, a tie for best at {}: {names}.", share(most))
        }
        _ => format!("By {name}, best or tied for best at {}: {names}.", share(most)),
    };
    let best_values = |record: &Record| {
        let Best { point, estimate, peers, .. } = record.best.filter(|_| records.len() > 1 && points > 1)?;
        let (value, at) = (figure(metric, estimate.mean), grid.label(point));
        Some(match peers {
            _ if peers == points => format!("does equally well at every point ({value})"),
            1 => format!("does best at {at} ({value})"),
            _ => format!(
                "does best at {at} ({value}), and as well at {}",
                count((peers - 1) as f64, "other point")
            ),
        })
    };
    let about = |record: &Record| {
        let clause = |(what, Points { count, first }): (&str, Points)| match count {
            0 => None,
            _ if count == points => Some(format!("{what} at every point")),
            _ => Some(format!("{what} at {}, first at {}", share(count), grid.label(first))),
        };
        let troubles = [("fails requests", record.failing), ("collapses", record.collapsing)];
        let clauses: Vec<String> =
            best_values(record).into_iter().chain(troubles.into_iter().filter_map(clause)).collect();
        (!clauses.is_empty()).then(|| format!("{} {}.", record.name, clauses.join("; ")))
    };
    let single = (grid.run_count() == (points * records.len()) as u64)
        .then(|| "Each point was run once, so there are no intervals and a difference may be chance.".into());
    [lead].into_iter().chain(records.iter().filter_map(about)).chain(single).collect()
}

/// What was left out of the trace or rate files that axes name.
fn about_file_in_files(grid: &Grid) -> Vec<String> {
    let (base, mut sentences) = (grid.scenario(), Vec::new());
    for axis in grid.axes().iter().filter(|axis| axis.unit() == Unit::Word) {
        for change in axis.settings().iter().map(|setting| Override::new(axis.path(), &setting.text)) {
            let own = base.with_change(&change).map(|changed| about_file(&changed)).ok();
            let new = own.filter(|own| *own != about_file(base)).into_iter().flatten();
            sentences.extend(new.map(|gap| format!("{change}: {gap}")));
        }
    }
    sentences
}

fn point_table(sweep: &Sweep, points: &[Point<'_>]) -> Table {
    let outcomes = || points.iter().flat_map(|point| &point.outcomes);
    let (first, is_contest) = (sweep.shown()[0], points[0].outcomes.len() > 1 && !is_calibration(sweep));
    let mut others = sweep.shown()[1..].to_vec();
    if !sweep.shown().contains(&Metric::Collapsed) && outcomes().any(|outcome| outcome.collapses() > 0) {
        others.push(Metric::Collapsed);
    }
    let runs = points[0].outcomes[0].runs();
    let heading = match runs {
        _ if outcomes().any(|outcome| outcome.runs() != runs) => "Means, ± their 95% interval".into(),
        1 => "One run at each point".into(),
        _ => format!("Means of {} runs, ± their 95% interval", number(runs as f64)),
    };
    let ranges: Vec<String> = outcomes().map(|outcome| range_of_runs(first, outcome)).collect();
    let ranked = points.iter().flat_map(|point| {
        point
            .outcomes
            .iter()
            .zip(point.standings(first))
            .map(move |(outcome, standing)| (point, outcome, standing))
    });
    let rows = ranked.zip(&ranges).map(|((point, outcome, standing), range)| {
        let row = rows::settings(sweep.grid(), &point.settings).with("strategy", outcome.strategy);
        let row = row.and(rows::means(outcome, &[first])).with("range of runs", range.as_str());
        row.and(rows::means(outcome, &others)).and(if is_contest {
            rows::standing(standing)
        } else {
            Row::default()
        })
    });
    let mut table = Table::of_rows(heading, &rows.collect::<Vec<_>>());
    // The figure that ranks the strategies also shows its interval. It follows the axes and the strategy.
    for (row, estimate) in table.rows.iter_mut().zip(outcomes().map(|outcome| outcome.estimate(first))) {
        let varies = first != Metric::Collapsed && bare(first, estimate.min) != bare(first, estimate.max);
        if let Some(margin) = estimate.margin.filter(|_| varies) {
            row[sweep.grid().axes().len() + 1].text =
                format!("{} ± {}", bare(first, estimate.mean), figure(first, margin));
        }
    }
    table
}

fn range_of_runs(metric: Metric, outcome: &Outcome<'_>) -> String {
    let estimate = outcome.estimate(metric);
    let [low, high] = [estimate.min, estimate.max].map(|value| bare(metric, value));
    if low == high { low } else { format!("{low}–{high}") }
}

fn strategy_table(sweep: &Sweep, records: &[Record]) -> Table {
    let (metric, points) = (sweep.shown()[0], number(sweep.grid().point_count() as f64));
    let columns = ["strategy", "lowest mean", "highest mean", "wins", "ties", "has failures", "collapses"];
    let mut table =
        Table::new(format!("Over {points} points, by {}; summary.csv has each", title(metric)), columns);
    for Record { name, leading, alone, failing, collapsing, extremes, .. } in records {
        let means = extremes.map(|ends| ends.map(|(mean, _)| figure(metric, mean))).unwrap_or_default();
        let counts = [alone.count, leading.count - alone.count, failing.count, collapsing.count];
        table.push(
            [name.clone()].into_iter().chain(means).chain(counts.map(|points| count(points as f64, "point"))),
        );
    }
    table
}
