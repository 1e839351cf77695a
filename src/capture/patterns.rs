//! Groups keys by the pattern of their names, such as `product:*`.

use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use wildmatch::WildMatch;

/// A longer word is a token or a hash.
const LONGEST_WORD: usize = 20;
/// With more different words than this in one place, they are names of things and not kinds of key.
const MANY_WORDS: usize = 16;
const MOST_SEGMENTS: usize = 8;
const MOST_PATTERNS: usize = 40;

/// The keys that the user asked for.
#[derive(Default)]
pub(super) struct Filter {
    include: Vec<WildMatch>,
    exclude: Vec<WildMatch>,
}

impl Filter {
    pub fn new(include: &[String], exclude: &[String]) -> Filter {
        let [include, exclude] =
            [include, exclude].map(|all| all.iter().map(|one| WildMatch::new(one)).collect());
        Filter { include, exclude }
    }

    pub fn takes(&self, name: &[u8]) -> bool {
        let matches = |pattern: &WildMatch| {
            let name = String::from_utf8_lossy(name);
            // `/static/*` is meant for every host.
            pattern.matches(&name) || name.find('/').is_some_and(|path| pattern.matches(&name[path..]))
        };
        (self.include.is_empty() || self.include.iter().any(matches)) && !self.exclude.iter().any(matches)
    }

    /// Whether the user has asked for just this pattern, whatever its keys seem to be.
    pub fn names(&self, pattern: &str) -> bool {
        self.include.contains(&WildMatch::new(pattern))
    }
}

/// Writes a name with `*` for each number, token or hash in it. Gives a fingerprint of the last of those, or else 0.
pub(super) fn shape(name: &[u8], out: &mut Vec<u8>) -> u32 {
    let mut last_id: &[u8] = &[];
    for word in name.chunk_by(|one, next| one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric()) {
        let letters = word.iter().take_while(|byte| !byte.is_ascii_digit()).count();
        let is_hex = || word.len() >= 4 && word.iter().all(u8::is_ascii_hexdigit);
        let follows_id = out.ends_with(b"*-");
        if letters == word.len()
            && word.len() <= LONGEST_WORD
            && !((follows_id || word.len() >= 8) && is_hex())
        {
            out.extend_from_slice(word);
        } else if follows_id {
            // The parts of a UUID or a date are one.
            out.pop();
        } else {
            let is_numbered =
                (3..word.len()).contains(&letters) && word[letters..].iter().all(u8::is_ascii_digit);
            let stem = if is_numbered && word.len() <= LONGEST_WORD && !is_hex() { letters } else { 0 };
            out.extend_from_slice(&word[..stem]);
            out.push(b'*');
            last_id = &word[stem..];
        }
    }
    if last_id.is_empty() { 0 } else { xxhash_rust::xxh3::xxh3_64(last_id) as u32 }
}

/// The shape of each key, by the key's number.
#[derive(Default)]
pub(super) struct Shapes {
    /// Each starts with a byte that says whether the user wants its keys.
    numbers: FxHashMap<Box<[u8]>, u32>,
    /// A byte for each key. Where a shape's number does not fit, it is `u8::MAX`, and the number is in `later_shapes`.
    shape_of_key: Vec<u8>,
    later_shapes: Vec<u32>,
    /// The fingerprint of the id of each key that was changed, and a bit for each key that says whether it is there.
    ids: Vec<(u32, u32)>,
    has_id: Vec<u64>,
    scratch: Vec<u8>,
}

/// Keys with names alike.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pattern {
    pub text: String,
    pub is_wanted: bool,
}

/// The patterns of a capture's keys.
pub(super) struct Grouping {
    /// The busiest first.
    pub patterns: Vec<(Pattern, Usage)>,
    /// By a key's number, the place of its pattern.
    pub pattern_of_key: Vec<u8>,
}

/// How much some keys are used.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub keys: u64,
    pub reads: u64,
    pub changes: u64,
}

impl Usage {
    pub fn add(&mut self, other: Usage) {
        *self = Usage {
            keys: self.keys + other.keys,
            reads: self.reads + other.reads,
            changes: self.changes + other.changes,
        };
    }

    pub fn commands(self) -> u64 {
        self.reads + self.changes
    }
}

/// A shape, or what is left of it to look at.
struct Member<'a> {
    rest: &'a [u8],
    shape: usize,
    usage: Usage,
}

impl Shapes {
    pub fn push(&mut self, name: &[u8], is_wanted: bool) {
        self.scratch.clear();
        self.scratch.push(is_wanted.into());
        shape(name, &mut self.scratch);
        let number = self.numbers.get(&self.scratch[..]).copied().unwrap_or_else(|| {
            let next = self.numbers.len() as u32;
            *self.numbers.entry(self.scratch[..].into()).or_insert(next)
        });
        let byte = number.min(u8::MAX.into()) as u8;
        self.shape_of_key.push(byte);
        self.later_shapes.extend((byte == u8::MAX).then_some(number));
        self.has_id.resize(self.shape_of_key.len().div_ceil(64), 0);
    }

    /// Keeps the id of a key that is changed. The fields that go with a deleted hash come with no name.
    #[inline]
    pub fn note_change(&mut self, key: u32, name: &[u8]) {
        let (bits, bit) = (&mut self.has_id[key as usize / 64], 1 << (key % 64));
        if *bits & bit == 0 && !name.is_empty() {
            *bits |= bit;
            self.scratch.clear();
            self.ids.push((key, shape(name, &mut self.scratch)));
        }
    }

    /// The number of each key's shape, in order.
    fn of_keys(&self) -> impl Iterator<Item = usize> {
        let mut later = self.later_shapes.iter();
        self.shape_of_key.iter().map(move |byte| {
            (*byte == u8::MAX)
                .then(|| later.next())
                .flatten()
                .map_or((*byte).into(), |number| *number as usize)
        })
    }

    /// Takes the usage of each key, in order of number. Also gives each changed key with the fingerprint of its id,
    /// which a lock or a copy shares with its value.
    pub fn group(self, of_keys: impl Iterator<Item = Usage>) -> (Grouping, Vec<(u32, u32)>) {
        let mut usages = vec![Usage::default(); self.numbers.len()];
        self.of_keys().zip(of_keys).for_each(|(shape, usage)| usages[shape].add(usage));
        let mut found = Vec::new();
        for is_wanted in [true, false] {
            let own = self.numbers.iter().filter(|(shape, _)| shape[0] == u8::from(is_wanted));
            let members = own.map(|(text, shape)| Member {
                rest: &text[1..],
                shape: *shape as usize,
                usage: usages[*shape as usize],
            });
            generalise(&[], 0, members.collect(), &mut |text, members| {
                let pattern = Pattern { text: String::from_utf8_lossy(text).into(), is_wanted };
                found.push((
                    pattern,
                    total(&members),
                    members.iter().map(|member| member.shape).collect::<Vec<_>>(),
                ));
            });
        }
        found.sort_by(|one, other| {
            other.1.commands().cmp(&one.1.commands()).then_with(|| one.0.cmp(&other.0))
        });
        let all: u64 = found.iter().map(|(_, usage, _)| usage.commands()).sum();
        let (mut patterns, mut places) = (Vec::<(Pattern, Usage)>::new(), vec![0; usages.len()]);
        for (nth, (mut pattern, usage, shapes)) in found.into_iter().enumerate() {
            // Rare keys are too few to tell much about, each by itself.
            if nth >= MOST_PATTERNS || (100 * usage.commands() < all && usage.changes < 5) {
                pattern.text = "*".into();
            }
            let place = patterns.iter().position(|(known, _)| *known == pattern).unwrap_or_else(|| {
                patterns.push((pattern, Usage::default()));
                patterns.len() - 1
            });
            patterns[place].1.add(usage);
            shapes.into_iter().for_each(|shape| places[shape] = place as u8);
        }
        let pattern_of_key = self.of_keys().map(|shape| places[shape]).collect();
        (Grouping { patterns, pattern_of_key }, self.ids)
    }
}

fn total(members: &[Member<'_>]) -> Usage {
    let mut total = Usage::default();
    members.iter().for_each(|member| total.add(member.usage));
    total
}

/// Splits shapes that share `prefix` by their next segment. Words such as slugs and user names become `*` too.
fn generalise<'a>(
    prefix: &[u8],
    depth: usize,
    members: Vec<Member<'a>>,
    found: &mut dyn FnMut(&[u8], Vec<Member<'a>>),
) {
    let is_separator = |byte: &u8| b":/.| ".contains(byte);
    let (all, mut groups) = (total(&members), BTreeMap::<&[u8], Vec<Member<'a>>>::new());
    for member in members {
        let end = member.rest.iter().position(is_separator).map_or(member.rest.len(), |at| at + 1);
        let (segment, rest) =
            if depth < MOST_SEGMENTS { member.rest.split_at(end) } else { (&b"*"[..], &[][..]) };
        groups.entry(segment).or_default().push(Member { rest, ..member });
    }
    let (are_many, mut merged) = (groups.len() > MANY_WORDS, BTreeMap::<Vec<u8>, Vec<Member<'a>>>::new());
    for (segment, members) in groups {
        let own = total(&members);
        let is_a_kind =
            50 * own.commands() >= all.commands() && (own.keys >= 5 || segment.ends_with(b":") && depth == 0);
        let wildcard =
            || b"*".iter().chain(segment.last().filter(|last| is_separator(last))).copied().collect();
        merged
            .entry(if are_many && !is_a_kind { wildcard() } else { segment.to_vec() })
            .or_default()
            .extend(members);
    }
    for (segment, members) in merged {
        let text = [prefix, &segment].concat();
        if segment.last().is_some_and(is_separator) {
            generalise(&text, depth + 1, members, found)
        } else {
            found(&text, members)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_of_every_kind_become_a_star() {
        let cases = [
            ("product:17", "product:*"),
            ("product17_reviews", "product*_reviews"),
            ("u:deadbeef-cafe-4abc-9def-0123456789ab:cart", "u:*:cart"),
            ("sessions.cacheqlnxxneapbsgemocullkqzmrcwprl", "sessions.*"),
            ("views/shop/9-20240131/a3f9", "views/shop/*/*"),
            ("homepage", "homepage"),
        ];
        for (name, expected) in cases {
            let mut out = Vec::new();
            shape(name.as_bytes(), &mut out);
            assert_eq!(out.escape_ascii().to_string(), expected);
        }
    }
}
