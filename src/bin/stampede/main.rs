//! The `stampede` command: a thin caller of the library.

mod breakpoint;
mod check;
mod drill;
mod explore;
mod fit;
mod job;
mod output;
mod presets;
#[cfg(unix)]
mod probe;
mod progress;
mod run;
mod scripts;
mod sweep;
mod terminal;
mod tune;

use clap::{CommandFactory, Parser};
use stampede_sim::{Result, Scenario};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  stampede run                              the built-in flash sale, under seven strategies
  stampede explore                          the same in a browser, with sliders
  stampede init > shop.toml                 a commented scenario to edit
  stampede run shop.toml --set db.pool=20   the same with one key changed
  stampede sweep shop.toml --vary traffic.rps=1000,10000
  stampede check shop.toml                  fail if a limit is broken
  stampede probe shop.toml -- ./app         the same for your real caching code

Exit status: 0 done, 1 a limit is not met, 2 bad input or output that cannot be written, 3 undecided.";

/// Simulates cache stampedes, and compares, tunes and tests their cures.
#[derive(Parser)]
#[command(name = "stampede", version, after_help = EXAMPLES)]
enum Verb {
    Run(run::Args),
    Explore(explore::Args),
    Sweep(sweep::Args),
    Check(check::Args),
    #[cfg(unix)]
    Probe(probe::Args),
    Fit(fit::Args),
    Drill(drill::Args),
    Tune(tune::Args),
    Breakpoint(breakpoint::Args),
    /// Print a commented scenario to start from
    Init,
    /// List the presets and their parts
    Presets,
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

fn perform(verb: Verb) -> Result<ExitCode> {
    match verb {
        Verb::Run(args) => run::perform(&args),
        Verb::Explore(args) => explore::perform(&args),
        Verb::Sweep(args) => sweep::perform(&args),
        Verb::Check(args) => check::perform(&args),
        #[cfg(unix)]
        Verb::Probe(args) => probe::perform(&args),
        Verb::Fit(args) => fit::perform(&args),
        Verb::Drill(args) => drill::perform(&args),
        Verb::Tune(args) => tune::perform(&args),
        Verb::Breakpoint(args) => breakpoint::perform(&args),
        Verb::Init => terminal::print(Scenario::FLASH_SALE),
        Verb::Presets => terminal::print(&terminal::table(&presets::table())),
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Verb::command(), "stampede", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))
        }
    }
}

fn main() -> ExitCode {
    perform(Verb::parse()).unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::from(2)
    })
}
