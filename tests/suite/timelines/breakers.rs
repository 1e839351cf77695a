//! Circuit breakers in front of the database and of Redis.

use super::play;

const DB: &str = "db.breaker={after=2,open_for='1s'}";
const REDIS: &str = "cache.timeout=50ms cache.breaker={after=2,open_for='1s'}";

/// The second failure comes at 301 ms. The reads at 400 ms and 1.2 s send no query, and the one at 1.4 s is the trial.
#[test]
fn failures_in_a_row_open_it_and_one_trial_closes_it() {
    let script = "0s failing-db over=1s; 0s read; 200ms read; 400ms read; 1.2s read; 1.4s read; 1.45s read";
    play("naive", DB, script).gives("db_queries=3 failed=5 loaded=1");
    play("naive", DB, &format!("{script}; 2s flush; 2.1s read 3")).gives("db_queries=6 loaded=4");
}

#[test]
fn a_failed_trial_opens_it_again() {
    let script = "0s failing-db; 0s read 2; 1.2s read 5; 2.2s read; 2.4s read";
    play("naive", DB, script).gives("db_queries=4 failed=9");
}

#[test]
fn a_success_starts_the_count_again() {
    let script = "0s failing-db over=150ms; 0s read; 200ms read; 400ms flush; 400ms failing-db; 500ms read; 700ms read";
    play("naive", DB, script).gives("db_queries=4 failed=3");
}

/// Two queries fail at 101 ms, and one that began before that succeeds at 151 ms.
#[test]
fn an_answer_to_an_earlier_call_does_not_close_it() {
    let script = "0s failing-db over=120ms; 0s read 2; 50ms read; 200ms flush; 300ms read";
    play("naive", DB, script).gives("db_queries=3 failed=3 loaded=1");
}

#[test]
fn a_query_that_a_timeout_stops_is_a_failure() {
    let world = format!("{DB} app.timeout=50ms app.on_timeout=cancel");
    play("naive", &world, "0s read 2; 100ms read").gives("db_queries=2 failed=3");
}

#[test]
fn an_open_breaker_is_an_error_to_the_strategy() {
    let script = "10.1s failing-db; 10.2s read 2; 11s read";
    play("naive stale_for=1m on_error=serve-old", &format!("{DB} start=warm"), script)
        .gives("db_queries=2 stale=3 failed=0");
}

#[test]
fn a_restart_forgets_the_failures() {
    play("naive", DB, "0s failing-db over=200ms; 0s read 2; 300ms restart; 400ms read").gives("loaded=1");
}

/// The first read times out twice, around its query: 200 ms. The next one only queries.
#[test]
fn redis_is_not_waited_for_while_it_is_open() {
    let script = "0s cache-hang over=500ms; 0s read; 300ms read";
    play("naive", REDIS, script).gives("mean_ms=150 cache_timeouts=2 cache_commands=2");
    play("naive", "cache.timeout=50ms", script).gives("mean_ms=200 cache_timeouts=4");
}

/// Redis is back at 500 ms, and the breaker stays open until 1,050 ms.
#[test]
fn it_keeps_a_healthy_redis_out_of_use_until_the_trial() {
    let script = "0s cache-hang over=500ms; 0s read 2; 900ms read; 1.1s read; 1.2s read";
    play("naive", &format!("{REDIS} start=warm"), script).gives("db_queries=3 hits=2");
    play("naive", &format!("{REDIS} start=warm cache.on_error=closed"), script).gives("failed=3 hits=2");
}

#[test]
fn it_loses_the_deletes_that_it_stops() {
    let script = "0s cache-hang over=60ms; 0s read 2; 500ms write; 2s read";
    play("naive", &format!("{REDIS} start=warm"), script).gives("outdated=1 max_stale_s=1.5");
}
