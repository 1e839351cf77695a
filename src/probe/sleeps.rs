//! Finds how long waiters sleep, from the times of their tries.
//!
//! A gap between two tries is a sleep, less its jitter, plus the machine's lag. The winner is the usual setting under
//! which the gaps are likeliest, after a penalty for each feature that it needs.

use super::round::setting_behind;
use crate::engine::{Time, ms};

/// The gaps of one waiter that count. Later ones add time, and nothing new.
const MOST_GAPS: usize = 20;
/// What a feature must add to the log-likelihood.
const PENALTY: f64 = 12.0;
/// The density of a gap that no setting explains, such as a last sleep that a deadline cut short.
const STRAY_PER_MS: f64 = 2e-5;
/// Beyond this, lag is no excuse for a long sleep. A machine that is so busy refuses code, and does not pass it.
const MOST_LAG: Time = ms(200);
/// A sleep's usual lag is one of these shares of the time that a hit takes.
const LAGS: [f64; 3] = [0.1, 0.3, 1.0];

/// As the parts `poll`, `poll_backoff`, `poll_max` and `poll_jitter`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sleeps {
    pub first: Time,
    pub backoff: f64,
    pub longest: Option<Time>,
    pub jitter: f64,
}

/// Each gap between a waiter's tries, with its place among them.
fn gaps(tries: &[Vec<Time>]) -> Vec<(usize, Time)> {
    let of_one =
        |times: &Vec<Time>| times.windows(2).map(|two| two[1] - two[0]).take(MOST_GAPS).collect::<Vec<_>>();
    tries.iter().flat_map(|times| of_one(times).into_iter().enumerate()).collect()
}

fn sorted(gaps: &[(usize, Time)]) -> Vec<Time> {
    let mut lengths: Vec<Time> = gaps.iter().map(|(_, gap)| *gap).collect();
    lengths.sort();
    lengths
}

impl Sleeps {
    /// `tries` has the times of each waiter's tries. `hit` is how long a slowish hit took meanwhile, which says how busy
    /// the machine was. It is `None` if no waiter came back.
    pub fn fit(tries: &[Vec<Time>], hit: Time) -> Option<Sleeps> {
        let gaps = gaps(tries);
        let lengths = sorted(&gaps);
        // Lag only lengthens a sleep, so a short one is the truest.
        let (short, longest) = (*lengths.get(lengths.len() / 25)?, *lengths.last()?);
        let steady =
            Sleeps { first: setting_behind(short, hit.max(ms(8))), backoff: 1.0, longest: None, jitter: 0.0 };
        let usual: Vec<Time> = [1, 10, 100, 1000]
            .into_iter()
            .flat_map(|unit| {
                [10, 15, 20, 25, 30, 40, 50, 60, 75, 80].map(|tenths| ms(unit * tenths).scaled(0.1))
            })
            .filter(|time| (short.scaled(0.05)..longest.scaled(1.5)).contains(time))
            .collect();
        let firsts = gaps.iter().filter(|(place, _)| *place == 0).map(|(_, gap)| *gap);
        let firsts = firsts.clone().min()?.scaled(0.2)..firsts.max()?.scaled(2.5);

        let mut best = (steady.log_likelihood(&gaps, hit), steady);
        for first in usual.iter().copied().filter(|first| firsts.contains(first)) {
            // Growth that is no more than the lag cannot be told from it.
            let grows = |limit: &Time| *limit > first.scaled(1.4).max(first + hit * 2);
            let limits = || usual.iter().copied().filter(grows).map(Some).chain([None]);
            let growing =
                [2.0, 1.5, 3.0, 1.2].into_iter().flat_map(|by| limits().map(move |limit| (by, limit)));
            for (backoff, longest) in [(1.0, None)].into_iter().chain(growing) {
                // Jitter that is no wider than the lag cannot be told from it.
                let most = if backoff > 1.0 { longest.unwrap_or(lengths[lengths.len() - 1]) } else { first };
                let shows = |jitter: &f64| *jitter == 0.0 || most.scaled(*jitter) > hit * 2;
                for jitter in [0.0, 1.0, 0.5, 0.2, 0.33, 0.67].into_iter().filter(shows) {
                    let features =
                        [backoff > 1.0, longest.is_some(), jitter > 0.0].into_iter().filter(|it| *it);
                    let sleeps = Sleeps { first, backoff, longest, jitter };
                    let score = sleeps.log_likelihood(&gaps, hit) - PENALTY * (0.5 + features.count() as f64);
                    if score > best.0 {
                        best = (score, sleeps);
                    }
                }
            }
        }
        // A try takes some round trips, so a steady sleep that fits better is one that counts those too.
        Some(if best.1.backoff > 1.0 || best.1.jitter > 0.0 { best.1 } else { steady })
    }

    /// Whether most waiters took a sleep that is longer than these settings allow.
    pub fn fall_short_of(&self, tries: &[Vec<Time>], hit: Time) -> bool {
        let gap = |times: &Vec<Time>, place: usize| Some(*times.get(place + 1)? - times[place]);
        let (mut allowed, mut slept) = (Vec::new(), Time::ZERO);
        loop {
            let mut gaps: Vec<Time> = tries.iter().filter_map(|times| gap(times, allowed.len())).collect();
            gaps.sort();
            // Lag only lengthens a sleep, so without jitter the shortest is the truest.
            let Some(sleep) = gaps.get(if self.jitter > 0.0 { gaps.len() / 2 } else { 0 }) else { break };
            allowed.push(self.planned_after(slept).scaled(1.2) + (hit * 2).min(MOST_LAG) + ms(10));
            slept = slept + *sleep;
        }
        let overlong = |times: &Vec<Time>| -> Vec<bool> {
            times.windows(2).zip(&allowed).map(|(two, allowed)| two[1] - two[0] > *allowed).collect()
        };
        let all: Vec<_> = tries.iter().map(overlong).collect();
        let for_most = |holds: &dyn Fn(&[bool]) -> bool| {
            all.iter().filter(|gaps| holds(gaps)).count() * 4 >= all.len() * 3
        };
        // The waiters came at different times, so a stall of the machine meets each at another place, and only once.
        // Sleeps that change after so many tries show at one place. Those that change with time last to the end.
        (0..allowed.len()).any(|place| for_most(&|gaps| gaps.get(place) == Some(&true)))
            || for_most(&|gaps| gaps.iter().rev().take(3).filter(|is_long| **is_long).count() > 1)
    }

    /// The sleep, before its jitter, that a waiter is typically in when it has slept so long.
    fn planned_after(&self, slept: Time) -> Time {
        // Each sleep is the first one plus a share of all that was planned before it.
        let before = slept.scaled((self.backoff - 1.0) / (1.0 - self.jitter / 2.0));
        (self.first + before).min(self.longest.unwrap_or(Time::NEVER))
    }

    fn log_likelihood(&self, gaps: &[(usize, Time)], hit: Time) -> f64 {
        let limit = self.longest.map_or(f64::INFINITY, Time::as_ms);
        let planned: [f64; MOST_GAPS] =
            std::array::from_fn(|place| (self.first.as_ms() * self.backoff.powi(place as i32)).min(limit));
        let given = |lag: f64| {
            // One wake-up in four is far later than the usual one.
            let lag_is_over = |time: f64| 0.75 * (-time / lag).exp() + 0.25 * (-time / lag / 8.0).exp();
            let lag_is_under = |time: f64| if time > 0.0 { 1.0 - lag_is_over(time) } else { 0.0 };
            let density = |&(place, gap): &(usize, Time)| {
                // Timers count whole milliseconds, and may fire one early.
                let (least, most) = (planned[place] * (1.0 - self.jitter) - 1.0, planned[place]);
                (lag_is_under(gap.as_ms() - least) - lag_is_under(gap.as_ms() - most)) / (most - least)
            };
            gaps.iter().map(|gap| (density(gap) + STRAY_PER_MS).ln()).sum::<f64>()
        };
        LAGS.into_iter().map(|share| given((share * hit.as_ms()).max(0.3))).fold(f64::NEG_INFINITY, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Streams, exponential, uniform};

    #[test]
    fn sleeps_are_found_through_lag() {
        let sleeps = |first, backoff, longest: Option<i64>, jitter| Sleeps {
            first: ms(first),
            backoff,
            longest: longest.map(ms),
            jitter,
        };
        let all = [
            sleeps(50, 1.0, None, 0.0),
            sleeps(120, 1.0, None, 0.0),
            sleeps(200, 1.0, None, 0.5),
            sleeps(20, 2.0, None, 0.0),
            sleeps(50, 2.0, Some(1000), 1.0),
        ];
        for (truth, lag) in all.into_iter().flat_map(|truth| [(truth, ms(1)), (truth, ms(5))]) {
            let mut random = Streams::new(1, 1).rng();
            let mut waiter = |_| {
                let (mut times, mut sleep) = (vec![Time::ZERO], truth.first);
                for _ in 0..8 {
                    let slept = sleep.scaled(1.0 - truth.jitter * uniform(&mut random));
                    times.push(times[times.len() - 1] + slept + lag.scaled(exponential(&mut random)));
                    sleep = sleep.scaled(truth.backoff).min(truth.longest.unwrap_or(Time::NEVER));
                }
                times
            };
            let tries: Vec<_> = (0..20).map(&mut waiter).collect();
            assert_eq!(Sleeps::fit(&tries, lag * 3), Some(truth));
            assert!(!truth.fall_short_of(&tries, lag * 3));
        }
    }

    /// Whether the best fit falls short of a sleep that goes by the waiter, the try and the time waited.
    fn is_misfit(lag: Time, sleep: impl Fn(i64, i64, Time) -> i64) -> bool {
        let mut random = Streams::new(1, 1).rng();
        let mut waiter = |waiter| {
            let mut times = vec![Time::ZERO];
            while let Some(&waited) = times.last().filter(|waited| **waited < ms(9000)) {
                let slept = ms(sleep(waiter, times.len() as i64, waited));
                times.push(waited + slept + lag.scaled(exponential(&mut random)));
            }
            times
        };
        let tries: Vec<_> = (0..20).map(&mut waiter).collect();
        Sleeps::fit(&tries, lag * 3).unwrap().fall_short_of(&tries, lag * 3)
    }

    #[test]
    fn no_factor_explains_sleeps_that_grow_in_steps() {
        for quick in [2, 3, 5, 30, 400] {
            assert!(is_misfit(ms(1), |_, nth, _| if nth <= quick { 10 } else { 1000 }), "{quick}");
        }
        assert!(is_misfit(ms(1), |_, _, waited| if waited < ms(5000) { 10 } else { 500 }));
        assert!(is_misfit(ms(1), |_, nth, _| if nth <= 5 { 100 } else { 300 }));
        // On an overloaded machine too.
        assert!(is_misfit(ms(60), |_, nth, _| if nth <= 5 { 10 } else { 1000 }));
        assert!(!is_misfit(ms(60), |_, _, _| 50));
        // One stall of the machine is no step.
        assert!(!is_misfit(ms(1), |waiter, nth, _| if nth == 100 - waiter / 2 { 900 } else { 50 }));
    }
}
