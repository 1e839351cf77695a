//! The two-state Markov chain of calm and bursts that best explains some counts, by Baum and Welch's method.

use super::Counts;
use crate::analysis::to_digits;
use crate::engine::ms;
use crate::traffic::{Bursts, Cycle};

const FEWEST_BINS: usize = 10;
const MOST_ROUNDS: usize = 200;
/// Milder swings are no bursts, however sure they are.
const SMALLEST_FACTOR: f64 = 1.2;
const LARGEST_FACTOR: f64 = 1e4;

/// A bin's count, and what it would be on average without bursts.
type Bin = (f64, f64);

/// Each pair is for the calm and for a burst.
#[derive(Clone, Copy)]
struct Chain {
    /// The rate, as a multiple of the mean.
    levels: [f64; 2],
    /// The chance of being in the other state one bin later.
    leaving: [f64; 2],
}

pub(super) fn fit(counts: &Counts, daily: Option<Cycle>) -> Option<Bursts> {
    let mean = counts.bins.iter().sum::<f64>() / counts.bins.len() as f64;
    let usual = |bin| mean * daily.map_or(1.0, |cycle| cycle.factor_at(counts.middle_of(bin)).max(0.01));
    let bins: Vec<Bin> = counts.bins.iter().enumerate().map(|(bin, count)| (*count, usual(bin))).collect();
    if bins.len() < FEWEST_BINS || mean == 0.0 {
        return None;
    }
    // Rare, strong bursts and mild, frequent ones are different local optima.
    let highest = bins.iter().map(|(count, usual)| count / usual).fold(1.0, f64::max);
    let attempts =
        [[0.7, 1.5], [0.9, highest]].map(|levels| Chain { levels, leaving: [0.05, 0.1] }.improved(&bins));
    let (chain, evidence) = attempts.into_iter().max_by(|one, other| one.1.total_cmp(&other.1))?;

    let burst = usize::from(chain.levels[1] > chain.levels[0]);
    let factor = chain.levels[burst] / chain.levels[1 - burst];
    // A state may be left and entered again within one bin.
    let switching = chain.leaving[0] + chain.leaving[1];
    let per_bin = -(1.0 - switching.min(0.95)).ln() / switching;
    let stay = |state: usize| {
        let time = counts.width.scaled(1.0 / (per_bin * chain.leaving[state]));
        time.min(counts.duration).max(ms(1)).to_digits(3)
    };
    // By Schwarz's criterion, for three more parameters.
    let is_clear = evidence > 1.5 * (bins.len() as f64).ln() + 3.0 && factor >= SMALLEST_FACTOR;
    is_clear.then(|| Bursts {
        factor: to_digits(factor.min(LARGEST_FACTOR), 4),
        length: stay(burst),
        gap: stay(1 - burst),
    })
}

impl Chain {
    /// Fits the chain to the counts until it stops improving. Also returns the logarithm of how much likelier the
    /// counts are under it than under a steady rate.
    fn improved(mut self, bins: &[Bin]) -> (Chain, f64) {
        let mut evidence = f64::NEG_INFINITY;
        for _ in 0..MOST_ROUNDS {
            let before = evidence;
            (self, evidence) = self.next(bins);
            if evidence - before < 0.01 {
                break;
            }
        }
        (self, evidence)
    }

    fn step(&self, from: usize, to: usize) -> f64 {
        if from == to { 1.0 - self.leaving[from] } else { self.leaving[from] }
    }

    fn next(&self, bins: &[Bin]) -> (Chain, f64) {
        // Forwards: the chance of each state, given the bins so far.
        let log_levels = self.levels.map(f64::ln);
        let predicted =
            |known: [f64; 2]| [0, 1].map(|to| known[0] * self.step(0, to) + known[1] * self.step(1, to));
        let (mut known, mut evidence) = (vec![[0.5; 2]], 0.0);
        for (count, usual) in bins {
            let logs = [0, 1].map(|state| count * log_levels[state] - usual * (self.levels[state] - 1.0));
            let (top, prior) = (logs[0].max(logs[1]), predicted(known[known.len() - 1]));
            let weights = [0, 1].map(|state| prior[state] * (logs[state] - top).exp());
            evidence += top + (weights[0] + weights[1]).ln();
            known.push(weights.map(|weight| weight / (weights[0] + weights[1])));
        }
        // Backwards: the same given all bins, and what each state is then expected to have seen.
        let (mut counted, mut expected, mut moves) = ([1e-9; 2], [1e-9; 2], [[1e-9; 2]; 2]);
        let mut chances = known[bins.len()];
        for ((count, usual), before) in bins.iter().zip(&known).rev() {
            let (prior, mut earlier) = (predicted(*before), [0.0; 2]);
            for to in 0..2 {
                counted[to] += chances[to] * count;
                expected[to] += chances[to] * usual;
                for from in 0..2 {
                    let chance = before[from] * self.step(from, to) / prior[to] * chances[to];
                    moves[from][to] += chance;
                    earlier[from] += chance;
                }
            }
            chances = earlier;
        }
        let levels = [0, 1].map(|state| counted[state] / expected[state]);
        let leaving =
            [0, 1].map(|from| (moves[from][1 - from] / (moves[from][0] + moves[from][1])).clamp(1e-9, 0.999));
        (Chain { levels, leaving }, evidence)
    }
}
