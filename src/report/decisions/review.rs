//! What a design review asks of `check`: how often will this bite us, how badly, and what does each strategy cost?

use super::verdict::peak;
use crate::analysis::{Cause, Check, Verdict, words};
use crate::report::numbers::count;
use crate::report::table::markdown_text;
use crate::report::{Cell, Table, figure, number};
use crate::scenario::Metric::*;

/// Of incidents that spend an error budget, or fail fewer requests than a limit allows.
const NOT_ALONE: &str = "not by itself";

impl Check {
    /// A row for each strategy and cause. `None` if there was no incident.
    pub(super) fn causes_table(&self) -> Option<Table> {
        let causes = || self.verdicts.iter().flat_map(|it| &it.long_run).flat_map(|it| &it.causes);
        let (has_classes, has_budget) =
            (!self.scenario.classes.is_empty(), causes().any(|it| it.budget_share.is_some()));
        let columns = ["strategy", "cause"].into_iter().chain(has_classes.then_some("class"));
        let columns = columns.chain(["how often", "breaks a limit", "longest", "failed in each"]);
        let mut table = Table::new(
            "How often it bites, and how badly",
            columns.chain(has_budget.then_some("error budget")),
        );
        for (name, verdict) in self.named() {
            let of_long_run =
                verdict.long_run.iter().flat_map(|it| &it.causes).map(|it| (it, self.rates(it)));
            for (it, how_often) in
                of_long_run.chain(verdict.story_causes.iter().map(|it| (it, in_runs(it, verdict))))
            {
                let class = has_classes.then(|| it.class.clone().unwrap_or_default());
                let harm = [figure(RecoveryS, it.longest.as_secs()), number(it.failed / it.count)];
                let budget = has_budget
                    .then(|| it.budget_share.map(|share| figure(FailedShare, share)).unwrap_or_default());
                let subject = [name.into(), it.cause.clone()].into_iter().chain(class).map(Cell::from);
                let harm = harm
                    .map(|text| if it.count > 0.0 { text } else { String::new() })
                    .into_iter()
                    .chain(budget);
                table.push(subject.chain(how_often).chain(harm.map(Cell::from)));
            }
        }
        Some(table).filter(|table| !table.rows.is_empty())
    }

    /// How often a cause comes, and how often it breaks a limit by itself.
    fn rates(&self, it: &Cause) -> [Cell; 2] {
        let lasting = words::in_place_of_a_rate(it.share_of_time);
        let often = |rate: f64| lasting.map_or(words::frequency(rate, self.scenario.horizon), String::from);
        [
            if it.count > 0.0 { often(it.per_horizon).into() } else { "between incidents".into() },
            if it.breaches_per_horizon > 0.0 {
                often(it.breaches_per_horizon).into()
            } else {
                NOT_ALONE.into()
            },
        ]
    }

    pub(super) fn costs_table(&self) -> Table {
        let columns =
            ["strategy", "served expired", "max stale", "queries a second", "peak running", "peak CPU"];
        let mut table = Table::new("What each strategy costs in staleness and database load", columns);
        for ((name, verdict), highest) in self.named().zip(&self.highest) {
            let rates = verdict.long_run.as_ref().map(|it| &it.per_second).filter(|it| it[Requests] > 0.0);
            let stale = rates.map(|it| figure(FailedShare, it[Stale] / it[Requests])).unwrap_or_default();
            let queries = rates.map(|it| number(it[DbQueries])).unwrap_or_default();
            let [oldest, running, cpu] =
                [MaxStaleS, PeakDbRunning, PeakDbCpu].map(|it| peak(verdict, highest, it).1);
            table.push([name.into(), stale, oldest, queries, running, cpu]);
        }
        table
    }

    /// `review.md`, for a pull request.
    pub(super) fn review(&self, tables: &[Table]) -> String {
        let name =
            self.scenario.name.as_ref().map(|name| format!(": {}", markdown_text(name))).unwrap_or_default();
        let mut sentences = self.sentences(&|_, _| None).into_iter().map(|it| markdown_text(&it));
        let mut text = format!("## stampede check{name}\n\n**{}**\n", sentences.next().unwrap_or_default());
        for table in tables {
            text += &format!("\n### {}\n\n{}", table.title, table.to_markdown());
        }
        text + "\n### The evidence\n\n" + &sentences.map(|it| format!("- {it}\n")).collect::<String>()
    }
}

/// What happens once has no rate.
fn in_runs(it: &Cause, verdict: &Verdict) -> [Cell; 2] {
    let breaches =
        if it.breaches > 0.0 { format!("in {} of those", number(it.breaches)) } else { NOT_ALONE.into() };
    [format!("{} in {} as written", number(it.count), count(verdict.runs, "run")).into(), breaches.into()]
}
