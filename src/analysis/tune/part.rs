//! The things that a strategy is made of, as a search counts them.

use crate::engine::Time;
use crate::strategy::{Early, Lock, OnError, Parts};

/// Something that has to be built and run. Among strategies that are otherwise equal, earlier parts are preferred.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Part {
    /// A random addition to the TTL.
    Jitter,
    /// Caching "no such key".
    NegativeCache,
    /// Single-flight in each process.
    InstanceLock,
    /// Refreshing before expiry.
    EarlyRefresh,
    /// A lock in Redis.
    FleetLock,
    /// Serving expired values.
    StaleWindow,
    /// Loading the hottest keys at a start.
    Warming,
    /// Reloading those keys on a timer, as `precompute` does.
    Timer,
    /// A load that outlives its request's timeout.
    Detach,
    /// Refusing to store a value that a write has overtaken.
    Fence,
    /// Serving the old value, or backing off, when a load fails.
    ErrorHandling,
    /// A bound on the wait for another request's load.
    WaitLimit,
    /// A bound on the loads of one instance.
    LoadLimit,
    /// A cache in each instance, in front of Redis.
    LocalCache,
    /// A new value for this other key.
    Change(String),
}

impl Part {
    pub(crate) fn all_of(parts: &Parts, ttl: Time) -> Vec<Part> {
        let present = [
            (Part::Jitter, parts.jitter.of(ttl) > Time::ZERO),
            (Part::NegativeCache, parts.negative_ttl.is_some()),
            (Part::InstanceLock, matches!(parts.lock, Lock::Instance | Lock::Both)),
            (Part::EarlyRefresh, parts.early != Early::None),
            (Part::FleetLock, matches!(parts.lock, Lock::Fleet | Lock::Both)),
            (Part::StaleWindow, parts.stale_for.of(ttl) > Time::ZERO),
            (Part::Warming, parts.warm_keys > 0),
            (Part::Timer, parts.refresh_every.is_some()),
            (Part::Detach, parts.detach),
            (Part::Fence, parts.fenced),
            (Part::ErrorHandling, parts.on_error != OnError::Fail),
            (Part::WaitLimit, parts.wait_limit.is_some()),
            (Part::LoadLimit, parts.max_loads.is_some()),
            (Part::LocalCache, parts.local_ttl.is_some()),
        ];
        present.into_iter().filter_map(|(part, is_present)| is_present.then_some(part)).collect()
    }

    /// The parts without any of which a strategy's key does nothing. There are none for a key that stands alone.
    pub(crate) fn served_by(key: &str) -> &'static [Part] {
        match key {
            "jitter_step" => &[Part::Jitter],
            "beta" | "delta" | "early_window" | "early_chance" => &[Part::EarlyRefresh],
            "refresh" | "soft_timeout" => &[Part::EarlyRefresh, Part::StaleWindow],
            "stale_copy" | "extend_for" => &[Part::StaleWindow],
            "lock_ttl" | "poll" | "poll_backoff" | "poll_max" | "poll_jitter" | "owner_check" => {
                &[Part::FleetLock]
            }
            "recheck" | "lock_covers" | "losers" | "lock_stripes" => &[Part::InstanceLock, Part::FleetLock],
            "on_leader_error" => &[Part::InstanceLock],
            "warm_concurrency" | "ready" => &[Part::Warming],
            "backoff" => &[Part::ErrorHandling],
            "on_wait_limit" => &[Part::WaitLimit],
            "local_expiry" | "local_keys" | "local_invalidation" => &[Part::LocalCache],
            _ => &[],
        }
    }

    /// Whether it can do anything beside these other parts.
    pub(super) fn is_of_use_with(&self, others: &[Part]) -> bool {
        *self != Part::WaitLimit || others.contains(&Part::InstanceLock) || others.contains(&Part::FleetLock)
    }

    /// Takes it out of a strategy, with the settings that only it uses.
    pub(super) fn remove_from(&self, parts: &mut Parts, ttl: Time) {
        let plain = Parts::default();
        macro_rules! reset {
            ($($field:ident),*) => {{ $(parts.$field = plain.$field;)* }};
        }
        match self {
            Part::Jitter => reset!(jitter, jitter_step),
            Part::NegativeCache => reset!(negative_ttl),
            Part::InstanceLock => {
                parts.lock = if parts.lock == Lock::Both { Lock::Fleet } else { Lock::None }
            }
            Part::EarlyRefresh => reset!(early, beta, delta, early_window, early_chance),
            Part::FleetLock => {
                parts.lock = if parts.lock == Lock::Both { Lock::Instance } else { Lock::None };
                reset!(lock_ttl, poll, poll_backoff, poll_max, poll_jitter, owner_check, recheck);
            }
            Part::StaleWindow => reset!(stale_for, stale_copy),
            Part::Warming => reset!(warm_keys, warm_concurrency, ready, refresh_every),
            Part::Timer => reset!(refresh_every),
            Part::Detach => reset!(detach),
            Part::Fence => reset!(fenced),
            Part::ErrorHandling => reset!(on_error, backoff),
            Part::WaitLimit => reset!(wait_limit, on_wait_limit),
            Part::LoadLimit => reset!(max_loads),
            Part::LocalCache => reset!(local_ttl, local_expiry, local_keys, local_invalidation),
            Part::Change(_) => {}
        }
        if parts.early == Early::None && parts.stale_for.of(ttl) == Time::ZERO {
            reset!(refresh);
        }
    }
}
