//! What happens to the system during a run.

use super::{ClockTime, OutageMode, Traffic};
use crate::engine::{Delay, Time, hours, micros, ms};
use crate::error::{Error, Result, unknown};
use crate::schema::{self, Detail, FileValue, KeyInfo, Keys, Kind, LONGEST_RUN, MOST_INSTANCES};
use crate::schema::{keys, kinds, spelled_as_text, words};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use toml::Value;

const SPANS: RangeInclusive<Time> = Time::ZERO..=LONGEST_RUN;
const LASTING: RangeInclusive<Time> = micros(1)..=LONGEST_RUN;

/// An `[[event]]` table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// When it begins.
    pub at: At,
    /// What happens.
    pub kind: EventKind,
    /// The time from one beginning to the next, if it recurs. It may be random.
    pub every: Option<Delay>,
}

impl Event {
    /// An event that happens once.
    pub fn new(at: impl Into<At>, kind: EventKind) -> Event {
        Event { at: at.into(), kind, every: None }
    }
}

/// When an event begins.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum At {
    /// This long after the start.
    Time(Time),
    /// In the first millisecond in which the hottest key's first entry is expired.
    Expiry,
    /// At a time of day. Reading or building a scenario turns it into the time after the start.
    Clock(ClockTime),
}

impl From<Time> for At {
    fn from(time: Time) -> At {
        At::Time(time)
    }
}

impl FromStr for At {
    type Err = String;

    fn from_str(text: &str) -> Result<At, String> {
        match text {
            "expiry" => Ok(At::Expiry),
            word if word.starts_with(char::is_alphabetic) => Err(unknown("word", word, ["expiry"])),
            clock if clock.contains(':') => clock.parse().map(At::Clock),
            time => time.parse().map(At::Time),
        }
    }
}

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            At::Time(time) => time.fmt(f),
            At::Expiry => f.pad("expiry"),
            At::Clock(time) => time.fmt(f),
        }
    }
}

spelled_as_text!(At, Kind::WordOrTime(vec!["expiry"]), |_, _| Ok(()));

keys! {
    /// The keys that every event has.
    struct Common {
        /// When it begins. `"expiry"` is when the hottest key first expires. With a dated file, `"14:05:00"` works too.
        at: At = At::Expiry, required();
        /// What happens.
        kind: String = String::new(), required();
        /// The time after which it recurs, or `{ mean = "14d" }` for at random. `at` is then `"0s"` unless stated, and at random that means a random first time.
        every: Option<Delay> = None, range(ms(1)..=LONGEST_RUN), advanced();
    }
}

kinds! {
    /// What happens. Where `over` is `None`, it lasts to the end.
    #[non_exhaustive]
    pub enum EventKind {
        /// The cache loses keys, with their copies and locks.
        Flush "flush" {
            /// The share of each class's keys.
            share: f64 = 1.0, range(0.0..=1.0);
            /// Which ones.
            which: Which = Which::Random;
        }
        /// More reads come, at random times within a span.
        Spike "spike" {
            /// How many.
            requests: u64 = 0, required(), range(0..=1_000_000_000);
            /// The span.
            over: Time = ms(1), range(SPANS);
            /// Which keys they ask for.
            to: SpikeTarget = SpikeTarget::Hottest;
            /// Of which class.
            class: String = main_class();
        }
        /// One key is written.
        Write "write" {
            /// Its rank: 1 is the hottest.
            key: u32 = 1;
            /// Its class.
            class: String = main_class();
        }
        /// The cache starts so that one key expires then, or is refreshed early. A warm or cold start moves back in
        /// time for that, with all its keys.
        Expire "expire" {
            /// Its rank: 1 is the hottest.
            key: u32 = 1;
            /// Its class.
            class: String = main_class();
            /// The runs spread the moment over this span. In run 1 it comes at once.
            over: Time = Time::ZERO, range(SPANS);
        }
        /// All keys of a class are written at once, as by a tag or a version prefix.
        Invalidate "invalidate" {
            /// The class.
            class: String = main_class();
        }
        /// There are more or fewer reads: a surge, or a cut. Writes, spikes and retries go on.
        Traffic "traffic" {
            /// The multiple of the usual rate.
            factor: f64 = 0.0, required(), range(0.0..=1e4);
            /// For how long.
            over: Option<Time> = None, range(LASTING);
            /// The time in which the rate gets there, in a straight line. It is part of `over`.
            ramp: Time = Time::ZERO, range(SPANS), advanced();
            /// The one class or page that gets them.
            class: Option<String> = None, unset("all");
        }
        /// Queries that start now take longer.
        SlowDb "slow-db" {
            /// The multiple of the usual time.
            factor: f64 = 0.0, required(), range(0.01..=1e4);
            /// For how long.
            over: Option<Time> = None, range(LASTING);
        }
        /// Queries that end now return an error.
        FailingDb "failing-db" {
            /// The share that fail.
            share: f64 = 1.0, range(0.0..=1.0);
            /// For how long.
            over: Option<Time> = None, range(LASTING);
        }
        /// Redis cannot be reached. It keeps its keys.
        CacheOutage "cache-outage" {
            /// What the application makes of that.
            mode: Option<OutageMode> = None, unset("as `cache.on_error` and `needs_redis` say");
            /// For how long.
            over: Option<Time> = None, range(LASTING);
        }
        /// Redis answers nothing. Commands wait, and run when that ends.
        CacheHang "cache-hang" {
            /// The share of the shards that hang.
            share: f64 = 1.0, range(0.0..=1.0);
            /// For how long.
            over: Option<Time> = None, range(LASTING);
        }
        /// Redis's primary is replaced. What is sent to it meanwhile is lost, deletes included.
        Failover "failover" {
            /// The share of the shards that fail over.
            share: f64 = 1.0, range(0.0..=1.0);
            /// For how long.
            over: Option<Time> = None, range(LASTING);
            /// The replica's lag: what was stored or deleted in this time before is undone.
            loses: Time = Time::ZERO, range(Time::ZERO..=hours(1));
            /// Whether reads work meanwhile, as when the client talks to a replica.
            read_only: bool = false;
        }
        /// The fleet grows or shrinks. New instances are cold.
        Scale "scale" {
            /// How many instances it then has.
            instances: u32 = 0, required(), range(1..=MOST_INSTANCES);
        }
        /// The request that loads the hottest key under a lock dies without unlocking, or else the next one that does.
        Crash "crash" {
            /// The class of that key.
            class: String = main_class(), advanced();
        }
        /// Every instance dies at once, and the cache comes back empty. Requests fail until they are ready again.
        Restart "restart" {
            /// How long they are down before warming starts.
            down_for: Time = Time::ZERO, range(SPANS);
            /// Whether Redis keeps its keys, so that only the instances come back cold.
            keeps_cache: bool = false, advanced();
        }
        /// A release with a cache prefix of its own takes over, instance by instance, once it is ready.
        Deploy "deploy" {
            /// The time from the first instance to the last.
            over: Time = Time::ZERO, range(SPANS);
        }
    }
}

fn main_class() -> String {
    Traffic::CLASS_NAME.into()
}

impl EventKind {
    /// The cache loses everything.
    pub fn flush() -> EventKind {
        EventKind::Flush { share: 1.0, which: Which::Random }
    }

    /// So many more reads of the hottest key, within `over`.
    pub fn spike(requests: u64, over: Time) -> EventKind {
        EventKind::Spike { requests, over, to: SpikeTarget::Hottest, class: main_class() }
    }

    /// The hottest key is written.
    pub fn write() -> EventKind {
        EventKind::Write { key: 1, class: main_class() }
    }

    /// Every kind of request comes at `factor` times its rate, from one instant to the next.
    pub fn traffic(factor: f64, over: Option<Time>) -> EventKind {
        EventKind::Traffic { factor, over, ramp: Time::ZERO, class: None }
    }

    /// The holder of the hottest key's lock dies.
    pub fn crash() -> EventKind {
        EventKind::Crash { class: main_class() }
    }

    /// Its `kind` in a file.
    pub fn name(&self) -> String {
        self.word().into()
    }

    /// For how long it goes on. That is zero for what is over in an instant, and [`Time::NEVER`] for what has no end.
    pub(crate) fn lasts(&self) -> Time {
        let lengths =
            self.keys().iter().zip(self.fields()).filter(|(key, _)| ["over", "down_for"].contains(&key.name));
        let time = |value: Value| value.as_str()?.parse().ok();
        lengths
            .map(|(_, field)| field.written(Detail::All).and_then(time).unwrap_or(Time::NEVER))
            .max()
            .unwrap_or_default()
    }

    pub(super) fn named(word: &str) -> Result<EventKind> {
        let (word, all) = (schema::plain_word(word), EventKind::all());
        let found = all.iter().find(|kind| kind.word() == word).cloned();
        found.ok_or_else(|| Error::about("kind", unknown("word", &word, all.iter().map(EventKind::word))))
    }
}

impl Event {
    fn common(&self) -> Common {
        Common { at: self.at, kind: self.kind.name(), every: self.every }
    }
}

pub(super) fn common_keys() -> &'static [KeyInfo] {
    Common::default().keys()
}

impl FileValue for Event {
    fn kind() -> Kind {
        let of_kinds = EventKind::all().into_iter().flat_map(|kind| kind.keys());
        Kind::Table(common_keys().iter().chain(of_kinds).collect())
    }

    fn read(value: Value, _: &KeyInfo) -> Result<Event> {
        let mut table = schema::plain_table(value, Event::kind().keys())?;
        if table.contains_key("every") {
            table.entry("at").or_insert("0s".into());
        }
        let Common { at, kind, every } = schema::take_keys(Common::default(), &mut table)?;
        let kind = EventKind::named(&kind)?;
        if let Some(stray) = table.keys().find(|name| kind.keys().iter().all(|key| key.name != *name)) {
            return Err(Error::about(stray, format!("a `{}` event has no such key", kind.word())));
        }
        Ok(Event { at, kind: schema::take_keys(kind, &mut table)?, every })
    }

    fn write(&self, detail: Detail) -> Option<Value> {
        let mut table = schema::write_keys(&self.common(), &Common::default(), detail);
        table.extend(schema::write_keys(&self.kind, &EventKind::named(self.kind.word()).ok()?, detail));
        Some(table.into())
    }

    fn check(&self, _: &KeyInfo) -> Result<()> {
        schema::check_keys(&self.common()).and(schema::check_keys(&self.kind))
    }
}

impl Serialize for Event {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write(Detail::All).serialize(serializer)
    }
}

words!(Which, SpikeTarget);

/// Which keys a partial flush takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Which {
    /// Any, as when a node is lost.
    #[default]
    Random,
    /// The most popular of each class.
    Hottest,
}

/// Which keys a spike asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SpikeTarget {
    /// The most popular.
    #[default]
    Hottest,
    /// All, by their popularity.
    All,
}
