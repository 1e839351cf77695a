//! Sets a run up, and runs its strategies' code step by step.

use super::measure::{Run, Watch};
use super::past::Past;
use super::plan::Plan;
use super::reads::{Step, Work};
use super::run::Running;
use super::shortcuts::{DrawnPast, choose_hot_keys};
use super::supervisor::{Caller, Supervisor};
use crate::engine::Time;
use crate::error::{Error, Result};
use crate::scenario::{Contender, Scenario, Start};
use crate::strategy::Job;
use bumpalo::Bump;
use std::cell::RefCell;
use std::sync::Mutex;

/// Simulates replication `run`, counted from 1, of one strategy.
pub fn simulate(scenario: &Scenario, strategy: &Contender, run: u32) -> Result<Run> {
    scenario.with_strategies([strategy.clone()]).validate()?;
    let caller = Caller { turn: &Mutex::new(()), goes_on: &|_| true };
    simulate_valid(scenario, strategy, run, Watch::Everything, caller)
}

pub(crate) fn simulate_valid(
    scenario: &Scenario,
    strategy: &Contender,
    run: u32,
    watch: Watch,
    caller: Caller<'_>,
) -> Result<Run> {
    let attempt = || {
        let mut plan = Plan::new(scenario, strategy, run)?;
        choose_hot_keys(&mut plan);
        let past = DrawnPast::new(&plan);
        // The clock starts at readiness, so warming that comes first is rehearsed to learn its length.
        let mut head_start = Time::ZERO;
        if past.start() == Start::Cold && plan.round.delays_readiness {
            let rehearsal = Running::rehearsal(&plan, &past, Supervisor::new(caller));
            head_start = drive(&plan, rehearsal, |running| running.model.system.now())?;
        }
        drive(
            &plan,
            Running::new(&plan, &past, head_start, watch, Supervisor::new(caller)),
            Running::conclude,
        )
    };
    attempt().map_err(|fault: String| Error::new(format!("strategy `{}`: {fault}", strategy.name)))
}

fn drive<'a, T>(
    plan: &'a Plan<'a>,
    running: Running<'a>,
    result: impl FnOnce(&mut Running<'a>) -> T,
) -> Result<T, String> {
    let (running, arena) = (RefCell::new(running), Bump::new());
    // Classes with the same code share one pool of futures.
    let code = |class: usize| plan.classes[class].strategy.code();
    let first_with_code = |class| (0..class).find(|other| std::ptr::addr_eq(code(*other), code(class)));
    let pool_of: Vec<usize> =
        (0..plan.classes.len()).map(|class| first_with_code(class).unwrap_or(class)).collect();
    let mut pools: Vec<_> =
        (0..plan.classes.len()).map(|class| code(class).tasks(&running, &arena)).collect();

    let mut borrowed = running.borrow_mut();
    while let Some(Step { read, class, begins }) = borrowed.next_step() {
        drop(borrowed);
        let first = if let Some(Work::Read(kind)) = begins { Some(kind) } else { None };
        let job = begins.map(|_| Job { read, rules: &plan.classes[usize::from(class)].rules, first });
        let is_waiting = pools[pool_of[usize::from(class)]].run(read.slot(), job.as_ref()).is_pending();
        borrowed = running.borrow_mut();
        if is_waiting && !borrowed.model.reads.is_awaited(read) {
            borrowed.model.system.agenda.fail("it awaits something that is not part of the simulation");
        }
    }
    borrowed.model.system.agenda.fault.take().map_or_else(|| Ok(result(&mut borrowed)), Err)
}
