//! How readers wait for a lock that another process holds. Each key has one holder, and one waiter in another copy.

use super::stage::LONGEST_WAIT;
use crate::engine::{Time, ms};
use crate::error::Result;
use crate::probe::clock::{now, sleep};
use crate::probe::key::{Key, PATIENCE};
use crate::probe::monitor::Command;
use crate::probe::origin::Gate;
use crate::probe::rig::Rig;
use crate::probe::traces::Tries;
use futures_util::future::join_all;
use std::rc::Rc;

/// Enough to tell random sleeps from lag.
const KEYS: usize = 20;

pub struct Waiters {
    pub tries: Tries,
    /// How long a slowish hit took meanwhile.
    pub hit: Time,
    /// If all gave up during the watch: the mean moment of that.
    pub gave_up_at: Option<Time>,
    /// Whether all of them loaded without any wait.
    pub load_at_once: bool,
    pub release: Release,
}

/// What became of waiters whose holder finished soon.
pub struct Release {
    /// How long each that got the holder's value had waited, and how long after the holder it was answered.
    pub waits: Vec<Time>,
    pub delays: Vec<Time>,
    pub waiters_lock_too: bool,
    /// Whether Redis carried a message, or had a reader block for one.
    pub has_signal: bool,
}

/// With `keys_are_apart`, the load of one key does not hold up that of another.
pub async fn watch(rig: &Rc<Rig>, keys_are_apart: bool) -> Result<Waiters> {
    let count = if keys_are_apart { KEYS } else { 1 };
    let cached = Key::new(rig);
    cached.fill(1, Time::ZERO).await?;
    let (keys, of_holders) = held(rig, count).await?;
    let came = now();
    // In a burst they would hold each other up, and blur their first sleeps.
    for key in &keys {
        drop(key.send(1));
        sleep(ms(20)).await;
    }
    let gave_up = |key: &Key| key.loads().get(1).map_or(key.reads()[1].answered, |load| load.began);
    // Sleeps may grow at any time, so the watch lasts for as long as they wait.
    let last = loop {
        for _ in 0..3 {
            drop(cached.send(1));
            sleep(ms(90)).await;
        }
        let last = keys.iter().map(gave_up).fold(came, Time::max);
        if last < Time::NEVER || now() > came + LONGEST_WAIT {
            break last;
        }
    };
    let mut of_waiters = rig.monitor.take().await?;
    of_waiters.retain(|it| of_holders.iter().any(|held| held.key == it.key));
    let mut tries = Tries::of(&of_holders, &of_waiters);
    // Those who wait for a message may try once more when they have subscribed, which is no poll.
    let last_try = tries.times.iter().flatten().copied().fold(came, Time::max);
    if last.min(now()) > last_try + tries.longest_gap() * 4 + rig.quiet.get() {
        tries.times.clear();
    }
    let mean_wait =
        || keys.iter().fold(Time::ZERO, |sum, key| sum + (gave_up(key) - came)).scaled(1.0 / count as f64);
    let gave_up_at = (last < Time::NEVER).then(|| came + mean_wait());
    let load_at_once =
        keys.iter().all(|key| key.load_count() > 1 && gave_up(key) < key.reads()[1].sent + rig.quiet.get());
    join_all(keys.iter().map(|key| key.finish(Gate::OPEN, PATIENCE))).await;
    cached.finish(Gate::OPEN, PATIENCE).await;
    let mut hits: Vec<Time> = cached.reads().iter().map(|read| read.answered - read.sent).collect();
    hits.sort();
    Ok(Waiters {
        hit: hits[hits.len() * 3 / 4],
        tries,
        gave_up_at,
        load_at_once,
        release: release(rig, count.min(6)).await?,
    })
}

/// Keys whose loads are held, and the commands of their holders.
async fn held(rig: &Rc<Rig>, count: usize) -> Result<(Vec<Key>, Vec<Command>)> {
    let keys: Vec<Key> = (0..count).map(|_| Key::held(rig)).collect();
    rig.monitor.take().await?;
    join_all(keys.iter().map(|key| key.lead(0))).await;
    Ok((keys, rig.monitor.take().await?))
}

async fn release(rig: &Rc<Rig>, count: usize) -> Result<Release> {
    let (keys, of_holders) = held(rig, count).await?;
    // The holds differ, so that a poll cannot fall just after every release.
    let hold = async |(index, key): (i64, &Key)| {
        drop(key.send(1));
        sleep(ms(300) + ms(53) * index).await;
        key.finish(Gate::OPEN, PATIENCE).await
    };
    join_all((0..).zip(&keys).map(hold)).await;
    sleep(ms(100)).await;
    let commands = rig.monitor.take().await?;
    let is_unlock =
        |it: &&Command| it.is_delete() && of_holders.iter().any(|lock| lock.is_write() && lock.key == it.key);
    let served = || keys.iter().map(Key::reads).filter(|reads| reads[1].version() == Some(1));
    Ok(Release {
        waits: served().map(|reads| reads[1].answered - reads[1].sent).collect(),
        delays: served().map(|reads| reads[1].answered - reads[0].answered).collect(),
        waiters_lock_too: commands.iter().filter(is_unlock).count() * 2 > count * 3,
        has_signal: commands.iter().any(Command::is_signal),
    })
}
