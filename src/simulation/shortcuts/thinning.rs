//! Bounds on a rising chance, so that only a few reads have to be drawn to find the first that it picks.

use crate::engine::{Rng, Time, exponential, uniform};

/// A stretch may end with a chance that is so many times its first.
const GROWTH: f64 = 4.0;

/// Rises as the logarithm of a positive number does, to within a few per cent of a doubling.
#[inline]
fn rough_log(number: f64) -> f64 {
    (number.to_bits() as i64) as f64
}

/// Until `end`, the chance is at most `bound`.
#[derive(Clone, Copy, PartialEq)]
pub struct Stretch {
    pub bound: f64,
    pub end: Time,
}

impl Stretch {
    /// No read is a plain hit.
    pub const CERTAIN: Stretch = Stretch { bound: 1.0, end: Time::NEVER };

    /// Whether so few candidates are expected that a tighter bound would not pay.
    #[inline]
    pub fn is_cheap(self, from: Time, rps: f64) -> bool {
        self.bound * rps * (self.end - from).as_nanos() as f64 <= 1e9
    }

    /// The longest stretch from `now` towards `limit` in which few candidates are rejected.
    ///
    /// Any stretch is exact, because the chance never falls. `rps` only decides what is efficient.
    #[inline]
    pub fn towards(limit: Time, now: Time, rps: f64, chance: impl Fn(Time) -> f64) -> Stretch {
        let up_to = |end: Time| Stretch { bound: chance(end - Time::TICK), end };
        let mut loose = up_to(limit);
        if loose.is_cheap(now, rps) {
            return loose;
        }
        let mut tight = Stretch { bound: chance(now), end: now };
        let mostly_accepted = GROWTH * tight.bound;
        while loose.bound > mostly_accepted
            && !loose.is_cheap(tight.end, rps)
            && loose.end - tight.end > Time::TICK
        {
            // An exponential rise, which is the usual one, is hit with the first guess.
            let aim = mostly_accepted.max(1e9 / (rps * (loose.end - now).as_nanos() as f64));
            let rise = |bound: f64| rough_log(bound) - rough_log(tight.bound);
            let share =
                if tight.bound > 0.0 { (0.95 * rise(aim) / rise(loose.bound)).clamp(0.01, 0.9) } else { 0.5 };
            let middle = up_to(tight.end + (loose.end - tight.end).scaled(share).max(Time::TICK));
            if middle.bound > mostly_accepted && !middle.is_cheap(now, rps) {
                loose = middle;
            } else if middle.bound * GROWTH < aim {
                tight = middle;
            } else {
                return middle;
            }
        }
        if tight.end > now { tight } else { loose }
    }
}

/// The first of the reads from time zero to `limit`, at a constant rate, that `chance` picks.
pub fn first_picked(limit: Time, rps: f64, chance: impl Fn(Time) -> f64, rng: &mut Rng) -> Option<Time> {
    let mut now = Time::ZERO;
    while now < limit {
        let Stretch { bound, end } = Stretch::towards(limit, now, rps, &chance);
        // With no chance nothing is drawn, so a caller who knows that beforehand gets the same later draws.
        if bound == 0.0 {
            now = end;
        }
        while now < end {
            now = end.min(now + Time::from_secs(exponential(rng) / (rps * bound)));
            if now < end && uniform(rng) * bound < chance(now) {
                return Some(now);
            }
        }
    }
    None
}
