//! The answers to the page: its form, and the result of its settings.

use super::settings::{Settings, Variant};
use super::tabs::{Asker, Tabs, locked};
use super::{Source, form, pin};
use crate::analysis::threads::on_own_threads;
use crate::analysis::{Comparison, Control, run_with};
use crate::engine::{Time, ms};
use crate::error::{Error, Result};
use crate::report::chart::Chart;
use crate::report::chart::readings::with_readings;
use crate::report::run::observed_chart;
use crate::report::{Report, full_summary, html};
use crate::scenario::{Scenario, unused_keys};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Enough for the pinned result and the last few moves.
const RESULTS_KEPT: usize = 8;
/// A zoom stops at this span.
const SHORTEST_SPAN: Time = ms(10);

/// The page's state, and what it wants to know of it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Question {
    asker: Asker,
    settings: Settings,
    /// The paths of the fields that the reader has added.
    added: Vec<String>,
    pinned: Option<Settings>,
    /// Whether the first run will do, while the others are not done.
    is_preview: bool,
    chart: Picture,
    /// From and to, in seconds.
    zoom: Option<(f64, f64)>,
    /// In pixels.
    width: u16,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Picture {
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
    tabs: Tabs,
    /// The last used first.
    results: Mutex<VecDeque<Arc<Comparison>>>,
}

impl Viewer {
    pub fn new(source: Source) -> Result<Viewer> {
        source.scenario.changed(&source.strategy_changes)?;
        Ok(Viewer { source, tabs: Tabs::default(), results: Mutex::default() })
    }

    /// The controls. The tab has moved on, so its work stops.
    pub fn form(&self, question: &Question) -> Result<Value> {
        self.stop(question)?;
        form::of(&self.source, &question.settings, &question.added)
    }

    pub fn stop(&self, question: &Question) -> Result<Value> {
        self.tabs.take_over(&question.asker).map(|_| Value::Null)
    }

    pub fn progress(&self, question: &Question) -> Result<Value> {
        Ok(self.tabs.progress(&question.asker).into())
    }

    /// The result. It gets threads of its own, so that it never waits for the long work of another tab.
    pub fn view(&self, question: &Question) -> Result<Value> {
        let control = self.tabs.take_over(&question.asker)?;
        on_own_threads(|| self.view_with(question, &control))
    }

    fn view_with(&self, question: &Question, control: &Control) -> Result<Value> {
        let scenario = &Variant::new(&self.source, &question.settings)?.scenario;
        let result = self.result(scenario, question.is_preview, control)?;
        let pinned = question.pinned.as_ref().map(|settings| {
            self.result(&Variant::new(&self.source, settings)?.scenario, question.is_preview, control)
        });
        let pinned = pinned.transpose().map_err(|error| error.at("the pinned result"))?;

        let mut chart = question.chart_of(&result, control)?;
        if let Some(pinned) = pinned.as_ref().filter(|_| question.chart == Picture::Stampede) {
            pin::overlay(&mut chart, &question.chart_of(pinned, control)?);
        }
        let before = pinned.as_ref().map(|pinned| pinned.summary().tables).unwrap_or_default();
        let mut summary = full_summary(&*result);
        summary.verdict.extend(unused_keys([scenario], false).iter().map(|unused| format!("Note: {unused}")));
        Ok(json!({
            "summary": html::summary(&summary, &before),
            "chart": with_readings(&chart, question.width.clamp(320, 2000))?,
            "runs": result.strategies[0].runs.len(),
            "is_complete": is_complete(&result) && pinned.as_deref().is_none_or(is_complete),
        }))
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
        let zoom = self.zoom.map(|(from, to)| {
            let [from, to] = [from, to].map(|seconds| Time::from_secs(seconds.clamp(-1e8, 1e8)));
            from..to.max(from + SHORTEST_SPAN)
        });
        let zoomed = || match zoom.clone() {
            Some(span) => shown.zoomed(span, control),
            None => Ok(shown.clone().into_owned()),
        };
        match self.chart {
            Picture::Stampede => Ok(zoomed()?.stampede_chart()),
            Picture::Observed => {
                observed_chart(&zoomed()?).ok_or_else(|| Error::new("the scenario has no [observed]"))
            }
            Picture::Load => Ok(zoomed()?.load_chart()),
            Picture::Expiry => shown.expiry_chart_with(zoom, control),
            Picture::CloseUp => shown.close_up_chart_with(zoom, control),
            Picture::Latency => Ok(shown.latency_chart()),
        }
    }
}

fn is_complete(result: &Comparison) -> bool {
    result.strategies[0].runs.len() == result.scenario.runs as usize
}
