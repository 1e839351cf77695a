//! The parts that have been found so far, and the other readings that remain.

use crate::engine::{Time, days, ms, secs};
use crate::probe::experiments::{Crowd, Seen, Stale};
use crate::probe::round::setting_behind;
use crate::strategy::{
    Lock, Losers, OnError, OnLeaderError, OnWaitLimit, Parts, PollFor, ReadKind, Refresh, Span,
};

/// The least that a time can be which outlasted the probe's wait.
pub const AT_LEAST: Time = secs(12);
/// What stands for a stale window that has no end.
pub(super) const FOR_EVER: Time = days(45);
/// How late a busy machine may make the end of a wait.
pub(super) const LAG: Time = ms(300);

/// Turns the first reading into another.
type Change = Box<dyn Fn(&mut Parts)>;

/// What may happen in production. A doubt that cannot matter there needs no reading of its own.
#[derive(Clone, Copy, Debug)]
pub struct Production {
    /// A wait may outlast the probe's own.
    pub may_wait_long: bool,
    /// Redis may answer a write with an error.
    pub may_refuse_writes: bool,
}

pub struct Inference {
    pub parts: Parts,
    pub(super) others: Vec<Change>,
    /// How long it waits for Redis, in each reading.
    pub timeouts: Vec<Option<Time>>,
    /// Findings that are no parts.
    pub remarks: Vec<String>,
    /// What was seen only in part, and what was taken for it.
    pub not_seen: Vec<String>,
    /// What was seen outright, and no parts describe.
    pub flaws: Vec<String>,
    /// The same, where a stalled machine may be the cause.
    pub oddity: Option<String>,
    /// The TTL in production.
    pub(super) ttl: Time,
    pub(super) production: Production,
}

impl Inference {
    /// The likeliest parts, then each other reading by itself, and then all of those together.
    pub fn readings(&self) -> Vec<Parts> {
        let mut readings = vec![self.parts.clone()];
        for changes in self.others.chunks(1).chain([&self.others[..]]) {
            let mut parts = self.parts.clone();
            changes.iter().for_each(|change| change(&mut parts));
            if !readings.contains(&parts) {
                readings.push(parts);
            }
        }
        readings
    }

    /// Sets a part to the first of two values that the experiments cannot tell apart, and keeps the second.
    pub(super) fn either(
        &mut self,
        what: &str,
        [first, second]: [Span; 2],
        set: impl Fn(&mut Parts, Span) + 'static,
    ) {
        set(&mut self.parts, first);
        if first.of(self.ttl) != second.of(self.ttl) {
            self.not_seen.push(format!("{what} (judged as {first} and as {second})"));
            self.others.push(Box::new(move |parts| set(parts, second)));
        }
    }

    /// Sets a part to a measured time. One that outlasted the probe's wait may be as long as the TTL.
    pub(super) fn measured(&mut self, what: &str, time: Time, set: fn(&mut Parts, Time)) {
        match time {
            Time::NEVER => {
                let ends = [AT_LEAST, self.ttl.max(AT_LEAST)].map(Span::Fixed);
                self.either(&format!("the end of {what}"), ends, move |parts, end| {
                    set(parts, end.of(Time::ZERO))
                });
            }
            _ => set(&mut self.parts, setting_behind(time, LAG)),
        }
    }

    pub(super) fn has_stale_window(&self) -> bool {
        self.parts.stale_for != Span::ZERO
    }

    pub(super) fn refresh(&mut self, seen: &Seen) {
        let stale = seen.stale.as_ref().filter(|_| self.has_stale_window());
        let released = stale.and_then(|stale| stale.released_after);
        let waited =
            |after: &Time| stale.is_some_and(|stale| *after > (stale.quickest_miss * 2 + ms(4)).min(ms(90)));
        self.parts.soft_timeout = released.filter(waited).map(|after| setting_behind(after, ms(30)));
        let early_ones_go_on =
            seen.early.as_ref().is_some_and(|early| early.loads_at_once > 0 && early.waiting == 0);
        if early_ones_go_on || (released.is_some() && self.parts.soft_timeout.is_none()) {
            self.parts.refresh = Refresh::Background;
        }
        if self.parts.soft_timeout.is_some() && seen.expired.waiting == 0 && self.parts.lock != Lock::None {
            self.not_seen
                .push("whether readers that lose the lock wait out the soft timeout (taken so)".into());
            self.parts.losers = Losers::Wait;
        }
    }

    pub(super) fn errors(&mut self, seen: &Seen) {
        let is_inline = self.parts.refresh == Refresh::Inline || self.parts.soft_timeout.is_some();
        if let Some(pause) = seen.pause {
            self.parts.on_error = OnError::BackOff;
            return self.measured("the pause after an error", pause, |parts, pause| parts.backoff = pause);
        }
        if let Some(Stale { failed, .. }) = seen.stale.as_ref().filter(|_| self.has_stale_window()) {
            let old_was_served = seen.expired.seen.old > 0;
            match failed.pause.filter(|_| self.parts.extend_for.is_none()) {
                Some(pause) => {
                    self.parts.on_error = OnError::FailSafe;
                    self.measured("the pause after an error", pause, |parts, pause| parts.backoff = pause);
                }
                None if old_was_served && !failed.old_survives => self.parts.on_error = OnError::Delete,
                None if is_inline && failed.got_old => self.parts.on_error = OnError::ServeOld,
                None => {}
            }
        }
        let Crowd { copies, reads, seen: counts, .. } = seen.failing;
        let share_the_error = counts.loads <= copies
            && counts.failed > reads
            && self.parts.poll_limit.is_none_or(|_| self.parts.on_wait_limit != OnWaitLimit::Fail)
            && self.parts.poll_for != PollFor::Value
            && self.parts.wait_limit.is_none_or(|it| it > seen.failing.held);
        match self.parts.lock_for(ReadKind::Missing) {
            _ if seen.slow.is_none() => {}
            Lock::Instance if seen.waiters_rush_after_error => {
                self.parts.on_leader_error = OnLeaderError::Load
            }
            Lock::Instance if counts.loads > reads.min(copies * seen.workers * seen.workers.min(2)) => {
                (self.parts.on_leader_error, self.parts.fair_lock) = (OnLeaderError::Retry, false);
                if counts.loads == 2 * copies && seen.workers == 1 {
                    let judged = "That is judged both as loading in turn and as sharing the first error";
                    self.remarks
                        .push(format!("In fact, after an error the waiters share one more load. {judged}."));
                    self.others.push(Box::new(|parts| parts.on_leader_error = OnLeaderError::Share));
                }
                self.not_seen.push("the order of the waiters' turns (taken as random)".into());
            }
            Lock::Fleet if share_the_error => self.parts.lock = Lock::Both,
            Lock::Both if !share_the_error => self.parts.on_leader_error = OnLeaderError::Retry,
            _ => {}
        }
    }
}
