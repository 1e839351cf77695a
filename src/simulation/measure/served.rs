//! What a client got.

use crate::engine::Time;
use crate::scenario::Metric;
use crate::strategy::Value;

/// How a request got its value. A page counts as the last of these that any of its reads had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Hit,
    Waited,
    Loaded,
    Stale,
}

/// For how long a value had been wrong when it was served. Zero means that it was not.
#[derive(Clone, Copy)]
pub struct Staleness {
    pub since_expiry: Time,
    pub since_write: Time,
}

impl Staleness {
    const NONE: Staleness = Staleness { since_expiry: Time::ZERO, since_write: Time::ZERO };

    /// Of a value that is seen `at` this time.
    #[inline(always)]
    pub fn of(expires_at: Time, outdated_at: Time, at: Time) -> Staleness {
        Staleness { since_expiry: at - expires_at.min(at), since_write: at - outdated_at.min(at) }
    }
}

#[derive(Clone, Copy)]
pub struct Served {
    pub outcome: Outcome,
    /// Whether the value is older than a write that came before the request.
    pub is_outdated: bool,
    pub staleness: Staleness,
}

impl Served {
    pub const FRESH_HIT: Served =
        Served { outcome: Outcome::Hit, is_outdated: false, staleness: Staleness::NONE };

    /// For a request that `arrived` then, of a value that the cache showed at `seen_at`.
    #[inline(always)]
    pub fn new(outcome: Outcome, value: &Value, arrived: Time, seen_at: Time) -> Served {
        // A write that overlaps a request may be taken to come after it.
        let is_outdated = value.outdated_at <= arrived;
        let outdated_at = if is_outdated { value.outdated_at } else { Time::NEVER };
        Served { outcome, is_outdated, staleness: Staleness::of(value.expires_at, outdated_at, seen_at) }
    }

    /// A plain hit. An instance's own copy may have outlived its value.
    #[inline(always)]
    pub fn hit(value: &Value, arrived: Time, seen_at: Time) -> Served {
        Served::new(
            if seen_at < value.expires_at { Outcome::Hit } else { Outcome::Stale },
            value,
            arrived,
            seen_at,
        )
    }

    pub fn and(self, other: Served) -> Served {
        Served {
            outcome: self.outcome.max(other.outcome),
            is_outdated: self.is_outdated || other.is_outdated,
            staleness: Staleness {
                since_expiry: self.staleness.since_expiry.max(other.staleness.since_expiry),
                since_write: self.staleness.since_write.max(other.staleness.since_write),
            },
        }
    }
}

/// How a request ends.
#[derive(Clone, Copy)]
pub enum Ending {
    Served(Served),
    Failed,
    Unfinished,
}

impl Ending {
    /// The figure that counts it.
    #[inline]
    pub(super) fn metric(self) -> Metric {
        match self {
            Ending::Served(Served { outcome: Outcome::Hit, .. }) => Metric::Hits,
            Ending::Served(Served { outcome: Outcome::Waited, .. }) => Metric::Waited,
            Ending::Served(Served { outcome: Outcome::Loaded, .. }) => Metric::Loaded,
            Ending::Served(Served { outcome: Outcome::Stale, .. }) => Metric::Stale,
            Ending::Failed => Metric::Failed,
            Ending::Unfinished => Metric::Unfinished,
        }
    }
}

/// Plain hits that were only counted, and how many of them got a wrong value.
#[derive(Clone, Copy, Default)]
pub struct PlainHits {
    pub all: u64,
    pub expired: u64,
    pub outdated: u64,
    /// Those of the outdated that had not expired.
    pub only_outdated: u64,
    /// How much longer than usual each took.
    pub delay: Time,
}

/// What became of one of a page's reads.
#[derive(Clone, Copy)]
pub enum PageRead {
    /// With how long it took.
    Served(Served, Time),
    /// It ends as its page does.
    Unanswered,
    /// Another read had failed the page first.
    Unneeded,
}

/// Reads of cached classes, and how many of them were hits.
#[derive(Clone, Copy, Default)]
pub struct CacheReads {
    pub all: u64,
    pub hits: u64,
}

impl CacheReads {
    pub fn hit_ratio(self) -> Option<f64> {
        (self.all > 0).then(|| self.hits as f64 / self.all as f64)
    }
}

impl std::ops::AddAssign for CacheReads {
    #[inline(always)]
    fn add_assign(&mut self, other: CacheReads) {
        (self.all, self.hits) = (self.all + other.all, self.hits + other.hits);
    }
}
