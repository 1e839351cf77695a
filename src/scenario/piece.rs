//! What marks a scenario as one piece of a long run.

use crate::engine::{Time, ms};
use crate::schema::{LONGEST_LIFE, LONGEST_RUN, keys};
use crate::traffic::{MOST_KEYS, Point, Rate};

keys! {
    /// Says that a run is cut from a system that has been left running. A verdict writes this into `replay.toml`.
    ///
    /// Every key is at a random moment of its cycle, and a curve repeats.
    #[non_exhaustive]
    pub struct Piece {
        /// How long the system has been running when the run begins.
        from: Time = Time::ZERO, range(Time::ZERO..=LONGEST_LIFE * 3);
        /// The `duration` of the scenario that it is cut from.
        of: Time = Time::ZERO, required(), range(ms(1)..=LONGEST_RUN);
        /// The charts show only the minutes around this moment, and requests stop after them.
        around: Option<Time> = None, unset(""), range(Time::ZERO..=LONGEST_LIFE);
        /// The long tails that are not simulated key by key.
        tails: Vec<Tail> = Vec::new(), named("tail");
    }
}

keys! {
    /// The less popular keys of one class. Their reads are hits, except while the database is busy.
    #[non_exhaustive]
    pub struct Tail {
        /// The class.
        class: String = String::new(), required();
        /// How many of its hottest keys are not in the tail.
        after: u32 = 0, range(0..=MOST_KEYS);
        /// For each read of the class, how many loads of the tail a request waits for.
        misses: f64 = 0.0, range(0.0..=1e3);
        /// For each read of the class, how many run in the background.
        refreshes: f64 = 0.0, range(0.0..=1e3);
    }
}

impl Piece {
    /// The corners of a curve that repeats, for the first `length` of the piece.
    pub(super) fn repeated(&self, points: &[Point], length: Time) -> Vec<Point> {
        let (Some(&first), Some(&last)) = (points.first(), points.last()) else { return Vec::new() };
        let period = last.at.max(self.of);
        let into_period = self.from - self.from.floor_to(period);
        let next = points.partition_point(|point| point.at <= into_period);
        let around = &points[next.saturating_sub(1)..points.len().min(next + 1)];
        let rps = Rate::through(around.iter().map(|point| (point.at, point.rps))).rps_at(into_period);
        let mut corners = vec![Point { at: Time::ZERO, rps }];
        for lap in 0.. {
            let of_lap = points[if lap == 0 { next } else { 0 }..].iter().copied();
            for point in of_lap.chain([Point { at: period, ..last }, Point { at: period, ..first }]) {
                corners.push(Point { at: period * lap + point.at - into_period, ..point });
                if corners[corners.len() - 1].at >= length {
                    return corners;
                }
            }
        }
        corners
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::secs;
    use crate::scenario::Scenario;

    #[test]
    fn a_piece_sees_the_curve_and_the_daily_cycle_from_its_own_moment_on() {
        let text = "duration = '100s'\ncache.ttl = '1m'\ndb = { query = '1ms', cores = 1, pool = 1 }\n";
        let piece = |traffic: &str, from: &str| {
            let text = format!("{text}traffic = {{ {traffic} }}\npiece = {{ from = '{from}', of = '40s' }}");
            Scenario::from_toml(&text).unwrap().shape()
        };
        let curve = piece("curve = [['10s', 5], ['30s', 15]]", "420s");
        for (at, factor) in [(0, 2.0), (10, 3.0), (19, 3.0), (21, 1.0), (35, 1.5), (99, 3.0)] {
            assert!((curve.rps_at(secs(at)) - factor).abs() < 1e-9, "at {at} s");
        }
        let daily = piece("rps = 9, daily = { swing = 0.5, peak_at = '14h' }", "62h");
        assert!((daily.rps_at(Time::ZERO) - 1.5).abs() < 1e-9);
    }
}
