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
pub use summary::{headline_table, table_of_means};
pub(super) use tracks::{load_chart, load_grid};

use super::chart::Chart;
use super::{Cell, Field, Folder, Report, Summary, incidents};
use crate::analysis::Comparison;
use crate::error::Result;
use crate::scenario::Scenario;

impl Comparison {
    /// The files that hold the figures of its runs.
    pub(super) fn write_runs(&self, folder: &Folder) -> Result<()> {
        let runs = || self.strategies.iter().flat_map(|strategy| &strategy.runs);
        folder.write_csv("runs.csv", |csv| write_runs(csv, runs()))?;
        folder.write_csv("summary.csv", |csv| files::write_summary(csv, &self.strategies))?;
        folder.write_csv("timeline.csv", |csv| {
            files::write_timelines(csv, self.strategies.iter().map(|each| &each.worst))
        })?;
        if self.scenario.request_names().count() > 1 {
            folder.write_csv("classes.csv", |csv| files::write_classes(csv, &self.scenario, runs()))?;
        }
        Ok(())
    }
}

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
        self.write_runs(folder)?;
        let all = judged::all(self);
        incidents::write(
            folder,
            &["strategy"],
            all.iter().map(|it| (vec![Field::Text(it.name())], &it.verdict)),
        )
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        self.all_charts()
    }

    fn json(&self) -> serde_json::Value {
        files::json(self)
    }
}
