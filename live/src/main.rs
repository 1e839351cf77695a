//! Runs scenarios on real Redis and PostgreSQL, and compares what happens with what the simulator predicts.
//!
//! `machine` starts the servers, `app` is the application under test, `measure` drives and records it, and
//! `trial` joins them. Only `trial` calls the simulator.

mod app;
mod features;
mod findings;
mod log;
mod machine;
mod measure;
mod publish;
mod report;
mod trial;
mod views;

use app::Query;
use clap::Parser;
use findings::Findings;
use stampede_sim::harness::duration;
use stampede_sim::report::Folder;
use stampede_sim::{Error, Override, Scenario, Time};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use trial::{Case, Policy, Trial};

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

const EXAMPLES: &str = "\
Examples:
  stampede-live                                 the suite in live/cases
  stampede-live shop.toml --set duration=20s    a scenario of your own
  stampede-live --publish                       the suite, then rewrite the committed results

Exit status: 0 on target, 1 a prediction misses, 2 bad input, a server that fails or a machine that is too busy.";

/// Runs scenarios on real Redis and PostgreSQL, and compares the result with the prediction.
///
/// It starts servers of its own on loopback, and stops them on any exit.
#[derive(Parser)]
#[command(name = "stampede-live", after_help = EXAMPLES)]
struct Args {
    /// The scenarios [default: the suite]
    files: Vec<PathBuf>,
    /// Change a key of each scenario, such as duration=20s
    #[arg(long = "set", value_name = "PATH=VALUE")]
    overrides: Vec<Override>,
    /// Where the results go, in a folder for each scenario
    #[arg(long, value_name = "DIR", default_value = "stampede-out/live")]
    out: PathBuf,
    /// How much time to spend, in all, on repeating disturbed runs
    #[arg(long, value_name = "TIME", default_value = "5m")]
    patience: Time,
    /// Once that time is spent, count disturbed runs and say so, in place of leaving them out
    #[arg(long)]
    keep_disturbed: bool,
    /// Rewrite tests/data/live, docs/accuracy.md and its chart, and the README's headline. With files, only their data
    #[arg(long, conflicts_with_all = ["overrides", "keep_disturbed"])]
    publish: bool,
    /// Print the result as JSON, in place of the table
    #[arg(long)]
    json: bool,
}

fn suite() -> Result<Vec<PathBuf>> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").read_dir()?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

/// Every file is checked before the first is run.
fn cases(args: &Args) -> Result<Vec<(Case, Folder)>> {
    let files = if args.files.is_empty() { suite()? } else { args.files.clone() };
    let mut cases: Vec<(Case, Folder)> = Vec::new();
    for file in &files {
        let scenario = Scenario::read(file, &args.overrides)?;
        features::check(&scenario).map_err(|error| error.at(file.display()))?;
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if cases.iter().any(|(case, _)| case.name == name) {
            return Err(Error::in_file(file, "another scenario has this name, and so its folder").into());
        }
        let is_beyond = args.files.is_empty() && name.starts_with("beyond-");
        let folder = Folder::create(args.out.join(&name))?.sparing(&files)?;
        let query = if name.starts_with("scan-") { Query::Scan } else { Query::Loop };
        features::check_query(&scenario, query).map_err(|error| error.at(file.display()))?;
        cases.push((Case { name, scenario, query, is_beyond }, folder));
    }
    Ok(cases)
}

fn perform(args: &Args) -> Result<ExitCode> {
    let mut policy = Policy { patience: duration(args.patience), keep_disturbed: args.keep_disturbed };
    let mut trials = Vec::new();
    for (case, folder) in cases(args)? {
        let trial = Trial::perform(case, &mut policy)?;
        folder.write_data(&trial)?;
        folder.write_page(&trial, false)?;
        trials.push(trial);
    }
    let findings = Findings(&trials);
    findings.write_overview(&Folder::create(&args.out)?)?;
    if args.publish {
        publish::record(findings)?;
        if args.files.is_empty() {
            publish::report(findings)?;
        }
    }
    let text = if args.json { format!("{:#}", findings.json()) } else { findings.text() };
    _ = writeln!(io::stdout(), "{text}");
    note(&format!("Results: {}", args.out.display()));
    Ok(ExitCode::from(u8::from(findings.has_misses())))
}

fn note(text: &str) {
    _ = writeln!(io::stderr(), "{text}");
}

fn main() -> ExitCode {
    perform(&Args::parse()).unwrap_or_else(|error| {
        note(&format!("error: {error}"));
        ExitCode::from(2)
    })
}
