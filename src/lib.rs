#![doc = include_str!("../docs/testing.md")]
#![cfg_attr(
    not(feature = "report"),
    allow(dead_code, unused_imports, reason = "some of each layer serves only reports")
)]

// What is hidden from the documentation serves the binary, the experiments and the tests, and may change in any release.
pub mod analysis;
#[cfg(feature = "capture")]
#[doc(hidden)]
pub mod capture;
mod db;
mod engine;
mod error;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod explore;
#[cfg(all(feature = "probe", unix))]
#[doc(hidden)]
pub mod harness;
#[cfg(all(feature = "probe", unix))]
pub mod probe;
mod redis;
#[cfg(feature = "report")]
pub mod report;
pub mod scenario;
mod schema;
pub mod simulation;
pub mod strategy;
pub mod traffic;

pub use analysis::{breakpoint, check, drill, run, tune};
pub use engine::{Delay, Time, days, hours, micros, mins, ms, secs};
pub use error::{Error, Result};
pub use scenario::{At, Contender, EventKind, Metric, Override, Scenario, Start};
pub use simulation::{Run, simulate};
pub use strategy::{Failure, Found, Preset, Read, Request, Strategy, Value};

/// The one place where scenarios meet the file readers, so that no layer of the model depends on those.
impl Default for scenario::Files {
    fn default() -> Self {
        Self(cfg_select! {
            feature = "capture" => Some(std::sync::Arc::new(capture::FileCache::default())),
            _ => None,
        })
    }
}

/// The manual's snippets are doctests.
#[cfg(all(doctest, feature = "charts"))]
mod manual {
    #[doc = include_str!("../docs/decisions.md")]
    mod decisions {}
    #[doc = include_str!("../docs/strategies.md")]
    mod strategies {}
    #[doc = include_str!("../docs/sweeps.md")]
    mod sweeps {}
}
