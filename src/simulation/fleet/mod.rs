//! The application's instances: their workers, breakers, process locks and own caches, and the release that each runs.

mod flights;
mod local;
mod releases;
mod workers;

pub(super) use flights::{Flight, Flights};
pub(super) use local::LocalCaches;
pub(super) use releases::Releases;
pub(super) use workers::Workers;
