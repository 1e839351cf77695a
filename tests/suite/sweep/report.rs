//! The files, sentences and charts of a sweep.

use super::{files, overloaded, small, sweep};
use stampede_sim::report::Report;
use stampede_sim::report::chart::{Chart, Scale};
use stampede_sim::{Metric, Preset};

fn chart(charts: &[Chart], name: &str) -> Chart {
    charts.iter().find(|chart| chart.name == name).expect(name).clone()
}

#[test]
fn files_have_a_column_for_each_axis() {
    let files = files(&sweep(&small("runs=100"), "traffic.rps=1e2,200 seed=5,6 cache.ttl=90s"));
    let runs: Vec<&str> = files["runs.csv"].lines().collect();
    assert_eq!(runs.len(), 1 + 4 * 2 * 100);
    assert!(runs[0].starts_with("traffic.rps,cache.ttl,strategy,seed,run,requests,"));
    assert!(runs[1].starts_with("100,90s,naive,5,1,") && runs[800].starts_with("200,90s,xfetch,6,100,"));
    let summary: Vec<&str> = files["summary.csv"].lines().collect();
    assert_eq!(summary.len(), 1 + 4 * 2 * Metric::ALL.len());
    assert_eq!(
        summary[0],
        "traffic.rps,seed,cache.ttl,strategy,metric,runs,mean,ci95_low,ci95_high,sd,min,max,cache.ttl_s"
    );
    assert!(files["ranking.csv"].contains("\n100,5,90s,naive,worst_p99_ms,tie,90\n"));
}

#[test]
fn the_verdict_names_winners_ties_and_collapses() {
    let won = sweep(&small(""), "traffic.rps=1000,2000").summary();
    assert_eq!(won.verdict[0], "By worst 1 s p99, the best at every point: xfetch.");
    let tied = sweep(&small(""), "cache.ttl=1h,2h").summary();
    assert_eq!(tied.verdict[0], "By worst 1 s p99, a tie for best at every point: naive, xfetch.");
    assert_eq!(
        tied.verdict[1..],
        ["naive", "xfetch"].map(|name| format!("{name} does equally well at every point (1 ms)."))
    );
    let collapsed = overloaded().summary().verdict.join(" ");
    assert!(collapsed.contains("collapses at 1 of 2 points, first at traffic.rps=1000"), "{collapsed}");
}

#[test]
fn one_axis_gives_lines_in_their_intervals_from_left_to_right() {
    let sweep = sweep(&small(""), "traffic.rps=1000,10,100").showing([Metric::DbQueries]);
    let charts = sweep.charts().unwrap();
    let (means, spread) = (chart(&charts, "sweep"), chart(&charts, "spread"));
    assert_eq!(means.panels[0].x.scale, Scale::Log);
    for (place, (point, rps)) in [(1, 10.0), (2, 100.0), (0, 1000.0)].into_iter().enumerate() {
        let estimate = sweep.point(point).unwrap().outcomes[1].estimate(Metric::DbQueries);
        let ((low, high), line) = (estimate.interval().unwrap(), &means.panels[0].series[1]);
        assert_eq!((line.points[place], line.band[place]), ((rps, estimate.mean), (rps, low, high)));
        assert_eq!(spread.panels[1].series[0].band[place], (rps, estimate.min, estimate.max));
    }
}

#[test]
fn a_collapse_gets_its_own_panel() {
    let lines = chart(&overloaded().charts().unwrap(), "sweep");
    let panel = lines.panels.last().unwrap();
    assert_eq!(panel.title, "Chance of collapse (%)");
    assert_eq!(panel.series[0].points, [(0.5, 0.0), (1000.0, 100.0)]);
}

#[test]
fn three_axes_give_a_heat_map_for_each_strategy_and_third_value() {
    let sweep = sweep(&small(""), "traffic.rps=10,100,1000 cache.ttl=2s,4s db.query=10ms,50ms");
    let maps = chart(&sweep.charts().unwrap(), "db_queries");
    assert_eq!(maps.panels.len(), 4);
    assert_eq!(maps.panels[1].title, "naive, db.query=50ms");
    assert_eq!(sweep.grid().label(9), "traffic.rps=1000, cache.ttl=2s, db.query=50ms");
    let expected = sweep.point(9).unwrap().outcomes[0].estimate(Metric::DbQueries).mean;
    assert_eq!(maps.panels[1].heat.as_ref().unwrap().cells[0][2].0, expected);
}

#[test]
fn a_grid_too_fine_to_draw_keeps_its_peak() {
    let scenario = small("runs=1").with_strategies([Preset::Naive]);
    let sweep = sweep(&scenario, "seed=1..61:61 traffic.rps=100,200");
    let means = sweep.points().map(|point| point.unwrap().outcomes[0].estimate(Metric::DbQueries).mean);
    let cells = chart(&sweep.charts().unwrap(), "db_queries").panels[0].heat.clone().unwrap().cells;
    assert_eq!(cells[0].len(), 21);
    assert_eq!(cells.concat().iter().map(|cell| cell.0).reduce(f64::max), means.reduce(f64::max));
    assert_eq!(sweep.summary().tables[0].rows.len(), 1);
}

#[cfg(feature = "charts")]
#[test]
fn every_kind_of_axis_can_be_drawn() {
    let cases = [
        "db.pool=5",
        "cache.ttl=1s",
        "start=warm,cold",
        "db.pool_timeout=1s,none",
        "strategy.jitter=0%,50%",
        "db.pool=5 strategy.preset=mutex,swr",
        "db.pool=1,2 db.cores=1,2 seed=1,2,3,4 runs=1,2,3",
    ];
    for axes in cases {
        for chart in sweep(&small(""), axes).showing([Metric::Collapsed, Metric::Failed]).charts().unwrap() {
            let svg = chart.to_svg().unwrap();
            assert!(!svg.contains("NaN") && axes.split([' ', '=']).any(|word| svg.contains(word)), "{axes}");
        }
    }
}

#[test]
fn times_and_shares_have_numeric_columns() {
    let files = files(&sweep(&small("runs=1"), "db.pool_timeout=250ms,none strategy.jitter=1.5s,20%"));
    let ends: Vec<_> =
        files["runs.csv"].lines().map(|line| Vec::from_iter(line.rsplit(',').take(3))).collect();
    assert_eq!(ends[0], ["strategy.jitter_share", "strategy.jitter_s", "db.pool_timeout_s"]);
    assert_eq!([&ends[1], &ends[8]], [&["", "1.5", "0.25"], &["0.2", "", ""]]);
}

#[test]
fn the_best_values_are_named_and_marked() {
    // The longer the TTL and the quicker the query, the fewer the misses.
    let scenario = small("traffic.rps=2000").with_strategies([Preset::Naive, Preset::Singleflight]);
    let sweep = sweep(&scenario, "cache.ttl=1s,3s,2s db.query=50ms,2ms").showing([Metric::HitRatio]);
    let verdict = sweep.summary().verdict;
    assert!(verdict[1].starts_with("naive does best at cache.ttl=3s, db.query=2ms (99.8"), "{verdict:?}");
    let heat = chart(&sweep.charts().unwrap(), "hit_ratio").panels[1].heat.clone().unwrap();
    assert_eq!(heat.best, [[2, 0]]);
    let depths = heat.cells.concat().into_iter().map(|(depth, _)| depth).collect::<Vec<_>>();
    assert!(
        depths[3] > 30.0 * depths[2] && heat.shades.scale == Scale::Log,
        "shaded by the misses: {depths:?}"
    );
}

#[test]
fn a_table_does_not_round_a_hit_ratio_up_to_all() {
    let sweep = sweep(&small("traffic.rps=5000"), "db.query=100us,50ms").showing([Metric::HitRatio]);
    let table = &sweep.summary().tables[0];
    let outcomes = sweep.points().flat_map(|point| point.unwrap().outcomes);
    let misses = Vec::from_iter(outcomes.map(|it| 1.0 - it.estimate(Metric::HitRatio).mean));
    assert!(misses.iter().any(|share| (1e-9..0.0005).contains(share)), "{misses:?}");
    for (row, misses) in table.rows.iter().zip(misses) {
        let shown: f64 = row[2].text.split('%').next().unwrap().parse().unwrap();
        assert!((1.0 - shown / 100.0 - misses).abs() <= 0.051 * misses, "{shown} for {misses}");
    }
}
