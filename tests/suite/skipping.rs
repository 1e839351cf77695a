//! Hit skipping agrees with generating every request, in distribution.

use crate::common::overrides;
use crate::random_scenarios::{self, Mix};
use stampede_sim::{Contender, Metric, Preset, Run, Scenario, Start, ms, run, secs};
use statrs::distribution::{ContinuousCDF, Normal};

/// The chance that a right simulator fails a test here, on fresh seeds.
const FALSE_ALARMS: f64 = 1e-3;

/// Independent runs in each mode.
fn runs(scenario: &Scenario, every_request: bool, runs: u32) -> Vec<Run> {
    let mut scenario = scenario.clone();
    (scenario.every_request, scenario.runs) = (every_request, runs);
    scenario.seed = 2 * scenario.seed + u64::from(every_request);
    run(&scenario).unwrap().strategies.remove(0).runs
}

/// The Mann-Whitney statistic, which is standard normal if both come from one law, whatever that is.
fn rank_score(left: &[Run], right: &[Run], metric: Metric) -> f64 {
    let mut all: Vec<(f64, bool)> = left.iter().map(|run| (run[metric], true)).collect();
    all.extend(right.iter().map(|run| (run[metric], false)));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (count, mut below, mut sum, mut squares) = (all.len() as f64, 0.0, 0.0, 0.0);
    for ties in all.chunk_by(|a, b| a.0 == b.0) {
        let centred_rank = below + (ties.len() as f64 - count) / 2.0;
        sum += centred_rank * ties.iter().filter(|(_, is_left)| *is_left).count() as f64;
        squares += centred_rank.powi(2) * ties.len() as f64;
        below += ties.len() as f64;
    }
    let variance = squares * (left.len() * right.len()) as f64 / (count * (count - 1.0));
    if variance > 0.0 { sum / variance.sqrt() } else { 0.0 }
}

/// The score that none of so many comparisons should reach.
fn threshold(comparisons: usize) -> f64 {
    Normal::standard().inverse_cdf(1.0 - FALSE_ALARMS / 2.0 / comparisons as f64)
}

#[test]
#[ignore = "takes half a minute"]
fn agrees_on_random_scenarios_for_every_preset() {
    let scenarios: Vec<Scenario> = random_scenarios::for_each_preset(8, Mix::Exact).collect();
    let most = threshold((scenarios.len() + 1) * Metric::ALL.len());
    let mut totals = vec![0.0; Metric::ALL.len()];
    for scenario in &scenarios {
        let [skipped, generated] = [false, true].map(|every_request| runs(scenario, every_request, 40));
        for (metric, total) in Metric::ALL.iter().zip(&mut totals) {
            let score = rank_score(&skipped, &generated, *metric);
            assert!(score.abs() < most, "{metric} scores {score} in\n{}", scenario.to_short_toml().unwrap());
            *total += score;
        }
    }
    // A small bias that no one scenario shows adds up over all of them.
    for (metric, total) in Metric::ALL.iter().zip(totals) {
        let score = total / (scenarios.len() as f64).sqrt();
        assert!(score.abs() < most, "{metric} scores {score} over all scenarios");
    }
}

fn three_hot_keys(strategy: Contender) -> Scenario {
    let hot_keys = Scenario::builder().duration(secs(20)).start(Start::Warm).rps(600).keys(3).ttl(secs(1));
    let hot_keys = hot_keys.with(|scenario| scenario.cache.capacity = None);
    hot_keys.query(ms(20)).cores(64).pool(64).strategy(strategy).build().unwrap()
}

#[track_caller]
fn assert_agrees_closely(scenario: &Scenario) {
    let [skipped, generated] = [false, true].map(|every_request| runs(scenario, every_request, 200));
    for metric in Metric::ALL {
        let score = rank_score(&skipped, &generated, *metric);
        let most = threshold(10 * Metric::ALL.len());
        assert!(score.abs() < most, "{metric} scores {score} in\n{}", scenario.to_short_toml().unwrap());
    }
}

#[test]
fn agrees_closely_on_each_early_rule() {
    let presets = [
        Preset::Xfetch,
        Preset::XfetchInline,
        Preset::EarlyUniform,
        Preset::EarlyLinear,
        Preset::Fusioncache,
    ];
    for preset in presets {
        assert_agrees_closely(&three_hot_keys(preset.into()));
    }
}

#[test]
fn agrees_closely_on_waiters_whose_polls_are_skipped() {
    let worlds =
        ["", "app.lag=4ms", "app.lag=4ms app.timeout=150ms app.on_timeout=cancel strategy.detach=true"];
    let waiters = [
        "strategy.poll=20ms",
        "strategy.wait_limit=170ms",
        "strategy.stale_copy=true strategy.lock_ttl=190ms",
    ];
    for (world, waiter) in worlds.iter().flat_map(|world| waiters.map(|waiter| (world, waiter))) {
        let changes = format!("duration=3s db.query=300ms {world} {waiter}");
        let changes = overrides(changes.split_whitespace());
        assert_agrees_closely(&three_hot_keys(Preset::Mutex.into()).changed(&changes).unwrap());
    }
}

/// Other keys turn the cache over several times while the lock is held, and only the polls keep it from being evicted.
#[test]
fn agrees_closely_on_waiters_in_a_full_redis() {
    let full = "duration=3s db.query=1200ms strategy.poll=20ms traffic.rps=30 cache.max_keys=100 cache.ttl=500ms \
        class=[{name='other',rps=200,keys=100000,zipf=0,query='1ms',ttl='1h'}] start=cold";
    let changes = overrides(full.split_whitespace());
    assert_agrees_closely(&three_hot_keys(Preset::Mutex.into()).changed(&changes).unwrap());
}

/// With no round trip, a waiter's sixth poll comes in the very instant of its timeout.
#[test]
fn agrees_closely_on_a_poll_that_ties_with_the_timeout() {
    let tie = "duration=3s cache.round_trip=0s db.query=80ms strategy.poll=10ms app.timeout=60ms app.on_timeout=cancel";
    assert_agrees_closely(&three_hot_keys(Preset::Mutex.into()).changed(&overrides(tie.split(' '))).unwrap());
}

/// No value is served during an outage, however long a write has made it wrong by then.
#[test]
fn agrees_closely_on_skipped_hits_of_outdated_values() {
    let outage = "duration=2s traffic.keys=1 traffic.write_rps=3 event=[{at='400ms',kind='cache-outage',over='500ms'}]";
    for world in [
        "cache.ttl=3s",
        "traffic.on_write=ignore cache.ttl=900ms",
        "strategy.local_ttl=800ms app.instances=2",
    ] {
        let changes = overrides(format!("{outage} {world}").split_whitespace());
        assert_agrees_closely(&three_hot_keys(Preset::Naive.into()).changed(&changes).unwrap());
    }
}

/// Some 60 reads come during each reload.
const RELOADS: &str =
    "duration=3s traffic.keys=1 traffic.rps=400 cache.ttl=700ms db.query=150ms cache.round_trip=4ms";

fn with_reloads(preset: Preset, changes: &str) -> Scenario {
    let changes = overrides(format!("{RELOADS} {changes}").split_whitespace());
    three_hot_keys(preset.into()).changed(&changes).unwrap()
}

#[test]
fn agrees_closely_on_reads_that_lose_the_lock() {
    for preset in [Preset::MutexSwr, Preset::Rails, Preset::Laravel, Preset::Dogpile, Preset::Nextjs] {
        assert_agrees_closely(&with_reloads(preset, "app.instances=2 traffic.rps=500"));
    }
}

#[test]
fn agrees_closely_on_losers_whose_winner_meets_trouble() {
    for trouble in [
        "strategy.refresh=inline app.timeout=100ms app.on_timeout=cancel",
        "traffic.write_rps=3 app.compute=40ms",
        "strategy.lock_ttl=90ms db.cores=1 db.query={mean='150ms'}",
        "event=[{at='1s',kind='failing-db',share=0.7,over='1s'},{at='790ms',kind='flush'}]",
    ] {
        assert_agrees_closely(&with_reloads(Preset::MutexSwr, trouble));
    }
}

#[test]
fn agrees_closely_on_pages_with_losers_writes_and_events() {
    let page = |order| {
        format!(
            "traffic.rps=0 traffic.keys=2 page=[{{name='home',rps=250,reads={{main=3}},order='{order}'}}]"
        )
    };
    let trouble = "traffic.write_rps=2 event=[{at='1s',kind='invalidate'}]";
    for (preset, order, trouble) in [
        (Preset::MutexSwr, "parallel", ""),
        (Preset::MutexSwr, "serial", trouble),
        (Preset::Naive, "serial", trouble),
    ] {
        assert_agrees_closely(&with_reloads(preset, &format!("{} {trouble}", page(order))));
    }
}

/// A fixed crowd behind a lock whose holders keep failing, so that it changes hands many times.
#[test]
fn agrees_exactly_on_who_takes_a_lock_next() {
    let crowd = "duration=4s start=cold traffic.arrivals=even traffic.rps=217 db.query=91.3ms strategy.poll=19.7ms \
        event=[{at='0s',kind='failing-db',over='2s'}]";
    let waiters = ["", "strategy.stale_copy=true", "strategy.wait_limit=333ms", "strategy.lock_ttl=57ms"];
    for waiter in waiters.into_iter().chain(["app.timeout=251ms app.on_timeout=cancel"]) {
        let changes = format!("{crowd} {waiter}");
        let changes: Vec<_> = changes.split_whitespace().map(|change| change.parse().unwrap()).collect();
        assert_agrees_exactly(three_hot_keys(Preset::Mutex.into()).changed(&changes).unwrap());
    }
}

#[track_caller]
fn assert_agrees_exactly(mut scenario: Scenario) {
    let [skipped, generated] = [false, true].map(|every_request| {
        scenario.every_request = every_request;
        stampede_sim::simulate(&scenario, &scenario.strategies[0], 1).unwrap().figures
    });
    assert_eq!(skipped, generated, "{}", scenario.to_short_toml().unwrap());
}

/// Even arrivals are generated in both modes, so counting their hits ahead of the clock may change nothing at all.
#[test]
fn agrees_exactly_where_no_draw_differs() {
    let changes =
        ["traffic.arrivals=even", "app.instances=1", "class=[]", "strategy.early=none", "strategy.lock=none"];
    let changes = changes.map(|change| change.parse().unwrap());
    for scenario in random_scenarios::for_each_preset(15, Mix::Simple) {
        assert_agrees_exactly(scenario.changed(&changes).unwrap());
    }
}

#[test]
fn the_comparison_sees_a_chance_that_is_a_tenth_too_low() {
    let usual = Contender::from(Preset::EarlyLinear);
    let lower = usual.clone().with(|parts| parts.early_chance *= 0.9);
    let (skipped, generated) =
        (runs(&three_hot_keys(lower), false, 200), runs(&three_hot_keys(usual), true, 200));
    assert!(rank_score(&skipped, &generated, Metric::Reloads) < -threshold(10_000));
}
