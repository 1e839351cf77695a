//! The CSV files of a sweep. Each row is that of `run`, between the columns of its point.

use super::rows::{self, NumericColumns};
use crate::analysis::sweep::{Point, Setting, Sweep, in_order};
use crate::error::Result;
use crate::report::run::files::{class_columns, class_rows, run_columns, run_row};
use crate::report::{Csv, Field, Folder, Row};
use crate::scenario::Metric;
use crate::simulation::Run;
use std::io;
use std::ops::Range;

/// About how many rows a thread formats at a time.
const PIECE: usize = 256;

pub(super) fn write(sweep: &Sweep, folder: &Folder) -> Result<()> {
    let (scenario, numeric) = (sweep.grid().scenario(), &NumericColumns::of(sweep.grid()));
    let file = |name| File { sweep, folder, name, numeric };
    file("runs.csv").by_run(|lines, at, run| lines.push(at, run_columns().zip(run_row(run))))?;
    if scenario.request_names().count() > 1 {
        file("classes.csv").by_run(|lines, at, run| {
            class_rows(scenario, run).try_for_each(|row| lines.push(at, class_columns().zip(row)))
        })?;
    }
    file("summary.csv").by_point(|lines, point| {
        for outcome in &point.outcomes {
            for metric in Metric::ALL {
                let row =
                    Row::default().with("strategy", outcome.strategy).and(rows::means(outcome, &[*metric]));
                lines.push_row(&point.settings, row)?;
            }
        }
        Ok(())
    })?;
    file("ranking.csv").by_point(|lines, point| {
        for metric in sweep.shown() {
            for (outcome, standing) in point.outcomes.iter().zip(point.standings(*metric)) {
                let row = Row::default().with("strategy", outcome.strategy).with("metric", metric.name());
                lines.push_row(&point.settings, row.and(rows::standing(standing)))?;
            }
        }
        Ok(())
    })
}

struct File<'a> {
    sweep: &'a Sweep,
    folder: &'a Folder,
    name: &'a str,
    numeric: &'a NumericColumns,
}

impl File<'_> {
    fn by_run(
        &self,
        write: impl Fn(&mut Lines<'_>, &[&Setting], &Run) -> io::Result<()> + Sync,
    ) -> Result<()> {
        let grid = self.sweep.grid();
        self.in_pieces(grid.run_count() as usize, PIECE, |lines, slots| {
            self.sweep.runs_in(slots.start as u64..slots.end as u64).try_for_each(|each| {
                let (point, run) = each.map_err(io::Error::other)?;
                write(lines, &grid.settings_at(point), &run)
            })
        })
    }

    fn by_point(&self, write: impl Fn(&mut Lines<'_>, &Point<'_>) -> io::Result<()> + Sync) -> Result<()> {
        let grid = self.sweep.grid();
        let size = PIECE.div_ceil(Metric::ALL.len() * grid.scenario().strategies.len());
        self.in_pieces(grid.point_count(), size, |lines, mut points| {
            points.try_for_each(|index| write(lines, &self.sweep.point(index).map_err(io::Error::other)?))
        })
    }

    fn in_pieces(
        &self,
        count: usize,
        size: usize,
        write: impl Fn(&mut Lines<'_>, Range<usize>) -> io::Result<()> + Sync,
    ) -> Result<()> {
        let piece = |range: Range<usize>| {
            let mut text = Vec::new();
            let mut lines = Lines { csv: Csv::new(&mut text), file: self, needs_header: range.start == 0 };
            write(&mut lines, range)?;
            lines.finish().map(|()| text)
        };
        self.folder
            .write(self.name, |file| in_order(count, size, piece).try_for_each(|text| file.write_all(&text?)))
    }
}

/// One piece of a file.
struct Lines<'a> {
    csv: Csv<'a>,
    file: &'a File<'a>,
    needs_header: bool,
}

impl Lines<'_> {
    fn finish(self) -> io::Result<()> {
        self.csv.finish()
    }

    fn push<'f>(
        &mut self,
        at: &[&Setting],
        fields: impl Iterator<Item = (&'static str, Field<'f>)>,
    ) -> io::Result<()> {
        self.push_row(at, Row::default().and(fields.map(|(name, field)| (name, field.into()))))
    }

    /// Writes a row with the settings of its point. An axis such as `seed` may have its column in the row already.
    fn push_row(&mut self, at: &[&Setting], own: Row<'_>) -> io::Result<()> {
        let settings = rows::settings(self.file.sweep.grid(), at).into_iter();
        let settings =
            Row::default().and(settings.filter(|(path, _)| own.columns().all(|name| name != *path)));
        let row = settings.and(own).and(self.file.numeric.at(at));
        if std::mem::take(&mut self.needs_header) {
            self.csv.row(row.columns())?;
        }
        self.csv.row(row.fields())
    }
}
