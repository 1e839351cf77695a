//! The standard troubles, each derived from the user's own scenario.

use super::limits::shared_limits;
use super::stage::{LONGEST_FOLLOW_UP, Profile, Stager, Window, no_expiry};
use super::trial::Effort;
use super::{Runner, Stage, Trial};
use crate::engine::{Time, secs};
use crate::error::{Error, Result, unknown};
use crate::scenario::{At, ClassKind, Event, EventKind, Metric, Scenario, Start};
use crate::schema::MOST_INSTANCES;
use crate::strategy::Lock;
use std::fmt;
use std::str::FromStr;

/// How many times the traffic of a spike, and the query time of a slow database.
const FACTOR: f64 = 5.0;

macro_rules! troubles {
    ($($variant:ident $name:literal $meaning:literal)*) => {
        /// Something that happens to every cache sooner or later.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Trouble {
            $(#[doc = $meaning] $variant,)*
        }

        impl Trouble {
            /// Every trouble.
            pub const ALL: [Trouble; [$($name),*].len()] = [$(Trouble::$variant),*];

            /// Its name in tables and on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Trouble::$variant => $name,)* }
            }

            /// What happens, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Trouble::$variant => $meaning,)* }
            }
        }
    };
}

troubles! {
    HotKeyExpiry "hot-key-expiry" "Each class's hottest key expires, at the peak and in a burst too."
    MassExpiry "mass-expiry" "All keys were written at once, and now their TTL ends."
    Flush "flush" "Redis loses every key."
    ColdRestart "cold-restart" "The application starts on an empty cache."
    HotKeyWrite "hot-key-write" "Each class's hottest key is written."
    Spike "spike" "Five times the reads come, until 10 s after a hottest key expires."
    SlowDb "slow-db" "Queries take five times as long, until 10 s after a hottest key expires."
    DeadLockHolder "dead-lock-holder" "The request that reloads a class's hottest key dies with its lock. Its own failure is excused."
    RedisOutage "redis-outage" "For 10 s Redis refuses every command, so every read misses and no lock is shared."
    RedisHang "redis-hang" "For 10 s Redis answers nothing."
    ScaleOut "scale-out" "The fleet doubles, with the new instances cold, and then a hottest key expires."
    AppRestart "app-restart" "Every instance loses its local cache, while Redis stays warm."
}

impl Trouble {
    /// The system of `own` at its busiest, with this trouble in place of its start and its events. Where a drill
    /// has several [stages](Stage), such as one for each class, this is the first.
    pub fn scenario(self, own: &Scenario) -> Result<Scenario> {
        own.validate()?;
        let first = self.stages(&own.with_strategies([own.strategies[0].clone()])).swap_remove(0);
        Ok(first.scenario.with_strategies(own.strategies.clone()))
    }

    /// Whether it can show anything of these strategies.
    pub(crate) fn concerns(self, own: &Scenario) -> bool {
        let mut strategies = own.strategies.iter().chain(own.pinned_strategies().flatten());
        self != Trouble::AppRestart
            || strategies.any(|each| each.parts.local_ttl.is_some() || !each.parts.shared)
    }

    /// For a scenario with one strategy. There is at least one.
    fn stages(self, own: &Scenario) -> Vec<Stage> {
        let stager = Stager::new(own);
        let (plateau, mut stages) = (stager.schedule.plateau(), self.staged(&stager));
        if stages.is_empty() {
            stages.push(stager.expiry(&plateau, &stager.classes[0], 1));
        }
        if self == Trouble::DeadLockHolder {
            stages.iter_mut().for_each(|stage| excuse_one_failure(&mut stage.scenario));
        }
        stages
    }

    fn staged(self, stager: &Stager<'_>) -> Vec<Stage> {
        let (own, plateau) = (stager.own, stager.schedule.plateau());
        let classes = stager.by_risk(&plateau);
        let slowest =
            classes.iter().copied().max_by_key(|class| class.aftermath()).unwrap_or(&stager.classes[0]);
        let a_while = (slowest.load * 10).max(secs(10));
        let at_least = |stage: Stage, duration: Time| {
            let duration = duration.max(stage.scenario.duration);
            stage.lasting(duration)
        };
        let after = |span: Time| plateau.at + plateau.over + span + slowest.aftermath();
        // It is there from the start, so that no strategy escapes by refreshing a little earlier.
        let expiries_with = |kind: EventKind, when: &str, lasts: Time| -> Vec<Stage> {
            let mut window = Window { when: when.into(), ..plateau.clone() };
            window.scenario.events.push(Event::new(Time::ZERO, kind));
            stager.expiries(&window).map(|stage| at_least(stage, after(lasts))).collect()
        };
        let befalls_all = |at: Time, kind: EventKind, what: &str| {
            let lasts = kind.lasts().unwrap_or_default();
            let stage = stager.around_key(
                &plateau,
                slowest,
                1,
                "",
                [Event::new(at, kind), no_expiry(&plateau, slowest)],
            );
            Stage { what: Some(what.into()), key: None, ..at_least(stage, after(lasts)) }
        };
        let (over, past_expiry) = (Some(a_while), Some(plateau.at + plateau.over + a_while));
        match self {
            Trouble::HotKeyExpiry => {
                let windows = stager.schedule.burst().into_iter().chain([plateau.clone()]);
                windows.flat_map(|window| stager.expiries(&window).collect::<Vec<_>>()).collect()
            }
            Trouble::MassExpiry => stager.mass_expiries(Start::Warm, |_| plateau.clone()),
            Trouble::Flush => vec![befalls_all(plateau.at, EventKind::flush(), "Redis lost every key")],
            Trouble::ColdRestart => {
                let mut cold =
                    befalls_all(Time::ZERO, EventKind::flush(), "the application started on an empty cache");
                (cold.scenario.start, cold.scenario.events) = (Start::Cold, Vec::new());
                let warms = classes.iter().any(|class| class.parts.warm_keys > 0);
                let echo =
                    stager.mass_expiries(Start::Cold, |_| plateau.clone()).into_iter().filter(|_| warms);
                [cold].into_iter().chain(echo).collect()
            }
            Trouble::HotKeyWrite => classes.iter().map(|class| stager.write(&plateau, class)).collect(),
            Trouble::Spike => {
                let surge = EventKind::traffic(FACTOR, past_expiry);
                expiries_with(surge, " at five times the traffic", a_while)
            }
            Trouble::SlowDb => {
                let slow = EventKind::SlowDb { factor: FACTOR, over: past_expiry };
                expiries_with(slow, " while queries took five times as long", a_while)
            }
            Trouble::DeadLockHolder => {
                let stage = |class: &&Profile<'_>| {
                    let mut window = plateau.clone();
                    window
                        .scenario
                        .events
                        .push(Event::new(Time::ZERO, EventKind::Crash { class: class.name.into() }));
                    window.when = ", and the request that reloaded it died".into();
                    let lease = class
                        .ttl
                        .and_then(|ttl| class.parts.lease(ttl))
                        .filter(|_| matches!(class.parts.lock, Lock::Fleet | Lock::Both));
                    let lease = lease.unwrap_or_default().min(LONGEST_FOLLOW_UP);
                    at_least(stager.expiry(&window, class, 1), after(lease))
                };
                classes.iter().map(stage).collect()
            }
            Trouble::RedisOutage => {
                let outage = EventKind::CacheOutage { mode: None, over };
                vec![befalls_all(plateau.at, outage, "Redis refused every command")]
            }
            Trouble::RedisHang => {
                vec![befalls_all(
                    plateau.at,
                    EventKind::CacheHang { share: 1.0, over },
                    "Redis stopped answering",
                )]
            }
            Trouble::ScaleOut => {
                let instances = (own.app.instance_count() * 2).min(MOST_INSTANCES);
                expiries_with(EventKind::Scale { instances }, " after the fleet had doubled", Time::ZERO)
            }
            Trouble::AppRestart => {
                // At time zero no request is in flight to die with it.
                let restart = EventKind::Restart { down_for: Time::ZERO, keeps_cache: true };
                let mut stage = befalls_all(Time::ZERO, restart, "every instance lost its local cache");
                // Redis keeps the timed key, so it must not expire while requests come.
                let last_moment = At::Time(stage.scenario.duration - Time::TICK);
                let timed =
                    stage.scenario.events.iter_mut().filter(|it| matches!(it.kind, EventKind::Expire { .. }));
                timed.for_each(|event| event.at = last_moment);
                vec![stage]
            }
        }
    }
}

impl Runner<'_> {
    /// Judges a scenario's one strategy in a trouble.
    pub(super) fn drill(&self, own: &Scenario, trouble: Trouble, effort: &Effort) -> Result<Trial> {
        let stages = trouble.stages(own);
        let mut limited = stages[0].scenario.clone();
        limited.duration = limited.duration.max(own.duration);
        self.judge_stages(&limited, stages, effort)
    }
}

/// The request that dies is the trouble itself, and not the strategy's fault.
fn excuse_one_failure(scenario: &mut Scenario) {
    let requests = scenario.traffic.mean_rps(scenario.duration) * scenario.duration.as_secs();
    if let Some(most) = shared_limits(scenario).get(&Metric::Failed) {
        scenario.limits.insert(Metric::Failed, *most);
    }
    let of_pages = scenario.pages.iter_mut().map(|page| &mut page.limits);
    let stored = scenario.classes.iter_mut().filter(|class| class.kind != ClassKind::Uncached);
    for limits in of_pages
        .chain(stored.map(|class| &mut class.limits))
        .chain([&mut scenario.limits, &mut scenario.traffic.limits])
    {
        limits.entry(Metric::Failed).and_modify(|most| *most += 1.0);
        // Half a request more, since their number varies from run to run.
        let with_one_more = |most: &mut f64| *most = (*most + 1.5 / requests.max(1.0)).min(most.max(1.0));
        limits.entry(Metric::FailedShare).and_modify(with_one_more);
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Trouble {
    type Err = Error;

    fn from_str(name: &str) -> Result<Trouble> {
        let plain = name.trim().to_lowercase().replace(['_', ' '], "-");
        let found = Trouble::ALL.into_iter().find(|trouble| trouble.name() == plain);
        found.ok_or_else(|| Error::new(unknown("trouble", &plain, Trouble::ALL.map(Trouble::name))))
    }
}
