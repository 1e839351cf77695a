//! What set off the trouble in a run, as a clause.

use crate::engine::{Time, secs};
use crate::scenario::{At, ClassKind, EventKind, Metric, OnWrite, Scenario, SpikeTarget, Start};
use crate::simulation::{Crowd, Run};

/// A key with less of the work in flight than this is one of many.
const LEADING_SHARE: f64 = 0.2;
/// From this load on, a queue is no accident.
const SATURATED: f64 = 0.85;
/// An event is blamed for a crowd that forms so soon after it.
const AFTERMATH: Time = secs(5);

/// `the hottest key of `nav``, or `key 3`.
fn key_name(scenario: &Scenario, class: usize, key: u32) -> String {
    let name = scenario.class_names().nth(class).filter(|_| !scenario.classes.is_empty());
    let of_class = name.map_or(String::new(), |name| format!(" of `{name}`"));
    if key == 1 { format!("the hottest key{of_class}") } else { format!("key {key}{of_class}") }
}

pub(crate) fn cause_of(scenario: &Scenario, run: &Run) -> Option<String> {
    with_bottleneck(scenario, run, crowding(scenario, run))
}

/// Names Redis or the workers, if they ran short. Where plain hits are enough for that, the trigger is no cause.
fn with_bottleneck(scenario: &Scenario, run: &Run, trigger: Option<String>) -> Option<String> {
    let (app, load) = (&scenario.app, run[Metric::PeakCacheLoad]);
    let workers =
        app.workers.map_or(f64::INFINITY, |workers| f64::from(workers) * f64::from(app.instance_count()));
    let held_by_hits = scenario.mean_rps() * scenario.cache.round_trip.as_secs() / workers;
    let is_mostly_hits = run[Metric::CacheCommands] < 1.2 * run[Metric::Requests];
    if load >= SATURATED {
        let redis = format!(
            "Redis saturated, with {:.0}% of cache.capacity sent to its busiest shard (see cache.shards and cache.capacity)",
            load * 100.0
        );
        let is_staged = scenario.events.iter().any(|event| event.kind.lasts() > Time::ZERO);
        Some(
            trigger
                .filter(|_| is_staged || !is_mostly_hits)
                .map_or(redis.clone(), |it| format!("{it}, and {redis}")),
        )
    } else if let Some(queue) =
        spike_queue(scenario).filter(|queue| queue.as_ms() >= run[Metric::MaxMs] / 4.0)
    {
        let redis = format!(
            "the spike's reads queued in Redis for {:.0} ms (see cache.shards and cache.capacity)",
            queue.as_ms()
        );
        Some(trigger.map_or(redis.clone(), |it| format!("{it}, and {redis}")))
    } else if held_by_hits >= SATURATED && run[Metric::PeakWorkerWaiting] > 0.0 {
        Some(format!(
            "plain hits alone need {:.0}% of app.workers, since each holds one for a round trip",
            held_by_hits * 100.0
        ))
    } else {
        trigger
    }
}

/// How long the largest spike alone keeps Redis busy after its last read has come.
fn spike_queue(scenario: &Scenario) -> Option<Time> {
    let capacity = scenario.cache.capacity?;
    let queues = scenario.events.iter().filter_map(|event| match event.kind {
        EventKind::Spike { requests, over, to, .. } => {
            let shards = if to == SpikeTarget::Hottest { 1.0 } else { scenario.cache.shards.into() };
            Some(Time::from_secs(requests as f64 / capacity / shards) - over)
        }
        _ => None,
    });
    queues.max().filter(|queue| *queue > scenario.cache.round_trip)
}

fn leader(run: &Run) -> Option<Crowd> {
    run.crowd.filter(|crowd| crowd.share >= LEADING_SHARE)
}

/// Goes by the key that had the most work in flight, and by what had happened just before.
fn crowding(scenario: &Scenario, run: &Run) -> Option<String> {
    let crowd = run.crowd?;
    let class = crowd.class.checked_sub(1).and_then(|class| scenario.classes.get(class));
    let occasion = occasion(scenario, crowd.at);
    let Some(crowd) = leader(run) else {
        let busiest = run.classes.iter().zip(scenario.class_names());
        let busiest = busiest.max_by(|a, b| a.0[Metric::DbQueries].total_cmp(&b.0[Metric::DbQueries]));
        let mostly = busiest.map_or(String::new(), |(_, name)| format!(", most of them of `{name}`,"));
        return Some(format!("the misses of many keys{mostly} added up{occasion}"));
    };
    if let Some(class) = class.filter(|class| class.kind != ClassKind::Cached) {
        return Some(format!("the queries of `{}` piled up{occasion}", class.name));
    }
    let is_written = class.map_or(scenario.traffic.write_rps, |class| class.write_rps) > 0.0
        && matches!(scenario.traffic.on_write, OnWrite::Delete | OnWrite::MarkStale);
    let is_emptied = ["flush", "restart", "deploy", "invalidate", "write", "outage", "cold"];
    let what = match () {
        _ if is_emptied.iter().any(|word| occasion.contains(word)) => "was missing",
        _ if is_written => "expired or was written",
        _ => "expired",
    };
    Some(format!("{} {what}{occasion}", key_name(scenario, crowd.class, crowd.key)))
}

/// ` after the flush event`, ` at the peak`, or nothing.
fn occasion(scenario: &Scenario, at: Time) -> String {
    let recent = scenario.events.iter().filter_map(|event| {
        let At::Time(first) = event.at else { return None };
        let began = first + event.every.map_or(Time::ZERO, |every| (at - first).floor_to(every.mean()));
        let ends = began + event.kind.lasts() + AFTERMATH;
        let is_recent = first <= at && at < ends && !matches!(event.kind, EventKind::Expire { .. });
        is_recent.then_some((began, &event.kind))
    });
    let rate = scenario.traffic.planned_rate(scenario.duration);
    let mean = rate.expected(Time::ZERO, scenario.duration) / scenario.duration.as_secs();
    let is_peak = rate.rps_at(at) > 1.1 * mean && rate.rps_at(at) > 0.8 * rate.highest(scenario.duration);
    match recent.max_by_key(|(began, _)| *began) {
        Some((_, kind)) if kind.lasts() > Time::ZERO => format!(" during the {} event", kind.name()),
        Some((_, kind)) => format!(" after the {} event", kind.name()),
        None if scenario.start == Start::Cold && at < AFTERMATH => " after the cold start".into(),
        None if is_peak => " at the peak".into(),
        None => String::new(),
    }
}
