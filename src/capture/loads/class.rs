//! What a capture shows of one class of keys.

use super::episodes::{Episode, Episodes};
use super::history::{AT_THE_START, History, LONGEST_LOAD, quantile};
use super::roles::Locks;
use super::{freshness, query_time};
use crate::capture::entry::Action;
use crate::capture::patterns::Usage;
use crate::engine::{Delay, Time, micros, secs};
use crate::traffic::{Freshness, Protection, SeenClass};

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

/// Adds the class's changes of data to `writes`.
pub(super) fn study(
    pattern: &str,
    usage: Usage,
    histories: &[History<'_>],
    locks: &Locks,
    span: (Time, Time),
    writes: &mut Vec<(Time, u32)>,
) -> SeenClass {
    let (episodes, length) = (Episodes::of(histories, locks, span), span.1 - span.0);
    let is_look_aside = episodes.are_look_aside();
    let candidates: Vec<&Episode<'_>> = episodes.all.iter().filter(|_| is_look_aside).collect();
    let typical = quantile(&query_time::samples(&candidates, length), 0.5);
    let freshness = freshness::of(&episodes.all, typical, is_look_aside);

    let cause =
        |episode| if is_look_aside { cause(episode, freshness, typical, span.0) } else { Cause::Write };
    let causes: Vec<(&Episode<'_>, Cause)> =
        episodes.all.iter().map(|episode| (episode, cause(episode))).collect();
    let count = |test: &dyn Fn(&Episode<'_>, Cause) -> bool| {
        causes.iter().filter(|(e, cause)| test(e, *cause)).count()
    };
    let unexplained =
        count(&|episode, cause| episode.previous.is_some() && matches!(cause, Cause::Read | Cause::Write));
    let is_rewritten = unexplained >= 5
        && 5 * unexplained > count(&|episode, cause| episode.is_first && cause == Cause::Read)
        && unexplained > count(&|_, cause| matches!(cause, Cause::Expiry | Cause::EarlyRefresh));
    let is_load = |cause| cause != Cause::Write && !(is_rewritten && cause == Cause::Read);
    let loads: Vec<&Episode<'_>> =
        causes.iter().filter(|(_, cause)| is_load(*cause)).map(|(episode, _)| *episode).collect();

    let stores = causes.iter().filter(|(_, cause)| !is_load(*cause)).flat_map(|(episode, _)| episode.changes);
    let changes = stores.filter(|change| change.is_store()).chain(episodes.others.iter().copied());
    let deletes = changes.clone().filter(|change| change.action == Action::Delete).count() as u64;
    writes.extend(changes.clone().map(|change| (change.at, change.key)));

    let has_fractions =
        histories.iter().flat_map(History::stores).any(|store| store.at != store.at.floor_to(secs(1)));
    let times = if has_fractions { query_time::samples(&loads, length) } else { Vec::new() };
    let typical = quantile(&times, 0.5);
    let early = count(&|_, cause| cause == Cause::EarlyRefresh);
    let herds = loads.iter().map(|load| (load.stores, std::cmp::Reverse(load.first().at - span.0)));
    let missed_at_once = |load: &&&Episode<'_>| {
        load.is_first
            && typical
                .zip(load.history.reads.first())
                .is_some_and(|(query, read)| load.first().at - *read <= query * 3)
    };
    let reads_of_cold: usize = loads.iter().filter(missed_at_once).map(|load| load.history.reads.len()).sum();
    SeenClass {
        pattern: pattern.into(),
        reads: usage.reads,
        freshness,
        query: delay(&times).map(|delay| (delay, times.len())),
        loads: loads.iter().map(|load| u64::from(load.stores)).sum(),
        expiries: loads.len() as u64,
        worst_herd: herds.max().map_or((0, Time::ZERO), |(stores, at)| (stores, at.0)),
        protection: if has_fractions { protection(&loads, early, typical) } else { Protection::Unknown },
        began_cold: reads_of_cold as f64 >= 0.9 * usage.reads as f64,
        updates: changes.count() as u64 - deletes,
        deletes,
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
