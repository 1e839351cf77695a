//! One trial's summary and files.

use crate::findings::Findings;
use crate::trial::Trial;
use crate::views::{overlay, overlays};
use stampede_sim::report::chart::Chart;
use stampede_sim::report::{Csv, Field, Folder, Report, Summary};
use stampede_sim::{Result, Scenario};
use std::{io, slice};

/// `lag.csv`: a row for each run, rejected or not.
fn write_lag(csv: &mut Csv<'_>, trial: &Trial) -> io::Result<()> {
    csv.row(["strategy", "run", "lag_p99_ms", "lag_max_ms", "foreign_cpu", "disturbed", "counted"])?;
    trial.attempts.iter().try_for_each(|attempt| {
        let each = &attempt.measured;
        let [p99, max] = [each.lag_p99, each.lag_max].map(|lag| Field::Number(lag.as_secs_f64() * 1e3));
        let [disturbed, counted] = [each.is_disturbed(), attempt.is_counted].map(Field::Flag);
        let (strategy, number) = (Field::Text(&each.run.strategy), Field::Count(each.run.number.into()));
        csv.row([strategy, number, p99, max, each.foreign_cpu.into(), disturbed, counted])
    })
}

impl Report for Trial {
    fn scenario(&self) -> &Scenario {
        &self.measured.scenario
    }

    fn summary(&self) -> Summary {
        let alone = Findings(slice::from_ref(self));
        let (verdict, passed) = (vec![alone.headline(), alone.conditions()], Some(!alone.has_misses()));
        Summary { verb: "run", passed, verdict, tables: vec![self.table()], ..Summary::default() }
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        self.measured.write_files(folder)?;
        folder.write_csv("lag.csv", |csv| write_lag(csv, self))
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let panels = (0..self.measured.strategies.len()).map(|strategy| overlay(self, strategy, 900));
        Ok(vec![overlays("overlay", panels.collect())])
    }

    fn json(&self) -> serde_json::Value {
        Findings(slice::from_ref(self)).json()
    }
}
