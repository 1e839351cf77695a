//! From a dashboard's export to the series that `[observed]` names.

use super::graph::{Graph, Samples};
use super::unit::Measure;
use crate::engine::Time;
use crate::error::{Error, Result};
use crate::scenario::{Observation, Observed, Signal};
use jiff::civil::DateTime;

const MOST_BUCKETS: i64 = 1_000_000;
/// No real p99 is as low as this, in milliseconds.
const LOWEST_P99_MS: f64 = 0.2;

impl Observed {
    /// The run starts when the traffic's own file does, if both are dated, and otherwise at the first row.
    pub(super) fn read(
        &self,
        graph: &Graph,
        traffic_started: Option<DateTime>,
        cores: u32,
    ) -> Result<Observation> {
        if self.p99_ms.is_some() && self.p99_s.is_some() {
            return Err(Error::about("observed.p99_s", "give this or `p99_ms`, not both"));
        }
        let bucket_of = |at: Time| (at + graph.bucket.scaled(0.5)).steps_of(graph.bucket);
        let buckets = graph.times.last().map_or(0, |last| bucket_of(*last)) + 1;
        if buckets > MOST_BUCKETS {
            return Err(Error::about("observed.file", "may span a million buckets at most"));
        }
        let dates = graph.started.zip(traffic_started);
        let start = dates.map_or(0.0, |(own, run)| own.duration_since(run).as_secs_f64());
        let mut incident = Observation {
            start: Time::from_secs(start),
            step: graph.bucket,
            run_started: traffic_started.or(graph.started),
            series: Vec::new(),
            readings: Vec::new(),
            skipped: graph.skipped,
            unused: graph.unused.clone(),
            bounds: 0,
        };
        let columns = [
            ("db_cpu", &self.db_cpu, Signal::DbCpu),
            ("hit_ratio", &self.hit_ratio, Signal::HitRatio),
            ("p99_ms", &self.p99_ms, Signal::P99Ms),
            ("p99_s", &self.p99_s, Signal::P99Ms),
            ("failed_rps", &self.failed_rps, Signal::FailedRps),
        ];
        for (key, column, signal) in columns {
            let Some(column) = column else { continue };
            let fault = |cause: &str| Error::about(format!("observed.{key}"), cause);
            let series = graph.series(column).map_err(|error| fault(error.message()))?;
            let (factor, unit) = unit_of(key, signal, &series, cores).map_err(fault)?;
            let mut values = vec![None; buckets as usize];
            for (at, value) in series.values.iter().filter_map(|(at, value)| Some((*at, (*value)?))) {
                let earlier = values[bucket_of(at) as usize].replace(value * factor);
                incident.unused.add(earlier.is_some().into(), "value(s) with a later one in the same bucket");
            }
            let gaps = values.iter().filter(|value| value.is_none()).count();
            incident.unused.add(gaps as u64, "bucket(s) with no value");
            series.unused.0.iter().for_each(|kind| incident.unused.add(kind.count, kind.what));
            incident.bounds += series.bounds;
            if let Some((line, cause)) = series.skipped.first {
                incident.skipped.add(series.skipped.lines - graph.skipped.lines, line, cause);
            }
            incident.series.push((signal, values));
            incident.readings.push(format!("{key} {unit}"));
        }
        if incident.series.is_empty() {
            return Err(Error::about(
                "observed",
                "needs a series: `db_cpu`, `hit_ratio`, `p99_ms` or `failed_rps`",
            ));
        }
        Ok(incident)
    }
}

/// The factor that turns a series into its signal's own unit, and the unit that it was taken to have.
/// A unit in the cells decides.
fn unit_of(
    key: &str,
    signal: Signal,
    series: &Samples,
    cores: u32,
) -> Result<(f64, &'static str), &'static str> {
    let values = || series.values.values().flatten().copied();
    let highest = values().reduce(f64::max).ok_or("that series has no value")?;
    let is_share = matches!(signal, Signal::DbCpu | Signal::HitRatio);
    match (signal, series.measure) {
        (_, Some(Measure::Share)) if is_share && highest <= 1.05 => Ok((1.0, "in per cent")),
        (_, None) if is_share && highest <= 1.0 => Ok((1.0, "from 0 to 1")),
        (Signal::DbCpu, None) if highest <= f64::from(cores) => {
            Err("its values could be cores or per cent; export them with a % sign, or from 0 to 1")
        }
        (_, None) if is_share && highest <= 105.0 => Ok((0.01, "in per cent")),
        (_, None | Some(Measure::Share)) if is_share => {
            Err("its values pass 100%; export a share of the whole")
        }
        (Signal::P99Ms, Some(Measure::Milliseconds)) => Ok((1.0, "in the unit of its cells")),
        (Signal::P99Ms, None) if key == "p99_s" => Ok((1e3, "in seconds")),
        (Signal::P99Ms, None) if values().any(|ms| ms > 0.0 && ms < LOWEST_P99_MS) => {
            Err("its values look like seconds; if they are, name it as `p99_s`")
        }
        (Signal::P99Ms, None) => Ok((1.0, "in milliseconds")),
        (Signal::FailedRps, None | Some(Measure::PerSecond)) => Ok((1.0, "per second")),
        (Signal::FailedRps, Some(Measure::PerMinute)) => Ok((1.0 / 60.0, "per minute")),
        _ => Err("that series has the unit of something else"),
    }
}
