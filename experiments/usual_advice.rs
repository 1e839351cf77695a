//! Does the usual advice hold, and does any one strategy suit every situation?

mod common;

use common::{Output, catalogue, hot_key};
use stampede_sim::Metric::*;
use stampede_sim::Preset::*;
use stampede_sim::analysis::Verdict;
use stampede_sim::report::chart::{Axis, Chart, Heat, Panel, Scale};
use stampede_sim::report::{figure, title, write_runs};
use stampede_sim::{At, Contender, EventKind, Result, Start, check, mins, ms, secs};

const COMBINED: &str = "mutex-swr, jitter and warming";

/// A cell of the table: pale for a pass, and otherwise with the limit that is broken most.
fn cell(verdict: &Verdict, is_advised: bool) -> (f64, String) {
    let (finding, mark) = (verdict.decisive(), if is_advised { "★ " } else { "" });
    match finding.metric {
        _ if verdict.passed() => (0.0, format!("{mark}pass")),
        Collapsed => (f64::NAN, format!("{mark}collapses")),
        metric => (f64::NAN, format!("{mark}{} {}", title(metric), figure(metric, finding.worst))),
    }
}

fn main() -> Result<()> {
    let output = Output::create()?;
    let situations = [
        ("hot key", MutexSwr, hot_key().event(At::Expiry, EventKind::spike(5000, ms(1)))),
        ("mass expiry", JitterWarming, catalogue(3000).zipf(0.0).rps(6000).duration(mins(7))),
        ("heavy query", Xfetch, hot_key().rps(100).query(secs(3)).ttl(mins(10)).duration(mins(25))),
        ("restart", Warming, catalogue(2000).rps(3000).start(Start::Cold).duration(mins(1))),
    ];
    let presets = [Naive, Jitter, Mutex, Swr, Xfetch, MutexSwr, Warming, JitterWarming, Precompute];
    let mut strategies = presets.map(Contender::from).to_vec();
    strategies.push(JitterWarming.variant(COMBINED, |parts| {
        let guard = MutexSwr.parts();
        (parts.lock, parts.stale_for, parts.refresh) = (guard.lock, guard.stale_for, guard.refresh);
    }));

    let (mut cells, mut checks) = (vec![Vec::new(); strategies.len()], Vec::new());
    for (situation, advice, scenario) in situations.clone() {
        let scenario = scenario.limit(Failed, 0).limit(WorstP99Ms, ms(100)).limit(RecoveryS, secs(2));
        let judged = check(&scenario.strategies(strategies.clone()).build()?)?;
        for (row, (each, verdict)) in cells.iter_mut().rev().zip(judged.iter()) {
            row.push(cell(verdict, each.strategy.name == advice.name()));
        }
        let runs = judged.comparison.strategies.iter().flat_map(|each| &each.runs);
        output.write_csv(&format!("{}.csv", situation.replace(' ', "-")), |csv| write_runs(csv, runs))?;
        checks.push((situation, advice, judged));
    }

    let x = Scale::Categories(situations.iter().map(|(name, ..)| name.to_string()).collect());
    let y = Scale::Categories(strategies.iter().rev().map(|each| each.name.clone()).collect());
    let heat = Some(Heat { cells, shades: Axis::default().between(0.0, 1.0), ..Heat::default() });
    let panel = Panel { heat, ..Panel::new(Axis::new("", x), Axis::new("", y), []) };
    output.write_svg(&Chart::new("advice", "The usual advice (★), and what else passes", vec![panel]))?;

    for (situation, advice, judged) in &checks {
        let passes = |name| judged.verdict(name).is_some_and(Verdict::passed);
        assert!(passes(COMBINED) && !passes("naive"), "{situation}");
        if *advice == Xfetch {
            // Its queue is so rare that only a long run meets it.
            assert!(judged.comparison[advice.name()].mean(Failed) == 0.0 && !passes(advice.name()));
            assert!(passes("mutex-swr"));
        } else {
            assert!(passes(advice.name()), "{situation}");
        }
    }
    let always_passes = |index: usize| checks.iter().all(|(.., judged)| judged.verdicts[index].passed());
    assert!(!(0..presets.len()).any(always_passes));
    Ok(())
}
