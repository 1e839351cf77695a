//! A strategy's parts, worked out for one class of keys.

use super::key::Key;
use super::parts::{Delta, LocalExpiry, Parts, Rounding};
use super::value::Value;
use crate::engine::{Time, ms};
use crate::schema::LONGEST_RUN;

/// Where a class is cached.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tiers {
    Redis,
    /// Only in each instance.
    Local,
    /// In Redis, and for `local_ttl` in each instance.
    Both,
}

pub(crate) struct Rules {
    pub parts: Parts,
    /// Zero for keys that are never stored.
    pub ttl: Time,
    pub jitter: Time,
    pub stale_for: Time,
    pub early_window: Time,
    pub tiers: Tiers,
    pub local_ttl: Time,
    pub lease: Time,
    /// A waiter's sleep once it has stopped growing, before its jitter.
    pub longest_poll: Time,
    /// `stale_for` in the whole milliseconds that Redis counts.
    grace: Time,
}

impl Rules {
    pub fn new(parts: &Parts, ttl: Time) -> Self {
        let (jitter, stale_for) = (parts.jitter.of(ttl), parts.stale_for.of(ttl));
        let local_ttl = parts.local_ttl.map_or(Time::ZERO, |span| span.of(ttl));
        let tiers = match parts.shared {
            true if local_ttl.min(ttl) > Time::ZERO => Tiers::Both,
            true => Tiers::Redis,
            false => Tiers::Local,
        };
        let early_window = parts.early_window.of(ttl);
        let growth_ends_at = if parts.poll_backoff > 1.0 { LONGEST_RUN } else { parts.poll };
        Rules {
            ttl,
            jitter,
            stale_for,
            early_window,
            tiers,
            local_ttl,
            lease: parts.lease(ttl).unwrap_or(Time::NEVER),
            longest_poll: growth_ends_at.min(parts.poll_max.unwrap_or(LONGEST_RUN)),
            grace: stale_for.floor_to(ms(1)),
            parts: parts.clone(),
        }
    }

    pub fn stores(&self) -> bool {
        self.ttl > Time::ZERO
    }

    /// How long one write stays fresh, given a way to draw from [0, 1).
    #[inline]
    pub fn lifetime(&self, uniform: impl FnOnce() -> f64) -> Time {
        if self.jitter == Time::ZERO {
            return self.ttl;
        }
        let step = self.parts.jitter_step;
        self.ttl + step * (uniform() * (self.jitter.steps_of(step) + 1) as f64) as i64
    }

    /// A waiter's `sleep` less its jitter, given a way to draw from [0, 1).
    #[inline]
    pub fn jittered_poll(&self, sleep: Time, uniform: impl FnOnce() -> f64) -> Time {
        if self.parts.poll_jitter == 0.0 {
            sleep
        } else {
            sleep.scaled(1.0 - self.parts.poll_jitter * uniform())
        }
    }

    /// An expiry, moved to a multiple of `expiry_step` on a wall clock that has such a multiple at `tick`.
    pub fn round_expiry(&self, expiry: Time, step: Time, tick: Time) -> Time {
        let expiry = expiry + self.parts.expiry_slack;
        let down = (expiry - tick).floor_to(step) + tick;
        if self.parts.expiry_rounds == Rounding::Up && down < expiry { down + step } else { down }
    }

    /// The longest that `ttl_step` lets the cache keep `key`, if its value has `left` to live when it is stored.
    #[inline]
    pub fn kept_for(&self, key: Key, left: Time) -> Time {
        let in_steps =
            |step| (left + self.grace(key) + self.parts.expiry_slack).max(Time::ZERO).floor_to(step);
        self.parts.ttl_step.filter(|_| left != Time::NEVER).map_or(Time::NEVER, in_steps)
    }

    /// Until when an instance serves a copy of `value` that it makes `now`.
    pub fn copy_expiry(&self, value: &Value, now: Time) -> Time {
        match self.parts.local_expiry {
            LocalExpiry::Own => now + self.local_ttl,
            LocalExpiry::Remaining => value.expires_at.min(now + self.local_ttl),
        }
    }

    /// Whether a request's first read sees the value's own expiry, as early refresh needs.
    #[inline]
    pub fn sees_expiry(&self) -> bool {
        self.tiers != Tiers::Both || self.parts.local_expiry == LocalExpiry::Remaining
    }

    /// The keys that a value is written to.
    #[inline]
    pub fn keys(&self) -> &'static [Key] {
        if self.parts.stale_copy { &[Key::Value, Key::Copy] } else { &[Key::Value] }
    }

    /// How long Redis keeps `key` after its value has expired.
    #[inline]
    pub fn grace(&self, key: Key) -> Time {
        if self.parts.stale_copy && key == Key::Value { Time::ZERO } else { self.grace }
    }

    /// A value written `at` this time by a load that met no queue.
    pub fn typical_value(&self, at: Time, query: Time) -> Value {
        Value::loaded(at, if let Delta::Fixed(delta) = self.parts.delta { delta } else { query })
    }
}
