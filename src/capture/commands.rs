//! What each command of Redis does, and which of its words are keys.
//!
//! This follows the table that `COMMAND` gives on Redis 8.8, and that of the JSON module. A read is a command that
//! the table marks `readonly` and `access`: it gives or uses the value. One that only asks about a key, as `EXISTS` and
//! `TTL` do, mostly comes beside a read, and would count that request twice.

use super::action::Action;
use crate::engine::{Time, ms, secs};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// Which words of a command are keys. Its name is word 0.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keys {
    At(usize),
    /// From word 1 on, every so many words, leaving out so many at the end.
    Every(usize, usize),
    /// This word says how many follow, every so many words.
    Counted(usize, usize),
    /// The first is deleted, and the second gets its value.
    Renamed,
    /// Word 1 is read whole, so its parts are no keys of their own.
    Whole,
    /// Word 1 is a hash. Its fields come every so many words, from word 2 or after `FIELDS n`.
    Fields(usize),
    /// The same for the members of a sorted set. With a step of 2, each follows its score.
    Members(usize),
}

/// Where a command states a TTL.
#[derive(Clone, Copy)]
pub(super) enum Ttl {
    None,
    /// Word 2, in this unit.
    Span(Time),
    /// Word 2 is a time since 1970, in this unit.
    Until(Time),
    /// `NX`, `EX` and the like may come from this word on, or after the counted keys.
    Options(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Command {
    /// Its action has no TTL yet.
    OnKeys(Action, Keys, Ttl),
    /// It is not replayed. This says what it is, as [`Unused`](crate::traffic::Unused) takes it.
    Unused(&'static str),
}

const fn on(action: Action, keys: Keys) -> Command {
    Command::OnKeys(action, keys, Ttl::None)
}

const FIRST: Keys = Keys::At(1);
const ALL: Keys = Keys::Every(1, 0);
const STORE: Action = Action::Store(None);
const ADD: Action = Action::Add(None);
const EXPIRE: Action = Action::Expire(Time::ZERO);

#[rustfmt::skip]
const COMMANDS: &[(Command, &str)] = &[
    (on(Action::Read, FIRST), "arcount arget argetrange argrep arinfo arlastitems arlen armget arnext arop arscan \
        bitcount bitfield_ro bitpos digest dump geodist geohash geopos georadius georadius_ro georadiusbymember \
        georadiusbymember_ro geosearch get getbit getex getrange lcs lindex lpos lrange smembers smismember sort sort_ro \
        srandmember sscan substr vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vsim xpending xrange \
        xrevrange zcount zlexcount zrank zrevrank json.arrindex json.get json.objkeys json.resp"),
    (on(Action::Read, Keys::Whole), "hgetall hkeys hrandfield hscan hvals zrange zrangebylex zrangebyscore zrevrange \
        zrevrangebylex zrevrangebyscore zrandmember zscan"),
    (on(Action::Read, ALL), "mget pfcount sdiff sinter sunion"),
    (on(Action::Read, Keys::Every(1, 1)), "json.mget"),
    (on(Action::Read, Keys::Counted(1, 1)), "sintercard zdiff zinter zintercard zunion"),
    (on(Action::Read, Keys::Fields(1)), "hget hgetex hmget"),
    (on(Action::Read, Keys::Members(1)), "zmscore zscore"),
    (Command::OnKeys(STORE, FIRST, Ttl::Options(3)), "set json.set"),
    (Command::OnKeys(STORE, FIRST, Ttl::Span(secs(1))), "setex"),
    (Command::OnKeys(STORE, FIRST, Ttl::Span(ms(1))), "psetex"),
    (Command::OnKeys(STORE, Keys::Counted(1, 2), Ttl::Options(2)), "msetex"),
    (Command::OnKeys(STORE, Keys::Fields(2), Ttl::Options(2)), "hsetex"),
    (on(STORE, FIRST), "geosearchstore restore restore-asking rpush sadd sdiffstore sinterstore sunionstore \
        zdiffstore zinterstore zrangestore zunionstore"),
    (on(STORE, Keys::At(2)), "bitop copy"),
    (on(STORE, Keys::Every(2, 0)), "mset"),
    (on(STORE, Keys::Every(3, 0)), "json.mset"),
    (on(STORE, Keys::Fields(2)), "hmset hset"),
    (on(STORE, Keys::Members(2)), "zadd"),
    (on(STORE, Keys::Renamed), "rename renamenx"),
    (on(ADD, FIRST), "setnx"),
    (on(ADD, Keys::Every(2, 0)), "msetnx"),
    (on(ADD, Keys::Fields(2)), "hsetnx"),
    (Command::OnKeys(EXPIRE, FIRST, Ttl::Span(secs(1))), "expire"),
    (Command::OnKeys(EXPIRE, FIRST, Ttl::Span(ms(1))), "pexpire"),
    (Command::OnKeys(EXPIRE, FIRST, Ttl::Until(secs(1))), "expireat"),
    (Command::OnKeys(EXPIRE, FIRST, Ttl::Until(ms(1))), "pexpireat"),
    (Command::OnKeys(EXPIRE, Keys::Fields(1), Ttl::Span(secs(1))), "hexpire"),
    (Command::OnKeys(EXPIRE, Keys::Fields(1), Ttl::Span(ms(1))), "hpexpire"),
    (Command::OnKeys(EXPIRE, Keys::Fields(1), Ttl::Until(secs(1))), "hexpireat"),
    (Command::OnKeys(EXPIRE, Keys::Fields(1), Ttl::Until(ms(1))), "hpexpireat"),
    (on(Action::Write, FIRST), "append ardel ardelrange arinsert armset arring arseek arset bitfield blmove brpoplpush \
        decr decrby geoadd getset incr incrby incrbyfloat increx linsert lmove lpop lpush lpushx lrem lset ltrim \
        pfadd pfdebug pfmerge rpop rpoplpush rpushx setbit setrange smove spop srem vadd vrem vsetattr xack xackdel \
        xadd xautoclaim xcfgset xclaim xdel xdelex xidmprecord xnack xsetid xtrim zincrby zpopmax zpopmin \
        zremrangebylex zremrangebyrank zremrangebyscore json.arrappend json.arrinsert json.arrpop json.arrtrim \
        json.clear json.merge json.numincrby json.nummultby json.numpowby json.strappend json.toggle"),
    (on(Action::Write, Keys::Every(1, 1)), "blpop brpop bzpopmax bzpopmin"),
    (on(Action::Write, Keys::Counted(1, 1)), "lmpop zmpop"),
    (on(Action::Write, Keys::Counted(2, 1)), "blmpop bzmpop"),
    (on(Action::Write, Keys::Fields(2)), "hincrby hincrbyfloat"),
    (on(Action::Write, Keys::Members(1)), "zrem"),
    (on(Action::Delete, FIRST), "delex getdel move json.del json.forget"),
    (on(Action::Delete, ALL), "del unlink"),
    (on(Action::Delete, Keys::Fields(1)), "hdel hgetdel"),
    (Command::Unused("question(s) about a key"), "exists expiretime hexists hexpiretime hlen hpexpiretime hpttl \
        hstrlen httl llen pexpiretime pttl scard sismember strlen touch ttl type xlen zcard json.arrlen json.debug \
        json.objlen json.strlen json.type"),
    (Command::Unused("command(s) for a whole database"), "flushall flushdb swapdb trimslots"),
    // The commands that a script sends have lines of their own.
    (Command::Unused("other command(s)"), "acl asking auth bgrewriteaof bgsave client cluster command config dbsize \
        debug discard echo eval eval_ro evalsha evalsha_ro exec failover fcall fcall_ro function hello hotkeys hpersist \
        info keys lastsave latency lolwut memory migrate module monitor multi object persist pfselftest ping psubscribe \
        psync publish pubsub punsubscribe quit randomkey readonly readwrite replconf replicaof reset role save scan \
        script select shutdown slaveof slowlog spublish ssubscribe subscribe sunsubscribe sync time unsubscribe unwatch \
        wait waitaof watch xgroup xinfo xread xreadgroup"),
];

static BY_NAME: LazyLock<FxHashMap<&[u8], Command>> = LazyLock::new(|| {
    let each =
        |(command, names): &'static (Command, &str)| names.split(' ').map(|name| (name.as_bytes(), *command));
    COMMANDS.iter().flat_map(each).collect()
});

/// Room for the longest name.
pub(super) type Room = [u8; 20];

/// A name that is too long for any command gives nothing.
#[inline]
pub(super) fn lower_case<'a>(name: &[u8], room: &'a mut Room) -> &'a [u8] {
    let lower = room.get_mut(..name.len()).unwrap_or_default();
    lower.iter_mut().zip(name).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    lower
}

impl Command {
    /// A command of Redis, in any letter case.
    #[inline]
    pub fn named(name: &[u8]) -> Option<Command> {
        match name {
            b"get" | b"GET" => Some(on(Action::Read, FIRST)),
            _ => BY_NAME.get(lower_case(name, &mut Room::default())).copied(),
        }
    }
}

/// What an HTTP method, a command of Redis or memcached, or a plain word does to its key, or else what kind of thing it is.
#[inline]
pub(super) fn operation(name: &[u8]) -> Option<Result<Action, &'static str>> {
    if matches!(name, b"get" | b"GET") {
        return Some(Ok(Action::Read));
    }
    Some(match lower_case(name, &mut Room::default()) {
        b"gets" | b"head" | b"read" | b"r" | b"get_lease" => Ok(Action::Read),
        b"set" | b"set_lease" => Ok(STORE),
        b"add" => Ok(ADD),
        b"post" | b"put" | b"patch" | b"write" | b"w" | b"update" | b"insert" => Ok(Action::Write),
        b"replace" | b"cas" | b"prepend" => Ok(Action::Write),
        b"delete" | b"purge" | b"invalidate" => Ok(Action::Delete),
        b"options" | b"connect" | b"trace" | b"propfind" | b"pri" => Err("request(s) with another method"),
        _ => match Command::named(name)? {
            Command::OnKeys(Action::Expire(_), ..) => Err("new TTL(s)"),
            Command::OnKeys(action, ..) => Ok(action),
            Command::Unused(what) => Err(what),
        },
    })
}
