//! The typed, validated description of a run. A TOML file and the builder make the same value.

mod builder;
mod class;
mod clock;
mod contender;
mod custom;
mod custom_changes;
mod event;
mod file;
mod files;
mod in_force;
mod inputs;
mod limits;
mod metric;
pub(crate) mod numbers;
mod observed;
mod overrides;
mod parameters;
#[cfg(any(test, feature = "cli"))]
mod paths;
mod piece;
mod place;
#[cfg(test)]
mod reference;
mod root;
mod system;
mod traffic;
mod unused;
mod validate;

pub use builder::Builder;
pub use class::{Class, ClassKind, Page, ReadOrder};
pub use clock::ClockTime;
pub use contender::Contender;
pub(crate) use custom_changes::parameter_at;
pub use event::{At, Event, EventKind, SpikeTarget, Which};
pub(crate) use files::Files;
#[cfg(feature = "capture")]
pub(crate) use files::Reader;
pub(crate) use in_force::{
    Holds, Limit, ensure_judgeable, has_error_budget, has_limits, limit_of_class, limits_in_force,
    shared_limits,
};
pub use limits::{Bound, Limits};
pub use metric::Metric;
pub use observed::Observed;
pub(crate) use observed::{Observation, Signal};
pub use overrides::Override;
pub use parameters::{Parameter, Parameters};
#[cfg(feature = "cli")]
pub(crate) use paths::{KeyPath, key_paths};
pub use piece::{Piece, Tail};
pub use root::{Scenario, Start};
pub use system::{App, Breaker, CacheSettings, Db, Eviction, OnTimeout, OutageMode};
pub use traffic::{Arrivals, Curve, OnWrite, Traffic};
pub(crate) use unused::why_unbreakable;
pub use unused::{UnusedKey, unused_keys};

use crate::error::Result;
use crate::schema::Detail;
use std::path::Path;

/// Making, changing and saving one.
impl Scenario {
    /// The built-in flash sale, as a commented scenario file.
    pub const FLASH_SALE: &str = include_str!("flash_sale.toml");

    /// 10,000 requests a second on one key, and 5,000 more in the millisecond in which it expires.
    pub fn flash_sale() -> Scenario {
        Scenario::from_toml(Scenario::FLASH_SALE).expect("the built-in scenario is valid")
    }

    /// Starts from the defaults. `duration`, `rps`, `ttl`, `query`, `cores` and `pool` are required.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// Finds the first value that is missing, senseless or too large.
    pub fn validate(&self) -> Result<()> {
        validate::scenario(self)
    }

    /// Reads a scenario file and applies `overrides`. Paths in the file are relative to its folder,
    /// and those in overrides to the working directory.
    pub fn read(path: impl AsRef<Path>, overrides: &[Override]) -> Result<Scenario> {
        Scenario::parse(&file::read_text(path.as_ref())?, path.as_ref(), overrides)
    }

    /// Reads the text of a scenario file.
    pub fn from_toml(text: &str) -> Result<Scenario> {
        Scenario::parse(text, Path::new("scenario"), &[])
    }

    /// Reads `text` as if it were the file at `path`, and applies `overrides`.
    pub fn parse(text: &str, path: &Path, overrides: &[Override]) -> Result<Scenario> {
        file::parse(text, path, overrides)
    }

    /// The values in force, as a file that gives the same results. Advanced keys that nobody has touched are left out.
    pub fn to_toml(&self) -> Result<String> {
        let mut resolved = self.clone();
        if self.traffic.hottest_share.is_none() && self.traffic.recording.is_none() {
            resolved.traffic.zipf = Some(self.traffic.exponent());
        }
        Ok(resolved.table(Detail::InForce).to_string())
    }

    /// As [`to_toml`](Scenario::to_toml), without the keys that have their default or their preset's value.
    pub fn to_short_toml(&self) -> Result<String> {
        Ok(self.table(Detail::Stated).to_string())
    }

    /// The same scenario with some keys changed. Custom strategies carry over, and no file is read again.
    pub fn changed(&self, overrides: &[Override]) -> Result<Scenario> {
        let mut changed = custom_changes::keeping_custom_code(self, overrides, |own, rest| {
            file::from_table(own.table(Detail::Stated), rest)
        })?;
        changed.take_inputs_from(self, overrides.iter().any(|change| change.touches("duration")))?;
        changed.validate()?;
        Ok(changed)
    }

    /// As `changed`, for one of a key's several values. An error says which.
    pub(crate) fn with_change(&self, change: &Override) -> Result<Scenario> {
        self.changed(std::slice::from_ref(change)).map_err(|error| error.at(change))
    }
}
