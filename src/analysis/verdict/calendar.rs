//! What happens when, to a system that is left running, and the scenario of any stretch of that time.

use crate::analysis::Profile;
use crate::engine::{Delay, Streams, Time, days, mins, secs};
use crate::scenario::{At, Event, EventKind, Piece, Scenario, Start};
use crate::traffic::Cycle;
use std::ops::Range;

/// Events that recur more often than this are part of ordinary time, since any piece has some.
const ORDINARY_GAP: Time = mins(1);
/// A piece begins at least this long before an event.
pub(super) const LEAD: Time = secs(5);
/// These bound the size of one piece's scenario, and of its rate.
const MOST_EVENTS: f64 = 2000.0;
const MOST_CORNERS: f64 = 2e5;

/// An event that recurs.
struct Recurring<'a> {
    event: &'a Event,
    first: Time,
    every: Delay,
    lasts: Time,
    /// When it comes, if that is at random.
    drawn: Vec<Time>,
}

impl Recurring<'_> {
    fn is_ordinary(&self) -> bool {
        self.every.mean() < ORDINARY_GAP
    }

    /// The times within `span` at which it begins.
    fn times(&self, span: &Range<Time>) -> Vec<Time> {
        let Delay::Constant(every) = self.every else {
            let place = |time: Time| self.drawn.partition_point(|at| *at < time);
            return self.drawn[place(span.start)..place(span.end)].to_vec();
        };
        let next = self.first + (span.start - self.first - Time::TICK).floor_to(every) + every;
        (0..).map(|nth| next + every * nth).take_while(|at| *at < span.end).collect()
    }
}

/// One time that an event comes.
#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub event: usize,
    pub start: Time,
    pub end: Time,
}

pub(super) struct Calendar<'a> {
    pub own: &'a Scenario,
    /// Where the long run begins. The system started at midnight, long before.
    pub origin: Time,
    /// For how long the system may remember an event.
    pub memory: Time,
    /// The longest that one piece may be.
    pub longest_piece: Time,
    recurring: Vec<Recurring<'a>>,
}

impl<'a> Calendar<'a> {
    /// Random events are drawn for this `length` of time.
    pub fn new(own: &'a Scenario, classes: &[Profile<'_>], length: Time) -> Self {
        let streams = Streams::new(own.seed, 0).named("calendar");
        let origin = (days(7) + days(7).scaled(streams.fraction())).floor_to(secs(1));
        let end = origin + length + days(7);
        let recurring = own.events.iter().enumerate().filter_map(|(number, event)| {
            let first = if let At::Time(at) = event.at { at } else { Time::ZERO };
            let mut it =
                Recurring { event, first, every: event.every?, lasts: event.kind.lasts(), drawn: Vec::new() };
            if !it.is_ordinary() && !matches!(it.every, Delay::Constant(_)) {
                let mut rng = streams.stream("event", number);
                let first = it.every.draw_rest(&mut rng);
                let times = std::iter::successors(Some(first), |at| Some(*at + it.every.draw(&mut rng)));
                it.drawn = times.take_while(|at| *at < end).collect();
            }
            Some(it)
        });
        let recurring: Vec<_> = recurring.collect();

        let (traffic, per_second) = (&own.traffic, |count: f64, period: Time| count / period.as_secs());
        let events: f64 = recurring.iter().map(|it| per_second(1.0, it.every.mean())).sum();
        let corners =
            own.curve_period().map_or(0.0, |period| per_second(traffic.points().len() as f64 + 2.0, period))
                + traffic.daily.map_or(0.0, |cycle| per_second(Cycle::CORNERS as f64, cycle.period))
                + traffic.bursts.map_or(0.0, |bursts| per_second(2.0, bursts.length + bursts.gap));
        let longest_piece =
            Time::from_secs(1.0 / (events / MOST_EVENTS + corners / MOST_CORNERS)).min(days(100));
        Calendar { own, origin, memory: Profile::memory(classes), longest_piece, recurring }
    }

    /// Whether any event comes at random, and too seldom to be ordinary.
    pub fn is_random(&self) -> bool {
        self.recurring.iter().any(|it| !it.is_ordinary() && !matches!(it.every, Delay::Constant(_)))
    }

    /// Whether each event comes at least twice within `span`.
    pub fn has_each_event(&self, span: &Range<Time>) -> bool {
        self.recurring.iter().all(|it| it.is_ordinary() || it.times(span).len() >= 2)
    }

    /// Those that begin within `span` and are not ordinary, in order.
    pub fn occurrences(&self, span: &Range<Time>) -> Vec<Occurrence> {
        let rare = self.recurring.iter().enumerate().filter(|(_, it)| !it.is_ordinary());
        let of_event = |(event, it): (usize, &Recurring<'_>)| {
            let lasts = it.lasts;
            it.times(span).into_iter().map(move |start| Occurrence { event, start, end: start + lasts })
        };
        let mut all: Vec<_> = rare.flat_map(of_event).collect();
        all.sort_by_key(|it| it.start);
        all
    }

    /// The first time from `wanted` on at which pieces can meet without parting an event from its effects. Where
    /// events leave no such time nearby, it is the first at which none is going on, or else `wanted` itself.
    pub fn cut(&self, wanted: Time) -> Time {
        let longest = self.recurring.iter().map(|it| it.lasts).max().unwrap_or_default();
        let free_time = |effects: Time| {
            let reach = (longest + effects + LEAD).min(self.longest_piece);
            let mut cut = wanted;
            for it in self.occurrences(&(wanted - reach..wanted + reach * 2)) {
                if it.start - LEAD < cut {
                    cut = cut.max((it.end + effects).floor_to(secs(1)) + secs(1));
                }
            }
            (cut < wanted + reach * 2 - LEAD).then_some(cut)
        };
        free_time(self.memory).or_else(|| free_time(Time::ZERO)).unwrap_or(wanted)
    }

    /// `system` during `span`, with those of the events that `are_kept`.
    pub fn piece(
        &self,
        system: &Scenario,
        span: &Range<Time>,
        are_kept: impl Fn(&EventKind) -> bool,
    ) -> Scenario {
        let mut piece = system.clone();
        let tails = piece.piece.take().map(|it| it.tails).unwrap_or_default();
        piece.piece = Some(Piece { from: span.start, of: self.own.duration, around: None, tails });
        (piece.duration, piece.start, piece.observed) = (span.end - span.start, Start::Steady, None);
        piece.traffic.looped |= piece.traffic.recording.is_some();

        let once =
            |it: &Occurrence| Event::new(it.start - span.start, self.recurring[it.event].event.kind.clone());
        piece.events = self.occurrences(span).iter().map(once).collect();
        for it in self.recurring.iter().filter(|it| it.is_ordinary()) {
            let next =
                it.times(&(span.start..span.start + it.every.mean())).first().map(|at| *at - span.start);
            piece.events.push(Event { at: next.unwrap_or(it.every.mean()).into(), ..it.event.clone() });
        }
        piece.events.retain(|event| are_kept(&event.kind));

        // The fleet has the size that it was last given.
        let sizes = self.recurring.iter().filter_map(|it| match it.event.kind {
            EventKind::Scale { instances } => {
                Some((*it.times(&(span.start - it.every.mean() * 20..span.start)).last()?, instances))
            }
            _ => None,
        });
        piece.app.instances = sizes.max().map(|(_, instances)| instances).or(piece.app.instances);
        piece
    }
}
