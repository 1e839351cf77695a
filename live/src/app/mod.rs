//! A small application on real client libraries. It shares only its settings with the simulator.

mod cache;
mod client;
mod database;
mod keys;
mod strategy;
mod workload;

pub use cache::Cache;
pub use client::Clients;
pub use database::Database;
pub use keys::Keys;
pub use workload::{Query, Workload};

use crate::Result;
use crate::log::{Failure, Log, Outcome};
use crate::machine::{Machine, Redis};
use rand::rngs::Xoshiro256PlusPlus;
use stampede_sim::scenario::OnTimeout;
use stampede_sim::strategy::Parts;
use stampede_sim::{Contender, Scenario};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

pub type Dice = Rc<RefCell<Xoshiro256PlusPlus>>;

type Answer = Result<Outcome, Failure>;

/// One process of the application: it has its own connections, workers and loads in flight.
pub struct Instance {
    pub cache: Cache,
    database: Database,
    workers: Semaphore,
    flights: RefCell<HashMap<u32, watch::Receiver<Option<Answer>>>>,
    parts: Parts,
    keys: Rc<Keys>,
    on_timeout: OnTimeout,
    dice: Dice,
    log: Rc<Log>,
}

/// What all the instances of one run are made from.
pub struct Setup<'a> {
    pub machine: &'a Machine,
    pub workload: Workload,
    pub scenario: &'a Scenario,
    pub strategy: &'a Contender,
    pub keys: Rc<Keys>,
    pub redis: Rc<Redis>,
    /// If Redis is to fail over.
    pub replica: Option<Rc<Redis>>,
    /// Among the runs that go side by side. It is also the number of the run's database in Redis.
    pub place: usize,
    pub dice: Dice,
    pub log: Rc<Log>,
}

/// Work on one key.
#[derive(Clone)]
struct Request {
    app: Rc<Instance>,
    key: u32,
    /// When the work is to stop. Work that outlives its client has none.
    deadline: Option<Instant>,
}

impl Instance {
    pub async fn start(setup: &Setup<'_>) -> Result<Rc<Instance>> {
        let app = &setup.scenario.app;
        Ok(Rc::new(Instance {
            cache: Cache::connect(setup).await?,
            database: Database::connect(setup).await?,
            workers: Semaphore::new(app.workers.map_or(Semaphore::MAX_PERMITS, |workers| workers as usize)),
            flights: RefCell::default(),
            parts: setup.strategy.parts.clone(),
            keys: setup.keys.clone(),
            on_timeout: app.on_timeout,
            dice: setup.dice.clone(),
            log: setup.log.clone(),
        }))
    }
}

impl Request {
    async fn handle(&self) -> Answer {
        let Instance { log, workers, .. } = &*self.app;
        let worker = log.awaiting_app.while_pending(log.awaiting_worker.while_pending(workers.acquire()));
        let _worker = until(self.deadline, worker).await??;
        let class = self.app.keys.class_of(self.key);
        match class.ttl {
            Some(_) => self.read().await,
            None => self
                .app
                .database
                .query(class.query, self.deadline, self.app.on_timeout)
                .await
                .map(|_| Outcome::Loaded),
        }
    }
}

/// A write takes no time in the database, and deletes the cached value.
pub async fn write(app: Rc<Instance>, key: u32) {
    app.log.note_write(key);
    if let Err(failure) = app.cache.delete(key).await {
        app.log.unless_broken(Err(failure));
    }
}

/// Loads the hottest `keys`, a few at a time, on the instances in turn.
pub async fn warm(instances: Vec<Rc<Instance>>, keys: u32) {
    let (instances, next, mut loaders) = (Rc::new(instances), Rc::new(Cell::new(0)), JoinSet::new());
    let _in_flight = instances[0].log.tasks.enter();
    for _ in 0..instances[0].parts.warm_concurrency.min(keys) {
        let (instances, next) = (instances.clone(), next.clone());
        loaders.spawn_local(async move {
            while next.get() < keys && !instances[0].log.is_closed() {
                let key = next.replace(next.get() + 1);
                let app = &instances[key as usize % instances.len()];
                app.log.unless_broken(Request { app: app.clone(), key, deadline: None }.load().await);
            }
        });
    }
    loaders.join_all().await;
}

async fn until<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Result<T, Failure> {
    match deadline {
        Some(deadline) => timeout_at(deadline, work).await.map_err(|_| Failure::TimedOut),
        None => Ok(work.await),
    }
}
