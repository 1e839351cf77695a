//! What the code does without Redis.

use super::inference::{AT_LEAST, Inference, LAG};
use crate::probe::experiments::{Frozen, Outage, Seen, Stopped};
use crate::probe::round::setting_behind;
use crate::strategy::{Lock, ReadKind};

pub(super) fn outage(found: &mut Inference, seen: &Seen, outage: &Outage) {
    // Reads that fall into different workers all load, whatever lock each has.
    let has_process_lock =
        matches!(found.parts.lock_for(ReadKind::Missing), Lock::Instance | Lock::Both) && seen.workers == 1;
    let counts_as_failing = match outage.stopped {
        Stopped::Wait => Some("they wait for it"),
        Stopped::ProcessEnds => Some("the process ends"),
        Stopped::GoOn { all_load: true } if has_process_lock => Some("they skip the lock in their process"),
        Stopped::GoOn { .. } | Stopped::Fail => None,
    };
    found
        .remarks
        .extend(counts_as_failing.map(|what| format!("When Redis stops, {what}, which counts as failing.")));
    found.parts.needs_redis = counts_as_failing.is_some()
        || outage.stopped == Stopped::Fail
        || outage.frozen.as_ref().is_some_and(|frozen| frozen.has_failed);

    // Commands beyond the strategy's own are taken to go out together, which gives the longer timeout.
    let parts = &found.parts;
    let takes_fleet_lock = matches!(parts.lock_for(ReadKind::Missing), Lock::Fleet | Lock::Both);
    let further = [parts.stale_copy, takes_fleet_lock, parts.recheck].into_iter().filter(|is_sent| *is_sent);
    let commands = seen.lone_miss.before.commands.clamp(1, 1 + further.count());
    found.timeout = outage.frozen.as_ref().map(|&Frozen { before_load, after_load, has_loaded, .. }| {
        let each = before_load.scaled(1.0 / commands as f64);
        // Code that does not try to store has left Redis alone since its first error.
        let sends_every_command = has_loaded && after_load * 2 > each;
        setting_behind(if sends_every_command { each } else { before_load }, LAG)
    });
    found.remarks.push(match found.timeout {
        Some(timeout) => format!("A command to Redis times out after {timeout}."),
        None => format!("It waits for a frozen Redis for over {AT_LEAST}, which counts as no timeout."),
    });
}
