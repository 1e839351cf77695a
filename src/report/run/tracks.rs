//! Timelines as lines on one time axis.

use super::gauges::{CPU, FAILED, Gauge, HELD_UP, HIT_RATIO, LOADS, P99, RATE, REDIS, RUNNING, WAITING};
use crate::analysis::Comparison;
use crate::engine::Time;
use crate::report::chart::{Axis, Chart, Colour, MOST_STRATEGIES, Palette, Panel, Scale, Series, Style};
use crate::scenario::Traffic;
use crate::simulation::{Incident, Mark, Timeline};

/// About one bucket for each pixel of a panel.
const MOST_BUCKETS: usize = 400;
/// Below this percentage of its capacity, Redis is no part of the story.
const BUSY_REDIS: f64 = 50.0;
/// More marks of one kind in a strip than this would hide the data.
const MOST_MARKS: usize = 20;
const QUEUE: Colour = Colour(176, 182, 188);

/// One strategy's line.
pub(super) struct Track {
    pub name: String,
    pub colour: Colour,
    pub timeline: Timeline,
}

impl Track {
    pub fn heights(&self, gauge: &Gauge) -> impl Iterator<Item = f64> {
        self.timeline.buckets.iter().map(gauge.height)
    }

    /// The mean in each bucket. Only a long run has any.
    fn means(&self, gauge: &Gauge) -> impl Iterator<Item = f64> {
        let Timeline { buckets, levels, step, .. } = &self.timeline;
        buckets.iter().zip(levels).map(|(bucket, level)| (gauge.mean)(bucket, level, step.as_secs()))
    }

    pub fn worst(&self, gauge: &Gauge) -> String {
        gauge.worst(self.heights(gauge))
    }

    pub fn has_any(&self, gauge: &Gauge) -> bool {
        self.heights(gauge).any(|height| height > 0.0)
    }
}

pub(super) struct Tracks {
    pub tracks: Vec<Track>,
    pub axis: Axis,
    /// Seconds in one unit of the axis.
    unit: f64,
}

impl Tracks {
    pub fn new<'a>(timelines: impl IntoIterator<Item = (&'a str, &'a Timeline)>) -> Self {
        let timelines: Vec<_> = timelines.into_iter().take(MOST_STRATEGIES).collect();
        let palette = Palette::of(timelines.iter().map(|(name, _)| *name));
        let start = timelines.iter().map(|(_, timeline)| timeline.start).min().unwrap_or_default().as_secs();
        let end = timelines.iter().map(|(_, timeline)| timeline.end()).max().unwrap_or_default().as_secs();
        let (axis, unit) = Axis::of_time(start, end);
        let track = |(name, timeline): (&str, &Timeline)| Track {
            name: name.into(),
            colour: palette.colour(name),
            timeline: timeline.clone().coarsened(MOST_BUCKETS),
        };
        Tracks { tracks: timelines.into_iter().map(track).collect(), axis, unit }
    }

    /// Each strategy's worst run, with the time of day on the axis if the run has a date.
    pub fn of(comparison: &Comparison) -> Self {
        let strategies = comparison.strategies.iter();
        let mut tracks =
            Tracks::new(strategies.map(|each| (each.strategy.name.as_str(), &each.worst.timeline)));
        // In a long run, the expiries that did no harm would hide those that did.
        for (track, each) in tracks.tracks.iter_mut().zip(&comparison.strategies) {
            if !track.timeline.levels.is_empty() {
                let mark = |it: &Incident| Mark {
                    at: it.origin.at,
                    what: it.cause.clone(),
                    class: it
                        .class
                        .and_then(|class| comparison.scenario.class_names().nth(class))
                        .map(String::from),
                };
                track.timeline.marks.retain(|mark| mark.class.is_none());
                track.timeline.marks.extend(each.worst.incidents.iter().map(mark));
            }
        }
        let Some(((low, high), started)) = tracks.axis.range.zip(comparison.scenario.started()) else {
            return tracks;
        };
        let zero = started.duration_since(jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0)).as_secs_f64();
        let label = format!("time of day, from {}", started.date());
        let axis = Axis::new(label, Scale::Clock(zero)).between(low * tracks.unit, high * tracks.unit);
        Tracks { axis: Axis { seconds_per_unit: Some(1.0), ..axis }, unit: 1.0, ..tracks }
    }

    /// For timelines whose zero is not the start of the run, but `moment`.
    pub fn counted_from(mut self, moment: &str) -> Self {
        self.axis.label = self.axis.label.replace("time", &format!("time from {moment}"));
        self
    }

    /// A step for each bucket.
    pub fn steps(&self, track: &Track, gauge: &Gauge) -> Vec<(f64, f64)> {
        self.steps_from(track.timeline.start, track.timeline.step, track.heights(gauge))
    }

    /// A gauge as an area. In a long run nearly every bucket has a bad second, so the peaks alone would be a solid
    /// block. It is then a line through the means, with a pale band that reaches to the peaks.
    fn area(&self, name: &str, colour: Colour, track: &Track, gauge: &Gauge) -> Series {
        let peaks = self.steps(track, gauge);
        let means = self.steps_from(track.timeline.start, track.timeline.step, track.means(gauge));
        if means.is_empty() {
            return Series::new(name, colour, Style::Area, peaks);
        }
        let band = means.iter().zip(&peaks).map(|((x, mean), (_, peak))| (*x, *mean, *peak)).collect();
        Series { band, ..Series::new(name, colour, Style::Line, means) }
    }

    /// A chart of these tracks. That of a long run says in its title how to read it.
    pub fn chart(&self, name: &str, title: &str, panels: Vec<Panel>) -> Chart {
        let long = self.tracks.iter().find(|track| !track.timeline.levels.is_empty());
        let key = long.map(|track| {
            format!(" (line: mean of each {}; band: its worst)", track.timeline.step.to_digits(3))
        });
        Chart::new(name, format!("{title}{}", key.unwrap_or_default()), panels)
    }

    /// A step for each of these heights that is on the axis.
    pub fn steps_from(
        &self,
        start: Time,
        width: Time,
        heights: impl Iterator<Item = f64>,
    ) -> Vec<(f64, f64)> {
        let (low, high) = self.axis.range.unwrap_or_default();
        let ends = (0..).map(|nth| [nth, nth + 1].map(|nth| (start + width * nth).as_secs() / self.unit));
        let shown = ends.zip(heights).filter(|([from, to], _)| *to > low && *from < high);
        shown.flat_map(|(ends, height)| ends.map(|x| (x, height))).collect()
    }

    pub fn marks(&self, track: &Track) -> Vec<(f64, String)> {
        let label = |Mark { what, class, .. }: &Mark| match class.as_deref() {
            None | Some(Traffic::CLASS_NAME) => what.clone(),
            Some(class) => format!("{class} {what}"),
        };
        track.timeline.marks.iter().map(|mark| (mark.at.as_secs() / self.unit, label(mark))).collect()
    }

    /// The places of the marks that are not too many of a kind.
    fn rare_marks(&self, track: &Track) -> Vec<f64> {
        let mut marks = self.marks(track);
        marks.sort_by(|a, b| a.1.cmp(&b.1));
        let kinds = marks.chunk_by(|a, b| a.1 == b.1).filter(|kind| kind.len() <= MOST_MARKS);
        kinds.flatten().map(|(at, _)| *at).collect()
    }

    /// An axis that covers every track.
    pub fn axis_for(&self, gauge: &Gauge) -> Axis {
        gauge.axis(self.tracks.iter().flat_map(|track| track.heights(gauge).chain(track.means(gauge))))
    }

    /// One track's gauge, with its own marks, on a scale that all share.
    pub fn panel(&self, track: &Track, gauge: &Gauge) -> Panel {
        let area = self.area("", track.colour, track, gauge);
        Panel { marks: self.marks(track), ..Panel::new(self.axis.clone(), self.axis_for(gauge), [area]) }
    }

    /// One track's queries, below the loads that wait for a connection.
    pub fn database_panel(&self, track: &Track) -> Panel {
        let mut panel = Panel { y: self.axis_for(&LOADS), ..self.panel(track, &RUNNING) };
        panel.series[0].note = "running".into();
        if track.has_any(&WAITING) {
            let name = "running or waiting for a connection";
            panel.series.insert(0, self.area(name, QUEUE, track, &LOADS));
        }
        panel.noted(format!("{} running, {} waiting", track.worst(&RUNNING), track.worst(&WAITING)))
    }

    /// Every track's gauge, each in a strip with its own marks and its worst value.
    pub fn strips(&self, gauge: &Gauge) -> Panel {
        let strip = |track: &Track| Series {
            note: track.worst(gauge),
            marks: self.rare_marks(track),
            ..self.area(&track.name, track.colour, track, gauge)
        };
        let panel = Panel::new(self.axis.clone(), self.axis_for(gauge), self.tracks.iter().map(strip));
        Panel { in_strips: true, ..panel.titled(gauge.title) }
    }

    /// Strips for all the gauges, two by two. Where there is a `close_up`, each queue has it beside it.
    pub fn load_chart(&self, name: &str, title: &str, close_up: Option<&Tracks>) -> Chart {
        let is_used = |gauge: &&Gauge| self.tracks.iter().any(|track| track.has_any(gauge));
        let mut panels = Vec::from([HIT_RATIO, P99, CPU, FAILED].map(|gauge| self.strips(&gauge)));
        if self.tracks.iter().flat_map(|track| track.heights(&REDIS)).any(|load| load >= BUSY_REDIS) {
            panels.extend([REDIS, RATE].map(|gauge| self.strips(&gauge)));
        }
        for gauge in [&RUNNING].into_iter().chain([&WAITING, &HELD_UP].into_iter().filter(is_used)) {
            panels.push(self.strips(gauge));
            panels.extend(close_up.map(|close_up| {
                Panel { y: self.axis_for(gauge), ..close_up.strips(gauge) }.titled("The same, close up")
            }));
        }
        let row_height = strips_height(self.tracks.len());
        Chart { row_height, ..self.chart(name, title, panels) }.in_columns(2).sharing_x()
    }
}

fn strips_height(strips: usize) -> u32 {
    52 + (28 * strips as u32).max(90)
}

/// Hit ratio, p99, failures and database load over time, with these named timelines on one axis.
pub(in crate::report) fn load_chart<'a>(
    name: &str,
    title: &str,
    timelines: impl IntoIterator<Item = (&'a str, &'a Timeline)>,
) -> Chart {
    Tracks::new(timelines).load_chart(name, title, None)
}

/// Small panels on one scale, each with a title and the loads of its named timelines.
pub(in crate::report) fn load_grid<'a>(
    name: &str,
    title: &str,
    panels: impl IntoIterator<Item = (&'a str, Vec<(&'a str, &'a Timeline)>)>,
) -> Chart {
    let panels = Vec::from_iter(panels);
    let strategies = panels.first().map_or(0, |(_, timelines)| timelines.len());
    let panels: Vec<_> =
        panels.into_iter().map(|(title, timelines)| (title, Tracks::new(timelines))).collect();
    let tracks = || panels.iter().flat_map(|(_, tracks)| &tracks.tracks);
    let y = LOADS.axis(tracks().flat_map(|track| track.heights(&LOADS)));
    let panel =
        |(title, tracks): &(&str, Tracks)| Panel { y: y.clone(), ..tracks.strips(&LOADS) }.titled(*title);
    let row_height = strips_height(strategies.min(MOST_STRATEGIES));
    let drawn = panels.iter().map(panel).collect();
    let chart = panels.first().map(|(_, tracks)| tracks.chart(name, title, drawn));
    Chart { row_height, ..chart.unwrap_or_default() }.in_columns(panels.len().min(2)).of_the_first(strategies)
}
