//! Tables and notes.

use comfy_table::{CellAlignment, Color, ContentArrangement, presets};
use serde_json::{Value, json};
use stampede_sim::report::{Cell, Summary, Table, Tone};
use stampede_sim::{Error, Result};
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

/// Prints to standard output. A reader that has gone away, such as `head`, is no error.
pub fn print(text: &str) -> Result<ExitCode> {
    print_with(|output| output.write_all(text.as_bytes()))
}

/// As [`print()`], for text that is made as it goes.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<ExitCode> {
    let mut output = io::BufWriter::new(io::stdout());
    match write(&mut output).and_then(|()| output.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot print: {cause}")))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Whether a program reads standard error, and wants a JSON object on each line.
pub fn speaks_json() -> bool {
    std::env::var_os("STAMPEDE_MESSAGES").is_some_and(|format| format == "json")
}

/// Prints a line to standard error, if it can: `text` for a person, or `fields` for a program.
pub fn tell(text: impl Display, fields: Value) {
    let line = if speaks_json() { fields.to_string() } else { text.to_string() };
    _ = writeln!(io::stderr(), "{line}");
}

pub fn note(text: impl Display) {
    tell(&text, json!({ "note": text.to_string() }));
}

pub fn error(error: &Error) {
    let fields = json!({ "error": error.to_string(), "key": error.key(), "cause": error.message() });
    tell(format_args!("error: {error}"), fields);
}

pub fn summary(summary: &Summary) -> String {
    summary_with(summary, table)
}

/// As [`summary`], with no colour and no regard to the terminal's width.
pub fn plain_summary(summary: &Summary) -> String {
    summary_with(summary, |table| draw(table, comfy_table::Table::new().force_no_tty()))
}

fn summary_with(summary: &Summary, table: fn(&Table) -> String) -> String {
    let tables = summary.tables.iter().map(table);
    tables
        .chain([summary.verdict.iter().map(|line| format!("{line}\n")).collect()])
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn table(table: &Table) -> String {
    draw(table, &mut comfy_table::Table::new())
}

fn draw(table: &Table, drawn: &mut comfy_table::Table) -> String {
    let in_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let cell = |Cell { text, tone }: &Cell| match tone {
        Tone::Good if in_colour => comfy_table::Cell::new(text).fg(Color::Green),
        Tone::Bad if in_colour => comfy_table::Cell::new(text).fg(Color::Red),
        _ => comfy_table::Cell::new(text),
    };
    // Headings of several words take two lines, which keeps the figures within 80 columns.
    let heading = |text: &String| {
        text.rsplit_once(' ').map_or(format!("\n{text}"), |(first, last)| format!("{first}\n{last}"))
    };
    drawn.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    drawn
        .set_header(table.columns.iter().map(heading))
        .add_rows(table.rows.iter().map(|row| row.iter().map(cell)));
    for (index, column) in drawn.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        if table.is_numeric(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    format!("{}\n{}\n", table.title, drawn.trim_fmt())
}
