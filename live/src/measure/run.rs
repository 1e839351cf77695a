//! One run of one strategy, from its first connection to the end of its drain.

use super::figures::{self, Clock};
use super::schedule::{self, Action};
use super::{Measured, quantile};
use crate::app::{self, Clients, Instance, Setup};
use crate::features::key_count;
use crate::log::Log;
use crate::machine::{Cores, Redis};
use crate::{Result, duration};
use stampede_sim::harness::{Alarm, open_loop};
use stampede_sim::strategy::{Lock, Ready};
use stampede_sim::{Contender, Metric, Run, Scenario, Start, mins, ms};
use std::rc::Rc;
use std::time::Duration;
use tokio::task::{JoinSet, spawn_local};
use tokio::time::{Instant, interval_at, sleep, sleep_until};

pub struct Fleet<'a> {
    setup: Setup<'a>,
    instances: Vec<Rc<Instance>>,
}

/// A run that needs nothing more before its start.
pub struct Prepared {
    scenario: Scenario,
    cores: Cores,
    redis: Rc<Redis>,
    replica: Option<Rc<Redis>>,
    instances: Vec<Rc<Instance>>,
    log: Rc<Log>,
    start: Instant,
    warming: (u32, Ready),
    actions: Vec<(Duration, Action)>,
}

impl<'a> Fleet<'a> {
    pub async fn connect(setup: Setup<'a>) -> Result<Fleet<'a>> {
        let mut instances = Vec::new();
        for _ in 0..setup.scenario.app.instance_count() {
            instances.push(Instance::start(&setup).await?);
        }
        instances[0].cache.flush().await?;
        if let Some((pgbouncer, size)) = setup.machine.pgbouncer.as_ref().zip(setup.scenario.db.pooler) {
            // Queries that overlap make it open all its connections.
            let (pool, mut queries) = (pgbouncer.pool(setup.place, size)?, JoinSet::new());
            for _ in 0..size {
                let (connection, workload) = (pool.get().await?, setup.workload);
                queries.spawn_local(async move { workload.run(&connection, ms(300)).await });
            }
            queries.join_all().await.into_iter().try_for_each(|query| query.map(drop))?;
        }
        if let Some(keys) = setup.scenario.cache.max_keys {
            setup.redis.limit_to(keys, setup.scenario.cache.eviction).await?;
        }
        Ok(Fleet { setup, instances })
    }

    /// A generous bound on the time that `prepare` takes.
    pub fn time_to_prepare(scenario: &Scenario) -> Duration {
        let requests = scenario.mean_rps() * scenario.duration.as_secs();
        Duration::from_secs_f64(0.005 + 1e-5 * key_count(scenario) as f64 + 5e-7 * requests)
    }

    pub async fn prepare(self, start: Instant) -> Result<Prepared> {
        let Fleet {
            setup: Setup { machine, scenario, strategy, keys, redis, replica, dice, log, .. },
            instances,
        } = self;
        let parts = &strategy.parts;
        let (lifetime, warm_keys) = match scenario.start {
            Start::Cold => (Duration::ZERO, parts.warm_keys.min(scenario.traffic.keys)),
            _ => (instances[0].cache.fill(start).await?, 0),
        };
        // Redis keeps a key through the millisecond of its deadline.
        let actions =
            schedule::draw(scenario, &keys, lifetime + Duration::from_millis(1), &mut *dice.borrow_mut())?;
        let (scenario, cores, warming) = (scenario.clone(), machine.cores.clone(), (warm_keys, parts.ready));
        Ok(Prepared { scenario, cores, redis, replica, instances, log, start, warming, actions })
    }
}

impl Prepared {
    /// Returns the log and its times. They are worked out later, so as not to hold up the other runs.
    pub async fn perform(self) -> Result<Finished> {
        let (log, alarm, mut zero) = (&self.log, Alarm::new()?, self.start);
        alarm.sleep_until(self.start).await?;
        match self.warming {
            (0, _) => {}
            (keys, Ready::AtOnce) => _ = spawn_local(app::warm(self.instances.clone(), keys)),
            (keys, Ready::AfterWarming) => {
                app::warm(self.instances.clone(), keys).await;
                zero = Instant::now();
            }
        }
        if self.scenario.db.cpu_share > 0.0 {
            spawn_local(watch_cpu(self.cores, zero, log.clone()));
        }

        let clients = Rc::new(Clients { instances: self.instances, settings: self.scenario.app.clone() });
        let act = async |action, due| {
            match action {
                Action::Read(key) => clients.send(key, due),
                Action::Write(key) => _ = spawn_local(app::write(clients.instances[0].clone(), key)),
                Action::Flush => clients.instances[0].cache.flush().await?,
                Action::Freeze => self.redis.set_frozen(true)?,
                Action::Thaw => self.redis.set_frozen(false)?,
                Action::Promote => {
                    self.replica.as_ref().ok_or("there is no replica")?.promote().await?;
                    clients.instances.iter().for_each(|instance| instance.cache.fail_over());
                    self.redis.kill()?;
                }
            }
            check(log)
        };
        open_loop(zero, self.actions, act).await?;
        let closing = zero + duration(self.scenario.duration);
        sleep_until(closing).await;
        log.is_closed.set(true);
        while log.tasks.level() > 0 && closing.elapsed() < duration(self.scenario.duration.max(mins(1))) {
            sleep(Duration::from_millis(10)).await;
        }
        check(log)?;
        let clock = Clock { start: self.start, zero, end: Instant::now(), drained: log.tasks.level() == 0 };
        Ok(Finished { log: self.log, clock })
    }
}

pub struct Finished {
    log: Rc<Log>,
    clock: Clock,
}

impl Finished {
    pub fn measured(&self, scenario: &Scenario, strategy: &Contender, number: u32) -> Measured {
        let mut lags: Vec<_> = self.log.requests.borrow().iter().map(|request| request.lag).collect();
        lags.sort();
        let (mut figures, timeline) = figures::of(&self.log, &self.clock, scenario);
        if strategy.parts.lock == Lock::None {
            figures[Metric::Outdated] = self.log.outdated.get() as f64;
        }
        let mut run = Run::default();
        (run.strategy, run.seed, run.number) = (strategy.name.clone(), scenario.seed, number);
        (run.figures, run.timeline) = (figures, timeline);
        Measured { run, lag_p99: quantile(&lags, 0.99), lag_max: quantile(&lags, 1.0), foreign_cpu: None }
    }
}

fn check(log: &Log) -> Result<()> {
    log.breakage.take().map_or(Ok(()), |cause| Err(format!("a server failed: {cause}").into()))
}

async fn watch_cpu(cores: Cores, zero: Instant, log: Rc<Log>) -> Result<()> {
    let second = Duration::from_secs(1);
    let (mut seconds, mut last) = (interval_at(zero + second, second), cores.read()?);
    loop {
        seconds.tick().await;
        let now = cores.read()?;
        log.db_cpu.borrow_mut().push(cores.busy_share(last, now, Duration::ZERO));
        last = now;
    }
}
