//! Many runs, and what they say together. All parallel work starts here.

mod agreement;
mod breakpoint;
mod check;
pub mod closed_form;
mod control;
mod digits;
mod drill;
mod estimate;
mod expiry;
mod fit;
mod incidents;
mod profile;
mod replicate;
mod runner;
mod search_steps;
pub mod sweep;
#[cfg(feature = "cli")]
pub(crate) mod threads;
mod trouble;
mod tune;
mod verdict;

#[doc(hidden)]
pub use agreement::Agreement;
pub use breakpoint::Probe;
pub use breakpoint::{Breakpoint, Breakpoints, breakpoint, breakpoint_with};
pub use check::{Check, check, check_with};
pub use control::{Control, Progress};
pub(crate) use digits::to_digits;
pub use drill::{Drill, Exercise, drill, drill_with};
pub use estimate::Estimate;
pub(crate) use expiry::Expiry;
#[doc(hidden)]
pub use fit::Loads;
pub use fit::{Fit, fit};
pub(crate) use incidents::Sightings;
pub(crate) use profile::Profile;
pub use replicate::{Comparison, Replications, run, run_with};
pub(crate) use runner::Runner;
pub use trouble::Trouble;
pub use tune::{Candidate, Part, Situation};
pub use tune::{Library, Search, Tuning, tune, tune_with, tune_without_extras};
pub(crate) use verdict::words;
pub use verdict::{Cause, Decision, Finding, Interval, LongRun, Trial, Verdict};
