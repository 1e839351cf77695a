//! Fits one set of parts to each class of keys: a class goes without what its limits forbid, or it does not need.

use super::evaluator::{Evaluator, SECOND_LOOK};
use super::{Candidate, Part};
use crate::analysis::Profile;
use crate::engine::Time;
use crate::error::Result;
use crate::scenario::limit_of_class;
use crate::scenario::{ClassKind, Metric, Scenario};
use crate::strategy::{Parts, Span};

/// A class whose strategy the search may choose.
struct Open {
    index: usize,
    /// The TTL of its values, or of a cached class's if it has none.
    ttl: Time,
    is_written: bool,
    parts: Parts,
}

/// Those of `own` that are not pinned, with the parts that they have in `scenario`.
fn open_classes(own: &Scenario, scenario: &Scenario) -> Vec<Open> {
    let further =
        own.classes.iter().map(|class| class.strategy.is_none() && class.kind != ClassKind::Uncached);
    let is_open = [own.traffic.strategy.is_none()].into_iter().chain(further);
    let open = Profile::all(scenario).into_iter().zip(is_open).filter(|(_, is_open)| *is_open);
    let ttl = |class: &Profile<'_>| class.ttl.unwrap_or(scenario.cache.ttl);
    open.map(|(class, _)| Open {
        index: class.index,
        ttl: ttl(&class),
        is_written: class.write_rps > 0.0,
        parts: class.parts.clone(),
    })
    .collect()
}

/// The first class's parts are the scenario's one strategy, and those of the others are pinned where they differ.
fn assigned(scenario: &Scenario, classes: &[Open]) -> Scenario {
    let mut scenario = scenario.clone();
    let Some((first, others)) = classes.split_first() else { return scenario };
    scenario.strategies[0].parts = first.parts.clone();
    for Open { index, parts, .. } in others {
        let pinned = scenario.strategies[0].clone().with(|own| *own = parts.clone());
        scenario.classes[index - 1].strategy = (*parts != first.parts).then_some(pinned);
    }
    scenario
}

/// No class serves values older than its limits allow, where another's limits would.
pub(super) fn within_their_limits(own: &Scenario, scenario: Scenario) -> Scenario {
    let mut classes = open_classes(own, &scenario);
    if classes.len() < 2 {
        return scenario;
    }
    for Open { index, ttl, parts, .. } in &mut classes {
        let limit = |metric| limit_of_class(own, *index, metric);
        let is_never_stale = limit(Metric::Stale) == Some(0.0);
        let stalest =
            if is_never_stale { Some(Time::ZERO) } else { limit(Metric::MaxStaleS).map(Time::from_secs) };
        match stalest.filter(|stalest| parts.stale_for.of(*ttl) > *stalest) {
            Some(Time::ZERO) => Part::StaleWindow.remove_from(parts, *ttl),
            Some(stalest) => parts.stale_for = Span::Fixed(stalest),
            None => {}
        }
        let too_old = |local: Span| stalest.is_some_and(|stalest| local.of(*ttl) > stalest);
        if parts.local_ttl.is_some_and(too_old) {
            Part::LocalCache.remove_from(parts, *ttl);
        }
    }
    assigned(&scenario, &classes)
}

/// Takes one part from one class at a time, the least preferred first, while the candidate does no worse.
/// The result is not confirmed.
pub(super) fn pruned(own: &Scenario, candidate: &Candidate, evaluator: &Evaluator<'_>) -> Result<Candidate> {
    let mut best = candidate.clone();
    // What is left without a part may be nothing that the library can be told.
    if evaluator.search.library.is_some() {
        return Ok(best);
    }
    // The last class to have a part keeps it, and a fence is of use only where there are writes.
    let classes = open_classes(own, &best.scenario);
    let mut order: Vec<usize> = (0..classes.len()).collect();
    order.sort_by_key(|nth| classes[*nth].is_written);
    for (part, nth) in candidate.parts.iter().rev().flat_map(|part| order.iter().map(move |nth| (part, *nth)))
    {
        let mut classes = open_classes(own, &best.scenario);
        let has_it = |class: &Open| Part::all_of(&class.parts, class.ttl).contains(part);
        // A candidate that has the part in no class is another family's.
        if !has_it(&classes[nth]) || classes.iter().filter(|class| has_it(class)).count() == 1 {
            continue;
        }
        let Open { ttl, parts, .. } = &mut classes[nth];
        part.remove_from(parts, *ttl);
        let simpler =
            evaluator.screened(candidate.moved_to(assigned(&best.scenario, &classes)), SECOND_LOOK)?;
        if simpler.progress() <= best.progress() {
            best = simpler;
        }
    }
    Ok(best)
}

/// A `lean` candidate that was refuted, with the class that failed given back the parts that it has in `full`.
pub(super) fn restored(own: &Scenario, lean: &Candidate, full: &Candidate) -> Option<Candidate> {
    let failed = lean.failures().next()?.1.verdict.decisive().class.as_deref()?;
    let index = own.class_names().position(|name| name == failed)?;
    let parts = open_classes(own, &full.scenario).into_iter().find(|class| class.index == index)?.parts;
    let mut classes = open_classes(own, &lean.scenario);
    classes.iter_mut().find(|class| class.index == index && class.parts != parts)?.parts = parts.clone();
    let scenario = assigned(&lean.scenario, &classes);
    (scenario != *full.scenario).then(|| lean.moved_to(scenario))
}
