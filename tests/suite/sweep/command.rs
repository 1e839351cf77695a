//! `stampede sweep`, as a process.

use super::SMALL;
use crate::common::{Place, contents};
use serde_json::{Value, json};
use std::fs;
use std::process::Stdio;

fn small() -> Place {
    Place::empty().with("small.toml", SMALL)
}

#[test]
fn shards_side_by_side_give_the_bytes_of_one_process() {
    let (place, words) = (small(), "sweep small.toml --vary traffic.rps=100..400:4 --vary db.pool=1,9");
    let whole = place.run(&format!("{words} --out whole --threads 1"), 0).out;
    let start = |number| {
        place.command(&format!("{words} --out split --shard {number}/3")).stdout(Stdio::null()).spawn()
    };
    assert!([1, 2, 3].map(start).into_iter().all(|shard| shard.unwrap().wait().unwrap().success()));
    assert!(!place.path("split/runs.csv").exists());

    let split = place.run(&format!("{words} --out split"), 0);
    assert!(split.err.contains("64 of 64 runs are done"), "{}", split.err);
    assert_eq!(split.out, whole);
    assert!(contents(&place.path("whole")) == contents(&place.path("split")));
}

#[test]
fn a_killed_sweep_resumes() {
    let (place, words) =
        (small(), "sweep small.toml --vary traffic.rps=1000,2000 --set runs=1000 --csv-only");
    let mut sweep = place.command(&format!("{words} --out killed")).stdout(Stdio::null()).spawn().unwrap();
    let has_runs = || {
        let mut parts = fs::read_dir(place.path("killed/journal")).into_iter().flatten().flatten();
        parts.any(|part| part.metadata().is_ok_and(|part| part.len() > 5_000))
    };
    while !has_runs() && sweep.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    sweep.kill().and_then(|()| sweep.wait()).unwrap();

    let notes = place.run(&format!("{words} --out killed"), 0).err;
    assert!(notes.contains("Resuming"), "{notes}");
    place.run(&format!("{words} --out whole"), 0);
    assert!(place.read("killed/runs.csv") == place.read("whole/runs.csv"));
}

#[test]
fn the_page_says_how_to_get_the_same_bytes_again() {
    let place = small();
    place.run(
        "sweep small.toml --strategy swr --vary db.pool=1..9:4 --metric db_queries --run 2 --out first",
        0,
    );
    let options = "--vary db.pool=1..9:4 --metric db_queries --run 2";
    let page = place.read("first/report.html");
    assert!(page.replace("&#x27;", "").contains(&format!("stampede sweep resolved.toml {options}<")));
    place.run(&format!("sweep first/resolved.toml {options} --out again"), 0);
    for name in ["runs.csv", "report.html"] {
        assert!(place.read(&format!("first/{name}")) == place.read(&format!("again/{name}")), "{name}");
    }
}

#[test]
fn json_has_each_point_and_a_shard_its_count() {
    let (place, words) =
        (small(), "sweep small.toml --vary traffic.rps=1000,2000 --vary cache.ttl=3s --json --csv-only");
    let parsed = |words: &str| serde_json::from_str::<Value>(&place.run(words, 0).out).unwrap();
    assert_eq!(parsed(&format!("{words} --shard 1/2")), json!({ "ran": 8, "finished": 8, "runs": 16 }));
    let point = &parsed(words)["points"][1];
    assert_eq!(point["at"], json!({ "traffic.rps": 2000, "cache.ttl": "3s" }));
    assert_eq!(point["strategies"][1]["standing"], "best");
    assert_eq!(point["strategies"][1]["figures"]["worst_p99_ms"]["mean"], 1.0);
}

#[test]
fn a_traffic_file_counts_by_its_content() {
    for (key, header) in [("curve", "time,rps"), ("trace", "time,key")] {
        let place = small();
        let resumes_with = |name: &str, value: u32| {
            let rows = format!("{header}\n0,5\n1,5\n2,{value}\n3,5\n");
            place.write(name, rows);
            let words = format!("sweep small.toml --set traffic.{key}={name} --vary db.pool=1,2 --csv-only");
            place.run(&words, 0).err.contains("Resuming")
        };
        let resumed = [resumes_with("a.csv", 7), resumes_with("a.csv", 8), resumes_with("b.csv", 8)];
        // A trace keeps no key names, so 7 and 8 are one and the same there.
        assert_eq!(resumed, [false, key == "trace", true]);
        assert!(!resumes_with("a.csv", 5));
    }
}

#[test]
fn files_that_an_axis_names_are_reported_on_and_spared() {
    let place = small();
    let rows: String = (0..200).map(|second| format!("{second},hot\n")).collect();
    place.write("a.csv", format!("time,key\n{rows}"));
    place.write("runs.csv", format!("time,key\n{rows}soon,hot\n200,cold\n"));
    let words = "sweep small.toml --vary traffic.trace=a.csv,runs.csv --csv-only";
    let printed = place.run(words, 0).out;
    let note = printed.split_once("traffic.trace=runs.csv: The traffic file").expect(&printed).1;
    assert!(note.split_whitespace().collect::<Vec<_>>().join(" ").contains("Skipped 1 line"), "{printed}");
    assert!(place.run(&format!("{words} --out ."), 2).err.contains("would be overwritten"));
}

#[test]
fn bad_input_exits_with_two() {
    let place = small();
    fs::create_dir(place.path("blocked")).unwrap();
    place.write("blocked/journal", "mine");
    let cases = [
        ("", "--vary"),
        ("--vary db.pool=1,0", "db.pool=0"),
        ("--vary db.pool=1,2 --shard 0/2", "count from 1"),
        ("--vary db.pool=1,2 --metric db_querys", "did you mean `db_queries`"),
        ("--vary db.pool=1,2 --out blocked", "cannot keep the sweep's journal"),
    ];
    for (words, cause) in cases {
        let notes = place.run(&format!("sweep small.toml {words}"), 2).err;
        assert!(notes.contains(cause), "{words}: {notes}");
    }
}
