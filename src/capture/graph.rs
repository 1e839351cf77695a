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
use super::text::{Fault, Text, about_option, error_at, tolerate};
use super::unit::{Measure, amount, is_amount, is_missing};
use crate::engine::Time;
use crate::error::{Error, Result};
use crate::traffic::ReadOptions;
use crate::traffic::Skipped;
use jiff::civil::DateTime;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MOST_ROWS: usize = 1_000_000;
const NO_AMOUNT: &str = "its value is no count or rate, such as 1200 or 1.2K req/s";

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
    pub(super) path: PathBuf,
    pub(super) format: String,
    separator: u8,
    /// Each row's time from zero, and its line.
    rows: Vec<(Time, u64)>,
    pub(super) columns: Vec<Column>,
}

/// One series of a [`Graph`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Series {
    /// One for each of the graph's times, unless it has a gap there.
    pub values: Vec<Option<f64>>,
    /// What its cells say that they measure.
    pub measure: Option<Measure>,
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
pub(super) struct Samples {
    pub values: BTreeMap<Time, Option<f64>>,
    pub measure: Option<Measure>,
    pub skipped: Skipped,
}

impl Graph {
    /// The series of this name or label, or this number counted from 1. `sum` is all of them together.
    pub fn series(&self, wanted: &str) -> Result<Series> {
        let chosen =
            self.choose(Some(wanted)).map_err(|error| Error::in_file(&self.path, error.message()))?;
        let Samples { values, measure, .. } = self.samples(&chosen)?;
        Ok(Series { values: self.times.iter().map(|at| *values.get(at)?).collect(), measure })
    }

    pub(super) fn of(mut table: Table, mut text: Text<'_>, options: &ReadOptions) -> Result<Graph> {
        table.check_unit(&text)?;
        let (values, labels) = values_and_labels(&table, &text, options)?;
        let (mut graph, mut cells) = (Builder::default(), Cells::default());
        let mut by_labels = FxHashMap::<Vec<String>, usize>::default();
        let skipped = text.read_lines(table.first_line, |(number, line)| {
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
        let format = format!("a graph in {} (time {})", table.format, table.label(table.time));
        graph.finish(text.path(), format, table.separator, &table.clock, skipped)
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
            (0, _) if wanted == "sum" => Ok(all.collect()),
            (0, _) => Err(fault(format!("`{wanted}` matches no series"))),
            _ => Err(fault(format!("`{wanted}` matches several series"))),
        }
    }

    pub(super) fn samples(&self, chosen: &[usize]) -> Result<Samples> {
        let (mut sum, mut measure, mut steps) = (BTreeMap::new(), None, Vec::new());
        let (mut good, mut skipped) = (0, self.skipped);
        for column in chosen.iter().map(|series| &self.columns[*series]) {
            let cells = || column.cells.split(|byte| *byte == b'\n');
            let first_line = column.rows.first().map_or(1, |row| self.rows[*row as usize].1);
            let notation = Notation::of(cells(), self.separator)
                .map_err(|cause| error_at(&self.path, first_line, cause))?;
            let (mut own, mut repeated) = (BTreeMap::new(), 0);
            for (cell, (at, line)) in cells().zip(column.rows.iter().map(|row| self.rows[*row as usize])) {
                let value = match amount(cell, notation) {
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
                good += 1;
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
        Ok(Samples { values: sum, measure, skipped: tolerate(&self.path, skipped, good)? })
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

/// The columns that hold values, and those that say which series a row belongs to.
fn values_and_labels(
    table: &Table,
    text: &Text<'_>,
    options: &ReadOptions,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let stated = options.count.as_ref().map(|wanted| table.find("count_column", wanted, text)).transpose()?;
    let rows = table.timed_column(table.time);
    let repeats_times = rows.iter().map(|(at, _)| at).collect::<FxHashSet<_>>().len() < rows.len();
    let has_amounts = |column: &usize| match table.column(*column).next() {
        Some(_) => table.column(*column).any(|cell| is_amount(cell) && !is_missing(cell)),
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
        mut skipped: Skipped,
    ) -> Result<Graph> {
        let Builder { mut rows, columns, span } = self;
        let too_few = || Error::in_file(path, "a graph needs two rows at least");
        let (first, last) = span.finish(&mut skipped).ok_or_else(too_few)?;
        rows.iter_mut().for_each(|(at, _)| *at = *at - first);
        let mut times: Vec<Time> =
            rows.iter().map(|(at, _)| *at).filter(|at| (Time::ZERO..=last - first).contains(at)).collect();
        times.sort_unstable();
        times.dedup();
        let (started, bucket) =
            (clock.wall_clock(first), usual_step(times.iter().copied()).ok_or_else(too_few)?);
        Ok(Graph { started, bucket, times, skipped, path: path.into(), format, separator, rows, columns })
    }
}
