//! What the user says about a file, where it does not say it itself.

use serde::{Deserialize, Serialize};
use std::fmt;

/// How to read a file. A column or a series is given by its name, or by its number counted from 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The column of times.
    pub time: Option<String>,
    /// The column of keys.
    pub key: Option<String>,
    /// The column that says `get`, `set` and the like, or `none`.
    pub operation: Option<String>,
    /// The column that says how many requests a row stands for, or `none`.
    pub count: Option<String>,
    /// Which series of a graph to take, or `sum` for all together.
    pub series: Option<String>,
    /// What its values count.
    pub unit: Option<Unit>,
    /// If there are any of these patterns, such as `product:*`, only keys that match one are taken.
    pub include: Vec<String>,
    /// Keys that match one of these are left out.
    pub exclude: Vec<String>,
}

/// What the values of a rate file count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Unit {
    /// Requests per second
    PerSecond,
    /// Requests per minute
    PerMinute,
    /// Requests from one row's time to the next, as CloudWatch's sums are
    PerBucket,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Unit::PerSecond => "per-second",
            Unit::PerMinute => "per-minute",
            Unit::PerBucket => "per-bucket",
        })
    }
}
