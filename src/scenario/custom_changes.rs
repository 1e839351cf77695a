//! Changing a scenario that has custom strategies. A change goes through a TOML table, which cannot hold code, so the
//! code is taken out first and put back afterwards.

use super::{Contender, Override, Parameter, Scenario};
use crate::error::{Error, Result, unknown};
use crate::schema::{FileValue, plain_key};

fn last_key(path: &str) -> String {
    plain_key(path.rsplit('.').next().unwrap_or(path))
}

/// Each place for a strategy: those that are compared, then the pinned one of each class.
fn contenders_mut(scenario: &mut Scenario) -> impl Iterator<Item = Option<&mut Contender>> {
    let of_classes = scenario.classes.iter_mut().map(|class| &mut class.strategy);
    let pinned = [&mut scenario.traffic.strategy].into_iter().chain(of_classes).map(Option::as_mut);
    scenario.strategies.iter_mut().map(Some).chain(pinned)
}

/// The strategies that have parameters, among those whose key the path would be. Each comes with its place.
fn tunables_at<'a>(scenario: &'a Scenario, path: &str) -> Vec<(usize, &'a Contender)> {
    let in_list = |list: &str, nth: usize, name: &str, end: &str| {
        ["".into(), format!(".{name}"), format!(".{}", nth + 1)].map(|item| format!("{list}{item}{end}"))
    };
    let compared = scenario.strategies.iter().enumerate();
    let compared = compared.map(|(nth, it)| (Some(it), in_list("strategy", nth, &it.name, "").to_vec()));
    let main = (scenario.traffic.strategy.as_ref(), vec!["traffic.strategy".to_string()]);
    let of_classes = scenario.classes.iter().enumerate().map(|(nth, class)| {
        (class.strategy.as_ref(), in_list("class", nth, &class.name, ".strategy").to_vec())
    });
    let (path, key) = (Override::plain_path(path), last_key(path));
    let places = compared.chain([main]).chain(of_classes).enumerate();
    let reached = places.filter(|(_, (_, tables))| tables.iter().any(|it| path == format!("{it}.{key}")));
    let reached = reached.filter_map(|(place, (contender, _))| Some((place, contender?)));
    reached.filter(|(_, contender)| !contender.parameters().is_empty()).collect()
}

/// The parameter of a custom strategy that is at this path, if there is one.
pub(crate) fn parameter_at<'a>(scenario: &'a Scenario, path: &str) -> Option<&'a Parameter> {
    let mut parameters = tunables_at(scenario, path).into_iter().flat_map(|(_, it)| it.parameters());
    parameters.find(|parameter| parameter.name() == last_key(path))
}

/// Applies the overrides that are for parameters, and gives the others to `change_the_rest`, with a scenario that
/// a file can hold. The custom code is then put back into the result.
pub(super) fn keeping_custom_code(
    scenario: &Scenario,
    overrides: &[Override],
    change_the_rest: impl FnOnce(&Scenario, &[Override]) -> Result<Scenario>,
) -> Result<Scenario> {
    if !scenario.strategies.iter().chain(scenario.pinned_strategies().flatten()).any(Contender::is_custom) {
        return change_the_rest(scenario, overrides);
    }
    let (mut own, mut rest) = (scenario.clone(), Vec::new());
    for change in overrides {
        if !set_parameters(&mut own, change)? {
            rest.push(change.clone());
        }
    }
    let mut codes: Vec<_> = contenders_mut(&mut own).map(|place| place?.custom.take()).collect();
    let pinned = codes.split_off(scenario.strategies.len());
    let mut changed = change_the_rest(&own, &rest)?;
    codes.resize(changed.strategies.len(), None);
    for (place, code) in contenders_mut(&mut changed).zip(codes.into_iter().chain(pinned)) {
        if let Some(contender) = place {
            contender.custom = code;
        }
    }
    Ok(changed)
}

/// Whether the override was for a parameter. Strategies that lack the parameter stay as they are.
fn set_parameters(scenario: &mut Scenario, change: &Override) -> Result<bool> {
    let (tunables, key, kind) =
        (tunables_at(scenario, &change.path), last_key(&change.path), Contender::kind());
    if tunables.is_empty() || kind.key(&key).is_some() {
        return Ok(false);
    }
    if parameter_at(scenario, &change.path).is_none() {
        let parameters = tunables.iter().flat_map(|(_, it)| it.parameters()).map(Parameter::name);
        let known = parameters.chain(kind.keys().iter().map(|key| key.name));
        return Err(Error::about(&change.path, unknown("key", &key, known)));
    }
    let places: Vec<usize> = tunables.into_iter().map(|(place, _)| place).collect();
    let chosen = contenders_mut(scenario).enumerate().filter(|(place, _)| places.contains(place));
    for custom in chosen.filter_map(|(_, contender)| contender?.custom.as_mut()) {
        custom.set(&key, change.parsed()).map_err(|error| error.under(&change.path))?;
    }
    Ok(true)
}
