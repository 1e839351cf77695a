//! Lays out a whole chart, as SVG.

use super::canvas::{Area, Drawn};
use super::header::Header;
use super::plot::{Frame, Margins, panel};
use super::text::FONT;
use super::{Chart, Panel};
use crate::error::{Error, Result};
use plotters::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// Narrower panels than this, in pixels, go one below the other.
const NARROWEST_PANEL: usize = 270;
/// The pixels below the last row.
const FOOT: u32 = 8;

impl Chart {
    /// In pixels.
    pub(crate) const USUAL_WIDTH: u16 = 960;

    /// The chart as an SVG document.
    pub fn to_svg(&self) -> Result<String> {
        Ok(self.draw(Chart::USUAL_WIDTH, 0..self.row_count())?.0)
    }

    /// An SVG for each row of panels, to be shown one below the other. A printer can start a page between any two.
    pub(crate) fn to_svg_rows(&self, width: u16) -> Result<Vec<String>> {
        let chart = self.for_width(width);
        (0..chart.row_count().max(1)).map(|row| Ok(chart.draw(width, row..row + 1)?.0)).collect()
    }

    /// In one column, if its panels would be too narrow. A panel with no title then takes that of its row.
    pub(super) fn for_width(&self, width: u16) -> Cow<'_, Chart> {
        if self.columns <= 1 || self.columns * NARROWEST_PANEL <= width.into() {
            return Cow::Borrowed(self);
        }
        let mut panels = self.panels.clone();
        for row in panels.chunks_mut(self.columns) {
            let title = row[0].title.clone();
            row.iter_mut()
                .filter(|panel| panel.title.is_empty())
                .for_each(|panel| panel.title = title.clone());
        }
        Cow::Owned(Chart { panels, columns: 1, ..self.clone() })
    }

    pub(super) fn row_count(&self) -> usize {
        self.panels.len().div_ceil(self.columns.max(1))
    }

    /// The SVG of these rows, and where each panel's plot is in it. The header comes with the first row.
    pub(super) fn draw(&self, width: u16, rows: Range<usize>) -> Result<(String, Vec<Frame>)> {
        let (mut svg, header) = (String::new(), Header::of(self, width.into()));
        let top = if rows.start == 0 { header.height } else { 0 };
        let foot = if rows.end >= self.row_count() { FOOT } else { 0 };
        let rows: Vec<_> = self.panels.chunks(self.columns.max(1)).take(rows.end).skip(rows.start).collect();
        let height = top as u32 + rows.iter().map(|row| self.height_of(row)).sum::<u32>() + foot;
        let root = SVGBackend::with_string(&mut svg, (width.into(), height)).into_drawing_area();
        let frames = self.draw_on(root, &header, &rows, top).map_err(Error::new)?;
        // Text was measured in this font, and any other sans-serif is narrower. Defaults need not be stated.
        let svg = svg.replace(&format!(" font-family=\"{FONT}\""), "").replace(" opacity=\"1\"", "");
        let root = "<svg font-family=\"DejaVu Sans, sans-serif\" stroke-linejoin=\"round\" ";
        Ok((svg.replacen("<svg ", root, 1), frames))
    }

    /// With its margins. The plots themselves are equally high in all rows.
    fn height_of(&self, row: &[Panel]) -> u32 {
        let Margins { above, below } = Margins::of(row);
        self.row_height.saturating_sub(Margins::USUAL).max(20) + above + below
    }

    /// The rows begin `top` pixels down. The header fills the room above them, if there is any.
    fn draw_on(
        &self,
        root: Area<'_>,
        header: &Header<'_>,
        rows: &[&[Panel]],
        mut top: i32,
    ) -> Drawn<Vec<Frame>> {
        root.fill(&WHITE)?;
        if top > 0 {
            header.draw_on(&root)?;
        }
        let titles: Vec<&str> = self.panels.iter().map(|panel| panel.title.as_str()).collect();
        let mut frames = Vec::new();
        for row in rows {
            let size = (root.dim_in_pixel().0, self.height_of(row));
            let areas = root.clone().shrink((0, top), size).split_evenly((1, self.columns.max(1)));
            for (area, each) in areas.iter().zip(*row) {
                frames.push(panel(area, each, Margins::of(row), &titles, |series| header.repeat(series))?);
            }
            top += size.1 as i32;
        }
        root.present().map(|()| frames)
    }
}
