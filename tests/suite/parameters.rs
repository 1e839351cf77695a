//! The named parameters of a custom strategy.

use crate::common::{self, Place};
use stampede_sim::Metric::*;
use stampede_sim::analysis::sweep::{Grid, Journal, Vary};
use stampede_sim::analysis::{Control, Search, breakpoint_with, tune_with};
use stampede_sim::report::Report;
use stampede_sim::scenario::{Class, Parameters};
use stampede_sim::{
    Contender, Failure, Found, Preset, Read, Request, Scenario, Start, Strategy, Time, Value,
};
use stampede_sim::{Override, hours, ms, secs, simulate, tune};

/// Sleeps `naps` times before it loads, each time `factor` times as long. So its worst latency is known exactly.
struct Sleepy {
    first_pause: Time,
    factor: f64,
    naps: u32,
}

impl Strategy for Sleepy {
    async fn read(&self, req: &Request<'_>, _: Found) -> Result<Value, Failure> {
        for nap in 0..self.naps {
            req.sleep(self.first_pause.scaled(self.factor.powi(nap as i32))).await?;
        }
        req.load().await
    }

    fn chance(&self, _: &Read<'_>) -> f64 {
        0.0
    }
}

fn declared(its: &mut Parameters<'_>) -> Sleepy {
    Sleepy {
        first_pause: its.time("first_pause", ms(10), ms(1)..=ms(500)),
        factor: its.number("factor", 2.0, 1.0..=4.0),
        naps: its.count("naps", 2, 1..=4),
    }
}

fn sleepy(name: &str) -> Contender {
    Contender::tunable(name, declared)
}

/// A miss takes its naps, and 52 ms for the GET, the query and the SET.
fn scenario() -> Scenario {
    let traffic = Scenario::builder().duration(secs(90)).runs(1).start(Start::Warm).rps(20).ttl(secs(60));
    let system = traffic.query(ms(50)).cores(500).instances(1).pool(500);
    system.horizon(hours(1)).strategy(sleepy("sleepy")).limit(MaxMs, ms(200)).build().unwrap()
}

fn overrides(changes: &str) -> Vec<Override> {
    common::overrides(changes.split_whitespace())
}

fn values(strategy: &Contender) -> String {
    strategy.parameters().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_override_reaches_the_code_and_stays_through_later_ones() {
    let slowest = |scenario: &Scenario| simulate(scenario, &scenario.strategies[0], 1).unwrap()[MaxMs];
    assert_eq!(slowest(&scenario()), 52.0 + 10.0 + 20.0);
    let once = scenario().changed(&overrides("strategy.First-Pause=20ms db.query=60ms")).unwrap();
    let twice = once.changed(&overrides("strategy.factor=3 strategy.naps=3 strategy.jitter=1s")).unwrap();
    assert_eq!(slowest(&twice), 62.0 + 20.0 + 60.0 + 180.0);
    assert_eq!(twice.changed(&[]).as_ref(), Ok(&twice));
    assert_ne!(twice.changed(&overrides("strategy.naps=1")).unwrap(), twice);
}

#[test]
fn a_path_chooses_among_strategies_as_it_does_for_a_part() {
    let mut all = scenario().with_strategies([Preset::Mutex.into(), sleepy("a"), sleepy("v1.2")]);
    all.traffic.strategy = Some(sleepy("main"));
    all.classes =
        ["free", "nav"].map(|name| Class { name: name.into(), rps: 1.0, ..Class::default() }).into();
    all.classes[1].strategy = Some(sleepy("pinned"));
    let changes = "strategy.factor=3 strategy.v1.2.naps=4 strategy.2.first_pause=5ms \
        traffic.strategy.naps=1 class.nav.strategy.factor=1.5 class.strategy.naps=3";
    let changed = all.changed(&overrides(changes)).unwrap();
    let found: Vec<_> =
        changed.strategies.iter().chain(changed.pinned_strategies().flatten()).map(values).collect();
    assert_eq!(found, ["", "5ms 3 2", "10ms 3 4", "10ms 2 1", "10ms 1.5 3"]);
    let error = all.changed(&overrides("strategy.mutex.factor=3")).unwrap_err();
    assert!(error.message().contains("unknown key `factor`"), "{error}");
}

#[test]
fn a_bad_value_or_name_is_refused() {
    for (change, message) in [
        ("strategy.first_pause=1s", "strategy.first_pause: must be from 1ms to 500ms, not 1s"),
        ("strategy.first_pause=10", "strategy.first_pause: `10` needs a unit"),
        ("strategy.factor=nan", "strategy.factor: must be from 1 to 4, not NaN"),
        ("strategy.naps=1.5", "strategy.naps: must be a whole number"),
        ("strategy.facter=2", "strategy.facter: unknown key `facter`; did you mean `factor`?"),
    ] {
        let error = scenario().changed(&overrides(change)).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_bad_declaration_is_refused() {
    for (name, default, range, message) in [
        ("beta", 1.0, 0.0..=2.0, "every strategy has this key"),
        ("my.key", 1.0, 0.0..=2.0, "only lower-case letters"),
        ("factor", 1.0, 0.0..=2.0, "is declared twice"),
        ("mine", 3.0, 0.0..=2.0, "must be from 0 to 2, not 3"),
        ("mine", 1.0, 2.0..=0.0, "needs a finite range"),
        ("mine", 1.0, 0.0..=f64::INFINITY, "needs a finite range"),
    ] {
        let bad = Contender::tunable("bad", move |its| {
            its.number(name, default, range.clone());
            declared(its)
        });
        let error = scenario().with_strategies([bad]).validate().unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(message), "{error}");
    }
}

#[test]
fn a_saved_scenario_has_the_values_and_is_not_run_without_the_code() {
    for text in [scenario().to_toml().unwrap(), scenario().to_short_toml().unwrap()] {
        assert!(text.contains("first_pause = \"10ms\"\nfactor = 2.0\nnaps = 2\n"), "{text}");
        assert!(Scenario::from_toml(&text).unwrap_err().message().contains("Rust code"));
    }
}

#[test]
fn a_sweep_varies_them_and_resumes_only_from_the_same_values() {
    let folder = Place::empty();
    for (first_pause, expected) in [(10, [62.0, 82.0, 202.0]), (20, [72.0, 112.0, 352.0])] {
        let scenario =
            scenario().changed(&overrides(&format!("strategy.first_pause={first_pause}ms"))).unwrap();
        let grid = Grid::new(&scenario, [Vary::log("strategy.naps", 1, 4, 4).unwrap()]).unwrap();
        let sweep = Journal::open(&grid, folder.root()).unwrap().finish(&Control::new()).unwrap();
        let slowest = sweep.points().map(|point| point.unwrap().outcomes[0].estimate(MaxMs).mean);
        let slowest: Vec<f64> = slowest.collect();
        assert_eq!([slowest[0], slowest[1], slowest[3]], expected);
    }
}

#[test]
fn a_breakpoint_is_found_for_one() {
    let vary = Vary::linear("strategy.first_pause", ms(10), ms(100), 10).unwrap();
    let beside_a_preset = scenario().with_strategies([Preset::Naive.into(), sleepy("sleepy")]);
    let found = breakpoint_with(&beside_a_preset, Some(&vary), &Control::new()).unwrap();
    // 52 ms and three first pauses make 200 ms at 49.3 ms.
    let edge = found.strategy("sleepy").unwrap();
    assert_eq!([&edge.holds, &edge.breaks].map(|end| end.as_ref().unwrap().value), [0.04, 0.05]);
}

#[test]
fn tune_keeps_the_values_that_meet_the_limits() {
    let tuning = tune(&scenario()).unwrap();
    assert!(tuning.passed() && tuning.choice.changes.is_empty());
    assert_eq!(tuning.choice.strategy, tuning.scenario.strategies[0]);
    assert!(!tuning.baseline.strategy.is_custom());
}

#[test]
fn tune_changes_the_fewest_parameters_by_the_least() {
    // 450 ms of naps must become 148 ms or less, which only a shorter first pause can do alone.
    // Its steps are 1, 2.17, 4.73, 10.3, 22.4, 48.6, 106, 230 and 500 ms.
    let slow = scenario().changed(&overrides("strategy.first_pause=150ms strategy.stale_for=1s")).unwrap();
    let tuning = tune(&slow).unwrap();
    assert_eq!(values(&tuning.tuned().unwrap().strategies[0]), "48.6ms 2 2");
    assert_eq!(
        tuning.summary().verdict[0],
        "The simplest way to meet the limits: keep your strategy `sleepy`; and set strategy.first_pause to 48.6ms."
    );

    // One nap of 1 ms takes two changes.
    let strict = tune(&slow.changed(&overrides("limits.max_ms=53.5")).unwrap()).unwrap();
    assert_eq!(values(&strict.tuned().unwrap().strategies[0]), "1ms 2 1");
    assert!(!tune(&slow.changed(&overrides("limits.max_ms=50")).unwrap()).unwrap().passed());
}

#[test]
fn tune_takes_the_values_that_it_is_given_and_one_strategy_at_a_time() {
    let search =
        Search { vary: vec![Vary::list("strategy.first_pause", ["60ms", "40ms"])], ..Search::default() };
    let tuning = tune_with(&scenario(), &search, &Control::new()).unwrap();
    assert_eq!(values(&tuning.tuned().unwrap().strategies[0]), "40ms 2 2");
    let error = tune(&scenario().with_strategies([sleepy("a"), sleepy("b")])).unwrap_err();
    assert!(error.message().contains("one at a time"), "{error}");
}
