//! Holds the figures against the limits as a run goes, so that a long run can tell each breach from the next.

use super::figures::Figures;
use super::incident::{Excess, Incident};
use crate::engine::{Time, secs};
use crate::scenario::{Holds, Limit, Metric};
use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, Range};

/// A limit, as it applies to the requests of one class or to all.
#[derive(Clone, Copy)]
pub struct Bound {
    /// Its place among the limits in force.
    pub limit: usize,
    pub metric: Metric,
    pub class: Option<usize>,
    pub most: f64,
    pub allowance: f64,
}

impl Bound {
    /// The limits on peaks and averages that apply to `class`, or to the whole system. With one kind of request,
    /// the two are the same.
    pub fn all(limits: &[Limit], class: Option<usize>, kinds: usize) -> Vec<Bound> {
        let applies = |limit: &Limit| match class {
            Some(class) => limit.classes.contains(&class),
            None => limit.classes.is_empty() || kinds == 1,
        };
        let own = limits.iter().enumerate().filter(|(_, limit)| applies(limit));
        own.filter(|(_, limit)| matches!(limit.metric.holds(), Holds::Always | Holds::OnAverage))
            .map(|(limit, it)| Bound {
                limit,
                metric: it.metric,
                class,
                most: it.most,
                allowance: it.allowance(),
            })
            .collect()
    }

    pub fn excess(&self, value: f64, at: Time) -> Excess {
        Excess { limit: self.limit, metric: self.metric, class: self.class, value, most: self.most, at }
    }
}

/// Figures that raise an alarm whenever a peak is over its limit, and not only when it is the highest so far.
pub struct Gauges {
    figures: Figures,
    pub bounds: Vec<Bound>,
    /// For each figure, the lower of its limit and its peak so far. Nothing needs doing up to that.
    quiet_up_to: [f64; Metric::ALL.len()],
    /// What has gone wrong since the last window closed.
    pub alarms: Vec<Incident>,
}

impl Gauges {
    pub fn new(bounds: Vec<Bound>) -> Gauges {
        Gauges { figures: Figures::default(), bounds, quiet_up_to: [0.0; _], alarms: Vec::new() }
    }

    #[inline(always)]
    pub fn raise(&mut self, metric: Metric, value: f64, at: Time) {
        if value > self.quiet_up_to[metric as usize] {
            self.raise_further(metric, value, at);
        }
    }

    #[inline(never)]
    fn raise_further(&mut self, metric: Metric, value: f64, at: Time) {
        self.figures.raise(metric, value, at);
        let bound = self.bounds.iter().copied().find(|bound| bound.metric == metric);
        self.quiet_up_to[metric as usize] =
            bound.map_or(f64::INFINITY, |it| it.most).min(self.figures[metric]);
        if let Some(bound) = bound.filter(|bound| value > bound.most) {
            // A figure that is a time says for how long things have been wrong. An age is noted at its end.
            let span = match metric.unit() {
                "s" if metric.is_an_age() => at - Time::from_secs(value - bound.most)..at,
                "s" => at..at + Time::from_secs(value),
                "ms" => at..at + Time::from_secs(value / 1e3),
                _ => at..at,
            };
            self.alarm(span, bound.excess(value, at));
        }
    }

    pub fn alarm(&mut self, span: Range<Time>, excess: Excess) {
        match self.alarms.last_mut().filter(|last| last.is_near(&span)) {
            Some(last) => last.extend(&span, &[excess]),
            None => self.alarms.push(Incident::of(span, excess)),
        }
    }
}

impl Deref for Gauges {
    type Target = Figures;
    #[inline(always)]
    fn deref(&self) -> &Figures {
        &self.figures
    }
}

impl DerefMut for Gauges {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Figures {
        &mut self.figures
    }
}

/// Follows a limit on a count, which holds in any stretch of time of one length.
pub struct Count {
    pub bound: Bound,
    /// The classes whose counts are summed. Empty for the whole system's.
    pub classes: Vec<usize>,
    stretch: Time,
    /// The count at the end of each window in which it rose, from the last one before the stretch on.
    totals: VecDeque<(Time, f64)>,
}

impl Count {
    pub fn all(limits: &[Limit], kinds: usize, stretch: Time) -> Vec<Count> {
        let counted = limits.iter().enumerate().filter(|(_, it)| it.metric.holds() == Holds::InEachStretch);
        let count = |(limit, it): (usize, &Limit)| Count {
            bound: Bound {
                limit,
                metric: it.metric,
                class: it.owner.filter(|_| kinds > 1),
                most: it.most,
                allowance: 0.0,
            },
            classes: it.classes.iter().copied().filter(|_| kinds > 1).collect(),
            stretch,
            totals: VecDeque::from([(Time::ZERO, 0.0)]),
        };
        counted.map(count).collect()
    }

    /// The count has reached `total` in this window. Returns the count of the stretch that ends with it, if that rose.
    pub fn note(&mut self, window: &Range<Time>, total: f64) -> Option<f64> {
        self.totals.back().filter(|(_, last)| total > *last)?;
        // What ends during the drain belongs to the run's last stretch.
        let end = window.start + secs(1);
        self.totals.push_back((end, total));
        while self.totals.get(1).is_some_and(|(at, _)| *at + self.stretch.max(secs(1)) <= end) {
            self.totals.pop_front();
        }
        Some(total - self.totals[0].1)
    }
}
