//! When incidents came, in no more detail than a chart can show.

use crate::engine::Time;
use crate::simulation::Run;
use std::cmp::Reverse;

/// Once there are more, each cause keeps only its longest incident in each of so many slices of the time.
const MOST: usize = 2000;
const SLICES: f64 = 200.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sighting {
    pub cause: String,
    pub class: Option<usize>,
    pub at: Time,
    pub length: Time,
}

/// The incidents of runs that are laid end to end.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sightings {
    pub time: Time,
    /// How many there were, and those that are kept.
    pub count: usize,
    pub kept: Vec<Sighting>,
}

impl Sightings {
    /// Takes a run that has covered this `length` of time.
    pub fn add(&mut self, run: &Run, length: Time) {
        self.kept.extend(run.incidents.iter().map(|it| Sighting {
            cause: it.cause.clone(),
            class: it.class,
            at: self.time + it.span.start.clamp(Time::ZERO, length),
            length: it.span.end - it.span.start,
        }));
        (self.time, self.count) = (self.time + length, self.count + run.incidents.len());
        if self.kept.len() > MOST {
            let slice = self.time.scaled(1.0 / SLICES).max(Time::TICK);
            let order = |it: &Sighting| (it.at.steps_of(slice), it.class);
            self.kept.sort_by(|a, b| {
                (order(a), &a.cause, Reverse(a.length)).cmp(&(order(b), &b.cause, Reverse(b.length)))
            });
            self.kept.dedup_by(|a, b| order(a) == order(b) && a.cause == b.cause);
        }
    }
}
