//! A verdict in a table's cell, in CSV and in JSON.

use super::replays::Replays;
use crate::analysis::{Decision, Finding, Interval, Trial, Verdict};
use crate::engine::Time;
use crate::report::{Cell, Field, Row, Tone, figure, incidents, title};
use crate::scenario::Metric;
use crate::simulation::Figures;
use serde_json::Value;

/// In as few letters as will do: `p99 209 ms`, `12 failed`, `collapsed`.
pub(super) fn decider(finding: &Finding) -> String {
    let worst = finding.worst_in_words();
    let figure = match finding.metric {
        Metric::Collapsed if finding.broken_runs > 0 => return "collapsed".into(),
        Metric::Collapsed if finding.broken > 0 => return "no recovery".into(),
        Metric::Collapsed => return "no collapse".into(),
        Metric::WorstP99Ms => format!("p99 {worst}"),
        Metric::P99Ms => format!("overall p99 {worst}"),
        Metric::Failed | Metric::FailedShare => format!("{worst} failed"),
        other => format!("{} {worst}", title(other)),
    };
    figure + &whose(finding)
}

/// ` in login`, if one class broke the limit.
pub(super) fn whose(finding: &Finding) -> String {
    let class = finding.class.as_ref().filter(|_| finding.broken > 0 && !finding.is_total());
    class.map(|class| format!(" in {class}")).unwrap_or_default()
}

/// A figure at its worst, as a number and in words. Where a limit is on it, this is the value that the verdict tells:
/// `highest` is of all classes together, and its counts are of whole runs of any length.
pub(super) fn peak(verdict: &Verdict, highest: &Figures, metric: Metric) -> (f64, String) {
    let own = || verdict.findings.iter().filter(|it| it.metric == metric);
    // A limit of one class says nothing of the others.
    let is_of_all =
        |worst: &&Finding| own().any(|it| it.bound.owner.is_none()) || worst.worst >= highest[metric];
    match own().max_by(|a, b| a.worst.total_cmp(&b.worst)).filter(is_of_all) {
        Some(finding) => (finding.worst, finding.worst_in_words() + &whose(finding)),
        None => (highest[metric], figure(metric, highest[metric])),
    }
}

/// The same, for a trial.
pub(super) fn peak_of(trial: &Trial, metric: Metric) -> (f64, String) {
    peak(&trial.verdict, &trial.highest, metric)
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

fn bounds(names: [&'static str; 3], interval: Option<Interval>) -> Row<'static> {
    let values = [interval.map(|it| it.estimate), interval.map(|it| it.low), interval.map(|it| it.high)];
    Row::default().and(names.into_iter().zip(values.map(Into::into)))
}

fn outcome(verdict: &Verdict) -> Row<'static> {
    Row::default()
        .with("passed", Field::Flag(verdict.passed()))
        .with("runs", verdict.runs)
        .with("kept", verdict.kept)
}

fn evidence(verdict: &Verdict) -> Row<'static> {
    let long_run = verdict.long_run.as_ref();
    Row::default()
        .with("decision", spelled(verdict.decision()))
        .with("horizon_s", long_run.map(|it| it.horizon.as_secs()))
        .with("looked_s", long_run.map(|it| it.looked.as_secs()))
        .with("in_full_s", long_run.map(|it| it.in_full.as_secs()))
        .with("breaches", long_run.map(|it| it.breaches))
        .and(bounds(
            ["per_horizon", "per_horizon_low", "per_horizon_high"],
            long_run.map(|it| it.per_horizon),
        ))
}

fn of_limit<'a>(finding: &'a Finding, replays: &'a Replays) -> Row<'a> {
    Row::default()
        .with("metric", finding.metric.name())
        .with("limit", finding.limit)
        .with("broken_runs", finding.broken_runs)
        .with("worst", finding.worst)
        .with("at_s", finding.moment.map(Time::as_secs))
        .with("seed", finding.scenario.as_ref().map(|it| Field::Count(it.seed)))
        .with("run", finding.run)
        .with("class", finding.class.as_deref())
        .with("cause", finding.cause.as_deref())
        .with("replay", replays.file(finding))
        .with("times_broken", finding.broken)
        .and(bounds(["budget_share", "budget_share_low", "budget_share_high"], finding.budget_share))
}

/// The CSV row of each limit, which begins with the `subject` that was judged. Scripts may count on the place of the
/// first columns, so later ones stand at the end.
pub(super) fn rows<'a>(
    subject: Row<'a>,
    verdict: &'a Verdict,
    replays: &'a Replays,
) -> impl Iterator<Item = Row<'a>> {
    let lead = subject.and(outcome(verdict));
    verdict.findings.iter().map(move |it| lead.clone().and(of_limit(it, replays)).and(evidence(verdict)))
}

/// The same as one object.
pub(super) fn json(subject: Row<'_>, verdict: &Verdict, replays: &Replays) -> Value {
    let mut object = subject.and(outcome(verdict)).and(evidence(verdict)).json();
    object["incidents"] = incidents::json(verdict);
    object["decided_by"] = verdict.decisive().metric.name().into();
    object["limits"] = verdict.findings.iter().map(|finding| of_limit(finding, replays).json()).collect();
    object
}
