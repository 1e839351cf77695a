//! The simulator against theory, for Poisson reads on a database that never slows.

use stampede_sim::Metric::*;
use stampede_sim::analysis::{Estimate, closed_form};
use stampede_sim::scenario::{Breaker, Builder, Class, ClassKind};
use stampede_sim::{Contender, Delay, EventKind, Preset, Run, Scenario, Start, Time, micros, ms, run, secs};

const QUERY: Time = ms(200);
const TTL: Time = secs(20);

fn ideal(rps: f64, strategy: impl Into<Contender>) -> Builder {
    let hardware =
        Scenario::builder().round_trip(Time::ZERO).query(QUERY).cores(1).cpu_share(0.0).pool(1_000_000);
    let hardware = hardware.with(|scenario| scenario.cache.capacity = None);
    hardware.start(Start::Warm).ttl(TTL).rps(rps).strategy(strategy)
}

/// Each run sees the first value expire or be refreshed, and nothing more.
fn one_cycle(rps: f64, strategy: impl Into<Contender>, runs: u32) -> Vec<Run> {
    runs_of(ideal(rps, strategy).duration(TTL + secs(8)).runs(runs))
}

fn runs_of(builder: Builder) -> Vec<Run> {
    run(&builder.build().unwrap()).unwrap().strategies.remove(0).runs
}

fn xfetch(beta: f64) -> Contender {
    Contender::from(Preset::Xfetch).with(|parts| parts.beta = beta)
}

/// Four standard errors: a right model fails once in 16,000 seeds. The test must also be able to see 10%.
#[track_caller]
fn assert_mean(runs: &[Run], figure: impl Fn(&Run) -> f64, expected: f64) {
    let found = Estimate::of(runs.iter().map(figure));
    let tolerance = 4.0 * found.deviation / (found.runs as f64).sqrt();
    assert!((found.mean - expected).abs() <= tolerance, "expected {expected} ± {tolerance}, found {found:?}");
    assert!(tolerance <= 0.1 * expected, "too few runs: {expected} ± {tolerance}");
}

#[test]
fn naive_loads_once_and_again_for_each_read_during_the_query() {
    for (rps, loads) in [(5.0, 2.0), (100.0, 21.0), (10_000.0, 2001.0)] {
        assert_eq!(closed_form::naive_loads_per_expiry(rps, QUERY), loads);
        assert_mean(
            &one_cycle(rps, Preset::Naive, if rps > 1e3 { 50 } else { 1000 }),
            |run| run[DbQueries],
            loads,
        );
    }
}

#[test]
fn xfetch_loads_a_geometric_number_of_times_whatever_the_rate() {
    for (rps, beta) in [(1e4, 1.0), (1e7, 1.0), (1e4, 0.5), (1e4, 1.5)] {
        let (runs, mean) = (one_cycle(rps, xfetch(beta), 3000), closed_form::xfetch_loads_per_refresh(beta));
        assert_mean(&runs, |run| run[DbQueries], mean);
        assert_mean(&runs, |run| f64::from(run[DbQueries] > 2.0) + 1.0, 1.0 + (1.0 - 1.0 / mean).powi(2));
    }
}

#[test]
fn xfetch_leads_by_the_logarithm_of_the_rate() {
    for (rps, beta) in [(1e3, 1.0), (1e6, 1.0), (1e4, 0.5), (1e4, 1.5)] {
        let lead = closed_form::xfetch_mean_lead(rps, QUERY, beta).as_secs();
        assert_mean(&one_cycle(rps, xfetch(beta), 2000), |run| run[MeanLeadS], lead);
    }
}

#[test]
fn xfetch_lets_a_quiet_key_expire() {
    for (rps, beta) in [(2.0, 1.0), (5.0, 1.0), (2.0, 2.0)] {
        let chance = closed_form::xfetch_chance_of_expiry(rps, QUERY, beta);
        assert_mean(&one_cycle(rps, xfetch(beta), 4000), |run| f64::from(run[EarlyReloads] == 0.0), chance);
    }
}

#[test]
fn one_lock_misses_for_one_query_in_each_cycle() {
    for (rps, strategy) in [(0.5, Preset::Mutex), (20.0, Preset::Mutex), (20.0, Preset::Singleflight)] {
        let runs = runs_of(ideal(rps, strategy).ttl(secs(1)).duration(secs(2000)).runs(20));
        // A key that is written for a second is readable for half a millisecond more, on average.
        let hit_ratio = closed_form::locked_hit_ratio(rps, secs(1) + ms(1).scaled(0.5), QUERY);
        assert_mean(&runs, |run| run[Hits] / run[Requests], hit_ratio);
    }
}

/// Erlang's mean wait in milliseconds, for so many servers that each take `QUERY` on average.
fn erlang_wait_ms(rps: f64, servers: u32) -> f64 {
    1e3 * closed_form::chance_of_pool_wait(rps, QUERY, servers) / (f64::from(servers) / QUERY.as_secs() - rps)
}

/// Every request is a query.
fn uncached(rps: f64) -> Builder {
    let class = Class { name: "direct".into(), kind: ClassKind::Uncached, rps, ..Class::default() };
    ideal(0.0, Preset::Naive).class(class)
}

#[test]
fn a_pool_without_a_cache_queues_as_erlang_says() {
    for (rps, pool) in [(3.0, 1), (16.0, 4), (90.0, 20)] {
        let scenario = uncached(rps).query(Delay::Exponential { mean: QUERY }).pool(pool).pool_timeout(None);
        let runs = runs_of(scenario.duration(Time::from_secs(60_000.0 / rps)).runs(30));
        assert_mean(&runs, |run| run[MeanMs] - QUERY.as_ms(), erlang_wait_ms(rps, pool));
    }
}

#[test]
fn a_pooler_is_one_erlang_queue_for_the_whole_fleet() {
    let fleet = uncached(16.0).query(Delay::Exponential { mean: QUERY }).instances(30);
    let runs = runs_of(fleet.with(|scenario| scenario.db.pooler = Some(4)).duration(secs(4000)).runs(30));
    assert_mean(&runs, |run| run[MeanMs] - QUERY.as_ms(), erlang_wait_ms(16.0, 4));
}

#[test]
fn hits_with_work_queue_for_workers_as_erlang_says() {
    let hits = ideal(16.0, Preset::Naive).ttl(secs(100_000)).workers(4).duration(secs(4000)).runs(30);
    let runs = runs_of(hits.with(|scenario| scenario.app.work = Some(Delay::Exponential { mean: QUERY })));
    assert_mean(&runs, |run| run[MeanMs] - QUERY.as_ms(), erlang_wait_ms(16.0, 4));
}

/// After the first failures, each instance's cycle is `open_for`, the wait for a request, and its trial.
#[test]
fn a_breaker_lets_one_call_through_in_each_cycle() {
    let (rps_of_each, instances, breaker) = (2.0, 10.0, Breaker { after: 3, open_for: secs(5) });
    let fleet = uncached(rps_of_each * instances).instances(instances as u32).duration(secs(3000)).runs(10);
    let failing = fleet.event(Time::ZERO, EventKind::FailingDb { share: 1.0, over: None });
    let runs = runs_of(failing.with(|scenario| scenario.db.breaker = Some(breaker)));
    let (gap, query) = (1.0 / rps_of_each, QUERY.as_secs());
    // The third call opens it when it ends, and more have been sent by then.
    let (at_first, opens_at) = (3.0 + rps_of_each * query, 3.0 * gap + query);
    let cycle = 5.0 + gap + query;
    // The renewal theorem, for a cycle whose only random part is the gap.
    let trials = (3000.0 - opens_at + query) / cycle + ((gap / cycle).powi(2) - 1.0) / 2.0;
    assert_mean(&runs, |run| run[DbQueries], instances * (at_first + trials));
}

/// Under overload every token is used. With a bucket of one token, it is Erlang's loss system with one server.
#[test]
fn a_rate_limit_admits_its_rate_and_one_burst() {
    let limited = |rps, limit| {
        runs_of(
            uncached(rps).duration(secs(200)).runs(40).with(|scenario| scenario.db.rate_limit = Some(limit)),
        )
    };
    assert!(limited(500.0, 20.0).iter().all(|run| (run[Loaded] - (20.0 * 200.0 + 20.0)).abs() <= 2.0));
    assert_mean(&limited(2.0, 0.5), |run| run[FailedShare], 4.0 / (1.0 + 4.0));
}

#[test]
fn a_shared_core_stretches_any_law_of_query_times_alike() {
    // Processor sharing is insensitive to the law: the mean response is the mean query over the idle share.
    for query in
        [QUERY.into(), Delay::Exponential { mean: QUERY }, Delay::LogNormal { p50: ms(120), p99: ms(900) }]
    {
        let rps = 0.6 / query.mean().as_secs();
        let scenario = uncached(rps).query(query).cpu_share(1.0);
        assert_mean(
            &runs_of(scenario.duration(secs(4000)).runs(20)),
            |run| run[MeanMs],
            query.mean().as_ms() / 0.4,
        );
    }
}

/// Hits on a key that outlasts the run, with one command in a millisecond.
fn only_hits(rps: f64) -> Builder {
    ideal(rps, Preset::Naive).round_trip(ms(1)).ttl(secs(1000)).duration(secs(60)).runs(20)
}

#[test]
fn a_shard_is_an_m_d_1_queue() {
    for (load, weight) in [(0.3, 1.0), (0.8, 1.0), (0.6, 2.0)] {
        let shard = only_hits(1000.0 * load / weight).with(|scenario| {
            (scenario.cache.capacity, scenario.traffic.weight) = (Some(1000.0), weight);
        });
        let runs = runs_of(shard);
        assert_mean(&runs, |run| run[MeanMs] - 1.0, weight * load / (2.0 * (1.0 - load)));
    }
}

#[test]
fn workers_that_hits_hold_wait_as_erlang_says() {
    for (workers, rps) in [(1, 500.0), (4, 3000.0)] {
        let runs = runs_of(only_hits(rps).instances(1).workers(workers));
        let (servers, load) = (f64::from(workers), rps / 1000.0 / f64::from(workers));
        let if_exponential = closed_form::chance_of_pool_wait(rps, ms(1), workers) / (servers * (1.0 - load));
        // A constant hold halves Erlang's wait: exactly for one worker, and with Cosmetatos's correction for more.
        let correction =
            (1.0 - load) * (servers - 1.0) * ((4.0 + 5.0 * servers).sqrt() - 2.0) / (16.0 * load * servers);
        assert_mean(&runs, |run| run[MeanMs] - 1.0, if_exponential / 2.0 * (1.0 + correction));
    }
}

#[test]
fn a_full_cache_misses_as_che_says_from_the_start() {
    let (keys, room, exponent) = (5000, 800, 0.9);
    let weights: Vec<f64> = (1..=keys).map(|rank| f64::from(rank).powf(-exponent)).collect();
    let total: f64 = weights.iter().sum();
    let sum =
        |of_share: &dyn Fn(f64) -> f64| weights.iter().map(|weight| of_share(weight / total)).sum::<f64>();
    // The number of reads in which the cache turns over.
    let reads =
        (room..).map(f64::from).find(|reads| sum(&|share| 1.0 - (-share * reads).exp()) >= room.into());
    let misses = sum(&|share| share * (-share * reads.unwrap()).exp());
    for is_shared in [true, false] {
        let strategy = Preset::Naive.variant("lru", |parts| {
            (parts.shared, parts.local_keys) = (is_shared, Some(room).filter(|_| !is_shared));
        });
        let traffic = ideal(1000.0, strategy).keys(keys).zipf(exponent).ttl(secs(100_000)).query(micros(1));
        let full = traffic.start(Start::Steady).with(|scenario| scenario.cache.max_keys = Some(room));
        for (seconds, runs) in [(2, 40), (30, 5)] {
            assert_mean(
                &runs_of(full.clone().duration(secs(seconds)).runs(runs)),
                |run| 1.0 - run[HitRatio],
                misses,
            );
        }
    }
}

#[test]
fn each_instance_asks_redis_once_for_each_life_of_its_copy() {
    let two_tiers = Preset::Naive.variant("two tiers", |parts| parts.local_ttl = Some(secs(2).into()));
    let fleet =
        ideal(40.0, two_tiers).instances(20).start(Start::Steady).ttl(secs(100_000)).duration(secs(10));
    let elsewhere = EventKind::Expire { key: 1, class: "other".into(), over: Time::ZERO };
    let other = Class { name: "other".into(), rps: 1e-6, ..Class::default() };
    assert_mean(
        &runs_of(fleet.class(other).event(secs(1), elsewhere).runs(100)),
        |run| run[CacheCommands],
        20.0 * 10.0 / 2.5,
    );
}
