//! One series of a graph, as a rate of requests.

use super::graph::Graph;
use super::graph::Samples;
use super::span::usual_step;
use super::text::about_option;
use super::unit::period_in_name;
use crate::engine::{Time, mins, secs};
use crate::error::{Error, Result};
use crate::traffic::{Point, Rates, ReadOptions, Unit};

const NO_UNIT: &str = "is required, since the file does not say what its values count: per-second, per-minute or \
                       per-bucket. If each row is a request, name its `key_column` instead";

impl Rates {
    /// `likely` is the unit to guess, if there must be one.
    pub(super) fn of(graph: &Graph, options: &ReadOptions, likely: Option<Unit>) -> Result<Rates> {
        let fault = |cause: &str| Error::in_file(&graph.path, cause);
        let chosen = graph.choose(options.series.as_deref())?;
        let Samples { values, measure, skipped, unused, bounds } = graph.samples(&chosen)?;
        let known: Vec<(Time, f64)> =
            values.iter().filter_map(|(at, value)| Some((*at, (*value)?))).collect();
        let bucket =
            usual_step(values.keys().copied()).filter(|_| known.iter().any(|(_, value)| *value > 0.0));
        let bucket =
            bucket.ok_or_else(|| fault("a curve needs two rows at least, and a value above zero"))?;
        let name = &graph.columns[chosen[0]].name;
        let is_counter =
            name.split('{').next().is_some_and(|metric| metric.ends_with("_total") && !metric.contains('('));
        if is_counter && known.len() > 2 && known.is_sorted_by_key(|(_, value)| *value) {
            return Err(fault("its values are those of a counter, which only grow; export its `rate(...)`"));
        }

        let period_of = |unit| match unit {
            Unit::PerSecond => secs(1),
            Unit::PerMinute => mins(1),
            Unit::PerBucket => bucket,
        };
        let in_cells =
            measure.map(|measure| measure.period().ok_or_else(|| fault("its values are no counts or rates")));
        let stated = match (options.unit, in_cells.transpose()?) {
            (Some(unit), Some(own)) if period_of(unit) != own => {
                let own = if own == secs(1) { Unit::PerSecond } else { Unit::PerMinute };
                return Err(about_option(
                    "curve_unit",
                    &graph.path,
                    format!("is {unit}, but the file's values are {own}"),
                ));
            }
            (unit, own) => own.or(unit.map(period_of)).or_else(|| {
                let agree = |period: &Time| {
                    chosen.iter().all(|series| period_in_name(&graph.columns[*series].name) == Some(*period))
                };
                period_in_name(name).filter(agree)
            }),
        };
        let period = stated
            .or(likely.map(period_of))
            .ok_or_else(|| about_option("curve_unit", &graph.path, NO_UNIT))?;

        let (first, last) = (known[0].0, known[known.len() - 1].0);
        let mut missing = values.keys().filter(|at| !(first..=last).contains(at)).count() as u64;
        let mut points = Vec::new();
        for (index, (at, value)) in known.iter().copied().enumerate() {
            let until_next = known.get(index + 1).map_or(bucket, |(next, _)| *next - at);
            let left_out = (until_next - bucket.scaled(0.5)).steps_of(bucket).max(0);
            let (at, rps) = (at - first, value / period.as_secs());
            points.extend([
                Point { at, rps },
                Point { at: at + if left_out > 0 { bucket } else { until_next }, rps },
            ]);
            missing += left_out as u64;
        }
        let format = match (&chosen[..], graph.columns.len()) {
            (_, 1) => graph.format.clone(),
            ([one], all) => format!("series {} of {all} of {}", one + 1, graph.format),
            (widest, all) if widest.len() < all => {
                format!("the {} series for `+Inf` among the {all} of {}", widest.len(), graph.format)
            }
            (_, all) => format!("the sum of the {all} series of {}", graph.format),
        };
        let started =
            graph.started.map(|started| started + jiff::SignedDuration::from_nanos(first.as_nanos()));
        Ok(Rates {
            points,
            started,
            bucket,
            period,
            missing,
            skipped,
            unused: graph.unused.clone().and(unused),
            bounds,
            is_period_guessed: stated.is_none(),
            format,
        })
    }
}
