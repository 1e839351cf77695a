//! When requests come, and which keys they ask for.

#![cfg_attr(
    not(feature = "capture"),
    allow(dead_code, unused_imports, reason = "the file readers fill in a trace")
)]

mod collector;
mod numbers;
mod origin;
mod picker;
mod popularity;
mod rate;
mod read_options;
mod recorded;
mod replay;
mod seen;
mod shape;
mod source;
mod trace;
mod zipf;

pub(crate) use collector::{Collector, Placed};
#[doc(hidden)]
pub use origin::Skipped;
pub(crate) use origin::{Origin, Unused, UnusedKind};
pub(crate) use picker::Picker;
pub(crate) use popularity::Popularity;
pub(crate) use rate::Rate;
pub use read_options::{ReadOptions, Unit};
#[doc(hidden)]
pub use recorded::{Capture, Rates};
pub(crate) use replay::Replay;
pub(crate) use seen::{Freshness, LeftOut, Protection, Role, SeenClass};
pub use shape::{Bursts, Cycle, Point};
pub(crate) use source::{Arrival, Even, Poisson, Source, Spike};
pub use trace::{Record, Trace};
pub(crate) use zipf::Zipf;

/// In a scenario, a trace or a fit.
pub(crate) const MOST_KEYS: u32 = 200_000_000;
