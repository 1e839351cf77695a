//! Figures as people read them.

use super::Metric;

/// Whole numbers in full with separators, and smaller ones to three digits: `29,538`, `12.3`, `0.025`.
pub fn number(value: f64) -> String {
    if value.abs() < 100.0 || !value.is_finite() {
        let decimals = (2.0 - value.abs().log10().floor()).clamp(1.0, 9.0) as usize;
        return format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into();
    }
    let digits = format!("{:.0}", value.abs()).into_bytes();
    let groups: Vec<_> = digits.rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
}

/// `1 run`, `1,200 runs`.
pub(crate) fn count(how_many: impl Into<f64>, noun: &str) -> String {
    let how_many = how_many.into();
    format!("{} {noun}{}", number(how_many), if how_many == 1.0 { "" } else { "s" })
}

/// A figure with its unit: `2,500 ms`, `31.3 s`, `98%`.
pub fn figure(metric: Metric, value: f64) -> String {
    match metric.unit() {
        "" | "%" => bare(metric, value),
        unit => format!("{} {unit}", bare(metric, value)),
    }
}

/// A figure without a unit of time, for where a neighbour has it.
pub(crate) fn bare(metric: Metric, value: f64) -> String {
    // Near 100% the rest is what matters, so two digits of that are kept. A busy CPU has no such rest.
    if metric.is_share() && metric != Metric::PeakDbCpu && (0.99..1.0).contains(&value) {
        let decimals = (-1.0 - (1.0 - value).log10().floor()).min(9.0) as usize;
        return format!("{:.decimals$}", value * 100.0)
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_string()
            + "%";
    }
    let sign = if metric.unit() == "%" { "%" } else { "" };
    format!("{}{sign}", number(value * to_shown_unit(metric)))
}

/// What a figure is multiplied by to be shown.
pub(crate) fn to_shown_unit(metric: Metric) -> f64 {
    if metric.unit() == "%" { 100.0 } else { 1.0 }
}

/// A metric's name in a heading or a sentence, without its unit.
pub fn title(metric: Metric) -> String {
    match metric {
        Metric::WorstP99Ms => "worst 1 s p99".into(),
        Metric::PeakDbRunning => "peak running".into(),
        Metric::PeakPoolWaiting => "peak waiting".into(),
        Metric::PeakDbCpu => "peak CPU".into(),
        Metric::DbQueries => "queries".into(),
        Metric::MeanMs => "mean latency".into(),
        Metric::MaxMs => "max latency".into(),
        Metric::P999Ms => "p99.9".into(),
        other => other.name().trim_end_matches("_ms").trim_end_matches("_s").replace('_', " "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_to_what_can_be_read() {
        let values = [0.0, 10.0, 12.34, 99.99, 0.025, -1234.5678, 29_538.4];
        assert_eq!(values.map(number), ["0", "10", "12.3", "100", "0.025", "-1,235", "29,538"]);
        assert_eq!(figure(Metric::PeakDbCpu, 0.125), "12.5%");
        let ratios = [0.99, 0.995, 0.9997, 0.999_996_4, 1.0].map(|ratio| figure(Metric::HitRatio, ratio));
        assert_eq!(ratios, ["99%", "99.5%", "99.97%", "99.99964%", "100%"]);
        assert_eq!(figure(Metric::FailedShare, 0.9997), "99.97%");
        assert_eq!(figure(Metric::Hits, 3.0), "3");
    }
}
