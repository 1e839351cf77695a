//! What becomes of an expired value: how long it is used, who waits, and what a failed refresh does.

use super::crowds::pause_after_error;
use super::stage::{LONGEST_WAIT, Stage};
use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::probe::clock::{now, sleep, sleep_until, until};
use crate::probe::expiry::Expiry;
use crate::probe::key::{Key, PATIENCE};
use crate::probe::origin::Gate;
use futures_util::future::try_join_all;
use tokio::try_join;

pub struct Stale {
    /// How long after expiry the old value still made a difference, if it ever did.
    pub used_at: Option<Time>,
    /// When it next made none, if that was seen.
    pub gone_at: Option<Time>,
    /// The soonest that a reader who started a refresh got the old value without waiting for it.
    pub released_after: Option<Time>,
    /// The quickest miss, which takes longer than a read that waits for nothing.
    pub quickest_miss: Time,
    pub failed: FailedRefresh,
    /// How long a value that was written back kept others from loading. It is `NEVER` if that was not seen to end.
    pub extended_for: Option<Time>,
}

pub struct FailedRefresh {
    pub got_old: bool,
    /// How long the key was then left alone.
    pub pause: Option<Time>,
    /// Whether any later reader got the old value.
    pub old_survives: bool,
}

/// `kept_for` is how long Redis keeps an expired value, if that is known.
pub async fn play(
    stage: &Stage<'_>,
    expiry: &Expiry,
    kept_for: Option<Time>,
    is_locked: bool,
    extends: bool,
) -> Result<Stale> {
    let expired = async |by: Time| {
        let key = Key::new(stage.rig);
        let expired_at = expiry.past(&key.fill(0, Time::ZERO).await?);
        sleep_until(expired_at + by).await;
        key.set(Gate::HELD);
        Ok((key, expired_at))
    };
    // Half past each second, since windows are whole seconds.
    let last = LONGEST_WAIT.min(kept_for.map_or(Time::NEVER, |time| time.min(LONGEST_WAIT) + secs(2)));
    let ages = (0..).map(|second| secs(second) + ms(500)).take_while(|age| *age <= last);
    let try_age = async |age| {
        let (key, expired_at) = expired(age).await?;
        Ok((now() - expired_at, is_used(&key, is_locked && stage.workers == 1).await))
    };
    // These are spread out, so that one of them misses whatever else keeps the machine busy.
    let refresh = async |index| {
        sleep(ms(330) * index).await;
        let key = expired(ms(300)).await?.0;
        let fill = key.reads().swap_remove(0);
        Ok((fill.answered - fill.sent, released_after(&key).await))
    };
    let (tried, releases, failed, extended_for) = try_join!(
        stage.play(try_join_all(ages.map(try_age))),
        stage.play(try_join_all((0..12).map(refresh))),
        stage.play(async { Ok(failed_refresh(&expired(ms(300)).await?.0).await) }),
        stage.play_if(extends, async { Ok(extension(&expired(ms(300)).await?.0).await) }),
    )?;
    let used_at = tried.iter().filter(|(_, is_used)| *is_used).map(|(age, _)| *age).max();
    let gone_at = tried.iter().map(|(age, _)| *age).filter(|age| Some(*age) > used_at).min();
    Ok(Stale {
        used_at,
        gone_at,
        released_after: releases.iter().filter_map(|(_, released)| *released).min(),
        quickest_miss: releases.iter().map(|(miss, _)| *miss).min().unwrap_or_default(),
        failed,
        extended_for,
    })
}

fn got_old(key: &Key, from_read: usize) -> bool {
    key.reads()[from_read..].iter().any(|read| read.version() == Some(1))
}

/// Whether either of two readers gets the old value, if need be after an error. Or whether both load, where one
/// would if the key were missing.
async fn is_used(key: &Key, is_locked: bool) -> bool {
    key.lead(0).await;
    drop(key.send(0));
    until(key.rig.quiet.get(), || got_old(key, 1) || key.load_count() > 2).await;
    let both_load = key.load_count() > 2 && now() - key.loads()[1].began < ms(100) + key.rig.quiet.get();
    key.finish(Gate::FAILING, secs(2)).await;
    key.set(Gate::OPEN);
    got_old(key, 1) || (is_locked && both_load)
}

async fn released_after(key: &Key) -> Option<Time> {
    key.lead(0).await;
    until(ms(2500), || key.waiting() == 0).await;
    let read = key.reads().swap_remove(1);
    key.finish(Gate::OPEN, PATIENCE).await;
    (read.version() == Some(1)).then(|| read.answered - read.sent)
}

async fn failed_refresh(key: &Key) -> FailedRefresh {
    key.lead(0).await;
    key.finish(Gate::FAILING, PATIENCE).await;
    until(PATIENCE, || key.loads().iter().all(|load| load.ended.is_some())).await;
    sleep(ms(100)).await;
    let leader_got_old = got_old(key, 1);
    key.set(Gate::HELD);
    let pause = pause_after_error(key).await;
    drop(key.send(0));
    until(key.rig.quiet.get(), || got_old(key, 2)).await;
    key.finish(Gate::FAILING, secs(2)).await;
    key.set(Gate::OPEN);
    FailedRefresh { got_old: leader_got_old, pause, old_survives: got_old(key, 2) }
}

async fn extension(key: &Key) -> Time {
    let began = now();
    key.lead(0).await;
    let next = key.next_load(LONGEST_WAIT).await;
    key.finish(Gate::OPEN, PATIENCE).await;
    next.map_or(Time::NEVER, |next| next - began)
}
