//! What a search turns, and to which values, unless it is told otherwise.

use crate::analysis::Profile;
use crate::analysis::Trouble;
use crate::analysis::sweep::Vary;
use crate::engine::{Time, mins, ms, secs};
use crate::scenario::{ClassKind, EventKind, Metric, OnTimeout, OnWrite, Scenario, Start};
use crate::scenario::{limit_of_class, limits_in_force};
use crate::strategy::Span;
use std::fmt::Display;

/// No more keys are warmed than can be loaded in about this time.
const LONGEST_WARMING: Time = mins(5);

/// What a scenario and its drills give a cure to work on.
struct Ills<'a> {
    scenario: &'a Scenario,
    drills: &'a [Trouble],
}

impl Ills<'_> {
    fn has(&self, troubles: &[Trouble], is_it: fn(&EventKind) -> bool) -> bool {
        troubles.iter().any(|trouble| self.drills.contains(trouble))
            || self.scenario.events.iter().any(|event| is_it(&event.kind))
    }

    fn starts_empty(&self) -> bool {
        let restarts =
            |kind: &EventKind| matches!(kind, EventKind::Restart { .. } | EventKind::Deploy { .. });
        self.scenario.start == Start::Cold || self.has(&[Trouble::ColdRestart], restarts)
    }

    fn is_written(&self) -> bool {
        let Scenario { traffic, classes, .. } = self.scenario;
        traffic.write_rps > 0.0
            || traffic.recording.as_ref().is_some_and(|trace| trace.writes() > 0)
            || classes.iter().any(|class| class.write_rps > 0.0)
            || self.has(&[Trouble::HotKeyWrite], |kind| {
                matches!(kind, EventKind::Write { .. } | EventKind::Invalidate { .. })
            })
    }

    fn is_limited(&self, is_it: impl Fn(Metric, f64) -> bool) -> bool {
        limits_in_force(self.scenario).iter().any(|limit| is_it(limit.metric, limit.most))
    }

    /// Whether a request may be turned away.
    fn may_fail(&self) -> bool {
        let forbids = |metric, most| matches!(metric, Metric::Failed | Metric::FailedShare) && most == 0.0;
        !self.is_limited(forbids)
    }
}

/// The usual values, the preferred one first. Parts that could do nothing in this scenario are left out.
/// `scenario` has look-aside caching as its one strategy.
pub(super) fn usual(scenario: &Scenario, ttl: Time, drills: &[Trouble]) -> Vec<Vary> {
    let (ills, classes) = (Ills { scenario, drills }, Profile::all(scenario));
    let stored = || classes.iter().filter(|class| class.ttl.is_some());
    let load = stored().map(|class| class.load).max().unwrap_or_default();
    let loads = |count: f64, least: Time| round_up(load.scaled(count)).max(least);
    let stalest = (0..classes.len()).filter_map(|class| limit_of_class(scenario, class, Metric::MaxStaleS));
    let stalest = stalest.map(Time::from_secs).filter(|limit| (ms(1)..ttl).contains(limit));

    let mut windows =
        vec![Time::ZERO, loads(10.0, secs(1)).min(ttl), round_up(ttl.scaled(0.1)).min(ttl), ttl];
    windows.extend(stalest.max());
    windows.sort();
    let mut knobs = vec![
        knob("lock", ["none", "instance", "fleet", "both"]),
        knob("early", ["none", "exponential"]),
        knob("stale_for", windows),
        knob("beta", [1, 2, 4, 8]),
        knob("delta", ["query"]),
        knob("refresh", ["inline", "background"]),
        knob("lock_ttl", [loads(50.0, secs(5)), loads(10.0, secs(1)), loads(2.5, ms(200))]),
        knob("poll", [loads(0.25, ms(5)), loads(0.05, ms(1)), loads(1.0, ms(20))]),
        knob("recheck", [true]),
        knob("owner_check", [true]),
    ];
    if !scenario.has_one_key() {
        knobs.push(knob("jitter", [0.0, 5.0, 10.0, 20.0, 50.0].map(Span::Percent)));
    }
    if ills.is_written() && scenario.traffic.on_write == OnWrite::Delete {
        knobs.push(knob("stale_copy", [false, true]));
    }
    if scenario.classes.iter().any(|class| class.kind == ClassKind::Absent) {
        knobs.push(knob("negative_ttl", ["none".into(), ttl.to_string()]));
    }
    if ills.starts_empty() {
        let at_once = scenario.db.cores.min(scenario.db.pool.saturating_mul(scenario.app.instance_count()));
        let in_time =
            (LONGEST_WARMING.as_secs() / scenario.db.query.mean().as_secs() * f64::from(at_once)) as u32;
        let keys = scenario.key_counts().max().unwrap_or(1);
        let counts = [0, 100, 1000, 10_000, 100_000].into_iter().filter(|count| *count <= in_time.max(100));
        knobs.push(knob("warm_keys", counts.map(|count| count.min(keys))));
        knobs.push(knob("warm_concurrency", [at_once.min(keys).min(1000)]));
    }
    knobs.extend(for_failures(&ills, ttl, load));
    knobs.extend(for_redis(&ills, ttl));
    knobs
}

/// How many keys a timer may reload, and how many at a time. A round must end well within the TTL.
pub(super) fn timers(scenario: &Scenario, ttl: Time) -> Vec<(u32, u32)> {
    let (keys, load) = (scenario.key_counts().max().unwrap_or(1), scenario.db.query.mean());
    let with_loaders =
        |keys: u32| (keys, (f64::from(keys) * load.as_secs() / (ttl.as_secs() / 2.0)).ceil() as u32);
    let mut timers = [1, 100, 10_000].map(|count| with_loaders(keys.min(count))).to_vec();
    timers.dedup();
    timers.retain(|(_, at_once)| *at_once <= scenario.db.cores.div_ceil(2).min(1000));
    timers
}

/// The cures for loads that are cancelled, overtaken, failing, stuck or too many.
fn for_failures(ills: &Ills<'_>, ttl: Time, load: Time) -> Vec<Vary> {
    let (Scenario { app, db, .. }, mut knobs) = (ills.scenario, Vec::new());
    if app.timeout.is_some() && app.on_timeout != OnTimeout::Finish {
        knobs.push(knob("detach", [false, true]));
    }
    if ills.is_written() && ills.is_limited(|metric, _| metric.is_about_staleness()) {
        knobs.push(knob("fenced", [false, true]));
    }
    let times_out = db.pool_timeout.is_some_and(|wait| wait < secs(10));
    let refuses =
        db.rate_limit.is_some() || ills.has(&[], |kind| matches!(kind, EventKind::FailingDb { .. }));
    if db.breaker.is_none() && (refuses || times_out) {
        knobs.push(breaker("db.breaker"));
    }
    if times_out || refuses || db.is_oversubscribed(app.instance_count()) {
        knobs.push(knob("on_error", ["fail", "serve-old", "fail-safe", "back-off"]));
        knobs.push(knob(
            "backoff",
            [round_up(load * 10).max(secs(1)), round_up(ttl.scaled(0.1)).max(secs(30))],
        ));
    }
    if ills.has(&[Trouble::DeadLockHolder], |kind| matches!(kind, EventKind::Crash { .. })) {
        knobs.push(knob(
            "wait_limit",
            ["none".into(), round_up(load * 2).to_string(), round_up(load * 5).to_string()],
        ));
        knobs
            .push(knob("on_wait_limit", ["load", "fail"].into_iter().take(1 + usize::from(ills.may_fail()))));
    }
    // A load that is shed fails its request, unless there is an old value, which is of use only with many keys.
    if ills.may_fail() || !ills.scenario.has_one_key() {
        let share = db.cores.div_ceil(app.instance_count()).min(db.pool);
        knobs.push(knob("max_loads", ["none".into(), db.pool.to_string(), share.to_string()]));
    }
    knobs
}

/// The cures for a Redis that is away or busy.
fn for_redis(ills: &Ills<'_>, ttl: Time) -> Vec<Vary> {
    let (scenario, mut knobs) = (ills.scenario, Vec::new());
    let hangs = ills.has(&[Trouble::RedisHang, Trouble::Failover], |kind| {
        matches!(kind, EventKind::CacheHang { .. } | EventKind::Failover { .. })
    });
    let timeouts = [ms(100), ms(20)].map(|timeout| timeout.max(scenario.cache.round_trip * 5));
    if hangs && scenario.cache.timeout.is_none_or(|own| own > timeouts[0]) {
        let own = scenario.cache.timeout.map_or("none".into(), |own| own.to_string());
        knobs.push(Vary::list("cache.timeout", [own, timeouts[0].to_string(), timeouts[1].to_string()]));
    }
    if hangs && scenario.cache.breaker.is_none() {
        knobs.push(breaker("cache.breaker"));
    }
    let lifetimes = [secs(1).min(ttl), round_up(ttl.scaled(0.1)).max(secs(1)).min(ttl), secs(30).min(ttl)];
    let mut lifetimes = lifetimes.to_vec();
    lifetimes.sort();
    knobs.push(knob("local_ttl", ["none".into()].into_iter().chain(lifetimes.iter().map(Time::to_string))));
    if ills.is_written() && scenario.traffic.on_write != OnWrite::Ignore {
        knobs.push(knob("local_invalidation", ["none", "broadcast"]));
    }
    knobs
}

/// A short pause comes first, since the service goes unused for that long after it has recovered.
fn breaker(path: &str) -> Vary {
    Vary::list(path, ["none", r#"{ after = 5, open_for = "1s" }"#, r#"{ after = 5, open_for = "10s" }"#])
}

fn knob<T: Display + PartialEq>(key: &str, values: impl IntoIterator<Item = T>) -> Vary {
    let mut values: Vec<T> = values.into_iter().collect();
    values.dedup();
    Vary::list(format!("strategy.{key}"), values)
}

/// To 1, 2 or 5 times a power of ten.
fn round_up(time: Time) -> Time {
    let round = (0..12).flat_map(|power| [1, 2, 5].map(|digit| ms(digit * 10i64.pow(power))));
    round.into_iter().find(|round| *round >= time).unwrap_or(time)
}
