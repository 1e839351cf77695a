//! The exit status and the files of `check`, `drill`, `tune` and `breakpoint`.
#![cfg(feature = "cli")]

use crate::check::hot_key;
use crate::common::{Place, contents};
use serde_json::{Value, json};
use stampede_sim::{Metric, Preset, Scenario, ms};

fn shop() -> Place {
    let scenario = hot_key().runs(2).strategy(Preset::Naive).strategy(Preset::Swr);
    let text = scenario.limit(Metric::WorstP99Ms, ms(100)).build().unwrap().to_short_toml().unwrap();
    Place::empty().with("shop.toml", text)
}

#[track_caller]
fn result(place: &Place, words: &str, status: i32) -> Value {
    serde_json::from_str(&place.run(&format!("{words} --json --csv-only"), status).out).unwrap()
}

#[test]
fn check_and_drill_exit_1_on_any_failure_and_their_runs_can_be_replayed() {
    let place = shop();
    assert_eq!(result(&place, "check shop.toml", 1)["strategies"][0]["limits"][1]["worst"], json!(202.0));
    place.run("check shop.toml --strategy swr --set horizon=300d --set effort=0.001", 3);
    place.run("check shop.toml --strategy swr", 0);
    place.run("check shop.toml --strategy naive --set start=warm --set duration=10s", 1);

    place.run("drill shop.toml --strategy swr --trouble spike,slow-db", 0);
    let drill = result(&place, "drill shop.toml --strategy swr --trouble flush --out drill", 1);
    let finding = &drill["cells"][0]["limits"][1];
    let replay = result(&place, &format!("run drill/drill-flush.toml --run {}", finding["run"]), 0);
    assert_eq!(replay["strategies"][0]["worst_run"]["figures"]["worst_p99_ms"], finding["worst"]);
}

#[test]
fn tune_leaves_a_tuned_file_only_if_something_passes_and_never_overwrites_its_input() {
    let place = shop();
    let tuned = place.path("out/tuned.toml");
    place.run("tune shop.toml --out out", 0);
    assert_eq!(Scenario::read(&tuned, &[]).unwrap().strategies.len(), 1);
    place.run("check out/tuned.toml", 0);

    let hopeless = "--out out --set limits.worst_p99_ms=0.5 --vary strategy.lock=instance --vary strategy.local_ttl=none";
    place.run(&format!("tune out/tuned.toml {hopeless}"), 2);
    assert!(tuned.exists());
    place.run(&format!("tune shop.toml {hopeless}"), 1);
    assert!(!tuned.exists() && place.path("out/closest.toml").exists());
}

#[test]
fn breakpoint_exits_1_only_if_nothing_holds() {
    let place = shop();
    let found = result(&place, "breakpoint shop.toml --strategy naive --vary db.query=50ms..1s", 0);
    // A read and a write come on top of the query.
    let holds = found["strategies"][0]["holds"]["value"].as_f64().unwrap();
    assert!((0.097..=0.098).contains(&holds), "{holds}");
    place.run("breakpoint shop.toml --strategy naive --vary db.query=200ms..1s", 1);
}

#[test]
fn no_part_of_a_replaced_result_stays_and_nothing_else_goes() {
    let place = shop().with("classes.csv", "mine");
    let files = || {
        let names = contents(place.root()).into_keys().filter(|name| !name.starts_with("journal/"));
        names.collect::<Vec<_>>().join(" ")
    };
    place.run("check shop.toml --out . --png", 1);
    place.run("drill shop.toml --out . --csv-only --trouble flush,spike,slow-db", 1);
    assert!(files().starts_with("check.csv classes.csv close-up.png"), "{}", files());

    place.run("drill drill-spike.toml --out . --csv-only --trouble flush", 1);
    place.run("sweep shop.toml --out . --csv-only --vary db.pool=50,100", 0);
    let expected = "classes.csv drill-flush.toml drill-runs.csv drill-spike.toml drill.csv incidents.csv ranking.csv resolved.toml \
                    result-files.csv runs.csv shop.toml summary.csv";
    assert_eq!(files(), expected);
}

#[test]
fn tune_with_a_budget_gives_the_best_so_far_as_unconfirmed() {
    // Far more confirming runs than any machine does in a second.
    let place = shop();
    let endless = "--set start=warm --set effort=1 --confirm 10000000";
    let stopped = place.run(&format!("tune shop.toml --out out --csv-only {endless} --budget 1s"), 3);
    assert!(
        stopped.out.contains("Undecided, since the search was stopped. The best so far: "),
        "{}",
        stopped.out
    );
    assert!(place.path("out/closest.toml").exists() && !place.path("out/tuned.toml").exists());
}
