//! The CSV files of a sweep. Each row is that of `run`, between the columns of its point.

use super::rows::{self, NumericColumns};
use crate::analysis::sweep::{Point, Setting, Sweep, in_order};
use crate::error::Result;
use crate::report::run::files::{class_columns, class_rows, run_columns, run_row};
use crate::report::{Csv, Field, Folder, Row, incidents};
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
    write_incidents(&file("incidents.csv"))?;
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

fn write_incidents(file: &File<'_>) -> Result<()> {
    let grid = file.sweep.grid();
    file.in_pieces(grid.point_count(), PIECE, |lines, mut points| {
        // There may be no row to take the header from.
        let blank = Row::of("strategy", "").and(incidents::in_columns([Field::Empty; _]));
        lines.head(&lines.among_settings(&grid.settings_at(0), blank))?;
        points.try_for_each(|point| {
            for (strategy, runs, causes) in file.sweep.incidents_at(point).map_err(io::Error::other)? {
                for it in &causes {
                    let row = incidents::in_columns([
                        it.cause.as_str().into(),
                        it.class.and_then(|class| grid.scenario().class_names().nth(class)).into(),
                        Field::Count(it.count),
                        it.longest.as_secs().into(),
                        Field::Count(it.failed),
                        Field::Empty,
                        Field::Empty,
                        runs.into(),
                    ]);
                    lines.push_row(&grid.settings_at(point), Row::of("strategy", strategy).and(row))?;
                }
            }
            Ok(())
        })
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

impl<'a> Lines<'a> {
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

    /// A row with the settings of its point. An axis such as `seed` may have its column in the row already.
    fn among_settings<'r>(&self, at: &[&'r Setting], own: Row<'r>) -> Row<'r>
    where
        'a: 'r,
    {
        let settings = rows::settings(self.file.sweep.grid(), at).into_iter();
        let settings =
            Row::default().and(settings.filter(|(path, _)| own.columns().all(|name| name != *path)));
        settings.and(own).and(self.file.numeric.at(at))
    }

    /// Writes the header of such rows, if the file begins here.
    fn head(&mut self, row: &Row<'_>) -> io::Result<()> {
        if std::mem::take(&mut self.needs_header) { self.csv.row(row.columns()) } else { Ok(()) }
    }

    fn push_row(&mut self, at: &[&Setting], own: Row<'_>) -> io::Result<()> {
        let row = self.among_settings(at, own);
        self.head(&row)?;
        self.csv.row(row.fields())
    }
}
