//! What tells the runs of one sweep from those of another.

use crate::error::{Error, Result};
use crate::scenario::{Contender, Curve, Metric, Scenario};
use crate::traffic::Trace;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// The same in every process. If another Rust hashes otherwise, runs are done again and nothing is mixed.
pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Of a grid's identity, and of the code that runs it.
pub(super) fn fingerprint(scenario: &Scenario, grid: impl Hash) -> Result<u64> {
    let has_custom =
        scenario.strategies.iter().chain(scenario.pinned_strategies().flatten()).any(Contender::is_custom);
    let program = has_custom.then(|| std::env::current_exe().and_then(std::fs::read)).transpose();
    let program = program.map_err(|cause| {
        Error::new(format!("cannot read this program, to tell its runs from others: {cause}"))
    })?;
    Ok(hash((env!("CARGO_PKG_VERSION"), env!("STAMPEDE_MODEL"), Metric::ALL, grid, program)))
}

/// Digests the scenarios of a grid's points, and the trace that they share only once.
pub(super) struct Digester<'a> {
    shared: Option<(&'a Arc<Trace>, u64)>,
}

impl<'a> Digester<'a> {
    pub fn new(base: &'a Scenario) -> Self {
        Digester { shared: base.traffic.recording.as_ref().map(|trace| (trace, trace_digest(trace))) }
    }

    /// Of all that a run depends on. A file counts by its content, wherever it lies.
    pub fn digest(&self, mut scenario: Scenario) -> u64 {
        let trace = scenario.traffic.recording.take().map(|own| match self.shared {
            Some((shared, digest)) if Arc::ptr_eq(shared, &own) => digest,
            _ => trace_digest(&own),
        });
        scenario.traffic.trace = None;
        if let Some(rates) = scenario.traffic.rates.take() {
            scenario.traffic.curve = Some(Curve::Points(rates.points.clone()));
        }
        scenario.limits.clear();
        scenario.name = None;
        let custom: Vec<bool> = scenario
            .strategies
            .iter()
            .chain(scenario.pinned_strategies().flatten())
            .map(Contender::is_custom)
            .collect();
        hash((format!("{scenario:?}"), trace, custom))
    }
}

fn trace_digest(trace: &Trace) -> u64 {
    let mut hasher = DefaultHasher::new();
    trace.length().hash(&mut hasher);
    trace.records().for_each(|record| record.hash(&mut hasher));
    trace.absent.as_deref().map(trace_digest).hash(&mut hasher);
    hasher.finish()
}
