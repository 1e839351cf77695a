//! Writes, the outdated values that they leave, and the fence.

use super::play;

#[test]
fn a_write_deletes_updates_or_leaves_the_cached_value() {
    let written = |how| {
        play("naive", &format!("start=warm traffic.on_write={how}"), "1s read; 2s write; 5s read; 11s read")
    };
    written("delete").gives("hits=2 loaded=1 outdated=0 max_stale_s=0");
    written("update").gives("hits=3 db_queries=0 outdated=0 cache_commands=4");
    written("ignore").gives("hits=2 loaded=1 outdated=1 max_stale_s=3");
}

#[test]
fn a_write_touches_only_its_own_key() {
    let world = "start=warm traffic.keys=5 class=[{name='other',rps=1e-6}]";
    play("naive", world, "1s write key=2; 1s write class=other; 2s read; 2s read 1 class=other")
        .gives_class(0, "hits=1")
        .gives_class(1, "loaded=1");
}

#[test]
fn a_stale_copy_outlives_a_delete() {
    play("mutex-swr", "start=warm", "2s write; 5s read 3; 6s read")
        .gives("stale=3 outdated=3 hits=1 db_queries=1");
    play("xfetch", "start=warm", "2s write; 5s read 3").gives("loaded=3 outdated=0");
}

#[test]
fn a_slow_read_stores_what_a_write_has_overtaken_unless_it_is_fenced() {
    // The first reader came before the write, so its own answer is not outdated.
    let script = "0ms read; 50ms write; 1s read; 9s read";
    for how in ["traffic.on_write=delete", "traffic.on_write=update"] {
        play("naive", how, script).gives("hits=2 outdated=2 max_stale_s=8.95");
    }
    play("naive fenced=true", "", script).gives("loaded=2 hits=1 outdated=0");
    play("naive fenced=true", "traffic.on_write=update", script).gives("loaded=1 hits=2 outdated=0");
}

#[test]
fn a_query_sees_the_writes_that_came_while_it_waited_for_a_connection() {
    play("naive fenced=true", "db.pool=1", "0ms read 2; 50ms write; 1s read")
        .gives("loaded=2 hits=1 outdated=0");
}

#[test]
fn a_write_is_remembered_for_as_long_as_a_query_runs() {
    // The query takes 1,000 s, while another class is written 100,000 times.
    let world = "duration=1100s class=[{name='busy',rps=1e-6,write_rps=100}]";
    let script = "0ms slow-db factor=10000 over=1s; 0ms read; 1s write; 1001s read";
    play("naive", world, script).gives("hits=1 outdated=1 max_stale_s=1000");
}

#[test]
fn a_follower_that_comes_after_a_write_gets_an_outdated_value() {
    play("singleflight fenced=true", "", "0ms read; 50ms write; 60ms read").gives("waited=1 outdated=1");
    // The write comes between the leader's store, at 102, and its return, at 104.
    play("mutex lock=both", "", "0ms read; 102.2ms write; 102.5ms read").gives("waited=1 outdated=1");
}

#[test]
fn a_write_during_an_outage_cannot_invalidate() {
    play("naive", "start=warm", "1s cache-outage over=2s; 2s write; 5s read")
        .gives("hits=1 outdated=1 max_stale_s=3");
}

#[test]
fn writes_at_a_rate_outdate_the_share_of_reads_that_the_closed_form_gives() {
    // Each cycle of 1.002 s holds a value that is right for (1 − e^−wT) / w = 0.632 s of T = 1 s.
    let world = "duration=1000s cache.ttl=1s db.query=1us traffic.rps=500 traffic.write_rps=1 traffic.on_write=ignore";
    play("singleflight", world, "").gives("outdated=184000±23000");
}

#[test]
fn writes_at_a_rate_cost_a_load_each() {
    // A cycle is the wait for a write (100 ms), then for a read (1 ms), then the load (2 ms).
    let world = "duration=100s cache.ttl=1h db.query=1ms traffic.rps=1000 traffic.write_rps=10";
    play("singleflight", world, "").gives("db_queries=971±125");
}

/// The copy is made at 9 s and outlives its value, but every write reaches it.
#[test]
fn only_a_write_makes_a_value_outdated() {
    let local = "naive local_ttl=8s local_invalidation=broadcast";
    play(local, "start=warm", "9s read; 16s read")
        .gives("max_stale_s=5.999 max_outdated_s=0 stale_share=0.5");
    play("swr", "start=warm traffic.on_write=ignore", "11s write; 12s read")
        .gives("max_stale_s=2 max_outdated_s=1.001");
}

/// Two reads are fresh and one is outdated. The last is expired too, and finds the copy a round trip later.
#[test]
fn a_request_counts_once_in_the_stale_share() {
    play("swr", "start=warm traffic.on_write=ignore", "1s read 2; 2s write; 3s read; 11s read")
        .gives("stale=1 outdated=2 stale_share=0.5 max_outdated_s=9.001");
    let skipped = "start=warm duration=8s traffic.rps=1000 traffic.on_write=ignore";
    play("naive", skipped, "2s write").gives("stale_share=0.75±0.02 max_outdated_s=6±0.01");
}
