//! How far a prediction is from a measurement of the real system.

use super::Estimate;
use crate::scenario::Metric;
use statrs::statistics::{Data, Median};

/// One figure, as predicted and as measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Agreement {
    /// Which figure.
    pub metric: Metric,
    /// Over the simulated runs.
    pub predicted: Estimate,
    /// Over the real runs.
    pub measured: Estimate,
}

impl Agreement {
    /// The figures that the simulator's accuracy is stated for.
    pub const METRICS: [Metric; 7] = {
        use Metric::*;
        [DbQueries, Failed, PeakPoolWaiting, MeanMs, P99Ms, WorstP99Ms, Outdated]
    };
    /// Enough that a prediction's own noise is small beside that of a few real runs.
    pub const SIMULATED_RUNS: u32 = 200;
    /// The most that the median error may be.
    pub const MEDIAN_TARGET: f64 = 0.03;
    /// The most that any one error may be, unless it is within the [noise](Agreement::noise).
    pub const WORST_TARGET: f64 = 0.1;
    /// A latency under this many milliseconds is mostly the load generator's own overhead.
    pub const FLOOR_MS: f64 = 5.0;

    /// None if the figure was not measured, or if both sides are too small to compare: under `FLOOR_MS` for a latency,
    /// and under 1 for anything else.
    pub fn of(metric: Metric, predicted: Estimate, measured: Estimate) -> Option<Agreement> {
        let floor = if metric.unit() == "ms" { Agreement::FLOOR_MS } else { 1.0 };
        (!measured.mean.is_nan() && predicted.mean.max(measured.mean) >= floor).then_some(Agreement {
            metric,
            predicted,
            measured,
        })
    }

    /// By what share of the measured mean the prediction is higher.
    pub fn error(&self) -> f64 {
        self.predicted.mean / self.measured.mean - 1.0
    }

    /// How far chance alone may move the measured mean: three standard errors, in the figure's unit.
    ///
    /// A few real runs often understate their spread, so the simulated runs' is taken if it is larger.
    pub fn noise(&self) -> f64 {
        3.0 * self.measured.deviation.max(self.predicted.deviation) / (self.measured.runs as f64).sqrt()
    }

    /// Whether the error is over [`WORST_TARGET`](Agreement::WORST_TARGET) and beyond the noise.
    pub fn is_miss(&self) -> bool {
        self.error().abs() > Agreement::WORST_TARGET
            && (self.predicted.mean - self.measured.mean).abs() > self.noise()
    }

    /// The median size of these errors.
    pub fn median_error<'a>(all: impl IntoIterator<Item = &'a Agreement>) -> f64 {
        Data::new(all.into_iter().map(|each| each.error().abs()).collect::<Vec<_>>()).median()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agreement(metric: Metric, predicted: f64, measured: [f64; 2]) -> Option<Agreement> {
        Agreement::of(metric, Estimate::of([predicted]), Estimate::of(measured))
    }

    #[test]
    fn a_miss_is_both_large_and_beyond_the_noise() {
        let queries = |predicted, measured| agreement(Metric::DbQueries, predicted, measured).unwrap();
        let all =
            [queries(109.0, [100.0, 100.0]), queries(80.0, [90.0, 110.0]), queries(60.0, [90.0, 110.0])];
        assert_eq!(all.map(|each| each.is_miss()), [false, false, true]);
        assert!((all[1].noise() - 30.0).abs() < 1e-9);
        assert!((Agreement::median_error(&all) - 0.2).abs() < 1e-9);
    }

    #[test]
    fn a_figure_is_left_out_only_if_both_sides_are_too_small() {
        assert_eq!(agreement(Metric::Failed, 0.0, [0.0, 1.0]), None);
        assert_eq!(agreement(Metric::MeanMs, 1.0, [4.0, 4.0]), None);
        assert!(agreement(Metric::Failed, 3.0, [0.0, 0.0]).unwrap().is_miss());
        assert!(agreement(Metric::MeanMs, 1.0, [6.0, 6.0]).unwrap().is_miss());
    }
}
