//! Following a job from another thread, and stopping it.

use crate::engine::Time;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// An estimate of the time left needs so many finished runs.
const RUNS_FOR_AN_ESTIMATE: u64 = 100;

/// Shows how far a job has come, and cancels it. Clones share one job, so keep one on another thread.
///
/// ```
/// use stampede_sim::analysis::{Control, run_with};
///
/// let control = Control::new();
/// control.cancel_after(std::time::Duration::from_secs(600));
/// run_with(&stampede_sim::Scenario::flash_sale(), 1..=1, &control)?;
/// assert_eq!(control.progress().share, Some(1.0));
/// # Ok::<(), stampede_sim::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: Arc<AtomicBool>,
    deadline: OnceLock<Instant>,
    state: Mutex<State>,
}

/// What the runner has told so far.
#[derive(Debug, Default)]
pub(super) struct State {
    pub phase: String,
    pub done: u64,
    pub announced: u64,
    /// Whether more runs may be announced, as in a search.
    pub is_open_ended: bool,
    /// Since when cheap and costly runs have come mixed, so that the pace so far predicts the rest.
    pub is_even_since: Option<Instant>,
    /// Oldest first.
    pub running: Vec<Arc<Running>>,
}

/// A run in progress.
#[derive(Debug)]
pub(super) struct Running {
    pub strategy: String,
    pub duration: Time,
    pub now: Mutex<Time>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Control {
    /// For a job that has not begun.
    pub fn new() -> Control {
        Control::default()
    }

    /// Stops the job soon. It returns an error that [is_cancelled](crate::Error::is_cancelled), unless it
    /// has a result so far to give.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// The flag that [`cancel`](Control::cancel) sets, for a signal handler.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0.is_cancelled)
    }

    /// Cancels the job once `budget` has passed. Only the first call counts.
    pub fn cancel_after(&self, budget: Duration) {
        if let Some(deadline) = Instant::now().checked_add(budget) {
            _ = self.0.deadline.set(deadline);
        }
    }

    /// Whether it was cancelled, or its budget is spent.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed) || self.0.deadline.get().is_some_and(|at| Instant::now() >= *at)
    }

    /// How far the job has come.
    pub fn progress(&self) -> Progress {
        let state = self.state();
        let total = Some(state.announced).filter(|total| !state.is_open_ended && *total > 0);
        let shares = state
            .running
            .iter()
            .map(|run| (locked(&run.now).as_secs() / run.duration.as_secs()).clamp(0.0, 1.0));
        let worked = state.done as f64 + shares.sum::<f64>();
        let share = total.map(|total| (worked / total as f64).min(1.0));
        let since = state.is_even_since.filter(|_| state.done >= RUNS_FOR_AN_ESTIMATE);
        let time_left = since.zip(share).map(|(since, share)| since.elapsed().mul_f64(1.0 / share - 1.0));
        let longest_run =
            state.running.first().map(|run| (run.strategy.clone(), *locked(&run.now), run.duration));
        Progress { phase: state.phase.clone(), done: state.done, total, share, time_left, longest_run }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0.state)
    }
}

/// How far a job has come. It prints as one line.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing, such as which candidate it tries. Empty for a job with one phase.
    pub phase: String,
    /// How many runs are finished.
    pub done: u64,
    /// How many there are. A search does not know.
    pub total: Option<u64>,
    /// The share of them that is done, with the runs in progress.
    pub share: Option<f64>,
    /// Known only where the runs so far are a fair sample of the rest, as in a sweep.
    pub time_left: Option<Duration>,
    /// The strategy, simulated time and duration of the run that has been going longest.
    longest_run: Option<(String, Time, Time)>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.phase.is_empty() {
            write!(f, "{}: ", self.phase)?;
        }
        match self.total {
            Some(total) => write!(f, "{} of {total} runs done", self.done)?,
            None => write!(f, "{} runs done", self.done)?,
        }
        if let Some(left) = self.time_left {
            write!(f, ", about {} left", roughly(left.into()))?;
        }
        match &self.longest_run {
            Some((strategy, now, duration)) if now > duration => write!(f, "; {strategy} is draining"),
            Some((strategy, now, duration)) if *now > Time::ZERO => {
                write!(f, "; {strategy} is at {} of {}", roughly(*now), roughly(*duration))
            }
            Some((strategy, ..)) => write!(f, "; running {strategy}"),
            None => Ok(()),
        }
    }
}

fn roughly(time: Time) -> String {
    match time.as_secs() {
        seconds @ ..120.0 => format!("{seconds:.0}s"),
        seconds @ ..7200.0 => format!("{:.0}m", seconds / 60.0),
        seconds => format!("{:.1}h", seconds / 3600.0),
    }
}
