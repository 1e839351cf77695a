//! How waiters wait, when they give up, and when the lock lapses.

use super::inference::{AT_LEAST, Inference, LAG};
use crate::engine::{Time, ms, secs};
use crate::probe::experiments::{LONGEST_WAIT, Seen, SlowLoad, Waiters};
use crate::probe::expiry::SHORT_TTL;
use crate::probe::round::{limit_behind, roundest, setting_behind};
use crate::probe::sleeps::Sleeps;
use crate::strategy::{Lock, OnWaitLimit, PollFor, ReadKind};

/// A waiter that was told is answered this soon after the holder, at least once.
const PROMPT: Time = ms(50);

fn median(times: &[Time]) -> Option<Time> {
    let mut times = times.to_vec();
    times.sort();
    times.get(times.len() / 2).copied()
}

impl Inference {
    pub(super) fn waiting(&mut self, seen: &Seen, slow: &SlowLoad) {
        // A lock in a process's own cache that is polled is the same part as one in Redis.
        if let Some(poll) = seen.local_poll {
            (self.parts.lock, self.parts.poll) = (Lock::Fleet, poll);
        }
        let knows_sleeps = seen.waiters.as_ref().is_none_or(|waiters| self.sleeps(waiters));
        let is_fleet_lock = matches!(self.parts.lock_for(ReadKind::Missing), Lock::Fleet | Lock::Both);
        let is_in_turns = is_fleet_lock && self.parts.poll_limit.is_none() && self.takeovers(seen, slow);
        self.giving_up(slow, is_fleet_lock, is_in_turns);
        if !knows_sleeps {
            let parts = &mut self.parts;
            parts.poll =
                [parts.wait_limit, parts.lease(SHORT_TTL)].into_iter().flatten().min().unwrap_or(parts.poll);
            self.not_seen.push(format!("how waiters wait (taken as a poll every {})", parts.poll));
        }
    }

    /// Says whether they showed.
    fn sleeps(&mut self, Waiters { tries, gave_up_at, release, hit, .. }: &Waiters) -> bool {
        let parts = &mut self.parts;
        parts.poll_for = match (tries.of_value, tries.of_lock) {
            _ if parts.lock_hits => PollFor::Either,
            (false, _) if release.waiters_lock_too => PollFor::Lock,
            (true, false) => PollFor::Value,
            _ => PollFor::Either,
        };
        let Some(sleeps) = Sleeps::fit(&tries.times, *hit) else {
            parts.signalled = release.delays.iter().any(|delay| *delay < PROMPT.max(*hit).min(LAG));
            let one_sleep = median(&release.waits).filter(|_| !parts.signalled);
            parts.poll = one_sleep.map_or(parts.poll, |wait| setting_behind(wait, LAG));
            return !release.waits.is_empty();
        };
        // Those who wait for a message often poll as well, in case it is lost.
        parts.signalled = release.has_signal
            && median(&release.delays).is_some_and(|delay| delay * 8 < tries.longest_gap());
        if parts.signalled {
            return true;
        }
        if sleeps.fall_short_of(&tries.times, *hit) {
            let longest = |times: &Vec<Time>| times.windows(2).map(|two| two[1] - two[0]).max();
            let longest = median(&tries.times.iter().filter_map(longest).collect::<Vec<_>>());
            self.oddity = Some(format!(
                "Waiters' sleeps reach {}, and do not grow by one factor. A list of sleeps does that, and so does \
                 a sleep that grows by a fixed amount.",
                setting_behind(longest.unwrap_or_default(), LAG)
            ));
        }
        (parts.poll, parts.poll_backoff, parts.poll_max, parts.poll_jitter) =
            (sleeps.first, sleeps.backoff, sleeps.longest, sleeps.jitter);

        // With random sleeps, waiters that all made as many tries were counting tries, and not time.
        let count = tries.times[0].len();
        if let Some(gave_up_at) = gave_up_at.filter(|_| sleeps.jitter > 0.0)
            && tries.times.len() > 3
            && tries.times.iter().all(|times| times.len() == count)
        {
            let mean_left = |place: usize| {
                let left = tries.times.iter().map(|times| (gave_up_at - times[place]).as_secs());
                left.sum::<f64>() / tries.times.len() as f64
            };
            let (after_last_try, last_gap) =
                (mean_left(count - 1), mean_left(count - 2) - mean_left(count - 1));
            parts.poll_limit = Some(count as u32 - u32::from(after_last_try < last_gap / 2.0));
        }
        true
    }

    /// Holds the lease that Redis showed against the moments when waiters took over. Says whether they did so in turn.
    fn takeovers(&mut self, seen: &Seen, slow: &SlowLoad) -> bool {
        let (head_start, shown) = (slow.crowd.after_leader.unwrap_or_default(), self.parts.lease(SHORT_TTL));
        let Some(first) = slow.loads.first().map(|at| *at + head_start) else {
            let is_overdue =
                shown.is_some_and(|lease| lease + self.parts.poll + secs(2) < slow.crowd.watched);
            if is_overdue && slow.failures.is_empty() && self.parts.poll_for != PollFor::Value {
                self.remarks
                    .push("A holder renews its lease, which is judged both as a lease and as none.".into());
                self.others.push(Box::new(|parts| (parts.lock_ttl, parts.lock_ttl_factor) = (None, None)));
            }
            if seen.lone_miss.before.atomic_lock().is_none() {
                self.parts.lock_ttl = None;
            }
            return false;
        };
        let gaps: Vec<Time> = slow.loads.windows(2).map(|two| two[1] - two[0]).collect();
        let shortest = gaps.iter().copied().fold(first, Time::min);
        let (waiters, acted) = (slow.crowd.reads, slow.loads.len() + slow.failures.len());
        let lag = self.parts.poll + LAG;
        // The waiters came together, so at a deadline they would act together too.
        let is_in_turns = match (gaps.iter().max(), shown) {
            (Some(_), Some(lease)) if lease < lag => {
                acted < waiters || gaps.iter().all(|gap| *gap * 2 > lease)
            }
            (Some(longest), _) => shortest > LAG.scaled(0.5) && *longest < shortest.scaled(1.3) + lag,
            (None, _) => true,
        };
        let is_ahead_of_the_rest = gaps.first().is_none_or(|gap| *gap > LAG) && self.parts.poll_jitter == 0.0;
        let lapsed = if is_in_turns { Some(shortest) } else { is_ahead_of_the_rest.then_some(first) };
        match lapsed.map(|time| setting_behind(time, lag)) {
            Some(lease) if shown.is_none_or(|shown| shown > lease + lag) => {
                // The leader was killed under the long TTL, so a lease that outlasted this one there follows the TTL.
                let follows_ttl =
                    seen.killed.as_ref().is_some_and(|killed| killed.watched > lease.scaled(1.5) + secs(2));
                let factor = lease.as_secs() / SHORT_TTL.as_secs();
                self.parts.lock_ttl_factor = follows_ttl.then(|| roundest(factor * 0.98, factor * 1.02));
                self.parts.lock_ttl = Some(lease);
            }
            None if seen.lone_miss.before.atomic_lock().is_none() => self.parts.lock_ttl = None,
            _ => {}
        }
        is_in_turns
    }

    fn giving_up(&mut self, slow: &SlowLoad, is_fleet_lock: bool, is_in_turns: bool) {
        let (parts, waiters) = (&mut self.parts, slow.crowd.reads);
        let acts = [&slow.loads[..], &slow.failures].concat();
        let have_given_up = acts.len() == waiters && (!is_in_turns || !slow.failures.is_empty());
        if !have_given_up && parts.poll_limit.is_none() {
            if acts.len() < waiters {
                self.doubt_patience(slow.crowd.watched - slow.crowd.after_leader.unwrap_or_default());
            }
            return;
        }
        parts.on_wait_limit = match slow.last_is_stored {
            _ if slow.failures.len() * 2 >= acts.len() => OnWaitLimit::Fail,
            true => OnWaitLimit::Load,
            false => OnWaitLimit::LoadWithoutStoring,
        };
        let poll = if is_fleet_lock && !parts.signalled { parts.poll } else { Time::ZERO };
        let limit = |at| if at < ms(30) { ms(1) } else { limit_behind(at, LAG, poll) };
        parts.wait_limit = median(&acts).filter(|_| parts.poll_limit.is_none()).map(limit);
    }

    /// The waiters were still waiting after `watched`.
    fn doubt_patience(&mut self, watched: Time) {
        let what = format!("a limit on waiting of over {}", watched.min(LONGEST_WAIT).floor_to(secs(1)));
        if !self.production.may_wait_long {
            return self.not_seen.push(what);
        }
        self.not_seen.push(format!("{what} (judged as none, and as {AT_LEAST})"));
        for then in [OnWaitLimit::Fail, OnWaitLimit::Load] {
            self.others.push(Box::new(move |parts| {
                (parts.wait_limit, parts.on_wait_limit) = (Some(AT_LEAST), then)
            }));
        }
    }
}
