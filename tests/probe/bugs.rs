//! Real bugs, put into the mutex recipe one at a time. Each changes the report, and the gate where it matters.

use crate::binary::finish;
use crate::common::{Place, in_repository};
use crate::real_tests;
use std::fs;

/// A slow query on a hot key, whose lock holder dies once. That request alone may fail.
const SHOP: &str = r#"
duration = "2m"
horizon = "1h"
runs = 3
traffic = { rps = 50 }
cache = { ttl = "60s" }
db = { query = "1s", cores = 2, pool = 10 }
app = { instances = 12, timeout = "15s", on_timeout = "cancel" }
event = [{ at = "0s", kind = "crash" }]
limits = { failed = 1, peak_db_running = 4 }
"#;

/// The gate on the recipe with `right` replaced by `wrong` ends with this status, and says this.
#[track_caller]
fn assert_gate(right: &str, wrong: &str, status: i32, said: &str) {
    let (place, mut edits) = (Place::empty().with("shop.toml", SHOP), 0);
    for file in ["serve.py", "forgiving_redis.py", "redis_lock.py", "mutex.py"] {
        let code = fs::read_to_string(in_repository("recipes/python").join(file)).unwrap();
        edits += code.matches(right).count();
        place.write(file, code.replace(right, wrong));
    }
    assert_eq!(edits, 1, "{right}");
    let out = finish(&mut place.command("probe shop.toml --csv-only -- python3 mutex.py"), status).out;
    assert!(out.contains(said), "{out}");
    assert_eq!(place.path("stampede-out/shop/probed.toml").exists(), status != 2);
    assert_eq!(place.path("stampede-out/shop/guessed.toml").exists(), status == 2);
}

real_tests! {
    no_bug { assert_gate("nx=True", "nx=True", 0, "lapses after 10s. The holder reads again first."); }
    no_nx { assert_gate("nx=True, ", "", 1, "No lock"); }
    no_lease { assert_gate(", px=LEASE_MS", "", 1, "a lock that never lapses"); }
    a_lease_shorter_than_the_load { assert_gate("10_000", "100", 1, "a lock that lapses after 100ms"); }
    no_second_read {
        // That costs a second load now and then, which no database notices.
        assert_gate("                value = cache.get(key)\n", "", 0, "The holder does not read again first.");
    }
    an_unlock_that_an_error_skips {
        let unlock = "    try:\n        yield True\n    finally:\n    ";
        assert_gate(unlock, "    yield True\n", 2, "The lock is not released after a failed load");
    }
}
