//! Counts the plain hits of requests that are drawn one by one, without making attempts of them.

use crate::engine::{Time, uniform};
use crate::simulation::cache::Keyspace;
use crate::simulation::clients::Feed;
use crate::simulation::plan::{ClassPlan, Item};
use crate::simulation::system::System;
use crate::strategy::Key;
use crate::traffic::Arrival;

/// What the first feed had to give.
pub struct Taken {
    pub hits: usize,
    /// An arrival that may be more than a plain hit. If it is a read, its coin is below this bound.
    pub unusual: Option<(Arrival, f64)>,
}

/// Takes the first feed's next arrival, whatever it is.
#[inline]
pub fn take_one(system: &mut System<'_>) -> Taken {
    system.feeds.take_from_first(|feed, _| {
        let unusual = Some((feed.pending()[0], 1.0));
        feed.take(1);
        (0, Taken { hits: 0, unusual })
    })
}

/// Which of a feed's plain hits may be counted.
#[derive(Clone, Copy)]
pub enum Counted {
    All {
        looks_ahead: bool,
    },
    /// Those whose instance has workers to spare, and whose shard is calm. So many `requests` have come before.
    /// While the fluid stands still, each takes its place in its shard's line.
    WhereCalm {
        requests: u64,
        is_flowing: bool,
    },
}

/// Counts the first feed's plain hits before `horizon`, up to one arrival that may be more, or to the end of its batch.
#[inline(always)]
pub fn take_hits(system: &mut System<'_>, horizon: Time, counted: Counted) -> Taken {
    let System { plan, feeds, redis, releases, workers, draws, recorder, .. } = system;
    let (window_end, coins) = (recorder.window_end(), &mut draws.coin);
    let (keys, mut shards) = redis.keys_and_shards(releases.oldest());
    // Inlined, it is compiled once for each way of counting.
    feeds.take_from_first(
        #[inline(always)]
        |feed, other_feeds| {
            let horizon = horizon.min(other_feeds + Time::TICK).min(window_end);
            let (number, class) = (feed.kind, &plan.classes[usize::from(feed.kind)]);
            // Nothing changes before the horizon, so what is known of the last key serves for its next reads.
            let (mut rank, mut known_until, mut bound) = (0, Time::ZERO, 1.0);
            let mut hits = 0;
            for (nth, arrival) in (1..).zip(feed.pending()) {
                let item = Item { class: number, rank: arrival.rank };
                let mut place_in_line = None;
                if let Counted::WhereCalm { requests, is_flowing } = counted {
                    let shard =
                        shards.as_deref().map(|it| (it, it.shard_of(class.placed(item, requests + nth))));
                    if workers.are_short_on(releases.instance_for(plan.streams, requests + nth))
                        || shard.is_some_and(|(shards, shard)| !shards.is_calm(shard, arrival.at))
                    {
                        bound = 1.0;
                        break;
                    }
                    place_in_line = shard.filter(|_| !is_flowing).map(|(_, shard)| shard);
                }
                if arrival.rank != rank || arrival.at >= known_until || arrival.is_write {
                    bound = 1.0;
                    if arrival.at >= horizon || arrival.is_write {
                        break;
                    }
                    let slot = keys.get(arrival.at, (item, Key::Value));
                    let Some((value, until)) = class.sound_in_redis_until(slot, arrival.at) else { break };
                    (rank, known_until) = (arrival.rank, until.min(horizon));
                    bound = class.chance(&value, known_until - Time::TICK);
                }
                if bound > 0.0 && uniform(coins) < bound {
                    break;
                }
                if let (Some(shard), Some(shards)) = (place_in_line, &mut shards) {
                    shards.occupy(shard, arrival.at, class.weight);
                }
                hits += 1;
            }
            let unusual = feed
                .pending()
                .get(hits)
                .filter(|arrival| arrival.at < horizon)
                .map(|arrival| (*arrival, bound));
            if feed.take(hits + usize::from(unusual.is_some())) {
                keys.prefetch(
                    feed.pending().iter().map(|arrival| Item { class: number, rank: arrival.rank }),
                );
            } else if let Counted::All { looks_ahead: true } = counted {
                let ahead = sure_hits(feed, keys, class, window_end);
                feed.take_ahead(ahead);
                hits += ahead;
            }
            (hits, Taken { hits, unusual })
        },
    )
}

/// How many of a feed's next arrivals are plain hits unless the cache changes. Stopping for each event would
/// cost more than the hits between them, so these are taken ahead of the clock. The batch's last is left.
#[inline(always)]
fn sure_hits(feed: &Feed<'_>, keys: &Keyspace<'_>, class: &ClassPlan<'_>, before: Time) -> usize {
    let (value_of, picks_none) = (keys.plain_values(feed.kind), class.picks_no_fresh_read());
    let is_sure = |arrival: &&Arrival| {
        arrival.at < before
            && !arrival.is_write
            && value_of(arrival.rank).is_some_and(|value| {
                arrival.at < value.expires_at && (picks_none || class.chance(&value, arrival.at) == 0.0)
            })
    };
    feed.pending()[..feed.pending().len() - 1].iter().take_while(is_sure).count()
}
