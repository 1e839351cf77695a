//! Skipped hits and polls load Redis and the workers as a fluid. That agrees with generating every request.

use crate::common::overrides;
use stampede_sim::Metric::*;
use stampede_sim::analysis::Estimate;
use stampede_sim::{Scenario, run};

/// One command in 0.1 ms, and a round trip of ten.
const SMALL_REDIS: &str = r#"
    duration = "4s"
    start = "warm"
    runs = 12
    traffic = { rps = 1000 }
    cache = { ttl = "1500ms", capacity = 10000 }
    db = { query = "50ms", cores = 8, cpu_share = 0, pool = 10000 }
    app = { instances = 2 }
    strategy = [{ preset = "xfetch" }]
"#;

/// Latencies agree within 1% or a round trip, and counts within 1%. Chance is allowed four standard errors.
#[track_caller]
fn assert_agrees(changes: &str) {
    let scenario =
        Scenario::from_toml(SMALL_REDIS).unwrap().changed(&overrides(changes.split_whitespace())).unwrap();
    let [fluid, generated] = [false, true].map(|every_request| {
        let mut scenario = scenario.clone();
        scenario.every_request = every_request;
        run(&scenario).unwrap().strategies.remove(0)
    });
    let latencies = [MeanMs, P50Ms, P99Ms, P999Ms, MaxMs, WorstP99Ms];
    for metric in
        latencies.into_iter().chain([Requests, Hits, Failed, DbQueries, CacheCommands, PeakCacheLoad])
    {
        let [found, expected] = [&fluid, &generated].map(|runs| runs.estimate(metric));
        let variance = |of: &Estimate| of.deviation.powi(2) / of.runs as f64;
        let round_trip = if latencies.contains(&metric) { scenario.cache.round_trip.as_ms() } else { 0.0 };
        let allowed =
            round_trip.max(0.01 * expected.mean) + 4.0 * (variance(&found) + variance(&expected)).sqrt();
        assert!(
            (found.mean - expected.mean).abs() <= allowed,
            "{metric}: {found:?}, not {expected:?}, with {changes}"
        );
    }
}

#[test]
fn agrees_from_an_idle_shard_to_an_overloaded_one() {
    for rps in [100, 1000, 3000, 4900, 5500, 8000, 9500, 12_000] {
        assert_agrees(&format!("traffic.rps={rps}"));
        assert_agrees(&format!("traffic.rps={rps} strategy.preset=naive traffic.keys=300 cache.shards=2"));
    }
    for rps in [20_000, 85_000, 93_000] {
        assert_agrees(&format!("traffic.rps={rps} cache.capacity=100000 duration=2s runs=4"));
    }
}

#[test]
fn agrees_from_idle_workers_to_overloaded_ones() {
    for rps in [100, 2000, 5000, 14_000, 17_000] {
        assert_agrees(&format!(
            "traffic.rps={rps} cache.capacity=none app.workers=8 app.timeout=100ms runs=6"
        ));
    }
    assert_agrees("strategy.preset=mutex app.workers=30");
}

/// Misses leave a few instances short of workers at a time.
#[test]
fn agrees_while_some_instances_are_short_of_workers() {
    let few = "strategy.preset=naive start=steady traffic.keys=20000 db.query=6ms app.instances=8 app.workers=8 runs=6";
    assert_agrees(&format!("{few} traffic.rps=6000 cache.capacity=none"));
    assert_agrees(&format!("{few} traffic.rps=6000 cache.capacity=12000"));
}

#[test]
fn agrees_beside_one_busy_shard() {
    let shards = "strategy.preset=naive traffic.keys=300 traffic.rps=4000 cache.shards=4 db.query=2ms runs=6";
    for rps in [350, 520] {
        assert_agrees(&format!("{shards} class=[{{name='big',rps={rps},weight=18,ttl='1h'}}]"));
    }
}

#[test]
fn agrees_on_reads_that_lose_the_lock() {
    for world in
        ["traffic.rps=1500", "traffic.rps=3000", "traffic.rps=3000 cache.capacity=none app.workers=12"]
    {
        assert_agrees(&format!("strategy.preset=mutex-swr db.query=400ms {world}"));
    }
}

#[test]
fn agrees_across_the_switch() {
    assert_agrees("traffic.curve=[['0s',500],['2s',13000],['4s',500]]");
    assert_agrees("traffic.bursts={factor=12,length='200ms',gap='1s'}");
    assert_agrees("traffic.rps=3000 event=[{at='1s',kind='spike',requests=2000}]");
    assert_agrees("traffic.rps=3000 event=[{at='1s',kind='traffic',factor=4,over='1s'}]");
    assert_agrees("cache.timeout=200ms event=[{at='1s',kind='cache-hang',over='1s'}]");
}

#[test]
fn agrees_on_polls_and_on_pages() {
    for rps in [200, 1500, 4000] {
        assert_agrees(&format!("traffic.rps={rps} strategy.preset=mutex strategy.poll=20ms db.query=150ms"));
    }
    for (rps, order) in [(300, "parallel"), (300, "serial"), (2400, "parallel"), (2400, "serial")] {
        assert_agrees(&format!(
            "traffic.rps=0 traffic.keys=5 page=[{{name='home',rps={rps},reads={{main=4}},order='{order}'}}]"
        ));
    }
}

#[test]
fn a_burst_in_a_trace_queues() {
    let times = (0..3000).map(|nth| if (1000..2000).contains(&nth) { 1.0 } else { f64::from(nth) / 1000.0 });
    let lines: String = times.map(|time| format!("{time:.6},key\n")).collect();
    let place = crate::common::Place::empty().with("burst.csv", format!("time,key\n{lines}"));
    let trace = format!("traffic.trace='{}'", place.path("burst.csv").display());
    let burst =
        Scenario::from_toml(SMALL_REDIS).unwrap().changed(&overrides([&trace, "cache.ttl=1h"])).unwrap();
    let slowest = run(&burst).unwrap().strategies[0].mean(MaxMs);
    assert!((slowest - 100.9).abs() <= 1.0, "{slowest}");
}
