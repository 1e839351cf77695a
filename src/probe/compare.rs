//! Simulates each experiment under the inferred parts, and holds the result against what was seen.

use super::experiments::{Counts, Crowd, Ending, Found, Seen};
use super::expiry::{EAGER_FILL, Expiry, READ_GAP, SHORT_TTL, SLOW_FILL};
use super::origin::FAILING_LOAD;
use crate::engine::{Time, mins, ms, secs};
use crate::error::Result;
use crate::scenario::{Builder, Contender, EventKind, Metric, OnTimeout, Scenario, Start};
use crate::simulation::{Run, simulate};
use crate::strategy::{Lock, Parts, Preset, Span, TtlFrom};
use std::fmt;
use std::ops::RangeInclusive;

/// Real times are known only roughly, so each experiment is also simulated this much shorter and longer.
const STRETCHES: [f64; 3] = [0.8, 1.0, 1.25];
const RUNS: u32 = 20;
const LATE_LOADS: f64 = 3.0;
const FILL_AT: Time = ms(100);

/// One count of one experiment.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Such as "a crowd at expiry".
    pub experiment: &'static str,
    /// Such as "loads".
    pub figure: &'static str,
    /// What the code did.
    pub seen: f64,
    /// The least and the most in the simulated runs.
    pub simulated: RangeInclusive<f64>,
    /// Whether the parts explain it.
    pub agrees: bool,
    #[serde(skip)]
    setting: String,
    #[serde(skip)]
    cause: &'static str,
}

impl Comparison {
    /// A count that never varies in the simulation must be met exactly.
    fn new(
        experiment: &'static str,
        figure: &'static str,
        seen: f64,
        simulated: &[f64],
        doubt: f64,
    ) -> Comparison {
        let [least, most] =
            [f64::min, f64::max].map(|pick| simulated.iter().copied().reduce(pick).unwrap_or(0.0));
        let margin = (most - least) / 3.0 + doubt;
        let agrees = (least - margin..=most + margin).contains(&seen);
        Comparison {
            experiment,
            figure,
            seen,
            simulated: least..=most,
            agrees,
            setting: experiment.into(),
            cause: "",
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Comparison { figure, seen, simulated, setting, cause, .. } = self;
        let [least, most] = [simulated.start(), simulated.end()].map(|end| (end * 100.0).round() / 100.0);
        let range = if least == most { least.to_string() } else { format!("{least} to {most}") };
        write!(
            f,
            "With {setting}, the {figure} were {seen}, where the nearest strategy gives {range}. {cause}"
        )
    }
}

/// A count is explained if it lies within what the readings give between them.
pub fn compare(seen: &Seen, readings: &[Parts]) -> Result<Vec<Comparison>> {
    let mut comparisons = vec![steady_reads(&seen.expiry, &as_played(seen, &readings[0], SHORT_TTL))?];
    for crowd in seen.crowds() {
        let strategies: Vec<Contender> =
            readings.iter().map(|parts| as_played(seen, parts, crowd.ttl)).collect();
        comparisons.extend(compare_crowd(crowd, seen.workers, &strategies)?);
    }
    Ok(comparisons)
}

/// Production's parts, as they were in an experiment under this TTL.
fn as_played(seen: &Seen, parts: &Parts, ttl: Time) -> Contender {
    // The experiments are timed by when each value really expires, so the simulated ones have no jitter or rounding.
    let mut parts = Parts {
        ttl: Span::Percent(100.0),
        jitter: Span::ZERO,
        expiry_step: None,
        ttl_step: None,
        ..parts.clone()
    };
    if seen.expiry.has_window() {
        parts.early_window = Span::Percent(seen.expiry.rule.1 * 100.0);
    }
    // A lease such as "the TTL and 5 s" is another share of each TTL.
    let short_lease = seen.steady_lock.as_ref().and_then(|lock| lock.lease);
    if let Some(lease) = short_lease.filter(|_| ttl == SHORT_TTL && parts.lock_ttl_factor.is_some()) {
        (parts.lock_ttl, parts.lock_ttl_factor) = (Some(lease), None);
    }
    Preset::Naive.variant("probed", |own| *own = parts)
}

fn compare_crowd(crowd: &Crowd, workers: usize, strategies: &[Contender]) -> Result<Vec<Comparison>> {
    let mut simulated = Vec::new();
    for strategy in strategies {
        // One worker may take all of a crowd, and there may be more workers than were seen.
        for (stretch, workers) in STRETCHES.into_iter().zip([1, workers, 2 * workers - 1]) {
            let (scenario, watch) = scenario(crowd, crowd.copies * workers, strategy, stretch)?;
            for run in 1..=RUNS {
                simulated.push(counts(&simulate(&scenario, strategy, run)?, crowd, &watch));
            }
        }
    }
    let strategy = &strategies[0];
    let reads = crowd.reads + usize::from(crowd.after_leader.is_some());
    let setting = format!("{} ({reads} reads in {} of the copies)", crowd.name, crowd.copies);
    let held_against = |figure, of: fn(&Counts) -> usize, doubt, [more, fewer]: [&'static str; 2]| {
        let values: Vec<f64> = simulated.iter().map(|counts| of(counts) as f64).collect();
        let compared = Comparison::new(crowd.name, figure, of(&crowd.seen) as f64, &values, doubt);
        let cause = if compared.seen > *compared.simulated.end() { more } else { fewer };
        Comparison { setting: setting.clone(), cause, ..compared }
    };
    // Without a second read, a waiter that missed just before the store takes the lock just after it.
    let is_racy =
        crowd.ending == Ending::Succeeds && strategy.parts.lock != Lock::None && !strategy.parts.recheck;
    let more_loads = match crowd.ending {
        Ending::Succeeds => "Waiters that load without another look at the cache do that.",
        Ending::Fails => "A loader that retries does that, and so do waiters that all load after an error.",
        Ending::Never | Ending::LeaderKilled => "A lease or a limit on waiting that varies does that.",
    };
    let fewer_loads =
        "A semaphore, a rate limit or a breaker does that, and so does a lock that only some reads take.";
    let failures = [
        "Waiters that give up do that, and so does a pool of connections that runs out.",
        "Code that hides errors or retries does that.",
    ];
    let old = [
        "A cache that the probe did not find does that.",
        "Code that serves them to some readers only does that.",
    ];
    let mut comparisons = vec![
        held_against(
            "loads",
            |counts| counts.loads,
            if is_racy { LATE_LOADS } else { 0.0 },
            [more_loads, fewer_loads],
        ),
        held_against("failed reads", |counts| counts.failed, 0.0, failures),
    ];
    comparisons.extend(
        (crowd.found != Found::Nothing)
            .then(|| held_against("old values served", |counts| counts.old, 0.0, old)),
    );
    Ok(comparisons)
}

/// How many of its commands time out, one after another, when a simulated read meets a frozen Redis.
pub fn timeouts_of_a_miss(parts: &Parts) -> Result<i64> {
    let (strategy, timeout) = (Preset::Naive.variant("probed", |own| *own = parts.clone()), secs(1));
    let scenario = bench(&strategy, 1, ms(1))
        .rps(1e-6)
        .timeout(mins(1))
        .duration(mins(1))
        .event(Time::ZERO, EventKind::traffic(0.0, None))
        .event(Time::ZERO, EventKind::CacheHang { share: 1.0, over: None })
        .event(FILL_AT, EventKind::spike(1, ms(1)))
        .with(|scenario| scenario.cache.timeout = Some(timeout));
    let run = simulate(&scenario.build()?, &strategy, 1)?;
    Ok((run[Metric::MaxMs] / timeout.as_ms()).round().max(1.0) as i64)
}

/// One key, and an origin that never slows.
fn bench(strategy: &Contender, copies: usize, query: Time) -> Builder {
    let origin = Scenario::builder().query(query).cores(1).cpu_share(0.0).pool(1000);
    origin.start(Start::Cold).ttl(SHORT_TTL).instances(copies as u32).strategy(strategy.clone())
}

/// The experiment as a scenario, and the time for which it was watched.
fn scenario(
    crowd: &Crowd,
    processes: usize,
    strategy: &Contender,
    stretch: f64,
) -> Result<(Scenario, RangeInclusive<Time>)> {
    // On a busy machine, each waiter's turn takes far longer than its load.
    let query = if crowd.ending == Ending::Fails && stretch > 1.0 { FAILING_LOAD * 6 } else { FAILING_LOAD };
    let slow =
        |load: Time, over| EventKind::SlowDb { factor: load.as_secs() / query.as_secs(), over: Some(over) };
    let one_read = || EventKind::spike(1, ms(1));
    let mut scenario = bench(strategy, processes, query)
        .ttl(crowd.ttl)
        .rps(1e-6)
        .timeout(mins(1))
        .on_timeout(OnTimeout::Cancel);
    scenario = scenario.event(Time::ZERO, EventKind::traffic(0.0, None));
    let began = FILL_AT
        + match crowd.found {
            Found::Nothing => Time::ZERO,
            Found::Expired(age) => {
                scenario = scenario.event(FILL_AT, one_read());
                let local = strategy.parts.local_ttl.map_or(Time::ZERO, |local| local.of(SHORT_TTL));
                age.min(SHORT_TTL.max(local) + ms(300)).max(SHORT_TTL + ms(10)) + FAILING_LOAD
            }
            Found::Fresh(left) => {
                scenario = scenario.event(Time::ZERO, slow(EAGER_FILL, secs(1))).event(FILL_AT, one_read());
                let ttl_starts =
                    if strategy.parts.ttl_from == TtlFrom::Store { EAGER_FILL } else { Time::ZERO };
                ttl_starts + SHORT_TTL - left.scaled(stretch * stretch)
            }
        };
    let came = crowd.after_leader.unwrap_or_default().max(ms(5));
    let [held, watched] =
        [crowd.held, crowd.watched].map(|time| came + (time - came).scaled(stretch).max(ms(30)));
    // The watch may have ended because of what came at its very end, so the longest one goes a little further.
    let watched = watched + if stretch > 1.0 { ms(300) } else { Time::ZERO };
    let just_before = began - ms(1);
    scenario = match crowd.ending {
        Ending::Succeeds => scenario.event(just_before, slow(held, held)),
        Ending::Fails => scenario
            .event(just_before, slow(held, held))
            .event(just_before, EventKind::FailingDb { share: 1.0, over: None }),
        Ending::Never => scenario.event(just_before, slow(watched + secs(1), watched)),
        Ending::LeaderKilled => scenario.event(began + ms(20), EventKind::crash()),
    };
    if crowd.after_leader.is_some() {
        scenario = scenario.event(began, one_read());
    }
    let came = if crowd.ending == Ending::LeaderKilled { came.max(ms(30)) } else { came };
    scenario = scenario.event(began + came, EventKind::spike(crowd.reads as u64, ms(20)));
    Ok((scenario.duration(began + watched + secs(1)).build()?, began..=began + watched))
}

fn counts(run: &Run, crowd: &Crowd, watch: &RangeInclusive<Time>) -> Counts {
    let step = run.timeline.step;
    let watched = || run.timeline.iter().filter(|(at, _)| *at + step > *watch.start() && at <= watch.end());
    Counts {
        loads: watched().map(|(_, bucket)| bucket.db_queries as usize).sum(),
        failed: watched().map(|(_, bucket)| bucket.failed as usize).sum(),
        // The whole crowd comes while the loads are held, so a hit is an old value too.
        old: if crowd.found == Found::Nothing {
            0
        } else {
            (run[Metric::Stale] + run[Metric::Hits]) as usize
        },
    }
}

fn steady_reads(expiry: &Expiry, strategy: &Contender) -> Result<Comparison> {
    let one_client = |scenario: &mut Scenario| {
        (scenario.traffic.clients, scenario.traffic.think) = (Some(1), READ_GAP.into())
    };
    let scenario = bench(strategy, 1, SLOW_FILL).duration(SHORT_TTL * 5).with(one_client).build()?;
    let mut ages = Vec::new();
    for run in 1..=RUNS * 2 {
        let timeline = simulate(&scenario, strategy, run)?.timeline;
        let mut loads = timeline.iter().filter(|(_, bucket)| bucket.db_queries > 0).map(|(at, _)| at);
        ages.extend(
            loads.next().zip(loads.next()).map(|(first, second)| (second - first - SLOW_FILL).as_secs()),
        );
    }
    ages.sort_by(f64::total_cmp);
    let middle_half = &ages[ages.len() / 4..ages.len() * 3 / 4];
    let (seen, doubt) = (expiry.median_age.floor_to(ms(10)).as_secs(), (expiry.doubt() + ms(600)).as_secs());
    let cause = "A refresh on a timer does that, and so does a TTL that is not TTL_SECONDS.";
    Ok(Comparison {
        cause,
        ..Comparison::new("steady reads", "seconds to the reload", seen, middle_half, doubt)
    })
}
