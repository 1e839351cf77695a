//! The report of `sweep`.

mod best;
mod calibration;
mod charts;
mod files;
mod json;
mod rows;
mod summary;
mod view;

use super::chart::Chart;
use super::{Folder, Report, Summary};
use crate::analysis::sweep::Sweep;
use crate::error::Result;
use crate::scenario::Scenario;
use json::Document;
use std::io::{self, Write};

impl Report for Sweep {
    fn scenario(&self) -> &Scenario {
        self.grid().scenario()
    }

    fn summary(&self) -> Summary {
        let failure = |error: crate::error::Error| Summary {
            verb: "sweep",
            verdict: vec![error.to_string()],
            ..Summary::default()
        };
        summary::of(self).unwrap_or_else(failure)
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        files::write(self, folder)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        charts::of(self)
    }

    fn json(&self) -> serde_json::Value {
        let document = serde_json::to_value(Document::of(self));
        document.unwrap_or_else(|error| serde_json::json!({ "error": error.to_string() }))
    }

    fn write_json(&self, output: &mut dyn Write) -> io::Result<()> {
        Ok(serde_json::to_writer_pretty(output, &Document::of(self))?)
    }
}
