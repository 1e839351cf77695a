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
    code_that_raises_without_redis_fails_an_outage_whatever_the_scenario_says {
        let outage = "--set event=[{at='10s',kind='cache-outage',mode='open',over='1s'}] --set limits.failed=0";
        let said = ["Without Redis, requests fail."];
        assert_gate("fixed_jitter", &format!("{outage} --set db.query=1ms"), 1, &said);
    }
}
