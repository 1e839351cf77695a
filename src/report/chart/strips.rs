//! Draws each series of a panel in a strip of its own, on one scale.

use super::canvas::{Drawn, Plot, rgb};
use super::lines::{band, corners};
use super::ruler::{LABEL_SIZE, Ruler};
use super::text::{self, FAINT_INK, fitted, fitted_among, font};
use super::{Axis, Panel, Scale, Style};
use plotters::coord::ranged1d::{Ranged, ValueFormatter};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// The pixels to the right of the strips, for their notes.
pub(super) const NOTE_WIDTH: i32 = 62;
/// The pixels between the strips and their names, for the labels of the scale.
const SCALE_WIDTH: i32 = 42;
/// The share of its strip that a series may fill.
const FILL: f64 = 0.76;

pub(super) struct Strips<'a> {
    panel: &'a Panel,
    /// The scale that all strips share.
    values: &'a Ruler,
    names: Vec<String>,
}

impl<'a> Strips<'a> {
    /// Of a panel that is so many pixels wide.
    pub fn new(panel: &'a Panel, values: &'a Ruler, width: i32) -> Self {
        let names = || panel.series.iter().map(|series| series.name.as_str());
        let names = names().map(|name| fitted_among(name, names(), LABEL_SIZE, width / 4)).collect();
        Strips { panel, values, names }
    }

    /// The vertical axis. Each strip's floor is a whole number on it.
    pub fn ruler(&self) -> Ruler {
        let axis = Axis::new("", Scale::Labelled(Vec::new())).between(0.0, self.names.len() as f64);
        Ruler::new(&axis, [].into_iter(), true)
    }

    pub fn labels_width(&self) -> i32 {
        self.names.iter().map(|name| text::width(name, LABEL_SIZE)).fold(0, i32::max) + SCALE_WIDTH - 8
    }

    pub fn note(&self) -> &'a str {
        let is_log = matches!(self.panel.y.scale, Scale::Log | Scale::LogFromZero);
        if is_log && self.panel.note.is_empty() { "log scale" } else { &self.panel.note }
    }

    /// Every strip has a line at the scale's highest round value. The first strip has the labels.
    pub fn draw(&self, plot: &mut Plot<'_, '_>) -> Drawn {
        let (x, ticks) = (plot.x_range(), self.values.key_points(8usize));
        let label = |plot: &mut Plot<'_, '_>, text: String, y: f64, gap: i32, style: TextStyle<'_>| {
            let text = Text::new(text, (-gap, 0), style.pos(Pos::new(HPos::Right, VPos::Center)));
            plot.draw_series([EmptyElement::at((x.start, y)) + text]).map(drop)
        };
        for (nth, (series, name)) in self.panel.series.iter().zip(&self.names).enumerate() {
            let (floor, colour) = ((self.names.len() - 1 - nth) as f64, rgb(series.colour));
            let lift = |value: f64| floor + FILL * self.values.share(value);
            let across = |y: f64, ink: f64| PathElement::new([(x.start, y), (x.end, y)], FAINT_INK.mix(ink));
            plot.draw_series(
                ticks.last().map(|top| across(lift(*top), 0.1)).into_iter().chain([across(floor, 0.3)]),
            )?;
            label(plot, name.clone(), floor + 0.35, SCALE_WIDTH, font(LABEL_SIZE))?;
            for tick in [ticks.first(), ticks.last()].into_iter().flatten().filter(|_| nth == 0) {
                label(plot, self.values.format_ext(tick), lift(*tick), 3, font(10).color(&FAINT_INK))?;
            }

            let lifted: Vec<_> =
                series.band.iter().map(|(x, low, high)| (*x, lift(*low), lift(*high))).collect();
            band(plot, &lifted, colour)?;
            for piece in series.points.split(|(_, y)| y.is_nan()).filter(|piece| !piece.is_empty()) {
                let line = corners(plot, &piece.iter().map(|(x, y)| (*x, lift(*y))).collect::<Vec<_>>());
                let fill = colour.mix(if series.style == Style::Area { 0.4 } else { 0.0 });
                plot.draw_series(AreaSeries::new(line, floor, fill).border_style(colour))?;
            }
            for at in series.marks.iter().filter(|at| x.contains(at)) {
                let tip = Polygon::new([(-3, 4), (3, 4), (0, 0)], FAINT_INK.filled());
                plot.draw_series([EmptyElement::at((*at, floor)) + tip])?;
            }
            let note =
                Text::new(fitted(&series.note, 11, NOTE_WIDTH - 6), (5, -12), font(11).color(&FAINT_INK));
            plot.draw_series([EmptyElement::at((x.end, floor)) + note])?;
        }
        Ok(())
    }
}
