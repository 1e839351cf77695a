//! The simplest strategy that meets the limits.
//!
//! The `ascent` takes candidates in order of their number of parts. Each combination of parts is a `family`, which
//! searches its own values; the `evaluator` runs a candidate only until it fails.

mod ascent;
mod candidate;
mod classes;
mod evaluator;
mod family;
mod knobs;
mod library;
mod parameters;
mod part;
mod search;
mod space;

pub use candidate::{Candidate, Situation};
pub use library::Library;
pub use part::Part;
pub use search::Search;

use super::{Control, Decision, Runner, Trial, Trouble};
use crate::error::{Error, Result};
use crate::scenario::{Scenario, ensure_judgeable};
use ascent::{Ascent, RUNNERS_UP};
use evaluator::{Evaluator, GLANCE, SECOND_LOOK};
use family::Family;
use rayon::prelude::*;
use space::Space;

/// What a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The scenario as it was given.
    pub scenario: Scenario,
    /// What was asked for.
    pub search: Search,
    /// The simplest candidate that passed and was confirmed or, if none was, the closest.
    pub choice: Candidate,
    /// The next best, each with other parts. They have not been confirmed.
    pub runners_up: Vec<Candidate>,
    /// The scenario's own strategies, if it states any.
    pub own: Vec<Candidate>,
    /// Look-aside caching with no protection, for comparison.
    pub baseline: Candidate,
    /// A short look at the choice at twice the traffic, if it passed.
    pub at_double_rps: Option<Candidate>,
    /// The same at twice the query time.
    pub at_double_query: Option<Candidate>,
    /// The same on twice the instances.
    pub at_double_instances: Option<Candidate>,
    /// A short look at the choice in each trouble, whether that was asked for or not.
    pub drills: Vec<(Trouble, Trial)>,
    /// Every candidate that was run, the simplest first.
    pub tried: Vec<Candidate>,
    /// How many candidates there are in all.
    pub candidates: u64,
    /// Whether every candidate that could have beaten the choice was run.
    pub is_exhaustive: bool,
    /// Whether it was cancelled. The choice is then the best so far, and passes only if it had been confirmed.
    pub was_stopped: bool,
}

impl Tuning {
    /// Whether anything was confirmed to meet the limits.
    pub fn passed(&self) -> bool {
        self.choice.passed() && !self.choice.confirmation.is_empty()
    }

    /// It is undecided if the search was stopped, or if the work ran out before its choice was confirmed or refuted.
    pub fn decision(&self) -> Decision {
        let is_open = self.choice.confirmation.iter().map(|(_, trial)| trial.verdict.decision()).max()
            == Some(Decision::Undecided);
        match () {
            _ if self.passed() => Decision::Pass,
            _ if self.was_stopped || is_open => Decision::Undecided,
            _ => Decision::Fail,
        }
    }

    /// The whole scenario with the choice as its one strategy, if it passed.
    pub fn tuned(&self) -> Option<Scenario> {
        self.passed().then(|| self.choice.scenario().clone())
    }
}

/// Finds the simplest strategy that meets the scenario's limits.
///
/// Fewer parts are simpler; among equals, the one that keeps data freshest wins. The TTL and the hardware stay
/// as they are. Each class that is not pinned gets only the parts that it needs and its limits allow.
///
/// If the scenario has a [tunable](crate::Contender::tunable) strategy, the search is among its parameters instead.
/// The choice then changes as few of them as it can, and stays near their own values.
pub fn tune(scenario: &Scenario) -> Result<Tuning> {
    tune_with(scenario, &Search::default(), &Control::new())
}

/// As [`tune`], for a search of your own. If it is cancelled, it gives the best that it has so far.
pub fn tune_with(scenario: &Scenario, search: &Search, control: &Control) -> Result<Tuning> {
    let mut tuning = tune_without_extras(scenario, search, control)?;
    tuning.add_extras(control).map(|()| tuning)
}

/// As [`tune_with`], up to its answer. [`Tuning::add_extras`] does the rest.
pub fn tune_without_extras(scenario: &Scenario, search: &Search, control: &Control) -> Result<Tuning> {
    ensure_judgeable(scenario)?;
    if search.confirmations.is_some_and(|runs| !(1..=10_000_000).contains(&runs)) {
        return Err(Error::new("the choice needs from 1 to 10 million confirming runs"));
    }
    let (space, runner) = (Space::new(scenario, search)?, Runner::new(control).open_ended());
    let evaluator = Evaluator { search, runner: &runner };
    let baseline = evaluator.screened(space.baseline(), GLANCE)?;
    let mut families = Family::all(&space);
    let has_baseline = |family: &&mut Family<'_>| family.parts.is_empty() && !space.is_for_own_code();
    families.iter_mut().filter(has_baseline).for_each(|family| family.adopt(&baseline));
    let mut ascent = Ascent::new(scenario, &evaluator, &baseline);
    let searched = ascent.through(&mut families);

    let mut tried: Vec<Candidate> = families.iter().flat_map(Family::tried).cloned().collect();
    tried.sort_by(|a, b| a.simplicity.cmp(&b.simplicity));
    // The search may have seen it fail in a longer look than the first.
    let has_failed = |it: &&Candidate| it.scenario == baseline.scenario && baseline.passed() && !it.passed();
    let baseline = tried.iter().find(has_failed).unwrap_or(&baseline).clone();
    let mut bests: Vec<Candidate> = families.iter().filter_map(Family::best).cloned().collect();
    bests.sort_by_key(Candidate::standing);
    let choice = ascent.winner.clone().or(bests.first().cloned()).unwrap_or_else(|| baseline.clone());
    bests.retain(|best| best.parts != choice.parts && best.passed() == choice.passed());
    let mut tuning = Tuning {
        scenario: scenario.clone(),
        search: search.clone(),
        choice,
        runners_up: bests,
        own: Vec::new(),
        baseline,
        at_double_rps: None,
        at_double_query: None,
        at_double_instances: None,
        drills: Vec::new(),
        tried,
        candidates: families.iter().map(Family::size).sum(),
        is_exhaustive: ascent.is_exhaustive && searched.is_ok(),
        was_stopped: false,
    };
    match searched.and_then(|()| tuning.conclude(&evaluator)) {
        Err(error) if error.is_cancelled() => tuning.was_stopped = true,
        other => other?,
    }
    tuning.runners_up.truncate(RUNNERS_UP);
    Ok(tuning)
}

impl Tuning {
    /// Looks at the choice beyond what was asked: at twice the traffic, query time and instances, and in each trouble.
    /// If it is cancelled, it leaves out what it has not got to.
    pub fn add_extras(&mut self, control: &Control) -> Result<()> {
        let (runner, search) = (Runner::new(control).open_ended(), self.search.clone());
        let evaluator = Evaluator { search: &search, runner: &runner };
        let mut add = || {
            if self.passed() {
                self.at_double_rps = evaluator.stressed(&self.choice, double_rps)?;
                self.at_double_query = evaluator.stressed(&self.choice, double_query)?;
                self.at_double_instances = evaluator.stressed(&self.choice, double_instances)?;
            }
            evaluator.drilled(&self.choice).map(|drills| self.drills = drills)
        };
        add().or_else(|error| if error.is_cancelled() { Ok(()) } else { Err(error) })
    }

    /// Sets the scenario's own strategies beside the choice. If nothing else has passed, one of them may.
    fn conclude(&mut self, evaluator: &Evaluator<'_>) -> Result<()> {
        let is_stated = self.scenario.strategies != Scenario::default().strategies;
        for strategy in self.scenario.strategies.iter().filter(|_| is_stated) {
            self.own.push(evaluator.screened(Space::own(&self.scenario, strategy), SECOND_LOOK)?);
        }
        let mut order: Vec<usize> = (0..self.own.len()).filter(|_| self.search.library.is_none()).collect();
        order.sort_by_key(|nth| self.own[*nth].standing());
        for nth in order {
            if !self.passed() && self.own[nth].passed() {
                evaluator.confirm(&mut self.own[nth])?;
                if self.own[nth].passed() {
                    (self.choice, self.runners_up) = (self.own[nth].clone(), Vec::new());
                }
            }
        }
        if self.decision() == Decision::Fail { self.find_closest(evaluator) } else { Ok(()) }
    }

    /// Each stopped at its first failure. So all that are shown go through every situation, and are ranked by that.
    fn find_closest(&mut self, evaluator: &Evaluator<'_>) -> Result<()> {
        let completed = |candidates: Vec<Candidate>| -> Result<Vec<Candidate>> {
            candidates.into_par_iter().map(|each| evaluator.completed(each)).collect()
        };
        let lean = classes::pruned(&self.scenario, &self.choice, evaluator)?;
        let leader = if lean.passed() { self.choice.clone() } else { lean };
        let others =
            self.runners_up.iter().filter(|each| !each.parts.is_empty()).take(2 * RUNNERS_UP).cloned();
        let mut shown = completed([leader].into_iter().chain(others).collect())?;
        // One that the search gave up on before it was confirmed is neither a pass nor a miss.
        shown.retain(|each| !each.passed());
        (self.baseline, self.own) =
            (evaluator.completed(self.baseline.clone())?, completed(self.own.clone())?);
        shown.extend(self.own.iter().chain([&self.baseline]).filter(|each| !each.passed()).cloned());
        shown.sort_by_key(|each| (each.failures().count(), each.miss(), each.simplicity.clone()));
        shown.dedup_by(|a, b| a.scenario == b.scenario);
        if !shown.is_empty() {
            self.choice = shown.remove(0);
            self.runners_up =
                shown.into_iter().filter(|each| !each.is_own && !each.parts.is_empty()).collect();
        }
        Ok(())
    }
}

fn double_instances(scenario: &mut Scenario) {
    scenario.app.instances = Some(scenario.app.instance_count() * 2);
}

fn double_rps(scenario: &mut Scenario) {
    scenario.traffic.scale *= 2.0;
}

fn double_query(scenario: &mut Scenario) {
    let of_classes = scenario.classes.iter_mut().filter_map(|class| class.query.as_mut());
    of_classes.chain([&mut scenario.db.query]).for_each(|query| *query = query.scaled(2.0));
}
