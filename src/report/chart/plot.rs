//! Draws one panel.

use super::canvas::{Area, Drawn};
use super::ruler::{LABEL_GAP, LABEL_SIZE, Ruler};
use super::text::{self, FAINT_INK, fitted, fitted_among, font};
use super::{Panel, Scale, Series, guides, heat, lines, strips};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::ops::Range;

const GRID: RGBColor = RGBColor(235, 238, 241);
const AXIS: RGBColor = RGBColor(140, 148, 156);

/// Where a panel's plot is in its chart.
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only `explore` points at a chart"))]
pub(super) struct Frame {
    pub columns: Range<i32>,
    pub rows: Range<i32>,
    pub x: Ruler,
}

/// The pixels above and below the plots of one row of panels.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    pub above: u32,
    pub below: u32,
}

impl Margins {
    /// Those of a row with titles, and neither marks nor a name on its horizontal axis.
    pub const USUAL: u32 = 30 + 22;

    pub fn of(row: &[Panel]) -> Margins {
        let room_for =
            |is_there: fn(&Panel) -> bool, height| if row.iter().any(is_there) { height } else { 0 };
        let heading = room_for(|panel| !panel.title.is_empty() || !panel.note.is_empty(), 18);
        Margins {
            above: 12 + heading + room_for(|panel| !panel.marks.is_empty(), 15),
            below: 22 + room_for(|panel| !panel.x.label.is_empty(), 20),
        }
    }
}

/// `titles` are those of all the chart's panels. `repeat` says how many series before this one in the legend look the same.
pub(super) fn panel(
    area: &Area<'_>,
    panel: &Panel,
    margins: Margins,
    titles: &[&str],
    repeat: impl Fn(&Series) -> usize,
) -> Drawn<Frame> {
    let points = || panel.series.iter().flat_map(|series| &series.points);
    let band_tops = panel.series.iter().flat_map(|series| &series.band).map(|(_, _, high)| *high);
    let heights = points().map(|(_, y)| *y).chain(band_tops).chain(panel.levels.iter().map(|(y, _)| *y));
    let places = || points().map(|(x, _)| *x);
    let x = Ruler::new(&panel.x, places(), false).with_ticks_at(places());
    let values = Ruler::new(&panel.y, heights, true);
    let strips = panel.in_strips.then(|| strips::Strips::new(panel, &values, area.dim_in_pixel().0 as i32));
    let (y, y_label, labels_width, note) = match &strips {
        Some(strips) => (strips.ruler(), "", strips.labels_width(), strips.note()),
        None => (values.clone(), &*panel.y.label, values.label_width(), &*panel.note),
    };
    let left = labels_width + if y_label.is_empty() { 14 } else { 28 };
    let mut plot = ChartBuilder::on(area)
        .margin_top(margins.above)
        .margin_left(6)
        .margin_right(if panel.in_strips { strips::NOTE_WIDTH } else { 22 })
        .x_label_area_size(margins.below)
        .y_label_area_size(left)
        .build_cartesian_2d(x.clone(), y.clone())?;
    let (width, height) = plot.plotting_area().dim_in_pixel();
    // The heading of strips also reaches over their notes.
    let right = left + 6 + width as i32 + if panel.in_strips { strips::NOTE_WIDTH - 6 } else { 0 };
    heading(area, &panel.title, titles, note, left + 6..right)?;
    let mut mesh = plot.configure_mesh();
    if y.is_labelled() {
        mesh.disable_y_mesh().set_tick_mark_size(LabelAreaPosition::Left, 3);
    }
    mesh.x_labels((width / (x.label_width() + LABEL_GAP) as u32).max(4) as usize)
        .y_labels((height / if panel.y.scale == Scale::Linear { 22 } else { 14 }).max(3) as usize)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(AXIS)
        .label_style(font(LABEL_SIZE))
        .x_desc(fitted(&panel.x.label, LABEL_SIZE, width as i32 + 50))
        .y_desc(fitted(y_label, LABEL_SIZE, height as i32 + 50))
        .draw()?;

    panel.heat.iter().try_for_each(|map| heat::draw(&mut plot, map))?;
    guides::marks(&mut plot, &panel.marks, panel.are_marks_bare)?;
    if let Some(strips) = strips {
        strips.draw(&mut plot)?;
    } else {
        lines::draw(&mut plot, &panel.series, repeat)?;
        guides::levels(&mut plot, &panel.levels)?;
    }
    let (columns, rows) = plot.plotting_area().get_pixel_range();
    Ok(Frame { columns, rows, x })
}

/// The title, and the note at the other end of its line. A long title starts left of the plot.
fn heading(area: &Area<'_>, title: &str, titles: &[&str], note: &str, plot: Range<i32>) -> Drawn {
    let (left, right, gap) = (plot.start, plot.end, 12);
    let note = fitted(note, 12, right - 2 * gap - text::width(title, 14).min((right - left) / 3));
    let end = if note.is_empty() { right + gap } else { right - text::width(&note, 12) - gap };
    let title = fitted_among(title, titles.iter().copied(), 14, end - gap);
    let start = left.min(end - text::width(&title, 14));
    let on_the_right = font(12).color(&FAINT_INK).pos(Pos::new(HPos::Right, VPos::Top));
    [(title, (start, 9), font(14)), (note, (right, 11), on_the_right)]
        .into_iter()
        .filter(|(text, ..)| !text.is_empty())
        .try_for_each(|(text, at, style)| area.draw(&Text::new(text, at, style)))
}
