//! `[observed]`: a real incident over the simulation, and finding what fits it.
#![cfg(feature = "cli")]

use crate::common::{Place, assert_near, in_repository, overrides};
use stampede_sim::analysis::sweep::{Grid, Vary};
use stampede_sim::report::chart::{Chart, Series};
use stampede_sim::report::{Report, full_summary};
use stampede_sim::{At, Metric, Result, Scenario, mins, run, secs};

/// One key is flushed at 23:59:50, and its load takes 3 s, during which its 1,000 requests a second wait for 2 s.
const SYSTEM: &str = r#"
start = "warm"
runs = 1
traffic = { rps = 1000, arrivals = "even" }
cache.ttl = "1h"
db = { query = "3s", cores = 2, pool = 1 }
app = { instances = 1, timeout = "2s" }
strategy = [{ preset = "singleflight" }]
event = [{ at = "23:59:50", kind = "flush" }]
observed = { file = "day.csv", db_cpu = "CPU", hit_ratio = "hits", p99_ms = "p99", failed_rps = "errors" }
"#;

/// Worked out by hand: one of two cores for 3 s of 10, 3 s of misses, and the first second's requests time out.
const DASHBOARD: &str = "\
Time,CPU,hits,p99,errors
2026-03-01 23:59:40,0%,100%,1 ms,0
2026-03-01 23:59:50,15%,70%,2 s,100
2026-03-02 00:00:00,0%,100%,1 ms,0
";

fn read(dashboard: &str, changes: &[&str]) -> Result<Scenario> {
    let place = Place::empty().with("day.csv", dashboard).with("shop.toml", SYSTEM);
    place.write("rates.csv", "Time,req/s\n2026-03-01 23:59:20,1000\n2026-03-01 23:59:50,1000\n");
    let changes = changes.iter().map(|change| change.replace("DIR", &place.root().display().to_string()));
    Scenario::read(place.path("shop.toml"), &overrides(changes))
}

fn error(scenario: &Scenario) -> f64 {
    run(scenario).unwrap().strategies[0].mean(Metric::ObservedError)
}

fn chart(scenario: &Scenario) -> Chart {
    run(scenario).unwrap().charts().unwrap().remove(0)
}

fn heights(series: &Series) -> Vec<f64> {
    series.points.iter().step_by(2).map(|(_, y)| *y).collect()
}

#[test]
fn the_run_is_averaged_to_the_file_s_buckets_on_its_clock() {
    let scenario = read(DASHBOARD, &[]).unwrap();
    assert_eq!((scenario.duration, scenario.events[0].at), (secs(30), At::Time(secs(10))));
    let chart = chart(&scenario);
    assert_eq!(chart.panels.len(), 4);
    for panel in &chart.panels {
        let [simulated, observed] = [0, 1].map(|nth| heights(&panel.series[nth]));
        assert_eq!((simulated.len(), observed.len()), (3, 3));
        simulated.into_iter().zip(observed).for_each(|(own, real)| assert_near(own, real, 0.01));
    }
    assert!(error(&scenario) < 0.005);
    let svg = chart.to_svg().unwrap();
    assert!(svg.contains("23:59:50") && svg.contains("00:00:00"));
}

#[test]
fn the_error_is_the_area_that_the_curves_do_not_share() {
    // Twice the CPU is half in common, in one series of four.
    assert_near(error(&read(DASHBOARD, &["db.cores=1"]).unwrap()), 0.5 / 4.0, 0.03);
    assert_near(error(&read(DASHBOARD, &["event.1.at=00:00"]).unwrap()), 1.0, 0.01);
    let with_gap = DASHBOARD.replace("15%", "");
    assert!(error(&read(&with_gap, &["db.cores=1"]).unwrap()) < 0.005);
}

#[test]
fn a_dated_rate_file_sets_the_start_and_the_series_move_to_match() {
    let scenario = read(DASHBOARD, &["traffic.curve=DIR/rates.csv"]).unwrap();
    assert_eq!((scenario.duration, scenario.events[0].at), (mins(1), At::Time(secs(30))));
    assert!(error(&scenario) < 0.005);
    let elsewhere = DASHBOARD.replace("-03-0", "-04-0");
    assert!(read(&elsewhere, &["traffic.curve=DIR/rates.csv"]).unwrap_err().message().contains("time zone"));
}

#[test]
fn units_are_read_or_asked_for() {
    let plain = |row: &str| format!("Time,CPU,hits,p99,errors\n2026-03-01 23:59:40,{row}");
    let shares = plain("0,1,1,0\n2026-03-01 23:59:50,0.15,0.7,2000,6000 ops/min\n");
    let per_cent = plain("0,100,1,0\n2026-03-01 23:59:50,15,70,2000,100\n");
    for dashboard in [&shares, &per_cent] {
        assert!(error(&read(dashboard, &[]).unwrap()) < 0.005, "{dashboard}");
    }
    let seconds = per_cent.replace(",1,0", ",0.001,0").replace("2000", "2");
    assert!(error(&read(&seconds, &["observed={file='DIR/day.csv',p99_s='p99'}"]).unwrap()) < 0.005);

    let refusals: [(&str, &[&str], &str); 6] = [
        (&seconds, &[], "observed.p99_ms: its values look like seconds"),
        (&per_cent, &["db.cores=16"], "observed.db_cpu: its values could be cores or per cent"),
        (DASHBOARD, &["observed.db_cpu=p99"], "the unit of something else"),
        (DASHBOARD, &["observed.db_cpu=load"], "`load` matches no series"),
        (DASHBOARD, &["observed={file='DIR/day.csv'}"], "needs a series"),
        (DASHBOARD, &["observed={db_cpu='CPU'}", "duration=1m", "event=[]"], "observed.file"),
    ];
    for (dashboard, changes, message) in refusals {
        let error = read(dashboard, changes).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn cells_that_are_bounds_or_unreadable_are_named() {
    let said = |dashboard: String| {
        let scenario = read(&dashboard, &[]).unwrap();
        (error(&scenario), full_summary(&run(&scenario).unwrap()).verdict.join("\n"))
    };
    let (error, line) = said(DASHBOARD.replace("2 s", ">2 s"));
    assert!(
        error < 0.005 && line.contains("In 1 cell with > or <, the bound is taken for the value"),
        "{line}"
    );
    let (_, line) = said(DASHBOARD.replace("2 s", "timeout").replace("15%", ""));
    assert!(
        line.contains("Not used: 2 buckets with no value. Skipped 1 line of the observed file, line 3"),
        "{line}"
    );
}

#[test]
fn a_time_of_day_is_placed_or_refused() {
    let at = |changes: &[&str]| read(DASHBOARD, changes).map(|scenario| scenario.events[0].at);
    for time in ["00:00:05", "'0:00:05'", "2026-03-02 00:00:05", "2026-03-02T00:00:05"] {
        assert_eq!(at(&[&format!("event.1.at={time}")]), Ok(At::Time(secs(25))), "{time}");
    }
    let message = |changes: &[&str]| at(changes).unwrap_err().to_string();
    assert!(message(&["event.1.at=14:05"]).contains("starts at 2026-03-01 23:59:40"));
    assert!(message(&["duration=2d"]).contains("more than once"));
    assert!(message(&["event.1.at='25:00'"]).contains("expected a time of day"));
    let undated = Scenario::flash_sale().changed(&overrides(["event.1.at=14:05:00"])).unwrap_err();
    assert!(undated.to_string().contains("event.1.at: a time of day needs a dated file"), "{undated}");
}

#[test]
fn the_file_is_never_overwritten_and_the_result_reproduces_itself() {
    let place =
        Place::empty().with("runs.csv", DASHBOARD).with("shop.toml", SYSTEM.replace("day.csv", "runs.csv"));
    assert!(place.run("run shop.toml --out .", 2).err.contains("overwritten"));
    let printed = place.run("run shop.toml --out first", 0).out;
    assert!(printed.contains("db_cpu in per cent") && printed.contains("observed"), "{printed}");
    place.run("run first/resolved.toml --out again", 0);
    assert_eq!(place.read("first/observed.svg"), place.read("again/observed.svg"));
    assert!(place.run("sweep --vary db.pool=1,2 --metric observed_error", 2).err.contains("[observed]"));
}

fn calibration(scenario: &Scenario, axes: &[&str]) -> Vec<String> {
    let axes: Vec<Vary> = axes.iter().map(|axis| axis.parse().unwrap()).collect();
    let sweep = Grid::new(scenario, axes).unwrap().run().unwrap();
    sweep.showing([Metric::ObservedError]).summary().verdict
}

#[test]
fn a_sweep_says_what_fits_what_it_cannot_tell_and_when_nothing_fits() {
    let scenario = read(DASHBOARD, &[]).unwrap();
    let sure = calibration(&scenario, &["db.query=2s,3s,4s"]);
    assert!(
        sure.len() == 1 && sure[0].starts_with("The best fit to the incident is db.query=3s,"),
        "{sure:?}"
    );
    // One load needs one connection, so the incident says nothing of the pool.
    let unsure = calibration(&scenario, &["db.query=2s,3s,4s", "db.pool=1,5"]);
    assert!(unsure[1].starts_with("These fit as well") && unsure[1].ends_with("db.pool=5."), "{unsure:?}");
    assert!(unsure[2].starts_with("db.pool fits at an end") && unsure.len() == 3, "{unsure:?}");
    assert!(calibration(&scenario, &["db.query=1ms,10ms"])[0].starts_with("Nothing here fits"));
}

#[test]
fn a_sweep_finds_the_query_time_of_a_recorded_live_run() {
    let truth = Scenario::read(in_repository("tests/data/incident/live.toml"), &[]).unwrap();
    let file = format!("observed.file={}", in_repository("tests/data/incident/dashboard.csv").display());
    let series = ["observed.hit_ratio=hit ratio", "observed.p99_ms=p99", "observed.failed_rps=errors"];
    let withheld =
        truth.changed(&overrides([&file, "db.query=1s", "runs=10"].iter().chain(&series))).unwrap();
    let verdict = calibration(&withheld, &["db.query=10ms..500ms:41:log"]);
    let found = verdict[0].split_once("db.query=").unwrap().1.split_once("ms").unwrap().0;
    assert_near(found.parse().unwrap(), truth.db.query.mean().as_ms(), 0.15);
}
