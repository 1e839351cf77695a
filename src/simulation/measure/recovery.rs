//! The longest run of short windows in which anything failed or waited.

use crate::engine::{Time, ms};

const WINDOW: Time = ms(100);
const BLIP: Time = ms(1000);

#[derive(Default)]
pub(super) struct Recovery {
    is_waiting: bool,
    /// The first and last window of the current run.
    run: Option<(i64, i64)>,
    longest: (Time, Time),
    /// The longest of those before the current one.
    longest_ended: Time,
    /// The longest since it was last asked for.
    latest: (Time, Time),
}

impl Recovery {
    /// Something is wrong at `now`.
    pub fn note(&mut self, now: Time) {
        let window = now.steps_of(WINDOW);
        let ongoing = self.run.filter(|(_, last)| self.is_waiting || window <= last + 1);
        let (first, last) = ongoing.map_or((window, window), |(first, last)| (first, last.max(window)));
        if ongoing.is_none() {
            self.longest_ended = self.longest.0;
        }
        self.run = Some((first, last));
        let run = (WINDOW * (last - first + 1), WINDOW * first);
        for longest in [&mut self.longest, &mut self.latest].into_iter().filter(|longest| run.0 > longest.0) {
            *longest = run;
        }
    }

    /// The length and start of the longest run since the last call, which may go on at `now`.
    pub fn take_latest(&mut self, now: Time) -> (Time, Time) {
        if self.is_waiting {
            self.note(now - Time::TICK);
        }
        std::mem::take(&mut self.latest)
    }

    #[inline]
    pub fn set_waiting(&mut self, now: Time, is_waiting: bool) {
        if is_waiting != self.is_waiting {
            self.note(now);
            self.is_waiting = is_waiting;
        }
    }

    /// Whether the longest run reaches from before `end` to it, and is neither a blip nor much like one that ended.
    pub fn outlasts(&self, end: Time) -> bool {
        let (length, start) = self.longest;
        start + BLIP.max(self.longest_ended.scaled(1.5)) <= end && start + length >= end
    }

    /// Its length and its start.
    pub fn longest(&self) -> (Time, Time) {
        self.longest
    }
}
