//! `stampede run`.

use crate::job::Options;
use crate::progress;
use stampede_sim::{Result, Scenario, analysis};
use std::path::PathBuf;
use std::process::ExitCode;

/// Simulate a scenario under each strategy, and show what happens to the database
#[derive(clap::Args)]
#[command(after_help = "Examples:
  stampede run
  stampede run shop.toml --strategy naive,xfetch --set traffic.rps=20000
  stampede run shop.toml --run 7")]
pub struct Args {
    /// The scenario [default: the built-in flash sale]
    file: Option<PathBuf>,
    /// Replay this one replication, counted from 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    run: Option<u32>,
    #[command(flatten)]
    options: Options,
}

pub fn perform(args: &Args) -> Result<ExitCode> {
    let job = args.options.job(args.file.as_deref())?;
    let numbers = args.run.map_or(1..=job.scenario.runs, |only| only..=only);
    let advice = how_to_wait_less(&job.scenario, numbers.clone().count());
    job.perform(|control| {
        progress::with_forecast(control, &advice, || analysis::run_with(&job.scenario, numbers, control))
    })
}

/// What makes the job as large as it is, and the options that would make it smaller.
fn how_to_wait_less(scenario: &Scenario, runs: usize) -> String {
    let options = [
        (scenario.strategies.len() > 1, format!("--strategy {}", scenario.strategies[0].name)),
        (runs > 1, "--set runs=1".into()),
        (scenario.every_request, "no --every-request".into()),
        (true, "a shorter --set duration=TIME".into()),
    ];
    let options: Vec<String> =
        options.into_iter().filter(|(helps, _)| *helps).map(|(_, option)| option).collect();
    let all = runs * scenario.strategies.len();
    format!("to simulate {all} × {}. To wait less, use {}.", scenario.duration, options.join(", or "))
}
