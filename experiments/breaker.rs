//! What do a breaker and its `open_for` do to the database when Redis hangs?

mod common;

use common::{Output, catalogue, is_near};
use stampede_sim::Metric::{self, *};
use stampede_sim::analysis::Estimate;
use stampede_sim::report::chart::{Axis, Chart, Colour, Panel, Scale, Series};
use stampede_sim::scenario::{Breaker, OnTimeout};
use stampede_sim::{EventKind, Preset, Result, Time, ms, run, secs};

const OPEN_FOR_S: [f64; 7] = [0.3, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0];
const HANG: Time = secs(5);
const TIMEOUT: Time = ms(250);
const FIGURES: [Metric; 3] = [DbQueries, MeanMs, Failed];

fn figures(rps: f64, open_for: Option<Time>) -> Result<[Estimate; 3]> {
    let system = catalogue(10_000).rps(rps).workers(10).on_timeout(OnTimeout::Cancel).duration(secs(90));
    let guarded = system.with(|scenario| {
        scenario.cache.timeout = Some(TIMEOUT);
        scenario.cache.breaker = open_for.map(|open_for| Breaker { after: 5, open_for });
    });
    let hang = EventKind::CacheHang { share: 1.0, over: Some(HANG) };
    let runs = run(&guarded.event(secs(10), hang).strategy(Preset::Naive).runs(10).build()?)?;
    Ok(FIGURES.map(|metric| runs.strategies[0].estimate(metric)))
}

/// The panels for one rate, and the means of each figure: without a breaker, and then for each `open_for`.
fn panels(rps: f64) -> Result<(Vec<Panel>, [Vec<f64>; 3])> {
    let without = figures(rps, None)?;
    let with = OPEN_FOR_S.iter().map(|open_for| figures(rps, Some(Time::from_secs(*open_for))));
    let with = with.collect::<Result<Vec<_>>>()?;
    let panel = |nth: usize, title: &str, unit| {
        let line = |name, colour, at: &dyn Fn(usize) -> Estimate| {
            let points: Vec<_> = OPEN_FOR_S.iter().enumerate().map(|(point, x)| (*x, at(point))).collect();
            Series::of_means(name, Colour::nth(colour), &points)
        };
        let lines =
            vec![line("no breaker", 0, &|_| without[nth]), line("breaker", 2, &|point| with[point][nth])];
        Panel::new(Axis::new("open_for (s)", Scale::Log), Axis::new(unit, Scale::Linear), lines)
            .titled(format!("{title} at {rps} requests a second"))
    };
    let panels = vec![
        panel(0, "Queries", "queries"),
        panel(1, "Mean latency", "ms"),
        panel(2, "Failures", "requests"),
    ];
    let means = [0, 1, 2].map(|nth| [&without].into_iter().chain(&with).map(|each| each[nth].mean).collect());
    Ok((panels, means))
}

fn main() -> Result<()> {
    let output = Output::create()?;
    let ((light, [queries, latency, failed]), (heavy, [_, _, overload])) = (panels(300.0)?, panels(1000.0)?);
    let panels = light.into_iter().zip(heavy).flat_map(<[Panel; 2]>::from).collect();
    let title = "A breaker spares the waiting, but the database has all the traffic while it is open";
    output.plot(&Chart::new("breaker", title, panels).in_columns(2))?;

    let last = OPEN_FOR_S.len();
    assert!(
        is_near(queries[last], 300.0 * 60.0, 0.05),
        "every request is a query while it is open: {queries:?}"
    );
    assert!(latency[1..=4].iter().all(|with| *with < latency[0] / 3.0), "{latency:?}");
    assert!(failed[1..].iter().all(|failed| *failed == 0.0), "{failed:?}");
    assert!(overload[1] < overload[0] && overload[last] > 5.0 * overload[0], "{overload:?}");
    Ok(())
}
