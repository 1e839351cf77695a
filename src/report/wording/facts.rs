//! The facts about one strategy, and the ways to read them out.

use crate::analysis::Part;
use crate::engine::Time;
use crate::strategy::{Early, Lock, Parts, Span};

/// The findings on one topic share a line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Lock,
    Waiters,
    OldValues,
    Lifetime,
    Fleet,
}

pub(super) struct Fact {
    pub(super) topic: Topic,
    pub(super) finding: Option<String>,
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
    pub(super) fn finding(&mut self, sentence: impl Into<String>) -> &mut Fact {
        self.finding = Some(sentence.into());
        self
    }

    pub(super) fn step(&mut self, sentence: impl Into<String>) -> &mut Fact {
        self.steps.push(sentence.into());
        self
    }

    pub(super) fn advice(
        &mut self,
        part: Part,
        label: impl Into<String>,
        clause: impl Into<String>,
    ) -> &mut Fact {
        self.advice = Some((part, Advice { label: label.into(), clause: clause.into() }));
        self
    }
}

pub(crate) struct Wording<'a> {
    pub(super) parts: &'a Parts,
    pub(super) ttl: Time,
    pub(super) facts: Vec<Fact>,
}

impl Wording<'_> {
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

    pub(super) fn on(&mut self, topic: Topic) -> &mut Fact {
        self.facts.push_mut(Fact { topic, finding: None, steps: Vec::new(), advice: None })
    }

    pub(super) fn has_fleet_lock(&self) -> bool {
        matches!(self.parts.lock, Lock::Fleet | Lock::Both)
    }

    pub(super) fn serves_stale(&self) -> bool {
        self.parts.stale_for.of(self.ttl) > Time::ZERO
    }

    /// Whether a read that goes on to load may have a value in hand.
    pub(super) fn may_have_value(&self) -> bool {
        self.serves_stale() || self.parts.early != Early::None
    }
}

pub(super) fn spelled(span: Span) -> String {
    match span {
        Span::Fixed(time) => time.to_string(),
        share => format!("{share} of the TTL"),
    }
}

pub(super) fn only_if(applies: bool, words: &str) -> &str {
    if applies { words } else { "" }
}
