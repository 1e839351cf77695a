//! Everything that happens in one run, as it happens.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::ready;
use std::ops::Range;
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, SystemTime};
use tokio::time::Instant;

/// Why a request got no value.
#[derive(Clone, Debug)]
pub enum Failure {
    /// Or was refused, as the scenario provides for.
    TimedOut,
    /// A server has failed, which voids the run.
    Broken(String),
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Failure {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        Failure::Broken(format!("{error}{cause}"))
    }
}

/// How a request got its value.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    Hit,
    /// So long past its expiry.
    Stale(Duration),
    Loaded,
    Waited,
}

pub struct Request {
    pub due: Instant,
    /// How late the generator was with it.
    pub lag: Duration,
    /// When it ended and, unless it failed, how.
    pub end: Option<(Instant, Option<Outcome>)>,
}

/// How many there are of something, with every change.
#[derive(Clone, Default)]
pub struct Gauge {
    level: Rc<Cell<u32>>,
    steps: Rc<RefCell<Vec<(Instant, i32)>>>,
}

/// Counts in its gauge until it is dropped.
pub struct Counted(Gauge);

impl Gauge {
    pub fn enter(&self) -> Counted {
        self.step(1);
        Counted(self.clone())
    }

    /// Counts one more in a `span` that is over.
    pub fn add(&self, span: Range<Instant>) {
        self.steps.borrow_mut().extend([(span.start, 1), (span.end, -1)]);
    }

    /// Counts only if `work` has to wait.
    pub async fn while_pending<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        tokio::select! {
            biased;
            at_once = &mut work => at_once,
            () = ready(()) => {
                let _waiting = self.enter();
                work.await
            }
        }
    }

    pub fn level(&self) -> u32 {
        self.level.get()
    }

    /// Each new level, with its time.
    pub fn changes(&self) -> Vec<(Instant, u32)> {
        let (mut steps, mut level) = (self.steps.borrow().clone(), 0u32);
        steps.sort_by_key(|(at, _)| *at);
        let change = |(at, step)| {
            level = level.saturating_add_signed(step);
            (at, level)
        };
        steps.into_iter().map(change).collect()
    }

    fn step(&self, step: i32) {
        self.level.update(|level| level.saturating_add_signed(step));
        self.steps.borrow_mut().push((Instant::now(), step));
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.step(-1);
    }
}

#[derive(Default)]
pub struct Log {
    /// Requests and background work.
    pub tasks: Gauge,
    pub running: Gauge,
    pub awaiting_connection: Gauge,
    pub awaiting_worker: Gauge,
    /// Requests that wait for a worker, a lock or another's load.
    pub awaiting_app: Gauge,
    pub requests: RefCell<Vec<Request>>,
    /// When each key was written.
    writes: RefCell<HashMap<u32, Vec<SystemTime>>>,
    /// First reads that got a value older than a write. Without a lock, no other read serves a value.
    pub outdated: Cell<u64>,
    pub attempts: Cell<u64>,
    pub cache_commands: Cell<u64>,
    /// The share of the database's cores in use, for each second from the first arrival.
    pub db_cpu: RefCell<Vec<f64>>,
    pub is_closed: Cell<bool>,
    pub breakage: RefCell<Option<String>>,
}

impl Log {
    /// Returns the request's ticket.
    pub fn arrive(&self, due: Instant) -> usize {
        let mut requests = self.requests.borrow_mut();
        requests.push(Request { due, lag: due.elapsed(), end: None });
        requests.len() - 1
    }

    pub fn answer(&self, ticket: usize, outcome: Option<Outcome>) {
        self.requests.borrow_mut()[ticket].end = Some((Instant::now(), outcome));
    }

    /// The outcome, if there is one. A failure of a server is kept, and ends the run.
    pub fn unless_broken(&self, answer: Result<Outcome, Failure>) -> Option<Outcome> {
        if let Err(Failure::Broken(cause)) = &answer {
            self.breakage.borrow_mut().get_or_insert_with(|| cause.clone());
        }
        answer.ok()
    }

    pub fn note_write(&self, key: u32) {
        self.writes.borrow_mut().entry(key).or_default().push(SystemTime::now());
    }

    /// A request that `began` then is served the row as it stood at `as_of`.
    pub fn note_served(&self, key: u32, as_of: SystemTime, began: SystemTime) {
        let writes = self.writes.borrow();
        let last = writes.get(&key).and_then(|writes| writes.iter().rfind(|at| **at <= began));
        self.outdated.update(|count| count + u64::from(last.is_some_and(|at| as_of < *at)));
    }

    pub fn count_attempt(&self) {
        self.attempts.update(|count| count + 1);
    }

    pub fn count_cache_command(&self) {
        self.cache_commands.update(|count| count + 1);
    }

    /// Whether arrivals have stopped.
    pub fn is_closed(&self) -> bool {
        self.is_closed.get()
    }
}
