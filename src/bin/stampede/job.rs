//! What every verb that simulates has in common: reading the scenario, and delivering the report.

use crate::output::Output;
use crate::{progress, scripts, terminal};
use stampede_sim::analysis::Control;
use stampede_sim::analysis::sweep::Vary;
use stampede_sim::report::{Folder, Report, Summary, full_summary};
use stampede_sim::scenario::unused_keys;
use stampede_sim::{Error, Override, Result, Scenario};
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Options {
    /// Change a key of the scenario, such as traffic.rps=5000 or strategy.beta=2
    #[arg(long = "set", value_name = "PATH=VALUE")]
    pub overrides: Vec<Override>,
    /// Compare only these: strategies of the scenario, or presets
    #[arg(long = "strategy", value_name = "NAME,...", value_delimiter = ',')]
    pub strategies: Vec<String>,
    #[command(flatten)]
    threads: Threads,
    /// Generate plain hits one by one too, so that every strategy sees the very same arrivals
    #[arg(long)]
    every_request: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(clap::Args)]
pub struct Threads {
    /// How many runs at a time; it does not change the results [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    pub fn start(&self) -> Result<()> {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0).into());
        threads.build_global().map_err(Error::new)
    }
}

/// A scenario that has been read, and a folder that can be written to.
pub struct Job<'a> {
    pub scenario: Scenario,
    pub folder: Folder,
    /// The keys that the verb varies, and whether it adds events. Either may give a value something to act on.
    pub axes: Vec<Vary>,
    pub has_drills: bool,
    output: &'a Output,
}

const FLASH_SALE: &str = "flash-sale";

/// Without a file, the scenario is the built-in flash sale.
pub fn read(file: Option<&Path>, overrides: &[Override]) -> Result<Scenario> {
    let path = file.unwrap_or(Path::new(FLASH_SALE));
    let mut scenario = match file {
        Some(file) => Scenario::read(file, overrides),
        None => Scenario::parse(Scenario::FLASH_SALE, path, overrides),
    }?;
    let stem = path.file_stem().filter(|stem| *stem != "-");
    scenario.name = scenario.name.take().or(stem.map(|stem| stem.display().to_string()));
    Ok(scenario)
}

pub fn is_about_strategies(change: &Override) -> bool {
    change.path.to_lowercase().starts_with("strategy.")
}

impl Options {
    pub fn job(&self, file: Option<&Path>) -> Result<Job<'_>> {
        let name = file.unwrap_or(Path::new(FLASH_SALE));
        // `--strategy` comes first, so that `--set` reaches a preset that the file does not have.
        let is_for_the_chosen =
            |change: &Override| !self.strategies.is_empty() && is_about_strategies(change);
        let (later, at_once): (Vec<_>, Vec<_>) = self.overrides.iter().cloned().partition(is_for_the_chosen);
        let mut scenario = read(file, &at_once)?;
        if !self.strategies.is_empty() {
            let chosen: Result<Vec<_>> =
                self.strategies.iter().map(|name| scenario.contender(name)).collect();
            scenario =
                scenario.with_strategies(chosen.map_err(|error| error.at("--strategy"))?).changed(&later)?;
        }
        scenario.every_request |= self.every_request;

        let folder = self.output.folder_for(name)?.sparing(file)?.sparing(scenario.input_files())?;
        self.threads.start()?;
        Ok(Job { scenario, folder, axes: Vec::new(), has_drills: false, output: &self.output })
    }
}

impl Job<'_> {
    pub fn point_out_unused_keys(&self) {
        let points =
            Vary::extremes(&self.axes).into_iter().filter_map(|changes| self.scenario.changed(&changes).ok());
        for unused in unused_keys(&points.collect::<Vec<_>>(), self.has_drills) {
            terminal::note(format_args!("note: {unused}"));
        }
    }

    /// Does the work under a progress bar, then saves and prints its report.
    pub fn perform<R: Report>(&self, work: impl FnOnce(&Control) -> Result<R>) -> Result<ExitCode> {
        self.point_out_unused_keys();
        self.deliver(&progress::shown(work)?, None)
    }

    /// As `perform`, for work with `extras` that can wait. The answer is saved and printed before they are begun.
    pub fn perform_with_extras<R: Report>(
        &self,
        work: impl FnOnce(&Control) -> Result<R>,
        extras: impl FnOnce(&mut R, &Control) -> Result<()>,
    ) -> Result<ExitCode> {
        self.point_out_unused_keys();
        let mut report = progress::shown(work)?;
        let answer = full_summary(&report);
        self.output.save(answer.verb, &report, &self.folder)?;
        if !self.output.json {
            terminal::print(&terminal::summary(&answer))?;
        }
        progress::shown(|control| extras(&mut report, control))?;
        self.deliver(&report, Some(&answer))
    }

    /// Saves a report, and prints what has not been `told` already.
    fn deliver(&self, report: &impl Report, told: Option<&Summary>) -> Result<ExitCode> {
        let summary = full_summary(report);
        self.output.save(summary.verb, report, &self.folder)?;
        if self.output.json {
            scripts::print_json(report, &summary)?;
        } else if let Some(told) = told {
            let news = summary.verdict.iter().filter(|sentence| !told.verdict.contains(sentence));
            terminal::print(&news.map(|sentence| format!("{sentence}\n")).collect::<String>())?;
        } else {
            terminal::print(&terminal::summary(&summary))?;
        }
        self.output.say_where(&self.folder);
        Ok(ExitCode::from(if report.is_undecided() { 3 } else { u8::from(summary.passed == Some(false)) }))
    }
}
