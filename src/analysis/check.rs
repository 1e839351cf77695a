//! Pass or fail for each strategy of a scenario.

use super::verdict::Effort;
use super::{Comparison, Control, Decision, Finding, Replications, Runner, Trial, Verdict, run_with, words};
use crate::engine::{Time, secs};
use crate::error::{Error, Result};
use crate::scenario::{At, Contender, Scenario, ensure_judgeable};
use crate::simulation::{Figures, Run, simulate};
use rayon::prelude::*;

/// The share of a verdict's work that the runs for its tables and charts may take.
const FOR_THE_TABLES: f64 = 0.02;

/// Every strategy of a scenario, judged by its limits. In a test, call [`assert_passed`](Check::assert_passed).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a check fails no test until `assert_passed` is called"]
pub struct Check {
    /// What was judged.
    pub scenario: Scenario,
    /// Runs of the scenario as it is written, to look at. Where they are slow there are fewer, or one shorter one.
    pub comparison: Comparison,
    /// One for each strategy, in the scenario's order.
    pub verdicts: Vec<Verdict>,
    /// For each strategy, the highest value of each figure in all that was simulated.
    pub highest: Vec<Figures>,
}

impl Check {
    /// Whether every strategy meets the limits.
    pub fn passed(&self) -> bool {
        self.decision() == Decision::Pass
    }

    /// The worst decision on any strategy.
    pub fn decision(&self) -> Decision {
        self.verdicts.iter().map(Verdict::decision).max().unwrap_or(Decision::Undecided)
    }

    /// The verdict on the strategy with this name.
    pub fn verdict(&self, name: &str) -> Option<&Verdict> {
        self.iter().find(|(each, _)| each.strategy.name == name).map(|(_, verdict)| verdict)
    }

    /// Simulates again the run that decided the verdict on the strategy with this name. Its timeline is of the
    /// minutes around the worst moment.
    pub fn replay(&self, name: &str) -> Result<Run> {
        let finding =
            self.verdict(name).ok_or_else(|| Error::new(format!("`{name}` was not checked")))?.decisive();
        let scenario = finding.replay().unwrap_or_else(|| self.scenario.clone());
        simulate(&scenario, &self.scenario.contender(name)?, finding.run.max(1))
    }

    /// Fails a test unless every strategy meets the limits.
    ///
    /// # Panics
    ///
    /// With how often the system breaks, each broken limit, what set that off, and how to replay it.
    #[track_caller]
    pub fn assert_passed(&self) {
        let replay = |_: &Finding, name: &str| {
            Some(format!("To replay: stampede_sim::check(&scenario)?.replay({name:?})"))
        };
        assert!(self.passed(), "{}", self.sentences(&replay).join("\n"));
    }

    pub(crate) fn named(&self) -> impl Iterator<Item = (&str, &Verdict)> {
        self.scenario.strategies.iter().map(|strategy| strategy.name.as_str()).zip(&self.verdicts)
    }

    /// `replay` says how to see a strategy's failure again.
    pub(crate) fn sentences(&self, replay: &dyn Fn(&Finding, &str) -> Option<String>) -> Vec<String> {
        let group = |(decision, lead, one, several): (Decision, &str, &str, &str)| {
            let names: Vec<&str> =
                self.named().filter(|(_, it)| it.decision() == decision).map(|(name, _)| name).collect();
            let verb = if names.len() == 1 { one } else { several };
            (!names.is_empty()).then(|| format!("{lead}: {} {verb} the limits.", names.join(", ")))
        };
        let groups = [
            (Decision::Fail, "Fail", "breaks", "break"),
            (Decision::Undecided, "Undecided", "is not yet shown to meet", "are not yet shown to meet"),
            (Decision::Pass, "Pass", "meets", "meet"),
        ];
        let mut sentences = vec![groups.into_iter().filter_map(group).collect::<Vec<_>>().join(" ")];
        sentences.extend(self.evidence(replay).flat_map(|(_, lines)| lines));
        sentences.push(words::rule(&self.scenario));
        sentences
    }

    /// Each strategy's name and the sentences about it, each of which begins with that name.
    pub(crate) fn evidence<'a>(
        &'a self,
        replay: &'a dyn Fn(&Finding, &str) -> Option<String>,
    ) -> impl Iterator<Item = (String, Vec<String>)> {
        self.named().map(move |(name, verdict)| {
            let mut lines = verdict.sentences(name, &self.scenario);
            let advice = verdict.cause().into_iter().chain(replay(verdict.decisive(), name));
            lines.extend(advice.filter(|_| verdict.failed()).map(|line| format!("{name}: {line}")));
            (name.into(), lines)
        })
    }

    /// Each strategy's runs, with their verdict.
    pub fn iter(&self) -> impl Iterator<Item = (&Replications, &Verdict)> {
        self.comparison.strategies.iter().zip(&self.verdicts)
    }
}

/// Says for each strategy whether the system, left running, breaks its limits less than once in a `horizon`.
///
/// It simulates at least three horizons. What happens only once, such as a cold start, is also run hundreds of times as
/// it is written. A scenario without limits is an error, and so is one with [guesses](Scenario::guesses).
///
/// ```
/// use stampede_sim::{Metric, Preset, Scenario, hours, mins, ms, secs};
///
/// let scenario = Scenario::builder()
///     .duration(mins(3)).horizon(hours(6)).rps(10_000).ttl(secs(60))
///     .query(ms(200)).cores(8).pool(5).instances(10)
///     .strategy(Preset::MutexSwr)
///     .limit(Metric::WorstP99Ms, ms(100))
///     .limit(Metric::Failed, 0)
///     .build()?;
/// stampede_sim::check(&scenario)?.assert_passed();
/// # Ok::<(), stampede_sim::Error>(())
/// ```
pub fn check(scenario: &Scenario) -> Result<Check> {
    check_with(scenario, &Control::new())
}

/// As [`check`], telling of its progress. If it is cancelled, what has not failed by then is undecided.
pub fn check_with(scenario: &Scenario, control: &Control) -> Result<Check> {
    ensure_judgeable(scenario)?;
    let (runner, effort) = (Runner::new(control).open_ended(), Effort::full(scenario));
    runner.phase("judging");
    let judge = |strategy: &Contender| match runner
        .judge_so_far(&scenario.with_strategies([strategy.clone()]), effort)
    {
        (_, Err(error)) if !error.is_cancelled() => Err(error),
        (trial, _) => Ok(trial),
    };
    let trials: Vec<Trial> = scenario.strategies.par_iter().map(judge).collect::<Result<_>>()?;

    let pace = trials.iter().map(|trial| trial.pace).fold(1e-3, f64::max);
    let affordable = Time::from_secs(FOR_THE_TABLES * effort.scale / pace).floor_to(secs(1)).max(secs(10));
    let mut shown = scenario.clone();
    if affordable < scenario.duration
        && scenario.events.iter().all(|it| it.every.is_some() && it.at != At::Expiry)
    {
        (shown.duration, shown.observed) = (affordable, None);
    }
    let runs = affordable.steps_of(shown.duration).clamp(1, scenario.runs.into()) as u32;
    let comparison = run_with(&shown, 1..=runs, &Control::new())?;
    let (verdicts, highest) = trials.into_iter().map(|trial| (trial.verdict, trial.highest)).unzip();
    Ok(Check { scenario: scenario.clone(), comparison, verdicts, highest })
}
