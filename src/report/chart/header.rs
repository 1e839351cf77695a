//! What stands above a chart's panels: its title, its legend, and a heat map's colour bar.

use super::canvas::{Area, Drawn, rgb};
use super::lines::dashes;
use super::text::{self, fitted_among, font, wrapped};
use super::{Chart, Heat, Series, Style, heat};
use plotters::prelude::*;

const MARGIN: i32 = 16;
const TITLE_SIZE: u32 = 17;
const LINE: i32 = 22;
const LEGEND_KEY: i32 = 30;
/// In pixels. Two entries of this length fit in a row.
const LONGEST_NAME: i32 = 420;

pub(super) struct Header<'a> {
    title: Vec<String>,
    entries: Vec<Entry<'a>>,
    /// A heat map, and how far down its colour bar is.
    colour_bar: Option<(&'a Heat, i32)>,
    pub height: i32,
}

/// A series in the legend.
struct Entry<'a> {
    series: &'a Series,
    name: String,
    /// How many before it have its colour and style. Dashes then tell them apart.
    repeat: usize,
    at: (i32, i32),
}

impl<'a> Header<'a> {
    /// Lays it out in `room` pixels. Strips bear their own names, so they are not in the legend.
    pub fn of(chart: &'a Chart, room: i32) -> Header<'a> {
        let title = wrapped(&chart.title, TITLE_SIZE, room - 2 * MARGIN);
        let named = || {
            let series = chart.panels.iter().filter(|panel| !panel.in_strips).flat_map(|panel| &panel.series);
            series.filter(|series| !series.name.is_empty())
        };
        let mut entries: Vec<Entry<'_>> = Vec::new();
        let (mut x, mut y) = (MARGIN, 18 + LINE * title.len() as i32);
        for series in named() {
            if entries.iter().any(|listed| listed.series.name == series.name) {
                continue;
            }
            let others = named().map(|other| other.name.as_str());
            let name =
                fitted_among(&series.name, others, 13, LONGEST_NAME.min(room - 2 * MARGIN - LEGEND_KEY));
            let width = LEGEND_KEY + text::width(&name, 13);
            if x + width > room - MARGIN {
                (x, y) = (MARGIN, y + LINE);
            }
            let look = |series: &Series| (series.colour, series.style);
            let repeat = entries.iter().filter(|listed| look(listed.series) == look(series)).count();
            entries.push(Entry { series, name, repeat, at: (x, y) });
            x += width + MARGIN;
        }
        y += if entries.is_empty() { 0 } else { LINE };
        let colour_bar = chart
            .panels
            .iter()
            .flat_map(|panel| &panel.heat)
            .find(|map| !map.ends[0].is_empty())
            .map(|map| (map, y));
        Header { title, entries, colour_bar, height: y + colour_bar.map_or(0, |_| LINE) - 4 }
    }

    /// How many series before this one in the legend look the same.
    pub fn repeat(&self, series: &Series) -> usize {
        self.entries.iter().find(|entry| entry.series.name == series.name).map_or(0, |entry| entry.repeat)
    }

    pub fn draw_on(&self, root: &Area<'_>) -> Drawn {
        for (nth, line) in (0..).zip(&self.title) {
            root.draw(&Text::new(line.as_str(), (MARGIN, 12 + LINE * nth), font(TITLE_SIZE)))?;
        }
        self.entries.iter().try_for_each(|entry| entry.draw_on(root))?;
        self.colour_bar.iter().try_for_each(|(map, y)| heat::colour_bar(root, map, (MARGIN, *y)))
    }
}

impl Entry<'_> {
    fn draw_on(&self, root: &Area<'_>) -> Drawn {
        let (Series { colour, style, .. }, (x, y)) = (self.series, self.at);
        let (colour, middle, length) = (rgb(*colour), y + 6, LEGEND_KEY - 6);
        let (dash, gap) =
            dashes(*style, self.repeat).map_or((length, 0), |(dash, gap)| (dash as i32, gap as i32));
        let (above, below) = match style {
            Style::Area => (5, 5),
            Style::Bars(thickness) => (i32::from(*thickness) / 2, (i32::from(*thickness) + 1) / 2),
            Style::Dashed => (0, 1),
            _ => (1, 2),
        };
        for from in (x..=x + length - dash).step_by((dash + gap) as usize).filter(|_| *style != Style::Dots) {
            root.draw(&Rectangle::new(
                [(from, middle - above), (from + dash, middle + below)],
                colour.filled(),
            ))?;
        }
        if matches!(style, Style::Dots | Style::Dotted) {
            root.draw(&Circle::new((x + length / 2, middle), 4, colour.filled()))?;
        }
        root.draw(&Text::new(self.name.as_str(), (x + LEGEND_KEY, y), font(13)))
    }
}
