//! The lock, and those who wait for it.

use super::facts::{Topic, Wording, only_if};
use crate::analysis::Part;
use crate::strategy::{Early, Lock, Losers, OnError, OnLeaderError, OnWaitLimit, PollFor, ReadKind, Refresh};

pub(super) fn locking(wording: &mut Wording) {
    let parts = wording.parts;
    if parts.lock == Lock::None {
        wording.on(Topic::Lock).finding("No lock: every read of a missing key loads it.");
        return;
    }
    scope(wording);
    coverage(wording);
    let old = only_if(
        wording.may_have_value() && parts.losers == Losers::ServeOld,
        "use the old value, or without one ",
    );
    if parts.lock != Lock::Fleet {
        let clause = "let only one request in each process load a key (single-flight)";
        wording
            .on(Topic::Lock)
            .step(format!("If this process is loading the key already, {old}wait and share that result."))
            .advice(Part::InstanceLock, "single-flight", clause);
    }
    if wording.has_fleet_lock() {
        fleet_lock(wording, old);
    }
    after_an_error(wording);
    giving_up(wording);
    let fact = wording.on(Topic::Lock);
    if parts.recheck || parts.lock_hits {
        fact.step("With the lock, GET the key again. If it has a new value, skip the load.");
    }
    if parts.shared && !parts.lock_hits {
        fact.finding(format!(
            "The holder {} again first.",
            if parts.recheck { "reads" } else { "does not read" }
        ));
    }
}

fn scope(wording: &mut Wording) {
    let parts = wording.parts;
    let lease = match (parts.lock_ttl_factor, parts.lock_ttl) {
        (Some(factor), _) => format!("lapses after {}% of the TTL", (factor * 1e4).round() / 100.0),
        (None, Some(lease)) => format!("lapses after {lease}"),
        (None, None) => "never lapses".into(),
    };
    let is_split = kinds_of_read(wording).any(|(kind, _)| parts.lock_for(kind) == Lock::Instance);
    let by_fleet = kinds_of_read(wording).filter(|(kind, _)| parts.lock_for(*kind) == Lock::Both);
    let by_fleet = by_fleet.map(|(_, read)| read).collect::<Vec<_>>().join(" or ");
    wording.on(Topic::Lock).finding(match parts.lock {
        Lock::Fleet if parts.shared => format!("One load for the whole fleet, under a lock that {lease}."),
        Lock::Fleet => format!("One load for each process, under a lock that {lease}."),
        _ if by_fleet.is_empty() => "One load for each process.".into(),
        _ if is_split => format!(
            "One load for each process. For {by_fleet}, one for the whole fleet, under a lock that {lease}."
        ),
        _ => format!(
            "One load for the whole fleet, under a lock in each process and one in Redis that {lease}."
        ),
    });
}

/// Those that occur under this strategy.
fn kinds_of_read(wording: &Wording) -> impl Iterator<Item = (ReadKind, &'static str)> + use<> {
    let kinds = [
        Some((ReadKind::Missing, "a missing key")),
        wording.serves_stale().then_some((ReadKind::Stale, "an expired value")),
        (wording.parts.early != Early::None).then_some((ReadKind::Early, "an early refresh")),
    ];
    kinds.into_iter().flatten()
}

fn coverage(wording: &mut Wording) {
    let parts = wording.parts;
    if parts.locks_hits() {
        wording
            .on(Topic::Lock)
            .finding("Hits take the lock too, so the reads of a key are served one at a time.");
    }
    for (kind, read) in kinds_of_read(wording) {
        if parts.lock_for(kind) == Lock::None {
            wording
                .on(Topic::Lock)
                .finding(format!("The lock does not cover {read}."))
                .step(format!("For {read}, take no lock."));
        } else if kind == ReadKind::Early && parts.losers == Losers::Wait && parts.refresh == Refresh::Inline
        {
            wording.on(Topic::Lock).finding("Readers that are picked for an early refresh wait for it too.");
        }
    }
    if let Some(locks) = parts.lock_stripes {
        wording.on(Topic::Lock).finding(format!("All keys share {locks} locks."));
    }
}

/// Whether a read that loses one of these locks may have to wait.
fn has_waiters(wording: &Wording, locks: &[Lock]) -> bool {
    let waits = |kind| kind == ReadKind::Missing || wording.parts.losers == Losers::Wait;
    kinds_of_read(wording).any(|(kind, _)| waits(kind) && locks.contains(&wording.parts.lock_for(kind)))
}

/// How long a waiter sleeps, such as "50ms".
fn sleep(wording: &Wording) -> String {
    let parts = wording.parts;
    let mut words = parts.poll.to_string();
    if parts.poll_backoff > 1.0 {
        let limit = parts.poll_max.map(|most| format!(" up to {most}")).unwrap_or_default();
        words += &format!(" at first, then {} times as long each time{limit}", parts.poll_backoff);
    }
    if parts.poll_jitter > 0.0 {
        words += &format!(", less a random 0 to {}%", (parts.poll_jitter * 100.0).round());
    }
    words
}

/// `old` is what a reader with an old value does instead of waiting.
fn fleet_lock(wording: &mut Wording, old: &str) {
    let (parts, lease, sleep) = (wording.parts, wording.parts.lease(wording.ttl), sleep(wording));
    let has_waiters = has_waiters(wording, &[Lock::Fleet, Lock::Both]);
    let (then, manner) = match parts.polls_for() {
        PollFor::Either => ("GET the key, and try again while it is missing", ""),
        PollFor::Lock => ("and try again", " Each must take the lock in turn to see the value."),
        PollFor::Value => ("and GET the key, until it is there", " They never try for the lock again."),
    };
    let (finding, pause, polled) = match parts.signalled {
        true => ("are woken when the lock is released".into(), "wait for its release".into(), String::new()),
        false => {
            (format!("poll every {sleep}"), format!("sleep {sleep}"), format!(" and is polled every {sleep}"))
        }
    };
    let otherwise = if has_waiters { format!("{old}{pause}, {then}") } else { "use the old value".into() };
    let px = lease.map(|lease| format!(" PX {}", lease.as_ms().ceil())).unwrap_or_default();
    let lasts = lease.map_or("ever".into(), |lease| lease.to_string());
    let clause = format!(
        "load a key only under {} that lasts for {lasts}{}{}{}",
        if parts.shared { "a Redis lock" } else { "a lock in each instance" },
        only_if(has_waiters, &polled),
        only_if(parts.recheck, ", read the key again once you hold the lock (recheck)"),
        only_if(parts.owner_check, ", and unlock only a lock that is still yours (owner_check)"),
    );
    let label = format!("fleet lock {lasts}{}", only_if(has_waiters, &format!("/{}", parts.poll)));
    let fact = wording.on(Topic::Waiters);
    fact.step(format!("SET lock:KEY TOKEN NX{px}. If that fails, {otherwise}.")).advice(
        Part::FleetLock,
        label,
        clause,
    );
    if has_waiters {
        fact.finding(format!("Waiters {finding}.{manner}"));
    }
}

fn after_an_error(wording: &mut Wording) {
    let (parts, lock) = (wording.parts, wording.parts.lock_for(ReadKind::Missing));
    let finding = match parts.on_leader_error {
        _ if lock == Lock::None || (lock == Lock::Fleet && parts.polls_for() == PollFor::Value) => return,
        _ if parts.on_error == OnError::BackOff => "Waiters fail with it.",
        OnLeaderError::Share if lock != Lock::Fleet && !parts.lock_hits => "Waiters share its error.",
        OnLeaderError::Load if lock != Lock::Fleet => "After an error, all waiters load at once.",
        _ => "After an error, waiters load in turn.",
    };
    wording.on(Topic::Waiters).finding(finding);
}

fn giving_up(wording: &mut Wording) {
    let (they, then) = match wording.parts.on_wait_limit {
        OnWaitLimit::Fail => ("fail", "fail"),
        OnWaitLimit::Load => ("all load", "load without the lock"),
        OnWaitLimit::LoadWithoutStoring => ("all load, without storing", "load without the lock or storing"),
    };
    if let Some(sleeps) = wording.parts.poll_limit {
        wording
            .on(Topic::Waiters)
            .finding(format!("After {sleeps} sleeps they {they}."))
            .step(format!("After {sleeps} sleeps, {then}."));
    }
    if let Some(limit) = wording.parts.wait_limit {
        let clause = format!("wait for another request's load for {limit} at most, then {then}");
        wording
            .on(Topic::Waiters)
            .finding(format!("After {limit} they {they}."))
            .step(format!("After {limit} of waiting, {then}."))
            .advice(Part::WaitLimit, format!("wait {limit}"), clause);
    }
}

pub(super) fn unlocking(wording: &mut Wording) {
    let parts = wording.parts;
    if !wording.has_fleet_lock() {
        return;
    }
    let own = only_if(parts.owner_check, " if it still holds your token, in one Lua script");
    let fact = wording.on(Topic::Lock).step(format!("Also after an error, DEL the lock{own}."));
    if parts.shared && !parts.owner_check {
        fact.finding("It unlocks without checking that the lock is still its own.");
    } else if parts.late_unlock_fails {
        fact.finding("Its request fails if the lock has lapsed by the end of the load.");
    }
}
