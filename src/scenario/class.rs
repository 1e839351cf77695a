//! Further classes of keys, and pages that read several of them.

use super::{Contender, Limits};
use crate::engine::{Delay, Time, days, micros, ms};
use crate::error::{Error, Result};
use crate::schema::{
    Detail, FileValue, KeyInfo, Kind, LONGEST_LIFE, MOST_OF_A_RESOURCE, MOST_RPS, keys, words,
};
use crate::traffic::MOST_KEYS;
use serde::{Deserialize, Serialize};
use toml::Value;

keys! {
    /// A `[[class]]` table: more keys, with Poisson traffic of their own, on the same pools and workers.
    pub struct Class {
        /// Its name in events and results.
        name: String = String::new(), required();
        /// An uncached request is a query. An absent key is not in the database, and is cached only under a
        /// `negative_ttl`.
        kind: ClassKind = ClassKind::Cached;
        /// Reads a second. It may be 0 if a page or a spike reads the class.
        rps: f64 = 0.0, range(0.0..=MOST_RPS);
        /// How many keys it has.
        keys: u32 = 1, range(1..=MOST_KEYS);
        /// How uneven their popularity is.
        zipf: f64 = 1.0, range(0.0..=40.0);
        /// Its own TTL.
        ttl: Option<Time> = None, unset("the strategy's"), range(ms(1)..=LONGEST_LIFE);
        /// Its own query time.
        query: Option<Delay> = None, unset("`db.query`"), range(micros(1)..=days(1));
        /// Its own work after the query.
        compute: Option<Delay> = None, unset("`app.compute`"), range(micros(1)..=days(1));
        /// Own connections, for an uncached class such as job workers.
        pool: Option<u32> = None, range(1..=MOST_OF_A_RESOURCE), advanced();
        /// Writes a second.
        write_rps: f64 = 0.0, range(0.0..=MOST_RPS);
        /// How many commands a read or write of a big value counts as.
        weight: f64 = 1.0, range(0.01..=1e6), advanced();
        /// Pins it: `{ preset = "swr", ... }`. The compared strategies apply to the other classes.
        strategy: Option<Contender> = None, advanced();
        /// Its own limits, such as `{ max_stale_s = 0 }`.
        limits: Limits = Limits::new(), advanced();
    }
}

keys! {
    /// A `[[page]]` table: one request that reads several keys, on one worker and under one timeout.
    pub struct Page {
        /// Its name in results.
        name: String = String::new(), required();
        /// Requests a second.
        rps: f64 = 0.0, required(), range(1e-6..=MOST_RPS);
        /// How many keys of each class: `{ product = 4, nav = 1 }`. 1,000 in all at most.
        reads: Vec<(String, u32)> = Vec::new(), required(), range(1..=Page::MOST_READS);
        /// All at once, or in the order written.
        order: ReadOrder = ReadOrder::Parallel;
        /// Whether its keys of one class are read together, and their misses are one query.
        batch: bool = false, advanced();
        /// Its own time on the worker.
        work: Option<Delay> = None, unset("`app.work`"), range(micros(1)..=days(1)), advanced();
        /// Its own limits.
        limits: Limits = Limits::new(), advanced();
    }
}

impl Page {
    pub(super) const MOST_READS: u32 = 1000;

    /// How many keys of this class it reads.
    pub fn reads_of(&self, class: &str) -> u32 {
        self.reads.iter().find(|(name, _)| name == class).map_or(0, |(_, count)| *count)
    }
}

impl FileValue for Vec<(String, u32)> {
    fn kind() -> Kind {
        Kind::Map(Box::new(Kind::Count))
    }

    fn read(value: Value, key: &KeyInfo) -> Result<Self> {
        let Value::Table(table) = value else {
            return Err(Error::new("must be a table such as { product = 4, nav = 1 }"));
        };
        let read = |(class, count): (String, Value)| {
            let count = u32::read(count, key).map_err(|error| error.under(&class))?;
            Ok((class, count))
        };
        table.into_iter().map(read).collect()
    }

    fn write(&self, _: Detail) -> Option<Value> {
        Some(Value::Table(self.iter().map(|(class, count)| (class.clone(), (*count).into())).collect()))
    }

    fn check(&self, key: &KeyInfo) -> Result<()> {
        self.iter().try_for_each(|(class, count)| key.admit(*count).map_err(|error| error.under(class)))
    }
}

words!(ClassKind, ReadOrder);

/// What kind of keys a class has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ClassKind {
    /// Read through the strategy.
    Cached,
    /// Never cached: each request is a query.
    Uncached,
    /// Not in the database. "No such key" is cached only under a `negative_ttl`.
    Absent,
}

/// How a page reads its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReadOrder {
    /// All at once.
    #[default]
    Parallel,
    /// One after the other, in the order written.
    Serial,
}
