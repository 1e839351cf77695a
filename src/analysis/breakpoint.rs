//! How far a key can go before each strategy breaks the limits.

use super::search_steps::SearchSteps;
use super::sweep::Vary;
use super::verdict::Effort;
use super::{Control, Runner, Trial};
use crate::error::Result;
use crate::scenario::{Contender, Override, Scenario, ensure_judgeable};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// With at least so many breaches in a horizon, or so many broken runs among a few dozen, no seed gives a pass.
const SURE_TO_FAIL: f64 = 3.0;
/// A strategy that fails while a second takes so much work will not be helped by more traffic.
const HOPELESS_PACE: f64 = 2e4;
/// The values are first crossed in about so many strides.
const STRIDES: usize = 10;

/// One value of the key, and how a strategy fares at it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probe {
    /// As a number: requests per second in all, or else in the unit of the key.
    pub value: f64,
    /// What gives the scenario that value.
    pub change: Override,
    /// The runs.
    pub trial: Trial,
    look: Look,
}

impl Probe {
    /// Whether the limits are met. Only the value that a strategy [holds](Breakpoint::holds) to is sure to have had
    /// the whole of [`check`](super::check). For others, this says that no failure was seen, and that `check`
    /// could afford a pass.
    pub fn passed(&self) -> bool {
        if self.look == Look::AsCheckDoes {
            self.trial.verdict.passed()
        } else {
            !self.trial.verdict.failed() && !self.trial.is_out_of_reach
        }
    }

    /// Whether no seed gives a pass.
    fn surely_fails(&self) -> bool {
        let verdict = &self.trial.verdict;
        self.trial.is_out_of_reach
            || verdict.failed()
                && (verdict.collapses() > 0
                    || f64::from(verdict.runs - verdict.kept) >= SURE_TO_FAIL.min(verdict.runs.max(1).into())
                    || verdict.long_run.as_ref().is_some_and(|it| it.per_horizon.low >= SURE_TO_FAIL)
                    || verdict.findings.iter().any(|it| it.budget_share.is_some_and(|share| share.low > 1.0)))
    }
}

/// Where one strategy breaks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Breakpoint {
    /// The strategy.
    pub strategy: Contender,
    /// The furthest value at which [`check`](super::check) passes it, if it does at any.
    pub holds: Option<Probe>,
    /// The next value, at which it does not. If it never holds, the first value tried.
    pub breaks: Option<Probe>,
    /// The near end of the interval in which other seeds put the edge. It lies as far before `holds` as the far end lies beyond.
    pub surely_holds: Option<Probe>,
    /// The far end: the first value at which it surely breaks.
    pub surely_breaks: Option<Probe>,
    /// Every value that was tried, in order.
    pub probes: Vec<Probe>,
}

/// Where every strategy of a scenario breaks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Breakpoints {
    /// What was run.
    pub scenario: Scenario,
    /// The key and its values, unless it was the traffic.
    pub vary: Option<Vary>,
    /// In the scenario's order.
    pub strategies: Vec<Breakpoint>,
}

impl Breakpoints {
    /// Where the strategy with this name breaks.
    pub fn strategy(&self, name: &str) -> Option<&Breakpoint> {
        self.strategies.iter().find(|each| each.strategy.name == name)
    }
}

/// Finds the highest rate of requests at which each strategy meets the limits. All traffic is scaled alike.
pub fn breakpoint(scenario: &Scenario) -> Result<Breakpoints> {
    breakpoint_with(scenario, None, &Control::new())
}

/// As [`breakpoint`], along the values of any key, which go from easy to hard. Few of them are run.
pub fn breakpoint_with(scenario: &Scenario, vary: Option<&Vary>, control: &Control) -> Result<Breakpoints> {
    ensure_judgeable(scenario)?;
    let steps =
        vary.map_or_else(|| SearchSteps::of_rates(scenario), |vary| SearchSteps::of_key(scenario, vary))?;
    let runner = Runner::new(control).open_ended();
    let climb = |strategy| {
        Climb {
            scenario,
            strategy,
            steps: &steps,
            look: Look::Glance,
            runner: &runner,
            probes: BTreeMap::new(),
        }
        .finish()
    };
    let strategies = (0..scenario.strategies.len()).into_par_iter().map(climb).collect::<Result<_>>()?;
    Ok(Breakpoints { scenario: scenario.clone(), vary: vary.cloned(), strategies })
}

/// The edge is found at a glance, and then moved back by ever longer looks. Last, failures are measured for its interval.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Look {
    Glance,
    Longer,
    AsCheckDoes,
    ForTheRate,
}

/// One strategy's search for its edge.
struct Climb<'a> {
    scenario: &'a Scenario,
    strategy: usize,
    steps: &'a SearchSteps,
    runner: &'a Runner<'a>,
    look: Look,
    probes: BTreeMap<usize, Probe>,
}

impl Climb<'_> {
    fn finish(mut self) -> Result<Breakpoint> {
        let start = self.steps.own.unwrap_or(0);
        let (mut holds, mut breaks, mut surely_holds, mut surely_breaks) = (None, Some(start), None, None);
        if let Some(foothold) = self.foothold(start)? {
            let (last, next) = self.edge(foothold, self.stride() as isize, Probe::passed)?;
            (holds, breaks) = (Some(last), next);
        }
        for look in [Look::Longer, Look::AsCheckDoes] {
            self.look = look;
            if let Some(last) = holds
                && !self.probe(last)?.passed()
            {
                let (first_to_fail, before) = self.edge(last, -1, |probe| !probe.passed())?;
                let fails_as_written = before.is_none() && !self.probes[&start].passed();
                (holds, breaks) = (before, Some(if fails_as_written { start } else { first_to_fail }));
            }
        }
        if let Some(holds) = holds {
            self.look = Look::ForTheRate;
            surely_breaks = self.edge(holds, 1, |probe| !probe.surely_fails())?.1;
            // Breaches thin out before the edge about as fast as they grow beyond it.
            let mirrored = holds.saturating_sub(surely_breaks.map_or(0, |far| far - holds));
            self.look = Look::Longer;
            surely_holds = self.probe(mirrored)?.passed().then_some(mirrored);
        }
        let at = |place: Option<usize>| place.map(|place| self.probes[&place].clone());
        Ok(Breakpoint {
            strategy: self.scenario.strategies[self.strategy].clone(),
            holds: at(holds),
            breaks: at(breaks),
            surely_holds: at(surely_holds),
            surely_breaks: at(surely_breaks),
            probes: self.probes.into_values().collect(),
        })
    }

    fn stride(&self) -> usize {
        self.steps.values.len().div_ceil(STRIDES)
    }

    /// Any place that passes. Those above the start come last, but count: early refresh needs enough reads.
    fn foothold(&mut self, start: usize) -> Result<Option<usize>> {
        let top = self.steps.values.len() - 1;
        let below = (0..=start).rev().step_by(self.stride()).chain([0]);
        for place in below.chain((start..=top).step_by(self.stride())).chain([top]) {
            let is_more_traffic = self.steps.own.is_some_and(|own| place >= own);
            let has_looked_below = self.probes.contains_key(&0);
            let probe = self.probe(place)?;
            if probe.passed() {
                return Ok(Some(place));
            } else if is_more_traffic && has_looked_below && probe.trial.pace > HOPELESS_PACE {
                break;
            }
        }
        Ok(None)
    }

    /// From a place that `is_inside`, in growing steps and then by halves: the last that is, and the next.
    fn edge(
        &mut self,
        mut inside: usize,
        mut step: isize,
        is_inside: fn(&Probe) -> bool,
    ) -> Result<(usize, Option<usize>)> {
        let (top, stride) = (self.steps.values.len() - 1, self.stride() as isize);
        let mut outside = None;
        loop {
            let next = match outside {
                Some(outside) => inside.midpoint(outside),
                None => inside.saturating_add_signed(step).min(top),
            };
            if next == inside || Some(next) == outside {
                return Ok((inside, outside));
            } else if is_inside(self.probe(next)?) {
                (inside, step) = (next, (2 * step).clamp(-stride, stride));
            } else {
                outside = Some(next);
            }
        }
    }

    /// A place's trial with at least the look in force. A failure stands at any.
    fn probe(&mut self, place: usize) -> Result<&Probe> {
        let is_known = self.probes.get(&place).is_some_and(|it| match self.look {
            Look::ForTheRate => it.look == self.look || it.trial.verdict.passed() || it.surely_fails(),
            _ => it.look >= self.look || !it.passed(),
        });
        if !is_known {
            let (value, change) = self.steps.values[place].clone();
            self.runner.phase(format_args!("trying {change}"));
            let scenario = self.scenario.with_change(&change)?;
            let scenario = scenario.with_strategies([scenario.strategies[self.strategy].clone()]);
            let effort = match self.look {
                Look::Glance => Effort::screening(&scenario, 0.001),
                Look::Longer => Effort::screening(&scenario, 0.01),
                Look::AsCheckDoes => Effort::deciding(&scenario),
                Look::ForTheRate => {
                    let longer = Effort::screening(&scenario, 0.02);
                    Effort { after_failure: longer.work / 4.0, ..longer }
                }
            };
            let probe =
                Probe { value, change, trial: self.runner.judge(&scenario, effort)?, look: self.look };
            if !probe.passed() || self.probes.get(&place).is_none_or(Probe::passed) {
                self.probes.insert(place, probe);
            }
        }
        Ok(&self.probes[&place])
    }
}
