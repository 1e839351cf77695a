//! How long a value is fresh. Many libraries keep that inside the value, and give Redis a longer TTL or none.

use super::episodes::Episode;
use super::history::{median, quantile, sorted};
use crate::engine::{Time, secs};
use crate::traffic::Freshness;

pub(super) fn of(episodes: &[Episode<'_>], query: Option<Time>, is_look_aside: bool) -> Freshness {
    let ttls =
        sorted(episodes.iter().filter_map(|episode| episode.first().ttl()).filter(|ttl| *ttl > Time::ZERO));
    let ttl = quantile(&ttls, 0.5).filter(|_| 2 * ttls.len() >= episodes.len()).map(rounded);
    if !is_look_aside {
        return ttl.map_or(Freshness::Unknown, Freshness::Unproven);
    }
    let lives: Vec<Life> = episodes.iter().filter_map(|episode| Life::before(episode, query)).collect();
    // The second try allows for jitter.
    for slack in [0.0, 0.15] {
        let Some((age, share)) = common_age(&lives, slack) else { continue };
        // Early refreshes end lives a little before the TTL too, but not all at one age.
        let most = if slack == 0.0 && share >= 0.9 { 0.9 } else { 0.5 };
        if ttl.is_none_or(|ttl| age <= ttl.scaled(most)) {
            return Freshness::Reloaded { age, kept: ttl };
        }
    }
    let Some(ttl) = ttl else { return Freshness::Unknown };
    if median(lives.iter().map(|life| life.stale_at)).is_some_and(|age| age * 2 >= ttl) {
        let [low, high] = [0.05, 0.95].map(|share| rounded(quantile(&ttls, share).unwrap_or(ttl)));
        Freshness::Ttl { ttl, low, high }
    } else {
        Freshness::Unproven(ttl)
    }
}

/// A TTL that was given as a time of expiry has digits that mean nothing.
fn rounded(ttl: Time) -> Time {
    if ttl == ttl.floor_to(secs(1)) { ttl } else { ttl.to_digits(4) }
}

/// The ages between which one value went stale, if a read caused the store that replaced it.
struct Life {
    /// The value's age at its latest read that started no load, or zero if there was no such read.
    fresh_at: Time,
    stale_at: Time,
}

impl Life {
    fn before(episode: &Episode<'_>, query: Option<Time>) -> Option<Life> {
        let (born, replaced) = (episode.previous?, episode.first().at);
        episode.reads_within(Time::NEVER).first()?;
        let (quickest, slowest) =
            query.map_or((Time::ZERO, (replaced - born).scaled(0.1)), |query| (query.scaled(0.5), query * 2));
        let fresh_at =
            episode.history.reads_in(born, replaced - slowest).last().map_or(Time::ZERO, |read| *read - born);
        Some(Life { fresh_at, stale_at: (replaced - quickest - born).max(fresh_at) })
    }

    /// Whether it was read and left alone, other than at once.
    fn had_hits(&self) -> bool {
        self.fresh_at * 50 > self.stale_at
    }
}

/// The age at which most values went stale, and the share of those with hits that it explains. Data that is
/// rewritten at will, as a session is, has no such age.
fn common_age(lives: &[Life], slack: f64) -> Option<(Time, f64)> {
    let range = |life: &Life| (life.fresh_at.scaled(1.0 - slack), life.stale_at.scaled(1.0 + slack));
    let mut ends: Vec<(Time, bool)> =
        lives.iter().map(range).flat_map(|(from, to)| [(from, false), (to, true)]).collect();
    ends.sort_unstable();
    let (mut open, mut best) = (0, None);
    for [(from, is_end), (to, _)] in ends.array_windows() {
        open += if *is_end { -1 } else { 1 };
        best = best.max(Some((open, *from, *to)));
    }
    let (_, from, to) = best.filter(|(_, from, _)| *from > Time::ZERO)?;
    let middle = (from + to).scaled(0.5);
    // People choose round TTLs.
    let near = from.scaled(0.99)..=to.scaled(1.01);
    let age = (1..=3).map(|digits| middle.to_digits(digits)).find(|age| near.contains(age)).unwrap_or(middle);
    let with_hits = lives.iter().filter(|life| life.had_hits()).map(range);
    let explained = with_hits.clone().filter(|(from, to)| (*from..=*to).contains(&middle)).count();
    let share = explained as f64 / with_hits.count() as f64;
    (explained >= 3 && share >= 0.6 && to <= from.scaled(1.5)).then_some((age, share))
}
