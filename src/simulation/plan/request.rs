//! One kind of request: a read of one key of a class, or a page.

use super::class::ClassPlan;
use crate::engine::{Delay, Time};
use crate::traffic::Rate;

pub struct RequestPlan {
    /// How many keys of each class it reads, in order.
    pub reads: Vec<(u8, u32)>,
    pub is_page: bool,
    pub is_serial: bool,
    /// Whether its reads of one class are sent together, and share a query.
    pub is_batch: bool,
    /// Its time on the worker after its reads.
    pub work: Option<Delay>,
    /// Before `traffic.scale` and events.
    pub rate: Rate,
    /// With `traffic.scale` and without bursts, over the run and in the time before it.
    pub mean_rps: f64,
    pub past_rps: f64,
    /// Whether it replays a trace's absent keys. They may come in bursts that its `rate` does not show.
    pub is_absent_trace: bool,
    /// Whether its plain hits on hot keys are skipped.
    pub is_skipped: bool,
}

impl RequestPlan {
    pub(super) fn new(reads: Vec<(u8, u32)>, planned: Rate, scale: f64, duration: Time) -> Self {
        let mean_rps = planned.expected(Time::ZERO, duration) / duration.as_secs() * scale;
        let first_rps = planned.rps_at(Time::ZERO) * scale;
        let past_rps = if first_rps > 0.0 { first_rps } else { mean_rps };
        RequestPlan {
            reads,
            is_page: false,
            is_serial: false,
            is_batch: false,
            work: None,
            rate: planned,
            mean_rps,
            past_rps,
            is_absent_trace: false,
            is_skipped: false,
        }
    }

    /// The class of each of its reads.
    pub fn classes(&self) -> impl Iterator<Item = u8> {
        self.reads.iter().flat_map(|(class, count)| std::iter::repeat_n(*class, *count as usize))
    }

    /// What it costs, in reads a second, to generate its reads of this class. Each brings its whole request along.
    pub fn cost_of_reading(&self, class: u8) -> f64 {
        self.mean_rps * (self.classes().filter(|own| *own == class).count() * self.classes().count()) as f64
    }

    /// How long its reads take if all are plain hits.
    pub fn read_time(&self, classes: &[ClassPlan<'_>]) -> Time {
        self.reads.iter().fold(Time::ZERO, |sum, (class, count)| {
            let one = classes[usize::from(*class)].hit_latency();
            match (self.is_serial, self.is_batch) {
                (false, _) => sum.max(one),
                (true, true) => sum + one,
                (true, false) => sum + one * i64::from(*count),
            }
        })
    }

    /// The same with its work, on average.
    pub fn hit_latency(&self, classes: &[ClassPlan<'_>]) -> Time {
        self.read_time(classes) + self.work.map_or(Time::ZERO, Delay::mean)
    }

    /// Whether every request of plain hits takes the same time, and beats the client's `timeout`. A burst of them might not.
    pub fn has_alike_hits(&self, classes: &[ClassPlan<'_>], timeout: Option<Time>) -> bool {
        matches!(self.work, None | Some(Delay::Constant(_)))
            && !self.is_absent_trace
            && timeout.is_none_or(|timeout| self.hit_latency(classes) < timeout)
    }
}
