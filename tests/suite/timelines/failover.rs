//! Redis's primary is replaced.

use super::play;

const WARM: &str = "start=warm cache.timeout=50ms";

#[test]
fn a_delete_is_lost_where_a_hang_would_only_delay_it() {
    let rest = "1.5s write; 4s read";
    play("naive", WARM, &format!("1s failover over=1s; {rest}")).gives("outdated=1 max_stale_s=2.5");
    play("naive", WARM, &format!("1s cache-hang over=1s; {rest}")).gives("outdated=0 loaded=1");
    play("naive", WARM, "1s failover over=1s; 1.5s invalidate; 4s read").gives("outdated=1");
}

#[test]
fn so_is_the_broadcast_to_local_caches() {
    play(
        "naive local_ttl=5s local_invalidation=broadcast",
        WARM,
        "0s read; 1s failover over=1s; 1.5s write; 1.6s read",
    )
    .gives("outdated=1");
}

/// The read times out, queries, and its store times out too.
#[test]
fn commands_time_out_and_stores_are_lost() {
    play("naive", "cache.timeout=50ms", "0s failover over=1s; 0s read; 2s read")
        .gives("max_ms=200 loaded=2 cache_timeouts=2");
}

#[test]
fn without_a_timeout_a_command_fails_when_the_failover_ends() {
    play("naive", "start=warm", "1s failover over=1s; 1.5s read").gives("loaded=1 max_ms=601");
    play("naive", "start=warm cache.on_error=closed", "1s failover over=1s; 1.5s read")
        .gives("failed=1 max_ms=500");
}

#[test]
fn a_replica_serves_reads_and_refuses_the_rest() {
    let script = "1s failover over=20s read_only=true; 2s write; 3s read; 11s read; 12s read";
    play("naive", WARM, script).gives("outdated=1 loaded=2 max_ms=102 cache_timeouts=0");
    play("mutex", WARM, "1s failover over=20s read_only=true; 11s read 4").gives("db_queries=4");
}

#[test]
fn the_replicas_lag_undoes_the_last_deletes() {
    let failover = |loses| format!("900ms write; 1s failover over=1s loses={loses}; 3s read");
    play("naive", WARM, &failover("200ms")).gives("outdated=1 max_stale_s=2.1");
    play("naive", WARM, &failover("50ms")).gives("outdated=0 loaded=1");
}

/// The value that was loaded after the write is gone too, and the one from before it is back.
#[test]
fn and_the_last_stores() {
    play("naive", "", "0s read; 150ms failover over=1ms loses=100ms; 1s read").gives("loaded=2");
    play("naive", WARM, "600ms write; 700ms read; 1s failover over=1ms loses=500ms; 3s read")
        .gives("loaded=1 outdated=1 max_stale_s=2.4");
}

#[test]
fn and_a_lock_so_that_two_hold_it() {
    let failover = |loses| format!("0s read; 20ms failover over=1ms loses={loses}; 30ms read");
    play("mutex", "", &failover("50ms")).gives("db_queries=2");
    play("mutex", "", &failover("0s")).gives("db_queries=1");
}

/// Of 1,000 reads of as many keys, half go to the shard that fails over.
#[test]
fn only_its_share_of_the_shards_is_hit() {
    let world = format!("{WARM} cache.shards=2 traffic.keys=100000 traffic.zipf=0");
    play("naive", &world, "1s failover over=1s share=0.5; 1.5s read 1000 to=all").gives("hits=500±64");
}
