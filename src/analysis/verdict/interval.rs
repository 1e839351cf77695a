//! A total that chance has a part in, and how far it may be from its true mean.

use statrs::distribution::{ContinuousCDF, Gamma};
use std::ops::Add;

/// A figure with its bounds. Each bound holds with 95% confidence.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// What was seen.
    pub estimate: f64,
    /// The true value is at least this.
    pub low: f64,
    /// The true value is at most this.
    pub high: f64,
}

/// A sum of amounts that came at random, with its variance.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Total {
    pub sum: f64,
    pub variance: f64,
}

impl Total {
    pub fn times(self, factor: f64) -> Total {
        Total { sum: self.sum * factor, variance: self.variance * factor * factor }
    }

    /// It is taken for a Poisson count of equal lumps, with the same sum and variance. For a plain count, these are
    /// the exact bounds. `unseen` is the size of a lump if none has come.
    pub fn interval(self, unseen: f64) -> Interval {
        if self.sum > 0.0 && self.variance * 1e6 < self.sum * self.sum {
            // With a million lumps the law is normal, and the gamma quantile is slow to find.
            let margin = 1.645 * self.variance.sqrt();
            return Interval { estimate: self.sum, low: self.sum - margin, high: self.sum + margin };
        }
        let lump = if self.sum > 0.0 { self.variance / self.sum } else { unseen };
        let lumps = if self.sum > 0.0 { self.sum / lump } else { 0.0 };
        let quantile = |shape, share| Gamma::new(shape, 1.0).map_or(0.0, |law| law.inverse_cdf(share)) * lump;
        Interval { estimate: self.sum, low: quantile(lumps, 0.05), high: quantile(lumps + 1.0, 0.95) }
    }
}

impl Add for Total {
    type Output = Total;
    fn add(self, other: Total) -> Total {
        Total { sum: self.sum + other.sum, variance: self.variance + other.variance }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_count_gets_the_exact_poisson_bounds() {
        // Half the quantiles of the chi-squared law, with 2k and 2k + 2 degrees of freedom.
        for (count, low, high) in [(0.0, 0.0, 2.996), (1.0, 0.0513, 4.744), (10.0, 5.425, 16.962)] {
            let interval = Total { sum: count, variance: count }.interval(1.0);
            assert!((interval.low - low).abs() < 1e-3 && (interval.high - high).abs() < 1e-3, "{interval:?}");
        }
    }
}
