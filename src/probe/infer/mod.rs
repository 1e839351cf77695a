//! Turns what was seen into parts.
//!
//! Where the evidence runs out, it takes the value that protects least. Where that depends on the scenario, it keeps
//! both readings, and each must pass.

mod hits;
mod inference;
mod lifetime;
mod locking;
mod outage;
mod waiting;

pub use inference::{AT_LEAST, Inference, Production};

use super::experiments::Seen;
use crate::engine::Time;
use crate::error::Result;
use crate::strategy::{Lock, Parts};

pub fn infer(seen: &Seen, ttl: Time, production: Production) -> Result<Inference> {
    let mut found = Inference {
        parts: Parts { shared: seen.is_shared, ..Parts::default() },
        others: Vec::new(),
        timeouts: vec![None],
        remarks: Vec::new(),
        not_seen: Vec::new(),
        flaws: Vec::new(),
        oddity: None,
        ttl,
        production,
    };
    lifetime::lifetime(&mut found, seen);
    lifetime::local_cache(&mut found, seen);
    if let Some(stale) = &seen.stale {
        lifetime::stale_window(&mut found, seen, stale);
    }
    found.lock(seen);
    hits::hits(&mut found, seen);
    if let Some(slow) = seen.slow.as_ref().filter(|_| found.parts.lock != Lock::None) {
        found.waiting(seen, slow);
    }
    found.refresh(seen);
    found.errors(seen);
    if let Some(outage) = &seen.outage {
        outage::outage(&mut found, seen, outage)?;
    }
    if seen.workers > 1 {
        let advice = "Count each of production's in `app.instances`";
        found.remarks.push(format!(
            "One copy is {} worker processes, each with its own lock. {advice}.",
            seen.workers
        ));
    }
    Ok(found)
}
