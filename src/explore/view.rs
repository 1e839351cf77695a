//! The answers to the page: its form, and the result of its settings.

use super::settings::{Settings, Variant};
use super::{Source, keys, pin, sliders};
use crate::analysis::{Comparison, Control, Trouble, run_with};
use crate::engine::{Time, ms};
use crate::error::{Error, Result};
use crate::report::chart::Chart;
use crate::report::chart::readings::with_readings;
use crate::report::run::observed_chart;
use crate::report::{Report, full_summary, html};
use crate::scenario::{Scenario, unused_keys};
use crate::strategy::Preset;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Enough for the pinned result and the last few moves.
const RESULTS_KEPT: usize = 8;
/// A zoom stops at this span.
const SHORTEST_SPAN: Time = ms(10);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Question {
    /// When it was asked. Requests may overtake each other, and the latest must win.
    asked_at: f64,
    settings: Settings,
    pinned: Option<Settings>,
    /// Whether the first run will do, while the others are not done.
    is_preview: bool,
    chart: Tab,
    /// From and to, in seconds.
    zoom: Option<(f64, f64)>,
    /// In pixels.
    width: u16,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Tab {
    #[default]
    Stampede,
    Expiry,
    CloseUp,
    Load,
    Latency,
    Observed,
}

pub(super) struct Viewer {
    source: Source,
    /// The latest question's time, and its work.
    latest: Mutex<(f64, Control)>,
    /// The last used first.
    results: Mutex<VecDeque<Arc<Comparison>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Viewer {
    pub fn new(source: Source) -> Result<Viewer> {
        Variant::new(&source, &Settings::default())?;
        Ok(Viewer { source, latest: Mutex::default(), results: Mutex::default() })
    }

    /// The controls, as they start.
    pub fn form(&self) -> Result<Value> {
        let scenario = Variant::new(&self.source, &Settings::default())?.scenario;
        let own: Vec<&str> = scenario.strategies.iter().map(|each| each.name.as_str()).collect();
        let others: Vec<_> =
            Preset::ALL.iter().map(|it| it.name()).filter(|name| !own.contains(name)).collect();
        Ok(json!({
            "title": self.source.title,
            "sliders": sliders::of(&scenario)?,
            "keys": keys::of(&scenario)?,
            "strategies": own,
            "presets": others,
            "events": scenario.events.iter().map(|it| format!("{} at {}", it.kind.name(), it.at)).collect::<Value>(),
            "troubles": Trouble::ALL.map(Trouble::name),
            "is_observed": scenario.observed.is_some(),
        }))
    }

    pub fn progress(&self) -> String {
        locked(&self.latest).1.progress().to_string()
    }

    pub fn view(&self, question: &Question) -> Result<Value> {
        let control = self.take_over(question.asked_at)?;
        let variant = Variant::new(&self.source, &question.settings)?;
        let scenario = &variant.scenario;
        let result = self.result(scenario, question.is_preview, &control)?;
        let pinned = question.pinned.as_ref().map(|settings| {
            self.result(&Variant::new(&self.source, settings)?.scenario, question.is_preview, &control)
        });
        let pinned = pinned.transpose()?;

        let mut chart = question.chart_of(&result, &control)?;
        if let Some(pinned) = pinned.as_ref().filter(|_| question.chart == Tab::Stampede) {
            pin::overlay(&mut chart, &question.chart_of(pinned, &control)?);
        }
        let before = pinned.as_ref().map(|pinned| pinned.summary().tables).unwrap_or_default();
        let mut summary = full_summary(&*result);
        summary.verdict.extend(unused_keys([scenario], false).iter().map(|unused| format!("Note: {unused}")));
        Ok(json!({
            "summary": html::summary(&summary, &before),
            "chart": with_readings(&chart, question.width.clamp(320, 2000))?,
            "runs": result.strategies[0].runs.len(),
            "is_complete": is_complete(&result) && pinned.as_deref().is_none_or(is_complete),
            "sliders": sliders::of(scenario)?,
            "toml": scenario.to_short_toml()?,
            "command": variant.command(),
        }))
    }

    /// Cancels the work on the question before, unless this one is the older.
    fn take_over(&self, asked_at: f64) -> Result<Control> {
        let mut latest = locked(&self.latest);
        if asked_at < latest.0 {
            return Err(Error::cancelled());
        }
        std::mem::replace(&mut *latest, (asked_at, Control::new())).1.cancel();
        Ok(latest.1.clone())
    }

    fn result(&self, scenario: &Scenario, is_preview: bool, control: &Control) -> Result<Arc<Comparison>> {
        let will_do =
            |kept: &&Arc<Comparison>| kept.scenario == *scenario && (is_preview || is_complete(kept));
        let kept = locked(&self.results).iter().find(will_do).cloned();
        let runs = if is_preview { 1 } else { scenario.runs };
        let result = kept.map_or_else(|| run_with(scenario, 1..=runs, control).map(Arc::new), Ok)?;

        let mut results = locked(&self.results);
        results.retain(|kept| kept.scenario != *scenario);
        results.push_front(result.clone());
        results.truncate(RESULTS_KEPT);
        Ok(result)
    }
}

impl Question {
    fn chart_of(&self, result: &Comparison, control: &Control) -> Result<Chart> {
        let shown = result.charted();
        let zoomed = || match self.zoom {
            Some((from, to)) => {
                let [from, to] = [from, to].map(|seconds| Time::from_secs(seconds.clamp(-1e8, 1e8)));
                shown.zoomed(from..to.max(from + SHORTEST_SPAN), control)
            }
            None => Ok(shown.clone().into_owned()),
        };
        match self.chart {
            Tab::Stampede => Ok(zoomed()?.stampede_chart()),
            Tab::Observed => {
                observed_chart(&zoomed()?).ok_or_else(|| Error::new("the scenario has no [observed]"))
            }
            Tab::Load => Ok(zoomed()?.load_chart()),
            Tab::Expiry => shown.expiry_chart_with(control),
            Tab::CloseUp => shown.close_up_chart_with(control),
            Tab::Latency => Ok(shown.latency_chart()),
        }
    }
}

fn is_complete(result: &Comparison) -> bool {
    result.strategies[0].runs.len() == result.scenario.runs as usize
}
