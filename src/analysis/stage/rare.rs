//! Stages of what happens to one key too seldom for a few hundred runs to see, yet often enough to matter.

use super::{LONGEST_FOLLOW_UP, Profile, Stage, Stager, Window, expire, no_expiry, one_read, write};
use crate::analysis::limits::limit_of_class;
use crate::engine::{Time, ms};
use crate::scenario::{Event, EventKind, Metric, OnWrite, SpikeTarget};
use crate::strategy::Refresh;

/// Each is staged if it comes once in so many TTLs. With a TTL of a minute, that is every three weeks.
const LIVES: f64 = 30_000.0;
/// Traffic that varies is near its lowest for about this share of the time.
const QUIET_SHARE: f64 = 0.1;
/// With so many reads expected in a stale window, it passes unread often enough for a few runs to see.
const READS_IN_A_SILENCE: f64 = 2.5;
/// The misses of more keys than this make runs slow, and so few.
const MANY_KEYS: u32 = 1000;

pub fn stages(stager: &Stager<'_>) -> Vec<Stage> {
    let peak = stager.schedule.peak();
    let quiet = stager.schedule.trough().unwrap_or_else(|| peak.clone());
    let of_class =
        |class| [late_store(stager, &peak, class), late_reader(stager, &quiet, class), alone(stager, class)];
    stager.classes.iter().flat_map(of_class).chain([long_silence(stager, &quiet)]).flatten().collect()
}

/// A small class's hottest key expires while the large classes are silent. They can only make it worse, and without
/// them there is time for enough runs to meet an unusually large herd.
fn alone(stager: &Stager<'_>, class: &Profile<'_>) -> Option<Stage> {
    let (own, is_large) = (stager.own, |class: &Profile<'_>| class.popularity.keys() > MANY_KEYS);
    let is_plain = own.pages.is_empty() && own.traffic.is_poisson() && !stager.needs_whole_runs;
    if !is_plain || is_large(class) || !class.is_read() || !stager.classes.iter().any(is_large) {
        return None;
    }
    let window = Window { when: ", even without the other classes".into(), ..stager.schedule.plateau() };
    let mut stage = stager.expiry(&window, class, class.hottest_to_expire()?);
    let scenario = &mut stage.scenario;
    scenario.events.retain(|event| matches!(event.kind, EventKind::Expire { .. }));
    for other in stager.classes.iter().filter(|other| other.index != class.index) {
        let cut =
            EventKind::Traffic { factor: 0.0, over: None, ramp: Time::ZERO, class: Some(other.name.into()) };
        scenario.events.push(Event::new(Time::ZERO, cut));
        // A low rate also spares the run from setting up their keys.
        match other.index.checked_sub(1).map(|index| &mut scenario.classes[index]) {
            Some(other) => (other.rps, other.write_rps) = (0.01, 0.0),
            None => (scenario.traffic.rps, scenario.traffic.write_rps) = (Some(0.01), 0.0),
        }
    }
    Some(stage)
}

/// The reads that a class expects in its quietest `span`.
fn fewest_reads(stager: &Stager<'_>, class: &Profile<'_>, span: Time) -> f64 {
    class.rps(stager.schedule.lowest_rps_over(span)) * span.as_secs()
}

/// Whether it comes often enough, if it has this chance in one TTL of the quietest traffic.
fn is_likely_when_quiet(stager: &Stager<'_>, chance: f64) -> bool {
    let is_steady = stager.schedule.is_level() && stager.own.traffic.bursts.is_none();
    chance * LIVES * if is_steady { 1.0 } else { QUIET_SHARE } >= 1.0
}

/// A quiet key goes unread until its stale window has passed, so that its next reader has to wait.
fn long_silence(stager: &Stager<'_>, window: &Window) -> Option<Stage> {
    let of_class = |class: &Profile<'_>| {
        let span = Some(class.parts.stale_for.of(class.ttl?)).filter(|span| *span > Time::ZERO)?;
        let reads = fewest_reads(stager, class, span);
        let is_likely = is_likely_when_quiet(stager, class.popularity.sum(|share| libm::exp(-reads * share)));
        is_likely.then(|| reads * class.share(class.popularity.keys()))
    };
    let classes = stager.by_risk(window).into_iter().filter_map(|class| Some((of_class(class)?, class)));
    let (reads, class) =
        classes.filter(|(reads, _)| *reads > READS_IN_A_SILENCE).min_by(|a, b| a.0.total_cmp(&b.0))?;
    // Less traffic before the run makes such a silence common, and an event restores the true rate.
    let (mut window, factor) = (window.clone(), reads / READS_IN_A_SILENCE);
    window.scenario.traffic.scale = Some(stager.own.traffic.scale / factor).filter(|scale| *scale >= 1e-4)?;
    let events = [Event::new(Time::ZERO, EventKind::traffic(factor, None)), expire(&window, class, 1)];
    let stage = stager.around_key(&window, class, class.popularity.keys(), "", events);
    Some(Stage {
        what: Some("a quiet key went unread until its stale window had passed".into()),
        key: None,
        ..stage
    })
}

/// A quiet key's value goes out of date, and the read that is to refresh it comes later than the limit on staleness.
fn late_reader(stager: &Stager<'_>, window: &Window, class: &Profile<'_>) -> Option<Stage> {
    let (ttl, parts, on_write) = (class.ttl?, class.parts, stager.own.traffic.on_write);
    let gap = Time::from_secs(limit_of_class(stager.own, class.index, Metric::MaxStaleS)?) + ms(10);
    let serves_old = parts.refresh == Refresh::Background && parts.soft_timeout.is_none();
    if !serves_old || !class.is_read() || parts.refresh_every.is_some() || gap >= parts.stale_for.of(ttl) {
        return None;
    }
    let (reads, writes) = (fewest_reads(stager, class, gap), class.write_rps * ttl.as_secs());
    let replacing = if on_write == OnWrite::Ignore { 0.0 } else { writes };
    let leaves_old = on_write == OnWrite::MarkStale || (on_write == OnWrite::Delete && parts.stale_copy);
    let after_expiry = class.popularity.sum(|share| libm::exp(-(reads + replacing) * share));
    let after_write =
        class.popularity.sum(|share| writes * share * libm::exp(-reads * share)) * f64::from(leaves_old);
    if !is_likely_when_quiet(stager, after_expiry + after_write) {
        return None;
    }
    let (window, key) = (Window { over: Time::ZERO, ..window.clone() }, class.popularity.keys());
    let mut events =
        vec![Event::new(window.at, EventKind::traffic(0.0, Some(gap))), expire(&window, class, key)];
    let what = if after_write > after_expiry {
        events.push(Event::new(window.at, EventKind::Write { key, class: class.name.into() }));
        "was written"
    } else {
        "expired"
    };
    let what = format!("{what}, and then went unread for {}", gap.to_digits(2));
    let stage = stager.around_key(&window, class, key, &what, events);
    let duration = stage.scenario.duration + gap;
    Some(stage.lasting(duration))
}

/// A write overtakes a load, which then stores the old row.
fn late_store(stager: &Stager<'_>, window: &Window, class: &Profile<'_>) -> Option<Stage> {
    let limit = |metric| limit_of_class(stager.own, class.index, metric);
    let watched = limit(Metric::MaxStaleS).or(limit(Metric::Outdated).map(|_| 0.0))?;
    let (ttl, writes) = (class.ttl?, class.write_rps * class.share(1));
    // It may happen to any key, and is staged on the hottest.
    let coldest_writes = class.write_rps * class.share(class.popularity.keys());
    let loads_in_a_life = if class.is_invalidated() {
        1.0 + writes * ttl.as_secs()
    } else {
        libm::exp(-coldest_writes * ttl.as_secs())
    };
    let is_likely = class.write_rps * class.load.as_secs() * loads_in_a_life * LIVES >= 1.0;
    if !is_likely || class.parts.fenced || stager.own.traffic.on_write == OnWrite::Ignore {
        return None;
    }
    let window = Window { over: Time::ZERO, ..window.clone() };
    let missing = if class.is_invalidated() { write(window.at, class) } else { expire(&window, class, 1) };
    let read_at = window.at + ms(2);
    let during_load = read_at + stager.own.cache.round_trip * 3 + class.load.scaled(0.5);
    let mut events =
        vec![missing, one_read(read_at, Time::ZERO, class, SpikeTarget::Hottest), write(during_load, class)];
    events.extend(class.is_invalidated().then(|| no_expiry(&window, class)));
    let stage = stager.around_key(&window, class, 1, "was written while it was being loaded", events);
    let until_mended = Time::from_secs(watched.min(10.0 / writes)).min(ttl).min(LONGEST_FOLLOW_UP * 6);
    let duration = stage.scenario.duration + until_mended;
    Some(stage.lasting(duration))
}
