//! Writes a report into a folder.

use super::{Folder, Report};
use crate::error::Result;

impl Folder {
    /// Writes a report's CSV files and `resolved.toml`, as a [`Staged`](super::Staged) result.
    pub fn write_data(&self, report: &impl Report) -> Result<()> {
        let write = |folder: &Folder| {
            report.write_files(folder)?;
            folder.write_text("resolved.toml", &report.scenario().to_toml()?)
        };
        self.clone()
            .sparing(report.scenario().input_files())?
            .write_together(write, || report.summary().verb.into())
    }
}

#[cfg(feature = "charts")]
impl Folder {
    /// Writes a chart as `<name>.svg`.
    pub fn write_svg(&self, chart: &super::chart::Chart) -> Result<()> {
        self.write_text(&format!("{}.svg", chart.name), &chart.to_svg()?)
    }

    /// Writes a chart as `<name>.png`.
    pub fn write_png(&self, chart: &super::chart::Chart) -> Result<()> {
        let png = chart.to_png()?;
        self.write(&format!("{}.png", chart.name), |file| file.write_all(&png))
    }

    /// Writes a report's charts, as PNG too if asked, and `report.html`, as a [`Staged`](super::Staged) result.
    pub fn write_page(&self, report: &impl Report, png: bool) -> Result<()> {
        self.write_together(
            |folder| folder.draw_page(report, png),
            || format!("{} page", report.summary().verb),
        )
    }

    fn draw_page(&self, report: &impl Report, png: bool) -> Result<()> {
        let charts = report.charts()?;
        for chart in &charts {
            self.write_svg(chart)?;
            if png {
                self.write_png(chart)?;
            }
        }
        self.write_text("report.html", &super::html::page(report, &charts)?)
    }
}
