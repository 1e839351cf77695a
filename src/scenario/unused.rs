//! Values that the user set and that act on nothing.

use super::{Class, ClassKind, Contender, Curve, EventKind, Limits, Metric, OnTimeout};
use super::{Page, Scenario, Start};
use crate::engine::Time;
use crate::schema::{Detail, write_keys};
use crate::strategy::{Early, Lock, OnError, Parts};
use std::fmt;
use toml::Table;

/// A key that was set, and changes nothing. It prints as a sentence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnusedKey {
    /// As `--set` takes it.
    pub path: String,
    /// Why it has no effect.
    pub reason: String,
}

impl fmt::Display for UnusedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has no effect: {}.", self.path, self.reason)
    }
}

/// The keys that are set in some of these scenarios and act in none. With `drills`, any event may happen too.
pub fn unused_keys<'a>(scenarios: impl IntoIterator<Item = &'a Scenario>, drills: bool) -> Vec<UnusedKey> {
    let uses: Vec<Use> =
        scenarios.into_iter().flat_map(|scenario| Audit { scenario, drills }.uses()).collect();
    let mut unused: Vec<UnusedKey> = Vec::new();
    for Use { path, reason, .. } in uses.iter().filter(|it| !it.acts) {
        let acts_elsewhere = || uses.iter().any(|other| other.acts && other.path == *path);
        if unused.iter().all(|other| other.path != *path) && !acts_elsewhere() {
            unused.push(UnusedKey { path: path.clone(), reason: reason.clone() });
        }
    }
    unused
}

/// What keeps a figure within this limit under any strategy, if anything does.
pub(crate) fn why_unbreakable(scenario: &Scenario, metric: Metric, most: f64) -> Option<String> {
    Audit { scenario, drills: true }.obstacle(metric, most)
}

/// A key that was set.
struct Use {
    path: String,
    acts: bool,
    reason: String,
}

/// Some keys, whether they act, and what they lack if not.
type Rule = (&'static str, bool, &'static str);

/// The rules about keys that are in `stated`.
fn uses(prefix: &str, stated: &Table, rules: &[Rule]) -> Vec<Use> {
    let keys =
        rules.iter().flat_map(|(keys, acts, reason)| keys.split(' ').map(move |key| (key, *acts, reason)));
    let is_stated = |key: &str| match key.split_once('.') {
        Some((table, key)) => stated.get(table).is_some_and(|table| table.get(key).is_some()),
        None => stated.contains_key(key),
    };
    let to_use = |(key, acts, reason): (&str, bool, &&str)| Use {
        path: format!("{prefix}{key}"),
        acts,
        reason: reason.to_string(),
    };
    keys.filter(|(key, ..)| is_stated(key)).map(to_use).collect()
}

struct Audit<'a> {
    scenario: &'a Scenario,
    drills: bool,
}

impl Audit<'_> {
    fn uses(&self) -> Vec<Use> {
        let scenario = self.scenario;
        let mut all = uses("", &scenario.table(Detail::Stated), &self.system_rules());
        all.extend(self.limits("", &scenario.limits));
        all.extend(self.limits("traffic.", &scenario.traffic.limits));
        all.extend(self.strategies(scenario.traffic.strategy.as_slice(), |_| "traffic.strategy.".into()));
        for class in &scenario.classes {
            let prefix = format!("class.{}.", class.name);
            let is_cached = class.kind != ClassKind::Uncached;
            let rules = [
                ("zipf", class.keys > 1, "the class has only one key"),
                ("weight write_rps", is_cached, "the class is not cached"),
            ];
            all.extend(uses(&prefix, &write_keys(class, &Class::default(), Detail::Stated), &rules));
            all.extend(self.limits(&prefix, &class.limits));
            all.extend(self.strategies(class.strategy.as_slice(), |_| format!("{prefix}strategy.")));
        }
        for page in &scenario.pages {
            let rules =
                [("batch", page.reads.iter().any(|(_, count)| *count > 1), "it reads one key of each class")];
            let stated = write_keys(page, &Page::default(), Detail::Stated);
            all.extend(uses(&format!("page.{}.", page.name), &stated, &rules));
            all.extend(self.limits(&format!("page.{}.", page.name), &page.limits));
        }
        all.extend(self.strategies(&scenario.strategies, |strategy| format!("strategy.{}.", strategy.name)));
        all
    }

    fn may_happen(&self, is_such: impl Fn(&EventKind) -> bool) -> bool {
        self.drills || self.scenario.events.iter().any(|event| is_such(&event.kind))
    }

    fn has_writes(&self) -> bool {
        let Scenario { traffic, classes, .. } = self.scenario;
        traffic.write_rps > 0.0
            || traffic.recording.is_some()
            || classes.iter().any(|class| class.write_rps > 0.0)
            || self.may_happen(|kind| matches!(kind, EventKind::Write { .. } | EventKind::Invalidate { .. }))
    }

    fn system_rules(&self) -> [Rule; 13] {
        let Scenario { traffic, cache, db, app, .. } = self.scenario;
        let reconnects = (app.timeout.is_some() && app.on_timeout == OnTimeout::Orphan)
            || db.idle_timeout.is_some()
            || self.may_happen(|kind| {
                matches!(kind, EventKind::Restart { .. } | EventKind::Crash { .. } | EventKind::Scale { .. })
            });
        let redis_fails = cache.timeout.is_some()
            || self.may_happen(|kind| {
                matches!(kind, EventKind::Failover { .. } | EventKind::CacheOutage { .. })
            });
        [
            // A saved scenario states the default exponent.
            (
                "traffic.zipf",
                traffic.keys > 1 || traffic.zipf == Some(1.0),
                "there is only one key; set traffic.keys",
            ),
            ("traffic.think", traffic.clients.is_some(), "there are no traffic.clients"),
            (
                "traffic.curve_unit traffic.curve_column",
                matches!(traffic.curve, Some(Curve::File(_))),
                "traffic.curve is no file",
            ),
            (
                "traffic.time_column traffic.count_column",
                traffic.trace.is_some() || matches!(traffic.curve, Some(Curve::File(_))),
                "the traffic comes from no file",
            ),
            (
                "traffic.key_column traffic.operation_column traffic.include traffic.exclude",
                traffic.trace.is_some(),
                "there is no traffic.trace",
            ),
            (
                "traffic.on_write db.replica_lag",
                self.has_writes(),
                "nothing is written; set traffic.write_rps",
            ),
            ("traffic.weight", cache.capacity.is_some(), "cache.capacity is \"none\""),
            ("cache.eviction", cache.max_keys.is_some(), "there is no cache.max_keys"),
            ("cache.breaker", redis_fails, "no command fails, as there is no cache.timeout"),
            ("db.reconnect", reconnects, "no query is orphaned"),
            (
                "db.idle_timeout",
                db.max_connections.is_some() || db.reconnect > Time::ZERO,
                "there is no db.max_connections or db.reconnect",
            ),
            ("app.on_timeout", app.timeout.is_some(), "there is no app.timeout"),
            ("app.retry_backoff app.retry_jitter", app.retries > 0, "app.retries is 0"),
        ]
    }

    fn part_rules(&self, parts: &Parts) -> [Rule; 27] {
        let Scenario { app, classes, start, .. } = self.scenario;
        let is_set = |span: crate::strategy::Span| span.of(self.scenario.cache.ttl) > Time::ZERO;
        let keeps_stale = is_set(parts.stale_for);
        let has_old_value = keeps_stale || parts.early != Early::None;
        let (locks, is_local) = (parts.lock != Lock::None, parts.local_ttl.is_some() || !parts.shared);
        let starts_cold = *start == Start::Cold
            || self.may_happen(|kind| matches!(kind, EventKind::Restart { .. } | EventKind::Deploy { .. }));
        let has_fleet_lock = matches!(parts.lock, Lock::Fleet | Lock::Both);
        let warms = parts.warm_keys > 0;
        [
            ("jitter_step", is_set(parts.jitter), "there is no `jitter`"),
            (
                "negative_ttl",
                classes.iter().any(|class| class.kind == ClassKind::Absent),
                "no class is of kind \"absent\"",
            ),
            ("expiry_rounds", parts.expiry_step.is_some(), "there is no `expiry_step`"),
            (
                "expiry_slack",
                parts.expiry_step.or(parts.ttl_step).is_some(),
                "there is no `expiry_step` or `ttl_step`",
            ),
            ("local_expiry", parts.local_ttl.is_some(), "there is no `local_ttl`"),
            ("local_keys local_invalidation", is_local, "there is no local cache"),
            ("beta delta", parts.early == Early::Exponential, "`early` is not \"exponential\""),
            (
                "early_window",
                matches!(parts.early, Early::Uniform | Early::Threshold),
                "`early` is not \"uniform\" or \"threshold\"",
            ),
            ("early_chance", parts.early == Early::Linear, "`early` is not \"linear\""),
            ("stale_copy extend_for", keeps_stale, "there is no `stale_for`"),
            (
                "refresh soft_timeout",
                has_old_value,
                "without `stale_for` or `early`, no reader has an old value",
            ),
            (
                "detach",
                app.timeout.is_some() && app.on_timeout != OnTimeout::Finish,
                "no timeout stops a load",
            ),
            ("lock_covers lock_hits recheck wait_limit lock_stripes", locks, "there is no `lock`"),
            ("losers", locks && has_old_value, "it needs a `lock`, and `stale_for` or `early`"),
            (
                "lock_ttl_factor signalled poll_for poll_limit owner_check",
                has_fleet_lock,
                "there is no fleet lock",
            ),
            (
                "lock_ttl",
                has_fleet_lock && parts.lock_ttl_factor.is_none(),
                if has_fleet_lock { "`lock_ttl_factor` replaces it" } else { "there is no fleet lock" },
            ),
            (
                "poll poll_backoff poll_max poll_jitter",
                has_fleet_lock && !parts.signalled,
                if has_fleet_lock { "waiters are `signalled`" } else { "there is no fleet lock" },
            ),
            (
                "late_unlock_fails",
                has_fleet_lock && parts.owner_check,
                "it needs a fleet lock and `owner_check`",
            ),
            ("fleet_lock_covers", parts.lock == Lock::Both, "`lock` is not \"both\""),
            ("early", !parts.locks_hits(), "under `lock_hits`, no read refreshes early"),
            ("needs_redis", parts.shared, "there is no Redis"),
            (
                "on_leader_error fair_lock",
                matches!(parts.lock, Lock::Instance | Lock::Both),
                "there is no instance lock",
            ),
            (
                "on_wait_limit",
                locks && (parts.wait_limit.is_some() || parts.poll_limit.is_some()),
                "it needs a `lock` and a `wait_limit`",
            ),
            ("fenced", self.has_writes(), "nothing is written"),
            (
                "backoff",
                matches!(parts.on_error, OnError::BackOff | OnError::FailSafe),
                "`on_error` does not back off",
            ),
            (
                "warm_keys",
                starts_cold || parts.refresh_every.is_some(),
                "there is no cold start, restart or deploy",
            ),
            ("warm_concurrency ready", warms, "there are no `warm_keys`"),
        ]
    }

    /// One `--set` may cover every strategy, so a value counts as used if any strategy with that value uses it.
    fn strategies(&self, strategies: &[Contender], prefix: impl Fn(&Contender) -> String) -> Vec<Use> {
        let values: Vec<Table> =
            strategies.iter().map(|it| write_keys(&it.parts, &it.parts, Detail::All)).collect();
        let rules: Vec<_> = strategies.iter().map(|it| self.part_rules(&it.parts)).collect();
        let mut all = Vec::new();
        for (index, strategy) in strategies.iter().enumerate() {
            let stated = write_keys(&strategy.parts, &strategy.preset.parts(), Detail::Stated);
            for Use { path: key, reason, .. } in uses("", &stated, &rules[index]) {
                let alike: Vec<usize> =
                    (0..strategies.len()).filter(|other| values[*other][&key] == stated[&key]).collect();
                let acts_in = |other: &usize| {
                    strategies[*other].is_custom()
                        || rules[*other]
                            .iter()
                            .any(|(keys, acts, _)| *acts && keys.split(' ').any(|it| it == key))
                };
                let is_for_all = alike.len() > 1 && alike.len() == strategies.len();
                let path = if is_for_all { format!("strategy.{key}") } else { prefix(strategy) + &key };
                all.push(Use { path, acts: alike.iter().any(acts_in), reason });
            }
        }
        all
    }

    fn obstacle(&self, metric: Metric, most: f64) -> Option<String> {
        use Metric::*;
        let app = &self.scenario.app;
        match metric {
            _ if metric.is_share() && most >= 1.0 => {
                Some("it is never over 1; \"none\" lifts a limit".into())
            }
            MeanMs | P50Ms | P99Ms | P999Ms | MaxMs | WorstP99Ms => {
                let timeout = app.timeout.filter(|timeout| app.retries == 0 && timeout.as_ms() <= most)?;
                Some(format!("clients give up after app.timeout, {timeout}"))
            }
            PeakDbRunning if app.on_timeout != OnTimeout::Orphan && self.scenario.events.is_empty() => {
                let apart: f64 =
                    self.scenario.classes.iter().filter_map(|class| class.pool).map(f64::from).sum();
                let all = f64::from(self.scenario.db.pool) * f64::from(app.instance_count()) + apart;
                let all = self.scenario.db.pooler.map_or(all, |pooler| all.min(pooler.into()));
                (all <= most).then(|| format!("there are only {all} connections"))
            }
            PeakWorkerWaiting if app.workers.is_none() => Some("there is no limit on app.workers".into()),
            ObservedError if self.scenario.observed.is_none() => Some("there is no [observed]".into()),
            Outdated | MaxOutdatedS if !self.has_writes() => Some("nothing is written".into()),
            _ => None,
        }
    }

    /// Finds the limits that no strategy could break.
    fn limits(&self, prefix: &str, limits: &Limits) -> Vec<Use> {
        let to_use = |(metric, most): (&Metric, &f64)| {
            let reason: Option<String> = self.obstacle(*metric, *most);
            Use {
                path: format!("{prefix}limits.{metric}"),
                acts: reason.is_none(),
                reason: reason.unwrap_or_default(),
            }
        };
        limits.iter().filter(|(_, most)| most.is_finite()).map(to_use).collect()
    }
}
