//! From `tune`'s verdict to code: the steps of a strategy, and a library's own settings.

use crate::common::in_repository;
use stampede_sim::analysis::{Library, Search, Tuning, tune_with};
use stampede_sim::report::Report;
use stampede_sim::strategy::{Early, Lock, Parts, ReadKind, Refresh, Span};
use stampede_sim::{Metric, Preset, Result, Scenario, Start, check, secs, simulate};

/// One hot key. A reader who waits for the query breaks the limit, unless that is one in a hundred.
const SHOP: &str = r#"
duration = "1m"
horizon = "10m"
runs = 4
traffic = { rps = 1000 }
cache = { ttl = "60s" }
db = { query = "100ms", cores = 8, pool = 10 }
app = { instances = 4 }
limits = { worst_p99_ms = 50 }
"#;

fn tuned(scenario: &str, library: Option<&str>, vary: &[&str]) -> Result<Tuning> {
    let vary = vary.iter().map(|text| text.parse().unwrap()).collect();
    let library = library.map(|name| name.parse().unwrap());
    let search = Search { library, vary, confirmations: Some(10), ..Search::default() };
    tune_with(&Scenario::from_toml(scenario).unwrap(), &search, &Default::default())
}

/// What it says, which must name a recipe that exists, if any.
fn said(tuning: &Tuning) -> String {
    let text = tuning.summary().verdict.join("\n");
    for file in text.lines().filter_map(|line| line.strip_prefix("The nearest recipe is ")) {
        assert!(in_repository(file.trim_end_matches('.')).is_file(), "{file}");
    }
    text
}

#[test]
fn the_steps_have_every_value() {
    let vary = [
        "strategy.lock=fleet",
        "strategy.early=none",
        "strategy.lock_ttl=3s",
        "strategy.poll=20ms",
        "strategy.stale_for=7s",
    ];
    let text = said(&tuned(SHOP, None, &vary).unwrap());
    for part in [
        "\n1. GET the key.",
        "NX PX 3000.",
        "sleep 20ms",
        "fresh for 1m",
        "the key 7s longer",
        "a failed SET NX for the lock",
        "mutex_stale.py",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn each_library_is_told_only_what_it_can_be() {
    let expected = [
        ("rails", "expires_in: 60.seconds, race_condition_ttl: 1.seconds"),
        ("laravel", "Cache::flexible($key, [60, 61], $load, ['seconds' => 5])"),
        (
            "caffeine",
            ".refreshAfterWrite(54, SECONDS).executor(Executors.newCachedThreadPool()).expireAfterWrite(60,",
        ),
        ("fusioncache", "Duration = TimeSpan.FromSeconds(60), EagerRefreshThreshold = 0.9f }"),
        ("dogpile", "expiration_time=60, arguments={\"url\": url, \"redis_expiration_time\": 61}"),
        ("nginx", "proxy_cache_use_stale updating;"),
    ];
    assert_eq!(Library::ALL.len(), expected.len());
    for (name, settings) in expected {
        let tuning = tuned(SHOP, Some(name), &[]).unwrap();
        assert!(said(&tuning).contains(settings), "{}", said(&tuning));
        check(&tuning.tuned().unwrap()).unwrap().assert_passed();
        // None of them has XFetch, which wins where anything goes.
        assert!(tuning.tried.iter().all(|each| each.strategy.parts.early != Early::Exponential));
    }
}

#[test]
fn a_library_that_lacks_the_cure_fails() {
    let no_stale = SHOP.replace("worst_p99_ms = 50", "worst_p99_ms = 50, stale = 0");
    assert!(!tuned(&no_stale, Some("rails"), &[]).unwrap().passed());
    assert!(tuned(&no_stale, Some("caffeine"), &[]).unwrap().passed());
    let refusal = tuned(SHOP, Some("rails"), &["strategy.beta=1,2"]).unwrap_err().to_string();
    assert!(refusal.contains("strategy.beta: cannot be varied for Rails"), "{refusal}");
    assert!("rials".parse::<Library>().unwrap_err().to_string().contains("did you mean `rails`"));
}

#[test]
fn each_class_gets_settings_with_its_own_ttl() {
    let two = format!("{SHOP}class = [{{ name = \"prices\", rps = 1000, ttl = \"20s\" }}]");
    let text = said(&tuned(&two, Some("rails"), &["strategy.stale_for=10s"]).unwrap());
    assert!(text.contains("for `prices`:\n    Rails.cache.fetch(key, expires_in: 20.seconds, race_condition_ttl: 10.seconds)"), "{text}");
}

#[test]
fn no_library_is_told_more_than_it_does() {
    let examples = |name: &str| name.parse::<Library>().unwrap().examples(secs(3600), secs(5));
    assert_eq!(examples("rails")[1].extend_for, Some(secs(300)));
    assert!([examples("laravel"), examples("dogpile")].concat().iter().all(|parts| parts.needs_redis));
}

#[test]
fn each_fusioncache_instance_refreshes_for_itself() {
    // In 100 s, each of 12 instances refreshes the key at 54 s.
    let mut scenario = Scenario::from_toml(SHOP).unwrap().with_strategies([Preset::Fusioncache]);
    (scenario.duration, scenario.start, scenario.app.instances) = (secs(100), Start::Warm, Some(12));
    scenario.traffic.rps = Some(60.0);
    assert_eq!(simulate(&scenario, &scenario.strategies[0], 1).unwrap()[Metric::DbQueries], 12.0);
}

#[test]
fn the_fuller_settings_are_spelled_out() {
    let settings = |preset: Preset, change: fn(&mut Parts)| {
        preset.name().parse::<Library>().unwrap().settings(&preset.variant("", change).parts, secs(60))
    };
    let fusion = settings(Preset::Fusioncache, |parts| parts.stale_for = Span::Percent(100.0));
    let fail_safe = "FailSafeMaxDuration = TimeSpan.FromSeconds(120), FailSafeThrottleDuration = TimeSpan.FromSeconds(30), \
                     FactorySoftTimeout = TimeSpan.FromSeconds(0.1)";
    assert!(fusion.contains(fail_safe), "{fusion}");
    assert!(
        settings(Preset::Dogpile, |parts| parts.lock = Lock::Fleet)
            .contains("\"lock_timeout\": 10, \"lock_sleep\": 0.05")
    );
    assert!(!settings(Preset::Nginx, |_| {}).contains("use_stale"));
    let background =
        |parts: &mut Parts| (parts.refresh, parts.lock_covers) = (Refresh::Background, vec![ReadKind::Stale]);
    assert!(settings(Preset::Nginx, background).contains("updating; proxy_cache_background_update on;"));
}
