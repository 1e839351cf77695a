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

#[cfg(test)]
mod tests {
    use super::*;

    const HOT_KEY: &str = r#"
        duration = "10m"
        traffic = { rps = 10000 }
        cache = { ttl = "1m" }
        db = { query = "200ms", cores = 64, pool = 10 }
        app = { instances = 5 }
        strategy = [{ preset = "mutex-swr" }]
    "#;

    /// The steps that a run takes beyond those of one that has next to no traffic.
    fn steps(changes: &str) -> f64 {
        let work = |changes: &str| {
            let changes: Vec<_> = changes.split_whitespace().map(|change| change.parse().unwrap()).collect();
            let scenario = Scenario::from_toml(HOT_KEY).unwrap().changed(&changes).unwrap();
            simulate(&scenario, &scenario.strategies[0], 1).unwrap().work
        };
        work(changes) - work("traffic.rps=0.001")
    }

    /// Each of these has six million reads, and 20,000 of them come during a reload. A generated read takes at
    /// least one step, and a loser four.
    #[test]
    fn a_hot_key_stays_cheap_with_losers_and_written_pages() {
        let page = "traffic.rps=0 traffic.write_rps=0.01 traffic.on_write=update \
            page=[{name='home',rps=5000,reads={main=2},order='serial'}] event=[{at='1m',kind='write'}]";
        for changes in ["", "strategy.preset=rails", "strategy.preset=nextjs", page] {
            assert!(steps(changes) < 20_000.0, "{} steps with {changes}", steps(changes));
        }
    }

    /// Hits keep two of each instance's eight workers busy, which leaves too few to count the losers as well.
    #[test]
    fn few_workers_have_only_the_reads_of_a_reload_generated() {
        assert!(steps("app.workers=8") < 200_000.0);
    }

    #[test]
    fn a_busy_shard_has_only_its_own_reads_generated() {
        let beside = |weight| {
            steps(&format!("cache.shards=16 class=[{{name='big',rps=100,weight={weight},ttl='1d'}}]"))
        };
        assert!((60_000.0..600_000.0).contains(&(beside(500) - beside(1))), "{}", beside(500));
    }
}
