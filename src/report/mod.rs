//! Results for people and scripts: tables, CSV, charts, and one HTML page.

#[doc(hidden)]
pub mod chart;
mod csv;
mod decisions;
mod fit;
mod folder;
#[cfg(feature = "charts")]
pub(crate) mod html;
mod incidents;
mod inputs;
mod row;
pub(crate) mod run;
mod save;
mod sweep;
mod table;
mod wording;

#[doc(hidden)]
pub use csv::{Csv, Field};
pub use folder::{Folder, Staged};
#[doc(hidden)]
pub use numbers::{figure, number, title};
#[doc(hidden)]
pub use run::{headline_table, table_of_means, write_runs};
#[doc(hidden)]
pub use table::{Cell, Table, Tone};
#[doc(hidden)]
pub use wording::describe;

use crate::error::Result;
use crate::scenario::{Scenario, numbers};
use chart::Chart;
pub(crate) use row::{Datum, Row};

/// The result of any verb, ready to be shown or saved.
pub trait Report {
    /// What was simulated.
    fn scenario(&self) -> &Scenario;
    /// The verdict and the tables.
    #[doc(hidden)]
    fn summary(&self) -> Summary;
    /// Whether it neither passed nor failed, because its work ran out or it was cancelled.
    fn is_undecided(&self) -> bool {
        false
    }
    /// Headings and their answers, with which its page opens.
    #[doc(hidden)]
    fn opening(&self) -> Vec<(&'static str, Cell)> {
        Vec::new()
    }
    /// What the result rests on, besides the model and the scenario.
    #[doc(hidden)]
    fn assumptions(&self) -> Vec<String> {
        Vec::new()
    }
    /// Writes the CSV files, and any other that is not a chart.
    #[doc(hidden)]
    fn write_files(&self, folder: &Folder) -> Result<()>;
    /// The charts. This may replay runs.
    #[doc(hidden)]
    fn charts(&self) -> Result<Vec<Chart>>;
    /// The result, for scripts.
    fn json(&self) -> serde_json::Value;
    /// Writes that, with `skipped_lines` if it has a trace or rate file. A large report is never held whole.
    fn write_json(&self, output: &mut dyn std::io::Write) -> std::io::Result<()> {
        write!(output, "{:#}", inputs::with_file(self.json(), self.scenario()))
    }
}

/// What a reader sees first.
#[derive(Clone, Debug, Default, PartialEq)]
#[doc(hidden)]
pub struct Summary {
    /// The verb that gives this result, such as `check`.
    pub verb: &'static str,
    /// The verb's own options, as words of a command line. With `resolved.toml`, they give the result again.
    pub options: Vec<String>,
    /// Whether the limits were met, if that was the question.
    pub passed: Option<bool>,
    /// The answer in plain sentences, the most important first.
    pub verdict: Vec<String>,
    /// Those of the sentences that would bury the answer, under headings. A page has them below the tables.
    pub sections: Vec<(String, Vec<String>)>,
    /// The figures behind it.
    pub tables: Vec<Table>,
}

/// A report's summary, with how its trace or rate file was read.
#[doc(hidden)]
pub fn full_summary(report: &impl Report) -> Summary {
    let mut summary = report.summary();
    summary.verdict.extend(inputs::about_file(report.scenario()));
    summary.verdict.extend(inputs::guesses(report.scenario()).filter(|_| summary.verb != "fit"));
    summary
}
