//! A chart for a page that lets its reader point at it.

use super::plot::Frame;
use super::{Chart, Panel, Scale, Series};
use crate::error::Result;
use crate::report::number;
use serde_json::{Value, json};

/// The SVG at this width, and for each plot its place, its span of time and what its series read.
pub(crate) fn with_readings(chart: &Chart, width: u16) -> Result<Value> {
    let chart = chart.for_width(width);
    let (svg, frames) = chart.draw(width, 0..chart.row_count())?;
    let plots: Value = chart.panels.iter().zip(&frames).map(|(panel, frame)| plot(panel, frame)).collect();
    Ok(json!({ "title": chart.title, "caption": chart.caption, "svg": svg, "plots": plots }))
}

fn plot(panel: &Panel, frame: &Frame) -> Value {
    let Frame { columns, rows, x } = frame;
    let series = panel.series.iter().filter(|_| !matches!(panel.y.scale, Scale::Labelled(_)));
    json!({
        "left": columns.start, "right": columns.end, "top": rows.start, "bottom": rows.end,
        "seconds": panel.x.seconds_per_unit.map(|unit| [x.low * unit, x.high * unit]),
        "clock": if let Scale::Clock(zero) = panel.x.scale { Some(zero) } else { None },
        "series": series.map(|series| readings(series, &panel.y.label, frame)).collect::<Value>(),
    })
}

/// Each change of value, at its share of the way along the plot.
fn readings(series: &Series, unit: &str, frame: &Frame) -> Value {
    let text = |value: f64| if value.is_nan() { String::new() } else { format!("{} {unit}", number(value)) };
    let mut changes: Vec<_> = series.points.iter().map(|(x, y)| (frame.x.share(*x) as f32, *y)).collect();
    let end = changes.last().map(|(share, _)| (*share, f64::NAN));
    changes.dedup_by(|next, kept| next.1.total_cmp(&kept.1).is_eq());
    let changes: Vec<_> = changes.into_iter().chain(end).map(|(share, value)| (share, text(value))).collect();
    json!({ "name": if series.name.is_empty() { &series.note } else { &series.name }, "changes": changes })
}
