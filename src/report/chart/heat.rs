//! Draws a heat map and its colour bar.

use super::Heat;
use super::canvas::{Area, Drawn, Plot};
use super::ruler::Ruler;
use super::text::{self, INK, font};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const SIZE: u32 = 11;
const NO_NUMBER: RGBColor = RGBColor(190, 75, 0);
const MARK: RGBColor = RGBColor(0, 158, 115);

/// One hue from light, at 0, to dark, at 1. That reads the same to everybody, and in print.
fn shade(depth: f64) -> RGBColor {
    let mix = |light: f64, dark: f64| (light + (dark - light) * depth) as u8;
    RGBColor(mix(240.0, 8.0), mix(246.0, 58.0), mix(252.0, 120.0))
}

fn frame<T: Copy>([(left, top), (right, bottom)]: [(T, T); 2]) -> PathElement<(T, T)> {
    let corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
    PathElement::new(corners, MARK.stroke_width(3))
}

pub(super) fn draw(plot: &mut Plot<'_, '_>, heat: &Heat) -> Drawn {
    let shades = Ruler::new(&heat.shades, heat.cells.iter().flatten().map(|(value, _)| *value), false);
    let cells = || {
        let rows = heat.cells.iter().enumerate();
        rows.flat_map(|(y, row)| row.iter().enumerate().map(move |(x, cell)| ([x, y], cell)))
    };
    let corners = |[x, y]: [usize; 2]| [(x as f64 - 0.5, y as f64 + 0.5), (x as f64 + 0.5, y as f64 - 0.5)];
    for (at, (value, _)) in cells() {
        let fill = if value.is_nan() { NO_NUMBER } else { shade(shades.share(*value)) };
        let mut cell = Rectangle::new(corners(at), fill.filled());
        cell.set_margin(0, 1, 1, 0);
        plot.draw_series([cell])?;
    }
    plot.draw_series(heat.best.iter().map(|at| frame(corners(*at))))?;

    // Where the cells are smaller than their figures, every second or third has one, and the best is among those.
    let (width, height) = plot.plotting_area().dim_in_pixel();
    let widest = cells().map(|(_, (_, text))| text::width(text, SIZE)).max().unwrap_or(0) as usize;
    let cells_for =
        |pixels: usize| (pixels * heat.cells.first().map_or(1, Vec::len)).div_ceil(width.max(1) as usize);
    // A figure at the edge moves inwards, and then needs half its width again.
    let across = if cells_for(widest + 2) > 1 { cells_for(widest * 3 / 2) } else { 1 };
    let strides = [across.max(1), (13 * heat.cells.len()).div_ceil(height.max(1) as usize)];
    let anchor = heat.best.first().copied().unwrap_or(strides.map(|stride| stride / 2));
    let has_figure =
        |at: &[usize; 2]| (0..2).all(|axis| at[axis].abs_diff(anchor[axis]) % strides[axis] == 0);
    for ([x, y], (value, text)) in cells().filter(|(at, _)| has_figure(at)) {
        let ink = if value.is_nan() || shades.share(*value) > 0.5 { &WHITE } else { &INK };
        // A figure that is wider than its cell must not stick out of the map.
        let (side, shift) = match x {
            0 if strides[0] > 1 => (HPos::Left, -0.45),
            _ if strides[0] > 1 && x + 1 == heat.cells[y].len() => (HPos::Right, 0.45),
            _ => (HPos::Center, 0.0),
        };
        let style = font(SIZE).color(ink).pos(Pos::new(side, VPos::Center));
        plot.draw_series([Text::new(text.clone(), (x as f64 + shift, y as f64), style)])?;
    }
    Ok(())
}

/// The shades between the labels of their ends, and then the mark of the best cell.
pub(super) fn colour_bar(root: &Area<'_>, heat: &Heat, (mut x, y): (i32, i32)) -> Drawn {
    let write = |text: &str, x: &mut i32| {
        let at = (std::mem::replace(x, *x + text::width(text, 12) + 6), y + 1);
        root.draw(&Text::new(text, at, font(12)))
    };
    write(&heat.ends[0], &mut x)?;
    for step in 0..=20 {
        root.draw(&Rectangle::new([(x, y), (x + 5, y + 12)], shade(f64::from(step) / 20.0).filled()))?;
        x += 4;
    }
    x += 6;
    write(&heat.ends[1], &mut x)?;
    if !heat.best.is_empty() {
        root.draw(&frame([(x + 10, y), (x + 24, y + 12)]))?;
        write("best", &mut (x + 30))?;
    }
    Ok(())
}
