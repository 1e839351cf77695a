//! The standard troubles, each derived from the user's own scenario.

use super::verdict::{Effort, MOST_RUNS, Telling, with_independent_requests};
use super::{Profile, Runner, Trial};
use crate::engine::{Time, mins, secs};
use crate::error::{Error, Result, unknown};
use crate::scenario::{ClassKind, Event, EventKind, Holds, Metric, Piece, Scenario, Start};
use crate::scenario::{limits_in_force, shared_limits};
use crate::schema::{LONGEST_RUN, MOST_INSTANCES};
use crate::simulation::Watch;
use std::fmt;
use std::str::FromStr;

/// How many times the traffic of a spike, and the query time of a slow database.
const FACTOR: f64 = 5.0;
/// The runs spread an expiry over this span, since `worst_p99_ms` depends on where in its second a herd falls.
const SPREAD: Time = secs(1);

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
    RedisOutage "redis-outage" "For 10 s Redis refuses every command. Requests then load for themselves or fail, as `on_error` says."
    RedisHang "redis-hang" "For 10 s Redis answers nothing."
    ScaleOut "scale-out" "The fleet doubles, with the new instances cold, and then a hottest key expires."
    AppRestart "app-restart" "Every instance loses its local cache, while Redis stays warm."
    Failover "failover" "For 10 s Redis answers nothing, and loses what is sent. Keys of each written class are written then."
}

impl Trouble {
    /// A limit on a share or a percentile holds over this much of a drill.
    pub const SPAN: Time = mins(5);

    /// The system of `own` at its busiest, with this trouble in place of its start and its events. Where a drill
    /// has a scenario for each class, this is the first.
    pub fn scenario(self, own: &Scenario) -> Result<Scenario> {
        own.validate()?;
        let first = self.scenarios(&own.with_strategies([own.strategies[0].clone()])).swap_remove(0);
        Ok(first.with_strategies(own.strategies.clone()))
    }

    /// Whether it can show anything of these strategies.
    pub(crate) fn concerns(self, own: &Scenario) -> bool {
        let mut strategies = own.strategies.iter().chain(own.pinned_strategies().flatten());
        self != Trouble::AppRestart
            || strategies.any(|each| each.parts.local_ttl.is_some() || !each.parts.shared)
    }

    /// For a scenario with one strategy. There is at least one.
    fn scenarios(self, own: &Scenario) -> Vec<Scenario> {
        let busiest = at_its_busiest(own, self == Trouble::HotKeyExpiry);
        let all = Profile::all(&busiest);
        let mut classes: Vec<_> = all.iter().filter(|class| class.ttl.is_some() && class.rps > 0.0).collect();
        // The largest herd comes first, since it is the likeliest to fail.
        let herd = |class: &Profile<'_>| class.rps * class.popularity.share(0) * class.load.as_secs().powi(2);
        classes.sort_by(|a, b| herd(b).total_cmp(&herd(a)));
        classes.extend(classes.is_empty().then_some(&all[0]));
        let longest = |time: fn(&Profile<'_>) -> Time| {
            classes.iter().map(|class| time(class)).max().unwrap_or_default()
        };
        let at = (longest(|class| class.load) * 3).floor_to(secs(1)) + secs(1);
        let a_while = (longest(|class| class.load) * 10).max(secs(10));

        let story = |events: Vec<Event>, lasts: Time| {
            let needed =
                (at + SPREAD + lasts + longest(|class| class.aftermath())).floor_to(secs(1)) + secs(1);
            Scenario { events, duration: needed.max(judged_span(own)).min(LONGEST_RUN), ..busiest.clone() }
        };
        let befalls_all =
            |at: Time, kind: EventKind| vec![story(vec![Event::new(at, kind.clone())], kind.lasts())];
        // The other event is there from the start, so that no strategy escapes by refreshing a little earlier.
        let expiry = |class: &Profile<'_>, key: u32, with: Option<EventKind>, lasts: Time| {
            let expire = Event::new(at, EventKind::Expire { key, class: class.name.into(), over: SPREAD });
            story(with.map(|kind| Event::new(Time::ZERO, kind)).into_iter().chain([expire]).collect(), lasts)
        };
        let expiries = |with: Option<EventKind>, lasts: Time| -> Vec<Scenario> {
            classes
                .iter()
                .map(|class| expiry(class, class.hottest_to_expire(own), with.clone(), lasts))
                .collect()
        };
        let (over, past_expiry) = (Some(a_while), Some(at + SPREAD + a_while));
        match self {
            Trouble::HotKeyExpiry => expiries(None, Time::ZERO),
            Trouble::MassExpiry => expiries(None, Time::ZERO)
                .into_iter()
                .map(|it| Scenario { start: Start::Warm, ..it })
                .collect(),
            Trouble::Flush => befalls_all(at, EventKind::flush()),
            Trouble::ColdRestart => vec![Scenario { start: Start::Cold, ..story(Vec::new(), Time::ZERO) }],
            Trouble::HotKeyWrite => {
                let write = |class: &&Profile<'_>| EventKind::Write { key: 1, class: class.name.into() };
                classes.iter().flat_map(|class| befalls_all(at, write(class))).collect()
            }
            Trouble::Spike => expiries(Some(EventKind::traffic(FACTOR, past_expiry)), a_while),
            Trouble::SlowDb => {
                expiries(Some(EventKind::SlowDb { factor: FACTOR, over: past_expiry }), a_while)
            }
            Trouble::DeadLockHolder => {
                let dies = |class: &&Profile<'_>| {
                    let crash = EventKind::Crash { class: class.name.into() };
                    let mut scenario = expiry(class, 1, Some(crash), class.lease().min(mins(10)));
                    excuse_one_failure(&mut scenario);
                    scenario
                };
                classes.iter().map(dies).collect()
            }
            Trouble::RedisOutage => befalls_all(at, EventKind::CacheOutage { mode: None, over }),
            Trouble::RedisHang => befalls_all(at, EventKind::CacheHang { share: 1.0, over }),
            Trouble::Failover => {
                let failover = EventKind::Failover { share: 1.0, over, loses: Time::ZERO, read_only: false };
                let written = || classes.iter().filter(|class| is_written(own, class));
                // A hot key is healed by a load that ends just after the failover, so keys of all ranks are written.
                let writes = written().flat_map(|class| {
                    let keys = (0..=class.popularity.keys().ilog2()).map(|digits| 1 << digits);
                    keys.map(|key| {
                        Event::new(at + SPREAD, EventKind::Write { key, class: class.name.into() })
                    })
                });
                // A lost delete shows once the old value has been served for longer than a limit allows.
                let ages = limits_in_force(own).into_iter().filter(|limit| limit.metric.is_an_age());
                let allowed = ages.map(|limit| Time::from_secs(limit.most)).max().unwrap_or_default();
                let kept = written().filter_map(|class| Some(class.parts.oldest_served(class.ttl?))).max();
                let events = [Event::new(at, failover)].into_iter().chain(writes).collect();
                vec![story(events, a_while + allowed.min(kept.unwrap_or_default()))]
            }
            Trouble::ScaleOut => {
                let instances = (own.app.instance_count() * 2).min(MOST_INSTANCES);
                expiries(Some(EventKind::Scale { instances }), Time::ZERO)
            }
            // At time zero no request is in flight to die with it.
            Trouble::AppRestart => {
                befalls_all(Time::ZERO, EventKind::Restart { down_for: Time::ZERO, keeps_cache: true })
            }
        }
    }
}

fn is_written(own: &Scenario, class: &Profile<'_>) -> bool {
    let writes = |event: &Event| match &event.kind {
        EventKind::Write { class: name, .. } | EventKind::Invalidate { class: name } => name == class.name,
        _ => false,
    };
    class.write_rps > 0.0 || own.events.iter().any(writes)
}

/// How long a drill must be for the limits that are no peaks.
fn judged_span(own: &Scenario) -> Time {
    let limits = limits_in_force(own);
    let has = |holds: Holds| limits.iter().any(|limit| limit.metric.holds() == holds && limit.most > 0.0);
    match () {
        _ if has(Holds::OnAverage) => Trouble::SPAN,
        _ if has(Holds::InEachStretch) => own.duration,
        _ => Time::ZERO,
    }
}

/// The system under its highest traffic, held, with its keys at random phases and none of its events.
fn at_its_busiest(own: &Scenario, is_in_a_burst: bool) -> Scenario {
    let mut busiest =
        if own.traffic.recording.is_some() { with_independent_requests(own) } else { own.clone() };
    let traffic = &busiest.traffic;
    let of_curve =
        traffic.points().iter().map(|point| point.rps / busiest.traffic.base_rps()).reduce(f64::max);
    let of_bursts = traffic.bursts.filter(|_| is_in_a_burst).map(|bursts| bursts.calm() * bursts.factor);
    let factor =
        of_curve.unwrap_or(1.0) * traffic.daily.map_or(1.0, |it| 1.0 + it.swing) * of_bursts.unwrap_or(1.0);
    let rps = (traffic.rps.is_some() || traffic.curve.is_some()).then(|| busiest.traffic.base_rps() * factor);
    busiest.pages.iter_mut().for_each(|page| page.rps *= factor);
    let traffic = &mut busiest.traffic;
    traffic.bursts = traffic.bursts.filter(|_| !is_in_a_burst);
    (traffic.rps, traffic.daily, traffic.curve) = (rps, None, None);
    (traffic.rates, traffic.curve_unit, traffic.curve_column) = (None, None, None);
    let piece = Some(Piece { of: own.duration, ..Piece::default() });
    Scenario { start: Start::Steady, events: Vec::new(), observed: None, piece, ..busiest }
}

impl Runner<'_> {
    /// Judges a scenario's one strategy in a trouble.
    pub(super) fn drill(
        &self,
        own: &Scenario,
        trouble: Trouble,
        effort: Effort,
        watch: &Watch,
    ) -> Result<Trial> {
        let telling = |scenario: Scenario| {
            scenario.validate().map_err(|error| error.at(format_args!("in the {trouble} drill")))?;
            let least_runs = if scenario.pass_share < 1.0 { scenario.runs } else { 1 };
            Ok(Telling { scenario: scenario.into(), least_runs, most_runs: MOST_RUNS, is_brief: true })
        };
        let tellings: Vec<Telling> =
            trouble.scenarios(own).into_iter().map(telling).collect::<Result<_>>()?;
        self.judge_story(&tellings, effort, watch)
    }
}

/// The request that dies is the trouble itself, and not the strategy's fault.
fn excuse_one_failure(scenario: &mut Scenario) {
    let requests = scenario.mean_rps() * scenario.duration.as_secs();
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
