//! Redis freezes, and then stops. That is the end of the rig.

use super::stage::LONGEST_WAIT;
use crate::engine::{Time, ms};
use crate::error::Result;
use crate::probe::clock::{now, until};
use crate::probe::key::{Key, PATIENCE};
use crate::probe::origin::Gate;
use crate::probe::rig::Rig;
use std::rc::Rc;

/// A read that takes this much longer than two usual misses is waiting for Redis, as a client that retries does.
const PROMPT: Time = ms(250);
const CROWD: usize = 8;

/// What a read of a missing key did while Redis answered nothing.
pub struct Frozen {
    /// How long it took until it loaded or failed, and from its load until its answer.
    pub before_load: Time,
    pub after_load: Time,
    pub has_loaded: bool,
    pub has_failed: bool,
}

/// What reads did while Redis refused connections.
#[derive(Clone, Copy, PartialEq)]
pub enum Stopped {
    /// With whether every read of a crowd in one copy loaded.
    GoOn {
        all_load: bool,
    },
    Fail,
    Wait,
    ProcessEnds,
}

pub struct Outage {
    /// `None` if it waited for as long as the probe did.
    pub frozen: Option<Frozen>,
    pub stopped: Stopped,
}

pub async fn play(rig: &Rc<Rig>, copy: usize) -> Result<Outage> {
    let mut slowest_miss = Time::ZERO;
    for _ in 0..3 {
        let fill = Key::new(rig).fill(copy, Time::ZERO).await?;
        slowest_miss = slowest_miss.max(fill.answered - fill.sent);
    }
    rig.excuses_faults.set(true);
    rig.monitor.run(&format!("CLIENT PAUSE {}", (LONGEST_WAIT * 4).as_ms())).await?;
    let frozen = frozen(rig, copy).await;
    rig.kill_redis();
    let stopped = stopped(rig, copy, slowest_miss).await;
    Ok(Outage { frozen, stopped: if rig.has_ended(copy) { Stopped::ProcessEnds } else { stopped } })
}

async fn frozen(rig: &Rc<Rig>, copy: usize) -> Option<Frozen> {
    let (key, sent) = (Key::new(rig), now());
    drop(key.send(copy));
    if !until(LONGEST_WAIT, || key.load_count() > 0 || key.waiting() == 0).await {
        return None;
    }
    let acted = key.loads().first().map_or(key.reads()[0].answered, |load| load.began);
    key.finish(Gate::OPEN, ((acted - sent) * 2 + rig.quiet.get()).min(LONGEST_WAIT)).await;
    let read = key.reads().swap_remove(0);
    Some(Frozen {
        before_load: acted - sent,
        after_load: read.answered.min(now()) - acted,
        has_loaded: key.load_count() > 0,
        has_failed: read.has_failed(),
    })
}

async fn stopped(rig: &Rc<Rig>, copy: usize, slowest_miss: Time) -> Stopped {
    // Lag only slows a read, so the quickest of a few is the truest.
    let mut quickest = Time::NEVER;
    for _ in 0..4 {
        let key = Key::new(rig);
        drop(key.send(copy));
        key.finish(Gate::OPEN, rig.quiet.get() * 2).await;
        let read = key.reads().swap_remove(0);
        if read.has_failed() {
            return Stopped::Fail;
        }
        quickest = quickest.min(read.answered - read.sent);
    }
    if quickest > slowest_miss * 2 + PROMPT {
        return Stopped::Wait;
    }
    let key = Key::held(rig);
    (0..CROWD).for_each(|_| drop(key.send(copy)));
    key.settle().await;
    let all_load = key.load_count() >= CROWD;
    match key.finish(Gate::OPEN, PATIENCE).await {
        _ if key.reads().iter().any(|read| read.has_failed()) => Stopped::Fail,
        true => Stopped::GoOn { all_load },
        false => Stopped::Wait,
    }
}
