//! Puts a strategy's parts into words.
//!
//! Each thing that a strategy does is one fact, which can be said in three ways: as a finding of the probe, as a
//! step to write in code, and as advice. `reading`, `locking` and `loading` list the facts in the order of a read.

mod facts;
mod loading;
mod locking;
mod reading;

pub(crate) use facts::Wording;

use crate::engine::{Time, mins};
use crate::scenario::CacheSettings;
use crate::strategy::Parts;
use facts::Fact;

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
        locking::locking(&mut wording);
        wording.loading();
        locking::unlocking(&mut wording);
        wording.beside_reads(cache);
        wording
    }
}

#[cfg(test)]
mod tests {
    use super::facts::Advice;
    use super::*;
    use crate::analysis::Part;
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
