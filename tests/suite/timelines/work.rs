//! A request's own time on its worker, and pages that load their misses together.

use super::{play, scenario};

#[test]
fn a_hit_and_a_miss_both_take_the_work() {
    play("naive", "app.work=20ms", "0s read; 1s read").gives("max_ms=122 mean_ms=71.5");
}

#[test]
fn work_holds_the_worker() {
    play("naive", "start=warm app.work=20ms app.workers=1", "0s read 3").gives("max_ms=63 mean_ms=42");
}

#[test]
fn a_failure_takes_none() {
    play("naive", "app.work=20ms", "0s failing-db; 0s read").gives("max_ms=101");
}

/// The second request gets the worker at 81 ms, or at 50 ms if the first is stopped. It has until 95 ms.
#[test]
fn a_timeout_falls_within_the_work() {
    let world = "start=warm app.work=80ms app.workers=1 app.timeout=50ms";
    let script = "0s read; 45ms read";
    play("naive", world, script).gives("failed=2 max_ms=50 recovery_s=0.1");
    play("naive", &format!("{world} app.on_timeout=cancel"), "0s read; 55ms read")
        .gives("peak_worker_waiting=0");
    play("naive", world, "0s read; 55ms read").gives("peak_worker_waiting=1");
}

#[test]
fn skipped_hits_take_it_too() {
    let world = "start=warm duration=5s traffic.rps=1000 app.work=20ms";
    play("naive", world, "").gives("mean_ms=21 p99_ms=21");
    play("naive", &format!("{world} app.timeout=15ms"), "").gives("hits=0 max_ms=15");
}

#[test]
fn a_page_has_its_own_and_its_reads_take_none() {
    let world = "start=warm duration=5s app.work=20ms page=[{name='home',rps=100,reads={main=3},work='7ms'}]";
    play("naive", world, "").gives("mean_ms=8").gives_class(0, "mean_ms=1");
}

/// About 60 pages, which read 5 keys of one class and 2 of another that are never in the cache.
fn pages(more: &str) -> String {
    format!(
        "traffic.keys=1000000 traffic.zipf=0 cache.ttl=1ms class=[{{name='nav',keys=1000000,zipf=0}}] \
         page=[{{name='home',rps=1,reads={{main=5,nav=2}},batch=true}}] {more}"
    )
}

#[test]
fn a_batch_is_one_query_for_each_class() {
    for (strategy, more) in
        [("naive", ""), ("mutex", ""), ("naive", "page.home.order=serial"), ("mutex", "app.lag=1ms")]
    {
        for run in play(strategy, &pages(more), "").0 {
            assert_eq!(run[stampede_sim::Metric::DbQueries], 2.0 * run[stampede_sim::Metric::Requests]);
        }
    }
    play("naive", &pages(""), "").gives("mean_ms=102");
    play("naive", &pages("page.home.order=serial"), "").gives("mean_ms=204");
}

#[test]
fn a_batch_fails_and_times_out_as_one() {
    play("naive", &pages(""), "0s failing-db").gives("loaded=0 max_ms=101");
    play("naive", &pages("app.timeout=50ms app.on_timeout=cancel"), "").gives("loaded=0 max_ms=50");
}

/// From 1,000 to 5,000 a second in 4 s, and 2 s there: 12,000 + 10,000, and 4,000 in the rest of the run.
#[test]
fn traffic_climbs_a_ramp() {
    let world = "start=warm duration=10s traffic.rps=1000";
    let script = "1s traffic factor=5 ramp=4s over=6s";
    play("naive", world, script).gives("requests=26000±650");
    play("naive", &format!("{world} traffic.arrivals=even"), script).gives("requests=26000±18");
    let refusal = scenario("naive", world, "1s traffic factor=5 ramp=4s over=3s").unwrap_err().to_string();
    assert!(refusal.contains("event.1.ramp: is part of `over`"), "{refusal}");
}

#[test]
fn spikes_may_bring_all_the_reads() {
    play("naive", "traffic.rps=0", "1s read 3").gives("requests=3 loaded=3");
    let refusal = scenario("naive", "traffic.rps=0", "1s flush").unwrap_err().to_string();
    assert!(refusal.contains("may be 0 only if a spike"), "{refusal}");
}
