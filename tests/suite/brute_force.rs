//! Verdicts, against the same systems left running in plain long runs.
//!
//! A few systems run with the other tests. `STAMPEDE_THOROUGHNESS=10 cargo test --release --test suite brute_force --
//! --include-ignored --nocapture` scores the full numbers, in about ten minutes.

use crate::random_systems::{Draws, highest, plain_run, system};
use rayon::prelude::*;
use stampede_sim::Metric::*;
use stampede_sim::analysis::{Decision, LongRun};
use stampede_sim::{Scenario, check, tune};
use statrs::distribution::{DiscreteCDF, Poisson};
use std::ops::Range;

/// So many seeds, or more for a thorough search.
fn seeds(count: u64) -> Range<u64> {
    let setting = |name, unset| std::env::var(name).map_or(unset, |value| value.parse().unwrap());
    let first = setting("FIRST_SEED", 0);
    first..first + count * setting("STAMPEDE_THOROUGHNESS", 1)
}

/// What plain runs of a system show.
struct Truth {
    breaches: f64,
    horizons: f64,
    /// Of `failed_share`, if that is limited.
    budget_share: f64,
}

impl Truth {
    /// From ten runs that last so many horizons together. It stops early where that has long been plain.
    fn of(system: &Scenario, horizons: f64) -> Truth {
        let mut truth = Truth { breaches: 0.0, horizons: 0.0, budget_share: 0.0 };
        for number in 1..=10 {
            let run = plain_run(system, system.horizon.scaled(horizons / 10.0), number);
            let breaches = run.incidents.iter().filter(|incident| incident.is_breach()).count();
            // The figures of a run are kept apart from its incidents, so they check the count.
            let has_own_limits = system.classes.iter().any(|class| !class.limits.is_empty());
            let mut peaks = system.limits.iter().filter(|(metric, _)| **metric != FailedShare);
            assert!(
                breaches > 0 || has_own_limits || peaks.all(|(metric, most)| highest(&run, *metric) <= *most)
            );
            truth.breaches += breaches as f64;
            truth.horizons += horizons / 10.0;
            truth.budget_share +=
                system.limits.get(&FailedShare).map_or(0.0, |most| highest(&run, FailedShare) / most / 10.0);
            if truth.breaches > 10.0 * horizons {
                break;
            }
        }
        truth
    }

    fn rate(&self) -> f64 {
        self.breaches / self.horizons
    }

    /// Unless it is too near the limit to be scored.
    fn is_safe(&self) -> Option<bool> {
        let is_safe = self.rate() < 0.2 && self.budget_share < 0.5;
        (is_safe || self.rate() >= 2.0 || self.budget_share >= 2.0).then_some(is_safe)
    }

    /// Whether a verdict's interval meets the one of this count.
    fn agrees_with(&self, long_run: &LongRun) -> bool {
        let margin = 1.645 * self.breaches.sqrt();
        let (low, high) =
            ((self.breaches - margin) / self.horizons, (self.breaches + margin + 3.0) / self.horizons);
        long_run.per_horizon.low <= high && low <= long_run.per_horizon.high
    }
}

/// Holds `check` against plain runs of so many horizons. Returns each system's long run.
fn score(seeds: Range<u64>, system: fn(u64) -> Scenario, horizons: f64) -> Vec<LongRun> {
    let judge = |seed| {
        let system = system(seed);
        (seed, Truth::of(&system, horizons), check(&system).unwrap().verdicts.remove(0))
    };
    let all: Vec<_> = seeds.into_par_iter().map(judge).collect();
    let side = |is_safe| all.iter().filter(move |(_, truth, _)| truth.is_safe() == Some(is_safe));
    let wrong = |is_safe| -> Vec<u64> {
        let right = if is_safe { Decision::Pass } else { Decision::Fail };
        side(is_safe).filter(|(.., verdict)| verdict.decision() != right).map(|(seed, ..)| *seed).collect()
    };
    let (safe, not_safe) = (side(true).count(), side(false).count());
    let rated =
        || all.iter().filter_map(|(seed, truth, verdict)| Some((seed, truth, verdict.long_run.as_ref()?)));
    let off: Vec<_> = rated().filter(|(_, truth, long_run)| !truth.agrees_with(long_run)).collect();
    for (seed, truth, long_run) in &off {
        println!("seed {seed}: {:.2} in a horizon, against {:.2?}", truth.rate(), long_run.per_horizon);
    }
    println!(
        "{safe} of {} are safe; not passed: {:?}. {not_safe} are not; not failed: {:?}.",
        all.len(),
        wrong(true),
        wrong(false)
    );
    for seed in wrong(true).into_iter().chain(wrong(false)) {
        println!("{}", system(seed).to_short_toml().unwrap());
    }
    println!("{} of the rates are outside their intervals.", off.len());
    assert!(wrong(false).len() <= all.len() / 300 && 50 * wrong(true).len() <= safe);
    // A few systems may fall on one side by chance.
    assert!(safe.min(not_safe) >= if all.len() < 100 { all.len() / 6 } else { all.len() / 3 });
    // Each of the two ends of an interval misses one time in twenty.
    assert!(off.len() <= (all.len() / 10).max(2));
    rated().map(|(.., long_run)| long_run.clone()).collect()
}

#[test]
#[ignore = "takes a minute"]
fn check_agrees_with_a_hundred_plain_days() {
    score(seeds(30), system, 100.0);
}

#[test]
#[ignore = "takes a minute"]
fn what_tune_answers_holds_for_twenty_horizons() {
    let held = |seed| {
        let mut system = system(seed);
        system.effort = 0.05;
        Some((seed, Truth::of(&tune(&system).unwrap().tuned()?, 20.0)))
    };
    let answers: Vec<_> = seeds(6).into_par_iter().filter_map(held).collect();
    let most = answers.iter().map(|(_, truth)| truth.breaches).fold(0.0, f64::max);
    println!("{} answers; the worst has {most} breaches in twenty horizons.", answers.len());
    assert!(answers.len() >= seeds(6).count() / 2);
    for (seed, truth) in answers {
        let is_noise = Poisson::new(20.0).unwrap().sf(truth.breaches as u64) > 0.025;
        assert!(
            is_noise && truth.budget_share < 1.5,
            "seed {seed}: {} and {}",
            truth.breaches,
            truth.budget_share
        );
    }
}

/// A long tail that keeps the database partly busy, beside a small class. So little work is allowed that the tail sleeps.
fn large_system(seed: u64) -> Scenario {
    let mut draws = Draws::new(seed);
    let (keys, rps, ttl) =
        (draws.between(5e3, 5e4).round(), draws.between(20.0, 60.0), draws.between(900.0, 3000.0).round());
    let (query, preset) =
        (draws.between(30.0, 120.0).round(), draws.one_of("naive | mutex | xfetch | swr | singleflight"));
    let (small, own) =
        (draws.between(5.0, 100.0), draws.one_of("naive | singleflight | xfetch-inline | swr"));
    let event = draws.one_of(
        " |  | { kind = 'flush', every = '20h' } | { kind = 'slow-db', factor = 2, over = '5m', every = { mean = '5h' } }",
    );
    let text = format!(
        "seed = {seed}\nduration = '1m'\nhorizon = '6h'\neffort = 0.003\nevent = [{event}]\nstrategy = [{{ preset = '{preset}' }}]
         traffic = {{ rps = {rps}, keys = {keys} }}\ncache.ttl = '{ttl}s'\napp.instances = 4
         db = {{ query = {{ min = '{}ms', max = '{}ms' }}, cores = 4, pool = 5 }}
         class = [{{ name = 'small', rps = {small}, ttl = '10m', query = '150ms', strategy = '{own}' }}]",
        query / 2.0,
        query * 1.5
    );
    let mut system = Scenario::from_toml(&text).unwrap();
    let horizon = plain_run(&system, system.horizon, 1000);
    // In half of them only the small class has a limit, and in the others only the class with the tail.
    let class = (seed % 2) as usize;
    let most = (horizon.classes[class][WorstP99Ms] * draws.between(0.55, 2.0)).round().max(20.0);
    let limits = if class == 0 { &mut system.traffic.limits } else { &mut system.classes[0].limits };
    limits.insert(WorstP99Ms, most);
    system
}

#[test]
#[ignore = "takes a minute"]
fn a_sleeping_tail_gives_the_verdicts_of_the_full_simulation() {
    let long_runs = score(seeds(6), large_system, 40.0);
    assert!(long_runs.iter().all(|long_run| long_run.keys_throughout.is_some()));
}
