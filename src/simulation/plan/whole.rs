//! A scenario and a strategy, worked out for one run.

use super::class::ClassPlan;
use super::item::Item;
use super::request::RequestPlan;
use super::round::Round;
use crate::engine::{Streams, Time};
use crate::scenario::{Class, ClassKind, Contender, EventKind, ReadOrder, Scenario};
use crate::traffic::{Popularity, Rate};
use rustc_hash::FxHashMap;

pub struct Plan<'a> {
    pub scenario: &'a Scenario,
    pub strategy: &'a Contender,
    pub run: u32,
    pub streams: Streams,
    /// Two of its branches, from which millions of keys draw their past and that of their copies.
    pub start_streams: Streams,
    pub copy_streams: Streams,
    pub classes: Vec<ClassPlan<'a>>,
    /// One for each class, and then one for each page.
    pub requests: Vec<RequestPlan>,
    pub round: Round,
    /// The most instances that the fleet ever has.
    pub most_instances: u32,
    /// How many keys fit in Redis, unless all do.
    pub max_keys: Option<u32>,
    /// The furthest back that a failover undoes Redis's changes.
    pub redis_lag: Time,
}

impl<'a> Plan<'a> {
    /// A plan in which nothing is skipped.
    pub fn new(scenario: &'a Scenario, strategy: &'a Contender, run: u32) -> Result<Self, String> {
        let streams = Streams::new(scenario.seed, run);
        let instances = scenario.app.instance_count();
        let scaled_to = scenario.events.iter().filter_map(|event| match event.kind {
            EventKind::Scale { instances } => Some(instances),
            _ => None,
        });
        let most_instances = scaled_to.fold(instances, u32::max);
        let (mut classes, requests) =
            (classes(scenario, strategy, most_instances), requests(scenario, streams));
        for request in &requests {
            for (class, count) in &request.reads {
                classes[usize::from(*class)].mean_rps += request.mean_rps * f64::from(*count);
                classes[usize::from(*class)].past_rps += request.past_rps * f64::from(*count);
            }
        }
        classes[0].recorded_writes = recorded_writes(scenario);
        let mut custom = classes.iter().filter(|class| class.strategy.is_custom() && class.rules.stores());
        custom.try_for_each(ClassPlan::check_chance)?;

        // A key may bring a copy, a lock and a note of its failures.
        let most_keys: u64 = classes.iter().map(|class| 4 * u64::from(class.popularity.keys())).sum();
        let max_keys = scenario.cache.max_keys.filter(|max_keys| u64::from(*max_keys) <= most_keys);
        let round = Round::new(&classes, instances);
        let losses = scenario.events.iter().filter_map(|event| match event.kind {
            EventKind::Failover { loses, .. } => Some(loses),
            _ => None,
        });
        let redis_lag = losses.max().unwrap_or_default();
        Ok(Plan {
            start_streams: streams.named("start"),
            copy_streams: streams.named("copies"),
            scenario,
            strategy,
            run,
            streams,
            classes,
            requests,
            round,
            most_instances,
            max_keys,
            redis_lag,
        })
    }

    #[inline]
    pub fn class(&self, item: Item) -> &ClassPlan<'a> {
        &self.classes[usize::from(item.class)]
    }

    #[inline]
    pub fn request(&self, kind: u8) -> &RequestPlan {
        &self.requests[usize::from(kind)]
    }

    /// Whether this kind of request shares only the database with the fleet.
    #[inline]
    pub fn has_own_processes(&self, kind: u8) -> bool {
        self.classes.get(usize::from(kind)).is_some_and(|class| class.own_pool.is_some())
    }

    /// The number of a class or a page.
    pub fn kind_named(&self, name: &str) -> u8 {
        kind_named(self.scenario, name)
    }

    /// The size of each pool: first the instances', then those of classes with processes of their own.
    pub fn pool_sizes(&self) -> impl Iterator<Item = u32> {
        let of_instances = std::iter::repeat_n(self.scenario.db.pool, self.most_instances as usize);
        of_instances.chain(self.scenario.classes.iter().filter_map(|class| class.pool))
    }
}

fn kind_named(scenario: &Scenario, name: &str) -> u8 {
    scenario.request_names().position(|other| other == name).unwrap_or_default() as u8
}

fn classes<'a>(scenario: &'a Scenario, compared: &'a Contender, most_instances: u32) -> Vec<ClassPlan<'a>> {
    let traffic = &scenario.traffic;
    let main = Class { write_rps: traffic.write_rps, weight: traffic.weight, ..Class::default() };
    let others = scenario.classes.iter().map(|class| (class, Popularity::zipf(class.keys, class.zipf)));
    let all = [(&main, traffic.popularity())].into_iter().chain(others).zip(scenario.pinned_strategies());
    let mut own_pools = most_instances..;
    let plan =
        |(((class, popularity), pinned), name): (((&Class, Popularity), Option<&'a Contender>), &str)| {
            let tail = scenario.piece.iter().flat_map(|piece| &piece.tails).find(|tail| tail.class == name);
            // The key that stands for a tail is always found, whatever the class is.
            let class = &Class { kind: tail.map_or(class.kind, |_| ClassKind::Cached), ..class.clone() };
            let popularity =
                tail.iter().fold(popularity, |popularity, tail| popularity.with_tail_as_one_key(tail.after));
            ClassPlan {
                own_pool: class.pool.and_then(|_| own_pools.next()),
                tail,
                ..ClassPlan::new(scenario, class, popularity, pinned.unwrap_or(compared))
            }
        };
    all.zip(scenario.class_names()).map(plan).collect()
}

fn requests(scenario: &Scenario, streams: Streams) -> Vec<RequestPlan> {
    let (traffic, duration) = (&scenario.traffic, scenario.duration);
    let request = |reads, rate| RequestPlan {
        work: scenario.app.work,
        ..RequestPlan::new(reads, rate, traffic.scale, duration)
    };
    let shape = scenario.shape();
    let bursts =
        traffic.bursts.map(|bursts| shape.times(&bursts.draw(duration, &mut streams.stream("bursts", 0))));
    let shaped = |reads, rps| RequestPlan {
        rate: bursts.as_ref().unwrap_or(&shape).scaled(rps),
        ..request(reads, shape.scaled(rps))
    };
    let main = shaped(vec![(0, 1)], traffic.base_rps());
    let classes = (1..).zip(&scenario.classes).map(|(number, class)| RequestPlan {
        work: scenario.app.work.filter(|_| class.pool.is_none()),
        is_absent_trace: scenario.recording_of(number.into()).is_some(),
        ..request(vec![(number, 1)], Rate::constant(class.rps))
    });
    let pages = scenario.pages.iter().map(|page| {
        let reads = page.reads.iter().map(|(class, count)| (kind_named(scenario, class), *count));
        let is_serial = page.order == ReadOrder::Serial;
        RequestPlan {
            is_page: true,
            is_serial,
            is_batch: page.batch,
            work: page.work.or(scenario.app.work),
            ..shaped(reads.collect(), page.rps)
        }
    });
    [main].into_iter().chain(classes).chain(pages).collect()
}

fn recorded_writes(scenario: &Scenario) -> FxHashMap<u32, f64> {
    let (traffic, mut per_second) = (&scenario.traffic, FxHashMap::default());
    if let Some(trace) = traffic.recording.as_ref().filter(|trace| trace.writes() > 0) {
        let span = trace.length().min(scenario.duration.scaled(traffic.speed));
        for write in trace.records().take_while(|record| record.at <= span).filter(|it| it.is_write) {
            *per_second.entry(write.key).or_default() += traffic.speed / span.as_secs();
        }
    }
    per_second
}
