//! What the runs of one job share, whichever thread they are on.

use super::Control;
use super::control::{Running, locked};
use crate::engine::Time;
use crate::error::{Error, Result};
use crate::scenario::{Contender, Scenario};
use crate::simulation::{Caller, Pulse, Run, Watch, simulate_valid};
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Tells a [`Control`] of each run, and has very large runs take turns so that memory stays bounded.
pub(crate) struct Runner<'a> {
    turn: Mutex<()>,
    control: &'a Control,
}

impl<'a> Runner<'a> {
    pub fn new(control: &'a Control) -> Self {
        Runner { turn: Mutex::new(()), control }
    }

    /// For a search, which cannot know how many runs it will need.
    pub fn open_ended(self) -> Self {
        self.control.state().is_open_ended = true;
        self
    }

    /// For a job that mixes its cheap and costly runs, so that the time left can be estimated.
    pub fn evenly_mixed(self) -> Self {
        self.control.state().is_even_since = Some(Instant::now());
        self
    }

    /// Names what the job does from now on.
    pub fn phase(&self, phase: impl Display) {
        self.control.state().phase = phase.to_string();
    }

    /// Tells how far a long run has come.
    pub fn note_simulated(&self, time: Time) {
        let mut state = self.control.state();
        let what = state.phase.split(" (").next().unwrap_or_default();
        state.phase = format!("{what} ({:.1} days simulated)", time.as_secs() / 86_400.0);
    }

    /// Announces so many more runs.
    pub fn expect(&self, runs: u64) {
        self.control.state().announced += runs;
    }

    /// The scenario must have been validated with this strategy.
    pub fn run(&self, scenario: &Scenario, strategy: &Contender, number: u32, watch: Watch) -> Result<Run> {
        self.run_while(scenario, strategy, number, watch, &|_| true)
    }

    /// As `run`, but it is cut short once `is_wanted` is false of how far it has come.
    pub fn run_while(
        &self,
        scenario: &Scenario,
        strategy: &Contender,
        number: u32,
        watch: Watch,
        is_wanted: &dyn Fn(&Pulse<'_>) -> bool,
    ) -> Result<Run> {
        let (name, duration) = (strategy.name.clone(), scenario.duration);
        let running = Arc::new(Running { strategy: name, duration, now: Mutex::default() });
        let goes_on = |pulse: &Pulse<'_>| {
            *locked(&running.now) = pulse.now;
            !self.control.is_cancelled() && is_wanted(pulse)
        };
        if self.control.is_cancelled() {
            return Err(Error::cancelled());
        }
        self.control.state().running.push(Arc::clone(&running));
        let run =
            simulate_valid(scenario, strategy, number, watch, Caller { turn: &self.turn, goes_on: &goes_on });
        let mut state = self.control.state();
        state.running.retain(|other| !Arc::ptr_eq(other, &running));
        state.done += u64::from(run.is_ok());
        // A run that was told to stop is cut short, so its figures must not be used.
        if self.control.is_cancelled() { Err(Error::cancelled()) } else { run }
    }
}
