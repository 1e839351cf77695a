//! The scenario files that replay a verdict's failures.

use crate::analysis::{Finding, Verdict};
use crate::error::Result;
use crate::report::Folder;
use crate::scenario::Scenario;

/// A file for each distinct scenario in which a limit was broken.
#[derive(Default)]
pub(super) struct Replays {
    files: Vec<(String, Scenario)>,
}

impl Replays {
    /// Names it `STEM.toml`, or `STEM-2.toml` and so on, unless a file has it already.
    pub fn add(&mut self, stem: &str, scenario: Scenario) {
        if self.find(&scenario).is_none() {
            let name = match self.files.iter().filter(|(name, _)| name.starts_with(stem)).count() {
                0 => format!("{stem}.toml"),
                others => format!("{stem}-{}.toml", others + 1),
            };
            self.files.push((name, scenario));
        }
    }

    pub fn add_breaches(&mut self, stem: &str, verdict: &Verdict) {
        Replays::of_breaches(verdict).for_each(|scenario| self.add(stem, scenario));
    }

    /// The decisive one first.
    pub fn of_breaches(verdict: &Verdict) -> impl Iterator<Item = Scenario> {
        let breaches = [verdict.decisive()].into_iter().chain(verdict.breaches()).filter(|it| it.broken > 0);
        breaches.filter_map(Finding::replay)
    }

    /// A file with several strategies will do for any of them.
    fn find(&self, wanted: &Scenario) -> Option<&str> {
        let replays = |file: &Scenario| {
            wanted.strategies.iter().all(|strategy| file.strategies.contains(strategy))
                && file.with_strategies(wanted.strategies.clone()) == *wanted
        };
        self.files.iter().find(|(_, file)| replays(file)).map(|(name, _)| name.as_str())
    }

    /// The file that replays a finding's run.
    pub fn file(&self, finding: &Finding) -> Option<&str> {
        self.find(&finding.replay()?)
    }

    /// What replays it, in the folder of the results.
    pub fn command(&self, finding: &Finding) -> Option<String> {
        let strategy = shell_words::quote(&finding.scenario.as_ref()?.strategies[0].name);
        Some(format!("stampede run {} --strategy {strategy} --run {}", self.file(finding)?, finding.run))
    }

    pub fn write(&self, folder: &Folder) -> Result<()> {
        let write = |(name, scenario): &(String, Scenario)| {
            folder.write_text(name, &scenario.saved_in(folder.path()).to_short_toml()?)
        };
        self.files.iter().try_for_each(write)
    }
}
