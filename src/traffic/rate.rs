//! The request rate over time.

use crate::engine::{Time, secs};

/// A stretch over which the rate is a straight line. Rates are per nanosecond.
#[derive(Clone, Copy)]
struct Segment {
    start: Time,
    end: Time,
    rate: f64,
    slope: f64,
    /// The requests expected from time zero to `start`.
    before: f64,
}

impl Segment {
    #[inline]
    fn rate_at(&self, time: Time) -> f64 {
        self.rate + self.slope * (time - self.start).as_nanos() as f64
    }

    #[inline]
    fn expected(&self, from: Time, to: Time) -> f64 {
        (self.rate_at(from) + self.rate_at(to)) / 2.0 * (to - from).as_nanos() as f64
    }

    /// The inverse of `expected`, as if the segment had no end.
    #[inline]
    fn time_of(&self, from: Time, requests: f64) -> Time {
        let rate = self.rate_at(from);
        let rate_then = (rate * rate + 2.0 * self.slope * requests).max(0.0).sqrt();
        from + Time::nearest(2.0 * requests / (rate + rate_then))
    }
}

/// A piecewise-linear rate, from time zero on.
///
/// Arrivals are drawn in units of expected requests and mapped back to time, which is exact for any
/// shape and wastes no draw.
#[derive(Clone)]
pub(crate) struct Rate {
    segments: Vec<Segment>,
}

impl Rate {
    pub fn constant(rps: f64) -> Self {
        Rate::through([(Time::ZERO, rps)])
    }

    /// Straight lines through points of time and RPS, and level before the first and after the last.
    /// Two points at one time make a step.
    pub fn through(points: impl IntoIterator<Item = (Time, f64)>) -> Self {
        let mut points = points.into_iter().map(|(at, rps)| (at, rps / 1e9)).peekable();
        let (mut start, mut rate) = (Time::ZERO, points.peek().map_or(0.0, |(_, rate)| *rate));
        let (mut segments, mut before) = (Vec::new(), 0.0);
        for (end, next_rate) in points {
            if end > start {
                let slope = (next_rate - rate) / (end - start).as_nanos() as f64;
                let segment = Segment { start, end, rate, slope, before };
                before += segment.expected(start, end);
                segments.push(segment);
            }
            (start, rate) = (end, next_rate);
        }
        segments.push(Segment { start, end: Time::NEVER, rate, slope: 0.0, before });
        Rate { segments }
    }

    /// The highest RPS up to `end`.
    pub fn highest(&self, end: Time) -> f64 {
        let begun = self.segments.iter().take_while(|segment| segment.start < end);
        begun.map(|segment| segment.rate.max(segment.rate_at(segment.end.min(end)))).fold(0.0, f64::max) * 1e9
    }

    /// An RPS that is not exceeded for a while from `time` on, and until when. On a slope that is a second at most.
    pub fn ceiling(&self, time: Time) -> (f64, Time) {
        let segment = self.segment(time);
        let end = if segment.slope == 0.0 { segment.end } else { segment.end.min(time + secs(1)) };
        (segment.rate_at(time).max(segment.rate_at(end)) * 1e9, end)
    }

    /// The time and RPS of each corner. A step has two.
    pub fn corners(&self) -> impl Iterator<Item = (Time, f64)> {
        let ends =
            self.segments.iter().flat_map(|segment| [segment.start, segment.end].map(|at| (at, *segment)));
        ends.filter(|(at, _)| *at != Time::NEVER).map(|(at, segment)| (at, segment.rate_at(at) * 1e9))
    }

    pub fn scaled(&self, factor: f64) -> Rate {
        let scaled = |it: &Segment| Segment {
            rate: it.rate * factor,
            slope: it.slope * factor,
            before: it.before * factor,
            ..*it
        };
        Rate { segments: self.segments.iter().map(scaled).collect() }
    }

    /// This rate times a factor that varies too, taken as straight between the corners of either.
    pub fn times(&self, factor: &Rate) -> Rate {
        let mut corners: Vec<Time> = self.segments.iter().chain(&factor.segments).map(|s| s.start).collect();
        corners.sort();
        corners.dedup();
        let product = |side: Time, at: Time| {
            (at, (self.segment(side).rate_at(at) * 1e9 * factor.segment(side).rate_at(at) * 1e9).max(0.0))
        };
        Rate::through(corners.into_iter().flat_map(|at| [product(at - Time::TICK, at), product(at, at)]))
    }

    #[inline]
    fn segment(&self, time: Time) -> &Segment {
        match &self.segments[..] {
            [only] => only,
            all => &all[all.partition_point(|segment| segment.start <= time).saturating_sub(1)],
        }
    }

    pub fn rps_at(&self, time: Time) -> f64 {
        self.segment(time).rate_at(time) * 1e9
    }

    /// The requests expected between two times.
    #[inline]
    pub fn expected(&self, from: Time, to: Time) -> f64 {
        let first = self.segment(from);
        if to <= first.end {
            return first.expected(from, to);
        }
        let last = self.segment(to);
        last.before - first.before + last.expected(last.start, to) - first.expected(first.start, from)
    }

    /// The time by which so many `requests` are expected after `from`.
    #[inline]
    pub fn time_of(&self, from: Time, requests: f64) -> Time {
        let first = self.segment(from);
        match first.end {
            Time::NEVER => from + Time::nearest(requests / first.rate),
            _ => self.time_on_curve(first, from, requests),
        }
    }

    #[inline(never)]
    fn time_on_curve(&self, first: &Segment, from: Time, requests: f64) -> Time {
        if requests < first.expected(from, first.end) {
            return first.time_of(from, requests);
        }
        let total = first.before + first.expected(first.start, from) + requests;
        let last = &self.segments[self.segments.partition_point(|segment| segment.before <= total) - 1];
        last.time_of(last.start, total - last.before).max(from)
    }

    /// If the rate is level and positive from `time` on: the mean gap in nanoseconds, and until when.
    #[inline]
    pub fn level_at(&self, time: Time) -> Option<(f64, Time)> {
        let segment = self.segment(time);
        (segment.slope == 0.0 && segment.rate > 0.0).then(|| (1.0 / segment.rate, segment.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ms;

    #[test]
    fn integrates_and_inverts_ramps_steps_and_silence() {
        let points = [(0, 0.0), (10, 100.0), (10, 0.0), (20, 0.0), (20, 50.0), (30, 0.0)];
        let rate = Rate::through(points.map(|(at, rps)| (secs(at), rps)));
        assert!((rate.expected(secs(5), secs(25)) - (375.0 + 187.5)).abs() < 1e-6);
        for (from, requests, at) in [(0, 125.0, secs(5)), (5, 562.5, secs(25)), (12, 187.5, secs(25))] {
            assert_eq!((rate.time_of(secs(from), requests) + ms(1)).floor_to(ms(2)), at);
        }
        assert_eq!(rate.time_of(Time::ZERO, 751.0), Time::NEVER);
    }
}
