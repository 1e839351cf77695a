//! Redis MONITOR: `1706724005.123456 [0 10.0.0.7:51234] "GET" "product:17"`.

use super::clock::Clock;
use super::entry::{Action, Entries, Entry, Format, fingerprint, lower_case, until_quote};
use super::number::Notation;
use super::text::{Fault, Text};
use crate::capture::patterns::shape;
use crate::engine::{Time, ms, secs};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

const NO_START: Fault = Fault::Skip("it does not start with a time and [DB CLIENT], as lines of MONITOR do");
const CUT_OFF: Fault = Fault::Skip("its command is cut off");
/// The commands that build one list, set or record follow each other within this.
const ONE_PIPELINE: Time = ms(2);

#[derive(Clone, Default)]
pub(super) struct Monitor {
    clock: Clock,
    /// Of the current line. They stay escaped, since Redis spells the same bytes the same way.
    words: Vec<Range<usize>>,
    /// The latest client. The commands of a script follow its own, and count as its own.
    client: u64,
    /// The shapes of hashes that are read whole or by several named fields. Such a hash is one value.
    records: FxHashSet<Vec<u8>>,
    /// The keys that the fields of any other hash are, by the hash's.
    fields: FxHashMap<u64, FxHashSet<u64>>,
    /// The first part of the latest list, set or record.
    value_begun: Part,
}

#[derive(Clone, Copy, Default)]
struct Part {
    client: u64,
    key: u64,
    at: Time,
    /// The fingerprint of its field or element.
    words: u64,
}

impl Monitor {
    /// The first line of redis-cli, which is no command.
    pub fn is_greeting(line: &[u8]) -> bool {
        matches!(line, b"OK" | b"+OK")
    }

    /// Knows from the first lines which hashes are records, in case one is stored before any is read.
    pub fn primed(mut self, text: &Text<'_>) -> Monitor {
        text.head().iter().for_each(|(_, line)| _ = self.read(line, &mut Entries::default()));
        Monitor { records: self.records, ..Monitor::default() }
    }

    /// Finds the words of a line, and gives its time and database.
    #[inline]
    fn split(&mut self, line: &[u8]) -> Result<(Time, u64), Fault> {
        let start = line.trim_ascii_start();
        let start = start.strip_prefix(b"+").unwrap_or(start);
        let (stamp, rest) = start.split_at(memchr::memchr(b' ', start).ok_or(NO_START)?);
        let rest = rest.strip_prefix(b" [").ok_or(NO_START)?;
        let (db, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if db.is_empty() || !rest.starts_with(b" ") {
            return Err(NO_START);
        }
        let at = self.clock.read(stamp).map_err(|_| NO_START)?;
        let (client, mut rest) = rest.split_at(memchr::memchr(b'"', rest).ok_or(CUT_OFF)?);
        if client != b" lua] " {
            self.client = fingerprint(client);
        }
        self.words.clear();
        while !rest.is_empty() {
            let start = line.len() - rest.len() + 1;
            let (word, after) = rest.strip_prefix(b"\"").and_then(until_quote).ok_or(CUT_OFF)?;
            self.words.push(start..start + word.len());
            rest = after.trim_ascii_start();
        }
        Ok((at, if db == b"0" { 0 } else { fingerprint(db) }))
    }

    fn word<'a>(&self, line: &'a [u8], index: usize) -> Option<&'a [u8]> {
        self.words.get(index).map(|word| &line[word.clone()])
    }

    #[inline]
    fn action(&self, command: &[u8], line: &[u8], now: Time) -> Option<Action> {
        let span = |index, unit| Notation::POINT.read_all(self.word(line, index)?)?.times(unit);
        match command {
            b"get" => Some(Action::Read),
            b"set" => {
                let (mut action, mut ttl) = (Action::Store(None), None);
                for index in 3..self.words.len() {
                    match lower_case(self.word(line, index)?, &mut [0; 12]) {
                        b"nx" => action = Action::Add(None),
                        b"ex" => ttl = span(index + 1, secs(1)),
                        b"px" => ttl = span(index + 1, ms(1)),
                        b"exat" => ttl = span(index + 1, secs(1)).map(|at| at - now),
                        b"pxat" => ttl = span(index + 1, ms(1)).map(|at| at - now),
                        _ => {}
                    }
                }
                Some(action.with_ttl(ttl))
            }
            b"setex" => Some(Action::Store(span(2, secs(1)))),
            b"psetex" => Some(Action::Store(span(2, ms(1)))),
            b"expire" => span(2, secs(1)).map(Action::Expire),
            b"pexpire" => span(2, ms(1)).map(Action::Expire),
            b"expireat" => span(2, secs(1)).map(|at| Action::Expire(at - now)),
            b"pexpireat" => span(2, ms(1)).map(|at| Action::Expire(at - now)),
            other => Action::named(other),
        }
    }

    /// If a command is about fields of a hash that are keys of their own: how many words there are for each.
    fn words_per_field(&mut self, command: &[u8], line: &[u8], hash: &[u8]) -> Option<usize> {
        let has_digit = |field: &Range<usize>| line[field.clone()].iter().any(u8::is_ascii_digit);
        let step = match command {
            b"hmget" if self.words.len() > 3 && !self.words[2..].iter().any(has_digit) => None,
            b"hgetall" | b"hvals" => None,
            b"hget" | b"hmget" | b"hdel" => Some(1),
            b"hset" | b"hmset" | b"hsetnx" | b"hincrby" => Some(2),
            _ => return None,
        };
        let mut own_shape = Vec::new();
        shape(hash, &mut own_shape);
        if step.is_none() {
            self.records.insert(own_shape);
            return None;
        }
        step.filter(|_| !self.records.contains(&own_shape))
    }
}

impl Format for Monitor {
    fn name(&self) -> String {
        "a Redis MONITOR capture".into()
    }

    fn shows_refills(&self) -> bool {
        true
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        if Monitor::is_greeting(line) {
            return Err(Fault::Ignore);
        }
        let ((at, db), room) = (self.split(line)?, &mut [0; 12]);
        let command = lower_case(self.word(line, 0).ok_or(CUT_OFF)?, room);
        let Some(action) = self.action(command, line, at) else { return Ok(at) };
        let (first, client) = (self.word(line, 1).ok_or(CUT_OFF)?, self.client);

        if let Some(step) = self.words_per_field(command, line, first) {
            let fields = self.fields.entry(fingerprint(first) ^ db).or_default();
            for field in self.words[2..].iter().step_by(step) {
                let entry = entries.push(at, &[first, b" ", &line[field.clone()]], db, action);
                entry.client = client;
                fields.insert(entry.key);
            }
            return Ok(at);
        }
        if matches!(command, b"hset" | b"hmset" | b"rpush" | b"sadd" | b"zadd") {
            let part = Part {
                client,
                key: fingerprint(first) ^ db,
                at,
                words: self.word(line, 2).map_or(0, fingerprint),
            };
            let latest = self.value_begun;
            // The same first part again is another load's, on a shared connection.
            if (latest.client, latest.key) != (client, part.key)
                || at - latest.at >= ONE_PIPELINE
                || latest.words == part.words
            {
                self.value_begun = part;
            } else {
                return Ok(at);
            }
        }
        let between_keys = match command {
            b"mget" | b"del" | b"unlink" => 1,
            b"mset" | b"msetnx" => 2,
            _ => usize::MAX,
        };
        for name in self.words[1..].iter().step_by(between_keys) {
            let entry = entries.push(at, &[&line[name.clone()]], db, action);
            entry.client = client;
            if matches!(action, Action::Delete) {
                let (entry, fields) = (*entry, self.fields.remove(&entry.key));
                entries.list.extend(fields.into_iter().flatten().map(|key| Entry { key, ..entry }));
            }
        }
        Ok(at)
    }
}
