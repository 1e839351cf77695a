//! Adds up the pieces of a long run, cause by cause.

use super::interval::Total;
use crate::engine::Time;
use crate::scenario::{Holds, Metric};
use crate::simulation::{Figures, Run};
use std::collections::BTreeMap;

/// The error budget of one limit in force, for one class or for the whole system.
pub(super) type Budget = (usize, Option<usize>);
/// What set incidents off, and in which class.
pub(super) type Origin = (String, Option<usize>);

/// Bad requests that come outside of any incident are put down to this.
const CHANCE: &str = "chance";
/// Fewer pieces say too little of how they differ, so each then counts as one lump.
const PIECES_FOR_A_VARIANCE: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Amount {
    Incidents,
    Breaches,
    SecondsInBreach,
    Failed,
    Spent(Budget),
}

/// What the variance of a rate needs, from pieces of unequal length.
#[derive(Clone, Copy, Default)]
struct Sums {
    amounts: f64,
    squares: f64,
    times_lengths: f64,
}

#[derive(Clone, Default)]
pub(super) struct Ledger {
    pub time: Time,
    pub pieces: u32,
    pub breaches: u32,
    pub work: f64,
    squared_lengths: f64,
    sums: BTreeMap<(Origin, Amount), Sums>,
    longest: BTreeMap<Origin, Time>,
    requests: BTreeMap<Budget, f64>,
    latencies: BTreeMap<(Budget, u64), f64>,
    counts: Figures,
}

/// What a ledger comes to over some length of time.
#[derive(Clone, Default)]
pub(super) struct Account {
    pub totals: BTreeMap<(Origin, Amount), Total>,
    pub longest: BTreeMap<Origin, Time>,
    pub requests: BTreeMap<Budget, f64>,
    /// For the limits on percentiles: the requests that took each number of microseconds.
    pub latencies: BTreeMap<(Budget, u64), f64>,
    /// The figures that are counts.
    pub counts: Figures,
}

fn counts() -> impl Iterator<Item = Metric> {
    Metric::ALL.iter().copied().filter(|metric| metric.holds() == Holds::InEachStretch)
}

impl Ledger {
    /// Takes a run that has covered this `length` of time.
    pub fn add(&mut self, run: &Run, length: Time) {
        let mut amounts: BTreeMap<(Origin, Amount), f64> = BTreeMap::new();
        let mut add = |origin: &Origin, amount, value: f64| {
            *amounts.entry((origin.clone(), amount)).or_default() += value
        };
        let mut by_chance: BTreeMap<Budget, f64> = BTreeMap::new();
        for spending in &run.spending {
            let budget = (spending.limit, spending.class);
            by_chance.insert(budget, spending.spent);
            *self.requests.entry(budget).or_default() += spending.requests;
            for (latency, count) in &spending.latencies {
                *self.latencies.entry((budget, *latency)).or_default() += *count as f64;
            }
        }
        for incident in &run.incidents {
            let origin = (incident.cause.clone(), incident.class);
            add(&origin, Amount::Incidents, 1.0);
            let (breaches, lasted) =
                (u8::from(incident.is_breach()), incident.span.end - incident.span.start);
            add(&origin, Amount::Breaches, breaches.into());
            add(&origin, Amount::SecondsInBreach, f64::from(breaches) * lasted.as_secs());
            add(&origin, Amount::Failed, incident.failed as f64);
            for excess in incident.excesses.iter().filter(|excess| excess.metric.holds() == Holds::OnAverage)
            {
                add(&origin, Amount::Spent((excess.limit, excess.class)), excess.value);
                *by_chance.entry((excess.limit, excess.class)).or_default() -= excess.value;
            }
            self.breaches += u32::from(breaches);
            let longest = self.longest.entry(origin).or_default();
            *longest = (*longest).max(lasted);
        }
        // The requests that a stopped run gives up are no part of the system's record.
        for (budget, spent) in
            by_chance.into_iter().filter(|(_, spent)| *spent > 1e-3 && run.stopped_at.is_none())
        {
            add(&(CHANCE.into(), None), Amount::Spent(budget), spent);
        }
        for (key, amount) in amounts {
            let sums = self.sums.entry(key).or_default();
            sums.amounts += amount;
            sums.squares += amount * amount;
            sums.times_lengths += amount * length.as_secs();
        }
        counts().for_each(|metric| self.counts[metric] += run[metric]);
        self.squared_lengths += length.as_secs().powi(2);
        (self.time, self.pieces, self.work) = (self.time + length, self.pieces + 1, self.work + run.work);
    }

    /// Adds what would come in so many `seconds` at the rates that it has seen. `noise` is the relative variance of
    /// those seconds themselves.
    pub fn scale_into(&self, account: &mut Account, seconds: f64, noise: f64) {
        if self.time <= Time::ZERO {
            return;
        }
        let (weight, pieces) = (seconds / self.time.as_secs(), f64::from(self.pieces));
        for (key, sums) in &self.sums {
            let rate = sums.amounts / self.time.as_secs();
            let scatter = sums.squares - 2.0 * rate * sums.times_lengths + rate * rate * self.squared_lengths;
            let variance =
                if pieces < PIECES_FOR_A_VARIANCE { sums.squares } else { scatter * pieces / (pieces - 1.0) };
            // Breaches may come in clumps, but are never taken to be more regular than chance.
            let variance = variance.max(if key.1 == Amount::Breaches { sums.amounts } else { 0.0 });
            let variance = variance + noise * sums.amounts * sums.amounts;
            let total = account.totals.entry(key.clone()).or_default();
            *total = *total + Total { sum: sums.amounts, variance }.times(weight);
        }
        for (origin, length) in &self.longest {
            let longest = account.longest.entry(origin.clone()).or_default();
            *longest = (*longest).max(*length);
        }
        self.requests
            .iter()
            .for_each(|(key, count)| *account.requests.entry(*key).or_default() += count * weight);
        self.latencies
            .iter()
            .for_each(|(key, count)| *account.latencies.entry(*key).or_default() += count * weight);
        counts().for_each(|metric| account.counts[metric] += self.counts[metric] * weight);
    }
}

impl Account {
    /// The long run has seen more time and the `sample` more of the system. So the sample counts wherever it shows
    /// more trouble than its own noise explains.
    pub fn overruled_by(mut self, sample: Account) -> Account {
        for (key, sampled) in sample.totals {
            let own = self.totals.entry(key).or_default();
            if sampled.sum > own.sum && (own.sum == 0.0 || sampled.interval(0.0).low > own.sum) {
                *own = sampled;
            }
        }
        for (origin, length) in sample.longest {
            let longest = self.longest.entry(origin).or_default();
            *longest = (*longest).max(length);
        }
        // A tail's misses come on top of its hits, so the long run may count too many requests.
        for (budget, sampled) in sample.requests {
            let own = self.requests.entry(budget).or_insert(sampled);
            *own = own.min(sampled);
        }
        Account { latencies: sample.latencies, counts: sample.counts, ..self }
    }

    /// Of all causes together.
    pub fn total(&self, amount: Amount) -> Total {
        let of_causes = self.totals.iter().filter(|((_, other), _)| *other == amount);
        of_causes.fold(Total::default(), |sum, (_, total)| sum + *total)
    }

    /// The latency in milliseconds that this share of a budget's requests do not exceed.
    pub fn quantile(&self, budget: Budget, share: f64) -> f64 {
        let counts = || self.latencies.range((budget, 0)..=(budget, u64::MAX));
        let mut left = share * counts().map(|(_, count)| count).sum::<f64>();
        let found = counts().find(|(_, count)| {
            left -= **count;
            left <= 0.0
        });
        found.map_or(0.0, |((_, micros), _)| *micros as f64 / 1e3)
    }
}
