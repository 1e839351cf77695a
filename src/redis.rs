//! Redis's rules for keys and their lifetimes, for the commands that strategies send.
//!
//! The clock is floored to milliseconds, and a key is gone once the clock has *passed* its deadline. So a key that
//! is set to live for 100 ms is still there after 100 ms, and gone after 101.

use crate::engine::{Time, ms};

/// What is kept under a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot<V> {
    pub value: V,
    /// The first instant at which the key is gone.
    pub gone_at: Time,
}

/// Where the keys are kept. It need not drop expired ones.
pub trait Store {
    type Key: Copy;
    type Value: Copy;
    fn load(&mut self, key: Self::Key) -> Option<Slot<Self::Value>>;
    fn save(&mut self, key: Self::Key, slot: Option<Slot<Self::Value>>);
}

/// Redis refuses a lifetime of less than a millisecond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InvalidExpireTime;

/// The first instant at which a key written `now` to live for `lifetime` is gone.
#[inline]
pub fn gone_at(now: Time, lifetime: Time) -> Time {
    now.floor_to(ms(1)) + lifetime.floor_to(ms(1)) + ms(1)
}

/// A store, as Redis shows it at one instant. A lifetime of [`Time::NEVER`] stands for no TTL.
pub struct Redis<'a, S> {
    store: &'a mut S,
    now: Time,
}

impl<'a, S: Store> Redis<'a, S> {
    /// Commands on `store` that take effect at `now`.
    pub fn at(now: Time, store: &'a mut S) -> Self {
        Redis { store, now }
    }

    #[inline(always)]
    fn live(&mut self, key: S::Key) -> Option<Slot<S::Value>> {
        self.store.load(key).filter(|slot| self.now < slot.gone_at)
    }

    #[inline]
    fn end(&self, lifetime: Time) -> Result<Time, InvalidExpireTime> {
        match lifetime {
            Time::NEVER => Ok(Time::NEVER),
            _ if lifetime < ms(1) => Err(InvalidExpireTime),
            _ => Ok(gone_at(self.now, lifetime)),
        }
    }

    /// `GET`.
    #[inline(always)]
    pub fn get(&mut self, key: S::Key) -> Option<S::Value> {
        self.live(key).map(|slot| slot.value)
    }

    /// `GETEX PX`.
    pub fn getex(&mut self, key: S::Key, lifetime: Time) -> Result<Option<S::Value>, InvalidExpireTime> {
        let Some(slot) = self.live(key) else { return Ok(None) };
        self.set(key, slot.value, lifetime).map(|()| Some(slot.value))
    }

    /// `SET PX`.
    #[inline]
    pub fn set(&mut self, key: S::Key, value: S::Value, lifetime: Time) -> Result<(), InvalidExpireTime> {
        self.store.save(key, Some(Slot { value, gone_at: self.end(lifetime)? }));
        Ok(())
    }

    /// `SET NX PX`: whether the key was free.
    #[inline]
    pub fn set_nx(
        &mut self,
        key: S::Key,
        value: S::Value,
        lifetime: Time,
    ) -> Result<bool, InvalidExpireTime> {
        let (gone_at, is_free) = (self.end(lifetime)?, self.live(key).is_none());
        if is_free {
            self.store.save(key, Some(Slot { value, gone_at }));
        }
        Ok(is_free)
    }

    /// `DEL`: whether there was such a key.
    pub fn del(&mut self, key: S::Key) -> bool {
        let existed = self.live(key).is_some();
        self.store.save(key, None);
        existed
    }

    /// `PEXPIRE`: whether there was such a key. A lifetime of less than a millisecond deletes it.
    pub fn expire(&mut self, key: S::Key, lifetime: Time) -> bool {
        self.getex(key, lifetime).map_or_else(|InvalidExpireTime| self.del(key), |value| value.is_some())
    }

    /// `PTTL`, if there is such a key. It counts whole milliseconds, and at zero the key is still readable.
    pub fn pttl(&mut self, key: S::Key) -> Option<Time> {
        let end = self.live(key)?.gone_at;
        Some(if end == Time::NEVER { end } else { end - gone_at(self.now, Time::ZERO) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{micros, secs};
    use std::collections::HashMap;

    type Keys = HashMap<&'static str, Slot<&'static str>>;

    impl Store for Keys {
        type Key = &'static str;
        type Value = &'static str;

        fn load(&mut self, key: Self::Key) -> Option<Slot<Self::Value>> {
            self.get(key).copied()
        }

        fn save(&mut self, key: Self::Key, slot: Option<Slot<Self::Value>>) {
            self.remove(key);
            self.extend(slot.map(|slot| (key, slot)));
        }
    }

    /// Lines of case, command and reply, from Redis 7.0.15. Each case starts from an empty database.
    const RECORDING: &str = include_str!("../tests/data/redis_ttl.tsv");

    #[test]
    fn gives_real_redis_replies_in_all_recorded_cases() {
        let lines: Vec<Vec<&str>> =
            RECORDING.lines().skip(1).map(|line| line.split('\t').collect()).collect();
        let cases: Vec<_> = lines.chunk_by(|a, b| a[0] == b[0]).collect();
        assert_eq!(cases.len(), 105);
        for case in cases {
            let (mut keys, mut now) = (Keys::new(), micros(1_234_567));
            for line in case {
                let words: Vec<&str> = line[1].split(' ').collect();
                if words[0] == "#sleep" {
                    now = now + ms(words[1].parse().unwrap());
                    continue;
                }
                let reply = execute(Redis::at(now, &mut keys), &words).unwrap_or_else(|InvalidExpireTime| {
                    format!("(error) ERR invalid expire time in '{}' command", words[0].to_lowercase())
                });
                assert_eq!(reply, line[2], "{line:?}");
            }
        }
    }

    #[test]
    fn a_key_is_readable_while_its_pttl_is_zero() {
        let mut keys = Keys::new();
        Redis::at(micros(900), &mut keys).set("k", "v", ms(5)).unwrap();
        let mut last_instant = Redis::at(ms(6) - Time::TICK, &mut keys);
        assert_eq!((last_instant.pttl("k"), last_instant.get("k")), (Some(Time::ZERO), Some("v")));
        assert_eq!(Redis::at(ms(6), &mut keys).get("k"), None);
    }

    fn execute(mut redis: Redis<'_, Keys>, words: &[&'static str]) -> Result<String, InvalidExpireTime> {
        let (command, key) = (words[0], words[1]);
        let unit = if command.starts_with('P') || words.contains(&"PX") { ms(1) } else { secs(1) };
        let last_number = words.iter().rev().find_map(|word| word.parse().ok());
        let lifetime = last_number.map_or(Time::NEVER, |count| unit * count);
        let integer = |number: i64| format!("(integer) {number}");
        let text = |value: Option<&str>| value.map_or("(nil)".into(), |value| format!("\"{value}\""));
        Ok(match command {
            "GET" => text(redis.get(key)),
            "GETEX" => text(redis.getex(key, lifetime)?),
            "SET" if words.contains(&"NX") => {
                if redis.set_nx(key, words[2], lifetime)? {
                    "OK".into()
                } else {
                    text(None)
                }
            }
            "SET" => redis.set(key, words[2], lifetime).map(|()| "OK".into())?,
            "SETEX" | "PSETEX" => redis.set(key, words[3], lifetime).map(|()| "OK".into())?,
            "SETNX" => integer(redis.set_nx(key, words[2], lifetime)?.into()),
            "EXPIRE" | "PEXPIRE" => integer(redis.expire(key, lifetime).into()),
            "DEL" => integer(redis.del(key).into()),
            "EXISTS" => integer(redis.get(key).is_some().into()),
            "TTL" | "PTTL" => integer(match redis.pttl(key) {
                None => -2,
                Some(Time::NEVER) => -1,
                Some(left) => (left + unit.scaled(0.5)).steps_of(unit),
            }),
            other => panic!("the recording has a command that the model lacks: {other}"),
        })
    }
}
