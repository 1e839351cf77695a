//! Counts what the [losers](super::losers) among one kind of request take beyond a plain hit.
//!
//! They are drawn with the other hits of an expired value. This says how many of those waited for more round trips.

use super::losers::MOST_COMMANDS;
use crate::engine::{Rng, Time};
use crate::simulation::measure::PlainHits;
use crate::simulation::plan::RequestPlan;
use rand::RngExt;
use rand_distr::Binomial;

/// A key whose reads are losers.
#[derive(Clone, Copy)]
pub struct LosingKey {
    /// Of its class among the request's, and its own in the class.
    pub place: usize,
    pub rank: u32,
    /// Of its class's reads.
    pub share: f64,
    pub trips: u8,
    pub commands: u8,
}

/// For each number of round trips beyond a plain hit's: a chance, or how many are expected.
type ByTrips = Vec<f64>;

#[derive(Default)]
pub struct LateHits {
    pub keys: Vec<LosingKey>,
    /// Since the last draw: the requests, the reads of each class, and the commands.
    requests: ByTrips,
    reads: Vec<ByTrips>,
    commands: f64,
}

impl LateHits {
    /// So many `requests` are expected that are only counted. For each class, `counted` gives the share of its
    /// reads that such a request can have.
    #[inline(never)]
    pub fn count(&mut self, request: &RequestPlan, requests: f64, counted: impl Fn(usize) -> f64) {
        self.reads.resize_with(request.reads.len(), Vec::new);
        let mut of_request = vec![1.0];
        for (place, (_, reads)) in request.reads.iter().enumerate() {
            let mut of_read = [0.0; MOST_COMMANDS as usize];
            for key in self.keys.iter().filter(|key| key.place == place) {
                let chance = (key.share / counted(place)).min(1.0);
                of_read[usize::from(key.trips)] += chance;
                self.commands += requests * f64::from(*reads) * chance * f64::from(key.commands);
            }
            of_read[0] = 1.0 - of_read[1..].iter().sum::<f64>();
            if of_read[0] < 1.0 {
                add(&mut self.reads[place], &of_read, requests * f64::from(*reads));
                let is_one_by_one = request.is_serial && !request.is_batch;
                let of_class =
                    (0..*reads).fold(vec![1.0], |so_far, _| together(&so_far, &of_read, is_one_by_one));
                of_request = together(&of_request, &of_class, request.is_serial);
            }
        }
        add(&mut self.requests, &of_request, requests);
    }

    /// The commands since the last call, beyond one for each read.
    pub fn take_commands(&mut self) -> u64 {
        let whole = self.commands as u64;
        self.commands -= whole as f64;
        whole
    }

    /// Takes the late ones out of `hits`, of which so many were expected to be `expired`. They are requests, or
    /// else the reads of the class at a `place`.
    pub fn split(
        &mut self,
        place: Option<usize>,
        hits: &mut PlainHits,
        mut expired: f64,
        round_trip: Time,
        rng: &mut Rng,
    ) -> Vec<PlainHits> {
        let expected = place.map_or(Some(&mut self.requests), |place| self.reads.get_mut(place));
        let late =
            (0..).zip(expected.map(std::mem::take).unwrap_or_default()).skip(1).map(|(trips, expected)| {
                let all =
                    Binomial::new(hits.expired, (expected / expired).min(1.0)).map_or(0, |it| rng.sample(it));
                let all = if expected > 0.0 { all } else { 0 };
                let outdated = (hits.outdated - hits.only_outdated).min(all);
                (hits.all, hits.expired, hits.outdated) =
                    (hits.all - all, hits.expired - all, hits.outdated - outdated);
                expired = (expired - expected).max(0.0);
                PlainHits { all, expired: all, outdated, only_outdated: 0, delay: round_trip * trips }
            });
        late.collect()
    }
}

fn add(sum: &mut ByTrips, chances: &[f64], times: f64) {
    sum.resize(sum.len().max(chances.len()), 0.0);
    sum.iter_mut().zip(chances).for_each(|(sum, chance)| *sum += chance * times);
}

/// Of two waits that come one after the other if they are `serial`, and else at once.
fn together(one: &[f64], other: &[f64], is_serial: bool) -> ByTrips {
    let both = |first: usize, second: usize| if is_serial { first + second } else { first.max(second) };
    let mut chances = vec![0.0; both(one.len() - 1, other.len() - 1) + 1];
    for (first, chance) in one.iter().enumerate() {
        other.iter().enumerate().for_each(|(second, other)| chances[both(first, second)] += chance * other);
    }
    chances
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_add_up_in_a_serial_page_and_overlap_in_a_parallel_one() {
        let one_in_four = [0.75, 0.25];
        assert_eq!(together(&one_in_four, &one_in_four, true), [9.0 / 16.0, 6.0 / 16.0, 1.0 / 16.0]);
        assert_eq!(together(&one_in_four, &one_in_four, false), [9.0 / 16.0, 7.0 / 16.0]);
    }
}
