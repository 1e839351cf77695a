//! `check`: the rule for passing, and what a failure says.

use stampede_sim::analysis::Verdict;
use stampede_sim::report::full_summary;
use stampede_sim::scenario::Builder;
use stampede_sim::{
    Metric, Preset, Run, Scenario, breakpoint, check, drill, mins, ms, run, secs, simulate, tune,
};

/// One key at 1,000 RPS that expires at 15 s, and takes 200 ms to load from a database that never slows.
pub fn hot_key() -> Builder {
    let system = Scenario::builder().query(ms(200)).cores(8).cpu_share(0.0).pool(100).instances(10);
    let quick = system.horizon(mins(30)).with(|scenario| scenario.effort = 0.02);
    quick.with(|scenario| scenario.cache.capacity = None).duration(secs(40)).rps(1000).ttl(secs(30))
}

fn judged(pass_share: f64, failing: u32, collapsing: u32) -> Verdict {
    let scenario = hot_key().limit(Metric::Failed, 3).pass_share(pass_share).build().unwrap();
    let run = |number| {
        let mut run = Run::default();
        run.number = number;
        run.figures[Metric::Failed] = if number <= failing { 4.0 } else { 3.0 };
        run.figures[Metric::Collapsed] = (number <= collapsing).into();
        run
    };
    Verdict::of(&scenario, &(1..=100).map(run).collect::<Vec<_>>())
}

#[test]
fn passes_on_the_stated_share_of_runs_and_never_after_a_collapse() {
    assert_eq!(Scenario::default().pass_share, 1.0);
    for (share, allowed) in [(0.95, 5), (0.55, 45), (1.0, 0)] {
        assert!(judged(share, allowed, 0).passed());
        assert!(!judged(share, allowed + 1, 0).passed());
    }
    let collapsed = judged(0.5, 10, 1);
    assert_eq!((collapsed.passed(), collapsed.decisive().metric), (false, Metric::Collapsed));
}

#[test]
fn a_failed_assertion_says_how_often_and_names_the_figure_and_the_limit() {
    let scenario = hot_key().strategy(Preset::Naive).limit(Metric::WorstP99Ms, ms(100)).build().unwrap();
    let result = check(&scenario).unwrap();
    let finding = result.verdict("naive").unwrap().decisive().clone();
    let replay = simulate(&finding.replay().unwrap(), &scenario.strategies[0], finding.run).unwrap();
    assert_eq!(replay[Metric::WorstP99Ms], finding.worst);

    let panic =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| result.assert_passed())).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    // A read, the query and a write, at each expiry.
    for part in [
        "naive: Breaks about twice a minute (",
        "worst_p99_ms reached 202 ms; the limit of 100 ms was broken",
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_story_is_excused_only_by_a_stated_share_of_its_stated_runs() {
    // One query in 55 takes over 800 ms, and the key is loaded once in each run.
    let passes = |runs, share: Option<f64>| {
        let slow =
            hot_key().query(stampede_sim::Delay::Exponential { mean: ms(200) }).ttl(stampede_sim::days(300));
        let cold = slow.rps(50).duration(secs(3)).start(stampede_sim::Start::Cold).instances(1).runs(runs);
        let scenario = cold
            .pass_share(share.unwrap_or(1.0))
            .strategy(Preset::Singleflight)
            .limit(Metric::MaxMs, ms(800));
        check(&scenario.with(|it| it.effort = 1.0).build().unwrap()).unwrap().passed()
    };
    assert_eq!(
        [(19, None), (20, None), (10, Some(0.95))].map(|(runs, share)| passes(runs, share)),
        [false; 3]
    );
    assert!(passes(200, Some(0.95)));
}

#[test]
fn limits_take_times_in_the_unit_of_their_figure() {
    let scenario = hot_key().limit(Metric::MaxMs, secs(2)).limit(Metric::MaxStaleS, ms(500)).build().unwrap();
    assert_eq!(scenario.limits.into_values().collect::<Vec<_>>(), [2000.0, 0.5]);
    assert_eq!(hot_key().limit(Metric::Failed, secs(1)).build().unwrap_err().key(), Some("limits.failed"));
}

#[test]
fn a_scenario_without_limits_or_with_a_guess_is_refused() {
    assert_eq!(check(&hot_key().build().unwrap()).unwrap_err().key(), Some("limits"));
    let limited = || hot_key().limit(Metric::Failed, 0);
    let guesses = [
        ("app.instances", limited().with(|scenario| scenario.app.instances = None)),
        ("traffic.keys", limited().hottest_share(0.1)),
        ("db.query", limited().with(|scenario| scenario.guessed = vec!["db.query".into()])),
    ];
    for (key, scenario) in guesses {
        let scenario = scenario.build().unwrap();
        let errors = [
            check(&scenario).err(),
            drill(&scenario).err(),
            tune(&scenario).err(),
            breakpoint(&scenario).err(),
        ];
        assert!(errors.iter().all(|error| error.as_ref().unwrap().key() == Some(key)), "{errors:?}");
        assert!(full_summary(&run(&scenario).unwrap()).verdict.last().unwrap().contains(key));
    }
}

/// A herd at a database that never slows, in which the hottest key of each class takes 202 ms to reload.
const SHOP: &str = r#"
    duration = "20s"
    horizon = "3d"
    effort = 0.1
    traffic = { rps = 1000 }
    cache = { ttl = "1h", capacity = "none" }
    db = { query = "200ms", cores = 8, cpu_share = 0, pool = 100 }
    app = { instances = 10 }
    strategy = [{ preset = "naive" }]
    limits = { peak_db_running = 300 }
"#;

/// What the first strategy breaks, and the cause. `more` goes on top of [`SHOP`].
fn failure(more: &str) -> Option<(Metric, String)> {
    let mut text: toml::Table = SHOP.parse().unwrap();
    text.extend(more.parse::<toml::Table>().unwrap());
    let checked = check(&Scenario::from_toml(&text.to_string()).unwrap()).unwrap();
    assert!(checked.passed() || checked.verdicts[0].failed(), "{more} is undecided");
    let (name, finding) = (&checked.scenario.strategies[0].name, checked.verdicts[0].decisive());
    let is_a_peak = ![Metric::Collapsed, Metric::Failed, Metric::MeanMs].contains(&finding.metric);
    if !checked.passed() && is_a_peak {
        let replay = checked.replay(name).unwrap();
        let figures = replay.classes.iter().chain([&replay.figures]);
        assert!(figures.map(|figures| figures[finding.metric]).any(|value| value > finding.limit), "{more}");
    }
    (!checked.passed()).then(|| (finding.metric, finding.cause.clone().unwrap_or_default()))
}

#[test]
fn what_happens_within_the_horizon_is_found() {
    assert_eq!(failure(""), None);
    let cases = [
        r#"traffic = { curve = [["0s", 100], ["1h", 100], ["61m", 3000], ["71m", 3000], ["72m", 100]] }"#,
        r#"traffic = { rps = 1000, daily = { swing = 0.9 } }"#,
        r#"traffic = { rps = 400, bursts = { factor = 30, length = "10s", gap = "1m" } }"#,
        r#"event = [{ at = "0s", kind = "traffic", factor = 3, over = "20s" }]"#,
        r#"event = [{ at = "0s", every = "47m", kind = "slow-db", factor = 2, over = "10m" }]"#,
        "traffic = { rps = 100 }\nclass = [{ name = \"nav\", rps = 3000, ttl = \"300d\", write_rps = 0.0001 }]",
        "cache = { ttl = \"1m\", capacity = \"none\" }\nclass = [{ name = \"nav\", rps = 900, ttl = \"67s\" }]",
        "start = \"warm\"\ntraffic = { rps = 5000, keys = 100, zipf = 0 }",
    ];
    for more in cases {
        assert_eq!(failure(more).map(|(metric, _)| metric), Some(Metric::PeakDbRunning), "{more}");
    }
}

#[test]
fn what_hardly_ever_happens_does_not_fail_it() {
    // Two keys expire together once in a year, and a burst meets an expiry once in ten.
    assert_eq!(failure(r#"class = [{ name = "nav", rps = 1000, ttl = "67m" }]"#), None);
    assert_eq!(
        failure(r#"traffic = { rps = 100, bursts = { factor = 30, length = "1s", gap = "1d" } }"#),
        None
    );
    assert_eq!(failure(r#"traffic = { rps = 5000, write_rps = 0.01, on_write = "update" }"#), None);
}

#[test]
fn a_write_that_overtakes_a_load_is_found_where_staleness_is_limited() {
    // A write falls into the 200 ms of the last one's reload about twice a day.
    let written = "traffic = { rps = 100, write_rps = 0.01 }\nlimits = { max_stale_s = 60 }";
    let mutex = |fenced| {
        failure(&format!("{written}\nstrategy = [{{ preset = \"mutex\", fenced = {fenced} }}]"))
            .map(|(metric, _)| metric)
    };
    assert_eq!((mutex(false), mutex(true)), (Some(Metric::MaxStaleS), None));
}

#[test]
fn a_queue_that_outlasts_the_run_is_followed() {
    let shop = |rps| {
        let direct =
            format!(r#"class = [{{ name = "direct", kind = "uncached", rps = {rps}, query = "10ms" }}]"#);
        let db = r#"db = { query = "1ms", cores = 1, pool = 1 }"#;
        failure(&format!(
            "duration = \"2s\"\nhorizon = \"10m\"\napp = {{ instances = 1 }}\nlimits = {{ failed = 0 }}\n{db}\n{direct}"
        ))
    };
    assert_eq!((shop(103).unwrap().0, shop(50)), (Metric::DbBacklogS, None));
}

#[test]
fn silence_is_strict_unless_a_limit_says_otherwise() {
    let impatient = |limits| {
        failure(&format!("app = {{ instances = 10, timeout = \"100ms\" }}\nlimits = {{ {limits} }}"))
    };
    assert_eq!(impatient("peak_db_running = 300").unwrap().0, Metric::Failed);
    for lifted in ["failed = \"none\"", "failed_share = 0.1", "failed_share = 1", "recovery_s = 2"] {
        assert_eq!(impatient(lifted), None, "{lifted}");
    }
    let flooded = |limits| {
        failure(&format!(
            "db = {{ query = \"200ms\", cores = 2, pool = 2 }}\nlimits = {{ failed = \"none\", {limits} }}"
        ))
    };
    for idle in ["max_stale_s = 5", "peak_db_running = 20", "peak_db_cpu = 1"] {
        assert_eq!(flooded(idle).unwrap().0, Metric::DbBacklogS, "{idle}");
    }
    assert_eq!(flooded("db_backlog_s = \"none\""), None);
}

#[test]
fn a_class_is_judged_by_itself_and_its_own_limits_replace_the_scenarios() {
    let shop = |own| {
        let report = format!(
            r#"{{ name = "report", kind = "uncached", rps = 1, query = "900ms", limits = {{ {own} }} }}"#
        );
        failure(&format!("limits = {{ worst_p99_ms = 300 }}\nclass = [{report}]")).map(|(metric, _)| metric)
    };
    assert_eq!(shop(""), Some(Metric::WorstP99Ms));
    assert_eq!(shop("worst_p99_ms = 1000"), None);
    assert_eq!(shop("worst_p99_ms = \"none\""), None);
    assert_eq!(shop("worst_p99_ms = 1000, mean_ms = 800"), Some(Metric::MeanMs));
}

#[test]
fn a_redis_that_breaks_is_named() {
    let limited =
        "horizon = \"1m\"\nlimits = { worst_p99_ms = 300 }\ndb = { query = \"1ms\", cores = 8, pool = 100 }";
    let shop = |shards| {
        let cache = format!("cache = {{ ttl = \"1d\", capacity = 800, shards = {shards} }}");
        failure(&format!("{limited}\ntraffic = {{ rps = 1000, keys = 100, zipf = 0 }}\n{cache}"))
    };
    assert_eq!(shop(1).unwrap().1, "redis");
    assert_eq!(shop(4), None);
}

#[test]
fn a_quiet_key_outlasts_its_stale_window_sooner_or_later() {
    // No read comes in 10 s once in 3,000 times at 0.8 RPS, and never at 8.
    let shop = |rps| {
        let swr = "horizon = \"1d\"\nstrategy = [{ preset = \"swr\", stale_for = \"10s\" }]\nlimits = { max_ms = 100 }";
        failure(&format!(
            "{swr}\ncache = {{ ttl = \"10s\" }}\ntraffic = {{ rps = {rps}, keys = 2, zipf = 0 }}"
        ))
    };
    assert_eq!((shop(1.6).unwrap().0, shop(16.0)), (Metric::MaxMs, None));
}

/// The hottest key alone is written too seldom for that, but one of the forty is overtaken every few days.
#[test]
#[ignore = "takes five seconds"]
fn a_late_store_counts_on_any_key() {
    let rarely_written = r#"
        horizon = "30d"
        effort = 1
        traffic = { rps = 30, keys = 40, write_rps = 0.0014, on_write = "update" }
        cache = { ttl = "218s" }
        db = { query = "60ms", cores = 8, pool = 5 }
        strategy = [{ preset = "xfetch" }]
        limits = { max_stale_s = 81 }
    "#;
    assert_eq!(failure(rarely_written).map(|(metric, _)| metric), Some(Metric::MaxStaleS));
}

/// Five keys that are served stale, the coldest of which gets 8.8% of the reads.
fn passes_with_quiet_keys(traffic: &str, limits: &str) -> bool {
    let text = format!(
        "duration = '2m'\nhorizon = '5d'\ntraffic = {{ keys = 5, {traffic} }}\ncache.ttl = '1m'\napp.instances = 2
         db = {{ query = '150ms', cores = 16, pool = 5 }}\nstrategy = [{{ preset = 'swr' }}]\nlimits = {{ {limits} }}"
    );
    check(&Scenario::from_toml(&text).unwrap()).unwrap().passed()
}

#[test]
fn a_quiet_key_is_staler_than_a_few_runs_show() {
    // At 20 RPS its next read is over 4 s away after one expiry in 1,100, and over 12 s after one in a billion.
    let passes = |limit| passes_with_quiet_keys("rps = 20", &format!("max_stale_s = {limit}"));
    assert_eq!([4, 12].map(passes), [false, true]);
}

#[test]
fn a_stale_window_passes_unread_in_the_quiet_time_though_not_at_the_mean_rate() {
    // At 1.3 RPS, one window in 900 has no read of the coldest key. At 5 RPS, none has.
    let passes = |low| {
        let curve = format!("curve = [['10s', {low}], ['11s', 40], ['30s', 40], ['31s', {low}]]");
        passes_with_quiet_keys(&curve, "max_ms = 20")
    };
    assert_eq!([1.3, 5.0].map(passes), [false, true]);
}

/// Many quick keys, which make every run slow, beside two slow ones.
pub fn busy_shop(recs_rps: u32, nav: &str) -> Scenario {
    let text = format!(
        "duration = '1m'\nhorizon = '4d'\neffort = 0.15\ntraffic = {{ rps = 30000, keys = 100000 }}\ncache.ttl = '1m'\napp.instances = 1
         db = {{ query = '100us', cores = 4, pool = 100 }}\nlimits.worst_p99_ms = 500
         class = [{{ name = 'nav', rps = 2000, query = '200ms'{nav} }}, {{ name = 'recs', rps = {recs_rps}, query = '200ms' }}]"
    );
    Scenario::from_toml(&text).unwrap()
}

#[test]
#[ignore = "takes ten seconds"]
fn a_rare_herd_of_a_small_class_is_found_beside_a_large_one() {
    // Run by itself, `recs` breaks the limit in about one expiry in 1,000 at 13 RPS, and never at 3.
    let passes = |rps| {
        let shop = busy_shop(rps, ", strategy = 'singleflight'").with_strategies([Preset::Naive]);
        check(&shop.changed(&[stampede_sim::Override::new("runs", 1)]).unwrap()).unwrap().passed()
    };
    assert_eq!([13, 3].map(passes), [false, true]);
}

#[test]
fn herds_that_last_for_seconds_meet_each_other() {
    // Each of the five herds clears in under 5 s. In 4 of 60 runs of 70 minutes, some meet and pass 10 s.
    let text = "duration = '1m'\neffort = 0.1\ntraffic = { rps = 1080, keys = 5 }\ncache.ttl = '104s'\napp.instances = 6
        db = { query = { min = '101ms', max = '237ms' }, cores = 16, pool = 10 }
        strategy = [{ preset = 'swr' }]\nlimits.worst_p99_ms = 20";
    let checked = check(&Scenario::from_toml(text).unwrap()).unwrap();
    assert!(!checked.passed() && checked.verdicts[0].decisive().metric == Metric::DbBacklogS);
}

#[test]
fn a_key_that_is_written_eleven_times_in_a_ttl_still_expires() {
    // No write comes for a whole TTL once in e^11 / 11 = 5,400 TTLs, and at 20 writes once in 24 million.
    let passes = |writes: u32| {
        let text = format!(
            "duration = '1m'\nhorizon = '300d'\ntraffic = {{ rps = 20, write_rps = {}, on_write = 'update' }}\ncache.ttl = '1000s'
             app.instances = 1\ndb = {{ query = '130ms', cores = 8, pool = 5 }}
             strategy = [{{ preset = 'naive' }}]\nlimits.worst_p99_ms = 50",
            f64::from(writes) / 1000.0
        );
        check(&Scenario::from_toml(&text).unwrap()).unwrap().passed()
    };
    assert_eq!([11, 20].map(passes), [false, true]);
}
