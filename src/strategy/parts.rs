//! The independent parts of the built-in strategy. Any combination of values works.

use super::{Early, Span};
use crate::engine::{Time, micros, ms, secs};
use crate::error::unknown;
use crate::schema::{Kind, LONGEST_LIFE, LONGEST_RUN, MOST_OF_A_RESOURCE, keys, spelled_as_text, words};
use crate::traffic::MOST_KEYS;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

const LIFETIMES: RangeInclusive<Time> = ms(1)..=LONGEST_LIFE;
const WINDOWS: RangeInclusive<Time> = Time::ZERO..=LONGEST_LIFE;
const WAITS: RangeInclusive<Time> = Time::ZERO..=LONGEST_RUN;

keys! {
    /// The settings of a strategy, named as in a `[[strategy]]` table. The default is look-aside caching.
    #[non_exhaustive]
    pub struct Parts {
        /// How long a value is fresh. A share is of `cache.ttl`.
        ttl: Span = Span::Percent(100.0), range(LIFETIMES);
        /// Each value lives up to this much longer, at random.
        jitter: Span = Span::ZERO, range(WINDOWS);
        /// The steps of that draw. `EX` gives `"1s"`.
        jitter_step: Time = ms(1), range(LIFETIMES);
        /// How long "no such key" is cached.
        negative_ttl: Option<Time> = None, range(LIFETIMES);
        /// When the TTL starts.
        ttl_from: TtlFrom = TtlFrom::Store, advanced();
        /// Rounds expiry to the wall clock: `"1d"` is "until midnight".
        expiry_step: Option<Time> = None, range(LIFETIMES), advanced();
        /// Which way.
        expiry_rounds: Rounding = Rounding::Up, advanced();
        /// Rounds Redis's TTL down, so it may drop a fresh value.
        ttl_step: Option<Time> = None, range(LIFETIMES), advanced();
        /// Added before either rounding.
        expiry_slack: Time = Time::ZERO, range(WINDOWS), advanced();

        /// Each instance keeps a copy this long, and reads it before Redis.
        local_ttl: Option<Span> = None, range(LIFETIMES), advanced();
        /// Whether a copy may outlive the value in Redis.
        local_expiry: LocalExpiry = LocalExpiry::Own, advanced();
        /// How many keys an instance holds. The least recently used goes.
        local_keys: Option<u32> = None, range(1..=u32::MAX), advanced();
        /// Whether a write drops every instance's copy.
        local_invalidation: LocalInvalidation = LocalInvalidation::None, advanced();
        /// If false, there is no Redis, and all parts act on each instance's own cache.
        shared: bool = true, advanced();

        /// The rule by which a read refreshes a fresh value.
        early: Early = Early::None;
        /// How eager the exponential rule is.
        beta: f64 = 1.0, range(0.0..=1e6);
        /// What it takes for a load's time: the last one's, with or without its wait for a connection.
        delta: Delta = Delta::Load, range(WAITS);
        /// How long before expiry the uniform and threshold rules set in.
        early_window: Span = Span::Percent(20.0), range(WINDOWS);
        /// The linear rule's chance at expiry.
        early_chance: f64 = 0.1, range(0.0..=1.0);

        /// How long an expired value may still be served.
        stale_for: Span = Span::ZERO, range(WINDOWS);
        /// Keeps it under a second key, which outlives a delete and costs a read and a write.
        stale_copy: bool = false;
        /// A stale read first writes the old value back for this long, so that others do not load.
        extend_for: Option<Time> = None, range(LIFETIMES);

        /// Whether a reader with an old value waits for the new one.
        refresh: Refresh = Refresh::Inline;
        /// How long it waits before it serves the old one. In the background, only stale reads wait.
        soft_timeout: Option<Time> = None, range(WAITS);
        /// A load outlives its client's timeout.
        detach: bool = false;

        /// One request loads in each instance (single-flight), or one in the fleet (`SET NX PX`).
        lock: Lock = Lock::None;
        /// The reads that take the lock.
        lock_covers: Vec<ReadKind> = vec![ReadKind::Early, ReadKind::Stale, ReadKind::Missing];
        /// The reads that take the fleet lock too, under `lock = "both"`.
        fleet_lock_covers: Vec<ReadKind> = vec![ReadKind::Early, ReadKind::Stale, ReadKind::Missing], advanced();
        /// Every read takes the lock before it looks, so hits are served one at a time.
        lock_hits: bool = false, advanced();
        /// When a fleet lock lapses.
        lock_ttl: Option<Time> = Some(secs(10)), range(LIFETIMES);
        /// Replaces `lock_ttl` with this many times the key's TTL.
        lock_ttl_factor: Option<f64> = None, range(1e-6..=100.0), advanced();
        /// How long its waiters sleep between tries.
        poll: Time = ms(50), range(micros(100)..=LONGEST_RUN);
        /// Each sleep is this many times as long as the last.
        poll_backoff: f64 = 1.0, range(1.0..=100.0), advanced();
        /// The longest sleep.
        poll_max: Option<Time> = None, range(micros(100)..=LONGEST_RUN), advanced();
        /// Up to this share of each sleep is left out, at random. 1 is "full jitter".
        poll_jitter: f64 = 0.0, range(0.0..=1.0), advanced();
        /// Waiters do not poll. They are woken when the lock is released or lapses.
        signalled: bool = false, advanced();
        /// What a waiter tries after each sleep. With `lock`, each must hold it in turn to see the value.
        poll_for: PollFor = PollFor::Either, advanced();
        /// After this many sleeps, a waiter does what `on_wait_limit` says.
        poll_limit: Option<u32> = None, range(1..=MOST_OF_A_RESOURCE), advanced();
        /// Reads again after taking the lock.
        recheck: bool = false;
        /// Releases a fleet lock only if it is still one's own.
        owner_check: bool = false;
        /// With `owner_check`, a holder whose lock has lapsed fails its request, as with redis-py's `Lock`.
        late_unlock_fails: bool = false, advanced();
        /// What a reader with an old value does if the lock is taken.
        losers: Losers = Losers::ServeOld;
        /// How long a reader waits for another's load.
        wait_limit: Option<Time> = None, range(WAITS);
        /// What it does then.
        on_wait_limit: OnWaitLimit = OnWaitLimit::Fail;
        /// Waiters for an instance lock share an error, load in turn, or all load.
        on_leader_error: OnLeaderError = OnLeaderError::Share, advanced();
        /// If false, an instance lock passes to a random waiter.
        fair_lock: bool = true, advanced();
        /// Keys share so many locks. 1 locks the whole cache.
        lock_stripes: Option<u32> = None, range(1..=MOST_OF_A_RESOURCE), advanced();

        /// The most loads of one instance at a time. Further reads serve an old value or fail.
        ///
        /// Uncached traffic is neither counted nor shed.
        max_loads: Option<u32> = None, range(1..=MOST_OF_A_RESOURCE);
        /// Does not store a value whose key was written after its query started.
        fenced: bool = false;
        /// What a failed load does.
        on_error: OnError = OnError::Fail;
        /// How long the fleet then leaves the key alone.
        ///
        /// The note is kept in Redis, so each read that could load costs a command more.
        backoff: Time = secs(30), range(LIFETIMES);
        /// An error from Redis fails the request, whatever `cache.on_error` says.
        needs_redis: bool = false, advanced();

        /// How many of each class's hottest keys are warmed.
        warm_keys: u32 = 0, range(0..=MOST_KEYS);
        /// How many at a time.
        warm_concurrency: u32 = 1, range(1..=100_000);
        /// Whether traffic waits for that.
        ready: Ready = Ready::AfterWarming;
        /// Reloads the warmed keys on a timer.
        ///
        /// A share is of the shortest TTL, and a round that overruns delays the next.
        refresh_every: Option<Span> = None, range(LIFETIMES);
    }
}

words!(Early, Refresh, Lock, ReadKind, Losers, OnWaitLimit, OnError, Ready);
words!(TtlFrom, Rounding, LocalExpiry, LocalInvalidation, OnLeaderError, PollFor);

impl Parts {
    /// When a fleet lock lapses, given the TTL in force.
    pub(crate) fn lease(&self, ttl: Time) -> Option<Time> {
        self.lock_ttl_factor.map(|factor| ttl.scaled(factor).max(ms(1))).or(self.lock_ttl)
    }

    /// The lock that this kind of read takes.
    #[inline]
    pub(crate) fn lock_for(&self, kind: ReadKind) -> Lock {
        match self.lock {
            Lock::None => Lock::None,
            _ if !self.lock_covers.contains(&kind) => Lock::None,
            Lock::Both if !self.fleet_lock_covers.contains(&kind) => Lock::Instance,
            lock => lock,
        }
    }

    /// `poll_for`, given that nobody reads without the lock under `lock_hits`.
    #[inline]
    pub(crate) fn polls_for(&self) -> PollFor {
        if self.lock_hits { PollFor::Lock } else { self.poll_for }
    }

    /// Whether `lock_hits` has a lock to act on. A read that has not looked yet takes that of a missing key.
    #[inline]
    pub(crate) fn locks_hits(&self) -> bool {
        self.lock_hits && self.lock_for(ReadKind::Missing) != Lock::None
    }

    /// How old a value may be when it is served, given the TTL in force.
    pub(crate) fn oldest_served(&self, ttl: Time) -> Time {
        let in_a_copy = self.local_ttl.filter(|_| self.local_expiry == LocalExpiry::Own);
        ttl + self.jitter.of(ttl) + self.stale_for.of(ttl) + in_a_copy.map_or(Time::ZERO, |span| span.of(ttl))
    }
}

/// What XFetch takes for the time of a load.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Delta {
    /// The last load, its wait for a connection included.
    Load,
    /// The last query alone.
    Query,
    /// Always this long.
    Fixed(Time),
}

const NAMED_DELTAS: [(&str, Delta); 2] = [("load", Delta::Load), ("query", Delta::Query)];

impl FromStr for Delta {
    type Err = String;

    fn from_str(text: &str) -> Result<Delta, String> {
        match NAMED_DELTAS.into_iter().find(|(name, _)| *name == text) {
            Some((_, delta)) => Ok(delta),
            None if text.starts_with(char::is_alphabetic) => {
                Err(unknown("delta", text, NAMED_DELTAS.map(|(name, _)| name)))
            }
            None => text.parse().map(Delta::Fixed),
        }
    }
}

impl fmt::Display for Delta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Delta::Fixed(time) => time.fmt(f),
            named => f.pad(&format!("{named:?}").to_lowercase()),
        }
    }
}

spelled_as_text!(Delta, Kind::WordOrTime(NAMED_DELTAS.map(|(name, _)| name).into()), |delta, key| {
    if let Delta::Fixed(time) = delta { key.admit(time) } else { Ok(()) }
});

/// Whether a reader that has a usable value waits for its refresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refresh {
    /// It waits, for `soft_timeout` at most.
    Inline,
    /// It serves what it has, and refreshes afterwards. With an expired value it first waits out any `soft_timeout`.
    Background,
}

/// Who may load a key at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Lock {
    /// Everybody.
    None,
    /// One request in each process (single-flight). Waiters share its result.
    Instance,
    /// One request in all, by `SET NX PX`. Waiters poll.
    Fleet,
    /// One in each process competes for the fleet lock.
    Both,
}

/// A kind of read that is not a plain hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReadKind {
    /// It refreshes a value that is still fresh.
    Early,
    /// It found an expired value.
    Stale,
    /// It found nothing.
    Missing,
}

/// What a reader does that has a usable value and finds the lock taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Losers {
    /// It serves that value.
    ServeOld,
    /// It waits for the new one.
    Wait,
}

/// What a waiter for a fleet lock tries after each sleep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PollFor {
    /// It reads the value, and then tries for the lock.
    Either,
    /// It only tries for the lock.
    Lock,
    /// It only reads the value, so it does not take over from a holder that fails.
    Value,
}

/// What a reader does that has waited `wait_limit` for another's load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnWaitLimit {
    /// It gives up.
    Fail,
    /// It loads without the lock.
    Load,
    /// It loads without the lock, and keeps the value to itself.
    LoadWithoutStoring,
}

/// What a failed load does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnError {
    /// The request fails.
    Fail,
    /// The old value is served, if there is one.
    ServeOld,
    /// The cached value is deleted, and the request fails.
    Delete,
    /// As `ServeOld`, and nobody loads the key again for `backoff`.
    BackOff,
    /// As `BackOff`, but a read that has no old value still loads.
    FailSafe,
}

/// When traffic is let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ready {
    /// Once the keys are warm.
    AfterWarming,
    /// Right away, so that warming competes with it.
    AtOnce,
}

/// When a value's TTL starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TtlFrom {
    /// When it is stored.
    #[default]
    Store,
    /// When its load began.
    LoadStart,
}

/// Which way expiry goes to a multiple of `expiry_step`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rounding {
    /// To the next one.
    #[default]
    Up,
    /// To the one before.
    Down,
}

/// When an instance's own copy expires.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LocalExpiry {
    /// `local_ttl` after it was made, so a value can be as old as both TTLs.
    #[default]
    Own,
    /// With the value in Redis at the latest, so all instances miss together.
    Remaining,
}

/// Whether a write reaches the instances' own caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LocalInvalidation {
    /// Copies live out their time.
    #[default]
    None,
    /// A write drops every instance's copy.
    Broadcast,
}

/// What the waiters of a process lock do when its holder's load fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnLeaderError {
    /// They all get its error.
    #[default]
    Share,
    /// They load in turn, one at a time.
    Retry,
    /// They all load at once, without the lock.
    Load,
}
