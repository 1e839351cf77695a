//! What a file says about traffic, once it has been read.

use super::{Point, Skipped, Trace, Unused};
use crate::engine::Time;
use jiff::civil::DateTime;
use std::fmt;
use std::sync::Arc;

/// What a file says about traffic.
#[derive(Clone, Debug, PartialEq)]
pub enum Capture {
    /// Every request.
    Trace(Arc<Trace>),
    /// Only their rate.
    Rates(Arc<Rates>),
}

impl Capture {
    /// The trace, if it is one.
    pub fn trace(&self) -> Option<&Trace> {
        if let Capture::Trace(trace) = self { Some(trace) } else { None }
    }

    /// The lines that could not be read.
    pub fn skipped(&self) -> Skipped {
        match self {
            Capture::Trace(trace) => trace.skipped(),
            Capture::Rates(rates) => rates.skipped,
        }
    }
}

/// The request rate over time, as a file gave it.
#[derive(PartialEq)]
#[non_exhaustive]
pub struct Rates {
    /// From time zero. Each value holds for its bucket, and a straight line bridges a gap.
    pub points: Vec<Point>,
    /// Time zero as the file wrote it, if that was a date.
    pub started: Option<DateTime>,
    /// The usual time from one row to the next.
    pub bucket: Time,
    /// The time in which the file's values counted requests.
    pub period: Time,
    /// How many buckets had no value. Those at either end are left out.
    pub missing: u64,
    /// The lines that could not be read.
    pub skipped: Skipped,
    pub(crate) unused: Unused,
    /// How many cells only gave a bound, such as `>10K`, and were read as that bound.
    pub(crate) bounds: u64,
    /// Neither the file nor the user gave the period.
    pub(crate) is_period_guessed: bool,
    /// As a sentence has it. It names no series, since those names often hold addresses.
    pub(crate) format: String,
}

impl Rates {
    /// Through the end of the last bucket.
    pub fn length(&self) -> Time {
        self.points.last().map_or(Time::ZERO, |last| last.at)
    }

    /// How many requests there were in that time.
    pub(crate) fn requests(&self) -> f64 {
        let between = |[one, next]: &[Point; 2]| (next.at - one.at).as_secs() * one.rps.midpoint(next.rps);
        self.points.array_windows().map(between).sum()
    }
}

impl fmt::Debug for Rates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rates({} in buckets of {})", self.length(), self.bucket)
    }
}
