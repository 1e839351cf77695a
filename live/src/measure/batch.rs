//! Runs that go side by side, and whether the machine left them in peace.

use super::Idle;
use super::run::Fleet;
use crate::app::{Keys, Query, Setup, Workload};
use crate::features::connections;
use crate::log::Log;
use crate::machine::{MOST_CONNECTIONS, Machine, Redis};
use crate::{Result, duration};
use rand::SeedableRng;
use stampede_sim::harness::block_on;
use stampede_sim::scenario::OnTimeout;
use stampede_sim::{Contender, EventKind, Run, Scenario, secs};
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::Instant;

/// What one core sends, and Redis on it answers, with time to spare.
const MOST_RPS: f64 = 10_000.0;
/// Where memory is limited, and so values are large.
const MOST_LARGE_VALUES: f64 = 3000.0;
/// Where each request may cancel a query or drop a connection, for which PostgreSQL starts a process.
const MOST_FORKS: f64 = 400.0;

/// One replication of one strategy.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub strategy: &'a Contender,
    pub number: u32,
}

/// A real run, and how well it was enacted.
pub struct Measured {
    pub run: Run,
    /// How late the generator was with its requests.
    pub lag_p99: Duration,
    pub lag_max: Duration,
    /// The share of the database's cores that other programs took, if the query needs them.
    pub foreign_cpu: Option<f64>,
}

impl Measured {
    /// This looks only at the machine, never at the result.
    pub fn is_disturbed(&self) -> bool {
        self.lag_p99 > Duration::from_millis(2)
            || self.lag_max > Duration::from_millis(30)
            || self.foreign_cpu.is_some_and(|share| share > 0.05)
    }

    pub fn disturbance(&self) -> String {
        let foreign =
            self.foreign_cpu.map(|share| format!(", {:.0}% of the database's CPU taken", share * 100.0));
        format!(
            "lag {:.1?} at p99 and {:.1?} at most{}",
            self.lag_p99,
            self.lag_max,
            foreign.unwrap_or_default()
        )
    }
}

pub struct Batch {
    /// In the order of the jobs.
    pub runs: Vec<Measured>,
    /// Measured just before and just after them.
    pub idle: Idle,
}

/// The servers, set up for one scenario.
pub struct Bench<'a> {
    pub machine: Machine,
    /// How many runs go side by side.
    pub width: usize,
    scenario: &'a Scenario,
    workload: Workload,
}

impl<'a> Bench<'a> {
    pub fn start(scenario: &'a Scenario, query: Query) -> Result<Bench<'a>> {
        let hangs = scenario.events.iter().any(|event| matches!(event.kind, EventKind::CacheHang { .. }));
        let (width, hurts_redis) = (width(scenario), hangs || scenario.cache.max_keys.is_some());
        let machine = Machine::start(&scenario.db, if hurts_redis { width } else { 1 })?;
        let workload = block_on(async {
            Workload::install(&*machine.postgres.pool(1)?.get().await?, &scenario.db, query).await
        })?;
        Ok(Bench { machine, width, scenario, workload })
    }

    pub fn perform(&self, jobs: &[Job<'_>]) -> Result<Batch> {
        let Machine { cores, redis, postgres, .. } = &self.machine;
        block_on(async {
            let (own, cache) = (postgres.pool(1)?.get().await?, redis[0].connect(0).await?);
            let measure_idle = || Idle::measure(self.scenario, self.workload, postgres, &own, cache.clone());
            let mut idle = measure_idle().await?;

            let (worked_before, before) = (postgres.end_other_sessions(&own).await?, cores.read()?);
            // Work that outlives its drain is dropped with this set of tasks.
            let mut runs = LocalSet::new().run_until(self.side_by_side(jobs)).await?;
            let (worked, after) = (postgres.end_other_sessions(&own).await?, cores.read()?);
            if self.scenario.db.cpu_share > 0.0 {
                runs[0].foreign_cpu = Some(cores.busy_share(before, after, worked - worked_before));
            }

            idle.absorb(&measure_idle().await?);
            Ok(Batch { runs, idle })
        })
    }

    async fn side_by_side(&self, jobs: &[Job<'_>]) -> Result<Vec<Measured>> {
        let mut fleets = Vec::new();
        for (place, job) in jobs.iter().enumerate() {
            fleets.push(Fleet::connect(self.setup(job, place).await?).await?);
        }
        // The starts are spread out, so that the runs' stampedes don't all come at once.
        let first = Instant::now() + Fleet::time_to_prepare(self.scenario) * jobs.len() as u32;
        let gap = duration(self.scenario.cache.ttl.min(secs(1))) / jobs.len() as u32;
        let mut running = Vec::new();
        for (place, fleet) in (0..).zip(fleets) {
            running.push(spawn_local(fleet.prepare(first + gap * place).await?.perform()));
        }
        let mut finished = Vec::new();
        for run in running {
            finished.push(run.await??);
        }
        let runs = finished.iter().zip(jobs);
        Ok(runs.map(|(run, job)| run.measured(self.scenario, job.strategy, job.number)).collect())
    }

    async fn setup<'s>(&'s self, job: &Job<'s>, place: usize) -> Result<Setup<'s>> {
        let mut seed = DefaultHasher::new();
        (self.scenario.seed, job.number, &job.strategy.name).hash(&mut seed);
        let (mut redis, mut replica) = (self.machine.redis[place % self.machine.redis.len()].clone(), None);
        // A failover kills the primary, so each run needs a new one.
        if self.scenario.events.iter().any(|event| matches!(event.kind, EventKind::Failover { .. })) {
            redis = Rc::new(Redis::start()?);
            replica = Some(Rc::new(redis.start_replica().await?));
        }
        Ok(Setup {
            machine: &self.machine,
            workload: self.workload,
            scenario: self.scenario,
            strategy: job.strategy,
            keys: Rc::new(Keys::of(self.scenario, &job.strategy.parts)),
            redis,
            replica,
            place,
            dice: Rc::new(RefCell::new(SeedableRng::seed_from_u64(seed.finish()))),
            log: Rc::new(Log::default()),
        })
    }
}

/// Queries that only wait don't slow each other, but those that work do. A limit on connections is the whole server's.
fn width(scenario: &Scenario) -> usize {
    if scenario.db.cpu_share > 0.0 || scenario.db.max_connections.is_some() {
        return 1;
    }
    let most_rps = match scenario.app.on_timeout {
        OnTimeout::Finish if scenario.cache.max_keys.is_some() => MOST_LARGE_VALUES,
        OnTimeout::Finish => MOST_RPS / f64::from(1 + scenario.app.retries),
        _ => MOST_FORKS,
    };
    let jobs = scenario.runs as usize * scenario.strategies.len();
    let by_rate = (most_rps / scenario.mean_rps()) as usize;
    by_rate.min((MOST_CONNECTIONS / connections(scenario)) as usize).min(jobs).clamp(1, Redis::DATABASES)
}
