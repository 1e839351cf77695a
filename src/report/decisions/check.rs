//! The report of `check`.

use super::replays::Replays;
use super::verdict::{self, marked, whose};
use crate::analysis::{Check, Decision, Finding, Verdict, words};
use crate::error::Result;
use crate::report::chart::Chart;
use crate::report::run::{files::write_figures, marked_table};
use crate::report::{Cell, Folder, Report, Row, Summary, Table, incidents, number};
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
        let columns = ["strategy", "verdict", "breaches, left running"]
            .into_iter()
            .chain(has_story.then_some("runs within limits"));
        let mut table = Table::new(
            "The worst that was seen of each limit",
            columns.map(String::from).chain(limits.map(heading)),
        );
        for (name, verdict) in self.named() {
            let cell = |finding: &Finding| {
                let worst = finding.worst_in_words() + &whose(finding);
                match (finding.broken, verdict.decision()) {
                    (0, _) => Cell::from(worst),
                    (_, Decision::Fail) => marked(Decision::Fail, &worst),
                    (broken, _) => format!("{worst}, over {}", words::times(broken)).into(),
                }
            };
            let overall = marked(verdict.decision(), ground(verdict));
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

/// Why a verdict fails, unless the breaches of its long run show that.
fn ground(verdict: &Verdict) -> &'static str {
    match () {
        _ if !verdict.failed() => "",
        _ if verdict.collapses() > 0 => "collapsed",
        _ if verdict.story == Some(Decision::Fail) => "as written",
        _ if verdict.long_run.as_ref().is_some_and(|it| it.per_horizon.estimate > 1.0) => "",
        _ if verdict.is_overspent() => "over its error budget",
        _ => "too close to call",
    }
}

impl Report for Check {
    fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    fn summary(&self) -> Summary {
        let broken = self.verdicts.iter().map(|it| Vec::from_iter(it.breaches().filter(|_| it.failed())));
        let (mut as_written, is_marked) = marked_table(&self.comparison, &Vec::from_iter(broken));
        let shown = words::length(self.comparison.scenario.duration);
        as_written.title += &format!(" of {shown}, as the scenario is written");
        as_written.title += if is_marked { "; * fails on this limit, perhaps in other runs" } else { "" };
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
        let sections = self.evidence(&replay).collect();
        Summary {
            verb: "check",
            passed: Some(self.passed()),
            verdict,
            sections,
            tables,
            ..Summary::default()
        }
    }

    fn is_undecided(&self) -> bool {
        self.decision() == Decision::Undecided
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        let replays = self.replays();
        replays.write(folder)?;
        write_figures(&self.comparison, folder)?;
        folder.write_text("review.md", &self.review(&self.tables()))?;
        let verdicts = || self.named().map(|(name, each)| (Row::of("strategy", name), each));
        incidents::write(folder, verdicts())?;
        let rows = verdicts().flat_map(|(subject, each)| verdict::rows(subject, each, &replays));
        folder.write_csv("check.csv", |csv| csv.rows(rows))
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let sightings: Vec<_> = self.named().map(|(name, each)| (name, &each.sightings)).collect();
        let time =
            "The pieces of each long run, end to end. One that fails is stopped once its rate is known.";
        let of_runs = self.comparison.charts()?.into_iter().filter(|chart| chart.name != "incidents");
        let of_runs = of_runs.map(|chart| Chart {
            caption: format!("This shows a short run, not the long one. {}", chart.caption),
            ..chart
        });
        Ok(incidents::chart(&self.scenario, &sightings, time).into_iter().chain(of_runs).collect())
    }

    fn json(&self) -> Value {
        let replays = self.replays();
        let strategy = |(name, each)| verdict::json(Row::of("name", name), each, &replays);
        json!({
            "passed": self.passed(),
            "decision": verdict::spelled(self.decision()),
            "seed": self.scenario.seed,
            "strategies": self.named().map(strategy).collect::<Value>(),
        })
    }
}
