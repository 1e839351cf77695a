//! One expiry, with a lane for each request: the picture of why the cures differ.

use super::close_up::FAILURE;
use crate::analysis::{Comparison, Control, Expiry};
use crate::engine::Time;
use crate::error::Result;
use crate::report::chart::{Axis, Chart, Colour, Panel, Scale, Series, Style};
use crate::report::number;
use crate::scenario::Contender;
use crate::simulation::{Answer, Outcome, RequestLog};
use crate::strategy::{Read, Rules, Value};
use std::ops::{Range, RangeInclusive};

/// How many requests come before the expiry: more if a refresh is early, and after it.
const BEFORE: RangeInclusive<i64> = 12..=36;
const AFTER: i64 = 15;
/// How many come before the first load.
const LEAD_IN: i64 = 4;

// The heights of a panel's parts. The lanes take the space from 1 down to 0.
const VALUE: f64 = 1.08;
const CHANCE: Range<f64> = 1.15..1.38;

/// What a bar stands for, in the order in which they are drawn.
#[derive(Clone, Copy, PartialEq)]
enum Bar {
    Query,
    AwaitsConnection,
    AwaitsLoad,
    Fresh,
    Old,
    Failed,
}

const LEGEND: [(Bar, &str, Colour); 6] = [
    (Bar::Query, "runs the query", Colour(0, 114, 178)),
    (Bar::AwaitsConnection, "waits for a connection", Colour(150, 156, 162)),
    (Bar::AwaitsLoad, "waits for another's load", Colour(204, 121, 167)),
    (Bar::Fresh, "fresh value: a hit", Colour(0, 158, 115)),
    (Bar::Old, "old value", Colour(230, 159, 0)),
    (Bar::Failed, "fails", FAILURE),
];

impl Comparison {
    /// The hottest key's expiry under each strategy, request by request. It makes short runs of its own.
    pub fn expiry_chart(&self) -> Result<Chart> {
        self.charted().expiry_chart_with(None, &Control::new())
    }

    /// With a `zoom`, it shows only that span around the expiry, and keeps its lanes.
    pub(crate) fn expiry_chart_with(&self, zoom: Option<Range<Time>>, control: &Control) -> Result<Chart> {
        let expiry = Expiry::of(self, control)?;
        let scenes = expiry.scenario.strategies.iter().zip(&expiry.logs);
        let scenes: Vec<_> = scenes.map(|(strategy, log)| Scene::new(&expiry, strategy, log)).collect();
        let needed = scenes.iter().map(|scene| (scene.zero - scene.reload).steps_of(expiry.gap()) + LEAD_IN);
        let before = needed.filter(|count| BEFORE.contains(count)).max().unwrap_or(*BEFORE.start());
        let scenes: Vec<_> =
            scenes.into_iter().map(|scene| scene.framed(&expiry, before, zoom.as_ref())).collect();
        let top = if scenes.iter().any(|scene| scene.chance().is_some()) { CHANCE.end } else { CHANCE.start };
        let panels: Vec<_> = scenes.iter().map(|scene| scene.panel(top)).collect();
        let columns = if matches!(panels.len(), 1 | 2 | 4) { panels.len().min(2) } else { 3 };
        let class =
            if self.scenario.classes.is_empty() { String::new() } else { format!(" of {}", expiry.class) };
        let title = format!("One expiry of the hottest key{class}, request by request");
        Ok(Chart { row_height: 330, ..Chart::new("expiry", title, panels) }.in_columns(columns).sharing_x().captioned(
            format!(
                "A typical run. Each lane is a request, the first at the top. The key is alone on your system and gets {} requests \
                 a second, evenly spaced, so that all can be drawn. More traffic makes a herd larger, and an early refresh earlier. \
                 A query that follows a hit or an old value runs in the background.",
                number(expiry.scenario.mean_rps())
            ),
        ))
    }
}

/// The part of one strategy's log that is drawn.
struct Scene<'a> {
    strategy: &'a Contender,
    log: &'a RequestLog,
    rules: Rules,
    /// The value that is due to expire.
    old: Option<Value>,
    /// When it is due, which is zero on the axis.
    zero: Time,
    /// When its first reload began.
    reload: Time,
    span: Range<Time>,
    answers: Vec<Answer>,
}

impl<'a> Scene<'a> {
    fn new(expiry: &Expiry, strategy: &'a Contender, log: &'a RequestLog) -> Self {
        let distance = |value: &&Value| (value.expires_at() - expiry.at).as_nanos().abs();
        let old = log.values.iter().min_by_key(distance).copied();
        let zero = old.map_or(expiry.at, |old| old.expires_at());
        let asked = log.queries.iter().map(|query| query.asked);
        let reload = asked.filter(|at| old.is_some_and(|old| *at > old.written_at())).min().unwrap_or(zero);
        let rules = Rules::new(&strategy.parts, strategy.parts.ttl.of(expiry.scenario.cache.ttl));
        Scene { strategy, log, rules, old, zero, reload, span: zero..zero, answers: Vec::new() }
    }

    /// From so many requests before the expiry. Some rules refresh long before that, which is then shown instead.
    fn framed(self, expiry: &Expiry, before: i64, zoom: Option<&Range<Time>>) -> Self {
        let (gap, usual) = (expiry.gap(), self.zero - expiry.gap() * before);
        let start = if self.reload < usual { (self.reload - gap * before).max(Time::ZERO) } else { usual };
        let span = start..start + gap * (before + AFTER);
        let answers = expiry.answers(self.log, &span);
        let span = zoom.map_or(span, |zoom| self.zero + zoom.start..self.zero + zoom.end);
        Scene { answers, span, ..self }
    }

    fn x(&self, at: Time) -> f64 {
        (at - self.zero).as_secs()
    }

    fn panel(&self, top: f64) -> Panel {
        let answers = &self.answers;
        let height = |lane: usize| 1.0 - (lane as f64 + 0.5) / answers.len() as f64;
        let lanes = answers.iter().enumerate().flat_map(|(lane, answer)| {
            self.bars_of(answer).into_iter().map(move |(bar, span)| (bar, span, height(lane)))
        });
        let life = self.life().into_iter().map(|(bar, span)| (bar, span, VALUE));
        let mut series = self.series(&lanes.collect::<Vec<_>>(), 4);
        series.extend(self.series(&life.collect::<Vec<_>>(), 9));
        let chance = self.chance();

        let mut labels = vec![(0.5, "requests".into()), (VALUE, "value".into())];
        labels.extend(
            chance.iter().flat_map(|_| [(CHANCE.start + 0.09, "chance".into()), (CHANCE.end, "100%".into())]),
        );
        series.extend(chance);
        let x = Axis::new("time from the expiry (s)", Scale::Linear)
            .between(self.x(self.span.start), self.x(self.span.end));
        let x = Axis { seconds_per_unit: Some(1.0), ..x };
        let y = Axis::new("", Scale::Labelled(labels)).between(-0.02, top + 0.02);
        let title =
            self.strategy.name.clone() + if self.strategy.parts.shared { "" } else { ", one instance" };
        Panel { marks: self.marks(), ..Panel::new(x, y, series) }.titled(title).noted(self.note())
    }

    fn series(&self, bars: &[(Bar, Range<Time>, f64)], thickness: u8) -> Vec<Series> {
        let series = |(kind, name, colour): (Bar, &str, Colour)| {
            let is_shown = |span: &Range<Time>| {
                !span.is_empty() && span.start < self.span.end && span.end > self.span.start
            };
            let own = bars.iter().filter(|(bar, span, _)| *bar == kind && is_shown(span));
            let ends = own.flat_map(|(_, span, y)| {
                [(span.start, *y), (span.end, *y), (span.end, f64::NAN)].map(|(at, y)| (self.x(at), y))
            });
            Series::new(name, colour, Style::Bars(thickness), ends)
        };
        LEGEND.into_iter().map(series).filter(|series| !series.points.is_empty()).collect()
    }

    fn bars_of(&self, answer: &Answer) -> Vec<(Bar, Range<Time>)> {
        let (whole, end) = (answer.arrived..answer.at, answer.at..answer.at + Time::TICK);
        let mut bars = Vec::new();
        for query in self.log.queries.iter().filter(|query| query.arrived == answer.arrived) {
            bars.extend([
                (Bar::AwaitsConnection, query.asked..query.started),
                (Bar::Query, query.started..query.ended),
            ]);
        }
        let has_loaded = !bars.is_empty();
        bars.extend(match answer.outcome {
            Some(Outcome::Hit) => Some((Bar::Fresh, end)),
            Some(Outcome::Stale) => Some((Bar::Old, end)),
            Some(Outcome::Waited) => Some((Bar::AwaitsLoad, whole)),
            Some(Outcome::Loaded) => None,
            None => Some((Bar::Failed, if has_loaded { end } else { whole })),
        });
        bars
    }

    /// When each value was fresh, and when it could still be served, until the next took its place.
    fn life(&self) -> Vec<(Bar, Range<Time>)> {
        let mut values = self.log.values.clone();
        values.sort_by_key(Value::written_at);
        values.dedup();
        let replacements = values.iter().skip(1).map(Value::written_at).chain([Time::NEVER]);
        let stages = |(value, replaced): (&Value, Time)| {
            let expiry = value.expires_at().min(replaced);
            [
                (Bar::Fresh, value.written_at()..expiry),
                (Bar::Old, expiry..(expiry + self.rules.stale_for).min(replaced)),
            ]
        };
        values.iter().zip(replacements).flat_map(stages).collect()
    }

    fn replaced(&self) -> Option<Time> {
        let since = self.old?.written_at();
        self.log.values.iter().map(Value::written_at).filter(|at| *at > since).min()
    }

    /// The old value's chance of being refreshed by a read, on to its expiry, if it has any.
    fn chance(&self) -> Option<Series> {
        let value = &self.old?;
        let (from, to) = (self.span.start.max(value.written_at()), self.span.end.min(self.zero - Time::TICK));
        let point = |step: u8| {
            let now = from + (to - from).scaled(f64::from(step) / 100.0);
            let chance = self.strategy.chance(&Read { value, now, rules: &self.rules });
            (self.x(now), CHANCE.start + chance * (CHANCE.end - CHANCE.start))
        };
        let mut curve = Series::new(
            "chance that a read refreshes early",
            Colour(68, 34, 85),
            Style::Line,
            (0..=100).map(point),
        );
        curve.band = curve.points.iter().map(|(x, y)| (*x, CHANCE.start, *y)).collect();
        (from < to && curve.points.iter().any(|(_, y)| *y > CHANCE.start)).then_some(curve)
    }

    fn marks(&self) -> Vec<(f64, String)> {
        match self.replaced() {
            Some(at) if at < self.zero => vec![(self.x(at), "new value".into())],
            _ => vec![(0.0, "expiry".into())],
        }
    }

    fn note(&self) -> String {
        let count = |outcome| self.answers.iter().filter(|answer| answer.outcome == outcome).count();
        let queries = self.log.queries.iter().filter(|query| self.span.contains(&query.arrived)).count();
        let others = [
            (count(Some(Outcome::Waited)), "waited"),
            (count(Some(Outcome::Stale)), "old"),
            (count(None), "failed"),
        ];
        let others =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        format!("{queries} {}{}", if queries == 1 { "query" } else { "queries" }, others.collect::<String>())
    }
}
