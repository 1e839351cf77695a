//! Sweeps: their axes, results, journal, report and verb.

mod axes;
#[cfg(feature = "cli")]
mod command;
mod journal;
mod report;
mod results;

use crate::common::{Place, contents, overrides};
use stampede_sim::analysis::sweep::{Grid, Sweep};
use stampede_sim::report::Folder;
use stampede_sim::{Failure, Found, Preset, Read, Request, Result, Scenario, Strategy, Value};
use std::collections::BTreeMap;
use std::path::Path;

/// One key that expires three times. A run takes microseconds.
const SMALL: &str = r#"
duration = "10s"
start = "warm"
runs = 4
traffic = { rps = 200 }
cache = { ttl = "3s" }
db = { query = "50ms", cores = 4, cpu_share = 0, pool = 100 }
strategy = [{ preset = "naive" }, { preset = "xfetch" }]
"#;

/// `changes` are `PATH=VALUE`, apart by spaces. So are the axes of the functions below.
fn small(changes: &str) -> Scenario {
    Scenario::parse(SMALL, Path::new("small.toml"), &overrides(changes.split_whitespace())).unwrap()
}

fn grid(scenario: &Scenario, axes: &str) -> Result<Grid> {
    Grid::new(scenario, axes.split_whitespace().map(str::parse).collect::<Result<Vec<_>>>()?)
}

pub fn sweep(scenario: &Scenario, axes: &str) -> Sweep {
    grid(scenario, axes).unwrap().run().unwrap()
}

/// At its second point the naive strategy queues more loads than can drain, and the mutex does not.
fn overloaded() -> Sweep {
    let scenario = small("db.pool=1 db.pool_timeout=none db.query=500ms");
    sweep(&scenario.with_strategies([Preset::Naive, Preset::Mutex]), "traffic.rps=0.5,1000")
}

/// The files that a sweep writes, apart from its charts.
fn files(sweep: &Sweep) -> BTreeMap<String, String> {
    let place = Place::empty();
    Folder::create(place.root()).unwrap().write_data(sweep).unwrap();
    contents(place.root())
        .into_iter()
        .map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap()))
        .collect()
}

/// Look-aside, as a user would write it.
struct LookAside;

impl Strategy for LookAside {
    async fn read(&self, req: &Request<'_>, _: Found) -> Result<Value, Failure> {
        req.load().await
    }

    fn chance(&self, _: &Read<'_>) -> f64 {
        0.0
    }
}
