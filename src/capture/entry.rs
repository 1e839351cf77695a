//! What a line of a trace says, whatever its format.

use super::text::Fault;
use crate::engine::Time;

/// What a request does to one key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Read,
    /// A read that was answered with "no such key", as by HTTP's 404.
    ReadAbsent,
    /// Puts a value into the cache, perhaps with a TTL. That may be a write, or the refill after a miss.
    Store(Option<Time>),
    /// The same, unless it has a value. That is also how a lock is taken.
    Add(Option<Time>),
    /// Sets the TTL of a value.
    Expire(Time),
    Write,
    Delete,
}

impl Action {
    /// What an HTTP method, a command of Redis or memcached, or a plain word does to its key. A store has no TTL yet.
    #[inline]
    pub fn named(lower_case: &[u8]) -> Option<Action> {
        Some(match lower_case {
            b"get" | b"gets" | b"head" | b"read" | b"r" | b"mget" | b"getex" | b"getrange" | b"json.get"
            | b"get_lease" => Action::Read,
            b"hget" | b"hmget" | b"hgetall" | b"hvals" | b"lrange" | b"smembers" | b"zrange"
            | b"zrevrange" => Action::Read,
            b"set" | b"setex" | b"psetex" | b"mset" | b"json.set" | b"set_lease" => Action::Store(None),
            b"setnx" | b"msetnx" | b"add" | b"hsetnx" => Action::Add(None),
            b"hset" | b"hmset" | b"rpush" | b"sadd" | b"zadd" => Action::Store(None),
            b"post" | b"put" | b"patch" | b"write" | b"w" | b"update" | b"insert" | b"getset"
            | b"setrange" => Action::Write,
            b"replace" | b"cas" | b"append" | b"prepend" | b"incr" | b"decr" | b"incrby" | b"decrby" => {
                Action::Write
            }
            b"incrbyfloat" | b"hincrby" | b"lpush" | b"lrem" | b"srem" | b"zrem" | b"zincrby" => {
                Action::Write
            }
            b"del" | b"delete" | b"unlink" | b"getdel" | b"purge" | b"invalidate" | b"json.del" | b"hdel" => {
                Action::Delete
            }
            _ => return None,
        })
    }

    #[inline]
    pub fn in_any_case(name: &[u8]) -> Option<Action> {
        match name {
            b"get" | b"GET" => Some(Action::Read),
            _ => Action::named(lower_case(name, &mut [0; 12])),
        }
    }

    /// The same, given the HTTP status of the answer.
    #[inline]
    pub fn answered(self, status: &[u8]) -> Action {
        if matches!(self, Action::Read) && matches!(status, b"404" | b"410") {
            Action::ReadAbsent
        } else {
            self
        }
    }

    #[inline]
    pub fn with_ttl(self, ttl: Option<Time>) -> Action {
        match self {
            Action::Store(_) => Action::Store(ttl),
            Action::Add(_) => Action::Add(ttl),
            other => other,
        }
    }
}

/// A name that is too long for any command gives nothing.
#[inline]
pub(super) fn lower_case<'a>(name: &[u8], room: &'a mut [u8; 12]) -> &'a [u8] {
    let lower = room.get_mut(..name.len()).unwrap_or_default();
    lower.iter_mut().zip(name).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    lower
}

/// Stands for a name, which is not kept. Among ten million, two share one with a chance of 3 in a million.
#[inline]
pub(super) fn fingerprint(name: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name)
}

/// What one line does to one key.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub at: Time,
    pub client: u64,
    /// The fingerprint of the key.
    pub key: u64,
    pub action: Action,
    /// How many such requests the line stands for.
    pub count: u32,
    /// Where the key's name ends in [`Entries::names`]. It starts where the one before ends.
    pub name_end: usize,
}

/// The entries of some lines. A line has none if it is about something else, as a `PING` is.
#[derive(Default)]
pub(super) struct Entries {
    pub list: Vec<Entry>,
    pub names: Vec<u8>,
}

impl Entries {
    /// Adds one request for the key whose name is these parts together. Keys in different `space`s differ.
    #[inline]
    pub fn push(&mut self, at: Time, name: &[&[u8]], space: u64, action: Action) -> &mut Entry {
        let start = self.names.len();
        name.iter().for_each(|part| self.names.extend_from_slice(part));
        let whole = if let [only] = name { only } else { &self.names[start..] };
        let key =
            fingerprint(whole) ^ space ^ if matches!(action, Action::ReadAbsent) { u64::MAX } else { 0 };
        self.list.push_mut(Entry { at, client: 0, key, action, count: 1, name_end: self.names.len() })
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.names.clear();
    }
}

pub(super) trait Format: Clone {
    /// What it is called in a sentence, with its article and any columns that it is read by.
    fn name(&self) -> String;

    /// Whether it shows what an application sends to its cache, refills included.
    fn shows_refills(&self) -> bool {
        false
    }

    /// Whether a line may stand for many requests.
    fn has_counts(&self) -> bool {
        false
    }

    /// Adds the entries of a line, unless it has a fault, and gives its time.
    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault>;
}

/// The text up to the first quote that no backslash escapes, and what follows that quote.
#[inline]
pub(super) fn until_quote(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut from = 0;
    loop {
        let at = from + memchr::memchr2(b'"', b'\\', text.get(from..)?)?;
        if text[at] == b'"' {
            return Some((&text[..at], &text[at + 1..]));
        }
        from = at + 2;
    }
}
