//! Steady reads of many keys, each up to its second load.

use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::probe::clock::{now, sleep};
use crate::probe::expiry::{Life, READ_GAP, SLOW_FILL};
use crate::probe::key::Key;
use crate::probe::monitor::Command;
use crate::probe::rig::Rig;
use crate::probe::traces::{self, BeforeLoad, LockKey};
use futures_util::future::try_join_all;
use std::rc::Rc;

const KEYS: usize = 40;
const MOST_ROUNDS: usize = 3;

pub struct Steady {
    pub lives: Vec<Life>,
    /// The first lock that any of these reads took in Redis, and whether its owner was checked.
    pub lock: Option<LockKey>,
    pub checks_owner: bool,
}

/// A local cache may hide an expiry for as long as `late`.
pub async fn reads_up_to_expiry(rig: &Rc<Rig>, late: Time) -> Result<Steady> {
    let (mut lives, mut commands) = (Vec::new(), Vec::new());
    for rounds in 1..=MOST_ROUNDS {
        let (more_lives, heard) = round(rig, late).await?;
        lives.extend(more_lives);
        commands = heard;
        // Slow answers blur each life, so it takes more of them to say as much.
        let reads = || lives.iter().flat_map(|life| &life.reads);
        let slow = reads().filter(|read| *read.end() - *read.start() > ms(40) * rounds as i64).count();
        if slow * 3 < reads().count() {
            break;
        }
    }
    let lock = BeforeLoad::of(&commands, &rig.origin.mark).atomic_lock().cloned();
    Ok(Steady {
        lives,
        checks_owner: lock.as_ref().is_some_and(|lock| lock.owner_is_checked_by(&commands)),
        lock,
    })
}

async fn round(rig: &Rc<Rig>, late: Time) -> Result<(Vec<Life>, Vec<Command>)> {
    // A lone copy gets fewer, so that it does not fall behind.
    let keys = if rig.ports.len() > 1 { KEYS } else { KEYS / 2 };
    let limit = rig.ttl * 2 + ms(1500) + late;
    let follow = async |index: usize| {
        // The fills are spread over a second of the wall clock, which shows rounding. Two in three are slow, which
        // shows when the TTL starts, and wakes rules that go by the time of a load.
        sleep(secs(1).scaled(index as f64 / keys as f64)).await;
        let (key, copy) = (Key::new(rig), index / 3 % rig.ports.len());
        let fill = key.fill(copy, if index.is_multiple_of(3) { Time::ZERO } else { SLOW_FILL }).await?;
        while key.load_count() == 1 && now() < fill.answered + limit {
            sleep(READ_GAP).await;
            key.read(copy).await?;
        }
        Ok((key, fill))
    };
    rig.monitor.take().await?;
    let followed = try_join_all((0..keys).map(follow)).await?;
    let commands = rig.monitor.take().await?;
    if followed.iter().filter(|(key, _)| key.load_count() == 1).count() * 4 > keys {
        let advice = "it must take its TTL from TTL_SECONDS, and a read must not extend it";
        return Err(
            rig.blame(0, format!("kept values for over {limit} when the TTL was {}; {advice}", rig.ttl))
        );
    }
    let life = |(key, fill): &(Key, _)| Life {
        fill: *fill,
        reads: key.reads()[1..].iter().map(|read| read.sent..=read.answered).collect(),
        reloaded: key.loads().get(1).map_or(Time::NEVER, |load| load.began),
        is_inline: key.reads().last().and_then(|read| read.version()) != Some(1),
        in_redis: (traces::lifetimes(&key.body(1), &commands).first())
            .map(|lifetime| rig.monitor.longest_lifetime.get().min(*lifetime))
            .filter(|lifetime| *lifetime < Time::NEVER),
    };
    Ok((followed.iter().map(life).collect(), commands))
}
