//! What a read can come back with.

use crate::engine::{Id, Time};
use std::fmt;

/// A value from the database or the cache. The simulator follows its age and version, not its content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    pub(crate) written_at: Time,
    pub(crate) expires_at: Time,
    /// When a write made this version wrong.
    pub(crate) outdated_at: Time,
    pub(crate) delta_s: f32,
    /// How long past its expiry readers take it for fresh.
    pub(crate) extension_s: f32,
}

impl Value {
    /// The data as it stood at `as_of`, not yet stored.
    #[inline]
    pub(crate) fn loaded(as_of: Time, delta: Time) -> Value {
        let never = Time::NEVER;
        Value { written_at: as_of, expires_at: never, outdated_at: never, delta_s: 0.0, extension_s: 0.0 }
            .with_delta(delta)
    }

    /// What a lock holds: a value that no other read writes.
    pub(crate) fn token(owner: Id) -> Value {
        Value::loaded(Time::from_nanos(owner.serial() as i64), Time::ZERO)
    }

    /// Whether it comes from a cache, and not straight from the database.
    #[inline]
    pub(crate) fn is_stored(&self) -> bool {
        self.expires_at != Time::NEVER
    }

    /// When it was stored or, if it comes straight from the database, when its query started.
    pub fn written_at(&self) -> Time {
        self.written_at
    }

    /// The first instant at which it is expired. [`Time::NEVER`] until it is stored.
    pub fn expires_at(&self) -> Time {
        self.expires_at
    }

    /// How long it took to load, the wait for a connection included.
    pub fn delta(&self) -> Time {
        Time::from_secs(self.delta_s.into())
    }

    /// The same value, remembered to have taken `delta` to load.
    #[inline]
    pub fn with_delta(self, delta: Time) -> Value {
        Value { delta_s: delta.as_secs() as f32, ..self }
    }

    /// Whether a reader has [extended](super::Cache::extend) it past `now`.
    pub fn is_extended(&self, now: Time) -> bool {
        self.extension_s > 0.0 && now < self.expires_at + Time::from_secs(self.extension_s.into())
    }
}

/// What a read found, unless it was a plain hit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    /// A value that has not expired, on a read that [`chance`](super::Strategy::chance) picked.
    Early(Value),
    /// An expired value that the cache still keeps.
    Stale(Value),
    /// Nothing.
    Missing,
}

impl Found {
    #[inline]
    pub(crate) fn at(now: Time, value: Option<Value>) -> Found {
        match value {
            Some(value) if now < value.expires_at => Found::Early(value),
            Some(value) => Found::Stale(value),
            None => Found::Missing,
        }
    }

    /// The value, expired or not.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Found::Early(value) | Found::Stale(value) => Some(value),
            Found::Missing => None,
        }
    }

    /// The value, if it has not expired.
    pub fn fresh(&self) -> Option<Value> {
        if let Found::Early(value) = self { Some(*value) } else { None }
    }
}

/// Why a request got no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u64)] // Results that hold a single byte are copied in odd pieces, which stalls the CPU.
pub enum Failure {
    /// No connection came free within `pool_timeout`.
    PoolTimeout,
    /// The query returned an error.
    Database,
    /// Redis is down, too slow or full, and the application fails closed. Or it refused a late unlock.
    CacheDown,
    /// The client's timeout stopped the work. Cache commands still go through, for cleaning up.
    Cancelled,
    /// The wait for another request's load took too long.
    WaitLimit,
    /// The application chose not to load.
    Shed,
    /// The process died.
    Crashed,
    /// The database had `max_connections` in use.
    TooManyConnections,
    /// The strategy's own [`timeout`](super::Request::timeout) ran out.
    TimedOut,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
