//! What a capture shows of one class of keys.

use super::episodes::{Episode, Episodes, extension_ttl};
use super::history::{AT_THE_START, History, LONGEST_LOAD, quantile};
use super::repeats::Repeats;
use super::roles::Locks;
use super::{freshness, query_time};
use crate::capture::action::Action;
use crate::capture::patterns::Usage;
use crate::engine::{Delay, Time, micros, secs};
use crate::traffic::{Freshness, Protection, SeenClass};
use std::cmp::Reverse;

/// Fewer loads say too little about how they vary.
const LOADS_FOR_A_TAIL: usize = 50;
const P99_OVER_P90_IN_SIGMAS: f64 = 2.3263 / 1.2816;

/// Why an episode's value was stored.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Expiry,
    EarlyRefresh,
    /// It follows a read, though no expiry was due or known. That is a load, unless the class is rewritten at will.
    Read,
    Write,
}

/// A class of keys. Its rules come from a sample of its keys, and all keys are then counted by those rules, some at a time.
pub(super) struct Class {
    rules: Rules,
    repeats: Repeats,
    /// The median time of a load.
    typical_load: Option<Time>,
    /// The reads of keys that were missing when the capture began.
    reads_of_cold: u64,
    seen: SeenClass,
}

/// What tells the loads of a class from its writes.
struct Rules {
    span: (Time, Time),
    extension: Option<Time>,
    is_look_aside: bool,
    freshness: Freshness,
    /// A first estimate of a load's time, from all stores.
    query: Option<Time>,
    /// Whether its values are read and saved again at will, as sessions are.
    is_rewritten: bool,
}

/// What the keys that were counted add to a trace and take from it, each with its time and key.
#[derive(Default)]
pub(super) struct Corrections {
    pub writes: Vec<(Time, u32)>,
    /// Reads by a request that had read the key already.
    pub repeats: Vec<(Time, u32)>,
}

impl Rules {
    fn cause(&self, episode: &Episode<'_>) -> Cause {
        if self.is_look_aside {
            cause(episode, self.freshness, self.query, self.span.0)
        } else {
            Cause::Write
        }
    }

    fn is_load(&self, episode: &Episode<'_>) -> bool {
        match self.cause(episode) {
            Cause::Expiry | Cause::EarlyRefresh => true,
            Cause::Read => !self.is_rewritten,
            Cause::Write => false,
        }
    }
}

impl Class {
    pub fn learn(
        pattern: &str,
        usage: Usage,
        sample: &[History<'_>],
        locks: &Locks,
        span: (Time, Time),
    ) -> Class {
        let (extension, length) = (extension_ttl(sample), span.1 - span.0);
        let episodes = Episodes::of(sample, extension, locks, span);
        let is_look_aside = episodes.are_look_aside();
        let candidates: Vec<&Episode<'_>> = episodes.all.iter().filter(|_| is_look_aside).collect();
        let query = quantile(&query_time::samples(&candidates, length), 0.5);
        let freshness = freshness::of(&episodes.all, query, is_look_aside);
        let mut rules = Rules { span, extension, is_look_aside, freshness, query, is_rewritten: false };

        let causes: Vec<(&Episode<'_>, Cause)> =
            episodes.all.iter().map(|episode| (episode, rules.cause(episode))).collect();
        let count = |test: &dyn Fn(&Episode<'_>, Cause) -> bool| {
            causes.iter().filter(|(e, cause)| test(e, *cause)).count()
        };
        let unexplained = count(&|episode, cause| {
            episode.previous.is_some() && matches!(cause, Cause::Read | Cause::Write)
        });
        rules.is_rewritten = unexplained >= 5
            && 5 * unexplained > count(&|episode, cause| episode.is_first && cause == Cause::Read)
            && unexplained > count(&|_, cause| matches!(cause, Cause::Expiry | Cause::EarlyRefresh));
        let loads: Vec<&Episode<'_>> = episodes.all.iter().filter(|episode| rules.is_load(episode)).collect();

        // On a clock of whole seconds, nothing shows of what happens during a load.
        let has_fractions =
            sample.iter().flat_map(History::stores).any(|store| store.at != store.at.floor_to(secs(1)));
        let timed = if has_fractions { &loads[..] } else { &[] };
        let times = query_time::samples(timed, length);
        let (typical_load, early) = (quantile(&times, 0.5), count(&|_, cause| cause == Cause::EarlyRefresh));
        let seen = SeenClass {
            pattern: pattern.into(),
            reads: usage.reads,
            freshness,
            query: delay(&times).map(|delay| (delay, times.len())),
            loads: 0,
            expiries: 0,
            worst_herd: (0, Time::ZERO),
            protection: if has_fractions {
                protection(&loads, early, typical_load)
            } else {
                Protection::Unknown
            },
            began_cold: false,
            updates: 0,
            deletes: 0,
        };
        Class { rules, repeats: Repeats::learn(timed, span.1), typical_load, reads_of_cold: 0, seen }
    }

    pub fn count(&mut self, histories: &[History<'_>], locks: &Locks, corrections: &mut Corrections) {
        let (Class { rules, seen, .. }, repeats_before) = (&mut *self, corrections.repeats.len());
        let episodes = Episodes::of(histories, rules.extension, locks, rules.span);
        let (loads, writes): (Vec<_>, Vec<_>) =
            episodes.all.iter().partition(|episode| rules.is_load(episode));
        let stores = writes.iter().flat_map(|episode| episode.changes).filter(|change| change.is_store());
        for change in stores.chain(episodes.others.iter().copied()) {
            *if change.action() == Action::Delete { &mut seen.deletes } else { &mut seen.updates } += 1;
            corrections.writes.push((change.at, change.key));
        }
        for load in &loads {
            let (first, reads) = (load.first(), load.history.reads);
            (self.seen.loads, self.seen.expiries) =
                (self.seen.loads + u64::from(load.stores), self.seen.expiries + 1);
            let herds = [self.seen.worst_herd, (load.stores, first.at - self.rules.span.0)];
            self.seen.worst_herd =
                std::cmp::max_by_key(herds[0], herds[1], |(stores, at)| (*stores, Reverse(*at)));
            let missed_at_once = self
                .typical_load
                .zip(reads.first())
                .is_some_and(|(query, read)| first.at - *read <= query * 3);
            if load.is_first && missed_at_once {
                self.reads_of_cold += reads.len() as u64;
            }
        }
        self.repeats.find(&loads, &mut corrections.repeats);
        self.seen.reads -= (corrections.repeats.len() - repeats_before) as u64;
    }

    /// What it shows, once all its keys are counted. `usage` has its repeated reads too.
    pub fn finish(self, usage: Usage) -> SeenClass {
        SeenClass { began_cold: self.reads_of_cold as f64 >= 0.9 * usage.reads as f64, ..self.seen }
    }
}

fn cause(episode: &Episode<'_>, freshness: Freshness, query: Option<Time>, began: Time) -> Cause {
    let store = episode.first();
    let reads = episode.reads_within(LONGEST_LOAD);
    let follows_read = store.since_own_read().is_some()
        || query.is_some_and(|query| !episode.reads_within(query * 3).is_empty());
    let age = episode.previous.map(|previous| store.at - previous);
    match (freshness, age) {
        _ if !episode.misses.is_empty() || episode.locked.is_some() || episode.extended.is_some() => {
            Cause::Expiry
        }
        (Freshness::Reloaded { age: fresh, .. }, Some(age))
            if age >= fresh.scaled(0.7) && !reads.is_empty() =>
        {
            Cause::Expiry
        }
        (Freshness::Ttl { ttl, .. }, Some(age)) if age * 2 >= ttl && follows_read => Cause::EarlyRefresh,
        (_, Some(_)) if store.since_own_read().is_some() && store.ttl().is_some() => Cause::Read,
        (_, None) if episode.is_first => {
            let expires = store.ttl().is_some() || freshness.is_seen();
            let is_asked =
                if expires { !reads.is_empty() || store.at - began < AT_THE_START } else { reads.len() == 1 };
            if is_asked { Cause::Read } else { Cause::Write }
        }
        _ => Cause::Write,
    }
}

fn protection(loads: &[&Episode<'_>], early: usize, query: Option<Time>) -> Protection {
    let share = |has: fn(&Episode<'_>) -> bool| {
        loads.iter().filter(|load| has(load)).count() as f64 / loads.len() as f64
    };
    let met = |load: &&Episode<'_>| match query {
        Some(query) if load.misses.is_empty() => load.reads_within(query).len().max(load.stores as usize),
        _ => load.misses.len().max(load.stores as usize),
    };
    let latecomers = loads.iter().map(met).sum::<usize>() - loads.len();
    let duplicates = loads.iter().map(|load| load.stores as usize).sum::<usize>() - loads.len();
    if share(|load| load.locked.is_some()) >= 0.3 {
        Protection::RedisLock
    } else if share(|load| load.extended.is_some()) > 0.0 {
        Protection::Extension
    } else if early >= 3 && 20 * early >= loads.len() {
        Protection::EarlyRefresh
    } else if latecomers < 10 {
        Protection::Unknown
    } else if 5 * duplicates >= 2 * latecomers {
        Protection::None
    } else {
        Protection::ProcessLock
    }
}

/// The law of some sorted times.
fn delay(times: &[Time]) -> Option<Delay> {
    let (p50, p90) = (quantile(times, 0.5)?.to_digits(3).max(micros(1)), quantile(times, 0.9)?);
    // The slowest hundredth may be writes that only looked like loads, so the tail is that of a log-normal law.
    let tail = (p90.as_secs() / p50.as_secs()).powf(P99_OVER_P90_IN_SIGMAS).min(1000.0);
    let varies = times.len() >= LOADS_FOR_A_TAIL && tail > 1.2;
    Some(if varies { Delay::LogNormal { p50, p99: p50.scaled(tail).to_digits(3) } } else { p50.into() })
}
