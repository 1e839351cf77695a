//! Whether the command keeps the protocol, whether its copies share a cache, and how many keys it loads at once.

use crate::engine::{Streams, Time, ms, secs};
use crate::error::Result;
use crate::probe::clock::{now, sleep, until};
use crate::probe::key::{Key, PATIENCE};
use crate::probe::origin::Gate;
use crate::probe::rig::Rig;
use futures_util::future::{join_all, try_join_all};
use std::rc::Rc;

/// No experiment has more requests waiting in one copy, unless keys share locks.
const KEYS_AT_ONCE: usize = 48;
const HITS_AT_ONCE: usize = 4;
/// Enough to meet every lock of a few dozen.
const KEYS_FOR_STRIPES: usize = 160;

pub const WORKERS_WITH_CACHES: &str =
    "several worker processes with a cache in each; start it with one worker";

/// How many different keys one copy loads at a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Concurrency {
    Unlimited,
    /// The others wait, as if the keys shared so many locks.
    Stripes(u32),
    /// The others fail.
    ShedsAbove(u32),
}

/// Whether one copy gets the value that another loaded.
pub async fn is_shared(rig: &Rc<Rig>) -> Result<bool> {
    let key = Key::new(rig);
    key.fill(0, Time::ZERO).await?;
    // Some libraries answer first and store afterwards.
    sleep(rig.quiet.get()).await;
    if key.read(0).await? != 1 {
        let what = "loaded a key again that it had just loaded. Either it caches nothing, or it has";
        return Err(rig.blame(0, format!("{what} {WORKERS_WITH_CACHES}")));
    }
    let is_shared = key.read(1).await? == 1;
    if is_shared && rig.monitor.take().await?.is_empty() {
        return Err(
            rig.blame(1, "shares its values, but not through the Redis at REDIS_URL; it must use that one")
        );
    }
    Ok(is_shared)
}

/// Lets every copy open its connections and compile its code, and then learns how slow the machine is.
pub async fn warm_up(rig: &Rc<Rig>) -> Result<()> {
    let mut took = Time::ZERO;
    for _ in 0..2 {
        let (began, copies) = (now(), rig.ports.len());
        let fill = async |index| Key::new(rig).fill(index % copies, ms(20)).await;
        try_join_all((0..8 * copies).map(fill)).await?;
        took = now() - began;
    }
    rig.quiet.update(|quiet| quiet.max(took * 2).min(secs(2)));
    Ok(())
}

pub async fn concurrency(rig: &Rc<Rig>, is_shared: bool) -> Result<Concurrency> {
    // Half come from the other copy, so that a local cache does not have them.
    let cached: Vec<Key> = (0..KEYS_AT_ONCE).map(|_| Key::new(rig)).collect();
    for some in cached.chunks(HITS_AT_ONCE) {
        let fill = |(index, key)| Key::fill(key, if is_shared { index % 2 } else { 0 }, Time::ZERO);
        try_join_all(some.iter().enumerate().map(fill)).await?;
    }
    let mut keys = Vec::new();
    let mut loading = hold_more(rig, &mut keys, KEYS_AT_ONCE).await;
    for some in cached.chunks(HITS_AT_ONCE) {
        some.iter().for_each(|key| drop(key.send(0)));
        // A server with one worker would pass for single-flight, and no part makes a hit wait for another key.
        if !until(rig.quiet.get() * 5, || some.iter().all(|key| key.waiting() == 0)).await {
            let causes =
                "Either hits take a lock that other keys' loads hold, or it has too few threads or workers";
            return Err(rig.blame(
                0,
                format!("made a hit wait while it loaded {loading} other keys. {causes}; the probe needs 64"),
            ));
        }
    }
    let found = if loading == keys.len() {
        Concurrency::Unlimited
    } else if keys.iter().all(|key| key.load_count() > 0 || key.waiting() == 0) {
        Concurrency::ShedsAbove(loading as u32)
    } else {
        loading = hold_more(rig, &mut keys, KEYS_FOR_STRIPES).await;
        if loading == keys.len() { Concurrency::Unlimited } else { Concurrency::Stripes(stripes(loading)) }
    };
    keys.iter().for_each(|key| key.set(Gate::OPEN));
    until(PATIENCE, || keys.iter().all(|key| key.waiting() == 0)).await;
    Ok(found)
}

/// How many processes with a lock of their own one copy is, as under gunicorn. It is 1 where there is no lock.
pub async fn workers(rig: &Rc<Rig>) -> usize {
    const READS: usize = KEYS_AT_ONCE / 2;
    let mut most = 1;
    for _ in 0..3 {
        most = loads_of_crowds(rig, READS).await.into_iter().fold(most, usize::max);
        if most > READS * 3 / 4 {
            return 1;
        }
    }
    // A semaphore also lets so many through, but always. Among workers, two reads sometimes meet in the same one.
    let is_by_chance = most > 1 && loads_of_crowds(rig, most).await.into_iter().any(|loads| loads < most);
    if is_by_chance { most } else { 1 }
}

/// Sends one copy this many reads for each of some keys, and returns how many loads each key got.
async fn loads_of_crowds(rig: &Rc<Rig>, reads: usize) -> Vec<usize> {
    let keys: Vec<Key> = (0..KEYS_AT_ONCE / reads).map(|_| Key::held(rig)).collect();
    let mut order: Vec<usize> = (0..keys.len() * reads).collect();
    // They are shuffled, since some servers deal requests to their workers in turn.
    order.sort_by_key(|place| Streams::new(0, 0).branch(*place as u64).index(u32::MAX));
    order.into_iter().for_each(|place| drop(keys[place / reads].send(0)));
    join_all(keys.iter().map(Key::settle)).await;
    let loads = keys.iter().map(Key::load_count).collect();
    join_all(keys.iter().map(|key| key.finish(Gate::OPEN, PATIENCE))).await;
    loads
}

/// Asks for further keys until there are `count`, and returns how many of all are then being loaded.
async fn hold_more(rig: &Rc<Rig>, keys: &mut Vec<Key>, count: usize) -> usize {
    while keys.len() < count {
        let key = Key::held(rig);
        drop(key.send(0));
        keys.push(key);
    }
    let loading = || keys.iter().filter(|key| key.load_count() > 0).count();
    loop {
        let before = loading();
        if before == count || !until(rig.quiet.get() * 3, || loading() > before).await {
            return before;
        }
    }
}

/// The fewest locks of which [`KEYS_FOR_STRIPES`] random keys would be expected to take this many.
fn stripes(taken: usize) -> u32 {
    let expected = |locks: f64| locks * (1.0 - (1.0 - 1.0 / locks).powi(KEYS_FOR_STRIPES as i32));
    (1..).find(|locks| expected(f64::from(*locks)) >= taken as f64 - 0.5).unwrap_or(1)
}
