//! The figures that a run is measured by.

use crate::error::{Error, unknown};
use serde::Serialize;
use std::fmt;
use std::str::FromStr;

macro_rules! metrics {
    ($($variant:ident $name:literal $(in $unit:literal)? $meaning:literal)*) => {
        /// A column of `runs.csv`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[non_exhaustive]
        pub enum Metric {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Metric {
            /// In the order of the columns.
            pub const ALL: &[Metric] = &[$(Metric::$variant),*];

            /// The column's name.
            pub fn name(self) -> &'static str {
                match self { $(Metric::$variant => $name,)* }
            }

            /// What it is shown in: `ms`, `s`, `%` for a fraction, and nothing for a count.
            pub(crate) fn unit(self) -> &'static str {
                match self { $(Metric::$variant => concat!($($unit)?),)* }
            }

            /// What it measures, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Metric::$variant => $meaning,)* }
            }
        }
    };
}

metrics! {
    Requests "requests" "Clients' requests, however often each was tried."
    Hits "hits" "Requests that got a fresh value from their first read."
    Stale "stale" "Requests that got an expired value."
    Loaded "loaded" "Requests that ran the query themselves."
    Waited "waited" "Requests that got the value that another loaded."
    Failed "failed" "Requests that got an error or a timeout on their last attempt."
    Unfinished "unfinished" "Requests that were still waiting when the run ended."
    DbQueries "db_queries" "Queries that got a connection."
    PeakDbRunning "peak_db_running" "The most queries running at once."
    PeakPoolWaiting "peak_pool_waiting" "The most loads waiting for a connection at once."
    PeakDbCpu "peak_db_cpu" in "%" "The busiest second's share of the database's cores, from 0 to 1."
    CacheCommands "cache_commands" "Commands sent to Redis."
    MeanMs "mean_ms" in "ms" "The mean latency."
    P50Ms "p50_ms" in "ms" "The median latency."
    P99Ms "p99_ms" in "ms" "The 99th percentile of latency over the whole run."
    P999Ms "p999_ms" in "ms" "The 99.9th percentile of latency over the whole run."
    MaxMs "max_ms" in "ms" "The longest latency."
    WorstP99Ms "worst_p99_ms" in "ms" "The highest 99th percentile among the requests that arrived in one second."
    MaxStaleS "max_stale_s" in "s" "The furthest past its expiry, or past a write, that a value was served."
    RecoveryS "recovery_s" in "s" "The longest run of 100 ms windows in which anything failed or waited for a connection, a worker, a lock or Redis."
    ReadyS "ready_s" in "s" "The longest wait for readiness, after a cold start, restart or deploy."
    Collapsed "collapsed" in "%" "Whether the system failed to work off its backlog."
    Attempts "attempts" "Requests and their retries."
    FailedShare "failed_share" in "%" "The share of requests that failed or were unfinished, from 0 to 1."
    Outdated "outdated" "Requests that got a value older than a write that came before them."
    PeakWorkerWaiting "peak_worker_waiting" "The most requests waiting for a worker at once."
    Reloads "reloads" "Times that a key got a new value, not counting duplicate loads."
    EarlyReloads "early_reloads" "Reloads that began before the old value expired."
    MeanLeadS "mean_lead_s" in "s" "How long before expiry those began, on average."
    DbBacklogS "db_backlog_s" in "s" "The longest time for which one pool's queue was never empty."
    Unrecovered "unrecovered" in "%" "Whether the trouble that `recovery_s` measures was still going on when requests stopped."
    HitRatio "hit_ratio" in "%" "The share of cache reads that were hits, from 0 to 1."
    P95Ms "p95_ms" in "ms" "The 95th percentile of latency over the whole run."
    PeakCacheLoad "peak_cache_load" in "%" "The most work sent to one shard of Redis in a second, as a share of its capacity."
    Evictions "evictions" "Keys that a full Redis dropped."
    CacheTimeouts "cache_timeouts" "Commands whose reply did not come within `cache.timeout`."
    ObservedError "observed_error" in "%" "How far the run is from `[observed]`, from 0 to 1. Without that it is 0."
    MaxOutdatedS "max_outdated_s" in "s" "The longest after a write that an older value was served."
    StaleShare "stale_share" in "%" "The share of requests that got an expired or outdated value, from 0 to 1."
}

impl Metric {
    /// The figures that each class and page has for itself.
    pub const PER_CLASS: [Metric; 22] = {
        use Metric::*;
        [
            Requests,
            Hits,
            Stale,
            Loaded,
            Waited,
            Failed,
            Unfinished,
            DbQueries,
            MeanMs,
            P50Ms,
            P99Ms,
            P999Ms,
            MaxMs,
            WorstP99Ms,
            MaxStaleS,
            Attempts,
            FailedShare,
            Outdated,
            HitRatio,
            P95Ms,
            MaxOutdatedS,
            StaleShare,
        ]
    };

    /// Whether serving an outdated value raises it.
    pub(crate) fn is_about_staleness(self) -> bool {
        matches!(self, Metric::Outdated | Metric::MaxStaleS | Metric::MaxOutdatedS | Metric::StaleShare)
    }

    /// Whether it goes from 0 to 1.
    pub(crate) fn is_share(self) -> bool {
        self.unit() == "%" && self != Metric::PeakCacheLoad
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Metric, Error> {
        let all = || Metric::ALL.iter().copied();
        let found = all().find(|metric| metric.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::new(unknown("figure", name, all().map(Metric::name))))
    }
}
