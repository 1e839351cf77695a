//! Scenarios in Rust, with typed values.

use super::{At, Bound, Class, Contender, Event, EventKind, Metric, OnTimeout, Page, Scenario, Start};
use crate::engine::{Delay, Time};
use crate::error::Result;
use std::path::PathBuf;

/// Sets the usual keys of a scenario by name. [`Builder::with`] reaches all the others.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    scenario: Scenario,
    /// Kept apart until `build`, which can refuse a time for a figure that is none.
    limits: Vec<(Metric, Bound)>,
}

macro_rules! setters {
    ($($name:ident($type:ty) => $($field:ident).+ $(as $wrap:ident)?;)*) => {$(
        #[doc = concat!("Sets `", stringify!($($field).+), "`.")]
        pub fn $name(mut self, value: $type) -> Self {
            self.scenario.$($field).+ = $($wrap)?(value.into());
            self
        }
    )*};
}

impl Builder {
    pub(super) fn new() -> Builder {
        Builder { scenario: Scenario { strategies: Vec::new(), ..Scenario::default() }, limits: Vec::new() }
    }

    setters! {
        duration(impl Into<Time>) => duration;
        seed(u64) => seed;
        runs(u32) => runs;
        horizon(impl Into<Time>) => horizon;
        pass_share(f64) => pass_share;
        every_request(bool) => every_request;
        start(Start) => start;
        rps(impl Into<f64>) => traffic.rps as Some;
        trace(impl Into<PathBuf>) => traffic.trace as Some;
        keys(u32) => traffic.keys;
        zipf(f64) => traffic.zipf as Some;
        hottest_share(f64) => traffic.hottest_share as Some;
        ttl(impl Into<Time>) => cache.ttl;
        round_trip(impl Into<Time>) => cache.round_trip;
        query(impl Into<Delay>) => db.query;
        cores(u32) => db.cores;
        cpu_share(f64) => db.cpu_share;
        pool(u32) => db.pool;
        pool_timeout(impl Into<Option<Time>>) => db.pool_timeout;
        instances(u32) => app.instances as Some;
        workers(u32) => app.workers as Some;
        timeout(impl Into<Time>) => app.timeout as Some;
        on_timeout(OnTimeout) => app.on_timeout;
    }

    /// Adds a preset, or any other strategy.
    pub fn strategy(self, strategy: impl Into<Contender>) -> Self {
        self.with(|scenario| scenario.strategies.push(strategy.into()))
    }

    /// Adds several.
    pub fn strategies(self, strategies: impl IntoIterator<Item = impl Into<Contender>>) -> Self {
        strategies.into_iter().fold(self, Builder::strategy)
    }

    /// Adds a class of keys.
    pub fn class(self, class: Class) -> Self {
        self.with(|scenario| scenario.classes.push(class))
    }

    /// Adds a request that reads several keys.
    pub fn page(self, page: Page) -> Self {
        self.with(|scenario| scenario.pages.push(page))
    }

    /// Adds an event.
    pub fn event(self, at: impl Into<At>, kind: EventKind) -> Self {
        self.with(|scenario| scenario.events.push(Event::new(at, kind)))
    }

    /// Sets an upper bound on a figure: `.limit(Metric::WorstP99Ms, ms(100))`, `.limit(Metric::Failed, 0)`.
    pub fn limit(mut self, metric: Metric, most: impl Into<Bound>) -> Self {
        self.limits.push((metric, most.into()));
        self
    }

    /// Changes any field.
    pub fn with(mut self, change: impl FnOnce(&mut Scenario)) -> Self {
        change(&mut self.scenario);
        self
    }

    /// The scenario, or what is wrong with it.
    pub fn build(mut self) -> Result<Scenario> {
        if self.scenario.strategies.is_empty() {
            self.scenario.strategies = Scenario::default().strategies;
        }
        for (metric, most) in self.limits {
            let most = most.in_unit_of(metric).map_err(|error| error.under(metric).under("limits"))?;
            self.scenario.limits.insert(metric, most);
        }
        self.scenario.read_inputs()?;
        self.scenario.traffic.infer_keys();
        self.scenario.validate()?;
        Ok(self.scenario)
    }
}
