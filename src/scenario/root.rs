//! The top level of a scenario, and what can be asked of the whole.

use super::{
    App, CacheSettings, Class, ClassKind, Contender, Db, Event, Limits, Observation, Observed, Page, Piece,
    Traffic,
};
use crate::engine::{Time, days, ms, secs};
use crate::error::{Error, Result, unknown};
use crate::schema::{self, Detail, FileValue, Kind, keys, words};
use crate::strategy::Preset;
use crate::traffic::Rate;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

keys! {
    /// A system, its traffic, what happens to it, and the strategies to compare.
    ///
    /// The fields are named as the keys of a scenario file. They may be changed freely: whatever runs a
    /// scenario [validates](Scenario::validate) it first.
    #[non_exhaustive]
    pub struct Scenario {
        /// What reports call it.
        name: Option<String> = None, unset("the file's"), advanced();
        /// How long requests arrive. A trace or rate file brings its own.
        duration: Time = Time::ZERO, required(), range(ms(1)..=schema::LONGEST_RUN);
        /// Where all chance comes from.
        seed: u64 = 1;
        /// How often each strategy is run.
        runs: u32 = 10, range(1..=10_000_000);
        /// A pass says that the system breaks its limits less than once in this time.
        horizon: Time = days(30), range(secs(1)..=schema::LONGEST_RUN);
        /// How much work a verdict may do, as a multiple of about a minute's.
        effort: f64 = 1.0, range(1e-3..=1e6), advanced();
        /// In what happens once, the share of `runs` that must keep every limit.
        pass_share: f64 = 1.0, range(0.01..=1.0), advanced();
        /// Simulates every hit too. Only the speed differs.
        every_request: bool = false;
        /// What the cache holds at first.
        start: Start = Start::Steady;
        /// Keys whose values `fit` invented. Verdicts refuse them.
        guessed: Vec<String> = Vec::new(), advanced();
        /// The main class of keys, and how its requests arrive.
        traffic: Traffic = Traffic::default();
        /// Redis.
        cache: CacheSettings = CacheSettings::default();
        /// The database.
        db: Db = Db::default();
        /// The application and its clients.
        app: App = App::default();
        /// Further classes of keys.
        classes: Vec<Class> = Vec::new(), named("class"), advanced();
        /// Requests that read several keys.
        pages: Vec<Page> = Vec::new(), named("page"), advanced();
        /// The strategies to compare.
        strategies: Vec<Contender> = Preset::DEFAULTS.map(Contender::from).to_vec(), named("strategy"), range(1..=1000);
        /// What happens along the way.
        events: Vec<Event> = Vec::new(), named("event"), range(0..=10_000), advanced();
        /// A real incident, to lay over the simulation.
        observed: Option<Observed> = None, unset(""), advanced();
        /// Where in a long run this run lies.
        piece: Option<Piece> = None, unset(""), advanced();
        /// What is acceptable.
        limits: Limits = Limits::new(), advanced();
    }
}

impl Scenario {
    pub(crate) const LONGEST_RUN: Time = schema::LONGEST_RUN;
    pub(crate) const LONGEST_LIFE: Time = schema::LONGEST_LIFE;
    pub(crate) const SCALES: RangeInclusive<f64> = Traffic::SCALES;

    /// The names of the classes of keys, the main one first.
    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        [Traffic::CLASS_NAME].into_iter().chain(self.classes.iter().map(|class| class.name.as_str()))
    }

    /// The names of the kinds of request: the classes, and then the pages.
    pub fn request_names(&self) -> impl Iterator<Item = &str> {
        self.class_names().chain(self.pages.iter().map(|page| page.name.as_str()))
    }

    /// The strategy that each class is pinned to, if any, the main class first.
    pub fn pinned_strategies(&self) -> impl Iterator<Item = Option<&Contender>> {
        let others = self.classes.iter().map(|class| class.strategy.as_ref());
        [self.traffic.strategy.as_ref()].into_iter().chain(others)
    }

    /// Its strategy of this name, or else the preset.
    pub fn contender(&self, name: &str) -> Result<Contender> {
        let own = self.strategies.iter().find(|strategy| strategy.name == name.trim()).cloned();
        own.or_else(|| name.parse::<Preset>().ok().map(Contender::from)).ok_or_else(|| {
            let names = self.strategies.iter().map(|strategy| strategy.name.as_str());
            let own = names.filter(|name| name.parse::<Preset>().is_err());
            Error::new(unknown("strategy", name, own.chain(Preset::ALL.iter().map(|preset| preset.name()))))
        })
    }

    /// The same scenario with other strategies.
    pub fn with_strategies(&self, strategies: impl IntoIterator<Item = impl Into<Contender>>) -> Scenario {
        Scenario { strategies: strategies.into_iter().map(Into::into).collect(), ..self.clone() }
    }

    /// The keys whose values nobody stated: `app.instances` if it is left out, `traffic.keys` if it was
    /// inferred from `hottest_share`, and those in `guessed`.
    pub fn guesses(&self) -> Vec<&str> {
        let unstated = [
            ("app.instances", self.app.instances.is_none()),
            ("traffic.keys", self.traffic.has_inferred_keys()),
        ];
        let mut guesses: Vec<&str> = self.guessed.iter().map(String::as_str).collect();
        for (key, is_guess) in unstated {
            if is_guess && !guesses.contains(&key) {
                guesses.push(key);
            }
        }
        guesses
    }

    /// The mean requests per second of all classes and pages together.
    pub fn mean_rps(&self) -> f64 {
        let shaped = self.traffic.base_rps() + self.pages.iter().map(|page| page.rps).sum::<f64>();
        let mean_shape = self.shape().expected(Time::ZERO, self.duration) / self.duration.as_secs();
        (shaped * mean_shape + self.classes.iter().map(|class| class.rps).sum::<f64>()) * self.traffic.scale
    }

    /// The stretch of time over which a limit on a count holds.
    pub(crate) fn counted_over(&self) -> Time {
        self.piece.as_ref().map_or(self.duration, |piece| piece.of)
    }

    /// The time after which the curve starts over in a long run.
    pub(crate) fn curve_period(&self) -> Option<Time> {
        Some(self.traffic.points().last()?.at.max(self.counted_over()))
    }

    /// The [shape](super::Traffic::shape) of its traffic over the run.
    pub(crate) fn shape(&self) -> Rate {
        self.traffic.shape(self.duration, self.piece.as_ref())
    }

    /// How many keys each class has, the main one first.
    pub(crate) fn key_counts(&self) -> impl Iterator<Item = u32> {
        let recorded = self.traffic.recording.as_ref().map(|trace| trace.reads_by_rank().len() as u32);
        [recorded.unwrap_or(self.traffic.keys)].into_iter().chain(self.classes.iter().map(|class| class.keys))
    }

    /// What `[observed]` has read.
    pub(crate) fn incident(&self) -> Option<&Observation> {
        self.observed.as_ref()?.incident.as_deref()
    }

    /// What the wall clock shows at the start of a run, if its files are dated.
    pub(crate) fn started(&self) -> Option<jiff::civil::DateTime> {
        self.traffic.rates.as_ref().and_then(|rates| rates.started).or_else(|| self.incident()?.run_started)
    }

    /// Whether only one key is ever cached.
    pub(crate) fn has_one_key(&self) -> bool {
        self.key_counts().next() == Some(1)
            && self.classes.iter().all(|class| class.kind != ClassKind::Cached)
    }

    /// The type of the key at this path, as `--set` takes it.
    pub(crate) fn kind_at(path: &str) -> Option<Kind> {
        Scenario::kind().at(&path.split('.').collect::<Vec<_>>()).cloned()
    }

    /// Its keys and their values. One that was inferred is left out, so that it stays a guess.
    pub(super) fn table(&self, detail: Detail) -> toml::Table {
        let mut table = schema::write_keys(self, &Scenario::default(), detail);
        if let Some(toml::Value::Table(traffic)) = table.get_mut("traffic") {
            traffic.retain(|key, _| key != "keys" || !self.traffic.has_inferred_keys());
        }
        table
    }
}

/// What the cache holds at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Start {
    /// As after long traffic, except that the hottest key expires within the run.
    Steady,
    /// Every key, written at time zero.
    Warm,
    /// Nothing.
    Cold,
}

words!(Start);
