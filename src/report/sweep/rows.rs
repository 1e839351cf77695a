//! The parts of a sweep's rows, from which its CSV files, its JSON and its table are all put together.

use crate::analysis::sweep::{Grid, Outcome, Setting, Standing, Unit};
use crate::report::{Datum, Field, Row, Tone};
use crate::scenario::Metric;

/// A point's value on each axis, as it would stand in a scenario file.
pub(super) fn settings<'a>(grid: &'a Grid, at: &[&'a Setting]) -> Row<'a> {
    Row::default().and(grid.axes().iter().zip(at).map(|(axis, own)| (axis.path(), setting(own))))
}

/// `1e4` and `10_000` become plain numbers, which every reader of CSV takes as such.
pub(super) fn setting(setting: &Setting) -> Datum<'_> {
    Datum::Plain(match (setting.unit, setting.text.parse()) {
        (Unit::Number, Ok(whole)) => Field::Count(whole),
        (Unit::Number, _) => Field::Exact(setting.number),
        _ => Field::Text(&setting.text),
    })
}

pub(super) fn means<'a>(outcome: &Outcome<'_>, metrics: &[Metric]) -> Row<'a> {
    Row::default().and(metrics.iter().map(|metric| Datum::mean(*metric, outcome.estimate(*metric))))
}

pub(super) fn standing<'a>(standing: Standing) -> Row<'a> {
    let tone = match standing {
        Standing::Best | Standing::Tie => Tone::Good,
        Standing::Worse => Tone::Plain,
        Standing::Collapsed => Tone::Bad,
    };
    Row::default().with("standing", Datum::Toned(standing.name(), tone))
}

/// Columns that give an axis's times and shares as plain numbers: `cache.ttl_s`, `strategy.jitter_share`.
pub(super) struct NumericColumns(Vec<NumericColumn>);

struct NumericColumn {
    name: String,
    axis: usize,
    unit: Unit,
    /// How many of the unit make one of the column's.
    divisor: f64,
}

impl NumericColumns {
    pub fn of(grid: &Grid) -> NumericColumns {
        let mut columns = Vec::new();
        for (axis, vary) in grid.axes().iter().enumerate() {
            for (unit, suffix, divisor) in [(Unit::Seconds, "s", 1.0), (Unit::Percent, "share", 100.0)] {
                if vary.settings().iter().any(|setting| setting.unit == unit) {
                    columns.push(NumericColumn {
                        name: format!("{}_{suffix}", vary.path()),
                        axis,
                        unit,
                        divisor,
                    });
                }
            }
        }
        NumericColumns(columns)
    }

    /// A value in another unit, or a word such as `none`, leaves its field empty.
    pub fn at(&self, at: &[&Setting]) -> Row<'_> {
        Row::default().and(self.0.iter().map(|NumericColumn { name, axis, unit, divisor }| {
            (name.as_str(), (at[*axis].unit == *unit).then(|| at[*axis].number / divisor).into())
        }))
    }
}
