//! A table with a request, or a count of requests, in each row. Twitter's and Meta's cache traces are such tables.

use super::access_log::{host_name, request_line};
use super::cells::Cells;
use super::columns::{Columns, TWITTER_WIDTH, is_twitter};
use super::entry::{Action, Entries, Format, fingerprint};
use super::number::Notation;
use super::table::{TOO_WIDE, Table};
use super::text::{Fault, Text};
use crate::engine::{Time, secs};
use crate::error::Result;
use crate::traffic::ReadOptions;

const NO_COUNT: Fault = Fault::Skip("its count is no whole number");
const NO_OPERATION: Fault = Fault::Skip("its operation is none like get, set or delete");
/// They ask for no page and change none.
const OTHER_METHODS: [&[u8]; 5] = [b"OPTIONS", b"CONNECT", b"TRACE", b"PROPFIND", b"PRI"];

#[derive(Clone)]
pub(super) struct Rows {
    table: Table,
    columns: Columns,
    cells: Cells,
    counts: Notation,
    is_twitter: bool,
}

impl Rows {
    pub fn new(mut table: Table, text: &Text<'_>, options: &ReadOptions) -> Result<Rows> {
        let (columns, is_twitter) = (Columns::of(&table, text, options)?, is_twitter(&table));
        if is_twitter {
            (table.format, table.width, table.clock.unit) =
                ("a Twitter cache trace", TWITTER_WIDTH, Some(secs(1)));
        } else if table.called(&["op_time", "key", "op", "op_count"]).count() == 4 {
            table.format = "a Meta kvcache trace";
        }
        table.check_unit(text)?;
        table.clock.needs_seconds = columns.count.is_none();
        // A count has no decimals, so a mark that could mean either stands between thousands.
        let has_points =
            columns.count.is_some_and(|count| table.column(count).any(|cell| cell.contains(&b'.')));
        let either = if has_points { Notation::COMMA } else { Notation::POINT };
        let counts =
            Notation::of(columns.count.iter().flat_map(|count| table.column(*count)), b';').unwrap_or(either);
        Ok(Rows { table, columns, cells: Cells::default(), counts, is_twitter })
    }
}

impl Format for Rows {
    fn name(&self) -> String {
        format!("{} ({})", self.table.format, self.columns.describe(&self.table))
    }

    fn shows_refills(&self) -> bool {
        self.columns.ttl.is_some()
    }

    fn has_counts(&self) -> bool {
        self.columns.count.is_some()
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        let Rows { table, columns, cells, .. } = self;
        if line.starts_with(b"#Version:") || line.starts_with(b"#Fields:") {
            return Err(Fault::Ignore);
        }
        cells.split(line, table.separator)?;
        // Twitter's keys may hold commas, and are not quoted.
        let extra = cells.len().saturating_sub(table.width);
        if extra > 0 && !self.is_twitter {
            return Err(TOO_WIDE);
        }
        let at = table.time_of(line, cells)?;
        let mut key = cells.across(line, columns.key, columns.key + extra);
        if key.is_empty() {
            return Err(Fault::Skip("it has no key"));
        }
        let cell = |column: Option<usize>| column.map(|column| cells.get(line, column + extra));
        let mut action = Action::Read;
        if columns.has_request_lines {
            let Some(request) = request_line(key) else { return Ok(at) };
            (action, key) = request;
        } else if let Some(operation) = cell(columns.operation) {
            action = match Action::in_any_case(operation) {
                None if OTHER_METHODS.contains(&operation) => return Ok(at),
                named => named.ok_or(NO_OPERATION)?,
            };
        }
        if matches!(action, Action::Read) {
            action = action.answered(cell(columns.status).unwrap_or_default());
        } else {
            let ttl = cell(columns.ttl).and_then(|ttl| Notation::POINT.read_all(ttl)?.times(secs(1)));
            action = action.with_ttl(ttl.filter(|ttl| *ttl > Time::ZERO));
        }
        let count =
            match cell(columns.count).map(|count| self.counts.read_all(count).map(|count| count.value())) {
                None => 1,
                Some(Some(count)) if count.fract() == 0.0 => count as u32,
                Some(_) => return Err(NO_COUNT),
            };
        let entry =
            match (cell(columns.host), cell(columns.query).filter(|query| !matches!(*query, b"" | b"-"))) {
                (None, None) => entries.push(at, &[key], 0, action),
                (host, query) => {
                    let (host, mark) =
                        (host_name(host.unwrap_or_default()), &b"?"[..usize::from(query.is_some())]);
                    entries.push(at, &[&host, key, mark, query.unwrap_or_default()], 0, action)
                }
            };
        (entry.client, entry.count) = (cell(columns.client).map_or(0, fingerprint), count);
        Ok(at)
    }
}
