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

/// Those of the long run have a rate, and those of a story the number of runs that they are counted over.
fn rows(verdict: &Verdict) -> impl Iterator<Item = Row<'_>> {
    fn row(it: &Cause, runs: Option<u32>) -> Row<'_> {
        let fields: [Field<'_>; _] = [
            it.cause.as_str().into(),
            it.class.as_deref().map_or(Field::Empty, Field::Text),
            it.count.into(),
            it.longest.as_secs().into(),
            it.failed.into(),
            runs.is_none().then_some(it.per_horizon).into(),
            it.budget_share.into(),
            runs.map_or(Field::Empty, |runs| Field::Count(runs.into())),
        ];
        Row::default().and(COLUMNS.into_iter().zip(fields.map(Into::into)))
    }
    let of_long_run = verdict.long_run.iter().flat_map(|it| &it.causes).map(|it| row(it, None));
    of_long_run.chain(verdict.story_causes.iter().map(|it| row(it, Some(verdict.runs))))
}

/// A row for each verdict and cause. It begins with the fields that say what was judged, under these `columns`.
pub(super) fn write<'a>(
    folder: &Folder,
    columns: &[&'static str],
    verdicts: impl IntoIterator<Item = (Vec<Field<'a>>, &'a Verdict)>,
) -> Result<()> {
    folder.write_csv("incidents.csv", |csv| {
        csv.row(columns.iter().copied().chain(COLUMNS))?;
        verdicts.into_iter().try_for_each(|(subject, verdict)| {
            rows(verdict).try_for_each(|row| csv.row(subject.iter().copied().chain(row.fields())))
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
