//! What makes cost follow misses: skipped hits, skipped polls, and a start that needs no warm-up.
//!
//! They learn of the model's changes from its announcements, in `listener.rs`. Under `every_request` nothing is
//! skipped, and the tests hold each shortcut against that.

mod fluid;
mod footprint;
mod hit_counts;
mod hot_keys;
mod hot_losers;
mod hot_set;
mod late_hits;
mod listener;
mod look_ahead;
mod losers;
mod pages;
mod pauses;
mod polls;
mod start;
mod stream;
mod tail;
mod thinning;

pub(super) use hot_set::choose_hot_keys;
pub(super) use listener::Shortcuts;
pub(super) use start::DrawnPast;
