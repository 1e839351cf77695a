//! What several trials say together.

use crate::trial::Trial;
use crate::views::{overlay, overlays};
use comfy_table::CellAlignment;
use serde_json::json;
use stampede_sim::Result;
use stampede_sim::analysis::Agreement;
use stampede_sim::report::{Field, Folder};

#[derive(Clone, Copy)]
pub struct Findings<'a>(pub &'a [Trial]);

impl<'a> Findings<'a> {
    /// The trials within the model, or those beyond it.
    pub fn trials(self, beyond: bool) -> impl Iterator<Item = &'a Trial> {
        self.0.iter().filter(move |trial| trial.case.is_beyond == beyond)
    }

    fn figures(self, beyond: bool) -> impl Iterator<Item = &'a Agreement> {
        self.trials(beyond).flat_map(|trial| trial.figures.iter().map(|(_, each)| each))
    }

    /// Each figure with the names of its case and strategy.
    fn rows(self) -> impl Iterator<Item = (&'a str, &'a str, &'a Agreement)> {
        let of =
            |trial: &'a Trial| trial.figures.iter().map(|(name, each)| (&*trial.case.name, &**name, each));
        self.0.iter().flat_map(of)
    }

    pub fn has_misses(self) -> bool {
        self.figures(false).any(Agreement::is_miss)
    }

    /// The errors, in a few sentences.
    pub fn headline(self) -> String {
        let sizes = |beyond| self.figures(beyond).map(|each| each.error().abs());
        let largest = |beyond| sizes(beyond).reduce(f64::max).map(|size| size * 100.0);
        let Some(worst) = largest(false) else { return "Too little happened to compare any figure.".into() };
        let (count, median) = (sizes(false).count(), Agreement::median_error(self.figures(false)) * 100.0);
        let mut text = format!(
            "Over {count} figures measured on real Redis and PostgreSQL, the median error is {median:.1}% and the \
             largest is {worst:.1}%."
        );
        let large = sizes(false).filter(|size| *size > Agreement::WORST_TARGET).count();
        match self.figures(false).filter(|each| each.is_miss()).count() {
            _ if large == 0 => {}
            0 => {
                text += &format!(
                    "\n{large} of them are off by more than 10%, all within the noise of the measurement."
                )
            }
            misses => {
                text += &format!(
                    "\n{large} of them are off by more than 10%, and {misses} by more than the noise too."
                )
            }
        }
        if let Some(worst) = largest(true) {
            text += &format!(
                "\nWhere a case is built to show what the model leaves out, it is off by up to {worst:.0}%."
            );
        }
        text
    }

    /// The servers, the hardware, and how many runs were disturbed.
    pub fn conditions(self) -> String {
        let attempts = self.0.iter().flat_map(|trial| &trial.attempts);
        let (counted, rejected): (Vec<_>, Vec<_>) = attempts.partition(|attempt| attempt.is_counted);
        let machine = self.0.first().map_or("", |trial| &trial.machine);
        let is_noisy = |each: &&Agreement| each.noise() > Agreement::WORST_TARGET * each.measured.mean;
        let text = format!(
            "{machine}. {} runs count, and {} were rejected as disturbed. The noise is over 10% for {} figures.",
            counted.len(),
            rejected.len(),
            self.figures(false).filter(is_noisy).count()
        );
        match counted.iter().filter(|attempt| attempt.measured.is_disturbed()).count() {
            0 => text,
            kept => {
                format!("{text} The machine was busy, and {kept} of the counted runs were disturbed too.")
            }
        }
    }

    /// For a terminal.
    pub fn text(self) -> String {
        let tables = self.0.iter().map(Trial::table).map(|table| {
            let mut drawn = comfy_table::Table::new();
            drawn.load_style(comfy_table::presets::NOTHING).set_header(&table.columns);
            drawn.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| &cell.text)));
            drawn
                .column_iter_mut()
                .skip(2)
                .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
            format!("{}\n{}\n\n", table.title, drawn.trim_fmt())
        });
        format!("{}{}\n{}", tables.collect::<String>(), self.headline(), self.conditions())
    }

    pub fn json(self) -> serde_json::Value {
        let row = |(case, strategy, each): (&str, &str, &Agreement)| {
            json!({
                "case": case, "strategy": strategy, "metric": each.metric.name(), "predicted": each.predicted.mean,
                "measured": each.measured.mean, "noise": each.noise(), "error": each.error(), "miss": each.is_miss(),
            })
        };
        let (median, figures) =
            (Agreement::median_error(self.figures(false)), Vec::from_iter(self.rows().map(row)));
        json!({ "median_error": median, "conditions": self.conditions(), "figures": figures })
    }

    /// `accuracy.csv`, and `accuracy.svg` with the first strategy of each trial.
    pub fn write_overview(self, folder: &Folder) -> Result<()> {
        folder.write_csv("accuracy.csv", |csv| {
            csv.row([
                "case",
                "strategy",
                "metric",
                "runs",
                "predicted",
                "measured",
                "noise",
                "error",
                "miss",
            ])?;
            self.rows().try_for_each(|(case, strategy, each)| {
                let names = [case, strategy, each.metric.name()].map(Field::Text);
                let Agreement { predicted, measured, .. } = each;
                let values =
                    [measured.runs as f64, predicted.mean, measured.mean, each.noise(), each.error()];
                csv.row(
                    names.into_iter().chain(values.map(Field::Number)).chain([Field::Flag(each.is_miss())]),
                )
            })
        })?;
        let panels: Vec<_> = self.trials(false).map(|trial| overlay(trial, 0, 400)).collect();
        let columns = panels.len().min(2);
        folder.write_svg(&overlays("accuracy", panels).in_columns(columns))
    }
}
