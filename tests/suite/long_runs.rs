//! A verdict is a long run: systems whose truth is known from plain runs of many days, each on five seeds.

use crate::check::hot_key;
use crate::common::{assert_near, in_repository, overrides};
use stampede_sim::Metric::{self, *};
use stampede_sim::analysis::sweep::Vary;
use stampede_sim::analysis::{Control, Decision, Part, Verdict, breakpoint_with, check_with};
use stampede_sim::report::Report;
use stampede_sim::{Override, Preset, Scenario, Start, check, days, hours, mins, ms, secs, simulate, tune};

/// A file of `tests/data/verdicts` with these changes. A file with no strategy of its own gets `naive`.
fn on_five_seeds(case: &str, changes: &[&str]) -> impl Iterator<Item = Scenario> {
    let file = in_repository(&format!("tests/data/verdicts/{case}.toml"));
    let scenario = Scenario::read(file, &overrides(changes)).unwrap();
    let scenario = scenario.with_strategies([scenario.strategies[0].clone()]);
    (1..=5).map(move |seed| scenario.changed(&[Override::new("seed", seed)]).unwrap())
}

fn verdict(scenario: &Scenario) -> Verdict {
    check(scenario).unwrap().verdicts.remove(0)
}

/// On each seed it fails on `metric`, and the interval of its rate meets the true range of breaches in a day.
#[track_caller]
fn assert_breaks(case: &str, changes: &[&str], metric: Metric, (least, most): (f64, f64)) {
    for scenario in on_five_seeds(case, changes) {
        let verdict = verdict(&scenario);
        assert!(verdict.failed() && verdict.breaches().any(|it| it.metric == metric), "{case}: {verdict:?}");
        let (rate, days) = (verdict.long_run.unwrap().per_horizon, scenario.horizon.as_secs() / 86_400.0);
        assert!(rate.low / days <= most && rate.high / days >= least, "{case}: {rate:?}");
    }
}

#[test]
fn staleness_that_takes_hours_to_show_fails() {
    // Of 17.3 writes a day, 98% meet a read within the lag, and 94% of those stand for five minutes.
    assert_breaks("lagging-replica", &[], MaxStaleS, (14.0, 16.0));
    // A copy outlives its value by over two minutes on some instance, at nearly every hourly expiry.
    assert_breaks("copy-outlives", &[], MaxStaleS, (20.0, 24.0));
}

#[test]
#[ignore = "takes half a minute"]
fn recurring_events_are_followed_to_their_end_and_meet_each_other() {
    assert_breaks("long-event", &[], Failed, (1.0, 1.0));
    assert_breaks("after-a-lull", &[], WorstP99Ms, (0.9, 1.0));
    assert_breaks("two-crons", &[], WorstP99Ms, (1.0, f64::INFINITY));
}

#[test]
#[ignore = "takes half a minute"]
fn what_breaks_a_few_times_a_day_fails_however_many_runs_are_asked_for() {
    assert_breaks("quiet-key", &[], WorstP99Ms, (1.3, 2.2));
    assert_breaks("few-connections", &["db.idle_timeout=0s"], Failed, (2.0, 4.0));
    assert_breaks("few-connections", &[], Failed, (2.0, f64::INFINITY));
    assert_breaks("more-runs", &[], WorstP99Ms, (2.0, 3.0));
    assert_breaks("more-runs", &["runs=20"], WorstP99Ms, (2.0, 3.0));
}

#[test]
#[ignore = "takes half a minute"]
fn an_slo_holds_over_the_horizon_whatever_the_duration() {
    for (case, failed_share) in [("slo-share", 0.000_093), ("slo-window", 0.000_56)] {
        for scenario in on_five_seeds(case, &[]).chain(on_five_seeds(case, &["duration=1h"]).take(1)) {
            let verdict = verdict(&scenario);
            let finding = verdict.findings.iter().find(|it| it.metric == FailedShare).unwrap();
            assert!(verdict.passed(), "{verdict:?}");
            assert_near(finding.worst, failed_share, 0.03);
            assert_near(finding.budget_share.unwrap().estimate, failed_share / 0.001, 0.03);
            assert!(verdict.findings.iter().all(|it| it.metric != P99Ms || it.worst == 1.0));
        }
    }
}

#[test]
fn a_key_that_expires_only_at_midnight_never_meets_the_peak() {
    assert!(on_five_seeds("midnight", &[]).all(|scenario| verdict(&scenario).passed()));
    let busy_at_midnight = on_five_seeds("midnight", &["traffic.daily.peak_at=0s", "runs=1"]).next().unwrap();
    assert!(verdict(&busy_at_midnight).long_run.unwrap().per_horizon.estimate > 20.0);
}

#[test]
fn pages_follow_the_curve_the_daily_cycle_and_the_bursts() {
    assert!(on_five_seeds("page-on-a-curve", &["effort=0.01"]).all(|scenario| verdict(&scenario).failed()));
    let pages = |traffic: &str| {
        let text = format!(
            "duration = '100s'\ntraffic = {{ {traffic} }}\ncache.ttl = '1h'\ndb = {{ query = '1ms', cores = 8, pool = 5 }}
             page = [{{ name = 'article', rps = 1000, reads = {{ main = 1 }} }}]"
        );
        let scenario = Scenario::from_toml(&text).unwrap();
        simulate(&scenario, &scenario.strategies[0], 1).unwrap().classes[1][Requests]
    };
    assert_near(pages("curve = [['0s', 2], ['100s', 10]]"), 300_000.0, 0.01);
    assert_near(pages("daily = { swing = 0.5, peak_at = '0s' }"), 150_000.0, 0.01);
    // The first burst is years away, and the calm rate makes up for it.
    let calm = 1.0 / (1.0 + 9999.0 * 100.0 / (100.0 + 300.0 * 86_400.0));
    assert_near(pages("bursts = { factor = 10000, length = '100s', gap = '300d' }"), 100_000.0 * calm, 0.01);
}

#[test]
#[ignore = "takes a minute"]
fn what_tune_answers_holds_for_two_months() {
    for scenario in on_five_seeds("tuned-xfetch", &[]) {
        let mut tuned = tune(&scenario).unwrap().tuned().unwrap();
        (tuned.duration, tuned.seed) = (days(60), 77);
        let run = simulate(&tuned, &tuned.strategies[0], 1).unwrap();
        // Two breaches in two months are allowed, and chance may add three.
        assert!(run.incidents.len() <= 5, "{:?}", tuned.strategies[0]);
    }
    for scenario in on_five_seeds("needs-precompute", &["horizon=3d"]) {
        let tuning = tune(&scenario).unwrap();
        assert!(tuning.passed() && tuning.choice.parts.contains(&Part::Timer));
    }
}

#[test]
#[ignore = "takes a minute"]
fn a_breakpoint_passes_check_and_lies_within_the_interval_of_every_seed() {
    let vary = Vary::finely("db.max_connections", "20", "1").unwrap();
    let edge = |scenario: Scenario| {
        let found = breakpoint_with(&scenario, Some(&vary), &Control::new()).unwrap().strategies.remove(0);
        assert!(verdict(&scenario.changed(&[found.holds.clone().unwrap().change]).unwrap()).passed());
        [found.surely_holds, found.holds, found.surely_breaks].map(|probe| probe.unwrap().value)
    };
    let edges: Vec<_> =
        on_five_seeds("breakpoint-connections", &["db.idle_timeout=0s", "horizon=3h"]).map(edge).collect();
    for [near, _, far] in &edges {
        assert!(edges.iter().all(|[_, holds, _]| near >= holds && holds > far && *holds > 6.0), "{edges:?}");
    }
}

/// Every flush makes somebody wait for a query.
fn flushed(every: &str, limits: &str) -> Scenario {
    let text = format!(
        "duration = '1m'\ntraffic.rps = 5\ncache.ttl = '1h'\ndb = {{ query = '300ms', cores = 8, pool = 5 }}\napp.instances = 1
         strategy = [{{ preset = 'swr' }}]\nevent = [{{ kind = 'flush', every = {every} }}]\nlimits = {{ {limits} }}"
    );
    Scenario::from_toml(&text).unwrap()
}

#[test]
fn the_rate_of_an_event_decides_and_a_breach_makes_it_look_longer() {
    let long_run = |every| verdict(&flushed(every, "max_ms = 100")).long_run.unwrap();
    let (weekly, rare, close) = (long_run("'7d'"), long_run("'100d'"), long_run("'35d'"));
    assert_eq!(
        [weekly.decision, rare.decision, close.decision],
        [Decision::Fail, Decision::Pass, Decision::Fail]
    );
    assert!((weekly.per_horizon.low..weekly.per_horizon.high).contains(&(30.0 / 7.0)));
    assert!(rare.breaches > 0 && rare.looked > days(140) && rare.per_horizon.high <= 1.0);

    let random = long_run("{ mean = '6h' }").per_horizon;
    assert!(random.low < 120.0 * 1.1 && 120.0 < random.high * 1.1, "{random:?}");
}

#[test]
fn a_count_holds_in_any_stretch_of_the_duration() {
    // A flush costs about three queries and an expiry as many, so the ten of an hour need a long stretch.
    let passes = |duration| {
        let scenario = flushed("'6m'", "db_queries = 18");
        verdict(&scenario.changed(&overrides([duration, "horizon=1d"])).unwrap()).passed()
    };
    assert_eq!(["duration=5m", "duration=1h"].map(passes), [true, false]);
}

#[test]
fn work_that_runs_out_or_is_cancelled_decides_nothing() {
    let guarded = hot_key().strategy(Preset::Singleflight).limit(WorstP99Ms, ms(500)).horizon(days(1));
    let starved = check(&guarded.clone().with(|scenario| scenario.effort = 1e-3).build().unwrap()).unwrap();
    assert!(starved.decision() == Decision::Undecided && !starved.passed() && starved.is_undecided());
    let shown = starved.verdicts[0].long_run.as_ref().unwrap().shown();
    assert!((mins(10)..days(1)).contains(&shown));
    let advice = &starved.summary().verdict[1];
    let effort = advice.split_once("To go on, set `effort = ").unwrap().1.split('`').next().unwrap();
    let effort: f64 = effort.parse().unwrap();
    assert!(
        effort < 1.0
            && check(&guarded.clone().with(|it| it.effort = effort).build().unwrap()).unwrap().passed()
    );

    let control = Control::new();
    control.cancel();
    assert_eq!(check_with(&guarded.build().unwrap(), &control).unwrap().decision(), Decision::Undecided);
}

#[test]
fn a_replay_shows_the_minutes_around_the_worst_breach() {
    let scenario = on_five_seeds("quiet-key", &["horizon=3d"]).next().unwrap();
    let checked = check(&scenario).unwrap();
    let (finding, run) = (checked.verdicts[0].decisive(), checked.replay("mutex-swr").unwrap());
    assert_eq!(run.classes[0][WorstP99Ms], finding.worst);
    let (moment, times) = (finding.moment.unwrap(), Vec::from_iter(run.timeline.iter().map(|(at, _)| at)));
    assert!(moment > hours(1) && times[0] >= moment - secs(61) && times[times.len() - 1] <= moment + mins(2));
    assert!(!run.figures.collapsed() && run[Unfinished] == 0.0);
}

#[test]
fn an_outage_that_is_rarer_than_the_horizon_still_spends_the_error_budget() {
    let with_outage = |every: &str, over: &str, seed: u64| {
        let text = format!(
            "seed = {seed}\nduration = '1m'\nhorizon = '1d'\ntraffic.rps = 0.2\ncache = {{ ttl = '1h', on_error = 'closed' }}\napp.instances = 1
             db = {{ query = '1ms', cores = 8, pool = 5 }}\nstrategy = [{{ preset = 'naive' }}]\nlimits.failed_share = 0.001
             event = [{{ kind = 'cache-outage', every = {every}, over = '{over}' }}]"
        );
        Scenario::from_toml(&text).unwrap()
    };
    for seed in 1..=10 {
        // An hour in ten days is four budgets, and five minutes a third of one.
        for every in ["'10d'", "{ mean = '10d' }"] {
            assert!(verdict(&with_outage(every, "1h", seed)).failed(), "{every}, seed {seed}");
            assert!(verdict(&with_outage(every, "5m", seed)).passed(), "{every}, seed {seed}");
        }
        let scenario = with_outage("{ mean = '10d' }", "1h", seed);
        assert_eq!(simulate(&scenario, &scenario.strategies[0], 1).unwrap()[Failed], 0.0);
    }
}

/// Plain runs of this system seldom break at first, and over twice a day once they are a few weeks old.
#[test]
fn local_copies_fall_into_step_over_weeks() {
    let text =
        "duration = '1h'\ntraffic = { rps = 27, write_rps = 0.0005 }\ncache.ttl = '2h'\napp.instances = 5
                db = { query = '220ms', cores = 4, pool = 2 }\nlimits.peak_db_running = 2\nhorizon = '1d'
                strategy = [{ local_ttl = '7m' }]";
    let system = Scenario::from_toml(text).unwrap();
    let mut old = system.clone();
    old.duration = days(100);
    let breaches = |number| simulate(&old, &old.strategies[0], number).unwrap().incidents;
    assert!((1..=3).flat_map(breaches).filter(|incident| incident.is_breach()).count() > 600);
    let month =
        |seed| system.changed(&[Override::new("seed", seed), Override::new("horizon", "30d")]).unwrap();
    let rates = (1..=5).map(|seed| verdict(&month(seed)).long_run.unwrap().per_horizon.estimate);
    assert!(rates.sum::<f64>() / 5.0 > 60.0);
}

#[test]
fn a_key_on_a_timer_is_in_redis_when_a_piece_begins() {
    let text = "duration = '1h'\nhorizon = '10d'\ntraffic.rps = 10\ncache.ttl = '10m'\napp.instances = 2
                db = { query = '60ms', cores = 4, pool = 2 }\nlimits.worst_p99_ms = 20
                strategy = [{ preset = 'precompute', local_ttl = '7m' }]";
    assert_eq!(verdict(&Scenario::from_toml(text).unwrap()).long_run.unwrap().breaches, 0);
}

#[test]
fn the_rate_of_an_event_on_a_fixed_schedule_has_a_narrow_interval() {
    let scenario =
        flushed("'6h'", "max_ms = 100").changed(&overrides(["horizon=1d", "cache.ttl=1d"])).unwrap();
    let rate = verdict(&scenario).long_run.unwrap().per_horizon;
    // Twelve breaches in three days have Poisson bounds of 2.3 and 6.5 a day.
    assert!(rate.estimate == 4.0 && rate.low > 2.0 && rate.high < 7.0, "{rate:?}");
}

#[test]
fn a_failure_that_shows_only_after_a_story_is_counted_in_every_run() {
    let late = hot_key().ttl(days(30)).start(Start::Warm).strategy(Preset::Naive).limit(WorstP99Ms, ms(100));
    let check = check(&late.build().unwrap()).unwrap();
    assert!(check.verdicts[0].runs > 1 && check.verdicts[0].kept == 0);
    assert!(check.summary().verdict.concat().contains("after 30 days"));
}

#[test]
fn a_pass_says_so_if_nothing_expired() {
    let says = |ttl| {
        let scenario = hot_key().ttl(ttl).strategy(Preset::Mutex).limit(WorstP99Ms, secs(1));
        check(&scenario.build().unwrap()).unwrap().summary().verdict.concat().contains("nothing expired")
    };
    assert_eq!([days(365), mins(1)].map(says), [true, false]);
}

/// Its one key is written three times a second. A query is slower than 770 ms once in 100,000 times, so 2.6 times a day.
#[test]
fn a_key_that_reloads_all_the_time_is_followed_for_longer_than_the_sample() {
    let text = "duration = '1m'\neffort = 0.3\ntraffic = { rps = 20, write_rps = 3 }\ncache.ttl = '1h'\napp.instances = 1
        db = { query = { p50 = '2ms', p99 = '51.5ms' }, cores = 64, pool = 100 }\nlimits.max_ms = 770
        class = [{ name = 'tail', rps = 2000, keys = 100000, ttl = '1m', query = '1ms' }]\nstrategy = [{ preset = 'singleflight' }]";
    let long_run = verdict(&Scenario::from_toml(text).unwrap()).long_run.unwrap();
    let a_day = long_run.per_horizon;
    assert!(
        long_run.decision == Decision::Fail && a_day.low / 30.0 < 2.6 && 2.0 < a_day.high / 30.0,
        "{long_run:?}"
    );
}

#[test]
fn a_breach_that_never_ends_is_given_no_rate() {
    // Each copy is kept for 30 s, and its key is written every 10 s, so some copy is always out of date.
    let text = "duration = '1m'\nhorizon = '2h'\ntraffic = { rps = 2000, keys = 200, write_rps = 20 }\ncache.ttl = '1m'\napp.instances = 4
        db = { query = '2ms', cores = 8, pool = 5 }\nlimits.max_stale_s = 1\nstrategy = [{ preset = 'naive', local_ttl = '30s' }]";
    let said = check(&Scenario::from_toml(text).unwrap()).unwrap().summary().verdict.concat();
    assert!(said.contains("Breaks most of the time"), "{said}");
}

#[test]
#[ignore = "takes half a minute"]
fn a_bad_stretch_of_random_events_does_not_fail_a_budget_that_holds() {
    let text = r#"
        duration = "5m"
        traffic = { rps = 800, keys = 50 }
        cache = { ttl = "300s", timeout = "100ms", breaker = { after = 5, open_for = "10s" } }
        db = { query = "30ms", cores = 8, pool = 10, pooler = 20, pool_timeout = "1s" }
        app = { instances = 8, timeout = "2s" }
        event = [{ kind = "failover", every = { mean = "10d" }, over = "30s" }]
        strategy = [{ preset = "naive" }]
        limits = { failed_share = 0.00003, db_backlog_s = "none" }
    "#;
    // On average three failovers come in 30 days, and each fails about 15,850 of the month's 2.07 billion requests.
    // That is 76.5% of the budget. With these seeds, the first months happen to have nearly twice as many failovers.
    for seed in [1, 24] {
        let verdict =
            verdict(&Scenario::from_toml(text).unwrap().changed(&[Override::new("seed", seed)]).unwrap());
        let spent = verdict.findings.iter().find_map(|it| it.budget_share).unwrap();
        assert!(verdict.passed() && (spent.low..spent.high).contains(&0.765), "{spent:?}");
    }
}
