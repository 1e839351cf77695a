//! What `tune --library` prints, pasted into a program as it is, does what was simulated.
//!
//! Each program in `hosts/` has a line with `SETTINGS` in it. That line is written once for each example and each
//! TTL, and the program picks one by `EXAMPLE` and `TTL_SECONDS`.

use crate::binary::finish;
use crate::common::{Place, in_repository};
use crate::{probed, real_tests};
use stampede_sim::analysis::Library;
use stampede_sim::probe::describe;
use stampede_sim::secs;
use stampede_sim::strategy::Parts;
use std::fs;
use std::process::Command;

/// The probe's own, when it has no scenario.
const TTLS: [i64; 3] = [4, 8, 600];

/// `build` and `run` are shell commands. `as_seen` changes the parts that no probe can see in full.
fn assert_as_simulated(library: &str, files: &[&str], build: &str, run: &str, as_seen: fn(&mut Parts)) {
    let (place, library) = (Place::empty(), library.parse::<Library>().unwrap());
    let examples = library.examples(secs(6), secs(3));
    let cases =
        || examples.iter().enumerate().flat_map(|(number, parts)| TTLS.map(|ttl| (number, parts, ttl)));
    let fill = |line: &str| match line.contains("SETTINGS") {
        true => cases()
            .map(|(number, parts, ttl)| {
                let line = line.replace("CASE", &format!("{number}-{ttl}"));
                line.replace("SETTINGS", &library.settings(parts, secs(ttl)))
            })
            .collect(),
        false => line.to_string(),
    };
    for file in files {
        let text = fs::read_to_string(in_repository("tests/probe/hosts").join(file)).unwrap();
        place.write(file, text.split_inclusive('\n').map(fill).collect::<String>());
    }
    finish(Command::new("sh").args(["-ec", build]).current_dir(place.root()), 0);

    let differs = |(number, simulated): (usize, &Parts)| {
        let mut command = place.command(&format!("probe --out stampede-out/{number} -- sh -ec"));
        command
            .arg(run)
            .env("EXAMPLE", number.to_string())
            .env("PYTHONPATH", in_repository("recipes/python"));
        finish(&mut command, 0);
        let mut simulated = simulated.clone();
        as_seen(&mut simulated);
        let [found, expected] = [&probed(&place, &number.to_string()), &simulated].map(describe);
        (found != expected)
            .then(|| format!("Example {number}: found {found:#?}, but simulated {expected:#?}"))
    };
    let differences: Vec<String> = examples.iter().enumerate().filter_map(differs).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

real_tests! {
    dogpile { assert_as_simulated("dogpile", &["with_dogpile.py"], "", "python3 with_dogpile.py", |_| {}); }
    rails { assert_as_simulated("rails", &["rails.rb"], "", "ruby rails.rb", |_| {}); }
    laravel { assert_as_simulated("laravel", &["laravel.php"], "", "php laravel.php", |_| {}); }
    caffeine {
        let (build, run) = (
            "javac -cp /usr/share/java/caffeine.jar Host.java",
            "java -XX:TieredStopAtLevel=1 -cp /usr/share/java/caffeine.jar:. Host",
        );
        assert_as_simulated("caffeine", &["Host.java"], build, run, |_| {});
    }
    nginx {
        // It keeps an entry for longer than the probe waits.
        assert_as_simulated("nginx", &["nginx.sh"], "", "sh nginx.sh", |parts| {
            parts.stale_for = parts.stale_for.of(secs(4)).min(secs(12)).into();
        });
    }
}
