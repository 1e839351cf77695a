//! What verdicts and searches need to know of each class of keys under one strategy.

use crate::engine::{Delay, Time, secs};
use crate::scenario::{Class, ClassKind, OnWrite, Scenario};
use crate::strategy::{Lock, Parts};
use crate::traffic::Popularity;

pub(crate) struct Profile<'a> {
    pub index: usize,
    pub name: &'a str,
    pub parts: &'a Parts,
    /// `None` if nothing is stored.
    pub ttl: Option<Time>,
    /// The mean time of a load, and one that few loads exceed.
    pub load: Time,
    pub slow_load: Time,
    /// Its mean reads a second, those of pages included.
    pub rps: f64,
    pub write_rps: f64,
    pub popularity: Popularity,
}

fn slow(delay: Delay) -> Time {
    match delay {
        Delay::Constant(time) | Delay::LogNormal { p99: time, .. } | Delay::Uniform { max: time, .. } => time,
        Delay::Exponential { mean } => mean.scaled(libm::log(100.0)),
    }
}

impl<'a> Profile<'a> {
    /// Under the scenario's first strategy, where a class has none of its own.
    pub fn all(scenario: &'a Scenario) -> Vec<Profile<'a>> {
        let traffic = &scenario.traffic;
        let mean_shape =
            scenario.shape().expected(Time::ZERO, scenario.duration) / scenario.duration.as_secs();
        let main = Class {
            rps: scenario.traffic.base_rps() * mean_shape,
            write_rps: traffic.write_rps,
            ..Class::default()
        };
        let profile = |(index, name): (usize, &'a str)| {
            let own = index.checked_sub(1).map(|index| &scenario.classes[index]);
            let (class, pinned) =
                (own.unwrap_or(&main), own.map_or(&traffic.strategy, |class| &class.strategy));
            let parts = &pinned.as_ref().unwrap_or(&scenario.strategies[0]).parts;
            let delays = [class.query.or(Some(scenario.db.query)), class.compute.or(scenario.app.compute)];
            let total = |time: fn(Delay) -> Time| {
                delays.into_iter().flatten().map(time).fold(Time::ZERO, |a, b| a + b)
            };
            let of_pages = scenario.pages.iter().map(|page| page.rps * f64::from(page.reads_of(name)));
            Profile {
                index,
                name,
                parts,
                ttl: match class.kind {
                    ClassKind::Cached => Some(class.ttl.unwrap_or(parts.ttl.of(scenario.cache.ttl))),
                    ClassKind::Absent => parts.negative_ttl,
                    ClassKind::Uncached => None,
                },
                load: total(Delay::mean),
                slow_load: total(slow),
                rps: (class.rps + of_pages.sum::<f64>() * mean_shape) * traffic.scale,
                write_rps: class.write_rps,
                popularity: own
                    .map_or_else(|| traffic.popularity(), |own| Popularity::zipf(own.keys, own.zipf)),
            }
        };
        scenario.class_names().enumerate().map(profile).collect()
    }

    /// How long the effects of an event can take to show: until every value and lock from before it is gone.
    pub fn memory(classes: &[Profile<'_>]) -> Time {
        let of_class = |class: &Profile<'_>| {
            let oldest = class
                .ttl
                .map(|ttl| class.parts.oldest_served(ttl) + class.parts.expiry_step.unwrap_or_default());
            oldest.unwrap_or_default() + class.lease() + class.aftermath() * 5
        };
        classes.iter().map(of_class).max().unwrap_or_default()
    }

    /// Whether anything reads it. `[traffic]` may be there only for its keys.
    pub fn is_read(&self) -> bool {
        self.rps > 0.0
    }

    /// How long its fleet lock outlives a dead holder, if it ever lapses.
    pub fn lease(&self) -> Time {
        self.ttl
            .and_then(|ttl| self.parts.lease(ttl))
            .filter(|_| matches!(self.parts.lock, Lock::Fleet | Lock::Both))
            .unwrap_or_default()
    }

    /// The rank, from 1, of the hottest key that writes leave alone for a whole TTL about once in a horizon.
    pub fn hottest_to_expire(&self, scenario: &Scenario) -> u32 {
        let ttl = self.ttl.unwrap_or(scenario.cache.ttl).as_secs();
        let most_writes = libm::log(scenario.horizon.as_secs() / ttl).max(1.0);
        let heard = if scenario.traffic.on_write == OnWrite::Ignore { 0.0 } else { self.write_rps };
        (self.popularity.keys_with(most_writes / (heard * ttl)) + 1).min(self.popularity.keys())
    }

    /// Long enough for a reload and its herd.
    pub fn aftermath(&self) -> Time {
        (self.load * 4).max(self.slow_load * 2).max(secs(2))
    }
}
