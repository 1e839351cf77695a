//! The pool that queries go through.

use super::{Dice, Setup, Workload, until};
use crate::log::{Failure, Log};
use crate::{Result, duration};
use deadpool_postgres::{ClientWrapper, Object, Pool, PoolError};
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use stampede_sim::scenario::OnTimeout;
use stampede_sim::{Delay, Time};
use std::cell::RefCell;
use std::collections::HashMap;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};
use tokio_postgres::NoTls;
use tokio_postgres::error::SqlState;

/// A query that takes this much longer than it was asked to has waited in the pooler.
const POOLER_OVERHEAD: Duration = Duration::from_millis(3);

pub struct Database {
    pool: Pool,
    pool_timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    /// When each connection was last given back.
    idle_since: Rc<RefCell<HashMap<usize, Instant>>>,
    has_pooler: bool,
    workload: Workload,
    dice: Dice,
    log: Rc<Log>,
}

impl Database {
    /// Opens and uses every connection, as a process that has been up for a while has. A pool that closes idle
    /// connections starts with none.
    pub(super) async fn connect(setup: &Setup<'_>) -> Result<Database> {
        let db = &setup.scenario.db;
        let pool = match &setup.machine.pgbouncer {
            Some(pgbouncer) => pgbouncer.pool(setup.place, db.pool)?,
            None => setup.machine.postgres.pool(db.pool)?,
        };
        let mut held = Vec::new();
        for _ in (0..db.pool).filter(|_| db.idle_timeout.is_none()) {
            let connection = pool.get().await?;
            setup.workload.run(&connection, Time::ZERO).await?;
            held.push(connection);
        }
        Ok(Database {
            pool,
            pool_timeout: db.pool_timeout.map(duration),
            idle_timeout: db.idle_timeout.map(duration),
            idle_since: Rc::default(),
            has_pooler: db.pooler.is_some(),
            workload: setup.workload,
            dice: setup.dice.clone(),
            log: setup.log.clone(),
        })
    }

    /// Closes a connection that is about to be given back, unless it is used again in time.
    fn close_when_idle(&self, connection: &ClientWrapper) {
        let Some(timeout) = self.idle_timeout else { return };
        let name = |connection: &ClientWrapper| Arc::as_ptr(&connection.statement_cache).addr();
        let (pool, idle_since) = (self.pool.clone(), self.idle_since.clone());
        idle_since.borrow_mut().insert(name(connection), Instant::now());
        spawn_local(async move {
            sleep(timeout).await;
            _ = pool.retain(|connection, _| idle_since.borrow()[&name(connection)].elapsed() < timeout);
        });
    }

    /// Waits for a connection and runs the query. Returns the time of the query alone.
    pub(super) async fn query(
        &self,
        time: Delay,
        deadline: Option<Instant>,
        then: OnTimeout,
    ) -> Result<Duration, Failure> {
        let limit = self.pool_timeout.map(|limit| Instant::now() + limit).into_iter().chain(deadline).min();
        let connection =
            match until(limit, self.log.awaiting_connection.while_pending(self.pool.get())).await? {
                Err(PoolError::Backend(error)) if error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS) => {
                    return Err(Failure::TimedOut);
                }
                connection => connection?,
            };
        let time = self.draw(time);
        if self.has_pooler {
            return self.query_through_pooler(&connection, time).await;
        }
        let running = self.log.running.enter();
        let finished = {
            let mut query = pin!(self.workload.run(&connection, time));
            let finished = until(deadline, &mut query).await;
            if finished.is_err() && then == OnTimeout::Cancel {
                connection.cancel_token().cancel_query(NoTls).await?;
                _ = query.await;
            }
            finished
        };
        self.close_when_idle(&connection);
        if finished.is_err() && then == OnTimeout::Orphan {
            // The pool opens another connection. This one is kept only to learn when the server is done.
            let (abandoned, in_flight) = (Object::take(connection), self.log.tasks.enter());
            spawn_local(async move {
                let _counted = (running, in_flight);
                _ = abandoned.batch_execute("").await;
            });
        }
        match finished? {
            // A cancellation that comes late strikes the connection's next query.
            Err(error) if error.code() == Some(&SqlState::QUERY_CANCELED) => Err(Failure::TimedOut),
            result => Ok(result?),
        }
    }

    /// A client cannot see the pooler's line. But the query only sleeps, so the rest of its time was spent there.
    async fn query_through_pooler(
        &self,
        connection: &ClientWrapper,
        time: Time,
    ) -> Result<Duration, Failure> {
        let sent = Instant::now();
        let waited = self.workload.run(connection, time).await?.saturating_sub(duration(time));
        if waited > POOLER_OVERHEAD {
            self.log.awaiting_connection.add(sent..sent + waited);
        }
        self.log.running.add(sent + waited..Instant::now());
        Ok(duration(time))
    }

    fn draw(&self, time: Delay) -> Time {
        const P99_IN_SIGMAS: f64 = 2.326_348;
        let dice = &mut *self.dice.borrow_mut();
        match time {
            Delay::Constant(time) => time,
            Delay::Exponential { mean } => mean.scaled(dice.sample(Exp1)),
            Delay::LogNormal { p50, p99 } => {
                let sigmas: f64 = dice.sample(StandardNormal);
                p50.scaled((p99.as_secs() / p50.as_secs()).powf(sigmas / P99_IN_SIGMAS))
            }
            Delay::Uniform { min, max } => min + (max - min).scaled(dice.random()),
        }
    }
}
