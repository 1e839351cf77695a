//! The servers and the cores that a trial runs on.

mod cores;
mod pgbouncer;
mod postgres;
mod redis;

pub use cores::Cores;
pub use pgbouncer::Pgbouncer;
pub use postgres::{MOST_CONNECTIONS, Postgres};
pub use redis::Redis;

use crate::Result;
use stampede_sim::scenario::Db;
use std::fs;
use std::rc::Rc;

/// Dropping it stops the servers.
pub struct Machine {
    pub cores: Cores,
    /// One for all runs, or one for each that goes side by side.
    pub redis: Vec<Rc<Redis>>,
    pub postgres: Postgres,
    pub pgbouncer: Option<Pgbouncer>,
}

impl Machine {
    /// Starts the servers, and confines the calling thread to the load generator's core.
    pub fn start(db: &Db, redis_servers: usize) -> Result<Machine> {
        let cores = Cores::divide(db)?;
        // A server inherits the cores of the thread that starts it.
        cores::confine_to(&[cores.redis])?;
        let redis = (0..redis_servers).map(|_| Redis::start().map(Rc::new)).collect::<Result<_>>()?;
        cores::confine_to(&cores.database)?;
        let postgres = Postgres::start(db.max_connections)?;
        let pgbouncer = db.pooler.map(|size| Pgbouncer::start(&postgres, size)).transpose()?;
        cores::confine_to(&[cores.generator])?;
        Ok(Machine { cores, redis, postgres, pgbouncer })
    }

    /// The servers' versions and the hardware, as a phrase.
    pub fn describe(&self) -> Result<String> {
        let cpus = fs::read_to_string("/proc/cpuinfo")?;
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let (redis, postgres, cores) = (&self.redis[0].version, &self.postgres.version, self.cores.available);
        Ok(format!(
            "Redis {redis} and PostgreSQL {postgres}, on {cores} cores ({})",
            model.unzip().1.unwrap_or("CPU")
        ))
    }
}
