//! One expiry of one key, under traffic so thin that each request can be followed.

use super::{Comparison, Control, Runner};
use crate::engine::Time;
use crate::error::Result;
use crate::scenario::{Arrivals, ClassKind, Contender, Event, EventKind, Metric, Scenario, Start, Traffic};
use crate::simulation::{Answer, Outcome, RequestLog, Run, Watch};
use crate::strategy::Span;
use crate::traffic::Popularity;
use rayon::prelude::*;
use std::ops::Range;

/// So many requests arrive while one load runs: enough for a herd, and few enough to count.
const MOST_FOR_EACH_LOAD: f64 = 6.0;
/// The run has at most so many requests before the expiry. Some rules refresh long before it.
const MOST_BEFORE: f64 = 3000.0;
/// And at least so many on either side of it.
const LEAST_AROUND: f64 = 100.0;

/// Of so many runs, the one whose reload has the median lead is kept. Under traffic this thin, XFetch is too late in
/// one run of nine, which would give a false picture of it.
const RUNS: u32 = 11;

/// The hottest key of one class, alone on the user's system.
pub(crate) struct Expiry {
    pub class: String,
    pub scenario: Scenario,
    /// When the key is due to expire.
    pub at: Time,
    /// One for each strategy. All see the same arrivals.
    pub logs: Vec<RequestLog>,
}

impl Expiry {
    /// For the class that began the worst trouble, or else the first that the strategies apply to.
    pub fn of(comparison: &Comparison, control: &Control) -> Result<Expiry> {
        let own = &comparison.scenario;
        let pinned: Vec<_> = own.pinned_strategies().collect();
        let is_compared = |class: usize| {
            pinned[class].is_none() && (class == 0 || own.classes[class - 1].kind == ClassKind::Cached)
        };
        let worst = comparison.strategies.iter().map(|each| &each.worst);
        let worst = worst.max_by(|a, b| a.figures.compare_severity(&b.figures));
        let blamed = worst.and_then(Run::worst_incident).and_then(|incident| incident.class);
        let class = blamed.into_iter().chain(0..pinned.len()).find(|class| is_compared(*class)).unwrap_or(0);

        let mut scenario = one_key(comparison, class);
        let (rps, ttl) = (scenario.traffic.rps.unwrap_or(1.0), scenario.cache.ttl);
        let time_for = |requests: f64| Time::from_secs(requests / rps);
        let at = ttl.scaled(0.5).clamp(time_for(LEAST_AROUND), time_for(MOST_BEFORE));
        let expire = EventKind::Expire { key: 1, class: Traffic::CLASS_NAME.into(), over: Time::ZERO };
        (scenario.events, scenario.duration) = (vec![Event::new(at, expire)], at + time_for(LEAST_AROUND));

        let runner = Runner::new(control);
        let log = |strategy: &Contender| {
            let mut scenario = scenario.clone();
            // Without Redis, each instance has a value of its own that expires at a time of its own.
            scenario.app.instances = scenario.app.instances.filter(|_| strategy.parts.shared);
            let log = |number| Ok(runner.run(&scenario, strategy, number, Watch::EachRequest)?.timeline.log);
            let mut logs = (1..=RUNS).map(log).collect::<Result<Vec<RequestLog>>>()?;
            logs.sort_by_key(|log| {
                Some(log.queries.iter().map(|it| it.asked).min()? - log.values.first()?.expires_at())
            });
            Ok(logs.swap_remove(logs.len() / 2))
        };
        let logs = scenario.strategies.par_iter().map(log).collect::<Result<_>>()?;
        let class = own.class_names().nth(class).unwrap_or_default().into();
        Ok(Expiry { class, scenario, at, logs })
    }

    /// The time from one arrival to the next.
    pub fn gap(&self) -> Time {
        Time::from_secs(1.0 / self.scenario.mean_rps())
    }

    /// The answer to each request that arrived in `span`, in order. A plain hit leaves no record, but arrivals
    /// are even, so the hits are those that the log lacks.
    pub fn answers(&self, log: &RequestLog, span: &Range<Time>) -> Vec<Answer> {
        let (gap, known) = (self.gap(), log.answers.first().map_or(Time::ZERO, |it| it.arrived));
        let logged = |arrived: Time| {
            let near = arrived - gap.scaled(0.5)..arrived + gap.scaled(0.5);
            let hit =
                Answer { arrived, at: arrived + self.scenario.cache.round_trip, outcome: Some(Outcome::Hit) };
            log.answers.iter().find(|answer| near.contains(&answer.arrived)).copied().unwrap_or(hit)
        };
        let first = known + (span.start - known).floor_to(gap) + gap;
        (0..).map(|nth| first + gap * nth).take_while(|arrived| *arrived < span.end).map(logged).collect()
    }
}

/// The same cache, database and application, and no other traffic or event.
fn one_key(comparison: &Comparison, class: usize) -> Scenario {
    let (own, first) = (&comparison.scenario, &comparison.strategies[0]);
    let mut scenario =
        Scenario::default().with_strategies(comparison.strategies.iter().map(|it| it.strategy.clone()));
    (scenario.cache, scenario.db, scenario.app) = (own.cache.clone(), own.db.clone(), own.app.clone());
    (scenario.seed, scenario.start, scenario.every_request) = (own.seed, Start::Steady, true);
    // A request is known by the time at which its read begins.
    (scenario.app.retries, scenario.app.workers) = (0, None);

    let mut popularity = own.traffic.popularity();
    if let Some(class) = class.checked_sub(1).map(|index| &own.classes[index]) {
        popularity = Popularity::zipf(class.keys, class.zipf);
        scenario.db.query = class.query.unwrap_or(own.db.query);
        scenario.app.compute = class.compute.or(own.app.compute);
        if let Some(ttl) = class.ttl {
            scenario.cache.ttl = ttl;
            let has_that_ttl = |each: &mut Contender| each.parts.ttl = Span::Fixed(ttl);
            scenario.strategies.iter_mut().for_each(has_that_ttl);
        }
    }
    let real_rps =
        first.class_estimate(class, Metric::Requests).mean / own.duration.as_secs() * popularity.share(0);
    let load = (scenario.db.query.mean()
        + scenario.app.compute.map_or(Time::ZERO, |it| it.mean())
        + own.cache.round_trip * 2)
        .as_secs();
    let rps = super::to_digits(real_rps.clamp(1.0 / load, MOST_FOR_EACH_LOAD / load), 2);
    (scenario.traffic.rps, scenario.traffic.arrivals) = (Some(rps), Arrivals::Even);
    scenario
}
