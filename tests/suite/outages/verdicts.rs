//! What `check`, `drill` and `tune` make of failovers, idle connections and breakers.

use crate::common::{assert_near, in_repository, overrides};
use stampede_sim::analysis::{Part, Search, Trouble, drill_with, tune_with};
use stampede_sim::{Metric, Preset, Scenario, check, simulate};

fn case(name: &str, changes: &[&str]) -> Scenario {
    Scenario::read(in_repository(&format!("tests/data/verdicts/{name}.toml")), &overrides(changes)).unwrap()
}

/// The figure by which the scenario's one strategy fails, if it does.
fn broken(scenario: &Scenario) -> Option<Metric> {
    let checked = check(scenario).unwrap();
    let (_, verdict) = checked.iter().next().unwrap();
    (!verdict.passed()).then(|| verdict.decisive().metric)
}

#[test]
#[ignore = "takes several seconds"]
fn a_failover_breaks_a_limit_on_revocations() {
    for seed in 1..=5 {
        assert_eq!(
            broken(&case("lost-deletes", &[&format!("seed={seed}"), "horizon=1h"])),
            Some(Metric::MaxStaleS)
        );
    }
}

#[test]
#[ignore = "takes half a minute"]
fn pools_that_do_not_fit_fail_once_they_have_grown() {
    let with = |changes: &[&str]| broken(&case("idle-connections", changes).with_strategies([Preset::Mutex]));
    for seed in 1..=5 {
        assert_eq!(with(&[&format!("seed={seed}")]), Some(Metric::Failed));
    }
    for cure in ["db.pool=2", "db.pooler=20", "db.idle_timeout=10s"] {
        assert_eq!(with(&[cure, "horizon=1d"]), None, "{cure}");
    }
}

/// A write comes once a day, so no short run would meet one by chance.
#[test]
fn the_failover_drill_loses_a_delete_that_a_hang_does_not() {
    let rare = [
        "event=[]",
        "traffic.keys=100",
        "traffic.rps=200",
        "traffic.write_rps=1e-5",
        "limits={max_outdated_s=20}",
    ];
    let troubles = [Trouble::RedisHang, Trouble::Failover];
    let drill = drill_with(&case("lost-deletes", &rare), &troubles, &Default::default()).unwrap();
    assert_eq!(
        troubles.map(|trouble| drill
            .trial(&drill.scenario.strategies[0].name, trouble)
            .unwrap()
            .verdict
            .passed()),
        [true, false]
    );
}

/// Each request waits twice for a timeout that is already short, and that fills the workers.
#[test]
fn tune_finds_a_breaker_where_timeouts_fill_the_workers() {
    let text = "duration = '1m'\nhorizon = '1h'\ntraffic.rps = 100\ncache = { ttl = '5m', timeout = '100ms' }\n\
        db = { query = '2ms', cores = 8, pool = 10 }\napp = { instances = 1, workers = 10 }\nlimits.worst_p99_ms = 400";
    let vary = vec!["strategy.local_ttl=none".parse().unwrap()];
    let search = Search { vary, drills: vec![Trouble::Failover], ..Search::default() };
    let tuning = tune_with(&Scenario::from_toml(text).unwrap(), &search, &Default::default()).unwrap();
    assert_eq!(tuning.choice.parts, [Part::Change("cache.breaker".into())]);
    assert_eq!(tuning.tuned().unwrap().cache.breaker.map(|breaker| breaker.after), Some(5));
}

#[test]
fn a_cold_start_that_waits_for_warming_gets_all_its_requests() {
    for (name, rps) in [("lost-requests", 2050.0), ("lost-requests-2", 1042.0)] {
        let scenario = case(name, &["duration=10s"]);
        assert_near(
            simulate(&scenario, &scenario.strategies[0], 1).unwrap()[Metric::Requests],
            rps * 10.0,
            0.04,
        );
    }
}
