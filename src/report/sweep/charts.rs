//! Lines for one axis, heat maps for two, and small multiples of heat maps for more.

use super::best::rank;
use super::view::{Direction, Spot, View};
use crate::analysis::Estimate;
use crate::analysis::sweep::{Sweep, Unit};
use crate::error::Result;
use crate::report::chart::{Axis, Chart, Heat, Palette, Panel, Scale, Series, Style};
use crate::report::numbers::{bare, figure, to_shown_unit};
use crate::report::title;
use crate::scenario::Metric::{self, Collapsed, HitRatio};

/// Values that span more than this factor get a log scale.
const WIDE: f64 = 30.0;
const MOST_DOTS: usize = 30;

pub(super) fn of(sweep: &Sweep) -> Result<Vec<Chart>> {
    let (view, first) = (View::of(sweep)?, sweep.shown()[0]);
    let mut metrics = sweep.shown().to_vec();
    if !metrics.contains(&Collapsed) && view.all(Collapsed).any(|estimate| estimate.max > 0.0) {
        metrics.push(Collapsed);
    }
    let varies = first != Collapsed && view.all(first).any(|estimate| estimate.deviation > 0.0);
    let mut charts = Vec::new();
    if view.up.places == 1 {
        charts.push(lines(sweep, &view, &metrics));
        charts.extend(varies.then(|| spread(&view, first)));
    } else {
        for metric in metrics {
            charts.push(heat_maps(&view, metric, metric.name(), heading(metric), Statistic::Mean));
        }
        let heading = format!("{}: standard deviation between runs", heading(first));
        charts.extend(varies.then(|| heat_maps(&view, first, "spread", heading, Statistic::Deviation)));
    }
    for chart in charts.iter_mut().filter(|_| view.is_coarse()) {
        chart.caption +=
            " Neighbouring points are drawn as one, at the first one's value, with their worst mean.";
    }
    let strategies = sweep.grid().strategy_names().len();
    Ok(charts.into_iter().map(|chart| chart.of_the_first(strategies)).collect())
}

fn heading(metric: Metric) -> String {
    let mut name = if metric == Collapsed { "chance of collapse".into() } else { title(metric) };
    name[..1].make_ascii_uppercase();
    match metric.unit() {
        "" => name,
        unit => format!("{name} ({unit})"),
    }
}

fn scale_for(values: impl Iterator<Item = f64>) -> Scale {
    let (mut least, mut most, mut has_zero) = (f64::INFINITY, 0.0_f64, false);
    for value in values {
        has_zero |= value <= 0.0;
        (least, most) = (if value > 0.0 { least.min(value) } else { least }, most.max(value));
    }
    match has_zero {
        false if most > WIDE * least => Scale::Log,
        true if most > WIDE * least.max(1.0) => Scale::LogFromZero,
        _ => Scale::Linear,
    }
}

fn named_axis(direction: &Direction<'_>) -> Axis {
    let names = direction.values().map(|setting| setting.text.clone()).collect();
    Axis::new(direction.axis().path(), Scale::Categories(names))
}

/// The horizontal axis of lines, and where each place is on it.
fn line_axis(direction: &Direction<'_>) -> (Axis, Vec<f64>) {
    let (path, numbers) = (direction.axis().path(), || direction.values().map(|setting| setting.number));
    let (label, factor) = match direction.axis().unit() {
        Unit::Number if direction.places > 1 => (path.into(), 1.0),
        Unit::Percent => (format!("{path} (% of the TTL)"), 1.0),
        Unit::Seconds if numbers().all(|seconds| seconds <= 1.0) => (format!("{path} (ms)"), 1e3),
        Unit::Seconds => (format!("{path} (s)"), 1.0),
        _ => return (named_axis(direction), (0..direction.places).map(|place| place as f64).collect()),
    };
    let places: Vec<f64> = numbers().map(|number| number * factor).collect();
    // The scale on which the values are the more evenly spread.
    let widest = |stretch: fn(f64) -> f64| {
        let gaps = places.windows(2).map(|pair| stretch(pair[1]) - stretch(pair[0]));
        gaps.clone().fold(0.0, f64::max) / gaps.sum::<f64>()
    };
    let is_log = places[0] > 0.0 && widest(f64::ln) < widest(|number| number);
    (Axis::new(label, if is_log { Scale::Log } else { Scale::Linear }), places)
}

/// A panel with the means of some strategies, each in the band that `band` gives.
fn line_panel(
    view: &View<'_>,
    metric: Metric,
    strategies: std::ops::Range<usize>,
    band: impl Fn(&Estimate) -> Option<(f64, f64)>,
) -> Panel {
    let ((x, places), factor) = (line_axis(&view.across), to_shown_unit(metric));
    let y = match metric.unit() {
        "%" => Axis::new("", Scale::Linear),
        _ => Axis::new("", scale_for(view.all(metric).map(|estimate| estimate.mean))),
    };
    let palette = Palette::of(view.strategies.iter().map(String::as_str));
    let style = if places.len() > MOST_DOTS { Style::Line } else { Style::Dotted };
    let series = |strategy: usize| {
        let estimate =
            |(across, x): (usize, &f64)| (*x, view.at(Spot { strategy, across, ..Spot::default() }, metric));
        let estimates = || places.iter().enumerate().map(estimate);
        let name = &view.strategies[strategy];
        let means = estimates().map(|(x, estimate)| (x, estimate.mean * factor));
        let band =
            estimates().filter_map(|(x, own)| band(&own).map(|(low, high)| (x, low * factor, high * factor)));
        Series { band: band.collect(), ..Series::new(name, palette.colour(name), style, means) }
    };
    Panel::new(x, y, strategies.map(series))
}

fn lines(sweep: &Sweep, view: &View<'_>, metrics: &[Metric]) -> Chart {
    let panel = |metric: &Metric| {
        let panel =
            line_panel(view, *metric, 0..view.strategies.len(), |estimate| estimate.interval_of(*metric));
        let limit = sweep.grid().scenario().limits.get(metric).filter(|limit| **limit > 0.0);
        let levels =
            limit.map(|limit| (limit * to_shown_unit(*metric), "limit".into())).into_iter().collect();
        Panel { levels, ..panel.titled(heading(*metric)) }
    };
    let title = format!("The effect of {}", view.across.axis().path());
    Chart::new("sweep", title, metrics.iter().map(panel).collect())
        .in_columns(metrics.len().min(2))
        .captioned(
            "Means over the runs, each in its 95% interval. A run that collapses has its figures cut short.",
        )
}

fn spread(view: &View<'_>, metric: Metric) -> Chart {
    let ends = view.all(metric).flat_map(|estimate| [estimate.min, estimate.max]);
    let shared = shared_axis(metric, ends.collect());
    let panel = |(strategy, name): (usize, &String)| {
        let mut panel = line_panel(view, metric, strategy..strategy + 1, |own| Some((own.min, own.max)));
        panel.series[0].name.clear();
        Panel { y: shared.clone(), ..panel.titled(name) }
    };
    let title = format!("{}: from the best run to the worst", heading(metric));
    Chart::new("spread", title, view.strategies.iter().enumerate().map(panel).collect())
        .in_columns(columns_for(view.strategies.len()))
        .captioned(
            "The line is the mean. The band holds every run, so it shows what one stampede may be like.",
        )
}

/// An axis for several panels that covers these values of a figure.
fn shared_axis(metric: Metric, values: Vec<f64>) -> Axis {
    let factor = to_shown_unit(metric);
    let scale = if metric.unit() == "%" { Scale::Linear } else { scale_for(values.iter().copied()) };
    let (least, most) =
        values.iter().fold((f64::INFINITY, 0.0_f64), |(a, b), value| (a.min(*value), b.max(*value)));
    let (least, room) = match scale {
        Scale::Log => (least / 1.3, 1.5),
        Scale::LogFromZero => (0.0, 1.5),
        _ => (0.0, 1.08),
    };
    Axis::new("", scale).between(least * factor, most * factor * room)
}

fn columns_for(panels: usize) -> usize {
    if matches!(panels, 1 | 2 | 4) { panels.min(2) } else { 3 }
}

/// What the cells of a heat map show.
#[derive(Clone, Copy, PartialEq)]
enum Statistic {
    Mean,
    Deviation,
}

fn heat_maps(view: &View<'_>, metric: Metric, name: &str, title: String, statistic: Statistic) -> Chart {
    let value = |own: &Estimate| if statistic == Statistic::Mean { own.mean } else { own.deviation };
    // Hit ratios all lie near 100%. What tells them apart is their misses, as a multiple of the fewest.
    let is_of_misses = metric == HitRatio && statistic == Statistic::Mean;
    let fewest_misses =
        view.all(metric).map(|own| 1.0 - own.mean).filter(|share| *share > 0.0).fold(1.0, f64::min);
    let depth =
        |value: f64| if is_of_misses { (1.0 - value) / fewest_misses } else { value * to_shown_unit(metric) };
    let has_collapsed = |spot: &Spot| metric != Collapsed && view.at(*spot, Collapsed).max > 0.0;
    let maps = || {
        (0..view.strategies.len())
            .flat_map(|strategy| (0..view.facets.places).map(move |facet| (strategy, facet)))
    };
    let spots = |(strategy, facet): (usize, usize)| {
        (0..view.up.places).flat_map(move |up| {
            (0..view.across.places).map(move |across| Spot { strategy, facet, up, across })
        })
    };

    let shaded = maps().flat_map(spots).filter(|spot| !has_collapsed(spot));
    let mut values: Vec<f64> = shaded.map(|spot| value(&view.at(spot, metric))).collect();
    values.sort_by(|a, b| depth(*a).total_cmp(&depth(*b)));
    let ends = [values.first(), values.last()].map(|end| end.copied().unwrap_or(0.0));
    let scale = scale_for(values.into_iter().map(depth));
    let caption = format!(
        "All panels share one {} scale.",
        if scale == Scale::Linear { "even" } else { "logarithmic" }
    );
    let shades = Axis::new("", scale).between(depth(ends[0]), depth(ends[1]));

    let cell = |spot: Spot| {
        let (own, collapse) = (value(&view.at(spot, metric)), view.at(spot, Collapsed));
        if has_collapsed(&spot) {
            (f64::NAN, format!("{}/{}", collapse.count(), collapse.runs))
        } else {
            (depth(own), short(metric, own))
        }
    };
    let panel = |map @ (strategy, facet): (usize, usize)| {
        let spots: Vec<Spot> = spots(map).collect();
        let cells =
            spots.chunks(view.across.places).map(|row| row.iter().copied().map(cell).collect()).collect();
        let best = if statistic == Statistic::Mean { best_cells(view, metric, &spots) } else { Vec::new() };
        let heat =
            Some(Heat { cells, shades: shades.clone(), ends: ends.map(|end| figure(metric, end)), best });
        let settings =
            view.facets.settings(facet).into_iter().map(|(path, at)| format!(", {path}={}", at.text));
        let title = view.strategies[strategy].clone() + &settings.collect::<String>();
        Panel { heat, ..Panel::new(named_axis(&view.across), named_axis(&view.up), []).titled(title) }
    };
    let panels: Vec<Panel> = maps().map(panel).collect();
    // A strategy's facets start a row of their own where they can, and wide maps keep room for their figures.
    let columns = match (view.facets.places, view.across.places) {
        (2.., _) => columns_for(view.facets.places),
        (_, ..=5) => columns_for(panels.len()),
        (_, ..=9) => panels.len().min(2),
        _ => 1,
    };
    let row_height = 70 + (26 * view.up.places as u32).clamp(110, 420);
    let has_collapse = maps().flat_map(spots).any(|spot| has_collapsed(&spot));
    let title = if has_collapse { format!("{title}; in orange, runs that collapsed") } else { title };
    let marks = " A frame marks a panel's best cell, among those with the fewest failures.";
    let caption = caption + if statistic == Statistic::Mean { marks } else { "" };
    Chart { row_height, ..Chart::new(name, title, panels) }.in_columns(columns).captioned(caption)
}

/// The best of these spots. If more than half are equally good, none stands out.
fn best_cells(view: &View<'_>, metric: Metric, spots: &[Spot]) -> Vec<[usize; 2]> {
    let rank_of = |spot: &Spot| rank(metric, |metric| view.at(*spot, metric));
    let first = spots.iter().filter_map(rank_of).reduce(|best, own| if own < best { own } else { best });
    let best = spots.iter().filter(|spot| first.is_some() && rank_of(spot) == first);
    let best: Vec<_> = best.map(|spot| [spot.across, spot.up]).collect();
    if 2 * best.len() > spots.len() { Vec::new() } else { best }
}

/// A figure that fits in a cell.
fn short(metric: Metric, value: f64) -> String {
    match value {
        1e6.. => format!("{:.1}M", value / 1e6),
        9950.0.. => format!("{:.0}k", value / 1e3),
        1e3.. => format!("{:.1}k", value / 1e3),
        _ if metric == HitRatio => bare(metric, value).replace('%', ""),
        _ => bare(metric, value),
    }
}
