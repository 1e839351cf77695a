//! Outages that a breaker, a failover, a rate limit or the connections decide.

use super::outage;
use crate::common::assert_near;
use stampede_sim::Metric::*;

#[test]
fn a_breaker_leaves_one_timeout_for_a_few_requests() {
    assert_near(outage("no-breaker", &[], &[]).mean("naive", MaxMs), 5000.0 + 4.0 + 5000.0, 0.01);
    let guarded = outage("no-breaker", &["cache.breaker={after=1,open_for='10s'}"], &["naive"]);
    assert_near(guarded.mean("naive", MaxMs), 5000.0 + 4.0, 0.01);
    // Those who came before the first timeout, and one trial for each instance in every 15 s.
    assert_near(guarded.mean("naive", CacheTimeouts), 500.0 + 2.0 * 3.0, 0.13);
}

#[test]
fn a_breaker_pauses_all_keys_where_backing_off_pauses_one() {
    // A key's cycle is its 30 s and the half second until its next read.
    assert_near(
        outage("throttled-upstream", &[], &[]).mean("back-off", DbQueries),
        5.0 * 1800.0 / 30.5,
        0.02,
    );
    let paused = outage("throttled-upstream", &["db.breaker={after=1,open_for='90s'}"], &["back-off"]);
    assert_near(paused.mean("back-off", DbQueries), 1800.0 / 90.0, 0.1);
}

#[test]
fn a_margin_as_long_as_the_token_uses_up_the_rate_limit_that_new_instances_need() {
    let tokens = outage("refresh-margin", &[], &["margin-5m"]);
    assert_near(tokens.mean("margin-15m", Loaded), 50.0 * 121.0, 0.01);
    assert!(tokens.mean("margin-15m", Failed) > 20.0);
    assert_eq!(tokens.mean("margin-5m", DbQueries), 20.0);
}

#[test]
fn a_batch_makes_one_query_of_a_requests_misses() {
    let per_request = |changes, cures| {
        let list = outage("query-for-each-key", changes, cures);
        list.mean("singleflight", DbQueries) / list.mean("singleflight", Requests)
    };
    // A twentieth of the keys are cached, on average.
    assert_near(per_request(&[], &[]), 19.0, 0.02);
    assert_eq!(per_request(&["page.list.batch=true"], &["singleflight"]), 1.0);
}

#[test]
fn a_client_that_stays_on_a_replica_drains_the_cache() {
    let stuck = outage("stuck-on-replica", &[], &[]);
    // The database can do 400 queries a second, and is full once two thirds of the keys have expired.
    assert!(
        stuck.queries("singleflight", 10..20) < 1000.0 && stuck.queries("singleflight", 100..110) > 3900.0
    );
    assert_eq!(stuck.mean("singleflight", CacheTimeouts), 0.0);
    outage("stuck-on-replica", &["event.failover.over=1s"], &["singleflight"]);
}

#[test]
fn idle_connections_leave_no_room_although_few_are_busy() {
    let full = outage("idle-pools", &[], &[]);
    assert!(full.mean("mutex", Failed) > 10.0 && full.mean("mutex", PeakDbRunning) < 15.0);
    outage("idle-pools", &["db.pooler=20"], &["mutex"]);
    outage("idle-pools", &["db.pool=2"], &["mutex"]);
}

#[test]
fn deletes_that_a_failover_loses_leave_old_values_for_a_whole_ttl() {
    let revoked = outage("lost-deletes", &[], &["short-ttl"]);
    assert!(revoked.mean("fenced", MaxOutdatedS) > 240.0 && revoked.mean("fenced", Failed) == 0.0);
    outage("lost-deletes", &["event.1.kind=cache-hang"], &["fenced", "short-ttl"]);
}
