//! The one rule behind `check`, `drill`, `tune` and `breakpoint`.
//!
//! A pass says that the system, left running, breaks its limits less than once in a `horizon`. The evidence is a
//! `long_run`. What happens only once is a `story`, and must keep the limits too.

mod calendar;
mod causes;
mod effort;
mod finding;
mod interval;
mod judge;
mod ledger;
mod lighter;
mod long_run;
mod outcome;
mod reckoning;
mod sample;
mod story;
mod trial;
pub(crate) mod words;

pub(super) use effort::Effort;
pub use finding::Finding;
pub use interval::Interval;
pub(super) use lighter::with_independent_requests;
pub use outcome::{Cause, Decision, LongRun, Verdict};
pub(super) use story::{MOST_RUNS, Telling};
pub use trial::Trial;
