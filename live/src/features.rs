//! What the harness can enact. It lists what it knows, so a key that is new to the simulator is refused.

use crate::app::Query;
use crate::machine::{Cores, MOST_CONNECTIONS};
use stampede_sim::scenario::{Class, ClassKind, OnTimeout};
use stampede_sim::strategy::{Early, Lock};
use stampede_sim::{At, Contender, Delay, Error, EventKind, Preset, Result, Scenario, Start, Time, secs};
use toml::Table;

/// Keys and tables that may depart from their defaults. Those that change no run are here too.
const KEYS: &str = "duration seed runs every_request start limits pass_share strategy event class \
    traffic.rps traffic.keys traffic.zipf traffic.hottest_share traffic.write_rps \
    cache.ttl cache.round_trip cache.capacity cache.timeout cache.on_error cache.max_keys cache.eviction \
    class.name class.kind class.rps class.keys class.zipf class.ttl class.query class.write_rps class.limits \
    db.query db.cores db.cpu_share db.pool db.pool_timeout db.reconnect db.pooler db.max_connections db.idle_timeout \
    app.instances app.workers app.timeout app.on_timeout app.retries app.retry_backoff app.retry_jitter";

const PARTS: &str = "ttl jitter jitter_step beta delta stale_for stale_copy refresh \
    lock_ttl poll recheck owner_check warm_keys warm_concurrency ready";

/// Each request is kept until its run ends.
const MOST_REQUESTS: f64 = 5e6;
const MOST_KEYS: u64 = 1_000_000;
const MOST_LARGE_VALUES: u32 = 5000;

pub fn check(scenario: &Scenario) -> Result<()> {
    let [own, usual] = [scenario, &Scenario::default()].map(Table::try_from);
    check_keys("", &own.map_err(Error::new)?, &usual.map_err(Error::new)?)?;
    require(scenario.start != Start::Steady, "start", "a steady start; set it to \"warm\" or \"cold\"")?;
    for (index, strategy) in scenario.strategies.iter().enumerate() {
        check_strategy(&format!("strategy.{index}"), strategy)?;
    }
    for (index, class) in scenario.classes.iter().enumerate() {
        let key = format!("class.{index}");
        let [own, usual] = [class, &Class::default()].map(Table::try_from);
        check_keys("class.", &own.map_err(Error::new)?, &usual.map_err(Error::new)?)?;
        require(class.kind != ClassKind::Absent, &key, "absent keys")?;
        require(
            scenario.strategies.iter().all(|it| it.parts.warm_keys == 0),
            &key,
            "warming beside a class",
        )?;
    }
    let may_overflow = scenario.cache.max_keys.is_some() && scenario.start == Start::Warm;
    require(!may_overflow, "cache.max_keys", "a warm start of a Redis that can fill up")?;
    for (index, event) in scenario.events.iter().enumerate() {
        let key = format!("event.{index}");
        let is_known = match &event.kind {
            EventKind::Spike { class, .. } => class == "main",
            kind => matches!(
                kind,
                EventKind::Flush { share: 1.0, .. }
                    | EventKind::CacheHang { share: 1.0, over: Some(_) }
                    | EventKind::Failover { share: 1.0, over: Some(_), loses: Time::ZERO, read_only: false }
            ),
        };
        let known = "any event but a spike on the main class, a whole flush, or a whole hang or plain failover that ends, each once";
        require(is_known && event.every.is_none(), &key, known)?;
        require(
            event.at != At::Expiry || scenario.start == Start::Warm,
            &key,
            "\"expiry\" after a cold start",
        )?;
    }
    let kinds = || scenario.events.iter().map(|event| &event.kind);
    let freezes =
        kinds().filter(|kind| matches!(kind, EventKind::CacheHang { .. } | EventKind::Failover { .. }));
    let fails_over = kinds().any(|kind| matches!(kind, EventKind::Failover { .. }));
    let is_alone = freezes.count() == 1 && scenario.cache.max_keys.is_none();
    require(!fails_over || is_alone, "event", "a failover beside other trouble with Redis")?;
    check_size(scenario)?;
    check_connections(scenario)
}

fn check_connections(Scenario { db, app, duration, .. }: &Scenario) -> Result<()> {
    let is_plain = db.cpu_share == 0.0 && app.on_timeout == OnTimeout::Finish && db.idle_timeout.is_none();
    let beside = "a pooler beside CPU work, an idle timeout, or timeouts that stop a query";
    require(db.pooler.is_none() || is_plain, "db.pooler", beside)?;
    require(
        db.pooler.is_none_or(|size| size <= db.pool * app.instance_count()),
        "db.pooler",
        "more than the pools can use",
    )?;
    require(
        db.idle_timeout.is_none_or(|timeout| timeout < *duration),
        "db.idle_timeout",
        "one that outlasts the run",
    )?;
    let grows_in_run =
        db.max_connections.is_none_or(|most| most <= MOST_CONNECTIONS && db.idle_timeout.is_some());
    require(grows_in_run, "db.max_connections", "a limit without an `idle_timeout`, or a very high one")
}

/// A table has one size, so its scan has one time, all of it CPU work.
pub fn check_query(scenario: &Scenario, query: Query) -> Result<()> {
    let is_plain = matches!(scenario.db.query, Delay::Constant(time) if time <= secs(1))
        && scenario.db.cpu_share == 1.0
        && scenario.classes.iter().all(|class| class.query.is_none());
    require(query != Query::Scan || is_plain, "db.query", "a scan that varies, waits, or takes over a second")
}

fn require(holds: bool, key: &str, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::about(key, format!("the live harness cannot enact {what}"))) }
}

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

fn check_keys(prefix: &str, own: &Table, usual: &Table) -> Result<()> {
    for (name, value) in own {
        let (key, default) = (format!("{prefix}{name}"), usual.get(name));
        match value.as_table().zip(default.and_then(toml::Value::as_table)) {
            _ if lists(KEYS, &key) => {}
            Some((own, usual)) => check_keys(&format!("{key}."), own, usual)?,
            None => require(default == Some(value), &key, "this; leave it out")?,
        }
    }
    Ok(())
}

fn check_strategy(key: &str, strategy: &Contender) -> Result<()> {
    let parts = &strategy.parts;
    for line in strategy.departures_from(Preset::Naive) {
        let is_known = match line.split(' ').next().unwrap_or_default() {
            "early" => parts.early == Early::Exponential,
            "lock" => parts.lock != Lock::Both,
            part => lists(PARTS, part),
        };
        require(is_known, key, &format!("`{line}` of `{}`", strategy.name))?;
    }
    Ok(())
}

fn check_size(scenario: &Scenario) -> Result<()> {
    let spikes = scenario.events.iter().map(|event| match event.kind {
        EventKind::Spike { requests, .. } => requests as f64,
        _ => 0.0,
    });
    let writes =
        scenario.traffic.write_rps + scenario.classes.iter().map(|class| class.write_rps).sum::<f64>();
    let requests = (scenario.mean_rps() + writes) * scenario.duration.as_secs();
    require(requests + spikes.sum::<f64>() <= MOST_REQUESTS, "duration", "over 5 million requests in a run")?;
    require(key_count(scenario) <= MOST_KEYS, "traffic.keys", "over a million keys")?;
    let is_small = scenario.cache.max_keys.is_none_or(|keys| keys <= MOST_LARGE_VALUES);
    require(is_small, "cache.max_keys", &format!("room for over {MOST_LARGE_VALUES} keys"))?;
    let limit = format!("over {MOST_CONNECTIONS} connections, all instances together");
    require(connections(scenario) <= MOST_CONNECTIONS, "db.pool", &limit)?;
    Cores::divide(&scenario.db).map(drop)
}

pub fn key_count(scenario: &Scenario) -> u64 {
    scenario.classes.iter().map(|class| class.keys).chain([scenario.traffic.keys]).map(u64::from).sum()
}

/// The connections of one run.
pub fn connections(scenario: &Scenario) -> u32 {
    scenario.db.pool.saturating_mul(scenario.app.instance_count())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_whole_suite_can_be_enacted() {
        let files = crate::suite().unwrap();
        assert!(!files.is_empty());
        for file in files {
            super::check(&stampede_sim::Scenario::read(file, &[]).unwrap()).unwrap();
        }
    }
}
