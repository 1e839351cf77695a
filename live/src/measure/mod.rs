//! Drives the application with open-loop load, and records what happens.

mod batch;
mod figures;
mod idle;
mod run;
mod schedule;

pub use batch::{Batch, Bench, Job, Measured};
pub use idle::Idle;

/// The value that this share of the sorted `values` does not exceed.
fn quantile<T: Copy + Default>(sorted: &[T], share: f64) -> T {
    let rank = (share * sorted.len() as f64).ceil() as usize;
    sorted.get(rank.saturating_sub(1)).copied().unwrap_or_default()
}
