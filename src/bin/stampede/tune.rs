//! `stampede tune`.

use crate::job::Options;
use crate::progress;
use stampede_sim::analysis::sweep::Vary;
use stampede_sim::analysis::{self, Control, Library, Search, Trouble};
use stampede_sim::{Error, Result, Time};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// Find the simplest strategy that meets the limits, and write tuned.toml; exit 1 if none does
#[derive(clap::Args)]
#[command(
    mut_arg("strategies", |option| option.hide(true)),
    after_help = "Examples:
  stampede tune shop.toml
  stampede tune shop.toml --drills
  stampede tune shop.toml --library rails
  stampede tune shop.toml --trouble flush,dead-lock-holder --vary db.pool=5,10,20
  stampede tune shop.toml --vary strategy.early=none"
)]
pub struct Args {
    /// The scenario, with [limits] and app.instances
    file: PathBuf,
    /// The limits must hold in every trouble of `drill` too
    #[arg(long, conflicts_with = "troubles")]
    drills: bool,
    /// Or in these
    #[arg(long = "trouble", value_name = "NAME,...", value_delimiter = ',')]
    troubles: Vec<Trouble>,
    /// Try these values of a key, the preferred one first: a part's, the TTL or the hardware
    #[arg(long, value_name = "PATH=VALUES")]
    vary: Vec<Vary>,
    /// Try only what this library can be told, and print its settings: rails, laravel, caffeine, fusioncache, dogpile or nginx
    #[arg(long, value_name = "NAME")]
    library: Option<Library>,
    /// Confirm the choice on at least so many runs of what happens only once [default: 300, or fewer where runs are slow]
    #[arg(long, value_name = "N")]
    confirm: Option<u32>,
    /// Leave out no simpler candidate, however long that takes
    #[arg(long)]
    exhaustive: bool,
    /// Stop after this long, such as 30s, with the best so far; Ctrl-C does the same
    #[arg(long, value_name = "TIME")]
    budget: Option<Time>,
    #[command(flatten)]
    options: Options,
}

pub fn perform(args: &Args) -> Result<ExitCode> {
    if !args.options.strategies.is_empty() {
        let advice =
            "tune builds its own strategies; to narrow them, use for example --vary strategy.lock=fleet";
        return Err(Error::new(advice).at("--strategy"));
    }
    let mut job = args.options.job(Some(&args.file))?;
    job.folder = job.folder.about_to_write(&["tuned.toml", "closest.toml"])?;
    // The parts are varied in the candidates, which are not the file's strategies.
    job.axes = args.vary.iter().filter(|axis| !axis.path().starts_with("strategy.")).cloned().collect();
    job.has_drills = true;
    let search = Search {
        drills: if args.drills { Trouble::ALL.into() } else { args.troubles.clone() },
        vary: args.vary.clone(),
        library: args.library,
        exhaustive: args.exhaustive,
        confirmations: args.confirm,
    };
    let started = Instant::now();
    let watch = |control: &Control| {
        if let Some(budget) = args.budget {
            control.cancel_after(
                Duration::from_secs_f64(budget.as_secs().max(0.0)).saturating_sub(started.elapsed()),
            );
        }
        progress::cancel_on_ctrl_c(control)
    };
    job.perform_with_extras(
        |control| {
            watch(control).and_then(|()| analysis::tune_without_extras(&job.scenario, &search, control))
        },
        |tuning, control| watch(control).and_then(|()| tuning.add_extras(control)),
    )
}
