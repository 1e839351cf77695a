//! The `[traffic]` table.

use super::{Contender, Files, Limits, Piece};
use crate::engine::{Delay, Time, days, micros, secs};
use crate::error::{Error, Result};
use crate::schema::{Detail, FileValue, KeyInfo, Kind, MOST_RPS, keys, words};
use crate::traffic::{Bursts, Cycle, MOST_KEYS, Point, Popularity, Rate, Rates, Trace, Unit};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use toml::Value;

keys! {
    /// The main class of keys. One of `rps`, `curve`, `clients` and `trace` says how much traffic it gets.
    #[non_exhaustive]
    pub struct Traffic {
        /// Reads a second, on average.
        rps: Option<f64> = None, unset(""), range(0.0..=MOST_RPS);
        /// The rate over time: a CSV file, or `[["0s", 100], ["1m", 5000]]`.
        curve: Option<Curve> = None, unset("");
        /// What the file's values count.
        curve_unit: Option<Unit> = None, unset("the file's");
        /// Which of its series: a name, a number or `"sum"`.
        curve_column: Option<String> = None, unset("the only one");
        /// Closed-loop clients.
        ///
        /// Each waits for its answer, thinks, and asks again.
        clients: Option<u32> = None, unset(""), range(1..=1_000_000);
        /// Their pause between requests.
        think: Delay = Delay::Exponential { mean: secs(1) }, range(micros(1)..=days(1));
        /// Requests to replay.
        trace: Option<PathBuf> = None, unset("");
        /// The file's time column, by name or number.
        time_column: Option<String> = None, unset("detected"), advanced();
        /// Its column of keys.
        key_column: Option<String> = None, unset("detected"), advanced();
        /// Its column of operations, or `"none"`.
        operation_column: Option<String> = None, unset("detected"), advanced();
        /// Its column of counts, or `"none"`.
        count_column: Option<String> = None, unset("detected"), advanced();
        /// Replays only keys that match one of these, such as `["product:*"]`.
        include: Vec<String> = Vec::new(), advanced();
        /// Leaves out keys that match one of these.
        exclude: Vec<String> = Vec::new(), advanced();
        /// How many times as fast it plays.
        speed: f64 = 1.0, range(Traffic::SPEEDS);
        /// Whether it starts over at its end.
        looped: bool = false, named("loop");
        /// Multiplies the reads of every class and page.
        scale: f64 = 1.0, range(Traffic::SCALES);
        /// Independent, or evenly spaced.
        arrivals: Arrivals = Arrivals::Poisson;
        /// Bursts on top of the rate.
        bursts: Option<Bursts> = None, unset("");
        /// A daily cycle on top of the rate.
        daily: Option<Cycle> = None, unset("");
        /// How many keys there are.
        keys: u32 = 1, range(1..=MOST_KEYS);
        /// The key of rank r is read in proportion to r^−zipf. 0 is uniform.
        zipf: Option<f64> = None, unset("`1.0`"), range(0.0..=40.0);
        /// The hottest key's share of the reads, in place of `zipf`. State `keys` too.
        ///
        /// Without them, 10 / share keys are guessed.
        hottest_share: Option<f64> = None, unset(""), range(0.0..=1.0);
        /// `[[1, 0.3], [100, 0.8]]` gives the hottest key 30% and the top hundred 80%. The rest follow `zipf`.
        ///
        /// The keys that a pair adds are equally popular.
        top_shares: Vec<(u32, f64)> = Vec::new(), advanced();
        /// Writes a second, spread over the keys as reads are.
        write_rps: f64 = 0.0, range(0.0..=MOST_RPS);
        /// What a write of any class does to the cached value. Marking starts its stale window.
        on_write: OnWrite = OnWrite::Delete;
        /// How many commands a read or write of a big value counts as.
        weight: f64 = 1.0, range(0.01..=1e6), advanced();
        /// Pins the main class, as [`Class::strategy`](super::Class::strategy) does.
        strategy: Option<Contender> = None, advanced();
        /// The main class's own limits.
        limits: Limits = Limits::new(), advanced();
    }
    and {
        /// What the curve's file holds. Reading or building a scenario fills this in.
        pub rates: Option<Arc<Rates>>;
        /// Requests to replay. Reading or building a scenario fills this in from `trace`.
        pub recording: Option<Arc<Trace>>;
        /// What `keys` was taken to be, if nobody stated it.
        inferred_keys: Option<u32>;
        pub(crate) files: Files;
    }
}

impl Traffic {
    /// The name of this class in events and results.
    pub const CLASS_NAME: &str = "main";

    pub(super) const SPEEDS: RangeInclusive<f64> = 1e-3..=1e6;
    pub(super) const SCALES: RangeInclusive<f64> = 1e-4..=1e6;

    /// Where only the hottest key's share is known, that key is taken to be ten times as popular as the average.
    pub(super) fn infer_keys(&mut self) {
        if let Some(share) = self.hottest_share.filter(|share| self.keys == 1 && (1e-7..1.0).contains(share))
        {
            self.keys = (10.0 / share).round() as u32;
            self.inferred_keys = Some(self.keys);
        }
    }

    pub(super) fn has_inferred_keys(&self) -> bool {
        self.inferred_keys == Some(self.keys)
    }

    /// The Zipf exponent in force.
    pub fn exponent(&self) -> f64 {
        let implied = || self.hottest_share.map(|share| Popularity::exponent_for(self.keys, share));
        self.zipf.or_else(implied).unwrap_or(1.0)
    }

    /// The mean requests per second over `duration`, with `scale`. For closed-loop clients, when all hit.
    pub fn mean_rps(&self, duration: Time) -> f64 {
        self.planned_rate(duration).expected(Time::ZERO, duration) / duration.as_secs() * self.scale
    }

    /// The corners of the curve, wherever they were stated.
    pub(crate) fn points(&self) -> &[Point] {
        match (&self.curve, &self.rates) {
            (Some(Curve::Points(points)), _) => points,
            (Some(Curve::File(_)), Some(rates)) => &rates.points,
            _ => &[],
        }
    }

    /// Whether requests come independently of one another, so that plain hits can be skipped.
    pub(crate) fn is_poisson(&self) -> bool {
        self.arrivals == Arrivals::Poisson && self.clients.is_none() && self.recording.is_none()
    }

    pub(crate) fn popularity(&self) -> Popularity {
        match &self.recording {
            Some(trace) => trace.popularity(self.looped),
            None => Popularity::zipf_below(&self.top_shares, self.keys, self.exponent()),
        }
    }

    /// The rate before any shape and `scale`. For a curve it is the first above zero, and for clients and traces
    /// only a summary.
    pub(crate) fn base_rps(&self) -> f64 {
        let replayed = self.recording.as_ref().map(|trace| trace.mean_rps() * self.speed);
        let closed = self.clients.map(|clients| f64::from(clients) / self.think.mean().as_secs());
        let first = || self.points().iter().map(|point| point.rps).find(|rps| *rps > 0.0);
        self.rps.or(replayed).or(closed).or_else(first).unwrap_or(0.0)
    }

    /// What the curve and the daily cycle multiply its rate and those of the pages by. In a `piece` of a long run
    /// they have been going on for some time, and the curve repeats.
    pub(crate) fn shape(&self, duration: Time, piece: Option<&Piece>) -> Rate {
        let corners =
            piece.map_or_else(|| self.points().to_vec(), |piece| piece.repeated(self.points(), duration));
        let base = self.base_rps();
        let curve = match corners.is_empty() {
            true => Rate::constant(1.0),
            false => Rate::through(corners.into_iter().map(|point| (point.at, point.rps / base))),
        };
        let from = piece.map_or(Time::ZERO, |piece| piece.from);
        self.daily.iter().fold(curve, |curve, cycle| {
            let peak_at = cycle.peak_at - (from - from.floor_to(cycle.period));
            curve.times(&Cycle { peak_at, ..*cycle }.shape(duration))
        })
    }

    /// The rate before bursts and `scale`.
    pub(crate) fn planned_rate(&self, duration: Time) -> Rate {
        self.shape(duration, None).scaled(self.base_rps())
    }
}

/// The rate over time. It is level before its start and after its end.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Curve {
    /// Straight lines through these points.
    Points(Vec<Point>),
    /// A CSV file of times and rates, as Grafana and CloudWatch export.
    File(PathBuf),
}

impl FileValue for Curve {
    fn kind() -> Kind {
        Kind::File
    }

    fn read(value: Value, key: &KeyInfo) -> Result<Curve> {
        let as_table = |point: Value| match point.as_array().map(Vec::as_slice) {
            Some([at, rps]) => {
                Value::Table([("at".into(), at.clone()), ("rps".into(), rps.clone())].into_iter().collect())
            }
            _ => point,
        };
        match value {
            Value::String(path) => Ok(Curve::File(path.into())),
            Value::Array(points) => {
                Vec::read(Value::Array(points.into_iter().map(as_table).collect()), key).map(Curve::Points)
            }
            _ => Err(Error::new(
                "must be the name of a CSV file, or points such as [[\"0s\", 100], [\"1m\", 5000]]",
            )),
        }
    }

    fn write(&self, detail: Detail) -> Option<Value> {
        match self {
            Curve::Points(points) => points.write(detail),
            Curve::File(path) => path.write(detail),
        }
    }
}

words!(Arrivals, OnWrite, Unit);

/// How requests are spaced, given their rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Arrivals {
    /// Independently, as many separate users send them.
    Poisson,
    /// Evenly, as most load generators do.
    Even,
}

/// What a write to the database does to the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnWrite {
    /// It deletes the value. A stale copy stays.
    Delete,
    /// It stores the new value.
    Update,
    /// Nothing: the old value lives out its TTL.
    Ignore,
    /// The value expires, and its stale window starts.
    MarkStale,
}
