//! Experiments that are played alone, so that every command which Redis gets belongs to them.

use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::probe::clock::sleep;
use crate::probe::key::{Key, PATIENCE};
use crate::probe::monitor::Command;
use crate::probe::origin::Gate;
use crate::probe::rig::Rig;
use crate::probe::traces::{self, BeforeLoad};
use futures_util::future::try_join_all;
use std::rc::Rc;

/// One reader of a missing key.
#[derive(Clone, Default)]
pub struct LoneMiss {
    pub before: BeforeLoad,
    pub checks_owner: bool,
    pub keeps_lock_after_error: bool,
    /// Whether the next read of the key, a hit, takes the same lock.
    pub locks_hits: bool,
    pub late_unlock_fails: bool,
}

pub async fn lone_miss(rig: &Rc<Rig>, is_shared: bool) -> Result<LoneMiss> {
    if !is_shared {
        return Ok(LoneMiss::default());
    }
    let (key, before) = lone_load(rig).await?;
    let after = end_load(&key, &before, Gate::OPEN).await?;
    let Some(lock) = before.atomic_lock() else { return Ok(LoneMiss { before, ..LoneMiss::default() }) };
    let checks_owner = lock.owner_is_checked_by(&after);
    key.read(0).await?;
    let locks_hits = lock.is_released_by(&end_load(&key, &before, Gate::OPEN).await?);

    let (key, failing) = lone_load(rig).await?;
    let after_error = end_load(&key, &failing, Gate::FAILING).await?;
    // A lock that has lapsed needs no release, so a check of its owner is enough.
    let keeps_lock_after_error = failing
        .atomic_lock()
        .is_some_and(|lock| !lock.is_released_by(&after_error) && !lock.owner_is_checked_by(&after_error));

    // Deleting the lock stands for a lease of any length that runs out.
    let (key, overrun) = lone_load(rig).await?;
    if let Some(lock) = overrun.atomic_lock() {
        rig.monitor.run(&format!("DEL \"{}\"", lock.name)).await?;
    }
    key.finish(Gate::OPEN, PATIENCE).await;
    let late_unlock_fails = key.reads()[0].has_failed();
    Ok(LoneMiss { checks_owner, keeps_lock_after_error, locks_hits, late_unlock_fails, before })
}

/// A key whose load is held, and what its reader did before that.
async fn lone_load(rig: &Rc<Rig>) -> Result<(Key, BeforeLoad)> {
    let key = Key::held(rig);
    rig.monitor.take().await?;
    key.lead(0).await;
    Ok((key, BeforeLoad::of(&rig.monitor.take().await?, &rig.origin.mark)))
}

/// Returns the commands that follow.
async fn end_load(key: &Key, before: &BeforeLoad, ending: Gate) -> Result<Vec<Command>> {
    key.finish(ending, PATIENCE).await;
    // It may answer first and unlock afterwards.
    if before.lock.is_some() {
        sleep(key.rig.quiet.get()).await;
    }
    key.rig.monitor.take().await
}

/// How long Redis was told to keep many values.
#[derive(Clone, Debug)]
pub struct Lifetimes {
    pub ttl: Time,
    pub shortest: Time,
    pub longest: Time,
    pub are_whole_seconds: bool,
    /// The shortest of the second keys, if each value is also written to one that lives longer.
    pub copy: Option<Time>,
    /// The longest load after which Redis was still told the whole TTL.
    pub free_load: Time,
}

impl Lifetimes {
    pub fn spread(&self) -> Time {
        self.longest - self.shortest
    }

    /// How long Redis keeps every value past the TTL.
    pub fn kept_for(&self) -> Time {
        self.copy.unwrap_or(self.shortest) - self.ttl
    }
}

pub async fn lifetimes(short: &Rc<Rig>, long: &Rc<Rig>) -> Result<Option<[Lifetimes; 2]>> {
    let (Some(brief), Some(lasting)) = (sample(short, 40).await?, sample(long, 240).await?) else {
        return Ok(None);
    };
    if brief.spread() > brief.ttl.scaled(0.5) && brief.copy.is_none() && brief.longest < Time::NEVER {
        short.monitor.longest_lifetime.set((brief.shortest - brief.spread().scaled(0.25)).max(brief.ttl));
    }
    Ok(Some([brief, lasting]))
}

async fn sample(rig: &Rc<Rig>, count: usize) -> Result<Option<Lifetimes>> {
    rig.monitor.take().await?;
    let keys: Vec<Key> = (0..count).map(|_| Key::new(rig)).collect();
    for some in keys.chunks(4) {
        try_join_all(some.iter().enumerate().map(|(index, key)| key.fill(index % 2, Time::ZERO))).await?;
    }
    let slower = [20, 45, 70, 90, 180, 380].map(|time| (Key::new(rig), ms(time)));
    try_join_all(slower.iter().map(|(key, time)| key.fill(0, *time))).await?;
    let commands = rig.monitor.take().await?;
    let is_free = |key: &Key| traces::lifetimes(&key.body(1), &commands).first() >= Some(&rig.ttl);
    let free_load =
        slower.iter().filter(|(key, _)| is_free(key)).map(|(_, time)| *time).fold(ms(1), Time::max);
    let each = keys.iter().map(|key| traces::lifetimes(&key.body(1), &commands));
    let stored: Vec<(Time, Time)> =
        each.filter_map(|times| Some((*times.first()?, *times.last()?))).collect();
    let values = || stored.iter().map(|(value, _)| *value);
    let has_copy = stored.iter().filter(|(value, copy)| copy > value).count() * 2 > stored.len();
    Ok(values().min().zip(values().max()).map(|(shortest, longest)| Lifetimes {
        ttl: rig.ttl,
        shortest,
        longest,
        free_load,
        are_whole_seconds: values().all(|time| time.floor_to(secs(1)) == time),
        copy: stored.iter().filter(|(value, copy)| has_copy && copy > value).map(|(_, copy)| *copy).min(),
    }))
}
