//! What the application keeps in Redis: values, their stale copies, and locks.

use super::{Dice, Keys, Setup, until};
use crate::log::{Failure, Log, Outcome};
use crate::machine::Redis;
use crate::{Result, duration};
use rand::RngExt;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, RedisResult, cmd};
use stampede_sim::scenario::{CacheSettings, OutageMode};
use stampede_sim::strategy::{Delta, Parts};
use stampede_sim::{Time, ms};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use tokio::time::Instant;

const UNLOCK: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end";

/// A cached value is only its envelope: when it expires, how long it took to load, and when its query began.
#[derive(Clone, Copy)]
pub struct Entry {
    pub expiry: SystemTime,
    pub delta: Duration,
    pub as_of: SystemTime,
    pub is_fresh: bool,
}

impl Entry {
    pub fn served(&self) -> Outcome {
        if self.is_fresh { Outcome::Hit } else { Outcome::Stale(self.expiry.elapsed().unwrap_or_default()) }
    }
}

pub struct Cache {
    connection: RefCell<MultiplexedConnection>,
    /// To the replica, if there is one.
    spare: Option<MultiplexedConnection>,
    parts: Parts,
    settings: CacheSettings,
    keys: Rc<Keys>,
    dice: Dice,
    log: Rc<Log>,
}

impl Cache {
    pub(super) async fn connect(setup: &Setup<'_>) -> Result<Cache> {
        let spare = match &setup.replica {
            Some(replica) => Some(replica.connect(setup.place).await?),
            None => None,
        };
        Ok(Cache {
            connection: setup.redis.connect(setup.place).await?.into(),
            spare,
            parts: setup.strategy.parts.clone(),
            settings: setup.scenario.cache.clone(),
            keys: setup.keys.clone(),
            dice: setup.dice.clone(),
            log: setup.log.clone(),
        })
    }

    /// Turns to the replica, as a client does when Sentinel tells it to.
    pub fn fail_over(&self) {
        self.spare.iter().for_each(|spare| _ = self.connection.replace(spare.clone()));
    }

    fn connection(&self) -> MultiplexedConnection {
        self.connection.borrow().clone()
    }

    pub(super) async fn get(&self, key: u32) -> Result<Option<Entry>, Failure> {
        if let Some(entry) = self.read("value", key).await? {
            // Unless it is kept past its expiry, a value is fresh for as long as Redis has it.
            let is_fresh = self.grace("value", key) == Duration::ZERO || SystemTime::now() < entry.expiry;
            return Ok(Some(Entry { is_fresh, ..entry }));
        }
        if self.parts.stale_copy { self.read("copy", key).await } else { Ok(None) }
    }

    async fn read(&self, kind: &str, key: u32) -> Result<Option<Entry>, Failure> {
        let text: Option<String> = self.send(cmd("GET").arg(format!("{kind}:{key}")), None).await?;
        let times = text.iter().flat_map(|text| text.split_whitespace());
        let times =
            times.map(|micros| micros.parse().map(Duration::from_micros)).collect::<Result<Vec<_>, _>>()?;
        let [expiry, delta, as_of] = times[..] else { return Ok(None) };
        Ok(Some(Entry { expiry: UNIX_EPOCH + expiry, delta, as_of: UNIX_EPOCH + as_of, is_fresh: false }))
    }

    pub(super) async fn set(&self, key: u32, delta: Duration, as_of: SystemTime) -> Result<(), Failure> {
        let lifetime = self.lifetime(key);
        let text = self.envelope(SystemTime::now() + lifetime, delta, as_of);
        for kind in self.kinds() {
            let keep_for = millis(lifetime + self.grace(kind, key));
            self.send(cmd("SET").arg(format!("{kind}:{key}")).arg(&text).arg("PX").arg(keep_for), ()).await?;
        }
        Ok(())
    }

    pub(super) async fn lock(&self, key: u32, token: u64) -> Result<bool, Failure> {
        let lease = self.parts.lock_ttl.map(|lease| ("PX", millis(duration(lease))));
        self.send(cmd("SET").arg(format!("lock:{key}")).arg(token).arg("NX").arg(lease), true).await
    }

    pub(super) async fn unlock(&self, key: u32, token: u64) -> Result<(), Failure> {
        let lock = format!("lock:{key}");
        match self.parts.owner_check {
            true => self.send(cmd("EVAL").arg(UNLOCK).arg(1).arg(lock).arg(token), ()).await,
            false => self.send(cmd("DEL").arg(lock), ()).await,
        }
    }

    pub(super) async fn delete(&self, key: u32) -> Result<(), Failure> {
        self.send(cmd("DEL").arg(format!("value:{key}")), ()).await
    }

    pub async fn flush(&self) -> RedisResult<()> {
        cmd("FLUSHDB").query_async(&mut self.connection()).await
    }

    /// Stores every key as if it were written `at` a time to come. Returns the hottest one's lifetime.
    pub async fn fill(&self, at: Instant) -> Result<Duration> {
        let written = SystemTime::now() + (at - Instant::now());
        let delta = |key| match self.parts.delta {
            Delta::Fixed(delta) => duration(delta),
            _ => duration(self.keys.class_of(key).query.mean()),
        };
        let lifetimes: Vec<_> = self.keys.cached().map(|key| (key, self.lifetime(key))).collect();
        for chunk in lifetimes.chunks(10_000) {
            let mut writes = redis::pipe();
            for ((key, lifetime), kind) in
                chunk.iter().flat_map(|each| self.kinds().map(move |kind| (each, kind)))
            {
                let (expiry, name) = (written + *lifetime, format!("{kind}:{key}"));
                let deadline = millis(expiry.duration_since(UNIX_EPOCH)? + self.grace(kind, *key));
                writes
                    .cmd("SET")
                    .arg(name)
                    .arg(self.envelope(expiry, delta(*key), written))
                    .arg("PXAT")
                    .arg(deadline);
            }
            writes.exec_async(&mut self.connection()).await?;
        }
        Ok(lifetimes[0].1)
    }

    fn kinds(&self) -> impl Iterator<Item = &'static str> + use<> {
        ["value"].into_iter().chain(self.parts.stale_copy.then_some("copy"))
    }

    /// How long Redis keeps this kind of key past its expiry.
    fn grace(&self, kind: &str, key: u32) -> Duration {
        let has_none = self.parts.stale_copy && kind == "value";
        if has_none { Duration::ZERO } else { duration(self.parts.stale_for.of(self.ttl(key))) }
    }

    fn ttl(&self, key: u32) -> Time {
        self.keys.class_of(key).ttl.unwrap_or_default()
    }

    fn lifetime(&self, key: u32) -> Duration {
        let (ttl, step) = (self.ttl(key), self.parts.jitter_step.max(ms(1)));
        let steps = self.dice.borrow_mut().random_range(0..=self.parts.jitter.of(ttl).steps_of(step));
        duration(ttl + step * steps)
    }

    /// If Redis is late, out of memory or dies in a failover, the reply is `fallback`, unless the scenario says to fail.
    async fn send<T: FromRedisValue>(&self, command: &Cmd, fallback: T) -> Result<T, Failure> {
        self.log.count_cache_command();
        let deadline = self.settings.timeout.map(|timeout| Instant::now() + duration(timeout));
        match until(deadline, command.query_async(&mut self.connection())).await {
            Ok(Err(error))
                if error.code() != Some("OOM") && !(self.spare.is_some() && error.is_io_error()) =>
            {
                Err(error.into())
            }
            Ok(Ok(value)) => Ok(value),
            _ if self.settings.on_error == OutageMode::Open => Ok(fallback),
            _ => Err(Failure::TimedOut),
        }
    }

    fn envelope(&self, expiry: SystemTime, delta: Duration, as_of: SystemTime) -> String {
        let [expiry, as_of] =
            [expiry, as_of].map(|time| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros());
        let bytes = if self.settings.max_keys.is_some() { Redis::VALUE_BYTES } else { 0 };
        format!("{:bytes$}", format!("{expiry} {} {as_of}", delta.as_micros()))
    }
}

/// Redis takes whole milliseconds, and refuses zero.
fn millis(time: Duration) -> u64 {
    (time.as_millis() as u64).max(1)
}
