//! The charts of a comparison. Each shows every strategy's worst run, never a mean of runs.

use super::close_up::CloseUps;
use super::gauges::{HIT_RATIO, P99, latency_axis};
use super::observed::observed_chart;
use super::tracks::{Track, Tracks};
use crate::analysis::{Comparison, Control, Replications, Sightings};
use crate::engine::Time;
use crate::error::Result;
use crate::report::chart::{Axis, Chart, MOST_STRATEGIES, Palette, Panel, Scale, Series, Style};
use crate::report::{incidents, number};
use crate::scenario::Metric::*;
use std::borrow::Cow;
use std::ops::Range;

impl Comparison {
    /// Every chart of its report.
    pub(super) fn all_charts(&self) -> Result<Vec<Chart>> {
        let shown = self.charted();
        let close_ups = CloseUps::of(&shown, None, &Control::new())?;
        let load = shown.load_chart_with(Some(&close_ups.first_moments()));
        let mut charts = Vec::from_iter(observed_chart(&shown).into_iter().chain(shown.incidents_chart()));
        charts.extend([
            shown.stampede_chart(),
            shown.expiry_chart()?,
            close_ups.chart(),
            load,
            shown.latency_chart(),
        ]);
        for chart in charts.iter_mut().filter(|_| self.strategies.len() > MOST_STRATEGIES) {
            let (half, all) = (MOST_STRATEGIES / 2, number(self.strategies.len() as f64));
            chart.caption += &format!(" These are the {half} best and the {half} worst of {all} strategies.");
        }
        Ok(charts)
    }

    /// Only a run that is too long for the other charts to show each incident has this one.
    fn incidents_chart(&self) -> Option<Chart> {
        self.strategies.iter().find(|each| !each.worst.timeline.levels.is_empty())?;
        let of_worst_run = |each: &Replications| {
            let mut sightings = Sightings::default();
            sightings.add(&each.worst, self.scenario.duration);
            sightings
        };
        let sightings: Vec<_> = self.strategies.iter().map(of_worst_run).collect();
        let names = self.strategies.iter().map(|each| each.strategy.name.as_str());
        incidents::chart(&self.scenario, &Vec::from_iter(names.zip(&sightings)), "Each strategy's worst run.")
    }

    /// The strategies that charts have room for: all, or the best and the worst, in their own order.
    pub(crate) fn charted(&self) -> Cow<'_, Comparison> {
        if self.strategies.len() <= MOST_STRATEGIES {
            return Cow::Borrowed(self);
        }
        let figures = |index: &usize| &self.strategies[*index].worst.figures;
        let mut chosen: Vec<usize> = (0..self.strategies.len()).collect();
        chosen.sort_by(|a, b| figures(a).compare_severity(figures(b)));
        chosen.drain(MOST_STRATEGIES / 2..chosen.len() - MOST_STRATEGIES / 2);
        chosen.sort();
        let strategies = chosen.into_iter().map(|index| self.strategies[index].clone()).collect();
        Cow::Owned(Comparison { scenario: self.scenario.clone(), strategies })
    }

    /// A row for each strategy: its hit ratio, its loads at the database, and the latency that its users see.
    pub fn stampede_chart(&self) -> Chart {
        let tracks = Tracks::of(self);
        let row = |(track, each): (&Track, &Replications)| {
            let mut hits = tracks.panel(track, &HIT_RATIO).titled(&track.name);
            hits.series[0].style = Style::Line;
            let mut database = tracks.database_panel(track);
            if each.worst.figures.collapsed() {
                database.note.insert_str(0, "collapsed: ");
            }
            let mut users = tracks.panel(track, &P99).noted(for_users(track));
            // One panel's labels serve the row.
            (hits.are_marks_bare, users.are_marks_bare) = (true, true);
            [hits.noted(format!("lowest {}", track.worst(&HIT_RATIO))), database, users]
        };
        let panels = tracks.tracks.iter().zip(&self.strategies).flat_map(row).collect();
        let chart = tracks.chart("stampede", "Hit ratio, the database's load, and what users see", panels);
        Chart { row_height: 135, ..chart }.in_columns(3).sharing_x().captioned(
            "Each strategy's worst run, where the table has means. Every peak of load is a true peak, however \
             brief. Hit ratio and p99 are of the requests that arrived in each second.",
        )
    }

    /// A panel for each gauge, with a strip for each strategy.
    pub fn load_chart(&self) -> Chart {
        self.load_chart_with(None)
    }

    fn load_chart_with(&self, close_up: Option<&Tracks>) -> Chart {
        Tracks::of(self).load_chart("load", "The strategies side by side", close_up).captioned(
            "Each strategy's worst run. The strips of a panel share the scale of its first one, \
             and each ends in its worst value. A triangle is an expiry, an early refresh or an event.",
        )
    }

    /// The seconds around each strategy's worst moment. It replays the runs.
    pub fn close_up_chart(&self) -> Result<Chart> {
        self.charted().close_up_chart_with(None, &Control::new())
    }

    pub(crate) fn close_up_chart_with(&self, zoom: Option<Range<Time>>, control: &Control) -> Result<Chart> {
        Ok(CloseUps::of(self, zoom, control)?.chart())
    }

    /// The same comparison, with only this span in its timelines and at a finer grain. It replays the runs.
    #[cfg(feature = "cli")]
    pub(crate) fn zoomed(&self, span: Range<Time>, control: &Control) -> Result<Comparison> {
        let mut zoomed = self.clone();
        for (each, timeline) in zoomed.strategies.iter_mut().zip(self.close_ups(|_| span.clone(), control)?) {
            // A replay stops early, so only the whole run has the means.
            let means = std::mem::take(&mut each.worst.timeline.means);
            each.worst.timeline = crate::simulation::Timeline { means, ..timeline };
        }
        Ok(zoomed)
    }

    /// How many requests were slower than each latency.
    pub fn latency_chart(&self) -> Chart {
        let palette = Palette::of(self.strategies.iter().map(|each| each.strategy.name.as_str()));
        let series = self.strategies.iter().map(|each| {
            let (name, run) = (each.strategy.name.as_str(), &each.worst);
            let tail = run.latency_tail.iter().map(|(share, latency)| (1.0 / share, *latency));
            let slowest = (run[Requests].max(1.0), run[MaxMs]);
            Series::new(name, palette.colour(name), Style::Line, tail.chain([slowest]))
        });
        let series: Vec<Series> = series.collect();
        let y = latency_axis("ms", series.iter().flat_map(|each| &each.points).map(|(_, y)| *y));
        let panel = Panel::new(Axis::new("percentile of all requests", Scale::Percentile), y, series);
        Chart::new("latency", "The latency tail of the whole run", vec![panel])
            .captioned("Each strategy's worst run. Failed requests count with the time that they waited.")
    }
}

fn for_users(track: &Track) -> String {
    let failed: u64 = track.timeline.buckets.iter().map(|bucket| bucket.failed).sum();
    format!("worst {}, {} failed", track.worst(&P99), number(failed as f64))
}
