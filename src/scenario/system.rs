//! The `[cache]`, `[db]` and `[app]` tables.

use crate::engine::{Delay, Time, days, hours, micros, ms, secs};
use crate::schema::{LONGEST_LIFE, LONGEST_RUN, MOST_INSTANCES, MOST_OF_A_RESOURCE, MOST_RPS, keys, words};
use serde::{Deserialize, Serialize};

keys! {
    /// The `[cache]` table.
    #[non_exhaustive]
    pub struct CacheSettings {
        /// How long a value is fresh.
        ///
        /// A strategy or class may set its own.
        ttl: Time = Time::ZERO, required(), range(ms(1)..=LONGEST_LIFE);
        /// From a command to its reply, and so the latency of a hit.
        round_trip: Time = ms(1), range(Time::ZERO..=hours(1));
        /// Commands a second that each shard serves, in order.
        capacity: Option<f64> = Some(1e5), range(1.0..=1e9), advanced();
        /// Servers. A key, its copy and its lock live on one.
        shards: u32 = 1, range(1..=16_384), advanced();
        /// How long the application waits for a reply.
        timeout: Option<Time> = None, range(micros(1)..=LONGEST_RUN), advanced();
        /// After that, or in an outage. Open: a read misses, a write is dropped, a lock is granted. Closed: the request fails.
        on_error: OutageMode = OutageMode::Open, advanced();
        /// How many keys fit, with copies and expired values.
        max_keys: Option<u32> = None, range(1..=u32::MAX), advanced();
        /// When full, Redis drops the least recently used key, or refuses stores and locks (`noeviction`).
        eviction: Eviction = Eviction::Lru, advanced();
        /// Stops an instance's commands after timeouts or in an outage. They then fail as `on_error` says.
        breaker: Option<Breaker> = None, unset(""), advanced();
    }
}

keys! {
    /// The `[db]` table.
    #[non_exhaustive]
    pub struct Db {
        /// One query, alone on an idle server.
        query: Delay = Time::ZERO.into(), required(), range(micros(1)..=days(1));
        /// The cores that queries share.
        cores: u32 = 0, required(), range(1..=MOST_OF_A_RESOURCE);
        /// The share of a query that is CPU work. At 0 the database never slows.
        cpu_share: f64 = 1.0, range(0.0..=1.0);
        /// Connections for each app instance.
        pool: u32 = 0, required(), range(1..=MOST_OF_A_RESOURCE);
        /// How long a load waits for one.
        pool_timeout: Option<Time> = Some(secs(30)), range(micros(1)..=LONGEST_RUN);
        /// The CPU time to open a connection, as after an orphaned query or a restart.
        reconnect: Time = Time::ZERO, range(Time::ZERO..=hours(1));
        /// A connection beyond this is refused, and its load fails. Idle ones count.
        max_connections: Option<u32> = None, range(1..=MOST_OF_A_RESOURCE), advanced();
        /// How long a pool keeps an idle connection.
        idle_timeout: Option<Time> = None, range(Time::ZERO..=LONGEST_RUN), advanced();
        /// Connections that all pools share and queue for, as with pgbouncer. Only these reach the server.
        pooler: Option<u32> = None, range(1..=MOST_OF_A_RESOURCE), advanced();
        /// Queries a second, with a burst of as many. The others fail at once, as with an API's 429.
        rate_limit: Option<f64> = None, range(1e-6..=MOST_RPS), advanced();
        /// Stops an instance's queries after errors or timeouts.
        breaker: Option<Breaker> = None, unset(""), advanced();
        /// A query sees only the writes that are older than this.
        replica_lag: Time = Time::ZERO, range(Time::ZERO..=days(1)), advanced();
    }
}

keys! {
    /// A circuit breaker in each instance. While it is open, calls fail at once.
    #[derive(Copy)]
    pub struct Breaker {
        /// So many failures in a row open it.
        after: u32 = 5, range(1..=MOST_OF_A_RESOURCE);
        /// After this long, one trial call closes it or opens it again.
        open_for: Time = secs(10), range(ms(1)..=LONGEST_RUN);
    }
}

keys! {
    /// The `[app]` table.
    #[non_exhaustive]
    pub struct App {
        /// Processes that serve requests. Verdicts need it stated.
        instances: Option<u32> = None, unset("1"), range(1..=MOST_INSTANCES);
        /// How many requests each handles at a time.
        workers: Option<u32> = None, range(1..=MOST_OF_A_RESOURCE);
        /// How long a client waits for an attempt.
        timeout: Option<Time> = None, range(micros(1)..=LONGEST_RUN);
        /// After that the work goes on, stops, or stops but leaves its query running.
        on_timeout: OnTimeout = OnTimeout::Finish;
        /// The mean random pause before each cache command after a request's first.
        lag: Time = Time::ZERO, range(Time::ZERO..=hours(1));
        /// Work after the query that holds no connection, such as rendering.
        compute: Option<Delay> = None, range(micros(1)..=days(1)), advanced();
        /// The time that every request spends on its worker after its reads, hit or not.
        work: Option<Delay> = None, range(micros(1)..=days(1)), advanced();
        /// How often a client tries again, on a random instance.
        retries: u8 = 0, range(0..=30);
        /// The pause before the first retry. It doubles each time.
        retry_backoff: Time = ms(100), range(Time::ZERO..=hours(1));
        /// The share of each pause that is random.
        retry_jitter: f64 = 1.0, range(0.0..=1.0);
    }
}

impl Db {
    /// Whether the pools of so many instances can open more connections than the server takes.
    pub(crate) fn is_oversubscribed(&self, instances: u32) -> bool {
        let all = u64::from(self.pool) * u64::from(instances);
        self.pooler.is_none() && self.max_connections.is_some_and(|most| u64::from(most) < all)
    }
}

impl App {
    /// The number of instances in force.
    pub fn instance_count(&self) -> u32 {
        self.instances.unwrap_or(1)
    }
}

words!(OutageMode, Eviction, OnTimeout);

/// What the application makes of a cache that it cannot reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutageMode {
    /// It goes on: every read misses, every write is lost, and everybody gets the fleet lock.
    #[default]
    Open,
    /// The request fails.
    Closed,
}

/// What a full cache does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Eviction {
    /// It drops the least recently used key.
    #[default]
    Lru,
    /// It refuses new keys and locks, as under Redis's `noeviction`.
    Refuse,
}

/// What becomes of a request's work when its client gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnTimeout {
    /// It goes on, holds its worker, and fills the cache.
    Finish,
    /// It stops, and so does its query.
    Cancel,
    /// It stops and gives up its connection, but the database works on.
    Orphan,
}
