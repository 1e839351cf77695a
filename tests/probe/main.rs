//! `stampede probe` on real code. These need `redis-server` and what `recipes/build` installs, so they are ignored by
//! default. `recipes/probe-all` runs them.
#![cfg(unix)]

#[path = "../suite/binary.rs"]
#[allow(dead_code)]
mod binary;
mod bugs;
#[path = "../suite/common.rs"]
#[allow(dead_code)]
mod common;
mod gates;
mod libraries;
mod printed;
mod protocol;
mod python;

use binary::{Printed, finish};
use common::{Place, in_repository};
use stampede_sim::probe::describe;
use stampede_sim::strategy::Parts;
use stampede_sim::{Preset, Scenario};
use std::process::Command;

const VARIANTS: &str = "tests/probe/variants.py";

fn is_variant(name: &str) -> bool {
    std::fs::read_to_string(in_repository(VARIANTS)).unwrap().contains(&format!("\ndef {name}("))
}

/// `stampede probe` with these words, on `variants.py` or the recipe of this name.
fn probe(place: &Place, words: &str, name: &str) -> Command {
    let mut command = place.command(&format!("probe {words} --"));
    match is_variant(name) {
        true => command
            .arg("python3")
            .arg(in_repository(VARIANTS))
            .env("PYTHONPATH", in_repository("recipes/python")),
        false => command.arg(in_repository("recipes/run")),
    };
    command.arg(name);
    command
}

fn run(name: &str, status: i32) -> Printed {
    finish(&mut probe(&Place::empty(), "", name), status)
}

/// The parts in the `probed.toml` of this folder.
fn probed(place: &Place, folder: &str) -> Parts {
    let mut scenario: toml::Table = Scenario::FLASH_SALE.parse().unwrap();
    scenario
        .extend(place.read(&format!("stampede-out/{folder}/probed.toml")).parse::<toml::Table>().unwrap());
    Scenario::from_toml(&scenario.to_string()).unwrap().strategies.remove(0).parts
}

/// The probe finds this preset with these changes. Parts that have nothing to act on do not count. Returns those found,
/// and what it printed.
#[track_caller]
fn assert_found(name: &str, preset: Preset, change: impl FnOnce(&mut Parts)) -> (Parts, String) {
    let (place, mut expected) = (Place::empty(), preset.variant(name, change).parts);
    // The variants catch no error from Redis.
    expected.needs_redis |= is_variant(name);
    let printed = finish(&mut probe(&place, "", name), 0);
    let found = probed(&place, "probe");
    assert_eq!(describe(&found), describe(&expected));
    assert_eq!(found.stale_copy, expected.stale_copy);
    assert!(printed.out.starts_with(&describe(&expected).join("\n")), "{}", printed.out);
    (found, printed.out)
}

/// Each test is ignored, and named after its recipe or variant.
macro_rules! real_tests {
    ($($name:ident $body:block)*) => {$(
        #[test]
        #[ignore = "needs redis-server and the recipes"]
        fn $name() $body
    )*};
}
use real_tests;
