//! The report of `check`.

use super::replays::Replays;
use super::verdict::{self, marked};
use crate::analysis::{Check, Decision, Finding, words};
use crate::error::Result;
use crate::report::chart::Chart;
use crate::report::run::files::write_figures;
use crate::report::{Cell, Field, Folder, Report, Summary, Table, headline_table, incidents, number};
use crate::scenario::{Metric, Scenario};
use serde_json::{Value, json};

impl Check {
    fn replays(&self) -> Replays {
        let mut replays = Replays::default();
        self.verdicts.iter().for_each(|verdict| replays.add_breaches("replay", verdict));
        replays
    }

    fn tables(&self) -> Vec<Table> {
        [self.table()].into_iter().chain(self.causes_table()).chain([self.costs_table()]).collect()
    }

    fn table(&self) -> Table {
        let is_stated = |finding: &&Finding| finding.metric != Metric::Collapsed;
        let heading = |finding: &Finding| match finding
            .bound
            .owner
            .and_then(|it| self.scenario.request_names().nth(it))
        {
            Some(class) => format!("{class}: {} ≤{}", finding.metric, finding.limit),
            None => format!("{} ≤{}", finding.metric, finding.limit),
        };
        let limits = self.verdicts.iter().take(1).flat_map(|verdict| &verdict.findings).filter(is_stated);
        let has_story = self.verdicts.iter().any(|verdict| verdict.runs > 0);
        let columns =
            ["strategy", "verdict", "breaches"].into_iter().chain(has_story.then_some("runs within limits"));
        let mut table = Table::new(
            "The worst that was seen of each limit",
            columns.map(String::from).chain(limits.map(heading)),
        );
        for (name, verdict) in self.named() {
            let cell = |finding: &Finding| match (finding.broken, verdict.decision()) {
                (0, _) => Cell::from(finding.worst_in_words()),
                (_, Decision::Fail) => marked(Decision::Fail, &finding.worst_in_words()),
                (broken, _) => format!("{}, over {}", finding.worst_in_words(), words::times(broken)).into(),
            };
            let overall = marked(verdict.decision(), if verdict.collapses() > 0 { "collapsed" } else { "" });
            let breaches = verdict.long_run.as_ref().map(|it| it.how_often()).unwrap_or_default();
            let kept = has_story.then(|| {
                format!("{} of {}", number(verdict.kept.into()), number(verdict.runs.into())).into()
            });
            let lead = [name.into(), overall, breaches.into()].into_iter().chain(kept);
            table.push(lead.chain(verdict.findings.iter().filter(is_stated).map(cell)));
        }
        table
    }
}

impl Report for Check {
    fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    fn summary(&self) -> Summary {
        let (mut as_written, shown) =
            (headline_table(&self.comparison.strategies), self.comparison.scenario.duration);
        as_written.title += &format!(" of {}, as the scenario is written", words::length(shown));
        let (tables, replays) = (self.tables().into_iter().chain([as_written]).collect(), self.replays());
        let replay = |finding: &Finding, _: &str| {
            replays.command(finding).map(|it| format!("To replay it, in the results: {it}"))
        };
        let mut verdict = self.sentences(&replay);
        let is_shown_worse = self.iter().any(|(shown, verdict)| {
            verdict.passed() && shown.runs.iter().flat_map(|run| &run.incidents).any(|it| it.is_breach())
        });
        let why = "A strategy that passes breaks a limit in the runs as written. Those runs are made to meet an expiry and each event's \
            first time, which the long run meets only as often as they come.";
        verdict.extend(is_shown_worse.then(|| why.into()));
        Summary { verb: "check", passed: Some(self.passed()), verdict, tables, ..Summary::default() }
    }

    fn is_undecided(&self) -> bool {
        self.decision() == Decision::Undecided
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        let replays = self.replays();
        replays.write(folder)?;
        write_figures(&self.comparison, folder)?;
        folder.write_text("review.md", &self.review(&self.tables()))?;
        let verdicts = || self.named().map(|(name, each)| (vec![Field::Text(name)], each));
        incidents::write(folder, &["strategy"], verdicts())?;
        folder.write_csv("check.csv", |csv| verdict::write(csv, &["strategy"], verdicts(), &replays))
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let sightings: Vec<_> = self.named().map(|(name, each)| (name, &each.sightings)).collect();
        let time =
            "The pieces of each long run, end to end. One that fails is stopped once its rate is known.";
        let of_runs = self.comparison.charts()?.into_iter().filter(|chart| chart.name != "incidents");
        Ok(incidents::chart(&self.scenario, &sightings, time).into_iter().chain(of_runs).collect())
    }

    fn json(&self) -> Value {
        let replays = self.replays();
        let strategy = |(name, each)| verdict::json(json!({ "name": name }), each, &replays);
        json!({
            "passed": self.passed(),
            "decision": verdict::spelled(self.decision()),
            "seed": self.scenario.seed,
            "strategies": self.named().map(strategy).collect::<Value>(),
        })
    }
}
