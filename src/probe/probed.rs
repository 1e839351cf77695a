//! The result of a probe, for people, scripts and scenarios.

use super::compare::Comparison;
use super::infer::Inference;
use crate::engine::Time;
use crate::report::describe;
use crate::scenario::{Contender, EventKind, OutageMode, Scenario};
use crate::strategy::Preset;
use serde_json::json;
use std::fmt;

/// What no experiment looks for. The strategy has no protection against these.
const NEVER_SEEN: &str = "writes, absent keys, warming, and clients that hang up";

/// What the probe found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probed {
    /// The findings, in plain sentences. There are none if no strategy describes the code.
    pub found: Vec<String>,
    /// What the experiments could not see, and what was taken for it.
    pub not_seen: Vec<String>,
    /// Each experiment, as it went and as it is simulated.
    pub comparisons: Vec<Comparison>,
    /// What the code does that no parts describe, and what may cause it.
    pub differences: Vec<String>,
    /// How long the code waits for Redis, if it gives up within the probe's own wait.
    pub cache_timeout: Option<Time>,
    /// That timeout, and a longer one if a request loses more than it explains. The code must pass under each.
    pub cache_timeouts: Vec<Option<Time>>,
    pub(super) has_flaw: bool,
    /// The likeliest comes first.
    readings: Vec<Contender>,
}

impl Probed {
    pub(super) fn new(inference: Inference, comparisons: Vec<Comparison>) -> Probed {
        let name = |number| if number == 1 { "probed".into() } else { format!("probed-{number}") };
        let numbered = (1..).zip(inference.readings());
        let readings =
            numbered.map(|(number, parts)| Preset::Naive.variant(name(number), |own| *own = parts)).collect();
        let Inference { parts, timeouts, remarks, mut not_seen, flaws, oddity, .. } = inference;
        not_seen.push(NEVER_SEEN.into());
        let has_flaw = !flaws.is_empty();
        // A flaw is the cause of the counts that differ, so it is all that is worth saying.
        let differing = comparisons.iter().filter(|it| !it.agrees).map(Comparison::to_string);
        let differences = if has_flaw { flaws } else { oddity.into_iter().chain(differing).collect() };
        let found = if differences.is_empty() { [describe(&parts), remarks].concat() } else { Vec::new() };
        Probed {
            found,
            not_seen,
            comparisons,
            differences,
            cache_timeout: timeouts[0],
            cache_timeouts: timeouts,
            has_flaw,
            readings,
        }
    }

    /// The strategy `probed`, unless the code does something that no parts describe.
    pub fn strategy(&self) -> Option<&Contender> {
        self.strategies().first()
    }

    /// That strategy, and any others that fit the experiments as well. The code passes only if all of them do.
    pub fn strategies(&self) -> &[Contender] {
        if self.differences.is_empty() { &self.readings } else { &[] }
    }

    /// This scenario with the code's strategies, and with the code's own handling of Redis in place of any stated.
    ///
    /// There is one for each of the `cache_timeouts`, and none if no strategy describes the code.
    pub fn applied_to(&self, scenario: &Scenario) -> Vec<Scenario> {
        let mut scenario = scenario.with_strategies(self.readings.clone());
        scenario.cache.on_error = OutageMode::Open;
        for event in &mut scenario.events {
            if let EventKind::CacheOutage { mode, .. } = &mut event.kind {
                *mode = None;
            }
        }
        let under = |timeout: &Option<Time>| {
            scenario.cache.timeout = *timeout;
            scenario.clone()
        };
        self.cache_timeouts.iter().filter(|_| self.strategy().is_some()).map(under).collect()
    }

    /// The preset that does just what was found, if there is one.
    pub fn preset(&self) -> Option<Preset> {
        let found = describe(&self.strategy()?.parts);
        let is_visible = |preset: &Preset| preset.parts().warm_keys == 0 && !preset.parts().fenced;
        Preset::ALL.iter().copied().filter(is_visible).find(|preset| describe(&preset.parts()) == found)
    }

    /// The strategies as `[[strategy]]` tables, under comments that say what was found.
    pub fn to_toml(&self) -> Option<String> {
        self.strategy().map(|_| self.written("", &self.readings))
    }

    /// The nearest strategy. It is marked as `guessed`, so that no verdict rests on it until somebody has edited it.
    pub fn guess_to_toml(&self) -> String {
        let mark = "\n# Correct the strategy, and then delete this line.\nguessed = [\"strategy.lock\"]\n";
        self.written(mark, &self.readings[..1])
    }

    fn written(&self, top_level: &str, strategies: &[Contender]) -> String {
        let mut text: String = self.to_string().lines().map(|line| format!("# {line}\n")).collect();
        if self.cache_timeouts != [None] {
            let setting = |it: &Option<Time>| {
                format!("timeout = \"{}\"", it.map_or("none".into(), |it| it.to_string()))
            };
            let settings: Vec<String> = self.cache_timeouts.iter().map(setting).collect();
            text += &format!("# Under [cache], set {}.\n", settings.join(", and then check again with "));
        }
        text += top_level;
        for strategy in strategies {
            text += &format!("\n[[strategy]]\nname = \"{}\"\n", strategy.name);
            text.extend(strategy.departures_from(Preset::Naive).iter().map(|line| format!("{line}\n")));
        }
        text
    }

    /// The result, for scripts.
    pub fn json(&self) -> serde_json::Value {
        json!({
            "found": self.found,
            "not_seen": self.not_seen,
            "differences": self.differences,
            "preset": self.preset().map(Preset::name),
            "strategy": self.strategy(),
            "strategies": self.strategies(),
            "cache_timeout_s": self.cache_timeout.map(Time::as_secs),
            "cache_timeouts_s": self.cache_timeouts.iter().map(|it| it.map(Time::as_secs)).collect::<Vec<_>>(),
            "comparisons": self.comparisons,
        })
    }
}

impl fmt::Display for Probed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.strategy().is_none() {
            writeln!(f, "No strategy describes this code, so it cannot be judged.")?;
            return self.differences.iter().try_for_each(|line| writeln!(f, "  {line}"));
        }
        self.found.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.preset().iter().try_for_each(|preset| writeln!(f, "That is the preset `{preset}`."))?;
        writeln!(f, "Not seen: {}.", self.not_seen.join("; "))?;
        if self.readings.len() > 1 {
            writeln!(
                f,
                "That leaves {} strategies, and the code passes only if all of them do.",
                self.readings.len()
            )?;
        }
        Ok(())
    }
}
