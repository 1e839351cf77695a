//! The scenarios in experiments/outages: each failure appears, for the reason that its file gives, and its cure removes it.

mod guards;
mod hurt_redis;
mod stacks;
mod verdicts;

use crate::common::{assert_near, in_repository, overrides};
use stampede_sim::Metric::{self, *};
use stampede_sim::analysis::{Comparison, Replications, Verdict};
use stampede_sim::{Scenario, run, secs};
use std::ops::Range;

struct Outage(Comparison);

/// Two runs of the file, with these changes. Exactly the `cures` must meet its limits in them.
#[track_caller]
fn outage(name: &str, changes: &[&str], cures: &[&str]) -> Outage {
    let file = in_repository(&format!("experiments/outages/{name}.toml"));
    let changes = overrides(["runs=2"].iter().chain(changes));
    let comparison = run(&Scenario::read(file, &changes).unwrap()).unwrap();
    let passes = |each: &&Replications| Verdict::of(&comparison.scenario, &each.runs).passed();
    let passing = comparison.strategies.iter().filter(passes).map(|each| &each.strategy.name);
    assert_eq!(passing.collect::<Vec<_>>(), cures);
    Outage(comparison)
}

impl Outage {
    fn mean(&self, strategy: &str, metric: Metric) -> f64 {
        self.0[strategy].mean(metric)
    }

    /// Of the file's `[[class]]`.
    fn class_mean(&self, strategy: &str, metric: Metric) -> f64 {
        self.0[strategy].class_estimate(1, metric).mean
    }

    /// The queries that the worst run began within these seconds.
    fn queries(&self, strategy: &str, seconds: Range<i64>) -> f64 {
        let buckets = self.0[strategy].worst.timeline.iter();
        let within = buckets.filter(|(at, _)| (secs(seconds.start)..secs(seconds.end)).contains(at));
        within.map(|(_, bucket)| bucket.db_queries as f64).sum()
    }
}

#[test]
fn no_ttl_saves_a_page_that_keeps_being_edited() {
    let page = outage("edited-page", &[], &["mutex-swr"]);
    assert!(page.mean("naive", FailedShare) > 0.3);
    for useless in ["long-ttl", "jitter", "xfetch"] {
        assert_near(page.mean(useless, Failed), page.mean("naive", Failed), 0.05);
    }
    assert_eq!(page.mean("mutex-swr", PeakDbRunning), 1.0);
}

#[test]
fn deleting_on_error_keeps_the_overload_going_until_traffic_is_cut() {
    let errors = outage("delete-on-error", &[], &["serve-old"]);
    // The trigger ends at 63 s, and the cut lasts from 100 to 105 s. The database can do 800 queries a second.
    assert_near(errors.queries("delete", 90..100), 8000.0, 0.05);
    assert_eq!(errors.queries("delete", 110..120), 0.0);
    assert_eq!(errors.queries("serve-old", 66..120), 0.0);
    assert_eq!(errors.mean("serve-old", Failed), 0.0);
}

#[test]
fn past_a_threshold_only_shedding_refills_lost_nodes() {
    let lost = outage("lost-nodes", &[], &["shed"]);
    assert_eq!(["naive", "mutex", "shed"].map(|name| lost.mean(name, Collapsed)), [1.0, 1.0, 0.0]);
    assert_near(lost.mean("mutex", Failed), lost.mean("naive", Failed), 0.1);
    for milder in ["event.share=0.2", "traffic.rps=1600"] {
        assert_eq!(outage("lost-nodes", &[milder], &["naive", "mutex", "shed"]).mean("naive", Failed), 0.0);
    }
}

#[test]
fn warming_trades_the_queue_after_a_restart_for_a_later_start() {
    let restart = outage("cold-restart", &["cache.capacity=none"], &["warming"]);
    assert!(restart.mean("naive", PeakPoolWaiting) > 1000.0);
    assert_eq!(restart.mean("warming", PeakPoolWaiting), 0.0);
    // 500 keys, four at a time, 51 ms each.
    assert_near(restart.mean("warming", ReadyS), 6.375, 1e-9);
}

#[test]
fn a_dead_lock_holder_takes_down_cached_pages_while_the_database_idles() {
    let dead = outage("dead-lock-holder", &[], &["short-lease", "mutex-swr"]);
    assert_near(dead.mean("long-lease", RecoveryS), 30.0, 0.02);
    // The workers are full after 0.5 s, and those who come in the last 5 s of the lease are served in time.
    assert_near(dead.class_mean("long-lease", Failed), 500.0 * 24.5, 0.04);
    assert!(dead.mean("long-lease", PeakDbCpu) < 0.03);
}

#[test]
fn waiters_that_give_up_are_the_naive_herd_only_later() {
    let herd = outage("waiters-give-up", &[], &["patient"]);
    assert_near(herd.mean("naive", DbQueries), 1.0 + 200.0 * 3.0, 0.12);
    assert_near(herd.mean("impatient", DbQueries), 1.0 + 200.0 * 2.5, 0.13);
    assert_eq!(herd.mean("patient", DbQueries), 1.0);
}

#[test]
fn a_leader_that_is_always_cancelled_never_refills_the_key() {
    let flight = outage("cancelled-leader", &[], &["detached"]);
    assert_eq!(["singleflight", "detached"].map(|name| flight.mean(name, Reloads)), [0.0, 1.0]);
    // For the 60 s after expiry: a query each second, and a batch of 200 errors with it.
    assert_near(flight.mean("singleflight", DbQueries), 60.0, 0.02);
    assert_near(flight.mean("singleflight", Failed), 12_000.0, 0.03);
    // Those who came in the first 0.2 s.
    assert_near(flight.mean("detached", Failed), 41.0, 0.45);
}

#[test]
fn a_failed_refresh_is_tried_again_by_the_next_read_until_it_is_backed_off() {
    let refresh = outage("failed-refresh", &[], &["back-off"]);
    // From 60 to 230 s: 5 ms until the next read, 1 ms for the second read, and 50 ms to fail.
    assert_near(refresh.mean("retry-at-once", DbQueries), 170.0 / 0.056, 0.01);
    assert_eq!(refresh.mean("back-off", DbQueries), 4.0);
}

#[test]
fn negative_caching_leaves_one_query_for_each_absent_key_and_lifetime() {
    let absent = outage("absent-keys", &[], &["negative-caching"]);
    assert_eq!(absent.class_mean("naive", DbQueries), absent.class_mean("naive", Requests));
    // A key's cycle is 30 s and the half second until its next read. One load in fifty has a duplicate.
    assert_near(absent.class_mean("negative-caching", DbQueries), 300.0 * 120.0 / 30.5 * 1.02, 0.03);
}

#[test]
fn jitter_flattens_waves_of_expiry_but_not_one_hot_key() {
    let waves = outage("expiry-waves", &[], &["jitter"]);
    assert_eq!(waves.queries("naive", 0..60) + waves.queries("naive", 90..120), 0.0);
    assert!(waves.queries("naive", 60..90) > 2000.0 && waves.queries("naive", 120..150) > 2000.0);
    assert!(waves.mean("naive", PeakDbCpu) > 0.99 && waves.mean("jitter", PeakDbCpu) < 0.3);

    let hot = outage("expiry-waves", &["traffic.keys=1", "runs=20"], &[]);
    assert_near(hot.mean("jitter", PeakPoolWaiting), hot.mean("naive", PeakPoolWaiting), 0.2);
}

#[test]
fn a_late_store_is_wrong_for_a_whole_ttl_unless_it_is_fenced() {
    let late = outage("late-store", &[], &["fenced"]);
    assert!(late.mean("naive", MaxStaleS) > 55.0);
    assert_eq!(late.mean("fenced", MaxStaleS), 0.0);
}

#[test]
fn without_redis_only_a_lock_in_the_process_is_left() {
    let down = outage("redis-down", &[], &["singleflight"]);
    assert_near(down.mean("mutex-swr", DbQueries), down.mean("naive", DbQueries), 0.02);
    assert!(down.mean("mutex-swr", PeakPoolWaiting) > 10_000.0);
    assert_eq!(down.mean("singleflight", PeakPoolWaiting), 0.0);
}
