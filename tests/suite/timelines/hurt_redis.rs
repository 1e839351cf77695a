//! A Redis that has a line, hangs or is full.

use super::play;

#[test]
fn commands_wait_their_turn_and_an_idle_one_takes_a_round_trip() {
    let world = "start=warm cache.capacity=2000";
    play("naive", world, "0s read").gives("max_ms=1");
    play("naive", world, "0s read 101").gives("max_ms=51 mean_ms=26 peak_cache_load=0.0505");
    // A heavy value holds up the next command, and takes its own time to send.
    play("naive", &format!("{world} traffic.weight=21"), "0s read 2").gives("max_ms=20.5 mean_ms=15.25");
}

#[test]
fn a_hit_holds_its_worker_until_its_reply() {
    play("naive", "start=warm app.workers=2", "0s read 6").gives("max_ms=3 peak_worker_waiting=4");
}

#[test]
fn commands_run_when_a_hang_ends() {
    let script = "1s cache-hang over=4s; 2s read";
    play("naive", "start=warm", script).gives("hits=1 max_ms=3001 cache_timeouts=0");
    // Each of its two commands waits 300 ms, and the store lands at 5 s.
    play("naive", "cache.timeout=300ms", &format!("{script}; 6s read"))
        .gives("max_ms=700 cache_timeouts=2 hits=1");
    play("naive", "cache.timeout=300ms cache.on_error=closed", script)
        .gives("failed=1 max_ms=300 db_queries=0");
    play("mutex", "cache.timeout=300ms", "1s cache-hang; 2s read 3").gives("db_queries=3 max_ms=1300");
    play("naive", "start=warm", "1s cache-hang; 2s read").gives("unfinished=1 collapsed=1");
}

#[test]
fn an_outage_that_states_no_mode_does_what_the_code_does() {
    let script = "1s cache-outage; 2s read";
    play("naive", "", script).gives("failed=0 db_queries=1");
    play("naive", "cache.on_error=closed", script).gives("failed=1 db_queries=0");
    for library in ["dogpile", "laravel", "spring"] {
        play(library, "", script).gives("failed=1 db_queries=0");
        play(library, "cache.timeout=300ms", "1s cache-hang; 2s read").gives("failed=1 max_ms=300");
        play(library, "", "1s cache-outage mode=open; 2s read").gives("failed=0 db_queries=1");
    }
}

#[test]
fn a_hang_of_some_shards_spares_the_keys_on_the_others() {
    let world = "start=warm traffic.keys=100000 traffic.zipf=0 cache.shards=4 cache.timeout=5ms cache.on_error=closed";
    play("naive", world, "0s cache-hang share=0.25; 1s read 4000 to=all").gives("failed=1000±115");
}

#[test]
fn copies_take_room_and_expired_keys_do_not() {
    let world = "cache.max_keys=2 class=[{name='other',rps=1e-6}]";
    let script = "0s read; 1s read 1 class=other; 2s read";
    play("naive", world, script).gives("evictions=0 hits=1");
    play("swr", world, script).gives("evictions=4 hits=0");
    play("naive", &format!("{world} cache.max_keys=1"), "0s read; 11s read 1 class=other")
        .gives("evictions=0");
}

#[test]
fn a_full_cache_that_refuses_still_reads() {
    let world = "cache.max_keys=1 cache.eviction=refuse class=[{name='other',rps=1e-6}]";
    let script = "0s read; 1s read 3 class=other; 2s read 1 class=other; 3s read";
    // Everybody takes the refused lock for granted.
    play("mutex", &format!("{world} start=warm"), script).gives("db_queries=4 hits=2 evictions=0");
    play("naive", &format!("{world} cache.on_error=closed"), script).gives("failed=4 hits=1");
}
