//! Runs real caching code, and turns it into a strategy. `docs/probe.md` has the protocol.
//!
//! A `rig` is some copies of the command with their Redis and origin. `experiments` notes what they do, `infer`
//! explains that by parts, and `compare` tests the explanation in the simulator.

mod clock;
mod compare;
mod experiments;
mod expiry;
mod http;
mod infer;
mod key;
mod monitor;
mod origin;
mod probed;
mod relay;
mod rig;
mod round;
mod sleeps;
mod traces;

pub use crate::report::describe;
pub use compare::Comparison;
pub use probed::Probed;

use crate::engine::{Time, mins, secs};
use crate::error::Result;
use crate::harness::block_on;
use crate::scenario::{Event, EventKind, Eviction, Metric, Scenario};
use experiments::Seen;
use expiry::SHORT_TTL;
use futures_util::future::select_all;
use infer::Production;
use rig::Rig;
use std::ffi::OsString;

/// The code to probe.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probe {
    /// A program and its arguments.
    pub command: Vec<OsString>,
    /// The TTL in production. Jitter and stale windows are read off under it, or under a minute if it is shorter.
    pub ttl: Time,
    /// How long the command may take until it listens.
    pub start_within: Time,
    production: Production,
}

impl Probe {
    /// With a TTL of ten minutes, and 30 seconds to start.
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>) -> Probe {
        Probe {
            command: command.into_iter().map(Into::into).collect(),
            ttl: mins(10),
            start_within: secs(30),
            production: Production { may_wait_long: false, may_refuse_writes: true },
        }
    }

    /// For code that is to be judged in this scenario.
    pub fn for_scenario(self, scenario: &Scenario) -> Probe {
        let is_short =
            |metric| scenario.limits.get(metric).is_some_and(|most| *most < infer::AT_LEAST.as_ms());
        // An event can hold up the few waiters of a quiet key, whom no p99 shows.
        let is_bounded =
            is_short(&Metric::MaxMs) || (is_short(&Metric::WorstP99Ms) && scenario.events.is_empty());
        let is_read_only = |event: &Event| matches!(event.kind, EventKind::Failover { read_only: true, .. });
        let may_fill_up = scenario.cache.max_keys.is_some() && scenario.cache.eviction == Eviction::Refuse;
        let may_refuse_writes = may_fill_up || scenario.events.iter().any(is_read_only);
        let production = Production { may_wait_long: !is_bounded, may_refuse_writes };
        Probe { ttl: scenario.cache.ttl, production, ..self }
    }

    /// Plays the experiments, which takes about a minute. A command that breaks the protocol is an error.
    pub fn run(&self) -> Result<Probed> {
        let first = self.attempt()?;
        // Bad luck or a stalled machine can spoil one count. What the code really does differs a second time too.
        if first.strategy().is_some() || first.has_flaw { Ok(first) } else { self.attempt() }
    }

    fn attempt(&self) -> Result<Probed> {
        let seen = block_on(self.play())?;
        let found = infer::infer(&seen, self.ttl, self.production)?;
        let comparisons = compare::compare(&seen, &found.readings())?;
        Ok(Probed::new(found, comparisons))
    }

    async fn play(&self) -> Result<Seen> {
        let rigs = [
            Rig::start(&self.command, 3, SHORT_TTL, false).await?,
            Rig::start(&self.command, 1, SHORT_TTL * 2, true).await?,
            Rig::start(&self.command, 2, self.ttl.max(mins(1)).floor_to(secs(1)), false).await?,
        ];
        let experiments = async {
            for rig in &rigs {
                rig.until_listening(self.start_within).await?;
            }
            experiments::play(&rigs).await
        };
        // A broken protocol is the cause of whatever else fails with it, so it is looked for first.
        tokio::select! {
            biased;
            (fault, ..) = select_all(rigs.iter().map(|rig| Box::pin(rig.first_fault()))) => Err(fault),
            seen = experiments => rigs.iter().find_map(|rig| rig.fault()).map_or(seen, Err),
        }
    }
}
