//! Puts a strategy's parts into words.
//!
//! Each thing that a strategy does is one [`Fact`], which can be said in three ways: as a finding of the probe, as a
//! step to write in code, and as advice. The files beside this one list the facts in the order of a read.

mod loading;
mod locking;
mod reading;

use crate::analysis::Part;
use crate::engine::{Time, mins};
use crate::scenario::CacheSettings;
use crate::strategy::{Early, Lock, Parts, Span};

/// The findings on one topic share a line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Lock,
    Waiters,
    OldValues,
    Lifetime,
    Fleet,
}

struct Fact {
    topic: Topic,
    finding: Option<String>,
    steps: Vec<String>,
    advice: Option<(Part, Advice)>,
}

pub(crate) struct Advice {
    /// For a table or a legend.
    pub label: String,
    /// With every setting that the result depends on.
    pub clause: String,
}

impl Fact {
    fn finding(&mut self, sentence: impl Into<String>) -> &mut Fact {
        self.finding = Some(sentence.into());
        self
    }

    fn step(&mut self, sentence: impl Into<String>) -> &mut Fact {
        self.steps.push(sentence.into());
        self
    }

    fn advice(&mut self, part: Part, label: impl Into<String>, clause: impl Into<String>) -> &mut Fact {
        self.advice = Some((part, Advice { label: label.into(), clause: clause.into() }));
        self
    }
}

pub(crate) struct Wording<'a> {
    parts: &'a Parts,
    ttl: Time,
    facts: Vec<Fact>,
}

/// What a strategy does, in a few plain sentences: a line each for the lock, the waiters, old values, the lifetime
/// and the caches.
pub fn describe(parts: &Parts) -> Vec<String> {
    // Findings give a share of the TTL as a share, so any TTL will do.
    let mut facts = Wording::new(parts, mins(1), &CacheSettings::default()).facts;
    facts.retain(|fact| fact.finding.is_some());
    facts.sort_by_key(|fact| fact.topic);
    let line =
        |facts: &[Fact]| facts.iter().flat_map(|fact| fact.finding.clone()).collect::<Vec<_>>().join(" ");
    facts.chunk_by(|one, other| one.topic == other.topic).map(line).collect()
}

impl<'a> Wording<'a> {
    pub fn new(parts: &'a Parts, ttl: Time, cache: &CacheSettings) -> Self {
        let mut wording = Wording { parts, ttl, facts: Vec::new() };
        reading::reading(&mut wording);
        wording.locking();
        wording.loading();
        wording.unlocking();
        wording.beside_reads(cache);
        wording
    }

    /// The steps of one read, numbered from 1.
    pub fn steps(&self) -> Vec<String> {
        let steps = self.facts.iter().flat_map(|fact| &fact.steps);
        (1..).zip(steps).map(|(place, step)| format!("{place}. {step}")).collect()
    }

    /// `None` if the strategy lacks this part.
    pub fn advice(&self, part: &Part) -> Option<&Advice> {
        self.facts.iter().flat_map(|fact| &fact.advice).find(|(own, _)| own == part).map(|(_, advice)| advice)
    }

    /// The file in `recipes/python` to start from.
    pub fn nearest_recipe(&self) -> &'static str {
        match () {
            _ if self.has_fleet_lock() && self.serves_stale() => "mutex_stale.py",
            _ if self.has_fleet_lock() => "mutex.py",
            _ if self.parts.early != Early::None => "xfetch.py",
            _ if self.parts.lock == Lock::Instance => "single_flight.py",
            _ if self.serves_stale() => "mutex_stale.py",
            _ if self.parts.jitter.of(self.ttl) > Time::ZERO => "jitter.py",
            _ => "look_aside.py",
        }
    }

    fn on(&mut self, topic: Topic) -> &mut Fact {
        self.facts.push_mut(Fact { topic, finding: None, steps: Vec::new(), advice: None })
    }

    fn has_fleet_lock(&self) -> bool {
        matches!(self.parts.lock, Lock::Fleet | Lock::Both)
    }

    fn serves_stale(&self) -> bool {
        self.parts.stale_for.of(self.ttl) > Time::ZERO
    }

    /// Whether a read that goes on to load may have a value in hand.
    fn may_have_value(&self) -> bool {
        self.serves_stale() || self.parts.early != Early::None
    }
}

fn spelled(span: Span) -> String {
    match span {
        Span::Fixed(time) => time.to_string(),
        share => format!("{share} of the TTL"),
    }
}

fn only_if(applies: bool, words: &str) -> &str {
    if applies { words } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::secs;
    use crate::strategy::Preset;

    #[test]
    fn each_part_that_a_search_counts_has_its_advice() {
        let rest = |parts: &mut Parts| (parts.max_loads, parts.negative_ttl) = (Some(2), Some(secs(1)));
        for parts in Preset::ALL.iter().flat_map(|preset| [preset.parts(), preset.variant("", rest).parts]) {
            let wording = Wording::new(&parts, mins(1), &CacheSettings::default());
            assert!(
                Part::all_of(&parts, mins(1)).iter().all(|part| wording.advice(part).is_some()),
                "{parts:?}"
            );
        }
    }

    #[test]
    fn a_lock_that_nobody_waits_for_has_no_polls() {
        let parts = Preset::Laravel.parts();
        let wording = Wording::new(&parts, mins(1), &CacheSettings::default());
        let Advice { label, clause } = wording.advice(&Part::FleetLock).unwrap();
        let all = [describe(&parts), wording.steps(), vec![label.clone(), clause.clone()]].concat().join(" ");
        assert!(!["poll", "sleep", "50ms"].iter().any(|word| all.contains(word)), "{all}");
    }
}
