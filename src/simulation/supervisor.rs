//! Keeps a run within bounds: of memory, of steps in one instant, and of its caller's patience.

use super::measure::Incident;
use super::model::Model;
use crate::engine::Time;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A run with more work in flight has collapsed.
const MOST_IN_FLIGHT: usize = 2_000_000;
/// From here on a run takes turns with others of its size.
const LARGE: usize = 100_000;
const STEPS_BETWEEN_SIZES: u64 = 1 << 6;
const STEPS_BETWEEN_REPORTS: u64 = 1 << 12;
/// No sound strategy is resumed so often without time passing.
const MOST_STEPS_IN_AN_INSTANT: u64 = 1 << 25;

// A run's work is counted in steps of its loop, which take about 50 ns. These are the steps that other things cost.
const WORK_OF_A_START: f64 = 2000.0;
const WORK_OF_A_HOT_KEY: f64 = 4.0;
const WORK_OF_A_QUERY: f64 = 8.0;
const WORK_OF_A_DRAWN_READ: f64 = 0.5;
const WORK_OF_A_READ_IN_A_LIMITED_REDIS: f64 = 6.0;
const WORK_OF_A_READ_IN_AN_INSTANCE: f64 = 15.0;
const WORK_OF_A_WINDOW_FOR_EACH_KIND: f64 = 3.0;

/// How far a run has come.
pub(crate) struct Pulse<'a> {
    pub now: Time,
    pub work: f64,
    pub incidents: &'a [Incident],
}

/// What a run shares with whoever started it.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    /// A run that grows large holds this until it ends, so that runs which share it don't collapse at once.
    pub turn: &'a Mutex<()>,
    /// Is told how far the run has come, every few thousand steps, and says whether it should go on.
    pub goes_on: &'a dyn Fn(&Pulse<'_>) -> bool,
}

pub struct Supervisor<'a> {
    caller: Caller<'a>,
    own_turn: Option<MutexGuard<'a, ()>>,
    steps: u64,
    windows: u64,
    /// When it was last checked that time passes.
    checked_at: Time,
}

impl<'a> Supervisor<'a> {
    pub fn new(caller: Caller<'a>) -> Self {
        Supervisor { caller, own_turn: None, steps: 0, windows: 0, checked_at: Time::NEVER }
    }

    #[inline(always)]
    pub fn note_step(&mut self, model: &mut Model<'_>) {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_BETWEEN_SIZES) {
            self.check(model);
        }
    }

    pub fn note_window(&mut self) {
        self.windows += 1;
    }

    pub fn work(&self, model: &Model<'_>) -> f64 {
        let plan = model.system.plan;
        let copies = |is_local| if is_local { plan.most_instances } else { 1 };
        let hot_keys: f64 =
            plan.classes.iter().map(|it| f64::from(it.hot_keys) * f64::from(copies(it.is_local()))).sum();
        let longest_page = plan.requests.iter().map(|request| request.classes().count()).max().unwrap_or(1);
        let is_local = plan.classes.iter().any(|class| class.is_local());
        let of_a_read = match plan.max_keys {
            _ if is_local => WORK_OF_A_READ_IN_AN_INSTANCE,
            Some(_) => WORK_OF_A_READ_IN_A_LIMITED_REDIS,
            None => WORK_OF_A_DRAWN_READ,
        };
        WORK_OF_A_START
            + WORK_OF_A_HOT_KEY * hot_keys
            + of_a_read * (model.arrivals() * longest_page as u64) as f64
            + WORK_OF_A_WINDOW_FOR_EACH_KIND * (self.windows * plan.requests.len() as u64) as f64
            + WORK_OF_A_QUERY * model.system.db.load().started as f64
            + self.steps as f64
    }

    #[inline(never)]
    fn check(&mut self, model: &mut Model<'_>) {
        let (in_flight, now) = (model.in_flight(), model.system.now());
        let pulse = || Pulse { now, work: self.work(model), incidents: model.system.recorder.incidents() };
        let is_called_off =
            self.steps.is_multiple_of(STEPS_BETWEEN_REPORTS) && !(self.caller.goes_on)(&pulse());
        if is_called_off {
            model.system.recorder.call_off(now);
        }
        let agenda = &mut model.system.agenda;
        if in_flight >= LARGE && self.own_turn.is_none() {
            self.own_turn = Some(self.caller.turn.lock().unwrap_or_else(PoisonError::into_inner));
        }
        if in_flight + STEPS_BETWEEN_SIZES as usize > MOST_IN_FLIGHT || is_called_off {
            agenda.stop();
        }
        if self.steps.is_multiple_of(MOST_STEPS_IN_AN_INSTANT)
            && std::mem::replace(&mut self.checked_at, agenda.now()) == agenda.now()
        {
            agenda.fail("it loops without time passing; sleep in the loop, and return errors with `?`");
        }
    }
}
