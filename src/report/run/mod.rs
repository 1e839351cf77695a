//! The report of `run`.

mod charts;
mod close_up;
pub(super) mod files;
mod gauges;
mod judged;
mod lanes;
mod observed;
mod opening;
mod summary;
mod tracks;
mod verdict;

pub use files::write_runs;
#[cfg(feature = "cli")]
pub(crate) use observed::observed_chart;
pub(super) use summary::marked_table;
pub use summary::{headline_table, table_of_means};
pub(super) use tracks::{load_chart, load_grid};

use super::chart::Chart;
use super::{Cell, Folder, Report, Row, Summary, incidents};
use crate::analysis::Comparison;
use crate::error::Result;
use crate::scenario::Scenario;

impl Report for Comparison {
    fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    fn summary(&self) -> Summary {
        summary::of(self)
    }

    fn opening(&self) -> Vec<(&'static str, Cell)> {
        opening::of(self)
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        files::write_figures(self, folder)?;
        let all = judged::all(self);
        incidents::write(folder, all.iter().map(|it| (Row::of("strategy", it.name()), &it.verdict)))
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        self.all_charts()
    }

    fn json(&self) -> serde_json::Value {
        files::json(self)
    }
}
