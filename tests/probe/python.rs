//! The Python recipes, and other code that parts describe or do not.

use crate::binary::finish;
use crate::common::Place;
use crate::gates::SMALL_SHOP;
use crate::{assert_found, probe, real_tests};
use stampede_sim::Preset::*;
use stampede_sim::strategy::{
    Early, LocalExpiry, Lock, OnError, OnLeaderError, OnWaitLimit, Parts, PollFor, ReadKind, Refresh, Span,
};
use stampede_sim::{ms, secs};

/// The two mutex recipes mend the flaws that their presets keep.
fn careful(parts: &mut Parts) {
    (parts.recheck, parts.owner_check) = (true, true);
}

fn redis_py_lock(parts: &mut Parts) {
    careful(parts);
    (parts.lock_ttl, parts.poll) = (Some(secs(30)), ms(100));
    (parts.poll_for, parts.late_unlock_fails) = (PollFor::Lock, true);
}

#[track_caller]
fn assert_refused(name: &str, cause: &str) {
    let place = Place::empty();
    let out = finish(&mut probe(&place, "", name), 2).out;
    assert!(
        out.starts_with("No strategy describes") && out.contains(cause) && !out.contains("One load"),
        "{out}"
    );
    // No verdict rests on the nearest strategy.
    let guess = place.read("stampede-out/probe/guessed.toml");
    place.write("edited.toml", format!("{SMALL_SHOP}{guess}"));
    assert!(place.run("check edited.toml", 2).err.contains("is a guess"));
}

real_tests! {
    look_aside { assert_found("look_aside", Naive, |_| {}); }
    jitter { assert_found("jitter", Jitter, |_| {}); }
    mutex {
        let (_, printed) = assert_found("mutex", Mutex, careful);
        assert!(printed.contains("requests go on.\nA command to Redis times out after 1s."), "{printed}");
    }
    single_flight { assert_found("single_flight", Singleflight, |_| {}); }
    xfetch { assert_found("xfetch", XfetchInline, |_| {}); }
    mutex_stale { assert_found("mutex_stale", MutexSwr, careful); }

    jitter_in_whole_seconds_that_dwarfs_the_short_ttl {
        let (found, _) = assert_found("fixed_jitter", Naive, |parts| parts.jitter = secs(30).into());
        assert_eq!(found.jitter_step, secs(1));
    }
    a_local_cache_with_a_ttl_of_its_own {
        assert_found("two_tiers", Naive, |parts| parts.local_ttl = Some(secs(1).into()));
    }
    waiters_that_fail_at_a_deadline {
        assert_found("library_lock", Mutex, |parts| {
            redis_py_lock(parts);
            parts.wait_limit = Some(secs(3));
        });
    }
    waiters_that_load_at_a_deadline {
        assert_found("impatient", Mutex, |parts| {
            (parts.lock_ttl, parts.poll) = (Some(secs(20)), ms(100));
            (parts.wait_limit, parts.on_wait_limit) = (Some(secs(2)), OnWaitLimit::Load);
        });
    }
    a_process_lock_in_front_of_a_mutex {
        assert_found("both_locks", Mutex, |parts| {
            redis_py_lock(parts);
            parts.lock = Lock::Both;
        });
    }
    waiters_that_all_load_after_an_error {
        assert_found("rush_after_error", Singleflight, |parts| parts.on_leader_error = OnLeaderError::Load);
    }
    a_threshold_with_the_old_value_for_errors {
        assert_found("refresh_ahead", Naive, |parts| {
            (parts.early, parts.stale_for, parts.on_error) = (Early::Threshold, Span::Fixed(secs(5)), OnError::ServeOld);
        });
    }

    waiters_that_all_load_in_turn {
        assert_found("queue_of_loads", Mutex, |parts| {
            redis_py_lock(parts);
            (parts.poll, parts.recheck) = (ms(20), false);
        });
    }
    waiters_that_never_try_for_the_lock_again {
        assert_found("watchers", Mutex, |parts| {
            (parts.poll, parts.poll_backoff, parts.poll_max, parts.poll_for) = (ms(20), 2.0, Some(ms(200)), PollFor::Value);
            (parts.wait_limit, parts.on_wait_limit) = (Some(secs(4)), OnWaitLimit::Load);
        });
    }
    waiters_that_are_signalled {
        assert_found("signalled", Mutex, |parts| (parts.signalled, parts.lock_ttl_factor) = (true, Some(5.0)));
    }
    a_process_lock_on_hits {
        assert_found("locked_in_process", Singleflight, |parts| parts.lock_hits = true);
    }
    different_locks_for_a_refresh_and_a_miss {
        assert_found("two_locks", Singleflight, |parts| {
            (parts.early, parts.early_window, parts.refresh) = (Early::Threshold, Span::Percent(30.0), Refresh::Background);
            (parts.lock, parts.fleet_lock_covers, parts.lock_ttl_factor) = (Lock::Both, vec![ReadKind::Early], Some(0.7));
        });
    }
    local_copies_that_each_process_refreshes_for_itself {
        assert_found("eager_copies", Singleflight, |parts| {
            (parts.early, parts.early_window, parts.refresh) = (Early::Threshold, Span::Percent(25.0), Refresh::Background);
            (parts.local_ttl, parts.local_expiry) = (Some(Span::Percent(100.0)), LocalExpiry::Remaining);
        });
    }
    a_copy_of_several_workers {
        let (_, printed) = assert_found("three_workers", Singleflight, |parts| {
            (parts.recheck, parts.on_leader_error) = (true, OnLeaderError::Retry);
        });
        assert!(printed.contains("One copy is 3 worker processes"), "{printed}");
    }
    a_lease_that_no_command_shows {
        let (_, printed) = assert_found("lock_in_a_field", Mutex, |parts| {
            careful(parts);
            (parts.lock_ttl, parts.poll) = (Some(secs(3)), ms(100));
            (parts.stale_for, parts.refresh) = (secs(60).into(), Refresh::Background);
        });
        assert!(printed.contains("(judged as 1m and as 12s)") && printed.contains("leaves 2 strategies"), "{printed}");
    }

    waiters_in_one_process_only_are_a_flaw {
        assert_refused("event_in_memory", "only reads in the holder's own process wait");
    }
    a_lock_around_the_read_alone_serves_hits_in_turn {
        assert_refused("one_read_at_a_time", "all hits are served one at a time, whatever their keys");
    }
    a_process_lock_on_hits_around_a_mutex {
        assert_refused("locked_around_a_mutex", "the hits of a key are served one at a time");
    }
    sleeps_that_grow_in_steps { assert_refused("stepped_sleeps", "sleeps reach 1s, and do not grow by one factor"); }
    one_read_in_a_hundred_that_loads { assert_refused("random_refresh", "of 2000 reads loaded a value"); }
    a_lock_in_two_steps_is_no_mutex { assert_refused("check_then_lock", "Use SET NX"); }
    a_semaphore_is_no_lock { assert_refused("two_at_a_time", "the loads were 6, where the nearest strategy gives 25. A semaphore"); }
}
