//! A sweep as JSON, made point by point as it is written.

use super::rows;
use crate::analysis::sweep::{Outcome, Point, Standing, Sweep, Vary};
use crate::report::{Field, Row};
use crate::scenario::Metric;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

#[derive(Serialize)]
pub(super) struct Document<'a> {
    seed: u64,
    runs: u64,
    axes: Value,
    ranked_by: Metric,
    #[serde(serialize_with = "points")]
    points: &'a Sweep,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped_lines: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    read_as: Option<String>,
}

impl Document<'_> {
    pub fn of(sweep: &Sweep) -> Document<'_> {
        let axis = |axis: &Vary| {
            let values: Value = axis.settings().iter().map(|own| rows::setting(own).json()).collect();
            json!({ "path": axis.path(), "values": values })
        };
        let grid = sweep.grid();
        Document {
            seed: grid.scenario().seed,
            runs: grid.run_count(),
            axes: grid.axes().iter().map(axis).collect(),
            ranked_by: sweep.shown()[0],
            points: sweep,
            skipped_lines: grid.scenario().skipped().map(|skipped| skipped.lines),
            read_as: crate::report::inputs::about_file(grid.scenario()).into_iter().next(),
        }
    }
}

fn points<S: Serializer>(sweep: &Sweep, serializer: S) -> Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(None)?;
    for each in sweep.points() {
        list.serialize_element(&point(sweep, &each.map_err(S::Error::custom)?))?;
    }
    list.end()
}

fn point(sweep: &Sweep, point: &Point<'_>) -> Value {
    let metrics = [sweep.shown(), &[Metric::Collapsed]].concat();
    let strategy = |(outcome, standing): (&Outcome<'_>, Standing)| {
        let row =
            Row::default().with("name", outcome.strategy).with("runs", Field::Count(outcome.runs() as u64));
        let mut strategy = row.and(rows::standing(standing)).json();
        strategy["figures"] = rows::means(outcome, &metrics).json();
        strategy
    };
    let strategies = point.outcomes.iter().zip(point.standings(sweep.shown()[0])).map(strategy);
    Value::from_iter([
        ("at", rows::settings(sweep.grid(), &point.settings).json()),
        ("strategies", strategies.collect()),
    ])
}
