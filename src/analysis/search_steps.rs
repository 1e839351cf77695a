//! The values among which `breakpoint` looks for an edge, from easy to hard.

use super::sweep::{Unit, Vary};
use super::to_digits;
use crate::error::{Error, Result};
use crate::scenario::{Override, Scenario};

/// Neighbouring rates are about 2.4% apart.
const RATES_IN_A_DECADE: f64 = 96.0;

pub(super) struct SearchSteps {
    /// Each as a number, and as the change that gives it.
    pub values: Vec<(f64, Override)>,
    /// The scenario's own rate, where the search starts.
    pub own: Option<usize>,
}

impl SearchSteps {
    /// From a thousandth of the scenario's rate, or a tenth where that is below 1 RPS, to a hundred times it and at least 100,000.
    /// Where every hit must be generated, it ends at ten times.
    pub fn of_rates(scenario: &Scenario) -> Result<SearchSteps> {
        let (own, traffic) = (scenario.mean_rps(), &scenario.traffic);
        if own <= 0.0 {
            return Err(Error::about("traffic", "has no requests to scale"));
        }
        let wanted = (own * 100.0).max(1e5).min(own * 1e4).min(1e7);
        let highest = if traffic.is_poisson() && !scenario.every_request { wanted } else { own * 10.0 };
        let lowest = (own / 1000.0).max((own / 10.0).clamp(1e-6, 1.0));
        let step = |rate: f64| (libm::log10(rate) * RATES_IN_A_DECADE).round() as i32;
        let others =
            (step(lowest)..step(highest)).map(|step| libm::exp10(f64::from(step) / RATES_IN_A_DECADE));
        let others = others.chain([highest]).filter(|rate| step(*rate) != step(own));
        let mut rates: Vec<f64> = others.map(|rate| to_digits(rate, 3)).chain([own]).collect();
        rates.retain(|rate| *rate == own || Scenario::SCALES.contains(&(traffic.scale * rate / own)));
        rates.sort_by(f64::total_cmp);
        let is_plain = traffic.rps.is_some()
            && traffic.daily.is_none()
            && traffic.scale == 1.0
            && scenario.classes.is_empty()
            && scenario.pages.is_empty();
        let valued = |rate: &f64| match traffic.rps.filter(|_| is_plain) {
            Some(stated) => (*rate, Override::new("traffic.rps", if *rate == own { stated } else { *rate })),
            None => (*rate, Override::new("traffic.scale", traffic.scale * (rate / own))),
        };
        Ok(SearchSteps {
            own: rates.iter().position(|rate| *rate == own),
            values: rates.iter().map(valued).collect(),
        })
    }

    pub fn of_key(scenario: &Scenario, vary: &Vary) -> Result<SearchSteps> {
        let vary = vary.clone().rounded(scenario)?;
        let values: Vec<_> = vary
            .settings()
            .iter()
            .map(|each| (each.number, Override::new(vary.path(), &each.text)))
            .collect();
        if vary.unit() == Unit::Word || values.len() < 2 {
            return Err(Error::about(
                vary.path(),
                "needs two or more numbers or times of one kind, such as 10ms..5s",
            ));
        }
        if !values.is_sorted_by_key(|(value, _)| *value) && !values.is_sorted_by_key(|(value, _)| -value) {
            return Err(Error::about(vary.path(), "needs its values in order, from easy to hard"));
        }
        for (_, end) in [&values[0], &values[values.len() - 1]] {
            scenario.with_change(end)?;
        }
        Ok(SearchSteps { values, own: None })
    }
}
