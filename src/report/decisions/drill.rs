//! The report of `drill`.

use super::replays::Replays;
use super::verdict::{self, deciders, marked};
use crate::analysis::{Decision, Drill, Exercise, Trial, Trouble, words};
use crate::error::Result;
use crate::report::chart::Chart;
use crate::report::numbers::count;
use crate::report::run::files::{run_columns, run_row};
use crate::report::run::load_grid;
use crate::report::{Cell, Field, Folder, Report, Row, Summary, Table, incidents, number};
use crate::scenario::{Metric, Scenario};
use serde_json::{Value, json};

impl Drill {
    fn replays(&self) -> Replays {
        let mut replays = Replays::default();
        for each in &self.exercises {
            let stem = format!("drill-{}", each.trouble);
            let mut broken =
                each.trials.iter().flat_map(|trial| Replays::of_breaches(&trial.verdict)).peekable();
            let unbroken = broken.peek().is_none().then(|| each.scenario.clone());
            for scenario in broken.chain(unbroken) {
                replays.add(&stem, scenario.with_strategies(self.scenario.strategies.clone()));
            }
        }
        replays
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.scenario.strategies.iter().map(|strategy| strategy.name.as_str())
    }

    fn subjects(&self) -> impl Iterator<Item = (Row<'_>, &Trial)> {
        self.cells().map(|(each, name, trial)| {
            (Row::of("strategy", name).with("trouble", each.trouble.name()), trial)
        })
    }

    fn sentences(&self) -> Vec<String> {
        let failed_by = |index: usize| -> Vec<&str> {
            let failed = self.exercises.iter().filter(|each| !each.trials[index].verdict.passed());
            failed.map(|each| each.trouble.name()).collect()
        };
        let records: Vec<_> =
            self.names().enumerate().map(|(index, name)| (name, failed_by(index))).collect();
        let fewest = records.iter().map(|(_, failed)| failed.len()).min().unwrap_or(0);
        let best: Vec<_> = records.iter().filter(|(_, failed)| failed.len() == fewest).collect();
        let names = best.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let (survived, troubles) =
            (self.exercises.len() - fewest, count(self.exercises.len() as u32, "trouble"));
        let mut sentences = vec![match (fewest, survived) {
            (0, _) => format!("Within the limits in every trouble: {names}."),
            (_, 0) => "No strategy keeps the limits in any trouble.".into(),
            _ if records.len() == 1 => format!("{names} keeps the limits in {survived} of {troubles}."),
            _ => format!(
                "No strategy keeps the limits in every trouble. The best, with {survived} of {troubles}: {names}."
            ),
        }];
        if fewest > 0 && survived > 0 {
            sentences
                .extend(best.iter().map(|(name, failed)| format!("{name} fails in {}.", failed.join(", "))));
        }
        if self.scenario.has_one_key()
            && self.exercises.iter().any(|each| each.trouble == Trouble::MassExpiry)
        {
            sentences.push("The scenario has one key, so a mass expiry is only that key's expiry.".into());
        }
        let failures: Vec<_> = self.cells().filter(|(.., trial)| !trial.verdict.passed()).collect();
        let runs =
            || self.cells().map(|(.., trial)| &trial.verdict).filter(|it| it.passed()).map(|it| it.runs);
        sentences.extend(runs().min().zip(runs().max()).map(|(fewest, most)| match fewest == most {
            true => format!("Each pass rests on {}.", count(most, "run")),
            false => format!(
                "Each pass rests on {} to {}; slow troubles get fewer.",
                number(fewest.into()),
                count(most, "run")
            ),
        }));
        sentences.push(format!("The limits: {}.", words::limits(&self.scenario)));
        let replay = failures.iter().find_map(|(.., trial)| self.replays().command(trial.verdict.decisive()));
        sentences.extend(replay.map(|command| {
            format!("drill.csv has the cause of each failure, and the file and run that replay it. The first, in the results: {command}")
        }));
        sentences
    }

    fn table(&self) -> Table {
        let title = "The limits that each trouble breaks, or else the nearest";
        let troubles = self.exercises.iter().map(|each| each.trouble.name());
        // The longer list goes down the page.
        if self.scenario.strategies.len() > Trouble::ALL.len() {
            let mut table = Table::new(title, ["strategy"].into_iter().chain(troubles));
            for (index, name) in self.names().enumerate() {
                let cells = self.exercises.iter().map(|each| cell(each, &each.trials[index]));
                table.push([Cell::from(name)].into_iter().chain(cells));
            }
            return table;
        }
        let mut table = Table::new(title, ["trouble"].into_iter().chain(self.names()));
        for (name, each) in troubles.zip(&self.exercises) {
            table.push(
                [Cell::from(name)].into_iter().chain(each.trials.iter().map(|trial| cell(each, trial))),
            );
        }
        table
    }
}

fn cell(exercise: &Exercise, Trial { verdict, .. }: &Trial) -> Cell {
    let finding = verdict.decisive();
    let is_excused = exercise.trouble == Trouble::DeadLockHolder
        && finding.metric == Metric::Failed
        && finding.worst == 1.0;
    let often = if verdict.failed() {
        format!(" ({} of {})", verdict.runs - verdict.kept, verdict.runs)
    } else {
        String::new()
    };
    marked(verdict.decision(), &if is_excused { "holder lost".into() } else { deciders(verdict) + &often })
}

impl Report for Drill {
    fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    fn summary(&self) -> Summary {
        let troubles: Vec<&str> = self.exercises.iter().map(|each| each.trouble.name()).collect();
        let is_all =
            troubles.len() == Trouble::ALL.iter().filter(|trouble| trouble.concerns(&self.scenario)).count();
        Summary {
            verb: "drill",
            options: if is_all { Vec::new() } else { vec!["--trouble".into(), troubles.join(",")] },
            passed: Some(self.passed()),
            verdict: self.sentences(),
            tables: vec![self.table()],
            ..Summary::default()
        }
    }

    fn assumptions(&self) -> Vec<String> {
        let alone = "Each trouble comes alone, at the highest traffic, in place of the scenario's own start and events. \
            It is followed until the system has recovered. A share or a percentile is over five minutes.";
        let meanings =
            self.exercises.iter().map(|each| format!("{}: {}", each.trouble, each.trouble.meaning()));
        [alone.into()].into_iter().chain(meanings).collect()
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        let replays = self.replays();
        replays.write(folder)?;
        incidents::write(folder, self.subjects().map(|(subject, trial)| (subject, &trial.verdict)))?;
        let runs = self.cells().flat_map(|(each, _, trial)| {
            trial.story_runs.iter().map(|run| {
                let figures = run_columns().zip(run_row(run)).map(|(name, field)| (name, field.into()));
                Row::of("trouble", each.trouble.name())
                    .and(figures)
                    .with("cut_short", Field::Flag(run.stopped_at.is_some()))
            })
        });
        folder.write_csv("drill-runs.csv", |csv| csv.rows(runs))?;
        let rows =
            self.subjects().flat_map(|(subject, trial)| verdict::rows(subject, &trial.verdict, &replays));
        folder.write_csv("drill.csv", |csv| csv.rows(rows))
    }

    fn is_undecided(&self) -> bool {
        self.decision() == Decision::Undecided
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let panels = self.exercises.iter().map(|each| {
            (
                each.trouble.name(),
                self.names().zip(each.trials.iter().map(|trial| &trial.worst.timeline)).collect(),
            )
        });
        let chart = load_grid("drill", "Loads at the database, running or waiting, in each trouble", panels);
        Ok(vec![chart.captioned("Each strategy's worst run. Every peak is a true peak, however brief.")])
    }

    fn json(&self) -> Value {
        let replays = self.replays();
        let cells = self.subjects().map(|(subject, trial)| verdict::json(subject, &trial.verdict, &replays));
        json!({ "passed": self.passed(), "decision": verdict::spelled(self.decision()), "seed": self.scenario.seed, "cells": cells.collect::<Value>() })
    }
}
