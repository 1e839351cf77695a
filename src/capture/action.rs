//! What a request does to a key.

use crate::engine::Time;

/// What a request does to one key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Read,
    /// A read that was answered with "no such key", as by HTTP's 404.
    ReadAbsent,
    /// Puts a value into the cache, perhaps with a TTL. That may be a write, or the refill after a miss.
    Store(Option<Time>),
    /// The same, unless it has a value. That is also how a lock is taken.
    Add(Option<Time>),
    /// Sets the TTL of a value.
    Expire(Time),
    Write,
    Delete,
}

impl Action {
    /// A read that got this HTTP status is of an absent key, if that is 404 or 410.
    #[inline]
    pub fn answered(self, status: &[u8]) -> Action {
        if matches!(self, Action::Read) && matches!(status, b"404" | b"410") {
            Action::ReadAbsent
        } else {
            self
        }
    }

    #[inline]
    pub fn with_ttl(self, ttl: Option<Time>) -> Action {
        match self {
            Action::Store(_) => Action::Store(ttl),
            Action::Add(_) => Action::Add(ttl),
            other => other,
        }
    }
}
