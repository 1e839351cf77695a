//! `stampede check`.

use crate::job::Options;
use crate::progress;
use stampede_sim::{Result, analysis};
use std::path::PathBuf;
use std::process::ExitCode;

/// Pass or fail each strategy by the scenario's [limits]; exit 1 if any fails
#[derive(clap::Args)]
#[command(after_help = "Examples:
  stampede check shop.toml
  stampede check shop.toml --strategy mutex-swr --set horizon=7d --set limits.max_stale_s=5

A pass says that the system, left running, breaks its limits less than once in `horizon` (30 days), with 95%
confidence. A failure says how often it breaks, and how to replay that. It exits 3 if it is undecided: when about
a minute's work was not enough (--set effort=4 allows four), or after Ctrl-C.")]
pub struct Args {
    /// The scenario
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub fn perform(args: &Args) -> Result<ExitCode> {
    let job = args.options.job(Some(&args.file))?;
    job.perform(|control| {
        progress::cancel_on_ctrl_c(control)?;
        analysis::check_with(&job.scenario, control)
    })
}
