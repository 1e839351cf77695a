//! The chart of one expiry, request by request.

use crate::common::overrides;
use stampede_sim::report::chart::Chart;
use stampede_sim::{Preset, Scenario, run};

fn lanes(presets: &[Preset], changes: &[&str]) -> Chart {
    let changes = overrides(["runs=1", "event=[]", "duration=5s", "traffic.rps=500"].iter().chain(changes));
    let scenario = Scenario::flash_sale().with_strategies(presets.to_vec()).changed(&changes).unwrap();
    run(&scenario).unwrap().expiry_chart().unwrap()
}

#[test]
fn they_show_why_the_cures_differ() {
    let chart = lanes(&[Preset::Naive, Preset::Mutex, Preset::Swr, Preset::MutexSwr, Preset::Xfetch], &[]);
    // A bar is its two ends and a gap. The value's life is above the lanes.
    let bars = |panel: usize, name: &str| {
        let series = chart.panels[panel].series.iter().filter(|series| series.name.starts_with(name));
        let bars = series.flat_map(|series| series.points.chunks(3)).filter(|bar| bar[0].1 < 1.0);
        bars.map(|bar| (bar[0].0, bar[1].0)).collect::<Vec<_>>()
    };
    let counts = |panel| ["runs", "waits for another", "old"].map(|name| bars(panel, name).len());
    // 30 requests a second, and no fresh value from the expiry until 200 ms after the first of them.
    assert_eq!([0, 1, 2, 3].map(counts), [[7, 0, 0], [1, 6, 0], [7, 0, 7], [1, 0, 7]]);
    assert_eq!([&chart.panels[0].note, &chart.panels[1].note], ["7 queries", "1 query, 6 waited"]);
    let lanes = bars(0, "fresh").len() + 7;
    assert!((24..=60).contains(&lanes) && bars(4, "fresh").len() == lanes, "{lanes}");
    let (start, end) = bars(4, "runs")[0];
    assert!(end < 0.0 && (end - start - 0.2).abs() < 1e-6, "xfetch loads from {start} to {end}");

    let chance = &chart.panels[4].series.last().unwrap().band;
    let (_, floor, top) = chance.last().unwrap();
    for (at, _, height) in chance {
        assert!(((height - floor) / (top - floor) - (at / 0.2).exp()).abs() < 0.01, "at {at}");
    }
}

#[test]
fn xfetch_is_shown_in_time_whatever_the_seed() {
    for seed in 1..=30 {
        let panel = &lanes(&[Preset::Xfetch], &[&format!("seed={seed}")]).panels[0];
        assert_eq!(panel.marks[0].1, "new value", "seed {seed}");
    }
}

#[test]
fn every_preset_has_them_on_any_system() {
    let systems: [&[&str]; 5] = [
        &[],
        &["cache.ttl=50ms"],
        &["cache.ttl=30d", "traffic.rps=0.01"],
        &["db.query={p50='20ms',p99='3s'}", "app.timeout=30ms", "app.compute=10ms"],
        &["traffic.rps=0", "page=[{name='home',rps=50,reads={main=2}}]", "traffic.keys=100"],
    ];
    for changes in systems {
        for panel in Preset::ALL.chunks(16).flat_map(|presets| lanes(presets, changes).panels) {
            let places = || panel.series.iter().flat_map(|series| &series.points).map(|(x, _)| *x);
            assert!(places().count() > 50 && places().all(f64::is_finite), "{}: {changes:?}", panel.title);
            let is_marked = panel
                .marks
                .iter()
                .any(|(at, _)| panel.x.range.is_some_and(|(from, to)| (from..to).contains(at)));
            assert!(is_marked || !changes.is_empty(), "{} shows no expiry or new value", panel.title);
            assert!(!changes.is_empty() || !panel.note.starts_with('0'), "{} never reloads", panel.title);
        }
    }
}
