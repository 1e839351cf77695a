//! Each feature of the world and each part of a strategy, on a timeline that can be worked out by hand.
//!
//! Unless a test says otherwise, the cache starts cold and no request comes but those of its script. A command
//! takes 1 ms, a query 100 ms, and a value is fresh for 10 s. So a lone miss reads at 0, queries from 1 to 101,
//! stores at 101 and is answered at 102 ms. After a warm start, values are expired from 10,001 ms on.

mod breakers;
mod classes;
mod connections;
mod errors;
mod events;
mod failover;
mod hurt_redis;
mod libraries;
mod lifetimes;
mod local_caches;
mod locks;
mod pages;
mod retries;
mod stacks;
mod warming;
mod work;
mod writes;

use crate::common::overrides;
use stampede_sim::simulation::Figures;
use stampede_sim::{Metric, Run, Scenario, simulate};

const QUIET: &str = r#"
    duration = "60s"
    start = "cold"
    traffic = { rps = 1e-6 }
    cache = { ttl = "10s", capacity = "none" }
    db = { query = "100ms", cores = 8, cpu_share = 0, pool = 100000 }
"#;

/// `strategy` is a preset and then its `part=value`s, `world` is `path=value`s, and `script` is events such as
/// `10ms flush share=0.5`, with `;` between them. `10ms read 3` is three reads of the hottest key in that instant.
fn scenario(strategy: &str, world: &str, script: &str) -> stampede_sim::Result<Scenario> {
    let mut changes =
        vec!["strategy=[{}]".into(), format!("event=[{}]", "{},".repeat(steps(script).count()))];
    changes.extend(format!("preset={strategy}").split(' ').map(|part| format!("strategy.{part}")));
    changes.extend(world.split_whitespace().map(String::from));
    for (number, step) in (1..).zip(steps(script)) {
        let keys = match step.split(' ').collect::<Vec<_>>()[..] {
            [at, "read"] => format!("at={at} kind=spike over=0s requests=1"),
            [at, "read", count, ref rest @ ..] => {
                format!("at={at} kind=spike over=0s requests={count} {}", rest.join(" "))
            }
            [at, kind, ref rest @ ..] => format!("at={at} kind={kind} {}", rest.join(" ")),
            _ => panic!("`{step}` needs a time and a kind"),
        };
        changes.extend(keys.split_whitespace().map(|key| format!("event.{number}.{key}")));
    }
    Scenario::parse(QUIET, "timeline".as_ref(), &overrides(changes))
}

fn steps(script: &str) -> impl Iterator<Item = &str> {
    script.split(';').map(str::trim).filter(|step| !step.is_empty())
}

/// The same run with and without hit skipping.
struct Played([Run; 2]);

#[track_caller]
fn play(strategy: &str, world: &str, script: &str) -> Played {
    let mut scenario = scenario(strategy, world, script).unwrap();
    Played([false, true].map(|every_request| {
        scenario.every_request = every_request;
        simulate(&scenario, &scenario.strategies[0], 1).unwrap()
    }))
}

impl Played {
    /// `failed=0` is exact, and `hits=1000±120` allows for chance: four standard deviations, unless a test says why not.
    #[track_caller]
    fn gives(&self, expected: &str) -> &Self {
        for run in &self.0 {
            compare(&run.figures, expected);
        }
        self
    }

    /// The main class is number 0.
    #[track_caller]
    fn gives_class(&self, class: usize, expected: &str) -> &Self {
        for run in &self.0 {
            compare(&run.classes[class], expected);
        }
        self
    }
}

#[track_caller]
fn compare(figures: &Figures, expected: &str) {
    for claim in expected.split_whitespace() {
        let (metric, value) = claim.split_once('=').unwrap();
        let (value, margin) = value.split_once('±').unwrap_or((value, "1e-9"));
        let found = figures[metric.parse::<Metric>().unwrap()];
        let is_near = (found - value.parse::<f64>().unwrap()).abs() <= margin.parse().unwrap();
        assert!(is_near, "expected {claim}, found {found} in {figures:?}");
    }
}
