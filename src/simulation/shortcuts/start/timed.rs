//! The keys whose phase is chosen, so that a short run cannot miss the event that it is about.

use super::history::{History, Phase};
use crate::engine::GOLDEN_RATIO;
use crate::scenario::{At, ClassKind, EventKind, Start};
use crate::simulation::plan::{Item, Plan};

pub fn timed_keys(plan: &Plan<'_>) -> Vec<(Item, Phase)> {
    let stated = stated_phases(plan);
    let is_usual = stated.is_empty() && plan.scenario.start == Start::Steady && plan.scenario.piece.is_none();
    if is_usual { usual_phases(plan) } else { stated }
}

/// A number from 0 up to 1 that the runs cover evenly. It is 0 in the first.
pub fn spread(plan: &Plan<'_>) -> f64 {
    (f64::from(plan.run - 1) * GOLDEN_RATIO).fract()
}

/// The keys of the `expire` events.
fn stated_phases(plan: &Plan<'_>) -> Vec<(Item, Phase)> {
    let phases = plan.scenario.events.iter().filter_map(|event| {
        let (At::Time(at), EventKind::Expire { key, class, over }) = (event.at, &event.kind) else {
            return None;
        };
        let item = Item { class: plan.kind_named(class), rank: key - 1 };
        let stores = plan.class(item).rules.stores();
        stores.then(|| (item, History::of(plan, item).due_at(at + over.scaled(spread(plan)))))
    });
    phases.collect()
}

/// The hottest key of the main class, and of each other one whose TTL outlasts the run.
fn usual_phases(plan: &Plan<'_>) -> Vec<(Item, Phase)> {
    let duration = plan.scenario.duration;
    let phases = (0..).zip(&plan.classes).filter_map(|(number, class)| {
        let item = Item { class: number, rank: 0 };
        let mut history = History::of(plan, item);
        if class.kind != ClassKind::Cached || !history.may_expire() {
            None
        } else if item == Item::HOTTEST {
            Some((item, history.about_to_expire()))
        } else {
            // One after the other, and before the main class's, since such keys hardly ever expire together.
            let share = 0.5 * (f64::from(number) - 0.5) / (plan.classes.len() as f64 - 0.5);
            let life = class.rules.ttl.max(class.rules.local_ttl)
                + class.rules.parts.expiry_step.unwrap_or_default();
            (life > duration).then(|| (item, history.due_at(duration.scaled(share))))
        }
    });
    phases.collect()
}
