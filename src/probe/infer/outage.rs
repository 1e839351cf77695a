//! What the code does without Redis.

use super::inference::{AT_LEAST, Inference, LAG};
use crate::engine::{Time, ms};
use crate::error::Result;
use crate::probe::compare::timeouts_of_a_miss;
use crate::probe::experiments::{Frozen, Outage, Refused, Seen};
use crate::probe::round::{roundest_time, setting_behind};
use crate::strategy::{Lock, ReadKind};

pub(super) fn outage(found: &mut Inference, seen: &Seen, outage: &Outage) -> Result<()> {
    // Reads that fall into different workers all load, whatever lock each has.
    let has_process_lock =
        matches!(found.parts.lock_for(ReadKind::Missing), Lock::Instance | Lock::Both) && seen.workers == 1;
    let trouble = |refused| match refused {
        Refused::Fail => Some("requests fail"),
        Refused::Wait => Some("requests wait for it, which counts as failing"),
        Refused::ProcessEnds => Some("the process ends, which counts as failing"),
        Refused::GoOn { all_load } => (all_load && has_process_lock)
            .then_some("requests skip the lock in their process, which counts as failing"),
    };
    let when_stopped = trouble(outage.stopped);
    found.parts.needs_redis = when_stopped.is_some() || outage.frozen.any_failed;
    if let Some(what) = when_stopped.filter(|_| outage.stopped != Refused::Fail) {
        found.remarks.push(format!("When Redis stops, {what}."));
    }

    let on_write = seen.refused_writes.iter().find_map(|(error, refused)| Some((error, trouble(*refused)?)));
    if let Some((error, what)) = on_write.filter(|_| !found.parts.needs_redis) {
        let judged = if found.production.may_refuse_writes {
            found.others.push(Box::new(|parts| parts.needs_redis = true));
            "So it is also judged as failing on any error from Redis"
        } else {
            "In this scenario, Redis refuses no write"
        };
        found.remarks.push(format!("But when Redis answers a write with {error}, {what}. {judged}."));
    }
    timeouts(found, &outage.frozen)
}

/// One timeout is how soon the code gives up on a command. If that understates what a request loses, there is a second.
fn timeouts(found: &mut Inference, frozen: &Frozen) -> Result<()> {
    let [before_load, took] = frozen.reads.iter().copied().min().unwrap_or([Time::NEVER; 2]);
    if before_load == Time::NEVER {
        found
            .remarks
            .push(format!("It waits for a frozen Redis for over {AT_LEAST}, which counts as no timeout."));
        return Ok(());
    }
    let each = before_load.scaled(1.0 / frozen.round_trips as f64);
    // Code that does not try to store has left Redis alone since its first error.
    let sends_every_command = frozen.any_loaded && took - before_load > each.scaled(0.5);
    let timeout = setting_behind(if sends_every_command { each } else { before_load }, LAG);
    found.timeouts = vec![Some(timeout)];
    found.remarks.push(format!("A command to Redis times out after {timeout}."));

    let (lost, commands) =
        (frozen.reads.iter().map(|[_, took]| *took).fold(took, Time::max), timeouts_of_a_miss(&found.parts)?);
    if lost > (timeout * commands).scaled(1.05) + frozen.usual + ms(50) {
        let share = || (lost - frozen.usual).scaled(1.0 / commands as f64);
        let longer =
            (lost < Time::NEVER).then(|| roundest_time(share(), lost.scaled(1.05 / commands as f64)));
        let (lost, judged) = match longer {
            Some(longer) => ((longer * commands).to_string(), format!("a timeout of {longer}")),
            None => (format!("over {AT_LEAST}"), "no timeout".into()),
        };
        found.timeouts.push(longer);
        found.remarks.push(format!(
            "But a request can lose {lost} to a frozen Redis, through retries, further commands or a wait for a \
             connection. So it is also judged with {judged}."
        ));
    }
    Ok(())
}
