//! Code that looks like a plain cure, and fails in production. A hopeful reading of any of it would pass the gate.

use crate::binary::finish;
use crate::common::Place;
use crate::{probe, real_tests};

pub const SMALL_SHOP: &str = r#"
duration = "2m"
horizon = "10m"
runs = 3
traffic = { rps = 500 }
cache = { ttl = "60s" }
db = { query = "400ms", cores = 8, pool = 10 }
app = { instances = 4, timeout = "5s" }
limits = { worst_p99_ms = 600 }
"#;

/// The gate on this code, in the small shop with these changes, ends with this status and says all of this.
#[track_caller]
fn assert_gate(name: &str, changes: &str, status: i32, said: &[&str]) {
    let place = Place::empty().with("shop.toml", SMALL_SHOP);
    let out = finish(&mut probe(&place, &format!("shop.toml --csv-only {changes}"), name), status).out;
    assert!(said.iter().all(|part| out.contains(part)), "{out}");
}

const SLOW_QUERY: &str = "--set db.query=1500ms --set limits.worst_p99_ms=100";

/// The database copes without a cache.
const QUIET: &str = "--set traffic.rps=50 --set db.query=1ms";

real_tests! {
    a_lock_on_hits_cannot_serve_a_hot_key {
        let brief = "--set duration=10s --set horizon=1m --set app.timeout=1s --set app.on_timeout=cancel";
        assert_gate("locks_hits", brief, 1, &["Hits take the lock too"]);
    }
    sleeps_that_grow_make_waiters_late {
        let sleeps = "every 50ms at first, then 2 times as long each time up to 1s, less a random 0 to 100%.";
        assert_gate("backs_off", "", 1, &[sleeps, "After 8 sleeps they all load."]);
    }
    a_window_of_a_second_is_too_short_for_a_slow_query {
        assert_gate("last_second", SLOW_QUERY, 1, &["in the last 1s,"]);
    }
    a_window_of_a_quarter_is_not { assert_gate("last_quarter", SLOW_QUERY, 0, &["in the last 25% of the TTL"]); }
    code_that_raises_on_a_replica_fails_a_failover {
        let failover = "--set event=[{at='10s',kind='failover',read_only=true,over='70s'}] --set limits.failed=0";
        let said = ["Without Redis, requests go on.", "a write with READONLY, requests fail.", "leaves 2 strategies"];
        assert_gate("raises_on_a_replica", &format!("{failover} {QUIET}"), 1, &said);
    }
    code_that_raises_when_redis_is_full_passes_an_outage {
        let outage = "--set event=[{at='10s',kind='cache-outage',over='70s'}] --set limits.failed=0";
        // Its client tries each command three times, for 300 ms.
        let said = ["a write with OOM, requests fail.", "Redis refuses no write", "times out after 900ms"];
        assert_gate("raises_when_full", &format!("{outage} {QUIET}"), 0, &said);
    }
    ten_commands_that_time_out_make_a_request_late {
        // A read and a store would lose 600 ms between them.
        let hang = "--set event=[{at='10s',kind='cache-hang',over='10s'}] --set limits.worst_p99_ms=2000";
        assert_gate("tags_its_keys", &format!("{hang} {QUIET}"), 1, &["times out after 300ms", "can lose 3"]);
    }
    code_that_raises_without_redis_fails_an_outage_whatever_the_scenario_says {
        let outage = "--set event=[{at='10s',kind='cache-outage',mode='open',over='1s'}] --set limits.failed=0";
        let said = ["Without Redis, requests fail."];
        assert_gate("fixed_jitter", &format!("{outage} --set db.query=1ms"), 1, &said);
    }
}
