//! Redis refuses writes, freezes, or stops. Each is the last experiment of its rig.

use super::hits::LATE_REPLY;
use super::stage::LONGEST_WAIT;
use crate::engine::{Time, ms};
use crate::error::{Error, Result};
use crate::probe::clock::{now, until};
use crate::probe::http;
use crate::probe::key::{Key, PATIENCE, Read};
use crate::probe::origin::Gate;
use crate::probe::rig::Rig;
use futures_util::future::{join_all, try_join_all};
use std::rc::Rc;

/// A read that takes this much longer than two usual misses is waiting for Redis, as a client that retries does.
const PROMPT: Time = ms(250);
const CROWD: usize = 8;
/// More than the connections that earlier experiments have left open, so that some reads must connect first.
const FROZEN_READS: usize = 24;

/// What reads did while Redis answered nothing.
pub struct Frozen {
    /// For each, how long it took until it loaded or failed, and until its answer. Either may be `NEVER`.
    pub reads: Vec<[Time; 2]>,
    pub any_loaded: bool,
    pub any_failed: bool,
    /// The slowest of as many reads while Redis worked.
    pub usual: Time,
    /// How many replies a miss waits for before its load, while Redis works.
    pub round_trips: usize,
}

/// What reads did while Redis refused connections or writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Refused {
    /// With whether every read of a crowd in one copy loaded.
    GoOn {
        all_load: bool,
    },
    Fail,
    Wait,
    ProcessEnds,
}

pub struct Outage {
    pub frozen: Frozen,
    pub stopped: Refused,
}

/// Redis freezes, and then stops. The rig has a relay.
pub async fn play(rig: &Rc<Rig>) -> Result<Outage> {
    let slowest_miss = slowest_miss(rig, 0).await?;
    let frozen = frozen(rig).await?;
    rig.kill_redis();
    Ok(Outage { frozen, stopped: refused(rig, 0, slowest_miss).await })
}

/// What reads do under each error with which a Redis that is up answers a write.
pub async fn refused_writes(rig: &Rc<Rig>, copy: usize) -> Result<Vec<(&'static str, Refused)>> {
    let slowest_miss = slowest_miss(rig, copy).await?;
    // The replica's primary is a port of our own that never answers, so it keeps its keys.
    let (port, _primary, _claim) = http::listen().map_err(Error::new)?;
    let errors = [
        ("READONLY", &*format!("REPLICAOF 127.0.0.1 {port}"), "REPLICAOF NO ONE"),
        ("OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
    ];
    rig.excuses_faults.set(true);
    let mut found = Vec::new();
    for (error, begin, end) in errors {
        // A hit may write too, and a load that is under way has yet to store and unlock.
        let (cached, loading) = (Key::new(rig), Key::held(rig));
        cached.send(copy).await;
        loading.lead(copy).await;
        rig.monitor.run(begin).await?;
        drop(cached.send(copy));
        let mut outcome = refused(rig, copy, slowest_miss).await;
        if let Refused::GoOn { .. } = outcome {
            outcome = ending(&[cached, loading]).await.unwrap_or(outcome);
        }
        found.push((error, outcome));
        if !matches!(outcome, Refused::GoOn { .. }) {
            break;
        }
        rig.monitor.run(end).await?;
    }
    Ok(found)
}

async fn slowest_miss(rig: &Rc<Rig>, copy: usize) -> Result<Time> {
    let mut slowest = Time::ZERO;
    for _ in 0..3 {
        let fill = Key::new(rig).fill(copy, Time::ZERO).await?;
        slowest = slowest.max(fill.answered - fill.sent);
    }
    Ok(slowest)
}

async fn round_trips(rig: &Rc<Rig>) -> Result<usize> {
    let key = Key::held(rig);
    rig.delay_replies(LATE_REPLY);
    rig.monitor.take().await?;
    key.lead(0).await;
    let commands = rig.monitor.take().await?;
    rig.delay_replies(Time::ZERO);
    key.finish(Gate::OPEN, PATIENCE).await;
    Ok(1 + commands.windows(2).filter(|two| two[1].at - two[0].at >= LATE_REPLY).count())
}

async fn frozen(rig: &Rc<Rig>) -> Result<Frozen> {
    let round_trips = round_trips(rig).await?;
    let keys: Vec<Key> = (0..FROZEN_READS).map(|_| Key::new(rig)).collect();
    // A third are cached, since a hit may send other commands than a miss.
    let fills = try_join_all(keys.iter().step_by(3).map(|key| key.fill(0, Time::ZERO))).await?;
    let usual = fills.iter().map(|fill| fill.answered - fill.sent).max().unwrap_or_default() * 3;
    rig.excuses_faults.set(true);
    rig.monitor.run(&format!("CLIENT PAUSE {}", (LONGEST_WAIT * 4).as_ms())).await?;
    let follow = async |key: &Key| {
        let (loads, sent) = (key.load_count(), now());
        drop(key.send(0));
        if !until(LONGEST_WAIT, || key.load_count() > loads || key.waiting() == 0).await {
            return Some([Time::NEVER; 2]);
        }
        let has_ended = key.finish(Gate::OPEN, LONGEST_WAIT).await;
        let (read, load) = (key.reads().pop()?, key.loads().get(loads).copied());
        let acted = load.map_or(read.answered, |load| load.began);
        let took = if has_ended { read.answered - sent } else { Time::NEVER };
        // A local copy needs no Redis.
        (load.is_some() || read.has_failed()).then_some([acted - sent, took])
    };
    let loads = || keys.iter().map(Key::load_count).sum::<usize>();
    let loads_before = loads();
    Ok(Frozen {
        reads: join_all(keys.iter().map(follow)).await.into_iter().flatten().collect(),
        any_loaded: loads() > loads_before,
        any_failed: keys.iter().flat_map(Key::reads).any(|read| read.has_failed()),
        usual,
        round_trips,
    })
}

async fn refused(rig: &Rc<Rig>, copy: usize, slowest_miss: Time) -> Refused {
    let found = misses(rig, copy, slowest_miss).await;
    if rig.has_ended(copy) { Refused::ProcessEnds } else { found }
}

async fn misses(rig: &Rc<Rig>, copy: usize, slowest_miss: Time) -> Refused {
    // Lag only slows a read, so the quickest of a few is the truest.
    let mut quickest = Time::NEVER;
    for _ in 0..4 {
        let key = Key::new(rig);
        drop(key.send(copy));
        key.finish(Gate::OPEN, rig.quiet.get() * 2).await;
        let read = key.reads().swap_remove(0);
        if read.has_failed() {
            return Refused::Fail;
        }
        quickest = quickest.min(read.answered - read.sent);
    }
    if quickest > slowest_miss * 2 + PROMPT {
        return Refused::Wait;
    }
    let key = Key::held(rig);
    (0..CROWD).for_each(|_| drop(key.send(copy)));
    key.settle().await;
    let all_load = key.load_count() >= CROWD;
    ending(&[key]).await.unwrap_or(Refused::GoOn { all_load })
}

/// Lets the loads of these keys go, and says what is wrong unless all their reads then succeed.
async fn ending(keys: &[Key]) -> Option<Refused> {
    let have_ended = join_all(keys.iter().map(|key| key.finish(Gate::OPEN, PATIENCE))).await;
    match keys.iter().any(|key| key.reads().iter().any(Read::has_failed)) {
        true => Some(Refused::Fail),
        false => have_ended.contains(&false).then_some(Refused::Wait),
    }
}
