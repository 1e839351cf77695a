//! All that the controls show, worked out from the page's settings. No run is needed for it.

use super::Source;
use super::keys::{self, Key};
use super::settings::{Settings, Variant};
use super::sliders::{self, Slider};
use crate::analysis::Trouble;
use crate::error::{Error, Result};
use crate::strategy::Preset;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// For each field or group of switches, what is wrong with it.
type Faults = BTreeMap<String, String>;

/// `added` are the paths of the fields that the reader has added.
pub(super) fn of(source: &Source, settings: &Settings, added: &[String]) -> Result<Value> {
    let (variant, faults) = match Variant::new(source, settings) {
        Ok(variant) => (variant, Faults::new()),
        Err(_) => without_faults(source, settings)?,
    };
    let mut in_force = variant.scenario.clone();
    in_force.events.clone_from(&variant.own_events);
    let (keys, sliders) = (keys::of(&in_force)?, sliders::of(&in_force, &variant.chosen)?);
    let mut paths: Vec<&str> = sliders.iter().map(|slider| slider.path).chain(["duration"]).collect();
    for path in added.iter().chain(settings.set.iter().map(|(path, _)| path)) {
        paths.extend((!paths.contains(&path.as_str())).then_some(path.as_str()));
    }
    let fields = Fields { source, settings, variant: &variant, keys: &keys, sliders: &sliders };

    let own: Vec<&str> = source.scenario.strategies.iter().map(|each| each.name.as_str()).collect();
    let presets = Preset::ALL.iter().map(|preset| preset.name()).filter(|name| !own.contains(name));
    let events = source.scenario.events.iter().map(|event| format!("{} at {}", event.kind.name(), event.at));
    let is_sound = faults.is_empty();
    Ok(json!({
        "title": source.title,
        "fields": paths.into_iter().map(|path| fields.at(path)).collect::<Value>(),
        "faults": faults,
        "keys": keys.iter().map(|key| json!([key.path, key.meaning])).collect::<Value>(),
        "strategies": own,
        "presets": presets.collect::<Value>(),
        "events": events.collect::<Value>(),
        "troubles": Trouble::ALL.iter().map(|trouble| trouble.name()).collect::<Value>(),
        "is_observed": source.scenario.observed.is_some(),
        "toml": is_sound.then(|| variant.scenario.to_short_toml()).transpose()?,
        "command": is_sound.then(|| variant.command()),
    }))
}

/// Takes up the settings one at a time. Each that cannot join the others is at fault, and is left out.
fn without_faults(source: &Source, settings: &Settings) -> Result<(Variant, Faults)> {
    let (mut sound, mut faults) = (Settings::default(), Faults::new());
    let mut offer = |control: &str, add: &dyn Fn(&mut Settings)| {
        let mut tried = sound.clone();
        add(&mut tried);
        match Variant::new(source, &tried) {
            Ok(_) => (sound, _) = (tried, faults.remove(control)),
            Err(error) => _ = faults.insert(control.into(), message(control, &error)),
        }
        !faults.contains_key(control)
    };
    offer("strategies", &|tried| tried.strategies.clone_from(&settings.strategies));
    offer("events", &|tried| tried.events_off.clone_from(&settings.events_off));
    // A value may need one that was set after it, so those that were refused get further tries.
    let mut refused = settings.set.clone();
    loop {
        let count = refused.len();
        refused.retain(|change| !offer(&change.0, &|tried| tried.set.push(change.clone())));
        if refused.len() == count {
            break;
        }
    }
    offer("troubles", &|tried| tried.troubles.clone_from(&settings.troubles));
    Ok((Variant::new(source, &sound)?, faults))
}

/// It names the key at fault, unless that is the control's own.
fn message(control: &str, error: &Error) -> String {
    match error.key().filter(|key| key.rsplit('.').next() != control.rsplit('.').next()) {
        Some(key) => format!("{key}: {}", error.message()),
        None => error.message().into(),
    }
}

struct Fields<'a> {
    source: &'a Source,
    settings: &'a Settings,
    variant: &'a Variant,
    keys: &'a [Key],
    sliders: &'a [Slider],
}

impl Fields<'_> {
    /// The field of this path, with the value in force. Where strategies differ in it, it has none.
    fn at(&self, path: &str) -> Value {
        let Variant { scenario, chosen, .. } = self.variant;
        let key = |path: &str| self.keys.iter().find(|key| key.path == path);
        let targets = sliders::targets(path, chosen);
        let mut values: Vec<&str> = targets.iter().filter_map(|path| Some(&*key(path)?.value)).collect();
        values.dedup();
        let slider = self.sliders.iter().find(|slider| slider.path == path);
        let is_idle = targets.is_empty() || self.source.is_switched_off(path, scenario);
        let is_set = self.settings.set.iter().any(|(own, _)| own == path);
        let note = match path {
            _ if is_idle => "No ticked strategy uses this.",
            _ if values.len() > 1 => "The ticked strategies differ in this.",
            "duration" if !is_set && scenario.duration != chosen.duration => {
                "It follows the TTL or a trouble."
            }
            _ if slider.is_some() || path == "duration" => "",
            _ => key(path).map_or("", |key| &key.meaning),
        };
        let value = match (&values[..], slider) {
            ([_], Some(slider)) => slider.stops[slider.position].as_str(),
            ([only], None) => only,
            _ => "",
        };
        json!({
            "path": path,
            "label": slider.map_or(if path == "duration" { "Length of the run" } else { path }, |slider| slider.label),
            "value": value,
            "note": note,
            "is_idle": is_idle,
            "choices": key(path).map(|key| &key.choices[..]).unwrap_or_default(),
            "slider": slider.map(|slider| json!({ "stops": slider.stops, "position": slider.position })),
        })
    }
}
