//! What the incidents of a run came from, in a few words of its record.

use crate::engine::Time;
use crate::scenario::EventKind;
use crate::simulation::Incident;
use std::cmp::Reverse;
use std::sync::LazyLock;

/// A record has room for so many causes. If a run has more, the least harmful share the last place as `OTHER`.
const MOST: usize = 4;
const OTHER: &str = "other";
pub(super) const WORDS: usize = MOST * 4;

/// All words of a cause, in the order in which they are joined. A record has a bit for each.
static VOCABULARY: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut words = vec!["expiry", "eviction", "cold-start", "database", "redis", "workers", "chance", OTHER];
    words.extend(EventKind::all().iter().map(EventKind::word));
    words.sort_unstable();
    words
});

/// The incidents that had one cause and class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Incidents {
    pub cause: String,
    pub class: Option<usize>,
    pub count: u64,
    pub longest: Time,
    pub failed: u64,
}

impl Incidents {
    /// Adds up those that are alike, and puts the most harmful first.
    pub fn added_up(all: impl IntoIterator<Item = Incidents>) -> Vec<Incidents> {
        let mut sums: Vec<Incidents> = Vec::new();
        for new in all {
            match sums.iter_mut().find(|sum| (&sum.cause, sum.class) == (&new.cause, new.class)) {
                None => sums.push(new),
                Some(sum) => {
                    (sum.count, sum.failed) = (sum.count + new.count, sum.failed + new.failed);
                    sum.longest = sum.longest.max(new.longest);
                }
            }
        }
        sums.sort_by_key(|sum| Reverse((sum.failed, sum.count)));
        sums
    }
}

pub(super) fn encode(incidents: &[Incident]) -> [u64; WORDS] {
    let mut causes = Incidents::added_up(incidents.iter().map(|it| Incidents {
        cause: it.cause.clone(),
        class: it.class,
        count: 1,
        longest: it.span.end - it.span.start,
        failed: it.failed,
    }));
    if causes.len() > MOST {
        causes[MOST - 1..].iter_mut().for_each(|it| (it.cause, it.class) = (OTHER.into(), None));
        causes = Incidents::added_up(causes);
    }
    let mut words = [0; WORDS];
    for (place, it) in words.as_chunks_mut().0.iter_mut().zip(causes) {
        let is_in_it = |word: &str| it.cause.split('+').any(|own| own == word);
        let bits: u64 = (0..).zip(&*VOCABULARY).map(|(bit, word)| u64::from(is_in_it(word)) << bit).sum();
        let class = it.class.map_or(0, |class| class as u64 + 1);
        *place = [bits << 16 | class, it.count, it.longest.as_secs().to_bits(), it.failed];
    }
    words
}

pub(super) fn decode(words: [u64; WORDS]) -> Vec<Incidents> {
    let incidents = |&[subject, count, longest, failed]: &[u64; 4]| {
        let own = (16..).zip(&*VOCABULARY).filter(|(bit, _)| subject >> bit & 1 == 1);
        Incidents {
            cause: Vec::from_iter(own.map(|(_, word)| *word)).join("+"),
            class: usize::from(subject as u16).checked_sub(1),
            count,
            longest: Time::from_secs(f64::from_bits(longest)),
            failed,
        }
    };
    words.as_chunks::<4>().0.iter().filter(|[_, count, ..]| *count > 0).map(incidents).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::secs;

    #[test]
    fn causes_that_find_no_room_are_still_counted() {
        let causes = ["expiry+slow-db", "write", "cold-start", "redis", "chance", "expiry+slow-db"];
        let incidents = (1..).zip(causes).map(|(nth, cause)| {
            let mut incident = Incident::default();
            (incident.cause, incident.class) = (cause.into(), Some(nth as usize % 5));
            (incident.span, incident.failed) = (secs(0)..secs(nth), 10 * (7 - nth as u64));
            incident
        });
        let rows = decode(encode(&Vec::from_iter(incidents)));
        let rows =
            Vec::from_iter(rows.iter().map(|it| (&*it.cause, it.class, it.count, it.longest, it.failed)));
        let expected = [
            ("expiry+slow-db", Some(1), 2, secs(6), 70),
            ("other", None, 2, secs(5), 50),
            ("write", Some(2), 1, secs(2), 50),
            ("cold-start", Some(3), 1, secs(3), 40),
        ];
        assert_eq!(rows, expected);
    }
}
