//! Redis MONITOR: `1706724005.123456 [0 10.0.0.7:51234] "GET" "product:17"`.

use super::action::Action;
use super::clock::Clock;
use super::commands::{Command, Keys, Room, Ttl, lower_case};
use super::entry::{Entries, Entry, Format, fingerprint, until_quote};
use super::number::Notation;
use super::text::{Fault, JOINED, Text};
use crate::capture::patterns::shape;
use crate::engine::{Time, ms, secs};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

const NO_START: Fault = Fault::Skip("it does not start with a time and [DB CLIENT], as lines of MONITOR do");
const CUT_OFF: Fault = Fault::Skip("its command is cut off");
const NO_TTL: Fault = Fault::Skip("its TTL is no number");
/// The commands that build one list, set or record follow each other within this.
const ONE_PIPELINE: Time = ms(2);

#[derive(Clone, Default)]
pub(super) struct Monitor {
    clock: Clock,
    /// Of the current line. They stay escaped, since Redis spells the same bytes the same way.
    words: Vec<Range<usize>>,
    /// The latest client. The commands of a script follow its own, and count as its own.
    client: u64,
    /// By the shape of its name, whether the parts of a hash or a sorted set are keys of their own. They are not if it
    /// is read whole or by several named fields.
    has_own_parts: FxHashMap<Vec<u8>, bool>,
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
        Monitor { has_own_parts: self.has_own_parts, ..Monitor::default() }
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
        // Only an IPv6 address has a bracket, at its start.
        if client.get(2..).is_some_and(|client| memchr::memchr(b'[', client).is_some()) {
            return Err(JOINED);
        }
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

    /// The number of the first word from `from` on that is this keyword.
    fn find(&self, line: &[u8], from: usize, keyword: &[u8]) -> Option<usize> {
        (from..self.words.len()).find(|index| line[self.words[*index].clone()].eq_ignore_ascii_case(keyword))
    }

    /// The numbers of the words that are keys, fields or members, and the step between them.
    #[inline]
    fn places(&self, line: &[u8], keys: Keys) -> Option<(Range<usize>, usize)> {
        let count = self.words.len();
        let counted = |at: usize, step: usize| {
            let keys: usize = str::from_utf8(self.word(line, at)?).ok()?.parse().ok()?;
            Some((at + 1..keys.checked_mul(step)?.checked_add(at + 1)?, step))
        };
        let places = match keys {
            Keys::At(index) => (index..index + 1, 1),
            Keys::Whole => (1..2, 1),
            Keys::Renamed => (1..3, 1),
            Keys::Every(step, spare) => (1..count - spare, step),
            Keys::Counted(at, step) => counted(at, step)?,
            Keys::Fields(step) => {
                let listed = self.find(line, 2, b"fields").and_then(|at| counted(at + 1, step));
                listed.filter(|(fields, _)| fields.end == count).unwrap_or((2..count, step))
            }
            // Options such as `NX` come first, so the members are counted from the end.
            Keys::Members(step) => (if step == 1 { 2 } else { 3 + count % 2 }..count, step),
        };
        (!places.0.is_empty() && places.0.end <= count).then_some(places)
    }

    /// The action with the TTL and options of this line. `places` are those of its keys or fields.
    #[inline]
    fn with_options(
        &self,
        action: Action,
        keys: Keys,
        ttl: Ttl,
        places: &Range<usize>,
        line: &[u8],
        now: Time,
    ) -> Option<Action> {
        let span = |index, unit| Notation::POINT.read_all(self.word(line, index)?)?.times(unit);
        let (mut action, mut life) = (action, None);
        match ttl {
            Ttl::None => return Some(action),
            Ttl::Span(unit) => life = span(2, unit),
            Ttl::Until(unit) => life = span(2, unit).map(|at| at - now),
            Ttl::Options(from) => {
                let options = if let Keys::Fields(_) = keys {
                    from..places.start
                } else {
                    from.max(places.end)..self.words.len()
                };
                for index in options {
                    match lower_case(self.word(line, index)?, &mut Room::default()) {
                        b"nx" | b"fnx" => action = Action::Add(None),
                        b"ex" => life = span(index + 1, secs(1)),
                        b"px" => life = span(index + 1, ms(1)),
                        b"exat" => life = span(index + 1, secs(1)).map(|at| at - now),
                        b"pxat" => life = span(index + 1, ms(1)).map(|at| at - now),
                        _ => {}
                    }
                }
            }
        }
        match action {
            // Redis deletes a key that gets a negative TTL.
            Action::Expire(_) if self.word(line, 2)?.starts_with(b"-") => Some(Action::Delete),
            Action::Expire(_) => life.map(Action::Expire),
            _ => Some(action.with_ttl(life)),
        }
    }

    /// Whether the fields or members at these places are keys of their own. A read also teaches that for later commands.
    fn has_own_parts(&mut self, action: Action, keys: Keys, places: &Range<usize>, line: &[u8]) -> bool {
        let mut own_shape = Vec::new();
        shape(&line[self.words[1].clone()], &mut own_shape);
        let has_digit = |field: &Range<usize>| line[field.clone()].iter().any(u8::is_ascii_digit);
        let are_named_fields = || places.len() > 1 && !self.words[places.clone()].iter().any(has_digit);
        match (action, keys) {
            (Action::Read, _) if keys == Keys::Whole || are_named_fields() => {
                self.has_own_parts.insert(own_shape, false);
                false
            }
            (Action::Read, _) => *self.has_own_parts.entry(own_shape).or_insert(true),
            _ => self.has_own_parts.get(&own_shape).copied().unwrap_or(matches!(keys, Keys::Fields(_))),
        }
    }

    /// Whether this command only adds to a list, set or record that the ones just before it began.
    fn continues_value(&mut self, part: Part) -> bool {
        let latest = self.value_begun;
        // The same first part again is another load's, on a shared connection.
        let continues = (latest.client, latest.key) == (part.client, part.key)
            && part.at - latest.at < ONE_PIPELINE
            && latest.words != part.words;
        if !continues {
            self.value_begun = part;
        }
        continues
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
        let (at, db) = self.split(line)?;
        let name = self.word(line, 0).ok_or(CUT_OFF)?;
        let (action, keys, ttl) = match Command::named(name).unwrap_or(Command::Unused("unknown command(s)"))
        {
            Command::OnKeys(action, keys, ttl) => (action, keys, ttl),
            Command::Unused(what) => {
                entries.unused.add_named(what, name);
                return Ok(at);
            }
        };
        let (mut places, step) = self.places(line, keys).ok_or(CUT_OFF)?;
        let action = self.with_options(action, keys, ttl, &places, line, at).ok_or(NO_TTL)?;
        let (first, client) = (&line[self.words[1].clone()], self.client);

        let has_parts = matches!(keys, Keys::Whole | Keys::Fields(_) | Keys::Members(_));
        if has_parts && self.has_own_parts(action, keys, &places, line) {
            let fields = self.fields.entry(fingerprint(first) ^ db).or_default();
            for field in self.words[places].iter().step_by(step) {
                let entry = entries.push(at, &[first, b" ", &line[field.clone()]], db, action);
                entry.client = client;
                fields.insert(entry.key);
            }
            return Ok(at);
        }
        let is_called = |other: &[u8]| name.eq_ignore_ascii_case(other);
        if matches!(action, Action::Store(_)) && (has_parts || is_called(b"rpush") || is_called(b"sadd")) {
            let words = self.word(line, if has_parts { places.start } else { 2 }).map_or(0, fingerprint);
            if self.continues_value(Part { client, key: fingerprint(first) ^ db, at, words }) {
                return Ok(at);
            }
        }
        if has_parts {
            places = 1..2;
        }
        while let Some(name) = self.word(line, places.start).filter(|_| !places.is_empty()) {
            let action = if keys == Keys::Renamed && places.start == 1 { Action::Delete } else { action };
            let entry = entries.push(at, &[name], db, action);
            entry.client = client;
            if matches!(action, Action::Delete) {
                let (entry, fields) = (*entry, self.fields.remove(&entry.key));
                entries.list.extend(fields.into_iter().flatten().map(|key| Entry { key, ..entry }));
            }
            places.start += step;
        }
        Ok(at)
    }
}
