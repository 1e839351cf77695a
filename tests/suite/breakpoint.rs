//! `breakpoint`, against edges that can be worked out.

use crate::check::hot_key;
use stampede_sim::analysis::sweep::Vary;
use stampede_sim::analysis::{Breakpoint, breakpoint_with};
use stampede_sim::report::Report;
use stampede_sim::scenario::{Builder, Class};
use stampede_sim::{Metric, Override, Preset, Scenario, breakpoint, ms, secs};
use statrs::distribution::{DiscreteCDF, Poisson};

fn along(builder: Builder, path: &str, from: &str, to: &str) -> Breakpoint {
    let vary = Vary::finely(path, from, to).unwrap();
    breakpoint_with(&builder.build().unwrap(), Some(&vary), &Default::default()).unwrap().strategies.remove(0)
}

fn herd_of_100_at_most() -> Builder {
    // A stretch that is shorter than the TTL holds one expiry at most.
    hot_key().duration(secs(20)).strategy(Preset::Naive).limit(Metric::DbQueries, 100)
}

fn highest_rps(scenario: &Scenario) -> f64 {
    breakpoint(scenario).unwrap().strategies[0].holds.as_ref().unwrap().value
}

#[test]
fn the_interval_covers_the_rate_at_which_one_herd_in_a_horizon_is_too_large() {
    // The first miss, and a Poisson number more in the 201 ms until its value is written.
    let rps_for = |share: f64| {
        (100..1000).map(f64::from).find(|rps| Poisson::new(rps * 0.201).unwrap().sf(99) > share).unwrap()
    };
    // A horizon has sixty expiries. A pass takes about a third of one breach in that time.
    let (exact, too_rare, too_often) = (rps_for(0.5 / 60.0), rps_for(0.001 / 60.0), rps_for(30.0 / 60.0));
    for (seed, rps) in [(1, 20), (2, 1000), (3, 400)] {
        let found = breakpoint(&herd_of_100_at_most().seed(seed).rps(rps).build().unwrap())
            .unwrap()
            .strategies
            .remove(0);
        let [low, holds, breaks, high] = [found.surely_holds, found.holds, found.breaks, found.surely_breaks]
            .map(|probe| probe.unwrap().value);
        assert!(low <= holds && holds < breaks && breaks <= high);
        let is_tight = low >= too_rare && high < too_often;
        assert!((low..=high).contains(&exact) && is_tight, "{too_rare} and {exact} against {low} to {high}");
    }
}

#[test]
fn every_kind_of_traffic_is_scaled() {
    let plain = herd_of_100_at_most().build().unwrap();
    let expected = highest_rps(&plain);
    let curve = Override::new("traffic.curve", r#"[{ at = "0s", rps = 150 }]"#);
    assert!((highest_rps(&plain.changed(&[curve]).unwrap()) / expected - 1.0).abs() < 0.1);

    // A second class whose loads take no time takes half the traffic.
    let class = Class {
        name: "static".into(),
        rps: 1000.0,
        query: Some(stampede_sim::micros(1).into()),
        ..Class::default()
    };
    assert!((highest_rps(&herd_of_100_at_most().class(class).build().unwrap()) / expected - 2.0).abs() < 0.2);
}

#[test]
#[cfg(feature = "charts")]
fn every_panel_spans_all_the_values_that_were_tried() {
    let found = breakpoint(&herd_of_100_at_most().build().unwrap()).unwrap();
    let tried = || found.strategies[0].probes.iter().map(|probe| probe.value);
    let span = tried().reduce(f64::min).zip(tried().reduce(f64::max));
    let panels = found.charts().unwrap().remove(0).panels;
    assert!(panels.len() > 2 && panels.iter().all(|panel| panel.x.range == span), "{span:?}");
}

#[test]
fn any_key_can_go_up_or_down() {
    let slowest = along(
        hot_key().rps(50).strategy(Preset::Naive).limit(Metric::MaxMs, ms(502)),
        "db.query",
        "10ms",
        "1s",
    );
    assert_eq!([slowest.holds, slowest.breaks].map(|probe| probe.unwrap().change.value), ["500ms", "506ms"]);

    let flights = hot_key().strategy(Preset::Singleflight).cpu_share(1.0).limit(Metric::MaxMs, ms(450));
    assert_eq!(along(flights, "db.cores", "64", "1").holds.unwrap().change.value, "5");
}

#[test]
fn a_strategy_that_needs_more_traffic_or_never_holds_is_told_apart() {
    let scenario =
        hot_key().rps(5).strategy(Preset::Xfetch).strategy(Preset::Naive).limit(Metric::MaxMs, ms(20));
    let no_stale = scenario.limit(Metric::Stale, 0).build().unwrap();
    let found = breakpoint(&no_stale).unwrap();
    assert!(found.strategy("xfetch").unwrap().holds.as_ref().unwrap().value > 1000.0);
    assert!(found.strategy("naive").unwrap().holds.is_none());
    let summary = found.summary();
    assert!(
        summary.verdict[0].starts_with("Outside the limits at the scenario's 5 RPS, though within them from")
    );
    assert!(summary.tables[0].rows[0][1].text.contains("only from"));
}

#[test]
fn an_edge_below_one_request_a_second_is_found() {
    // At 0.29 RPS, 220 requests in 600 s are 3.5 standard deviations above the mean, and at 0.33 only 1.6.
    let rare = hot_key()
        .horizon(secs(36_000))
        .duration(secs(600))
        .strategy(Preset::Naive)
        .limit(Metric::Requests, 220);
    for rps in [0.1, 0.8] {
        let edge = highest_rps(&rare.clone().rps(rps).build().unwrap());
        assert!((0.27..0.32).contains(&edge), "{edge}");
    }
}
