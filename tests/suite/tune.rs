//! `tune`: what it chooses, and what it must never choose.

use crate::check::hot_key;
use stampede_sim::analysis::{Part, Search, Trouble, Tuning, tune_with};
use stampede_sim::report::Report;
use stampede_sim::scenario::{Builder, Class};
use stampede_sim::strategy::{Delta, Early, Lock, Parts, Refresh};
use stampede_sim::{
    Contender, Delay, EventKind, Metric, Preset, Scenario, Start, Time, check, drill, ms, secs, tune,
};

/// It would outlive a flush.
const NO_LOCAL_CACHE: &str = "strategy.local_ttl=none";
const NO_TIMER: &str = "strategy.refresh_every=none";

fn searched(builder: Builder, vary: &[&str], drills: &[Trouble]) -> Tuning {
    let vary = vary.iter().map(|text| text.parse().unwrap()).collect();
    let search = Search { vary, drills: drills.into(), confirmations: Some(30), ..Search::default() };
    tune_with(&builder.runs(4).build().unwrap(), &search, &Default::default()).unwrap()
}

#[test]
fn the_flash_sale_gets_xfetch_confirmed_on_hundreds_of_runs() {
    let mut scenario = Scenario::flash_sale();
    scenario.horizon = stampede_sim::days(1);
    let tuning = tune(&scenario).unwrap();
    assert_eq!(tuning.choice.parts, [Part::EarlyRefresh]);
    let confirmed = &tuning.choice.confirmation[0].1;
    assert!(confirmed.verdict.runs > 100 && confirmed.verdict.kept == confirmed.verdict.runs);
    assert!(confirmed.verdict.long_run.as_ref().unwrap().looked >= scenario.horizon * 3);
    let seed =
        |trial: &stampede_sim::analysis::Trial| trial.verdict.findings[0].scenario.as_ref().unwrap().seed;
    assert_ne!(seed(confirmed), seed(&tuning.choice.trials[0].1));

    let tuned = Scenario::from_toml(&tuning.tuned().unwrap().to_short_toml().unwrap()).unwrap();
    assert_eq!(tuned.with_strategies(scenario.strategies.clone()), scenario);
    check(&tuned).unwrap().assert_passed();
}

/// The space of [`SMALL`], written out, each with its number of parts.
fn small_space() -> Vec<(usize, Parts)> {
    let mut all = Vec::new();
    for lock in [Lock::None, Lock::Instance, Lock::Fleet] {
        for beta in [None, Some(1.0), Some(4.0)] {
            for window in [Time::ZERO, ms(100), secs(5)] {
                let mut parts = Parts::default();
                (parts.lock, parts.stale_for) = (lock, window.into());
                (parts.recheck, parts.owner_check) = (lock == Lock::Fleet, lock == Lock::Fleet);
                if let Some(beta) = beta {
                    (parts.early, parts.beta, parts.delta) = (Early::Exponential, beta, Delta::Query);
                }
                let present = [lock != Lock::None, beta.is_some(), window > Time::ZERO];
                if present[1] || present[2] {
                    parts.refresh = Refresh::Background;
                }
                all.push((present.into_iter().filter(|is| *is).count(), parts));
            }
        }
    }
    all
}

const SMALL: [&str; 8] = [
    NO_LOCAL_CACHE,
    NO_TIMER,
    "strategy.lock=none,instance,fleet",
    "strategy.beta=1,4",
    "strategy.stale_for=0s,100ms,5s",
    "strategy.refresh=background",
    "strategy.lock_ttl=10s",
    "strategy.poll=50ms",
];

#[test]
fn on_a_small_space_it_finds_what_trying_everything_finds() {
    let cases = [
        hot_key().limit(Metric::Failed, 0),
        hot_key().limit(Metric::PeakDbRunning, 10).limit(Metric::PeakPoolWaiting, 0),
        hot_key().limit(Metric::PeakDbRunning, 1),
        hot_key().limit(Metric::PeakDbRunning, 1).limit(Metric::MaxMs, ms(20)),
        hot_key().rps(3).limit(Metric::MaxMs, ms(20)),
        hot_key().rps(15).limit(Metric::MaxMs, ms(20)).limit(Metric::Stale, 0),
        hot_key().limit(Metric::MaxMs, ms(20)).event(secs(5), EventKind::flush()),
    ];
    let mut answers = Vec::new();
    for case in cases {
        let all_runs = case.clone().runs(4).build().unwrap();
        let passes = |parts: &Parts| {
            let strategy = Contender::from(Preset::Naive).with(|own| *own = parts.clone());
            check(&all_runs.with_strategies([strategy])).unwrap().passed()
        };
        let mut space = small_space();
        let lock_order = |parts: &Parts| [parts.lock != Lock::Instance, parts.early == Early::None];
        space.sort_by_key(|(count, parts)| (*count, parts.stale_for.of(secs(30)), lock_order(parts)));
        let simplest = space.into_iter().map(|(_, parts)| parts).find(passes);

        let tuning = searched(case, &SMALL, &[]);
        assert_eq!(tuning.tuned().map(|tuned| tuned.strategies[0].parts.clone()), simplest);
        assert!(!answers.contains(&simplest), "each case has an answer of its own");
        answers.push(simplest);
    }
}

#[test]
fn a_candidate_that_fails_rarely_is_refuted_by_a_longer_look() {
    // No read refreshes early in e^(-15 × 0.2 × beta) of the expiries: 5% at beta 1, and 6 in a million at beta 4.
    let scenario =
        hot_key().rps(15).runs(1).limit(Metric::Stale, 0).limit(Metric::MaxMs, ms(20)).build().unwrap();
    let tuning = tune(&scenario).unwrap();
    assert!(tuning.passed() && tuning.choice.strategy.parts.beta >= 4.0);
    assert!(tuning.tried.iter().any(|each| each.parts == [Part::EarlyRefresh] && !each.passed()));
}

#[test]
fn it_gives_up_on_a_rare_failure_that_nothing_cures_and_recommends_nothing_unconfirmed() {
    // One query in 55 takes over 800 ms, and after a flush somebody must wait for it.
    let flushed =
        hot_key().rps(100).query(Delay::Exponential { mean: ms(200) }).event(secs(5), EventKind::flush());
    let tuning = tune(&flushed.runs(1).limit(Metric::MaxMs, ms(800)).build().unwrap()).unwrap();
    assert!(!tuning.passed() && tuning.tuned().is_none() && !tuning.is_exhaustive);
    assert!(tuning.summary().verdict[1].starts_with("In the scenario, max_ms reached"));
}

#[test]
fn the_age_of_data_allows_for_a_class_that_lives_longer() {
    let class = Class { name: "menu".into(), rps: 1.0, ttl: Some(secs(3600)), ..Class::default() };
    let verdict = searched(hot_key().class(class).limit(Metric::Failed, 0), &[], &[]).summary().verdict;
    assert!(verdict[2].starts_with("Data gets no older than the TTL of 1h"), "{verdict:?}");
}

#[test]
fn it_never_chooses_what_only_puts_the_stampede_off() {
    let warm = || hot_key().start(Start::Warm).limit(Metric::PeakDbRunning, 30);
    assert!(!searched(warm().duration(secs(20)), &[], &[]).choice.parts.is_empty());

    let unprotected =
        ["strategy.lock=none", "strategy.early=none", "strategy.stale_for=0s", NO_LOCAL_CACHE, NO_TIMER];
    let longer_ttl = searched(warm(), &[&unprotected[..], &["cache.ttl=30s,10m"]].concat(), &[]);
    assert!(!longer_ttl.passed());

    // Warming gets through a cold start, and the run ends before the key expires.
    let cold = searched(warm().start(Start::Cold).duration(secs(10)), &unprotected, &[]);
    assert!(!cold.passed() && cold.tried.iter().any(|each| each.parts == [Part::Warming]));
}

#[test]
fn drills_call_for_more_and_hardware_changes_only_when_asked() {
    let guarded = || hot_key().limit(Metric::PeakDbRunning, 10).limit(Metric::WorstP99Ms, ms(300));
    assert_eq!(searched(guarded(), &[], &[]).choice.parts, [Part::InstanceLock]);
    let slow = searched(guarded(), &["strategy.lock=none,instance"], &[Trouble::SlowDb, Trouble::Flush]);
    assert!(slow.passed());
    assert_eq!(slow.choice.parts.len(), 2);

    // Ten flights share the cores, so four cores make 500 ms of a query and eight make 250.
    let flushed = || guarded().cpu_share(1.0).cores(2).event(secs(5), EventKind::flush());
    assert!(!searched(flushed(), &["strategy.lock=instance", NO_LOCAL_CACHE], &[]).passed());
    let bigger = searched(flushed(), &["strategy.lock=instance", NO_LOCAL_CACHE, "db.cores=2,4,8,16"], &[]);
    assert_eq!(bigger.tuned().unwrap().db.cores, 8);
}

#[test]
fn it_tells_whether_twice_the_guess_holds_and_what_stops_the_closest() {
    let tuning = searched(hot_key().limit(Metric::MaxMs, ms(300)), &[], &[]);
    assert!(tuning.at_double_instances.unwrap().passed());
    assert!(tuning.at_double_rps.unwrap().passed() && !tuning.at_double_query.unwrap().passed());

    let hopeless = hot_key().limit(Metric::MaxMs, ms(20)).event(secs(5), EventKind::flush());
    let summary = searched(hopeless, &SMALL, &[]).summary();
    assert_eq!(summary.passed, Some(false));
    assert!(
        summary.verdict[1].starts_with("In the scenario, max_ms reached 202 ms at "),
        "{:?}",
        summary.verdict
    );
}

#[test]
fn threads_do_not_change_the_result() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            searched(hot_key().rps(15).limit(Metric::MaxMs, ms(20)), &[], &[Trouble::Spike]).json()
        })
    };
    assert_eq!(on(1), on(5));
}

#[test]
fn the_hottest_share_needs_no_count_of_keys() {
    let text = Scenario::FLASH_SALE.replace("# keys = 1", "hottest_share = 0.05 #");
    assert_eq!(Scenario::from_toml(&text).unwrap().traffic.keys, 200);
    assert_eq!(hot_key().hottest_share(0.05).build().unwrap().traffic.keys, 200);
    assert_eq!(hot_key().hottest_share(0.05).keys(30).build().unwrap().traffic.keys, 30);
    assert_eq!(hot_key().hottest_share(1.0).build().unwrap().traffic.keys, 1);
    assert_eq!(hot_key().hottest_share(0.0).build().unwrap_err().key(), Some("traffic.hottest_share"));
}

#[test]
fn a_class_goes_by_its_own_spelling() {
    let class = Class { name: "Product-page".into(), rps: 10.0, ..Class::default() };
    let system = hot_key().class(class).limit(Metric::WorstP99Ms, ms(100));
    let tuning = searched(system, &["Class.Product-page.TTL=1m"], &[]);
    let change = Part::Change("class.Product-page.ttl".into());
    assert!(tuning.tried.iter().any(|each| each.parts.contains(&change)));
}

#[test]
#[ignore = "takes a minute"]
fn it_finds_a_cure_for_every_outage() {
    // No strategy cures the first two: one needs the primary, and one a page that batches its misses. The others
    // take too long to search in a debug build.
    let left_out = [
        "lagging-replica",
        "query-for-each-key",
        "born-expired",
        "cache-per-process",
        "page-of-cold-keys",
        "polls-pin-a-shard",
    ];
    for file in std::fs::read_dir(crate::common::in_repository("experiments/outages")).unwrap() {
        let file = file.unwrap().path();
        if left_out.iter().any(|name| file.file_stem().unwrap() == *name) {
            continue;
        }
        let scenario =
            Scenario::read(&file, &crate::common::overrides(["horizon=10m", "effort=0.1"])).unwrap();
        let tuning = tune(&scenario).unwrap();
        assert!(tuning.passed(), "{file:?}: {:#?}", tuning.summary().verdict);
        assert!(check(&tuning.tuned().unwrap()).unwrap().passed(), "{file:?}");
        assert_eq!(tuning.own.len(), scenario.strategies.len());
    }
}

#[test]
fn it_says_which_drills_its_choice_fails() {
    let tuning = searched(hot_key().limit(Metric::WorstP99Ms, ms(100)), &[], &[]);
    let drilled = drill(&tuning.tuned().unwrap()).unwrap();
    let failed = drilled.exercises.iter().filter(|each| !each.trials[0].verdict.passed());
    let failed = failed.map(|each| each.trouble.name()).collect::<Vec<_>>().join(", ");
    assert!(
        failed.contains("flush")
            && tuning.summary().verdict.iter().any(|said| said.contains(&format!(": {failed}.")))
    );
}

#[test]
fn the_closest_is_first_in_its_own_table() {
    // Nothing meets 20 ms after a flush, but a lock keeps the herd from making it worse.
    let flushed =
        hot_key().cpu_share(1.0).limit(Metric::WorstP99Ms, ms(20)).event(secs(5), EventKind::flush());
    let tuning = searched(flushed.strategy(Preset::Singleflight), &[NO_LOCAL_CACHE], &[]);
    let p99 = |each: &stampede_sim::analysis::Candidate| each.highest(Metric::WorstP99Ms);
    let mut others = tuning.runners_up.iter().chain(&tuning.own).chain([&tuning.baseline]);
    assert!(!tuning.passed() && others.all(|other| p99(other) * 1.05 >= p99(&tuning.choice)));
}

const TWO_CLASSES: &str = r#"
    duration = "1m"
    horizon = "6h"
    effort = 0.1
    traffic = { rps = 1, keys = 1, limits = { worst_p99_ms = "none" } }
    cache = { ttl = "1m" }
    db = { query = "5ms", cores = 8, cpu_share = 0, pool = 100 }
    app = { instances = 10 }
    class = [
        { name = "price", rps = 2000, query = "200ms", limits = { max_stale_s = 0 } },
        { name = "recs", rps = 2, query = "200ms" },
        { name = "nav", rps = 1, strategy = { preset = "singleflight" } },
    ]
    limits = { worst_p99_ms = 50 }
"#;

#[test]
fn each_class_gets_what_it_needs_and_its_limits_allow() {
    let tuning = {
        let search = Search { vary: vec![NO_TIMER.parse().unwrap()], ..Search::default() };
        tune_with(&Scenario::from_toml(TWO_CLASSES).unwrap(), &search, &Default::default()).unwrap()
    };
    let tuned = Scenario::from_toml(&tuning.tuned().unwrap().to_short_toml().unwrap()).unwrap();
    let parts = |class: usize| &tuned.classes[class].strategy.as_ref().unwrap_or(&tuned.strategies[0]).parts;
    let is_stale = |class| parts(class).stale_for != Time::ZERO.into();
    assert_eq!((parts(0).early, is_stale(0)), (Early::Exponential, false), "{:#?}", tuning.summary().verdict);
    assert!(is_stale(1));
    assert_eq!((parts(2), &tuned.strategies[0].parts), (&Preset::Singleflight.parts(), &Parts::default()));
    assert!(
        tuning
            .summary()
            .verdict
            .iter()
            .any(|said| said.starts_with("For `recs`:") && said.contains("expired value"))
    );
    check(&tuned).unwrap().assert_passed();
}

#[test]
#[ignore = "takes half a minute"]
fn a_class_that_fails_without_a_part_gets_it_back_and_the_others_do_not() {
    let tuned = tune(&crate::check::busy_shop(13, "")).unwrap().tuned().unwrap();
    let lock = |class: &Class| class.strategy.as_ref().unwrap_or(&tuned.strategies[0]).parts.lock;
    assert_eq!(tuned.strategies[0].parts, Parts::default());
    assert_eq!(Vec::from_iter(tuned.classes.iter().map(lock)), [Lock::Instance; 2]);
}

#[test]
fn a_local_cache_cures_a_saturated_redis_and_a_timeout_a_hanging_one() {
    let busy =
        hot_key().with(|scenario| scenario.cache.capacity = Some(800.0)).limit(Metric::WorstP99Ms, ms(500));
    assert_eq!(searched(busy, &[], &[]).choice.parts, [Part::LocalCache]);
    let hung =
        searched(hot_key().limit(Metric::WorstP99Ms, ms(500)), &[NO_LOCAL_CACHE], &[Trouble::RedisHang]);
    assert_eq!(hung.tuned().unwrap().cache.timeout, Some(ms(100)));
}
