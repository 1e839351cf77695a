//! A cache in each process, in front of Redis.

use super::stage::LONGEST_WAIT;
use crate::engine::{Time, ms};
use crate::error::Result;
use crate::probe::clock::{now, sleep, sleep_until};
use crate::probe::expiry::{EAGER_FILL, Expiry};
use crate::probe::key::Key;
use crate::probe::monitor::Command;
use crate::probe::rig::Rig;
use futures_util::future::try_join_all;
use std::rc::Rc;

#[derive(Clone, Copy)]
pub struct Local {
    /// Under each TTL.
    pub short_life: Life,
    pub long_life: Life,
    pub outlives_redis: bool,
    pub refreshes_blindly: bool,
}

/// Whether any of a few hits goes without Redis.
pub async fn exists(rig: &Rc<Rig>) -> Result<bool> {
    let key = Key::new(rig);
    key.fill(0, Time::ZERO).await?;
    rig.monitor.take().await?;
    for _ in 0..5 {
        key.read(0).await?;
        if rig.monitor.take().await?.iter().all(Command::is_signal) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// How the hits on a new value stop going without Redis.
#[derive(Clone, Copy)]
pub enum Life {
    EndsAfter(Time),
    /// The process refreshed its copy first, so it knows when the value expires.
    Refreshed,
    Outlasts,
}

impl Life {
    /// For how long a copy may hide that its value has expired.
    pub fn hides_expiry_for(self) -> Time {
        match self {
            Life::EndsAfter(time) => time,
            Life::Refreshed => Time::ZERO,
            Life::Outlasts => LONGEST_WAIT,
        }
    }
}

pub async fn life(rig: &Rc<Rig>) -> Result<Life> {
    let key = Key::new(rig);
    let fill = key.fill(0, Time::ZERO).await?;
    // Some libraries make their copy only when they read from Redis.
    key.read(0).await?;
    rig.monitor.take().await?;
    while now() < fill.answered + LONGEST_WAIT {
        sleep(ms(20)).await;
        key.read(0).await?;
        if let Some(read) = rig.monitor.take().await?.iter().find(|command| command.is_read()) {
            return Ok(Life::EndsAfter(read.at - fill.sent));
        }
        if key.load_count() > 1 {
            return Ok(Life::Refreshed);
        }
    }
    Ok(Life::Outlasts)
}

/// Whether a copy that is made just before the value expires is still taken for fresh just after.
pub async fn outlives_redis(rig: &Rc<Rig>, expiry: &Expiry) -> Result<bool> {
    let try_one = async |margin: Time| {
        let key = Key::new(rig);
        let fill = key.fill(0, Time::ZERO).await?;
        let expires = expiry.of(&fill);
        sleep_until(*expires.start() - margin).await;
        key.read(1).await?;
        sleep_until(*expires.end() + margin).await;
        key.read(1).await?;
        key.settle().await;
        Ok(key.load_count() == 1)
    };
    Ok(try_join_all([50, 100, 200, 400].map(ms).map(try_one)).await?.contains(&true))
}

/// Whether a process refreshes its copy early, although another has just put a new value into Redis.
pub async fn refreshes_blindly(rig: &Rc<Rig>, expiry: &Expiry) -> Result<bool> {
    let try_one = async |index: i64| {
        sleep(ms(200) * index).await;
        let key = Key::new(rig);
        let fill = key.fill(0, EAGER_FILL).await?;
        key.read(1).await?;
        sleep_until(*expiry.of(&fill).start() - expiry.eager_lead().unwrap_or_default()).await;
        key.read(0).await?;
        sleep(ms(100)).await;
        key.read(1).await?;
        key.settle().await;
        Ok(key.load_count() > 2)
    };
    // Lag can make one refresh overlap the other, or come too late for both.
    Ok(try_join_all((0..8).map(try_one)).await?.into_iter().filter(|is_blind| *is_blind).count() > 2)
}
