//! What happened to one key.

use crate::capture::entry::Action;
use crate::engine::{Time, micros, ms, secs};
use std::num::NonZeroU32;

/// A store that comes later than this after a miss is not its refill.
pub(super) const LONGEST_LOAD: Time = secs(30);
/// So soon after a capture begins, a store may answer a miss that it did not see.
pub(super) const AT_THE_START: Time = secs(1);
/// Commands that one request sends in a row come within this of each other.
pub(super) const IN_A_ROW: Time = ms(5);

/// Any command on a key but a read.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub at: Time,
    pub action: Action,
    pub key: u32,
    /// How many microseconds earlier its connection read this key, if that was the connection's latest read.
    pub own_read_us: Option<NonZeroU32>,
}

impl Change {
    pub fn is_store(&self) -> bool {
        matches!(self.action, Action::Store(_) | Action::Add(_))
    }

    pub fn ttl(&self) -> Option<Time> {
        if let Action::Store(ttl) | Action::Add(ttl) = self.action { ttl } else { None }
    }

    pub fn since_own_read(&self) -> Option<Time> {
        self.own_read_us.map(|us| micros(us.get().into()))
    }
}

/// All that happened to a key that was changed, in order of time.
pub(super) struct History<'a> {
    pub id: u32,
    pub reads: &'a [Time],
    pub changes: &'a [Change],
}

impl<'a> History<'a> {
    /// The reads after one time, up to and at another.
    pub fn reads_in(&self, after: Time, until: Time) -> &'a [Time] {
        let earlier = &self.reads[..self.reads.partition_point(|at| *at <= until)];
        &earlier[earlier.partition_point(|at| *at <= after)..]
    }

    pub fn stores(&self) -> impl Iterator<Item = &'a Change> + use<'a> {
        self.changes.iter().filter(|change| change.is_store())
    }
}

/// The time below which this share of some sorted times are.
pub(super) fn quantile(sorted: &[Time], share: f64) -> Option<Time> {
    sorted.get(((sorted.len() as f64 * share).ceil() as usize).max(1) - 1).copied()
}

pub(super) fn sorted(times: impl IntoIterator<Item = Time>) -> Vec<Time> {
    let mut times: Vec<Time> = times.into_iter().collect();
    times.sort_unstable();
    times
}

pub(super) fn median(times: impl IntoIterator<Item = Time>) -> Option<Time> {
    quantile(&sorted(times), 0.5)
}
