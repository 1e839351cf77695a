//! When each request is due. It is drawn before the run, so the load does not depend on the answers.

use crate::app::Keys;
use crate::{Result, duration};
use rand::{Rng, RngExt};
use rand_distr::{Exp, Zipf};
use stampede_sim::scenario::SpikeTarget;
use stampede_sim::{At, EventKind, Scenario};
use std::time::Duration;

pub enum Action {
    Read(u32),
    Write(u32),
    Flush,
    Freeze,
    Thaw,
    /// The frozen primary dies, and its replica takes over.
    Promote,
}

/// In order of time. `expiry` is when the hottest key first expires.
pub fn draw(
    scenario: &Scenario,
    keys: &Keys,
    expiry: Duration,
    dice: &mut impl Rng,
) -> Result<Vec<(Duration, Action)>> {
    let (end, mut actions) = (duration(scenario.duration), Vec::new());
    let popularities = keys.0.iter().map(|class| Zipf::new(class.keys.len() as f64, class.zipf));
    let popularities = popularities.collect::<Result<Vec<_>, _>>()?;
    let pick = |class: usize, dice: &mut dyn Rng| {
        keys.0[class].keys.start + dice.sample::<f64, _>(popularities[class]) as u32 - 1
    };

    for (index, class) in keys.0.iter().enumerate() {
        for (rps, action) in [(class.rps, Action::Read as fn(_) -> _), (class.write_rps, Action::Write)] {
            let gap = Exp::new(rps)?;
            let mut at: f64 = dice.sample(gap);
            while at < end.as_secs_f64() {
                actions.push((Duration::from_secs_f64(at), action(pick(index, dice))));
                at += dice.sample(gap);
            }
        }
    }
    for event in &scenario.events {
        let at = if let At::Time(at) = event.at { duration(at) } else { expiry };
        match event.kind {
            EventKind::Spike { requests, over, to, .. } => actions.extend((0..requests).map(|_| {
                let key = if to == SpikeTarget::Hottest { 0 } else { pick(0, dice) };
                (at + duration(over).mul_f64(dice.random()), Action::Read(key))
            })),
            EventKind::CacheHang { over, .. } => {
                actions
                    .extend([(at, Action::Freeze), (at + duration(over.unwrap_or_default()), Action::Thaw)]);
            }
            EventKind::Failover { over, .. } => {
                actions.extend([
                    (at, Action::Freeze),
                    (at + duration(over.unwrap_or_default()), Action::Promote),
                ]);
            }
            _ => actions.push((at, Action::Flush)),
        }
    }
    actions.retain(|(at, action)| *at < end || matches!(action, Action::Thaw | Action::Promote));
    actions.sort_by_key(|(at, _)| *at);
    Ok(actions)
}
