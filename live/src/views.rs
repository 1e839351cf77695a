//! One trial's table and overlays.

use crate::trial::Trial;
use stampede_sim::analysis::Agreement;
use stampede_sim::report::chart::{Axis, Chart, Colour, Panel, Scale, Series, Style};
use stampede_sim::report::{Cell, Table, Tone, figure, number, title};
use stampede_sim::simulation::Timeline;

pub fn error(agreement: &Agreement) -> String {
    format!("{:+.1}%", agreement.error() * 100.0)
}

impl Trial {
    pub fn table(&self) -> Table {
        let mut table =
            Table::new(&self.case.name, ["strategy", "figure", "predicted", "measured", "noise", "error"]);
        for (strategy, each) in &self.figures {
            let [predicted, measured] =
                [each.predicted.mean, each.measured.mean].map(|mean| figure(each.metric, mean));
            let texts = [
                strategy.clone(),
                title(each.metric),
                predicted,
                measured,
                format!("±{}", number(each.noise())),
            ];
            let error = match each.is_miss() {
                true => Cell::toned(format!("{} (miss)", error(each)), Tone::Bad),
                false => error(each).into(),
            };
            table.push(texts.into_iter().map(Cell::from).chain([error]));
        }
        table
    }
}

/// The worst real run of a strategy over the worst of as many simulated ones.
pub fn overlay(trial: &Trial, strategy: usize, most_buckets: usize) -> Panel {
    let series = |name, colour, style, timeline: &Timeline| {
        let timeline = timeline.clone().coarsened(most_buckets);
        let loads = timeline
            .iter()
            .map(|(at, bucket)| (at.as_secs(), f64::from(bucket.db_running + bucket.pool_waiting)));
        Series::new(name, colour, style, loads)
    };
    let [predicted, measured] =
        [&trial.simulated, &trial.measured].map(|side| &side.strategies[strategy].worst);
    let both = [
        series("predicted", Colour::nth(3), Style::Area, &predicted.timeline),
        series("measured", Colour::nth(0), Style::Line, &measured.timeline),
    ];
    Panel::new(Axis::new("time (s)", Scale::Linear), Axis::new("loads", Scale::Linear), both)
        .titled(format!("{}: {}", trial.case.name, measured.strategy))
}

pub fn overlays(name: &str, panels: Vec<Panel>) -> Chart {
    let chart =
        Chart::new(name, "Queries running or waiting for a connection, predicted and measured", panels);
    Chart { row_height: 200, ..chart }
        .captioned("The worst run of each. Their arrivals are independent, so their cycles drift apart.")
}
