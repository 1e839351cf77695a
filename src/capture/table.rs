//! The shape of a CSV file: its separator, its header, and the column that has the time.

use super::cells::Cells;
use super::clock::Clock;
use super::commands::operation;
use super::head::{
    Row, TIME_WORDS, cell, find_header, has_stamp, is_date, is_stamp, names_time, split, split_head, unit_of,
    words,
};
use super::layouts::{LAYOUTS, Layout};
use super::number::{Notation, is_number};
use super::text::{Fault, Text, about_option};
use crate::engine::{Time, secs};
use crate::error::{Error, Result};
use crate::traffic::{ReadOptions, Unused};
use std::ops::Range;

pub(super) const TOO_WIDE: Fault = Fault::Skip("it has more cells than the table has columns");

pub(super) const TIME_HOLDS: &str = "has the times";

/// A spreadsheet's numbers for the days from 2009 to 2036.
const SERIAL_DATES: Range<f64> = 40_000.0..50_000.0;

pub(super) const TWITTER_WIDTH: usize = 7;

/// What the first lines of a file show.
#[derive(Clone)]
pub(super) struct Table {
    /// What it is called in a sentence.
    pub format: &'static str,
    pub layout: Option<&'static Layout>,
    pub separator: u8,
    /// In lower case. There may be no header.
    pub names: Vec<String>,
    pub first_line: u64,
    /// How many lines come before the header, or else before the first row.
    titles: usize,
    pub width: usize,
    pub time: usize,
    /// The column with the time of day, if `time` has the date alone.
    pub time_of_day: Option<usize>,
    pub clock: Clock,
    sample: Vec<Row>,
}

impl Table {
    pub fn of(text: &Text<'_>, options: &ReadOptions) -> Result<Table> {
        let head = text.head();
        if let Some(names) = Table::w3c_fields(text) {
            let has_tabs = head.iter().any(|(_, line)| line.contains(&b'\t'));
            return Table::named("a W3C log", names, if has_tabs { b'\t' } else { b' ' }, text, options);
        }
        let unknown = "is no MONITOR capture and no log of a known format, and no table whose rows have a key or a value, \
                       and a time such as 12.5, 1706724005 or 2024-01-31 18:00:05";
        let first_line = head.first().ok_or_else(|| text.error("is empty"))?.0;
        let (separator, mut rows, stamped) =
            split_head(text).ok_or_else(|| text.error_at(first_line, unknown))?;
        let header = find_header(&rows, &stamped);
        let name = |cell: &Vec<u8>| String::from_utf8_lossy(cell).replace("\"\"", "\"");
        let names = header.iter().flat_map(|row| rows[*row].1.iter().map(name)).collect();
        let first_row = || rows.iter().position(|row| has_stamp(row, &stamped)).unwrap_or(0);
        let start = header.map_or_else(first_row, |row| row + 1);
        let first_line = start.checked_sub(1).map_or(1, |above| rows[above].0 + 1);
        let titles = head.iter().take_while(|(number, _)| *number < first_line).count()
            - usize::from(header.is_some());
        Table { titles, ..Table::new("a CSV file", names, separator, first_line, rows.split_off(start)) }
            .timed(text, options)
    }

    /// The names in the first `#Fields` directive of a W3C log.
    pub fn w3c_fields(text: &Text<'_>) -> Option<Vec<String>> {
        let fields = text.head().into_iter().find_map(|(_, line)| line.strip_prefix(b"#Fields:"))?;
        Some(String::from_utf8_lossy(fields).split_whitespace().map(String::from).collect())
    }

    /// A table whose columns are named elsewhere than in its first row.
    pub fn named(
        format: &'static str,
        names: Vec<String>,
        separator: u8,
        text: &Text<'_>,
        options: &ReadOptions,
    ) -> Result<Table> {
        let rows = text.head().into_iter().filter(|(_, line)| !line.starts_with(b"#"));
        let sample = rows.filter_map(|line| split(line, separator)).collect();
        Table::new(format, names, separator, 1, sample).timed(text, options)
    }

    fn new(
        format: &'static str,
        names: Vec<String>,
        separator: u8,
        first_line: u64,
        sample: Vec<Row>,
    ) -> Table {
        let mut widths: Vec<usize> = sample.iter().map(|row| row.1.len()).collect();
        widths.sort();
        let width =
            if names.is_empty() { widths.get(widths.len() / 2).copied().unwrap_or(0) } else { names.len() };
        let (names, clock) = (names.iter().map(|name| name.to_lowercase()).collect(), Clock::default());
        Table {
            format,
            layout: None,
            separator,
            names,
            first_line,
            titles: 0,
            width,
            time: 0,
            time_of_day: None,
            clock,
            sample,
        }
    }

    /// Finds the column of times, and how it spells them.
    fn timed(mut self, text: &Text<'_>, options: &ReadOptions) -> Result<Table> {
        let has_value = |(name, value): &(&str, &str)| {
            self.called(&[name]).any(|column| self.column(column).any(|cell| cell == value.as_bytes()))
        };
        let fits = |layout: &&Layout| {
            layout.marks.iter().all(|mark| self.called(&[mark]).next().is_some())
                && layout.only.iter().all(has_value)
        };
        self.layout = LAYOUTS.iter().find(fits);
        self.format = self.layout.map_or(self.format, |layout| layout.name);
        let time = match options.time.as_deref().or(self.layout.map(|layout| layout.time)) {
            Some(wanted) => self.find("time_column", wanted, text)?,
            None => self.only_time().ok_or_else(|| self.ask("time_column", TIME_HOLDS, text))?,
        };
        let unit_below = self.sample.first().and_then(|row| unit_of(str::from_utf8(cell(row, time)).ok()?));
        if unit_below.is_some() {
            self.first_line = self.sample.remove(0).0 + 1;
        }
        // nginx's `$msec` counts seconds.
        let is_nginx = self.name(time) == "msec" && self.mostly(time, |cell| cell.get(10) == Some(&b'.'));
        self.time = time;
        let unit_in_name = words(self.name(time)).find_map(unit_of);
        self.clock.unit = unit_in_name.or(unit_below).filter(|_| !is_nginx);
        self.clock.notation = Notation::of(self.column(time).filter(|cell| is_number(cell)), self.separator)
            .map_err(|cause| text.error_at(self.first_line, cause))?;
        if self.mostly(time, |cell| !is_number(cell) && !cell.contains(&b':')) {
            let is_time_of_day = |cell: &[u8]| is_stamp(&[b"2024-01-31 ", cell].concat());
            self.time_of_day = (0..self.width).find(|column| self.mostly(*column, is_time_of_day));
        }
        Ok(self)
    }

    /// The one column that has the name of a time, or else dates. Several will do if they say the same.
    fn only_time(&self) -> Option<usize> {
        if self.sample.is_empty() {
            return Some(0);
        }
        // A small number may as well be a status, a size or how long a request took.
        let reads_as_time = |column: &usize| {
            let name = self.name(*column);
            self.mostly(*column, is_date)
                || (names_time(name)
                    && words(name).any(|word| TIME_WORDS.contains(&word) && word != "elapsed"))
                || (*column == 0 && self.is_twitter())
                || ((*column == 0 || !self.names.is_empty()) && self.rises(*column))
        };
        let stamped = (0..self.width).filter(|column| self.mostly(*column, is_stamp)).filter(reads_as_time);
        let evidence = |column: usize| {
            let mut name = words(self.name(column));
            (
                names_time(self.name(column)),
                self.mostly(column, is_date),
                name.any(|word| TIME_WORDS.contains(&word)),
            )
        };
        let best = stamped.clone().map(evidence).max()?;
        let candidates: Vec<usize> = stamped.filter(|column| evidence(*column) == best).collect();
        if self.names.is_empty() && candidates[0] == 0 {
            return Some(0);
        }
        let agree = |row: &Row| {
            let mut times =
                candidates.iter().filter_map(|column| Clock::default().read(cell(row, *column)).ok());
            times.next().is_none_or(|first| times.all(|other| (other - first).max(first - other) < secs(1)))
        };
        let has_fraction = |column: &usize| self.mostly(*column, |cell| cell.contains(&b'.'));
        let finest = candidates.iter().copied().find(has_fraction).or(candidates.first().copied());
        finest.filter(|_| best != (false, false, false) && self.sample.iter().all(agree))
    }

    /// Whether a column's numbers grow from row to row, and hardly ever fall. A busy log may fill the sample in one second.
    fn rises(&self, column: usize) -> bool {
        let number = |cell| Some(Notation::POINT.read_all(cell).or(Notation::COMMA.read_all(cell))?.value());
        let values: Vec<f64> = self.column(column).filter_map(number).collect();
        let (mut highest, mut rises, mut falls) = (values.first().copied().unwrap_or(0.0), 0, 0);
        for [one, next] in values.array_windows() {
            (rises, falls) = (rises + usize::from(*next > highest), falls + usize::from(next < one));
            highest = highest.max(*next);
        }
        rises > falls || (falls == 0 && !(10..1000).contains(&values.len()))
    }

    /// Twitter's traces have no header: seconds, key, key bytes, value bytes, client, operation and TTL.
    pub fn is_twitter(&self) -> bool {
        self.names.is_empty()
            && self.width >= TWITTER_WIDTH
            && self.time == 0
            && self.has_operations(self.width - 2)
            && self.mostly(self.width - 1, is_number)
    }

    pub fn has_operations(&self, column: usize) -> bool {
        self.mostly(column, |cell| operation(cell).is_some_and(|action| action.is_ok()))
    }

    /// The lines above the header.
    pub fn unused(&self) -> Unused {
        let mut unused = Unused::default();
        unused.add(self.titles as u64, "line(s) above the table");
        unused
    }

    /// The column that the option `key` names, or gives the number of.
    pub fn find(&self, key: &str, wanted: &str, text: &Text<'_>) -> Result<usize> {
        let lower = wanted.trim().to_lowercase();
        let named =
            self.names.iter().position(|name| *name == lower).or_else(|| self.called(&[&lower]).next());
        let numbered = || lower.parse::<usize>().ok()?.checked_sub(1).filter(|column| *column < self.width);
        let fault = || about_option(key, text.path(), format!("`{wanted}` is no column; {}", self.choices()));
        named.or_else(numbered).ok_or_else(fault)
    }

    /// The columns whose whole name is one of these, apart from its punctuation.
    pub fn called(&self, names: &[&str]) -> impl Iterator<Item = usize> {
        (0..self.names.len())
            .filter(|column| names.iter().any(|name| words(name).eq(words(self.name(*column)))))
    }

    /// Asks for the option `key`.
    pub fn ask(&self, key: &str, what_it_has: &str, text: &Text<'_>) -> Error {
        about_option(
            key,
            text.path(),
            format!("is required, to say which column {what_it_has}; {}", self.choices()),
        )
    }

    fn choices(&self) -> String {
        match self.names.len() {
            0 => format!("the file has no header, so give a number from 1 to {}", self.width),
            _ => format!("the columns are {}", listed(&self.names)),
        }
    }

    /// A column's name, or else its number.
    pub fn label(&self, column: usize) -> String {
        match self.name(column) {
            "" => format!("column {}", column + 1),
            name => listed(&[name]),
        }
    }

    /// Refuses times that are as likely to be a spreadsheet's days as seconds.
    pub fn check_unit(&self, text: &Text<'_>) -> Result<()> {
        let is_serial = |cell: &[u8]| {
            self.clock.notation.read_all(cell).is_some_and(|n| SERIAL_DATES.contains(&n.value()))
        };
        if self.clock.unit.is_none() && self.mostly(self.time, is_serial) {
            let cause = "its time could be seconds or a spreadsheet's day number; \
                         name the column `time_s` or `time_days`";
            return Err(text.error_at(self.first_line, cause));
        }
        Ok(())
    }

    /// The sampled cells of a column that are not empty.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &[u8]> {
        self.sample.iter().map(move |row| cell(row, column)).filter(|cell| !cell.is_empty())
    }

    /// The time of each sampled row that has one, and its cell in this column.
    pub fn timed_column(&self, column: usize) -> Vec<(Time, &[u8])> {
        let mut clock = self.clock.clone();
        let mut time =
            |row| clock.read(&joined(cell(row, self.time), self.time_of_day.map(|c| cell(row, c))));
        self.sample.iter().filter_map(|row| Some((time(row).ok()?, cell(row, column)))).collect()
    }

    pub fn mostly(&self, column: usize, holds: impl Fn(&[u8]) -> bool) -> bool {
        2 * self.column(column).filter(|cell| holds(cell)).count() > self.column(column).count()
    }

    pub fn name(&self, column: usize) -> &str {
        self.names.get(column).map_or("", String::as_str)
    }

    /// The columns besides the time.
    pub fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.width).filter(|column| *column != self.time && Some(*column) != self.time_of_day)
    }

    /// The time of a row.
    #[inline]
    pub fn time_of(&mut self, line: &[u8], cells: &Cells) -> Result<Time, Fault> {
        self.clock.read(&joined(cells.get(line, self.time), self.time_of_day.map(|c| cells.get(line, c))))
    }
}

#[inline]
fn joined<'a>(date: &'a [u8], time_of_day: Option<&[u8]>) -> std::borrow::Cow<'a, [u8]> {
    time_of_day.map_or(date.into(), |time| [date, b" ", time].concat().into())
}

/// The first of some names from a file, in a form that is safe to print.
pub(super) fn listed(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 40;
    let shown = |name: &str| name.chars().filter(|c| !c.is_control()).take(100).collect::<String>();
    let first: Vec<String> =
        names.iter().take(MOST).map(|name| format!("`{}`", shown(name.as_ref()))).collect();
    first.join(", ") + if names.len() > MOST { " and more" } else { "" }
}
