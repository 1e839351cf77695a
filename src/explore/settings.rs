//! What the page's controls come to: a scenario, and the command that gives it.

use super::{keys, sliders};
use crate::analysis::Trouble;
use crate::engine::Time;
use crate::error::{Error, Result};
use crate::scenario::{Event, Override, Scenario, Start};
use crate::strategy::Preset;
use serde::Deserialize;

/// A run that grows with the TTL lasts so many of them at most.
const MOST_TTLS: f64 = 3.0;

/// What is explored.
pub struct Source {
    /// The page's heading.
    pub title: String,
    /// The scenario before any change.
    pub scenario: Scenario,
    /// The words after `stampede run` that give it.
    pub words: Vec<String>,
    /// Changes to strategies that the page starts with. They also reach those that it switches on.
    pub strategy_changes: Vec<Override>,
}

/// The state of the controls.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    /// Paths and values, in the order in which they were set.
    pub set: Vec<(String, String)>,
    /// The scenario's own, unless stated.
    pub strategies: Option<Vec<String>>,
    pub troubles: Vec<String>,
    /// The scenario's events that are switched off, counted from 0.
    pub events_off: Vec<usize>,
}

/// A scenario, and how the command line would make it.
pub(super) struct Variant {
    pub scenario: Scenario,
    /// The scenario with the ticked strategies, before the page changes any key.
    pub chosen: Scenario,
    /// The scenario's own events, those that are switched off included. A key such as `event.2.at` counts these.
    pub own_events: Vec<Event>,
    words: Vec<String>,
}

impl Source {
    /// Whether `path` is a key of a strategy that could be ticked, and that `scenario` does not have.
    pub(super) fn is_switched_off(&self, path: &str, scenario: &Scenario) -> bool {
        let is_about = |name: &str| path.starts_with(&format!("strategy.{name}."));
        let own = self.scenario.strategies.iter().map(|each| each.name.as_str());
        own.chain(Preset::ALL.iter().map(|preset| preset.name())).any(is_about)
            && !scenario.strategies.iter().any(|each| is_about(&each.name))
    }
}

impl Variant {
    pub fn new(source: &Source, settings: &Settings) -> Result<Variant> {
        let scenario = source.scenario.clone();
        let mut variant = Variant {
            chosen: scenario.clone(),
            scenario,
            own_events: Vec::new(),
            words: source.words.clone(),
        };
        settings.strategies.iter().try_for_each(|names| variant.choose(names))?;
        let is_on = |change: &Override, scenario: &Scenario| !source.is_switched_off(&change.path, scenario);
        let first = source.strategy_changes.iter().filter(|change| is_on(change, &variant.scenario));
        variant.change(&first.cloned().collect::<Vec<_>>())?;
        variant.chosen = variant.scenario.clone();

        let (chosen, mut changes) = (&variant.chosen, Vec::new());
        let known = keys::of(chosen)?;
        let asked = settings.set.iter().map(|(path, value)| Override::new(path, value.trim()));
        for change in asked.filter(|change| is_on(change, chosen)) {
            keys::ensure_settable(&known, &change.path)?;
            let targets = sliders::targets(&change.path, chosen);
            changes.extend(targets.into_iter().map(|path| Override::new(path, &change.value)));
        }
        changes.extend(longer_run(chosen, &changes));
        variant.change(&changes)?;
        variant.own_events.clone_from(&variant.scenario.events);
        let troubles = settings.troubles.iter().map(|name| name.parse()).collect::<Result<Vec<_>>>()?;
        variant.switch_events(&settings.events_off, &troubles)?;
        Ok(variant)
    }

    pub fn command(&self) -> String {
        shell_words::join(["stampede", "run"].into_iter().chain(self.words.iter().map(String::as_str)))
    }

    fn choose(&mut self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Err(Error::about("strategies", "tick at least one"));
        }
        if !names.iter().eq(self.scenario.strategies.iter().map(|each| &each.name)) {
            let chosen =
                names.iter().map(|name| self.scenario.contender(name)).collect::<Result<Vec<_>>>()?;
            self.scenario = self.scenario.with_strategies(chosen);
            self.words.extend(["--strategy".into(), names.join(",")]);
        }
        Ok(())
    }

    fn change(&mut self, changes: &[Override]) -> Result<()> {
        self.scenario = self.scenario.changed(changes)?;
        self.words.extend(changes.iter().flat_map(|change| ["--set".into(), change.to_string()]));
        Ok(())
    }

    /// A trouble brings its drill's start, length and events. Those of several troubles add up.
    fn switch_events(&mut self, off: &[usize], troubles: &[Trouble]) -> Result<()> {
        let drills = |own: &Scenario| troubles.iter().map(|it| it.scenario(own)).collect::<Result<Vec<_>>>();
        let longest = drills(&self.scenario)?.into_iter().max_by_key(|drill| drill.duration);
        if let Some(longer) = longest.filter(|drill| drill.duration > self.scenario.duration) {
            let looped = longer.traffic.looped.then(|| Override::new("traffic.loop", true));
            let duration = Override::new("duration", longer.duration);
            self.change(&looped.into_iter().chain([duration]).collect::<Vec<_>>())?;
        }
        let (own, drills) = (&self.scenario, drills(&self.scenario)?);
        let starts = || drills.iter().map(|drill| drill.start);
        let start = starts().rfind(|start| *start != Start::Steady).or(starts().next()).unwrap_or(own.start);
        let kept = own.events.iter().enumerate().filter(|(index, _)| !off.contains(index)).map(|(_, it)| it);
        let events: Vec<_> = kept.chain(drills.iter().flat_map(|drill| &drill.events)).cloned().collect();

        let mut changes = Vec::new();
        if start != own.start {
            changes.push(Override::new("start", keys::spelled(start)?));
        }
        if events != own.events {
            changes.push(Override::new("event", keys::spelled(events)?));
        }
        self.change(&changes)
    }
}

/// A run that outlasts its TTL is there to show expiries, so it grows with a longer TTL.
/// It keeps its length if the page states one, or if its traffic has a length of its own.
fn longer_run(scenario: &Scenario, changes: &[Override]) -> Option<Override> {
    let value_of = |path| changes.iter().rfind(|change| change.path == path).map(|change| &change.value);
    let ttl: Time = value_of("cache.ttl")?.trim_matches(['"', '\'']).parse().ok()?;
    let ttls = scenario.duration.as_secs() / scenario.cache.ttl.as_secs();
    let is_free =
        value_of("duration").is_none() && scenario.traffic.rps.is_some() && scenario.observed.is_none();
    let needed =
        Time::from_secs((ttl.as_secs() * ttls.min(MOST_TTLS)).ceil().min(Scenario::LONGEST_RUN.as_secs()));
    (is_free && ttls > 1.0 && ttl > scenario.cache.ttl && needed > scenario.duration)
        .then(|| Override::new("duration", needed))
}
