//! Replaying a trace.

use crate::captures::*;
use crate::common::assert_near;
use stampede_sim::Metric::*;
use stampede_sim::analysis::{closed_form, sweep::Grid};
use stampede_sim::report::full_summary;
use stampede_sim::traffic::{Record, Trace};
use stampede_sim::{Override, Preset, Run, Scenario, mins, ms, run, secs, simulate};

const TRACE: &str = "trace = 'traffic.txt'";

fn once(saved: &Saved, overrides: &[&str]) -> Run {
    simulate(&saved.scenario(TRACE, overrides).unwrap(), &Preset::Naive.into(), 1).unwrap()
}

#[test]
fn a_replay_loads_when_its_timeline_says() {
    // Two reads miss together, one hits, one follows a delete, and one comes after the 10 s TTL.
    let saved =
        Saved::new("time,key,op\n0.1,a,get\n0.15,a,get\n1,a,get\n2,a,del\n3,a,get\n4,b,get\n14.5,a,get\n");
    let figures = |overrides: &[&str]| {
        let run = once(&saved, &[&["start=cold"], overrides].concat());
        [run[Requests], run[DbQueries]]
    };
    assert_eq!(saved.scenario(TRACE, &[]).unwrap().duration, secs(15));
    assert_eq!(figures(&[]), [6.0, 5.0]);
    assert_eq!(figures(&["traffic.on_write=ignore"]), [6.0, 4.0]);
    assert_eq!(figures(&["traffic.speed=2"]), [6.0, 4.0]);
    assert_eq!(figures(&["duration=2s"]), [3.0, 2.0]);
    assert_eq!(figures(&["duration=1m"]), [6.0, 5.0]);
    // A later lap finds `a` still there from the end of the one before.
    assert_eq!(figures(&["duration=45s", "traffic.loop=true"]), [18.0, 11.0]);
}

#[test]
fn whole_seconds_are_spread_by_the_seed_and_invent_no_stampede() {
    let saved = Saved::new(lines(&requests(120, |_| 200.0, 1, 1.0, 0.0), Request::access_log));
    let comparison = run(&saved.scenario(TRACE, &["runs=20", "start=warm"]).unwrap()).unwrap();
    let each = &comparison.strategies[0];
    let loads = each.estimate(DbQueries).mean / each.estimate(Reloads).mean;
    assert_near(loads, closed_form::naive_loads_per_expiry(200.0, ms(101)), 0.08);
    assert!(each.estimate(Requests).deviation == 0.0 && each.estimate(DbQueries).deviation > 0.0);
    assert_eq!(once(&saved, &["start=warm"]).figures, each.runs[0].figures);
}

#[test]
fn scale_and_events_multiply_the_reads_and_leave_the_writes() {
    let sample = requests(60, |_| 100.0, 20, 1.0, 0.2);
    let saved = Saved::new(lines(&sample, Request::csv));
    let reads = |from: i64| sample.iter().filter(|one| !one.is_write && one.micros >= from).count() as f64;
    let (tripled, writes) = (once(&saved, &["traffic.scale=3"]), sample.len() as f64 - reads(0));
    assert_eq!(tripled[Requests], 3.0 * reads(0));
    assert_eq!(tripled[CacheCommands] - tripled[Requests] - tripled[DbQueries], writes);
    assert_near(once(&saved, &["traffic.scale=0.25"])[Requests], reads(0) / 4.0, 0.08);
    let cut =
        format!("{TRACE}\nloop = true\n[[event]]\nat = '0s'\nkind = 'traffic'\nfactor = 0\nover = '20.5s'");
    let run = simulate(&saved.scenario(&cut, &[]).unwrap(), &Preset::Naive.into(), 1).unwrap();
    assert_eq!(run[Requests], reads(20_500_000));
}

/// A short capture sees few of the rare keys, and must not take those that it sees for regulars.
#[test]
fn a_steady_start_gives_a_short_trace_the_misses_of_long_traffic() {
    let (rps, keys, ttl) = (3000.0, 200_000, 60.0);
    let saved = Saved::new(lines(&requests(10, |_| rps, keys, 0.9, 0.0), Request::csv));
    let weights = (1..=keys).map(|rank| f64::from(rank).powf(-0.9));
    let total: f64 = weights.clone().sum();
    let misses: f64 = weights.map(|weight| rps * weight / total).map(|rate| rate / (1.0 + rate * ttl)).sum();
    assert_near(once(&saved, &["cache.ttl=60s", "db.query=1ms"])[DbQueries], misses * 10.0, 0.07);
}

/// Ten minutes of calm reads, and a crawler that asks for 4,500 pages that do not exist within three seconds.
#[test]
fn absent_keys_are_replayed_when_they_came() {
    let crawl: Vec<_> = (0..4500)
        .map(|nth| Request { micros: 300_000_000 + nth * 666, key: 100 + nth as u32, is_write: false })
        .collect();
    let calm = lines(&requests(600, |_| 2.0, 30, 1.0, 0.0), Request::access_log);
    let saved = Saved::new(calm + &lines(&crawl, |r| r.access_log().replace(" 200 ", " 404 ")));
    let small_db = [
        "db={query='50ms',cores=4,pool=5,pool_timeout='none'}",
        "app.instances=4",
        "start=warm",
        "cache.ttl=1d",
    ];
    let with = |changes: &[&str]| once(&saved, &[&small_db, changes].concat());
    // Four cores answer 80 queries a second, so the last of the crawl waits for 4,500 / 80 - 3 seconds.
    for changes in [&[][..], &["strategy.negative_ttl=1m"], &["every_request=true"]] {
        let run = with(changes);
        assert_eq!(run[DbQueries], 4500.0);
        assert_near(run[MaxMs], 53_250.0, 0.02);
    }
    assert_eq!(with(&["duration=299s"])[DbQueries], 0.0);

    let scenario = saved.scenario(TRACE, &small_db).unwrap();
    let changed = |scenario: &Scenario, path, value| scenario.changed(&[Override::new(path, value)]).unwrap();
    let worst_ms = |scenario: &Scenario| simulate(scenario, &Preset::Naive.into(), 1).unwrap()[MaxMs];
    let quicker = changed(&changed(&scenario, "class.absent.query", "25ms"), "traffic.speed", "3");
    assert_near(worst_ms(&quicker), 4500.0 / 0.16 - 1000.0, 0.02);
    assert_eq!(worst_ms(&Scenario::from_toml(&quicker.to_toml().unwrap()).unwrap()), worst_ms(&quicker));

    let own_rate = changed(&scenario, "class.absent.rps", "1");
    let said = full_summary(&run(&own_rate).unwrap()).verdict.join(" ");
    assert!(worst_ms(&own_rate) < 200.0 && said.contains("absent keys are not replayed"), "{said}");
}

#[test]
fn a_file_is_read_once_for_all_overrides_and_points() {
    let (saved, other) = (Saved::new("0.5,a\n59.5,a\n"), Saved::new("0.5,a\n"));
    let scenario = saved.scenario(TRACE, &[]).unwrap();
    let files = format!("traffic.trace={},{}", saved.path().display(), other.path().display());
    let grid = Grid::new(&scenario, [files.parse().unwrap(), "traffic.speed=1,4".parse().unwrap()]).unwrap();
    drop((saved, other));
    let durations = [0, 1, 2, 3].map(|point| grid.scenario_at(point).unwrap().duration);
    assert_eq!(durations, [mins(1), secs(15), secs(1), ms(250)]);
    let generated = scenario.changed(&[Override::new("traffic.rps", 5)]).unwrap();
    assert_eq!((generated.duration, generated.traffic.recording), (mins(1), None));
}

#[test]
fn the_builder_takes_a_file_or_records() {
    let saved = Saved::new("100.5,a\n3700.5,a\n");
    let builder = || Scenario::builder().ttl(secs(1)).query(ms(1)).cores(1).pool(1);
    let records = [ms(3_600_500), ms(500)].map(|at| Record { at, key: 77, is_write: false });
    let own = builder().with(|scenario| scenario.traffic.recording = Trace::new(records).map(Into::into));
    let (own, read) = (own.build().unwrap(), builder().trace(saved.path()).build().unwrap());
    assert_eq!((own.duration, own.traffic.recording), (secs(3601), read.traffic.recording));
}

#[test]
fn keys_that_make_no_sense_with_a_trace_are_refused() {
    let saved = Saved::new("0.5,a\n");
    assert_refused(saved.scenario(TRACE, &["traffic.speed=0"]), "traffic.speed: must be from");
    assert_refused(saved.scenario(TRACE, &["traffic.keys=5"]), "brings its own keys");
    assert_refused(saved.scenario("rps = 5\nspeed = 2", &["duration=1s"]), "traffic.speed: needs a trace");
    assert_refused(saved.scenario("curve = [['0s', 5], ['1s']]", &["duration=1s"]), "traffic.curve.2");
}

#[cfg(feature = "cli")]
#[test]
fn the_command_shows_skipped_lines_and_its_results_rerun_from_their_folder() {
    use crate::binary::finish;
    use crate::common::{Place, contents};

    let log = lines(&requests(30, |_| 50.0, 20, 1.0, 0.1), Request::access_log) + "10.9.8.7 - - [31/Ja";
    let shop = format!(
        "runs = 2\ncache.ttl = '10s'\ndb = {{ query = '9ms', cores = 1, pool = 9 }}\ntraffic.{TRACE}"
    );
    let place = Place::empty().with("traffic.txt", &log).with("shop.toml", shop);
    assert!(place.run("run shop.toml --out first", 0).out.contains("Skipped 1 line of the traffic file"));
    assert!(place.read("first/report.html").contains("Skipped 1 line"));
    let mut again = place.command("run resolved.toml --out ../second --json");
    assert!(finish(again.current_dir(place.path("first")), 0).out.contains("\"skipped_lines\": 1"));
    assert!(contents(&place.path("first")) == contents(&place.path("second")));

    let place = place.with("first/runs.csv", &log);
    for verb in ["run shop.toml --set", "sweep shop.toml --vary"] {
        let printed = place.run(&format!("{verb} traffic.trace=first/runs.csv --out first"), 2);
        assert!(printed.err.contains("would be overwritten") && place.read("first/runs.csv") == log);
    }
}
