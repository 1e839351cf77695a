//! Warming, its timer, restarts and deploys. Warming one key takes a query and a write: 101 ms.

use super::play;

const TEN_KEYS: &str = "traffic.keys=10 traffic.zipf=0";

#[test]
fn traffic_starts_when_the_keys_are_warm() {
    let script = "0ms read 1000 to=all";
    play("warming", TEN_KEYS, script).gives("ready_s=1.01 hits=1000 db_queries=10 peak_db_running=1");
    play("warming warm_concurrency=4", TEN_KEYS, script).gives("ready_s=0.303 hits=1000 peak_db_running=4");
    play("warming warm_keys=4", TEN_KEYS, script).gives("ready_s=0.404 hits=400±62");
    play("warming", &format!("{TEN_KEYS} start=warm"), script).gives("ready_s=0 db_queries=0");
}

#[test]
fn warming_goes_through_the_pools() {
    let strategy = "warming warm_concurrency=10";
    play(strategy, &format!("{TEN_KEYS} db.pool=2"), "").gives("ready_s=0.501 peak_pool_waiting=8");
    play(strategy, &format!("{TEN_KEYS} db.pool=1 app.instances=5"), "").gives("ready_s=0.201 db_queries=10");
}

#[test]
fn every_cached_class_is_warmed_and_no_other() {
    let world = "class=[{name='a',rps=1e-6,keys=3,query='9ms'},{name='b',kind='uncached',rps=1e-6}]";
    play("warming", world, "")
        .gives("ready_s=0.131")
        .gives_class(1, "db_queries=3")
        .gives_class(2, "db_queries=0");
}

#[test]
fn keys_age_while_the_rest_are_warmed() {
    // The hottest key was stored 9.9 s before readiness, or 20.1 s.
    play("warming", "traffic.keys=99", "0ms read").gives("hits=1");
    play("warming", "traffic.keys=200", "0ms read").gives("loaded=1");
}

#[test]
fn warming_under_traffic_competes_with_it() {
    play("warming ready=at-once", &format!("{TEN_KEYS} db.pool=1"), "0ms read; 2s read 50 to=all")
        .gives("ready_s=0 loaded=1 max_ms=201 hits=50 db_queries=11");
}

#[test]
fn the_timer_keeps_the_warmed_keys_from_ever_expiring() {
    let world = |start| format!("{TEN_KEYS} traffic.rps=1000 start={start}");
    // Rounds begin at 8, 16, ... 56 s. After a cold start they begin 1.01 s sooner, and there is a first one.
    play("precompute", &world("warm"), "").gives("db_queries=70 max_ms=1 peak_db_running=1");
    play("precompute", &world("cold"), "").gives("db_queries=80 max_ms=1");
    play("precompute", &world("steady"), "").gives("db_queries=75±5 max_ms=1");
}

#[test]
fn a_round_that_overruns_delays_the_next() {
    // One load after another, from 100 ms on.
    let world = format!("{TEN_KEYS} start=warm duration=10.15s");
    play("precompute refresh_every=100ms", &world, "").gives("db_queries=100 peak_db_running=1");
}

#[test]
fn a_restart_kills_what_is_in_flight_and_empties_the_cache() {
    play("naive", "start=warm", "1s restart; 2s read").gives("loaded=1 ready_s=0");
    let script = "0ms read 3; 50ms restart; 60ms read";
    play("mutex", "app.workers=2", script).gives("failed=3 loaded=1 mean_ms=63.5 peak_db_running=2");
}

#[test]
fn requests_fail_until_a_restart_is_ready() {
    let (world, script) =
        (format!("{TEN_KEYS} start=warm"), "1s restart down_for=2s; 2s read; 3.5s read; 5s read");
    play("naive", &world, script).gives("ready_s=2 failed=1 loaded=1 hits=1");
    play("warming", &world, script).gives("ready_s=3.01 failed=2 hits=1 db_queries=10");
    play("warming ready=at-once", &world, script).gives("ready_s=2 failed=1 hits=2");
    play("mutex", &format!("{world} duration=8s traffic.rps=1000"), "1s restart down_for=2s")
        .gives("failed=2000±179");
}

#[test]
fn a_second_restart_starts_the_warming_over() {
    // The first has begun five loads by then.
    play("warming", &format!("{TEN_KEYS} start=warm"), "1s restart; 1.5s restart; 2.4s read; 2.6s read")
        .gives("db_queries=15 failed=1 hits=1 ready_s=1.01");
}

#[test]
fn a_deploy_that_is_overtaken_stops_warming() {
    play("warming", &format!("{TEN_KEYS} start=warm"), "1s deploy; 1.5s deploy; 2.4s read; 2.6s read")
        .gives("db_queries=15 hits=2 ready_s=1.01");
}

#[test]
fn a_release_that_never_gets_ready_counts_to_the_end() {
    play("naive", "duration=10s", "4s restart down_for=1h; 5s read").gives("failed=1 ready_s=6");
}

#[test]
fn a_deploy_serves_from_the_old_cache_until_the_new_one_is_warm() {
    let (world, script) = (format!("{TEN_KEYS} start=warm"), "1s deploy; 1.5s read; 3s read");
    play("naive", &world, script).gives("loaded=1 hits=1 failed=0");
    play("warming", &world, script).gives("hits=2 ready_s=1.01 db_queries=10");
}

#[test]
fn a_rollout_moves_one_instance_at_a_time() {
    // Five instances move at 1, 2, 3, 4 and 5 s.
    let at = |time: &str| {
        play("singleflight", "start=warm app.instances=5", &format!("1s deploy over=4s; {time} read 1000"))
    };
    at("1.5s").gives("db_queries=1 hits=800±51");
    at("3.5s").gives("db_queries=3 hits=400±62");
    at("5.5s").gives("db_queries=5 hits=0");
}

#[test]
fn the_old_release_keeps_up_its_timer_during_a_rollout() {
    let world = "start=warm app.instances=2 traffic.rps=1000";
    // The old one reloads at 8, 16 and 24 s, and the new one at 1, 9, ... 57 s.
    play("precompute", world, "1s deploy over=30s").gives("max_ms=1 db_queries=11");
}

#[test]
fn a_deploy_that_follows_a_restart_does_not_bring_the_old_cache_back() {
    let script = "1s restart down_for=1s; 1.5s deploy over=5s; 3s read 100";
    play("naive", "start=warm app.instances=2", script).gives("loaded=100");
}

#[test]
fn a_write_reaches_both_releases_of_a_rollout() {
    let script = "1s deploy over=5s; 2s read 100; 3s write; 4s read 100";
    play("singleflight", "start=warm app.instances=2", script).gives("db_queries=3 outdated=0");
}

/// Warming's heavy stores keep Redis busy at the moment when the traffic starts.
#[test]
fn no_request_is_lost_to_a_start_that_waits_for_warming() {
    play("warming", "duration=2s traffic.rps=2050 traffic.weight=50 cache.capacity=100000", "")
        .gives("requests=4100±260");
}
