//! A real incident, drawn over the simulation of it.

use super::gauges::{CPU, FAILED, Gauge, HIT_RATIO, P99};
use super::tracks::{Track, Tracks};
use crate::analysis::{Comparison, Replications};
use crate::report::chart::{Chart, Colour, Panel, Series, Style};
use crate::report::figure;
use crate::scenario::{Metric, Signal};
use crate::simulation::mismatch;

const BLACK: Colour = Colour(0, 0, 0);

fn gauge(signal: Signal) -> (Gauge, &'static str, f64) {
    match signal {
        Signal::DbCpu => (CPU, "Database CPU", 100.0),
        Signal::HitRatio => (HIT_RATIO, "Hit ratio", 100.0),
        Signal::P99Ms => (P99, "p99", 1.0),
        Signal::FailedRps => (FAILED, "Failures", 1.0),
    }
}

/// A panel for each strategy and observed series, if the scenario has any.
pub(crate) fn observed_chart(comparison: &Comparison) -> Option<Chart> {
    let incident = comparison.scenario.incident()?;
    let tracks = Tracks::of(comparison);
    let row = |(track, each): (&Track, &Replications)| {
        let both = incident.series.iter().zip(&each.worst.timeline.means).enumerate();
        let panel = |(nth, ((signal, observed), simulated)): (usize, (&(Signal, Vec<_>), &Vec<_>))| {
            let (gauge, title, factor) = gauge(*signal);
            let shown = |value: &Option<f64>| value.map_or(f64::NAN, |value| value * factor);
            let steps = |values: &[Option<f64>]| {
                tracks.steps_from(incident.start, incident.step, values.iter().map(shown))
            };
            let colour = if track.colour == BLACK { Colour::GREY } else { track.colour };
            let style = if *signal == Signal::HitRatio { Style::Line } else { Style::Area };
            let simulation =
                Series { note: "simulated".into(), ..Series::new("", colour, style, steps(simulated)) };
            let series = [simulation, Series::new("observed", BLACK, Style::Line, steps(observed))];
            let simulations = comparison.strategies.iter().flat_map(|each| &each.worst.timeline.means[nth]);
            let y = gauge.axis(observed.iter().chain(simulations).map(shown).filter(|it| !it.is_nan()));
            let error = figure(Metric::ObservedError, mismatch(*signal, observed, simulated));
            let panel = Panel { marks: tracks.marks(track), ..Panel::new(tracks.axis.clone(), y, series) };
            panel.titled(format!("{}: {title}", track.name)).noted(format!("error {error}"))
        };
        both.map(panel).collect::<Vec<_>>()
    };
    let panels: Vec<_> = tracks.tracks.iter().zip(&comparison.strategies).flat_map(row).collect();
    let columns = match incident.series.len() {
        _ if comparison.strategies.len() == 1 => 1,
        4 => 2,
        series => series,
    };
    let chart = Chart::new("observed", "What you observed, over the simulation in colour", panels);
    Some(Chart { row_height: 160, ..chart }.in_columns(columns).sharing_x().captioned(format!(
        "Each strategy's worst run, averaged to the file's buckets of {}. The error is the share of the area under \
         the two curves that they do not have in common. For the hit ratio, it is the area of the misses.",
        incident.step.to_digits(3)
    )))
}
