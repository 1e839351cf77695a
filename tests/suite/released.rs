//! What users stored with a release opens whole in every later one.
//!
//! `tests/data` has a folder for each release, with scenarios for it and the results that it wrote. Never change them.

use crate::common::{Place, contents, in_repository};
use stampede_sim::Scenario;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};
use toml::Value;

fn stored(release: &str) -> BTreeMap<String, Vec<u8>> {
    contents(&in_repository(&format!("tests/data/{release}")))
}

/// A copy, as if it had been written an hour ago.
fn copied(release: &str) -> Place {
    let (place, then) = (Place::empty(), SystemTime::now() - Duration::from_secs(3600));
    for (name, bytes) in stored(release) {
        fs::create_dir_all(place.path(&name).parent().unwrap()).unwrap();
        place.write(&name, bytes);
        File::options().write(true).open(place.path(&name)).unwrap().set_modified(then).unwrap();
    }
    place
}

/// Whether `new` has every value of `old`.
fn assert_kept(path: &str, old: &Value, new: Option<&Value>) {
    match old {
        Value::Table(table) => {
            table.iter().for_each(|(key, old)| {
                assert_kept(&format!("{path}.{key}"), old, new.and_then(|new| new.get(key)))
            });
        }
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(nth, old)| assert_kept(path, old, new.and_then(|new| new.get(nth))));
        }
        Value::Integer(whole) if new.is_some_and(Value::is_float) => {
            assert_eq!(new, Some(&Value::Float(*whole as f64)), "{path}")
        }
        _ => assert_eq!(Some(old), new, "{path}"),
    }
}

#[test]
fn the_scenarios_of_0_1_0_open() {
    every_scenario_runs_and_every_saved_value_is_still_in_force("0.1.0");
}

#[test]
fn the_scenarios_of_0_2_0_open() {
    every_scenario_runs_and_every_saved_value_is_still_in_force("0.2.0");
}

fn every_scenario_runs_and_every_saved_value_is_still_in_force(release: &str) {
    let place = copied(release);
    for name in stored(release).into_keys().filter(|name| name.ends_with(".toml")) {
        place.run(&format!("run {name} --set runs=1 --csv-only --out again"), 0);
        if name.ends_with("resolved.toml") || name == "presets.toml" {
            let scenario = Scenario::read(place.path(&name), &[]).unwrap();
            let old = Value::Table(place.read(&name).parse().unwrap());
            assert_kept(&name, &old, Some(&Value::try_from(&scenario).unwrap()));
        }
    }
    let json = |name: &str| place.run(&format!("run {name} --csv-only --json"), 0).out;
    assert!(
        json("replay.toml").contains("4 reads of 2 keys, and 1 write")
            && json("graph.toml").contains("400 requests")
    );
}

/// Runs commands into the folders of a release, each with its exit status. Every CSV file must keep its columns.
/// Gives the files that were kept aside as the user's own.
fn write_over(release: &str, place: &Place, commands: &[(&str, i32)]) -> Vec<String> {
    commands.iter().for_each(|(words, status)| _ = place.run(&format!("{words} --csv-only"), *status));
    for (name, old) in stored(release).into_iter().filter(|(name, _)| name.ends_with(".csv")) {
        let columns =
            |text: &str| text.lines().next().unwrap().split(',').map(String::from).collect::<Vec<_>>();
        let new = columns(&place.read(&name));
        for column in columns(str::from_utf8(&old).unwrap()) {
            assert!(new.contains(&column), "{name} has lost {column}");
        }
    }
    assert_eq!(place.read("run/summary.kept-1.csv"), "edited");
    contents(place.root()).into_keys().filter(|name| name.contains(".kept-")).collect()
}

fn edited(release: &str) -> Place {
    copied(release).with("run/summary.csv", "edited").with("shop/tuned.toml", "edited")
}

#[test]
fn the_folders_of_0_1_0_take_new_results_with_the_same_columns_and_lose_no_edit() {
    let place = edited("0.1.0");
    // As if another verb had written to the folder since.
    let list = File::options().write(true).open(place.path("shop/result-files.csv")).unwrap();
    list.set_modified(SystemTime::now()).unwrap();
    let commands = [
        ("run everything.toml --out run", 0),
        ("check shop.toml --set horizon=1m --strategy naive,mutex --set traffic.keys=25 --out shop", 0),
        ("tune shop.toml --set horizon=1m --confirm 3 --set traffic.keys=25 --out shop", 0),
        ("fit reads.csv --out fit", 0),
        ("sweep shop.toml --strategy naive --vary traffic.rps=50,100 --out sweep", 0),
    ];
    // That version kept no checksums, so the files that users are told to edit are taken to have been edited.
    let kept = ["fit/fitted.kept-1.toml", "run/summary.kept-1.csv", "shop/tuned.kept-1.toml"];
    assert_eq!(write_over("0.1.0", &place, &commands), kept);
}

#[test]
fn the_folders_of_0_2_0_take_new_results_with_the_same_columns_and_lose_no_edit() {
    let commands = [
        ("run everything.toml --out run", 0),
        ("check shop.toml --set horizon=1m --strategy naive,mutex-swr --out shop", 1),
        ("tune shop.toml --set horizon=1m --library rails --set limits.worst_p99_ms=750 --out shop", 0),
        ("drill shop.toml --set horizon=1m --strategy mutex-swr --trouble flush --out drill", 1),
        (
            "breakpoint shop.toml --set horizon=1m --strategy naive --vary db.query=1ms,5ms,50ms --out breakpoint",
            0,
        ),
        ("fit reads.csv --out fit", 0),
        ("sweep shop.toml --strategy naive --vary traffic.rps=50,100 --out sweep", 0),
    ];
    let kept = ["run/summary.kept-1.csv", "shop/tuned.kept-1.toml"];
    assert_eq!(write_over("0.2.0", &edited("0.2.0"), &commands), kept);
}
