//! Draws the series of a panel, so that none hides another.

use super::canvas::{Drawn, Plot, rgb};
use super::{Series, Style};
use plotters::prelude::*;
use std::collections::BTreeMap;

const USUAL_WIDTH: u32 = 2;
const WIDEST: u32 = 8;

/// The lengths of dashes and gaps, if a series is not solid. `repeat` counts those before it of the same look.
pub(super) fn dashes(style: Style, repeat: usize) -> Option<(u32, u32)> {
    match (style, repeat) {
        (Style::Dashed, _) => Some((6, 4)),
        (Style::Line | Style::Dotted, 1..) => Some([(3, 4), (10, 4)][repeat % 2]),
        _ => None,
    }
}

pub(super) fn draw(plot: &mut Plot<'_, '_>, all: &[Series], repeat: impl Fn(&Series) -> usize) -> Drawn {
    all.iter().try_for_each(|series| band(plot, &series.band, rgb(series.colour)))?;
    let widths = widths(plot, all);
    all.iter().zip(widths).try_for_each(|(series, width)| line(plot, series, width, repeat(series)))
}

pub(super) fn band(plot: &mut Plot<'_, '_>, band: &[(f64, f64, f64)], colour: RGBColor) -> Drawn {
    for piece in band.split(|(_, low, high)| (low + high).is_nan()).filter(|piece| piece.len() > 1) {
        let (tops, bottoms): (Vec<_>, Vec<_>) =
            piece.iter().map(|(x, low, high)| ((*x, *high), (*x, *low))).unzip();
        let outline = corners(plot, &tops).into_iter().chain(corners(plot, &bottoms).into_iter().rev());
        plot.draw_series([Polygon::new(Vec::from_iter(outline), colour.mix(0.18))])?;
    }
    Ok(())
}

fn line(plot: &mut Plot<'_, '_>, series: &Series, width: u32, repeat: usize) -> Drawn {
    let (colour, floor) = (rgb(series.colour), plot.y_range().start);
    let pen = colour.stroke_width(width);
    for piece in series.points.split(|(_, y)| y.is_nan()).filter(|piece| !piece.is_empty()) {
        if let Style::Bars(thickness) = series.style {
            bar(plot, piece, thickness.into(), colour)?;
            continue;
        }
        let line = corners(plot, piece);
        match (series.style, dashes(series.style, repeat)) {
            (Style::Dots, _) => {}
            (Style::Area, _) => {
                plot.draw_series(AreaSeries::new(line, floor, colour.mix(0.4)).border_style(pen))?;
            }
            (_, Some((dash, gap))) => _ = plot.draw_series(DashedLineSeries::new(line, dash, gap, pen))?,
            (_, None) => _ = plot.draw_series(LineSeries::new(line, pen))?,
        }
        if matches!(series.style, Style::Dotted | Style::Dots) || piece.len() == 1 {
            plot.draw_series(piece.iter().map(|point| Circle::new(*point, 2 + width / 2, colour.filled())))?;
        }
    }
    Ok(())
}

fn bar(plot: &mut Plot<'_, '_>, ends: &[(f64, f64)], thickness: i32, colour: RGBColor) -> Drawn {
    let [from, to] = [ends[0], ends[ends.len() - 1]];
    let length = (plot.backend_coord(&to).0 - plot.backend_coord(&from).0).max(thickness.min(5));
    let corners = [(0, -thickness / 2), (length, thickness - thickness / 2)];
    plot.draw_series([EmptyElement::at(from) + Rectangle::new(corners, colour.filled())]).map(drop)
}

/// A line that mostly runs under a later one is wider, and shows on both sides of it.
fn widths(plot: &Plot<'_, '_>, all: &[Series]) -> Vec<u32> {
    let skylines: Vec<_> = all.iter().map(|series| skyline(plot, series)).collect();
    let floor = plot.backend_coord(&(0.0, plot.y_range().start)).1;
    let mut widths: Vec<u32> =
        all.iter().map(|series| if series.style == Style::Dashed { 1 } else { USUAL_WIDTH }).collect();
    for (index, own) in skylines.iter().enumerate().rev() {
        // Where a line rises above its resting level is what there is to see, unless it never does.
        let rest = own.values().copied().max().unwrap_or(floor);
        let is_level = own.values().all(|y| *y == rest);
        let telling: Vec<_> = own.iter().filter(|(_, y)| **y < if is_level { floor } else { rest }).collect();
        for (later, other) in skylines.iter().enumerate().skip(index + 1) {
            let hidden =
                telling.iter().filter(|(x, y)| other.get(x).is_some_and(|top| top.abs_diff(**y) <= 1));
            if 3 * hidden.count() > 2 * telling.len() {
                widths[index] = widths[index].max(widths[later] + 3).min(WIDEST);
            }
        }
    }
    widths
}

/// A line's highest pixel in each column that it crosses.
fn skyline(plot: &Plot<'_, '_>, series: &Series) -> BTreeMap<i32, i32> {
    let mut tops = BTreeMap::new();
    let points = if matches!(series.style, Style::Line | Style::Dotted) { &series.points[..] } else { &[] };
    for pair in points.windows(2).filter(|pair| !(pair[0].1 + pair[1].1).is_nan()) {
        let [(x0, y0), (x1, y1)] = [pair[0], pair[1]].map(|point| plot.backend_coord(&point));
        for x in x0..=x1 {
            let y = y0 + (y1 - y0) * (x - x0) / (x1 - x0).max(1);
            tops.entry(x).and_modify(|top: &mut i32| *top = y.min(*top)).or_insert(y);
        }
    }
    tops
}

/// Leaves out the points that would not change the picture, which are most of a timeline's.
pub(super) fn corners(plot: &Plot<'_, '_>, points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut kept: Vec<((f64, f64), (i32, i32))> = Vec::new();
    for point in points {
        let pixel = plot.backend_coord(point);
        let lies_between = |a: i32, b: i32, c: i32| (b - a) * (c - b) >= 0;
        if let [.., (_, a), (_, b)] = kept[..]
            && ((a.1 == b.1 && b.1 == pixel.1)
                || (a.0 == b.0 && b.0 == pixel.0 && lies_between(a.1, b.1, pixel.1)))
        {
            kept.pop();
        }
        kept.push((*point, pixel));
    }
    kept.into_iter().map(|(point, _)| point).collect()
}
