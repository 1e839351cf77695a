//! The report of `tune`.

mod recipe;
mod words;

use super::replays::Replays;
use super::verdict::{self, marked, peak_of};
use crate::analysis::{Candidate, Decision, Situation, Trial, Trouble, Tuning, words::rule};
use crate::error::Result;
use crate::report::chart::{Axis, Chart, Colour, Panel, Scale, Series, Style};
use crate::report::run::{files::figures_json, load_chart};
use crate::report::{Cell, Field, Folder, Report, Row, Summary, Table, incidents, title};
use crate::scenario::Metric::{self, *};
use crate::scenario::{Override, Scenario};
use crate::simulation::simulate;
use recipe::Recipe;
use serde_json::{Value, json};
use words::{obstacle, spelled};

const CHOICE: Colour = Colour(0, 114, 178);
const SHOWN: [Metric; 5] = [WorstP99Ms, Failed, PeakDbRunning, PeakPoolWaiting, MaxStaleS];

fn result(candidate: &Candidate) -> Cell {
    let seen = candidate.as_written().verdict.long_run.as_ref().map(|it| it.how_often()).unwrap_or_default();
    match candidate.failures().next() {
        Some(failure) if failure.1.verdict.failed() => marked(Decision::Fail, &obstacle(failure)),
        Some(_) => marked(Decision::Undecided, ""),
        None if candidate.confirmation.is_empty() => format!("unconfirmed; breaches: {seen}").into(),
        None => marked(Decision::Pass, &format!("(breaches: {seen})")),
    }
}

impl Tuning {
    fn finalists(&self) -> impl Iterator<Item = &Candidate> {
        [&self.choice].into_iter().chain(&self.runners_up)
    }

    /// For the failures of the closest.
    fn replays(&self) -> Replays {
        let mut replays = Replays::default();
        for (_, trial) in self.choice.failures() {
            replays.add_breaches("replay", &trial.verdict);
        }
        replays
    }

    fn table(&self) -> Table {
        let lead = if self.passed() { "The choice" } else { "The closest" };
        let columns = ["strategy".into(), "result".into()].into_iter().chain(SHOWN.map(title));
        let mut table = Table::new(
            format!("{lead} and the others, at their worst in the runs that judged them"),
            columns,
        );
        let mut shown: Vec<&Candidate> = Vec::new();
        for candidate in self.finalists().chain(&self.own).chain([&self.baseline]) {
            if shown.iter().all(|other| other.scenario() != candidate.scenario()) {
                let figures = SHOWN.map(|metric| peak_of(candidate.as_written(), metric).1.into());
                table.push(
                    [Recipe::of(candidate).label().into(), result(candidate)].into_iter().chain(figures),
                );
                shown.push(candidate);
            }
        }
        table
    }

    fn trade_off_chart(&self) -> Chart {
        let panel = |y: Axis, height: fn(&Trial) -> f64| {
            let point = |each: &Candidate| (Recipe::of(each).oldest_served_s(), height(each.as_written()));
            let crowd = |name: &str, colour, passed: bool| {
                Series::new(
                    name,
                    colour,
                    Style::Dots,
                    self.tried.iter().filter(|each| each.passed() == passed).map(point),
                )
            };
            let finalists = self.finalists().enumerate().map(|(place, each)| {
                let name = format!("{}. {}", place + 1, Recipe::of(each).label());
                Series::new(
                    name,
                    [CHOICE, Colour::nth(1), Colour::nth(4), Colour::nth(5)][place % 4],
                    Style::Dots,
                    [point(each)],
                )
            });
            let crowds = [
                crowd("others that fail", Colour(200, 204, 208), false),
                crowd("others that pass", Colour::GREY, true),
            ];
            let on_top = Series::new("", CHOICE, Style::Dots, [point(&self.choice)]);
            let all = crowds.into_iter().chain(finalists).chain([on_top]);
            let series = all.filter(|each| !each.points.is_empty());
            let ages = || self.tried.iter().map(|each| point(each).0);
            let (young, old) = (ages().fold(f64::MAX, f64::min), ages().fold(0.0, f64::max));
            let margin = (old - young).max(old / 50.0) / 20.0;
            let x = Axis::new("age of the oldest data served (s)", Scale::Linear);
            Panel::new(x.between(young - margin, old + margin), y, series)
        };
        let loads = panel(Axis::new("peak loads, running or waiting", Scale::LogFromZero), |trial| {
            trial.highest[PeakDbRunning] + trial.highest[PeakPoolWaiting]
        });
        let mut latency =
            panel(Axis::new("worst 1 s p99 (ms)", Scale::LogFromZero), |trial| peak_of(trial, WorstP99Ms).0);
        latency.levels.extend(self.scenario.limits.get(&WorstP99Ms).map(|most| (*most, "limit".into())));
        let panels = vec![loads.titled("The database"), latency.titled("The users")];
        Chart { row_height: 340, ..Chart::new("trade-off", "What staleness buys", panels) }
            .in_columns(2)
            .captioned("A dot for each candidate that was run, at its worst in the scenario. Down and to the left is better.")
    }

    fn before_and_after_chart(&self) -> Result<Chart> {
        let has_story = self.baseline.as_written().worst.number > 0 && self.scenario.traffic.curve.is_none();
        let replay = |candidate: &Candidate| match has_story {
            true => simulate(candidate.scenario(), &candidate.strategy, 1),
            false => simulate(&Trouble::HotKeyExpiry.scenario(candidate.scenario())?, &candidate.strategy, 1),
        };
        let (before, after) = (replay(&self.baseline)?, replay(&self.choice)?);
        let timelines =
            [("naive", &before.timeline), (if self.passed() { "tuned" } else { "closest" }, &after.timeline)];
        let mut chart = load_chart("load", "Before and after", timelines);
        chart.panels.iter_mut().for_each(|panel| panel.series[1].colour = CHOICE);
        Ok(chart.captioned(if has_story {
            "Both in the scenario as written."
        } else {
            "The hottest key expires, at the highest traffic."
        }))
    }
}

fn candidate_json(candidate: &Candidate) -> Value {
    let trials = |trials: &[(Situation, Trial)]| -> Value {
        let one = |(situation, trial): &(Situation, Trial)| {
            verdict::json(Row::of("situation", spelled(*situation)), &trial.verdict, &Replays::default())
        };
        trials.iter().map(one).collect()
    };
    json!({
        "name": Recipe::of(candidate).label(),
        "passed": candidate.passed(),
        "confirmed": candidate.passed() && !candidate.confirmation.is_empty(),
        "changes": candidate.changes.iter().map(|change| (&change.path, &*change.value)).collect::<Value>(),
        "oldest_allowed_s": Recipe::of(candidate).oldest_allowed().1.as_secs(),
        "highest": figures_json(&candidate.as_written().highest),
        "trials": trials(&candidate.trials),
        "confirmation": trials(&candidate.confirmation),
    })
}

impl Report for Tuning {
    fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    fn summary(&self) -> Summary {
        let search = &self.search;
        let drills: Vec<&str> = search.drills.iter().map(|trouble| trouble.name()).collect();
        let mut options = match Trouble::ALL.iter().all(|trouble| search.drills.contains(trouble)) {
            true => vec!["--drills".into()],
            false if drills.is_empty() => Vec::new(),
            false => vec!["--trouble".into(), drills.join(",")],
        };
        options.extend(search.vary.iter().flat_map(|vary| ["--vary".into(), vary.to_string()]));
        options.extend(search.library.iter().flat_map(|library| ["--library".into(), library.name().into()]));
        options.extend(search.confirmations.iter().flat_map(|runs| ["--confirm".into(), runs.to_string()]));
        options.extend(search.exhaustive.then(|| "--exhaustive".into()));
        let steps = Some(Recipe::of(&self.choice).instructions(search.library))
            .filter(|it| self.passed() && !it.is_empty());
        Summary {
            sections: Vec::from_iter(steps.map(|steps| ("To build it".into(), steps))),
            verb: "tune",
            options,
            passed: Some(self.passed()),
            verdict: words::sentences(self, &self.replays()),
            tables: vec![self.table()],
        }
    }

    fn is_undecided(&self) -> bool {
        self.decision() == Decision::Undecided
    }

    fn assumptions(&self) -> Vec<String> {
        let simpler =
            "Fewer parts count as simpler; among equals, the candidate that lets data get least old wins.";
        let drills = self.search.drills.iter().map(|trouble| format!("{trouble}: {}", trouble.meaning()));
        [rule(&self.scenario), simpler.into()].into_iter().chain(drills).collect()
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        let name = if self.passed() { "tuned.toml" } else { "closest.toml" };
        let advice = Recipe::of(&self.choice).advice().replace(char::is_control, " ");
        let scenario = self.choice.scenario().saved_in(folder.path()).to_short_toml()?;
        folder.write_text(name, &format!("# The strategy: {advice}.\n\n{scenario}"))?;
        self.replays().write(folder)?;
        let told: Vec<_> =
            [&self.choice].into_iter().chain(&self.own).map(|it| (Recipe::of(it).label(), it)).collect();
        let trials = told.iter().flat_map(|(name, each)| {
            each.fullest().map(|(situation, it)| {
                (Row::of("strategy", name.as_str()).with("situation", spelled(*situation)), &it.verdict)
            })
        });
        incidents::write(folder, trials)?;
        let changes = |it: &Candidate| Vec::from_iter(it.changes.iter().map(Override::to_string)).join(" ");
        let tried = Vec::from_iter(self.tried.iter().map(|it| (it, Recipe::of(it).label(), changes(it))));
        let rows = tried.iter().map(|(candidate, label, changes)| {
            let (own, stop) = (candidate.as_written(), candidate.failures().next());
            Row::of("candidate", label.as_str())
                .with("changes", changes.as_str())
                .with("parts", candidate.parts.len() as u32)
                .with("passed", Field::Flag(candidate.passed()))
                .with("stopped_in", stop.map(|(situation, _)| spelled(*situation)))
                .with("stopped_by", stop.map(|(_, trial)| trial.verdict.decisive().metric.name()))
                .with("runs", own.verdict.runs)
                .and(
                    Metric::ALL.iter().map(|metric| (metric.name(), Field::of(&own.highest, *metric).into())),
                )
        });
        folder.write_csv("candidates.csv", |csv| csv.rows(rows))
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![self.trade_off_chart(), self.before_and_after_chart()?])
    }

    fn json(&self) -> Value {
        let failed_drills = self.drills.iter().filter(|(_, trial)| trial.verdict.failed());
        json!({
            "passed": self.passed(),
            "decision": verdict::spelled(self.decision()),
            "seed": self.scenario.seed,
            "choice": candidate_json(&self.choice),
            "scenario": self.choice.scenario().to_short_toml().ok(),
            "instructions": self.passed().then(|| Recipe::of(&self.choice).instructions(self.search.library)),
            "runners_up": self.runners_up.iter().map(candidate_json).collect::<Value>(),
            "at_double_rps": self.at_double_rps.as_ref().map(candidate_json),
            "at_double_query": self.at_double_query.as_ref().map(candidate_json),
            "at_double_instances": self.at_double_instances.as_ref().map(candidate_json),
            "own": self.own.iter().map(candidate_json).collect::<Value>(),
            "failed_drills": failed_drills.map(|(trouble, _)| trouble.name()).collect::<Value>(),
            "stopped": self.was_stopped,
            "tried": self.tried.len(),
            "candidates": self.candidates,
            "exhaustive": self.is_exhaustive,
        })
    }
}
