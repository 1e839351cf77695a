//! A sweep as JSON, made point by point as it is written.

use crate::analysis::sweep::{Outcome, Point, Setting, Standing, Sweep, Unit, Vary};
use crate::report::run::files::estimate_json;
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
            let values: Value = axis.settings().iter().map(setting).collect();
            json!({ "path": axis.path(), "values": values, "numbers": numbers(axis) })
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

fn setting(setting: &Setting) -> Value {
    match (setting.unit, setting.text.parse::<u64>()) {
        (Unit::Number, Ok(whole)) => json!(whole),
        (Unit::Number, _) => json!(setting.number),
        _ => json!(setting.text),
    }
}

/// An axis's values on one scale, with times in seconds and null for `none`. Other words have no scale.
fn numbers(axis: &Vary) -> Option<Vec<f64>> {
    let is_none = |setting: &&Setting| setting.text.trim_matches(['"', '\'']).eq_ignore_ascii_case("none");
    let mut units = axis.settings().iter().filter(|it| !is_none(it)).map(|setting| setting.unit);
    let unit = units.next().filter(|unit| *unit != Unit::Word)?;
    units.all(|other| other == unit).then(|| axis.settings().iter().map(|setting| setting.number).collect())
}

fn points<S: Serializer>(sweep: &Sweep, serializer: S) -> Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(None)?;
    for each in sweep.points() {
        list.serialize_element(&point(sweep, &each.map_err(S::Error::custom)?))?;
    }
    list.end()
}

fn point(sweep: &Sweep, point: &Point<'_>) -> Value {
    let strategy = |(outcome, standing): (&Outcome<'_>, Standing)| {
        let figure = |metric: &Metric| (metric.name(), estimate_json(*metric, &outcome.estimate(*metric)));
        let figures: Value = sweep.shown().iter().chain([&Metric::Collapsed]).map(figure).collect();
        json!({ "name": outcome.strategy, "runs": outcome.runs(), "standing": standing.name(), "figures": figures })
    };
    let at = sweep.grid().axes().iter().zip(&point.settings).map(|(axis, at)| (axis.path(), setting(at)));
    let strategies = point.outcomes.iter().zip(point.standings(sweep.shown()[0])).map(strategy);
    Value::from_iter([("at", at.collect::<Value>()), ("strategies", strategies.collect())])
}
