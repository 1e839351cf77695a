//! A table as HTML.

use super::text::{prose, text, within};
use crate::report::{Cell, Table, Tone, number};

const MOST_COLUMNS: usize = 100;
/// The columns that say what a row is about.
const NAMING: [&str; 2] = ["strategy", "class"];

/// The table in about `room` bytes at most. A cell that differs from its like in `before` shows that too.
pub(super) fn table(table: &Table, before: Option<&Table>, room: usize) -> String {
    let columns = 0..table.columns.len().min(MOST_COLUMNS);
    let align = |column| if table.is_numeric(column) { "figure" } else { "text" };
    let aligns: Vec<&str> = columns.map(align).collect();
    let heading = |(name, align): (&String, &&str)| format!("<th class=\"{align}\">{}</th>", text(name));
    let head: String = table.columns.iter().zip(&aligns).map(heading).collect();

    let row = |row: &Vec<Cell>| {
        let cell = |((cell, column), align): ((&Cell, &String), &&str)| {
            let was = before.and_then(|before| like(table, row, column, before)).filter(|was| *was != cell);
            let was = was.map(|was| format!("<small>was {}</small>", text(&was.text))).unwrap_or_default();
            let tone = class(cell.tone);
            format!("<td class=\"{align} {tone}\">{}{was}</td>", content(cell))
        };
        format!("<tr>{}</tr>\n", row.iter().zip(&table.columns).zip(&aligns).map(cell).collect::<String>())
    };
    let (body, shown) = within(room, table.rows.iter().map(row));
    let cuts = [(shown, table.rows.len(), "rows"), (aligns.len(), table.columns.len(), "columns")];
    let note = |(shown, all, what): (usize, usize, &str)| {
        let [shown, all] = [shown, all].map(|count| number(count as f64));
        format!("<p>These are the first {shown} of {all} {what}. The CSV files have them all.</p>\n")
    };
    let notes: String = cuts.into_iter().filter(|(shown, all, _)| shown < all).map(note).collect();
    format!(
        "<h3>{}</h3>\n<div class=\"wide\"><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>\n{notes}",
        prose(&table.title)
    )
}

pub(super) fn class(tone: Tone) -> String {
    format!("{tone:?}").to_lowercase()
}

/// A verdict, such as `FAIL 12 failed`, breaks after its first word before it breaks anywhere else.
fn content(cell: &Cell) -> String {
    if cell.tone == Tone::Plain || !cell.text.starts_with(char::is_alphabetic) {
        return text(&cell.text);
    }
    let (word, rest) = cell.text.split_once(' ').unwrap_or((&cell.text, ""));
    format!("<b>{}</b> <span>{}</span>", text(word), text(rest))
}

/// The cell of `other` in the column of this name, and in the row that is about the same as `row` of `own`.
fn like<'a>(own: &Table, row: &[Cell], column: &str, other: &'a Table) -> Option<&'a Cell> {
    let place = |table: &Table, column: &str| table.columns.iter().position(|name| name == column);
    let is_alike = |theirs: &&Vec<Cell>| {
        let is_same =
            |name| place(own, name).map(|at| &row[at].text) == place(other, name).map(|at| &theirs[at].text);
        NAMING.into_iter().all(is_same)
    };
    other.rows.iter().find(is_alike)?.get(place(other, column)?)
}
