//! What the cache holds at first.

use crate::common::{assert_near, overrides};
use stampede_sim::Metric::*;
use stampede_sim::analysis::Estimate;
use stampede_sim::{Contender, Preset, Run, Scenario, Start, Time, ms, secs, simulate};

const TTL: Time = secs(10);

fn keys(keys: u32, reads_per_ttl: f64, duration: Time) -> Scenario {
    let traffic =
        Scenario::builder().keys(keys).zipf(0.0).rps(f64::from(keys) * reads_per_ttl / TTL.as_secs());
    traffic.duration(duration).ttl(TTL).query(ms(20)).cores(1).cpu_share(0.0).pool(100_000).build().unwrap()
}

/// By how many standard errors the load in some fifth of the first TTL departs from that of the next two TTLs.
fn transient(scenario: &Scenario, strategy: &Contender) -> f64 {
    let excesses: Vec<Vec<f64>> = (1..=16)
        .map(|run| {
            let mut queries = [0.0; 15];
            for (at, bucket) in simulate(scenario, strategy, run).unwrap().timeline.iter() {
                queries
                    .get_mut(at.steps_of(secs(2)) as usize)
                    .into_iter()
                    .for_each(|sum| *sum += bucket.db_queries as f64);
            }
            queries[..5].iter().map(|early| early - queries[5..].iter().sum::<f64>() / 10.0).collect()
        })
        .collect();
    let of_fifth = |fifth: usize| Estimate::of(excesses.iter().map(|run| run[fifth]));
    let deviation = ((0..5).map(|fifth| of_fifth(fifth).deviation.powi(2)).sum::<f64>() / 5.0).sqrt();
    (0..5).map(|fifth| of_fifth(fifth).mean.abs() / (deviation / 4.0)).fold(0.0, f64::max)
}

#[test]
fn a_steady_start_shows_no_transient_under_any_preset() {
    // Enough keys that a round of `precompute` never pauses, which would be a rhythm of its own.
    for scenario in [keys(1500, 0.7, TTL * 3), keys(500, 20.0, TTL * 3), keys(500, 400.0, TTL * 3)] {
        for preset in Preset::ALL {
            // Keys that share a lock queue for it, and a start has no queues.
            // One in a thousand right simulators would pass 5 in any of these 300 comparisons.
            let strategy = Contender::from(*preset).with(|parts| parts.lock_stripes = None);
            let score = transient(&scenario, &strategy);
            assert!(score < 5.0, "{preset} at {:?} RPS scores {score}", scenario.traffic.rps);
        }
    }
}

#[test]
fn the_other_starts_show_one() {
    for start in [Start::Warm, Start::Cold] {
        let mut scenario = keys(500, 20.0, TTL * 3);
        scenario.start = start;
        assert!(transient(&scenario, &Preset::Naive.into()) > 20.0);
    }
}

#[test]
fn a_short_steady_run_sees_its_hottest_key_reloaded_under_any_preset() {
    let scenario = keys(1, 10_000.0, secs(4));
    for preset in Preset::ALL {
        for run in 1..=10 {
            assert!(
                simulate(&scenario, &(*preset).into(), run).unwrap()[Reloads] >= 1.0,
                "{preset}, run {run}"
            );
        }
    }
    let naive = simulate(&scenario, &Preset::Naive.into(), 1).unwrap();
    assert_eq!(naive.timeline.marks[0].at, ms(2001));
}

fn run_of(text: &str, changes: &[&str], run: u32) -> Run {
    let scenario = Scenario::from_toml(text).unwrap().changed(&overrides(changes)).unwrap();
    simulate(&scenario, &scenario.strategies[0], run).unwrap()
}

/// Each key is read every 50 s and written every 100 s, and lives for 100 s.
const WRITTEN: &str = r#"
    duration = "10s"
    traffic = { rps = 2000, keys = 100000, zipf = 0, write_rps = 1000 }
    cache = { ttl = "100s" }
    db = { query = "1ms", cores = 1, cpu_share = 0, pool = 1000 }
    strategy = [{ preset = "naive" }]
    event = [{ at = "0s", kind = "expire", key = 500 }]   # so that the hottest key's phase is left to chance
"#;

#[test]
fn a_steady_start_with_writes_agrees_with_renewal_theory() {
    let (read, write, ttl) = (0.02, 0.01, 100.0f64);
    let unwritten = (-write * ttl).exp();
    let until_write_or_expiry = (1.0 - unwritten) / write;
    let loads_by_policy = [
        ("delete", 1.0 / (1.0 / read + until_write_or_expiry)),
        ("update", unwritten * read / ((read + write) * until_write_or_expiry + unwritten)),
        ("ignore", 1.0 / (1.0 / read + ttl)),
    ];
    for (on_write, loads) in loads_by_policy {
        let runs: Vec<Run> =
            (1..=4).map(|run| run_of(WRITTEN, &[&format!("traffic.on_write={on_write}")], run)).collect();
        let mean = |metric| runs.iter().map(|run| run[metric]).sum::<f64>() / 4.0;
        assert_near(mean(DbQueries), loads * 1e5 * 10.0, 0.03);
        if on_write == "ignore" {
            assert_near(mean(Outdated), 20_000.0 * loads * (ttl - until_write_or_expiry), 0.03);
            assert_near(mean(MaxStaleS), ttl, 0.03);
        }
    }
}

#[test]
fn a_steady_start_with_writes_agrees_with_a_long_run() {
    let few_keys = ["traffic.keys=500", "traffic.zipf=0.7", "traffic.rps=20", "traffic.write_rps=8"];
    for on_write in ["delete", "update", "ignore"] {
        for preset in ["naive", "mutex-swr", "early-uniform"] {
            let chosen = [format!("traffic.on_write={on_write}"), format!("strategy.preset={preset}")];
            let system = [&few_keys[..], &[&chosen[0], &chosen[1]]].concat();
            let long = run_of(WRITTEN, &[&system[..], &["start=cold", "duration=10h"]].concat(), 1);
            let short = Scenario::from_toml(WRITTEN).unwrap().changed(&overrides(&system)).unwrap();
            let runs = (1..=300).map(|run| simulate(&short, &short.strategies[0], run).unwrap());
            let runs: Vec<Run> = runs.collect();
            for metric in [DbQueries, Outdated, Stale] {
                let share = runs.iter().map(|run| run[metric]).sum::<f64>() / 60_000.0;
                let in_the_end = long[metric] / long[Requests];
                assert!((share - in_the_end).abs() < 0.015, "{chosen:?} {metric}: {share}, {in_the_end}");
            }
        }
    }
}

/// Redis holds an eighth of the keys, which is enough that a sample stands for those that are not yet touched.
#[test]
fn a_steady_start_of_a_large_full_redis_agrees_with_a_long_run() {
    let full =
        "traffic.keys=160000 traffic.zipf=0.7 traffic.rps=4000 traffic.write_rps=0 cache.max_keys=20000";
    for changes in
        ["cache.ttl=1h", "cache.ttl=12s traffic.write_rps=300", "cache.ttl=20s strategy.preset=swr"]
    {
        let system: Vec<&str> = full.split(' ').chain(changes.split(' ')).collect();
        let cold = |duration| run_of(WRITTEN, &[&system[..], &["start=cold", duration]].concat(), 1);
        let (long, first_part) = (cold("duration=100s"), cold("duration=60s"));
        let runs: Vec<Run> =
            (1..=4).map(|run| run_of(WRITTEN, &[&system[..], &["duration=5s"]].concat(), run)).collect();
        // A start does not know that evictions have renewed some values. So where values also expire, a few more
        // of them do so in place of being evicted.
        for metric in [DbQueries].into_iter().chain((changes == "cache.ttl=1h").then_some(Evictions)) {
            let per_second = runs.iter().map(|run| run[metric]).sum::<f64>() / 20.0;
            assert_near(per_second, (long[metric] - first_part[metric]) / 40.0, 0.03);
        }
    }
}

#[test]
fn a_flush_frees_the_room_of_keys_that_were_never_touched() {
    let full = "traffic.write_rps=0 traffic.rps=4000 cache.ttl=1d cache.max_keys=20000 event.kind=flush event.share=0.5";
    let flushed = WRITTEN.replace(r#"kind = "expire", key = 500"#, r#"kind = "flush""#);
    let run = run_of(&flushed, &full.split(' ').collect::<Vec<_>>(), 1);
    assert_near(run[DbQueries] - run[Evictions], 10_000.0, 0.05);
}

const NAV: &str = r#"
    duration = "20s"
    traffic = { rps = 1, keys = 1 }
    cache = { ttl = "1d" }
    db = { query = "100ms", cores = 100, pool = 10000 }
    class = [{ name = "nav", rps = 3000, keys = 3, zipf = 0 }]
    strategy = [{ preset = "naive" }]
    event = [{ at = "5s", kind = "expire", class = "nav", key = 2 }]
"#;

#[test]
fn an_expire_event_times_the_reload_of_any_key() {
    let peak = |changes: &[&str], run| run_of(NAV, changes, run).figures.moment(PeakDbRunning).unwrap();
    assert_eq!(peak(&[], 1).floor_to(ms(200)), secs(5));
    let spread = (1..=5).map(|run| peak(&["event.over=10s"], run).steps_of(secs(1)));
    assert_eq!(spread.collect::<Vec<_>>(), [5, 11, 7, 13, 9]);
    // An early refresh sees it coming.
    let early = run_of(NAV, &["strategy.preset=xfetch-inline"], 1);
    assert_eq!((early[EarlyReloads], early[WorstP99Ms]), (1.0, 1.0));
}

#[test]
fn an_expire_event_moves_a_warm_or_cold_start_back_with_all_its_keys() {
    for start in ["start=warm", "start=cold"] {
        assert!(run_of(NAV, &[start], 1).classes[1][DbQueries] > 250.0, "{start}");
    }
    let paced = run_of(NAV, &["start=cold", "strategy.warm_keys=3", "strategy.lock=instance"], 1);
    assert_eq!((paced.classes[1][DbQueries], paced[ReadyS]), (3.0, 0.0));
}

#[test]
fn a_steady_run_sees_the_hottest_key_of_every_class_expire() {
    let without_event = &NAV[..NAV.find("event").unwrap()];
    for run in 1..=5 {
        let incidents = run_of(without_event, &["limits.peak_db_running=10"], run).incidents;
        assert_eq!((incidents[0].cause.as_str(), incidents[0].class), ("expiry", Some(1)));
    }
}

#[test]
fn a_steady_start_with_local_caches_agrees_with_a_long_run() {
    let fleet =
        ["traffic.keys=500", "traffic.zipf=1", "traffic.rps=40", "app.instances=4", "strategy.local_ttl=40s"];
    let tiers = [
        "traffic.write_rps=0",
        "traffic.write_rps=0 strategy.local_ttl=200s",
        "traffic.write_rps=0 strategy.local_expiry=remaining",
        "traffic.write_rps=1",
        "traffic.write_rps=1 strategy.local_invalidation=broadcast",
        "traffic.write_rps=1 strategy.local_ttl=none strategy.shared=false",
        "traffic.write_rps=8 strategy.local_ttl=none db.replica_lag=2s",
    ];
    for changes in tiers {
        let system: Vec<&str> = fleet.into_iter().chain(changes.split(' ')).collect();
        let long = run_of(WRITTEN, &[&system[..], &["start=cold", "duration=5h"]].concat(), 1);
        let short = Scenario::from_toml(WRITTEN).unwrap().changed(&overrides(&system)).unwrap();
        let runs: Vec<Run> =
            (1..=150).map(|run| simulate(&short, &short.strategies[0], run).unwrap()).collect();
        for metric in [DbQueries, CacheCommands, Outdated, Stale] {
            let share = runs.iter().map(|run| run[metric]).sum::<f64>() / 60_000.0;
            let in_the_end = long[metric] / long[Requests];
            // The age of a copy that has outlived several values is approximate, and errs on the stale side.
            let most = if metric == Stale { 0.1 } else { 0.03 };
            assert!(
                (-0.03..most).contains(&(share - in_the_end)),
                "{changes} {metric}: {share}, {in_the_end}"
            );
        }
    }
}
