//! `drill` brings out what is known of each strategy, with no rule written for it.

use crate::check::hot_key;
use stampede_sim::analysis::{Drill, Trouble, Trouble::*, drill_with};
use stampede_sim::scenario::{Builder, Class};
use stampede_sim::{Contender, Metric, Override, Preset, drill, ms, secs, simulate};

/// A herd is 200 loads, and each instance's single flight makes 10.
fn guarded_database() -> Builder {
    hot_key().runs(3).limit(Metric::PeakDbRunning, 30).limit(Metric::Failed, 0)
}

fn failures(drill: &Drill, name: &str) -> Vec<Trouble> {
    let fails = |trouble: &Trouble| drill.trial(name, *trouble).is_some_and(|trial| !trial.verdict.passed());
    Trouble::ALL.into_iter().filter(fails).collect()
}

#[test]
fn each_strategy_fails_where_it_is_known_to() {
    let presets = [Preset::Jitter, Preset::Mutex, Preset::Singleflight, Preset::Xfetch];
    let drill = drill(&guarded_database().build().unwrap().with_strategies(presets)).unwrap();
    assert_eq!(
        failures(&drill, "jitter"),
        Trouble::ALL.into_iter().filter(|it| *it != AppRestart).collect::<Vec<_>>()
    );
    assert_eq!(failures(&drill, "mutex"), [RedisOutage]);
    assert_eq!(failures(&drill, "singleflight"), []);
    assert_eq!(
        failures(&drill, "xfetch"),
        [Flush, ColdRestart, HotKeyWrite, SlowDb, RedisOutage, RedisHang, Failover]
    );

    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drill.assert_passed())).unwrap_err();
    assert!(
        panic.downcast_ref::<String>().unwrap().contains("mutex in redis-outage: peak_db_running reached")
    );
}

#[test]
fn stale_values_hide_an_expiry_and_a_write_but_not_a_flush() {
    let scenario = hot_key().runs(3).limit(Metric::WorstP99Ms, ms(50)).strategy(Preset::Swr).build().unwrap();
    assert_eq!(
        failures(&drill(&scenario).unwrap(), "swr"),
        [Flush, ColdRestart, RedisOutage, RedisHang, Failover]
    );
}

#[test]
fn jitter_spreads_a_mass_expiry_even_if_the_scenario_ends_before_it() {
    let many_keys = guarded_database().keys(500).zipf(0.0).query(ms(50)).duration(secs(5));
    let scenario = many_keys.strategy(Preset::Naive).strategy(Preset::Jitter).build().unwrap();
    let drill = drill_with(&scenario, &[MassExpiry], &Default::default()).unwrap();
    assert_eq!((failures(&drill, "naive"), failures(&drill, "jitter")), (vec![MassExpiry], vec![]));
}

#[test]
fn a_dead_holder_costs_the_lease_and_only_its_own_failure_is_excused() {
    let lease =
        |name, time| Contender::from(Preset::Mutex).named(name).with(|parts| parts.lock_ttl = Some(time));
    let impatient = guarded_database().timeout(secs(2));
    let scenario =
        impatient.strategy(lease("short", secs(1))).strategy(lease("long", secs(10))).build().unwrap();
    let drill = drill_with(&scenario, &[DeadLockHolder], &Default::default()).unwrap();
    let (short, long) =
        (drill.trial("short", DeadLockHolder).unwrap(), drill.trial("long", DeadLockHolder).unwrap());
    assert_eq!((short.verdict.passed(), short.highest[Metric::Failed]), (true, 1.0));
    assert!(!long.verdict.passed());

    let finding = long.verdict.decisive();
    let replay = simulate(&finding.replay().unwrap(), &scenario.strategies[1], finding.run).unwrap();
    assert_eq!(replay[Metric::Failed], finding.worst);
}

#[test]
fn a_dead_holder_is_tried_in_every_class() {
    let passes = |lease| {
        let mutex = Contender::from(Preset::Mutex).with(|parts| parts.lock_ttl = lease);
        let nav = Class { name: "nav".into(), rps: 50.0, strategy: Some(mutex), ..Class::default() };
        let scenario = guarded_database().timeout(secs(2)).class(nav).strategy(Preset::Singleflight);
        let flights_only = scenario.rps(1e-3).build().unwrap();
        drill_with(&flights_only, &[DeadLockHolder], &Default::default()).unwrap().passed()
    };
    assert_eq!([Some(secs(1)), Some(secs(10)), None].map(passes), [true, false, false]);
}

#[test]
fn a_curve_is_drilled_at_its_peak() {
    let curve = r#"[{ at = "0s", rps = 10 }, { at = "38s", rps = 900 }, { at = "39s", rps = 10 }, { at = "1h", rps = 5000 }]"#;
    let scenario =
        guarded_database().build().unwrap().changed(&[Override::new("traffic.curve", curve)]).unwrap();
    assert!((Flush.scenario(&scenario).unwrap().mean_rps() - 5000.0).abs() < 1e-6);
}

#[test]
fn a_limit_of_every_request_stays_valid_when_the_holder_is_excused() {
    let scenario = hot_key().strategy(Preset::Mutex).limit(Metric::FailedShare, 1).build().unwrap();
    assert!(drill_with(&scenario, &[DeadLockHolder], &Default::default()).unwrap().passed());
}

#[test]
fn a_mass_expiry_starts_near_its_moment() {
    let scenario = guarded_database().ttl(stampede_sim::days(1)).build().unwrap();
    assert!(MassExpiry.scenario(&scenario).unwrap().duration < secs(10));
}

#[test]
fn twice_the_instances_are_twice_the_flights_and_a_restart_empties_only_local_caches() {
    let flights = hot_key().limit(Metric::PeakDbRunning, 15).strategy(Preset::Singleflight).build().unwrap();
    let drilled = drill(&flights).unwrap();
    assert_eq!(failures(&drilled, "singleflight"), [ScaleOut]);
    assert!(drilled.trial("singleflight", AppRestart).is_none());

    // Under this preset a request waits for a query only if its cache has no value at all.
    let in_front = Preset::MutexSwr.variant("in front", |parts| parts.local_ttl = Some(secs(5).into()));
    let alone = Preset::MutexSwr.variant("alone", |parts| parts.shared = false);
    let local =
        guarded_database().limit(Metric::WorstP99Ms, 100).build().unwrap().with_strategies([in_front, alone]);
    let drilled = drill_with(&local, &[AppRestart], &Default::default()).unwrap();
    assert_eq!((failures(&drilled, "in front"), failures(&drilled, "alone")), (vec![], vec![AppRestart]));
}
