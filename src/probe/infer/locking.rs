//! The lock: which reads take it, and how far it reaches.

use super::inference::Inference;
use crate::probe::experiments::{Concurrency, Crowd, Seen};
use crate::probe::round::roundest;
use crate::probe::traces::LockKey;
use crate::strategy::{Early, Lock, Losers, ReadKind};

/// The lock that lets so many loads through, if each copy is so many `workers`.
fn scope(crowd: &Crowd, workers: usize) -> Lock {
    match crowd.loads_at_once {
        1 if crowd.copies > 1 => Lock::Fleet,
        loads if (1..=crowd.copies).contains(&loads) => Lock::Instance,
        // Workers get unequal shares of a crowd, so all that counts is that some reads waited.
        loads if workers > 1 && (1..crowd.reads).contains(&loads) => Lock::Instance,
        _ => Lock::None,
    }
}

impl Inference {
    pub(super) fn lock(&mut self, seen: &Seen) {
        let (on_miss, on_refresh) = (&seen.lone_miss.before, &seen.before_refresh);
        let scope = |crowd| scope(crowd, seen.workers);
        let by_redis = |has_lock: bool, crowd| if has_lock { Lock::Fleet } else { scope(crowd) };
        let missing = by_redis(on_miss.atomic_lock().is_some(), &seen.missing);
        let stale = match self.parts.extend_for {
            Some(_) if on_refresh.atomic_lock().is_none() => Lock::None,
            _ => by_redis(on_refresh.atomic_lock().is_some(), &seen.expired),
        };
        // A kind of read that never occurs is left covered, as by default.
        let stale = self.has_stale_window().then_some(stale);
        let early = (self.parts.early != Early::None).then(|| seen.early.as_ref().map_or(Lock::None, scope));
        let scopes = [(ReadKind::Early, early), (ReadKind::Stale, stale), (ReadKind::Missing, Some(missing))];
        let is_taken = |lock| scopes.iter().any(|(_, scope)| *scope == Some(lock));
        let all_but =
            |lock| scopes.iter().filter(|(_, scope)| *scope != Some(lock)).map(|(kind, _)| *kind).collect();
        let lock = match (is_taken(Lock::Instance), is_taken(Lock::Fleet)) {
            (true, true) => Lock::Both,
            (true, false) => Lock::Instance,
            (false, true) => Lock::Fleet,
            (false, false) => Lock::None,
        };

        match seen.concurrency {
            Concurrency::Stripes(locks) if lock != Lock::None => self.parts.lock_stripes = Some(locks),
            Concurrency::ShedsAbove(loads) => self.parts.max_loads = Some(loads),
            _ => {}
        }
        if lock == Lock::None || self.waits_in_one_process_only(seen) {
            return;
        }
        if self.parts.early != Early::None && seen.early.is_none() {
            self.not_seen.push("whether early refreshes take the lock (taken as not)".into());
        }
        (self.parts.lock, self.parts.lock_covers) = (lock, all_but(Lock::None));
        if lock == Lock::Both {
            self.parts.fleet_lock_covers = all_but(Lock::Instance);
        }
        self.parts.lock_hits = seen.lone_miss.locks_hits
            || (missing == Lock::Instance && seen.local.is_none() && seen.first_reads.are_in_turn);

        let before = if missing == Lock::None { on_refresh } else { on_miss };
        self.parts.recheck = (before.reads_again || seen.first_reads.are_shared)
            && !seen.local.is_some_and(|local| local.refreshes_blindly);
        self.lease(seen);
        if before.lock.is_some() && before.atomic_lock().is_none() && lock == Lock::Fleet {
            self.flaws.push(
                "The lock is checked and then set, in two steps, so several readers can take it. Use SET NX."
                    .into(),
            );
        }
        if seen.lone_miss.keeps_lock_after_error {
            self.flaws.push(
                "The lock is not released after a failed load, so everybody waits until it lapses.".into(),
            );
        }
        let losers_wait = |crowd: &Crowd, kind| {
            self.parts.lock_covers.contains(&kind) && crowd.waiting > crowd.loads_at_once
        };
        let stale_ones_wait = stale.is_some() && losers_wait(&seen.expired, ReadKind::Stale);
        if stale_ones_wait || seen.early.as_ref().is_some_and(|early| losers_wait(early, ReadKind::Early)) {
            self.parts.losers = Losers::Wait;
        }
    }

    /// Names the flaw, if readers in other processes load although a lock in Redis is taken.
    fn waits_in_one_process_only(&mut self, seen: &Seen) -> bool {
        let Crowd { reads, loads_at_once, copies, .. } = seen.missing;
        let in_other_copies = reads - reads / copies;
        let is_flawed = seen.waiters.as_ref().is_some_and(|it| it.load_at_once)
            && (in_other_copies..reads).contains(&loads_at_once);
        self.flaws.extend(is_flawed.then(|| {
            format!(
                "It takes a lock in Redis, but only reads in the holder's own process wait for it. In other processes \
                 every read loads at once: {reads} reads in {copies} processes made {loads_at_once} loads. That \
                 happens when waiters wait for an event in memory. Have them poll Redis."
            )
        }));
        is_flawed
    }

    /// The lease as Redis's commands show it, under the short TTL and under a longer one.
    fn lease(&mut self, seen: &Seen) {
        let on_miss = seen.lone_miss.before.atomic_lock();
        let on_refresh = seen.before_refresh.atomic_lock();
        let Some(short) = seen.steady_lock.as_ref().or(on_miss).or(on_refresh) else { return };
        let longer = match (on_miss, &seen.doubled) {
            (Some(lock), _) => lock.lease.map(|lease| (lease, seen.long_ttl)),
            (None, doubled) => doubled.as_ref().and_then(|it| Some((it.lease?, it.ttl))),
        };
        match short.lease.zip(longer) {
            Some((short, (lease, ttl))) if lease > short.scaled(1.5) => {
                let factor = lease.as_secs() / ttl.as_secs();
                self.parts.lock_ttl_factor = Some(roundest(factor * 0.99, factor * 1.01));
            }
            _ => self.parts.lock_ttl = short.lease,
        }
        // A token that all processes share says nothing of the owner.
        let is_common =
            |tokens: (&LockKey, &LockKey)| tokens.0.token.is_some() && tokens.0.token == tokens.1.token;
        self.parts.owner_check = (seen.lone_miss.checks_owner || seen.refresh_checks_owner)
            && !seen.steady_lock.as_ref().zip(on_miss).is_some_and(is_common);
        self.parts.late_unlock_fails = self.parts.owner_check && seen.lone_miss.late_unlock_fails;
    }
}
