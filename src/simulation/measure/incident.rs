//! The stretches of a run in which requests failed or a limit's threshold was passed.

use super::origin::Origin;
use crate::engine::{Time, secs};
use crate::scenario::{Holds, Metric};
use std::ops::Range;

/// The system has recovered once nothing has gone wrong for this long.
pub(crate) const RECOVERED_AFTER: Time = secs(10);

/// A stretch of time in which requests failed or a limit's threshold was passed, until the system recovered.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Incident {
    /// From the first thing that went wrong to the last.
    pub span: Range<Time>,
    /// How many requests failed.
    pub failed: u64,
    /// What set it off: an event's kind; or `expiry`, `write`, `eviction` or `cold-start`; or `database`, `redis` or
    /// `workers` for plain overload; or `chance`. Causes that were needed together are joined by `+`.
    pub cause: String,
    /// The class whose keys began it, by its place in [`Scenario::class_names`](crate::Scenario::class_names).
    pub class: Option<usize>,
    /// At most one for each limit and class.
    pub(crate) excesses: Vec<Excess>,
    pub(crate) origin: Origin,
    /// The origin is that of the part that comes first by this: of the grave ones before the others, and then by time.
    pub(super) precedence: (bool, Time),
}

/// How far an incident went past the threshold of one limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Excess {
    /// The limit's place among those in force.
    pub limit: usize,
    pub metric: Metric,
    /// The class or page whose figure it is, if the scenario has several.
    pub class: Option<usize>,
    /// The figure's highest value. For a limit that holds on average, the number of bad requests.
    pub value: f64,
    /// When it was reached.
    pub at: Time,
}

impl Incident {
    pub(super) fn of(span: Range<Time>, excess: Excess) -> Incident {
        Incident { span, excesses: vec![excess], ..Incident::default() }
    }

    /// Whether it broke a limit by itself. A share or a percentile is broken only by all incidents together.
    pub fn is_breach(&self) -> bool {
        self.excesses.iter().any(|excess| excess.metric.holds() != Holds::OnAverage)
    }

    /// Orders incidents by the harm that they did.
    pub(crate) fn harm(&self) -> (u64, bool, Time) {
        (self.failed, self.is_breach(), self.span.end - self.span.start)
    }

    /// Whether `other`, from a rerun, came at the same time and went wrong in every way that this did.
    pub(crate) fn recurs_as(&self, other: &Incident) -> bool {
        let has = |own: &Excess| other.excesses.iter().any(|it| it.limit == own.limit);
        self.is_near(&other.span) && (self.failed == 0 || other.failed > 0) && self.excesses.iter().all(has)
    }

    pub(crate) fn put_down_to(&mut self, origin: Origin) {
        (self.cause, self.class) = (origin.label(), origin.class);
        self.origin = origin;
    }

    /// Takes in more of the same trouble.
    pub(super) fn extend(&mut self, span: &Range<Time>, excesses: &[Excess]) {
        self.span = self.span.start.min(span.start)..self.span.end.max(span.end);
        for new in excesses {
            match self.excesses.iter_mut().find(|old| (old.limit, old.class) == (new.limit, new.class)) {
                None => self.excesses.push(*new),
                Some(old) if old.metric.holds() == Holds::OnAverage => old.value += new.value,
                Some(old) if new.value > old.value => *old = *new,
                Some(_) => {}
            }
        }
    }

    pub(super) fn is_near(&self, span: &Range<Time>) -> bool {
        self.span.start <= span.end + RECOVERED_AFTER && span.start <= self.span.end + RECOVERED_AFTER
    }
}

/// Adds `new` to incidents that are in order of time, and joins it with those that it is near. It may lie in the
/// past, since the latency of a second's requests is known only when the last of them has ended. Its `origin` is
/// asked for only if it is not more of the same trouble.
pub(super) fn join(
    incidents: &mut Vec<Incident>,
    mut new: Incident,
    origin: impl FnOnce(&Incident) -> Origin,
) {
    let first = incidents.partition_point(|old| old.span.end + RECOVERED_AFTER < new.span.start);
    let near = incidents[first..].iter().take_while(|old| old.is_near(&new.span)).count();
    new.precedence = (new.failed == 0 && !new.is_breach(), new.span.start);
    if incidents[first..first + near].iter().all(|old| old.precedence > new.precedence) {
        new.put_down_to(origin(&new));
    }
    for mut old in incidents.drain(first..first + near) {
        if old.precedence <= new.precedence {
            std::mem::swap(&mut old, &mut new);
        }
        new.extend(&old.span, &old.excesses);
        new.failed += old.failed;
    }
    incidents.insert(first, new);
}
