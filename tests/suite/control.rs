//! Following a job, and cancelling it.

use stampede_sim::analysis::{Control, Search, run_with, tune_with};
use stampede_sim::{Metric, Preset, Scenario, hours, ms, secs};
use std::time::Duration;

fn small() -> Scenario {
    let system = Scenario::builder().duration(secs(5)).rps(50).ttl(secs(2)).query(ms(10)).cores(2).pool(5);
    system
        .horizon(hours(1))
        .instances(2)
        .strategy(Preset::Naive)
        .limit(Metric::WorstP99Ms, 100)
        .build()
        .unwrap()
}

#[test]
fn a_fixed_job_knows_its_total_and_a_search_does_not() {
    let (fixed, search) = (Control::new(), Control::new());
    run_with(&small(), 1..=3, &fixed).unwrap();
    assert_eq!(
        (fixed.progress().to_string(), fixed.progress().share),
        ("3 of 3 runs done".into(), Some(1.0))
    );
    tune_with(&small(), &Search::default(), &search).unwrap();
    let progress = search.progress();
    assert!(progress.done > 0 && progress.total.is_none() && progress.time_left.is_none(), "{progress:?}");
}

#[test]
fn a_cancelled_job_and_one_with_no_budget_run_nothing() {
    let (cancelled, spent) = (Control::new(), Control::new());
    cancelled.clone().cancel();
    spent.cancel_after(Duration::ZERO);
    for control in [cancelled, spent] {
        assert!(run_with(&small(), 1..=3, &control).unwrap_err().is_cancelled());
        assert_eq!(control.progress().done, 0);
    }
}
