//! What `--json` prints.

use crate::terminal;
use serde_json::Value;
use stampede_sim::Result;
use stampede_sim::report::{Report, Summary};
use std::io::{self, Write};
use std::process::ExitCode;

/// Prints the report's JSON with one more field, `message`: the tables and sentences that a person would get.
pub fn print_json(report: &impl Report, summary: &Summary) -> Result<ExitCode> {
    let message = Value::from(terminal::plain_summary(summary));
    terminal::print_with(|output| {
        // A sweep's JSON may not fit in memory, so the field is put in front of the stream.
        write!(output, "{{\n  \"message\": {message},")?;
        report.write_json(&mut WithoutOpeningBrace { output, is_past_it: false })?;
        writeln!(output)
    })
}

/// Passes on all of a JSON object but its first byte.
struct WithoutOpeningBrace<'a> {
    output: &'a mut dyn Write,
    is_past_it: bool,
}

impl Write for WithoutOpeningBrace<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_past_it || bytes.is_empty() {
            return self.output.write(bytes);
        }
        self.is_past_it = true;
        Ok(1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
