//! The stretches of a run in which requests failed or a limit's threshold was passed.

use super::origin::Origin;
use crate::engine::{Time, secs};
use crate::scenario::{Holds, Metric};
use std::cmp::Ordering;
use std::ops::Range;

/// The system has recovered once nothing has gone wrong for this long.
pub(crate) const RECOVERED_AFTER: Time = secs(10);

/// Harm that is within this factor of other harm is about as bad.
const ALIKE: f64 = 2.0;

/// A stretch of time in which requests failed or a limit's threshold was passed, until the system recovered.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Incident {
    /// From the first thing that went wrong to the last.
    pub span: Range<Time>,
    /// How many requests failed.
    pub failed: u64,
    /// What did most of the harm: an event's kind; or `expiry`, `write`, `eviction` or `cold-start`; or `database`, `redis` or
    /// `workers` for plain overload; or `chance`. Causes that were needed together are joined by `+`.
    pub cause: String,
    /// The class whose keys did that, by its place in [`Scenario::class_names`](crate::Scenario::class_names).
    pub class: Option<usize>,
    /// At most one for each limit and class.
    pub(crate) excesses: Vec<Excess>,
    pub(crate) origin: Origin,
    /// Troubles with different causes may run into each other. This has one for each cause, the most harmful first.
    pub(super) parts: Vec<Incident>,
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
    /// The limit.
    pub most: f64,
    /// When it was reached.
    pub at: Time,
}

impl Excess {
    fn is_like(&self, other: &Excess) -> bool {
        (self.limit, self.class) == (other.limit, other.class)
    }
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

    /// Orders the parts of an incident: by failures, then by how far they passed a limit, then by bad requests.
    fn weight(&self) -> (u64, f64, f64) {
        let holding = |holds| self.excesses.iter().filter(move |it| it.metric.holds() == holds);
        let peaks = holding(Holds::Always).chain(holding(Holds::InEachStretch));
        let furthest = peaks.map(|it| it.value / it.most.max(1e-9)).fold(0.0, f64::max);
        (self.failed, furthest, holding(Holds::OnAverage).map(|it| it.value).sum())
    }

    /// Whether `other`, from a rerun, came at the same time and went wrong in every way that this did, about as badly.
    pub(crate) fn recurs_as(&self, other: &Incident) -> bool {
        let has = |own: &Excess| {
            other.excesses.iter().any(|it| it.limit == own.limit && own.value <= ALIKE * it.value)
        };
        self.is_near(&other.span)
            && self.failed as f64 <= ALIKE * other.failed as f64
            && self.excesses.iter().all(has)
    }

    /// Whether the trouble of one more second follows straight on `part`, in the same ways and not much worse.
    fn continues(&self, part: &Incident) -> bool {
        let seconds = (part.span.end - part.span.start).as_secs().max(1.0);
        let usual =
            |it: &Excess| if it.metric.holds() == Holds::OnAverage { it.value / seconds } else { it.value };
        let has =
            |own: &Excess| part.excesses.iter().any(|it| it.is_like(own) && own.value <= ALIKE * usual(it));
        self.is_within(secs(1), &part.span)
            && self.failed as f64 <= ALIKE * part.failed as f64 / seconds
            && self.excesses.iter().all(has)
    }

    /// The part in which a peak or an average of this class was worst. A count is of the whole incident.
    pub(crate) fn part_behind(&self, metric: Metric, class: Option<usize>) -> &Incident {
        let value = |part: &&Incident| {
            let own = part
                .excesses
                .iter()
                .filter(|it| it.metric == metric && it.class.is_none_or(|it| Some(it) == class));
            own.map(|it| it.value).fold(0.0, f64::max)
        };
        let worst = self.parts.iter().enumerate().rev().max_by(|a, b| value(&a.1).total_cmp(&value(&b.1)));
        worst
            .filter(|(nth, _)| *nth > 0 && metric.holds() != Holds::InEachStretch)
            .map_or(self, |(_, part)| part)
    }

    /// The origin of the part that went wrong as `other` did, or else of the whole.
    pub(crate) fn origin_of_like(&self, other: &Incident) -> &Origin {
        &self.parts.iter().find(|part| other.recurs_as(part)).unwrap_or(self).origin
    }

    pub(crate) fn put_down_to(&mut self, origin: Origin) {
        (self.cause, self.class) = (origin.label(), origin.class);
        self.origin = origin;
    }

    fn absorb(&mut self, other: &Incident) {
        self.extend(&other.span, &other.excesses);
        self.failed += other.failed;
    }

    /// Counts a part, with the one of the same cause if there is one.
    fn add_part(&mut self, mut new: Incident) {
        match self.parts.iter_mut().find(|old| (&old.cause, old.class) == (&new.cause, new.class)) {
            None => self.parts.push(new),
            Some(old) => {
                // Of two separate troubles it tells the worse one, and of one that grows it tells the start.
                let is_one = old.is_within(secs(1), &new.span);
                if if is_one { new.span.start < old.span.start } else { new.weight() > old.weight() } {
                    std::mem::swap(old, &mut new);
                }
                old.absorb(&new);
            }
        }
    }

    /// Takes in more of the same trouble.
    pub(super) fn extend(&mut self, span: &Range<Time>, excesses: &[Excess]) {
        self.span = self.span.start.min(span.start)..self.span.end.max(span.end);
        for new in excesses {
            match self.excesses.iter_mut().find(|old| old.is_like(new)) {
                None => self.excesses.push(*new),
                Some(old) if old.metric.holds() == Holds::OnAverage => old.value += new.value,
                Some(old) if new.value > old.value => *old = *new,
                Some(_) => {}
            }
        }
    }

    pub(super) fn is_near(&self, span: &Range<Time>) -> bool {
        self.is_within(RECOVERED_AFTER, span)
    }

    fn is_within(&self, gap: Time, span: &Range<Time>) -> bool {
        self.span.start <= span.end + gap && span.start <= self.span.end + gap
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
    if near == 0 {
        incidents.insert(first, Incident { span: new.span.clone(), ..Incident::default() });
    }
    for later in Vec::from_iter(incidents.drain(first + 1..first + near.max(1))) {
        incidents[first].absorb(&later);
        later.parts.into_iter().for_each(|part| incidents[first].add_part(part));
    }
    let whole = &mut incidents[first];
    whole.absorb(&new);
    match whole.parts.iter_mut().rev().find(|part| new.continues(part)) {
        Some(part) => part.absorb(&new),
        None => {
            new.put_down_to(origin(&new));
            whole.add_part(new);
        }
    }
    whole.parts.sort_by(|a, b| b.weight().partial_cmp(&a.weight()).unwrap_or(Ordering::Equal));
    if whole.cause.is_empty() || whole.origin != whole.parts[0].origin {
        whole.put_down_to(whole.parts[0].origin.clone());
    }
}
