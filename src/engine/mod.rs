//! The discrete-event kernel: a clock, a queue, tasks, servers and random streams. It knows nothing of caches.

mod calendar;
mod cores;
mod delay;
mod fifo;
mod line;
mod queue;
mod random;
mod server;
mod slab;
mod tasks;
mod time;

pub(crate) use calendar::Calendar;
pub(crate) use cores::Cores;
pub use delay::Delay;
pub(crate) use line::WaitingLine;
pub(crate) use queue::Queue;
pub(crate) use random::{Rng, Streams, exponential, uniform};
pub(crate) use server::FifoServer;
pub(crate) use slab::{Id, Slab};
pub(crate) use tasks::{TaskPool, Tasks};
pub(crate) use time::parse_decimal;
pub use time::{Time, days, hours, micros, mins, ms, secs};

/// The fractions of its multiples are spread evenly from 0 to 1, however many are taken.
pub(crate) const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
