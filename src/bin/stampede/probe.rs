//! `stampede probe`.

use crate::job::{self, Options};
use crate::terminal;
use stampede_sim::probe::{Probe, Probed};
use stampede_sim::report::Folder;
use stampede_sim::{Error, Result, Time, analysis};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Run your real caching code, say what it does, and check it at production's size
#[derive(clap::Args)]
#[command(
    mut_arg("strategies", |option| option.hide(true)),
    after_help = "Examples:
  stampede probe -- python app.py
  stampede probe shop.toml -- python app.py

It starts redis-server, an origin and six copies of COMMAND, each with PORT, REDIS_URL, ORIGIN_URL and TTL_SECONDS.
A copy answers GET /KEY through your caching code, whose loader fetches ORIGIN_URL/KEY. It returns the origin's body,
or a status from 500 up.

It writes the strategy to probed.toml. If no strategy describes the code, it says why, writes the nearest
one to guessed.toml, and exits 2."
)]
pub struct Args {
    /// The scenario to check the code in, in place of its own strategies
    file: Option<PathBuf>,
    /// The program, and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// How long the command may take until it listens
    #[arg(long, value_name = "TIME", default_value = "30s")]
    start_within: Time,
    #[command(flatten)]
    options: Options,
}

pub fn perform(args: &Args) -> Result<ExitCode> {
    if !args.options.strategies.is_empty() {
        return Err(Error::new("the probe finds the strategy itself; leave this out").at("--strategy"));
    }
    if args.options.overrides.iter().any(job::is_about_strategies) {
        return Err(
            Error::new("the strategy is the code's own; to try a change, edit probed.toml").at("--set")
        );
    }
    let (output, mut probe) = (&args.options.output, Probe::new(&args.command));
    probe.start_within = args.start_within;
    let Some(file) = &args.file else {
        let probed = run(&probe, &output.folder_for(Path::new("probe"))?)?;
        terminal::print(&if output.json { format!("{:#}\n", probed.json()) } else { probed.to_string() })?;
        return Ok(ExitCode::from(if probed.strategy().is_some() { 0 } else { 2 }));
    };

    let mut job = args.options.job(Some(file))?;
    job.folder = job.folder.about_to_write(&["probed.toml", "guessed.toml"])?;
    let probed = run(&probe.for_scenario(&job.scenario), &job.folder)?;
    match output.json {
        true => terminal::note(&probed),
        false => _ = terminal::print(&format!("{probed}\n"))?,
    }
    let scenarios = probed.applied_to(&job.scenario);
    let Some((last, others)) = scenarios.split_last() else { return Ok(ExitCode::from(2)) };
    job.scenario = last.clone();
    job.perform(|control| {
        for scenario in others {
            let check = analysis::check_with(scenario, control)?;
            if !check.passed() {
                return Ok(check);
            }
        }
        analysis::check_with(last, control)
    })
}

fn run(probe: &Probe, folder: &Folder) -> Result<Probed> {
    terminal::note("Probing, which takes about a minute.");
    let probed = probe.run();
    // Without a strategy this removes the last one, which no longer describes the code.
    let staged = folder.stage()?;
    if let Ok(probed) = &probed {
        let (label, name, text) = match probed.to_toml() {
            Some(text) => ("Strategy", "probed.toml", text),
            None => ("The nearest strategy, to edit", "guessed.toml", probed.guess_to_toml()),
        };
        staged.write_text(name, &text)?;
        terminal::note(format_args!("{label}: {}", folder.path().join(name).display()));
    }
    staged.commit("probe")?;
    probed
}
