//! `stampede explore`.

use crate::{job, terminal};
use stampede_sim::explore::{Explorer, Source};
use stampede_sim::{Override, Result};
use std::io::{IsTerminal, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

/// Open a local page with sliders, on which the results follow as you move them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  stampede explore
  stampede explore shop.toml --set runs=3 --port 8080")]
pub struct Args {
    /// The scenario [default: the built-in flash sale]
    file: Option<PathBuf>,
    /// Change a key of the scenario, such as traffic.rps=5000 or strategy.beta=2
    #[arg(long = "set", value_name = "PATH=VALUE")]
    overrides: Vec<Override>,
    /// The port on 127.0.0.1 [default: 8642, or any free one if that is taken]
    #[arg(long)]
    port: Option<u16>,
    /// Print the address, and open no browser
    #[arg(long)]
    no_open: bool,
}

pub fn perform(args: &Args) -> Result<ExitCode> {
    let (strategy_changes, others): (Vec<_>, Vec<_>) =
        args.overrides.iter().cloned().partition(job::is_about_strategies);
    let scenario = job::read(args.file.as_deref(), &others)?;
    let file = args.file.as_ref().map(|file| file.display().to_string());
    let options = others.iter().flat_map(|change| ["--set".into(), change.to_string()]);
    let words = file.clone().into_iter().chain(options).collect();
    let title = file.unwrap_or("flash sale".into());

    let explorer = Explorer::listen(Source { title, scenario, words, strategy_changes }, args.port)?;
    terminal::print(&format!("{}\n", explorer.url()))?;
    terminal::note("Open that address in a browser. Ctrl-C stops the server.");
    if !args.no_open && stdout().is_terminal() {
        // Without a desktop, the printed address is enough.
        _ = open::that_detached(explorer.url());
    }
    explorer.serve();
    Ok(ExitCode::SUCCESS)
}
