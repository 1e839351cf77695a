//! Commands that break the protocol, and how the probe ends.

use crate::binary::finish;
use crate::common::Place;
use crate::{probe, real_tests, run};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn on_script(place: &Place, words: &str, script: &str) -> Command {
    let mut command = place.command(&format!("probe {words} -- sh -c"));
    command.arg(script);
    command
}

/// The probe's temporary folders, and the processes that work in its place.
fn leftovers(place: &Place) -> Vec<PathBuf> {
    let entries = |folder: &Path| folder.read_dir().unwrap().flatten().map(|entry| entry.path());
    let is_ours =
        |process: &PathBuf| process.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(place.root()));
    entries(Path::new("/proc")).filter(is_ours).chain(entries(&place.path("tmp"))).collect()
}

fn soon(holds: impl Fn() -> bool) -> bool {
    (0..600).any(|_| {
        sleep(Duration::from_millis(100));
        holds()
    })
}

#[test]
fn without_redis_it_says_how_to_get_it() {
    let message = finish(Place::empty().command("probe -- app").env("PATH", ""), 2).err;
    assert_says(&message, &["`redis-server` is not on the PATH", "apt-get install redis-server"]);
}

#[test]
fn a_bad_scenario_is_refused_before_anything_starts() {
    let place = Place::empty().with("shop.toml", "duration = 5");
    assert_says(&finish(place.command("probe shop.toml -- app").env("PATH", ""), 2).err, &["shop.toml:1"]);
}

real_tests! {
    a_command_that_does_not_exist {
        assert_says(&Place::empty().run("probe -- no-such-app", 2).err, &["ended", "no-such-app", "status 127"]);
    }
    a_command_that_does_not_listen {
        let place = Place::empty();
        let mut command = on_script(&place, "--start-within 3s", "echo waiting; sleep 600");
        assert_says(&finish(&mut command, 2).err, &["did not listen within 3s", "PORT", "waiting"]);
    }
    a_command_that_crashes { assert_says(&run("crashes", 2).err, &["out of memory"]); }
    a_command_that_ignores_the_origin { assert_says(&run("no_origin", 2).err, &["without asking the origin", "made it up"]); }
    a_wrong_body { assert_says(&run("wrong_body", 2).err, &["the wrong body", "<p>"]); }
    a_hidden_error { assert_says(&run("hides_errors", 2).err, &["when the origin failed"]); }
    no_cache { assert_says(&run("no_cache", 2).err, &["caches nothing"]); }
    a_ttl_of_its_own { assert_says(&run("own_ttl", 2).err, &["TTL_SECONDS"]); }
    one_worker_is_not_single_flight { assert_says(&run("one_worker", 2).err, &["threads or workers"]); }
    one_lock_around_every_read { assert_says(&run("one_lock_for_all", 2).err, &["hits take a lock that other keys"]); }
    a_few_dozen_locks_around_every_read { assert_says(&run("striped_hits", 2).err, &["hits take a lock that other keys"]); }

    a_strategy_that_no_longer_holds_is_removed {
        let place = Place::empty();
        finish(&mut probe(&place, "--out out", "look_aside"), 0);
        assert!(place.path("out/probed.toml").exists());
        finish(&mut probe(&place, "--out out", "no_cache"), 2);
        assert!(!place.path("out/probed.toml").exists());
    }

    nothing_is_left_however_it_ends {
        for signal in ["INT", "TERM", "KILL"] {
            let place = Place::empty();
            fs::create_dir(place.path("tmp")).unwrap();
            // It ignores polite signals, and has a child that does too.
            let stubborn = "trap '' INT TERM; sleep 600 & echo >>started; wait";
            let mut command = on_script(&place, "--start-within 10m", stubborn);
            let mut probe = command.env("TMPDIR", place.path("tmp")).stderr(Stdio::null()).spawn().unwrap();
            assert!(soon(|| fs::read(place.path("started")).is_ok_and(|lines| lines.len() == 6)));
            assert!(leftovers(&place).len() > 14);

            finish(Command::new("sh").args(["-c", &format!("kill -{signal} {}", probe.id())]), 0);
            // Under a shell that runs the tests in the background, SIGINT is ignored.
            sleep(Duration::from_millis(200));
            probe.kill().and_then(|()| probe.wait()).unwrap();
            assert!(soon(|| leftovers(&place).is_empty()), "{:?}", leftovers(&place));
        }
    }
}
