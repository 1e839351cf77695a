//! Incidents by cause: `incidents.csv`, the same rows in JSON, and a chart of when they came.

use super::chart::{Axis, Chart, Colour, MOST_STRATEGIES, Panel, Scale, Series, Style};
use super::numbers::count;
use super::{Field, Folder, Row};
use crate::analysis::{Cause, Sightings, Verdict};
use crate::error::Result;
use crate::scenario::Scenario;
use serde_json::Value;

const COLUMNS: [&str; 8] =
    ["cause", "class", "count", "longest_s", "failed", "per_horizon", "budget_share", "runs"];

pub(super) fn in_columns<'a>(fields: [Field<'a>; COLUMNS.len()]) -> Row<'a> {
    Row::default().and(COLUMNS.into_iter().zip(fields.map(Into::into)))
}

/// A cause of a long run has a rate, and any other the number of `runs` that it is counted over.
fn row(it: &Cause, runs: Option<u32>) -> Row<'_> {
    in_columns([
        it.cause.as_str().into(),
        it.class.as_deref().into(),
        it.count.into(),
        it.longest.as_secs().into(),
        it.failed.into(),
        runs.is_none().then_some(it.per_horizon).into(),
        it.budget_share.into(),
        runs.into(),
    ])
}

fn rows(verdict: &Verdict) -> impl Iterator<Item = Row<'_>> {
    let of_long_run = verdict.long_run.iter().flat_map(|it| &it.causes).map(|it| row(it, None));
    of_long_run.chain(verdict.story_causes.iter().map(|it| row(it, Some(verdict.runs))))
}

/// A row for each verdict and cause, which begins with the subject that was judged.
pub(super) fn write<'a>(
    folder: &Folder,
    verdicts: impl IntoIterator<Item = (Row<'a>, &'a Verdict)>,
) -> Result<()> {
    let mut verdicts = verdicts.into_iter().peekable();
    folder.write_csv("incidents.csv", |csv| {
        csv.row(verdicts.peek().into_iter().flat_map(|(subject, _)| subject.columns()).chain(COLUMNS))?;
        verdicts.try_for_each(|(subject, verdict)| {
            rows(verdict).try_for_each(|row| csv.row(subject.clone().and(row).fields()))
        })
    })
}

pub(super) fn json(verdict: &Verdict) -> Value {
    rows(verdict).map(|row| row.json()).collect()
}

/// A panel for each named strategy, with a dot for each incident. `None` if there was none. `time` says what the axis is.
pub(super) fn chart(scenario: &Scenario, strategies: &[(&str, &Sightings)], time: &str) -> Option<Chart> {
    let shown = &strategies[..strategies.len().min(MOST_STRATEGIES)];
    let all = || shown.iter().flat_map(|(_, sightings)| &sightings.kept);
    // A lone failure has no length to speak of, and a log scale has no place for none.
    let seconds = |length: crate::Time| length.as_secs().max(0.01);
    let longest = all().map(|it| seconds(it.length)).reduce(f64::max)?;
    let shortest = all().map(|it| seconds(it.length)).fold(longest, f64::min);
    let mut causes: Vec<_> = all().map(|it| (it.cause.as_str(), it.class)).collect();
    causes.sort_unstable();
    causes.dedup();
    let panel = |(name, sightings): &(&str, &Sightings)| {
        let (x, unit) = Axis::of_time(0.0, sightings.time.as_secs().max(1.0));
        let series = causes.iter().enumerate().map(|(nth, (cause, class))| {
            let own = sightings.kept.iter().filter(|it| (it.cause.as_str(), it.class) == (*cause, *class));
            let class =
                class.and_then(|it| scenario.class_names().nth(it)).filter(|_| !scenario.classes.is_empty());
            let label = class.map_or(cause.to_string(), |class| format!("{cause} ({class})"));
            Series::new(
                label,
                Colour::nth(nth + 1),
                Style::Dots,
                own.map(|it| (it.at.as_secs() / unit, seconds(it.length))),
            )
        });
        let y = Axis::new("length (s)", Scale::Log).between(shortest / 3.0, longest * 3.0);
        let panel = Panel::new(x, y, series.filter(|it| !it.points.is_empty()));
        panel.titled(*name).noted(count(sightings.count as f64, "incident"))
    };
    let is_thinned = shown.iter().any(|(_, it)| it.kept.len() < it.count);
    let thinned = if is_thinned {
        " Where they are too close together to draw, the longest stands for the others."
    } else {
        ""
    };
    let chart =
        Chart::new("incidents", "When incidents came, and for how long", shown.iter().map(panel).collect());
    let chart = Chart { row_height: 150, ..chart }.of_the_first(strategies.len());
    Some(chart.captioned(format!(
        "{time} A dot is a stretch in which requests failed or a limit's threshold was passed.{thinned}"
    )))
}
