//! A verdict in a table's cell, in CSV and in JSON.

use super::replays::Replays;
use crate::analysis::{Decision, Finding, Interval, Verdict};
use crate::engine::Time;
use crate::report::{Cell, Csv, Field, Tone, incidents, title};
use crate::scenario::Metric;
use serde_json::{Map, Value, json};
use std::io;

/// In as few letters as will do: `p99 209 ms`, `12 failed`, `collapsed`.
pub(super) fn decider(finding: &Finding) -> String {
    let worst = finding.worst_in_words();
    let figure = match finding.metric {
        Metric::Collapsed if finding.broken > 0 => return "collapsed".into(),
        Metric::Collapsed => return "no collapse".into(),
        Metric::WorstP99Ms => format!("p99 {worst}"),
        Metric::P99Ms => format!("overall p99 {worst}"),
        Metric::Failed | Metric::FailedShare => format!("{worst} failed"),
        other => format!("{} {worst}", title(other)),
    };
    match finding.class.as_ref().filter(|_| finding.broken > 0 && !finding.is_total()) {
        Some(class) => format!("{figure} in {class}"),
        None => figure,
    }
}

/// Every limit that is broken, the decisive one first. If none is, the nearest.
pub(super) fn deciders(verdict: &Verdict) -> String {
    let decisive = verdict.decisive();
    let others = verdict.breaches().filter(|it| *it != decisive && decisive.metric != Metric::Collapsed);
    [decisive].into_iter().chain(others).map(decider).collect::<Vec<_>>().join(", ")
}

/// `pass`, `FAIL` or `undecided`, and what follows it.
pub(super) fn marked(decision: Decision, rest: &str) -> Cell {
    let (word, tone) = match decision {
        Decision::Pass => ("pass", Tone::Good),
        Decision::Undecided => ("undecided", Tone::Plain),
        Decision::Fail => ("FAIL", Tone::Bad),
    };
    Cell::toned(format!("{word} {rest}").trim_end(), tone)
}

pub(super) fn spelled(decision: Decision) -> &'static str {
    match decision {
        Decision::Pass => "pass",
        Decision::Undecided => "undecided",
        Decision::Fail => "fail",
    }
}

type Row<'a> = Vec<(&'static str, Field<'a>)>;

fn bounds<'a>(
    names: [&'static str; 3],
    interval: Option<Interval>,
) -> impl Iterator<Item = (&'static str, Field<'a>)> {
    let values = [interval.map(|it| it.estimate), interval.map(|it| it.low), interval.map(|it| it.high)];
    names.into_iter().zip(values.map(Field::from))
}

/// What CSV and JSON say of a whole verdict.
fn overall<'a>(verdict: &Verdict) -> Row<'a> {
    let (long_run, whole) = (verdict.long_run.as_ref(), |count: u32| Field::Count(count.into()));
    let mut row = vec![
        ("passed", Field::Flag(verdict.passed())),
        ("runs", whole(verdict.runs)),
        ("kept", whole(verdict.kept)),
        ("decision", spelled(verdict.decision()).into()),
        ("horizon_s", long_run.map(|it| it.horizon.as_secs()).into()),
        ("looked_s", long_run.map(|it| it.looked.as_secs()).into()),
        ("in_full_s", long_run.map(|it| it.in_full.as_secs()).into()),
        ("breaches", long_run.map_or(Field::Empty, |it| whole(it.breaches))),
    ];
    row.extend(bounds(
        ["per_horizon", "per_horizon_low", "per_horizon_high"],
        long_run.map(|it| it.per_horizon),
    ));
    row
}

/// What they say of each limit.
fn of_limit<'a>(finding: &'a Finding, replays: &'a Replays) -> Row<'a> {
    let text = |text: Option<&'a str>| text.map_or(Field::Empty, Field::Text);
    let mut row = vec![
        ("metric", finding.metric.name().into()),
        ("limit", finding.limit.into()),
        ("broken_runs", Field::Count(finding.broken_runs.into())),
        ("worst", finding.worst.into()),
        ("at_s", finding.moment.map(Time::as_secs).into()),
        ("seed", finding.scenario.as_ref().map_or(Field::Empty, |it| Field::Count(it.seed))),
        ("run", Field::Count(finding.run.into())),
        ("class", text(finding.class.as_deref())),
        ("cause", text(finding.cause.as_deref())),
        ("replay", text(replays.file(finding))),
        ("times_broken", Field::Count(finding.broken.into())),
    ];
    row.extend(bounds(["budget_share", "budget_share_low", "budget_share_high"], finding.budget_share));
    row
}

/// Scripts may count on the place of the first columns, so later ones stand at the end.
fn csv_row<'a>(verdict: &Verdict, finding: &'a Finding, replays: &'a Replays) -> Row<'a> {
    let mut row = overall(verdict);
    let later = row.split_off(3);
    row.into_iter().chain(of_limit(finding, replays)).chain(later).collect()
}

/// A header, and a row for each limit of each verdict. A row begins with the fields that say what was judged.
pub(super) fn write<'a>(
    csv: &mut Csv<'_>,
    columns: &[&'static str],
    verdicts: impl IntoIterator<Item = (Vec<Field<'a>>, &'a Verdict)>,
    replays: &'a Replays,
) -> io::Result<()> {
    let mut header = Some(columns);
    for (subject, verdict) in verdicts {
        for row in verdict.findings.iter().map(|finding| csv_row(verdict, finding, replays)) {
            if let Some(columns) = header.take() {
                csv.row(columns.iter().copied().chain(row.iter().map(|(name, _)| *name)))?;
            }
            csv.row(subject.iter().copied().chain(row.into_iter().map(|(_, field)| field)))?;
        }
    }
    Ok(())
}

fn object(row: Row<'_>) -> Map<String, Value> {
    let value = |field| match field {
        Field::Text(text) => json!(text),
        Field::Count(count) => json!(count),
        Field::Number(number) => json!(number),
        Field::Flag(flag) => json!(flag),
        _ => Value::Null,
    };
    row.into_iter().map(|(name, field)| (name.into(), value(field))).collect()
}

/// The object `subject`, which says what was judged, with the verdict added.
pub(super) fn json(mut subject: Value, verdict: &Verdict, replays: &Replays) -> Value {
    object(overall(verdict)).into_iter().for_each(|(name, value)| subject[name] = value);
    subject["incidents"] = incidents::json(verdict);
    subject["decided_by"] = verdict.decisive().metric.name().into();
    subject["limits"] = verdict.findings.iter().map(|finding| object(of_limit(finding, replays))).collect();
    subject
}
