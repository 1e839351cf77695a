//! The experiments, in the order in which they are played. They note what happens, and `infer` explains it.
//!
//! The origin holds each load until the experiment lets it go. So what they see depends on the order of events, and
//! hardly on how busy the machine is.

mod crowds;
mod hits;
mod layout;
mod local;
mod outage;
mod redis;
mod stage;
mod stale;
mod steady;
mod waiters;

pub use crowds::{Counts, Crowd, Ending, FirstReads, Found, SlowLoad};
pub use hits::{InTurn, MANY_HITS};
pub use layout::Concurrency;
pub use local::Life;
pub use outage::{Frozen, Outage, Refused};
pub use redis::{Lifetimes, LoneMiss};
pub use stage::LONGEST_WAIT;
pub use stale::Stale;
pub use waiters::Waiters;

use super::expiry::{Expiry, Window};
use super::rig::Rig;
use super::traces::{BeforeLoad, LockKey};
use crate::engine::{Time, ms};
use crate::error::Result;
use stage::Stage;
use std::rc::Rc;
use tokio::try_join;

/// Everything that was seen.
pub struct Seen {
    pub long_ttl: Time,
    pub is_shared: bool,
    /// The processes of each copy.
    pub workers: usize,
    pub concurrency: Concurrency,
    pub lone_miss: LoneMiss,
    pub hits_in_turn: InTurn,
    pub many_hits: hits::ManyHits,
    /// Under the short and the long TTL, if the values can be recognised in Redis.
    pub lifetimes: Option<[Lifetimes; 2]>,
    pub local: Option<local::Local>,
    pub expiry: Expiry,
    /// The lock in Redis that steady reads took, under the short TTL.
    pub steady_lock: Option<LockKey>,
    pub doubled: Option<Doubled>,
    pub missing: Crowd,
    pub first_reads: FirstReads,
    pub expired: Crowd,
    pub before_refresh: BeforeLoad,
    pub refresh_checks_owner: bool,
    pub early: Option<Crowd>,
    pub failing: Crowd,
    /// How long a missing key was left alone after that.
    pub pause: Option<Time>,
    pub waiters_rush_after_error: bool,
    pub slow: Option<SlowLoad>,
    pub waiters: Option<Waiters>,
    /// The waiters' sleep where there is no Redis to show it.
    pub local_poll: Option<Time>,
    pub killed: Option<Crowd>,
    pub stale: Option<Stale>,
    pub outage: Option<Outage>,
    /// What reads did under each error that Redis answered to writes.
    pub refused_writes: Vec<(&'static str, Refused)>,
}

/// What steady reads showed under twice the short TTL.
pub struct Doubled {
    pub ttl: Time,
    pub window: Option<Window>,
    pub lease: Option<Time>,
}

impl Seen {
    pub fn crowds(&self) -> impl Iterator<Item = &Crowd> {
        let slow = self.slow.as_ref().map(|slow| &slow.crowd);
        let played = [self.early.as_ref(), Some(&self.failing), slow, self.killed.as_ref()];
        [&self.missing, &self.expired].into_iter().chain(played.into_iter().flatten())
    }
}

/// `short` has a TTL of a few seconds, and `double` twice that. `long` has one like production's. What differs between
/// them is a share of the TTL, and not a fixed time. `double` has a relay.
pub async fn play([short, double, long]: &[Rc<Rig>; 3]) -> Result<Seen> {
    let is_shared = layout::is_shared(long).await?;
    try_join!(layout::warm_up(short), layout::warm_up(double), layout::warm_up(long))?;
    let concurrency = layout::concurrency(long, is_shared).await?;
    let keys_are_apart = concurrency == Concurrency::Unlimited;
    let mut stage = Stage::new(short, is_shared, keys_are_apart);

    // Up to the crowd at expiry, each rig plays one experiment at a time, so that Redis's commands are all its own.
    let (lone_miss, (missing, first_reads)) =
        try_join!(redis::lone_miss(long, is_shared), crowds::missing(&stage))?;
    let is_fleet_lock = is_shared && (missing.seen.loads == 1 || lone_miss.before.atomic_lock().is_some());
    if !is_fleet_lock && keys_are_apart {
        stage.workers = layout::workers(long).await;
    }
    let (stage, workers) = (&stage, stage.workers);
    let is_locked = is_fleet_lock || missing.loads_at_once <= stage.copies || workers > 1;
    let lifetimes = if is_shared { redis::lifetimes(short, long).await? } else { None };
    let has_local = is_shared && local::exists(long).await?;
    if workers > 1 && (has_local || !is_shared) {
        return Err(long.blame(0, format!("has {}", layout::WORKERS_WITH_CACHES)));
    }
    let (many_hits, hits_in_turn) = try_join!(hits::many(long), async {
        if is_shared && !has_local { hits::in_turn(double, workers).await } else { Ok(InTurn::None) }
    })?;
    let short_life = if has_local { Some(local::life(short).await?) } else { None };

    let on_long = async {
        let life = if has_local { local::life(long).await? } else { Life::Outlasts };
        let waiters = if is_fleet_lock { Some(waiters::watch(long, keys_are_apart).await?) } else { None };
        let killed = if is_fleet_lock { Some(crowds::killed_leader(long).await?) } else { None };
        let refused_writes = if is_shared { outage::refused_writes(long, 1).await? } else { Vec::new() };
        Ok((life, waiters, killed, refused_writes))
    };
    let on_short = async {
        let late = short_life.map_or(Time::ZERO, Life::hides_expiry_for);
        let steady = steady::reads_up_to_expiry(short, late).await?;
        let expiry = Expiry::fit(&steady.lives, late);
        let is_eager = expiry.eager_lead().is_some();
        let locks_only_refreshes = steady.lock.is_some() && lone_miss.before.atomic_lock().is_none();
        let (doubled, (expired, before_refresh, checks_owner)) = try_join!(
            async {
                let is_needed = expiry.has_window() || locks_only_refreshes;
                if is_needed { doubled(double, &expiry, late).await.map(Some) } else { Ok(None) }
            },
            crowds::expired(stage, &expiry),
        )?;
        let kept_for = lifetimes.as_ref().map(|[short, _]| short.kept_for());
        let waiting_copies = if is_fleet_lock { stage.copies } else { 1 };
        let (early, (failing, pause), rush, slow, local_poll, stale, outlives, is_blind, outage) = try_join!(
            stage.play_if(is_eager, crowds::early(stage, &expiry)),
            stage.play(crowds::failing(stage)),
            stage.play_if(is_locked && !is_fleet_lock, crowds::waiters_rush_after_error(stage)),
            stage.play_if(is_locked, crowds::slow_load(stage, waiting_copies)),
            stage.play_if(is_locked && !is_shared, crowds::staggered_waiters(short)),
            async {
                let may_be_kept = kept_for.is_none_or(|time| time > ms(500));
                let played = stale::play(stage, &expiry, kept_for, is_locked, before_refresh.extends);
                if may_be_kept { played.await.map(Some) } else { Ok(None) }
            },
            stage.play_if(has_local, local::outlives_redis(short, &expiry)),
            stage.play_if(has_local && is_eager, local::refreshes_blindly(short, &expiry)),
            async { if is_shared { outage::play(double).await.map(Some) } else { Ok(None) } },
        )?;
        let local = outlives.zip(short_life).map(|(outlives_redis, short_life)| local::Local {
            short_life,
            long_life: Life::Outlasts,
            outlives_redis,
            refreshes_blindly: is_blind == Some(true),
        });
        Ok(Seen {
            long_ttl: long.ttl,
            is_shared,
            workers,
            concurrency,
            lone_miss: lone_miss.clone(),
            hits_in_turn,
            many_hits: many_hits.clone(),
            lifetimes: lifetimes.clone(),
            local,
            expiry,
            steady_lock: steady.lock,
            doubled,
            missing: missing.clone(),
            first_reads,
            expired,
            before_refresh,
            refresh_checks_owner: checks_owner || steady.checks_owner,
            early,
            failing,
            pause,
            waiters_rush_after_error: rush == Some(true),
            slow,
            waiters: None,
            local_poll: local_poll.flatten(),
            killed: None,
            stale,
            outage,
            refused_writes: Vec::new(),
        })
    };
    let (seen, (long_life, waiters, killed, refused_writes)) = try_join!(on_short, on_long)?;
    Ok(Seen {
        waiters,
        killed,
        refused_writes,
        local: seen.local.map(|local| local::Local { long_life, ..local }),
        ..seen
    })
}

async fn doubled(rig: &Rc<Rig>, expiry: &Expiry, late: Time) -> Result<Doubled> {
    let steady = steady::reads_up_to_expiry(rig, late * 2).await?;
    let window = expiry.has_window().then(|| expiry.window(&steady.lives, rig.ttl));
    Ok(Doubled { ttl: rig.ttl, window, lease: steady.lock.and_then(|lock| lock.lease) })
}
