//! Where a verb's results go, and in which forms.

use crate::terminal;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use stampede_sim::report::{Folder, Report};
use stampede_sim::{Error, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(clap::Args)]
pub struct Output {
    /// Where the results go [default: stampede-out/<file stem>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave out the charts and report.html
    #[arg(long)]
    csv_only: bool,
    /// Write the charts as PNG too
    #[arg(long, conflicts_with = "csv_only")]
    png: bool,
    /// Print the result as JSON, in place of the tables
    #[arg(long)]
    pub json: bool,
}

impl Output {
    /// `--out`, or the folder named after `file`.
    pub fn folder_for(&self, file: &Path) -> Result<Folder> {
        let name = if file == Path::new("-") { Path::new("stdin") } else { file };
        let usual = || Path::new("stampede-out").join(name.file_stem().unwrap_or_default());
        Folder::create(self.out.clone().unwrap_or_else(usual))
    }

    pub fn save(&self, verb: &str, report: &impl Report, folder: &Folder) -> Result<()> {
        let staged = folder.stage()?;
        staged.write_data(report)?;
        if !self.csv_only {
            staged.write_page(report, self.png)?;
        }
        // Ctrl-C and `kill` do nothing for the moment in which the files change places.
        let is_saved = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, is_saved.clone()).map_err(Error::new)?;
        }
        staged.commit(verb)?;
        is_saved.store(true, Ordering::SeqCst);
        Ok(())
    }

    pub fn say_where(&self, folder: &Folder) {
        let shown = folder.path().join(if self.csv_only { "" } else { "report.html" });
        terminal::note(format_args!("Results: {}", shown.display()));
    }
}
