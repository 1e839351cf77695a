//! The first lines of a table: their separator, and which of them is the header.

use super::cells::Cells;
use super::clock::Clock;
use super::number::{Notation, is_number};
use super::quotes::SEPARATORS;
use super::text::Text;
use crate::engine::Time;

pub(super) const TIME_WORDS: [&str; 10] =
    ["time", "timestamp", "ts", "t", "date", "datetime", "epoch", "unix", "elapsed", "utc"];

/// A line's number and its cells.
pub(super) type Row = (u64, Vec<Vec<u8>>);

pub(super) fn cell(row: &Row, column: usize) -> &[u8] {
    row.1.get(column).map_or(&[], Vec::as_slice)
}

/// The separator, the first rows, and the columns that mostly hold what could be a time.
pub(super) fn split_head(text: &Text<'_>) -> Option<(u8, Vec<Row>, Vec<usize>)> {
    let head = text.head();
    let attempt = |separator: &u8| {
        let lines = head.iter().filter(|(_, line)| separates(*separator, line));
        let rows: Vec<Row> = lines.filter_map(|line| split(*line, *separator)).collect();
        let mut stamps = Vec::new();
        for (_, row) in &rows {
            stamps.resize(stamps.len().max(row.len()), 0);
            stamps.iter_mut().zip(row).for_each(|(count, cell)| *count += usize::from(is_stamp(cell)));
        }
        (*separator, rows, stamps.iter().copied().max().unwrap_or(0), stamps)
    };
    let attempts: Vec<_> = SEPARATORS.iter().map(attempt).collect();
    let best = attempts.iter().map(|(_, _, most, _)| *most).max()?;
    let (separator, rows, most, stamps) = attempts.into_iter().find(|(_, _, most, _)| 2 * most > best)?;
    Some((separator, rows, (0..stamps.len()).filter(|column| 2 * stamps[*column] > most).collect()))
}

pub(super) fn split((number, line): (u64, &[u8]), separator: u8) -> Option<Row> {
    let mut cells = Cells::default();
    cells.split(line, separator).ok()?;
    Some((number, (0..cells.len()).map(|column| cells.get(line, column).to_vec()).collect()))
}

/// A space does only where nothing else does.
fn separates(separator: u8, line: &[u8]) -> bool {
    line.contains(&separator) && (separator != b' ' || memchr::memchr3(b'\t', b';', b',', line).is_none())
}

/// The first row that names a time above one, or else the fullest row above the data.
pub(super) fn find_header(rows: &[Row], candidates: &[usize]) -> Option<usize> {
    let is_name = |row: &Row, column| names_time(&String::from_utf8_lossy(cell(row, column)).to_lowercase());
    let named = rows.iter().position(|row| {
        row.1.len() > 1
            && candidates.iter().any(|column| is_name(row, *column))
            && row.1.iter().all(|cell| Clock::default().date(cell).is_err())
    });
    named.or_else(|| {
        let above = rows.iter().take_while(|row| !has_stamp(row, candidates));
        let filled = above.map(|row| row.1.iter().filter(|cell| !cell.is_empty()).count());
        filled.zip(0..).max().filter(|(cells, _)| *cells > 1).map(|(_, row)| row)
    })
}

/// The second of two cells is not enough, since an export's details are like `Version,2`.
pub(super) fn has_stamp(row: &Row, candidates: &[usize]) -> bool {
    candidates
        .iter()
        .any(|column| is_stamp(cell(row, *column)) && (*column == candidates[0] || row.1.len() > 2))
}

pub(super) fn is_stamp(cell: &[u8]) -> bool {
    is_number(cell) || Clock::default().date(cell).is_ok()
}

/// Whether it is a date, or a number as large as a Unix time.
pub(super) fn is_date(cell: &[u8]) -> bool {
    let is_epoch = || Notation::POINT.read(cell).is_some_and(|(number, _)| number.magnitude() >= 9);
    if is_number(cell) { is_epoch() } else { is_stamp(cell) }
}

pub(super) fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

pub(super) fn unit_of(word: &str) -> Option<Time> {
    let word = if matches!(word, "millis" | "micros" | "nanos") { &format!("{word}econds") } else { word };
    format!("1{word}").parse().ok().filter(|_| word.chars().all(char::is_alphabetic))
}

pub(super) fn names_time(name: &str) -> bool {
    let is_time_word = |word| TIME_WORDS.contains(&word) || unit_of(word).is_some();
    // Meta's traces have `op_time`.
    words(name).eq(["op", "time"]) || (words(name).next().is_some() && words(name).all(is_time_word))
}
