//! Chooses the keys, and the kinds of request, whose plain hits are skipped.

use super::losers::{MOST_COMMANDS, keys_with_losers};
use crate::engine::Time;
use crate::simulation::plan::{ClassPlan, Plan, RequestPlan};
use crate::strategy::{OnError, Tiers};

/// With fewer reads than this in a lifetime, skipping a key's hits saves less than it costs.
const READS_WORTH_SKIPPING: f64 = 12.0;
/// A key that expects so many reads before a full cache could turn over is never the least recently used.
const READS_AGAINST_EVICTION: f64 = 20.0;
/// Bounds the memory and start-up time of skipping. Further keys are drawn read by read.
const MOST_HOT_KEYS: u32 = 1 << 21;
/// If fewer of a page's requests read only hot keys, it is cheaper to draw them all.
const PAGES_WORTH_SKIPPING: f64 = 0.3;

pub fn choose_hot_keys(plan: &mut Plan<'_>) {
    if plan.scenario.every_request {
        return;
    }
    for kind in 0..plan.requests.len() {
        plan.requests[kind].is_skipped = may_be_skipped(plan, kind);
    }
    count_hot_keys(plan);
    let mut has_changed = false;
    for page in plan.requests.iter_mut().filter(|request| request.is_page && request.is_skipped) {
        let hot_share = |(class, count): &(u8, u32)| {
            let class = &plan.classes[usize::from(*class)];
            libm::pow(class.popularity.share_of(0..class.hot_keys), f64::from(*count))
        };
        page.is_skipped = page.reads.iter().map(hot_share).product::<f64>() >= PAGES_WORTH_SKIPPING;
        has_changed |= !page.is_skipped;
    }
    if has_changed {
        count_hot_keys(plan);
    }
}

fn may_be_skipped(plan: &Plan<'_>, kind: usize) -> bool {
    let (scenario, request) = (plan.scenario, &plan.requests[kind]);
    let is_poisson = kind > 0 || scenario.traffic.is_poisson();
    request.mean_rps > 0.0
        && is_poisson
        && request.has_alike_hits(&plan.classes, scenario.app.timeout)
        // Beside leaving out the tails, it is a small error that a page under way misses no write.
        && (lead(plan, request) == Time::ZERO || plan.classes.iter().any(|class| class.tail.is_some()) || is_foreseeable(plan, request))
}

/// How long after its arrival a request that is only counted may still send a read.
pub fn lead(plan: &Plan<'_>, request: &RequestPlan) -> Time {
    let class = |number: u8| &plan.classes[usize::from(number)];
    let Some(last) = request.classes().last().filter(|_| request.is_serial) else { return Time::ZERO };
    let of_losers = request.reads.iter().filter(|(number, _)| keys_with_losers(plan, *number) > 0);
    let unhindered = request.read_time(&plan.classes) - class(last).hit_latency();
    of_losers.fold(unhindered, |lead, (number, count)| {
        lead + class(*number).hit_latency() * (MOST_COMMANDS - 1) * i64::from(*count)
    })
}

/// Whether all that can take a fresh value from a page that is under way is known beforehand. Expiry, events and
/// writes are, but not the writes of a trace, or a strategy's own deletes.
fn is_foreseeable(plan: &Plan<'_>, page: &RequestPlan) -> bool {
    page.reads.iter().all(|(number, _)| {
        let class = &plan.classes[usize::from(*number)];
        let is_replayed = *number == 0 && plan.scenario.traffic.recording.is_some();
        !is_replayed && !class.strategy.is_custom() && class.rules.parts.on_error != OnError::Delete
    })
}

fn count_hot_keys(plan: &mut Plan<'_>) {
    for number in 0..plan.classes.len() {
        let class = &plan.classes[number];
        let skipped = plan.requests.iter().filter(|request| request.is_skipped);
        let costs = skipped.map(|request| request.cost_of_reading(number as u8)).filter(|cost| *cost > 0.0);
        let (reads_saved, streams) = costs.fold((0.0, 0), |(sum, count), cost| (sum + cost, count + 1));
        let copies = if class.is_local() { plan.most_instances } else { 1 };
        let life = if class.rules.tiers == Tiers::Both { class.rules.local_ttl } else { class.rules.ttl };
        let share = READS_WORTH_SKIPPING * f64::from(copies)
            / (reads_saved * life.min(plan.scenario.duration).as_secs());
        let hot_keys = class.popularity.keys_with(share.max(share_never_evicted(plan, class)));
        let hot_keys = hot_keys.min(MOST_HOT_KEYS / copies / streams.max(1));
        // The key that stands for a tail has the rank after the last real one.
        plan.classes[number].hot_keys = class.tail.map_or(hot_keys, |tail| tail.after + 1);
    }
}

fn share_never_evicted(plan: &Plan<'_>, class: &ClassPlan<'_>) -> f64 {
    match least_turnover(plan, class, !class.is_local()) {
        Time::NEVER => 0.0,
        turnover => {
            let caches = if class.is_local() { plan.scenario.app.instance_count() } else { 1 };
            READS_AGAINST_EVICTION * f64::from(caches) / (class.mean_rps * turnover.as_secs())
        }
    }
}

/// The shortest time in which new keys can push out all that Redis holds, or else an instance's cache of this class.
pub fn least_turnover(plan: &Plan<'_>, class: &ClassPlan<'_>, in_redis: bool) -> Time {
    let room = if in_redis { plan.max_keys } else { class.rules.parts.local_keys };
    // Each read or write brings at most a value, a copy and a lock.
    let new_keys = |class: &ClassPlan<'_>| (class.mean_rps + class.writes.rps_at(Time::ZERO)) * 3.0;
    room.map_or(Time::NEVER, |room| {
        let per_second = match in_redis {
            true => plan.classes.iter().map(new_keys).sum(),
            false => new_keys(class) / f64::from(plan.scenario.app.instance_count()),
        };
        Time::from_secs(f64::from(room) / per_second)
    })
}
