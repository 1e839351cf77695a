//! A row of results, stated once and written as CSV, as JSON or into a table.

use super::{Cell, Csv, Field, Table, Tone, number, title};
use crate::analysis::Estimate;
use crate::scenario::Metric;
use serde_json::{Value, json};
use std::io;

/// The CSV columns that a [`Datum::Mean`] fills.
const MEAN_COLUMNS: [&str; 8] = ["metric", "runs", "mean", "ci95_low", "ci95_high", "sd", "min", "max"];

/// Named values, in the order of their columns. A name is the CSV's column, the JSON's key and the table's heading.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row<'a>(Vec<(&'a str, Datum<'a>)>);

/// One value of a [`Row`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Datum<'a> {
    /// Text, a number, a count, a flag or nothing.
    Plain(Field<'a>),
    /// A word that is good or bad news.
    Toned(&'a str, Tone),
    /// A figure over several runs. A table shows the mean, JSON has an object, and CSV has the [`MEAN_COLUMNS`].
    Mean(Metric, Estimate),
}

impl<'a, T: Into<Field<'a>>> From<T> for Datum<'a> {
    fn from(value: T) -> Self {
        Datum::Plain(value.into())
    }
}

impl<'a> Row<'a> {
    /// With its first value.
    pub fn of(name: &'a str, value: impl Into<Datum<'a>>) -> Self {
        Row::default().with(name, value)
    }

    /// With one more value.
    pub fn with(mut self, name: &'a str, value: impl Into<Datum<'a>>) -> Self {
        self.0.push((name, value.into()));
        self
    }

    /// With the values of another row after its own.
    pub fn and(mut self, other: impl IntoIterator<Item = (&'a str, Datum<'a>)>) -> Self {
        self.0.extend(other);
        self
    }

    /// The header of a CSV file of such rows.
    pub fn columns(&self) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .flat_map(|(name, datum)| match datum {
                Datum::Mean(..) => &MEAN_COLUMNS[..],
                _ => std::slice::from_ref(name),
            })
            .copied()
    }

    /// Its line of that file.
    pub fn fields(&self) -> Vec<Field<'a>> {
        let mut fields = Vec::with_capacity(self.0.len());
        for (_, datum) in &self.0 {
            match *datum {
                Datum::Plain(field) => fields.push(field),
                Datum::Toned(word, _) => fields.push(word.into()),
                Datum::Mean(metric, estimate) => {
                    let (low, high) = estimate.interval_of(metric).unzip();
                    let Estimate { runs, mean, deviation, min, max, .. } = estimate;
                    fields.extend([
                        metric.name().into(),
                        Field::Count(runs as u64),
                        mean.into(),
                        low.into(),
                        high.into(),
                    ]);
                    fields.extend([deviation, min, max].map(Field::Number));
                }
            }
        }
        fields
    }

    /// As an object.
    pub fn json(&self) -> Value {
        self.0.iter().map(|(name, datum)| (*name, datum.json())).collect()
    }

    /// The headings of a table of such rows.
    pub fn headings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, datum)| match datum {
            Datum::Mean(metric, _) => title(*metric),
            _ => name.to_string(),
        })
    }

    /// Its row of that table.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        self.0.iter().map(|(_, datum)| datum.cell())
    }
}

impl<'a> Datum<'a> {
    /// A figure's mean under the figure's name, for [`Row::and`].
    pub fn mean(metric: Metric, estimate: Estimate) -> (&'a str, Datum<'a>) {
        (metric.name(), Datum::Mean(metric, estimate))
    }

    pub fn json(&self) -> Value {
        match *self {
            Datum::Plain(Field::Text(text)) | Datum::Toned(text, _) => json!(text),
            Datum::Plain(Field::Number(number) | Field::Exact(number)) => json!(number),
            Datum::Plain(Field::Count(count)) => json!(count),
            Datum::Plain(Field::Flag(flag)) => json!(flag),
            Datum::Plain(Field::Empty) => Value::Null,
            Datum::Mean(metric, estimate) => {
                let Estimate { mean, min, max, .. } = estimate;
                json!({ "mean": mean, "ci95": estimate.interval_of(metric), "min": min, "max": max })
            }
        }
    }

    fn cell(&self) -> Cell {
        match *self {
            Datum::Plain(Field::Text(text)) => text.into(),
            Datum::Plain(Field::Number(value)) => number(value).into(),
            Datum::Plain(Field::Exact(value)) => value.to_string().into(),
            Datum::Plain(Field::Count(count)) => count.to_string().into(),
            Datum::Plain(Field::Flag(flag)) => if flag { "yes" } else { "no" }.into(),
            Datum::Plain(Field::Empty) => "".into(),
            Datum::Toned(word, tone) => Cell::toned(word, tone),
            Datum::Mean(metric, estimate) => Cell::of_mean(metric, estimate),
        }
    }
}

impl<'a> IntoIterator for Row<'a> {
    type Item = (&'a str, Datum<'a>);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Csv<'_> {
    /// Writes the header, and then the rows. Without a row there is no header either.
    pub(crate) fn rows<'a>(&mut self, rows: impl IntoIterator<Item = Row<'a>>) -> io::Result<()> {
        let mut rows = rows.into_iter().peekable();
        rows.peek().into_iter().try_for_each(|first| self.row(first.columns()))?;
        rows.try_for_each(|row| self.row(row.fields()))
    }
}

impl Table {
    /// A table of these rows, under the headings of the first.
    pub(crate) fn of_rows(title: impl Into<String>, rows: &[Row<'_>]) -> Table {
        let mut table = Table::new(title, rows.iter().take(1).flat_map(Row::headings));
        rows.iter().for_each(|row| table.push(row.cells()));
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_forms_hold_the_same_values() {
        let row = Row::default()
            .with("name", "=a")
            .with("share", 0.12345)
            .with("verdict", Datum::Toned("FAIL", Tone::Bad));
        assert_eq!(row.json(), json!({ "name": "=a", "share": 0.12345, "verdict": "FAIL" }));
        let table = Table::of_rows("", std::slice::from_ref(&row));
        assert_eq!(table.rows, [["=a".into(), "0.123".into(), Cell::toned("FAIL", Tone::Bad)]]);
        let mut text = Vec::new();
        let mut csv = Csv::new(&mut text);
        csv.rows([row]).and_then(|()| csv.finish()).unwrap();
        assert_eq!(text, b"name,share,verdict\n'=a,0.12345,FAIL\n");
    }
}
