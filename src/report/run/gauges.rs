//! What a chart can show of a timeline.

use crate::report::chart::{Axis, Scale};
use crate::report::number;
use crate::simulation::{Bucket, Level};

pub(super) struct Gauge {
    pub title: &'static str,
    pub unit: &'static str,
    kind: Kind,
    /// Its worst value in a bucket.
    pub height: fn(&Bucket) -> f64,
    /// Its mean in a bucket that is so many seconds wide.
    pub mean: fn(&Bucket, &Level, f64) -> f64,
}

#[derive(PartialEq)]
enum Kind {
    Count,
    Rate,
    Latency,
    /// A percentage, of which more is worse.
    Load,
    /// A percentage, of which less is worse.
    Success,
}

pub(super) const HIT_RATIO: Gauge = Gauge {
    title: "Hit ratio in each second",
    unit: "% hits",
    kind: Kind::Success,
    height: |bucket| bucket.hit_ratio.map_or(f64::NAN, |share| share * 100.0),
    mean: |_, level, _| 100.0 * level.hits / level.lookups,
};
pub(super) const REDIS: Gauge = Gauge {
    title: "Redis's busiest shard, in each second",
    unit: "% of capacity",
    kind: Kind::Load,
    height: |bucket| bucket.cache_load * 100.0,
    mean: |_, level, width| 100.0 * level.cache_load / width,
};
pub(super) const RATE: Gauge = Gauge {
    title: "Requests a second",
    unit: "a second",
    kind: Kind::Rate,
    height: |bucket| bucket.rps,
    mean: |_, level, width| level.requests / width,
};
pub(super) const LOADS: Gauge = Gauge {
    title: "Loads, running or waiting for a connection",
    unit: "loads",
    kind: Kind::Count,
    height: |bucket| f64::from(bucket.db_running) + f64::from(bucket.pool_waiting),
    mean: |_, level, width| (level.db_running + level.pool_waiting) / width,
};
pub(super) const RUNNING: Gauge = Gauge {
    title: "Queries running",
    unit: "queries",
    kind: Kind::Count,
    height: |bucket| bucket.db_running.into(),
    mean: |_, level, width| level.db_running / width,
};
pub(super) const WAITING: Gauge = Gauge {
    title: "Waiting for a connection",
    unit: "loads",
    kind: Kind::Count,
    height: |bucket| bucket.pool_waiting.into(),
    mean: |_, level, width| level.pool_waiting / width,
};
pub(super) const HELD_UP: Gauge = Gauge {
    title: "Waiting for a lock, a load or a worker",
    unit: "requests",
    kind: Kind::Count,
    height: |bucket| bucket.app_waiting.into(),
    mean: |_, level, width| level.app_waiting / width,
};
pub(super) const CPU: Gauge = Gauge {
    title: "Database CPU in each second",
    unit: "% of cores",
    kind: Kind::Load,
    height: |bucket| bucket.db_cpu * 100.0,
    mean: |_, level, width| 100.0 * level.db_cpu / width,
};
pub(super) const P99: Gauge = Gauge {
    title: "p99 in each second",
    unit: "ms (p99)",
    kind: Kind::Latency,
    height: |bucket| if bucket.rps > 0.0 { bucket.p99_ms } else { f64::NAN },
    mean: |_, level, _| level.p99_ms / level.busy_s,
};
pub(super) const FAILED: Gauge = Gauge {
    title: "Failed requests in each second",
    unit: "a second",
    kind: Kind::Count,
    height: |bucket| bucket.failed_in_a_second as f64,
    mean: |bucket, _, width| bucket.failed as f64 / width,
};

impl Gauge {
    /// An axis that covers these heights.
    pub fn axis(&self, heights: impl Iterator<Item = f64>) -> Axis {
        let even = Axis::new(self.unit, Scale::Linear);
        match self.kind {
            Kind::Count => {
                Axis::new(self.unit, Scale::LogFromZero).between(0.0, 1.6 * heights.fold(1.0, f64::max))
            }
            Kind::Latency => latency_axis(self.unit, heights),
            Kind::Rate => even.between(0.0, 1.05 * heights.fold(1.0, f64::max)),
            Kind::Load => even.between(0.0, 1.05 * heights.fold(100.0, f64::max)),
            Kind::Success => {
                // A fall from 99% to 95% is five times the misses, and must be seen.
                let low = (heights.fold(90.0, f64::min) / 10.0).floor() * 10.0;
                even.between(low, 100.0 + (100.0 - low) / 20.0)
            }
        }
    }

    /// The worst of these heights, as text.
    pub fn worst(&self, heights: impl Iterator<Item = f64>) -> String {
        let worse = if self.kind == Kind::Success { f64::min } else { f64::max };
        let Some(worst) = heights.filter(|height| !height.is_nan()).reduce(worse) else {
            return "none".into();
        };
        match self.kind {
            Kind::Count | Kind::Rate => number(worst),
            Kind::Latency => number(worst) + " ms",
            Kind::Load | Kind::Success => number((worst * 10.0).round() / 10.0) + "%",
        }
    }
}

/// At least one power of ten, so that a small difference looks small. It has a zero only if a latency is zero.
pub(super) fn latency_axis(label: &str, latencies: impl Iterator<Item = f64>) -> Axis {
    let (low, high) = latencies.fold((f64::MAX, 0.0_f64), |(low, high), ms| (low.min(ms), high.max(ms)));
    if low > 0.0 && high > 0.0 {
        Axis::new(label, Scale::Log).between(low / 1.4, high.max(low * 7.0) * 1.6)
    } else {
        Axis::new(label, Scale::LogFromZero).between(0.0, high.max(1.0) * 1.6)
    }
}
