//! The rules that hold between keys. Each key's own range is in its declaration.

use super::{Arrivals, At, Class, ClassKind, Contender, Curve, Event, EventKind};
use super::{Limits, Metric, Page, Scenario, Start, Traffic};
use crate::engine::{Delay, Time, micros, ms};
use crate::error::{Error, Result, unknown};
use crate::schema::{LONGEST_LIFE, LONGEST_RUN, MOST_RPS, check_keys};
use crate::strategy::Span;
use crate::traffic::{Cycle, MOST_KEYS};
use std::collections::HashSet;
use std::fmt::Display;

const LEAST_RPS: f64 = 1e-6;
const MOST_RATE_CORNERS: i64 = 2_000_000;
const MOST_CLASSES_AND_PAGES: usize = 200;
const MOST_OCCURRENCES: i64 = 1_000_000;
const MOST_RELEASES: i64 = 10_000;

fn require(key: &str, holds: bool, message: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::about(key, message)) }
}

fn each<'a, T>(list: &str, items: &'a [T], mut check: impl FnMut(&'a T) -> Result<()>) -> Result<()> {
    (1..)
        .zip(items)
        .try_for_each(|(number, item): (u32, _)| check(item).map_err(|error| error.under(number).under(list)))
}

pub(super) fn scenario(scenario: &Scenario) -> Result<()> {
    let Scenario { cache, app, .. } = scenario;
    // The duration may come from a file, so a file that has not been read is the first thing to tell.
    has_read_its_files(&scenario.traffic).map_err(|error| error.under("traffic"))?;
    let is_read =
        scenario.observed.as_ref().is_none_or(|it| it.incident.is_some() || it.file.as_os_str().is_empty());
    require("observed.file", is_read, "has not been read; name it through the builder or an override")?;
    check_keys(scenario)?;
    traffic(scenario).map_err(|error| error.under("traffic"))?;
    for (key, timeout) in [("cache.timeout", cache.timeout), ("app.timeout", app.timeout)] {
        Error::unless_within(key, timeout, cache.round_trip + micros(1)..=LONGEST_RUN)?;
    }
    if let Some(path) = scenario.guessed.iter().find(|path| Scenario::kind_at(path).is_none()) {
        return Err(Error::about(
            "guessed",
            format!("`{path}` is no key; write its path, such as \"db.query\""),
        ));
    }

    let message = format_args!("there may be {MOST_CLASSES_AND_PAGES} classes and pages at most");
    let list = if scenario.pages.is_empty() { "class" } else { "page" };
    require(list, scenario.request_names().count() <= MOST_CLASSES_AND_PAGES, message)?;
    let mut taken = HashSet::from([Traffic::CLASS_NAME]);
    each("class", &scenario.classes, |it| name(&it.name, &mut taken).and(class(scenario, it)))?;
    each("page", &scenario.pages, |it| name(&it.name, &mut taken).and(page(scenario, it)))?;
    let mut taken = HashSet::new();
    each("strategy", &scenario.strategies, |it| name(&it.name, &mut taken).and(strategy(it, cache.ttl)))?;
    each("strategy", &scenario.strategies, |it| warming(scenario, it))?;
    each("event", &scenario.events, |it| event(scenario, it))?;
    let tails = scenario.piece.as_ref().map_or(&[][..], |piece| &piece.tails);
    each("piece.tail", tails, |it| {
        Error::unless_within("after", it.after, 0..=keys_of(scenario, &it.class)? - 1)
    })?;
    recurrences(scenario)
}

fn name<'a>(name: &'a str, taken: &mut HashSet<&'a str>) -> Result<()> {
    require("name", !name.trim().is_empty(), "is required")?;
    let is_one_line = name.chars().count() <= 100 && !name.contains(char::is_control);
    require("name", is_one_line, "must be one line of 100 characters at most")?;
    require("name", taken.insert(name), format_args!("`{name}` is taken; give each its own name"))
}

fn has_read_its_files(traffic: &Traffic) -> Result<()> {
    let unread = "has not been read; name a file through the builder or an override";
    require("trace", traffic.recording.is_some() || traffic.trace.is_none(), unread)?;
    require("curve", traffic.rates.is_some() || !matches!(traffic.curve, Some(Curve::File(_))), unread)
}

fn traffic(scenario: &Scenario) -> Result<()> {
    let (traffic, has_pages) = (&scenario.traffic, !scenario.pages.is_empty());
    let has_rate = traffic.rps.is_some() || traffic.curve.is_some();
    let replays = traffic.recording.is_some();
    let amounts = [traffic.rps.is_some(), traffic.curve.is_some(), traffic.clients.is_some(), replays];
    let stated = amounts.into_iter().filter(|stated| *stated).count();
    require(
        "rps",
        stated > 0 || has_pages,
        "is required, unless there is a curve, clients, a trace or a page",
    )?;
    require(
        "rps",
        stated < 2,
        "state only one of rps, curve, clients and trace; `scale` multiplies any of them",
    )?;
    let has_other_reads = has_pages
        || scenario.classes.iter().any(|class| class.rps != 0.0)
        || scenario.events.iter().any(|event| matches!(event.kind, EventKind::Spike { .. }));
    let message = "may be 0 only if a spike, a class or a page brings the reads";
    require("rps", traffic.rps != Some(0.0) || has_other_reads, message)?;
    rate(scenario, "rps", traffic.rps.filter(|rps| *rps != 0.0))?;
    for (key, stated) in [("speed", traffic.speed != 1.0), ("loop", traffic.looped)] {
        require(key, replays || !stated, "needs a trace")?;
    }
    let fits = has_rate || traffic.mean_rps(scenario.duration) <= MOST_RPS;
    require("scale", fits, "gives over 100 million RPS")?;
    let shapes = [("bursts", traffic.bursts.is_some()), ("daily", traffic.daily.is_some())];
    for (key, is_stated) in shapes {
        require(key, has_rate || stated == 0 || !is_stated, "needs `rps`, a curve or only pages")?;
    }
    require("arrivals", has_rate || traffic.arrivals == Arrivals::Poisson, "needs `rps` or a curve")?;
    shape(traffic, scenario.duration)?;
    popularity(traffic)?;
    own_limits(&traffic.limits)?;
    pinned(traffic.strategy.as_ref(), scenario.cache.ttl)
}

fn rate(scenario: &Scenario, key: &str, rps: impl Into<Option<f64>>) -> Result<()> {
    Error::unless_within(key, rps, LEAST_RPS..=MOST_RPS / scenario.traffic.scale)
}

fn shape(traffic: &Traffic, duration: Time) -> Result<()> {
    let points = traffic.points();
    let has_traffic = traffic.curve.is_none() || points.iter().any(|point| point.rps != 0.0);
    require("curve", has_traffic, "needs a point with a rate above zero")?;
    require("curve", points.len() as i64 <= MOST_RATE_CORNERS, "may have two million points at most")?;
    each("curve", points, |point| {
        Error::unless_within("rps", point.rps, 0.0..=MOST_RPS / traffic.scale)?;
        Error::unless_within("at", point.at, Time::ZERO..=LONGEST_LIFE)
    })?;
    require("curve", points.is_sorted_by_key(|point| point.at), "must be in order of time")?;
    let corners = traffic.bursts.map_or(0, |bursts| 2 * duration.steps_of(bursts.length + bursts.gap));
    require("bursts", corners <= MOST_RATE_CORNERS, "there may be a million in a run at most")?;
    let shortest = duration.scaled(Cycle::CORNERS as f64 / MOST_RATE_CORNERS as f64).max(ms(1));
    Error::unless_within("daily.period", traffic.daily.map(|cycle| cycle.period), shortest..=LONGEST_RUN)
}

fn popularity(traffic: &Traffic) -> Result<()> {
    let Traffic { keys, zipf, hottest_share, top_shares, .. } = traffic;
    Error::unless_within("hottest_share", *hottest_share, 1.0 / f64::from(*keys)..=1.0)?;
    let not_both = "state it or hottest_share, not both";
    require("zipf", zipf.is_none() || hottest_share.is_none(), not_both)?;
    if let Some(&(count, share)) = top_shares.last() {
        require("top_shares", hottest_share.is_none(), not_both)?;
        let from_none = [(0, 0.0)].iter().chain(top_shares);
        let rises = from_none.is_sorted_by(|above, next| above.0 < next.0 && above.1 < next.1);
        let message = "must rise in keys and in share, up to 1, like [[1, 0.3], [100, 0.8]]";
        require("top_shares", rises && share <= 1.0, message)?;
        let leaves_some = count < *keys || (count, share) == (*keys, 1.0);
        require("top_shares", leaves_some, "must leave some of `keys` for the rest of the traffic")?;
    }
    let states_keys = *keys > 1 || zipf.or(*hottest_share).is_some();
    let message = "brings its own keys; leave out keys, zipf and hottest_share";
    require("trace", traffic.recording.is_none() || !states_keys, message)
}

fn own_limits(limits: &Limits) -> Result<()> {
    let message = "is a figure of the whole system, so it belongs in [limits]";
    let stray = limits.keys().find(|metric| !Metric::PER_CLASS.contains(metric));
    stray.map_or(Ok(()), |metric| Err(Error::about(format!("limits.{metric}"), message)))
}

fn class(scenario: &Scenario, class: &Class) -> Result<()> {
    let spikes =
        |event: &Event| matches!(&event.kind, EventKind::Spike { class: to, .. } if *to == class.name);
    let is_read = class.rps != 0.0
        || scenario.pages.iter().any(|page| page.reads_of(&class.name) > 0)
        || scenario.events.iter().any(spikes);
    require("rps", is_read, "is required, unless a page or a spike reads this class")?;
    rate(scenario, "rps", Some(class.rps).filter(|rps| *rps != 0.0))?;
    let in_all: u64 = scenario.classes.iter().map(|class| u64::from(class.keys)).sum();
    let fits = in_all + u64::from(scenario.traffic.keys) <= MOST_KEYS.into();
    require("keys", fits, format_args!("all classes together may have {MOST_KEYS} keys at most"))?;
    let message = "is for cached classes only; absent keys are cached for the strategy's `negative_ttl`";
    require("ttl", class.ttl.is_none() || class.kind == ClassKind::Cached, message)?;
    let is_uncached = class.kind == ClassKind::Uncached;
    require("pool", class.pool.is_none() || is_uncached, "is for uncached classes only")?;
    require("strategy", class.strategy.is_none() || !is_uncached, "an uncached class has none")?;
    own_limits(&class.limits)?;
    pinned(class.strategy.as_ref(), scenario.cache.ttl)
}

fn page(scenario: &Scenario, page: &Page) -> Result<()> {
    rate(scenario, "rps", page.rps)?;
    require("reads", !page.reads.is_empty(), "is required, such as { product = 4, nav = 1 }")?;
    let mut seen = HashSet::new();
    for (name, _) in &page.reads {
        let key = format!("reads.{name}");
        keys_of(scenario, name).map_err(|error| error.under(&key))?;
        require(&key, seen.insert(name), "is there twice")?;
        let is_apart = scenario.classes.iter().any(|class| class.name == *name && class.pool.is_some());
        require(&key, !is_apart, "has a `pool`, so it runs in processes that serve no pages")?;
    }
    let (in_all, most) = (page.reads.iter().map(|(_, count)| count).sum::<u32>(), Page::MOST_READS);
    require("reads", in_all <= most, format_args!("a page may read {most} keys at most, not {in_all}"))?;
    own_limits(&page.limits)
}

fn keys_of(scenario: &Scenario, class: &str) -> Result<u32> {
    let found = scenario.class_names().zip(scenario.key_counts()).find(|(name, _)| *name == class);
    found.map(|(_, count)| count).ok_or_else(|| Error::new(unknown("class", class, scenario.class_names())))
}

fn pinned(pinned: Option<&Contender>, ttl: Time) -> Result<()> {
    pinned.map_or(Ok(()), |it| strategy(it, ttl).map_err(|error| error.under("strategy")))
}

fn strategy(Contender { parts, .. }: &Contender, cache_ttl: Time) -> Result<()> {
    let span = |key, span: Option<Span>, of: Time, least: Time| {
        Error::unless_within(key, span.map(|span| span.of(of)), least..=LONGEST_LIFE)
    };
    span("ttl", Some(parts.ttl), cache_ttl, ms(1))?;
    let ttl = parts.ttl.of(cache_ttl);
    span("jitter", Some(parts.jitter), ttl, Time::ZERO)?;
    span("early_window", Some(parts.early_window), ttl, Time::ZERO)?;
    span("stale_for", Some(parts.stale_for), ttl, Time::ZERO)?;
    span("local_ttl", parts.local_ttl, ttl, ms(1))?;
    span("refresh_every", parts.refresh_every, ttl, ms(1))?;
    let message = "is for a cache in front of Redis; with `shared = false`, `ttl` is the local one";
    require("local_ttl", parts.local_ttl.is_none() || parts.shared, message)?;
    let message = "reloads the warmed keys, so it needs `warm_keys`";
    require("refresh_every", parts.refresh_every.is_none() || parts.warm_keys > 0, message)
}

/// Warmed keys all take memory at once: 24 bytes in Redis, and ten times that in an instance's own cache.
fn warming(scenario: &Scenario, compared: &Contender) -> Result<()> {
    let of_class = |(keys, pinned): (u32, Option<&Contender>)| {
        let parts = &pinned.unwrap_or(compared).parts;
        let instances = u64::from(scenario.app.instance_count());
        let copies =
            if parts.shared { 1 + 10 * u64::from(parts.local_ttl.is_some()) } else { 10 * instances };
        u64::from(keys.min(parts.warm_keys)) * (1 + u64::from(parts.stale_copy)) * copies
    };
    let rows: u64 = scenario.key_counts().zip(scenario.pinned_strategies()).map(of_class).sum();
    let message =
        "may warm 80 million keys in all; a stale copy counts too, and a copy in an instance counts as ten";
    require("warm_keys", rows <= 80_000_000, message)
}

fn event(scenario: &Scenario, event: &Event) -> Result<()> {
    let Scenario { duration, strategies, cache, .. } = scenario;
    let at = match event.at {
        At::Time(at) => at,
        At::Clock(_) => {
            return require(
                "at",
                false,
                "a time of day must be set through a file, the builder or an override",
            );
        }
        At::Expiry if scenario.start == Start::Steady => Time::ZERO,
        At::Expiry => strategies.iter().map(|one| one.parts.ttl.of(cache.ttl)).max().unwrap_or_default(),
    };
    let message = format_args!("must be before the run ends at {duration}, but comes at {at}");
    // One that recurs may begin later, since a verdict looks further than the run.
    let every = event.every.map(Delay::mean);
    require("at", (Time::ZERO..every.map_or(*duration, |_| LONGEST_RUN)).contains(&at), message)?;
    let keys_of = |class: &str| keys_of(scenario, class).map_err(|error| error.under("class"));
    let lasts = |over: &Option<Time>| {
        let ends_in_time = every.is_none_or(|every| over.is_some_and(|over| over <= every));
        require(
            "over",
            ends_in_time,
            "must be a time of at most `every`, so that the event ends before it recurs",
        )
    };
    match &event.kind {
        EventKind::Spike { class, .. } | EventKind::Invalidate { class } | EventKind::Crash { class } => {
            keys_of(class).map(drop)
        }
        EventKind::Write { key, class } => Error::unless_within("key", *key, 1..=keys_of(class)?),
        EventKind::Expire { key, class, over } => {
            require("at", event.at != At::Expiry, "must be a time")?;
            require("every", event.every.is_none(), "a key expires every TTL by itself")?;
            Error::unless_within("over", *over, Time::ZERO..=*duration - at)?;
            Error::unless_within("key", *key, 1..=keys_of(class)?)
        }
        EventKind::Traffic { factor, over, ramp, class } => {
            require(
                "ramp",
                over.is_none_or(|over| *ramp <= over),
                "is part of `over`, so it cannot be longer",
            )?;
            if let Some(name) =
                class.as_ref().filter(|name| scenario.request_names().all(|other| other != *name))
            {
                return Err(Error::about("class", unknown("class", name, scenario.request_names())));
            }
            let (least, most) = (*Traffic::SCALES.start(), (MOST_RPS / scenario.mean_rps()).clamp(1.0, 1e4));
            Error::unless_within("factor", Some(*factor).filter(|factor| *factor != 0.0), least..=most)?;
            lasts(over)
        }
        EventKind::SlowDb { over, .. }
        | EventKind::FailingDb { over, .. }
        | EventKind::CacheOutage { over, .. }
        | EventKind::CacheHang { over, .. }
        | EventKind::Failover { over, .. } => lasts(over),
        EventKind::Restart { down_for, .. } => {
            require("down_for", every.is_none_or(|every| *down_for < every), "must be less than `every`")
        }
        _ => Ok(()),
    }
}

fn recurrences(scenario: &Scenario) -> Result<()> {
    let (mut in_all, mut releases) = (0, 0);
    each("event", &scenario.events, |event| {
        let first = if let At::Time(at) = event.at { at } else { Time::ZERO };
        let left = (scenario.duration - first - Time::TICK).max(Time::ZERO);
        let times = 1 + event.every.map_or(0, |every| left.steps_of(every.mean()));
        in_all += times;
        if matches!(event.kind, EventKind::Restart { .. } | EventKind::Deploy { .. }) {
            releases += times;
        }
        let message = format_args!("a run may have {MOST_RELEASES} restarts and deploys at most");
        require("every", releases <= MOST_RELEASES, message)?;
        require("every", in_all <= MOST_OCCURRENCES, "a run may have a million events at most")
    })
}
