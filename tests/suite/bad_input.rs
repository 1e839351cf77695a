//! Scenario files with faults, and files as people really type them.

use crate::random_scenarios::{Mix, for_each_preset};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use stampede_sim::{Metric, Override, Preset, Scenario, days, ms, secs, simulate};

const SMALL: &str = r#"duration = "10s"
[traffic]
rps = 100
[cache]
ttl = "2s"
[db]
query = "20ms"
cores = 2
pool = 5
[[strategy]]
preset = "mutex"
poll = "10ms"
[[event]]
at = "1s"
kind = "flush"
"#;

#[test]
fn each_fault_is_named_with_its_place() {
    let cases = [
        ("rps = 100", "rsp = 100", "3:1: traffic.rsp: unknown key `rsp`"),
        ("cores", "coers", "8:1: db.coers: unknown key `coers`; did you mean `cores`?"),
        ("[cache]", "[cahce]", "unknown key `cahce`; did you mean `cache`?"),
        ("\"mutex\"", "\"mutx\"", "11:1: strategy.1.preset: unknown preset `mutx`; did you mean `mutex`?"),
        ("poll =", "pol =", "12:1: strategy.1.pol: unknown key `pol`; did you mean `poll`?"),
        ("\"flush\"", "\"flsh\"", "did you mean `flush`?"),
        ("\"2s\"", "2", "5:1: cache.ttl: `2` needs a unit"),
        ("\"20ms\"", "\"20\"", "7:1: db.query: `20` needs a unit"),
        ("\"2s\"", "\"-2s\"", "5:1: cache.ttl: `-2s` is negative"),
        ("100", "nan", "3:1: traffic.rps: must be from"),
        ("100", "inf", "3:1: traffic.rps: must be from"),
        ("100", "0", "3:1: traffic.rps: may be 0 only if a spike, a class or a page brings the reads"),
        ("pool = 5", "pool = 5\npooler = 0", "10:1: db.pooler: must be from 1"),
        ("pool = 5", "pool = 5\nrate_limit = 0", "10:1: db.rate_limit: must be from"),
        ("pool = 5", "pool = 5\nidle_timeout = 60", "10:1: db.idle_timeout: `60` needs a unit"),
        ("pool = 5", "pool = 5\nbreaker = { after = 0 }", "db.breaker.after: must be from 1"),
        ("pool = 5", "pool = 5\nbreaker = { open_for = '0s' }", "db.breaker.open_for: must be from 1ms"),
        ("pool = 5", "pool = 5\nbreaker = true", "10:1: db.breaker: must be a table"),
        ("\"flush\"", "\"failover\"\nloses = '2h'", "event.1.loses: must be from"),
        ("100", "1e30", "3:1: traffic.rps: must be from"),
        ("100", "100\nkeys = 4000000000", "4:1: traffic.keys: must be from 1 to 200000000"),
        ("pool = 5", "pool = 0", "9:1: db.pool: is required, and must be at least 1"),
        ("pool = 5", "pool = -5", "9:1: db.pool: must be from 1 to 10000000, not -5"),
        ("pool = 5", "", "db.pool: is required"),
        ("\"10ms\"", "\"0ms\"", "12:1: strategy.1.poll: must be from 100us"),
        ("\"10s\"", "\"9999999999d\"", "1:1: duration: must be from 1ms to 366d"),
        ("\"1s\"", "\"11s\"", "14:1: event.1.at: must be before the run ends"),
        ("[db]", "[limits]\npeak_db_cpu = 80\n[db]", "7:1: limits.peak_db_cpu: is a share from 0 to 1"),
        ("[db]", "[limits]\nfailed_share = 5\n[db]", "7:1: limits.failed_share: is a share from 0 to 1"),
        ("[db]", "[limits]\nfailed = \"few\"\n[db]", "7:1: limits.failed: must be a number"),
        ("[db]", "[limits]\nhit_ratio = 0.9\n[db]", "7:1: limits.hit_ratio: limits are upper bounds"),
        ("[db]", "[limits]\npeak_cache_load = 80\n[db]", "7:1: limits.peak_cache_load: is a share"),
        ("[db]", "[limits]\nfaild = 0\n[db]", "7:1: limits.faild: unknown figure `faild`; did you mean"),
        ("[traffic]", "'event.0' = 1\n[traffic]", "event.0: unknown key `event.0`"),
        ("rps = 100", "rps = 100\nrps = 200", "4:1: duplicate key"),
        ("\"2s\"", "\"2s", "scenario:5:"),
    ];
    for (right, wrong, message) in cases {
        let error = Scenario::from_toml(&SMALL.replacen(right, wrong, 1)).unwrap_err().to_string();
        assert!(error.contains(message), "{wrong}: {error}");
    }
}

#[test]
fn a_limit_may_be_spelled_like_its_figure() {
    let with = |limits| Scenario::from_toml(&format!("{SMALL}[limits]\n{limits}")).unwrap();
    assert_eq!(
        with("worst_p99_ms = '1.5s'\nmax_stale_s = '2m'\ncollapsed = false"),
        with("worst_p99_ms = 1500\nmax_stale_s = 120\ncollapsed = 0")
    );
}

#[test]
fn the_builder_and_the_file_make_the_same_value_and_the_same_errors() {
    let mutex = stampede_sim::Contender::from(Preset::Mutex).with(|parts| parts.poll = ms(10));
    let builder = Scenario::builder().duration(secs(10)).rps(100).ttl(secs(2)).query(ms(20)).cores(2).pool(5);
    let builder = builder.strategy(mutex).event(secs(1), stampede_sim::EventKind::flush());
    let mut scenario = builder.clone().build().unwrap();
    assert_eq!(scenario, Scenario::from_toml(SMALL).unwrap());

    assert_eq!(builder.rps(f64::NAN).build().unwrap_err().key(), Some("traffic.rps"));
    scenario.db.pool = 0;
    assert_eq!(stampede_sim::run(&scenario).unwrap_err().key(), Some("db.pool"));
    assert_eq!(simulate(&scenario, &Preset::Naive.into(), 1).unwrap_err().key(), Some("db.pool"));
}

#[test]
fn the_stated_sizes_are_inside_the_limits() {
    let largest = Scenario::builder().keys(100_000_000).rps(1e7).duration(days(30));
    let mut scenario = largest.ttl(days(30)).query(ms(1)).cores(64).pool(1000).build().unwrap();
    scenario.duration = ms(10);
    let requests = simulate(&scenario, &Preset::Naive.into(), 1).unwrap()[Metric::Requests];
    assert!((requests - 1e5).abs() < 4.0 * 1e5f64.sqrt(), "{requests}");
}

#[test]
fn letter_case_dashes_and_spellings_of_time_make_no_difference() {
    let typed = SMALL
        .replace("[traffic]", "\n[Traffic]")
        .replace("rps = 100", "RPS = 100.0")
        .replace("\"mutex\"", "'Mutex'")
        .replace("\"2s\"", "\"2,0 sec\"")
        .replace("\"flush\"", "\"FLUSH\"")
        .replace("pool = 5", "pool = 5\npool-timeout = \"0.5 min\"")
        .replace('\n', "\r\n");
    assert_eq!(Scenario::from_toml(&typed).unwrap(), Scenario::from_toml(SMALL).unwrap());
}

/// Sets each key of random scenarios to the edge of some range. What is accepted must also run.
#[test]
fn no_extreme_value_panics() {
    let values =
        "0 1 -1 0.5 255 1e-9 1e-4 1e4 1e308 nan true [] {} none '' 0s 1ns 1us 1ms 1h 1d 366d 3660d 0% 1e6%";
    let values: Vec<&str> = values.split(' ').collect();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut accepted = 0;
    for scenario in for_each_preset(3, Mix::Everything) {
        let mut paths = Vec::new();
        collect_paths("", &scenario.to_toml().unwrap().parse::<toml::Table>().unwrap().into(), &mut paths);
        // These make honest work, as much as is asked for.
        paths.retain(|path| !["duration", "scale", "factor", "rps"].iter().any(|key| path.ends_with(key)));
        for _ in 0..3 {
            // Changes pile up for as long as they are accepted.
            let mut changed = scenario.clone();
            for _ in 0..30 {
                let change = Override::new(paths.choose(&mut rng).unwrap(), values.choose(&mut rng).unwrap());
                changed = changed.changed(&[change]).inspect(|_| accepted += 1).unwrap_or(changed);
            }
            println!("{}", changed.to_short_toml().unwrap());
            let run = simulate(&changed, &changed.strategies[0], 1).unwrap();
            assert!(Metric::ALL.iter().all(|it| (0.0..f64::MAX).contains(&run[*it])), "{:?}", run.figures);
        }
    }
    assert!(accepted > 500, "{accepted}");
}

fn collect_paths(path: &str, value: &toml::Value, paths: &mut Vec<String>) {
    let mut enter =
        |step: &dyn std::fmt::Display, inner| collect_paths(&format!("{path}.{step}"), inner, paths);
    match value {
        toml::Value::Table(table) => table.iter().for_each(|(key, inner)| enter(key, inner)),
        toml::Value::Array(list) if list.iter().all(toml::Value::is_table) => {
            (1..).zip(list).for_each(|(number, inner): (u32, _)| enter(&number, inner));
        }
        _ => paths.push(path[1..].into()),
    }
}

#[test]
fn warming_more_keys_than_fit_in_memory_is_refused() {
    let warmed = |keys: u32| {
        let changes = [Override::new("traffic.keys", keys), Override::new("strategy.warm_keys", 200_000_000)];
        Scenario::flash_sale().with_strategies([stampede_sim::Preset::Warming]).changed(&changes)
    };
    assert!(warmed(80_000_000).is_ok());
    assert_eq!(warmed(200_000_000).unwrap_err().key(), Some("strategy.1.warm_keys"));
}
