//! Charts as plain data. With the `charts` feature they can be drawn as SVG or PNG.

#[cfg(feature = "charts")]
mod canvas;
mod colour;
#[cfg(feature = "charts")]
mod draw;
#[cfg(feature = "charts")]
mod guides;
#[cfg(feature = "charts")]
mod header;
#[cfg(feature = "charts")]
mod heat;
#[cfg(feature = "charts")]
mod lines;
#[cfg(feature = "charts")]
mod plot;
#[cfg(feature = "charts")]
mod png;
#[cfg(feature = "cli")]
pub(crate) mod readings;
#[cfg(feature = "charts")]
mod ruler;
#[cfg(feature = "charts")]
mod strips;
#[cfg(feature = "charts")]
mod text;

pub use colour::{Colour, Palette};

use crate::analysis::Estimate;

/// A chart shows so many strategies at most. More could not be told apart, and would make a report huge.
pub(super) const MOST_STRATEGIES: usize = 16;

/// Panels in a grid, under one title and one legend.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chart {
    /// The stem of its file name.
    pub name: String,
    /// Drawn at the top.
    pub title: String,
    /// How to read it. A page shows this below the chart.
    pub caption: String,
    /// How many panels stand side by side.
    pub columns: usize,
    /// The height of each row of panels in pixels, of a chart that is 960 wide.
    pub row_height: u32,
    /// Row by row.
    pub panels: Vec<Panel>,
}

impl Chart {
    /// Panels one below the other.
    pub fn new(name: impl Into<String>, title: impl Into<String>, panels: Vec<Panel>) -> Chart {
        let row_height = if panels.len() == 1 { 380 } else { 240 };
        Chart {
            name: name.into(),
            title: title.into(),
            caption: String::new(),
            columns: 1,
            row_height,
            panels,
        }
    }

    /// Under another name and title.
    pub fn renamed(self, name: impl Into<String>, title: impl Into<String>) -> Chart {
        Chart { name: name.into(), title: title.into(), ..self }
    }

    /// With a caption.
    pub fn captioned(self, caption: impl Into<String>) -> Chart {
        Chart { caption: caption.into(), ..self }
    }

    /// With a title that says so, if it has room for only the first of so many strategies.
    pub(super) fn of_the_first(mut self, strategies: usize) -> Chart {
        if strategies > MOST_STRATEGIES {
            self.title += &format!(" (the first {MOST_STRATEGIES} of {strategies} strategies)");
        }
        self
    }

    /// With so many panels side by side.
    pub fn in_columns(self, columns: usize) -> Chart {
        Chart { columns, ..self }
    }

    /// With the horizontal axis named under the last row only.
    pub fn sharing_x(mut self) -> Chart {
        self.panels.iter_mut().rev().skip(self.columns).for_each(|panel| panel.x.label.clear());
        self
    }
}

/// One pair of axes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Panel {
    /// Drawn above it, unless empty.
    pub title: String,
    /// Drawn at the other end of the title's line, such as the figure that sums it up.
    pub note: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Later ones are drawn on top.
    pub series: Vec<Series>,
    /// Vertical lines with labels, such as events.
    pub marks: Vec<(f64, String)>,
    /// Leaves out the labels of the marks.
    pub are_marks_bare: bool,
    /// Horizontal lines with labels, such as limits.
    pub levels: Vec<(f64, String)>,
    /// Coloured cells behind the series. Both axes are then [`Scale::Categories`].
    pub heat: Option<Heat>,
    /// Each series gets a strip of its own, one below the other, so that none hides another.
    pub in_strips: bool,
}

impl Panel {
    /// Series on two axes.
    pub fn new(x: Axis, y: Axis, series: impl IntoIterator<Item = Series>) -> Panel {
        Panel { x, y, series: series.into_iter().collect(), ..Panel::default() }
    }

    /// With a title.
    pub fn titled(self, title: impl Into<String>) -> Panel {
        Panel { title: title.into(), ..self }
    }

    /// With a note.
    pub fn noted(self, note: impl Into<String>) -> Panel {
        Panel { note: note.into(), ..self }
    }
}

/// An axis. It covers its data unless it has a range.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    /// What it measures, with the unit.
    pub label: String,
    /// How values are spaced.
    pub scale: Scale,
    /// Its ends.
    pub range: Option<(f64, f64)>,
    /// If it is time, the seconds in one of its units.
    pub seconds_per_unit: Option<f64>,
}

impl Axis {
    /// An axis that covers its data.
    pub fn new(label: impl Into<String>, scale: Scale) -> Axis {
        Axis { label: label.into(), scale, ..Axis::default() }
    }

    /// From `start` to `end` seconds in a unit that suits them, and the seconds in that unit.
    pub(super) fn of_time(start: f64, end: f64) -> (Axis, f64) {
        let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
        let (unit, name) =
            units.into_iter().find(|(unit, _)| end - start >= 12.0 * unit).unwrap_or((1.0, "s"));
        let axis = Axis::new(format!("time ({name})"), Scale::Linear).between(start / unit, end / unit);
        (Axis { seconds_per_unit: Some(unit), ..axis }, unit)
    }

    /// With fixed ends, so that panels can be compared.
    pub fn between(self, low: f64, high: f64) -> Axis {
        Axis { range: Some((low, high)), ..self }
    }
}

/// How an axis spaces its values.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Scale {
    /// Evenly. A vertical axis includes zero.
    #[default]
    Linear,
    /// By powers of ten, for positive values.
    Log,
    /// Evenly from 0 to 1 and by powers of ten above, so that none, one and ten thousand can all be read.
    LogFromZero,
    /// As `Log`, for "one request in so many is slower": 100 is labelled p99.
    Percentile,
    /// These names, at 0, 1, 2 and so on.
    Categories(Vec<String>),
    /// Evenly, with these labels in place of numbers and no grid.
    Labelled(Vec<(f64, String)>),
    /// Seconds, labelled with the time of day. Zero is so many seconds after 1970 began on that clock.
    Clock(f64),
}

/// A line, or a set of points.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its name in the legend. Series of one name appear there once, and those of none not at all.
    pub name: String,
    /// Its colour.
    pub colour: Colour,
    /// How it is drawn.
    pub style: Style,
    /// Pairs of x and y. A y that is not a number leaves a gap.
    pub points: Vec<(f64, f64)>,
    /// A shaded interval around it, as x, low and high.
    pub band: Vec<(f64, f64, f64)>,
    /// In a strip, the figure that sums it up. With no name, what it is called when pointed at.
    pub note: String,
    /// In a strip, the places on the horizontal axis that are marked for it alone.
    pub marks: Vec<f64>,
}

impl Series {
    /// A series without a band.
    pub fn new(
        name: impl Into<String>,
        colour: Colour,
        style: Style,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Series {
        let (name, points) = (name.into(), points.into_iter().collect());
        Series { name, colour, style, points, band: Vec::new(), note: String::new(), marks: Vec::new() }
    }

    /// A line through the means at these values of x, in their 95% intervals.
    pub fn of_means(name: impl Into<String>, colour: Colour, estimates: &[(f64, Estimate)]) -> Series {
        let band =
            estimates.iter().filter_map(|(x, each)| each.interval().map(|(low, high)| (*x, low, high)));
        let means = estimates.iter().map(|(x, each)| (*x, each.mean));
        Series { band: band.collect(), ..Series::new(name, colour, Style::Dotted, means) }
    }
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// A line. It is drawn wider if a later one would hide it.
    Line,
    /// A line with a dot at each point.
    Dotted,
    /// A thin dashed line, as for a closed form.
    Dashed,
    /// Dots alone.
    Dots,
    /// A line, filled down to the axis.
    Area,
    /// A horizontal bar from each point to the next, so many pixels thick. A short one is still seen.
    Bars(u8),
}

/// A heat map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heat {
    /// Rows from the bottom up, each from left to right. A cell is its value and the text shown in it.
    /// A value that is not a number, as for a collapse, is shown in a colour apart.
    pub cells: Vec<Vec<(f64, String)>>,
    /// How values are spread over the colours, and from where to where. Its label is not drawn.
    pub shades: Axis,
    /// What the colour bar says at its light end and at its dark end. Without these there is no bar.
    pub ends: [String; 2],
    /// The column and the row of each cell that is marked as the best.
    pub best: Vec<[usize; 2]>,
}
