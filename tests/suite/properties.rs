//! What holds in every run, checked from outside the model on random scenarios.

use crate::random_scenarios::{Mix, for_each_preset};
use stampede_sim::Metric::*;
use stampede_sim::scenario::{ClassKind, OnTimeout, ReadOrder};
use stampede_sim::simulation::Figures;
use stampede_sim::strategy::Builtin;
use stampede_sim::{
    Contender, EventKind, Failure, Found, Read, Request, Run, Scenario, Strategy, Time, Value,
};
use stampede_sim::{ms, run, simulate};

fn first_run(scenario: &Scenario) -> Run {
    simulate(scenario, &scenario.strategies[0], 1).unwrap()
}

fn holds_always(property: impl Fn(&Scenario, &Run) -> bool) {
    for scenario in for_each_preset(30, Mix::Everything) {
        let run = first_run(&scenario);
        assert!(property(&scenario, &run), "{:?} in\n{}", run.figures, scenario.to_short_toml().unwrap());
    }
}

#[test]
fn outcomes_add_up_to_requests_and_classes_to_the_whole() {
    let outcomes = [Hits, Stale, Loaded, Waited, Failed, Unfinished];
    let adds_up =
        |figures: &Figures| outcomes.iter().map(|it| figures[*it]).sum::<f64>() == figures[Requests];
    holds_always(|scenario, run| {
        // A page's reads count in their classes too.
        let in_classes = |metric| run.classes.iter().map(|class| class[metric]).sum::<f64>();
        let pages = scenario.pages.iter().zip(run.classes.iter().skip(1 + scenario.classes.len()));
        // A page that fails counts at least one read, and none that it no longer needed.
        let (fewest, most) = pages.fold((0.0, 0.0), |(fewest, most), (page, own)| {
            let reads = f64::from(page.reads.iter().map(|it| it.1).sum::<u32>());
            (fewest + own[Requests] * reads - own[Failed] * (reads - 1.0), most + own[Requests] * reads)
        });
        let is_sum = |metric| in_classes(metric) == run[metric];
        adds_up(&run.figures)
            && run.classes.iter().all(adds_up)
            && (run.classes.is_empty()
                || (is_sum(DbQueries) && (fewest..=most).contains(&(in_classes(Requests) - run[Requests]))))
            && (run.classes.is_empty()
                || !scenario.pages.is_empty()
                || outcomes.into_iter().chain([Attempts]).all(is_sum))
    });
}

/// With orphans, it is the audit at the end of every run that accounts for the pools.
#[test]
fn no_pool_is_exceeded_but_by_queries_that_lost_their_connection() {
    holds_always(|scenario, run| {
        let kinds = || scenario.events.iter().map(|event| &event.kind);
        let kills = kinds().any(|kind| matches!(kind, EventKind::Crash { .. } | EventKind::Restart { .. }));
        let orphans =
            kills || (scenario.app.on_timeout == OnTimeout::Orphan && scenario.app.timeout.is_some());
        let scaled =
            kinds().map(|kind| if let EventKind::Scale { instances } = kind { *instances } else { 0 });
        let own_pools: u32 = scenario.classes.iter().filter_map(|class| class.pool).sum();
        let connections = scenario.db.pool * scaled.fold(scenario.app.instance_count(), u32::max) + own_pools;
        run[PeakDbCpu] <= 1.0
            && (orphans || run[PeakDbRunning] <= connections.into())
            && scenario.db.max_connections.is_none_or(|most| run[PeakDbRunning] <= most.into())
    });
}

#[test]
fn the_figures_of_staleness_agree() {
    holds_always(|_, run| {
        let wrong = (run[StaleShare] * run[Requests]).round();
        run[MaxOutdatedS] <= run[MaxStaleS]
            && (run[Stale].max(run[Outdated])..=run[Stale] + run[Outdated]).contains(&wrong)
            && (run[MaxOutdatedS] == 0.0 || run[Outdated] > 0.0)
    });
}

#[test]
fn latencies_are_in_order_and_within_the_timeout() {
    holds_always(|scenario, run| {
        let is_final = scenario.app.retries == 0 && scenario.classes.iter().all(|class| class.pool.is_none());
        let timeout = scenario.app.timeout.filter(|_| is_final).unwrap_or(Time::NEVER);
        [run[P50Ms], run[P95Ms], run[P99Ms], run[P999Ms], run[MaxMs], timeout.as_ms()].is_sorted()
            && run[WorstP99Ms] <= run[MaxMs]
    });
}

#[test]
fn the_timeline_keeps_the_peaks_and_the_totals() {
    holds_always(|_, run| {
        let buckets = || run.timeline.buckets.iter();
        let peak =
            |level: fn(&stampede_sim::simulation::Bucket) -> f64| buckets().map(level).fold(0.0, f64::max);
        buckets().len() <= 2000
            && peak(|bucket| bucket.db_running.into()) == run[PeakDbRunning]
            && peak(|bucket| bucket.pool_waiting.into()) == run[PeakPoolWaiting]
            && peak(|bucket| bucket.p99_ms) == run[WorstP99Ms]
            && buckets().map(|bucket| bucket.db_queries).sum::<u64>() as f64 == run[DbQueries]
            && buckets().map(|bucket| bucket.failed).sum::<u64>() as f64 == run[Failed]
    });
}

/// The built-in strategy, shown every read, which checks each value against the lifetime that it was promised.
struct Audited {
    round_trip: Time,
}

impl Strategy for Audited {
    async fn read(&self, req: &Request<'_>, found: Found) -> Result<Value, Failure> {
        if let Some(value) = found.value() {
            let (read_at, parts) = (req.now() - self.round_trip, req.parts());
            // A steady start lets a value that is being reloaded stand in for the new one.
            let is_written_in_run = value.written_at() > Time::ZERO;
            let lifetime = req.ttl() + parts.jitter.of(req.ttl()) + ms(1);
            assert!(!is_written_in_run || value.expires_at() <= value.written_at() + lifetime);
            assert_eq!(found.fresh().is_some(), read_at < value.expires_at());
            assert!(
                parts.extend_for.is_some() || read_at < value.expires_at() + parts.stale_for.of(req.ttl())
            );
        }
        Builtin.read(req, found).await
    }
}

#[test]
fn no_value_outlives_its_deadline() {
    for mut scenario in for_each_preset(10, Mix::Simple) {
        let parts = &mut scenario.strategies[0].parts;
        (parts.expiry_step, parts.ttl_step) = (None, None);
        let audited = Contender::custom("audited", Audited { round_trip: scenario.cache.round_trip });
        let audited = audited.with(|parts| *parts = scenario.strategies[0].parts.clone());
        assert!(simulate(&scenario, &audited, 1).unwrap()[Requests] > 0.0);
    }
    holds_always(|scenario, run| {
        let parts = &scenario.strategies[0].parts;
        let is_plain = parts.local_ttl.is_none()
            && scenario.pinned_strategies().all(|it| it.is_none())
            && parts.stale_for.of(ms(1000)) == Time::ZERO
            && parts.early == stampede_sim::strategy::Early::None;
        // A value that a second read found fresh may expire while its reader unlocks.
        !is_plain || parts.recheck || run[Outdated] > 0.0 || run[Stale] + run[MaxStaleS] == 0.0
    });
}

struct Wrapped;

impl Strategy for Wrapped {
    async fn read(&self, req: &Request<'_>, found: Found) -> Result<Value, Failure> {
        Builtin.read(req, found).await
    }

    fn chance(&self, read: &Read<'_>) -> f64 {
        Builtin.chance(read)
    }
}

#[test]
fn a_run_depends_on_nothing_but_its_scenario_strategy_seed_and_number() {
    for mut scenario in for_each_preset(2, Mix::Everything) {
        // Custom code has its serial pages and its lock's losers generated, from other draws. So where there may be
        // any, the two are compared with every request generated.
        let may_have_losers = scenario.strategies[0].parts.stale_for.of(ms(1000)) > Time::ZERO;
        scenario.every_request =
            may_have_losers || scenario.pages.iter().any(|page| page.order == ReadOrder::Serial);
        let alone = simulate(&scenario, &scenario.strategies[0], 2).unwrap();
        let wrapped =
            Contender::custom("wrapped", Wrapped).with(|parts| *parts = scenario.strategies[0].parts.clone());
        scenario.strategies.insert(0, wrapped);
        scenario.runs = 3;
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let together = pool.install(|| run(&scenario)).unwrap();
            for each in together.strategies {
                let name = each.strategy.name;
                assert_eq!(
                    each.runs[1].figures,
                    alone.figures,
                    "{name} in\n{}",
                    scenario.to_short_toml().unwrap()
                );
            }
        }
    }
}

#[test]
fn every_strategy_sees_the_same_arrivals_when_all_are_generated() {
    for mut scenario in for_each_preset(2, Mix::Everything) {
        scenario.every_request = true;
        if scenario.traffic.clients.is_some() {
            continue;
        }
        // Events at the first expiry come at a time that depends on the strategy.
        scenario.events.retain(|event| event.at != stampede_sim::At::Expiry);
        let naive = scenario.with_strategies([stampede_sim::Preset::Naive]);
        assert_eq!(first_run(&scenario)[Requests], first_run(&naive)[Requests]);
    }
}

#[test]
fn a_resolved_file_gives_the_same_run() {
    for scenario in for_each_preset(5, Mix::Everything) {
        for text in [scenario.to_toml().unwrap(), scenario.to_short_toml().unwrap()] {
            assert_eq!(first_run(&Scenario::from_toml(&text).unwrap()), first_run(&scenario), "{text}");
        }
    }
}

#[test]
fn uncached_requests_never_hit() {
    holds_always(|scenario, run| {
        let mut further = scenario.classes.iter().zip(run.classes.iter().skip(1));
        further.all(|(class, figures)| {
            class.kind != ClassKind::Uncached || figures[Hits] + figures[Stale] == 0.0
        })
    });
}
