//! Systems that look safe in a short run and are not, through the command line.
#![cfg(feature = "cli")]

use crate::common::{Place, in_repository};
use serde_json::Value;
use stampede_sim::Scenario;

const QUICK: &str = "--set horizon=2d --set effort=0.05";

fn place(case: &str) -> Place {
    let text = std::fs::read(in_repository(&format!("tests/data/verdicts/{case}.toml"))).unwrap();
    Place::empty().with("case.toml", text)
}

/// What a verb prints, with single spaces.
#[track_caller]
fn said(place: &Place, words: &str, status: i32) -> String {
    let (verb, options) = words.split_once(' ').unwrap_or((words, ""));
    let done = place.run(&format!("{verb} case.toml {QUICK} {options} --csv-only --out out"), status);
    format!("{} {}", done.out, done.err).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "takes half a minute"]
fn each_fails_for_its_true_reason() {
    let cases = [
        ("long-ttl-class", "check --strategy naive", 1, "The cause: the hottest key of `homepage` expired."),
        ("long-ttl-class", "drill --strategy naive --trouble hot-key-expiry", 1, "hot-key-expiry FAIL"),
        ("long-ttl-class", "tune", 0, "no protection FAIL"),
        ("peak", "check --strategy naive", 1, "The cause: the key expired."),
        ("peak", "drill --strategy naive --trouble hot-key-expiry", 1, "hot-key-expiry FAIL"),
        ("peak", "tune", 0, "no protection FAIL"),
        ("rare-bursts", "drill --strategy naive --trouble hot-key-expiry", 1, "hot-key-expiry FAIL"),
        ("rare-bursts", "tune", 0, "no protection FAIL"),
        ("writes", "check --set runs=1 --set duration=20s", 1, "The cause of the worst: keys were written."),
        (
            "ignored-writes",
            "check --strategy mutex --set traffic.on_write=ignore --set limits.max_stale_s=300",
            1,
            "max_stale_s reached 3,5",
        ),
        ("starved-class", "check --strategy swr", 1, "worst_p99_ms of `checkout` reached 1"),
        ("timeout", "tune", 0, "failed 500 ms"),
        ("overload", "check", 1, "db_backlog_s reached"),
        ("never-recovers", "run --strategy naive", 0, "0 s not recovered"),
        ("dead-lock", "drill --trouble dead-lock-holder", 1, "or more failed, p99 2,000 ms"),
        ("guessed-keys", "check --strategy mutex", 2, "traffic.keys: must be stated"),
        (
            "guessed-keys",
            "check --strategy mutex --set traffic.keys=20000 --set runs=1 --set duration=5s",
            1,
            "Fail",
        ),
        ("guessed-instances", "check --strategy singleflight", 2, "app.instances: must be stated"),
        (
            "guessed-instances",
            "check --strategy singleflight --set app.instances=50",
            1,
            "worst_p99_ms reached 6,",
        ),
        ("few-workers", "check --set runs=1 --set duration=20s", 1, "the steady load kept every worker busy"),
        // With one worker for each instance every request is simulated, so days of it cannot be afforded.
        ("few-workers", "breakpoint --set horizon=10m", 0, "Within the limits up to 3,"),
        ("false-tie", "run --strategy swr,mutex-swr", 0, "Within the limits in 10 runs: mutex-swr."),
    ];
    let told = cases
        .map(|(case, words, status, expected)| (case, words, said(&place(case), words, status), expected));
    let wrong: Vec<_> = told.iter().filter(|(.., said, expected)| !said.contains(expected)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn rare_bursts_fail_on_every_seed() {
    let place = place("rare-bursts");
    (1..=10).for_each(|seed| _ = said(&place, &format!("check --strategy naive --set seed={seed}"), 1));
}

#[test]
fn a_failure_is_replayed_by_the_command_that_it_prints() {
    let place = place("peak");
    let said = said(&place, "check --strategy naive", 1);
    let command =
        said.split("in the results: stampede run ").nth(1).unwrap().split(" A pass is").next().unwrap();
    let json =
        |words: &str, status| -> Value { serde_json::from_str(&place.run(words, status).out).unwrap() };
    let checked = json(&format!("check case.toml {QUICK} --strategy naive --json --csv-only --out again"), 1);
    let replayed = json(&format!("run out/{command} --json --csv-only"), 0);
    let finding = &checked["strategies"][0]["limits"][0];
    assert_eq!((&finding["metric"], &finding["replay"]), (&"failed".into(), &"replay.toml".into()));
    assert_eq!(replayed["strategies"][0]["worst_run"]["figures"]["failed"], finding["worst"]);
}

#[test]
fn a_dead_lock_is_replayed_until_every_request_fails() {
    let place = place("dead-lock");
    said(&place, "drill --trouble dead-lock-holder --set cache.ttl=1m", 1);
    let replayed = place.run("run out/drill-dead-lock-holder.toml --run 1 --csv-only", 0).out;
    assert!(replayed.contains("Requests failed under") || replayed.contains("COLLAPSED"), "{replayed}");
}

#[test]
fn the_file_from_init_is_not_passed_under_a_flood_and_its_tuning_is_told_whole() {
    let place = Place::empty().with("case.toml", Scenario::FLASH_SALE);
    assert!(said(&place, "check --strategy swr", 1).contains("db_backlog_s reached"));
    let tuned = said(&place, "tune --trouble slow-db --set db.query=400ms --set cache.capacity=none", 0);
    assert!(tuned.contains("XFetch") && tuned.contains("delta = \"query\""), "{tuned}");
}

#[test]
fn a_drill_blames_the_class_whose_key_expired() {
    let place = place("long-ttl-class");
    said(&place, "drill --strategy naive --trouble hot-key-expiry", 1);
    let rows = std::fs::read_to_string(place.path("out/drill.csv")).unwrap();
    assert!(rows.lines().nth(1).unwrap().contains(",homepage,expiry,"), "{rows}");
}
