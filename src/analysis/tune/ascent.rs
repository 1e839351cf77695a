//! From no part to ever more, until a candidate is confirmed.

use super::classes::{pruned, restored};
use super::evaluator::{Evaluator, GLANCE, SECOND_LOOK};
use super::family::Family;
use super::{Candidate, Part};
use crate::error::Result;
use crate::scenario::Scenario;
use rayon::prelude::*;

pub(super) const RUNNERS_UP: usize = 3;
/// A family is searched whole if that costs no more than this, going by the runs with no protection.
const WORK_FOR_A_FAMILY: f64 = 1e7;
/// What it costs to build a candidate and its pieces, however cheap its runs.
const LEAST_WORK: f64 = 1e5;
/// A family this small is searched whole, whatever it costs.
const SMALL_FAMILY: u64 = 4;
/// Every family with so many parts is searched if that costs about this, and otherwise those that add a part to
/// one of the best few so far.
const WORK_FOR_A_LEVEL: f64 = 5e7;
const BEST_FEW: usize = 2;
/// So many families are searched side by side. It is fixed, so that the threads do not change the result.
const AT_A_TIME: usize = 3;
/// A search that leaves families out ends once so many more parts have brought it no closer.
const LEVELS_IN_VAIN: u32 = 2;
/// A rare failure that no strategy cures, such as a query that outlasts the timeout, refutes every candidate
/// in turn. The search gives up after so many, or after so much work on them.
const MOST_REFUTED: u32 = 50;
const WORK_FOR_REFUTED: f64 = 6e8;

pub(super) struct Ascent<'a> {
    own: &'a Scenario,
    evaluator: &'a Evaluator<'a>,
    /// What it costs to screen a candidate, about.
    work_of_one: f64,
    refuted: u32,
    refuted_work: f64,
    /// Whether a write has overtaken a load and broken a limit. That is rare, and only a fence cures it.
    needs_fence: bool,
    may_fence: bool,
    /// The candidate that was confirmed.
    pub winner: Option<Candidate>,
    /// Whether every candidate that is simpler than the winner has been run.
    pub is_exhaustive: bool,
}

impl<'a> Ascent<'a> {
    pub fn new(own: &'a Scenario, evaluator: &'a Evaluator<'a>, baseline: &Candidate) -> Self {
        let work_of_one = if evaluator.search.exhaustive { 0.0 } else { baseline.work().max(LEAST_WORK) };
        Ascent {
            own,
            evaluator,
            work_of_one,
            refuted: 0,
            refuted_work: 0.0,
            needs_fence: false,
            may_fence: false,
            winner: None,
            is_exhaustive: true,
        }
    }

    /// The size of the largest family that is searched whole.
    fn whole_up_to(&self) -> u64 {
        ((WORK_FOR_A_FAMILY / self.work_of_one) as u64).max(SMALL_FAMILY)
    }

    /// Goes through families that are in order of their number of parts.
    pub fn through(&mut self, families: &mut [Family<'_>]) -> Result<()> {
        self.may_fence = !self.evaluator.search.exhaustive
            && families.iter().any(|family| family.parts.contains(&Part::Fence));
        let (mut leaders, mut closest, mut in_vain) = (Vec::<Candidate>::new(), None, 0);
        let mut levels = families.chunk_by_mut(|a, b| a.parts.len() == b.parts.len());
        while let Some(level) = levels.next().filter(|_| !self.has_given_up() && in_vain < LEVELS_IN_VAIN) {
            let size = level.len();
            let mut level = self.affordable(level, &leaders);
            let is_whole = level.len() == size;
            self.is_exhaustive &= is_whole && level.iter().all(|family| family.size() <= self.whole_up_to());
            let has_fence = |family: &&mut Family<'_>| family.parts.contains(&Part::Fence);
            level.retain(|family| !self.needs_fence || has_fence(family));
            self.confirm_best(level.iter_mut().map(|family| &mut **family).collect())?;
            let mut bests: Vec<&Candidate> = level.iter().filter_map(|family| family.best()).collect();
            bests.sort_by_key(|best| best.standing());
            leaders = bests.iter().take(BEST_FEW).copied().cloned().collect();
            if let Some(winner) = &self.winner {
                let runners_up = bests.iter().filter(|best| best.passed()).count().saturating_sub(1);
                if runners_up < RUNNERS_UP
                    && !winner.parts.is_empty()
                    && self.is_cheap()
                    && let Some(next) = levels.next()
                {
                    self.search(&mut extending(next, &leaders[..1]))?;
                }
                return Ok(());
            }
            let works: Vec<f64> =
                level.iter().flat_map(|family| family.tried()).map(Candidate::work).collect();
            if !self.evaluator.search.exhaustive {
                self.work_of_one = (works.iter().sum::<f64>() / works.len() as f64).max(LEAST_WORK);
            }
            let progress = leaders.first().map(Candidate::progress);
            let is_closer = closest.is_none() || (progress.is_some() && progress < closest);
            (closest, in_vain) =
                if is_closer { (progress, 0) } else { (closest, in_vain + u32::from(!is_whole)) };
        }
        self.is_exhaustive &= !self.has_given_up() && in_vain < LEVELS_IN_VAIN;
        Ok(())
    }

    fn affordable<'f, 's>(
        &self,
        level: &'f mut [Family<'s>],
        leaders: &[Candidate],
    ) -> Vec<&'f mut Family<'s>> {
        let tries: u64 = level.iter().map(|family| family.tries(self.whole_up_to())).sum();
        let takes_all = leaders.is_empty() || tries as f64 * self.work_of_one <= WORK_FOR_A_LEVEL;
        if takes_all { level.iter_mut().collect() } else { extending(level, leaders) }
    }

    fn has_given_up(&self) -> bool {
        !self.evaluator.search.exhaustive
            && (self.refuted >= MOST_REFUTED || self.refuted_work > WORK_FOR_REFUTED)
    }

    /// Whether runs are so cheap that runners-up are worth looking for.
    fn is_cheap(&self) -> bool {
        self.work_of_one < WORK_FOR_A_FAMILY / 30.0
    }

    /// From the simplest family on, until enough of those that are simpler than the next have passed.
    fn search(&self, level: &mut [&mut Family<'_>]) -> Result<()> {
        level.sort_by_cached_key(|family| family.simplest());
        let (wanted, mut passing) = (if self.is_cheap() { 1 + RUNNERS_UP } else { 1 }, Vec::new());
        for batch in level.chunks_mut(AT_A_TIME) {
            let next = batch[0].simplest();
            if passing.iter().filter(|simplicity| **simplicity < next).count() >= wanted {
                break;
            }
            batch.par_iter_mut().try_for_each(|family| family.search(self.evaluator, self.whole_up_to()))?;
            let bests = batch.iter().filter_map(|family| family.best());
            passing.extend(bests.filter(|best| best.passed()).map(|best| best.simplicity.clone()));
        }
        Ok(())
    }

    /// The leanest form of `full` that is confirmed. Each class that fails gets its parts back, until it is `full` again.
    fn confirmed(&self, full: &mut Candidate) -> Result<Option<Candidate>> {
        let mut lean =
            Some(pruned(self.own, full, self.evaluator)?).filter(|lean| lean.scenario != full.scenario);
        while let Some(mut candidate) = lean {
            self.evaluator.confirm(&mut candidate)?;
            if candidate.passed() {
                return Ok(Some(candidate));
            }
            lean = restored(self.own, &candidate, full)
                .map(|it| self.evaluator.screened(it, GLANCE))
                .transpose()?;
        }
        self.evaluator.confirm(full)?;
        Ok(full.passed().then(|| full.clone()))
    }

    /// Confirms the simplest candidate of these families that passes, or else the next.
    fn confirm_best(&mut self, mut level: Vec<&mut Family<'_>>) -> Result<()> {
        while !self.has_given_up() {
            self.search(&mut level)?;
            let passing =
                level.iter_mut().filter_map(|family| family.best_mut()).filter(|best| best.passed());
            let Some(best) = passing.min_by_key(|best| best.standing()) else { break };
            *best = self.evaluator.screened(best.clone(), SECOND_LOOK)?;
            if best.passed() {
                self.winner = self.confirmed(best)?;
            }
            if self.winner.is_some() {
                break;
            }
            (self.refuted, self.refuted_work) = (self.refuted + 1, self.refuted_work + best.work());
            self.needs_fence |= self.may_fence && best.has_stored_late();
            if self.needs_fence {
                level.retain(|family| family.parts.contains(&Part::Fence));
                self.is_exhaustive = false;
            }
        }
        Ok(())
    }
}

/// The families that have all the parts of one of these candidates.
fn extending<'f, 's>(level: &'f mut [Family<'s>], leaders: &[Candidate]) -> Vec<&'f mut Family<'s>> {
    let extends =
        |family: &Family<'_>, leader: &Candidate| leader.parts.iter().all(|part| family.parts.contains(part));
    // The timer's two parts are of no use apart, so no leader has just one of them.
    let is_timer = |family: &Family<'_>| family.parts == [Part::Warming, Part::Timer];
    level
        .iter_mut()
        .filter(|family| is_timer(family) || leaders.iter().any(|leader| extends(family, leader)))
        .collect()
}
