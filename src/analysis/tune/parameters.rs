//! A search among the parameters of a user's own strategy, in place of the built-in parts.

use super::Search;
use crate::analysis::sweep::Vary;
use crate::error::{Error, Result};
use crate::scenario::{Contender, Parameter, Scenario};

/// How many values of each parameter's range are tried, besides its own.
const STEPS: usize = 9;

/// The scenario's strategy with parameters, if it has one and the search is not for a library.
pub(super) fn tunable<'a>(scenario: &'a Scenario, search: &Search) -> Result<Option<&'a Contender>> {
    let is_tuned = |strategy: &&Contender| search.library.is_none() && !strategy.parameters().is_empty();
    match scenario.strategies.iter().filter(is_tuned).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        _ => Err(Error::about("strategy", "several have parameters; tune one at a time")),
    }
}

/// The values to try for each parameter of the scenario's one strategy.
pub(super) fn knobs(scenario: &Scenario) -> Result<Vec<Vary>> {
    let is_free = |parameter: &&Parameter| parameter.range().start() < parameter.range().end();
    scenario.strategies[0].parameters().iter().filter(is_free).map(|it| knob(scenario, it)).collect()
}

/// Values from all over its range, the nearest to its own first, so that the search prefers a small change.
fn knob(scenario: &Scenario, parameter: &Parameter) -> Result<Vary> {
    let (path, (least, most)) = (format!("strategy.{}", parameter.name()), parameter.range().into_inner());
    // Even steps would leave out the small values of a range such as 1 ms to 1 s.
    let is_wide = least > 0.0 && most >= 10.0 * least;
    let spread = if is_wide { Vary::log } else { Vary::linear };
    let steps = spread(&path, parameter.at(least), parameter.at(most), STEPS)?.rounded(scenario)?;
    let mut values: Vec<f64> = steps.settings().iter().map(|step| step.number).collect();
    let scaled = |value: f64| if is_wide { libm::log(value) } else { value };
    let distance = |value: &f64| (scaled(*value) - scaled(parameter.value())).abs();
    values.push(parameter.value());
    values.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    values.dedup();
    Ok(Vary::list(path, values.into_iter().map(|value| parameter.at(value))))
}
