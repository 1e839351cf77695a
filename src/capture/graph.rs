//! The data behind a graph: series of values over time.
//!
//! A wide table has a column for each series. A long one has a row for each series and time, with labels that say which.

use super::cells::Cells;
use super::clock::Clock;
use super::columns::VALUES;
use super::head::words;
use super::number::Notation;
use super::span::{Span, usual_step};
use super::table::{TOO_WIDE, Table, listed};
use super::text::{Fault, Tally, Text, about_option, error_at, tolerate};
use super::unit::{Measure, amount, is_amount, is_missing, without_bound};
use crate::engine::Time;
use crate::error::{Error, Result};
use crate::traffic::ReadOptions;
use crate::traffic::{Skipped, Unused};
use jiff::civil::DateTime;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MOST_ROWS: usize = 1_000_000;
const NO_AMOUNT: &str =
    "its value is no count or rate, and no share or time, such as 1200, 1.2K req/s, 85% or 40 ms";

/// Series of values over time.
#[non_exhaustive]
pub struct Graph {
    /// The first time as the file wrote it, if that was a date. One that it gave as a number is in UTC.
    pub started: Option<DateTime>,
    /// The usual time from one row to the next.
    pub bucket: Time,
    /// When each bucket starts, from zero.
    pub times: Vec<Time>,
    /// The lines that could not be read.
    pub skipped: Skipped,
    pub(super) unused: Unused,
    /// Whether its series have the label `le`, as the buckets of a histogram do.
    has_buckets: bool,
    pub(super) path: PathBuf,
    pub(super) format: String,
    separator: u8,
    /// Each row's time from zero, and its line.
    rows: Vec<(Time, u64)>,
    pub(super) columns: Vec<Column>,
}

/// A series as text, which is read only if it is asked for.
#[derive(Default)]
pub(super) struct Column {
    pub name: String,
    labels: Vec<String>,
    /// Each is followed by a line end.
    cells: Vec<u8>,
    rows: Vec<u32>,
}

/// One series or the sum of several, at the times for which they have a row.
pub struct Samples {
    /// Without a value where its cell is empty.
    pub values: BTreeMap<Time, Option<f64>>,
    /// What its cells say that they measure.
    pub measure: Option<Measure>,
    /// Those of the graph, and those with a bad cell in these series.
    pub skipped: Skipped,
    /// Of these series alone.
    pub(super) unused: Unused,
    /// How many cells only gave a bound, such as `>10 s`.
    pub bounds: u64,
}

impl Graph {
    /// The series of this name or label, or this number counted from 1. `sum` is all of them together.
    pub fn series(&self, wanted: &str) -> Result<Samples> {
        self.samples(&self.choose(Some(wanted)).map_err(|error| Error::in_file(&self.path, error.message()))?)
    }

    pub(super) fn of(mut table: Table, mut text: Text<'_>, options: &ReadOptions) -> Result<Graph> {
        table.check_unit(&text)?;
        let (values, labels) = values_and_labels(&table, &text, options)?;
        let (mut graph, mut cells) = (Builder::default(), Cells::default());
        let mut by_labels = FxHashMap::<Vec<String>, usize>::default();
        graph.has_buckets =
            table.called(&["le"]).next().is_some() || table.names.iter().any(|name| is_bucket(name));
        let mut tally = text.read_lines(table.first_line, |(number, line)| {
            cells.split(line, table.separator)?;
            if cells.len() > table.width {
                return Err(TOO_WIDE);
            }
            graph.row(table.time_of(line, &cells)?, number).map_err(Fault::Refuse)?;
            let own =
                labels.iter().map(|label| String::from_utf8_lossy(cells.get(line, *label)).into_owned());
            let first = *by_labels.entry(own.collect()).or_insert_with_key(|own| {
                values.iter().map(|column| graph.series(table.name(*column), own.clone())).min().unwrap_or(0)
            });
            (first..).zip(&values).for_each(|(series, column)| graph.cell(series, cells.get(line, *column)));
            Ok(())
        })?;
        tolerate(text.path(), tally.skipped, tally.good)?;
        tally.unused = tally.unused.and(table.unused());
        let others = table.others().filter(|column| !values.contains(column) && !labels.contains(column));
        tally.unused.add(
            others.filter(|column| table.column(*column).next().is_some()).count() as u64,
            "other column(s)",
        );
        let format = format!("a graph in {} (time {})", table.format, table.label(table.time));
        graph.finish(text.path(), format, table.separator, &table.clock, tally)
    }

    pub(super) fn choose(&self, wanted: Option<&str>) -> Result<Vec<usize>> {
        let all = 0..self.columns.len();
        let names: Vec<String> =
            self.columns.iter().map(|column| column.title(&self.columns[0], all.len())).collect();
        let fault = |what: String| {
            let choices = format!("the file has {} series, {}", all.len(), listed(&names));
            about_option(
                "curve_column",
                &self.path,
                format!("{what}: {choices}; give a name, a number or `sum`"),
            )
        };
        let Some(wanted) = wanted.map(|wanted| wanted.trim().to_lowercase()) else {
            return if all.len() == 1 { Ok(vec![0]) } else { Err(fault("is required".into())) };
        };
        let is_wanted = |name: &String| !wanted.is_empty() && words(&name.to_lowercase()).eq(words(&wanted));
        let is_labelled = |column: &Column| column.labels.iter().chain([&column.name]).any(is_wanted);
        let mut named: Vec<usize> = all.clone().filter(|series| is_wanted(&names[*series])).collect();
        if named.is_empty() {
            named.extend(all.clone().filter(|series| is_labelled(&self.columns[*series])));
        }
        match (named.len(), wanted.parse::<usize>()) {
            (1, _) => Ok(named),
            (0, Ok(number)) if (1..=all.len()).contains(&number) => Ok(vec![number - 1]),
            (0, _) if wanted == "sum" => self.to_sum(),
            (0, _) => Err(fault(format!("`{wanted}` matches no series"))),
            _ => Err(fault(format!("`{wanted}` matches several series"))),
        }
    }

    /// The series that make the total. Each bucket of a histogram includes the smaller ones, so only those up to `+Inf` do.
    fn to_sum(&self) -> Result<Vec<usize>> {
        let is_widest = |series: &usize| {
            let Column { name, labels, .. } = &self.columns[*series];
            labels.iter().chain([name]).any(|text| text.to_lowercase().contains("+inf"))
        };
        let (widest, others): (Vec<usize>, Vec<usize>) = (0..self.columns.len()).partition(is_widest);
        if widest.is_empty() && self.has_buckets {
            let cause = "cannot be `sum`, since each `le` bucket includes the smaller ones; name one, or export `+Inf` too";
            return Err(about_option("curve_column", &self.path, cause));
        } else if !widest.is_empty() {
            // A heatmap's export has the same legends, and the smaller buckets taken out of each.
            let total =
                |chosen: &[usize]| Ok::<f64, Error>(self.samples(chosen)?.values.values().flatten().sum());
            let largest = others.iter().try_fold(0.0, |most, one| total(&[*one]).map(|own| own.max(most)))?;
            if total(&widest)? >= largest {
                return Ok(widest);
            }
        }
        Ok((0..self.columns.len()).collect())
    }

    pub(super) fn samples(&self, chosen: &[usize]) -> Result<Samples> {
        let (mut sum, mut measure, mut steps) = (BTreeMap::new(), None, Vec::new());
        let (mut good, mut skipped, mut unused, mut bounds, mut filled) =
            (0, self.skipped, Unused::default(), 0, 0);
        for column in chosen.iter().map(|series| &self.columns[*series]) {
            let cells = || column.cells.split(|byte| *byte == b'\n');
            let first_line = column.rows.first().map_or(1, |row| self.rows[*row as usize].1);
            let notation = Notation::of(cells().map(without_bound), self.separator)
                .map_err(|cause| error_at(&self.path, first_line, cause))?;
            let (mut own, mut repeated) = (BTreeMap::new(), 0);
            for (cell, (at, line)) in cells().zip(column.rows.iter().map(|row| self.rows[*row as usize])) {
                let value = match amount(without_bound(cell), notation) {
                    _ if self.times.binary_search(&at).is_err() => continue,
                    _ if is_missing(cell) => None,
                    Some((_, Some(unit))) if *measure.get_or_insert(unit) != unit => {
                        return Err(error_at(
                            &self.path,
                            line,
                            "its unit is not that of the values before it",
                        ));
                    }
                    Some((value, _)) => Some(value),
                    None => {
                        skipped.add(1, line, NO_AMOUNT);
                        continue;
                    }
                };
                (good, bounds) = (good + 1, bounds + u64::from(without_bound(cell).len() < cell.len()));
                let Some((earlier, other)) = own.insert(at, (value, line)) else { continue };
                // Exports that overlap repeat a few rows. More are of two series with nothing to tell them apart.
                repeated += 1;
                if earlier != value || 3 * repeated > column.rows.len() {
                    let advice = "export one value for each series and time, in UTC and with seconds";
                    return Err(error_at(
                        &self.path,
                        line,
                        format!("its time is that of line {other}; {advice}"),
                    ));
                }
            }
            unused.add(repeated as u64, "repeated value(s)");
            filled += own.values().filter(|(value, _)| value.is_some()).count();
            steps.extend(usual_step(own.iter().filter(|(_, (value, _))| value.is_some()).map(|(at, _)| *at)));
            for (at, (value, _)) in own {
                let so_far: &mut Option<f64> = sum.entry(at).or_default();
                *so_far = value.map(|value| value + so_far.unwrap_or(0.0)).or(*so_far);
            }
        }
        let together = usual_step(sum.iter().filter(|(_, value)| value.is_some()).map(|(at, _)| *at));
        if steps.into_iter().min().zip(together).is_some_and(|(own, together)| own > together.scaled(1.5)) {
            return Err(Error::in_file(
                &self.path,
                "its series have values at different times, so they cannot be added",
            ));
        }
        let gaps = chosen.len() * sum.values().flatten().count() - filled;
        unused.add(gaps as u64, "gap(s) in one series, taken for 0 in the sum");
        Ok(Samples { values: sum, measure, skipped: tolerate(&self.path, skipped, good)?, unused, bounds })
    }
}

impl Column {
    /// What tells it from the other series.
    fn title(&self, first: &Column, series: usize) -> String {
        let has_own_name = self.labels.is_empty() || series == 1 || self.name != first.name;
        let parts = self.labels.iter().chain(has_own_name.then_some(&self.name));
        parts.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}

/// Whether a legend has the label `le`.
fn is_bucket(legend: &str) -> bool {
    legend.split(['{', ',', ' ']).any(|label| label.starts_with("le="))
}

/// The columns that hold values, and those that say which series a row belongs to.
fn values_and_labels(
    table: &Table,
    text: &Text<'_>,
    options: &ReadOptions,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let stated = options
        .count
        .as_ref()
        .filter(|wanted| !wanted.eq_ignore_ascii_case("none"))
        .map(|wanted| table.find("count_column", wanted, text))
        .transpose()?;
    let rows = table.timed_column(table.time);
    let repeats_times = rows.iter().map(|(at, _)| at).collect::<FxHashSet<_>>().len() < rows.len();
    let has_amounts = |column: &usize| match table.column(*column).next() {
        Some(_) => {
            table.called(&["le"]).all(|bound| bound != *column)
                && table.column(*column).any(|cell| is_amount(cell) && !is_missing(cell))
        }
        None => !table.name(*column).is_empty(),
    };
    let mut values: Vec<usize> = match stated.or(table.called(&VALUES).next().filter(|_| repeats_times)) {
        Some(column) => vec![column],
        None => table.others().filter(has_amounts).collect(),
    };
    if values.is_empty() {
        // Reading one shows what is wrong with its values.
        values.push(table.others().next().unwrap_or(table.width));
    }
    // A column of remarks has gaps, or says something new in most rows.
    let is_label = |column: &usize| {
        let (filled, distinct) =
            (table.column(*column).count(), table.column(*column).collect::<FxHashSet<_>>());
        repeats_times || (filled >= rows.len() && 2 * distinct.len() <= filled && !has_amounts(column))
    };
    let labels = table.others().filter(|column| !values.contains(column)).filter(is_label).collect();
    Ok((values, labels))
}

#[derive(Default)]
pub(super) struct Builder {
    rows: Vec<(Time, u64)>,
    columns: Vec<Column>,
    span: Span,
    pub has_buckets: bool,
}

impl Builder {
    /// Adds a series, and gives its place.
    pub fn series(&mut self, name: &str, labels: Vec<String>) -> usize {
        self.columns.push(Column { name: name.into(), labels, ..Column::default() });
        self.columns.len() - 1
    }

    pub fn row(&mut self, at: Time, line: u64) -> Result<(), &'static str> {
        self.span.cover(at, line);
        self.rows.push((at, line));
        if self.rows.len() > MOST_ROWS { Err("a graph may have a million rows at most") } else { Ok(()) }
    }

    /// Adds a cell to the latest row.
    pub fn cell(&mut self, series: usize, text: &[u8]) {
        let column = &mut self.columns[series];
        column.cells.extend(text.iter().filter(|byte| **byte != b'\n').chain(b"\n"));
        column.rows.push(self.rows.len() as u32 - 1);
    }

    pub fn finish(
        self,
        path: &Path,
        format: String,
        separator: u8,
        clock: &Clock,
        Tally { mut skipped, unused, .. }: Tally,
    ) -> Result<Graph> {
        let Builder { mut rows, columns, span, has_buckets } = self;
        let too_few = || Error::in_file(path, "a graph needs two rows at least");
        let (first, last) = span.finish(&mut skipped).ok_or_else(too_few)?;
        rows.iter_mut().for_each(|(at, _)| *at = *at - first);
        let mut times: Vec<Time> =
            rows.iter().map(|(at, _)| *at).filter(|at| (Time::ZERO..=last - first).contains(at)).collect();
        times.sort_unstable();
        times.dedup();
        let (started, bucket) =
            (clock.wall_clock(first), usual_step(times.iter().copied()).ok_or_else(too_few)?);
        Ok(Graph {
            started,
            bucket,
            times,
            skipped,
            unused,
            has_buckets,
            path: path.into(),
            format,
            separator,
            rows,
            columns,
        })
    }
}
