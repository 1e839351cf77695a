//! Finds when values expire, and which rule refreshes them early, from steady reads.
//!
//! Each candidate gives every read a chance to start a load. The winner is the one under which the loads that were
//! seen are likeliest, after a penalty for each feature that it needs. Every moment is known only to lie between a
//! request and its answer, and a candidate gets the benefit of that doubt. So lag tends to make the answer plainer.

use super::key::Fill;
use crate::engine::{Time, ms, secs};
use crate::strategy::{Early, Rounding, TtlFrom};
use std::ops::RangeInclusive;

/// The TTL under which values are seen to expire.
pub const SHORT_TTL: Time = secs(4);
/// The pause between an answer and the next read.
pub const READ_GAP: Time = ms(150);
pub const SLOW_FILL: Time = ms(600);
/// The time of the load before a crowd of early reads. It makes XFetch eager.
pub const EAGER_FILL: Time = secs(2);

/// A load in the background may reach the origin this long after its read was answered.
const BACKGROUND_LAG: Time = ms(100);
/// Clocks are read in whole milliseconds, and not quite when we think.
const CLOCK_SLACK: Time = ms(20);
/// A life that is less likely than this is unexplained, and counts no further against a candidate.
const UNLIKELY: f64 = 1e-3;
/// What a feature must add to the log-likelihood.
const PENALTY: f64 = 6.0;

/// One value, from its load to the next.
pub struct Life {
    pub fill: Fill,
    /// From when each was sent to when it was answered.
    pub reads: Vec<RangeInclusive<Time>>,
    pub reloaded: Time,
    /// Whether the last read waited for that load.
    pub is_inline: bool,
    /// How long Redis was told to keep it.
    pub in_redis: Option<Time>,
}

impl Life {
    fn is_slow(&self) -> bool {
        self.fill.load_ended - self.fill.load_began >= SLOW_FILL
    }
}

/// When a value expires.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lifetime {
    ttl: Time,
    pub from: TtlFrom,
    /// To whole seconds of the wall clock.
    pub rounding: Option<Rounding>,
    /// As a share of the TTL, where Redis does not show it.
    pub jitter: f64,
    /// It expires this long before Redis drops it, whatever else the fields say.
    before_redis: Option<Time>,
}

/// An early rule with its one setting: beta, the window as a share of the TTL, or the chance at expiry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule(pub Early, pub f64);

impl Rule {
    pub fn chance(self, left: Time, load_time: Time, ttl: Time) -> f64 {
        let (Rule(early, setting), share_left) = (self, left.as_secs() / ttl.as_secs());
        match early {
            _ if left <= Time::ZERO => 1.0,
            Early::Exponential => (-left.as_secs() / (setting * load_time.as_secs())).exp(),
            Early::Threshold => f64::from(share_left < setting),
            Early::Uniform => (1.0 - share_left / setting).max(0.0),
            Early::Linear => setting * (1.0 - share_left).max(0.0),
            _ => 0.0,
        }
    }

    /// Each with the number of features that it counts as. The usual settings count least.
    fn candidates() -> impl Iterator<Item = (Rule, f64)> {
        let families: [(Early, f64, &[f64], &[f64]); 4] = [
            (Early::Exponential, 1.0, &[0.5, 2.0], &[0.25, 1.5, 3.0, 5.0]),
            (Early::Threshold, 0.2, &[0.1, 0.5], &[0.25, 0.3, 0.4, 0.6, 0.67, 0.75, 0.8]),
            (Early::Uniform, 0.2, &[0.1, 0.5], &[0.3, 1.0]),
            (Early::Linear, 0.1, &[0.05, 0.5], &[0.02, 0.2, 1.0]),
        ];
        let rules = families.into_iter().flat_map(|(early, usual, common, rare)| {
            let weighted = move |cost: f64| move |setting: &f64| (Rule(early, *setting), cost);
            [(Rule(early, usual), 1.0)]
                .into_iter()
                .chain(common.iter().map(weighted(1.5)))
                .chain(rare.iter().map(weighted(2.5)))
        });
        [(Rule(Early::None, 0.0), 0.0)].into_iter().chain(rules)
    }
}

impl Lifetime {
    fn candidates(lives: &[Life], ttl: Time) -> Vec<(Lifetime, f64)> {
        let in_redis = |is_slow| {
            lives.iter().filter(move |life| life.is_slow() == is_slow).filter_map(|life| life.in_redis)
        };
        // Redis shows the start of the TTL outright, if it is told less after a slow load.
        let shown = in_redis(true).max().zip(in_redis(false).max()).filter(|(slow, quick)| {
            *slow + SLOW_FILL.scaled(0.8) < *quick
                && in_redis(false).filter(|it| *it > *slow).count() * 4 > in_redis(false).count() * 3
        });
        let starts =
            if shown.is_some() { &[TtlFrom::LoadStart][..] } else { &[TtlFrom::Store, TtlFrom::LoadStart] };
        let plain = Lifetime { ttl, from: starts[0], ..Lifetime::default() };
        let mut all = Vec::new();
        for (cost, from) in (0..).map(f64::from).zip(starts) {
            all.push((Lifetime { from: *from, ..plain }, cost));
            all.extend(
                [Rounding::Up, Rounding::Down]
                    .map(|it| (Lifetime { from: *from, rounding: Some(it), ..plain }, cost + 1.0)),
            );
        }
        all.extend([0.1, 0.2, 0.5, 1.0].map(|jitter| (Lifetime { jitter, ..plain }, 1.5)));
        if let Some(shortest) = in_redis(false).min() {
            all.push((Lifetime { before_redis: Some((shortest - ttl).max(Time::ZERO)), ..plain }, 0.1));
        }
        all
    }

    /// The soonest and the latest that a value expires, if its jitter drew this number from 0 to 1.
    fn expiry(&self, fill: &Fill, in_redis: Option<Time>, draw: f64) -> [Time; 2] {
        let stored = [fill.load_ended - CLOCK_SLACK, fill.answered + CLOCK_SLACK];
        if let (Some(before), Some(in_redis)) = (self.before_redis, in_redis) {
            return stored.map(|at| at + in_redis - before);
        }
        let began = [fill.sent - CLOCK_SLACK, fill.load_began + CLOCK_SLACK];
        let start = if self.from == TtlFrom::Store { stored } else { began };
        start.map(|at| at + self.ttl.scaled(1.0 + self.jitter * draw)).map(|at| match self.rounding {
            None => at,
            Some(Rounding::Down) => at.floor_to(secs(1)),
            Some(Rounding::Up) => at.floor_to(secs(1)) + secs(1),
        })
    }

    /// Whether the load came so early that no error in the rule's setting explains it. Lag only makes a load later.
    fn is_stray(&self, rule: Rule, life: &Life) -> bool {
        let Life { fill, reloaded, in_redis, .. } = life;
        let dropped = in_redis.map_or(Time::NEVER, |lifetime| fill.load_ended + lifetime);
        let left = self.expiry(fill, *in_redis, 0.0)[0].min(dropped) - (*reloaded).min(dropped);
        rule.chance(left - self.ttl.scaled(0.25), fill.answered - fill.sent, self.ttl) < UNLIKELY.powi(2)
    }

    /// The chance that the load came when it did, and no sooner.
    fn likelihood(&self, rule: Rule, life: &Life, late: Time) -> f64 {
        let Life { fill, reads, reloaded, is_inline, in_redis } = life;
        // A refresh in the background takes a few round trips to reach the origin, each as slow as a read.
        let slowest = reads.iter().map(|read| *read.end() - *read.start()).max().filter(|_| !is_inline);
        let lag = BACKGROUND_LAG + slowest.unwrap_or_default() * 4;
        let dropped = |stored: Time| in_redis.map_or(Time::NEVER, |lifetime| stored + lifetime);
        // The code times its load from the inside, so about half of the lag around it counts.
        let longest_load = (fill.answered - fill.sent + fill.load_ended - fill.load_began).scaled(0.5);
        let given = |draw: f64| {
            let [soonest, latest] = self.expiry(fill, *in_redis, draw);
            let (mut none_before, mut none_in_time) = (1.0, 1.0);
            let sent_before = reads.partition_point(|read| read.start() < reloaded);
            for (index, read) in reads[..sent_before].iter().enumerate() {
                let (sent, answered) = (*read.start() - late, *read.end().min(reloaded));
                if index + 1 < sent_before && answered < *reloaded - lag {
                    let least = rule.chance(latest - sent, fill.load_ended - fill.load_began, self.ttl);
                    none_before *=
                        if sent > dropped(fill.answered + CLOCK_SLACK) { 0.0 } else { 1.0 - least };
                } else if answered >= dropped(fill.load_ended - CLOCK_SLACK) {
                    none_in_time = 0.0;
                } else {
                    none_in_time *= 1.0 - rule.chance(soonest - answered, longest_load, self.ttl);
                }
            }
            none_before * (1.0 - none_in_time)
        };
        let draws = if self.jitter > 0.0 { 24 } else { 1 };
        (0..draws).map(|draw| given((f64::from(draw) + 0.5) / f64::from(draws))).sum::<f64>()
            / f64::from(draws)
    }
}

/// What the steady reads showed.
pub struct Expiry {
    pub lifetime: Lifetime,
    pub rule: Rule,
    /// The share of the values whose reload neither explains.
    pub unexplained: f64,
    /// How many of them were loaded again far too early.
    pub strays: usize,
    /// The median age at which a value from a slow load was loaded again.
    pub median_age: Time,
    /// How much sooner and later than the TTL Redis made values expire.
    spread: [Time; 2],
    late: Time,
}

/// The lifetime and the rule that explain these lives best. Each rule comes with the features that it counts as.
fn likeliest(lives: &[Life], ttl: Time, late: Time, rules: &[(Rule, f64)]) -> (Lifetime, Rule) {
    let mut best = (f64::NEG_INFINITY, Lifetime::default(), rules[0].0);
    for (lifetime, cost) in Lifetime::candidates(lives, ttl) {
        for (rule, rule_cost) in rules {
            let chances = lives.iter().map(|life| lifetime.likelihood(*rule, life, late));
            let score =
                chances.map(|chance| chance.max(UNLIKELY).ln()).sum::<f64>() - PENALTY * (cost + rule_cost);
            if score > best.0 {
                best = (score, lifetime, *rule);
            }
        }
    }
    (best.1, best.2)
}

/// What stays the same about an early window when the TTL changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    Share,
    Length,
    /// The age at which it begins.
    Start,
}

impl Expiry {
    pub fn has_window(&self) -> bool {
        matches!(self.rule.0, Early::Threshold | Early::Uniform)
    }

    /// The rule under another TTL, given what stays the same about its window.
    pub fn rule_under(&self, ttl: Time, window: Option<Window>) -> Rule {
        let (Rule(early, share), scale) = (self.rule, SHORT_TTL.as_secs() / ttl.as_secs());
        match window {
            None | Some(Window::Share) => self.rule,
            Some(Window::Length) => Rule(early, share * scale),
            Some(Window::Start) => Rule(early, 1.0 - (1.0 - share) * scale),
        }
    }

    /// Given the lives of values under another TTL.
    pub fn window(&self, lives: &[Life], ttl: Time) -> Window {
        let windows = [Window::Length, Window::Share, Window::Start];
        let rule = |window| self.rule_under(ttl, Some(window));
        let late = self.late.scaled(ttl.as_secs() / SHORT_TTL.as_secs());
        let (_, found) = likeliest(lives, ttl, late, &windows.map(|window| (rule(window), 0.0)));
        windows.into_iter().find(|window| rule(*window) == found).unwrap_or(Window::Length)
    }

    /// A local cache may hide an expiry for as long as `late`.
    pub fn fit(lives: &[Life], late: Time) -> Expiry {
        let (lifetime, rule) = likeliest(lives, SHORT_TTL, late, &Rule::candidates().collect::<Vec<_>>());
        let chances = lives.iter().map(|life| lifetime.likelihood(rule, life, late));
        let slow = lives.iter().filter(|life| life.is_slow());
        let mut ages: Vec<Time> = slow.map(|life| life.reloaded - life.fill.load_ended).collect();
        ages.sort();
        let quick = || lives.iter().filter(|life| !life.is_slow());
        let offsets = || quick().filter_map(|life| Some(life.in_redis? - lifetime.before_redis? - SHORT_TTL));
        Expiry {
            lifetime,
            rule,
            unexplained: chances.filter(|chance| *chance < UNLIKELY).count() as f64 / lives.len() as f64,
            strays: lives.iter().filter(|life| lifetime.is_stray(rule, life)).count(),
            median_age: ages[ages.len() / 2],
            spread: [offsets().min(), offsets().max().map(|most| most.scaled(1.5))]
                .map(Option::unwrap_or_default),
            late,
        }
    }

    /// When the value of this fill expires.
    pub fn of(&self, fill: &Fill) -> RangeInclusive<Time> {
        let ([soonest, _], [_, latest]) =
            (self.lifetime.expiry(fill, None, 0.0), self.lifetime.expiry(fill, None, 1.0));
        soonest + self.spread[0].min(Time::ZERO)..=latest + self.spread[1].max(Time::ZERO)
    }

    /// When it has expired in the local cache of the copy that loaded it, too.
    pub fn past(&self, fill: &Fill) -> Time {
        let local = if self.late > Time::ZERO { fill.answered + self.late } else { Time::ZERO };
        // Code that rounds down may first add a little, which now and then carries it to the next second.
        let carry = if self.lifetime.rounding == Some(Rounding::Down) {
            fill.answered + SHORT_TTL
        } else {
            Time::ZERO
        };
        local.max(carry).max(*self.of(fill).end())
    }

    /// How long before expiry a good share of reads is picked, after an [`EAGER_FILL`].
    pub fn eager_lead(&self) -> Option<Time> {
        [700, 400, 200]
            .map(ms)
            .into_iter()
            .find(|left| self.rule.chance(*left + ms(100), EAGER_FILL, SHORT_TTL) >= 0.55)
    }

    /// How far the mean lifetime is from the TTL, through jitter and rounding.
    pub fn doubt(&self) -> Time {
        let rounding = if self.lifetime.rounding.is_some() { secs(1) } else { Time::ZERO };
        rounding
            + SHORT_TTL.scaled(self.lifetime.jitter)
            + self.spread[1].max(Time::ZERO - self.spread[0])
            + self.late
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    /// Plays the steady reads against `reloads(now, stored, load_time, draw)`, on a machine that lags by up to 40 ms.
    fn fitted(seed: u64, reloads: impl Fn(f64, f64, f64, f64) -> bool) -> (Option<Rounding>, TtlFrom, Rule) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut life = |index: i64| {
            let mut lag = || ms(20).scaled(random.random());
            let sent = secs(100) + ms(25) * index;
            let load_began = sent + lag();
            let load_ended = load_began + if index % 3 == 0 { Time::ZERO } else { SLOW_FILL };
            let stored = load_ended + lag();
            let fill = Fill { sent, load_began, load_ended, answered: stored + lag() };
            let mut reads = Vec::new();
            loop {
                let sent =
                    reads.last().map_or(fill.answered, |read: &RangeInclusive<Time>| *read.end()) + READ_GAP;
                let now = sent + ms(20).scaled(random.random());
                reads.push(sent..=now + ms(20).scaled(random.random()));
                if reloads(now.as_secs(), stored.as_secs(), (stored - load_began).as_secs(), random.random())
                {
                    return Life { fill, reads, reloaded: now + ms(1), is_inline: true, in_redis: None };
                }
            }
        };
        let Expiry { lifetime, rule, .. } =
            Expiry::fit(&(0..40).map(&mut life).collect::<Vec<_>>(), Time::ZERO);
        (lifetime.rounding, lifetime.from, rule)
    }

    #[test]
    fn rules_and_roundings_are_told_apart() {
        use {Early::*, TtlFrom::*};
        let plain = Rule(None, 0.0);
        for seed in 0..10 {
            assert_eq!(fitted(seed, |now, at, _, _| now > at + 4.0), (Option::None, Store, plain));
            assert_eq!(
                fitted(seed, |now, at, _, _| now > (at + 4.0).ceil()),
                (Some(Rounding::Up), Store, plain)
            );
            assert_eq!(
                fitted(seed, |now, at, load, _| now > at - load + 4.0),
                (Option::None, LoadStart, plain)
            );
            assert_eq!(
                fitted(seed, |now, at, _, _| now > at + 3.6),
                (Option::None, Store, Rule(Threshold, 0.1))
            );
            for beta in [1.0, 2.0] {
                let found = fitted(seed, |now, at, load, draw| now - load * beta * draw.ln() > at + 4.0);
                assert_eq!(found, (Option::None, Store, Rule(Exponential, beta)), "seed {seed}");
            }
        }
    }
}
