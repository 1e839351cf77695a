//! What happened to one key.

use crate::capture::action::Action;
use crate::engine::{Time, micros, ms, secs};

/// A store that comes later than this after a miss is not its refill.
pub(super) const LONGEST_LOAD: Time = secs(30);
/// So soon after a capture begins, a store may answer a miss that it did not see.
pub(super) const AT_THE_START: Time = secs(1);
/// Commands that one request sends in a row come within this of each other.
pub(super) const IN_A_ROW: Time = ms(5);

/// Any command on a key but a read. A capture has millions, so it is packed into 24 bytes.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub at: Time,
    pub key: u32,
    /// `NEVER` if it has none.
    ttl: Time,
    /// Its lowest byte says which action it is. Those above say how many times 2 µs earlier its
    /// connection read this key, or 0 if that was not the connection's latest read.
    packed: u32,
}

impl Change {
    const GRAIN: Time = micros(2);

    /// `since_own_read` may be `LONGEST_LOAD` at most.
    pub fn new(at: Time, key: u32, action: Action, since_own_read: Option<Time>) -> Change {
        let (kind, ttl) = match action {
            Action::Store(ttl) => (0, ttl),
            Action::Add(ttl) => (1, ttl),
            Action::Expire(ttl) => (2, Some(ttl)),
            Action::Delete => (3, None),
            Action::Write | Action::Read | Action::ReadAbsent => (4, None),
        };
        let grains = since_own_read.map_or(0, |time| time.steps_of(Change::GRAIN).max(1) as u32);
        Change { at, key, ttl: ttl.unwrap_or(Time::NEVER), packed: grains << 8 | kind }
    }

    #[inline]
    pub fn action(&self) -> Action {
        let ttl = Some(self.ttl).filter(|ttl| *ttl != Time::NEVER);
        match self.packed as u8 {
            0 => Action::Store(ttl),
            1 => Action::Add(ttl),
            2 => Action::Expire(self.ttl),
            3 => Action::Delete,
            _ => Action::Write,
        }
    }

    pub fn with_ttl(self, ttl: Time) -> Change {
        Change { ttl, ..self }
    }

    pub fn is_store(&self) -> bool {
        matches!(self.action(), Action::Store(_) | Action::Add(_))
    }

    pub fn ttl(&self) -> Option<Time> {
        if let Action::Store(ttl) | Action::Add(ttl) = self.action() { ttl } else { None }
    }

    pub fn since_own_read(&self) -> Option<Time> {
        Some(self.packed >> 8).filter(|grains| *grains > 0).map(|grains| Change::GRAIN * i64::from(grains))
    }
}

/// All that happened to a key that was changed, in order of time.
pub(super) struct History<'a> {
    /// The fingerprint of the id in its name, which its lock and its companions share, or else 0.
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
