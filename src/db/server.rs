//! A query's way: a place in its instance's pool, one in the pooler, a connection, and the cores.

use super::connections::{Connections, Grant};
use super::pool::Pool;
use super::rate_limit::RateLimit;
use crate::engine::{Cores, Delay, Id, Queue, Rng, Slab, Time, WaitingLine, uniform};

/// What the database is made of.
pub(crate) struct Hardware {
    pub pool_sizes: Vec<u32>,
    pub pool_timeout: Option<Time>,
    pub pooler: Option<u32>,
    pub max_connections: Option<u32>,
    pub idle_timeout: Option<Time>,
    pub rate_limit: Option<f64>,
    pub reconnect: Time,
    pub cores: u32,
    pub cpu_share: f64,
    /// The time alone on an idle server, for each kind of query.
    pub query_times: Vec<Delay>,
}

/// A timer that the database has set.
#[derive(Clone, Copy)]
pub(crate) enum Timer {
    CpuWorkDone(Id),
    QueryDone(Id),
    Refused(Id),
    /// The longest waiter of this pool may be out of time.
    PoolTimeout(u32),
}

/// How a query ended.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Answered {
        asked: Time,
        started: Time,
    },
    Failed,
    /// Its pool had none in time.
    NoConnection,
    /// The server had no more.
    Refused,
}

/// The load at one instant.
#[derive(Clone, Copy, Default)]
#[repr(C)] // Side by side, the two counts would be changed as one word, which stalls the CPU.
pub(crate) struct Load {
    pub running: u32,
    pub busy_cores: u32,
    pub waiting: u32,
    /// Queries that have ever got a connection.
    pub started: u64,
    /// The longest that a pool's line had gone without being empty when somebody left it, and since when.
    pub backlog: (Time, Time),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    /// It has its place in the pool, and waits for one in the pooler.
    InPooler,
    /// It has its places, and the server is opening the connection.
    Connecting,
    /// It has its places, and is about to hear that the server is full.
    Refused,
    OnCpu,
    Idling,
}

impl Stage {
    fn has_started(self) -> bool {
        matches!(self, Stage::OnCpu | Stage::Idling)
    }

    fn uses_cores(self) -> bool {
        matches!(self, Stage::Connecting | Stage::OnCpu)
    }
}

#[derive(Clone, Copy)]
struct Query {
    /// Who holds the connection and wants the answer. An orphan has neither.
    owner: Option<Id>,
    pool: u32,
    kind: u8,
    stage: Stage,
    is_over_limit: bool,
    asked: Time,
    started: Time,
    /// The part of its time that is not CPU work.
    idle: Time,
    /// When it would end if it had a core to itself.
    earliest_end: Time,
}

pub(crate) struct Database {
    hardware: Hardware,
    queries: Slab<Query>,
    /// The pooler comes last.
    pools: Vec<Pool>,
    pooler: Option<u32>,
    /// `None` if connections are unlimited and cost nothing to open.
    connections: Option<Connections>,
    rate_limit: Option<RateLimit>,
    cores: Cores,
    load: Load,
    orphans: usize,
    started_by_kind: Vec<u64>,
    rng: Rng,
    slowdown: f64,
    error_share: f64,
}

impl Database {
    pub fn new(hardware: Hardware, rng: Rng) -> Self {
        // A pooler that is larger than the server keeps its clients waiting, and does not refuse them.
        let pooler = hardware.pooler.map(|size| size.min(hardware.max_connections.unwrap_or(size)));
        let pools: Vec<Pool> = hardware.pool_sizes.iter().copied().chain(pooler).map(Pool::new).collect();
        let connections = (hardware.max_connections.is_some() || hardware.reconnect > Time::ZERO)
            .then(|| Connections::new(pools.len(), hardware.max_connections, hardware.idle_timeout));
        Database {
            queries: Slab::new(),
            pools,
            pooler: pooler.map(|_| hardware.pool_sizes.len() as u32),
            connections,
            rate_limit: hardware.rate_limit.map(RateLimit::new),
            cores: Cores::new(hardware.cores),
            load: Load::default(),
            orphans: 0,
            started_by_kind: vec![0; hardware.query_times.len()],
            rng,
            slowdown: 1.0,
            error_share: 0.0,
            hardware,
        }
    }

    /// Opens the connections that long use leaves to the pools that are `in_use`.
    pub fn grow_pools(&mut self, in_use: impl Fn(u32) -> bool, rng: &mut Rng) {
        let connects = |number| self.pooler.map_or(in_use(number), |pooler| pooler == number);
        let sizes = (0..).zip(&self.pools).map(|(number, pool)| if connects(number) { pool.size } else { 0 });
        if let Some(connections) = &mut self.connections {
            connections.grow(&sizes.collect::<Vec<_>>(), rng);
        }
    }

    /// The process with this pool has ended.
    pub fn close_idle(&mut self, pool: u32) {
        self.connections.iter_mut().for_each(|connections| connections.close_idle(pool));
    }

    /// Queries that start from now on are so many times slower, and this share of those that end fail.
    pub fn set_health(&mut self, slowdown: f64, error_share: f64) {
        (self.slowdown, self.error_share) = (slowdown, error_share);
    }

    #[inline]
    pub fn load(&self) -> Load {
        Load { busy_cores: self.cores.busy(), ..self.load }
    }

    /// Queries that run on although nobody waits for them.
    #[inline]
    pub fn orphans(&self) -> usize {
        self.orphans
    }

    /// The earliest that a query can end by itself. That is in the past for one that has yet to start.
    pub fn earliest_end(&self, query: Id) -> Time {
        self.queries[query].earliest_end
    }

    pub fn started_by_kind(&self) -> &[u64] {
        &self.started_by_kind
    }

    pub fn lines(&self) -> impl Iterator<Item = &WaitingLine> {
        self.pools.iter().map(|pool| &pool.line)
    }

    /// Asks `pool` for a connection, and then runs a query of this `kind` on it.
    #[inline]
    pub fn submit<E: Copy + From<Timer>>(
        &mut self,
        queue: &mut Queue<E>,
        owner: Id,
        pool: u32,
        kind: u8,
    ) -> Id {
        let now = queue.now();
        let (owner, stage) = (Some(owner), Stage::Waiting);
        let query = Query {
            owner,
            pool,
            kind,
            stage,
            is_over_limit: false,
            asked: now,
            started: now,
            idle: now,
            earliest_end: now,
        };
        let id = self.queries.insert(query);
        self.load.waiting += 1;
        let own = &mut self.pools[pool as usize];
        if own.enter(now, id) {
            self.admit(queue, id);
        } else if let Some(limit) = self.hardware.pool_timeout.filter(|_| !own.timer_set) {
            own.timer_set = true;
            queue.at(now + limit, Timer::PoolTimeout(pool).into());
        }
        id
    }

    /// Another `owner` wants the answer.
    pub fn hand_over(&mut self, id: Id, owner: Id) {
        self.queries[id].owner = Some(owner);
    }

    /// Handles a timer. If that ends a query that somebody waits for, says who and how.
    #[inline(always)]
    pub fn fire<E: Copy + From<Timer>>(
        &mut self,
        queue: &mut Queue<E>,
        timer: Timer,
    ) -> Option<(Id, Ending)> {
        match timer {
            Timer::QueryDone(id) => self.finish(queue, id),
            Timer::PoolTimeout(pool) => self.time_out(queue, pool),
            Timer::Refused(id) => {
                let owner = self.queries.get(id)?.owner;
                self.cancel(queue, id);
                Some((owner?, Ending::Refused))
            }
            Timer::CpuWorkDone(id) => {
                let stage = std::mem::replace(&mut self.queries.get_mut(id)?.stage, Stage::Idling);
                self.leave_cores(queue);
                if stage == Stage::Connecting {
                    self.start(queue, id);
                    return None;
                }
                if self.queries[id].idle == Time::ZERO {
                    return self.finish(queue, id);
                }
                self.idle(queue, id);
                None
            }
        }
    }

    /// Stops a query wherever it is.
    pub fn cancel<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, id: Id) {
        let Some(query) = self.queries.remove(id) else { return };
        if query.stage.has_started() {
            self.load.running -= 1;
        } else {
            self.load.waiting -= 1;
        }
        if query.stage.uses_cores() {
            self.leave_cores(queue);
        }
        match query.stage {
            Stage::Waiting => return self.leave_line(queue.now(), query.pool),
            Stage::InPooler => {
                self.leave_line(queue.now(), self.connecting_pool(query.pool));
                return self.leave_pool(queue, query.pool);
            }
            Stage::Refused => {}
            Stage::Connecting => self.connections.iter_mut().for_each(Connections::close),
            Stage::OnCpu | Stage::Idling => self.put_back(queue.now(), query.pool),
        }
        self.release(queue, query.pool);
    }

    /// Closes a query's connection without telling the server, which works on. The next load opens another.
    pub fn abandon<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, id: Id) {
        let query = &mut self.queries[id];
        if !query.stage.has_started() {
            return self.cancel(queue, id);
        }
        query.owner = None;
        self.orphans += 1;
        let pool = query.pool;
        self.release(queue, pool);
    }

    /// Panics unless every connection is accounted for, and so many queries are `awaited`.
    pub fn audit(&self, awaited: usize) {
        let count =
            |is: &dyn Fn(&Query) -> bool| self.queries.iter().filter(|(_, query)| is(query)).count() as u32;
        let mut free: Vec<u32> = self.pools.iter().map(|pool| pool.size).collect();
        for (_, query) in
            self.queries.iter().filter(|(_, query)| query.owner.is_some() && query.stage != Stage::Waiting)
        {
            let in_pooler = self.pooler.filter(|_| query.stage != Stage::InPooler);
            in_pooler.into_iter().chain([query.pool]).for_each(|pool| free[pool as usize] -= 1);
        }
        assert!(self.pools.iter().map(|pool| pool.free).eq(free), "pools");
        assert_eq!(
            (self.queries.len(), count(&|query| query.owner.is_none()) as usize),
            (awaited + self.orphans, self.orphans)
        );
        assert_eq!(count(&|query| query.stage.has_started()), self.load.running, "running");
        assert_eq!((self.load.running + self.load.waiting) as usize, self.queries.len(), "waiting");
        if let Some(connections) = &self.connections {
            connections.audit(self.load.running + count(&|query| query.stage == Stage::Connecting));
        }
    }

    /// The pool that holds the server's connections for the queries of `pool`.
    #[inline]
    fn connecting_pool(&self, pool: u32) -> u32 {
        self.pooler.unwrap_or(pool)
    }

    /// A query has its place in its instance's pool.
    #[inline(always)]
    fn admit<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, id: Id) {
        if self.pooler.is_none_or(|pooler| self.pools[pooler as usize].enter(queue.now(), id)) {
            self.connect(queue, id);
        } else {
            self.queries[id].stage = Stage::InPooler;
        }
    }

    /// A query has all its places.
    #[inline(always)]
    fn connect<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, id: Id) {
        let pool = self.connecting_pool(self.queries[id].pool);
        match self.connections.as_mut().map(|connections| connections.take(queue.now(), pool)) {
            Some(Grant::Refused) => {
                self.queries[id].stage = Stage::Refused;
                queue.after_constant(Time::ZERO, Timer::Refused(id).into());
            }
            Some(Grant::New) if self.hardware.reconnect > Time::ZERO => {
                self.queries[id].stage = Stage::Connecting;
                self.join_cores(queue, id, self.hardware.reconnect);
            }
            _ => self.start(queue, id),
        }
    }

    #[inline(always)]
    fn start<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, id: Id) {
        self.load.waiting -= 1;
        self.load.running += 1;
        self.load.started += 1;
        let query = &mut self.queries[id];
        self.started_by_kind[query.kind as usize] += 1;
        query.is_over_limit = self.rate_limit.as_mut().is_some_and(|limit| !limit.admits(queue.now()));
        let slowdown = if query.is_over_limit { 0.0 } else { self.slowdown };
        let time = self.hardware.query_times[query.kind as usize].draw(&mut self.rng).scaled(slowdown);
        let work =
            if self.hardware.cpu_share > 0.0 { time.scaled(self.hardware.cpu_share) } else { Time::ZERO };
        (query.started, query.idle, query.earliest_end) = (queue.now(), time - work, queue.now() + time);
        if work == Time::ZERO {
            query.stage = Stage::Idling;
            return self.idle(queue, id);
        }
        query.stage = Stage::OnCpu;
        self.join_cores(queue, id, work);
    }

    #[inline(always)]
    fn idle<E: Copy + From<Timer>>(&self, queue: &mut Queue<E>, id: Id) {
        let (query, done) = (&self.queries[id], Timer::QueryDone(id).into());
        match self.hardware.query_times[query.kind as usize] {
            Delay::Constant(_) => queue.after_constant(query.idle, done),
            _ => queue.at(queue.now() + query.idle, done),
        }
    }

    #[inline]
    fn join_cores<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, id: Id, work: Time) {
        if self.cores.join(queue.now(), id, work) {
            self.reschedule_cores(queue);
        }
    }

    fn leave_cores<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>) {
        self.cores.leave(queue.now());
        self.reschedule_cores(queue);
    }

    fn reschedule_cores<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>) {
        let is_sharing = |id| self.queries.get(id).is_some_and(|query| query.stage.uses_cores());
        if let Some((at, id)) = self.cores.next_done(is_sharing) {
            queue.set_movable(at, Timer::CpuWorkDone(id).into());
        }
    }

    #[inline(always)]
    fn finish<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, id: Id) -> Option<(Id, Ending)> {
        let Query { owner, pool, asked, started, is_over_limit, .. } = self.queries.remove(id)?;
        self.load.running -= 1;
        let Some(owner) = owner else {
            self.orphans -= 1;
            self.connections.iter_mut().for_each(Connections::close);
            return None;
        };
        self.put_back(queue.now(), pool);
        self.release(queue, pool);
        let failed = is_over_limit || (self.error_share > 0.0 && uniform(&mut self.rng) < self.error_share);
        Some((owner, if failed { Ending::Failed } else { Ending::Answered { asked, started } }))
    }

    #[inline(always)]
    fn put_back(&mut self, now: Time, pool: u32) {
        let pool = self.connecting_pool(pool);
        self.connections.iter_mut().for_each(|connections| connections.put_back(now, pool));
    }

    /// Gives up all the places of a query from `pool`.
    #[inline(always)]
    fn release<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, pool: u32) {
        if let Some(next) = self.pooler.and_then(|pooler| self.pass_on(queue.now(), pooler)) {
            self.connect(queue, next);
        }
        self.leave_pool(queue, pool);
    }

    #[inline(always)]
    fn leave_pool<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, pool: u32) {
        if let Some(next) = self.pass_on(queue.now(), pool) {
            self.admit(queue, next);
        }
    }

    /// Gives up a place in a pool or the pooler. Returns the waiter who gets it.
    #[inline(always)]
    fn pass_on(&mut self, now: Time, pool: u32) -> Option<Id> {
        self.note_backlog(now, pool);
        self.pools[pool as usize].leave(|id| self.queries.get(id).is_some())
    }

    fn leave_line(&mut self, now: Time, pool: u32) {
        self.note_backlog(now, pool);
        self.pools[pool as usize].line.note_departure(|id| self.queries.get(id).is_some());
    }

    #[inline]
    fn note_backlog(&mut self, now: Time, pool: u32) {
        if let Some(since) = self.pools[pool as usize].line.occupied_since()
            && now - since > self.load.backlog.0
        {
            self.load.backlog = (now - since, since);
        }
    }

    fn time_out<E: Copy + From<Timer>>(&mut self, queue: &mut Queue<E>, pool: u32) -> Option<(Id, Ending)> {
        let limit = self.hardware.pool_timeout?;
        let longest_waiter =
            |db: &Self| db.pools[pool as usize].line.first().map(|id| (id, db.queries[id].asked + limit));
        let late = longest_waiter(self).filter(|(_, deadline)| *deadline <= queue.now());
        let owner = late.and_then(|(id, _)| {
            let owner = self.queries[id].owner;
            self.cancel(queue, id);
            owner
        });
        match longest_waiter(self) {
            Some((_, deadline)) => queue.at(deadline, Timer::PoolTimeout(pool).into()),
            None => self.pools[pool as usize].timer_set = false,
        }
        Some((owner?, Ending::NoConnection))
    }
}
