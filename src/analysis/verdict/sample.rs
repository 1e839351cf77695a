//! The stretches of a long run that are simulated in full, where all of it cannot be.
//!
//! Time is sorted into strata by the events that meet in it. The strata take turns, so a rare overlap of two events
//! is tried as soon as a common event is. Each then counts for its true share of the time.

use super::calendar::{Calendar, LEAD, Occurrence};
use super::ledger::{Account, Ledger};
use crate::engine::{GOLDEN_RATIO, Time, hours, mins, secs};
use crate::scenario::{Metric, Scenario};
use crate::simulation::Run;
use crate::traffic::Rate;
use std::collections::BTreeMap;
use std::ops::Range;

/// The traffic's highest moment and its steepest rise are sampled as if they were events with these numbers.
const PEAK: usize = usize::MAX;
const RISE: usize = usize::MAX - 1;
const AROUND_A_PEAK: Time = mins(2);
/// Traffic is busy from this share of its peak on.
const BUSY: f64 = 0.8;

/// The events that meet in a stretch of time, and whether the traffic is quiet then.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    is_quiet: bool,
    events: Vec<usize>,
}

impl Kind {
    fn has_events(&self) -> bool {
        self.events.iter().any(|event| *event < RISE)
    }
}

#[derive(Default)]
struct Stratum {
    left: Vec<Range<Time>>,
    taken: u32,
    /// Of all its stretches, taken or not.
    time: Time,
    ledger: Ledger,
    /// For each class: its reads, and its loads by rank.
    loads: Vec<(f64, [[f64; 2]; 33])>,
}

#[derive(Default)]
pub(super) struct Sample {
    strata: BTreeMap<Kind, Stratum>,
    covered: Time,
}

impl Sample {
    /// Sorts one more `span` of the calendar into the strata. A stretch grows no longer than is `affordable`,
    /// unless one event needs that.
    pub fn cover(&mut self, calendar: &Calendar<'_>, span: &Range<Time>, affordable: Time) {
        let mut occurrences = calendar.occurrences(span);
        let (mut busy_times, effects) = (Vec::new(), calendar.memory.min(affordable));
        for (part, shape) in shapes(calendar, span) {
            occurrences.extend(extremes(&part, &shape, effects));
            busy_times.push((part.start, BUSY * shape.highest(part.end - part.start), shape));
        }
        occurrences.sort_by_key(|it| it.start);
        let is_quiet = |at: Time| {
            let part = busy_times.iter().rfind(|(start, ..)| *start <= at);
            part.is_some_and(|(start, busy, shape)| shape.rps_at(at - *start) < *busy)
        };

        let (mut calm_from, mut occurrences) = (span.start, occurrences.into_iter().peekable());
        while let Some(first) = occurrences.next() {
            let end = |it: &Occurrence| it.end + if it.event < RISE { effects } else { Time::ZERO };
            let start = (first.start - LEAD).max(calm_from).min(first.start);
            let (mut window, mut events, mut going_on) = (start..end(&first), vec![first.event], first.end);
            while let Some(next) = occurrences.next_if(|next| {
                let is_affordable = next.start - start < affordable.min(calendar.longest_piece);
                next.start < window.end && (is_affordable || next.start <= going_on.min(first.end))
            }) {
                (window.end, going_on) = (window.end.max(end(&next)), going_on.max(next.end));
                events.push(next.event);
            }
            window.end =
                occurrences.peek().map_or(window.end, |next| window.end.min(next.start.max(going_on)));
            window.end = window.end.max(start + secs(1));
            events.sort();
            events.dedup();
            self.file(Kind::default(), calm_from..start);
            calm_from = window.end;
            self.file(Kind { is_quiet: is_quiet(first.start) && !events.contains(&PEAK), events }, window);
        }
        self.file(Kind::default(), calm_from..span.end);
    }

    fn file(&mut self, kind: Kind, span: Range<Time>) {
        if span.end - span.start >= secs(1) {
            let stratum = self.strata.entry(kind).or_default();
            stratum.time = stratum.time + (span.end - span.start);
            self.covered = self.covered + (span.end - span.start);
            stratum.left.push(span);
        }
    }

    /// The work that the stretches with events, or those without, have taken.
    pub fn work(&self, with_events: bool) -> f64 {
        self.strata
            .iter()
            .filter(|(kind, _)| kind.has_events() == with_events)
            .map(|(_, it)| it.ledger.work)
            .sum()
    }

    /// The next stretch, from the stratum that has had the fewest turns. Every stratum gets one. After that, those
    /// with events and those without go on while they `may`. Calm time comes in stretches of this `length`.
    pub fn next(&mut self, may: impl Fn(bool) -> bool, length: Time) -> Option<(Kind, Range<Time>)> {
        let open = self
            .strata
            .iter_mut()
            .filter(|(kind, it)| !it.left.is_empty() && (it.taken == 0 || may(kind.has_events())));
        let turn = |kind: &Kind, taken| {
            (taken, kind.has_events(), kind.events.is_empty(), usize::MAX - kind.events.len())
        };
        let (kind, stratum) = open.min_by_key(|(kind, it)| turn(kind, it.taken))?;
        stratum.taken += 1;
        let spread = (f64::from(stratum.taken) * GOLDEN_RATIO).fract();
        if !kind.events.is_empty() {
            return Some((
                kind.clone(),
                stratum.left.swap_remove((spread * stratum.left.len() as f64) as usize),
            ));
        }
        let mut into = stratum.time.scaled(spread);
        let gap = stratum.left.iter().find(|gap| {
            into = into - (gap.end - gap.start);
            into < Time::ZERO
        })?;
        let start = (gap.end + into).floor_to(secs(1)).min(gap.end - length).max(gap.start);
        Some((kind.clone(), start..gap.end.min(start + length)))
    }

    pub fn add(&mut self, kind: &Kind, run: &Run, length: Time) {
        let stratum = self.strata.entry(kind.clone()).or_default();
        stratum.ledger.add(run, length);
        stratum.loads.resize(run.loads_by_rank.len(), (0.0, [[0.0; _]; _]));
        for (class, ((reads, sums), loads)) in stratum.loads.iter_mut().zip(&run.loads_by_rank).enumerate() {
            *reads += run.classes.get(class).unwrap_or(&run.figures)[Metric::Requests];
            sums.as_flattened_mut()
                .iter_mut()
                .zip(loads.as_flattened())
                .for_each(|(sum, count)| *sum += f64::from(*count));
        }
    }

    /// For each read of a class: the loads of its keys from the rank `after` on, which is zero or a power of two.
    /// The first count is of those that a request waits for. It goes by the busiest time without events.
    pub fn loads_of_tail(&self, class: usize, after: u32) -> [f64; 2] {
        let tried = self.strata.iter().filter(|(_, it)| it.ledger.pieces > 0);
        let best =
            tried.min_by_key(|(kind, _)| (kind.has_events(), kind.is_quiet, !kind.events.contains(&PEAK)));
        let Some((reads, loads)) = best.map(|(_, it)| &it.loads[class]) else { return [0.0; 2] };
        let of_tail = &loads[(u32::BITS - after.leading_zeros()) as usize..];
        [0, 1].map(|nth| of_tail.iter().map(|loads| loads[nth]).sum::<f64>() / reads.max(1.0))
    }

    pub fn ledgers(&self) -> impl Iterator<Item = &Ledger> {
        self.strata.values().map(|stratum| &stratum.ledger)
    }

    /// How many of the stretches with events it has simulated, and how many there are.
    pub fn events_seen(&self) -> (u32, u32) {
        let with_events = self.strata.iter().filter(|(kind, _)| kind.has_events()).map(|(_, it)| it);
        with_events
            .fold((0, 0), |(seen, all), it| (seen + it.ledger.pieces, all + it.taken + it.left.len() as u32))
    }

    /// What it expects of so many `seconds`. If events come at random, their number is uncertain too.
    pub fn account(&self, seconds: f64, are_events_random: bool) -> Account {
        let mut account = Account::default();
        for (kind, Stratum { ledger, time, taken, left, .. }) in &self.strata {
            let noise =
                f64::from(are_events_random && kind.has_events()) / (f64::from(*taken) + left.len() as f64);
            ledger.scale_into(&mut account, seconds * time.as_secs() / self.covered.as_secs(), noise);
        }
        account
    }
}

/// The traffic's shape over each of its cycles within `span`. There are none if it is level.
fn shapes(calendar: &Calendar<'_>, span: &Range<Time>) -> Vec<(Range<Time>, Rate)> {
    let own: &Scenario = calendar.own;
    let Some(cycle) = own.curve_period().max(own.traffic.daily.map(|daily| daily.period)) else {
        return Vec::new();
    };
    let step = cycle.max(hours(6).min(calendar.longest_piece));
    let parts = (0..).map(|nth| span.start + step * nth).take_while(|start| *start < span.end);
    let parts = parts.map(|start| start..span.end.min(start + step));
    parts.map(|part| (part.clone(), calendar.piece(own, &part, |_| false).shape())).collect()
}

/// The highest moment of a `shape`, and the one that is highest beside what has filled the cache in the time before.
fn extremes(part: &Range<Time>, shape: &Rate, memory: Time) -> impl Iterator<Item = Occurrence> {
    let best = |event, score: &dyn Fn(Time, f64) -> f64| {
        let corners = shape.corners().filter(|(at, _)| *at < part.end - part.start);
        let (at, _) = corners.map(|(at, rps)| (at, score(at, rps))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let at = (part.start + at).floor_to(secs(1));
        Some(Occurrence {
            event,
            start: (at - memory.min(AROUND_A_PEAK)).max(part.start),
            end: at + AROUND_A_PEAK,
        })
    };
    let rise = |at: Time, rps: f64| rps - shape.rps_at((at - memory).max(Time::ZERO));
    [best(PEAK, &|_, rps| rps), best(RISE, &rise)].into_iter().flatten()
}
