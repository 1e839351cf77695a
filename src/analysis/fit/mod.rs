//! A scenario that is like the user's own traffic, and holds none of it.

mod bursts;
mod counts;
mod loads;

pub use loads::Loads;

use super::to_digits;
use crate::engine::{days, ms, secs};
use crate::error::Result;
use crate::scenario::{Arrivals, Class, Files, OnWrite, Scenario};
use crate::traffic::{Capture, ReadOptions, SeenClass, Trace, Zipf};
use counts::Counts;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What [`fit`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// Ready to run. What the file does not show is only a placeholder, and is listed in its `guessed`.
    pub scenario: Scenario,
    /// What the file holds.
    pub capture: Capture,
    /// How the fit compares with a trace.
    pub loads: Option<Loads>,
    /// Whether its report names the patterns of keys, such as `product:*`. At first it does not.
    pub shows_keys: bool,
    pub(crate) file: PathBuf,
    pub(crate) options: ReadOptions,
    /// Of the main class.
    pub(crate) counts: Counts,
    /// The requests of each cached class, the main one first.
    pub(crate) traces: Vec<Arc<Trace>>,
}

/// Estimates a scenario from a trace or a graph. `options` are for a file that needs them. It needs the feature `capture`.
///
/// ```no_run
/// let fit = stampede_sim::analysis::fit("monitor.log", &Default::default())?;
/// println!("{}", fit.to_toml());
/// # Ok::<(), stampede_sim::Error>(())
/// ```
pub fn fit(file: impl AsRef<Path>, options: &ReadOptions) -> Result<Fit> {
    let (file, options) = (file.as_ref().to_path_buf(), options.clone());
    let capture = Files::default().reader(&file)?.capture(&file, &options)?;
    let (traces, counts) = match &capture {
        Capture::Trace(trace) => {
            let traces = by_class(trace);
            let counts = Counts::of_trace(&traces[0]);
            (traces, counts)
        }
        Capture::Rates(rates) => (Vec::new(), Counts::of_rates(rates)),
    };
    let placeholders = Scenario::builder().ttl(secs(60)).query(ms(50)).cores(8).pool(10).instances(1);
    let mut scenario = placeholders
        .duration(counts.duration)
        .rps(to_digits(counts.rps, 4))
        .build()
        .map_err(|error| error.at(file.display()))?;
    let traffic = &mut scenario.traffic;
    traffic.daily = counts.cycle(days(1));
    traffic.bursts = bursts::fit(&counts, traffic.daily);

    let loads = match &capture {
        Capture::Trace(whole) => {
            if traffic.bursts.is_none() && counts.are_even() {
                traffic.arrivals = Arrivals::Even;
            }
            add_classes(&mut scenario, whole, &traces);
            Some(loads::compare(&scenario, whole, &traces)?)
        }
        Capture::Rates(rates) => {
            traffic.zipf = Some(1.0);
            scenario.guessed.extend(rates.is_period_guessed.then(|| "traffic.rps".into()));
            scenario
                .guessed
                .extend(["traffic.keys", "traffic.zipf", "cache.ttl", "db.query"].map(String::from));
            None
        }
    };
    scenario.guessed.extend(["db.cores", "db.pool", "app.instances"].map(String::from));
    Ok(Fit { scenario, capture, loads, shows_keys: false, file, options, counts, traces })
}

fn by_class(trace: &Arc<Trace>) -> Vec<Arc<Trace>> {
    match trace.origin.classes.len() {
        0 | 1 => vec![trace.clone()],
        count => (0..count).filter_map(|class| trace.of_class(class)).map(Arc::new).collect(),
    }
}

/// Gives the scenario the keys, writes, TTL and query time of each class.
fn add_classes(scenario: &mut Scenario, whole: &Trace, traces: &[Arc<Trace>]) {
    let (seen, seconds) = (&whole.origin.classes, scenario.duration.as_secs());
    // A scenario has one kind of write. Deletes cause loads and updates save them, so it is safe to leave those out.
    if seen.iter().any(|class| class.updates > 0) && seen.iter().all(|class| class.deletes == 0) {
        scenario.traffic.on_write = OnWrite::Update;
    }
    for (place, trace) in traces.iter().enumerate() {
        let seen = seen.get(place);
        let kept_share = |seen: &SeenClass| match scenario.traffic.on_write {
            OnWrite::Update => 1.0,
            _ => seen.deletes as f64 / (seen.deletes + seen.updates).max(1) as f64,
        };
        let write_rps = to_digits(writes(trace) * seen.map_or(1.0, kept_share) / seconds, 4);
        let ttl =
            seen.and_then(|seen| seen.freshness.time()).map(|ttl| ttl.clamp(ms(1), Scenario::LONGEST_LIFE));
        let query = seen.and_then(|seen| seen.query).map(|(query, _)| query);
        let keys = if place == 0 {
            let (traffic, Zipf { keys, exponent, top }) = (&mut scenario.traffic, trace.zipf().clone());
            (traffic.keys, traffic.zipf, traffic.top_shares, traffic.write_rps) =
                (keys, Some(exponent), top, write_rps);
            scenario.cache.ttl = ttl.unwrap_or(scenario.cache.ttl);
            scenario.db.query = query.unwrap_or(scenario.db.query);
            ["cache.ttl", "db.query"].map(String::from)
        } else {
            let (name, Zipf { keys, exponent: zipf, .. }) =
                (format!("keys-{}", place + 1), trace.plain_zipf().clone());
            let paths = ["ttl", "query"].map(|key| format!("class.{name}.{key}"));
            let (ttl, query) = (ttl.or(Some(secs(60))), query.or(Some(scenario.db.query)));
            let rps = to_digits(trace.reads() as f64 / seconds, 4);
            scenario.classes.push(Class { name, rps, keys, zipf, ttl, query, write_rps, ..Class::default() });
            paths
        };
        let is_seen = [seen.is_some_and(|seen| seen.freshness.is_seen()), query.is_some()];
        scenario
            .guessed
            .extend(keys.into_iter().zip(is_seen).filter(|(_, is_seen)| !is_seen).map(|(key, _)| key));
    }
    let absent = Class::absent_in(whole, scenario.duration);
    scenario.classes.extend(absent.map(|class| Class { rps: to_digits(class.rps, 4), ..class }));
}

/// Those to keys that the fit has and the trace never reads count too. Such keys get about the share of
/// the traffic that went to keys read once (Good and Turing).
fn writes(trace: &Trace) -> f64 {
    let read_once = trace.reads_by_rank().iter().filter(|reads| **reads == 1).count();
    let share_seen = 1.0 - read_once as f64 / (trace.reads() + 1) as f64;
    (trace.writes() as f64 / share_seen).min(trace.all_writes as f64)
}
