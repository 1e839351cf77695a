//! What stands between a pool and the cores: a pooler, the server's connections and a rate limit.

use super::play;

/// Six loads on two connections end at 102, 202 and 302 ms.
#[test]
fn instances_queue_for_a_pooler() {
    play("naive", "app.instances=3 db.pooler=2", "0s read 6")
        .gives("peak_db_running=2 peak_pool_waiting=4 mean_ms=202 db_backlog_s=0.2");
}

#[test]
fn only_the_poolers_connections_reach_the_server() {
    play("naive", "app.instances=50 db.pooler=2 db.max_connections=2", "0s read 6").gives("failed=0");
    play("naive", "db.pooler=5 db.max_connections=2", "0s read 6").gives("failed=0 peak_db_running=2");
}

/// The second load holds the instance's last connection while it waits in the pooler.
#[test]
fn the_pools_timeout_does_not_cover_the_wait_in_the_pooler() {
    play("naive", "db.pool=2 db.pooler=1 db.pool_timeout=50ms", "0s read 3").gives("failed=1 max_ms=202");
}

#[test]
fn a_timeout_leaves_the_poolers_line() {
    play("naive", "db.pooler=1 app.timeout=150ms app.on_timeout=cancel", "0s read 3; 1s flush; 2s read")
        .gives("db_queries=4 failed=2 loaded=2");
}

const JOBS: &str = "db.max_connections=3 class=[{name='jobs',kind='uncached',pool=3}]";

/// The herd leaves three idle connections at 101 ms, and the jobs' pool has none.
#[test]
fn idle_connections_fill_the_server_until_they_time_out() {
    let world = format!("{JOBS} db.idle_timeout=1s");
    play("naive", &world, "0s read 3; 1.1s read 1 class=jobs").gives("failed=1");
    play("naive", &world, "0s read 3; 1.102s read 3 class=jobs").gives("failed=0");
}

/// Later loads reuse one connection, so the other two lapse.
#[test]
fn a_pool_reuses_the_connection_that_it_used_last() {
    let script = "0s read 3; 300ms flush; 400ms read; 600ms flush; 700ms read; 1.2s read 3 class=jobs";
    play("naive", &format!("{JOBS} db.idle_timeout=1s"), script).gives("failed=1");
}

/// Two pools of three share three connections, and each has one at least. So neither gets to use all three.
#[test]
fn pools_that_never_shrink_start_full() {
    let script = "0s read 3; 1s read 3 class=jobs";
    play("naive", &format!("{JOBS} db.pool=3"), script).gives("failed=3");
    play("naive", &format!("{JOBS} db.pool=3 db.idle_timeout=1h"), script).gives("failed=3");
    play("naive", &format!("{JOBS} db.pool=3 db.idle_timeout=0s"), script).gives("failed=0");
}

#[test]
fn a_restart_closes_the_instances_connections() {
    play("naive", &format!("{JOBS} db.pool=3"), "0s restart; 1s read 3 class=jobs").gives("failed=0");
}

#[test]
fn a_connection_that_timed_out_has_to_be_opened_again() {
    let script = "0s read; 500ms flush; 600ms read; 2s flush; 3s read";
    play("naive", "db.idle_timeout=1s db.reconnect=30ms", script).gives("mean_ms=122");
}

/// The bucket holds two tokens, and gains one in 500 ms.
#[test]
fn queries_over_the_rate_limit_fail_at_once() {
    let script = "0s read 5; 200ms flush; 400ms read; 600ms read 2";
    play("naive", "db.rate_limit=2", script).gives("db_queries=8 loaded=3 failed=5 mean_ms=38.875");
}
