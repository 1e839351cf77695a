//! The keys of a whole stack: reading, writing, changing and refusing them.

use stampede_sim::analysis::sweep::Grid;
use stampede_sim::scenario::unused_keys;
use stampede_sim::{Metric, Override, Preset, Scenario, ms, secs};

const SHOP: &str = r#"duration = "10m"
[cache]
ttl = "60s"
shards = 3
timeout = "250ms"
[db]
query = "20ms"
cores = 8
pool = 10
max_connections = 100
[app]
instances = 4
compute = { mean = "5ms" }
[[class]]
name = "Nav_bar"
strategy = { preset = "xfetch", local_ttl = "10%" }
limits = { max_stale_s = "none", worst_p99_ms = "1s" }
[[class]]
name = "query"
kind = "uncached"
rps = 5
pool = 4
[[page]]
name = "home"
rps = 100
reads = { main = 4, Nav_bar = 1 }
[[strategy]]
preset = "singleflight"
[[event]]
at = "1m"
every = "2m"
kind = "cache-hang"
over = "5s"
[limits]
failed = "none"
"#;

fn changed(scenario: &Scenario, change: &str) -> Scenario {
    scenario.changed(&[change.parse::<Override>().unwrap()]).unwrap()
}

#[test]
fn a_stack_is_read_and_written_back() {
    let shop = Scenario::from_toml(SHOP).unwrap();
    assert_eq!(shop.request_names().collect::<Vec<_>>(), ["main", "Nav_bar", "query", "home"]);
    assert_eq!(shop.pages[0].reads, [("main".to_string(), 4), ("Nav_bar".to_string(), 1)]);
    assert_eq!(shop.classes[0].strategy.as_ref().unwrap().preset, Preset::Xfetch);
    assert_eq!(shop.classes[0].limits[&Metric::WorstP99Ms], 1000.0);
    assert_eq!(shop.limits[&Metric::Failed], f64::INFINITY);
    assert_eq!((shop.events[0].every, shop.mean_rps()), (Some(secs(120).into()), 105.0));
    assert_eq!(Scenario::from_toml(&shop.to_short_toml().unwrap()).as_ref(), Ok(&shop));
    assert_eq!(Scenario::from_toml(&shop.to_toml().unwrap()).unwrap().classes, shop.classes);
    assert_eq!(changed(&shop, "seed=1"), shop);
}

#[test]
fn nonsense_is_refused_with_its_place_and_cause() {
    let cases = [
        ("main = 4", "mian = 4", "26:11: page.1.reads.mian: unknown class `mian`; did you mean `main`?"),
        ("main = 4", "main = 0", "page.1.reads.main: must be from 1 to 1000"),
        ("main = 4", "main = 1000", "page.1.reads: a page may read 1000 keys at most"),
        ("main = 4", "query = 1", "page.1.reads.query: has a `pool`"),
        (", Nav_bar = 1", "", "class.1.rps: is required, unless a page or a spike reads"),
        ("\"home\"", "\"query\"", "24:1: page.1.name: `query` is taken"),
        ("kind = \"uncached\"\n", "", "21:1: class.2.pool: is for uncached classes only"),
        ("pool = 4", "strategy = 'mutex'", "22:1: class.2.strategy: an uncached class has none"),
        ("\"10%\"", "\"10%\", shared = false", "16:33: class.1.strategy.local_ttl: is for a cache in front"),
        ("max_stale_s", "peak_db_cpu", "17:12: class.1.limits.peak_db_cpu: is a figure of the whole system"),
        ("shards = 3", "shards = 0", "4:1: cache.shards: must be from 1"),
        ("\"250ms\"", "\"1ms\"", "5:1: cache.timeout: must be"),
        ("\"5s\"", "\"3m\"", "event.1.over: must be a time of at most `every`"),
        (
            "\"2m\"\nkind = \"cache-hang\"",
            "\"1ms\"\nkind = \"deploy\"",
            "event.1.every: a run may have 10000",
        ),
    ];
    for (right, wrong, message) in cases {
        let error = Scenario::from_toml(&SHOP.replacen(right, wrong, 1)).unwrap_err().to_string();
        assert!(error.contains(message), "{wrong}: {error}");
    }
}

#[test]
fn a_guess_stays_a_guess_until_it_is_stated() {
    let text = "duration = '1m'\nguessed = ['db.query']\ntraffic = { rps = 100, hottest_share = 0.05 }\n\
        cache.ttl = '10s'\ndb = { query = '5ms', cores = 2, pool = 5 }";
    let scenario = Scenario::from_toml(text).unwrap();
    let saved = Scenario::from_toml(&scenario.to_toml().unwrap()).unwrap();
    for copy in [&scenario, &saved, &changed(&scenario, "traffic.rps=7")] {
        assert_eq!(
            (copy.guesses(), copy.traffic.keys),
            (vec!["db.query", "app.instances", "traffic.keys"], 200)
        );
    }
    let stated = ["db.query=5ms", "app.instances=1", "traffic.keys=200"];
    assert!(stated.iter().fold(scenario, |so_far, change| changed(&so_far, change)).guesses().is_empty());
}

#[test]
fn a_path_reaches_into_classes_pages_and_their_tables() {
    let shop = Scenario::from_toml(SHOP).unwrap();
    assert_eq!(changed(&shop, "class.query.rps=7").classes[1].rps, 7.0);
    let slowed = changed(&shop, "class.query.mean=9ms");
    assert!(slowed.classes.iter().all(|class| class.query.unwrap().mean() == ms(9)));
    let eager = changed(&shop, "class.Nav_bar.strategy.beta=2").classes[0].strategy.clone().unwrap();
    assert_eq!(
        (eager.preset, eager.parts.beta, eager.parts.local_ttl.is_some()),
        (Preset::Xfetch, 2.0, true)
    );
    assert_eq!(changed(&shop, "class.Nav_bar.strategy=none").classes[0].strategy, None);
    assert_eq!(changed(&shop, "page.home.reads.Nav_bar=3").pages[0].reads_of("Nav_bar"), 3);
    assert_eq!(changed(&shop, "page.limits.failed=2").pages[0].limits[&Metric::Failed], 2.0);
    assert_eq!(changed(&shop, "Cache.Capacity=None").cache.capacity, None);
    assert_eq!(changed(&shop, "event.cache-hang.every=3m").events[0].every, Some(secs(180).into()));
    let error = shop.changed(&["class.qeury.rps=7".parse().unwrap()]).unwrap_err();
    assert!(error.message().contains("did you mean `query`?"), "{error}");
}

#[test]
fn a_range_of_counts_is_rounded_for_any_key() {
    let shop = Scenario::from_toml(SHOP).unwrap();
    for path in ["cache.shards", "strategy.lock_stripes", "page.home.reads.main", "class.query.pool"] {
        let grid = Grid::new(&shop, vec![format!("{path}=1..4:3").parse().unwrap()]).unwrap();
        let values: Vec<&str> = grid.axes()[0].settings().iter().map(|it| it.text.as_str()).collect();
        assert_eq!(values, ["1", "3", "4"], "{path}");
    }
}

#[test]
fn one_hot_key_meets_no_advanced_key() {
    let resolved = Scenario::flash_sale().to_toml().unwrap();
    for key in
        ["local_", "shards", "capacity", "weight", "max_connections", "compute", "\nevery =", "guessed"]
    {
        assert!(!resolved.contains(key), "{key} in {resolved}");
    }
    let capped = changed(&Scenario::flash_sale(), "cache.capacity=none");
    assert_eq!(Scenario::from_toml(&capped.to_toml().unwrap()).unwrap().cache, capped.cache);
}

#[test]
fn a_value_that_acts_on_nothing_is_pointed_out() {
    let unused = |changes: &str, drills| {
        let changes: Vec<Override> = changes.split_whitespace().map(|it| it.parse().unwrap()).collect();
        let scenario = Scenario::flash_sale().changed(&changes).unwrap();
        let saved = Scenario::from_toml(&scenario.to_toml().unwrap()).unwrap();
        assert_eq!(unused_keys([&saved], drills), unused_keys([&scenario], drills));
        unused_keys([&scenario], drills).into_iter().map(|it| it.path).collect::<Vec<_>>().join(" ")
    };
    let cases = [
        ("", ""),
        ("traffic.zipf=0.8", "traffic.zipf"),
        ("traffic.zipf=0.8 traffic.keys=10", ""),
        ("app.on_timeout=cancel app.timeout=none", "app.on_timeout"),
        ("strategy.beta=2", ""),
        ("strategy.naive.beta=2", "strategy.naive.beta"),
        ("strategy.early_chance=0.5", "strategy.early_chance"),
        ("traffic.strategy={preset='swr',poll='5ms'}", "traffic.strategy.poll"),
        ("limits.failed_share=1 limits.p99_ms=3s", "limits.p99_ms limits.failed_share"),
        ("limits.failed_share=none limits.peak_cache_load=1", ""),
        ("traffic.on_write=update", "traffic.on_write"),
    ];
    for (changes, expected) in cases {
        assert_eq!(unused(changes, false), expected, "{changes}");
    }
    assert_eq!(unused("traffic.on_write=update", true), "");
}
