//! How long a load takes: from the read that caused it to its store. The trouble is to know which read that was.

use super::episodes::Episode;
use super::history::{LONGEST_LOAD, median, quantile, sorted};
use crate::engine::Time;

/// The times of some loads, in order, from the surest kind of evidence that there is enough of.
pub(super) fn samples(episodes: &[&Episode<'_>], length: Time) -> Vec<Time> {
    let ways: [&dyn Fn() -> Vec<Time>; 4] = [
        &|| episodes.iter().filter_map(|episode| after_sure_misses(episode)).collect(),
        &|| of_cold_keys(episodes, length),
        &|| {
            episodes
                .iter()
                .filter_map(|episode| Some(episode.first().at - episode.locked.or(episode.extended)?))
                .collect()
        },
        &|| on_own_connections(episodes),
    ];
    let mut best = Vec::new();
    for way in ways {
        let times = sorted(way().into_iter().filter(|time| *time > Time::ZERO));
        if times.len() >= 3 {
            return times;
        } else if best.is_empty() {
            best = times;
        }
    }
    best
}

/// If every miss loads, the first store is the quickest of many, so all are counted.
fn after_sure_misses(episode: &Episode<'_>) -> Option<Time> {
    let paired =
        if 5 * episode.stores as usize >= 4 * episode.misses.len() { episode.misses.len() } else { 1 };
    let stores = episode.changes.iter().filter(|change| change.is_store());
    let (count, total) = stores
        .zip(episode.misses.iter().take(paired))
        .fold((0, Time::ZERO), |(count, total), (store, miss)| (count + 1, total + (store.at - *miss)));
    (count > 0).then(|| total.scaled(1.0 / f64::from(count)))
}

/// The latest read caused the load, if the key is read so rarely that no other is likely to have come since.
fn of_cold_keys(episodes: &[&Episode<'_>], length: Time) -> Vec<Time> {
    let sample = |episode: &&Episode<'_>| {
        let since_read = episode.first().at - *episode.reads_within(LONGEST_LOAD).last()?;
        Some((length.scaled(1.0 / episode.history.reads.len() as f64), since_read))
    };
    let mut samples: Vec<(Time, Time)> = episodes.iter().filter_map(sample).collect();
    samples.sort_unstable_by(|one, other| other.cmp(one));
    while let Some(&(between_reads, _)) = samples.last() {
        let times = samples.iter().map(|(_, time)| *time);
        let margin = if samples.len() >= 5 { 10 } else { 50 };
        if median(times.clone()).is_some_and(|typical| typical * margin <= between_reads) {
            return times.collect();
        }
        // Keys that are equally popular stay or go together, so that chance picks no quick loads.
        let limit = samples[samples.len() / 2].0;
        samples.retain(|(other, _)| *other >= limit && *other > between_reads);
    }
    Vec::new()
}

/// A worker with its own connection sends nothing between its read and its store. On a shared connection the latest
/// read is another request's, and those times scatter widely.
fn on_own_connections(episodes: &[&Episode<'_>]) -> Vec<Time> {
    let stores = episodes.iter().flat_map(|episode| episode.changes).filter(|change| change.is_store());
    let times = sorted(stores.clone().filter_map(|store| store.since_own_read()));
    let is_tight =
        quantile(&times, 0.25).zip(quantile(&times, 0.75)).is_some_and(|(low, high)| high < low * 2);
    if is_tight && times.len() >= 8 && 5 * times.len() >= 4 * stores.count() { times } else { Vec::new() }
}
