//! Named sets of values for the parts. They behave as the widely copied recipes do, flaws included.

use super::early::Early;
use super::parts::{LocalExpiry, Lock, Losers, OnError, OnLeaderError, OnWaitLimit};
use super::parts::{Parts, ReadKind, Refresh, Rounding, TtlFrom};
use super::span::Span;
use crate::engine::{days, mins, ms, secs};
use crate::error::{Error, unknown};
use std::fmt;
use std::str::FromStr;

macro_rules! presets {
    ($($variant:ident $name:literal $summary:literal $(: $base:ident)? { $($part:ident: $value:expr),* $(,)? })*) => {
        /// A named set of values for the [`Parts`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Preset {
            $(#[doc = $summary] $variant,)*
        }

        impl Preset {
            /// Every preset: the recipes, then the real libraries.
            pub const ALL: &[Preset] = &[$(Preset::$variant),*];

            /// Its name in files and tables.
            pub fn name(self) -> &'static str {
                match self { $(Preset::$variant => $name,)* }
            }

            /// What it does, in a sentence.
            pub fn summary(self) -> &'static str {
                match self { $(Preset::$variant => $summary,)* }
            }

            /// Its values.
            pub fn parts(self) -> Parts {
                match self {
                    $(Preset::$variant => Parts {
                        $($part: $value,)*
                        ..[$(Preset::$base)?].into_iter().map(Preset::parts).next().unwrap_or_default()
                    },)*
                }
            }
        }
    };
}

presets! {
    Naive "naive" "Look-aside: read, and on a miss load and write." {}
    Jitter "jitter" "Each write lives up to 20% longer than the TTL." { jitter: Span::Percent(20.0) }
    Mutex "mutex" "One request of the fleet loads, and the others poll." { lock: Lock::Fleet }
    Singleflight "singleflight" "One request of each process loads, and the others share its result." {
        lock: Lock::Instance,
    }
    Xfetch "xfetch" "Probabilistic early expiration (PER), refreshed in the background." : XfetchInline {
        refresh: Refresh::Background,
        stale_for: Span::Percent(100.0),
    }
    XfetchInline "xfetch-inline" "Probabilistic early expiration; the reader that is picked waits." {
        early: Early::Exponential,
    }
    EarlyUniform "early-uniform" "Refreshes when the time left is less than a uniform draw." { early: Early::Uniform }
    EarlyLinear "early-linear" "Refreshes with a chance that grows with age. On a hot key it never rests." {
        early: Early::Linear,
    }
    Swr "swr" "Stale-while-revalidate from a second key. Every stale read starts a refresh." {
        stale_for: Span::Percent(100.0),
        stale_copy: true,
        refresh: Refresh::Background,
    }
    Warming "warming" "Look-aside, with the hottest 1,000 keys loaded before readiness." { warm_keys: 1000 }
    Precompute "precompute" "Warmed keys are reloaded on a timer, at 80% of the TTL." : Warming {
        refresh_every: Some(Span::Percent(80.0)),
    }
    MutexSwr "mutex-swr" "One request refreshes while all are served the old value." : Swr { lock: Lock::Fleet }
    JitterWarming "jitter-warming" "Jitter and warming, against mass expiry." : Warming { jitter: Span::Percent(20.0) }

    Rails "rails" "Rails with a race_condition_ttl of 10 s." {
        stale_for: Span::Fixed(secs(10)),
        extend_for: Some(secs(10)),
    }
    Laravel "laravel" "Laravel's Cache::flexible, stale for as long as fresh." {
        expiry_step: Some(secs(1)),
        expiry_rounds: Rounding::Down,
        stale_for: Span::Percent(100.0),
        refresh: Refresh::Background,
        lock: Lock::Fleet,
        lock_covers: vec![ReadKind::Stale],
        lock_ttl: None,
        recheck: true,
        owner_check: true,
        needs_redis: true,
    }
    Symfony "symfony" "Symfony Cache: XFetch, and 25 locks on each host." : XfetchInline {
        ttl_from: TtlFrom::LoadStart,
        expiry_step: Some(secs(1)),
        expiry_rounds: Rounding::Down,
        ttl_step: Some(secs(1)),
        expiry_slack: ms(100),
        lock: Lock::Instance,
        losers: Losers::Wait,
        on_leader_error: OnLeaderError::Retry,
        fair_lock: false,
        lock_stripes: Some(25),
    }
    Fusioncache "fusioncache" "FusionCache with eager refresh, fail-safe and a soft timeout." {
        local_ttl: Some(Span::Percent(100.0)),
        local_expiry: LocalExpiry::Remaining,
        early: Early::Threshold,
        early_window: Span::Percent(10.0),
        stale_for: Span::Fixed(days(1)),
        refresh: Refresh::Background,
        soft_timeout: Some(ms(100)),
        lock: Lock::Instance,
        losers: Losers::Wait,
        on_leader_error: OnLeaderError::Retry,
        on_error: OnError::FailSafe,
    }
    Dogpile "dogpile" "dogpile.cache: a process lock, and the old value for everybody else." {
        stale_for: Span::Fixed(days(45)),
        lock: Lock::Instance,
        recheck: true,
        on_leader_error: OnLeaderError::Retry,
        needs_redis: true,
    }
    Nginx "nginx" "nginx's proxy_cache_lock, which covers absent entries only." {
        shared: false,
        expiry_step: Some(secs(1)),
        stale_for: Span::Fixed(mins(10)),
        lock: Lock::Fleet,
        lock_covers: vec![ReadKind::Missing],
        lock_ttl: Some(secs(5)),
        poll: ms(500),
        owner_check: true,
        wait_limit: Some(secs(5)),
        on_wait_limit: OnWaitLimit::LoadWithoutStoring,
    }
    MemcachedLease "memcached-lease" "Facebook's leases: one token for each key, which a delete voids." : Mutex {
        poll: ms(10),
        recheck: true,
        owner_check: true,
        fenced: true,
    }
    Caffeine "caffeine" "Caffeine's LoadingCache in each JVM: refresh after the TTL, expiry after twice that." {
        shared: false,
        stale_for: Span::Percent(100.0),
        refresh: Refresh::Background,
        lock: Lock::Instance,
        on_leader_error: OnLeaderError::Retry,
        fair_lock: false,
    }
    Spring "spring" "@Cacheable(sync = true) on Spring Data Redis before 3.4: one lock for a whole cache." {
        lock: Lock::Instance,
        recheck: true,
        on_leader_error: OnLeaderError::Retry,
        lock_stripes: Some(1),
        needs_redis: true,
    }
    Hybridcache "hybridcache" ".NET's HybridCache: single-flight, and local copies that expire with Redis's." {
        local_ttl: Some(Span::Percent(100.0)),
        local_expiry: LocalExpiry::Remaining,
        detach: true,
        lock: Lock::Instance,
    }
    Bentocache "bentocache" "bentocache with two tiers and no grace: a process lock, and local copies." {
        local_ttl: Some(Span::Percent(100.0)),
        local_expiry: LocalExpiry::Remaining,
        lock: Lock::Instance,
        recheck: true,
        on_leader_error: OnLeaderError::Retry,
    }
    Nextjs "nextjs" "Next.js's ISR: each server answers with its old page, and renders one new one." {
        shared: false,
        stale_for: Span::Fixed(days(365)),
        refresh: Refresh::Background,
        detach: true,
        lock: Lock::Instance,
        on_error: OnError::FailSafe,
    }
    Varnish "varnish" "Varnish with its built-in VCL: one fetch on each server, and 10 s of grace." {
        shared: false,
        stale_for: Span::Fixed(secs(10)),
        refresh: Refresh::Background,
        detach: true,
        lock: Lock::Instance,
        on_leader_error: OnLeaderError::Load,
        on_error: OnError::Delete,
    }
}

impl Preset {
    /// What a scenario compares when it names no strategy.
    pub const DEFAULTS: [Preset; 7] = {
        use Preset::*;
        [Naive, Jitter, Mutex, Singleflight, Xfetch, Swr, MutexSwr]
    };
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Preset, Error> {
        let plain = name.trim().to_lowercase().replace('_', "-");
        let all = || Preset::ALL.iter().copied();
        let found = all().find(|preset| preset.name() == plain);
        found.ok_or_else(|| Error::new(unknown("preset", &plain, all().map(Preset::name))))
    }
}
