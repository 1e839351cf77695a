//! Runs the snippets of the manual, page by page, as a reader would in an empty folder.
//!
//! A `toml` block that begins `# NAME.toml`, and any block whose fence names a file, is saved. Any other `toml`
//! block must be valid over the flash sale. An `sh` block must succeed, or end as its `# exits N` says. A `text`
//! block after it must be part of what it printed. `rust` blocks are doctests, and `console` blocks need the
//! repository or other programs, so they are left to `.ci/run`.

use crate::binary::{STAMPEDE, finish};
use crate::common::{Place, in_repository};
use stampede_sim::Scenario;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Each page's path in the repository, and its text.
fn pages() -> Vec<(String, String)> {
    let manual = fs::read_dir(in_repository("docs")).unwrap().flatten();
    let names = manual
        .map(|page| format!("docs/{}", page.file_name().display()))
        .filter(|name| name.ends_with(".md"));
    let read = |name: String| (name.clone(), fs::read_to_string(in_repository(&name)).unwrap());
    names.chain(["README.md".into(), "output/README.md".into()]).map(read).collect()
}

/// The words after each opening fence, and what is inside.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

const LOOKS_AT_MONTHS: &str = "docs/guide.md";
const NEEDS_REDIS: &str = "docs/probe.md";
/// See `python/tests/test_manual.py`.
const RUN_BY_PYTEST: &str = "docs/python.md";

#[test]
#[ignore = "takes half a minute"]
fn every_scenario_is_valid_and_every_command_works() {
    follow(|name| ![NEEDS_REDIS, RUN_BY_PYTEST, LOOKS_AT_MONTHS].contains(&name));
}

#[test]
#[ignore = "takes minutes"]
fn the_guide_goes_from_dashboard_numbers_to_a_gate() {
    follow(|name| name == LOOKS_AT_MONTHS);
}

#[test]
#[ignore = "needs redis-server, redis-py and pytest"]
fn the_probe_takes_a_python_service_to_a_gate() {
    follow(|name| name == NEEDS_REDIS);
}

fn follow(is_chosen: fn(&str) -> bool) {
    let path =
        format!("{}:{}", Path::new(STAMPEDE).parent().unwrap().display(), std::env::var("PATH").unwrap());
    for (name, page) in pages().into_iter().filter(|(name, _)| is_chosen(name)) {
        let (place, mut printed) = (Place::empty(), None);
        for (fence, text) in blocks(&page) {
            let heading = text
                .lines()
                .next()
                .and_then(|line| line.strip_prefix("# "))
                .filter(|it| it.ends_with(".toml"));
            match (fence.split_once(' '), fence, heading) {
                (Some((_, file)), ..) | (_, "toml", Some(file)) => place.write(file, format!("{text}\n")),
                (_, "toml", _) => {
                    let mut scenario: toml::Table = Scenario::FLASH_SALE.parse().unwrap();
                    scenario.extend(text.parse::<toml::Table>().unwrap());
                    let read = Scenario::parse(&scenario.to_string(), &place.path("snippet.toml"), &[]);
                    assert!(read.is_ok(), "{name}: {read:?}\n{text}");
                }
                (_, "sh", _) => {
                    let status =
                        text.split_once("# exits ").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
                    let mut shell = Command::new("sh");
                    shell.args(["-ec", text]).current_dir(place.root()).env("PATH", &path);
                    printed = Some(finish(&mut shell, status).out);
                }
                (_, "text", _) if let Some(printed) = &printed => {
                    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
                    assert!(
                        text.lines().all(|line| words(printed).contains(&words(line))),
                        "{name}:\n{printed}"
                    );
                }
                _ => assert!(
                    ["rust", "rust,should_panic", "console", "text"].contains(&fence),
                    "{name}: nothing runs ```{fence}"
                ),
            }
        }
    }
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    let listed = fs::read_to_string(in_repository("src/lib.rs")).unwrap();
    for (name, page) in pages() {
        assert!(
            blocks(&page).all(|(fence, _)| fence != "rust") || listed.contains(&format!("\"../{name}\"")),
            "{name}"
        );
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    for (name, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, section) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() {
                in_repository(&name)
            } else {
                in_repository(&name).with_file_name(file)
            };
            let has_section = || {
                fs::read_to_string(&file)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(file.exists() && (section.is_empty() || has_section()), "{name}: {target}");
        }
    }
}
