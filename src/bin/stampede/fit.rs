//! `stampede fit`.

use crate::job::Threads;
use crate::output::Output;
use crate::{scripts, terminal};
use stampede_sim::report::Report;
use stampede_sim::traffic::{ReadOptions, Unit};
use stampede_sim::{Error, Result, analysis};
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

/// Print a scenario that is like your own traffic, with none of its keys, URLs or addresses
#[derive(clap::Args)]
#[command(mut_arg("json", |option| option.help("Print the result as JSON, in place of the scenario")))]
#[command(after_help = "Examples:
  timeout 60 redis-cli monitor > monitor.log
  stampede fit monitor.log > shop.toml
  stampede fit access.log.gz --exclude '/static/*' > shop.toml
  stampede fit cloudwatch.csv --unit per-bucket > shop.toml

Then replace the values marked GUESSED, and: stampede run shop.toml")]
pub struct Args {
    /// A Redis MONITOR capture, a log of web requests, a load test's results, a table of requests, or a graph's data; - is standard input
    file: PathBuf,
    /// Take only keys that match such a pattern, like 'product:*'
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,
    /// Leave out keys that match such a pattern
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Name the patterns of keys in the result
    #[arg(long)]
    show_keys: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    output: Output,
    /// The column of times: its name, or its number from 1
    #[arg(long, value_name = "COLUMN", help_heading = UNCLEAR)]
    time: Option<String>,
    /// The column of keys
    #[arg(long, value_name = "COLUMN", help_heading = UNCLEAR)]
    key: Option<String>,
    /// The column that says get, set and the like, or `none`
    #[arg(long, value_name = "COLUMN", help_heading = UNCLEAR)]
    operation: Option<String>,
    /// The column that says how many requests a row stands for, or `none`
    #[arg(long, value_name = "COLUMN", help_heading = UNCLEAR)]
    count: Option<String>,
    /// Which series of a graph to take: its name, its number, or `sum`
    #[arg(long, visible_alias = "column", help_heading = UNCLEAR)]
    series: Option<String>,
    /// What the values of a graph count
    #[arg(long, help_heading = UNCLEAR)]
    unit: Option<Unit>,
}

const UNCLEAR: &str = "If the file leaves it open";

pub fn perform(args: &Args) -> Result<ExitCode> {
    let folder = args.output.folder_for(&args.file)?.sparing([&args.file])?;
    args.threads.start()?;
    let options = ReadOptions {
        time: args.time.clone(),
        key: args.key.clone(),
        operation: args.operation.clone(),
        count: args.count.clone(),
        series: args.series.clone(),
        unit: args.unit,
        include: args.include.clone(),
        exclude: args.exclude.clone(),
    };
    let mut fit =
        analysis::fit(&args.file, &options).map_err(|error| match error.key().and_then(option_for) {
            Some(option) => {
                let message = error.message().replace("name its `key_column`", "name its keys with --key");
                Error::in_file(&args.file, format!("--{option} {message}"))
            }
            None => error,
        })?;
    fit.shows_keys = args.show_keys;
    args.output.save("fit", &fit, &folder)?;
    if args.output.json {
        scripts::print_json(&fit, &fit.summary())?;
    } else {
        terminal::print(&fit.to_toml())?;
    }
    // The scenario says all this too, but may be on its way into a file.
    if !io::stdout().is_terminal() {
        fit.summary().verdict.iter().for_each(terminal::note);
    }
    args.output.say_where(&folder);
    Ok(ExitCode::SUCCESS)
}

/// The option that stands for a key of a scenario.
fn option_for(key: &str) -> Option<&str> {
    match key.strip_prefix("traffic.")? {
        "curve_unit" => Some("unit"),
        "curve_column" => Some("series"),
        key => key.strip_suffix("_column"),
    }
}
