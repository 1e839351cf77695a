//! What plain hits do beyond one read.

use super::inference::Inference;
use crate::probe::experiments::{InTurn, MANY_HITS, Seen};
use crate::strategy::{Lock, ReadKind};

const RANDOM_REFRESH: &str =
    "A refresh by a random share of the reads does that, and so does one on a timer.";

/// Call it once the lock is known.
pub(super) fn hits(found: &mut Inference, seen: &Seen) {
    let is_process_lock = found.parts.lock_for(ReadKind::Missing) == Lock::Instance;
    match seen.hits_in_turn {
        InTurn::None => {}
        InTurn::OfOneKey if seen.lone_miss.locks_hits => {}
        InTurn::OfOneKey if is_process_lock => found.parts.lock_hits = true,
        InTurn::OfOneKey => found.flaws.push(
            "In each process, the hits of a key are served one at a time: each waits until the one before has its \
             reply from Redis. A lock around every read does that. Take it only after a miss."
                .into(),
        ),
        InTurn::All => found.flaws.push(
            "In each process, all hits are served one at a time, whatever their keys: each waits until the one \
             before has its reply from Redis. A lock around every read does that, and so does one connection \
             that all threads share. Lock only after a miss, and give the client a pool."
                .into(),
        ),
    }

    let window = seen.doubled.as_ref().and_then(|doubled| doubled.window);
    let (rule, ttl, many) = (seen.expiry.rule_under(seen.long_ttl, window), seen.long_ttl, &seen.many_hits);
    let expected: f64 = many.values.iter().map(|(age, load)| rule.chance(ttl - *age, *load, ttl)).sum();
    // The rule's setting is known only roughly, and chance may add a few more.
    let explained = if expected < 1e-3 { 0.0 } else { 2.0 * expected + 5.0 * expected.sqrt() + 2.0 };
    if many.loads as f64 > explained {
        found.oddity = Some(format!(
            "{} of {MANY_HITS} reads loaded a value that had just been stored under a TTL of {ttl}. {RANDOM_REFRESH}",
            many.loads
        ));
    } else if seen.expiry.strays > 0 {
        found.oddity.get_or_insert(format!(
            "Under steady reads, {} of the values were loaded again long before any rule of early refresh explains. \
             {RANDOM_REFRESH}",
            seen.expiry.strays
        ));
    }
    found.not_seen.push(format!("loads by fewer than about one hit in {}", MANY_HITS / 4));
}
