//! What plain hits do: whether they wait for each other, and whether a few of them load.

use crate::engine::{Time, ms};
use crate::error::Result;
use crate::probe::clock::sleep;
use crate::probe::key::Key;
use crate::probe::monitor::Command;
use crate::probe::rig::Rig;
use futures_util::future::{join_all, try_join_all};
use std::rc::Rc;

/// Short enough that no client gives up on the reply.
pub const LATE_REPLY: Time = ms(20);
const CROWD: usize = 16;
/// So many hits miss a reload by one read in 200 once in 20,000 probes.
pub const MANY_HITS: usize = 2000;

/// Which hits in one process wait for each other's replies from Redis.
#[derive(Clone, Copy, PartialEq)]
pub enum InTurn {
    None,
    OfOneKey,
    All,
}

/// The rig has a relay, and its copy is so many `workers`.
pub async fn in_turn(rig: &Rc<Rig>, workers: usize) -> Result<InTurn> {
    let keys: Vec<Key> = (0..CROWD).map(|_| Key::new(rig)).collect();
    try_join_all(keys.iter().map(|key| key.fill(0, Time::ZERO))).await?;
    sleep(rig.quiet.get()).await;
    // A hit may send several commands. One of them stands for it.
    let mut marks = Vec::new();
    for key in &keys {
        rig.monitor.take().await?;
        key.read(0).await?;
        let reads: Vec<Command> = rig.monitor.take().await?.into_iter().filter(Command::is_read).collect();
        marks.extend(reads.iter().find(|read| read.key.contains(key.name())).or(reads.first()).cloned());
    }
    // Among many workers, too few reads meet in the same one.
    let at_once = workers.min(4);
    rig.delay_replies(LATE_REPLY);
    let found = if are_in_turn(rig, &keys, &marks, at_once).await? {
        InTurn::All
    } else if are_in_turn(rig, &vec![keys[0].clone(); CROWD], &marks, at_once).await? {
        InTurn::OfOneKey
    } else {
        InTurn::None
    };
    rig.delay_replies(Time::ZERO);
    Ok(found)
}

/// Whether each of these hits reads Redis for itself, and never more than `at_once` before one of them has its reply.
async fn are_in_turn(rig: &Rig, keys: &[Key], marks: &[Command], at_once: usize) -> Result<bool> {
    // Lag can keep reads apart, but cannot make them overlap.
    for _ in 0..6 {
        rig.monitor.take().await?;
        join_all(keys.iter().map(|key| key.send(0))).await;
        let is_mark = |it: &&Command| marks.iter().any(|mark| (&mark.name, &mark.key) == (&it.name, &it.key));
        let times: Vec<Time> = rig.monitor.take().await?.iter().filter(is_mark).map(|it| it.at).collect();
        let overlap = times.windows(at_once + 1).any(|some| some[at_once] - some[0] < LATE_REPLY);
        if overlap || times.len() < keys.len() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Many reads of values that are far from their expiry.
#[derive(Clone)]
pub struct ManyHits {
    /// For each, the most that its value's age and the time of that value's load can have been.
    pub values: Vec<(Time, Time)>,
    pub loads: usize,
}

pub async fn many(rig: &Rc<Rig>) -> Result<ManyHits> {
    let mut many = ManyHits { values: Vec::new(), loads: 0 };
    // Each key is read only briefly, so that it stays young on a slow server too.
    const KEYS: usize = 4;
    for _ in 0..KEYS {
        let key = Key::new(rig);
        let fill = key.fill(0, Time::ZERO).await?;
        // Some libraries answer first and store afterwards.
        sleep(rig.quiet.get().scaled(0.25)).await;
        key.read(0).await?;
        let before = key.load_count();
        let read_on = async |_| {
            for _ in 0..MANY_HITS / KEYS / 2 {
                key.read(0).await?;
            }
            Ok(())
        };
        try_join_all([0, 1].map(read_on)).await?;
        let value = |answered: Time| (answered - fill.sent, fill.answered - fill.sent);
        many.values.extend(key.reads()[2..].iter().map(|read| value(read.answered)));
        many.loads += key.load_count() - before;
    }
    Ok(many)
}
