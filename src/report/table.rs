//! A table, whatever it is shown on.

use super::figure;
use crate::analysis::Estimate;
use crate::scenario::Metric::{self, *};

/// Rows of text under a heading. The first column names the row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// What it shows, and what that rests on.
    pub title: String,
    /// The column headings.
    pub columns: Vec<String>,
    /// The cells.
    pub rows: Vec<Vec<Cell>>,
}

/// One cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// Its text, which says all without the tone.
    pub text: String,
    /// Its colour, where there is colour.
    pub tone: Tone,
}

/// Whether a cell is good or bad news.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Neither.
    Plain,
    /// It passes.
    Good,
    /// It fails.
    Bad,
}

impl Cell {
    /// A cell with a tone.
    pub fn toned(text: impl Into<String>, tone: Tone) -> Cell {
        Cell { text: text.into(), tone }
    }

    /// A figure's mean, or for collapse `2 of 10` runs. Any failure is bad news.
    pub(super) fn of_mean(metric: Metric, estimate: Estimate) -> Cell {
        let text = match metric {
            Collapsed => format!("{} of {}", estimate.count(), estimate.runs),
            _ => figure(metric, estimate.mean),
        };
        let is_bad = matches!(metric, Failed | FailedShare | Unfinished | Collapsed) && estimate.mean > 0.0;
        Cell::toned(text, if is_bad { Tone::Bad } else { Tone::Plain })
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Cell {
        Cell::toned(text, Tone::Plain)
    }
}

/// A line that stays text in Markdown, but for what stands between backticks, which is code.
pub(super) fn markdown_text(text: &str) -> String {
    let line = text.replace(char::is_control, " ");
    ["\\", "|", "<", "[", "*"].iter().fold(line, |text, sign| text.replace(sign, &format!("\\{sign}")))
}

impl Table {
    /// A table with no rows yet.
    pub fn new(title: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Table {
        Table {
            title: title.into(),
            columns: columns.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = impl Into<Cell>>) {
        self.rows.push(row.into_iter().map(Into::into).collect());
    }

    /// Whether a column holds figures, which line up on the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        let is_figure = |cell: &Cell| cell.text.chars().next().is_none_or(|first| !first.is_alphabetic());
        column > 0 && self.rows.iter().filter_map(|row| row.get(column)).all(is_figure)
    }

    /// The table without its title, in Markdown.
    pub fn to_markdown(&self) -> String {
        fn line<'a>(cells: impl Iterator<Item = &'a str>) -> String {
            let escape = |text: &str| markdown_text(text).replace('`', "\\`");
            format!("| {} |\n", cells.map(escape).collect::<Vec<_>>().join(" | "))
        }
        let rule = (0..self.columns.len()).map(|column| if self.is_numeric(column) { "--:" } else { "---" });
        let rows = self.rows.iter().map(|row| line(row.iter().map(|cell| cell.text.as_str())));
        [line(self.columns.iter().map(String::as_str)), line(rule)].into_iter().chain(rows).collect()
    }
}
