//! The `[observed]` table: the graphs of a real incident.

use crate::engine::Time;
use crate::schema::keys;
use crate::traffic::{Skipped, Unused};
use jiff::civil::DateTime;
use std::path::PathBuf;
use std::sync::Arc;

keys! {
    /// The `[observed]` table.
    #[non_exhaustive]
    pub struct Observed {
        /// A dashboard's export of a real incident.
        file: PathBuf = PathBuf::new(), required();
        /// Its series of the database's CPU, by name or number.
        db_cpu: Option<String> = None, unset("");
        /// Its series of the hit ratio.
        hit_ratio: Option<String> = None, unset("");
        /// Its series of the p99.
        p99_ms: Option<String> = None, unset("");
        /// The same, where plain numbers are seconds.
        p99_s: Option<String> = None, unset("");
        /// Its series of failures a second.
        failed_rps: Option<String> = None, unset("");
    }
    and {
        pub(crate) incident: Option<Arc<Observation>>;
    }
}

/// What a dashboard shows and a run can be held against.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "capture"), allow(dead_code, reason = "only the file readers make one"))]
pub(crate) enum Signal {
    DbCpu,
    HitRatio,
    P99Ms,
    FailedRps,
}

/// The observed series, in buckets of one width.
#[derive(Debug, PartialEq)]
pub(crate) struct Observation {
    /// When the first bucket starts, in the time of the run.
    pub start: Time,
    pub step: Time,
    /// What the wall clock showed at the start of the run, if the file is dated.
    pub run_started: Option<DateTime>,
    pub series: Vec<(Signal, Vec<Option<f64>>)>,
    /// How each series was read, in a few words.
    pub readings: Vec<String>,
    pub skipped: Skipped,
    pub unused: Unused,
    /// How many cells only gave a bound, such as `>10 s`, and were read as that bound.
    pub bounds: u64,
}

impl Observation {
    pub fn end(&self) -> Time {
        self.start + self.step * self.series[0].1.len() as i64
    }
}
