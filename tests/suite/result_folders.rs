//! A result never costs the user a file, and replaces the one before it whole.

use crate::binary::{STAMPEDE, finish};
use crate::common::{Place, contents};
use std::fs;
use std::process::{Command, Stdio};

const SHOP: &str = "duration = '5s'\nhorizon = '1h'\nruns = 2\ntraffic.rps = 50\ncache.ttl = '2s'\napp.instances = 1\n\
                    db = { query = '10ms', cores = 8, pool = 10 }\nlimits.failed = 0\n";
const READS: &str = "time,key\n0.5,a\n1.2,a\n1.4,b\n4.9,a\n";
const RUN: &str = "run shop.toml --strategy naive --out out";
const TUNE: &str = "tune shop.toml --confirm 3 --csv-only --out out";

fn shop() -> Place {
    let place = Place::empty().with("shop.toml", SHOP).with("reads.csv", READS);
    fs::create_dir(place.path("out")).unwrap();
    place
}

#[test]
fn the_users_own_files_are_kept_under_another_name() {
    let place = shop();
    let names = ["report.html", "summary.csv", "load.svg", "result-files.csv"];
    names.iter().for_each(|name| place.write(&format!("out/{name}"), name));
    place.write("out/report.kept-1.html", "earlier");
    let said = place.run(RUN, 0).err;
    let kept = ["report.kept-2.html", "summary.kept-1.csv", "load.kept-1.svg", "result-files.kept-1.csv"];
    for (name, kept) in names.into_iter().zip(kept) {
        assert!(place.read(&format!("out/{kept}")) == name && said.contains(kept), "{said}");
    }
    let before = contents(&place.path("out"));
    place.run(&format!("{RUN} --set seed=2"), 0);
    assert!(contents(&place.path("out")).keys().eq(before.keys()), "our own files are just replaced");
    assert_eq!(place.read("out/report.kept-1.html"), "earlier");
}

#[test]
fn an_edited_file_is_neither_replaced_nor_removed() {
    let place = shop().with("out/closest.toml", "mine");
    for (words, name) in [(TUNE, "tuned"), ("fit reads.csv --csv-only --out out", "fitted")] {
        place.run(words, 0);
        place.write(&format!("out/{name}.toml"), "edited");
        place.run(words, 0);
        assert_eq!(place.read(&format!("out/{name}.kept-1.toml")), "edited");
    }
    assert_eq!(place.read("out/closest.toml"), "mine");

    place.run(RUN, 0);
    place.write("out/load.svg", "edited");
    place.run(&format!("{RUN} --csv-only"), 0);
    assert!(place.read("out/load.svg") == "edited" && !place.path("out/latency.svg").exists());
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_or_is_killed_leaves_the_old_result_and_then_no_litter() {
    let place = shop();
    place.run(RUN, 0);
    let before = contents(&place.path("out"));
    // A limit on the size of files lets the small ones through. Its signal kills the command, unless it is ignored.
    for (trap, status) in [("trap '' XFSZ;", 2), ("", 128 + 25)] {
        let script = format!("{trap} ulimit -c 0; ulimit -f 16; \"$0\" {RUN} --set seed=2; exit $?");
        finish(Command::new("sh").args(["-c", &script, STAMPEDE]).current_dir(place.root()), status);
        let mut after = contents(&place.path("out"));
        after.retain(|name, _| status == 2 || !name.starts_with('.'));
        assert!(after == before, "{:?}", after.keys());
    }
    place.run(RUN, 0);
    assert!(contents(&place.path("out")) == before);
}

#[test]
fn a_result_that_was_killed_as_it_moved_in_is_finished_by_the_next() {
    let place = shop();
    place.run(RUN, 0);
    place.run("run shop.toml --strategy mutex --out new", 0);
    let runs = place.read("new/runs.csv");
    fs::rename(place.path("new/summary.csv"), place.path("out/summary.csv")).unwrap();
    fs::rename(place.path("new"), place.path("out/.stampede-unfinished")).unwrap();
    place.run("fit reads.csv --csv-only --out out", 0);
    assert_eq!(place.read("out/runs.csv"), runs);
    assert!(contents(&place.path("out")).keys().all(|name| !name.contains("kept") && !name.starts_with('.')));
}

#[cfg(unix)]
#[test]
fn a_signal_waits_while_the_files_change_places() {
    for signal in ["-INT", "-TERM"] {
        let place = shop();
        place.run(RUN, 0);
        // The command reads the list of its old files just before it replaces them, and a pipe holds it up there.
        let pipe = place.path("out/result-files.csv");
        fs::remove_file(&pipe).unwrap();
        finish(Command::new("mkfifo").arg(&pipe), 0);
        let mut command = place.command(&format!("{RUN} --set seed=2"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let writer = fs::File::options().write(true).open(&pipe).unwrap();
        finish(Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]), 0);
        fs::remove_file(&pipe).unwrap();
        drop(writer);
        assert!(child.wait().unwrap().success(), "{signal}");
        assert!(place.read("out/resolved.toml").contains("seed = 2") && pipe.is_file());
    }
}

#[test]
fn commands_that_save_at_once_take_turns() {
    let place = shop();
    std::thread::scope(|threads| {
        for seed in 1..=4 {
            let place = &place;
            threads.spawn(move || place.run(&format!("{RUN} --csv-only --set seed={seed}"), 0));
        }
    });
    place.run("run out/resolved.toml --csv-only --out again", 0);
    assert!(contents(&place.path("out")) == contents(&place.path("again")));
}

#[test]
fn a_tuned_file_moves_together_with_its_trace() {
    let place = shop().with("shop.toml", SHOP.replace("rps = 50", "trace = 'reads.csv'"));
    place.run(TUNE, 0);
    assert!(place.read("out/tuned.toml").contains("trace = \"../reads.csv\""));
    let moved = shop().with("out/tuned.toml", place.read("out/tuned.toml"));
    drop(place);
    moved.run("check out/tuned.toml --csv-only", 0);
}
