//! `stampede run` and the small verbs, as processes.

use crate::binary::finish;
use crate::common::{Place, contents};
use stampede_sim::{Metric, Preset, Scenario};
use std::process::Stdio;

fn sale() -> Place {
    Place::empty().with("sale.toml", Scenario::FLASH_SALE.replace("# runs = 10", "runs = 3"))
}

#[test]
fn with_no_file_it_shows_the_flash_sale_and_saves_everything() {
    let place = Place::empty();
    let printed = place.run("run --set runs=2 --png", 0);
    let row = |name: &str| printed.out.lines().find(|line| line.starts_with(name)).unwrap();
    // Redis needs 50 ms for the spike's 5,000 reads.
    assert!(row("naive").contains("2,500 ms") && row("xfetch").contains(" 48."), "{}", printed.out);

    let files = contents(&place.path("stampede-out/flash-sale"));
    for name in ["runs.csv", "summary.csv", "timeline.csv", "resolved.toml", "report.html", "load.svg"] {
        assert!(files.contains_key(name), "{name}");
    }
    assert!(files["load.png"].starts_with(b"\x89PNG"));
    let columns = "strategy,seed,run,requests,hits,stale,loaded,waited,failed,unfinished,db_queries,\
        peak_db_running,peak_pool_waiting,peak_db_cpu,cache_commands,mean_ms,p50_ms,p99_ms,p999_ms,max_ms,\
        worst_p99_ms,max_stale_s,recovery_s,ready_s,collapsed,";
    assert!(files["runs.csv"].starts_with(columns.as_bytes()));
}

#[test]
fn the_readme_shows_what_it_prints() {
    let printed = Place::empty().run("run --csv-only", 0).out;
    assert!(include_str!("../../README.md").contains(&format!("```text\n{printed}```")), "{printed}");
}

#[test]
fn any_thread_count_and_the_resolved_file_give_the_same_bytes() {
    let place = sale();
    let one = place.run("run sale.toml --threads 1 --out one", 0);
    let five = place.run("run sale.toml --threads 5 --out five", 0);
    place.run("run one/resolved.toml --out again", 0);
    assert_eq!(one.out, five.out);
    assert!(contents(&place.path("one")) == contents(&place.path("five")));
    assert!(contents(&place.path("one")) == contents(&place.path("again")));
}

#[test]
fn one_run_of_one_strategy_replays_its_row() {
    let place = sale();
    place.run("run sale.toml --csv-only --out all", 0);
    place.run("run sale.toml --csv-only --out one --run 2 --strategy mutex", 0);
    let row = place.read("one/runs.csv").lines().nth(1).unwrap().to_owned();
    assert!(row.starts_with("mutex,1,2,") && place.read("all/runs.csv").lines().any(|other| other == row));
    assert!(
        contents(&place.path("one")).keys().all(|name| name.ends_with(".csv") || name.ends_with(".toml"))
    );
}

#[test]
fn changes_reach_the_chosen_strategies_in_their_order() {
    let own = format!("{}[[strategy]]\npreset = 'xfetch'\nname = 'v1.2'", Scenario::FLASH_SALE);
    let place = Place::empty().with("own.toml", own);
    let changes = "--set Strategy.beta=2 --set strategy.v1.2.beta=3 --set strategy.symfony.beta=4";
    place.run(&format!("run own.toml --strategy v1.2,symfony,xfetch {changes} --csv-only --out out"), 0);
    let ran = Scenario::read(place.path("out/resolved.toml"), &[]).unwrap();
    assert_eq!(ran.strategies.iter().map(|each| each.parts.beta).collect::<Vec<_>>(), [3.0, 4.0, 2.0]);
    assert!(place.run("run own.toml --strategy v1.3", 2).err.contains("did you mean `v1.2`?"));
}

#[test]
fn json_is_all_that_goes_to_standard_output() {
    let printed = sale().run("run sale.toml --csv-only --json --strategy mutex", 0);
    let json: serde_json::Value = serde_json::from_str(&printed.out).unwrap();
    assert!(Metric::ALL.iter().all(|metric| json.to_string().contains(metric.name())), "{json}");
}

#[test]
fn json_has_the_text_that_a_person_would_get() {
    let place = sale();
    for verb in ["run", "sweep --vary db.pool=1,2"] {
        let words = format!("{verb} sale.toml --csv-only --strategy mutex --set runs=2");
        let printed = place.run(&format!("{words} --json"), 0).out;
        let json: serde_json::Value = serde_json::from_str(&printed).unwrap();
        assert_eq!(json["message"], place.run(&words, 0).out);
    }
}

#[test]
fn a_program_can_pipe_a_scenario_in_and_read_the_key_at_fault() {
    let place = Place::empty().with("typo.toml", "[db]\ncoers = 8");
    let mut command = place.command("run -");
    command.env("STAMPEDE_MESSAGES", "json").stdin(std::fs::File::open(place.path("typo.toml")).unwrap());
    let error: serde_json::Value = serde_json::from_str(&crate::binary::finish(&mut command, 2).err).unwrap();
    assert_eq!(error["key"], "db.coers");
    assert_eq!(error["cause"], "unknown key `coers`; did you mean `cores`?");
}

#[test]
fn an_input_is_never_overwritten() {
    let place = Place::empty().with("resolved.toml", Scenario::FLASH_SALE);
    assert!(place.run("run resolved.toml --out .", 2).err.contains("would be overwritten"));
    assert_eq!(place.read("resolved.toml"), Scenario::FLASH_SALE);
}

#[test]
fn bad_input_exits_2_with_its_place_and_cause() {
    let place = sale().with("typo.toml", "[db]\ncoers = 8");
    let cases = [
        ("run typo.toml", "typo.toml:2:1: db.coers: unknown key `coers`; did you mean `cores`?"),
        ("run absent.toml", "absent.toml: "),
        ("run .", "directory"),
        ("run sale.toml --set cache.ttl=60", "cache.ttl=60: cache.ttl: `60` needs a unit"),
        ("run sale.toml --set traffic", "PATH=VALUE"),
        ("run sale.toml --strategy xfech", "did you mean `xfetch`?"),
        ("run sale.toml --threads 0", "--threads"),
        ("run sale.toml --run 0", "--run"),
        // A year of every request would take days, so the folder must be tried first.
        (
            "run sale.toml --set duration=365d --every-request --out sale.toml/out",
            "cannot write to this folder",
        ),
    ];
    for (words, message) in cases {
        let printed = place.run(words, 2);
        assert!(printed.err.contains(message) && printed.out.is_empty(), "{words}: {}", printed.err);
    }
}

#[test]
fn a_reader_that_goes_away_is_no_error() {
    let place = sale();
    for words in ["presets", "init", "completions bash", "--help", "run sale.toml --csv-only"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        finish(place.command(words).stdout(writer.try_clone().unwrap()).stderr(writer), 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    assert!(finish(sale().command("init").stdout(full), 2).err.contains("cannot print"));
}

#[test]
fn output_to_a_file_has_no_colour_and_no_progress_bar() {
    let printed =
        finish(sale().command("check sale.toml --set horizon=1h --csv-only").stdin(Stdio::null()), 1);
    assert!(!format!("{}{}", printed.out, printed.err).contains(['\x1b', '\r']));
}

#[test]
fn init_presets_help_and_completions_cover_everything() {
    let place = Place::empty();
    assert_eq!(Scenario::from_toml(&place.run("init", 0).out).unwrap(), Scenario::flash_sale());
    let presets = place.run("presets", 0).out;
    assert!(Preset::ALL.iter().all(|preset| presets.contains(preset.name())));
    let completions = place.run("completions zsh", 0).out;
    for verb in ["run", "sweep", "check", "drill", "tune", "breakpoint", "fit"] {
        assert!(
            place.run(&format!("{verb} --help"), 0).out.contains(&format!("  stampede {verb} ")),
            "{verb}"
        );
        assert!(completions.contains(verb));
    }
}
