//! CSV that is safe to open in a spreadsheet.

use crate::scenario::Metric;
use crate::simulation::Figures;
use std::fmt::Write as _;
use std::io::{self, Write};

/// One value of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field<'a> {
    /// Text. If a spreadsheet would take it for a formula, it gets an apostrophe in front.
    Text(&'a str),
    /// A measured number, rounded to nine digits or to a whole number, whichever keeps more.
    Number(f64),
    /// A number that the user gave, with all its digits.
    Exact(f64),
    /// A whole number that must stay exact, such as a seed.
    Count(u64),
    /// `true` or `false`.
    Flag(bool),
    /// Nothing.
    Empty,
}

impl Field<'_> {
    /// A figure as `runs.csv` has it.
    pub fn of(figures: &Figures, metric: Metric) -> Field<'static> {
        if metric == Metric::Collapsed {
            Field::Flag(figures.collapsed())
        } else {
            Field::Number(figures[metric])
        }
    }
}

impl<'a> From<&'a str> for Field<'a> {
    fn from(text: &'a str) -> Self {
        Field::Text(text)
    }
}

impl From<f64> for Field<'_> {
    fn from(number: f64) -> Self {
        Field::Number(number)
    }
}

impl From<u32> for Field<'_> {
    fn from(count: u32) -> Self {
        Field::Count(count.into())
    }
}

impl<'a, T: Into<Field<'a>>> From<Option<T>> for Field<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Field::Empty, Into::into)
    }
}

/// Writes rows.
pub struct Csv<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    text: String,
}

impl<'a> Csv<'a> {
    /// Writes to `output`. [`Folder::write_csv`](super::Folder::write_csv) does this for a file.
    pub fn new(output: &'a mut dyn Write) -> Self {
        Csv { writer: csv::Writer::from_writer(output), text: String::new() }
    }

    /// Writes the header, or a row.
    pub fn row<'f>(&mut self, fields: impl IntoIterator<Item = impl Into<Field<'f>>>) -> io::Result<()> {
        for field in fields {
            let text = &mut self.text;
            text.clear();
            let written = match field.into() {
                Field::Text(user) if user.trim_start().starts_with(['=', '+', '-', '@']) => {
                    write!(text, "'{user}")
                }
                Field::Text(user) => text.write_str(user),
                Field::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                    write!(text, "{}", number as i64)
                }
                Field::Number(number) => {
                    let scale = 10f64.powi((8 - number.abs().log10().floor() as i32).clamp(0, 15));
                    write!(text, "{}", (number * scale).round() / scale)
                }
                Field::Exact(number) => write!(text, "{number}"),
                Field::Count(count) => write!(text, "{count}"),
                Field::Flag(flag) => write!(text, "{flag}"),
                Field::Empty => Ok(()),
            };
            written.map_err(io::Error::other)?;
            self.writer.write_field(&self.text)?;
        }
        Ok(self.writer.write_record(None::<&[u8]>)?)
    }

    /// Writes out what is buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
