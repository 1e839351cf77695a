//! Why a read was no plain hit.

use crate::engine::Time;
use crate::scenario::{EventKind, OnWrite, Start};
use crate::simulation::plan::{ClassPlan, Item, Plan};
use crate::strategy::Value;
use rustc_hash::FxHashMap;

/// So many of the hottest keys of each class are told apart.
pub(super) const NAMED_KEYS: u32 = 8;

/// Why a read was no plain hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// Its class is not cached, or its key is read so seldom that it is usually missing.
    #[default]
    Usual,
    Expiry,
    /// The value was still fresh, and due for an early refresh.
    Refresh,
    Write,
    Eviction,
    ColdStart,
    /// Redis was slow to answer, or did not.
    Redis,
    Flush,
    Invalidate,
    Restart,
    Deploy,
    Scale,
}

impl Reason {
    pub(super) const COUNT: usize = Reason::Scale as usize + 1;

    /// What an event of this kind is to the next read of a key of this class, if it can take such keys away.
    pub(super) fn after(kind: &EventKind, plan: &Plan<'_>, class: u8) -> Option<Reason> {
        let is_in_redis = plan.classes[usize::from(class)].rules.parts.shared;
        match kind {
            EventKind::Flush { .. } => Some(Reason::Flush),
            EventKind::Invalidate { class: name } if plan.kind_named(name) == class => {
                Some(Reason::Invalidate)
            }
            EventKind::Restart { keeps_cache, .. } if !(is_in_redis && *keeps_cache) => Some(Reason::Restart),
            EventKind::Deploy { .. } => Some(Reason::Deploy),
            EventKind::Scale { .. } if !is_in_redis => Some(Reason::Scale),
            _ => None,
        }
    }
}

/// What has taken the keys of one class out of the caches.
pub struct Losses {
    /// The keys below this rank are read at least once in a TTL, so they are usually there.
    pub popular: u32,
    /// The keys below this rank are deleted by writes more often than they expire.
    often_deleted: u32,
    /// What was lost longer ago would have expired anyway.
    pub lifetime: Time,
    /// The last thing that befell all the keys, and when it began and ended.
    sweep: Option<(Reason, Time, Time)>,
    /// When each popular key was last deleted by a write.
    deleted: FxHashMap<u32, Time>,
    /// Such a write looks like an expiry, so each miss must read the old value to tell the two apart.
    writes_mark_stale: bool,
}

impl Losses {
    pub fn new(plan: &Plan<'_>, class: &ClassPlan<'_>) -> Losses {
        let lifetime = class.rules.ttl + class.rules.stale_for;
        let read_often = class.popularity.keys_with(1.0 / (class.mean_rps * lifetime.as_secs()));
        let popular = read_often.max(NAMED_KEYS).min(class.simulated_keys());
        let is_deleted = plan.scenario.traffic.on_write == OnWrite::Delete;
        let writes = if is_deleted { class.writes.rps_at(Time::ZERO) } else { 0.0 };
        Losses {
            often_deleted: class.popularity.keys_with(1.0 / (writes * lifetime.as_secs())),
            popular: if class.rules.stores() { popular } else { 0 },
            lifetime,
            sweep: (plan.scenario.start == Start::Cold).then_some((
                Reason::ColdStart,
                Time::ZERO,
                Time::ZERO,
            )),
            deleted: FxHashMap::default(),
            writes_mark_stale: plan.scenario.traffic.on_write == OnWrite::MarkStale,
        }
    }

    pub fn note_sweep(&mut self, reason: Reason, now: Time, lasts: Time) {
        self.sweep = Some((reason, now, now + lasts));
    }

    pub fn note_delete(&mut self, item: Item, now: Time) {
        if item.rank < self.popular {
            self.deleted.insert(item.rank, now);
        }
    }

    /// The reason, if it needs no look at the cache. That is so for most reads of most systems.
    #[inline(always)]
    pub fn plain_reason(&self, item: Item, has_evicted: bool) -> Option<Reason> {
        let only_expires =
            !has_evicted && self.sweep.is_none() && self.deleted.is_empty() && !self.writes_mark_stale;
        if item.rank >= self.popular { Some(Reason::Usual) } else { only_expires.then_some(Reason::Expiry) }
    }

    /// Why a cache has only this `old` value of a key, or none.
    pub fn reason(&mut self, item: Item, now: Time, old: Option<Value>, room: Room) -> Reason {
        // A flush or a cold start explains no miss after a key's lifetime. Forgetting it then spares later misses this look.
        self.sweep.take_if(|(.., ended)| now - *ended >= self.lifetime);
        let sweep = self.sweep;
        let deleted = self.deleted.get(&item.rank).filter(|at| now - **at < self.lifetime);
        match (old, sweep) {
            // A write that marks a value stale makes it expire at that moment.
            (Some(old), Some((reason, at, _))) if old.expires_at == at && old.outdated_at <= at => reason,
            (Some(old), _) if old.expires_at == old.outdated_at => Reason::Write,
            (Some(_), _) => Reason::Expiry,
            _ if deleted.is_some_and(|deleted| sweep.is_none_or(|(_, at, _)| *deleted >= at)) => {
                Reason::Write
            }
            (None, Some((reason, ..))) if room != Room::Full => reason,
            _ if room != Room::Ample => Reason::Eviction,
            // It went before the run began, so there is no record of how.
            _ if (NAMED_KEYS..self.often_deleted).contains(&item.rank) => Reason::Write,
            _ => Reason::Expiry,
        }
    }

    /// Warming refills what was lost, or else renews what is about to expire.
    pub fn reason_for_warming(&self, now: Time) -> Reason {
        self.sweep.filter(|(.., ended)| now - *ended < self.lifetime).map_or(Reason::Refresh, |sweep| sweep.0)
    }
}

/// How much room a cache has.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    /// It has never evicted a key.
    Ample,
    /// It has, but it has room now.
    Tight,
    Full,
}
