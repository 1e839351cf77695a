//! Incidents, once their run is over: whether they needed their events, when they came, and their causes in words.

mod rerun;
mod sightings;
mod words;

pub(super) use rerun::{settle, settle_runs};
pub(crate) use sightings::Sightings;
