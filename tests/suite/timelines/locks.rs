//! The holder of a fleet lock takes it at 1, queries from 2 to 102, stores at 102, unlocks at 103 and answers at 104.

use super::play;

const TWO_READS: &str = "0ms read; 10ms read";

#[test]
fn a_waiter_polls_until_the_value_is_there() {
    // The second read tries the lock at 11, reads at 62, tries at 63, and finds the value at 114.
    play("mutex", "", TWO_READS)
        .gives("db_queries=1 loaded=1 waited=1 max_ms=105 mean_ms=104.5 cache_commands=9");
    play("mutex poll=200ms", "", TWO_READS).gives("db_queries=1 max_ms=203 cache_commands=7");
}

#[test]
fn a_waiters_sleep_grows_up_to_its_limit() {
    // It sleeps from 12 to 22, 24 to 44, 46 to 86 and 88 to 168.
    play("mutex poll=10ms poll_backoff=2", "", TWO_READS).gives("max_ms=159 cache_commands=13");
    // From 46 on, it reads at 76 and every 32 ms. The value is there at 1,002, and it sees that at 1,004.
    play("mutex poll=10ms poll_backoff=2 poll_max=30ms", "db.query=1s", TWO_READS)
        .gives("db_queries=1 mean_ms=999.5 cache_commands=69");
}

#[test]
fn jitter_shortens_sleeps_by_half_its_share_on_average() {
    // Each of 400 waiters spends 8 s in rounds of two commands, which take 52 ms or 77 ms on average.
    for (jitter, commands) in [(1.0, "123700±1200"), (0.5, "83700±500")] {
        play(&format!("mutex poll=100ms poll_jitter={jitter}"), "db.query=8s", "0ms read; 10ms read 400")
            .gives(&format!("db_queries=1 cache_commands={commands}"));
    }
}

#[test]
fn waiters_that_do_not_read_take_the_lock_in_turn() {
    // Both try at 11, 62 and 113, when one wins. The other wins at 164, reads, and unlocks at 166.
    let script = "0ms read; 10ms read 2";
    play("mutex poll_for=lock recheck=true", "", script).gives("db_queries=1 max_ms=157");
    play("mutex poll_for=lock", "", script).gives("db_queries=3");
}

#[test]
fn waiters_that_only_read_do_not_take_over_and_give_up_after_so_many_sleeps() {
    // The holder's load fails. The waiter reads at 62, 113 and 164, and then queries from 165 to 265.
    let script = format!("0ms failing-db over=110ms; {TWO_READS}");
    play("mutex poll_for=value poll_limit=3 on_wait_limit=load", "", &script)
        .gives("failed=1 db_queries=2 max_ms=256");
    play("mutex poll_limit=1", "", TWO_READS).gives("failed=1 db_queries=1 cache_commands=8");
}

#[test]
fn a_late_unlock_may_fail_its_request() {
    let strict = "mutex owner_check=true late_unlock_fails=true";
    play(strict, "", "0ms read").gives("failed=0");
    play(&format!("{strict} lock_ttl=50ms"), "", "0ms read; 1s read").gives("failed=1 hits=1");
}

#[test]
fn signalled_waiters_send_nothing_until_the_lock_is_free() {
    // They wake at 104 and read.
    let script = "0ms read; 10ms read 2";
    play("mutex signalled=true", "", script).gives("db_queries=1 mean_ms=98 cache_commands=10");
    // The holder is done at 105, and each waiter takes three more commands.
    play("mutex signalled=true poll_for=lock recheck=true", "", script)
        .gives("db_queries=1 mean_ms=101.33±0.01 cache_commands=15");
    play("mutex signalled=true lock_ttl=80ms", "", TWO_READS).gives("db_queries=2");
}

#[test]
fn a_lock_on_hits_serves_them_one_at_a_time() {
    // Each tries at 1, 52 and 103, and the winner takes three commands.
    play("mutex lock_hits=true", "start=warm", "0ms read 3").gives("db_queries=0 max_ms=106");
    play("singleflight lock_hits=true", "start=warm", "0ms read 3").gives("db_queries=0 max_ms=4");
}

#[test]
fn a_refresh_and_a_miss_may_take_different_locks() {
    let strategy = "naive lock=both fleet_lock_covers=['early'] early=threshold";
    play(strategy, "app.instances=4", "0ms read 200").gives("db_queries=4");
    play(strategy, "app.instances=4 start=warm", "9s read 200").gives("db_queries=1");
}

#[test]
fn a_lease_may_follow_the_ttl() {
    play("mutex lock_ttl_factor=0.003", "", TWO_READS).gives("db_queries=2 max_ms=156");
}

#[test]
fn a_lock_that_lapses_lets_a_waiter_load_too() {
    // It wins at 63, and queries from 64 to 164.
    play("mutex lock_ttl=30ms", "", TWO_READS).gives("db_queries=2 loaded=2 max_ms=156");
}

#[test]
fn without_an_owner_check_a_slow_holder_frees_the_next_ones_lock() {
    // The first lock lapses at 62, the second is taken at 71, and the first holder unlocks at 103.
    let script = "0ms read; 70ms read; 105ms write; 110ms read";
    play("mutex lock_ttl=60ms poll=70ms", "", script).gives("db_queries=3 waited=0");
    play("mutex lock_ttl=60ms poll=70ms owner_check=true", "", script).gives("db_queries=2 waited=1");
}

#[test]
fn a_second_read_saves_the_load_of_one_who_only_just_missed() {
    // It misses just before the value is stored, and gets the lock, which has just lapsed.
    let script = "0ms read; 101.5ms read";
    play("mutex lock_ttl=100ms", "", script).gives("db_queries=2");
    play("mutex lock_ttl=100ms recheck=true", "", script)
        .gives("db_queries=1 waited=1 max_ms=105 mean_ms=54.5");
}

#[test]
fn an_instance_lock_gives_one_load_for_each_instance() {
    play("singleflight", "", TWO_READS).gives("db_queries=1 max_ms=102 mean_ms=97 cache_commands=3");
    play("singleflight", "app.instances=4", "0ms read 200").gives("db_queries=4 loaded=4 waited=196");
}

#[test]
fn under_both_locks_only_one_request_of_each_instance_polls() {
    // 200 first reads, 3 more commands from the holder, and 4 from each of the three that poll.
    play("mutex lock=both poll=60ms", "app.instances=4", "0ms read 200")
        .gives("db_queries=1 waited=199 cache_commands=215");
}

#[test]
fn a_lock_covers_only_the_kinds_of_read_that_it_names() {
    let reads = [("early", "9s"), ("stale", "12s"), ("missing", "16s")];
    for lock in ["fleet", "instance"] {
        for (covered, _) in reads {
            let strategy =
                format!("naive lock={lock} early=threshold stale_for=5s lock_covers=['{covered}']");
            for (kind, at) in reads {
                let loads = if kind == covered { "db_queries=1" } else { "db_queries=3" };
                play(&strategy, "start=warm", &format!("{at} read 3")).gives(loads);
            }
        }
    }
}

#[test]
fn a_loser_serves_its_old_value_unless_told_to_wait() {
    let script = "12s read; 12.01s read";
    play("mutex stale_for=5s", "start=warm", script).gives("loaded=1 stale=1 mean_ms=53");
    play("mutex stale_for=5s losers=wait", "start=warm", script).gives("loaded=1 waited=1 mean_ms=104.5");
    play("singleflight stale_for=5s", "start=warm", script).gives("loaded=1 stale=1 mean_ms=51.5");
    play("singleflight stale_for=5s losers=wait", "start=warm", script).gives("loaded=1 waited=1 mean_ms=97");
}

#[test]
fn a_poller_stops_at_its_deadline_even_between_polls() {
    // Its deadline is 41. It reads and tries the lock once more, and so gives up at 43.
    let waiter = |then| play(&format!("mutex wait_limit=30ms on_wait_limit={then}"), "", TWO_READS);
    waiter("fail").gives("db_queries=1 failed=1 mean_ms=68.5");
    waiter("load").gives("db_queries=2 loaded=2 max_ms=134 cache_commands=9");
    waiter("load-without-storing").gives("db_queries=2 loaded=2 max_ms=133 cache_commands=8");
}

#[test]
fn a_follower_stops_at_its_deadline() {
    play("singleflight wait_limit=30ms", "", TWO_READS).gives("db_queries=1 failed=1 mean_ms=66.5");
    play("singleflight wait_limit=30ms on_wait_limit=load", "", TWO_READS).gives("db_queries=2 max_ms=132");
    play("singleflight wait_limit=200ms", "", TWO_READS).gives("db_queries=1 waited=1");
}

#[test]
fn followers_share_an_error_but_pollers_try_in_turn() {
    play("singleflight", "", "0ms failing-db; 0ms read 3").gives("db_queries=1 failed=3 max_ms=101");
    play("mutex", "", "0ms failing-db; 0ms read 3").gives("db_queries=3 failed=3 peak_db_running=1");
}

#[test]
fn a_cancelled_leader_takes_its_followers_with_it_unless_it_is_detached() {
    let (world, script) = ("app.timeout=80ms app.on_timeout=cancel", "0ms read; 40ms read 2; 1s read");
    // They fail at 80 with their leader, and the last read starts over.
    play("singleflight", world, script).gives("failed=4 mean_ms=60 db_queries=2 reloads=0");
    play("singleflight detach=true", world, script)
        .gives("failed=1 waited=2 hits=1 mean_ms=51.25 db_queries=1");
}

#[test]
fn a_cancelled_holder_unlocks() {
    let world = "app.timeout=80ms app.on_timeout=cancel";
    play("mutex", world, "0ms read; 90ms read").gives("db_queries=2 failed=2");
}

#[test]
fn a_dead_holder_blocks_the_key_until_its_lease_ends() {
    // The lock is gone at 1,002. The waiter tries at 11 + 52 k, wins at 1,051, and answers at 1,154.
    let script = "0ms read; 10ms read; 50ms crash";
    play("mutex lock_ttl=1s", "", script).gives("failed=1 loaded=1 db_queries=2 max_ms=1144 mean_ms=597");
    play("mutex lock_ttl=none", "", script).gives("failed=1 unfinished=1 collapsed=1 db_queries=1");
    play("singleflight", "", script).gives("failed=2 max_ms=50");
}

#[test]
fn a_crash_waits_for_a_holder_and_strikes_once() {
    let script = "0ms crash; 1s read; 15s read";
    play("mutex", "", script).gives("failed=1 loaded=1 mean_ms=53");
    play("naive", "", script).gives("failed=0 loaded=2");
}
