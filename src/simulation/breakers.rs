//! Each instance's circuit breaker for one service.

use crate::engine::Time;
use crate::scenario::Breaker;

/// A call that a breaker has let through.
#[derive(Clone, Copy, Default)]
pub struct Call {
    instance: u32,
    /// Of the breaker. The result of a call from before its last change is ignored.
    epoch: u16,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Closed {
        failures: u32,
    },
    Open {
        until: Time,
    },
    /// One call is under way, and the others fail.
    Trial,
}

const HEALTHY: State = State::Closed { failures: 0 };

pub struct Breakers {
    settings: Breaker,
    /// The state and epoch of each.
    all: Vec<(State, u16)>,
    unhealthy: u32,
}

impl Breakers {
    pub fn new(settings: Breaker, instances: usize) -> Self {
        Breakers { settings, all: vec![(HEALTHY, 0); instances], unhealthy: 0 }
    }

    /// Whether a call from this instance would fail at once.
    pub fn is_open(&self, now: Time, instance: u32) -> bool {
        match self.all[instance as usize].0 {
            State::Closed { .. } => false,
            State::Open { until } => now < until,
            State::Trial => true,
        }
    }

    /// Lets a call through unless the breaker is open. Its result must be [noted](Breakers::note).
    pub fn admit(&mut self, now: Time, instance: u32) -> Option<Call> {
        if self.is_open(now, instance) {
            return None;
        }
        let (state, epoch) = &mut self.all[instance as usize];
        if let State::Open { .. } = state {
            *state = State::Trial;
        }
        Some(Call { instance, epoch: *epoch })
    }

    pub fn note(&mut self, now: Time, call: Call, has_failed: bool) {
        let (state, epoch) = self.all[call.instance as usize];
        if epoch != call.epoch {
            return;
        }
        match state {
            _ if !has_failed => self.set(call.instance, HEALTHY, epoch),
            State::Closed { failures } if failures + 1 < self.settings.after => {
                self.set(call.instance, State::Closed { failures: failures + 1 }, epoch)
            }
            _ => {
                let until = now + self.settings.open_for;
                self.set(call.instance, State::Open { until }, epoch.wrapping_add(1))
            }
        }
    }

    /// The instance's process has ended, and the next one knows nothing of its calls.
    pub fn reset(&mut self, instance: u32) {
        self.set(instance, HEALTHY, self.all[instance as usize].1.wrapping_add(1));
    }

    /// Whether a call that succeeds would change nothing.
    #[inline]
    pub fn are_healthy(&self) -> bool {
        self.unhealthy == 0
    }

    fn set(&mut self, instance: u32, state: State, epoch: u16) {
        let (old, _) = std::mem::replace(&mut self.all[instance as usize], (state, epoch));
        self.unhealthy = self.unhealthy + u32::from(state != HEALTHY) - u32::from(old != HEALTHY);
    }
}
